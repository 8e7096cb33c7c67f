"""An expression that an earlier verb computed stands for the column that it gave."""

import pytest

import icefold
from icefold import _


@pytest.fixture
def t():
    return icefold.memtable({"k": ["a", "a", "b", "c", "c", "c"], "x": [1, 2, 9, 3, 4, 5]})


def test_a_metric_sorts_and_filters_its_groups(t):
    top = t.x.max()
    groups = t.group_by("k").agg(top)
    assert groups.order_by(top.desc()).k.to_list() == ["b", "c", "a"]
    assert groups.filter(top > 4).order_by("k").k.to_list() == ["b", "c"]


def test_a_compound_metric_under_another_name(t):
    mean = t.x.sum() / t.count()
    groups = t.group_by("k").agg(m=mean, n=t.count()).rename(average="m")
    assert groups.order_by(t.count()).select(twice=mean * 2).twice.to_list() == [18, 3, 8]


def test_a_computed_key_or_column(t):
    odd = t.x % 2
    assert t.group_by(odd).agg(n=_.count()).order_by(odd).n.to_list() == [2, 4]
    assert t.select("k", y=odd).filter(odd == 0).k.to_list() == ["a", "c"]


def test_a_total_is_not_taken_for_the_metric(t):
    groups = t.group_by("k").agg(n=t.count(), s=t.x.sum()).order_by("k")
    assert groups.select(z=_.s / t.x.sum()).z.to_list() == [3 / 24, 9 / 24, 12 / 24]
    assert groups.select("k", z=t.count().as_scalar()).z.to_list() == [6, 6, 6]
    assert groups.select("k", z=_.count()).z.to_list() == [3, 3, 3]
    assert groups.select("n", z=t.count() + 1).z.to_list() == [3, 2, 4]

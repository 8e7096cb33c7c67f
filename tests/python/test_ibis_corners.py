"""Less usual spellings of verbs, each compared with ibis."""

import datetime

import ibis
import ibis.selectors
import pyarrow as pa
import pytest

import icefold
import icefold.selectors
from icefold import _

NOON = datetime.datetime(2024, 1, 2, 12)
DATA = pa.table(
    {
        "name": ["a", "b", "c"],
        "x": [1, 2, 3],
        "y": [6, 5, 4],
        "ts": [NOON] * 3,
        "utc": pa.array([NOON] * 3, pa.timestamp("us", "UTC")),
    }
)
QUERIES = {
    "across_names": lambda e, t: t.select(e.selectors.across(["y", "x"], e._ + 1)),
    "info_types": lambda e, t: t.info().select("name", "type"),
    "longer_over_name": lambda e, t: t.pivot_longer(["x", "y"]),
    "longer_over_value": lambda e, t: t.pivot_longer(["x"], names_to="n", values_to="y"),
    "having_true": lambda e, t: t.agg(n=t.count(), having=t.x.sum() > 5),
    "having_false": lambda e, t: t.agg(n=t.count(), having=[t.x.sum() > 5, t.count() > 3]),
    "having_by": lambda e, t: t.agg(n=t.count(), by="name", having=t.x.sum() > 1),
    "sets_of_one": lambda e, t: e.union(e.intersect(e.difference(t))),
    "shift_names": lambda e, t: t.select(t.x.lag(), t.x.lead(), t.x.lag(2), t.x.lag(default=0)),
    "and_name": lambda e, t: t.select(e.and_(t.x > 1, t.y > 1, t.x > 2)),
    "keywords": lambda e, t: t.agg(
        a=t.x.argmax(key=t.y), b=t.x.argmin(key=t.y), c=t.x.quantile(quantile=0.5)
    ),
    "window_methods": lambda e, t: t.select(
        z=t.x.sum().over(
            e.window().group_by(expr="ts").order_by(expr="y").preceding_following(1, 0)
        )
    ),
}


@pytest.mark.parametrize("query", QUERIES)
def test_the_result_is_that_of_ibis(query):
    def result(engine):
        rows = QUERIES[query](engine, engine.memtable(DATA)).to_pyarrow()
        return rows.column_names, sorted(rows.to_pylist(), key=str)

    assert result(icefold) == result(ibis)


def test_to_list_takes_a_limit():
    assert icefold.memtable(DATA).x.to_list(limit=2) == [1, 2]


def test_mistakes_are_named():
    t = icefold.memtable(DATA)
    with pytest.raises(AttributeError, match="a grouped table has no filter"):
        t.group_by("x").filter(_.y > 1)
    for forgotten in (_.x.sum, t.x.sum):
        with pytest.raises(TypeError, match=r"write sum\(\)"):
            t.select(forgotten)
    with pytest.raises(NotImplementedError, match="ibis's any_left join"):
        t.join(t.view(), "x", how="any_left")
    with pytest.raises(NotImplementedError, match="admits NULL"):
        icefold.dtype("int64", nullable=False)

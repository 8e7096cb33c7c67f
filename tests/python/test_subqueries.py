"""Subqueries and set operations on random tables, against DuckDB."""

import random

import pyarrow as pa
import pytest
from test_joins import agree, column, connect, oracle  # noqa: F401

import icefold
from icefold import _


def same_key(a, b):
    return b.filter(b.bk == a.ak)


# A value for each row of `a`, and its SQL.
VALUES = {
    "isin": (lambda a, b, c: a.ak.isin(b.bk), "ak IN (SELECT bk FROM b)"),
    "notin": (lambda a, b, c: (a.ak + 1).notin(b.bk * 2), "ak + 1 NOT IN (SELECT bk * 2 FROM b)"),
    "isin_own": (lambda a, b, c: _.ak.isin(_.av), "ak IN (SELECT av FROM a)"),
    "isin_correlated": (
        lambda a, b, c: a.av.isin(same_key(a, b).bv),
        "av IN (SELECT bv FROM b WHERE bk = ak)",
    ),
    "isin_nested": (
        lambda a, b, c: a.ak.isin(b.filter(b.bv.isin(c.cv)).bk),
        "ak IN (SELECT bk FROM b WHERE bv IN (SELECT cv FROM c))",
    ),
    "exists": (
        lambda a, b, c: ((b.bk == a.ak) & (b.bv != a.av)).any(),
        "EXISTS (FROM b WHERE bk = ak AND bv != av)",
    ),
    "not_exists": (lambda a, b, c: (b.bk == _.ak).notany(), "NOT EXISTS (FROM b WHERE bk = ak)"),
    "exists_by_inequality": (
        lambda a, b, c: (b.bv > a.av + 9).any(),
        "EXISTS (FROM b WHERE bv > av + 9)",
    ),
    "exists_in_own_descendant": (
        lambda a, b, c: (a.filter(a.aid > 9).av == a.ak).any(),
        "EXISTS (FROM a x WHERE x.aid > 9 AND x.av = a.ak)",
    ),
    "exists_in_one_row": (
        lambda a, b, c: (b.agg(m=_.bv.min()).m == a.av).any(),
        "EXISTS (FROM (SELECT min(bv) m FROM b) WHERE m = av)",
    ),
    "exists_nested": (
        lambda a, b, c: ((b.bk == a.ak) & (b.bv > c.filter(c.ck == a.av).cv.min())).any(),
        "EXISTS (FROM b WHERE bk = ak AND bv > (SELECT min(cv) FROM c WHERE ck = av))",
    ),
    "scalar": (lambda a, b, c: a.av > b.bv.mean(), "av > (SELECT avg(bv) FROM b)"),
    "column_of_one_row": (
        lambda a, b, c: a.av < b.agg(m=_.bv.max()).m - 3,
        "av < (SELECT max(bv) FROM b) - 3",
    ),
    "mean": (
        lambda a, b, c: a.av < same_key(a, b).bv.mean(),
        "av < (SELECT avg(bv) FROM b WHERE bk = ak)",
    ),
    "count": (
        lambda a, b, c: same_key(a, b).count() < 2,
        "(SELECT count(*) FROM b WHERE bk = ak) < 2",
    ),
    "count_by_inequality": (
        lambda a, b, c: b.filter(b.bk < a.ak, b.bv == a.av).bk.nunique() == 0,
        "(SELECT count(DISTINCT bk) FROM b WHERE bk < ak AND bv = av) = 0",
    ),
    "outer_value_in_aggregate": (
        lambda a, b, c: (b.bv * a.av).max(where=b.bk == a.ak) > 20,
        "(SELECT max(bv * av) FROM b WHERE bk = ak) > 20",
    ),
    "count_then_filter": (
        lambda a, b, c: (
            same_key(a, b).agg(n=_.count()).filter(_.n < 2).select(m=_.n.fill_null(7)).as_scalar()
            > 0
        ),
        "(SELECT n FROM (SELECT count(*) n FROM b WHERE bk = ak) WHERE n < 2) > 0",
    ),
    "aggregate_of_groups": (
        lambda a, b, c: same_key(a, b).group_by("bv").agg(n=_.count()).n.max() > 1,
        "(SELECT max(n) FROM (SELECT count(*) n FROM b WHERE bk = ak GROUP BY bv)) > 1",
    ),
    "top_row": (
        lambda a, b, c: (
            same_key(a, b).order_by(_.bid.desc()).limit(1).bv.fill_null(9).as_scalar() > 4
        ),
        "(SELECT coalesce(bv, 9) FROM b WHERE bk = ak ORDER BY bid DESC LIMIT 1) > 4",
    ),
    "window": (
        lambda a, b, c: same_key(a, b).filter(_.bv > _.bv.mean()).count() == 1,
        "(SELECT count(*) FROM (FROM b WHERE bk = ak QUALIFY bv > avg(bv) OVER ())) = 1",
    ),
    "joined": (
        lambda a, b, c: (
            same_key(a, b).join(c, _.bv == c.ck).left_join(c.view(), "cid").cv.sum() > 9
        ),
        "(SELECT sum(cv) FROM b JOIN c ON bv = ck WHERE bk = ak) > 9",
    ),
}


def tables(r):
    def table(prefix):
        rows = r.choice([0, 8, 60, 60, 60, 250])
        columns = {"k": column(r, "dense", rows, 30), "v": column(r, "dense", rows, 20)}
        return pa.table(
            {
                prefix + k: v
                for k, v in (columns | {"id": pa.array(range(rows), pa.int64())}).items()
            }
        )

    return {name: table(name) for name in "abc"}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", VALUES)
def test_subquery_keeps_rows_in_order(name, seed, oracle, monkeypatch):  # noqa: F811
    r = random.Random(f"{name}{seed}")
    data, con = tables(r), connect(monkeypatch, r)
    a, b, c = map(con.memtable, data.values())
    build, sql = VALUES[name]
    agree(a.mutate(m=build(a, b, c)), oracle(f"SELECT *, {sql} FROM a ORDER BY aid", **data), True)
    kept = a.filter(build(a, b, c))
    agree(kept, oracle(f"FROM a WHERE {sql} ORDER BY aid"), True)
    agree(kept.agg(n=_.count()), oracle(f"SELECT count(*) FROM a WHERE {sql}"))


@pytest.mark.parametrize("distinct", [True, False])
@pytest.mark.parametrize(
    ("verb", "sql"), [("union", "UNION"), ("intersect", "INTERSECT"), ("difference", "EXCEPT")]
)
def test_set_operation(verb, sql, distinct, oracle, monkeypatch):  # noqa: F811
    r = random.Random(f"{verb}{distinct}")
    data = {
        name: pa.table({"k": column(r, kind, 200, 9), "t": column(r, "long", 200, 9)})
        for name, kind in (("a", "dense"), ("b", "narrow"))
    }
    a, b = map(connect(monkeypatch, r).memtable, data.values())
    got = getattr(a, verb)(b.select("t", "k"), distinct=distinct)
    agree(got, oracle(f"FROM a {sql} {'' if distinct else 'ALL'} FROM b", **data))


@pytest.mark.parametrize(
    ("sought", "values"),
    [
        (pa.array([True, False, None]), pa.array([True])),
        (pa.array([[1], [1, 2], None]), pa.array([[1], []])),
        (pa.array([{"a": 1}, {"a": 2}, None]), pa.array([{"a": 1}])),
        (pa.array([1, 2, None], pa.int8()), pa.array([1.0, 2.5])),
        (pa.array([1, -1, None]), pa.array([1, 2**64 - 1], pa.uint64())),
        (pa.array([1, 2, None], pa.decimal128(9, 0)), pa.array([1, 3], pa.decimal128(30, 4))),
        (pa.array([1, 2, None], pa.timestamp("s")), pa.array([1000, 2001], pa.timestamp("ms"))),
        (pa.array([0, 1, None], pa.date32()), pa.array([0, 86_401], pa.timestamp("s"))),
    ],
)
def test_first_is_found_and_second_is_not(sought, values):
    a, b = (
        icefold.memtable(pa.table({"x": sought, "i": [0, 1, 2]})),
        icefold.memtable(pa.table({"y": values})),
    )
    assert a.select(m=a.x.isin(b.y)).m.to_pyarrow().to_pylist() == [True, False, None]
    assert a.join(b, a.x == b.y).i.to_pyarrow().to_pylist() == [0]


def test_aggregate_of_an_earlier_table():
    t = icefold.memtable({"k": [1, 1, 1, 2], "x": [1, 2, 3, 4]})
    groups = t.group_by("k").agg(n=_.count(), s=_.x.sum()).order_by("k")
    shares = groups.select(rows=_.n / t.count(), x=_.s / t.x.sum())
    assert shares.to_pyarrow().to_pydict() == {"rows": [0.75, 0.25], "x": [0.6, 0.4]}
    large = t.filter(_.x > 2)
    counts = large.select(all=t.count(), own=_.count(), kept=t.x.sum())
    assert counts.to_pyarrow().to_pylist() == [{"all": 4, "own": 2, "kept": 7}] * 2
    assert large.agg(n=t.count()).n.to_pyarrow().to_pylist() == [2]
    assert t.mutate(x=_.x * 2).filter(_.x > t.x.max()).x.to_pyarrow().to_pylist() == [6, 8]


def test_correlated_table_cannot_run_alone():
    a, b = icefold.memtable({"ak": [1]}), icefold.memtable({"bk": [1]})
    with pytest.raises(icefold.Error, match=r'"ak" of another table'):
        same_key(a, b).collect()
    with pytest.raises(icefold.Error, match=r'"ak" belongs to another table'):
        b.filter(a.ak > 0)


@pytest.mark.parametrize("many", [2, 500])
def test_scalar_subquery_of_two_rows_is_an_error(many):
    a, b = icefold.memtable({"ak": [1, 2]}), icefold.memtable({"bk": [1] * many})
    for value in (b.bk.as_scalar(), same_key(a, b).bk.as_scalar()):
        with pytest.raises(icefold.Error, match="more than one row"):
            a.agg(total=(a.ak + value).sum()).collect()

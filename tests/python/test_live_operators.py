"""Each live operator against a fresh run, over few distinct values so that rows collide often."""

from __future__ import annotations

import math
import os
import re
import statistics
from collections import Counter
from decimal import Decimal
from random import Random
from typing import Any

import pyarrow as pa
import pytest
from verb_cases.compare import differences

import icefold as ibis
from icefold import _

ROUNDS = int(os.environ.get("LIVE_ROUNDS", "10"))
TEXTS = [None, "a", "b", "a text that is too long to be inline", "another text of some length"]
DOMAINS: dict[str, tuple[pa.DataType, list[Any]]] = {
    "k": (pa.int64(), [None, 1, 2, 3, 4]),
    "j": (pa.int32(), [None, 1, 2, 3]),
    "n": (pa.int64(), [None, -3, 0, 1, 2, 5, 2**40]),
    "x": (pa.float64(), [None, -1.5, 0.0, 0.25, 7.0]),
    "d": (pa.decimal128(9, 2), [None, Decimal("0.10"), Decimal("-2.35")]),
    "s": (pa.string(), TEXTS),
    "l": (pa.list_(pa.string()), [None, [], TEXTS[:2], TEXTS[2:]]),
}

JOINS = [
    f"a.join(b, [{condition}], how='{how}')"
    for how in ["inner", "left", "right", "outer", "semi", "anti"]
    for condition in [
        "a.ka == b.kb",
        "a.ka == b.kb, a.na < b.nb",
        "a.na > b.nb",
        "a.da * 1000 <= b.db * a.ja",
        "a.sa <= b.sb",
        "a.ka.between(b.jb - 1, b.xb)",
        "a.na >= b.xb",
        "a.sa.identical_to(b.sb)",
    ]
]
AB = "a.join(b, a.ka == b.kb)"
ABC = f"{AB}.join(c, b.jb == c.jc)"
UNORDERED = [
    *JOINS,
    "a.select('ka').join(b.select('kb'), _.ka == b.kb)",
    "a.select('ka', 'ja').join(a.select(k='ka', j='ja'), [('ka', 'j')])",
    (
        "a.select('ka').left_join(b.select('kb', 'jb'), [('ka', 'kb')]).outer_join(c.select('jc'), "
        "[('jb', 'jc')])"
    ),
    "a.select('ka').cross_join(b.select('jb')).aggregate(n=_.count(), s=_.ka.sum())",
    "a.asof_join(b, a.na >= b.nb, a.ka == b.kb).select('ka', 'na', 'nb')",
    "a.asof_join(b, a.xa < b.xb)",
    "a.asof_join(b.order_by(_.sb.desc()), a.ka > b.kb, a.ja == b.jb, tolerance=1)",
    "a.asof_join(b, a.ka <= b.kb, tolerance=2)",
    "a.asof_join(b, a.sa >= b.sb, a.ja == b.jb)",
    "a.select('ka').distinct()",
    "a.select('la', 'sa').distinct()",
    "a.select(k='ka').intersect(b.select(k='kb'), distinct=False)",
    "a.select(k='ka').difference(b.select(k='kb'), distinct=False)",
    "a.select(k='ka').difference(b.select(k='kb')).union(c.select(k='kc'), distinct=True)",
    (
        "a.aggregate(c=_.count(), n=_.na.sum(), x=_.xa.mean(), d=_.da.sum(), low=_.sa.min(), "
        "u=_.na.nunique())"
    ),
    "a.aggregate(m=_.xa.median())",
    (
        "a.group_by('sa').agg(c=_.na.count(), s=_.na.sum(where=_.xa > 0), m=_.na.mean(), "
        "d=_.da.mean())"
    ),
    (
        "a.group_by('ka').agg(low=_.xa.min(), high=_.na.max(where=_.ja > 1), s=_.sa.max(), "
        "d=_.da.min())"
    ),
    (
        "a.group_by('ka', 'ja').agg(u=_.sa.nunique(), v=_.xa.nunique(where=_.na > 0), "
        "all=(_.na > 0).all())"
    ),
    (
        "a.group_by('ja').agg(v=_.xa.var(), s=_.xa.std(how='pop'), c=_.xa.cov(_.ka), "
        "r=_.xa.corr(_.ka, how='pop'))"
    ),
    (
        "a.group_by('ja').agg(f=_.sa.first(), l=_.la.last(), o=_.na.last(order_by=_.xa.desc()), "
        "m=_.sa.argmax(_.na))"
    ),
    "a.group_by('ja').agg(m=_.xa.median(), c=_.sa.collect(), b=_.na.bit_or(), n=_.count())",
    "a.group_by('ka').agg(n=_.count()).group_by('n').agg(m=_.count(), top=_.ka.max())",
    "a.distinct(on='sa', keep='last')",
    "a.group_by('ka').order_by('ja').fold(f=(0, lambda s: (s.f * 3 + _.na.fill_null(1)) % 1009))",
    (
        "a.union(b.rename({c[0] + 'a': c for c in b.columns})).group_by('ka').agg(f=_.na.first(), "
        "l=_.sa.last())"
    ),
    "a.select('ka', i=_.la.unnest()).group_by('ka').agg(n=_.count(), f=_.i.last())",
    (
        f"{AB}.group_by('sb').agg(s=_.na.sum(), n=_.count(), m=_.xa.mean(), c=_.sa.count(), "
        "d=_.da.sum())"
    ),
    (
        f"{AB}.group_by('ka').agg(s=_.na.sum(), t=_.xb.sum(), n=_.count(), "
        "m=_.nb.mean(where=_.jb > 1))"
    ),
    f"{AB}.aggregate(s=_.na.sum(), high=_.nb.max(), u=_.sb.nunique())",
    f"{AB}.aggregate(s=_.na.sum(), m=_.xb.median(), p=(_.xa * _.xb).sum())",
    f"{ABC}.group_by('sc').agg(s=(_.xa * _.ja).sum(), n=_.count())",
    (
        f"{ABC}.group_by('sc').agg(s=_.na.sum(), low=_.sa.min(), high=_.xa.max(where=_.ja > 1), "
        "t=_.nb.max())"
    ),
    f"{ABC}.aggregate(c=_.da.count(), low=_.da.min(), n=_.count(), t=_.xc.mean(), high=_.nc.max())",
    f"{ABC}.group_by('sa', 'sc').agg(s=_.nb.sum(), t=_.xc.sum(), v=_.xa.var())",
    f"{ABC}.filter(_.ja == _.kc, _.xa <= _.xc).group_by('jb').agg(s=_.na.sum(), n=_.count())",
    "a.join(b, [a.ka == b.kb, a.na == b.kb]).group_by('sb').agg(s=_.xa.sum())",
    "a.join(fixed, a.ka == fixed.kc).group_by('sa').agg(s=_.nc.sum(), n=_.count())",
    "a.join(fixed.group_by('kc').agg(n=_.count()), [('ka', 'kc')]).select('na', 'n')",
    "a.join(b, a.ka == b.kb).select('ka', 'jb').order_by('ka', _.jb.desc()).limit(7)",
    "a.group_by('sa').agg(t=_.na.sum()).order_by(_.t.desc(), 'sa').limit(2)",
]
ORDERED = [
    "a",
    "fixed.filter(_.nc > 0)",
    "a.filter(_.na > 0).select('sa', y=_.xa * 2)",
    "a.select('ka', i=_.la.unnest())",
    "a.select(n='na').union(fixed.select(n='nc')).union(b.order_by('sb').select(n='nb'))",
    "a.head(0)",
    "a.head(5)",
    "a.limit(4, offset=3)",
    "a.order_by(_.sa.desc(), _.na % 2)",
    "a.order_by('xa').limit(6).order_by(_.ka.desc()).limit(3, offset=1)",
    "a.mutate(m=_.ka.isin(b.filter(_.nb > 1).kb))",
    "a.filter(_.ka.notin(b.filter(_.nb > 1).kb))",
    "a.mutate(e=(b.kb == a.ka).any())",
    "a.filter(_.xa > b.xb.mean())",
    "a.filter(_.xa >= _.xa.mean(), _.ka > 1)",
    "a.filter(_.na == _.na.max().over(group_by='sa'), _.xa < _.ka.median())",
    "a.filter(_.da < 2 * b.filter(b.kb == a.ka).db.sum())",
    "a.filter(_.ka > b.filter(b.jb == a.ja).kb.max().fill_null(0))",
    (
        "a.mutate(e=b.filter(b.jb == a.ja, b.xb < a.xa).count() > 0, "
        "f=_.sa.last().over(group_by='la'))"
    ),
    "a.mutate(t=b.filter(b.kb == a.ka).nb.sum().as_scalar())",
    "a.mutate(r=ibis.row_number(), c=_.na.cumsum())",
    "a.mutate(p=_.sa.lag().over(group_by='ka', order_by='ja'), m=_.xa.mean().over(group_by='sa'))",
    "a.mutate(r=ibis.row_number().over(group_by='ka', order_by=_.na.desc())).filter(_.r < 2)",
    "a.mutate(r=ibis.dense_rank().over(order_by=[_.sa.desc(), 'xa'])).filter(_.r < 3)",
    "a.mutate(r=ibis.rank().over(group_by='ka', order_by='na')).filter(_.r < 2)",
]


def table_of(name: str, rows: list[Any]) -> pa.Table:
    columns = enumerate(DOMAINS.items())
    return pa.table(
        {c + name: pa.array([row[i] for row in rows], kind) for i, (c, (kind, _v)) in columns}
    )


def draw_rows(draw: Random, count: int) -> list[Any]:
    return [[draw.choice(values) for _kind, values in DOMAINS.values()] for _row in range(count)]


def counted(table: pa.Table) -> Counter[str]:
    total: Counter[str] = Counter()
    for row in table.to_pylist():
        copies = row.pop("multiplicity", 1)
        total[repr(row)] += copies
    return total


@pytest.mark.parametrize("chain", UNORDERED + ORDERED)
def test_view_equals_a_fresh_run(chain: str, monkeypatch: pytest.MonkeyPatch) -> None:
    draw = Random(f"{chain}{ROUNDS}")
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", draw.choice(["3", "2048"]))
    con = ibis.connect(cache=False)
    model = {name: draw_rows(draw, draw.choice([0, 12])) for name in "abc"}
    names = {"ibis": ibis, "_": _, "fixed": con.memtable(table_of("c", draw_rows(draw, 9)))}
    tables = {name: con.create_table(name, table_of(name, rows)) for name, rows in model.items()}
    # These fail only once other views have done a batch's work, which must then be undone.
    guard = con.create_table("guard", pa.table({"n": [2**62]})).aggregate(n=_.n.sum())
    guards = [guard.live()]
    view = eval(chain, names | tables).live()
    guards.append(guard.live()) if draw.random() < 0.2 else None
    total: Counter[str] = Counter()
    for _round in range(ROUNDS):
        changed, batch = {name: list(rows) for name, rows in model.items()}, con.batch()
        for name in draw.choices("aabbc", k=draw.randint(1, 4)):
            rows = changed[name]
            if draw.random() < 0.45 or len(rows) > 30:
                gone = draw.sample(rows, min(len(rows), draw.choice([1, 2, 6, 99])))
                for row in gone:
                    rows.remove(row)
                batch.delete(name, table_of(name, gone))
            else:
                added = draw_rows(draw, draw.choice([1, 3, 9])) + draw.sample(rows, len(rows) // 8)
                rows += added
                batch.insert(name, table_of(name, added))
        if draw.random() < 0.25:
            with pytest.raises(ibis.Error, match="overflow"):
                batch.insert("guard", pa.table({"n": [2**62]})).commit()
        else:
            batch.commit()
            model = changed
        fresh = eval(
            chain,
            names | {name: con.memtable(table_of(name, rows)) for name, rows in model.items()},
        )
        found = view.to_pyarrow()
        assert not differences(found, fresh.to_pyarrow(), chain in ORDERED)
        if draw.random() < 0.6:
            total.update(counted(view.changes().to_pyarrow()))
            assert total == counted(found)


def float_view(aggregate: Any, values: list[float]) -> tuple[Any, Any]:
    con = ibis.connect(cache=False)
    return con, con.create_table("t", floats(values)).aggregate(y=aggregate).live()


def floats(values: list[float]) -> pa.Table:
    return pa.table({"x": pa.array(values, pa.float64())})


def only_value(view: Any) -> Any:
    return view.to_pyarrow()["y"][0].as_py()


@pytest.mark.parametrize(
    "aggregate", [_.x.sum(), _.x.mean(), _.x.var()], ids=["sum", "mean", "var"]
)
@pytest.mark.parametrize(
    "outliers", [[1e20], [1e308, 1e308], [math.inf], [math.inf, -math.inf], [math.nan]]
)
def test_an_outlier_leaves_no_trace(aggregate: Any, outliers: list[float]) -> None:
    con, view = float_view(aggregate, [0.1, 0.2, 1e-30])
    before = only_value(view)
    view.changes()
    con.insert("t", floats(outliers))
    assert only_value(view) != before
    con.delete("t", floats(outliers))
    assert only_value(view) == before
    assert view.changes().to_pyarrow().num_rows == 0


@pytest.mark.parametrize("exponents", [(-3, 3), (-60, 60), (-1074, -1000), (-1074, 1000)])
def test_a_float_sum_is_the_nearest_to_the_exact_one(exponents: tuple[int, int]) -> None:
    draw, values = Random(1), [0.0]
    con, view = float_view(_.x.sum(), values)
    for _round in range(60):
        added = [math.ldexp(draw.uniform(-1, 1), draw.randint(*exponents)) for _n in range(4)]
        gone = draw.sample(values, min(len(values), 3))
        con.batch().insert("t", floats(added)).delete("t", floats(gone)).commit()
        values = list((Counter(values + added) - Counter(gone)).elements())
        assert only_value(view) == math.fsum(values)


def test_a_float_sum_multiplies_exactly() -> None:
    con = ibis.connect(cache=False)
    values, copies = [0.1, 1e300, -1e300, 1e-9], pa.table({"c": [1] * 7})
    both = con.create_table("t", floats(values)).left_join(con.create_table("u", copies), _.x != 0)
    assert only_value(both.aggregate(y=_.x.sum()).live()) == math.fsum(values * 7)


def test_variance_survives_a_large_mean() -> None:
    values = [1e15 + n / 8 for n in range(9)]
    con, view = float_view(_.x.var(), values)
    assert only_value(view) == pytest.approx(statistics.variance(values), rel=1e-14)
    con.batch().delete("t", floats(values)).insert("t", floats([0.1] * 3)).commit()
    assert only_value(view) == 0


def test_moving_a_customer_touches_no_order_or_line() -> None:
    con = ibis.connect(cache=False)
    customers = con.create_table("customers", pa.table({"c": [1, 2], "r": ["N", "N"]}))
    orders = con.create_table("orders", pa.table({"c": [1] * 50, "o": range(50)}))
    lines = con.create_table("lines", pa.table({"o": list(range(50)) * 20, "x": range(1000)}))
    regions = customers.join(orders, "c").join(lines, "o").group_by("r")
    view = regions.agg(x=_.x.sum(), twice=(_.x * 2).sum(), n=_.count(), top=_.x.max()).live()
    moved = con.batch().delete("customers", pa.table({"c": [1], "r": ["N"]}))
    moved.insert("customers", pa.table({"c": [1], "r": ["S"]})).commit()
    assert view.to_pyarrow().to_pylist() == [
        {"r": "S", "x": 499500, "twice": 999000, "n": 1000, "top": 999}
    ]
    plan = view.explain()
    assert max(map(int, re.findall(r"last gave (\d+) row", plan))) == 2
    # The joins keep the orders, and one row of partials for each.
    assert max(map(int, re.findall(r"by key: (\d+) rows?,", plan))) == 100


def test_a_moving_average_touches_only_the_rows_that_it_crosses() -> None:
    con = ibis.connect(cache=False)
    view = con.create_table("t", floats(list(range(1000)))).filter(_.x > _.x.mean()).live()
    view.changes()
    con.insert("t", floats([2500.0]))  # the mean goes from 499.5 to just under 501.5
    assert counted(view.changes().to_pyarrow()) == {
        "{'x': 2500.0}": 1,
        "{'x': 500.0}": -1,
        "{'x': 501.0}": -1,
    }
    assert max(map(int, re.findall(r"last gave (\d+) row", view.explain()))) == 3


@pytest.mark.parametrize("keys", [[], ["k"]])
def test_a_fold_goes_on_from_its_states_unless_a_row_is_late_or_leaves(keys: list[str]) -> None:
    def chain(t: Any) -> Any:
        ordered = (t.group_by(keys) if keys else t).order_by("at")
        return ordered.fold(n=(_.at, lambda s: (s.n * 3 + _.at) % 1009), c=(0, lambda s: s.c + 1))

    draw, con = Random(2), ibis.connect(cache=False)
    rows = [{"k": at % 3, "at": at} for at in range(90)]
    view = chain(con.create_table("t", pa.Table.from_pylist(rows))).live()
    for now in range(90, 130):
        added = [
            {"k": draw.randrange(4), "at": now - draw.choice([0, 0, 0, 1, 50])} for _n in range(3)
        ]
        batch = con.batch().insert("t", pa.Table.from_pylist(added))
        rows += added
        if now % 5 == 0:
            batch.delete("t", pa.Table.from_pylist([rows.pop(0)]))
        batch.commit()
        assert counted(view.to_pyarrow()) == counted(
            chain(con.memtable(pa.Table.from_pylist(rows))).to_pyarrow()
        )


def test_only_the_whole_of_a_pushed_sum_has_to_fit() -> None:
    con = ibis.connect(cache=False)
    lines = con.create_table(
        "lines", pa.table({"o": [1, 1, 2, 2], "x": [2**62, 2**62, -(2**62), 5]})
    )
    view = (
        lines.join(con.create_table("orders", pa.table({"o": [2]})), "o")
        .aggregate(y=_.x.sum())
        .live()
    )
    con.insert("orders", pa.table({"o": [1]}))
    assert only_value(view) == 2**62 + 5


def test_expressions_see_no_row_that_is_only_passing() -> None:
    con = ibis.connect(cache=False)
    small, large = pa.table({"k": [1], "n": [1]}), pa.table({"k": [1], "n": [2**62]})
    left, right = con.create_table("left", small), con.create_table("right", large)
    view = left.join(right, "k").select(y=_.n + _.n_right).live()
    con.batch().insert("left", large).delete("left", small).insert("right", small).delete(
        "right", large
    ).commit()
    assert only_value(view) == 2**62 + 1


def test_a_second_match_of_a_scalar_subquery_refuses_the_batch() -> None:
    con = ibis.connect(cache=False)
    t, u = con.create_table("t", floats([1.0])), con.create_table("u", floats([2.0]))
    view = t.select(y=_.x + u.x.as_scalar()).live()
    with pytest.raises(ibis.Error, match="more than one row"):
        con.insert("u", floats([3.0]))
    con.batch().insert("u", floats([3.0])).delete("u", floats([2.0])).commit()
    assert only_value(view) == 4


def test_memory_is_flat_under_balanced_changes() -> None:
    def rows(first: int) -> pa.Table:
        keys = range(first, first + 200)
        text = [f"a long text that belongs to row {k:08}" for k in keys]
        return pa.table(
            {
                "k": keys,
                "s": text,
                "l": [[s] for s in text],
                "x": [1e40 / (k + 1) ** 9 for k in keys],
            }
        )

    def kilobytes() -> int:
        return int(re.findall(r"live view, (\d+) kB", view.explain())[0])

    con = ibis.connect(cache=False)
    t = con.create_table("t", rows(0))
    groups = t.group_by(g=_.k // 4).agg(top=_.s.max(), u=_.l.nunique(), x=_.x.sum())
    view = (
        t.join(groups, t.k // 4 == groups.g)
        .mutate(p=_.s.lag().over(group_by="g"))
        .order_by("s")
        .head(150)
        .live()
    )
    sizes = []
    for first in range(0, 24000, 200):
        con.batch().insert("t", rows(first + 200)).delete("t", rows(first)).commit()
        sizes.append(kilobytes())
    assert max(sizes[60:]) <= 1.05 * max(sizes[:60])


def test_a_plan_that_draws_random_numbers_is_refused() -> None:
    with pytest.raises(ibis.Error, match="random numbers"):
        ibis.connect(cache=False).create_table("t", floats([1.0])).mutate(r=ibis.random()).live()

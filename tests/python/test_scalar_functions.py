"""Numeric and generic scalar methods on seeded data, against ibis on DuckDB."""

import math
import random
from datetime import date, datetime

import ibis
import pyarrow as pa
import pytest
from verb_cases.compare import differences

import icefold

WORDS = [
    "",
    "a",
    "ab",
    "abcd",
    "abcde",
    "abcdefghijkl",
    "abcdefghijklm",
    "abcdefghijklz",
    "é",
    "a\0",
]


def make_data():
    draw = random.Random(4)

    def column(make, kind=None):
        return pa.array([None if draw.random() < 0.15 else make() for _row in range(300)], kind)

    def among(*choices):
        return column(lambda: draw.choice(choices))

    return pa.table(
        {
            "id": range(300),
            "i": column(lambda: draw.randint(-20, 20), pa.int32()),
            "j": column(lambda: draw.randint(-3, 3)),
            "x": column(lambda: draw.randint(-400, 400) / 8),
            "y": column(lambda: draw.lognormvariate(0, 3)),
            "z": among(math.nan, math.inf, -math.inf, 0.0, -0.0, 1.5),
            "p": among(True, False),
            "q": among(True, False),
            "s": among(*WORDS),
            "u": among(*WORDS),
            "d": column(lambda: date(2024, 1, draw.randint(1, 5))),
            "ts": column(lambda: datetime(2024, 1, draw.randint(1, 5), draw.choice([0, 12]))),
            "l": among([], [1], [1, 2], [2, None]),
            "m": among([], [1], [3, 4, 5]),
            "r": among({"a": 1, "b": "x"}, {"a": None, "b": "a rather long string"}),
        }
    )


EXPRESSIONS = """
t.i + t.j; t.i - t.x; 3 - t.i; t.i * t.j; t.x * 2; t.i / t.j; 1 / t.z; t.i // t.j.nullif(0)
t.x // 3
t.i % t.j; t.i % 7; t.x % 3; t.y ** 0.5; t.i ** 2; 2 ** t.j; -t.i; -t.z; t.i.abs(); t.z.abs()
t.i.sign(); t.z.sign(); t.i & t.j; t.i | 5; t.i ^ t.j; ~t.i; t.i.abs() << 3; t.i >> t.j.abs()
t.x.round(); t.x.round(1); t.y.round(4); t.z.round(2); t.x.round(-1); t.i.round(-1); t.i.round()
t.x.floor(); t.x.ceil(); t.i.floor(); t.y.ln(); t.y.log(); t.y.log(3); t.y.log2(); t.y.log10()
t.y.sqrt(); t.x.exp(); t.z.exp(); t.x.sin(); t.x.cos(); t.x.tan(); t.y.cot(); (t.j / 3).asin()
(t.j / 3).acos(); t.z.atan(); t.x.atan2(t.i); t.x.degrees(); t.i.radians(); t.x * ibis.pi + ibis.e
t.z.isnan(); t.z.isinf(); t.z == t.x; t.z > 1; t.z <= t.z; t.z != 0; t.i < 2.5; t.i >= -2.5
t.i == 2.5; t.i > 10**10; t.j < t.x; 3 > t.i; t.p < t.q; t.p == True; ~(t.z < t.x); ~t.i.isnull()
t.s == t.u; t.s < t.u; t.s >= t.u; t.s == "abcd"; t.s != "abcdefghijklm"; t.s > "abcde"; t.s <= "a"
t.s < "abcdefghijklm"; t.d > "2024-01-03"; t.ts <= "2024-01-03"; t.d == t.ts.date(); t.l == t.m
t.d < datetime(2024, 1, 3, 12); t.ts >= date(2024, 1, 3); t.i.between(-5, t.j)
t.s.between("a", "b")
t.i.identical_to(t.j); t.z.identical_to(t.x); t.s.identical_to("a"); t.i.identical_to(None)
t.p & t.q; t.p | t.q; t.p ^ t.q; ~t.p; t.p & (t.id > 9); (t.id > 9) | t.q; t.p & True; t.p | True
t.p.ifelse(t.i, t.x); t.p.ifelse(t.s, "no"); t.p.ifelse("yes", None); t.p.ifelse(t.l, t.m)
t.p.ifelse(t.r, None); t.p.ifelse(t.q, t.i > 0); t.p.ifelse(1, t.q.ifelse(2.5, t.i))
ibis.cases((t.i < 0, "low"), (t.p, "a long label for p"), else_="other"); ibis.cases((t.p, t.d))
t.j.cases((1, "one"), (2, "two")); t.j.cases((t.i, t.x), else_=0); t.s.substitute({"a": "b"})
t.s.substitute({"a": "1", "ab": "2", "": "3", "é": "4", "abcdefghijklm": "5"})
t.i.fill_null(0); t.i.fill_null(0.5); t.s.fill_null(t.u); t.l.fill_null(t.m); t.i.nullif(t.j)
ibis.coalesce(t.i, t.j, t.id); ibis.least(t.i, t.j, 5); ibis.greatest(t.x, t.z)
ibis.least(t.s, t.u)
t.i.clip(-3, 4); t.x.clip(lower=0); t.x.clip(upper=t.i); t.i.isin([1, 2.0, 2.5]); t.i.isin([t.j, 3])
t.z.isin([0, 1.5]); t.s.notin(["a", "ab"]); t.d.isin([date(2024, 1, 2), date(2024, 1, 4)])
t.i.bucket([-5, 0, 5]); t.i.bucket([-5, 0, 5], closed="right", include_under=True)
t.i.bucket([-5, 0, 5], close_extreme=False, include_over=True, include_under=True)
t.i.bucket([0], include_over=True, include_under=True); t.x.histogram(nbins=7)
t.i.histogram(binwidth=4, base=-10); t.i.cast("timestamp"); t.x.cast("int16"); t.p.cast("float64")
"""


@pytest.fixture(scope="module")
def tables():
    data = make_data()
    oracle = ibis.duckdb.connect()
    oracle.con.from_arrow(data).create("t")
    return {ibis: oracle.table("t"), icefold: icefold.memtable(data)}


@pytest.mark.parametrize("line", EXPRESSIONS.strip().splitlines())
def test_agrees_with_ibis(tables, line):
    results = []
    for engine, t in tables.items():
        names = {"ibis": engine, "t": t, "date": date, "datetime": datetime}
        columns = {f"x{i}": eval(text, names) for i, text in enumerate(line.split(";"))}
        results.append(t.select("id", **columns).order_by("id").drop("id").to_pyarrow().columns)
    for text, expected, found in zip(line.split(";"), *results, strict=True):
        assert not differences(pa.table({text: found}), pa.table({text: expected}), ordered=True)


@pytest.mark.parametrize(
    "text",
    [
        "t.s + 1",
        "t.s > 1",
        "t.d == 5",
        "t.x & 1",
        "t.s.sqrt()",
        "t.i.fill_null('a')",
        "t.i.isin(['a', 'b'])",
        "t.d > 'soon'",
    ],
)
def test_misfits_are_refused_before_any_work(tables, text):
    t = tables[icefold]
    with pytest.raises(icefold.Error):
        t.select(x=eval(text, {"t": t})).schema()


def test_equal_values_hash_alike_and_others_do_not(tables):
    t = tables[icefold]
    for name in ("i", "z", "s", "l"):
        pairs = t.select(name, h=t[name].hash()).distinct()
        assert (
            pairs.count().execute()
            == pairs.h.nunique().execute()
            == t.select(name).distinct().count().execute()
        )

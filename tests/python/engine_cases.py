"""Chains over awkward values, at the places where SQL engines and Icefold are apt to differ.

Every engine must give what the embedded one gives, rows in order too unless the name ends in
_any_order. Other engines are slow, so the tests take a spread of these and of the verb cases,
unless ICEFOLD_TEST_ALL is 1.
"""

import datetime as dt
import math
import os
import textwrap
import threading
from decimal import Decimal

import pyarrow as pa
import pytest
import verb_cases
from test_icicle_cases import CASES as ALL_ICICLE_CASES
from test_icicle_cases import FOLDER as ICICLE_FOLDER
from verb_cases import data
from verb_cases.compare import differences

import icefold
from icefold import _, interval

ICICLE_CASES = {case["name"]: case for case in ALL_ICICLE_CASES if "expected" in case}
NAN, INF, TOP = math.nan, math.inf, 2**63 - 1
HOSTILE = "a'b\"c`d\\e ${env:HOME} {x} %s -- ;\n/* \0"

TEXTS = ["", " a,b ", "Straße ᾳ ŉ", "İΣΑΣ", "a\\b%_", None, "x.y\nz\n", "👍,,é", "\t12\v", HOSTILE]
MOMENTS = [
    "2024-01-31 23:59:59.999999",
    "1969-12-31 23:59:59.25",
    "2024-02-29 00:00:00",
    "2021-01-03 12:30:00.5",
    None,
    "1900-03-01 01:02:03",
    "2024-12-30 00:00:01",
    "1970-01-01 00:00:00",
    "2024-03-31 02:30:00",
    "2024-01-31 23:59:59.999999",
]
_MOMENTS = [
    text and dt.datetime.fromisoformat(text.ljust(26 * ("." in text), "0")) for text in MOMENTS
]
AWKWARD = pa.table(
    {
        "id": range(10),
        "k": ["a", "b", None, "a", "b", "a", None, "c", "a", "b"],
        "i": [7, -7, 7, -7, 5, 0, None, 127, 7, 2],
        "j": [2, 2, -2, -2, 0, 0, 3, None, 4, 1],
        "small": pa.array([1, 255, 0, None, 3, 200, 7, 7, 9, 1], pa.uint8()),
        "big": [TOP, TOP - 1, -TOP, 5 - TOP, 2**53 + 1, 2**53, 2**31, None, -1, 3],
        "x": [1.5, NAN, INF, -INF, 0.0, -0.0, None, 2.0**53, -2.25, 2.0**63],
        "y": [0.5, 1.5, 2.5, -0.5, -0.0, 0.0, 2.675, 1234.375, None, 1.005],
        "money": pa.array(
            [v and Decimal(v) for v in "1.25 -2.50 0.05 9.99 0.00 3.50 -0.75 7.10 2.50".split()]
            + [None],
            pa.decimal128(9, 2),
        ),
        "p": [True, True, True, False, False, False, None, None, None, True],
        "s": TEXTS,
        "ts": pa.array(_MOMENTS, pa.timestamp("us")),
        "at": pa.array(_MOMENTS, pa.timestamp("us", "UTC")),
        "day": pa.array([m and m.date() for m in _MOMENTS]),
        "items": [
            [3, 1, 3],
            [],
            None,
            [None],
            [2, None, 1],
            [5],
            [1, 2],
            [7, 7],
            [0],
            [9, 8, 7, 6],
        ],
    }
)


def _columns(t, *values):
    return t.select("id", **{f"v{i}": value for i, value in enumerate(values)})


def numbers(t):
    return _columns(
        t,
        *(_.i / _.j, _.x / _.y, _.big // 7, _.big // -7, _.i // _.j.nullif(0), _.big % _.j),
        *(_.x % _.y, _.i - (_.j - 1), _.y * (_.y * 0.1), _.y + 0.1234567890123456789, -_.i),
        *(_.x.sign(), _.i.sign(), _.y.round(), _.y.round(2), _.x.round(1), _.y.round(-1)),
        *(_.y.floor(), _.y.ceil(), _.y.cast("int16")),
        *(_.x.try_cast("int64"), _.i.try_cast("uint8"), _.x**_.y, _.j.abs() ** _.x, _.x.exp()),
        *(_.x.abs().sqrt(), (_.x.abs() + 1).log2(), _.y.sin(), _.x.atan2(_.y), _.small + 1),
        *(_.i & _.j, _.i | _.j, _.i ^ _.j, ~_.i, _.i << 2, _.x.isnan(), _.x.isinf()),
        *(_.money + _.money, _.money * _.money, _.money * 3 - 0.5, _.money / 3, _.money.round(1)),
        *(_.money.floor(), _.money.cast("int64"), _.money.cast("string"), _.money % 2),
        *(_.money * _.money.round(0), _.money.floor() - _.money, _.money % _.money.ceil()),
        *((_.big - 1).clip(upper=0) % -1, (_.j != 0) & (_.i // _.j > 1), _.y.atan2(_.x)),
        _.p.ifelse(2_000_000_000, 1) * _.p.ifelse(2_000_000_000, 1),
        _.p.ifelse(0.1, 0.7) / _.p.ifelse(0.3, 0.9),
    )


def logic(t):
    return _columns(
        t,
        *(_.x.isnull(), _.x.notnull(), _.x == _.x, _.x > 1e300, _.x.identical_to(_.y)),
        *(
            _.big > _.x,
            _.x == _.big,
            _.big.identical_to(_.x),
            _.big <= 2.0**53,
            _.x <= _.id * 2**59,
        ),
        *((~_.p).isnull(), (_.i > 0).identical_to(_.p), (_.i.isin([7, 5]) == _.p), ~_.p < _.p),
        *(_.x.isin([NAN, 0.0]), _.i.isin([2.5]), _.s.isin(["", HOSTILE]), _.i.notin([7, None])),
        *(icefold.least(_.x, _.y), icefold.greatest(_.s, _.k), _.x.fill_null(9), _.y.clip(0, 2)),
        _.i.cases((7, "a"), (5, "b"), (0, "c"), (2, "d"), (7, "e"), else_=_.k),
        _.k.substitute({"a": "1", "b": "2", "c": "3", "d": "4"}, else_="z"),
        *(_.p.cast("int8"), _.i.cast("boolean"), _.p.cast("string"), _.x.cast("string")),
        *(_.s.try_cast("int64"), _.s.hash(), icefold.null(), icefold.literal(-0.0) / 1 + _.y),
    )


def text(t):
    s = _.s
    return _columns(
        t,
        *(s.upper(), s.lower(), s.capitalize(), s.strip(), s.lstrip(), s.rstrip(), s.length()),
        *(s.substr(-3), s.substr(-30, 2), s.substr(_.j, 2), s.substr(1, _.id), s[1:-1], s[-2:]),
        *(
            s[_.j : _.i],
            s[3:1],
            s.right(2),
            s.right(0),
            s.right(-2),
            s.lpad(8, "ab"),
            s.rpad(_.i, "."),
        ),
        *(
            s.find(","),
            s.find(""),
            s.find("a", 2),
            s.contains("\\"),
            s.startswith(_.k),
            s.endswith(""),
        ),
        *(
            s.like("a\\b%"),
            s.like("x_y_z%"),
            s.ilike("%SS_"),
            s.replace("", "x"),
            s.replace(",", "$1"),
        ),
        *(
            s.translate("a,👍a", "1é"),
            s.repeat(_.j),
            s + _.k,
            s + HOSTILE,
            s == HOSTILE,
            s.reverse(),
        ),
        *(
            s.split(","),
            s.split("."),
            s.split(",")[1],
            s.split(""),
            s.ascii_str(),
            s.hexdigest("md5"),
        ),
        *(icefold.literal("-").join([s, _.k]), _.k.join([s, s]), s.split(",").join("+")),
        *(
            s.re_search("z$"),
            s.re_search("$a"),
            s.re_search(r"\d\s"),
            s.re_search("y.z"),
            s.re_search(r"\bé|(?i)ß"),
        ),
        *(s.re_extract(r"(\w)(,)?", 2), s.re_extract(r"[^a-c ]+", 0), s.re_replace("a*", r"<\0>")),
        s.re_split(r"[ ,]+"),
    )


def times(t):
    ts, day = _.ts, _.day
    units = ["Y", "Q", "M", "W", "D", "h", "m", "s", "ms"]
    new_year = icefold.timestamp("2023-12-31 23:59:59.5")
    return _columns(
        t,
        *(ts.truncate(unit) for unit in units),
        *(ts.delta(new_year, unit=unit) for unit in units),
        *(
            day.truncate("W"),
            day.iso_year(),
            ts.week_of_year(),
            ts.day_of_week.index(),
            _.at.hour(),
        ),
        *(ts.millisecond(), ts.microsecond(), ts.second(), ts.epoch_seconds(), day.epoch_days()),
        *(day + interval(months=1), ts - interval(years=1), day - interval(days=3), _.at.date()),
        *(day + _.j.as_interval("D"), ts + _.j.as_interval("M"), ts - _.i.as_interval("h")),
        *(day + interval(hours=36), _.at + interval(milliseconds=1500), ts.cast("timestamp(3)")),
        *((day - dt.date(2000, 1, 1)).cast("int64"), ts - new_year, ts.time(), _.at, day < ts),
        *(ts.bucket(minutes=15), ts.bucket(days=3, offset=interval(hours=5)), ts.bucket(months=2)),
        *(ts.strftime("%Y-%m-%d'T'%H:%M:%S.%f %a %-d"), day.strftime("%G %%"), ts.cast("string")),
        *(
            _.at.cast("string"),
            day.cast("string"),
            _.i.as_timestamp("s"),
            _.at.to_local("Asia/Tokyo"),
        ),
    )


def lists(t):
    items = _.items
    return _columns(
        t,
        *(items.length(), items[0], items[-1], items[9], items[_.j], items[1:], items[-2:-1]),
        *(items[_.j : 3], items.contains(1), items.contains(_.i), items.index(7), items.sort()),
        *(items.unique().sort(), items + items, items.mins(), items.sums(), items.join("-")),
        *(items.map(lambda v: v + _.i), items.filter(lambda v, n: (v > 1) & (n > 0))),
        items.map(lambda v: t["items"].map(lambda w: w * 10 + v)[0]),
        *(icefold.range(0, _.j), icefold.array([_.i, 1]), icefold.struct({"a": _.i, "b": _.s})),
        icefold.struct({"a b`": _.i})["a b`"],
        icefold.literal({"a": 1})[_.k],
        items.map(lambda v: v.cast("string")).join("-"),
    )


def aggregates_any_order(t):
    return t.group_by("k").agg(
        n=_.count(where=_.i > 100),
        big=_.big.sum(where=_.id < 4),
        money=_.money.sum(),
        mean=_.money.mean(),
        distinct=_.x.nunique(),
        top=_.x.max(),
        first=_.x.first(),
        last=_.i.last(order_by=_.j.desc()),
        last_or_null=_.y.last(include_null=True, where=_.id != 9),
        argmin=_.s.argmin(_.i),
        argmax=_.id.argmax(_.x),
        mode=_.i.mode(),
        std=_.x.std(),
        var=_.y.var(how="pop"),
        corr=_.i.corr(_.j),
        median=_.y.median(),
        items=_.i.collect(include_null=True),
        sorted_items=_.s.collect(order_by=[_.p.desc(), _.j]),
        once=_.i.collect(distinct=True),
        joined=_.i.group_concat("', "),
        bits=_.i.bit_xor(),
        some=_.p.any(),
        constant=icefold.literal(2).sum(),
    )


def rare_aggregates_any_order(t):
    return t.group_by(_.i > 2).agg(middle=_.s.median(), kurtosis=_.y.kurtosis(), first=_.s.first())


def windows(t):
    by = {"group_by": "k", "order_by": "i"}
    return _columns(
        t,
        *(icefold.row_number(), icefold.row_number().over(**by), _.x.rank(), _.x.cume_dist()),
        *(_.id.cumsum(**by), _.s.lag().over(**by), _.i.lead(-2, 0), _.s.first().over(**by)),
        *(_.i.last().over(rows=(-1, 1)), _.s.nth(1).over(**by), _.big.max().over(group_by="p")),
        _.id.sum().over(order_by=_.i.desc(), range=(-5, 1)),
        _.id.count().over(order_by="ts", range=(-interval(days=30), 0)),
        _.x.std().over(order_by="j", rows=(-1, 0)),
        icefold.ntile(3).over(order_by="p"),
    )


def rare_windows(t):
    by = {"group_by": "k", "order_by": "i"}
    return _columns(
        t,
        *(_.i.nunique().over(**by), _.i.collect().over(rows=(-1, 0), **by), _.s.lag(_.j)),
        _.id.count().over(order_by="day", range=(-interval(months=1), 0)),
    )


def stable_sorts(t):
    return t.order_by(_.p.desc(nulls_first=True)).limit(8, offset=1).order_by("k").select("id")


def union_keeps_order(t):
    return t.order_by("x").select("id").union(t.filter(_.p).select("id")).limit(12)


def distinct_keeps_the_last_any_order(t):
    return t.distinct(on="k", keep="last").select("id", "x")


def unnests(t):
    return t.select("id", a=_.items.unnest(), b=_.s.split(",").unnest())


def subqueries(t):
    other = t.view()
    return _columns(
        t,
        _.i.isin(other.j),
        _.i.isin(other.filter(_.id > 99).j),
        _.x.isin(other.filter(_.id < 2).x),
        ((other.j < t.j) & (other.k == t.k)).any(),
        other.filter(_.id == 3).s.as_scalar(),
    )


def nearest_among_ties_any_order(t):
    right = t.select(at_most="i", found="id")
    before = t.asof_join(right, t.id >= right.at_most).select("id", "found")
    return before.union(t.asof_join(right, t.id < right.at_most).select("id", "found"))


def join_on_what_sql_lacks_any_order(t):
    other = t.view()
    return t.left_join(other, t.i.hash() == other.id.hash()).select("id", "id_right")


def folds_any_order(t):
    return (
        t.group_by("k", odd=_.id % 2)
        .order_by("p")
        .fold(
            roll=(_.y, lambda s: _.id * 0.25 + s.roll * 0.75),
            trail=("", lambda s: s.trail + _.id.cast("string")),
            latest=(_.at, lambda s: icefold.coalesce(_.at, s.latest)),
        )
        .filter(_.trail != "5")
    )


def fold_of_no_rows(t):
    return t.filter(_.id > 99).fold(n=(0, lambda s: s.n + 1), x=(_.x, lambda s: s.x))


def filters_guard_in_turn(t):
    return t.filter(_.i > 0).filter(_.i.ln() > 1.7).filter(_.j != 0).filter(_.i // _.j > 0)[["id"]]


def filter_of_a_total(t):
    return t.agg(n=_.count(), top=_.x.max()).filter(_.n > 1)


def nan_is_a_key_any_order(t):
    return t.semi_join(t.filter(_.id < 2).select("x"), "x").select("id")


def seeded_sample(t):
    return t.sample(0.5, seed=3).select("id")


def hostile_names(t):
    names = [HOSTILE.rstrip("\0"), "ID", "a.b", "select"]
    renamed = t.select("id", **dict(zip(names, ["i", "j", "k", "s"], strict=True)))
    return renamed.filter(_[names[0]] > _.ID).order_by(names[2])


CASES = {
    case.__name__: case
    for case in [
        *(numbers, logic, text, times, lists, aggregates_any_order, rare_aggregates_any_order),
        *(
            windows,
            rare_windows,
            stable_sorts,
            union_keeps_order,
            distinct_keeps_the_last_any_order,
        ),
        *(unnests, subqueries, nearest_among_ties_any_order, join_on_what_sql_lacks_any_order),
        *(filters_guard_in_turn, filter_of_a_total, nan_is_a_key_any_order),
        *(folds_any_order, fold_of_no_rows, seeded_sample, hostile_names),
    ]
}

# Each is an error of the embedded engine's, where some engine would give a value.
FAILURES = {
    "overflow": lambda t: t.select(_.big + 1),
    "floor_division_by_zero": lambda t: t.select(_.i // _.j),
    "log_of_zero": lambda t: t.select(_.i.abs().ln()),
    "floor_of_nan": lambda t: t.select(_.x.floor()),
    "bad_cast": lambda t: t.select(_.s.cast("int64")),
    "several_rows_as_a_scalar": lambda t: t.select(v=t.view().i.as_scalar()),
    "overflow_in_a_fold": lambda t: t.group_by("p").fold(n=(0, lambda s: s.n + _.big)),
}


def disagreement(name, table):
    """How a case over an engine's copy of AWKWARD differs from the embedded answer, or None."""
    got, want = (
        CASES[name](t).to_pyarrow() for t in (table, icefold.connect(cache=False).memtable(AWKWARD))
    )
    if got.schema != want.schema:
        return f"got {got.schema}, want {want.schema}"
    if name.endswith("_any_order"):
        return differences(got, want, False)
    found = [differences(got.select([n]), want.select([n]), True) for n in want.column_names]
    return "\n".join(filter(None, found)) or None


def spread(names, step):
    """Every name if all are asked for, else those at this step."""
    return list(names)[:: 1 if os.environ.get("ICEFOLD_TEST_ALL") == "1" else step]


def assert_same(build, con, ordered=True):
    """A chain that is built on a connection has the embedded engine's types and rows."""
    got, want = (build(engine).to_pyarrow() for engine in (con, icefold.connect(cache=False)))
    assert got.schema == want.schema
    fault = None if got.equals(want) else differences(got, want, ordered)
    assert fault is None, fault


def assert_cancelled(chain):
    """A long query stops when another thread cancels its connection."""
    ended = threading.Event()

    def cancel():
        while not ended.wait(0.1):
            chain.get_backend().cancel()

    (thread := threading.Thread(target=cancel)).start()
    try:
        with pytest.raises(icefold.CancelledError):
            chain.collect()
    finally:
        ended.set()
        thread.join()


def check_icicle_case(case, con):
    facts = {case["input"]: con.read_csv(ICICLE_FOLDER / case["facts"])}
    table = con.icicle(case["query"], facts, snapshot=case.get("snapshot"), form="text")
    rows = table.to_pyarrow().to_pylist()
    assert [f"{row['entity']}|{row['value']}" for row in rows] == case["expected"]


def icicle_module(con, **when):
    """Features of two inputs, with windows, maps, tombstones and a fold."""
    module = """
        feature worst = from injury in max severity
        feature by_place = from injury in group location in mean severity
        feature trend = from injury in fold1 t = severity then t * 0.5 + severity in t
        feature recent = from injury in windowed 400 days in count time
        feature balances = from balance in latest 2 in value
    """
    inputs = {name: ICICLE_FOLDER / f"{name}.csv" for name in ("injury", "balance")}
    return con.icicle(textwrap.dedent(module), inputs, **when)


def check_verb_case(name, con, folder):
    """A verb case, over the files in a folder, gives the embedded engine's answer or its error."""

    def build(engine):
        return verb_cases.CASES[name](icefold, data.Tables(engine, icefold.selectors, folder))

    if name.endswith("_raises"):
        chain = build(con)
        with pytest.raises(icefold.ComputeError):
            chain.to_pyarrow()
    else:
        assert_same(build, con, name.endswith("_ordered"))

"""A column without a name is called what ibis calls it."""

import datetime

import ibis
import pyarrow as pa
import pytest

import icefold

DATA = pa.table(
    {
        "i": [1],
        "x": [1.5],
        "p": [True],
        "s": ["a"],
        "d": [datetime.date(2024, 1, 31)],
        "ts": [datetime.datetime(2024, 1, 31, 9, 30)],
        "a": [["a"]],
        "m": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int64())),
    }
)

FAMILIES = {
    "numbers": lambda e, t: [
        *(t.i + 1, 1 + t.i, 2 * t.x, 1 - t.i, t.i & 3, t.i | 3, t.i ^ 3, ~t.i, ~t.p, -t.p),
        *(t.x.round(), t.x.round(2), t.i.clip(lower=0), t.i.clip(upper=1), t.i.clip(0, 1)),
    ],
    "casts": lambda e, t: [
        *(t.i.cast("double"), t.i.cast("int64"), t.x.cast("decimal(10,2)"), t.s.try_cast("int8")),
        e.null("string").upper(),
    ],
    "choices": lambda e, t: [
        *(t.i.fill_null(0), e.coalesce(t.i, t.x, 0), e.least(t.i, t.x), e.greatest(t.i, 2)),
        *(t.i.isin([1]), t.i.notin([1, 2]), t.i.isin([t.x, 2]), t.s.isin(t.a), t.i.isin(t.x)),
        *(t.i.cases((1, "a"), else_="b"), e.cases((t.p, 1), (~t.p, 2)), t.i.substitute({1: 2})),
    ],
    "aggregates": lambda e, t: [
        *(t.i.sum(where=t.p), t.i.first(), t.i.last(where=t.p, order_by=["s", t.x.desc()])),
        *(t.i.collect(where=t.p, order_by="s"), t.s.group_concat("-", where=t.p), t.p.notany()),
        *(t.x.quantile([0.25, 0.5]), t.i.cumsum(order_by="s"), t.x.rank()),
    ],
    "text": lambda e, t: [
        *(t.s + "it's", "\\\n" + t.s, t.s * 2, t.s[0], t.s[:2], t.s[1:], t.s.left(2)),
        *(t.s.length(), t.s.contains("a"), t.s.like("a%"), t.s.like(["a%", "b%"])),
        *(e.literal("-").join([t.s, t.s]), t.s.find_in_set(["a", "b"]), t.s.hexdigest("md5")),
    ],
    "times": lambda e, t: [
        *(t.ts.truncate("M"), t.d.truncate("week"), t.ts.bucket(minutes=5), t.d.epoch_days()),
        *(t.ts + e.interval(days=1), t.d - e.interval(months=2), t.d - t.d, t.ts - t.ts),
        *(t.i.as_interval("h"), t.i.as_timestamp("s"), t.d.delta(t.d, unit="day")),
        *(t.d > datetime.date(2024, 1, 2), t.ts.time() > datetime.time(9, 0)),
        t.ts > datetime.datetime(2024, 1, 2, 3, 4, 5, 60000),
    ],
    "nested": lambda e, t: [
        *(t.a.length(), t.a.contains("a"), t.a[0], t.a[:1], t.a[1:], t.a + t.a, 2 * t.a),
        *(t.a.join(","), t.a.zip(t.a), t.a.map(lambda x: x.upper()), t.a.unnest()),
        *(t.m.length(), t.m.contains("a"), t.m["a"], t.m.get("a"), t.m.get("a", 0)),
        *(e.array([t.i, 2]), e.struct({"k": t.i, "v": "b"})),
    ],
}


@pytest.mark.parametrize("family", FAMILIES)
def test_names_are_those_of_ibis(family):
    def names(engine):
        return [value.get_name() for value in FAMILIES[family](engine, engine.memtable(DATA))]

    assert names(icefold) == names(ibis)


def test_a_long_name_is_cut_short():
    t = icefold.memtable(DATA)
    total = t.x
    for _ in range(200):
        total = total + total
    assert len(total.get_name()) < 4000

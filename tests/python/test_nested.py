"""Lists, structs, maps and unnest, against ibis on DuckDB."""

import random

import ibis
import pyarrow as pa
import pytest
from reference import check_against_reference, column, sometimes_null

import icefold

WORDS = ["", "a", "b", "a string of some length", "a string of some size", "é"]


@pytest.fixture(scope="module")
def data():
    draw = random.Random(6)

    def maybe(make):
        return lambda: None if draw.random() < 0.1 else make()

    def lists(make, lengths=(0, 1, 2, 3, 5, 9, 40, 150)):
        return lambda: [maybe(make)() for _ in range(draw.choice(lengths))]

    def number():
        return draw.randint(-4, 4)

    def word():
        return draw.choice(WORDS)

    def entries():
        return [(key, maybe(number)()) for key in draw.sample(WORDS, draw.randint(0, 4))]

    makers = {
        "n": (number, pa.int32()),
        "s": (word, None),
        "a": (lists(number), None),
        "b": (lists(number), pa.list_(pa.int32())),
        "x": (lists(lambda: draw.randint(-99, 99) / 8), None),
        "w": (lists(word), None),
        "f": (lists(lambda: draw.random() < 0.7, range(4)), None),
        "aa": (lists(lists(number, range(4)), range(5)), None),
        "r": (lambda: {"i": maybe(number)(), "l": maybe(lists(word))()}, None),
        "m": (entries, pa.map_(pa.string(), pa.int64())),
        "o": (entries, pa.map_(pa.string(), pa.int64())),
    }
    columns = {name: sometimes_null(draw, *maker, rows=200) for name, maker in makers.items()}
    return pa.table({"id": range(200), **columns})


def test_lists(data):
    check_against_reference(
        data,
        """
        t.a.length()
        t.a[0]
        t.w[t.n]
        t.aa[-1]
        t.a[1:]
        t.w[:-1]
        t.a[t.n : 3]
        t.a[-3 : t.n]
        t.a.contains(2)
        t.b.contains(t.n)
        t.w.contains(t.s)
        t.w.index("a string of some size")
        t.a.index(t.n)
        t.a.remove(1)
        t.w.remove(t.s.fill_null("a"))
        t.a.sort()
        t.x.sort()
        t.w.sort()
        t.aa.sort()
        t.w.unique().sort()
        t.aa.unique().length()
        t.w.join("+")
        ibis.literal("-").join(t.w)
        t.a + t.b + t.a
        t.aa.concat(t.aa[1:])
        t.w.repeat(2)
        t.aa.flatten()
        t.a.zip(t.w, t.aa)
        t.a.union(t.b.fill_null([1])).sort()
        t.a.intersect(t.b)
        t.a.sums()
        t.x.sums()
        t.a.filter(lambda x: x.notnull()).sums()
        t.a.filter(lambda x: x.notnull()).maxs()
        t.a.filter(lambda x: x.notnull()).mins()
        t.b.means()
        t.a.mins()
        t.x.maxs()
        t.w.maxs()
        t.w.mins()
        t.a.modes()
        t.f.anys()
        t.f.alls()
        ibis.array([t.n, t.id, 3])
        ibis.array([t.w, t.w[1:]])
        ibis.array([t.r, t.r])
        ibis.range(t.n)
        ibis.range(3, -5, t.n.nullif(0).fill_null(-1))
        """,
    )


def test_lambdas(data):
    check_against_reference(
        data,
        """
        t.a.map(lambda x: x * 2 + t.n)
        t.a.map(lambda x, i: x * i)
        t.w.map(lambda x: x.upper() + t.s)
        t.a.map(lambda x: 1)
        t.a.map(lambda x: t.s)
        t.a.filter(lambda x: x > t.n)
        t.w.filter(lambda x, i: i % 2 == 0)
        t.aa.map(lambda x: x.map(lambda y: y + x.length() + t.n))
        t.aa.filter(lambda x: x.contains(1))
        t.a.map(lambda x: x + 1).map(lambda x: x + 1).filter(lambda x: x + 1 > 0)
        """,
    )


def test_structs_and_maps(data):
    check_against_reference(
        data,
        """
        t.r["i"]
        t.r.l[0]
        ibis.struct({"p": t.n, "q": t.r})
        ibis.struct({"p": t.n, "q": t.w}).q
        t.m.length()
        t.m.keys()
        t.m.values()
        t.m["a"]
        t.m.get(t.s)
        t.m.get(t.s, 7)
        t.m.contains(t.s)
        t.m + t.o
        ibis.map({"a": 1, "é": 2}).get(t.s, 0)
        ibis.array([3, 1, 1, -2]).index(t.n)
        ibis.map(t.m.keys(), t.m.values())
        """,
    )


@pytest.mark.parametrize(
    "query",
    [
        "t.select('id', x=t.a.unnest())",
        "t.select('id', x=t.a.unnest() + 1, y=t.w.unnest())",
        "t.select('id', x=t.aa.unnest()).mutate(x=_.x.unnest())",
        "t.filter(t.n > 0).select('id', 's', 'w').unnest('w', offset='at')",
        "t.select('id', 'a').unnest('a', offset='at', keep_empty=True)",
        "t.select('id', 's').unnest(_.s.split(' ').name('word'))",
        "t.select('id', 'r', 'n').unpack('r').drop('l')",
    ],
)
def test_verbs(data, query):
    def rows(library, t):
        result = eval(query, {"t": t, "_": library._}).to_pyarrow()
        return result.column_names, sorted(result.to_pylist(), key=repr)

    assert rows(icefold, icefold.memtable(data)) == rows(ibis, ibis.memtable(data))


def test_unnest_keeps_order_across_batches_and_nests():
    data = pa.table({"aa": [[list(range(3000)), [], [3000]], None, [list(range(3001, 9000))]]})
    assert column(data, "t.aa.unnest().unnest()") == list(range(9000))


def test_removing_null():
    assert column(pa.table({"a": [[1, None], None]}), "t.a.remove(None)") == [[1], None]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("t.a.sums()", "overflows int64"),
        ("t.a.repeat(2**40)", "over 2147483647 items"),
        ("ibis.range(t.a[0])", "over 2147483647 items"),
        ("ibis.map(t.a, t.a)", "twice"),
        ("ibis.map(t.a[:1], t.a)", "1 keys but 2 values"),
        ("t.a.flatten()", "an array of arrays"),
        ("t.a.filter(lambda x: x)", "needs a boolean"),
        ("t.a.map(lambda x: x.sum())", "cannot be used in an aggregate"),
        ("t.a.contains('x')", "no common type"),
        ("t.r['j']", 'no field "j"'),
    ],
)
def test_errors(source, message):
    with pytest.raises(icefold.Error, match=message):
        column(pa.table({"a": [[2**62, 2**62]], "r": [{"i": 1}]}), source)

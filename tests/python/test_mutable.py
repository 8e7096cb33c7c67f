"""Mutable tables, and tables of signed rows."""

import datetime
import math
import threading
from collections import Counter
from decimal import Decimal
from random import Random

import pyarrow as pa
import pytest

import icefold
from icefold import _


@pytest.fixture
def con():
    return icefold.connect(cache=False)


def rows(table):
    return [tuple(row.values()) for row in table.to_pyarrow().to_pylist()]


def weights(table):
    return {row[:-1]: row[-1] for row in rows(table)}


@pytest.mark.parametrize("batch_rows", ["1", "5", "2048"])
def test_a_table_is_a_list_whose_earliest_equal_row_is_deleted(batch_rows, monkeypatch):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", batch_rows)
    draw, con = Random(int(batch_rows)), icefold.connect(cache=False)
    schema = pa.schema({"n": pa.int64(), "s": pa.string(), "l": pa.list_(pa.int8())})
    values = [
        [None, *range(40)],
        [None, "", "é", "text that is too long to lie inline"],
        [None, [], [1, None]],
    ]

    def arrow(some):
        return pa.Table.from_pylist([dict(zip(schema.names, r, strict=True)) for r in some], schema)

    model = [tuple(map(draw.choice, values)) for _row in range(300)]
    t, readers = con.create_table("t", arrow(model)), []
    for turn in range(250):
        after, batch = list(model), con.batch()
        for _step in range(draw.randint(1, 3)):
            count = draw.choice([0, 1, 2, 40, 150])
            if draw.random() < (0.6 if turn % 100 < 50 else 0.4):
                some = [tuple(map(draw.choice, values)) for _row in range(count)]
                after += some
                batch.insert("t", arrow(some))
            elif draw.random() < 0.03:
                after.clear()
                batch.truncate_table("t")
            else:
                some = draw.sample(after, min(count, len(after)))
                for row in some:
                    after.remove(row)
                batch.delete("t", arrow(some))
        if draw.random() < 0.25:
            with pytest.raises(icefold.ComputeError, match="n=-1"):
                batch.delete("t", arrow([(-1, "", None)])).commit()
        else:
            batch.commit()
            model = after
        if turn % 5 == 0:
            assert rows(t) == model
        if draw.random() < 0.1:
            readers.append((t.to_pyarrow_batches(), model))
    for reader, then in readers:
        assert reader.read_all().to_pylist() == arrow(then).to_pylist()


def test_rows_come_in_any_form_and_are_cast(con):
    schema = {"n": "int32", "day": "date", "price": "decimal(6, 2)"}
    t, day = con.create_table("t", schema=schema), datetime.date(2026, 1, 31)
    con.insert("t", [(1, day, Decimal("1.5"))])
    con.insert("t", [{"price": 2, "n": 2.0, "day": "2026-01-31"}])
    con.insert("t", {"n": [3], "day": [None], "price": [None]})
    con.insert("t", t.filter(_.n == 1).to_pandas())
    con.insert("t", t.filter(_.n == 2).to_polars())
    con.insert("t", [])
    con.delete("t", t.filter(_.n == 3))
    assert rows(t) == [(1, day, Decimal("1.5")), (2, day, 2)] * 2
    con.insert("t", [(9, None, None)], overwrite=True)
    assert rows(t) == [(9, None, None)]


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("t", {"n": [1]}, 'lack column "s"'),
        ("t", {"n": [1], "s": ["a"], "more": [1]}, "more"),
        ("t", [(1.5, "a")], "fraction"),
        ("t", [("one", "a")], "one"),
        ("t", 5, "int"),
        ("other", {"n": [1]}, 'no table "other"'),
        ("lazy", {"n": [1], "s": ["a"]}, "cannot be changed"),
    ],
)
def test_rows_that_do_not_fit_are_refused(con, name, given, message):
    t = con.create_table("t", {"n": [1], "s": ["a"]})
    con.create_view("lazy", t.filter(_.n > 0))
    for change in (con.insert, con.delete):
        with pytest.raises(icefold.Error, match=message):
            change(name, given)
    assert rows(t) == [(1, "a")]


def test_a_table_keeps_its_own_copy(con):
    numbers = bytearray(16)
    data = pa.table({"n": pa.Array.from_buffers(pa.int64(), 2, [None, pa.py_buffer(numbers)])})
    t = con.create_table("t", data)
    con.insert("t", data)
    numbers[0] = 7
    assert rows(t) == [(0,)] * 4


def test_a_deleted_row_leaves_a_view_with_the_bits_that_it_came_with(con):
    t = con.create_table("t", {"x": [-0.0, math.nan]})
    view = t.select(text=_.x.cast("string")).live()
    con.delete("t", {"x": [0.0, -math.nan]})
    assert rows(view) == []


def test_a_block_that_raises_changes_nothing(con):
    t = con.create_table("t", {"n": [1]})

    def fail():
        with con.batch() as batch:
            batch.insert("t", {"n": [2]})
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert rows(t) == [(1,)]


def test_a_query_sees_a_whole_batch_or_none_of_it(con):
    a = con.create_table("a", {"n": list(range(400))})
    b = con.create_table("b", schema={"n": "int64"})

    def move_rows():
        for n in range(400):
            con.batch().delete("a", {"n": [n]}).insert("b", {"n": [n]}).commit()

    mover, total, seen = (
        threading.Thread(target=move_rows),
        a.union(b).agg(_.count(), _.n.sum()),
        set(),
    )
    mover.start()
    while mover.is_alive():
        seen.update(rows(total))
    assert seen == {(400, sum(range(400)))}


def test_results_over_a_mutable_table_are_never_stale(tmp_path):
    con = icefold.connect(cache=tmp_path / "cache")
    (tmp_path / "names.csv").write_text("n,name\n1,a\n2,b\n")
    joined = con.create_table("t", {"n": [1]}).join(con.read_csv(tmp_path / "names.csv"), "n")
    assert rows(joined) == [(1, "a")]
    con.apply("t", [(1, -1), (2, 2)])
    assert rows(joined) == [(2, "b")] * 2


def test_memory_is_flat_under_balanced_changes():
    """The rows that pass through would fill the limit several times."""
    con, size = icefold.connect(cache=False, memory_limit="8MB", threads=1), 1000

    def block(number):
        ids = pa.array(range(number * size, (number + 1) * size))
        return pa.table({"id": ids, "text": ids.cast(pa.string()), "group": [number] * size})

    t = con.create_table("t", block(0))
    view = t.group_by("group").agg(top=_.text.max(), n=_.id.nunique()).live()
    for number in range(1, 600):
        con.insert("t", block(number))
        con.delete("t", block(number - 1).slice(1))  # one row of each stays
    assert t.count().execute() == size + 599
    assert len(rows(view)) == 600


def test_multiplicities_count_rows_and_add_up_signed_ones():
    t = icefold.memtable({"k": ["a", None, "a", None, "b"]})
    assert weights(t.multiplicities()) == {("a",): 2, (None,): 2, ("b",): 1}
    signed = icefold.memtable({"multiplicity": [2, -2, -1, None], "k": ["a", "a", "b", "c"]})
    assert rows(signed.multiplicities()) == [("b", -1)]
    with pytest.raises(icefold.WrongTypeError, match="integers"):
        t.rename(multiplicity="k").multiplicities()


@pytest.mark.parametrize("seed", range(5))
def test_signed_tables_are_a_ring(seed):
    draw = Random(seed)

    def random_table(*names):
        given = [(draw.randint(0, 2), draw.randint(0, 2), draw.randint(-3, 3)) for _row in range(9)]
        model = Counter()
        for *row, weight in given:
            model[tuple(row)] += weight
        table = icefold.memtable(given, columns=[*names, "w"])
        return icefold.signed(table, multiplicity="w"), model

    def tidy(model):
        return {row: weight for row, weight in model.items() if weight}

    (p, ps), (q, qs), (r, rs) = (
        random_table("a", "b"),
        random_table("b", "c"),
        random_table("b", "c"),
    )
    assert weights(q + r) == tidy({row: qs[row] + rs[row] for row in {*qs, *rs}})
    assert weights(-p) == tidy({row: -weight for row, weight in ps.items()})
    assert weights(p - p) == {}
    assert weights(p * p) == tidy({row: weight**2 for row, weight in ps.items()})
    product = {(a, b, c): ps[a, b] * qs[b, c] for a, b in ps for c in range(3)}
    assert weights(p * q) == weights(p.join(q, "b")) == tidy(product)
    assert weights(p * (q + r)) == weights(p * q + p * r)
    assert weights(p.select("a")) == tidy({(a,): sum(ps[a, b] for b in range(3)) for a in range(3)})
    kept = {(a + 1, b): weight for (a, b), weight in ps.items() if b > 0}
    assert weights(p.filter(_.b > 0).mutate(a=_.a + 1)) == tidy(kept)


def test_signed_rows_are_written_out_unless_negative():
    signed = icefold.signed({"k": ["a", "b", "b"], "multiplicity": [2, 3, -2]})
    assert sorted(rows(signed.rows())) == [("a",), ("a",), ("b",)]
    with pytest.raises(icefold.ComputeError, match="multiplicity -"):
        (-signed).rows().collect()
    huge = icefold.signed({"k": [1], "multiplicity": [2**62]})
    with pytest.raises(icefold.ComputeError):
        (huge * huge).to_pyarrow()

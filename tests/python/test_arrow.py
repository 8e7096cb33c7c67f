"""Every Arrow layout goes in, and comes out with the same values."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import icefold
from icefold import _

DAY, MOMENT = datetime.date(1969, 12, 30), datetime.datetime.fromisoformat("2026-01-02 03:04:05")
TEXTS = ["", "short", "exactly 12 b", "longer than twelve bytes", "é" * 70]
LISTS = [[], [1, None], [2, 3, 4]]
COLUMNS = [
    (pa.null(), [None]),
    (pa.bool_(), [True, False, False]),
    *((kind, [0, 127]) for kind in (pa.int8(), pa.uint16(), pa.int32(), pa.int64())),
    (pa.uint64(), [2**64 - 1]),
    (pa.float16(), [np.float16(-1.5), np.float16(6e-8)]),
    *((kind, [0.5, float("inf")]) for kind in (pa.float32(), pa.float64())),
    *((make(9, 2), [Decimal("-1.25")]) for make in (pa.decimal32, pa.decimal64, pa.decimal128)),
    *((make(38, 2), [Decimal("-" + "9" * 25)]) for make in (pa.decimal128, pa.decimal256)),
    *((kind, TEXTS) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *((kind, [b"\0\xff", b"x" * 20]) for kind in (pa.binary(), pa.binary_view())),
    (pa.binary(3), [b"abc"]),
    *((kind, [DAY]) for kind in (pa.date32(), pa.date64())),
    *((kind, [MOMENT.time()]) for kind in (pa.time32("s"), pa.time32("ms"), pa.time64("ns"))),
    *((pa.timestamp(unit, "Europe/Oslo"), [MOMENT]) for unit in ("s", "ms", "us", "ns")),
    (pa.duration("ms"), [datetime.timedelta(days=-2)]),
    (pa.month_day_nano_interval(), [(1, -2, 3)]),
    *((make(pa.int8()), LISTS) for make in (pa.list_, pa.large_list, pa.list_view)),
    (pa.list_(pa.string(), 2), [TEXTS[2:4]]),
    (pa.struct([("a b", pa.list_(pa.string()))]), [{"a b": TEXTS}, {"a b": None}]),
    (pa.map_(pa.string(), pa.int64()), [[("k", 1), ("l", None)], []]),
    *((pa.dictionary(codes, pa.string()), TEXTS) for codes in (pa.int8(), pa.int32())),
]


@pytest.mark.parametrize("batch_rows", ["2048", "3"])
@pytest.mark.parametrize(("kind", "values"), COLUMNS, ids=[str(kind) for kind, _values in COLUMNS])
def test_round_trip(kind, values, batch_rows, monkeypatch):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", batch_rows)
    with_nulls = pa.array([*values, None] * 30, kind)
    column = pa.chunked_array([with_nulls.slice(3, 41), pa.array(values, kind), with_nulls[:0]])
    data = pa.table({"n": range(len(column)), "v": column})
    t = icefold.connect(cache=False).memtable(data)
    for chain, want in [
        (t, data.to_pylist()),
        (t.collect().filter(_.n % 3 == 1), data.to_pylist()[1::3]),
        (t.distinct(on="n").order_by("n"), data.to_pylist()),
    ]:
        got = chain.to_pyarrow()
        got.validate(full=True)
        assert got.to_pylist() == want


def test_a_result_outlives_its_connection():
    con = icefold.connect(cache=False)
    result = con.memtable({"v": list(range(50_000))}).mutate(w=_.v * 2).to_pyarrow()
    del con
    assert result["w"].to_pylist() == list(range(0, 100_000, 2))


def test_an_unknown_layout_is_refused_by_name():
    runs = pa.RunEndEncodedArray.from_arrays([2], [7])
    with pytest.raises(icefold.Error, match='column "v" has the Arrow format'):
        icefold.memtable(pa.table({"v": runs}))


def addresses(column):
    return {buffer.address for chunk in column.chunks for buffer in chunk.buffers() if buffer}


def test_unchanged_columns_of_a_collected_table_are_shared():
    rows = 200_000
    data = pa.table(
        {
            "n": pa.array(np.arange(rows), mask=np.arange(rows) % 7 == 0),
            "nothing": pa.nulls(rows),
            "text": [None if i % 5 == 0 else TEXTS[i % 3] for i in range(rows)],
            "record": [None if i % 3 == 0 else {"items": LISTS[i % 2]} for i in range(rows)],
        }
    )
    # The filter leaves chunks that end elsewhere than those of what is computed next.
    base = icefold.connect().memtable(data).filter(_.text.notnull()).collect()
    before = base.to_pyarrow()
    wider = base.mutate(row=icefold.row_number(), again=base.text, twice=base.n * 2).collect()
    del base
    after = wider.to_pyarrow()
    after.validate(full=True)
    assert after.select(data.column_names) == before == data.filter(data["text"].is_valid())
    assert after["row"].to_pylist() == list(range(len(before)))
    assert after["twice"] == pc.multiply(before["n"], 2)
    assert wider.filter(wider.row >= 0).to_pyarrow() == after
    for name, origin in [("n", "n"), ("again", "text"), ("record", "record")]:
        assert addresses(after[name]) == addresses(before[origin])


def test_a_shared_column_keeps_no_other_alive():
    t = icefold.connect(memory_limit="16MB").memtable({"kept": np.arange(100_000)})
    t = t.mutate(x=t.kept).collect()
    for _turn in range(100):
        t = t.mutate(x=t.x + 1).collect()
    assert t.x.min().to_pyarrow().as_py() == 100


@pytest.mark.parametrize("batch_rows", ["5", "2048"])
def test_text_that_is_held_as_codes(tmp_path, monkeypatch, batch_rows):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", batch_rows)
    rows = 30_000
    data = pa.table(
        {
            "i": np.arange(rows),
            "late_null": [None if i % 9000 == 8999 else TEXTS[i % 5] for i in range(rows)],
            "outgrown": [f"value {i % 7 if i < rows / 2 else i}" for i in range(rows)],
        }
    )
    path = tmp_path / "coded.parquet"
    pq.write_table(data, path, row_group_size=20_000, dictionary_pagesize_limit=2000)
    held = icefold.connect(cache=False).read_parquet(path).collect()
    wider = held.mutate(long=held.late_null.length() > 12).collect()
    assert held.to_pyarrow() == wider.drop("long").to_pyarrow() == data
    assert wider.filter(_.i % 3 == 0).drop("long").to_pyarrow() == data[::3]
    assert wider.long.sum().to_pyarrow().as_py() == rows // 5 * 2 - rows // 9000
    assert held.late_null.nunique().to_pyarrow().as_py() == len(TEXTS)
    assert "exactly 12 b" in repr(held)


def test_repeated_text_need_not_fit_in_memory_spelled_out():
    con = icefold.connect(memory_limit="32MB", cache=False)
    labels = con.memtable({"k": [0, 1], "label": ["x" * 500, "y" * 500]})
    held = con.memtable({"k": np.arange(200_000) % 2}).left_join(labels, "k").collect()
    counts = [pc.sum(pc.starts_with(b["label"], "y")).as_py() for b in held.to_pyarrow_batches()]
    assert sum(counts) == 100_000


@pytest.mark.parametrize("share", [0.2, 0.35, 0.5, 0.99])
def test_a_filter_keeps_the_right_values_of_every_width(share):
    random = np.random.default_rng(1)
    values = random.integers(-(2**63), 2**63, 9001)
    # Long gaps among the kept rows are wider than any window of a vector gather.
    keep = (random.random(9001) < share) & (np.arange(9001) % 1500 > 70)
    columns = {kind: values.astype(kind) for kind in ("int8", "int16", "int32", "int64")}
    rows = pa.table({**columns, "keep": keep})
    t = icefold.memtable(rows)
    assert t.filter(t.keep).to_pyarrow() == rows.filter(keep)

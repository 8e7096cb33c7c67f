"""What Icefold writes, as pyarrow, DuckDB and Icefold read it back."""

import math

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from parquet_data import assert_same, every_type, read

import icefold
from icefold import _

TABLE = every_type(1500)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


def memtable(table, **options):
    return icefold.connect(cache=False, **options).memtable(table)


def check_all_readers(path, want):
    assert_same(pq.read_table(path, page_checksum_verification=True), want)
    assert_same(read(path).to_pyarrow(), want)
    # DuckDB reads durations as integers.
    shared = [name for name in want.column_names if name not in ("duration", "map")]
    assert_same(duckdb.read_parquet(str(path)).to_arrow_table().select(shared), want.select(shared))


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4", "brotli", "none"])
def test_every_type_and_codec(path, codec):
    memtable(TABLE).to_parquet(path, compression=codec)
    check_all_readers(path, TABLE)
    stated = pq.read_metadata(path).row_group(0).column(0).compression
    assert stated.startswith(codec.upper().replace("NONE", "UNCOMPRESSED"))


@pytest.mark.parametrize(
    "table", [TABLE.slice(0, 0), every_type(40, nulls=0), every_type(40, nulls=1)]
)
def test_no_rows_no_nulls_or_only_nulls(path, table):
    memtable(table).to_parquet(path)
    check_all_readers(path, table)


@pytest.mark.parametrize("size", [23, 400])
def test_row_groups_have_the_size_asked_for_and_keep_order(path, monkeypatch, size):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", "3")
    monkeypatch.setenv("ICEFOLD_ISA", "portable")
    want = TABLE.filter(np.arange(len(TABLE)) % 3 != 0)
    memtable(TABLE, threads=3).filter(_.row % 3 != 0).to_parquet(path, row_group_size=size)
    check_all_readers(path, want)
    metadata = pq.read_metadata(path)
    sizes = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
    assert sizes == [size] * (1000 // size) + [1000 % size]


def test_encodings_follow_the_data(path):
    random, rows = np.random.default_rng(1), 300_000
    row = np.arange(rows)
    table = pa.table(
        {
            "few": pa.array(random.integers(0, 50, rows), mask=random.random(rows) < 0.1),
            "runs": row // 77 % 5,
            "rising": random.integers(0, 10**6, rows).cumsum(),
            "narrow": random.integers(-(10**6), 10**6, rows, dtype=np.int32),
            "wide": random.integers(-(2**63), 2**63 - 1, rows),
            "turns": pc.utf8_lpad(
                pa.array(np.where(row % 131_072 < 20_000, 1, row)).cast("string"), 30
            ),
        }
    )
    memtable(table).to_parquet(path)
    check_all_readers(path, table)
    first = pq.read_metadata(path).row_group(0)
    encodings = [set(first.column(i).encodings) - {"RLE"} for i in range(5)]
    assert encodings == [{"PLAIN", "RLE_DICTIONARY"}] * 2 + [{"DELTA_BINARY_PACKED"}] * 2 + [
        {"PLAIN"}
    ]
    con = icefold.connect(cache=False)
    wanted = table["rising"][200_000].as_py()
    assert_same(
        con.read_parquet(path).filter(_.rising == wanted).to_pyarrow(), table.slice(200_000, 1)
    )
    assert con.last_run.bytes_parsed < path.stat().st_size / 8


def test_statistics_equal_pyarrows(path, tmp_path):
    table = TABLE.drop_columns(["string", "lists", "struct", "points", "time_ms", "null"])
    memtable(table).to_parquet(path)
    pq.write_table(table, tmp_path / "theirs")
    mine, theirs = (pq.read_metadata(p).row_group(0) for p in (path, tmp_path / "theirs"))
    for i in range(theirs.num_columns):
        a, b = mine.column(i).statistics, theirs.column(i).statistics
        assert (a.min, a.max, a.null_count) == (b.min, b.max, b.null_count), i


@pytest.mark.parametrize("text", ["z" * 99, "é" * 99, "x" + "注" * 99, "a" + "\x7f" * 99])
def test_long_strings_get_short_true_bounds(path, text):
    memtable(pa.table({"s": [text]})).to_parquet(path)
    stated = pq.read_metadata(path).row_group(0).column(0).statistics
    assert stated.min < text < stated.max
    assert len(stated.max_raw) <= 64


def test_nan_is_not_hidden_from_readers(path):
    memtable(pa.table({"x": [1.0, math.nan], "y": [-math.nan, 2.0]})).to_parquet(path)
    for name in "xy":
        assert duckdb.read_parquet(str(path)).filter(f"{name} > 5").count("*").fetchone() == (1,)
        assert read(path).filter(_[name] > 5).count().execute() == 1


def test_intervals(path):
    spans = pa.table(
        {"x": pa.array([(1, 2, 3_000_000), None, (-4, -5, 0)], pa.month_day_nano_interval())}
    )
    memtable(spans).to_parquet(path)
    assert_same(duckdb.read_parquet(str(path)).to_arrow_table(), spans)
    with pytest.raises(icefold.Error, match=r'column "x".*milliseconds'):
        memtable(pa.table({"x": pa.array([(0, 0, 1)], pa.month_day_nano_interval())})).to_parquet(
            path
        )
    assert_same(read(path).to_pyarrow(), spans)
    assert list(path.parent.iterdir()) == [path]


def test_more_rows_than_memory_holds(path, tmp_path):
    table = pa.table({"s": pc.utf8_lpad(pa.array(range(60_000)).cast("string"), 1000)})
    pq.write_table(table, tmp_path / "in.parquet", write_batch_size=100)
    read(tmp_path / "in.parquet", memory_limit="40MB", threads=2).to_parquet(path)
    assert_same(pq.read_table(path), table)


def test_unknown_codec(path):
    with pytest.raises(icefold.Error, match="lzo"):
        memtable(TABLE).to_parquet(path, compression="lzo")

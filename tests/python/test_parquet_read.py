"""Reading what pyarrow, DuckDB and older writers make."""

import math
import struct
from datetime import datetime
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from parquet_data import (
    LIST,
    MAP_KEY_VALUE,
    OPTIONAL,
    REPEATED,
    REQUIRED,
    assert_same,
    build_file,
    every_type,
    group,
    int32,
    integers,
    levels,
    read,
)

import icefold
from icefold import _

TABLE = every_type(2500)
DELTAS = {
    **dict.fromkeys(
        ["row", "int32", "int64", "uint64", "list.list.element"], "DELTA_BINARY_PACKED"
    ),
    **dict.fromkeys(["string", "fixed", "decimal22"], "DELTA_BYTE_ARRAY"),
    **dict.fromkeys(["binary", "lists.list.element.list.element"], "DELTA_LENGTH_BYTE_ARRAY"),
    **dict.fromkeys(["float", "double", "uint32", "decimal38"], "BYTE_STREAM_SPLIT"),
    "bool": "RLE",
}
SMALL_PAGES = {"data_page_size": 300, "write_batch_size": 37}
LAYOUTS = {
    "default": {},
    "plain": {"use_dictionary": False, "compression": "none", **SMALL_PAGES},
    "dictionary_gives_way": {"dictionary_pagesize_limit": 900, "compression": "lz4", **SMALL_PAGES},
    "version_2": {
        "data_page_version": "2.0",
        "compression": "zstd",
        "write_page_index": True,
        **SMALL_PAGES,
    },
    "deltas": {"use_dictionary": False, "column_encoding": DELTAS, "compression": "gzip"},
    "groups": {
        "row_group_size": 700,
        "store_decimal_as_integer": True,
        "compression": "brotli",
        "write_page_checksum": True,
    },
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("variable", "value"),
    [("ICEFOLD_ISA", "portable"), ("ICEFOLD_BATCH_ROWS", "3"), ("ICEFOLD_BATCH_ROWS", "2048")],
)
def test_every_type_whole_and_filtered(path, monkeypatch, layout, variable, value):
    monkeypatch.setenv(variable, value)
    pq.write_table(TABLE, path, **LAYOUTS[layout])
    table = read(path, threads=3)
    assert_same(table.to_pyarrow(), TABLE)
    row = np.arange(len(TABLE))
    for predicate, mask in [
        (_.row % 9 != 0, row % 9 != 0),
        (_.row % 331 == 7, row % 331 == 7),
        ((_.row > 1500) & _.bool, pc.and_(pa.array(row > 1500), TABLE["bool"])),
    ]:
        assert_same(table.filter(predicate).to_pyarrow(), TABLE.filter(mask))


@pytest.mark.parametrize("nulls", [0, 1])
def test_columns_with_no_nulls_or_nothing_else(path, nulls):
    table = every_type(100, nulls=nulls)
    pq.write_table(table, path)
    assert_same(read(path).to_pyarrow(), table)


def test_snappy_literals_and_copies_of_every_length_and_overlap(path):
    random = np.random.default_rng(1)
    periods = [*range(1, 70), 300, 2047, 2048, 5000]
    repeats = [(random.bytes(p) * 80)[: p + n] for p in periods for n in range(4, 80, 3)]
    table = pa.table({"repeats": repeats, "rising": np.arange(len(repeats)) // 3})
    pq.write_table(table, path, compression="snappy", use_dictionary=False)
    assert_same(read(path).to_pyarrow(), table)


def test_file_without_rows(path):
    pq.write_table(TABLE.slice(0, 0), path)
    assert_same(read(path).to_pyarrow(), TABLE.slice(0, 0))


@pytest.mark.parametrize("width", [1, 2, 7, 8, 13, 17])
def test_code_widths(path, width):
    values = np.random.default_rng(width).permutation(2**width + 999) % 2**width
    pq.write_table(pa.table({"x": values}), path, dictionary_pagesize_limit=2**24)
    assert read(path).to_pyarrow()["x"].to_pylist() == values.tolist()


@pytest.mark.parametrize("version", ["V1", "V2"])
def test_duckdb_files(path, version):
    con = duckdb.connect()
    con.register("t", TABLE.drop_columns(["duration", "map", "null", "stamp_ns"]))
    extras = "md5(row::text)::uuid AS uuid, to_months(row::int) + to_seconds(row) AS span"
    con.sql(f"COPY (SELECT *, {extras} FROM t) TO '{path}' (PARQUET_VERSION {version})")
    assert_same(read(path).to_pyarrow(), con.read_parquet(str(path)).to_arrow_table())


def test_types_that_only_the_arrow_schema_states(path):
    pq.write_table(TABLE, path)
    schema = read(path).to_pyarrow().schema
    assert schema.field("stamp_ns").type == pa.timestamp("ns", "Asia/Tokyo")
    assert schema.field("duration").type == pa.duration("us")


def test_float16(path):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    pq.write_table(pa.table({"x": halves}), path)
    np.testing.assert_array_equal(read(path).to_pyarrow()["x"], halves.astype(np.float32))


def test_int96_beyond_nanoseconds_is_read_from_spark_and_otherwise_refused(path):
    table = pa.table({"x": [datetime(9999, 12, 31, 1, 2, 3, 4), None, datetime(1, 1, 1)]})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True)
    with pytest.raises(icefold.Error, match="1677"):
        read(path).to_pyarrow()
    spark = table.replace_schema_metadata({"org.apache.spark.sql.parquet.row.metadata": "{}"})
    pq.write_table(spark, path, use_deprecated_int96_timestamps=True)
    assert_same(read(path).to_pyarrow(), table)


def test_very_wide_decimals_are_read_while_they_fit(path):
    pq.write_table(pa.table({"x": pa.array([-(10**37), 5], pa.decimal256(60, 0))}), path)
    assert read(path).to_pyarrow()["x"].to_pylist() == [-(10**37), 5]
    pq.write_table(pa.table({"x": pa.array([10**38], pa.decimal256(60, 0))}), path)
    with pytest.raises(icefold.Error, match="does not fit"):
        read(path).to_pyarrow()


@pytest.mark.parametrize(
    ("inside", "item"),
    [
        ([int32("element", REPEATED)], lambda x: x),
        ([group("bag", REPEATED, 1), int32("n", REQUIRED)], lambda x: x),
        ([group("array", REPEATED, 1), int32("n", REQUIRED)], lambda x: {"n": x}),
        ([group("a_tuple", REPEATED, 1), int32("n", REQUIRED)], lambda x: {"n": x}),
    ],
)
def test_older_lists(path, inside, item):
    page = levels(0, 1, 0, 0, 0) + levels(2, 2, 0, 1, 2) + integers(7, 8, 9)
    build_file(path, [group("a", OPTIONAL, 1, LIST), *inside], 4, [(5, page)])
    assert read(path).to_pyarrow()["a"].to_pylist() == [[item(7), item(8)], None, [], [item(9)]]


def test_bare_repeated_field_and_older_map(path):
    page = levels(0, 1, 0) + levels(1, 1, 0) + integers(7, 8)
    build_file(path, [int32("a", REPEATED)], 2, [(3, page)])
    assert read(path).to_pyarrow()["a"].to_pylist() == [[7, 8], []]
    pairs = [group("map", REPEATED, 2), int32("k", REQUIRED), int32("v", REQUIRED)]
    build_file(path, [group("a", REQUIRED, 1, MAP_KEY_VALUE), *pairs], 2, [(3, page)] * 2)
    assert read(path).to_pyarrow()["a"].to_pylist() == [[(7, 7), (8, 8)], []]


def test_levels_packed_from_the_high_bit(path):
    build_file(path, [int32("a", OPTIONAL)], 3, [(3, b"\xa0" + integers(7, 8))], level_encoding=4)
    assert read(path).to_pyarrow()["a"].to_pylist() == [7, None, 8]


def test_lz4_with_and_without_hadoop_frames(path):
    def bare(body):
        return pa.compress(body, "lz4_raw", asbytes=True)

    def framed(body):
        return b"".join(
            struct.pack(">II", len(part), len(bare(part))) + bare(part)
            for part in (body[:99], body[99:])
        )

    for compress in (bare, framed):
        build_file(path, [int32("a", REQUIRED)], 60, [(60, integers(*range(60)))], 5, compress)
        assert read(path).to_pyarrow()["a"].to_pylist() == list(range(60))


def parsed(path, predicate):
    con = icefold.connect(cache=False)
    return con.read_parquet(path).filter(predicate).to_pyarrow(), con.last_run.bytes_parsed


@pytest.mark.parametrize(
    "layout", [{"row_group_size": 1000}, {"write_page_index": True, "max_rows_per_page": 1000}]
)
def test_statistics_skip_row_groups_and_pages(path, layout):
    table = pa.table({"n": range(50_000), "s": [f"key-{i:08}" for i in range(50_000)]})
    pq.write_table(table, path, use_dictionary=False, compression="none", **layout)
    for predicate in (_.n.between(20_999, 21_000), _.s.isin(["key-00020999", "key-00021000"])):
        rows, read_bytes = parsed(path, predicate)
        assert_same(rows, table.slice(20_999, 2))
        assert read_bytes < path.stat().st_size / 20


def test_statistics_of_every_ordered_type_keep_the_extremes(path):
    pq.write_table(TABLE, path, row_group_size=500, write_page_index=True, **SMALL_PAGES)
    table = read(path)
    for name in ["bool", "int8", "uint32", "float", "string", "decimal5", "decimal22", "time_ms"]:
        values = TABLE[name].drop_null().to_pylist()
        for extreme in (min(values), max(values)):
            assert table.filter(_[name] == extreme).count().execute() == values.count(extreme)


def test_bloom_filters_skip_row_groups(path):
    rows = "SELECT range % 50 * 1000 + range // 2048 AS n, n::text AS s FROM range(20480)"
    duckdb.sql(f"COPY ({rows}) TO '{path}' (ROW_GROUP_SIZE 2048)")
    for predicate in (_.n == 7003, _.s == "7003"):
        found, read_bytes = parsed(path, predicate)
        assert len(found) == 41
        assert read_bytes < parsed(path, _.n >= 0)[1] / 3


def test_statistics_do_not_hide_nan_or_unsigned_values(path):
    table = pa.table({"x": [1.0, math.nan, -0.0], "u": pa.array([1, 2**32 - 1, 5], pa.uint32())})
    pq.write_table(table, path, write_page_index=True)
    for predicate in (_.x > 5, _.x == math.nan, _.u > 2**31):
        assert parsed(path, predicate)[0]["u"].to_pylist() == [2**32 - 1]
    assert parsed(path, _.x == 0.0)[0]["u"].to_pylist() == [5]


def test_a_row_group_larger_than_memory_is_read_by_pages(path):
    values = np.random.default_rng(1).integers(0, 2**40, 4_000_000)
    pq.write_table(
        pa.table({"x": values}),
        path,
        row_group_size=len(values),
        compression="none",
        use_dictionary=False,
    )
    assert read(path, memory_limit="16MB", threads=2).x.sum().execute() == values.sum()


def test_files_that_disagree_on_a_type(tmp_path):
    def write(name, **columns):
        pq.write_table(pa.table(columns), tmp_path / f"{name}.parquet")

    write(
        "a",
        n=pa.array([1], pa.int8()),
        d=[Decimal("1.5")],
        l=[[]],
        t=pa.array([1], pa.timestamp("ms")),
    )
    write("b", n=[2**40], d=[Decimal("100.25")], l=[["x"]], t=pa.array([1], pa.timestamp("us")))
    assert read(tmp_path).filter(_.n > 0).to_pyarrow().to_pydict() == {
        "n": [1, 2**40],
        "d": [Decimal("1.5"), Decimal("100.25")],
        "l": [[], ["x"]],
        "t": [datetime(1970, 1, 1, microsecond=1000), datetime(1970, 1, 1, microsecond=1)],
    }
    write("c", n=["text"])
    with pytest.raises(icefold.Error, match=r'c\.parquet: column "n" is string'):
        read(tmp_path)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_top_k_reads_the_ends_of_one_long_row_group(tmp_path, monkeypatch, threads):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", "16")
    rows = pa.table({"n": [i * 7919 % 100_003 for i in range(100_000)]})
    pq.write_table(rows, tmp_path / "t.parquet", data_page_size=1000, use_dictionary=False)
    t = icefold.connect(cache=False, threads=threads).read_parquet(tmp_path / "t.parquet")
    assert t.order_by("n").head(5).to_pyarrow() == rows.sort_by("n")[:5]

"""A damaged file gives an error that names it and the place, and never a crash."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_data import (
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
from test_parquet_read import LAYOUTS

import icefold
from icefold import _

TABLE = every_type(120)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "hurt.parquet"


def test_truncation(path):
    pq.write_table(TABLE, path)
    whole = path.read_bytes()
    for length in (0, 3, 11, 12, len(whole) // 2, len(whole) - 5, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(icefold.Error, match=rf"hurt\.parquet.*byte {length}"):
            read(path)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_damage(path, layout):
    rng = random.Random(layout)
    con = icefold.connect(cache=False, memory_limit="256MB")
    refused = 0
    for name in TABLE.column_names[1:]:
        options = LAYOUTS[layout] | (
            {} if layout in ("default", "groups") else {"compression": "none"}
        )
        pq.write_table(TABLE.select(["row", name]), path, **options)
        whole = path.read_bytes()
        for _attempt in range(12):
            hurt = bytearray(whole)
            for _byte in range(rng.choice([1, 1, 3, 10])):
                hurt[rng.randrange(len(hurt))] = rng.choice([0, 1, 0x7F, 0xFF, rng.randrange(256)])
            path.write_bytes(hurt)
            try:
                table = con.read_parquet(path)
                table.collect()
                table.filter(_[table.columns[0]].notnull()).collect()
            except icefold.Error as error:
                assert "hurt.parquet" in str(error)
                refused += 1
    assert refused > 100


def test_checksums_catch_any_change_to_the_pages_that_icefold_wrote(path):
    icefold.memtable(TABLE).to_parquet(path, compression="none")
    whole, rng = path.read_bytes(), random.Random(1)
    first_group = pq.read_metadata(path).row_group(0)
    for _attempt in range(30):
        hurt = bytearray(whole)
        chunk = first_group.column(rng.randrange(first_group.num_columns))
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        hurt[start + chunk.total_compressed_size - rng.randrange(1, 5)] ^= 1 << rng.randrange(8)
        path.write_bytes(hurt)
        with pytest.raises(
            icefold.Error,
            match=rf"row group 0, page at byte {chunk.data_page_offset}: its checksum",
        ):
            read(path).collect()
    path.write_bytes(whole)
    assert_same(read(path).to_pyarrow(), TABLE)


def test_text_that_is_not_utf8(path):
    for options in ({}, {"use_dictionary": False}):
        pq.write_table(
            pa.table({"s": pa.array([b"ok", b"\xff"]).view(pa.string())}), path, **options
        )
        with pytest.raises(icefold.Error, match=r'column "s".*not UTF-8'):
            read(path).collect()


PAIR = [group("a", REPEATED, 2), int32("x", REQUIRED), int32("y", REQUIRED)]


@pytest.mark.parametrize(
    ("elements", "rows", "pages", "message"),
    [
        ([int32("a", REQUIRED)], 3, [(3, integers(1, 2))], "cut short"),
        ([int32("a", REQUIRED)], 3, [(2, integers(1, 2))], "2 values for 3 rows"),
        ([int32("a", OPTIONAL)], 2, [(2, levels(1) + integers(1))], "levels"),
        ([int32("a", REPEATED)], 1, [(1, levels(1) + levels(1) + integers(1))], "levels"),
        (
            [int32("a", REPEATED)],
            2,
            [(2, levels(0, 1) + levels(1, 1) + integers(1, 2))],
            "few rows",
        ),
        (PAIR, 1, [(1, levels(0) + levels(1) + integers(1)), (1, levels(0) + levels(0))], "agree"),
        ([group("a", OPTIONAL, 2**30)], 0, [], "ends too soon"),
        ([group("a", OPTIONAL, 1)] * 5000 + [int32("a", REQUIRED)], 0, [(0, b"")], "nested over"),
    ],
)
def test_metadata_that_lies(path, elements, rows, pages, message):
    build_file(path, elements, rows, pages)
    with pytest.raises(icefold.Error, match=rf"hurt\.parquet.*{message}"):
        read(path).collect()

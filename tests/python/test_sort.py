"""Sorts and top-k against DuckDB, which is given the row number as a last key."""

import random

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from ordering_data import KEYS, beyond_memory, connect, draw_order, make_table

import icefold
from icefold import _


@pytest.fixture(scope="module")
def data():
    return make_table(3000, seed=1)


def expected_ids(data, keys):
    sql = f"SELECT id FROM data ORDER BY {', '.join(keys)}, id"
    return [row[0] for row in duckdb.sql(sql).fetchall()]


def ids(table):
    return table.select("id").to_pyarrow()["id"].to_pylist()


@pytest.mark.parametrize("batch_rows", [3, 2048])
def test_every_type_sorts_stably(monkeypatch, data, batch_rows):
    t = connect(monkeypatch, batch_rows).create_table("t", data)
    rng = random.Random(batch_rows)
    for names in [[name] for name in KEYS] + [KEYS] * 25:
        ours, sql = draw_order(rng, names, min(len(names), rng.randint(2, 4)))
        assert ids(t.order_by(ours)) == expected_ids(data, sql), sql


@pytest.mark.parametrize("batch_rows", [3, 64])
def test_first_rows_are_those_of_the_full_sort(monkeypatch, data, batch_rows):
    t = connect(monkeypatch, batch_rows).create_table("t", data)
    rng = random.Random(batch_rows)
    for names in [[name] for name in KEYS] + [KEYS] * 25:
        ours, sql = draw_order(rng, names, min(len(names), rng.randint(2, 4)))
        count, offset = rng.choice([0, 1, 7, 400, 2900, 5000]), rng.choice([0, 0, 5])
        first = t.order_by(ours).limit(count, offset=offset)
        assert ids(first) == expected_ids(data, sql)[offset : offset + count], sql


@pytest.mark.parametrize("nulls_first", [False, True])
@pytest.mark.parametrize("direction", [icefold.asc, icefold.desc])
def test_first_rows_of_a_sorted_file(monkeypatch, tmp_path, direction, nulls_first):
    keys = [None if 900 <= i < 1005 else i // 3 for i in range(2000)]
    data = pa.table({"id": range(2000), "key": keys})
    pq.write_table(data, tmp_path / "sorted.parquet", row_group_size=100)
    t = connect(monkeypatch, 16).read_parquet(tmp_path / "sorted.parquet")
    first = t.filter(_.id % 5 != 0).order_by(direction("key", nulls_first=nulls_first)).head(100)
    order = f"key {direction.__name__} NULLS {'FIRST' if nulls_first else 'LAST'}"
    assert ids(first) == [i for i in expected_ids(data, [order]) if i % 5][:100]


def test_payloads_and_computed_keys(monkeypatch, data):
    t = connect(monkeypatch, 8).create_table("t", data.drop_columns("real"))
    result = t.order_by((_.small % 7).desc(), _.text.length()).to_pyarrow()
    order = expected_ids(data, ["small % 7 DESC", "length(text)"])
    assert result.to_pylist() == data.drop_columns("real").take(order).to_pylist()


@pytest.mark.parametrize(
    "key",
    [
        lambda i: i,
        lambda i: -i,
        lambda i: -(i // 3),
        lambda i: 7,
        lambda i: (i * 7919 % 1009) << 50,
        lambda i: 1 << (i * 31 % 62),
        lambda i: i % 1000 - (i % 5000 == 0) * 2**60,
    ],
)
def test_patterned_integers(monkeypatch, key):
    keys = [key(i) for i in range(20_000)]
    data = pa.table({"id": range(len(keys)), "key": keys})
    t = connect(monkeypatch, 256).create_table("t", data)
    assert ids(t.order_by("key")) == sorted(range(len(keys)), key=keys.__getitem__)


def test_strings_that_are_prefixes_of_each_other():
    keys = [letter * length for length in range(600) for letter in "a\0"]
    random.Random(0).shuffle(keys)
    t = icefold.memtable(pa.table({"key": keys}))
    assert t.order_by("key").to_pyarrow()["key"].to_pylist() == sorted(keys)


@pytest.mark.parametrize("limit", [None, 30_000])
def test_sort_larger_than_memory(monkeypatch, tmp_path, limit):
    block = make_table(4000, seed=2, names=["small", "text", "items"]).drop_columns("id")
    data = pa.concat_tables([block] * 40)
    data = data.append_column("id", [pa.array(range(len(data)), pa.int64())])
    t = beyond_memory(monkeypatch, tmp_path, data)
    rows = t.order_by(_.text.desc(), "small").limit(limit)
    keys = [("text", "descending"), ("small", "ascending")]
    expected = data.take(pc.sort_indices(data, keys)[:limit])
    done = 0
    for batch in rows.to_pyarrow_batches(chunk_size=2000):
        assert pa.table(batch).cast(data.schema) == expected.slice(done, len(batch))
        done += len(batch)
    assert done == len(expected)


def test_long_keys_larger_than_memory(tmp_path):
    keys = [f"{i * 7919 % 6007:05}" * 1000 for i in range(6007)]
    (tmp_path / "in.csv").write_text("\n".join(["key", *(f"k{key}" for key in keys)]))
    con = icefold.connect(cache=False, threads=2, memory_limit="24MB")
    con.read_csv(tmp_path / "in.csv").order_by("key").to_csv(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split()[1:] == [f"k{key}" for key in sorted(keys)]


def test_a_folder_that_cannot_take_a_spill_is_an_error(monkeypatch, tmp_path):
    data = pa.table({"key": range(500_000)})
    t = beyond_memory(monkeypatch, tmp_path, data, temp_directory=tmp_path / "absent")
    with pytest.raises(icefold.Error, match="temporary file"):
        t.order_by(_.key.desc()).to_csv(tmp_path / "out.csv")


@pytest.mark.parametrize("batch_rows", [1, 7])
def test_a_limit_without_a_sort_keeps_source_order(monkeypatch, tmp_path, batch_rows):
    (tmp_path / "ids.csv").write_text("id\n" + "".join(f"{i}\n" for i in range(5000)))
    t = connect(monkeypatch, batch_rows).read_csv(tmp_path / "ids.csv").filter(_.id % 900 > 500)
    kept = [i for i in range(5000) if i % 900 > 500]
    for count, offset in [(1, 0), (40, 380), (1200, 3), (9000, 1000), (5, 9000)]:
        assert ids(t.limit(count, offset=offset)) == kept[offset : offset + count]


@pytest.mark.parametrize("skewed", [False, True])
def test_one_group_of_millions_is_sorted_stably(skewed):
    random, rows = np.random.default_rng(1), 2_500_000
    keys = random.zipf(1.6, rows) if skewed else random.integers(0, 2**62, rows)
    t = icefold.connect(cache=False).memtable(pa.table({"k": keys, "i": np.arange(rows)}))
    order = t.i.collect(order_by=t.k).to_pyarrow().values.to_numpy()
    assert np.array_equal(order, np.argsort(keys, kind="stable"))

"""The stored format: a data folder that was written in format 1, and the manual's definitions.

Never write store-format-1 again. It stands for what users have on their disks.
"""

import ctypes
import datetime as dt
import hashlib
import json
import shutil
import struct
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from image_tools import outcomes

FIXTURE = Path(__file__).with_name("store-format-1")
THINGS = pa.table(
    {
        "n": [1, None, 3],
        "s": ["short", "longer than twelve bytes", None],
        "x": [0.5, -0.0, None],
        "flag": [True, None, False],
        "day": [dt.date(2026, 3, 1), None, dt.date(1969, 12, 31)],
        "price": pa.array([Decimal("-1.25"), None, Decimal(3)], pa.decimal128(9, 2)),
        "span": pa.array([(1, -2, 3), None, (0, 0, 0)], pa.month_day_nano_interval()),
        "items": [[1, None], [], None],
        "pair": [{"a": 1, "b": "x"}, None, {"a": None, "b": ""}],
    }
)
SPLITFILE = """FROM EMPTY AS shop/stage
FROM shop/raw:v1 IMPORT orders
SQL CREATE TABLE totals AS SELECT buyer, sum(amount) AS amount FROM orders GROUP BY buyer
FROM EMPTY AS shop/report
FROM shop/stage IMPORT totals"""


def fill(store):
    """Makes the images that the fixture has."""
    orders = {"buyer": [7, 8, 7, 8], "amount": [30, 10, 5, 1]}
    first = {name: values[:3] for name, values in orders.items()}
    store.images.commit("shop/raw", {"things": THINGS, "orders": first}, message="At first")
    store.images.tag("shop/raw", "v1")
    buyers = store.con.create_table("orders", pa.table(orders)).select("buyer").distinct()
    store.images.commit("shop/raw", {"orders": orders, "buyers": buyers})
    store.build(SPLITFILE)


@pytest.fixture
def old(store):
    shutil.copytree(FIXTURE, store.path)
    return store


def test_format_1_is_read_and_added_to(old):
    assert old.images.verify()[:3] == (5, 5, 5)
    assert old.images.read("shop/raw", "things").to_pyarrow().to_pylist() == THINGS.to_pylist()
    assert old.rows("shop/raw", "orders") == [(7, 30), (8, 10), (7, 5), (8, 1)]
    assert old.bag("shop/report", "totals") == {(7, 35): 1, (8, 10): 1}
    first = old.images.show("shop/raw:v1")
    assert (first.comment, old.images.provenance("shop/report")[0].hash) == ("At first", first.hash)
    assert set(outcomes(old.images.rebuild("shop/report"))[1:3]) == {"cached"}
    old.images.rebuild("shop/report", update=True)
    assert old.bag("shop/report", "totals") == {(7, 35): 1, (8, 11): 1}
    assert old.images.cleanup().objects == 0


def test_the_same_rows_and_recipes_still_have_the_same_hashes(old, other):
    fill(other)
    assert list(map(str, other.images.all())) == list(map(str, old.images.all()))
    for shelf in ("tables", "objects"):
        names = [{path.name for path in store.files(f"{shelf}/*")} for store in (old, other)]
        assert names[0] == names[1]


# ---- The definitions of docs/images.md, written again from that page


class Digest(ctypes.Structure):
    _fields_ = (("low", ctypes.c_uint64), ("high", ctypes.c_uint64))


xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_128bits
xxh3.restype, xxh3.argtypes = Digest, (ctypes.c_char_p, ctypes.c_size_t)


def digest(data):
    return bytes(xxh3(data, len(data)))


def digits(data):
    return data[::-1].hex()


def hash_of(*texts):
    return hashlib.sha256("".join(f"{text}\0" for text in texts).encode()).hexdigest()


def text_cell(text):
    data = text.encode()
    return struct.pack("<I12s", len(data), data if len(data) <= 12 else digest(data))


def row_digest(values, kinds):
    def cell(value, kind):
        width, encode = CELLS[kind]
        return bytes(width) + b"\1" if value is None else encode(value) + b"\0"

    return digest(b"".join(map(cell, values, kinds)))


CELLS = {
    "int64": (8, struct.Struct("<q").pack),
    "float64": (8, struct.Struct("<d").pack),
    "boolean": (1, struct.Struct("?").pack),
    "string": (16, text_cell),
    "date": (4, lambda day: struct.pack("<i", (day - dt.date(1970, 1, 1)).days)),
    "decimal(9, 2)": (8, lambda price: struct.pack("<q", int(price * 100))),
    "interval": (16, lambda span: struct.pack("<iiq", *span.values())),
    "array<int64>": (16, lambda items: digest(b"".join(row_digest([n], ["int64"]) for n in items))),
    "struct<a: int64, b: string>": (16, lambda s: row_digest(s.values(), ["int64", "string"])),
}


def manifests(shelf):
    for path in (FIXTURE / shelf).iterdir():
        first, rest = path.read_bytes().split(b"\n", 1)
        assert first.decode() == f'{{"format": 1, "checksum": "{digits(digest(rest))}",'
        yield path.stem, json.loads(path.read_bytes())


def rows_of_object(name, columns, kinds):
    path = FIXTURE / "objects" / f"{name}.parquet"
    rows = [row_digest(row.values(), kinds) for row in pq.read_table(path).to_pylist()]
    assert digits(digest(digest(columns.encode()) + b"".join(rows))) == name
    return rows


def test_tables_and_images_have_the_hashes_that_the_manual_defines():
    for name, table in manifests("tables"):
        columns = hash_of("columns", *(text for c in table["columns"] for text in c.values()))
        kinds = [column["type"] for column in table["columns"]]
        rows = [
            r for item in table["objects"] for r in rows_of_object(item["name"], columns, kinds)
        ]
        if table["ordered"]:
            rows = [digest(row + struct.pack("<Q", place)) for place, row in enumerate(rows)]
        total = f"{sum(int.from_bytes(row, 'little') for row in rows) % 2**128:032x}"
        assert total == table["sum"]
        if "recipe" in table:
            assert name == hash_of("built", table["recipe"], *table["inputs"])
        else:
            assert name == hash_of("rows" if table["ordered"] else "bag", columns, len(rows), total)
    for name, image in manifests("images"):
        if "step" in image:
            assert name == hash_of("step", image["parent"], image["step"])
        else:
            tables = (text for pair in sorted(image["tables"].items()) for text in pair)
            assert name == hash_of("commit", image["parent"], *tables)
    assert {name for name, _ in manifests("repositories")} == {
        "shop+raw",
        "shop+stage",
        "shop+report",
    }


@pytest.mark.parametrize("path", sorted(FIXTURE.glob("objects/*")), ids=lambda path: path.stem[:6])
def test_objects_have_the_seal_that_the_manual_defines(path):
    data, group = path.read_bytes(), pq.read_metadata(path).row_group(0)
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    seal = b""
    for chunk in map(group.column, range(group.num_columns)):
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        end = start + chunk.total_compressed_size
        seal += digest(data[start:end])
    seal += bytes.fromhex(path.stem)[::-1]
    seal += digest(data[end : footer - 16] + bytes(16) + data[footer:])
    assert data[footer - len(seal) : footer] == seal

"""Seeded tables of every type, and Parquet files built byte by byte, for the Parquet tests."""

import random
import struct
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa

import icefold

WORDS = ["", "a", "twelve bytes", "thirteen byte", "café 注文", "x" * 200]
POINT = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])


def value_of(kind, rng, nulls):
    if rng.random() < nulls or pa.types.is_null(kind):
        return None
    if pa.types.is_map(kind):
        return [(f"k{i}", value_of(kind.item_type, rng, nulls)) for i in range(rng.randrange(4))]
    if pa.types.is_list(kind):
        return [value_of(kind.value_type, rng, nulls) for _ in range(rng.choice([0, 1, 2, 7]))]
    if pa.types.is_struct(kind):
        return {field.name: value_of(field.type, rng, nulls) for field in kind}
    if pa.types.is_integer(kind):
        bits = rng.choice([3, kind.bit_width])
        return rng.getrandbits(bits) - pa.types.is_signed_integer(kind) * 2 ** (bits - 1)
    if pa.types.is_decimal(kind):
        top = 10 ** rng.choice([2, kind.precision])
        return Decimal(f"{rng.randrange(1 - top, top)}e-{kind.scale}")
    if pa.types.is_timestamp(kind):
        return datetime(1950, 1, 1) + timedelta(seconds=rng.randrange(2**32))
    if pa.types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    makers = [
        (pa.types.is_boolean, lambda: rng.random() < 0.3),
        (pa.types.is_floating, lambda: rng.randrange(-4000, 4000) / 8),
        (pa.types.is_string, lambda: rng.choice(WORDS) + rng.choice(["", str(rng.random())])),
        (pa.types.is_binary, lambda: rng.randbytes(rng.randrange(20))),
        (pa.types.is_date, lambda: date(1900, 1, 1) + timedelta(rng.randrange(60_000))),
        (pa.types.is_time, lambda: time(rng.randrange(24), 5, 6, rng.randrange(1000) * 1000)),
        (pa.types.is_duration, lambda: timedelta(seconds=rng.randrange(-99_999, 99_999))),
    ]
    return next(make for applies, make in makers if applies(kind))()


INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
OTHERS = ["bool", "float", "double", "string", "binary", "date32", "null"]
TYPES = {
    **{name: pa.type_for_alias(name) for name in [*INTEGERS, *OTHERS]},
    "fixed": pa.binary(14),
    "decimal5": pa.decimal128(5, 2),
    "decimal18": pa.decimal128(18, 0),
    "decimal22": pa.decimal128(22, 4),
    "decimal38": pa.decimal128(38, 10),
    "time_ms": pa.time32("ms"),
    "time_us": pa.time64("us"),
    "stamp_s": pa.timestamp("s"),
    "stamp_us": pa.timestamp("us", "UTC"),
    "stamp_ns": pa.timestamp("ns", "Asia/Tokyo"),
    "duration": pa.duration("us"),
    "list": pa.list_(pa.int64()),
    "lists": pa.list_(pa.list_(pa.string())),
    "struct": pa.struct([("point", POINT), ("ok", pa.bool_())]),
    "points": pa.list_(POINT),
    "map": pa.map_(pa.string(), pa.list_(pa.duration("s"))),
}


def every_type(rows, seed=1, nulls=0.2):
    """A column of each type, after `row`, which counts from 0."""
    rng = random.Random(seed)
    columns = {
        name: pa.array([value_of(kind, rng, nulls) for _ in range(rows)], kind)
        for name, kind in TYPES.items()
    }
    return pa.table({"row": range(rows), **columns})


def read(path, **options):
    return icefold.connect(cache=False, **options).read_parquet(path)


def assert_same(got, want):
    assert got.column_names == want.column_names
    for name in want.column_names:
        mine, theirs = got[name], want[name]
        assert mine.equals(theirs) or mine.to_pylist() == theirs.to_pylist(), name


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def thrift(value):
    """The compact protocol's type code and bytes. A dict is a struct, by field id."""
    if isinstance(value, int):
        return 6, varint(value << 1 ^ value >> 63)
    if isinstance(value, str):
        return 8, varint(len(value)) + value.encode()
    if isinstance(value, list):
        items = [thrift(item) for item in value]
        header = bytes([0xF0 | (items[0][0] if items else 12)]) + varint(len(items))
        return 9, header + b"".join(body for _, body in items)
    fields = [(number, *thrift(field)) for number, field in value.items()]
    return 12, b"".join(
        bytes([kind]) + varint(number << 1) + body for number, kind, body in fields
    ) + b"\0"


REQUIRED, OPTIONAL, REPEATED = range(3)
LIST, MAP_KEY_VALUE = 3, 2


def group(name, repetition, children, annotation=None):
    return {3: repetition, 4: name, 5: children} | ({6: annotation} if annotation else {})


def int32(name, repetition):
    return {1: 1, 3: repetition, 4: name}


def levels(*numbers):
    runs = b"".join(bytes([2, number]) for number in numbers)
    return struct.pack("<I", len(runs)) + runs


def integers(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


def build_file(path, elements, rows, pages, codec=0, compress=bytes, level_encoding=3):
    """One column, with a page of (entries, bytes) for each of its leaves."""
    data, chunks = b"PAR1", []
    for entries, body in pages:
        stored = compress(body)
        details = {1: entries, 2: 0, 3: level_encoding, 4: level_encoding}
        page = thrift({1: 0, 2: len(body), 3: len(stored), 5: details})[1] + stored
        sizes = {5: entries, 6: len(page), 7: len(page), 9: len(data)}
        chunks.append({2: 0, 3: {1: 1, 2: [0], 3: ["leaf"], 4: codec, **sizes}})
        data += page
    schema = [group("root", REQUIRED, 1), *elements]
    footer = thrift({1: 1, 2: schema, 3: rows, 4: [{1: chunks, 2: 0, 3: rows}]})[1]
    path.write_bytes(data + footer + struct.pack("<I", len(footer)) + b"PAR1")
    return path

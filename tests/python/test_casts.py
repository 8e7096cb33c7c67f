"""Every cast between plain types against DuckDB's, and floats as text against Python's."""

import math
import random
import struct
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

import icefold
from icefold import _

WHOLE = [0, 1, -1, 99, 100, 127, 128, -129, 255, 256, 2**15, 2**31, -(2**31), 2**32, 2**53 + 1]
WHOLE += [10**18, 2**63 - 1, -(2**63), 2**64 - 1]
REAL = [0.0, -0.0, 0.5, 1.5, 2.5, -2.5, 0.125, 0.25, 126.5, 99.96875, 2.0**40, 2.0**52, 1e-7]
REAL += [2.0**64, math.inf, -math.inf, math.nan]
NUMBER_TEXT = [
    "0",
    "-3",
    "+7",
    " 8 ",
    "2.5",
    "-2.5",
    ".5",
    "5.",
    "1e3",
    "1E-2",
    "007",
    "128",
    "",
    "-",
]
NUMBER_TEXT += ["12345678", "-123456789", "123456789012", "-12345678901", "12345678x", "--1"]
NUMBER_TEXT += ["9223372036854775807", "9223372036854775808", "abc", "1 2", "true", "F", "1", "nan"]

NUMBERS = {
    "boolean": "BOOLEAN",
    "int8": "TINYINT",
    "int32": "INTEGER",
    "int64": "BIGINT",
    "uint8": "UTINYINT",
    "uint16": "USMALLINT",
    "uint64": "UBIGINT",
    "float32": "FLOAT",
    "float64": "DOUBLE",
    "decimal(3, 1)": "DECIMAL(3, 1)",
    "decimal(18, 0)": "DECIMAL(18, 0)",
    "decimal(25, 5)": "DECIMAL(25, 5)",
    "string": "VARCHAR",
}
MOMENTS = {"date": "DATE", "timestamp": "TIMESTAMP", "string": "VARCHAR"}
CLOCKS = {"time": "TIME", "timestamp(0)": "TIMESTAMP_S", "timestamp(3)": "TIMESTAMP_MS"}
STAMPS = [
    datetime(2024, 2, 29, 23, 59, 59, 700_000),
    datetime(1, 1, 1),
    datetime(1969, 5, 6, 7, 8, 9, 10),
]


def integers(kind, low, high):
    return pa.array([n for n in WHOLE if low <= n < high], kind)


def decimals(precision, scale, *texts):
    return pa.array(map(Decimal, texts), pa.decimal128(precision, scale))


SOURCES = [
    (pa.array([True, False]), NUMBERS),
    (integers(pa.int8(), -128, 128), NUMBERS),
    (integers(pa.int32(), -(2**31), 2**31), NUMBERS),
    (integers(pa.int64(), -(2**63), 2**63), NUMBERS),
    (integers(pa.uint32(), 0, 2**32), NUMBERS),
    (integers(pa.uint64(), 0, 2**64), NUMBERS),
    (pa.array(REAL[:-4] + REAL[-3:], pa.float32()), NUMBERS),
    (pa.array([*REAL[:-4], 1e300, *REAL[-3:]]), NUMBERS),
    (decimals(9, 2, "0", "0.05", "2.50", "-2.50", "98.94", "127.49", "1234567.89"), NUMBERS),
    (decimals(38, 10, "0", "-1.25", "255.5", "1e18", "12345678901234567890123.5"), NUMBERS),
    (pa.array(NUMBER_TEXT), NUMBERS),
    (pa.array([date(2024, 2, 29), date(1, 1, 1), date(9999, 12, 31)]), MOMENTS),
    (pa.array(STAMPS), MOMENTS | CLOCKS),
    (pa.array([time(0), time(23, 59, 59, 999_000)]), {"string": "VARCHAR"}),
    (pa.array([timedelta(0), timedelta(hours=-36), timedelta(seconds=1.5)]), {"string": "VARCHAR"}),
    (pa.array([b"", b"plain"]), {"string": "VARCHAR"}),
    (
        pa.array(
            "2024-02-29|2023-02-29|2024/1/5| 2024-01-31 08:30:00 |2024-01-31T08:30:00.25|x".split(
                "|"
            )
        ),
        MOMENTS,
    ),
    (pa.array(["08:30:00", "8:30", "25:00:00", "2024-01-31 08:30:00.5", "x"]), {"time": "TIME"}),
    (
        pa.array([["a", "b c", "a,b", "", None, "null", " x", "it's"], [], None]),
        {"string": "VARCHAR"},
    ),
    (
        pa.array(
            [
                "[1, 2]",
                " [ ] ",
                "[NULL,'3', \"4\"]",
                "[1, x]",
                "['a,b', 'it\\'s']",
                "[1",
                "1",
                "[[1], []]",
            ]
        ),
        {
            "array<int8>": "TINYINT[]",
            "array<string>": "VARCHAR[]",
            "array<array<int8>>": "TINYINT[][]",
        },
    ),
    (
        pa.array(
            ["{'a': 1, 'b': [x, 'y,']}", '{"b": [], "a": null}', "{a: 2}", "{}", "{'a' 1}", "[]"]
        ),
        {"struct<a: int8, b: array<string>>": "STRUCT(a TINYINT, b VARCHAR[])"},
    ),
    (pa.array(["{a=1, 'b=c'=NULL}", "{}", "{a}"]), {"map<string, int8>": "MAP(VARCHAR, TINYINT)"}),
    (pa.array([["1", "x", None], [], None, ["2"]]), {"array<int8>": "TINYINT[]"}),
    (
        pa.array([{"a": 1, "b": [1.5]}, None, {"a": None, "b": None}]),
        {"string": "VARCHAR", "struct<b: array<int32>, a: string>": "STRUCT(b INT[], a VARCHAR)"},
    ),
]


def run(column, expression):
    return icefold.memtable(pa.table({"a": column})).select(x=expression).to_pyarrow()["x"]


@pytest.mark.parametrize(("column", "targets"), SOURCES, ids=[str(s[0].type) for s in SOURCES])
def test_try_cast_agrees_with_duckdb(column, targets):
    column = pa.concat_arrays([column, pa.nulls(1, column.type)])
    source = duckdb.connect().from_arrow(pa.table({"a": column}))
    for name, sql in targets.items():
        expected = source.select(f"try_cast(a AS {sql})").to_arrow_table()[0].to_pylist()
        found = run(column, _.a.try_cast(name)).to_pylist()
        assert list(map(repr, found)) == list(map(repr, expected)), name

        # Without the values that are lost, a batch takes the vector loops, and `cast` works.
        if "<" not in name and not pa.types.is_nested(column.type):
            kept = column.filter([value is not None for value in expected])
            found = run(kept, _.a.cast(name)).to_pylist()
            assert list(map(repr, found)) == [repr(v) for v in expected if v is not None], name
            if len(kept) < len(column) - 1:
                with pytest.raises(icefold.Error, match="cannot cast"):
                    run(column, _.a.cast(name))


def test_floats_have_their_shortest_text_and_read_back():
    draw = random.Random(3)
    floats = list(struct.unpack("20000d", draw.randbytes(160_000)))
    floats += [2.0**power for power in range(-1074, 1024)]
    floats += [float(f"{draw.randrange(10**6)}e{power}") for power in range(-30, 30) for _n in "ab"]
    assert run(floats, _.a.cast("string")).to_pylist() == list(map(repr, floats))
    assert all(run(floats, _.a.cast("string").cast("float64") == _.a).to_pylist())


def test_decimals_keep_all_their_digits_as_text():
    for scale in (0, 1, 7, 8, 16, 17, 33, 38):
        numbers = [Decimal(f"{sign}{10**n - 1}e-{scale}") for n in range(1, 39) for sign in "+-"]
        texts = [f"{number:f}" for number in numbers]
        assert run(decimals(38, scale, *texts), _.a.cast("string")).to_pylist() == texts


def test_intervals_as_text():
    texts = ["1 year 2 months 3 days 04:05:06.5", "-1 month", "00:00:00", "2 days -36:00:00"]
    assert run(texts, _.a.cast("interval").cast("string")).to_pylist() == texts
    spelled = run(["1.5 days", "1 week 2h", "soon", "5"], _.a.try_cast("interval").cast("string"))
    assert spelled.to_pylist() == ["1 day 12:00:00", "7 days 02:00:00", None, None]


@pytest.mark.parametrize(
    ("column", "target", "message"),
    [
        (["12", "twelve"], "int64", "cannot cast 'twelve' to int64"),
        ([300], "int8", "cannot cast 300 to int8"),
        ([[1], [2, 300]], "array<int8>", r"cannot cast \[2, 300\] to array<int8>"),
        ([b"\xff"], "string", r"xFF' to string"),
        ([date(2024, 1, 1)], "int64", "cannot cast date to int64"),
    ],
)
def test_a_failed_cast_names_the_value(column, target, message):
    with pytest.raises(icefold.Error, match=message):
        run(column, _.a.cast(target))

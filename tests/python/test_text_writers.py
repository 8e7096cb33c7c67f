"""What is written as CSV or JSON Lines reads back the same, in Icefold and elsewhere."""

import csv
import json
import math
import random
from datetime import date, datetime, timezone
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pytest

import icefold


def awkward_text(draw):
    letters = draw.choices("abcdefgh é注", k=draw.choice([0, 1, 4, 11, 12, 13, 15, 16, 17, 33, 70]))
    if letters and draw.random() < 0.6:
        letters[draw.randrange(len(letters))] = draw.choice(",\"\n\r;\t|#'\\\x01")
    return "".join(letters)


def make_data(rows=3000):
    draw = random.Random(5)
    makers = {
        "text, with a comma": lambda: awkward_text(draw),
        "whole": lambda: draw.randint(-(2**63), 2**63 - 1) >> draw.randrange(64),
        'a "real"': lambda: draw.choice(
            [draw.random() * 10.0 ** draw.randint(-20, 20), 2.0, math.inf]
        ),
        "flag": lambda: draw.random() < 0.5,
        "day": lambda: date.fromordinal(draw.randint(600_000, 800_000)),
        "moment": lambda: datetime(2024, 2, 29, 1, 2, 3, draw.choice([0, 500_000, 123_456])),
    }
    columns = {
        name: [
            make(),
            None,
            *(None if draw.random() < 0.2 else make() for _row in range(rows)),
            None,
        ]
        for name, make in makers.items()
    }
    return pa.table(columns)


DATA = make_data()


@pytest.mark.parametrize("delimiter", [",", "\t", ";", " ", "-"])
def test_csv_reads_back(tmp_path, delimiter):
    path = tmp_path / "out.csv"
    icefold.memtable(DATA).to_csv(path, delim=delimiter)
    assert icefold.read_csv(path, delim=delimiter).to_pyarrow().to_pylist() == DATA.to_pylist()
    if delimiter == ",":
        assert icefold.read_csv(path).to_pyarrow().to_pylist() == DATA.to_pylist()

    types = {"text, with a comma": "VARCHAR", 'a "real"': "DOUBLE"}
    by_duckdb = duckdb.connect().read_csv(str(path), sep=delimiter, dtype=types).to_arrow_table()
    by_arrow = pyarrow.csv.read_csv(
        path,
        parse_options=pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=DATA.schema, strings_can_be_null=True
        ),
    )
    # By default both take a quoted empty field for NULL.
    texts = pa.array([text or None for text in DATA[0].to_pylist()])
    expected = DATA.set_column(0, DATA.field(0), texts).to_pylist()
    assert by_duckdb.to_pylist() == expected
    assert by_arrow.to_pylist() == expected


@pytest.mark.parametrize("values", [[None, 1, None, None], ["a;b", None, "", " ", "c;d", "e;f"]])
def test_one_column_reads_back(tmp_path, values):
    icefold.memtable({"a": values}).to_csv(tmp_path / "out.csv")
    assert icefold.read_csv(tmp_path / "out.csv").to_pyarrow()["a"].to_pylist() == values


OTHERS = pa.table(
    {
        "price": pa.array([Decimal("-0.50")], pa.decimal128(9, 2)),
        "small": pa.array([0.1], pa.float32()),
        "instant": [datetime(2024, 1, 31, 8, tzinfo=timezone.utc)],
        "bytes": [b"a\xff"],
        "list": [[1.5, None, math.nan, -math.inf]],
        "struct": [{"a": "x\ny", "b": [[], [date(2024, 1, 31)]]}],
        "map": pa.array([[(1, "one"), (2, None)]], pa.map_(pa.int64(), pa.string())),
    }
)


def test_other_types_as_csv(tmp_path):
    icefold.memtable(OTHERS).to_csv(tmp_path / "out.csv", header=False)
    with open(tmp_path / "out.csv", newline="") as file:
        assert list(csv.reader(file)) == [
            [
                "-0.50",
                "0.1",
                "2024-01-31 08:00:00+00",
                "a\\xFF",
                "[1.5, NULL, nan, -inf]",
                "{'a': x\ny, 'b': [[], [2024-01-31]]}",
                "{1=one, 2=NULL}",
            ]
        ]


def test_other_types_as_json(tmp_path):
    icefold.memtable(OTHERS).to_json(tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == (
        '{"price":-0.50,"small":0.1,"instant":"2024-01-31 08:00:00+00","bytes":"a\\\\xFF",'
        '"list":[1.5,null,NaN,-Infinity],"struct":{"a":"x\\ny","b":[[],["2024-01-31"]]},'
        '"map":{"1":"one","2":null}}\n'
    )


def test_json_reads_back(tmp_path):
    path = tmp_path / "out.jsonl"
    icefold.memtable(DATA).to_json(path)
    assert icefold.read_json(path).to_pyarrow().to_pylist() == DATA.to_pylist()
    kinds = "VARCHAR BIGINT DOUBLE BOOLEAN DATE TIMESTAMP".split()
    by_duckdb = duckdb.connect().read_json(
        str(path), columns=dict(zip(DATA.column_names, kinds, strict=True))
    )
    assert by_duckdb.to_arrow_table().to_pylist() == DATA.to_pylist()
    with open(path, encoding="utf-8") as file:
        assert [json.loads(line)["text, with a comma"] for line in file] == DATA[0].to_pylist()


def test_json_without_infinities_reads_back_in_pyarrow(tmp_path):
    plain = DATA.select(range(4)).filter([x != math.inf for x in DATA[2].to_pylist()])
    icefold.memtable(plain).to_json(tmp_path / "out.jsonl")
    assert pyarrow.json.read_json(tmp_path / "out.jsonl").equals(plain)


def test_a_delimiter_that_cannot_work_is_refused(tmp_path):
    with pytest.raises(icefold.Error, match="delim="):
        icefold.memtable(DATA).to_csv(tmp_path / "out.csv", delim='"')
    assert not list(tmp_path.iterdir())


def test_the_grid_lines_up_and_shows_no_control_character():
    texts = ["注文", "e\u0301", "a\tb\x1b[0m", "NULL", "", None, "x" * 50]
    shown = repr(icefold.memtable({"text": texts, "n": [1, 22, 333, None, 5, 6, 7]}).collect())
    cells = ["注文" + " " * 36, "e\u0301" + " " * 39, "a\\tb\\x1b[0m".ljust(40), '"NULL"'.ljust(40)]
    cells += ['""'.ljust(40), "NULL".ljust(40), "x" * 39 + "…"]
    numbers = ["1", "22", "333", "NULL", "5", "6", "7"]
    lines = [f"│ {cell} │ {number:>5} │" for cell, number in zip(cells, numbers, strict=True)]
    assert "\n".join(lines) in shown
    assert "7 rows, 2 columns" in shown

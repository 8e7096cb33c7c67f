"""Icicle's pipe-separated files: facts, chords and dense output."""

import datetime
import gzip
import json
import random

import pyarrow as pa
import pytest

import icefold
from icefold import _

RECORD = "struct<place: string, n: int64, at: timestamp, tags: array<float64>>"


def moment(text):
    return datetime.datetime.fromisoformat(text)


@pytest.fixture
def read(tmp_path):
    def rows(text, kind="int64", name="x", **options):
        path = tmp_path / "facts.psv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        table = icefold.connect(cache=False).read_psv(path, name, kind, **options)
        return [tuple(row.values()) for row in table.to_pyarrow().to_pylist()]

    return rows


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("int64", "-12", -12),
        ("int64", " 007 ", 7),
        ("int64", "9223372036854775807", 2**63 - 1),
        ("int64", "", None),
        ("int64", "null", None),
        ("float64", "3", 3.0),
        ("float64", "-2.5e-300", -2.5e-300),
        ("boolean", "tRUE", True),
        ("string", "", ""),
        ("string", ' a "b"|é ', ' a "b"|é '),
        ("string", "null", "null"),
        ("timestamp", "2016-02-29", moment("2016-02-29")),
        ("timestamp", "2016-02-01T10:00:00+02:00", moment("2016-02-01 08:00")),
        ("array<int64>", "[1, 2,null] and more", [1, 2, None]),
        ("array<struct<a: string>>", '[{"a": "|\\u00e9"}, {}]', [{"a": "|é"}, {"a": None}]),
        ("struct<time: int64>", '{"time": 1}', {"time": 1}),
    ],
)
def test_values(read, kind, text, value):
    assert read(f"a|x|{text}|2016-01-02\nb|x|NA|2016-01-03", kind) == [
        ("a", moment("2016-01-02"), False, value),
        ("b", moment("2016-01-03"), True, None),
    ]


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2016-01-02 03:04:05", "2016-01-02 03:04:05"),
        ("2016-01-02T03:04:05Z", "2016-01-02 03:04:05"),
        ("2016-01-02T03:04", "2016-01-02 03:04"),
        ("2016-01-02T00:00:00-07:00", "2016-01-02 07:00"),
        ("2016-01-02 (late)", "2016-01-02"),
        ("2016-01-02|a note|", "2016-01-02"),
        ("1600-03-01", "1600-03-01"),
    ],
)
def test_times(read, text, time):
    assert read(f"a|x|1|{text}\n") == [("a", moment(time), False, 1)]


def test_layouts(read):
    want = [("a b", moment("2016-01-02"), False, "c"), ("d", moment("2016-01-03"), True, None)]
    for text in (
        "\ufeffa b|x|c|2016-01-02\r\n\r\n  \r\n|||\r\nd|shop:x|NA|2016-01-03\r\n",
        "a b|x|c|2016-01-02\re|other|{|?\rd|x|NA|2016-01-03",
        "a b | x | c | 2016-01-02 \nd | x | NA | 2016-01-03\n\n",
    ):
        assert read(text, "string", "shop:x") == want
    assert read("é|x|1|2016-01-02".encode("cp1252"), encoding="cp1252")[0][0] == "é"


@pytest.mark.parametrize(
    ("kind", "line", "message"),
    [
        ("int64", "a,x,1,2016-01-01", r"expected entity\|input\|value\|YYYY-MM-DD, not 'a,x"),
        ("int64", "a|x|2016-01-01", "expected entity"),
        ("int64", "|x|1|2016-01-01", "the entity is empty"),
        ("int64", "a|x|1|2015-02-29", "'2015-02-29' is not a date"),
        ("int64", "a|x|1|2016-01-01 25:00:00", "is not a date"),
        ("int64", "a|x|1|01/02/2016", "is not a date"),
        ("int64", "a|x|1.5|2016-01-01", "'1.5' does not fit int64"),
        ("float64", "a|x|inf|2016-01-01", "does not fit float64"),
        ("string", "a|x|\udcff|2016-01-01", "not UTF-8"),
        (RECORD, 'a|x|{"n": "1"}|2016-01-01', "does not fit struct"),
        (RECORD, 'a|x|{"m": 1}|2016-01-01', "a key that is not in struct"),
        (RECORD, 'a|x|{"n": 1, "n": 2}|2016-01-01', "repeats the key n"),
        (RECORD, 'a|x|{"n": 1|2016-01-01', "it breaks off"),
        (RECORD, 'a|x|{"place": "|2016-01-01 "}', "it breaks off"),
        (RECORD, 'a|x|{"n" 1}|2016-01-01', "a colon was expected"),
        (RECORD, "a|x|null|2016-01-01", "a record was expected"),
        (RECORD, "a|x|7|2016-01-01", "does not fit struct"),
    ],
)
def test_a_bad_line_is_named(read, kind, line, message):
    text = f"a|x|NA|2016-01-01\n{line}\n".encode(errors="surrogateescape")
    with pytest.raises(icefold.Error, match=f"facts.psv, line 2: .*{message}"):
        read(text, kind)


def test_long_names_that_differ_in_the_middle(read):
    names = [f"the_first_{letter}_of_the_names" for letter in "abab"]
    text = "".join(f"e|{name}|{i}|2016-01-01\n" for i, name in enumerate(names))
    assert [row[3] for row in read(text, name=names[1])] == [1, 3]


def test_an_empty_file_has_no_facts_until_it_grows(tmp_path):
    path = tmp_path / "facts.psv"
    (tmp_path / "old.psv.gz").write_bytes(gzip.compress(b""))
    con = icefold.connect(cache=tmp_path / "cache")
    for text, total in [
        ("", None),
        ("\ufeff", None),
        ("\ufeff\n", None),
        ("\ufeff\na|x|3|2016-01-01", 3),
    ]:
        path.write_text(text, encoding="utf-8")
        assert con.read_psv(tmp_path, "x", "int64").value.sum().execute() == total


def test_a_type_without_a_spelling_is_refused(read):
    with pytest.raises(icefold.UnsupportedError, match="map<"):
        read("a|x|1|2016-01-01", "map<string, int64>")


def random_facts(rng, count):
    """Lines of two inputs, and the rows of the one called `visit`."""
    lines, rows = [], []
    for _i in range(count):
        entity = rng.choice(["a", "é", "a rather long entity " * rng.randrange(1, 5)])
        time = moment("2015-12-01") + datetime.timedelta(hours=12 * rng.randrange(400))
        fields = {
            "place": rng.choice(
                [
                    'a|"b"' if len(lines) > count / 2 else 'a,"b"',
                    "ü" * rng.choice([1, 20, 20, 20, 20, 3000]),
                    None,
                ]
            ),
            "n": rng.randrange(-(10**12), 10**12),
            "at": rng.choice([time, None]),
            "tags": rng.choice([None, [rng.random() for _j in range(rng.randrange(4))]]),
        }
        given = {k: v for k, v in fields.items() if v is not None or rng.random() < 0.5}
        is_tombstone = rng.random() < 0.1
        value = "NA" if is_tombstone else json.dumps(given, default=str, ensure_ascii=time.hour > 0)
        name = rng.choice(["visit", "visit", "visit of one or another kind", "visi"])
        lines.append(f"{entity}|{name}|{value}|{time if time.hour else time.date()}\n")
        values = dict.fromkeys(fields) if is_tombstone else fields
        if name == "visit":
            rows.append({"entity": entity, "time": time, "tombstone": is_tombstone, **values})
    return lines, rows


@pytest.mark.parametrize(("batch_rows", "isa"), [(1, "portable"), (3, ""), (2048, "")])
def test_random_files(tmp_path, monkeypatch, batch_rows, isa):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", str(batch_rows))
    monkeypatch.setenv("ICEFOLD_ISA", isa)
    lines, rows = random_facts(random.Random(batch_rows), 3000)
    (tmp_path / "1.psv").write_text("".join(lines[:2000]), encoding="utf-8", newline="\r\n")
    (tmp_path / "2.psv.gz").write_bytes(gzip.compress("".join(lines[2000:]).encode()))
    facts = icefold.connect(cache=False).read_psv(tmp_path, "visit", RECORD)
    assert facts.to_pyarrow().to_pylist() == rows
    assert facts.tags.to_list() == [row["tags"] for row in rows]
    assert facts.count().execute() == len(rows)


def test_a_rerun_parses_only_what_was_appended(tmp_path):
    path = tmp_path / "facts.psv"
    path.write_text("".join(f"e{i % 7}|x|{i}|2016-01-01\n" for i in range(50_000)))
    con = icefold.connect(cache=tmp_path / "cache")

    def total():
        return con.read_psv(path, "x", "int64").agg(n=_.value.sum()).n.to_list()

    assert total() == [sum(range(50_000))]
    with path.open("a") as file:
        file.write("e1|x|5|2016-01-02\n")
    assert total() == [sum(range(50_000)) + 5]
    assert con.last_run.bytes_parsed == len("e1|x|5|2016-01-02\n")
    assert con.read_psv(path, "y", "int64").count().execute() == 0


def test_chords(tmp_path):
    path = tmp_path / "dates"
    path.write_text("b|2016-02-29\r\n\r\n007 | 2015-01-01\r\nb|2016-02-29|1")
    chord = icefold.connect(cache=False).read_chord(path)
    assert chord.entity.to_list() == ["b", "007", "b"]
    assert [str(date) for date in chord.date.to_list()] == [
        "2016-02-29",
        "2015-01-01",
        "2016-02-29",
    ]
    path.write_text("b|2016-02-29\nb\n")
    with pytest.raises(icefold.Error, match=r"line 2: expected entity\|YYYY-MM-DD"):
        chord.to_pyarrow()


@pytest.mark.parametrize(
    ("values", "kind", "texts"),
    [
        ([True, False], None, "true false"),
        ([-3, 2**62], None, "-3 4611686018427387904"),
        ([4.0, -0.0, 0.04, 1e-5, -1.25e-6, 1e-7], None, "4.0 0.0 0.04 0.00001 -0.00000125 1e-7"),
        ([1.5e16, 1.5e21, float("nan")], None, "15000000000000000.0 1.5e21 NA"),
        (
            ["a\\b", "a|b", 'long_enough_"to"_point', "\n"],
            None,
            r'a\b "a|b" "long_enough_\"to\"_point" "\n"',
        ),
        ([moment("1969-12-31 23:00")], None, "1969-12-31"),
        ([[1.0, None, 2.5], []], None, "[1,null,2.5] []"),
        ([{"0": "a", "1": 4.0}], None, '["a",4]'),
        (
            [{"a": moment("2016-01-05"), "b": None, "c": True}],
            None,
            '{"a":"2016-01-05","b":null,"c":true}',
        ),
        ([[("arm", 3), ("leg", 1)]], pa.map_(pa.string(), pa.int64()), '[["arm",3],["leg",1]]'),
    ],
)
def test_dense_output(tmp_path, values, kind, texts):
    path = tmp_path / "out.psv"
    column = pa.array([*values, None], kind)
    table = icefold.memtable(pa.table({"entity": ["e"] * len(column), 'f"': column}))
    table.to_psv(path)
    assert path.read_text() == "".join(f"e|{text}\n" for text in [*texts.split(), "NA"])
    assert json.loads((tmp_path / "out.psv.schema.json").read_text())["columns"] == [
        {"name": name, "type": str(kind)} for name, kind in table.schema().items()
    ]


def test_a_failed_query_writes_neither_file(tmp_path):
    with pytest.raises(icefold.Error):
        icefold.memtable({"x": ["a"]}).select(_.x.cast("int64")).to_psv(tmp_path / "out.psv")
    assert not list(tmp_path.iterdir())

import json
import random
from datetime import date, datetime, timezone

import json_model
import pytest

import icefold
from icefold import _

SETTINGS = [{}, {"ICEFOLD_BATCH_ROWS": "3"}, {"ICEFOLD_BATCH_ROWS": "1", "ICEFOLD_ISA": "portable"}]


@pytest.fixture(params=SETTINGS, ids=["default", "small_batches", "portable"])
def con(request, monkeypatch):
    for name, value in request.param.items():
        monkeypatch.setenv(name, value)
    return icefold.connect(cache=False, threads=3)


@pytest.fixture
def read(con, tmp_path):
    def read_text(text):
        path = tmp_path / "data.json"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return con.read_json(path)

    return read_text


@pytest.fixture
def read_small(monkeypatch, tmp_path):
    """With tiny batches the sample is 4 kB, so a few hundred rows make a value late."""
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", "3")

    def read_files(*texts):
        for i, text in enumerate(texts):
            (tmp_path / f"{i}.jsonl").write_text(text)
        return icefold.connect(cache=False).read_json(tmp_path / "*.jsonl")

    return read_files


def rows(table):
    return table.to_pyarrow().to_pylist()


def check_against_model(read, data, pick):
    want = json_model.read(data)
    if want is None:
        # Values that the query does not use are checked too.
        for query in (lambda t: t, lambda t: t.agg(n=_.count())):
            with pytest.raises(icefold.Error, match=r"data\.json(, line \d+:| is empty)"):
                rows(query(read(data)))
        return
    assert json_model.same(rows(read(data)), want), data[:2000]
    name = pick.choice(list(want[0]))
    assert json_model.same(rows(read(data).select(x=_[name])), [{"x": row[name]} for row in want])


@pytest.mark.parametrize("seed", range(12))
def test_random_documents(read, seed):
    pick = random.Random(seed)
    check_against_model(read, json_model.Author(pick).document(pick.choice([3, 60, 200])), pick)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_documents(read, seed):
    pick = random.Random(seed)
    whole = json_model.Author(pick).document(40)
    for _attempt in range(15):
        at = pick.randrange(len(whole))
        put = pick.choice([b"", *(bytes([byte]) for byte in b'"\\{}[],:0.e- \n\0\xff')])
        rest = whole[at + pick.randrange(2) :] if pick.random() < 0.9 else b""
        check_against_model(read, whole[:at] + put + rest, pick)


GOOD = '{"a": 1, "b": {"c": [1]}}\n'


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"a": 1, "a": 2}', 'key "a" is repeated'),
        ('{"a": 1, "\\u0061": 2}', 'key "a" is repeated'),
        ('{"b": {"c": [], "c": []}}', 'key "c" is repeated'),
        ("[1, 2]", "must be an object"),
        ("7", "must be an object"),
        ('{"a": 01}', "number is malformed"),
        ('{"a": 1.}', "number is malformed"),
        ('{"a": 1e}', "number is malformed"),
        ('{"a": .5}', "value was expected"),
        ('{"a": +1}', "value was expected"),
        ('{"a": None}', "value was expected"),
        ("{'a': 1}", "double quotes"),
        ('{"a" 1}', "colon"),
        ('{"a": 1 "b": null}', "comma or }"),
        ('{"a": 1', "comma or }"),
        ('{\n"b": {\n"c": [1 2]}}', "comma or ]"),
        ('{"a": "open}', "not closed"),
        ('{"a": "tab\t"}', "control character"),
        ('{"a": "C:\\data"}', "unknown escape"),
        ('{"a": "\\u12"}', "four hex digits"),
        ('{"a": "\\u00Eg"}', "four hex digits"),
        ('{"a": "\\ud83d"}', "surrogate"),
        ('{"a": "\udce9"}', "encoding="),
        ('{"\\u0000": 1}', "u0000"),
        ("\0" * 100, "must be an object"),
        ('{"a": ' + "[" * 10_000, "nest more than 100 deep"),
    ],
    ids=lambda text: ascii(text)[:30],
)
def test_a_fault_names_its_cause_and_the_line_where_its_row_starts(
    read_small, tmp_path, bad, cause
):
    table = read_small(GOOD)
    for before in (1, 500):
        text = GOOD * before + bad + "\n" + GOOD * 300
        (tmp_path / "0.jsonl").write_bytes(text.encode(errors="surrogateescape"))
        with pytest.raises(icefold.Error, match=rf"0\.jsonl, line {before + 1}: .*{cause}"):
            table.count().execute()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"a": 1},\n{"a": 2}', "line 2: the file is cut off: the array of rows is not closed"),
        ('[{"a": 1},\n{"a": 2', "line 2: the file is cut off"),
        ('{"qty":4}\n{"qty":12}\n{"qty":7,"item":"ri', "line 3: the file is cut off"),
        ('[{"a": 1}\n{"a": 2}]', "line 2: .*comma or ]"),
        ('[{"a": 1}]\n[{"a": 2}]', "line 2: .*text follows the array"),
        ('{"a": 1},\n{"a": 2}', "line 1: .*must be an object"),
        *[(text, "is empty") for text in ("", " \n", "\ufeff", "[]", "{}\n{}")],
    ],
)
def test_faults_between_rows(read, text, message):
    with pytest.raises(icefold.Error, match=message):
        rows(read(text))


def test_a_late_key_can_be_named(read_small):
    table = read_small('{"n": 1}\n' * 2000 + '{"n": 2, "fault": "jam"}\n')
    assert list(table.columns) == ["n"]
    assert rows(table.filter(_.fault == "jam")) == [{"n": 2, "fault": "jam"}]
    assert rows(table)[-1] == {"n": 2, "fault": "jam"}


def test_a_column_of_nulls_takes_the_type_of_its_late_values(read_small):
    table = read_small('{"n": null, "at": null}\n' * 2000 + '{"n": 2, "at": "2024-02-29"}\n')
    assert rows(table.agg(n=_.n.sum(), at=_.at.max())) == [{"n": 2, "at": date(2024, 2, 29)}]


def test_keys_keep_their_order_of_first_appearance_over_files(read_small):
    table = read_small('{"a": 1}\n' * 2000 + '{"y": 1, "x": 1}\n', '{"x": 2.5, "y": 2, "z": 3}\n')
    result = table.to_pyarrow()
    assert result.column_names == ["a", "y", "x", "z"]
    assert result["x"].to_pylist()[-2:] == [1.0, 2.5]


def test_a_type_error_names_the_value_that_made_the_column_text(read_small):
    with pytest.raises(icefold.Error, match=r'"14b" on line 2001 of .*0\.jsonl'):
        read_small('{"room": 14}\n' * 2000 + '{"room": "14b"}\n').room.mean().execute()


def test_rows_are_not_mistaken_for_the_objects_within_them(read):
    want = [{"id": i, "parts": [{"id": j} for j in range(i // 300 * 3000)]} for i in range(303)]
    assert rows(read(json.dumps(want))) == want


def test_a_row_may_be_far_longer_than_the_others(read):
    want = [{"text": "é\n" * (400_000 if i == 50 else 1)} for i in range(100)]
    assert rows(read("\n".join(map(json.dumps, want)))) == want


def test_keys_without_end_are_refused_only_in_a_column_that_is_used(tmp_path):
    path = tmp_path / "maps.jsonl"
    path.write_text("".join(f'{{"n": 1, "by_user": {{"u{i}": 1}}}}\n' for i in range(120_000)))
    table = icefold.connect(cache=False).read_json(path)
    assert table.n.sum().execute() == 120_000
    with pytest.raises(icefold.Error, match="more than 100000 different keys"):
        table.to_pyarrow()


def test_a_scan_parses_each_byte_once(con, read):
    text = GOOD * 1000
    assert read(text).a.sum().execute() == 1000
    assert con.last_run.bytes_parsed == len(text)


LATE = 200_000
NUMBERED = "".join(f'{{"n":{i}}}\n' for i in range(LATE))
EVERYDAY_FILES = {
    "late_key": (
        NUMBERED + '{"n":-1,"fault":"jam"}\n',
        {"n": [*range(LATE), -1], "fault": [None] * LATE + ["jam"]},
    ),
    "late_fraction": (NUMBERED + '{"n":2.75}\n', {"n": [*map(float, range(LATE)), 2.75]}),
    "array_with_byte_order_mark": (
        '\ufeff[\r\n  {"item": "bolt", "qty": 4},\r\n  {"qty": 12, "item": "nut"}\r\n]\r\n',
        {"item": ["bolt", "nut"], "qty": [4, 12]},
    ),
    "big_integers": (
        '{"fits":9007199254740993,"parcel":34043415900012345678}\n{"fits":1,"parcel":17}\n',
        {"fits": [2**53 + 1, 1], "parcel": ["34043415900012345678", "17"]},
    ),
    "strings_stay_text": (
        '{"shelf":"12","note":""}\n{"shelf":"13","note":"NA"}\n',
        {"shelf": ["12", "13"], "note": ["", "NA"]},
    ),
    "mixed_kinds": (
        '{"room":14}\n{"room":"14b"}\n{"room":null}\n{"room":[1.50, {}]}',
        {"room": ["14", "14b", None, "[1.50, {}]"]},
    ),
    "nested": (
        '{"tags":[],"size":{"w":2}}\n{"tags":["new",null],"size":{"h":3,"w":1.5}}\n',
        {"tags": [[], ["new", None]], "size": [{"w": 2.0, "h": None}, {"w": 1.5, "h": 3}]},
    ),
    "dates_and_offsets": (
        '{"day":"2024-05-17","at":"2024-05-17T12:00:00+02:00"}\n',
        {"day": [date(2024, 5, 17)], "at": [datetime(2024, 5, 17, 10, tzinfo=timezone.utc)]},
    ),
}


@pytest.mark.parametrize("name", EVERYDAY_FILES)
def test_everyday_files(tmp_path, name):
    text, want = EVERYDAY_FILES[name]
    (tmp_path / "data").write_bytes(text.encode())
    got = icefold.connect(cache=False).read_json(tmp_path / "data").to_pyarrow().to_pydict()
    assert json_model.same(got, want)

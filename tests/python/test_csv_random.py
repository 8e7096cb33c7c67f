"""Seeded random CSV files against Python's own parsers, for each instruction set and block size.

CSV_SEEDS=200 runs more of them.
"""

import os
import random
import re
import struct
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pytest

import icefold

SEEDS = range(int(os.environ.get("CSV_SEEDS", "2")))


@pytest.fixture(params=[{}, {"ICEFOLD_BATCH_ROWS": "3"}, {"ICEFOLD_ISA": "portable"}], ids=str)
def con(request, monkeypatch):
    for name, value in request.param.items():
        monkeypatch.setenv(name, value)
    return icefold.connect(cache=False, threads=3)


def digits(rng, most):
    return str(rng.randrange(10 ** rng.randint(1, most)))


def integer(rng, most):
    return rng.choice(["", "-"]) + digits(rng, most)


def decimal(rng, most):
    return f"{integer(rng, min(most, 15))}.{digits(rng, most).zfill(rng.randint(1, most))}"


def any_double(rng, _):
    value = struct.unpack("d", rng.randbytes(8))[0]
    return f"{value:.{rng.randrange(25)}e}" if abs(value) < 1e308 else "1.5"


def scientific(rng, most):
    value = rng.uniform(-1, 1) * 10 ** rng.randint(-9, 12)
    return f"{value:.{rng.randrange(most)}e}".replace("e-0", rng.choice(["e-0", "E-"]))


def near_halfway(rng, _):
    """Up to 19 digits, at or beside the middle of two doubles."""
    places = rng.randint(1, 3)
    text = str((2 * rng.randrange(2**52, 2**53) + 1) * 5**places + rng.randint(-1, 1))
    return f"{text[:-places]}.{text[-places:]}"


def day(rng, _):
    return (date(1, 1, 2) + timedelta(rng.randrange(3_652_000))).isoformat()


def timestamp(rng, most):
    clock = f"{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"
    fraction = f".{rng.randrange(10**6):06}000"[: rng.randint(2, 10)]
    return day(rng, 0) + rng.choice(" T") + clock + (fraction if rng.randrange(most) > 3 else "")


def instant(rng, most):
    offset = f"{rng.choice('+-')}{rng.randrange(24):02}"
    minutes = f"{rng.randrange(60):02}"
    return timestamp(rng, most) + rng.choice(["Z", offset, offset + minutes, f"{offset}:{minutes}"])


SPELLINGS = [
    (integer, int),
    (decimal, float),
    (any_double, float),
    (scientific, float),
    (lambda rng, most: integer(rng, most).center(12), int),
    (lambda rng, most: timestamp(rng, most)[:16], datetime.fromisoformat),
    (near_halfway, float),
    (lambda rng, _: repr(rng.random() * 100), float),
    (day, date.fromisoformat),
    (timestamp, datetime.fromisoformat),
    (instant, lambda text: datetime.fromisoformat(text).astimezone(UTC)),
    (lambda rng, _: rng.choice(["true", "False", "TRUE"]), lambda text: text.lower() == "true"),
]


@pytest.mark.parametrize("seed", SEEDS)
def test_values_are_exact(con, tmp_path, seed):
    rng = random.Random(seed)
    texts, want = [], []
    for spell, parse in SPELLINGS:
        for most in (3, 7, 18):
            fields = [
                spell(rng, most) if rng.random() < 0.9 else rng.choice(["", "NA"])
                for _ in range(300)
            ]
            texts.append([f'"{f}"' for f in fields] if rng.random() < 0.3 else fields)
            want.append([parse(f) if f not in ("", "NA") else None for f in fields])
    path = tmp_path / "data.csv"
    path.write_text("\n".join(map(",".join, zip(*texts, strict=True))))
    got = con.read_csv(path, header=False).to_pyarrow().columns
    for column, values in zip(got, want, strict=True):
        assert list(map(str, column.to_pylist())) == list(map(str, values))


NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
MOMENT = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?(Z|[+-]\d\d(:?[0-5]\d)?)?)?"
)


def value_by_the_rules(text):
    """What a field means in a column like the one that it came from, or None if it is text."""
    if re.fullmatch(r"[+-]?(0|[1-9]\d*)", text):
        return (
            int(text) if -(2**63) <= int(text) < 2**63 and not re.match(r"\+\d{7}", text) else None
        )
    if NUMBER.fullmatch(text):
        return float(text) if abs(float(text)) < float("inf") else None
    try:
        return datetime.fromisoformat(text) if MOMENT.fullmatch(text) else None
    except ValueError:
        return None


def type_of(values):
    if all(isinstance(v, int) for v in values):
        return pa.int64()
    if all(isinstance(v, float) or (isinstance(v, int) and abs(v) <= 2**53) for v in values):
        return pa.float64()
    if all(isinstance(v, datetime) for v in values) and len({not v.tzinfo for v in values}) == 1:
        return pa.timestamp("us", "UTC" if values[0].tzinfo else None)
    return pa.string()


@pytest.mark.parametrize("seed", SEEDS)
def test_one_wrong_character_is_noticed(con, tmp_path, seed):
    rng = random.Random(seed)
    columns = []
    while len(columns) < 1500:
        spell, most = (
            rng.choice([integer, decimal, scientific, timestamp, instant]),
            rng.choice([3, 7, 19]),
        )
        text = spell(rng, most)
        at = rng.randrange(len(text) + 1)
        broken = text[:at] + rng.choice(["", *"0369-+.:eZx\x7f"]) + text[at + rng.randrange(2) :]
        if broken:
            columns.append([spell(rng, most), broken, text])
    path = tmp_path / "data.csv"
    path.write_text("\n".join(map(",".join, zip(*columns, strict=True))))
    got = con.read_csv(path, header=False).to_pyarrow().columns
    for column, texts in zip(got, columns, strict=True):
        values = list(map(value_by_the_rules, texts))
        kind = type_of(values)
        assert column.cast(kind).equals(
            pa.chunked_array([texts if kind == pa.string() else values], kind)
        ), texts
        assert pa.types.is_temporal(column.type) == pa.types.is_temporal(kind), texts


def random_text(rng, alphabet):
    length = rng.choice([0, 0, 1, 3, 12, 13, rng.randrange(150)])
    return rng.choice([None, "".join(rng.choices(alphabet, k=length))])


def written(rng, text, delim, sloppiness):
    if text is None:
        return ""
    if (
        text.strip(" ")[:1] in ("", '"')
        or set(text) & {delim, "\r", "\n"}
        or ('"' in text and rng.random() >= sloppiness)
    ):
        spaces = " " * (rng.random() < sloppiness)
        return spaces + '"' + text.replace('"', '""') + '"' + spaces
    return text


@pytest.mark.parametrize("seed", SEEDS)
def test_records_survive_any_spelling(con, tmp_path, seed):
    rng = random.Random(seed)
    path = tmp_path / "data.csv"
    for _ in range(25):
        names = [f"c{i}" for i in range(rng.choice([1, 2, 3, 7, 70]))]
        delim, ending = rng.choice(",;\t|"), rng.choice(["\n", "\n", "\r\n", "\r\n", "\r"])
        alphabet = rng.choice(["ab", "ab é注", f'abc {delim}"', f'aaaaaaaa😀{delim}"\n\r'])
        sloppiness = rng.choice([0, 0, 0.002, 0.2])
        rows = [
            [random_text(rng, alphabet) for _ in names]
            for _ in range(rng.randrange(3000 // len(names)))
        ]
        rows = [row for row in rows if len(row) == 1 or row != [None] * len(row)]
        rows.append(["z"] * len(names))
        lines = [delim.join(names)]
        for row in rows:
            if len(names) > 1 and rng.random() < sloppiness:
                lines.append(rng.choice(["", "  ", delim * (len(names) - 1), delim]))
            lines.append(delim.join(written(rng, text, delim, sloppiness) for text in row))
        path.write_bytes((ending.join(lines) + ending * rng.randrange(3)).encode())

        table = con.read_csv(path, delim=delim)
        used = rng.sample(range(len(names)), rng.randint(1, len(names)))
        got = table.select([names[i] for i in used]).to_pyarrow()
        assert [column.to_pylist() for column in got.columns] == [
            [row[i] for row in rows] for i in used
        ]
        assert table.count().to_pyarrow().as_py() == len(rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_exactly_utf8_is_accepted(con, tmp_path, seed):
    rng = random.Random(seed)
    path = tmp_path / "data.csv"
    edges = b"a\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xff"
    for _ in range(80):
        odd = bytes([rng.choice(edges), *rng.choices(edges[:8], k=rng.randrange(4))])
        field = rng.choice("aé").encode() * rng.randrange(1500) + odd + b"a" * rng.randrange(100)
        path.write_bytes(b"n,x\n1," + field)
        try:
            text = field.decode()
        except UnicodeDecodeError:
            with pytest.raises(icefold.Error, match=r"line 2.*encoding="):
                con.read_csv(path).to_pyarrow()
        else:
            assert con.read_csv(path).to_pyarrow()["x"].to_pylist() == [text]


FIELD = re.compile(r' *"((?:[^"]|"")*+)" *(?=[,\r\n]|\Z)|(?! *")([^,\r\n]*)')
LINE_END = re.compile(r"\r\n?|\n|\Z")


def records_by_the_rules(text, width):
    """The rows, or the line of the first record that is at fault."""
    rows, at = [], 0
    while at < len(text):
        start, row, at = at, [], at - 1
        while not row or text[at : at + 1] == ",":
            if not (field := FIELD.match(text, at + 1)):
                row = None
                break
            row.append(field[2] or None if field[1] is None else field[1].replace('""', '"'))
            at = field.end()
        if row is None or (
            len(row) != width and text[start:at].strip(" ") and text[start:at].strip(",")
        ):
            return len(LINE_END.findall(text[:start]))
        if text[start:at].strip(" ") and text[start:at].strip(","):
            rows.append(row)
        at = LINE_END.match(text, at).end()
    return rows


@pytest.mark.parametrize("seed", SEEDS)
def test_damage_is_read_by_the_rules_or_reported(con, tmp_path, seed):
    rng = random.Random(seed)
    path = tmp_path / "data.csv"
    for _ in range(100):
        ending = rng.choice(["\n", "\r\n"])
        fields = ["", "x", "plain text", *rng.choice([[], ['""', '"a,b"', '"a\n""b"""']])]
        top = f"a,b,c{ending}" + f"x,x,x{ending}"
        body = list(
            "".join(
                ",".join(["x", *rng.choices(fields, k=2)]) + ending
                for _ in range(rng.randrange(1, 200))
            )
        )
        for _ in range(rng.randrange(3)):
            body[rng.randrange(len(body))] = rng.choice(
                ["", " ", ",", '"', "\n", "\r", "\n,,\n", "\r\n,,\r\n"]
            )
        text = top + "".join(body)
        path.write_bytes(text.encode())
        want = records_by_the_rules(text, 3)
        if isinstance(want, int):
            with pytest.raises(icefold.Error, match=rf"line {want}\b"):
                con.read_csv(path).count().to_pyarrow()
        else:
            assert [
                list(row.values()) for row in con.read_csv(path).to_pyarrow().to_pylist()
            ] == want[1:]

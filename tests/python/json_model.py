"""The rules for JSON files (docs/files.md), stated slowly and plainly, and documents to try."""

import json
import math
import re
from dataclasses import dataclass
from datetime import date, datetime

SPACE = re.compile(r"[ \t\r\n]*")
NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
WORD = re.compile(r"null|true|false|NaN|-?Infinity")
MOMENT = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?(Z|[-+]\d\d(:?[0-5]\d)?)?)?", re.ASCII
)


class NotJsonError(Exception):
    pass


@dataclass
class Value:
    value: object
    spelling: str


class Parser:
    def __init__(self, text):
        self.text, self.at = text, 0

    def take(self, mark):
        self.at = SPACE.match(self.text, self.at).end()
        found = self.text.startswith(mark, self.at)
        self.at += len(mark) * found
        return found

    def members(self, closer):
        while not self.take(closer):
            yield
            if self.take(closer):
                return
            if not self.take(","):
                raise NotJsonError

    def value(self):
        self.take("")
        start = self.at
        value = self.bare_value()
        return None if value is None else Value(value, self.text[start : self.at])

    def bare_value(self):
        if self.take("["):
            return [self.value() for _ in self.members("]")]
        if self.take("{"):
            fields = {}
            for _ in self.members("}"):
                key = self.bare_value()
                if not isinstance(key, str) or key in fields or not self.take(":"):
                    raise NotJsonError
                fields[key] = self.value()
            return fields
        if self.take('"'):
            try:
                text, self.at = json.decoder.scanstring(self.text, self.at)
                text.encode()
            except ValueError:
                raise NotJsonError from None
            return text
        if not (token := NUMBER.match(self.text, self.at) or WORD.match(self.text, self.at)):
            raise NotJsonError
        self.at = token.end()
        return json.loads(token[0])

    def rows(self):
        rows = self.bare_value() if self.text.lstrip(" \t\r\n").startswith("[") else None
        if rows is None:
            rows = []
            while self.take("") and self.at < len(self.text):
                rows.append(self.value())
        self.take("")
        if self.at < len(self.text) or not all(r and isinstance(r.value, dict) for r in rows):
            raise NotJsonError
        return rows


def _as_bool(cell):
    return {"true": True, "false": False}[cell.spelling]


def _as_int(cell):
    if type(cell.value) is not int or not -(2**63) <= cell.value < 2**63:
        raise ValueError
    return cell.value


def _as_float(cell):
    exact = type(cell.value) is int and abs(cell.value) <= 2**53
    real = type(cell.value) is float and (math.isfinite(cell.value) or cell.spelling[-1] in "Ny")
    if not exact and not real:
        raise ValueError
    return float(cell.spelling)


def _as_moment(cell, zoned):
    if not isinstance(cell.value, str) or not MOMENT.fullmatch(cell.value):
        raise ValueError
    moment = datetime.fromisoformat(cell.value)
    if (moment.tzinfo is not None) != zoned:
        raise ValueError
    return moment


def _as_date(cell):
    _as_moment(cell, zoned=False)
    return date.fromisoformat(cell.value)


READINGS = [
    _as_bool,
    _as_int,
    _as_float,
    _as_date,
    lambda cell: _as_moment(cell, zoned=False),
    lambda cell: _as_moment(cell, zoned=True),
]


def column(cells):
    """The Python values of a column, a field or a list's items."""
    present = [cell for cell in cells if cell]
    if present and all(isinstance(cell.value, dict) for cell in present):
        names = dict.fromkeys(name for cell in present for name in cell.value)
        fields = {name: column([cell and cell.value.get(name) for cell in cells]) for name in names}
        return [cell and {n: fields[n][i] for n in names} for i, cell in enumerate(cells)]
    if present and all(isinstance(cell.value, list) for cell in present):
        items = iter(column([item for cell in present for item in cell.value]))
        return [cell and [next(items) for _ in cell.value] for cell in cells]
    for reading in READINGS:
        try:
            return [cell and reading(cell) for cell in cells]
        except (KeyError, ValueError):
            continue
    return [c and (c.value if isinstance(c.value, str) else c.spelling) for c in cells]


def read(data):
    """The rows of a file as dicts, or None if it must be refused."""
    try:
        rows = column(Parser(data.decode("utf-8-sig")).rows())
    except (NotJsonError, UnicodeDecodeError):
        return None
    return rows if rows and rows[0] else None


def same(got, want):
    """Equal in type, in value, in the sign of zero and in the order of keys."""
    if type(got) is not type(want):
        return False
    if isinstance(want, dict):
        return list(got) == list(want) and same(list(got.values()), list(want.values()))
    if isinstance(want, list):
        return len(got) == len(want) and all(map(same, got, want))
    return repr(got) == repr(want) if isinstance(want, float) else got == want


KEYS = ["id", "Id", "", "a b", "naïve", 'say "x"', "k" * 27, "k" * 40, "k" * 40 + "2", "z" * 70]
PIECES = [
    "a",
    "0",
    " ",
    "é",
    "注",
    "😀",
    "\x7f\x80\u07ff\u0800\uffff\U0010ffff",
    '"',
    "\\",
    "\n",
    "\t",
    "\0",
    "/",
    "},{",
    "}{",
    "]",
    "x" * 29,
]
ODD_NUMBERS = """-0 -0.0 1e3 2.5E-7 1e400 5e-324 NaN Infinity -Infinity 9007199254740992
    9007199254740993 9223372036854775807 -9223372036854775808 9223372036854775808
    123456789012345678901234.5 0.1234567890123456789012""".split()


class Author:
    """Writes rows that mostly keep to one random layout, and now and then do not."""

    def __init__(self, random):
        self.random = random
        self.oddity = random.choice([0, 0.002, 0.03])
        self.gaps = random.choice([0, 0.05, 0.5])
        self.ascii = random.random() < 0.5
        self.shuffled = random.random() < 0.2
        self.comma, self.colon, self.opening = random.choice(
            [
                (",", ":", ""),
                (", ", ": ", ""),
                (",\n    ", ": ", "\n    "),
                (" ,\r\n\t", " : ", " "),
            ]
        )

    def digits(self, most):
        return self.random.randrange(10 ** self.random.randint(1, most))

    def string(self, text):
        return json.dumps(text, ensure_ascii=self.ascii)

    def day(self):
        return date.fromordinal(self.random.randint(700_000, 750_000)).isoformat()

    def time(self):
        pick = self.random
        fraction = pick.choice(["", ".5", ".250", f".{self.digits(6):06}", ".123456000"])
        seconds = pick.choice(["", *[f":{pick.randrange(60):02}{fraction}"] * 5])
        clock = f"{pick.randrange(24):02}:{pick.randrange(60):02}{seconds}"
        return self.day() + pick.choice("T ") + clock

    def joined(self, opener, members, closer):
        trailing = "," if members and self.random.random() < self.oddity else ""
        return f"{opener}{self.opening}{self.comma.join(members)}{trailing}{self.opening}{closer}"

    def object_maker(self, depth):
        pick = self.random
        fields = [(key, self.maker(depth + 1)) for key in pick.sample(KEYS, pick.randint(1, 6))]

        def make():
            chosen = [field for field in fields if pick.random() >= self.gaps]
            if self.shuffled:
                pick.shuffle(chosen)
            if pick.random() < self.oddity:
                chosen.append((f"late{pick.randrange(3)}", self.maker(3)))
            return self.joined("{", [self.string(k) + self.colon + m() for k, m in chosen], "}")

        return make

    def maker(self, depth):
        pick = self.random
        sign = lambda: pick.choice(["", "", "-"])  # noqa: E731
        makers = [
            lambda: pick.choice(["true", "false"]),
            lambda: f"{sign()}{self.digits(5)}",
            lambda: f"{sign()}{self.digits(18)}",
            lambda: f"{sign()}{self.digits(9)}.{self.digits(12)}",
            lambda: repr(pick.lognormvariate(0, 6)),
            lambda: f"{sign()}0.{self.digits(20):0{pick.randint(14, 20)}}",
            lambda: pick.choice(ODD_NUMBERS[:3] + ODD_NUMBERS[5:10]),
            lambda: self.string("".join(pick.choices(PIECES, k=pick.randrange(8)))),
            lambda: f'"{self.day()}"',
            lambda: f'"{self.time()}"',
            lambda: f'"{self.time()}{pick.choice(["Z", "+05:30", "-08:00", "-03", "+0100"])}"',
            lambda: "null",
        ]
        if depth < 3 and pick.random() < 0.4:
            inner = self.object_maker(depth) if pick.random() < 0.6 else self.maker(depth + 1)
            makers = [
                inner,
                lambda: self.joined("[", [inner() for _ in range(pick.randrange(4))], "]"),
            ]
        usual = pick.choice(makers)

        def make():
            if pick.random() < self.oddity:
                return pick.choice([pick.choice(ODD_NUMBERS), self.maker(depth + 1)()])
            return "null" if pick.random() < self.gaps else usual()

        return make

    def document(self, rows):
        make = self.object_maker(0)
        texts = [make() for _ in range(rows)]
        if self.random.random() < 0.4:
            return self.joined("[", texts, "]").encode()
        return self.random.choice(["\n", "\n", "\r\n", "\n\n", "\r", " ", ""]).join(texts).encode()

"""Random well-typed Icicle queries, each with its meaning as a plain Python function.

A meaning takes the stream, which is a list of dicts of Element names, and the other names in scope.
It follows the definition of the language in the slowest way, and shares nothing with the engine.
Values are tuples that sort as Icicle's do: None is (0,), Some x is (1, x), a map is its entries.
"""

import calendar
import datetime
import enum
import functools
import math
import operator
import random
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

PURE, ELEMENT, AGGREGATE = "PEA"
INT, DOUBLE, BOOL, STRING = SCALARS = [("Int",), ("Double",), ("Bool",), ("String",)]
MAX_MAP_SIZE = 5
INPUT = "input log : { n : Int, x : Double, s : String, o : Option Int }"
FIELDS = {"n": INT, "x": DOUBLE, "s": STRING, "o": ("Option", INT)}
WORDS = ["a", "b", "B", "a word that is not inline"]
Error = enum.Enum("Error", "Tombstone Fold1NoValue CannotCompute NotANumber IndexOutOfBounds")


class Query(NamedTuple):
    text: str
    meaning: Callable


class Scope(NamedTuple):
    names: dict  # each one's type and stage
    timeless: bool = False  # in the body of a collection fold

    def adding(self, name, kind, stage):
        return self._replace(names=self.names | {name: (kind, stage)})


def first_error(values):
    return next((value for value in values if isinstance(value, Error)), None)


def strict(function):
    return lambda *values: first_error(values) or function(*values)


def checked(number):
    fits = math.isfinite(number) if isinstance(number, float) else -(2**63) <= number < 2**63
    return number if fits else Error.NotANumber


def sized(entries):
    return Error.CannotCompute if len(entries) >= MAX_MAP_SIZE else tuple(sorted(entries.items()))


def show(value, kind, is_argument=False):
    """A value as the REPL prints it."""
    if isinstance(value, Error):
        return value.name
    match kind:
        case ("String",):
            return f'"{value}"'
        case ("Double",):
            digits, _, exponent = repr(value + 0.0).partition("e")
            if exponent and -7 < int(exponent) < 21:
                plain = format(Decimal(repr(value)), "f")
                return plain if "." in plain else plain + ".0"
            return f"{digits}e{int(exponent)}" if exponent else digits
        case ("Option", inner):
            if not value[0]:
                return "None"
            return ("(Some {})" if is_argument else "Some {}").format(show(value[1], inner, True))
        case ("Boxed", inner):
            return show(value[1], inner, is_argument) if value[0] else Error(value[1]).name
        case ("Pair", first, second):
            return f"({show(value[0], first)}, {show(value[1], second)})"
        case ("Array", inner):
            return f"[ {', '.join(show(item, inner) for item in value)} ]" if value else "[]"
        case ("Group", key, inner):
            entries = ", ".join(f"{show(k, key)} -> {show(v, inner)}" for k, v in value)
            return f"{{ {entries} }}" if value else "{}"
    return str(value)


def call(template, function, *parts):
    """A function whose result is the first error among its arguments, if there is one."""
    text = template.format(*(part.text for part in parts))
    return Query(f"({text})", lambda s, env: strict(function)(*(p.meaning(s, env) for p in parts)))


def on_each(element, stream, env):
    return [element.meaning(None, env | fact) for fact in stream]


def reduction(name, function, *parts, empty=Error.Fold1NoValue, spoils=True):
    def meaning(stream, env):
        rows = list(zip(*(on_each(part, stream, env) for part in parts), strict=True))
        spoiled = spoils and first_error(value for row in rows for value in row)
        return spoiled or (function(*zip(*rows, strict=True)) if rows else empty)

    return Query(f"({name} {' '.join(part.text for part in parts)})", meaning)


def running_mean(values):
    mean = 0.0
    for count, value in enumerate(values, 1):
        mean += (value - mean) / count
    return mean


def earlier(now, count, unit):
    if unit != "months":
        return now - datetime.timedelta(**{unit: count})
    year, month = divmod(now.year * 12 + now.month - 1 - count, 12)
    return now.replace(year, month + 1, min(now.day, calendar.monthrange(year, month + 1)[1]))


class Generator:
    """Each method gives a Query of a type, at a stage or Pure, or None if it does not apply."""

    def __init__(self, seed):
        self.random, self.names = random.Random(seed), 0

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def kind(self, depth=1):
        shape = self.random.choice(["Option", "Pair", "Array", "Group", *[None] * 7])
        if not depth or not shape:
            return self.random.choice([INT, *SCALARS])
        parts = [self.kind(depth - 1) for _ in range(1 + (shape in ("Pair", "Group")))]
        return (shape, *parts)

    def query(self, depth):
        """A query's body, and its type."""
        kind = self.kind(2)
        scope = Scope({name: (field, ELEMENT) for name, field in FIELDS.items()})
        return self.staged(kind, AGGREGATE, scope, depth), kind

    def any(self, kind, stage, scope, depth):
        if depth <= 0:
            return self.leaf(kind, stage, scope)
        ways = [self.operation] * 3 + [self.choice, self.let, self.collection_fold]
        if stage == AGGREGATE:
            ways += [self.reduced, self.fold, self.filter, self.windowed, self.latest] * 2
            ways += [self.distinct, self.scan, self.filter_let, self.function] + [self.group] * 6
        while not (found := self.random.choice(ways)(kind, stage, scope, depth - 1)):
            pass
        return found

    def staged(self, kind, stage, scope, depth):
        """One that is certainly not Pure."""
        anchor = {AGGREGATE: "(count ())", ELEMENT: "time", PURE: "()"}[stage]
        query = self.any(kind, stage, scope, depth)
        return query._replace(text=f"(seq {anchor} {query.text})")

    def element(self, kind, scope, depth):
        return self.any(kind, ELEMENT, scope, self.random.randint(0, min(depth, 2)))

    def leaf(self, kind, stage, scope):
        names = [n for n, (k, s) in scope.names.items() if k == kind and s in (stage, PURE)]
        if names and self.random.random() < 0.85:
            name = self.random.choice(names + names[-1:] * 2)
            return Query(name, lambda _, env: env[name])
        if stage == AGGREGATE and self.random.random() < 0.9:
            return self.reduced(kind, stage, scope, 0)
        if kind in SCALARS:
            if kind == BOOL and stage == ELEMENT:
                return self.comparison(stage, scope, 0)
            if kind == INT and stage == ELEMENT and not scope.timeless:
                return Query("time.day", lambda _, env: env["time"].day)
            values = {
                INT: [0, 1, 2, 3],
                DOUBLE: [0.0, 0.5, 2.0],
                BOOL: [True, False],
                STRING: WORDS,
            }
            value = self.random.choice(values[kind])
            return Query(show(value, kind), lambda *_: value)
        return self.construction(kind, stage, scope, 0)

    # ---- Expressions ----

    def comparison(self, stage, scope, depth):
        kind = self.kind() if depth else self.random.choice([INT, DOUBLE, STRING])
        symbols = {"==": "eq", "/=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
        symbol, name = self.random.choice(list(symbols.items()))
        sides = self.any(kind, stage, scope, depth), self.any(kind, stage, scope, 0)
        if not depth:
            sides = sides[0], self.leaf(kind, PURE, scope)
        return call(f"{{}} {symbol} {{}}", getattr(operator, name), *sides)

    def construction(self, kind, stage, scope, depth):
        def part(wanted):
            return self.any(wanted, stage, scope, depth)

        match kind:
            case ("Option", inner):
                some = call("Some {}", lambda x: (1, x), part(inner))
                return self.branch(part(BOOL), some, Query("None", lambda *_: (0,)))
            case ("Boxed", inner):
                template = "if True then Right {} else Left ExceptTombstone"
                return call(template, lambda x: (1, x), part(inner))
            case ("Pair", first, second):
                return call("{}, {}", lambda *both: both, part(first), part(second))
            case ("Array", inner):
                return call(
                    "vals {}", lambda g: tuple(v for _, v in g), part(("Group", INT, inner))
                )
        rest = part(kind) if depth else Query("map_create", lambda *_: ())
        parts = part(kind[1]), part(kind[2]), rest
        return call("map_insert {} {} {}", lambda k, v, g: sized(dict(g) | {k: v}), *parts)

    def operations(self, kind):
        other = self.kind(0)
        table = ("Group", other, kind)
        general = [
            ("fst {}", lambda p: p[0], ("Pair", kind, other)),
            ("get {}", lambda o: o[1] if o[0] else Error.Tombstone, ("Option", kind)),
            ("{{ a = {}, b = {} }}.b", lambda _, b: b, other, kind),
            (
                "index {} ({} - 1)",
                lambda a, i: a[i - 1] if 0 < i <= len(a) else Error.IndexOutOfBounds,
                ("Array", kind),
                INT,
            ),
            ("get (map_lookup {} {})", lambda k, g: dict(g).get(k, Error.Tombstone), other, table),
        ]
        special = []
        if kind in (INT, DOUBLE):
            special += [
                ("{} + {}", lambda a, b: checked(a + b), kind, kind),
                ("{} - {}", lambda a, b: checked(a - b), kind, kind),
                ("{} * {}", lambda a, b: checked(a * b), kind, kind),
                ("abs (-{})", abs, kind),
            ]
        match kind:
            case ("Int",):
                special += [
                    ("mod {} {}", remainder, INT, INT),
                    ("length {}", len, ("Array", other)),
                    ("strlen {}", len, STRING),
                ]
            case ("Double",):
                special += [
                    ("{} / {}", lambda a, b: checked(a / b if b else math.nan), kind, kind),
                    ("double {}", float, INT),
                ]
            case ("Bool",):
                special += [
                    ("{} && {}", operator.and_, BOOL, BOOL),
                    ("{} || !{}", lambda a, b: a or not b, BOOL, BOOL),
                ]
            case ("String",):
                special += [("tolower {}", str.lower, STRING)]
            case ("Array", inner):
                special += [
                    ("sort {}", lambda a: tuple(sorted(a)), kind),
                    ("keys {}", lambda g: tuple(dict(g)), ("Group", inner, other)),
                ]
            case ("Group", key, _):
                special += [
                    ("map_delete {} {}", lambda k, g: tuple(e for e in g if e[0] != k), key, kind)
                ]
        return special if special and self.random.random() < 0.85 else general

    def operation(self, kind, stage, scope, depth):
        if kind == BOOL and self.random.random() < 0.6:
            return self.comparison(stage, scope, depth)
        if kind not in SCALARS and self.random.random() < 0.6:
            return self.construction(kind, stage, scope, depth)
        template, function, *kinds = self.random.choice(self.operations(kind))
        return call(template, function, *(self.any(k, stage, scope, depth) for k in kinds))

    @staticmethod
    def branch(condition, yes, no):
        def meaning(stream, env):
            chosen = strict(lambda truth: (yes if truth else no).meaning(stream, env))
            return chosen(condition.meaning(stream, env))

        return Query(f"(if {condition.text} then {yes.text} else {no.text})", meaning)

    def choice(self, kind, stage, scope, depth):
        otherwise = self.any(kind, stage, scope, depth)
        if self.random.random() < 0.6:
            condition = self.any(BOOL, stage, scope, depth)
            return self.branch(condition, self.any(kind, stage, scope, depth), otherwise)
        name, inner = self.name(), self.kind(0)
        option = self.any(("Option", inner), stage, scope, depth)
        some = self.any(kind, stage, scope.adding(name, inner, stage), depth)

        def meaning(stream, env):
            return strict(
                lambda o: (some if o[0] else otherwise).meaning(stream, env | {name: o[-1]})
            )(option.meaning(stream, env))

        alternatives = f"Some {name} then {some.text}; None then {otherwise.text}"
        return Query(f"(case {option.text} of {alternatives})", meaning)

    def reduced(self, kind, stage, scope, depth):
        value, other = self.element(kind, scope, depth), self.element(self.kind(), scope, depth)
        ways = [
            reduction("min", min, value),
            reduction("max", max, value),
            reduction("oldest", lambda v: v[0], value, spoils=False),
            reduction("max_by", lambda k, v: v[k.index(max(k))], other, value),
            reduction("min_by", lambda k, v: v[k.index(min(k))], other, value),
        ]
        if not scope.timeless:
            ways += [reduction("newest", lambda v: v[-1], value, spoils=False)] * 2
        if kind == INT:
            ways += [reduction("count", len, other, empty=0)] * 5
            ways += [reduction("sum", lambda v: checked(sum(v)), value, empty=0)] * 5
            ways += [reduction("numflips", lambda v: sum(map(operator.ne, v, v[1:])), other)]
        if kind == DOUBLE:
            total = functools.partial(functools.reduce, operator.add)
            ways += [reduction("sum", total, value, empty=0.0)] * 6
            ways += [reduction("mean", running_mean, value)] * 3
        if kind == BOOL:
            ways += [reduction("any", any, value, empty=False)] * 4
            ways += [reduction("all", all, value, empty=True)] * 4
        return self.random.choice(ways)

    # ---- Contexts ----

    def restream(self, head, change, kind, scope, depth):
        """A context that gives its body another stream, or is an error."""
        body = self.staged(kind, AGGREGATE, scope, depth)
        return Query(
            f"({head} in {body.text})",
            lambda stream, env: strict(lambda s: body.meaning(s, env))(change(stream, env)),
        )

    def let(self, kind, stage, scope, depth):
        name, inner = self.name(), self.kind()
        if stage == AGGREGATE and self.random.random() < 0.5:
            value = self.element(inner, scope, depth)
            return self.restream(
                f"let {name} = {value.text}",
                lambda s, env: [fact | {name: value.meaning(None, env | fact)} for fact in s],
                kind,
                scope.adding(name, inner, ELEMENT),
                depth,
            )
        value = self.any(inner, stage, scope, depth)
        body = self.any(kind, stage, scope.adding(name, inner, stage), depth)
        return Query(
            f"(let {name} = {value.text} in {body.text})",
            lambda s, env: body.meaning(s, env | {name: value.meaning(s, env)}),
        )

    def function(self, kind, stage, scope, depth):
        """An aggregate that is an argument sees the stream inside the function."""
        name, condition = self.name(), self.element(BOOL, scope, depth)
        head = f"let {name} a = (filter {condition.text} in a)"
        query = self.filter(kind, stage, scope, depth, condition)
        argument = query.text.removeprefix(f"(filter {condition.text} in ")
        return query._replace(text=f"({head} in {name} {argument}")

    def filter(self, kind, stage, scope, depth, condition=None):
        condition = condition or self.element(BOOL, scope, depth)
        return self.restream(
            f"filter {condition.text}",
            lambda s, env: [fact for fact in s if condition.meaning(None, env | fact)],
            kind,
            scope,
            depth,
        )

    def filter_let(self, kind, stage, scope, depth):
        name, inner = self.name(), self.kind(0)
        option = self.element(("Option", inner), scope, depth)

        def change(stream, env):
            pairs = zip(stream, on_each(option, stream, env), strict=True)
            return [fact | {name: strict(lambda o: o[1])(o)} for fact, o in pairs if o != (0,)]

        head = f"filter let Some {name} = {option.text}"
        return self.restream(head, change, kind, scope.adding(name, inner, ELEMENT), depth)

    def windowed(self, kind, stage, scope, depth):
        if scope.timeless:
            return None
        near = self.random.choice([None, (3, "days"), (1, "weeks")])
        far = self.random.choice([(10, "days"), (3, "weeks"), (1, "months"), (2, "months")])

        def change(stream, env):
            start, end = (earlier(env["now"], *span) for span in (far, near or (0, "days")))
            return [fact for fact in stream if start <= fact["time"] <= end]

        head = f"windowed {f'between {near[0]} {near[1]} and ' if near else ''}{far[0]} {far[1]}"
        return self.restream(head, change, kind, scope, depth)

    def latest(self, kind, stage, scope, depth):
        count = self.random.choice([1, 2, 3, 6])
        if scope.timeless:
            return None
        if kind[0] != "Array" or kind[1][0] != "Boxed":
            return self.restream(f"latest {count}", lambda s, _: s[-count:], kind, scope, depth)
        item = call(
            "seq {} {}", lambda _, x: x, self.field(), self.element(kind[1][1], scope, depth)
        )

        def meaning(stream, env):
            values = on_each(item, stream[-count:], env)
            return tuple((0, v.value) if isinstance(v, Error) else (1, v) for v in values)

        return Query(f"(latest {count} in {item.text})", meaning)

    @staticmethod
    def field():
        return Query("n", lambda _, env: env["n"])

    @staticmethod
    def split(key, stream, env):
        parts, keys = {}, on_each(key, stream, env)
        for fact, value in zip(stream, keys, strict=True):
            parts.setdefault(value, []).append(fact)
        return first_error(keys) or (Error.CannotCompute if len(parts) >= MAX_MAP_SIZE else parts)

    def distinct(self, kind, stage, scope, depth):
        key = self.element(self.kind(), scope, depth)
        firsts = strict(lambda parts: [part[0] for part in parts.values()])
        return self.restream(
            f"distinct {key.text}", lambda s, e: firsts(self.split(key, s, e)), kind, scope, depth
        )

    def group(self, kind, stage, scope, depth):
        if kind[0] != "Group":
            return None
        key, body = self.element(kind[1], scope, depth), self.any(kind[2], stage, scope, depth)

        def meaning(stream, env):
            parts = self.split(key, stream, env)
            if isinstance(parts, Error):
                return parts
            entries = tuple((k, body.meaning(parts[k], env)) for k in sorted(parts))
            return first_error(v for _, v in entries) or entries

        return Query(f"(group {key.text} in {body.text})", meaning)

    def collection_fold(self, kind, stage, scope, depth):
        if scope.timeless:
            return None
        kinds = {self.name(): self.kind() for _ in range(self.random.randint(1, 2))}
        boxed = len(kinds) == 1 and self.random.random() < 0.5
        parts = [("Boxed", k) if boxed else k for k in kinds.values()]
        source = self.staged(("Array" if len(kinds) == 1 else "Group", *parts), stage, scope, depth)
        visible = {n: (k, PURE) for n, (k, s) in scope.names.items() if s in (stage, PURE)}
        inner = Scope(visible | {n: (k, ELEMENT) for n, k in kinds.items()}, timeless=True)
        body, names = self.staged(kind, AGGREGATE, inner, depth), list(kinds)

        def meaning(stream, env):
            items = source.meaning(stream, env)
            if isinstance(items, Error):
                return items
            if boxed:
                items = [value if is_value else Error(value) for is_value, value in items]
            rows = items if len(names) == 2 else zip(items)
            return body.meaning([dict(zip(names, row, strict=True)) for row in rows], env)

        head = f"array fold {names[0]}" if len(names) == 1 else f"group fold ({', '.join(names)})"
        unbox = f"let {names[0]} = box {names[0]} in " if boxed else ""
        return Query(f"({head} = {source.text} in {unbox}{body.text})", meaning)

    def fold(self, kind, stage, scope, depth):
        name, from_first = self.name(), self.random.random() < 0.4
        state = kind if self.random.random() < 0.7 else self.kind()
        start = self.any(state, ELEMENT if from_first else PURE, scope, min(depth, 1))
        step = self.any(state, ELEMENT, scope.adding(name, state, ELEMENT), min(depth + 1, 2))
        body = self.any(kind, stage, scope.adding(name, state, AGGREGATE), depth // 2)

        def meaning(stream, env):
            if not from_first:
                value = start.meaning(None, env)
            else:
                value = start.meaning(None, env | stream[0]) if stream else Error.Fold1NoValue
            for fact in stream[from_first:]:
                if not (from_first and isinstance(value, Error)):
                    value = step.meaning(None, env | fact | {name: value})
            return body.meaning(stream, env | {name: value})

        head = f"fold{'1' * from_first} {name} = {start.text} then {step.text}"
        return Query(f"({head} in {body.text})", meaning)

    def scan(self, kind, stage, scope, depth):
        if scope.timeless:
            return None
        name, inner = self.name(), kind if self.random.random() < 0.6 else self.kind()
        visible = Scope({n: typing for n, typing in scope.names.items() if typing[1] != AGGREGATE})
        running = self.any(inner, AGGREGATE, visible, depth)
        return self.restream(
            f"scan {name} = {running.text}",
            lambda s, env: [f | {name: running.meaning(s[: i + 1], env)} for i, f in enumerate(s)],
            kind,
            scope.adding(name, inner, ELEMENT),
            depth // 2,
        )


def remainder(a, b):
    return (abs(a) % abs(b) * (-1 if a < 0 else 1)) if b else Error.NotANumber


def random_facts(chance, count, start, days):
    """Rows in no order, with equal times among them. Only some entities have tombstones."""
    rows = []
    for _ in range(count):
        entity = chance.choice("aaaabbbccdde")
        hours = chance.randrange(days) * 24 + chance.choice([0, 0, 13])
        rows.append(
            {
                "entity": entity,
                "time": start + datetime.timedelta(hours=hours),
                "n": chance.randint(-1, 3),
                "x": chance.randint(-2, 6) / 2,
                "s": chance.choice(WORDS),
                "o": chance.choice([None, 1, 2]),
                "tombstone": entity in "bd" and chance.random() < 0.15,
            }
        )
    return rows


def expected(query, kind, rows, entity, day):
    """An entity's printed value at a snapshot, or None if it has no facts by then."""
    now = datetime.datetime.combine(day + datetime.timedelta(days=1), datetime.time())
    stream = []
    for row in sorted(rows, key=lambda row: row["time"]):
        if row["entity"] == entity and row["time"] < now:
            fact = row | {"o": (0,) if row["o"] is None else (1, row["o"])}
            stream.append(fact | dict.fromkeys(FIELDS if row["tombstone"] else (), Error.Tombstone))
    return show(query.meaning(stream, {"now": now}), kind) if stream else None

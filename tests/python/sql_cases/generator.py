"""Seeded random queries over three tables of small integers and short texts, with many NULLs."""

import random

TABLES = ("p", "q", "r")
NUMBERS = ("a", "b", "c")


def script(seed=1):
    draw = random.Random(seed)

    def cell(values):
        return "NULL" if draw.random() < 0.15 else repr(draw.choice(values))

    statements = []
    for table, count in zip(TABLES, (23, 14, 6), strict=True):
        rows = ", ".join(
            f"({cell(range(5))}, {cell(range(-3, 9))}, {cell(range(3))}, "
            f"{cell(['x', 'xy', 'Z', ''])})"
            for _ in range(count)
        )
        statements.append(f"CREATE TABLE {table}(a BIGINT, b BIGINT, c BIGINT, s TEXT);")
        statements.append(f"INSERT INTO {table} VALUES {rows};")
    return "\n".join(statements)


class Generator:
    """Every table and derived table has the columns a, b, c and s. `names` are those in sight."""

    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.aliases = 0

    def pick(self, *choices):
        """One of some texts, or of functions that give one."""
        choice = self.draw.choice(choices)
        return choice() if callable(choice) else choice

    def maybe(self, chance, make):
        return make() if self.draw.random() < chance else ""

    def column(self, names):
        return f"{self.pick(*names)}.{self.pick(*NUMBERS)}"

    def number(self, names, depth):
        if depth <= 0 or self.draw.random() < 0.45:
            return self.column(names) if self.draw.random() < 0.85 else self.pick("0", "1", "3")

        def inner():
            return self.number(names, depth - 1)

        return self.pick(
            lambda: f"({inner()} {self.pick('+', '-', '*', '%', '//')} {inner()})",
            lambda: f"{self.pick('coalesce', 'nullif', 'least')}({inner()}, {inner()})",
            lambda: f"CASE WHEN {self.condition(names, depth - 1)} THEN {inner()} ELSE 2 END",
            lambda: f"length({self.pick(*names)}.s)",
            lambda: self.subquery(names, depth, self.aggregate),
        )

    def aggregate(self, names, _depth=0):
        value = self.column(names)
        call = self.pick(
            "count(*)",
            f"count(DISTINCT {value})",
            *(f"{f}({value})" for f in "sum min max count".split()),
        )
        return call + self.maybe(0.2, lambda: f" FILTER (WHERE {self.condition(names, 0)})")

    def subquery(self, outer, depth, output):
        source, names = self.source(depth - 1, most=2)
        link = self.maybe(
            0.7, lambda: self.comparison(self.column(names), self.column(outer)) + " AND "
        )
        where = self.condition(self.pick(names, names + outer), depth - 1)
        return f"(SELECT {output(names, 0)} FROM {source} WHERE {link}{where})"

    def comparison(self, left, right):
        return f"{left} {self.pick('=', '=', '=', '<', '>=', '<>', 'IS NOT DISTINCT FROM')} {right}"

    def condition(self, names, depth):
        def value():
            return self.number(names, min(depth, 1))

        def simple():
            return self.comparison(self.column(names), value())

        plain = (
            simple,
            simple,
            lambda: f"{self.column(names)} IS {self.pick('', 'NOT ')}NULL",
            lambda: f"{value()} {self.pick('', 'NOT ')}IN (1, 2, {self.pick('4', 'NULL')})",
            lambda: f"{self.pick(*names)}.s {self.pick('LIKE', 'NOT LIKE', '>')} 'x%'",
        )
        if depth <= 0:
            return f"({self.pick(*plain)})"

        def inner():
            return self.condition(names, depth - 1)

        def rows():
            return self.subquery(names, depth, lambda own, _: self.column(own))

        def quantified():
            test = self.pick("IN", "NOT IN", "< ANY", ">= ALL", "<> ANY")
            return f"{self.column(names)} {test} {rows()}"

        nested = (
            lambda: f"{inner()} {self.pick('AND', 'OR')} {inner()}",
            lambda: f"{inner()} AND {inner()}",
            lambda: f"NOT {inner()}",
            lambda: f"{self.pick('', 'NOT ')}EXISTS {rows()}",
            quantified,
        )
        return f"({self.pick(*plain, *nested)})"

    def table(self, depth):
        self.aliases += 1
        name = f"t{self.aliases}"
        is_derived = depth > 0 and self.draw.random() < 0.35
        return f"{f'({self.query(depth - 1)})' if is_derived else self.pick(*TABLES)} {name}", name

    def key(self, left, right):
        def equal():
            return f"{self.column(left)}{self.pick('', '', ' + 1')} = {self.column(right)}"

        return self.pick(
            equal,
            equal,
            lambda: f"({equal()} OR {equal()})",
            lambda: f"{equal()} AND {self.condition(left + right, 0)}",
            lambda: self.comparison(self.column(left), self.column(right)),
        )

    def source(self, depth, most=3):
        text, first = self.table(depth)
        names = [first]
        for _ in range(self.draw.randrange(most)):
            table, name = self.table(depth)
            how = self.pick("", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "CROSS")
            on = "" if how == "CROSS" else f" ON {self.key(names, [name])}"
            text += f" {how} JOIN {table}{on}"
            names += [] if how in ("SEMI", "ANTI") else [name]
        return text, names

    def window(self, names):
        partition = self.maybe(0.6, lambda: f"PARTITION BY {self.column(names)}")
        order = f"ORDER BY {self.column(names)}{self.pick('', ' DESC', ' NULLS FIRST')}"
        frame = self.pick("", " RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING", " RANGE CURRENT ROW")
        return self.pick(
            f"{self.pick('rank', 'dense_rank')}() OVER ({partition} {order})",
            f"{self.aggregate(names)} OVER ({partition})",
            f"{self.aggregate(names)} OVER ({partition} {order}{frame})",
        )

    def select(self, depth):
        source, names = self.source(depth)
        rest = self.maybe(0.7, lambda: f" WHERE {self.condition(names, depth + 1)}")
        text = f"{self.pick(*names)}.s"
        if self.draw.random() < 0.35:
            key = self.column(names)
            sets = self.pick(
                f"{key}, {text}", "ALL", f"ROLLUP ({key}, {text})", f"CUBE ({text}, {key})"
            )
            rest += f" GROUP BY {sets}" + self.maybe(
                0.4, lambda: f" HAVING {self.aggregate(names)} > 1"
            )
            values = [key, self.aggregate(names), self.aggregate(names)]
        else:
            values = [self.number(names, depth + 1) for _ in NUMBERS]
            values[2] = self.maybe(0.3, lambda: self.window(names)) or values[2]
            rest += self.maybe(0.1, lambda: f" QUALIFY {self.window(names)} <= 2")
        outputs = ", ".join(
            f"{value} AS {name}" for value, name in zip(values, NUMBERS, strict=True)
        )
        return (
            f"SELECT {self.pick('', '', '', 'DISTINCT ')}{outputs}, {text} AS s FROM {source}{rest}"
        )

    def query(self, depth=1):
        text = self.select(depth)
        if self.draw.random() < 0.2:
            how = self.pick("UNION", "INTERSECT", "EXCEPT") + self.pick("", " ALL")
            text += f" {how} {self.select(depth - 1)}"
        return text + self.maybe(
            0.2, lambda: f" ORDER BY 2 DESC, 1, 3, 4 LIMIT 7 OFFSET {self.pick('0', '2')}"
        )

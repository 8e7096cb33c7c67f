"""Seeded random tables, and random chains of verbs over them, as source code.

A plan's answer never depends on the order of rows or on the last bits of a float, so any two
engines must agree on it. fuzz_plans.py runs the plans.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from random import Random

import pyarrow as pa

# The kinds of value. An `int` is small, so that arithmetic does not overflow, and a `key` is not.
# A `float` is a multiple of a small power of two, so that sums are exact. What is `opaque` is only
# passed along: it may be inexact, or nested.
WORDS = ["", "a", "b", "ab", "a b", "B", "é", "twelve bytes", "thirteen bytes", "thirteen bytez"]
VALUES = {
    "int": (pa.int64(), [0, 1, 2, 3, -1, -7, 12, 100, *range(4, 30)]),
    "key": (pa.int64(), [0, 1, -1, 2**40, 2**53 + 1, 2**53, 2**63 - 1, -(2**63) + 1, 7 << 50]),
    "float": (pa.float64(), [0.0, 1.0, 2.5, -0.25, -0.0, 3.0, 99.75, -8.5, math.inf, math.nan]),
    "money": (pa.decimal128(12, 2), [Decimal(n) / 4 for n in (0, 1, 4, -10, 399, 100_001)]),
    "text": (pa.string(), WORDS),
    "bool": (pa.bool_(), [True, False]),
    "date": (pa.date32(), [date(2024, 1, 31) + timedelta(n) for n in (0, 1, 29, -31, 400, -20000)]),
    "stamp": (
        pa.timestamp("us"),
        [datetime(2024, 1, 31) + timedelta(hours=n) for n in (0, 1, 23, 24, -1, 999)],
    ),
}
EXACT = list(VALUES)
# The nth of many values, for large tables.
SPREAD = {
    "int": int,
    "key": lambda n: n * 0x9E3779B97F4A7C15 % 2**63,
    "float": lambda n: n / 4,
    "money": lambda n: Decimal(n) / 4,
    "text": lambda n: f"{WORDS[n % len(WORDS)]}{n}",
    "date": lambda n: date(1900, 1, 1) + timedelta(n),
    "stamp": lambda n: datetime(2024, 1, 1) + timedelta(minutes=n),
}
LITERALS = {
    "int": ["0", "1", "2", "3", "-1", "12"],
    "key": ["1", str(2**53 + 1), str(2**40)],
    "float": ["0.5", "2.5", "-1.0", "3.0"],
    "money": ["1", "0.25", "99.75"],
    "text": [repr(word) for word in WORDS],
    "bool": ["True", "False"],
    "date": ["date(2024, 2, 1)", "date(2024, 1, 31)"],
    "stamp": ["datetime(2024, 2, 1)", "datetime(2024, 1, 31, 1)"],
}


def forms(**by_kind: str) -> dict[str, list[str]]:
    return {kind: re.split(r"\s*[;\n]\s*", text.strip()) for kind, text in by_kind.items()}


# Some forms are in a coalesce to avoid faults of the reference: ibis leaves out the brackets that
# identical_to needs, and DuckDB keeps NULLs when it simplifies a comparison of a truncated date.
# <kind> is an expression, <=kind> a literal, <T> any one exact kind, and <S> the form's own kind.
SCALARS = forms(
    any="""<bool>.ifelse(<S>, <S>); <S>.fill_null(<S>); <S>.nullif(<S>); ibis.least(<S>, <S>)
        ibis.cases((<bool>, <S>), (<bool>, <S>)); ibis.coalesce(<S>, <S>)
        ibis.greatest(<S>, <S>)""",
    int="""(<int> + <int>); (<int> - <=int>); (<int> * <=int>); (<int> % <int>); (<int> // 3)
        (12 // <int>.nullif(0)); <int>.abs(); <int>.clip(1, 5); <text>.length(); <date>.month()
        <stamp>.hour(); <bool>.cast('int64'); (<key> % 5); <text>.find('b'); <int>.fill_null(<=int>)
        <date>.delta(<date>, unit='month'); <text>.split(' ').length()""",
    key="(<key> % 1000003); <int>.cast('int64')",
    float="(<float> + <float>); (<float> * <=float>); (<int> * 0.5); (-<float>); (<float> - <int>)",
    money="(<money> + <money>); (<money> * 2); <money>.abs()",
    text="""(<text> + <text>); <text>.upper(); <text>.substr(1, 3); <int>.cast('string')
        <date>.strftime('%m %d'); <bool>.ifelse(<=text>, <=text>); <text>.replace('b', 'xyz')
        <text>.substitute({'a': 'b', 'b': 'a', '': 'B', 'é': 'twelve bytes'})""",
    bool="""(<T> == <T>); (<T> < <T>); (<T> != <=T>); (<T> == <=T>); (<T> > <=T>); (<T> <= <=T>)
        <T>.isnull(); <T>.notnull(); <T>.between(<=T>, <=T>)
        ibis.coalesce(ibis.coalesce(<T>).identical_to(ibis.coalesce(<T>)))
        <T>.isin([<=T>, <=T>]); <T>.notin([<=T>, <=T>, <=T>]); <int>.isin([<=int>, None])
        (<bool> & <bool>); (<bool> | <bool>); (<bool> & <bool> | <bool> & <bool>); (~<bool>)
        (<int> >= <float>); (<int> < <=float>); <text>.contains('b'); <text>.like('%e%s')""",
    date="""(<date> + ibis.interval(days=1)); <stamp>.date()
        ibis.coalesce(<date>.truncate('M'), <date>)""",
    stamp="""(<stamp> - ibis.interval(hours=1)); <date>.cast('timestamp')
        ibis.coalesce(<stamp>.truncate('D'), <stamp>)""",
    opaque="(<int> / <int>); <float>.abs().sqrt(); <text>.split(' '); ibis.array([<int>, <int>])",
)
# <?> may be a where=, and <order> is an order in which only equal rows tie.
AGGREGATES = forms(
    any="""<S>.min(<?>); <S>.max(<?>); <S>.first(order_by=<order>); <S>.last(order_by=<order>, <?>)
        <S>.first(order_by=<order>, include_null=True)""",
    int="""<t>.count(<?>); <T>.count(<?>); <T>.nunique(<?>); <int>.sum(<?>); <bool>.sum()
        (<int>.max() - <int>.min()); <int>.bit_or()""",
    float="<float>.sum(<?>); <int>.median(<?>); <int>.quantile(0.25)",
    money="<money>.sum(<?>)",
    text="<text>.group_concat('/', order_by=<order>).substr(0, 20)",
    bool="<bool>.any(<?>); <bool>.all(<?>)",
    opaque="""<int>.mean(<?>); <float>.mean(); <int>.std(<?>); <int>.var(how='pop')
        <int>.cov(<int>)
        <T>.collect(order_by=<order>)""",
)
# <over> is a window, whose order may tie in <over_ties> and which has bounds in <frame>. <keys> are
# a window's groups, and <rows> its bounds.
WINDOWS = forms(
    any="""<S>.lag()<over>; <S>.lead(2)<over>
        <S>.max()<frame>; <S>.min()<over_ties>
        <S>.first()<frame>; <S>.nth(1)<over>
        <S>.cummin(<keys>, order_by=<order>); <S>.max()""",
    int="""ibis.row_number()<over>; ibis.rank()<over_ties>
        ibis.dense_rank()<over_ties>; ibis.ntile(3)<over>
        <int>.sum(<?>)<frame>; <int>.sum(); <int>.rank()
        <T>.count()<frame>; <int>.cumsum(<keys>, order_by=<order>)
        <int>.sum().over(<keys>, order_by=<int>, range=<rows>); <T>.nunique()<over_ties>""",
    float="""<float>.sum()<frame>
        <int>.median()<frame>""",
    opaque="""ibis.percent_rank()<over_ties>; ibis.cume_dist()<over_ties>
        <int>.mean()<frame>
        <int>.var()<frame>""",
)
FRAMES = ["(None, 0)", "(-2, 0)", "(-1, 1)", "(0, None)", "(1, 3)", "(-3, -1)", "(-20, 5)"]
MOST_ROWS = 200_000


def make_tables(seed: int, large: bool = False) -> dict[str, pa.Table]:
    """Three tables whose columns are named for their kinds, and vary in NULLs, order and spread."""
    draw = Random(seed)

    def column(kind: str, rows: int) -> pa.Array:
        arrow_type, choices = VALUES[kind]
        choices = choices[: draw.choice([2, 5, 8, 99])]
        if large and kind in SPREAD:
            choices = choices + [SPREAD[kind](n) for n in range(rows // draw.choice([1, 1, 3, 30]))]
        if kind == "int" and draw.random() < 0.3:
            cells = draw.sample(range(rows), rows)
        else:
            cells = draw.choices(choices, k=rows)
        if draw.random() < 0.2:
            cells.sort()
        nulls = draw.choice([0, 0, 0.1, 0.1, 0.5])
        cells = [None if draw.random() < nulls else cell for cell in cells]
        return pa.array(cells, pa.int32() if kind == "int" and draw.random() < 0.3 else arrow_type)

    sizes = {"a": [40, 150, 2500], "b": [7, 30, 30, 90], "c": [0, 1, 5, 5, 20, 20, 20]}
    if large:
        sizes = {"a": [150_000], "b": [20_000, 80_000], "c": [20, 3000]}
    tables = {}
    for name, choices in sizes.items():
        rows = draw.choice(choices)
        kinds = enumerate([*EXACT, "int", "text"])
        tables[name] = pa.table({f"{kind}_{name}{i}": column(kind, rows) for i, kind in kinds})
    return tables


@dataclass(frozen=True)
class Code:
    """Source code as a tree. A part of the same `kind` can stand in for the whole."""

    kind: str
    parts: tuple[str | Code, ...]

    def __str__(self) -> str:
        return (", " if self.kind == "list" else "").join(map(str, self.parts))


def listed(items: list[Code] | list[str]) -> Code:
    return Code("list", tuple(items))


@dataclass
class Table:
    name: str
    kinds: dict[str, str]
    rows: int  # at most
    is_sorted: bool = False

    def having(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]


@dataclass
class Planner:
    """Appends assignments to `steps`. The last one gives the plan's result."""

    draw: Random
    tables: list[Table]
    steps: list[Code] = field(default_factory=list)
    columns: int = 0

    def new_name(self, kind: str) -> str:
        self.columns += 1
        return f"{kind}_{self.columns}"

    def some(self, items: list[str], most: int) -> list[str]:
        return self.draw.sample(items, min(len(items), self.draw.randint(1, most)))

    def kind_in(self, *tables: Table) -> str:
        shared = [kind for kind in EXACT if all(t.having(kind) for t in tables)]
        return self.draw.choice(shared or ["int"])

    def sort_keys(self, t: Table, names: list[str]) -> Code:
        ways = ["", "", ".desc()", ".asc(nulls_first=True)"]
        return Code(
            "keys", (f"[{', '.join(f'{t.name}.{n}{self.draw.choice(ways)}' for n in names)}]",)
        )

    def total_order(self, t: Table) -> Code:
        return self.sort_keys(t, self.draw.sample(t.having(*EXACT), len(t.having(*EXACT))))

    def value(self, t: Table, kind: str, depth: int = 2) -> Code:
        names = t.having(kind)
        if names and (depth <= 0 or self.draw.random() < 0.55):
            return Code(kind, (f"{t.name}.{self.draw.choice(names)}",))
        if depth > -2:
            return self.fill(t, SCALARS, kind, depth - 1)
        # A constant that depends on the table, since ibis has no aggregates of a scalar.
        column = f"{t.name}.{self.draw.choice(list(t.kinds))}"
        first, second = self.draw.choices(LITERALS[kind], k=2)
        cast = ".cast('decimal(12, 2)')" if kind == "money" else ""
        return Code(kind, (f"{column}.isnull().ifelse({first}, {second}){cast}",))

    def fill(self, t: Table, table_of_forms: dict[str, list[str]], kind: str, depth: int) -> Code:
        choices = table_of_forms.get(kind, []) * 2 + (
            table_of_forms["any"] if kind in EXACT else []
        )
        form = (
            self.draw.choice(choices).replace("S>", f"{kind}>").replace("T>", f"{self.kind_in(t)}>")
        )
        pieces = re.split(r"<([=?\w]+)>", form)
        return Code(
            kind, tuple(self.slot(t, p, depth) if i % 2 else p for i, p in enumerate(pieces))
        )

    def slot(self, t: Table, name: str, depth: int) -> str | Code:
        exact = t.having(*EXACT)
        match name:
            case "t":
                return t.name
            case "?":
                return (
                    Code("where", ("where=", self.value(t, "bool", 1)))
                    if self.draw.random() < 0.3
                    else ""
                )
            case "order":
                return self.total_order(t)
            case "ties":
                return self.sort_keys(t, self.some(exact, 2))
            case "keys":
                return f"group_by={self.some(exact, 2)[self.draw.random() < 0.3 :]}"
            case "over" | "over_ties" | "frame":
                keys, order = (
                    self.slot(t, part, 0)
                    for part in ("keys", "ties" if "ties" in name else "order")
                )
                frame = f", rows={self.slot(t, 'rows', 0)}" if name == "frame" else ""
                return f".over({keys}, order_by={order}{frame})"
            case "rows":
                return self.draw.choice(FRAMES)
        return (
            self.draw.choice(LITERALS[name[1:]]) if name[0] == "=" else self.value(t, name, depth)
        )

    def named(
        self, t: Table, table_of_forms: dict[str, list[str]], most: int
    ) -> tuple[Code, dict[str, str]]:
        kinds = self.draw.choices([*EXACT, "int", "int", "opaque"], k=self.draw.randint(1, most))
        names = {self.new_name(kind): kind for kind in kinds}
        items = [
            Code("named", (f"{n}=", self.fill(t, table_of_forms, k, 1))) for n, k in names.items()
        ]
        return listed(items), names

    def add(
        self, t: Table, *parts: str | Code, kinds: dict[str, str] | None = None, rows: int = 0
    ) -> Table:
        result = Table(f"t{len(self.steps)}", kinds or t.kinds, rows or t.rows)
        self.steps.append(
            Code("step", (f"{result.name} = ", Code("table", (Code("table", (t.name,)), *parts))))
        )
        self.tables.append(result)
        return result

    def keep(self, t: Table, names: list[str]) -> Table:
        if names == list(t.kinds):
            return t
        return self.add(
            t,
            ".select(",
            listed([repr(n) for n in names]),
            ")",
            kinds={n: t.kinds[n] for n in names},
        )

    def exact(self, t: Table, most: int = 99) -> Table:
        names = t.having(*EXACT)
        return self.keep(t, names if len(names) <= most else self.some(names, most))

    def other(self, most_rows: int) -> Table:
        """Renamed columns of an earlier table, so that parts of the plan are shared."""
        small = [t for t in self.tables if t.rows <= most_rows and t.having(*EXACT)]
        t = self.draw.choice(small or [self.tables[2]])
        if self.draw.random() < 0.4:
            t = self.draw.choice([self.filter, self.aggregate, self.distinct])(t)
        names = {self.new_name(t.kinds[old]): old for old in self.some(t.having(*EXACT), 6)}
        items = listed([f"{new}={old!r}" for new, old in names.items()])
        return self.add(
            t, ".select(", items, ")", kinds={n: t.kinds[old] for n, old in names.items()}
        )

    # The verbs. Each gives a table with at least one exact column.

    def filter(self, t: Table) -> Table:
        tests = [self.fill(t, SCALARS, "bool", 1) for _ in range(self.draw.choice([1, 1, 1, 2]))]
        return self.add(t, ".filter(", listed(tests), ")")

    def mutate(self, t: Table) -> Table:
        if self.draw.random() < 0.2:
            name = self.draw.choice(t.having(*EXACT))
            return self.add(t, f".mutate({name}=", self.fill(t, SCALARS, t.kinds[name], 1), ")")
        items, kinds = self.named(t, SCALARS, 3)
        return self.add(t, ".mutate(", items, ")", kinds=t.kinds | kinds)

    def select(self, t: Table) -> Table:
        return self.keep(
            t, list(dict.fromkeys(self.some(t.having(*EXACT), 2) + self.some(list(t.kinds), 4)))
        )

    def distinct(self, t: Table) -> Table:
        return self.add(self.exact(t, 3), ".distinct()")

    def drop_null(self, t: Table) -> Table:
        return self.add(
            t,
            f".drop_null({self.some(list(t.kinds), 2)}, how={self.draw.choice(['any', 'all'])!r})",
        )

    def aggregate(self, t: Table) -> Table:
        keys = self.some(t.having(*EXACT), 3)[self.draw.random() < 0.25 :]
        items, kinds = self.named(t, AGGREGATES, 3)
        count = self.new_name("int")
        kinds = {key: t.kinds[key] for key in keys} | kinds | {count: "int"}
        grouping = f".group_by({keys})" if keys else ""
        if keys and self.draw.random() < 0.15:
            grouping += f".having({t.name}.count() > 1)"
        return self.add(t, f"{grouping}.agg(", items, f", {count}={t.name}.count())", kinds=kinds)

    def window(self, t: Table) -> Table:
        t = self.exact(t)
        if self.draw.random() < 0.2:
            return self.add(t, ".filter(", self.fill(t, WINDOWS, "int", 0), " < 2)")
        items, kinds = self.named(t, WINDOWS, 1)  # two could number equal rows differently
        return self.add(t, ".mutate(", items, ")", kinds=t.kinds | kinds)

    def sort(self, t: Table) -> Table:
        t = self.exact(t)
        limit = self.draw.choice(["", ".limit(1)", ".limit(10)", ".limit(25, offset=3)"])
        result = self.add(t, ".order_by(", self.total_order(t), f"){limit}")
        result.is_sorted = True
        return result

    def unnest(self, t: Table) -> Table:
        name = self.new_name("text")
        parts = (f".mutate({name}=", self.value(t, "text", 1), ".split(' ').unnest())")
        return self.add(t, *parts, kinds=t.kinds | {name: "text"}, rows=t.rows * 3)

    def across(self, left: Table, right: Table, tests: list[str]) -> Code:
        kind = self.kind_in(left, right)
        a, b = (self.value(t, kind, self.draw.choice([0, 0, 1])) for t in (left, right))
        test = self.draw.choice(tests)
        if test == ".identical_to" and kind == "bool":
            test = " == "
        return Code("test", (a, test, "(", b, ")"))

    def join(self, t: Table) -> Table:
        right = self.other(MOST_ROWS // (t.rows + 1))
        how = self.draw.choice(
            ["inner", "inner", "inner", "left", "left", "right", "outer", "semi", "anti"]
        )
        tests = [self.across(t, right, [" == "] * 8 + [".identical_to", " < "])]
        if self.draw.random() < 0.4:
            tests.append(self.across(t, right, [" == ", " == ", " >= ", " != "]))
        if self.draw.random() < 0.2:
            tests.append(self.fill(self.draw.choice([t, right]), SCALARS, "bool", 0))
        parts = (
            f".join({right.name}, [",
            listed(tests),
            f"], how={how!r}).select(ibis.selectors.all())",
        )
        if how in {"semi", "anti"}:
            return self.add(t, *parts)
        return self.add(
            t, *parts, kinds=t.kinds | right.kinds, rows=(t.rows + 1) * (right.rows + 1)
        )

    def join_by_name(self, t: Table) -> Table:
        right = self.other(MOST_ROWS // (t.rows + 1))
        kind = self.kind_in(t, right)
        if not (t.having(kind) and right.having(kind)):
            return t
        key, old = self.draw.choice(t.having(kind)), self.draw.choice(right.having(kind))
        how = self.draw.choice(["inner", "inner", "left", "right", "outer"])
        kinds = t.kinds | {name: k for name, k in right.kinds.items() if name != old}
        if how != "inner":
            kinds[f"{key}_right"] = kind
        call = f".join({right.name}.rename({key}={old!r}), {key!r}, how={how!r})"
        return self.add(
            t,
            call,
            ".select(ibis.selectors.all())",
            kinds=kinds,
            rows=(t.rows + 1) * (right.rows + 1),
        )

    def asof_join(self, t: Table) -> Table:
        right = self.exact(self.other(MOST_ROWS))
        kind = self.kind_in(t, right)
        if kind in {"bool", "text", "float"} or not (t.having(kind) and right.having(kind)):
            return t
        on = self.draw.choice(right.having(kind))
        right = self.keep(right, [on])  # rows that tie on it are then alike
        left, sign = self.draw.choice(t.having(kind)), self.draw.choice([">=", "<", "<="])
        test = f"{t.name}.{left} {sign} {right.name}.{on}"
        return self.add(
            t,
            f".asof_join({right.name}, {test}).select(ibis.selectors.all())",
            kinds=t.kinds | right.kinds,
        )

    def subquery(self, t: Table) -> Table:
        right = self.add(self.other(MOST_ROWS // (t.rows + 1)), ".view()")
        kind = self.kind_in(t, right)
        value, inner = self.value(t, kind, 0), self.value(right, kind, 0)
        link = self.across(right, t, [" == ", " == ", " > "])
        test = self.draw.choice(
            [
                (value, ".isin(", inner, ")"),
                (value, ".notin(", inner, ")"),
                (value, " >= ", inner, ".max().as_scalar()"),
                ("(", link, ").any()"),
                ("~(", link, ").any()"),
                (f"{right.name}.filter(", link, ").count().as_scalar() < 2"),
            ]
        )
        if self.draw.random() < 0.6:
            return self.add(t, ".filter(", *test, ")")
        name = self.new_name("bool")
        return self.add(t, f".mutate({name}=", *test, ")", kinds=t.kinds | {name: "bool"})

    def combine(self, t: Table) -> Table:
        t = self.exact(t, 3)
        right = self.other(MOST_ROWS)
        items = [Code("named", (f"{n}=", self.value(right, k, 0))) for n, k in t.kinds.items()]
        right = self.add(right, ".select(", listed(items), ")", kinds=t.kinds)
        verb = self.draw.choice(["union", "union", "intersect", "difference"])
        wide = {"int": "int64", "key": "int64", "money": "decimal(20, 2)"}
        cast = f".cast({ {n: wide[k] for n, k in t.kinds.items() if k in wide} })"
        distinct = self.draw.random() < 0.5
        return self.add(
            t, f"{cast}.{verb}({right.name}{cast}, distinct={distinct})", rows=t.rows + right.rows
        )


VERBS = {
    Planner.filter: 6,
    Planner.mutate: 4,
    Planner.select: 2,
    Planner.distinct: 1,
    Planner.drop_null: 1,
    Planner.aggregate: 4,
    Planner.window: 3,
    Planner.sort: 2,
    Planner.unnest: 1,
    Planner.join: 5,
    Planner.join_by_name: 3,
    Planner.asof_join: 1,
    Planner.subquery: 3,
    Planner.combine: 2,
}


def make_plan(seed: int, tables: dict[str, pa.Table]) -> tuple[Code, bool]:
    """A program that sets `result`, and whether the order of its rows is defined."""
    draw = Random(seed)
    # Large tables join on values that seldom repeat, so they count as small ones.
    sources = [
        Table(
            name,
            {column: column.split("_")[0] for column in table.column_names},
            len(table) if len(table) < 3000 else 30,
        )
        for name, table in tables.items()
    ]
    planner = Planner(draw, sources)
    t = draw.choice([sources[0]] * 5 + sources)
    for verb in draw.choices(list(VERBS), list(VERBS.values()), k=draw.randint(1, 6)):
        t = verb(planner, t)
    lines = [part for step in planner.steps for part in (step, "\n")]
    return Code("plan", (*lines, f"result = {t.name}")), t.is_sorted

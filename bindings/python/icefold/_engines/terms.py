"""Turns terms into ibis's values, by the table of rules."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from ..expr import datatypes as types
from ..expr.datatypes import DataType
from .checked import Term
from .dialects import REFUSED_BY_IBIS, Dialect, Value, cast, ibis, is_plain_name, ops

# SQL repeats what a plan shares, and so do the rules that guard an argument.
_MOST_OPERATIONS = 2000

Rule = Callable[["Call"], Value]
_RULES: dict[str, Rule] = {}
_TYPED: set[str] = set()

# Functions that only move or compare their arguments.
_MOVERS = frozenset(
    "array cases coalesce eq ge getitem greatest gt identical_to isin isnull le least lt ne "
    "notnull struct count nunique nunique_rows min max first last arbitrary argmin argmax mode "
    "collect lag lead nth".split()
)
# Functions that put their boolean arguments where any expression can stand without brackets.
_CONNECTIVES = frozenset({"and", "or", "not", "cases", "coalesce", "cast"})


def rule(names: str, *, typed: bool = False) -> Callable[[Rule], Rule]:
    """Registers the rule of some functions. Unless `typed`, a number is cast to its type."""

    def register(function: Rule) -> Rule:
        _RULES.update(dict.fromkeys(names.split(), function))
        _TYPED.update(names.split() if typed else ())
        return function

    return register


class Scope:
    """What terms are translated against: the values of their columns."""

    def __init__(self, dialect: Dialect, columns: Sequence[Value], relation: Any = None) -> None:
        self.dialect, self.columns, self.relation = dialect, columns, relation
        self.known: dict[Term, Value] = {}
        self.parameters: dict[int, Value] = {}
        self.is_join = False
        self._weights: dict[Any, tuple[int, int]] = {}

    def value(self, term: Term) -> Value:
        """The term, in the carrier of its type. Raises NoFaithfulFormError."""
        if term not in self.known:
            self.known[term] = self._translate(term)
        return self.known[term]

    def _translate(self, term: Term) -> Value:
        if term.kind == "column":
            return self.columns[term.index]
        if term.kind == "parameter":
            return self.parameters[term.index]
        if term.kind == "constant":
            return constant(self.dialect, term.type, term.value)
        call = Call(self, term)
        try:
            value = call.result(_RULES.get(term.function, Call.refuse)(call))
        except REFUSED_BY_IBIS:
            call.refuse()
        size, draws = self._weigh(value.op())
        if size > _MOST_OPERATIONS or draws > term.draws:
            call.refuse()
        return value

    def _weigh(self, op: Any) -> tuple[int, int]:
        """The operations in a value as a tree, and how many of them draw random numbers."""
        if op not in self._weights:
            below = [self._weigh(c) for c in op.__children__ if isinstance(c, ops.Value)]
            draws = isinstance(op, ops.RandomScalar | ops.RandomUUID)
            self._weights[op] = 1 + sum(w[0] for w in below), draws + sum(w[1] for w in below)
        return self._weights[op]


class Call:
    """What a rule sees of a call. Its items are the translated arguments."""

    def __init__(self, scope: Scope, term: Term) -> None:
        self.scope, self.term, self.dialect = scope, term, scope.dialect
        self.name, self.type = term.function, term.type
        self.types = [arg.type for arg in term.args]
        self.on_duckdb, self.on_spark = self.dialect.is_duckdb, self.dialect.is_spark
        if self.name not in _MOVERS:
            self.need(not any(map(self.dialect.is_opaque, [self.type, *self.types])))

    def __len__(self) -> int:
        return len(self.term.args)

    def __getitem__(self, position: int) -> Value:
        arg = self.term.args[position]
        value = self.scope.value(arg)
        # ibis leaves out brackets that a test needs as an operand.
        is_test = arg.type.is_boolean() and arg.kind == "call"
        return cast(value, "boolean") if is_test and self.name not in _CONNECTIVES else value

    def __iter__(self) -> Iterator[Value]:
        return map(self.__getitem__, range(len(self)))

    @property
    def dtype(self) -> Any:
        """The result's carrier, as ibis's type."""
        return self.dialect.dtype(self.type)

    def result(self, value: Value) -> Value:
        """A rule's value in the result's type."""
        is_typed = self.name in _TYPED and not self.type.is_decimal()
        if value.type().is_numeric() and not is_typed:
            return cast(value, self.dtype)
        return value if value.type() == self.dtype else cast(value, self.dtype)

    def refuse(self) -> NoReturn:
        """Says that the call has no translation."""
        gives = f" to {self.type}" if "cast" in self.name else ""
        raise self.dialect.refusal(f"{self.name}({', '.join(map(str, self.types))}){gives}")

    def need(self, condition: object) -> None:
        """Refuses unless a condition holds."""
        if not condition:
            self.refuse()

    def native(self, name: str, *args: Value, gives: Any = None) -> Value:
        """Calls a function of DuckDB or Spark: "name", or "DuckDB's|Spark's", "" for none."""
        name = name.split("|")[-1 if self.on_spark else 0]
        self.need(name and self.dialect.is_known)
        return self.dialect.native(name, self.dtype if gives is None else gives, *args)

    def failing(self, condition: Value, message: str, value: Value) -> Value:
        """A value, or an error on the rows where a condition holds."""
        failure = self.dialect.failure(f"{self.name}: {message}", value.type())
        return ibis.ifelse(condition, failure, value)

    def floor_quotient(self, left: Value, right: Value) -> Value:
        """Divides integers exactly and rounds down. The divisor is not 0."""
        if isinstance(right, int) and right == 1:
            return left
        if not self.dialect.is_known:
            return left // right
        quotient = self.native("divide|div", left, right, gives="int64")
        is_known_positive = isinstance(right, int) and right > 0
        rest = left % right
        is_above = rest < 0 if is_known_positive else (rest != 0) & ((left < 0) != (right < 0))
        return quotient - is_above.ifelse(1, 0)

    def castable(self, whole: Value) -> Value:
        """A float that is to become an integer. Spark would take 2^63 for the largest int64."""
        if not self.on_spark or not whole.type().is_floating():
            return whole
        return ibis.ifelse(whole == real(2.0**63), real(math.inf), whole)

    def unless_null(self, value: Value, *positions: int) -> Value:
        """A value, or NULL where one of these arguments is."""
        for position in positions:
            if self.term.args[position].value is None:
                value = ibis.ifelse(is_null(self.dialect, self[position]), None, value)
        return value

    def operands(self) -> list[Value]:
        """The arguments of an operator, where a number takes its type from the other side."""
        values = list(self)
        for i, (arg, value) in enumerate(zip(self.term.args, values, strict=True)):
            is_wide = str(value.type()) in {"int64", "float64"}
            others_vary = all(other.reads for other in self.term.args if other is not arg)
            if arg.value is not None and is_wide and others_vary and len(set(self.term.args)) > 1:
                bare = value.op().arg
                values[i] = bare.to_expr() if bare.dtype == value.type() else value
        return values

    def integer(self, position: int) -> int | None:
        """An argument that is a constant integer or count of ticks, else None."""
        value = self.term.args[position].value
        return None if value is None else int(value)

    def text(self, position: int) -> str:
        """An argument that must be constant text."""
        value = self.term.args[position].value
        return value if isinstance(value, str) else self.refuse()


def is_null(dialect: Dialect, value: Value) -> Value:
    """For Spark, ibis would take NaN for NULL."""
    if dialect.is_spark and value.type().is_floating():
        return dialect.native("isnull", "boolean", value)
    return value.isnull()


def real(number: float, dtype: Any = "float64") -> Value:
    """A float. Engines read a numeral as a decimal, which is exact only for a short one."""
    text = repr(number)
    if math.isfinite(number) and len(text) <= 16 and text != "-0.0":
        return cast(ibis.literal(number, "float64"), dtype)
    return cast(ibis.literal(text.replace("inf", "Infinity").replace("nan", "NaN")), dtype)


def text_literal(dialect: Dialect, text: str | dict[str, str]) -> Value:
    """Text, kept from a parser that stops at NUL, and from Spark, which fills in ${name}."""
    if not isinstance(text, str):
        text = bytes.fromhex(text["hex"]).decode()
    for mark in ("\0", "${") if dialect.is_spark else ("\0",):
        if mark in text:
            first = dialect.native("chr", "string", ord(mark[0]))
            head, *rest = text.split(mark)
            parts = [p for part in rest for p in (first, text_literal(dialect, mark[1:] + part))]
            return dialect.native("concat", "string", text_literal(dialect, head), *parts)
    return ibis.literal(text, "string")


def constant(dialect: Dialect, kind: DataType, value: Any) -> Value:
    """A constant, from its value in the JSON."""
    dtype = dialect.dtype(kind)
    if value is None:
        return ibis.null(dtype)
    if kind.is_boolean():
        return ibis.literal(value)
    if kind.is_string():
        return text_literal(dialect, value)
    if kind.is_binary():
        return ibis.literal(bytes.fromhex(value["hex"]))
    if kind.is_floating():
        return real(float(value), dtype)
    if isinstance(kind, types.Decimal):
        digits = value.lstrip("-").rjust(kind.scale + 1, "0")
        point = len(digits) - kind.scale
        text = f"{'-' * value.startswith('-')}{digits[:point]}.{digits[point:]}"
        return cast(ibis.literal(text.rstrip(".")), dtype)
    if kind.is_integer() or kind.is_interval():
        count = sum(map(int, value)) if isinstance(value, list) else int(value)
        return cast(ibis.literal(count, "int64" if count < 2**63 else "uint64"), dtype)
    if isinstance(kind, types.Array):
        items = [constant(dialect, kind.value_type, item) for item in value]
        return ops.Array(items).to_expr() if items else cast(ibis.literal([], dtype), dtype)
    if isinstance(kind, types.Struct) and all(map(is_plain_name, kind.names)):
        fields = [constant(dialect, *pair) for pair in zip(kind.types, value, strict=True)]
        return ops.StructColumn(kind.names, fields).to_expr()
    if kind.is_temporal() and not dialect.is_opaque(kind):
        return _moment(dialect, kind, int(value))
    raise dialect.refusal(f"a constant of type {kind}")


def _moment(dialect: Dialect, kind: DataType, ticks: int) -> Value:
    scale = kind.scale if isinstance(kind, types.Timestamp) else 6
    micros = ticks * (86_400_000_000 if kind.is_date() else 10 ** (6 - scale))
    try:
        moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(microseconds=micros)  # noqa: DTZ001
    except OverflowError:
        raise dialect.refusal(f"a {kind} outside the years 1 to 9999") from None
    if kind.is_date():
        return ibis.literal(moment.date())
    if not dialect.is_known:
        return ibis.literal(moment.time() if kind.is_time() else moment)
    text = str(moment.time() if kind.is_time() else moment)
    return cast(ibis.literal(text), dialect.dtype(kind))

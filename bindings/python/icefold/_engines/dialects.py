"""What differs between engines: the types that they hold, and how their functions are named."""

from __future__ import annotations

import functools
import inspect
import re
from typing import Any

from .. import _arrow
from .._errors import UnsupportedError
from ..expr import datatypes as types
from ..expr.datatypes import DataType, spelled

ibis = _arrow.require("ibis", "ibis-framework")
ops = _arrow.require("ibis.expr.operations", "ibis-framework")

Value = Any  # one of ibis's expressions
Relation = Any  # one of its operations that give tables

REFUSED_BY_IBIS = (ibis.common.exceptions.IbisError, ibis.common.annotations.ValidationError)


class NoFaithfulFormError(UnsupportedError):
    """An engine's SQL cannot say something with Icefold's meaning."""


class Dialect:
    """Any of ibis's backends. Only operations that ibis itself has are used."""

    _held_as_text: frozenset[str] = frozenset()
    _widened: tuple[tuple[str, str], ...] = ()

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_duckdb, self.is_spark = isinstance(self, DuckDB), isinstance(self, Spark)
        self.is_known = self.is_duckdb or self.is_spark

    def refusal(self, what: str) -> NoFaithfulFormError:
        """The error that names what cannot be translated."""
        return NoFaithfulFormError(f"{what} has no faithful translation for {self.name}")

    def carrier(self, kind: DataType) -> DataType:
        """The type in which the engine holds values of a type. Icefold casts between the two.

        An interval is a count of its unit, and an instant is a timestamp in UTC.
        """
        if isinstance(kind, types.Array) and not kind.value_type.is_null():
            return types.Array(self.carrier(kind.value_type))
        if isinstance(kind, types.Map):
            return types.Map(self.carrier(kind.key_type), self.carrier(kind.value_type))
        if isinstance(kind, types.Struct):
            return types.Struct({name: self.carrier(of) for name, of in kind.fields.items()})
        if kind.is_array() or str(kind) == "interval":
            raise self.refusal(f"the type {kind}")
        if kind.is_interval() or kind.is_null():
            return spelled("int64")
        if isinstance(kind, types.Timestamp):
            kind = spelled("timestamp(9)" if kind.scale > 6 else "timestamp")
        if str(kind) in self._held_as_text:
            return spelled("string")
        return spelled(dict(self._widened).get(str(kind), str(kind)))

    def dtype(self, kind: DataType) -> Any:
        """The carrier as ibis's type."""
        return ibis_type(self.carrier(kind))

    def is_opaque(self, kind: DataType) -> bool:
        """Whether values of this type can only be moved and compared."""
        fine = isinstance(kind, types.Timestamp) and kind.scale > 6
        return fine or str(kind) in {*self._held_as_text, "time(9)", "uint64"}

    def entering(self, value: Value, kind: DataType) -> Value:
        """A column of one of the engine's own tables, in its carrier."""
        if kind.is_interval():
            if not self.is_known or str(kind) != "interval('us')":
                raise self.refusal(f"a stored column of type {kind}")
            return self.micros(ops.TimestampAdd(self.at_micros(ibis.literal(0)), value).to_expr())
        return value.cast(self.dtype(kind))

    def leaving(self, value: Value, kind: DataType) -> Value:
        """A column of a result that stays in the engine, in the engine's nearest type."""
        if kind.is_interval():
            return self.span(value, str(kind).split("'")[1])
        return value.cast(ibis_type(kind)) if kind.is_timestamp() else value

    def span(self, count: Value, unit: str) -> Value:
        """An interval."""
        if unit == "ns":
            raise self.refusal("an interval in nanoseconds")
        return count.as_interval(unit)

    def native(self, name: str, result: Any, *args: Value, reduces: bool = False) -> Value:
        """Calls one of the engine's own functions."""
        if not self.is_known:
            raise self.refusal(name)
        values = [arg if isinstance(arg, ibis.Expr) else ibis.literal(arg) for arg in args]
        signature = tuple(value.type() for value in values)
        return _builtin(name, signature, ibis.dtype(result), reduces)(*values)

    def failure(self, message: str | Value, result: Any) -> Value:
        """A value that is an error to compute."""
        return self.native("raise_error" if self.is_spark else "error", result, message)

    def micros(self, moment: Value) -> Value:
        """The microseconds since 1970 of a timestamp."""
        return self.native("unix_micros" if self.is_spark else "epoch_us", "int64", moment)

    def at_micros(self, count: Value) -> Value:
        """The timestamp that many microseconds after 1970."""
        name = "timestamp_micros" if self.is_spark else "make_timestamp"
        return self.native(name, "timestamp", count)

    def row_id(self) -> Value:
        """A number for each row, which rises in the order in which the engine has the rows."""
        return ops.WindowFunction(ops.RowNumber()).to_expr()


class DuckDB(Dialect):
    """DuckDB, whose meanings are nearly always Icefold's."""

    def entering(self, value: Value, kind: DataType) -> Value:
        """Does not rest on the session's time zone."""
        if isinstance(kind, types.Timestamp) and kind.timezone:
            return self.native("timezone", "timestamp", "UTC", value)
        return super().entering(value, kind)

    def leaving(self, value: Value, kind: DataType) -> Value:
        """Does not rest on the session's time zone."""
        if isinstance(kind, types.Timestamp) and kind.timezone:
            return self.native("timezone", ibis_type(kind), "UTC", value)
        return super().leaving(value, kind)


class Spark(Dialect):
    """Spark 4, in ANSI mode and in UTC."""

    _held_as_text = frozenset({"time", "time(9)", "timestamp(9)"})
    _widened = (
        ("uint8", "int16"),
        ("uint16", "int32"),
        ("uint32", "int64"),
        ("uint64", "decimal(20, 0)"),
    )

    def __init__(self, name: str) -> None:
        super().__init__(name)
        if ibis.options.pyspark is None:  # ibis's compiler reads what only its backend would set
            ibis.options.pyspark = type(
                "Options", (ibis.config.Config,), {"treat_nan_as_null": False}
            )()
        if ibis.options.pyspark.treat_nan_as_null:
            raise self.refusal("NaN, under ibis's option treat_nan_as_null,")

    def entering(self, value: Value, kind: DataType) -> Value:
        """Spark has two kinds of timestamp, which ibis does not tell apart."""
        if "timestamp" in str(kind):
            return cast(value, self.dtype(kind))
        if str(kind) == "interval('M')":
            # The sum has both fields, even if the column has only one.
            value = self.native("try_add", value.type(), value, self.span(ibis.literal(0), "M"))
            years, months = (self.native("date_part", "int32", n, value) for n in ("YEAR", "MONTH"))
            return cast(years * 12 + months, "int64")
        return super().entering(value, kind)

    def leaving(self, value: Value, kind: DataType) -> Value:
        """Timestamps stay as they are."""
        return super().leaving(value, kind) if kind.is_interval() else value

    def span(self, count: Value, unit: str) -> Value:
        """Months make one kind of interval, and all shorter units the other."""
        result = f"interval('{unit}')"
        if unit in {"M", "D"}:
            args = (0, count) if unit == "M" else (count,)
            name = "make_ym_interval" if unit == "M" else "make_dt_interval"
            return self.native(name, result, *args)
        if unit == "ns":
            return super().span(count, unit)
        micros = cast(count, "int64") * {"s": 10**6, "ms": 10**3, "us": 1}[unit]
        return self.at_micros(micros) - self.at_micros(ibis.literal(0))

    def native(self, name: str, result: Any, *args: Value, reduces: bool = False) -> Value:
        """The blank keeps sqlglot from knowing the name, and so from rewriting the call."""
        return super().native(f"{name} ", result, *args, reduces=reduces)

    def row_id(self) -> Value:
        """Unlike a window, this leaves the rows in their partitions."""
        return self.native("monotonically_increasing_id", "int64")


def named(name: str) -> Dialect:
    """The dialect of one of ibis's backends."""
    name = "pyspark" if name == "spark" else name
    return {"duckdb": DuckDB, "pyspark": Spark}.get(name, Dialect)(name)


def cast(value: Value, dtype: Any) -> Value:
    """A cast that is written even where ibis thinks that the value has the type."""
    return ops.Cast(value, dtype).to_expr()


def is_plain_name(name: str) -> bool:
    """Whether every engine reads a name as it is."""
    return re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,48}", name) is not None


@functools.lru_cache(maxsize=1024)
def ibis_type(kind: DataType) -> Any:
    """A type as ibis has it."""
    module = ibis.expr.datatypes
    if isinstance(kind, types.Array):
        return module.Array(ibis_type(kind.value_type))
    if isinstance(kind, types.Map):
        return module.Map(ibis_type(kind.key_type), ibis_type(kind.value_type))
    if isinstance(kind, types.Struct):
        return module.Struct({name: ibis_type(of) for name, of in kind.fields.items()})
    if kind.is_time() or str(kind) == "interval":
        return module.time if kind.is_time() else module.Interval("ns")
    return ibis.dtype(str(kind))


@functools.lru_cache(maxsize=1024)
def _builtin(name: str, signature: tuple[Any, ...], result: Any, reduces: bool) -> Any:
    def function() -> None: ...

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(f"arg{i}", kind) for i in range(len(signature))]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    family = ibis.udf.agg if reduces else ibis.udf.scalar
    return family.builtin(function, name=name, signature=(signature, result))

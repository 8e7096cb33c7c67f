"""Top-level functions: literals, constructors, and readers on the default connection."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ._connection import Paths, get_backend
from ._deferred import Deferred
from ._errors import WrongTypeError
from ._expr import alias, bind_one, call, operand, per_row, structured
from ._methods.operators import flat_branches
from ._methods.times import interval_of

if TYPE_CHECKING:
    from ._schema import Schema
    from ._table import Table
    from ._value import Value
    from .expr.datatypes import DataType


def read_csv(paths: Paths, /, **options: Any) -> Table:
    """`Connection.read_csv`, on the default connection."""
    return get_backend().read_csv(paths, **options)


def read_json(paths: Paths, /, **options: Any) -> Table:
    """`Connection.read_json`, on the default connection."""
    return get_backend().read_json(paths, **options)


def read_parquet(paths: Paths, /, **options: Any) -> Table:
    """`Connection.read_parquet`, on the default connection."""
    return get_backend().read_parquet(paths, **options)


def memtable(data: Any, /, *, columns: Iterable[str] | None = None, schema: Any = None) -> Table:
    """`Connection.memtable`, on the default connection."""
    return get_backend().memtable(data, columns=columns, schema=schema)


def literal(value: Any, type: Any = None) -> Value:
    """A Python value as a scalar, converted to `type` if that is given."""
    result: Any = operand(value)
    if isinstance(value, dict) and type is not None and str(type).startswith("struct"):
        result = struct(value)
    return _typed(result, type)


def infer_dtype(value: Any) -> DataType:
    """The type that a Python value has as a literal."""
    return literal(value).type()


def infer_schema(data: Any, /) -> Schema:
    """The schema that data has as a `memtable`."""
    return memtable(data).schema()


def _typed(value: Value, kind: Any) -> Value:
    return value if kind is None else value.cast(kind)


def null(type: Any = None, /) -> Value:
    """NULL, of a type if that is given."""
    return literal(None, type)


def array(values: Iterable[Any], /, *, type: Any = None) -> Value:
    """A list of values."""
    return _typed(call("array", *values), type)


def struct(value: Mapping[str, Any] | Iterable[tuple[str, Any]], *, type: Any = None) -> Value:
    """A struct of named values."""
    return _typed(structured("struct", *(alias(*pair) for pair in dict(value).items())), type)


def map(keys: Any, values: Any = None, /) -> Value:
    """A map, from a mapping or from a list of keys and a list of values."""
    return literal(keys) if values is None else call("map_from", keys, values)


def range(start: Any, stop: Any = None, step: Any = 1) -> Value:
    """A list of integers or timestamps, as Python's `range` gives them."""
    return call("range", *((0, start) if stop is None else (start, stop)), step)


def date(value_or_year: Any, month: Any = None, day: Any = None, /) -> Value:
    """A date, from its parts, its text or a timestamp."""
    if month is None and day is None:
        return literal(value_or_year, "date")
    return call("date_from", value_or_year, month, day)


def time(value_or_hour: Any, minute: Any = None, second: Any = None, /) -> Value:
    """A time of day, from its parts or its text."""
    if minute is None and second is None:
        return literal(value_or_hour, "time")
    return call("time_from", value_or_hour, minute, 0 if second is None else second)


def timestamp(value_or_year: Any, /, *parts: Any, timezone: str | None = None) -> Value:
    """A timestamp, from its text or from a year, month, day, hour, minute and second.

    With `timezone`, a value without a zone of its own is the wall time there.
    """
    value = value_or_year
    if parts:
        value = call("timestamp_from", value, *parts, *[0] * (5 - len(parts)))
    elif isinstance(value, int | float):
        raise WrongTypeError("for a count since 1970, use literal(n).as_timestamp(unit)")
    elif isinstance(value, str) and any(sign in value[10:] for sign in "Z+-"):
        value = literal(value, "timestamp('UTC')")
        return value if timezone is None else value.cast(f"timestamp('{timezone}')")
    elif isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return literal(value, timezone and f"timestamp('{timezone}')")
    wall_time = literal(value, "timestamp")
    return wall_time if timezone is None else wall_time.from_local(timezone)


def interval(value: Any = None, unit: str = "s", **parts: Any) -> Value:
    """An interval: `interval(3, "D")`, `interval(days=1, hours=12)`, or from a timedelta."""
    if value is None:
        return interval_of(parts)
    if parts:
        raise WrongTypeError("interval takes a value or its parts, not both")
    if isinstance(value, datetime.timedelta):
        return literal(value)
    return call("as_interval", value, unit)


def now() -> Value:
    """The instant at which the query starts, in UTC."""
    return call("now")


def today() -> Value:
    """The day on which the query starts, in UTC."""
    return call("today")


def random() -> Value:
    """A random float from 0 up to 1, for each row."""
    return per_row("random")


def uuid(value: Any = None, /) -> Value:
    """A random UUID for each row, or the given one, as text."""
    return per_row("uuid") if value is None else literal(str(value))


def ifelse(condition: Any, true_expr: Any, false_expr: Any, /) -> Value:
    """Chooses by a condition. NULL counts as false."""
    return call("ifelse", condition, true_expr, false_expr)


def cases(*branches: tuple[Any, Any], else_: Any = None) -> Value:
    """The result of the first `(condition, result)` whose condition is true."""
    return call("cases", *flat_branches(branches), else_)


def coalesce(arg: Any, /, *args: Any) -> Value:
    """The first of the values that is not NULL."""
    return call("coalesce", arg, *args)


def least(arg: Any, /, *args: Any) -> Value:
    """The least of the values that are not NULL."""
    return call("least", arg, *args)


def greatest(arg: Any, /, *args: Any) -> Value:
    """The greatest of the values that are not NULL."""
    return call("greatest", arg, *args)


def _balanced(name: str, values: tuple[Any, ...], empty: bool) -> Value:
    """A tree and not a chain, so that thousands of predicates stay shallow."""
    if len(values) < 2:
        return literal(values[0] if values else empty)
    # A few are chained from the left, which gives the column the name that it has in ibis.
    cut = len(values) - 1 if len(values) <= 8 else len(values) // 2
    return call(name, _balanced(name, values[:cut], empty), _balanced(name, values[cut:], empty))


def and_(*predicates: Any) -> Value:
    """Whether all the predicates are true."""
    return _balanced("and", predicates, True)


def or_(*predicates: Any) -> Value:
    """Whether any of the predicates is true."""
    return _balanced("or", predicates, False)


def union(table: Table, /, *rest: Table, distinct: bool = False) -> Table:
    """`Table.union`, of one table or more."""
    return table._combine("union", rest, distinct)


def intersect(table: Table, /, *rest: Table, distinct: bool = True) -> Table:
    """`Table.intersect`, of one table or more."""
    return table._combine("intersect", rest, distinct)


def difference(table: Table, /, *rest: Table, distinct: bool = True) -> Table:
    """`Table.difference`, of one table or more."""
    return table._combine("difference", rest, distinct)


def _sort_key(direction: str, expr: Any, nulls_first: bool) -> Value:
    key = expr if type(expr) is Deferred else bind_one(None, expr)
    return call(direction, key, nulls_first=nulls_first or None)


def asc(expr: Any, /, *, nulls_first: bool = False) -> Value:
    """A rising sort key, from a column or its name."""
    return _sort_key("asc", expr, nulls_first)


def desc(expr: Any, /, *, nulls_first: bool = False) -> Value:
    """A falling sort key, from a column or its name."""
    return _sort_key("desc", expr, nulls_first)


def row_number() -> Value:
    """The row's position in its window, from 0."""
    return per_row("row_number")


def rank() -> Value:
    """The row's rank in its window's order, from 0, with gaps after ties."""
    return per_row("rank")


def dense_rank() -> Value:
    """The row's rank in its window's order, from 0, without gaps."""
    return per_row("dense_rank")


def percent_rank() -> Value:
    """The row's rank in its window's order, as a fraction from 0 to 1."""
    return per_row("percent_rank")


def cume_dist() -> Value:
    """The fraction of the window's rows that do not come after this one."""
    return per_row("cume_dist")


def ntile(buckets: Any, /) -> Value:
    """The number, from 0, of the row's part when its window is split evenly."""
    return per_row("ntile", buckets)


def to_sql(expr: Any, dialect: str | None = None, pretty: bool = True) -> str:
    """The same as `expr.to_sql`."""
    return str(expr.to_sql(dialect, pretty=pretty))

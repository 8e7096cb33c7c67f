"""Dates and times. An interval is a count of its unit here, and a timestamp is in UTC."""

from __future__ import annotations

import datetime
import functools
import re

from ... import _expr
from ...expr import datatypes as types
from ..dialects import Value, cast, ibis, ops
from ..terms import Call, rule, text_literal

_MICROS = {"D": 86_400_000_000, "s": 1_000_000, "ms": 1_000, "us": 1}
_EPOCH = datetime.date(1970, 1, 1)


def _unit(kind: types.DataType) -> str:
    return str(kind).split("'")[1]


@functools.lru_cache(maxsize=64)
def _period(spelling: str) -> tuple[str, int]:
    """A unit in any spelling, as a count of "M", "D", "s", "ms", "us" or "ns"."""
    interval = _expr.call("as_interval", 1, spelling)
    return _unit(interval.type()), int(interval.cast("int64").execute())


def _micros(call: Call, position: int) -> Value:
    call.need(call.dialect.is_known and not call.types[position].is_time())
    return call.dialect.micros(call[position].cast("timestamp"))


def _days(call: Call, position: int) -> Value:
    """The days since 1970."""
    day = call[position].date() if call.types[position].is_timestamp() else call[position]
    call.need(day.type().is_date())
    if call.on_spark:
        return cast(call.native("unix_date", day, gives="int32"), "int64")
    return day.delta(_EPOCH, unit="day")


def _tick(kind: types.DataType) -> int:
    """The microseconds in a tick of a timestamp."""
    return int(10 ** (6 - kind.scale)) if isinstance(kind, types.Timestamp) else 1


def operator(call: Call) -> Value:
    """A date or a timestamp, plus or minus an interval, or minus one of its own kind."""
    point, other = call.types
    call.need(not point.is_time())
    if other.is_date():
        return _days(call, 0) - _days(call, 1)
    if other.is_timestamp():
        return call.floor_quotient(_micros(call, 0) - _micros(call, 1), _tick(point))
    moved, sign = call[0], "Add" if call.name == "add" else "Sub"
    for count, unit in _spans(call):
        call.need(unit != "ns")
        span = (
            ibis.literal(count, f"interval('{unit}')")
            if isinstance(count, int) and not call.on_spark
            else call.dialect.span(ibis.literal(count) if isinstance(count, int) else count, unit)
        )
        shift = getattr(ops, ("Date" if point.is_date() else "Timestamp") + sign)
        moved = shift(moved, span).to_expr()
        moved = cast(moved, "date") if point.is_date() and call.dialect.is_known else moved
    return moved


def _spans(call: Call) -> list[tuple[Value, str]]:
    """The second operand as counts of units, each a Python integer if it is constant."""
    kind, value = call.types[1], call.term.args[1].value
    if isinstance(value, list):
        months, days, nanoseconds = map(int, value)
        call.need(nanoseconds % 1000 == 0)
        return [s for s in ((months, "M"), (days, "D"), (nanoseconds // 1000, "us")) if s[0]]
    call.need(str(kind) != "interval")
    unit = "D" if kind.is_integer() else _unit(kind)
    if value is None:
        return [(cast(call[1], "int32") if unit in {"M", "D"} else call[1], unit)]
    micros = int(value) * _MICROS.get(unit, 1)
    unit = next(u for u, size in _MICROS.items() if micros % size == 0) if unit != "ns" else unit
    return [(micros // _MICROS.get(unit, 1), unit)]


@rule("year quarter month day day_of_year week_of_year hour minute second")
def _part(call: Call) -> Value:
    return getattr(call[0], call.name)()


@rule("millisecond microsecond")
def _fraction(call: Call) -> Value:
    if not call.on_spark:
        return getattr(call[0], call.name)()
    micros = call.native("pmod", _micros(call, 0), 1_000_000, gives="int64")
    return call.floor_quotient(micros, 1000 if call.name == "millisecond" else 1)


@rule("day_of_week_index day_of_week_name")
def _weekday(call: Call) -> Value:
    weekday = call[0].day_of_week
    return weekday.index() if call.name == "day_of_week_index" else weekday.full_name()


@rule("iso_year")
def _iso_year(call: Call) -> Value:
    return call.native("|extract", "YEAROFWEEK", call[0]) if call.on_spark else call[0].iso_year()


@rule("date")
def _date(call: Call) -> Value:
    return call[0].date() if call.types[0].is_timestamp() else call[0]


@rule("epoch_seconds epoch_days")
def _epoch(call: Call) -> Value:
    if call.name == "epoch_days":
        return _days(call, 0)
    return call.floor_quotient(_micros(call, 0), 1_000_000)


_UNITS = {("M", 12): "Y", ("M", 3): "Q", ("D", 7): "W", ("s", 3600): "h", ("s", 60): "m"}


@rule("truncate")
def _truncate(call: Call) -> Value:
    period = _period(call.text(1))
    call.need(not call.type.is_time())
    return cast(call[0].truncate(_UNITS.get(period, period[0])), call.dtype)


@rule("delta")
def _delta(call: Call) -> Value:
    """Counts the boundaries between two moments, but for weeks, which are whole."""
    unit, count = _period(call.text(2))
    call.need(not call.types[0].is_time() and unit != "ns")
    if unit == "D":
        days = _days(call, 0) - _days(call, 1)
        return days if count == 1 else call.native("divide|div", days, count)

    def steps(position: int) -> Value:
        if unit != "M":
            return call.floor_quotient(_micros(call, position), _MICROS[unit] * count)
        year = cast(call[position].year(), "int64")
        if count == 12:
            return year
        return (
            year * (12 // count) + getattr(call[position], "month" if count == 1 else "quarter")()
        )

    return steps(0) - steps(1)


@rule("bucket")
def _bucket(call: Call) -> Value:
    lengths = []
    for months, days, nanoseconds in (map(int, arg.value) for arg in call.term.args[1:]):
        call.need(not months and nanoseconds % 1000 == 0)
        lengths.append(days * _MICROS["D"] + nanoseconds // 1000)
    width, offset = (*lengths, 0)[:2]
    steps = call.floor_quotient(_micros(call, 0) - offset, width)
    return call.dialect.at_micros(steps * width + offset)


@rule("as_interval")
def _count_of_units(call: Call) -> Value:
    return call[0] * _period(call.text(1))[1]


@rule("date_from timestamp_from")
def _from_parts(call: Call) -> Value:
    if call.name == "date_from":
        return call.native("make_date", *call) if call.dialect.is_known else ibis.date(*call)
    return call.native("make_timestamp|", *call)


@rule("now today")
def _clock(call: Call) -> Value:
    now = ibis.now()
    if call.on_duckdb:
        instant = call.native("get_current_timestamp", gives="timestamp('UTC')")
        now = call.dialect.entering(instant, types.spelled("timestamp('UTC')"))
    return now if call.name == "now" else now.date()


# The directives that mean the same to DuckDB, and Java's pattern for each.
_PATTERNS = {
    "Y": "yyyy",
    "y": "yy",
    "m": "MM",
    "b": "MMM",
    "B": "MMMM",
    "d": "dd",
    "j": "DDD",
    "a": "EEE",
    "A": "EEEE",
    "H": "HH",
    "I": "hh",
    "p": "a",
    "M": "mm",
    "S": "ss",
    "g": "SSS",
    "f": "SSSSSS",
    "-d": "d",
    "-m": "M",
    "-H": "H",
    "-I": "h",
}


def _format_parts(call: Call) -> list[str]:
    """The format's text and its directives, in turn."""
    parts = re.split(r"%(-?.?)", call.text(1), flags=re.DOTALL)
    call.need(call.dialect.is_known and all(part in _PATTERNS for part in parts[1::2]))
    return parts


@rule("strftime")
def _strftime(call: Call) -> Value:
    parts = _format_parts(call)
    call.need(not call.types[0].is_time())
    if call.on_duckdb:
        return ops.Strftime(call[0], call[1]).to_expr()
    pieces = [
        call.native("date_format", call[0], _PATTERNS[part])
        if i % 2
        else text_literal(call.dialect, part)
        for i, part in enumerate(parts)
        if part
    ]
    call.need(len(parts) > 1)
    return call.native("concat", *pieces)


@rule("as_date as_timestamp")
def _parse(call: Call) -> Value:
    if call.types[0].is_integer():
        unit, count = _period(call.text(1))
        call.need(call.dialect.is_known)
        return call.dialect.at_micros(call[0] * (_MICROS[unit] * count))
    _format_parts(call)
    return call.native("strptime|", call[0], call[1], gives="timestamp")

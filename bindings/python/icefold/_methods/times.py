"""Methods of dates, times, timestamps and intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._errors import InvalidError, WrongTypeError
from .._expr import Node, call, given, is_sequence

if TYPE_CHECKING:
    from .._value import Value

UNITS = (
    "years",
    "quarters",
    "months",
    "weeks",
    "days",
    "hours",
    "minutes",
    "seconds",
    "milliseconds",
    "microseconds",
    "nanoseconds",
)


def interval_of(parts: dict[str, Any]) -> Value:
    """The sum of counts by unit, such as `{"days": 1, "hours": 12}`."""
    if unknown := parts.keys() - UNITS:
        raise WrongTypeError(f"{min(unknown)}= is not a unit: use one of {', '.join(UNITS)}")
    first, *rest = [call("as_interval", n, unit) for unit, n in parts.items() if n is not None] or [
        call("as_interval", 0, "seconds")
    ]
    return sum(rest, first)


def _count_of(unit: str) -> property:
    return property(
        lambda self: call("as_unit", self, unit), doc=f"The interval's number of {unit}."
    )


class DayOfWeek:
    """The day of the week of a date or a timestamp."""

    def __init__(self, value: Node) -> None:
        self._value = value

    def index(self) -> Value:
        """0 for Monday, to 6 for Sunday."""
        return call("day_of_week_index", self._value)

    def full_name(self) -> Value:
        """The English name."""
        return call("day_of_week_name", self._value)


class Times(Node):
    """Methods of dates, times, timestamps and intervals."""

    __slots__ = ()

    def year(self) -> Value:
        """The year."""
        return call("year", self)

    def iso_year(self) -> Value:
        """The year that the ISO week belongs to."""
        return call("iso_year", self)

    def quarter(self) -> Value:
        """The quarter, from 1."""
        return call("quarter", self)

    def month(self) -> Value:
        """The month, from 1."""
        return call("month", self)

    def week_of_year(self) -> Value:
        """The ISO week, from 1."""
        return call("week_of_year", self)

    def day(self) -> Value:
        """The day of the month, from 1."""
        return call("day", self)

    def day_of_year(self) -> Value:
        """The day of the year, from 1."""
        return call("day_of_year", self)

    def hour(self) -> Value:
        """The hour."""
        return call("hour", self)

    def minute(self) -> Value:
        """The minute."""
        return call("minute", self)

    def second(self) -> Value:
        """The whole second."""
        return call("second", self)

    def millisecond(self) -> Value:
        """The milliseconds within the second."""
        return call("millisecond", self)

    def microsecond(self) -> Value:
        """The microseconds within the second."""
        return call("microsecond", self)

    def epoch_seconds(self) -> Value:
        """The whole seconds since 1970."""
        return call("epoch_seconds", self)

    def epoch_days(self) -> Value:
        """The days since 1970."""
        return call("epoch_days", self)

    def date(self) -> Value:
        """A timestamp's date."""
        return call("date", self)

    def time(self) -> Value:
        """A timestamp's time of day."""
        return call("time", self)

    def truncate(self, unit: str, /) -> Value:
        """The start of the value's year ("Y"), month ("M"), week, day, hour and so on."""
        return call("truncate", self, unit)

    def delta(self, other: Any, /, *, unit: str) -> Value:
        """The number of boundaries of `unit` between `other` and this."""
        return call("delta", self, other, unit)

    def strftime(self, format_str: Any, /) -> Value:
        """The value as text, in a strftime format."""
        return call("strftime", self, format_str)

    def as_timestamp(self, format_or_unit: Any, /) -> Value:
        """Text in a strptime format, or a count of units since 1970, as a timestamp."""
        return call("as_timestamp", self, format_or_unit)

    def as_date(self, format_str: Any, /) -> Value:
        """Text in a strptime format as a date."""
        return call("as_date", self, format_str)

    def as_time(self, format_str: Any, /) -> Value:
        """Text in a strptime format as a time of day."""
        return call("as_time", self, format_str)

    def to_local(self, zone: str, /) -> Value:
        """The wall time in a zone, such as "Europe/Paris", as a timestamp without one."""
        return call("to_local", self, zone)

    def from_local(self, zone: str, /) -> Value:
        """The instant at which a zone's clocks show this wall time."""
        return call("from_local", self, zone)

    def as_unit(self, target_unit: str, /) -> Value:
        """The interval in another unit."""
        return call("as_unit", self, target_unit)

    to_unit = as_unit

    years, quarters, months, weeks, days = map(_count_of, UNITS[:5])

    hours, minutes, seconds, milliseconds, microseconds, nanoseconds = map(_count_of, UNITS[5:])

    @property
    def day_of_week(self) -> DayOfWeek:
        """The day of the week, as `.index()` or `.full_name()`."""
        return DayOfWeek(self)

    def bucket(self, interval: Any = None, /, *, offset: Any = None, **options: Any) -> Value:
        """The start of a timestamp's bucket, or the index of a number's.

        Timestamps take an interval, or one by keywords as in `bucket(minutes=15)`. Numbers take a
        list of edges, with `closed`, `close_extreme`, `include_under` and `include_over`.
        """
        if is_sequence(interval):
            return call("bucket", self, list(interval), **options)
        width = interval_of(options) if interval is None else interval
        if interval is not None and options:
            raise InvalidError("bucket takes an interval or its parts, not both")
        return call("bucket", self, width, *given(offset))

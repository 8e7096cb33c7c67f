"""Windows: the rows that an aggregate or a ranking sees from each row."""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import InvalidError
from ._expr import Node, as_list, bind_option, listed

if TYPE_CHECKING:
    from ._table import Table


class Window(NamedTuple):
    """Groups, an order and a frame, for `Value.over`. Each method gives a new window."""

    groupings: tuple[Any, ...] = ()
    orderings: tuple[Any, ...] = ()
    how: str | None = None
    bounds: tuple[Any, Any] = (None, None)

    def group_by(self, expr: Any) -> Window:
        """Adds keys that divide the rows."""
        return self._replace(groupings=(*self.groupings, *as_list(expr)))

    def order_by(self, expr: Any) -> Window:
        """Adds keys that order each group."""
        return self._replace(orderings=(*self.orderings, *as_list(expr)))

    def rows(self, start: Any, end: Any) -> Window:
        """Sets the frame in rows: negative before the current one, and None for no bound."""
        return self._replace(how="rows", bounds=(start, end))

    def range(self, start: Any, end: Any) -> Window:
        """Sets the frame in values of the order key."""
        return self._replace(how="range", bounds=(start, end))

    def between(self, start: Any, end: Any) -> Window:
        """Sets the frame in rows if the bounds are integers, and otherwise as a range."""
        by_value = any(isinstance(b, Node | datetime.timedelta | float) for b in (start, end))
        return self.range(start, end) if by_value else self.rows(start, end)

    def preceding_following(self, preceding: Any, following: Any) -> Window:
        """Sets the frame as `between` does, from distances before and after the current row."""
        return self.between(*_bounds(preceding, following))

    def _options(self, table: Table | None) -> dict[str, Any]:
        frame = {self.how: listed(self.bounds)} if self.how else {}
        return {
            "group_by": bind_option(table, self.groupings),
            "order_by": bind_option(table, self.orderings),
            **frame,
        }


def preceding(value: Any, /) -> Any:
    """A frame's bound that lies `value` before the current row."""
    return None if value is None else -value


def following(value: Any, /) -> Any:
    """A frame's bound that lies `value` after the current row."""
    return value


def _bounds(before: Any, after: Any) -> tuple[Any, Any]:
    if any(isinstance(b, int | float) and b < 0 for b in (*as_list(before), *as_list(after))):
        raise InvalidError("preceding= and following= must not be negative")
    if isinstance(before, tuple) and after is None:
        return preceding(before[0]), preceding(before[1])
    if isinstance(after, tuple) and before is None:
        return after[0], after[1]
    if isinstance(before, tuple) or isinstance(after, tuple):
        raise InvalidError(
            "a frame on one side of the row takes preceding= or following=, not both"
        )
    return preceding(before), after


def window(
    preceding: Any = None,
    following: Any = None,
    order_by: Any = None,
    group_by: Any = None,
    *,
    rows: tuple[Any, Any] | None = None,
    range: tuple[Any, Any] | None = None,
    between: tuple[Any, Any] | None = None,
) -> Window:
    """A window. Without a frame it covers the whole group, even if it has an order."""
    result = Window().group_by(group_by).order_by(order_by)
    sides = None if preceding is None and following is None else _bounds(preceding, following)
    frames = (
        (result.rows, rows),
        (result.range, range),
        (result.between, between),
        (result.between, sides),
    )
    given = [set_frame(*bounds) for set_frame, bounds in frames if bounds is not None]
    if len(given) > 1:
        raise InvalidError("give only one of rows=, range=, between= and preceding= or following=")
    return given[0] if given else result


def rows_window(
    preceding: Any = None, following: Any = None, group_by: Any = None, order_by: Any = None
) -> Window:
    """A window whose frame is counted in rows."""
    return window(rows=_bounds(preceding, following), group_by=group_by, order_by=order_by)


def range_window(
    preceding: Any = None, following: Any = None, group_by: Any = None, order_by: Any = None
) -> Window:
    """A window whose frame is measured in values of the order key."""
    return window(range=_bounds(preceding, following), group_by=group_by, order_by=order_by)


def cumulative_window(group_by: Any = None, order_by: Any = None) -> Window:
    """A window from the group's first row to the current one."""
    return window(rows=(None, 0), group_by=group_by, order_by=order_by)


def trailing_window(preceding: Any, group_by: Any = None, order_by: Any = None) -> Window:
    """A window of the current row and the rows, or the interval, before it."""
    return window(preceding, 0, order_by, group_by)


def trailing_range_window(preceding: Any, order_by: Any, group_by: Any = None) -> Window:
    """A window of the rows whose order key is at most `preceding` below the current one."""
    return range_window(preceding, 0, group_by, order_by)

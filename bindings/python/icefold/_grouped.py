"""Tables between `group_by` and the verb that uses the groups."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ._deferred import Deferred, apply
from ._errors import UnknownColumnError, WrongTypeError
from ._expr import Node, bind, bind_all, bind_one, operand, value
from ._library import c_text, lib

if TYPE_CHECKING:
    from ._table import Table
    from ._value import Value


class States:
    """The states of a fold after the previous row, as attributes and items."""

    def __init__(self, steps: Mapping[str, object]) -> None:
        self.__names = list(steps)

    def __getitem__(self, name: str) -> Value:
        if name not in self.__names:
            raise UnknownColumnError(f"fold: no state {name!r}; there are {self.__names}")
        return value(lib.ice_state(c_text(name)), None, True)

    __getattr__ = __getitem__


class GroupedTable:
    """A table whose rows are grouped."""

    def __init__(self, table: Table, grouped: Table) -> None:
        self._table = table  # what arguments refer to
        self._grouped = grouped

    def _verb(self, name: str, items: Any, named: Mapping[str, Any]) -> Table:
        return self._grouped._verb(name, bind_all(self._table, items, named))

    def aggregate(self, *metrics: Any, **named: Any) -> Table:
        """Gives a row for each group: the keys, then the aggregates."""
        return self._verb("agg", metrics, named)

    agg = aggregate

    def count(self) -> Table:
        """Gives each group's number of rows."""
        return self.aggregate(self._table.count())

    size = count

    def having(self, *predicates: Any) -> GroupedTable:
        """Keeps the groups for which predicates over aggregates are true."""
        return GroupedTable(self._table, self._verb("having", predicates, {}))

    def order_by(self, *by: Any) -> GroupedTable:
        """Orders the rows within each group, for a fold or for window functions."""
        return GroupedTable(self._table, self._verb("order_by", by, {}))

    def window(self, time: Any, span: Any, snapshot: Any = None) -> GroupedTable:
        """`Table.window`, which keeps the groups."""
        column = bind_one(self._table, time)
        return GroupedTable(self._table, self._grouped.window(column, span, snapshot))

    def mutate(self, *exprs: Any, **named: Any) -> Table:
        """`Table.mutate`, with aggregates and window functions taken over each group."""
        return self._verb("mutate", exprs, named)

    def select(self, *exprs: Any, **named: Any) -> Table:
        """`Table.select`, with aggregates and window functions taken over each group."""
        return self._verb("select", exprs, named)

    projection = select

    def fold(self, **steps: tuple[Any, Any]) -> Table:
        """Runs `name=(start, step)` over each group's rows, in order.

        Gives the keys, then the states. A step is a function of `s`, which holds every state after
        the previous row. A start that mentions a column is taken on the first row, and its step
        begins with the second:

            t.group_by("user").order_by("ts").fold(
                n=(0, lambda s: s.n + 1),
                roll=(_.x, lambda s: _.x * 0.25 + s.roll * 0.75),
            )
        """
        states, nodes = States(steps), []
        for name, pair in steps.items():
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise WrongTypeError(f"fold: {name}= must be (start, step)")
            start, step = pair
            step = step(states) if callable(step) and type(step) is not Deferred else step
            parts = [self._row_value(start), self._row_value(step)]
            handles = [lib.ice_expr_retain(part._handle) for part in parts]
            nodes.append(Node(lib.ice_step(c_text(name), *handles)))
        return self._grouped._verb("fold", nodes)

    def _row_value(self, item: Any) -> Node:
        """Unlike in other verbs, text is a literal here."""
        item = item if callable(item) else operand(item)
        return bind(self._table, operand(apply(item, self._table)) if callable(item) else item)[0]

    def __getitem__(self, columns: Any) -> Table:
        return self.select(columns)

    def __getattr__(self, name: str) -> _GroupedColumn:
        if name.startswith("_"):
            raise AttributeError(name)
        if hasattr(type(self._table), name) and name not in self._table.columns:
            raise AttributeError(
                f"a grouped table has no {name}: follow group_by with agg, mutate, select or fold"
            )
        return _GroupedColumn(self, self._table._column(name))

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self._table.columns)]


class _GroupedColumn:
    """`t.group_by("k").x`, on which any aggregate gives a table."""

    def __init__(self, groups: GroupedTable, column: Value) -> None:
        self._groups = groups
        self._column = column

    def __getattr__(self, name: str) -> Callable[..., Table]:
        method = getattr(self._column, "count" if name == "size" else name)

        def aggregate(*args: Any, **kwargs: Any) -> Table:
            label = f"{name}({self._column.get_name()})"
            return self._groups.aggregate(method(*args, **kwargs).name(label))

        return aggregate

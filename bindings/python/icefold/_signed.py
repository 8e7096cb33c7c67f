"""Tables as functions from rows to signed multiplicities, which form a ring."""

from __future__ import annotations

from typing import Any

from . import _results
from ._expr import list_handle
from ._library import lib
from ._live import LiveView
from ._table import Table


class SignedTable(_results.Expr):
    """Rows that are each there some number of times, which may be negative. See `icefold.signed`.

    `a + b` is `union`, `-a` is `negate`, `a - b` adds the negation, and `a * b` is the natural
    `join`. The outputs, such as `to_pyarrow`, give `multiplicities()`.
    """

    __slots__ = ("_table",)

    def __init__(self, table: Table) -> None:
        self._table = table._verb("signed", [])

    def _of(self, handle: int) -> SignedTable:
        return SignedTable(Table(handle, self._table._connection))

    def multiplicities(self) -> Table:
        """Each distinct row whose `multiplicity` is not zero, with that column last."""
        return self._table.multiplicities()

    def as_table(self) -> Table:
        """The same as `multiplicities`."""
        return self.multiplicities()

    def live(self) -> LiveView:
        """A live view of `multiplicities()`. See `Table.live`."""
        return self.multiplicities().live()

    def rows(self) -> Table:
        """An ordinary table with each row as often as it is there. A negative one is an error."""
        return self.multiplicities()._verb("expand", [])

    def union(self, other: Any, /) -> SignedTable:
        """Adds multiplicities."""
        sides = (self._table, signed(other)._table)
        return self._of(lib.ice_signed_union(*(lib.ice_retain(t._handle) for t in sides)))

    def negate(self) -> SignedTable:
        """Changes every multiplicity's sign."""
        return SignedTable(self._table._verb("negate", []))

    def join(self, other: Any, /, predicates: Any = None) -> SignedTable:
        """An inner join that multiplies multiplicities: by default, on every shared column."""
        left, right = self._table, signed(other)._table.view()
        on = None if predicates is None else list_handle(left._predicates(right, predicates))
        return self._of(
            lib.ice_signed_join(*(lib.ice_retain(t._handle) for t in (left, right)), on)
        )

    def filter(self, *predicates: Any) -> SignedTable:
        """Keeps the rows where every predicate is true."""
        return SignedTable(self.multiplicities().filter(*predicates))

    def mutate(self, *exprs: Any, **mutations: Any) -> SignedTable:
        """Replaces or appends columns."""
        return SignedTable(self.multiplicities().mutate(*exprs, **mutations))

    def select(self, *exprs: Any, **named_exprs: Any) -> SignedTable:
        """Keeps just these columns. The multiplicities of rows that become equal add up."""
        return SignedTable(self.multiplicities().select(*exprs, "multiplicity", **named_exprs))

    def __add__(self, other: Any) -> SignedTable:
        return self.union(other)

    def __neg__(self) -> SignedTable:
        return self.negate()

    def __sub__(self, other: Any) -> SignedTable:
        return self.union(-signed(other))

    def __mul__(self, other: Any) -> SignedTable:
        return self.join(other)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.multiplicities().__arrow_c_stream__(requested_schema)


def signed(rows: Any, /, *, multiplicity: str = "multiplicity") -> SignedTable:
    """Makes a table of rows with signed multiplicities.

    Args:
        rows: A table, such as a view's `changes()`, or anything that `memtable` takes.
        multiplicity: The column of integers that says how often each row is there. Without a
            column of the default name, each is there once.
    """
    from ._api import memtable

    if isinstance(rows, SignedTable):
        return rows
    table = rows if isinstance(rows, Table) else memtable(rows)
    return SignedTable(
        table if multiplicity == "multiplicity" else table.rename(multiplicity=multiplicity)
    )

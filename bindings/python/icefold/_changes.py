"""Changing mutable tables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _library
from ._library import c_text, check, lib
from ._signed import SignedTable
from ._table import Table

if TYPE_CHECKING:
    from ._connection import Connection

# ice_change_kind
_INSERT, _DELETE, _SIGNED, _TRUNCATE = range(4)


def rows_handle(connection: Connection, name: str, rows: Any, *more_columns: str) -> int:
    """A new ice_table of rows for the named table, whose columns are those of tuples."""
    if isinstance(rows, Table):
        return int(lib.ice_retain(rows._handle))
    names = (
        [*connection.table(name).columns, *more_columns] if isinstance(rows, list | tuple) else None
    )
    return int(connection._import(rows, names))


class Batch:
    """Changes to mutable tables that are made together or not at all. See `Connection.batch`.

    They are made in the order given. Lazy tables among the rows see the tables as they were before.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._changes: list[tuple[bytes, int, Table | None]] = []

    def __enter__(self) -> Batch:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self.commit()
        self._changes.clear()

    def _add(self, name: str, kind: int, rows: Any, *more_columns: str) -> Batch:
        key, connection = c_text(name), self._connection
        table = Table(rows_handle(connection, name, rows, *more_columns), connection)
        self._changes.append((key, kind, table))
        return self

    def insert(self, name: str, /, obj: Any) -> Batch:
        """Adds rows, as `Connection.insert` does."""
        return self._add(name, _INSERT, obj)

    def delete(self, name: str, /, obj: Any) -> Batch:
        """Removes rows, as `Connection.delete` does."""
        return self._add(name, _DELETE, obj)

    def apply(self, name: str, /, obj: Any) -> Batch:
        """Adds and removes rows by their multiplicities, as `Connection.apply` does."""
        rows = obj.multiplicities() if isinstance(obj, SignedTable) else obj
        return self._add(name, _SIGNED, rows, "multiplicity")

    def truncate_table(self, name: str, /) -> Batch:
        """Removes all the rows."""
        self._changes.append((c_text(name), _TRUNCATE, None))
        return self

    def commit(self) -> None:
        """Makes the changes, as the end of a `with` block does. The batch is empty afterwards."""
        pending, self._changes = self._changes, []
        changes = (_library.Change * len(pending))(
            *(
                _library.Change(name, kind, None if rows is None else lib.ice_retain(rows._handle))
                for name, kind, rows in pending
            )
        )
        check(lib.ice_apply(self._connection._handle, changes, len(pending)))

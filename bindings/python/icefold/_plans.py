"""Plans as JSON, and pickling on top of that."""

from __future__ import annotations

import ctypes
import json
import os
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_char_p, c_size_t, c_void_p
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import WrongTypeError
from ._library import c_text, check, lib

if TYPE_CHECKING:
    from ._connection import Connection
    from ._table import Table

CHAIN, CHECKED = range(2)


class _Plan(ctypes.Structure):
    """ice_plan."""

    _fields_ = (("json", c_char_p), ("sources", POINTER(c_void_p)), ("source_count", c_size_t))


class Plan(NamedTuple):
    """A plan's JSON, and the table of each of its sources."""

    text: str
    sources: list[Table]


def write(table: Table, form: int = CHAIN) -> Plan:
    """The table's plan, in one of the two forms."""
    plan, make = _Plan(), type(table)
    check(lib.ice_plan_write(table._handle, form, ctypes.byref(plan)))
    try:
        handles = plan.sources[: plan.source_count]
        sources = [make(lib.ice_retain(handle), table._connection) for handle in handles]
        return Plan(plan.json.decode(errors="surrogateescape"), sources)  # a path may be any bytes
    finally:
        lib.ice_plan_free(ctypes.byref(plan))


def read(connection: Connection, text: str, sources: Sequence[Table | None] = ()) -> Table:
    """The table of a chain, over these sources where they are not None."""
    from ._table import Table

    if not isinstance(text, str):
        raise WrongTypeError(f"a plan is text, not {type(text).__name__}")
    if not all(source is None or isinstance(source, Table) for source in sources):
        raise WrongTypeError("each of a plan's sources must be a table or None")
    data = text.encode(errors="surrogateescape")
    handles = (c_void_p * len(sources))(*[s if s is None else s._handle for s in sources])
    handle = lib.ice_plan_read(connection._handle, data, len(data), handles, len(sources))
    return Table(handle, connection)


def unbound(connection: Connection, name: str, types: Mapping[str, object]) -> Table:
    """A table with these columns, and no rows to read."""
    from ._table import Table

    texts = [c_text(str(text)) for column in types.items() for text in column]
    columns = (c_char_p * (len(texts) + 2))(*texts)
    return Table(lib.ice_unbound(connection._handle, c_text(name), columns), connection)


def of_rows(connection: Connection, count: int) -> Table:
    """A table with rows and no columns, such as the one that constants are selected from."""
    from ._literals import to_table
    from ._table import Table

    return Table(to_table(connection._handle, {}, count), connection)


class _Rows(NamedTuple):
    """What a pickle holds of a source that is not in files."""

    types: dict[str, str]
    length: int
    parquet: bytes

    @classmethod
    def of(cls, source: Table) -> _Rows:
        rows = source.collect()
        types = {name: str(kind) for name, kind in rows.schema().items()}
        length = lib.ice_row_count(rows._handle)
        if not types:
            return cls(types, length, b"")
        import tempfile  # not at the top, where it would slow every start

        with tempfile.TemporaryDirectory() as folder:
            rows.to_parquet(path := os.path.join(folder, "rows"), compression="zstd")
            with open(path, "rb") as file:
                return cls(types, length, file.read())

    def table(self, connection: Connection) -> Table:
        if not self.types:
            return of_rows(connection, self.length)
        import tempfile

        with tempfile.NamedTemporaryFile() as file:
            file.write(self.parquet)
            file.flush()
            rows = connection.read_parquet(file.name, hive_partitioning=False)
            return rows.cast(self.types).collect()


def reduced(table: Table) -> tuple[Any, ...]:
    """What `__reduce__` gives: the chain, with the rows of the sources that are not files."""
    plan = write(table)
    described = json.loads(plan.text)["sources"]
    rows = []
    for description, source in zip(described, plan.sources, strict=True):
        if description.get("unbound") and table._connection.name != "icefold":
            raise WrongTypeError(
                f"a table of {table._connection.name} cannot be pickled: pass its collect()"
            )
        is_described = "reader" in description or description.get("unbound")
        rows.append(None if is_described else _Rows.of(source))
    return _restored, (plan.text, rows)


def _restored(text: str, rows: list[_Rows | None]) -> Table:
    from ._connection import connect, get_backend

    backend = get_backend()
    sources: list[Table | None] = [None] * len(rows)
    for position, part in enumerate(rows):
        if part is not None:  # by way of another connection, so that the cache does not keep them
            table = part.table(connect(cache=False))
            sources[position] = type(table)(backend._import(table, None), backend)
    return read(backend, text, sources)

"""Connections to any of ibis's backends."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from .. import _arrow, _library
from .._errors import CancelledError, ComputeError, Error, InvalidError, WrongTypeError
from .._table import Table
from . import dialects, parts, translation
from .connection import EngineConnection, Origin, Query, Source, Types, Upload, arrow_schema
from .dialects import Relation, ibis
from .parts import Part
from .rows import Rows

# Backends that run in this process, so that handing Icefold their rows sends none over a network.
_IN_PROCESS = frozenset({"duckdb", "sqlite", "polars", "datafusion"})
_BAD_VALUES = ("ConversionException", "OutOfRangeException", "InvalidInputException", "DataError")


@contextlib.contextmanager
def _failures(name: str) -> Iterator[None]:
    """Makes what a backend raises an error of Icefold's."""
    try:
        yield
    except (Error, RecursionError, NotImplementedError, ibis.common.exceptions.TranslationError):
        raise
    except Exception as error:
        if type(error).__name__ == "InterruptException":
            raise CancelledError("the query was cancelled") from error
        is_value = any(kind.__name__ in _BAD_VALUES for kind in type(error).__mro__)
        raise (ComputeError if is_value else Error)(f"{name}: {error}") from error


class _Stored(Source, Origin):
    """A table of the backend's."""

    def __init__(self, connection: BackendConnection, table: Any) -> None:
        self._table = table
        if isinstance(op := table.op(), dialects.ops.DatabaseTable):
            self.path = tuple(filter(None, (op.namespace.catalog, op.namespace.database, op.name)))
        empty = table.schema().to_pyarrow().empty_table()
        self.types = dict(connection._local.memtable(empty).schema().items())

    def look(self, connection: Any) -> Source:
        return self

    def scan(self, query: Query, types: Types, ordered: bool) -> Rows:
        rows = translation.entered(query.dialect, self._table, types)
        return rows.but(unnumbered=ordered and query.dialect.is_duckdb)  # others keep no order


class _BackendQuery(Query):
    connection: BackendConnection

    def __init__(self, connection: BackendConnection, table: Table) -> None:
        super().__init__(connection, table)
        self.runs_parts = connection.name in _IN_PROCESS
        self._uploads: list[str] = []

    def upload(self, table: Table) -> Relation:
        data = parts.plain_arrow(table, arrow_schema(table.schema()))
        upload = ibis.memtable(data).op()
        self._uploads.append(upload.name)
        if not self.dialect.is_duckdb:
            return upload
        # Over Arrow's memory DuckDB leaves its filters to pyarrow, to which NaN equals nothing.
        with _failures(self.connection.name):
            database, name = self.connection.backend.con, upload.name
            database.register(f"{name}_rows", data)
            try:
                database.execute(f"CREATE TEMP TABLE {name} AS FROM {name}_rows")
            finally:
                database.unregister(f"{name}_rows")
        return dialects.ops.UnboundTable(upload.name, upload.schema)

    def run_part(self, rows: Relation, part: Part) -> Relation:
        return self.upload(part.over(self.connection._local.memtable(self.fetch(rows))))

    def fetch(self, relation: Relation) -> Any:
        with _failures(self.connection.name):
            return self.connection.backend.to_pyarrow(relation.to_expr(), limit=None)

    def forget_uploads(self) -> None:
        """ibis would keep them in the backend until the process ends."""
        backend = self.connection.backend
        for name in self._uploads:
            with contextlib.suppress(Exception):  # a failed query may have spoilt the session
                if self.connection.name in {"duckdb", "sqlite"}:
                    backend.con.execute(f"DROP TABLE IF EXISTS {name}")
                else:
                    backend.drop_table(name, force=True)


class BackendConnection(EngineConnection):
    """A connection whose chains run on an ibis backend. See `icefold.connect`."""

    def __init__(self, backend: Any, settings: _library.Options) -> None:
        if not isinstance(backend, ibis.backends.BaseBackend):
            raise WrongTypeError(
                f"backend= must be an ibis connection, not {type(backend).__name__}"
            )
        super().__init__(dialects.named(backend.name), settings)
        self.backend = backend

    def cancel(self) -> None:
        """Also interrupts DuckDB. Other backends finish their statement."""
        super().cancel()
        if self.dialect.is_duckdb:
            self.backend.con.interrupt()

    def _run(self, table: Table) -> Table:
        query = _BackendQuery(self, table)
        try:
            rows = query.compute()
        finally:
            query.forget_uploads()
        self._report(nodes_computed=len(query.plan.nodes))
        return rows

    def _file_source(self, leaf: Table) -> Source:
        # Opening a stream looks at the files again, and settles the types that were guessed.
        _arrow.require("pyarrow").RecordBatchReader.from_stream(leaf).close()
        return Upload(leaf)

    def _engine_table(self, name: Any, database: str | None) -> Table:
        table = name
        if not isinstance(name, ibis.Table):
            try:
                table = self.backend.table(name, **({"database": database} if database else {}))
            except ibis.common.exceptions.TableNotFound:
                raise InvalidError(f"there is no table {name!r}") from None
        origin = _Stored(self, table)
        return self._table_of(origin, ".".join(origin.path) or f"expression {hash(table.op()):x}")

    def _engine_tables(self) -> Iterable[str]:
        return list(self.backend.list_tables())

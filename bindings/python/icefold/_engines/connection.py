"""What connections to other engines share: their tables are unbound, and queries come here."""

from __future__ import annotations

import abc
import ctypes
import itertools
import json
import re
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .. import _library, _plans
from .._connection import Connection, RunStats, connect
from .._drawing import PlanDrawing
from .._errors import InvalidError
from .._expr import per_row
from .._library import lib
from .._steps import PlanStep
from .._table import Table
from ..expr.datatypes import DataType, spelled
from . import parts, translation
from .checked import Checked
from .dialects import Dialect, Relation, ibis, ibis_type, ops
from .parts import Key, Part
from .rows import INT64, Rows, fresh_names

Types = Mapping[str, DataType]


class Source(abc.ABC):
    """A table as one query finds it."""

    types: Types

    def stamp(self, stamper: Any) -> str | None:
        """Text that is equal only if the rows are. None if there is no such thing."""
        return None

    def is_unchanged(self) -> bool:
        """Whether the stamp, if there was one, still holds."""
        return False

    @abc.abstractmethod
    def scan(self, query: Query, types: Types, ordered: bool) -> Rows:
        """Some of its columns."""


class Origin(abc.ABC):
    """Where the rows of one of a connection's unbound tables come from."""

    path: tuple[str, ...] = ()
    """Its name in SQL, if it has one."""

    @abc.abstractmethod
    def look(self, connection: Any) -> Source:
        """The table as it is now."""


class Upload(Source, Origin):
    """A table that Icefold reads in this process, and sends to the engine."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.types = dict(table.schema().items())

    def look(self, connection: Any) -> Source:
        """It never changes."""
        return self

    def scan(self, query: Query, types: Types, ordered: bool) -> Rows:
        """Sends only these columns."""
        *names, position = fresh_names([*types, "position"])
        columns = {new: self._table[old] for new, old in zip(names, types, strict=True)}
        kinds = dict(zip(names, types.values(), strict=True))
        if ordered or not names:
            columns[position], kinds[position] = per_row("row_number"), INT64
        carriers = {name: query.dialect.carrier(kind) for name, kind in kinds.items()}
        relation = query.upload(self._table.select(columns).cast(carriers))
        return Rows(relation, kinds, names, [Key(position)] if ordered else [])


class Query(abc.ABC):
    """One run of a plan on an engine, and the host of its translation."""

    runs_parts = True

    def __init__(self, connection: EngineConnection, table: Table) -> None:
        self.connection, self.dialect = connection, connection.dialect
        chain = _plans.write(table)
        described = json.loads(chain.text)["sources"]
        self.sources = list(map(connection._source_of, chain.sources, described))
        # The chain is checked again over the columns that its sources have now.
        local = connection._local
        stand_ins = [_plans.unbound(local, str(i), s.types) for i, s in enumerate(self.sources)]
        self.plan = Checked(_plans.read(local, chain.text, stand_ins))

    def scan(self, source: int, types: Types, ordered: bool) -> Rows:
        """As `Host` says."""
        return self.sources[int(self.plan.sources[source]["name"])].scan(self, types, ordered)

    @abc.abstractmethod
    def upload(self, table: Table) -> Relation:
        """Computes a table here, and gives it as one of the engine's."""

    @abc.abstractmethod
    def run_part(self, rows: Relation, part: Part) -> Relation:
        """As `Host` says."""

    @abc.abstractmethod
    def fetch(self, relation: Relation) -> Any:
        """Runs a relation, and gives a pyarrow Table."""

    def compute(self) -> Table:
        """The plan's rows. They are sorted here, since they all come here anyway."""
        with translation.refusals(self.dialect):
            rows = translation.translate(self.plan, self)
            fields = {name: rows.field(name) for name in rows.types}
            data = self.fetch(ops.Project(rows.relation, fields))
        table = parts.converted(self.connection._local.memtable(data), rows.types)
        if rows.order:
            table = table.order_by([key.value() for key in rows.order])
        if not self.plan.types:
            return _plans.of_rows(self.connection._local, data.num_rows)
        return table.select(dict(zip(self.plan.types, rows.columns, strict=True))).collect()


def arrow_schema(types: Mapping[str, Any]) -> Any:
    """The Arrow schema that ibis gives these types."""
    return ibis.schema({n: ibis_type(spelled(str(t))) for n, t in types.items()}).to_pyarrow()


class _Inside(threading.local):
    """Whether this thread is running an engine's query, and so wants Icefold to run any other."""

    depth = 0

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1


embedded = _Inside()
_connections: weakref.WeakValueDictionary[int, EngineConnection] = weakref.WeakValueDictionary()
_numbers = itertools.count(1)


def _run_on_engine(number: int, handle: int) -> int | None:
    """The ice_engine of every such connection."""
    try:
        if embedded.depth:
            return int(lib.ice_retain(handle))
        if (connection := _connections.get(number)) is None:
            raise InvalidError("the table's connection no longer exists")
        with embedded:
            rows = connection._run(Table(lib.ice_retain(handle), connection))
        return int(lib.ice_retain(rows._handle))
    except BaseException as error:  # noqa: BLE001 - raised again when the library returns
        _library.signals.raised = error
        return None


_engine = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)(_run_on_engine)


class EngineConnection(Connection, abc.ABC):
    """A connection whose chains are checked by Icefold, and run by another engine."""

    def __init__(self, dialect: Dialect, settings: _library.Options) -> None:
        super().__init__(settings)
        self.dialect, self.name = dialect, dialect.name
        self._local = connect(
            cache=False,
            threads=settings.threads or None,
            memory_limit=settings.memory_limit or None,
        )
        self._origins: dict[int, tuple[Table, Origin]] = {}
        self._last_run = RunStats(*[0] * len(RunStats._fields))
        number = next(_numbers)
        _connections[number] = self
        lib.ice_set_engine(self._handle, _engine, number)

    def __repr__(self) -> str:
        return f"<icefold.Connection, on {self.name}>"

    @property
    def last_run(self) -> RunStats:
        """How many nodes the latest query had the engine compute, or reused."""
        return self._last_run

    def _report(self, **counts: int) -> None:
        self._last_run = RunStats(*[0] * len(RunStats._fields))._replace(**counts)

    def _is_stored(self, table: Table) -> bool:
        return False

    def _plan_steps(self, table: Table) -> list[PlanStep]:
        """An engine's result is reused or computed whole."""
        steps = super()._plan_steps(table)
        if lib.ice_is_collected(table._handle):
            return steps
        verdict, reason = "computed", f"it runs on {self.name}"
        if self._is_stored(table):
            verdict, reason = "reused", "the result is stored, and its sources are unchanged"
        return [step._replace(verdict=verdict, bytes=0, reason=reason) for step in steps]

    def _explain(self, table: Table) -> str:
        return PlanDrawing(self._plan_steps(table)).to_text()

    @abc.abstractmethod
    def _run(self, table: Table) -> Table:
        """The table's rows."""

    @abc.abstractmethod
    def _file_source(self, leaf: Table) -> Source:
        """The source of a table that one of Icefold's readers opened."""

    @abc.abstractmethod
    def _engine_table(self, name: Any, database: str | None) -> Table:
        """One of the engine's own tables."""

    @abc.abstractmethod
    def _engine_tables(self) -> Iterable[str]:
        """Their names."""

    def _table_of(self, origin: Origin, name: str) -> Table:
        """An unbound table that stands for an origin, which lives as long as the connection."""
        with embedded:
            types = origin.look(self).types
        table = _plans.unbound(self, name, types)
        self._origins[table._handle] = Table(lib.ice_retain(table._handle), self._local), origin
        return table

    def _source_of(self, leaf: Table, described: Mapping[str, Any]) -> Source:
        if leaf._handle in self._origins:
            return self._origins[leaf._handle][1].look(self)
        if described.get("unbound"):
            raise InvalidError(f"the table {described['name']} belongs to another connection")
        return self._file_source(leaf) if "reader" in described else Upload(leaf.collect())

    def _names_of(self, leaves: Sequence[Table]) -> dict[int, tuple[str, ...]]:
        origins = {i: self._origins.get(leaf._handle) for i, leaf in enumerate(leaves)}
        paths = {i: known[1].path for i, known in origins.items() if known and known[1].path}
        return super()._names_of(leaves) | paths

    def memtable(self, data: Any, /, **options: Any) -> Table:
        """Makes a table of data in memory, which is sent to the engine for each query."""
        return self._table_of(
            Upload(self._local.memtable(data, **options)), f"memtable {next(_numbers)}"
        )

    def table(self, name: Any, /, *, database: str | None = None) -> Table:
        """A view that was made on this connection, or else one of the engine's tables."""
        if database is None and isinstance(name, str) and name in super().list_tables():
            return super().table(name)
        return self._engine_table(name, database)

    def _own_tables(self) -> list[str]:
        return Connection.list_tables(self)

    def list_tables(self, *, like: str | None = None) -> list[str]:
        """The names of the views and of the engine's tables, or those that a pattern matches."""
        names = {*self._own_tables(), *self._engine_tables()}
        return sorted(name for name in names if re.search(like or "", name))

    def disconnect(self) -> None:
        """Forgets the views and the sources. The engine stays as it is."""
        for name in self._own_tables():
            self.drop_table(name, force=True)
        self._origins.clear()

    def sql(
        self, query: str, /, *, tables: Mapping[str, Table] | None = None, **options: Any
    ) -> Table:
        """Icefold's SQL, as on the embedded engine, which may also name the engine's tables."""
        given = dict(tables or {})
        while True:
            try:
                return super().sql(query, tables=given, **options)
            except InvalidError as error:
                missing = re.search(r'there is no table "([^"]*)"', str(error))
                known = {name.lower(): name for name in self._engine_tables()} if missing else {}
                if not missing or missing[1] in given or missing[1].lower() not in known:
                    raise
                given[missing[1]] = self._engine_table(known[missing[1].lower()], None)

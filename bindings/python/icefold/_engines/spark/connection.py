"""Connections to Spark."""

from __future__ import annotations

import contextlib
import os
import pickle
import re
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow
from pyspark import errors
from pyspark.sql import DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_schema

from ... import _errors, _library
from ..._connection import CacheInfo, Paths
from ..._errors import Error, InvalidError, UnsupportedError
from ..._expr import as_list
from ..._library import lib, refuse_options
from ..._table import Table
from .. import dialects, parts, translation
from ..connection import EngineConnection, Query, Source, arrow_schema, embedded
from ..dialects import Relation, ibis, ops
from ..parts import Part
from ..rows import fresh_name
from . import opened, sources, stamps
from .store import Store

# The translation rests on these. They are set only while a query of Icefold's runs.
_SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.variable.substitute": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.legacy.statisticalAggregate": "false",
    # Listing many folders would be a job, even for a result that is stored.
    "spark.sql.sources.parallelPartitionDiscovery.threshold": str(2**31 - 1),
}
# Settings that cannot change what a source reads as.
_HARMLESS = re.compile(r"spark\.sql\.(warehouse|shuffle|adaptive|codegen|execution|ui|files\.max)")
_URI = re.compile(r"[\w+.-]+:/")
_STACK_TRACE = re.compile(r"JVM stacktrace|\n\tat ")
_BAD_VALUE = re.compile(
    r"\[(ARITHMETIC_OVERFLOW|BINARY_ARITHMETIC_OVERFLOW|CAST_\w+|DIVIDE_BY_ZERO|DATETIME_\w+|"
    r"NUMERIC_VALUE_OUT_OF_RANGE|USER_RAISED_EXCEPTION)[\w.]*\] [^\n]*"
)


class _Sessions:
    """Applies the settings to a session while any query uses it, then puts the old ones back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users: dict[int, int] = {}
        self._saved: dict[int, dict[str, str | None]] = {}

    @contextlib.contextmanager
    def configured(self, session: Any) -> Iterator[None]:
        key, conf = id(session), session.conf
        with self._lock:
            if key not in self._users:
                wrong = [name for name, value in _SETTINGS.items() if conf.get(name) != value]
                self._saved[key] = {name: conf.get(name, None) for name in wrong}
                for name in wrong:
                    conf.set(name, _SETTINGS[name])
            self._users[key] = self._users.get(key, 0) + 1
        try:
            yield
        finally:
            with self._lock:
                self._users[key] -= 1
                if not self._users[key]:
                    del self._users[key]
                    for name, old in self._saved.pop(key).items():
                        conf.unset(name) if old is None else conf.set(name, old)


_sessions = _Sessions()


def _own_error(error: BaseException) -> Error:
    """What Spark raised, as the error that the embedded engine would give."""
    text = str(error)
    for cause in (error.__cause__, error.__context__):
        text += f"\n{cause}" if cause else ""
    if found := re.search(r"^icefold\.[\w.]*?(\w*Error): (.*)", text, re.MULTILINE):
        kind: type[Error] = getattr(_errors, found[1], Error)
        return kind(found[2])
    if "SPARK_JOB_CANCELLED" in text:
        return _errors.CancelledError("the query was cancelled")
    if found := _BAD_VALUE.search(text):
        return _errors.ComputeError(f"Spark: {found[0]}")
    if "No module named 'icefold'" in text:
        return UnsupportedError("this plan needs Icefold on Spark's executors: install it there")
    is_missing = "PATH_NOT_FOUND" in text or "FAILED_READ_FILE" in text
    is_invalid = isinstance(error, errors.AnalysisException)
    kind = _errors.FileError if is_missing else InvalidError if is_invalid else Error
    return kind(f"Spark: {_STACK_TRACE.split(str(error))[0].strip():.2000}")


class SparkQuery(Query):
    """Whatever is not SQL becomes a temporary view, which lasts as long as the query."""

    connection: SparkConnection

    def __init__(self, connection: SparkConnection, table: Table) -> None:
        super().__init__(connection, table)
        self._session = connection.session
        self._views: list[str] = []
        self.read_spark_cache = False

    def close(self) -> None:
        """Drops the views."""
        for name in self._views:
            self._session.catalog.dropTempView(name)

    def view(self, frame: Any, schema: Any) -> Relation:
        """A DataFrame as a table of ibis's."""
        name = f"icefold_{uuid.uuid4().hex}"
        # Dropping a view of a DataFrame that is cached would uncache that.
        frame.filter(functions.lit(True)).createTempView(name)
        self._views.append(name)
        return ops.UnboundTable(name, schema)

    def frame(self, relation: Relation) -> Any:
        """The other way."""
        return self._session.sql(ibis.to_sql(relation.to_expr(), "pyspark", pretty=False))

    def upload(self, table: Table) -> Relation:
        schema = arrow_schema(table.schema())
        frame = self._session.createDataFrame(parts.plain_arrow(table, schema))
        return self.view(frame, ibis.Schema.from_pyarrow(schema))

    def mapped(self, frame: Any, gives: Mapping[str, str], task: str, *args: Any) -> Relation:
        """What a function of `executor` makes of each partition. It is also given the schema."""
        schema = arrow_schema(gives)
        struct = from_arrow_schema(schema)
        function = self.connection.on_executors(task, *args, sources.arrow_schema_of(struct))
        return self.view(frame.mapInArrow(function, struct), ibis.Schema.from_pyarrow(schema))

    def run_part(self, rows: Relation, part: Part) -> Relation:
        frame, marker = self.frame(rows), None
        if part.keys:
            frame = frame.repartition(*part.keys)
        elif part.keys is not None:
            # Spark may have no partition for no rows, and a fold of those still gives a row.
            marker = fresh_name("is_row", frame.columns)
            filler = self._session.range(1, numPartitions=1).select(
                functions.lit(False).alias(marker)
            )
            frame = frame.withColumn(marker, functions.lit(True))
            frame = frame.unionByName(filler, allowMissingColumns=True).repartition(1)
        return self.mapped(frame, part.gives, "run_part", part, marker)

    def fetch(self, relation: Relation) -> Any:
        frame = self.frame(relation)
        if (
            hasattr(frame, "_jdf")
            and not self._session._jsparkSession.sharedState().cacheManager().isEmpty()
        ):
            plan = frame._jdf.queryExecution().withCachedData().toString()
            self.read_spark_cache = "InMemoryRelation" in plan
        return frame.toArrow()


class SparkConnection(EngineConnection):
    """A connection whose chains run on Spark. See `icefold.pyspark.connect`."""

    def __init__(self, session: Any, settings: _library.Options) -> None:
        super().__init__(dialects.named("pyspark"), settings)
        self.session = session
        """The SparkSession."""
        cache = super().cache_info()
        self._store = (
            Store(os.path.join(cache.folder, "spark"), cache.limit) if cache.folder else None
        )
        self._found: dict[str, tuple[list[stamps.File], str]] = {}
        self._tag = f"icefold-{uuid.uuid4().hex}"

    def cancel(self) -> None:
        """Also cancels the connection's jobs, and no others."""
        super().cancel()
        context = self._context()
        (context.cancelJobsWithTag if context else self.session.interruptTag)(self._tag)

    def _context(self) -> Any:
        """The SparkContext, or None with Spark Connect."""
        return self.session.sparkContext if hasattr(self.session, "_jsc") else None

    @contextlib.contextmanager
    def _tagged(self) -> Iterator[None]:
        # Without Connect, a session's own tags cannot be cancelled from another thread.
        context = self._context()
        (context.addJobTag if context else self.session.addTag)(self._tag)
        try:
            yield
        finally:
            (context.removeJobTag if context else self.session.removeTag)(self._tag)

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        try:
            with embedded, _sessions.configured(self.session), self._tagged():
                yield
        except Exception as error:
            if type(error).__module__.partition(".")[0] not in {"pyspark", "py4j"}:
                raise
            raise _own_error(error) from error

    @contextlib.contextmanager
    def _query(self, table: Table) -> Iterator[SparkQuery]:
        with self._working(), contextlib.closing(SparkQuery(self, table)) as query:
            yield query

    def on_executors(self, task: str, *args: Any) -> Callable[[Iterator[Any]], Iterator[Any]]:
        """A function of `executor` with its first arguments, for `mapInArrow`."""
        # Executors that share the driver's files then need no installation of their own.
        folder = os.path.dirname(os.path.dirname(_errors.__file__))
        library, pickled = os.environ.get("ICEFOLD_LIBRARY"), pickle.dumps(args)

        def run(batches: Iterator[Any]) -> Iterator[Any]:
            import importlib
            import sys

            if folder not in sys.path:
                sys.path.append(folder)
            if library and os.path.exists(library):
                os.environ.setdefault("ICEFOLD_LIBRARY", library)
            executor = importlib.import_module("icefold._engines.spark.executor")
            yield from getattr(executor, task)(*pickle.loads(pickled), batches)

        return run

    # Reuse

    def _key(self, *facts: object) -> str:
        settings = self.session.conf.getAll.items()
        relevant = [(k, v) for k, v in settings if k.startswith(("spark.sql", "spark.hadoop"))]
        kept = sorted(pair for pair in relevant if not _HARMLESS.match(pair[0]))
        return repr((lib.ice_version(), self.session.version, kept, facts))

    def remembered(
        self, description: object, files: list[stamps.File] | None, find: Callable[[], str]
    ) -> str:
        """The schema of some files. Finding it runs a job, so it is kept while they stay."""
        if not files:
            return find()
        listing, found = self._found.get(repr(description), (None, ""))
        if listing != files:
            stamp = self._store and stamps.Stamper().stamp(files)
            key = self._key("schema", description, stamp) if stamp else ""
            stored = self._store.get(key) if self._store and key else None
            found = find() if stored is None else stored.decode()
            if self._store and key and stored is None and stamps.Stamper().stamp(files) == stamp:
                self._store.put(key, found.encode())
            self._found[repr(description)] = files, found
        return found

    def _result_key(self, query: Query, stamper: stamps.Stamper) -> str | None:
        if self._store is None or query.plan.is_volatile:
            return None
        found = [source.stamp(stamper) for source in query.sources]
        return self._key("result", query.plan.text, found) if all(found) else None

    def _is_stored(self, table: Table) -> bool:
        with self._query(table) as query:
            key = self._result_key(query, stamps.Stamper())
            return bool(key and self._store and self._store.get(key) is not None)

    def _run(self, table: Table) -> Table:
        with self._query(table) as query:
            stamper, nodes = stamps.Stamper(), len(query.plan.nodes)
            key, store = self._result_key(query, stamper), self._store
            if store and key and (stored := store.get(key)) is not None:
                self._report(nodes_reused=nodes, bytes_verified=stamper.bytes_verified)
                return self._local.memtable(pyarrow.ipc.open_stream(stored).read_all()).collect()
            rows = query.compute()
            self._report(nodes_computed=nodes, bytes_verified=stamper.bytes_verified)
            is_sound = key and not query.read_spark_cache
            if store and key and is_sound and all(s.is_unchanged() for s in query.sources):
                data = rows.to_pyarrow()
                if store.takes(data.nbytes):
                    sink = pyarrow.BufferOutputStream()
                    with pyarrow.ipc.new_stream(sink, data.schema) as writer:
                        writer.write_table(data)
                    store.put(key, sink.getvalue().to_pybytes())
            return rows

    def cache_info(self) -> CacheInfo:
        """Where the cache is, and how much it holds, with Spark's results."""
        info, entries = super().cache_info(), self._store.entries() if self._store else []
        size = sum(size for _, size, _ in entries)
        return info._replace(results=info.results + len(entries), bytes=info.bytes + size)

    def cache_clear(self) -> None:
        """Removes every stored result, which costs only time."""
        super().cache_clear()
        if self._store:
            self._store.shrink(0)

    def to_spark(self, expr: Any, /) -> Any:
        """A chain as a DataFrame, for a result that is to stay on the cluster."""
        with self._query(expr.as_table()) as query, translation.refusals(self.dialect):
            return query.frame(translation.as_expression(query.plan, query).op())

    # Sources

    def _file_source(self, leaf: Table) -> Source:
        return opened.Opened(self, leaf)

    def _engine_table(self, name: Any, database: str | None) -> Table:
        with self._working():
            if isinstance(name, DataFrame):
                return self._table_of(sources.OfFrame(self, name), f"DataFrame {uuid.uuid4().hex}")
            name = f"{database}.{name}" if database else name
            return self._table_of(sources.OfCatalogue(name), name)

    def _engine_tables(self) -> Iterable[str]:
        with self._working():
            return [row.tableName for row in self.session.sql("SHOW TABLES").collect()]

    def read(
        self,
        format: str,
        paths: Paths | None = None,
        *,
        schema: Any = None,
        table_name: str | None = None,
        options: Mapping[str, Any] | None = None,
        **more_options: Any,
    ) -> Table:
        """Opens anything that Spark reads, by Spark's rules.

        Args:
            format: Its name to Spark, such as "orc", "avro", "delta" or "jdbc".
            paths: A file, folder, glob or URI, or a list of them, if the format takes any.
            schema: A StructType or its DDL. By default Spark infers it.
            table_name: Lets `table` find the result.
            options: Spark's options for the format.
            more_options: The same, as keywords.
        """
        options = {**(options or {}), **more_options}
        names = _paths(paths if paths is not None else options.pop("path", None))
        texts = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in options.items()}
        return self._opened(sources.OfFormat(format, names, schema, texts), table_name)

    def read_orc(self, paths: Paths, /, **options: Any) -> Table:
        """`read` of the format "orc"."""
        return self.read("orc", paths, **options)

    def _is_icefolds(self, path: str) -> bool:
        """Whether a path means to Spark what it means to Icefold."""
        if _URI.match(path):
            return path.startswith(("http:", "https:"))
        context = self._context()
        return bool(
            context and context._jsc.hadoopConfiguration().get("fs.defaultFS") == "file:///"
        )

    def _read(self, reader: str, paths: Paths, settings: Any, **shared: Any) -> Table:
        for path in _paths(paths):
            if _URI.match(path) and not self._is_icefolds(path):
                advice = f'Spark reads {path} by read("{reader.removeprefix("read_")}", ...)'
                raise UnsupportedError(f"{reader} takes paths and http(s) URLs; {advice}")
        return super()._read(reader, paths, settings, **shared)

    def read_parquet(self, paths: Paths, /, **shared: Any) -> Table:
        """Opens Parquet files as the embedded engine does, or on any of Spark's file systems."""
        if all(map(self._is_icefolds, names := _paths(paths))):
            return super().read_parquet(paths, **shared)
        table_name, filename = shared.pop("table_name", None), shared.pop("filename", False)
        own = {
            "hive_partitioning": shared.pop("hive_partitioning", None),
            "filename": "filename" if filename is True else filename,
        }
        for harmless in ("append_only", "union_by_name"):
            shared.pop(harmless, None)
        refuse_options("read_parquet", shared)
        origin = sources.OfFormat("parquet", names, None, {"mergeSchema": "true"}, own)
        return self._opened(origin, table_name)

    def _opened(self, origin: sources.OfFormat, table_name: str | None) -> Table:
        with self._working():
            return self._named(table_name, self._table_of(origin, origin.label))


def _paths(paths: Paths | None) -> Sequence[str]:
    """Paths are made absolute here, since the JVM may have another working folder."""
    names = [os.fsdecode(_library.c_path(path)) for path in as_list(paths)]
    return [name if _URI.match(name) else os.path.abspath(name) for name in names]

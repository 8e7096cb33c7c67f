"""Connections, and the ways in: files and data in memory."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from ctypes import byref, sizeof
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from . import _arrow, _icicle, _library, _plans, _schema, _sql, _steps
from ._changes import Batch, rows_handle
from ._data import as_arrow, columns_of
from ._errors import InvalidError, MissingMethodError, UnsupportedError, WrongTypeError
from ._expr import as_list
from ._images import Images
from ._library import (
    c_char_option,
    c_count,
    c_optional,
    c_path,
    c_text,
    c_texts,
    lib,
    refuse_options,
)
from ._results import options
from ._table import Table
from .expr.datatypes import spelling

if TYPE_CHECKING:
    from ._results import Expr

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]


class RunStats(NamedTuple):
    """What a query did."""

    bytes_parsed: int
    """Read by scans, without the sample that opening a file reads."""
    bytes_verified: int
    """Hashed to prove that a stored result still holds."""
    nodes_reused: int
    """Plan nodes that a stored result stood in for."""
    nodes_refreshed: int
    """Plan nodes brought up to date from a stored state."""
    nodes_computed: int
    """Plan nodes that ran."""
    bytes_spilled: int
    """Written to temporary files."""


class CacheInfo(NamedTuple):
    """What a cache holds."""

    folder: str | None
    """None if the cache is off."""
    results: int
    """The stored results, with the states that refreshes start from."""
    bytes: int
    limit: int
    """The bytes that it may hold."""


def _byte_count(option: str, limit: int | str | None) -> int:
    if not isinstance(limit, str):
        return c_count(option, limit, 1)
    match = re.fullmatch(r" *(\d+(?:\.\d*)?) *(?:([kmgt])(i?))?b? *", limit.lower())
    if not match:
        raise InvalidError(f'{option}= must be a size such as "128MB" or "2GiB", not {limit!r}')
    number, prefix, binary = match.groups()
    power = "kmgt".index(prefix) + 1 if prefix else 0
    return _byte_count(option, int(float(number) * (1024 if binary else 1000) ** power))


def _choice(option: str, value: bool | None) -> int:
    if value not in {None, True, False}:
        raise InvalidError(f"{option}= must be True or False, not {value!r}")
    return 0 if value is None else 1 if value else 2


class Connection:
    """Threads, a memory budget and a cache. Threads may share one. See `icefold.connect`."""

    name = "icefold"
    _disconnect: ClassVar[Callable[[int], None]] = lib.ice_disconnect
    _handle = 0

    def __init__(self, settings: _library.Options) -> None:
        self._handle = lib.ice_connect(byref(settings))
        if error := lib.ice_connection_error(self._handle):
            raise _library.exception(error)

    def __del__(self) -> None:
        if self._handle:
            type(self)._disconnect(self._handle)

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.disconnect()

    def __repr__(self) -> str:
        return f"<icefold.Connection, {self.isa}>"

    def __reduce__(self) -> Any:
        raise WrongTypeError("a connection cannot be pickled or copied")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in _NOT_HERE:
                raise MissingMethodError.named(f"Backend.{name}")
            raise AttributeError(f"'Connection' object has no attribute {name!r}")

    def disconnect(self) -> None:
        """Forgets the named tables. The rest is freed when the last table that uses it is."""
        for name in self.list_tables():
            self.drop_table(name, force=True)

    def cancel(self) -> None:
        """Makes the connection's running queries raise `CancelledError`. For another thread."""
        lib.ice_cancel(self._handle)

    @property
    def isa(self) -> str:
        """The instruction set that the kernels use: "avx512", "avx2" or "portable"."""
        return str(lib.ice_isa(self._handle).decode())

    @property
    def last_run(self) -> RunStats:
        """What the latest query did."""
        stats = _library.RunStats(sizeof(_library.RunStats))
        lib.ice_last_run(self._handle, byref(stats))
        return RunStats(*(getattr(stats, name) for name in RunStats._fields))

    @property
    def images(self) -> Images:
        """The versioned images in the data folder: commits, tags, builds and lineage."""
        return Images(self)

    def cache_info(self) -> CacheInfo:
        """Where the cache is, and how much it holds."""
        stats = _library.CacheStats(sizeof(_library.CacheStats))
        _library.check(lib.ice_cache_info(self._handle, byref(stats)))
        folder = os.fsdecode(stats.folder) if stats.folder else None
        return CacheInfo(folder, stats.results, stats.bytes, stats.limit)

    def cache_clear(self) -> None:
        """Removes every stored result, which costs only time."""
        _library.check(lib.ice_cache_clear(self._handle))

    def read_csv(
        self,
        paths: Paths,
        /,
        *,
        delim: str | None = None,
        header: bool | None = None,
        nullstr: str | Iterable[str] | None = None,
        types: Mapping[str, Any] | None = None,
        quote: str | None = None,
        skip: int | None = None,
        encoding: str | None = None,
        decimal_separator: str | None = None,
        dateformat: str | None = None,
        null_padding: bool = False,
        keep_empty_rows: bool = False,
        names: Iterable[str] | None = None,
        columns: Mapping[str, Any] | None = None,
        all_varchar: bool = False,
        **shared: Any,
    ) -> Table:
        """Opens CSV files as a lazy table. What is not given is detected, or is an error.

        Args:
            paths: A file, folder, glob, pipe or URL, or a list of them.
            delim: The delimiter. `sep` and `delimiter` mean the same.
            header: Whether the first record holds the names.
            nullstr: Fields that mean NULL, besides the empty one.
            types: Types by column name. Other columns are inferred.
            quote: The quote character, or "" for none.
            skip: The number of lines to drop first.
            encoding: "utf-8", "latin-1", "cp1252" or "utf-16".
            decimal_separator: "." or ",".
            dateformat: A strptime format, tried first.
            null_padding: Whether short records are filled with NULLs.
            keep_empty_rows: Whether a record of bare delimiters is a row of NULLs.
            names: New names for the first columns, which `types` then goes by.
            columns: `names` and `types` in one mapping.
            all_varchar: Whether columns that `types` leaves out are text.
            shared: The options of every reader: see `read_parquet`.
        """
        delim = shared.pop("sep", shared.pop("delimiter", delim))
        dateformat = dateformat or shared.pop("timestampformat", None)
        shared.pop("sample_size", None)  # every value decides a type, as with DuckDB's -1
        types = shared.pop("dtypes", shared.pop("column_types", columns or types)) or {}
        if not isinstance(types, Mapping):
            raise WrongTypeError("types= must map the names of columns to their types")
        csv = _library.CsvOptions(
            delimiter=c_char_option("delim", delim),
            header=_choice("header", header),
            nullstr=c_texts([c_text(text) for text in as_list(nullstr)]),
            quote=c_optional(quote),
            has_skip=skip is not None,
            skip=c_count("skip", skip),
            encoding=c_optional(encoding),
            decimal_separator=c_char_option("decimal_separator", decimal_separator),
            dateformat=c_optional(dateformat),
            null_padding=null_padding,
            keep_empty_rows=keep_empty_rows,
        )
        table_name, paths = shared.pop("table_name", None), as_list(paths)
        renames: dict[str, str] = {}
        if names or columns or all_varchar:
            # These go by the file's own names, so it is opened once for those.
            no_extras: dict[str, Any] = shared | {"filename": False, "hive_partitioning": False}
            found = self._read("read_csv", paths, csv, **no_extras).columns
            wanted = list(columns or names or ())
            if len(wanted) > len(found):
                raise InvalidError(f"read_csv: {len(wanted)} names for {len(found)} columns")
            renames = dict(zip(wanted, found, strict=False))
            declared = {renames.get(name, name): kind for name, kind in types.items()}
            types = dict.fromkeys(found if all_varchar else (), "string") | declared
        csv.types = c_texts([c_text(text) for k, v in types.items() for text in (k, spelling(v))])
        table = self._read("read_csv", paths, csv, **shared)
        return self._named(table_name, table.rename(renames) if renames else table)

    def read_json(self, paths: Paths, /, *, encoding: str | None = None, **shared: Any) -> Table:
        """Opens files of JSON Lines, or of one array of objects. See `read_parquet`."""
        json = _library.JsonOptions(encoding=c_optional(encoding))
        return self._read("read_json", paths, json, **shared)

    def read_psv(
        self, paths: Paths, /, input: str, type: Any, *, encoding: str | None = None, **shared: Any
    ) -> Table:
        """Opens one input's facts among lines of `entity|input|value|time`. See `read_parquet`.

        `type` is that of the values, such as "int64" or "struct<qty: int64, note: string>". The
        columns are entity, time and tombstone, and then a struct's fields or else `value`.
        """
        psv = _library.PsvOptions(
            input=c_optional(input), type=c_optional(spelling(type)), encoding=c_optional(encoding)
        )
        return self._read("read_psv", paths, psv, **shared)

    def read_chord(self, paths: Paths, /, *, encoding: str | None = None, **shared: Any) -> Table:
        """Opens lines of `entity|date` as those two columns. See `read_parquet`."""
        psv = _library.PsvOptions(encoding=c_optional(encoding))
        return self._read("read_chord", paths, psv, **shared)

    def read_parquet(self, paths: Paths, /, **shared: Any) -> Table:
        """Opens Parquet files as a lazy table. Files join by column name.

        Args:
            paths: A file, folder, glob, pipe or URL, or a list of them.
            shared: `table_name` lets `table` find the result. `filename` is True, or a name, for a
                column with each row's path. `hive_partitioning` says whether `key=value` folders
                become columns. `append_only` promises that bytes are only ever added at a file's
                end, which saves a rerun from hashing the old ones.
        """
        return self._read("read_parquet", paths, _library.ParquetOptions(), **shared)

    def _read(
        self,
        reader: str,
        paths: Paths,
        settings: ctypes.Structure,
        *,
        table_name: str | None = None,
        filename: bool | str = False,
        hive_partitioning: bool | None = None,
        union_by_name: bool = True,
        append_only: bool = False,
        **unknown: Any,
    ) -> Table:
        refuse_options(reader, unknown)
        if not union_by_name:
            raise UnsupportedError(f"{reader} always joins the columns of files by name")
        if not (names := [c_path(path) for path in as_list(paths)]):
            raise InvalidError(f"{reader} needs a path")
        files = _library.FileOptions(
            c_texts(names[1:]),
            c_text("filename" if filename is True else filename) if filename else None,
            _choice("hive_partitioning", hive_partitioning),
            append_only,
        )
        settings.size, settings.files = sizeof(settings), ctypes.pointer(files)
        table = Table(getattr(lib, f"ice_{reader}")(self._handle, names[0], byref(settings)), self)
        return self._named(table_name, table)

    def _named(self, name: str | None, table: Table) -> Table:
        return table if name is None else self.create_view(name, table, overwrite=True)

    def memtable(
        self, data: Any, /, *, columns: Iterable[str] | None = None, schema: Any = None
    ) -> Table:
        """Makes a table of data in memory. Arrow data is shared, not copied.

        Args:
            data: A dict of columns, a list of rows (dicts or tuples), a NumPy array, a pandas or
                Polars frame, or any object with `__arrow_c_stream__` or `__arrow_c_array__`.
            columns: Names for the columns, in order.
            schema: Names and types for the columns.
        """
        if columns is not None and schema is not None:
            raise InvalidError("memtable takes columns= or schema=, not both")
        types = None if schema is None else _schema.schema(schema)
        names = None if columns is None and types is None else list(columns or types or ())
        table = Table(self._import(data, names), self)
        if names is not None and not (types and set(names) == set(table.columns)):
            if len(names) != len(table.columns):
                raise InvalidError(f"memtable: {len(names)} names for {len(table.columns)} columns")
            table = table.rename(dict(zip(names, table.columns, strict=True)))
        return table.select(names).cast(types) if types else table

    def from_plan(self, plan: str, /, sources: Sequence[Table | None] = ()) -> Table:
        """Reads a chain that `to_plan` wrote.

        Args:
            plan: The JSON.
            sources: Tables to use for the plan's sources, in their order. Where there is none,
                files are opened as they were, and a table that was in memory has no rows to read.
        """
        return _plans.read(self, plan, sources)

    def _explain(self, table: Table) -> str:
        return _library.returned_text(lib.ice_explain, table._handle)

    def _plan_steps(self, table: Table) -> list[_steps.PlanStep]:
        return _steps.plan_steps(table._handle)

    def _names_of(self, leaves: Sequence[Table]) -> dict[int, tuple[str, ...]]:
        """The names that SQL calls some sources by, for those that have one, by position."""
        names = {Connection.table(self, n)._handle: n for n in Connection.list_tables(self)}
        return {i: (names[t._handle],) for i, t in enumerate(leaves) if t._handle in names}

    def _import(self, data: Any, names: list[str] | None) -> Any:
        data = as_arrow(data)
        if hasattr(data, "__arrow_c_stream__"):
            capsule = data.__arrow_c_stream__()
            stream = _arrow.pointer(capsule, _arrow.ArrowArrayStream)
            return lib.ice_from_arrow_stream(self._handle, stream)
        if hasattr(data, "__arrow_c_array__"):
            capsules = data.__arrow_c_array__()
            kinds: Any = (_arrow.ArrowSchema, _arrow.ArrowArray)
            structs = map(_arrow.pointer, capsules, kinds)
            return lib.ice_from_arrow(self._handle, *structs)
        from ._literals import to_table

        return to_table(self._handle, columns_of(data, names))

    def create_view(self, name: str, /, obj: Table, *, overwrite: bool = False) -> Table:
        """Gives a lazy table a name that `table` finds."""
        if not isinstance(obj, Table):
            raise WrongTypeError(f"create_view needs a table, not a {type(obj).__name__}")
        key, rows = c_text(name), lib.ice_retain(obj._handle)
        return Table(lib.ice_create_view(self._handle, key, rows, overwrite), self)

    def create_table(
        self,
        name: str,
        /,
        obj: Any = None,
        *,
        schema: Any = None,
        temp: bool = False,
        overwrite: bool = False,
    ) -> Table:
        """Makes a mutable table, with a copy of a table or of anything that `memtable` takes.

        Each query over it sees its rows as they are then, in the order in which they arrived.
        """
        if not isinstance(obj, Table):
            obj = self.memtable([] if obj is None else obj, schema=schema)
        elif schema is not None:
            obj = obj.cast(schema)
        key, rows = c_text(name), lib.ice_retain(obj._handle)
        return Table(lib.ice_create_table(self._handle, key, rows, overwrite), self)

    def insert(self, name: str, /, obj: Any, *, overwrite: bool = False) -> None:
        """Adds rows to a table that `create_table` made, and brings its live views up to date.

        Args:
            name: The table's name.
            obj: A table, or anything that `memtable` takes. Its columns are matched by name, or
                for tuples by position, and cast to the table's types.
            overwrite: Whether these rows replace all the others.
        """
        if overwrite:
            self.batch().truncate_table(name).insert(name, obj).commit()
        else:
            _library.check(lib.ice_insert(self._handle, c_text(name), rows_handle(self, name, obj)))

    def delete(self, name: str, /, obj: Any) -> None:
        """Removes the earliest row that equals each of these, which are given as for `insert`.

        NULL equals NULL. If one is not there, `ComputeError` is raised and nothing is changed.
        """
        _library.check(lib.ice_delete(self._handle, c_text(name), rows_handle(self, name, obj)))

    def apply(self, name: str, /, obj: Any) -> None:
        """Inserts or deletes each row as often as its `multiplicity` column says."""
        self.batch().apply(name, obj).commit()

    def truncate_table(self, name: str, /) -> None:
        """Removes all the rows of a table that `create_table` made."""
        self.batch().truncate_table(name).commit()

    def batch(self) -> Batch:
        """Starts changes to several tables, which the end of a `with` block makes atomically.

        with con.batch() as batch:
            batch.delete("customers", old)
            batch.insert("customers", new)
        """
        return Batch(self)

    def table(self, name: str, /) -> Table:
        """The table with this name."""
        return Table(lib.ice_named_table(self._handle, c_text(name)), self)

    def sql(
        self,
        query: str,
        /,
        *,
        params: _sql.Parameters | None = None,
        tables: Mapping[str, Table] | None = None,
        schema: Any = None,
        dialect: str | None = None,
    ) -> Table:
        """The lazy table of one SELECT, over named tables, files and images.

        Args:
            query: The statement.
            params: The values of `?` or `$1` as a list, or those of `$name` as a dict.
            tables: Tables by name, for this query alone.
            schema: Types by column name, to which the result is cast.
            dialect: "duckdb" or "postgres". Both are always understood.
        """
        given = _sql.arguments(query, dialect, params, tables)
        table = Table(lib.ice_sql(self._handle, *given), self)
        return table if schema is None else table.cast(schema)

    def icicle(
        self,
        source: StrPath,
        /,
        inputs: Mapping[str, Any],
        *,
        snapshot: Any = None,
        chord: Any = None,
        module: StrPath | None = None,
        entity: str | None = None,
        time: str | None = None,
        tombstone: str | None = None,
        max_map_size: int | None = None,
        form: str = "values",
    ) -> Table:
        """The lazy table of an Icicle query or module: entity, then `value` or each feature.

        Args:
            source: A query, a module's text, or the path of a `.icicle` file.
            inputs: Each input's facts: a table, a file's path, or anything that `memtable` takes.
            snapshot: The last day whose facts count. The default is today, in UTC.
            chord: Instead, a table of entities and dates, or a file of `entity|date` lines.
            module: A module whose functions and inputs `source` may use.
            entity: The name of that column in the facts, if it is not "entity".
            time: Likewise.
            tombstone: Likewise.
            max_map_size: A map that reaches this size is the error CannotCompute.
            form: "values" has NULL for None and errors, and "text" has what the REPL prints.
        """
        return _icicle.plan(
            self,
            source,
            inputs=inputs,
            module=module,
            snapshot=snapshot,
            chord=chord,
            columns=(entity, time, tombstone),
            max_map_size=max_map_size,
            form=form,
        )

    def list_tables(self, *, like: str | None = None) -> list[str]:
        """The tables' names, or those in which a regular expression matches."""
        text, names, offset = ctypes.c_void_p(), [], 0
        _library.check(lib.ice_list_tables(self._handle, byref(text)))
        while name := ctypes.string_at((text.value or 0) + offset):
            names.append(name.decode())
            offset += len(name) + 1
        lib.ice_free(text)
        return [name for name in names if re.search(like or "", name)]

    @property
    def tables(self) -> _Tables:
        """The named tables, as items and as attributes."""
        return _Tables({name: self.table(name) for name in self.list_tables()})

    def drop_table(self, name: str, /, *, force: bool = False) -> None:
        """Forgets a name. With `force`, it need not be there."""
        _library.check(lib.ice_drop_table(self._handle, c_text(name), force))

    drop_view = drop_table

    def execute(self, expr: Expr, /, **kwargs: Any) -> Any:
        """The same as `expr.execute`."""
        return expr.execute(**kwargs)

    def to_pyarrow(self, expr: Expr, /, **kwargs: Any) -> Any:
        """The same as `expr.to_pyarrow`."""
        return expr.to_pyarrow(**kwargs)

    def to_polars(self, expr: Expr, /, **kwargs: Any) -> Any:
        """The same as `expr.to_polars`."""
        return expr.to_polars(**kwargs)

    def to_csv(self, expr: Expr, /, path: StrPath, **kwargs: Any) -> None:
        """The same as `expr.to_csv`."""
        expr.to_csv(path, **kwargs)

    def to_parquet(self, expr: Expr, /, path: StrPath, **kwargs: Any) -> None:
        """The same as `expr.to_parquet`."""
        expr.to_parquet(path, **kwargs)

    to_pandas = execute


class _Tables(dict[str, Table]):
    def __getattr__(self, name: str) -> Table:
        if name not in self:
            raise AttributeError(f"there is no table {name!r}")
        return self[name]

    def __dir__(self) -> list[str]:
        return list(self)


_NOT_HERE = frozenset(
    "attach attach_sqlite compile create_database detach drop_database list_catalogs "
    "list_databases load_extension raw_sql read_delta read_geo read_mysql read_postgres "
    "read_sqlite read_xlsx register_filesystem settings to_delta to_geo to_torch to_xlsx".split()
)


def connect(
    resource: str | None = None,
    /,
    *,
    backend: Any = None,
    cache: bool | StrPath = True,
    cache_limit: int | str | None = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    temp_directory: StrPath | None = None,
    data_dir: StrPath | None = None,
) -> Connection:
    """Opens a connection to the embedded engine, or to another.

    Args:
        resource: Nothing, or "duckdb://", with which ibis programs may begin.
        backend: An ibis connection, on which the chains then run.
        cache: Whether results are stored and reused, or the folder to store them in.
        cache_limit: The most that the cache may hold: bytes, or a size such as "2GB".
        threads: By default, the cores that the process may use, at most one for each 16 MiB of
            `memory_limit`.
        memory_limit: Bytes, or a size such as "128MB". Work that needs more spills to disk. By
            default, 80% of what the machine or its cgroup allows.
        temp_directory: Where work spills.
        data_dir: Where images are kept. By default $ICEFOLD_DATA_DIR, else ~/.local/share/icefold.
    """
    if resource not in {None, "icefold://", "duckdb://", "duckdb://:memory:"}:
        raise UnsupportedError("Icefold opens no databases: call connect() and then read files")
    settings = _library.Options(
        size=sizeof(_library.Options),
        threads=c_count("threads", threads, 1),
        memory_limit=_byte_count("memory_limit", memory_limit),
        no_cache=not cache,
        cache_dir=c_path(cache) if cache and cache is not True else None,
        temp_dir=None if temp_directory is None else c_path(temp_directory),
        cache_limit=_byte_count("cache_limit", cache_limit),
        data_dir=None if data_dir is None else c_path(data_dir),
        interrupted=_library.interrupted,
        interrupted_context=_library.signals,
        progress=_library.progressed,
        progress_context=_library.signals,
    )
    if backend is None:
        return Connection(settings)
    from ._engines import open_connection

    return open_connection(backend, settings)


def get_backend(expr: Expr | None = None, /) -> Connection:
    """An expression's connection, or the default one, which top-level functions use."""
    if expr is not None:
        return expr.get_backend()
    if options.default_backend is None:
        options.default_backend = connect()
    return options.default_backend


def set_backend(backend: Connection | str, /) -> None:
    """Sets the default connection."""
    if isinstance(backend, str):
        backend = connect(backend if "://" in backend else f"{backend}://")
    options.default_backend = backend

"""The ways out, which tables and values share: running, converting, writing and showing."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from . import _arrow, _library, _plans, _steps
from ._deferred import Deferred
from ._drawing import PlanDrawing
from ._errors import Error, UnsupportedError, WrongTypeError
from ._library import c_char_option, c_count, c_path, c_text, check, lib, refuse_options
from ._progress import ProgressBar

if TYPE_CHECKING:
    from ._connection import Connection
    from ._table import Table

_R = TypeVar("_R")
StrPath = str | os.PathLike[str]


class _Interactive:
    max_rows = 10
    """How many rows a repr shows."""


class _Repr:
    interactive = _Interactive()


class Options:
    """The settings in `icefold.options`."""

    interactive = False
    """Whether the repr of a lazy table or value computes and shows its first rows."""
    default_backend: Connection | None = None
    """The connection of top-level functions. It is opened when first needed."""
    repr = _Repr()

    @property
    def progress(self) -> bool:
        """Whether a query of over two seconds shows a bar, on a terminal or in a notebook."""
        return ProgressBar.is_wanted

    @progress.setter
    def progress(self, wanted: bool) -> None:
        ProgressBar.is_wanted = wanted


options = Options()

# Methods that ibis has on every expression.
NOT_HERE = frozenset("compile op to_delta to_parquet_dir to_torch to_xlsx unbind".split())


class Expr:
    """A table, a column or a scalar. It is lazy: the methods here are the ones that run it."""

    __slots__ = ()

    def as_table(self) -> Table:
        """The expression as a table."""
        raise NotImplementedError

    def _shaped(self, table: Any, column: Callable[[Any], Any]) -> Any:
        """A whole result, its one column, or its one value."""
        return table

    def _limited(self, limit: int | str | None, unknown: dict[str, Any]) -> Table:
        refuse_options("a result", unknown)
        return (
            self.as_table() if limit is None or limit == "default" else self.as_table().limit(limit)
        )

    def get_backend(self) -> Connection:
        """The connection that runs the expression."""
        return self.as_table()._connection

    def pipe(self, f: Callable[..., _R], /, *args: Any, **kwargs: Any) -> _R:
        """Calls `f(self, ...)`, so that a function can be a link in a chain."""
        result: _R = f.resolve(self) if type(f) is Deferred else f(self, *args, **kwargs)
        return result

    def to_pyarrow(self, *, limit: int | str | None = None, **kwargs: Any) -> Any:
        """Runs the plan, and gives a pyarrow Table, ChunkedArray or Scalar."""
        return self._shaped(_to_arrow(self._limited(limit, kwargs)), lambda t: t.column(0))

    def to_pandas(self, *, limit: int | str | None = None, **kwargs: Any) -> Any:
        """Runs the plan, and gives a pandas DataFrame or Series, or a Python value."""
        frame = _to_pandas(_to_arrow(_days_as_durations(self._limited(limit, kwargs))))
        return self._shaped(frame, lambda f: f.iloc[:, 0])

    def execute(self, *, limit: int | str | None = None, **kwargs: Any) -> Any:
        """The same as `to_pandas`."""
        return self.to_pandas(limit=limit, **kwargs)

    def to_polars(self, *, limit: int | str | None = None, **kwargs: Any) -> Any:
        """Runs the plan, and gives a Polars DataFrame or Series, or a Python value."""
        table = _days_as_durations(self._limited(limit, kwargs))
        frame = _arrow.require("polars").DataFrame(table._collected(lib.ice_collect_flat))
        return self._shaped(frame, lambda f: f.to_series())

    def to_pyarrow_batches(
        self, *, limit: int | str | None = None, chunk_size: int | None = None, **kwargs: Any
    ) -> Any:
        """Gives a pyarrow RecordBatchReader, with batches of `chunk_size` rows if that is given.

        The plan runs as they are read, so the rows need not fit in memory.
        """
        pyarrow = _arrow.require("pyarrow")
        size = c_count("chunk_size", chunk_size, 1)
        reader = pyarrow.RecordBatchReader.from_stream(self._limited(limit, kwargs))
        batches = _resized(_batches(reader), size) if size else _batches(reader)
        return pyarrow.RecordBatchReader.from_batches(reader.schema, batches)

    def to_pandas_batches(self, **kwargs: Any) -> Iterator[Any]:
        """Gives the batches of `to_pyarrow_batches` as pandas DataFrames or Series."""
        for batch in _days_as_durations(self.as_table()).to_pyarrow_batches(**kwargs):
            yield self._shaped(_to_pandas(batch), lambda f: f.iloc[:, 0])

    def to_csv(
        self, path: StrPath, /, *, header: bool = True, delim: str | None = None, **kwargs: Any
    ) -> None:
        """Streams the rows to a CSV file, compressed if its name ends in .gz or .zst.

        If that fails, an old file at `path` stays whole. `sep` and `delimiter` mean `delim`.
        """
        delimiter = c_char_option("delim", kwargs.pop("sep", kwargs.pop("delimiter", delim)))
        self._write("to_csv", path, kwargs, delimiter=delimiter, no_header=not header)

    def to_json(self, path: StrPath, /, **kwargs: Any) -> None:
        """Streams the rows to a file of JSON Lines, as `to_csv` does."""
        self._write("to_json", path, kwargs)

    def to_psv(self, path: StrPath, /, **kwargs: Any) -> None:
        """Streams the rows to a file of Icicle's dense PSV, and their types to PATH.schema.json."""
        self._write("to_psv", path, kwargs)

    def to_parquet(
        self,
        path: StrPath,
        /,
        *,
        compression: str | None = "snappy",
        row_group_size: int | None = None,
        **kwargs: Any,
    ) -> None:
        """Streams the rows to a Parquet file. If that fails, an old file at `path` stays whole.

        `compression` is "snappy", "zstd", "gzip", "lz4", "brotli" or "none".
        """
        codec = c_text(compression or "none").lower().replace(b"uncompressed", b"none")
        rows = c_count("row_group_size", row_group_size, 1)
        self._write("to_parquet", path, kwargs, compression=codec, row_group_rows=rows)

    def _write(self, writer: str, path: StrPath, unknown: dict[str, Any], **fields: Any) -> None:
        refuse_options(writer, unknown)
        settings = _library.WriteOptions(ctypes.sizeof(_library.WriteOptions), **fields)
        table, target = self.as_table(), c_path(path)
        write = getattr(lib, f"ice_{writer}")
        check(write(lib.ice_retain(table._handle), target, ctypes.byref(settings)))

    def explain(self) -> str:
        """The optimised plan, and whether a run would reuse, refresh or compute each node."""
        table = self.as_table()
        return table._connection._explain(table)

    def explain_steps(self) -> list[_steps.PlanStep]:
        """The plan of `explain` as data, the root first."""
        table = self.as_table()
        return table._connection._plan_steps(table)

    def visualize(self, path: StrPath | None = None, /, *, format: str = "svg") -> PlanDrawing:
        """Draws the plan, coloured by whether a run would reuse, refresh or compute each step.

        A notebook shows the result as a picture, and a terminal as a tree. Given a `path`, the
        picture is also written there as SVG.
        """
        if format != "svg":
            raise UnsupportedError(f"visualize draws only SVG, not {format!r}")
        drawing = PlanDrawing(self.explain_steps())
        if path is not None and path != format:  # ibis takes the format first
            drawing.save(path)
        return drawing

    def node_hash(self) -> str:
        """32 hex digits that identify the plan and the paths that it reads, in any process."""
        table = self.as_table()
        return _library.returned_text(lib.ice_node_hash, table._handle)

    def to_sql(self, dialect: str | None = None, *, pretty: bool = True) -> str:
        """The chain as one SELECT, in the dialect of one of ibis's backends. This needs ibis.

        The default is that of the connection's engine, or "duckdb". What the dialect cannot say
        with Icefold's meaning is refused by name.
        """
        from ._engines import translation

        return translation.to_sql(self.as_table(), dialect, pretty)

    def to_ibis(self, dialect: str | None = None) -> Any:
        """The chain as an ibis expression over unbound tables, which means what `to_sql` does."""
        from ._engines import translation

        return translation.to_ibis(self.as_table(), dialect)[0]

    def to_plan(self) -> str:
        """The chain as JSON, which `Connection.from_plan` reads in any process."""
        return _plans.write(self.as_table()).text

    def equals(self, other: Expr, /) -> bool:
        """Whether two expressions have the same plan."""
        return self.node_hash() == other.node_hash()

    def preview(self, *, max_rows: int | None = None, **_widths: object) -> _Preview:
        """Computes the first rows, and gives them as a grid, or in a notebook as an HTML table."""
        rows = options.repr.interactive.max_rows if max_rows is None else max_rows
        return _Preview(self.as_table(), c_count("max_rows", rows))

    def __repr__(self) -> str:
        table = self.as_table()
        if _shows_rows(table):
            return str(table.preview())
        return _library.returned_text(lib.ice_format, table._handle, 0).rstrip("\n")

    def _repr_html_(self) -> str | None:
        table = self.as_table()
        return table.preview()._repr_html_() if _shows_rows(table) else None

    def __bool__(self) -> NoReturn:
        raise WrongTypeError("an expression has no truth value: use &, | and ~ for and, or and not")

    def __iter__(self) -> NoReturn:
        raise WrongTypeError("an expression cannot be iterated: run it first, as by to_pandas")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return _arrow.require("numpy").array(self.to_pandas(), dtype=dtype, copy=copy or None)


def _shows_rows(table: Table) -> bool:
    return options.interactive or bool(lib.ice_is_collected(table._handle))


class _Preview(str):
    """A grid of a table's first rows, with as many columns as the terminal has room for."""

    __slots__ = ("_max_rows", "_note", "_table")
    _max_rows: int
    _note: str
    _table: Table

    def __new__(cls, table: Table, max_rows: int) -> _Preview:
        is_lazy = not lib.ice_is_collected(table._handle)
        table = table.head(max_rows + 1).collect() if is_lazy else table
        grid = _library.returned_text(lib.ice_format, table._handle, max_rows)
        lines, _, note = grid.rstrip("\n").rpartition("\n")
        if is_lazy and lib.ice_row_count(table._handle) > max_rows:
            note = f"The first {max_rows} rows"  # and no more were computed
        shown, names = _columns_that_fit(lines.partition("\n")[0]), table.columns
        last = note
        if shown < len(names):
            first = table.select(names[:shown]).head(max_rows + 1).collect()
            grid = _library.returned_text(lib.ice_format, first._handle, max_rows)
            lines = grid.rstrip("\n").rpartition("\n")[0]
            last += f"; not shown: {', '.join(map(repr, names[shown:]))}"
        self = super().__new__(cls, f"{lines}\n{last}".lstrip("\n"))
        self._table, self._max_rows, self._note = table, max_rows, note
        return self

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        markup = _library.returned_text(lib.ice_format_html, self._table._handle, self._max_rows)
        lines = markup.rstrip("\n").rpartition("\n")[0]
        return f"{lines}\n<small>{self._note}</small>"


def _columns_that_fit(top_rule: str) -> int:
    """Counts them by the corners in a grid's first line. At least one is shown."""
    if sys.stdout is None or not sys.stdout.isatty():
        return sys.maxsize
    import shutil  # not at the top, where it would slow every start

    visible = top_rule[: shutil.get_terminal_size().columns]
    return max(visible.count("┬") + visible.count("┐"), 1)


def _days_as_durations(table: Table) -> Table:
    """pandas and Polars have no calendar intervals, and expect days as a plain duration."""
    days = [name for name, kind in table.schema().items() if str(kind) == "interval('D')"]
    return table.cast(dict.fromkeys(days, "interval('us')")) if days else table


def _to_arrow(table: Table) -> Any:
    # Collecting first makes a failure an Error of ours, and not one of pyarrow's.
    rows = table._collected(lib.ice_collect_flat)
    return _arrow.require("pyarrow").RecordBatchReader.from_stream(rows).read_all()


def _to_pandas(table: Any) -> Any:
    pandas, pyarrow = _arrow.require("pandas"), _arrow.require("pyarrow")
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pyarrow.types.is_nested(column.type):
            columns[name] = pandas.Series(column.to_pylist(maps_as_pydicts="lossy"), dtype=object)
        else:
            # Without a copy, pandas would refuse to assign to the cells of a column of numbers.
            is_shared = pyarrow.types.is_primitive(column.type) and column.num_chunks == 1
            columns[name] = column.to_pandas(date_as_object=False).copy(deep=is_shared)
    return pandas.DataFrame(columns, copy=False)


def _resized(batches: Iterator[Any], size: int) -> Iterator[Any]:
    """The rows in batches of `size`, and then the rest."""
    pyarrow = _arrow.require("pyarrow")
    held: list[Any] = []
    rows = 0
    for batch in batches:
        while rows + batch.num_rows >= size:
            yield pyarrow.concat_batches([*held, batch[: size - rows]])
            batch, held, rows = batch[size - rows :], [], 0
        held.append(batch)
        rows += batch.num_rows
    if rows:
        yield pyarrow.concat_batches(held)


def _batches(reader: Any) -> Iterator[Any]:
    """The reader's batches. A failure, which reaches pyarrow as text, is an Error again."""
    try:
        yield from reader
    except (OSError, _arrow.require("pyarrow").ArrowException) as error:
        raised, _library.signals.raised = _library.signals.raised, None
        raise raised or Error(str(error)) from None

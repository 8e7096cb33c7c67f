"""Tables and their verbs. Each method names a verb of the library, which checks it at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from . import _arrow, _pivots, _plans, _results, _schema, _sql, selectors
from ._deferred import Deferred, apply
from ._errors import InvalidError, MissingMethodError, UnknownColumnError, WrongTypeError
from ._expr import (
    Expandable,
    Node,
    alias,
    as_list,
    bare_column,
    bind,
    bind_all,
    bind_one,
    bind_option,
    call,
    list_handle,
    listed,
    operand,
    options,
    reduction,
    value,
)
from ._grouped import GroupedTable
from ._library import c_text, check, exception, lib, signals
from .expr.datatypes import spelled, spelling

if TYPE_CHECKING:
    from ._connection import Connection
    from ._live import LiveView
    from ._value import Value

_NOT_HERE = _results.NOT_HERE | {
    "any_inner_join",
    "any_left_join",
    "get_name",
    "to_array",
    "rowid",
    "window_by",
}
_BEYOND_IBIS = frozenset(
    {"collect", "explain", "fold", "live", "multiplicities", "node_hash", "window"}
)


def _join_as(how: str) -> Callable[..., Table]:
    def join(self: Table, right: Table, /, predicates: Any = (), **names: str) -> Table:
        return self.join(right, predicates, how=how, **names)

    join.__name__, join.__doc__ = f"{how}_join", f'`join` with how="{how}".'
    return join


class Table(_results.Expr, Expandable):
    """An immutable table, lazy or held in memory. Its columns are attributes and items.

    A verb's arguments may be names, columns, expressions over `_`, functions of the table,
    selectors, or lists of those. A keyword names the column that its value gives.
    """

    __slots__ = ("__weakref__", "_connection", "_handle", "_positions")
    _release: ClassVar[Callable[[int], None]] = lib.ice_release

    def __init__(self, handle: int, connection: Connection) -> None:
        """Takes over an ice_table, and raises its error if it has one."""
        self._handle = handle
        self._connection = connection
        self._positions: dict[str, int] = {}
        if error := lib.ice_table_error(handle):
            raise exception(error)

    def __del__(self) -> None:
        type(self)._release(self._handle)

    def __copy__(self) -> Table:
        return self

    def __deepcopy__(self, memo: object) -> Table:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _plans.reduced(self)

    def _verb(self, name: str, arguments: Sequence[Node], other: Table | None = None) -> Table:
        if other is not None and not isinstance(other, Table):
            other = self._connection.memtable(other)
        if Deferred in map(type, arguments):
            arguments = [apply(a, self) if isinstance(a, Deferred) else a for a in arguments]
        items = list_handle(arguments)
        second = None if other is None else lib.ice_retain(other._handle)
        handle = lib.ice_verb(name.encode(), lib.ice_retain(self._handle), second, items)
        return Table(handle, self._connection)

    # Columns

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns' names."""
        handle, name_of = self._handle, lib.ice_column_name
        names = [name_of(handle, i).decode() for i in range(lib.ice_column_count(handle))]
        self._positions = {name: i for i, name in enumerate(names)}
        return tuple(names)

    def schema(self) -> _schema.Schema:
        """The columns' names and types. Those of a text file go by the rows read so far."""
        kinds = enumerate(self.columns)
        type_of = lib.ice_column_type_name
        return _schema.Schema({n: spelled(type_of(self._handle, i).decode()) for i, n in kinds})

    def __contains__(self, name: object) -> bool:
        # A file may have gained columns since the names were last read.
        return name in self._positions or name in self.columns

    def _column_or_name(self, name: str) -> Value:
        """A column. One that is not there is left for the verb to report."""
        if name not in self:
            return bare_column(name)
        kind = lib.ice_column_type_name(self._handle, self._positions[name]) or b""
        return value(lib.ice_col_of(self._handle, c_text(name)), self, True, b"struct<" in kind)

    def _column(self, name: str) -> Value:
        if name not in self:
            try:
                self.select(name)
            except InvalidError as error:
                raise UnknownColumnError(str(error).removeprefix("select: ")) from None
        return self._column_or_name(name)

    def _deferred_attribute(self, name: str) -> Any:
        # To ibis code, which has no verbs of these names, they are columns.
        is_method = hasattr(Table, name) and not (name in _BEYOND_IBIS and name in self)
        return getattr(self, name) if is_method else self._column_or_name(name)

    def _expand(self, table: Table) -> list[Node]:
        return [self._column(name) for name in self.columns]

    def __getattr__(self, name: str) -> Value:
        if name.startswith(("__", "_repr_", "_ipython_")):
            raise AttributeError(name)
        if name in _NOT_HERE and name not in self:
            raise MissingMethodError.named(f"Table.{name}")
        return self._column(name)

    def __getitem__(self, what: Any) -> Any:
        """A column by name or position, a table of several, a slice of rows, or a filter."""
        if isinstance(what, str | int):
            return self._column(what if isinstance(what, str) else self.columns[what])
        if isinstance(what, slice):
            return self._slice(what)
        items = [self.columns[item] if isinstance(item, int) else item for item in as_list(what)]
        result = self.select(items)
        named = any(isinstance(item, str | Expandable) for item in items)
        if not named and all(kind.is_boolean() for kind in result.schema().types):
            return self.filter(items)
        return result

    def _slice(self, rows: slice) -> Table:
        if rows.step not in {None, 1}:
            raise InvalidError("a slice of rows cannot have a step")
        start, stop = rows.start or 0, rows.stop
        if start < 0 or (stop or 0) < 0:
            start, stop, _ = rows.indices(self.count().execute())
        return self.limit(None if stop is None else max(stop - start, 0), offset=start)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self.columns)]

    def _ipython_key_completions_(self) -> list[str]:
        return list(self.columns)

    def __len__(self) -> NoReturn:
        raise WrongTypeError("a table has no len: use count().execute()")

    def bind(self, *args: Any, **kwargs: Any) -> tuple[Value, ...]:
        """The values that a verb's arguments stand for."""
        expanded = [a.expand(self) if isinstance(a, selectors.Expansion) else a for a in args]
        values: list[Any] = bind_all(self, expanded, kwargs)
        return tuple(values)

    def as_table(self) -> Table:
        """The table itself."""
        return self

    def as_scalar(self) -> Value:
        """The value of a table of one column and at most one row."""
        return reduction("as_scalar", self._rows())

    def count(self, *, where: Any = None) -> Value:
        """The number of rows."""
        return reduction("count", self._rows(), where=bind_option(self, where))

    def nunique(self, *, where: Any = None) -> Value:
        """The number of distinct rows."""
        return reduction("nunique", self._rows(), where=bind_option(self, where))

    def _rows(self) -> Node:
        return Node(lib.ice_rows_of(self._handle), self)

    # Running

    def collect(self) -> Table:
        """Runs the plan, or reuses its stored result. Gives a table in memory, which chains on."""
        return self._collected(lib.ice_collect)

    cache = collect

    def _collected(self, collect: Callable[[int], int]) -> Table:
        result = Table(collect(lib.ice_retain(self._handle)), self._connection)
        signals.raise_missed()
        return result

    def live(self) -> LiveView:
        """Computes the table, and keeps it current as its mutable tables and files change."""
        from ._live import LiveView

        return LiveView(self)

    def __enter__(self) -> Table:
        return self

    def __exit__(self, *_: object) -> None:
        """Lets `with t.cache() as cached:` run. The memory is freed with the table."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        def fill(out: object) -> None:
            check(lib.ice_to_arrow_stream(lib.ice_retain(self._handle), out))

        return _arrow.export(_arrow.ArrowArrayStream, fill)

    def __arrow_c_schema__(self) -> object:
        def fill(out: object) -> None:
            check(lib.ice_to_arrow_schema(self._handle, out))

        return _arrow.export(_arrow.ArrowSchema, fill)

    def __dataframe__(self, nan_as_null: bool = False, allow_copy: bool = True) -> Any:
        return self.to_pyarrow().__dataframe__(nan_as_null, allow_copy)

    def __narwhals_dataframe__(self) -> Any:
        # Altair and Plotly take tables through Narwhals, whose hook this is.
        frame = _arrow.require("narwhals").from_native(self.to_pyarrow())
        return frame._compliant_frame

    def _arrow_schema(self) -> Any:
        return _arrow.require("pyarrow").schema(self)

    # Verbs on columns

    def select(self, *exprs: Any, **named_exprs: Any) -> Table:
        """Keeps just these columns."""
        return self._verb("select", bind_all(self, exprs, named_exprs))

    projection = select

    def mutate(self, *exprs: Any, **mutations: Any) -> Table:
        """Replaces columns of the same name in place, and appends the others."""
        return self._verb("mutate", bind_all(self, exprs, mutations))

    def drop(self, *fields: Any) -> Table:
        """Removes columns."""
        return self._verb("drop", bind(self, fields))

    def rename(
        self,
        method: str | Mapping[str, str] | Callable[[str], str | None] | None = None,
        /,
        **substitutions: str,
    ) -> Table:
        """Renames columns as `new="old"`, and the others by `method`.

        That is "snake_case", "ALL_CAPS", a format such as "{name}_x", a mapping from new names to
        old, or a function from an old name to a new one or None.
        """
        pairs = list(substitutions.items())
        if isinstance(method, Mapping):
            pairs += method.items()
        elif callable(method):
            others = [name for name in self.columns if name not in substitutions.values()]
            pairs += [(new, old) for old in others if (new := method(old)) is not None]
        keywords = {"method": None if isinstance(method, Mapping) or callable(method) else method}
        renames = [alias(new, bind_one(self, old)) for new, old in pairs]
        return self._verb("rename", [*renames, *options(keywords)])

    def relocate(
        self, *columns: Any, before: Any = None, after: Any = None, **kwargs: Any
    ) -> Table:
        """Moves columns to the front, or before or after others. A keyword also renames."""
        places = {"before": bind_option(self, before), "after": bind_option(self, after)}
        moved = bind_all(self, (), kwargs) + bind(self, columns)
        return self._verb("relocate", moved + options(places))

    def cast(self, schema: Any = None, /, **overrides: Any) -> Table:
        """Converts columns, given as a mapping from names to types."""
        return self._convert("cast", schema, overrides)

    def try_cast(self, schema: Any = None, /, **overrides: Any) -> Table:
        """`cast`, with NULL for a value that does not convert."""
        return self._convert("try_cast", schema, overrides)

    def _convert(self, verb: str, schema: Any, overrides: Mapping[str, Any]) -> Table:
        given = schema if isinstance(schema, Mapping) else _schema.schema(schema)
        types = {**given, **overrides}
        return self._verb(verb, [alias(name, spelling(kind)) for name, kind in types.items()])

    def fill_null(self, replacements: Any, /) -> Table:
        """Replaces NULLs in every column by a value, or in some by a mapping from their names."""
        if isinstance(replacements, Mapping):
            return self._verb("fill_null", [alias(*pair) for pair in replacements.items()])
        return self._verb("fill_null", [operand(replacements)])

    def unpack(self, *columns: Any) -> Table:
        """Replaces struct columns by their fields."""
        return self._verb("unpack", bind(self, columns))

    # Verbs on rows

    def filter(self, *predicates: Any) -> Table:
        """Keeps the rows where every predicate is true. NULL counts as false."""
        return self._verb("filter", bind(self, predicates))

    def window(self, time: Any, span: Any, snapshot: Any = None) -> Table:
        """Keeps the rows whose `time` is in the interval `span` that ends with the day `snapshot`.

        That is a date or its text, by default today in UTC. The earlier edge is included.
        """
        day = [] if snapshot is None else [operand(str(snapshot))]
        return self._verb("window", [bind_one(self, time), operand(span), *day])

    def drop_null(self, subset: Any = None, /, *, how: str = "any") -> Table:
        """Removes the rows in which "any" or "all" of the columns, by default all, are NULL."""
        columns = [] if subset is None else [listed(bind(self, subset))]
        return self._verb("drop_null", columns + options({"how": how}))

    fillna, dropna = fill_null, drop_null

    def distinct(self, *, on: Any = None, keep: str | None = "first") -> Table:
        """Keeps one of each distinct row or, given `on`, the "first" or "last" row of each key.

        With `keep=None`, keeps the rows whose key occurs once.
        """
        keywords = {"on": bind_option(self, on), "keep": None if keep == "first" else operand(keep)}
        return self._verb("distinct", options(keywords))

    def order_by(self, *by: Any) -> Table:
        """Sorts, stably. NULLs come last unless a key says otherwise."""
        return self._verb("order_by", bind(self, by))

    def limit(self, n: Any, /, *, offset: Any = 0) -> Table:
        """Keeps `n` rows, or with None all of them, after skipping `offset`."""
        counts = [apply(c, self) if isinstance(c, Deferred) else c for c in (n, offset)]
        counts = [c.execute() if isinstance(c, _results.Expr) else c for c in counts]
        return self._verb("limit", [operand(count) for count in counts])

    def head(self, n: int = 5, /) -> Table:
        """Keeps the first `n` rows."""
        return self.limit(n)

    def sample(self, fraction: float, /, *, method: str = "row", seed: int | None = None) -> Table:
        """Keeps each row with this probability. The same seed keeps the same rows."""
        return self._verb("sample", [operand(fraction), *options({"method": method, "seed": seed})])

    def unnest(
        self, column: Any, /, *, offset: str | None = None, keep_empty: bool = False
    ) -> Table:
        """Gives a row for each item of a list, with its index in a column named `offset`."""
        keywords = {"offset": offset, "keep_empty": keep_empty}
        return self._verb("unnest", [bind_one(self, column), *options(keywords)])

    # Groups

    def group_by(self, *by: Any, **key_exprs: Any) -> GroupedTable:
        """Groups the rows for the `agg`, `fold`, `mutate` or `select` that follows."""
        return GroupedTable(self, self._verb("group_by", bind_all(self, by, key_exprs)))

    def aggregate(
        self, metrics: Any = (), /, *more: Any, by: Any = (), having: Any = (), **kwargs: Any
    ) -> Table:
        """Gives a row for each group of `by`, or one row: the keys, then the aggregates."""
        source = self.group_by(by)._grouped if as_list(by) else self
        columns = bind_all(self, (metrics, *more), kwargs)
        return source._verb("agg", [*columns, *options({"having": bind_option(self, having)})])

    agg = aggregate

    def fold(self, **steps: tuple[Any, Any]) -> Table:
        """Runs `name=(start, step)` over all the rows, in order. See `GroupedTable.fold`."""
        return GroupedTable(self, self).fold(**steps)

    def value_counts(self, *, name: str | None = None) -> Table:
        """Each distinct row and its count, in a column `name`, by default `a_b_count`."""
        return self._verb("value_counts", options({"name": name}))

    def multiplicities(self) -> Table:
        """Each distinct row, and how often it is there, in a last column `multiplicity`.

        If there is such a column already, it is added up, and rows that come to zero are left out.
        """
        return self._verb("multiplicities", [])

    def topk(self, k: int | None = None, *, name: str | None = None) -> Table:
        """The `k` commonest rows and their counts, commonest first."""
        return self._verb("topk", options({"k": k, "name": name}))

    def describe(self, *, quantile: Iterable[float] = (0.25, 0.5, 0.75)) -> Table:
        """A row of statistics for each column of numbers, text or booleans."""
        return self._verb("describe", options({"quantile": listed(quantile)}))

    def info(self) -> Table:
        """A row for each column, with its type and its number of NULLs."""
        return self._verb("info", [])

    pivot_longer = _pivots.pivot_longer
    pivot_wider = _pivots.pivot_wider

    # SQL

    def alias(self, alias: str, /) -> Table:
        """The same rows, under a name that `sql` knows on this table and those made from it."""
        return Table(lib.ice_alias(lib.ice_retain(self._handle), c_text(alias)), self._connection)

    def sql(
        self, query: str, /, *, dialect: str | None = None, params: _sql.Parameters | None = None
    ) -> Table:
        """As `Connection.sql`, for a query that may also read the aliases in this chain."""
        given = _sql.arguments(query, dialect, params, None)
        return Table(lib.ice_table_sql(lib.ice_retain(self._handle), *given), self._connection)

    # Two tables

    def view(self) -> Table:
        """The same rows as another table, so that a self join can tell its sides apart."""
        return self._verb("view", [])

    def join(
        self,
        right: Table,
        /,
        predicates: Any = (),
        *,
        how: str = "inner",
        lname: str = "",
        rname: str = "{name}_right",
    ) -> Table:
        """Joins two tables.

        Args:
            right: The other table.
            predicates: Names that both sides have, `(left, right)` pairs, or boolean expressions.
            how: "inner", "left", "right", "outer", "semi", "anti" or "cross".
            lname: A format for the left's names that clash.
            rname: A format for the right's names that clash.
        """
        right = self._other_side(right)
        keywords = {"how": how, "lname": lname, "rname": rname}
        return self._verb("join", self._predicates(right, predicates) + options(keywords), right)

    inner_join, left_join, right_join = _join_as("inner"), _join_as("left"), _join_as("right")
    outer_join, semi_join, anti_join = _join_as("outer"), _join_as("semi"), _join_as("anti")

    def cross_join(self, right: Table, /, *rest: Table, **names: str) -> Table:
        """Pairs every row with every row of the other tables."""
        result = self
        for table in (right, *rest):
            result = result.join(table, how="cross", **names)
        return result

    def asof_join(
        self,
        right: Table,
        /,
        on: Any,
        predicates: Any = (),
        *,
        tolerance: Any = None,
        lname: str = "",
        rname: str = "{name}_right",
    ) -> Table:
        """A left join to the nearest row by the inequality `on`, among those that match.

        A name for `on` means the latest row of `right` that is not after the left's.
        """
        right = self._other_side(right)
        keywords = {
            "predicates": listed(self._predicates(right, predicates)),
            "tolerance": tolerance,
            "lname": lname,
            "rname": rname,
        }
        return self._verb("asof_join", self._predicates(right, [on]) + options(keywords), right)

    def _other_side(self, right: Any) -> Table:
        if isinstance(right, Table):
            return right.view() if right is self else right
        return self._connection.memtable(right)

    def _predicates(self, right: Table, predicates: Any) -> list[Node]:
        nodes: list[Node] = []
        for item in as_list(predicates):
            if isinstance(item, str):
                nodes.append(bare_column(item))
            elif isinstance(item, Node | Deferred | bool):
                nodes += bind(self, item)
            else:
                keys = item if isinstance(item, tuple | list) else (item, item)
                if len(keys) != 2:
                    raise InvalidError("a pair of join keys must have a left and a right")
                pairs = zip(
                    *(bind(t, key) for t, key in zip((self, right), keys, strict=True)), strict=True
                )
                nodes += [call("key_pair", *pair) for pair in pairs]
        return nodes

    def union(self, table: Table, /, *rest: Table, distinct: bool = False) -> Table:
        """The rows of each table in turn, with columns matched by name."""
        return self._combine("union", (table, *rest), distinct)

    def intersect(self, table: Table, /, *rest: Table, distinct: bool = True) -> Table:
        """The rows that every table has."""
        return self._combine("intersect", (table, *rest), distinct)

    def difference(self, table: Table, /, *rest: Table, distinct: bool = True) -> Table:
        """The rows that the other tables lack."""
        return self._combine("difference", (table, *rest), distinct)

    def _combine(self, verb: str, tables: Iterable[Table], distinct: bool) -> Table:
        result = self
        for table in tables:
            result = result._verb(verb, options({"distinct": distinct}), table)
        return result

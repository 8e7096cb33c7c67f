"""Values: columns and scalars."""

from __future__ import annotations

import ctypes
import datetime
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from . import _results
from ._errors import Error, InvalidError, MissingMethodError, UnknownColumnError, WrongTypeError
from ._expr import Node, alias, bind_option, call, options, reduction, structured
from ._library import lib
from ._methods.aggregates import Aggregates
from ._methods.nested import Nested
from ._methods.numbers import Numbers
from ._methods.operators import Operators
from ._methods.text import Text
from ._methods.times import Times
from .expr import datatypes

if TYPE_CHECKING:
    from ._live import LiveView
    from ._table import Table

_NOT_HERE = _results.NOT_HERE | {"case", "point"}


class Value(Operators, Aggregates, Numbers, Text, Times, Nested, _results.Expr):
    """A column or a scalar, of any type. A verb checks that each method suits its type."""

    __slots__ = ()

    def name(self, name: str, /) -> Value:
        """Names the column that the value gives."""
        return alias(name, self)

    def get_name(self) -> str:
        """The name of the column that the value gives."""
        return self.as_table().columns[0]

    def type(self) -> datatypes.DataType:
        """The value's type."""
        return self.as_table().schema().types[0]

    def cast(self, target_type: Any, /) -> Value:
        """Converts to a type, such as "int32". A value that does not convert is an error."""
        return self._convert("cast", target_type)

    def try_cast(self, target_type: Any, /) -> Value:
        """Converts to a type. A value that does not convert becomes NULL."""
        return self._convert("try_cast", target_type)

    def _convert(self, form: str, target_type: Any) -> Value:
        text = datatypes.spelling(target_type)
        return (structured if "struct" in text.lower() else call)(form, self, text)

    def asc(self, *, nulls_first: bool = False) -> Value:
        """A rising sort key."""
        return call("asc", self, nulls_first=nulls_first or None)

    def desc(self, *, nulls_first: bool = False) -> Value:
        """A falling sort key."""
        return call("desc", self, nulls_first=nulls_first or None)

    def as_scalar(self) -> Value:
        """The one value, for use with any table. More than one row is an error."""
        return self if self._table is None else reduction("as_scalar", self)

    def as_table(self) -> Table:
        """A table of this one column."""
        from ._connection import get_backend
        from ._table import Table

        connection = get_backend() if self._table is None else self._table._connection
        handle = lib.ice_as_table(connection._handle, lib.ice_expr_retain(self._handle))
        return Table(handle, connection)

    def live(self) -> LiveView:
        """A live view of a table of this one column. See `Table.live`."""
        return self.as_table().live()

    def value_counts(self, *, name: str | None = None) -> Table:
        """Each distinct value and its count, in a column `name`, by default `x_count` for `x`."""
        return self.as_table().value_counts(name=name)

    def topk(self, k: int | None = None, by: Any = None, *, name: str | None = None) -> Table:
        """The `k` values with the highest aggregate `by`, by default their count."""
        if by is None:
            return self.as_table().topk(k, name=name)
        if self._table is None:
            raise InvalidError("topk needs a column of a table")
        keywords = {"k": k, "by": bind_option(self._table, by), "name": name}
        return self._table._verb("topk", [self, *options(keywords)])

    def to_list(self, *, limit: int | None = None) -> list[Any]:
        """Runs the plan, and gives the column, or its first `limit` rows, as Python values."""
        table = self.as_table()
        return _python_values((table if limit is None else table.limit(limit)).collect())

    @property
    def fields(self) -> dict[str, datatypes.DataType]:
        """A struct's types, by name."""
        kind = self.type()
        if not isinstance(kind, datatypes.Struct):
            raise WrongTypeError(f"a value of type {kind} has no fields")
        return kind.fields

    @property
    def names(self) -> tuple[str, ...]:
        """The names of a struct's fields."""
        return tuple(self.fields)

    @property
    def types(self) -> tuple[datatypes.DataType, ...]:
        """The types of a struct's fields."""
        return tuple(self.fields.values())

    def lift(self) -> Table:
        """A table with a column for each of a struct's fields."""
        return self.as_table().unpack(self.get_name())

    def __getattr__(self, name: str) -> Value:
        if name in _NOT_HERE:
            raise MissingMethodError.named(f"Value.{name}")
        raise UnknownColumnError(f"a value has no method or field {name!r}")

    def __contains__(self, item: object) -> NoReturn:
        raise WrongTypeError("`in` cannot build an expression: use contains or isin")

    def __repr__(self) -> str:
        try:
            table = self.as_table()
        except Error as error:  # such as a lambda's parameter, which has no meaning alone
            return f"<icefold.Value: {error}>"
        return repr(table)


class Column(Value):
    """A value for each row."""

    __slots__ = ()

    def _shaped(self, table: Any, column: Callable[[Any], Any]) -> Any:
        return column(table)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_pyarrow().__arrow_c_stream__(requested_schema)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if not (self.type().is_integer() or self.type().is_floating()):
            return super().__array__(dtype, copy)
        column = self.to_pyarrow()
        values = column.chunk(0) if column.num_chunks == 1 else column
        return values.__array__(dtype, copy or None)


class Scalar(Value):
    """One value: a literal, or an aggregate."""

    __slots__ = ()

    def _shaped(self, table: Any, column: Callable[[Any], Any]) -> Any:
        return column(table)[0]

    def to_pandas(self, *, limit: int | str | None = None, **kwargs: Any) -> Any:
        """Runs the plan, and gives a Python value. Plain types need neither pandas nor pyarrow."""
        return _python_values(self._limited(limit, kwargs).collect())[0]

    def __repr__(self) -> str:
        return repr(self.execute()) if _results.options.interactive else super().__repr__()


class _WithFields(Value):
    """A value that may be a struct, whose fields hide the methods of other types: `t.url.host`."""

    __slots__ = ()
    _KEPT = frozenset({*vars(Value), *vars(_results.Expr)}) | {
        *"arbitrary between cases coalesce collect count fill_null first identical_to isin".split(),
        *"isnull lag last lead notin notnull nullif nunique over".split(),
    }

    def _field_names(self) -> tuple[str, ...] | None:
        """None where the type cannot be known yet, as in a lambda."""
        try:
            kind = self.type()
        except Error:
            return None
        return kind.names if isinstance(kind, datatypes.Struct) else ()

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_") or name in _WithFields._KEPT:
            return object.__getattribute__(self, name)
        names = self._field_names()
        if name in names if names is not None else not hasattr(Value, name):
            return self[name]
        return object.__getattribute__(self, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self._field_names() or ())]


class _StructColumn(_WithFields, Column):
    __slots__ = ()


class _StructScalar(_WithFields, Scalar):
    __slots__ = ()


Node._classes.update(
    {
        (False, False): Scalar,
        (False, True): _StructScalar,
        (True, False): Column,
        (True, True): _StructColumn,
    }
)

_EPOCH = datetime.date(1970, 1, 1)


def _python_values(table: Table) -> list[Any]:
    """The first column of a collected table."""
    kind, handle = table.schema().types[0], table._handle
    rows = range(lib.ice_row_count(handle))

    def read(getter: Any, cell: Any, convert: Callable[[Any], Any], *more: Any) -> list[Any]:
        places = [ctypes.byref(place) for place in (cell, *more)]
        return [convert(cell.value) if getter(handle, row, 0, *places) else None for row in rows]

    if kind.is_boolean():
        return read(lib.ice_get_bool, ctypes.c_bool(), bool)
    if kind.is_floating():
        return read(lib.ice_get_f64, ctypes.c_double(), float)
    if kind.is_signed_integer() or kind.is_null():
        return read(lib.ice_get_i64, ctypes.c_int64(), int)
    if kind.is_date():
        return read(lib.ice_get_i64, ctypes.c_int64(), lambda n: _EPOCH + datetime.timedelta(n))
    if kind.is_string():
        start, length = ctypes.c_void_p(), ctypes.c_size_t()
        return read(
            lib.ice_get_str, start, lambda at: ctypes.string_at(at, length.value).decode(), length
        )
    return list(table.to_pyarrow().column(0).to_pylist(maps_as_pydicts="lossy"))

"""Data types. Each wraps the library's spelling of a type, such as "array<int64>"."""

from __future__ import annotations

import builtins
import datetime
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

from .. import _arrow
from .._errors import UnsupportedError, WrongTypeError
from .._expr import is_instance


def _is(*names: str) -> Callable[[DataType], builtins.bool]:
    def test(self: DataType) -> builtins.bool:
        return any(kind.__name__ in names for kind in type(self).__mro__)

    test.__doc__ = f"Whether the type is {' or '.join(names) or 'of a kind that Icefold lacks'}."
    return test


class DataType:
    """A type. Every type admits NULL."""

    nullable = True
    _by_word: ClassVar[dict[str, type[DataType]]] = {}

    def __init_subclass__(cls) -> None:
        DataType._by_word[cls.__name__.lower()] = cls

    def __init__(self) -> None:
        self._text = self.name.lower()

    @property
    def name(self) -> str:
        """The name of the type's class, such as "Int64"."""
        return type(self).__name__

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return self._text

    def __eq__(self, other: object) -> builtins.bool:
        return isinstance(other, DataType) and self._text == other._text

    def __hash__(self) -> builtins.int:
        return hash(self._text)

    def equals(self, other: DataType) -> builtins.bool:
        """Whether the types are the same."""
        return self == other

    def to_pyarrow(self) -> Any:
        """The pyarrow type that a result's column of this type has."""
        from .._api import null

        return null(self).as_table()._arrow_schema().types[0]

    def _parts(self) -> list[str]:
        """What the brackets hold, split at its own commas."""
        parts, depth = [""], 0
        for token in re.findall(r"\"[^\"]*\"|'[^']*'|.", self._text, re.DOTALL):
            depth -= token in {")", ">"}
            if depth == 1 and token == ",":
                parts.append("")
            elif depth:
                parts[-1] += token
            depth += token in {"(", "<"}
        return [part.strip() for part in parts if part]

    is_null, is_boolean = _is("Null"), _is("Boolean")
    is_numeric, is_decimal = _is("Numeric"), _is("Decimal")
    is_integer, is_floating = _is("Integer"), _is("Floating")
    is_signed_integer, is_unsigned_integer = _is("SignedInteger"), _is("UnsignedInteger")
    is_int8, is_int16, is_int32, is_int64 = map(_is, ("Int8", "Int16", "Int32", "Int64"))
    is_uint8, is_uint16, is_uint32, is_uint64 = map(_is, ("UInt8", "UInt16", "UInt32", "UInt64"))
    is_float32, is_float64 = _is("Float32"), _is("Float64")
    is_string, is_binary = _is("String"), _is("Binary")
    is_temporal, is_interval = _is("Temporal"), _is("Interval")
    is_date, is_time, is_timestamp = _is("Date"), _is("Time"), _is("Timestamp")
    is_array, is_map, is_struct = _is("Array"), _is("Map"), _is("Struct")
    is_nested = _is("Array", "Map", "Struct")
    is_json = is_uuid = is_geospatial = is_unknown = _is()


class Null(DataType):
    """The type of a bare NULL."""


class Boolean(DataType):
    """True or false."""


class Numeric(DataType):
    """Any integer, float or decimal."""


class Integer(Numeric):
    """Any integer."""


class SignedInteger(Integer):
    """Any signed integer."""


class UnsignedInteger(Integer):
    """Any unsigned integer."""


class Floating(Numeric):
    """Any float."""


class Int8(SignedInteger):
    """A signed integer of 8 bits."""


class Int16(SignedInteger):
    """A signed integer of 16 bits."""


class Int32(SignedInteger):
    """A signed integer of 32 bits."""


class Int64(SignedInteger):
    """A signed integer of 64 bits."""


class UInt8(UnsignedInteger):
    """An unsigned integer of 8 bits."""


class UInt16(UnsignedInteger):
    """An unsigned integer of 16 bits."""


class UInt32(UnsignedInteger):
    """An unsigned integer of 32 bits."""


class UInt64(UnsignedInteger):
    """An unsigned integer of 64 bits."""


class Float32(Floating):
    """A float of 32 bits."""


class Float64(Floating):
    """A float of 64 bits."""


class Decimal(Numeric):
    """An exact number of `precision` digits, `scale` of them after the point."""

    def __init__(self, precision: builtins.int | None = None, scale: builtins.int = 0) -> None:
        self._text = "decimal(18, 3)" if precision is None else f"decimal({precision}, {scale})"

    @property
    def precision(self) -> builtins.int:
        """The number of digits."""
        return builtins.int(self._parts()[0])

    @property
    def scale(self) -> builtins.int:
        """The number of digits after the point."""
        return builtins.int(self._parts()[1])


class String(DataType):
    """Unicode text."""


class Binary(DataType):
    """Bytes."""


class Temporal(DataType):
    """A date, a time or a timestamp."""


class Date(Temporal):
    """A day."""


class Time(Temporal):
    """A time of day."""


class Timestamp(Temporal):
    """A day and a time, with `scale` digits after the second's point."""

    def __init__(self, timezone: str | None = None, scale: builtins.int | None = None) -> None:
        parts = [_quoted(timezone)] if timezone else []
        parts += [] if scale is None else [str(scale)]
        self._text = str(dtype(f"timestamp({', '.join(parts)})")) if parts else "timestamp"

    @property
    def timezone(self) -> str | None:
        """The zone's name, if there is one."""
        return next((part[1:-1] for part in self._parts() if part[0] == "'"), None)

    @property
    def scale(self) -> builtins.int:
        """The number of digits after the second's point."""
        return next((builtins.int(part) for part in self._parts() if part.isdigit()), 6)


class Interval(DataType):
    """A length of time, in a unit such as "D" or "s"."""

    def __init__(self, unit: str = "s") -> None:
        self._text = str(dtype(f"interval({_quoted(unit)})"))


class Array(DataType):
    """A list of values of one type."""

    def __init__(self, value_type: Any) -> None:
        self._text = f"array<{dtype(value_type)}>"

    @property
    def value_type(self) -> DataType:
        """The type of the items."""
        return spelled(self._parts()[0])


class Map(DataType):
    """Keys and their values."""

    def __init__(self, key_type: Any, value_type: Any) -> None:
        self._text = f"map<{dtype(key_type)}, {dtype(value_type)}>"

    @property
    def key_type(self) -> DataType:
        """The type of the keys."""
        return spelled(self._parts()[0])

    @property
    def value_type(self) -> DataType:
        """The type of the values."""
        return spelled(self._parts()[1])


class Struct(DataType):
    """Named fields."""

    def __init__(self, fields: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> None:
        parts = (f"{_quoted(name)}: {dtype(kind)}" for name, kind in dict(fields).items())
        self._text = str(dtype(f"struct<{', '.join(parts)}>"))

    @property
    def fields(self) -> dict[str, DataType]:
        """The fields' types by name."""
        fields = {}
        for part in self._parts():
            _, name, kind = re.split(r'^((?:"[^"]*")+|[^:]*): ', part, maxsplit=1)
            fields[name[1:-1].replace('""', '"') if name[0] == '"' else name] = spelled(kind)
        return fields

    @property
    def names(self) -> tuple[str, ...]:
        """The fields' names."""
        return tuple(self.fields)

    @property
    def types(self) -> tuple[DataType, ...]:
        """The fields' types."""
        return tuple(self.fields.values())

    def __getitem__(self, name: str) -> DataType:
        return self.fields[name]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def spelled(text: str) -> DataType:
    """The type for a spelling that the library gave."""
    kind = object.__new__(DataType._by_word[text.partition("<")[0].partition("(")[0]])
    kind._text = text
    return kind


_PYTHON_TYPES: dict[object, str] = {
    builtins.bool: "boolean",
    builtins.int: "int64",
    builtins.float: "float64",
    str: "string",
    bytes: "binary",
    datetime.date: "date",
    datetime.time: "time",
    datetime.datetime: "timestamp",
    datetime.timedelta: "interval('us')",
    type(None): "null",
}


def spelling(value: Any) -> str:
    """Text that the library reads as the type that `value` describes."""
    if isinstance(value, str | DataType):
        return str(value)
    origin, arguments = getattr(value, "__origin__", None), getattr(value, "__args__", ())
    if origin in {list, dict}:
        return f"{'array' if origin is list else 'map'}<{', '.join(map(spelling, arguments))}>"
    if isinstance(value, type) and value in _PYTHON_TYPES:
        return _PYTHON_TYPES[value]
    if isinstance(value, type) and issubclass(value, DataType):
        return value.__name__
    if isinstance(value, Mapping):
        return str(Struct(value))
    if is_instance(value, "pyarrow", "DataType"):
        from .._api import memtable

        pyarrow = _arrow.require("pyarrow")
        return str(memtable(pyarrow.table({"x": pyarrow.nulls(0, value)})).x.type())
    if is_instance(value, "numpy", "dtype"):
        return spelling(_arrow.require("pyarrow").from_numpy_dtype(value))
    raise WrongTypeError(f"{value!r} does not describe a type")


def dtype(value: Any, nullable: builtins.bool = True) -> DataType:
    """The type for a spelling such as "int64", or for a Python, numpy or pyarrow type."""
    from .._api import null

    if not nullable:
        raise UnsupportedError("dtype: every type admits NULL")
    return value if isinstance(value, DataType) else null(spelling(value)).type()


null, boolean, string, binary = Null(), Boolean(), String(), Binary()
int8, int16, int32, int64 = Int8(), Int16(), Int32(), Int64()
uint8, uint16, uint32, uint64 = UInt8(), UInt16(), UInt32(), UInt64()
float32, float64, decimal = Float32(), Float64(), Decimal()
date, time, timestamp = Date(), Time(), Timestamp()
bool, int, float, double = boolean, int64, float64, float64

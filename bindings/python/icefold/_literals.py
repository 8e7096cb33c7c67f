"""Lays out columns of Python objects as Arrow arrays, so that `memtable` needs no pyarrow."""

from __future__ import annotations

import datetime
import decimal
import itertools
import sys
from array import array
from collections.abc import Callable, Mapping, Sequence
from ctypes import addressof, byref, c_char, c_void_p
from typing import Any, NamedTuple

from ._arrow import ArrowArray, ArrowSchema, Release
from ._errors import ComputeError, InvalidError, WrongTypeError
from ._library import c_text, lib, utf8

_NULLABLE = 2
_MAX_DEPTH = 128
_EPOCH = datetime.datetime(1970, 1, 1)  # noqa: DTZ001 - the origin of timestamps without a zone
_MICROSECOND = datetime.timedelta(microseconds=1)


class _Layout(NamedTuple):
    format: str
    buffers: Sequence[bytes] = ()  # after the validity bitmap
    children: Mapping[str, Sequence[Any]] = {}


def _bitmap(bits: Sequence[Any]) -> bytes:
    digits = "".join(["1" if bit else "0" for bit in reversed(bits)])
    return int(digits or "0", 2).to_bytes(len(bits) // 8 + 1, "little")


def _packed(code: str, values: Sequence[Any], convert: Callable[[Any], Any]) -> list[bytes]:
    return [array(code, [0 if v is None else convert(v) for v in values]).tobytes()]


def _offsets(values: Sequence[Any]) -> bytes:
    lengths = (0 if v is None else len(v) for v in values)
    return array("q", itertools.accumulate(lengths, initial=0)).tobytes()


def _integers(values: Sequence[Any]) -> _Layout:
    if any(v is not None and v >= 2**63 for v in values):
        return _Layout("L", _packed("Q", values, int))
    return _Layout("l", _packed("q", values, int))


def _decimals(values: Sequence[Any]) -> _Layout:
    exact = [decimal.Decimal(v or 0) for v in values]
    if not all(v.is_finite() for v in exact):
        raise InvalidError("a decimal must be finite")
    scale = max(0, *(-int(v.as_tuple().exponent) for v in exact))
    scaled = [top * 10**scale // bottom for top, bottom in (v.as_integer_ratio() for v in exact)]
    digits = max(scale, *(len(str(abs(v))) for v in scaled))
    if digits > 38:
        raise OverflowError
    data = b"".join(v.to_bytes(16, sys.byteorder, signed=True) for v in scaled)
    return _Layout(f"d:{18 if digits <= 18 else 38},{scale}", [data])


def _bytes(values: Sequence[Any], code: str = "Z") -> _Layout:
    return _Layout(code, [_offsets(values), b"".join(filter(None, values))])


def _timestamps(values: Sequence[Any]) -> _Layout:
    zoned = {v.tzinfo is not None for v in values if v is not None}
    if len(zoned) > 1:
        raise WrongTypeError("it mixes timestamps with and without a zone")
    zone = "UTC" if True in zoned else ""
    epoch = _EPOCH.replace(tzinfo=datetime.timezone.utc) if zone else _EPOCH
    return _Layout(f"tsu:{zone}", _packed("q", values, lambda v: (v - epoch) // _MICROSECOND))


def _microseconds_of_day(time: datetime.time) -> int:
    return ((time.hour * 60 + time.minute) * 60 + time.second) * 1_000_000 + time.microsecond


def _lists(values: Sequence[Any]) -> _Layout:
    return _Layout("+L", [_offsets(values)], {"item": [i for v in values if v for i in v]})


def _structs(values: Sequence[Any]) -> _Layout:
    names = dict.fromkeys(name for v in values if v for name in v)
    return _Layout("+s", [], {n: [v.get(n) if v else None for v in values] for n in names})


# A column takes the first layout whose classes cover all its values.
_LAYOUTS: list[tuple[tuple[type, ...], Callable[[Sequence[Any]], _Layout]]] = [
    ((), lambda _: _Layout("n")),
    ((bool,), lambda vs: _Layout("b", [_bitmap(vs)])),
    ((int,), _integers),
    ((int, float), lambda vs: _Layout("g", _packed("d", vs, float))),
    ((int, decimal.Decimal), _decimals),
    ((str,), lambda vs: _bytes([v and utf8(v) for v in vs], "U")),
    ((bytes, bytearray), _bytes),
    ((datetime.date,), lambda vs: _Layout("tdD", _packed("i", vs, _days))),
    ((datetime.datetime,), _timestamps),
    ((datetime.time,), lambda vs: _Layout("ttu", _packed("q", vs, _microseconds_of_day))),
    (
        (datetime.timedelta,),
        lambda vs: _Layout("tDu", _packed("q", vs, lambda v: v // _MICROSECOND)),
    ),
    ((list, tuple), _lists),
    ((dict,), _structs),
]
_KNOWN = {kind for kinds, _ in _LAYOUTS for kind in kinds}


def _days(day: datetime.date) -> int:
    return day.toordinal() - _EPOCH.toordinal()


def _layout(values: Sequence[Any]) -> _Layout:
    classes = set(map(type, values)) - {type(None)}
    if any(kind.__module__ == "numpy" for kind in classes):
        return _layout([v.tolist() if type(v).__module__ == "numpy" else v for v in values])
    # A subclass counts as its nearest known class, so a bool is no int and a datetime no date.
    known = {next((base for base in kind.__mro__ if base in _KNOWN), kind) for kind in classes}
    for kinds, lay_out in _LAYOUTS:
        if known <= set(kinds):
            return lay_out(values)
    raise WrongTypeError(f"no type holds {' and '.join(sorted(k.__name__ for k in classes))}")


def _releaser(kind: type[ArrowSchema | ArrowArray]) -> Any:
    def release(address: int) -> None:
        kind.from_address(address).release = Release()

    return Release(release)


_release_schema, _release_array = _releaser(ArrowSchema), _releaser(ArrowArray)


def _pointers(objects: Sequence[Any], keep: list[object]) -> int:
    addresses = (c_void_p * len(objects))(*(o if o is None else addressof(o) for o in objects))
    keep += [objects, addresses]
    return addressof(addresses)


def _build(
    name: str, values: Sequence[Any], layout: _Layout, keep: list[object], depth: int = 0
) -> tuple[ArrowSchema, ArrowArray]:
    if depth > _MAX_DEPTH:
        raise InvalidError(f"values nest over {_MAX_DEPTH} deep")
    children = []
    for child, items in layout.children.items():
        try:
            children.append(_build(child, items, _layout(items), keep, depth + 1))
        except OverflowError as error:
            raise ComputeError(f"memtable: a number in {child!r} is too large") from error
        except WrongTypeError as error:
            raise WrongTypeError(f"{child!r}: {error}") from None
    valid = [v is not None for v in values]
    nulls = valid.count(False)
    data = [] if layout.format == "n" else [_bitmap(valid) if nulls else None, *layout.buffers]
    buffers = [b if b is None else (c_char * len(b)).from_buffer_copy(b) for b in data]
    schema = ArrowSchema(layout.format.encode(), c_text(name), None, _NULLABLE, len(children))
    schema.children, schema.release = _pointers([c[0] for c in children], keep), _release_schema
    result = ArrowArray(
        len(values), nulls, 0, len(buffers), len(children), _pointers(buffers, keep)
    )
    result.children, result.release = _pointers([c[1] for c in children], keep), _release_array
    return schema, result


def to_table(connection: int, columns: Mapping[str, Sequence[Any]], rows: int = 0) -> int:
    """A new ice_table that holds its own copy of the columns. `rows` counts if there are none."""
    lengths = sorted(set(map(len, columns.values()))) or [rows]
    if len(lengths) > 1:
        raise InvalidError(f"memtable: the columns have different lengths, {lengths}")
    keep: list[object] = []  # what the structs point to, until the copy is made
    structs = _build("", range(sum(lengths)), _Layout("+s", [], columns), keep)
    return int(lib.ice_collect(lib.ice_from_arrow(connection, *map(byref, structs))))

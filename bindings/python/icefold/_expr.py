"""Builds the library's expressions from Python's values.

Every builder here gives a Deferred, in place of its usual result, if an argument is one.
"""

from __future__ import annotations

import datetime
import enum
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from ctypes import c_void_p
from types import MethodType
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, cast

from ._deferred import Deferred
from ._errors import InvalidError, WrongTypeError
from ._library import c_text, lib, utf8

if TYPE_CHECKING:
    from ._table import Table
    from ._value import Value


class Node:
    """Owns one ice_expr. This class itself serves those that are not values, such as lists."""

    __slots__ = ("_handle", "_has_structs", "_is_alias", "_is_column", "_table")

    # The classes of values, by _is_column and _has_structs. The module that defines them sets this.
    _classes: ClassVar[dict[tuple[bool, bool], type[Value]]] = {}
    _release: ClassVar[Callable[[int], None]] = lib.ice_expr_release

    def __init__(
        self,
        handle: int,
        table: Table | None = None,
        is_column: bool = False,
        has_structs: bool = False,
    ) -> None:
        self._handle = handle
        self._is_alias = False
        self._table = table  # the first that it mentions
        self._is_column = is_column  # whether it varies by row
        self._has_structs = has_structs  # whether its type may be a struct, or hold one

    def __del__(self) -> None:
        type(self)._release(self._handle)

    def __copy__(self) -> Node:
        return self

    def __deepcopy__(self, memo: object) -> Node:
        return self

    def __reduce__(self) -> NoReturn:
        raise WrongTypeError("an expression cannot be pickled")


class Expandable:
    """Stands for any number of columns, once a verb gives it a table: a selector or a table."""

    __slots__ = ()

    def _expand(self, table: Table) -> list[Node]:
        raise NotImplementedError


def value(
    handle: int, table: Table | None = None, is_column: bool = False, has_structs: bool = False
) -> Value:
    """Takes over a handle as a Column or a Scalar."""
    return Node._classes[is_column, has_structs](handle, table, is_column, has_structs)


def list_handle(nodes: Sequence[Node]) -> int:
    """A new ice_expr that lists the nodes."""
    retain = lib.ice_expr_retain
    handles = (c_void_p * len(nodes))(*[retain(node._handle) for node in nodes])
    return cast("int", lib.ice_list_of(handles, len(nodes)))


def _traits(nodes: Iterable[Node]) -> tuple[Table | None, bool, bool]:
    table, is_column, has_structs = None, False, False
    for node in nodes:
        if table is None:
            table = node._table
        is_column |= node._is_column
        has_structs |= node._has_structs
    return table, is_column, has_structs


def _later(function: Callable[..., Any], *arguments: Any) -> Any:
    return Deferred(function, *arguments)


def _call(name: str, is_column: bool | None, has_structs: bool, *operands: Any) -> Value:
    nodes = [a if isinstance(a, Node) else operand(a) for a in operands]
    if Deferred in map(type, nodes):
        return cast("Value", _later(_call, name, is_column, has_structs, *nodes))
    table, any_column, any_structs = _traits(nodes)
    handle = lib.ice_call(name.encode(), list_handle(nodes))
    is_column = any_column if is_column is None else is_column
    return value(handle, table, is_column, has_structs or any_structs)


def call(name: str, /, *args: Any, **keywords: Any) -> Value:
    """Calls a scalar function or a form. A keyword whose value is None is left out."""
    return _call(name, None, False, *args, *options(keywords))


def reduction(name: str, /, *args: Any, **keywords: Any) -> Value:
    """Calls a function that gives one value for many rows."""
    return _call(name, False, False, *args, *options(keywords))


def per_row(name: str, /, *args: Any, **keywords: Any) -> Value:
    """Calls a function that gives a column whatever its arguments are."""
    return _call(name, True, False, *args, *options(keywords))


def structured(name: str, /, *args: Any) -> Value:
    """Calls a scalar function that may make structs out of other types."""
    return _call(name, None, True, *args)


def _listed(*operands: Any) -> Node:
    nodes = [operand(a) for a in operands]
    if Deferred in map(type, nodes):
        return cast("Node", _later(_listed, *nodes))
    return Node(list_handle(nodes), *_traits(nodes))


def listed(operands: Iterable[Any]) -> Node:
    """Several expressions as one argument."""
    return _listed(*operands)


def _option(keyword: str, item: Any) -> Node:
    node = operand(item)
    if type(cast("object", node)) is Deferred:
        return cast("Node", _later(_option, keyword, node))
    handle = lib.ice_option(c_text(keyword), lib.ice_expr_retain(node._handle))
    return Node(handle, node._table, node._is_column)


def options(keywords: Mapping[str, Any]) -> list[Node]:
    """Arguments by keyword, but for those that are None."""
    return [_option(keyword, item) for keyword, item in keywords.items() if item is not None]


def alias(name: str, item: Any) -> Value:
    """Names a value."""
    node = operand(item)
    if type(cast("object", node)) is Deferred:
        return cast("Value", _later(alias, name, node))
    handle = lib.ice_as(c_text(name), lib.ice_expr_retain(node._handle))
    result = value(handle, node._table, node._is_column, node._has_structs)
    result._is_alias = True
    return result


def bare_column(name: str) -> Value:
    """A column of whichever table the enclosing verb is applied to."""
    return value(lib.ice_col(c_text(name)), None, True)


def parameter(name: str, table: Table | None, is_column: bool, has_structs: bool) -> Value:
    """A lambda's parameter, or the column of an `across`."""
    handle = lib.ice_call(b"parameter", list_handle([operand(name)]))
    return value(handle, table, is_column, has_structs)


def is_sequence(item: object) -> bool:
    """Whether an argument is several things, and not one."""
    kinds = (str, bytes, Node, Deferred, Expandable, Mapping)
    return not isinstance(item, kinds) and isinstance(item, Iterable)


def given(*arguments: Any) -> tuple[Any, ...]:
    """Optional arguments, without those at the end that are None."""
    while arguments and arguments[-1] is None:
        arguments = arguments[:-1]
    return arguments


def as_list(item: Any) -> list[Any]:
    """The things in an argument that may be None, one thing or several."""
    if item is None:
        return []
    return list(item) if is_sequence(item) else [item]


def bind(table: Table | None, item: Any) -> list[Node]:
    """The columns that one argument of a verb stands for. Here text names a column."""
    if isinstance(item, Node):
        return [item]
    if isinstance(item, str):
        return [bare_column(item) if table is None else table._column_or_name(item)]
    if is_sequence(item):
        return [node for part in item for node in bind(table, part)]
    if isinstance(item, Mapping):
        return bind_all(table, (), item)
    if not (callable(item) or isinstance(item, Expandable)):
        return [operand(item)]
    if isinstance(item, MethodType) and isinstance(item.__self__, Node):
        raise WrongTypeError(f"{item.__name__} is a method: write {item.__name__}()")
    if table is None:
        return [_later(lambda subject: _one_or_list(bind(subject, item)), Deferred(None))]
    if isinstance(item, Expandable):
        return item._expand(table)
    if type(item) is Deferred:
        result = item.resolve(table)
        return [operand(result)] if isinstance(result, str) else bind(table, result)
    return bind(table, item(table))


def _one_or_list(nodes: list[Node]) -> Node:
    return nodes[0] if len(nodes) == 1 else listed(nodes)


def bind_one(table: Table | None, item: Any) -> Node:
    """The same, for an argument that must be one column."""
    nodes = bind(table, item)
    if len(nodes) != 1:
        raise InvalidError(f"expected one expression, not {len(nodes)}")
    return nodes[0]


def bind_option(table: Table | None, item: Any) -> Node | None:
    """The same, as the value of an option that is left out when it is None or empty."""
    nodes = [] if item is None else bind(table, item)
    return _one_or_list(nodes) if nodes else None


def bind_all(table: Table | None, items: Iterable[Any], named: Mapping[str, Any]) -> list[Node]:
    """The columns that a verb's arguments stand for, and then its keywords."""
    nodes = [node for item in items for node in bind(table, item)]
    for name, item in named.items():
        nodes.append(alias(name, item if isinstance(item, list | tuple) else bind_one(table, item)))
    return nodes


def operand(item: Any) -> Node:
    """An argument of a function. Here text is a literal."""
    if isinstance(item, Node | Deferred):
        return cast("Node", item)
    if item is None:
        return value(lib.ice_null())
    if isinstance(item, bool):
        return value(lib.ice_bool(item))
    if isinstance(item, int) and -(2**63) <= item < 2**63:
        return value(lib.ice_i64(item))
    if isinstance(item, float):
        return value(lib.ice_f64(item))
    if isinstance(item, str):
        text = utf8(item)
        return value(lib.ice_str_n(text, len(text)))
    if isinstance(item, bytes | bytearray):
        return value(lib.ice_binary(bytes(item), len(item)))
    return _compound_literal(item)


def _compound_literal(item: Any) -> Node:
    if isinstance(item, datetime.date | datetime.time | datetime.timedelta):
        return _temporal_literal(item)
    if isinstance(item, int):
        return call("cast", str(item), "uint64" if 0 <= item < 2**64 else "decimal(38, 0)")
    if is_instance(item, "decimal", "Decimal"):
        if not item.is_finite():
            return operand(float(item))
        scale = max(0, -item.as_tuple().exponent)
        precision = max(item.adjusted() + 1, 1) + scale
        return call("cast", f"{item:f}", f"decimal({precision}, {scale})")
    if isinstance(item, enum.Enum):
        return operand(item.value)
    if is_instance(item, "uuid", "UUID"):
        return operand(str(item))
    if is_instance(item, "numpy", "datetime64") or is_instance(item, "numpy", "timedelta64"):
        return operand(item.astype(f"{item.dtype.char}8[us]").item())
    if is_instance(item, "numpy", "generic") or is_instance(item, "numpy", "ndarray"):
        return operand(item.tolist())
    if is_instance(item, "pyarrow", "Scalar"):
        return operand(item.as_py())
    if is_instance(item, "collections", "OrderedDict"):
        return structured("struct", *[alias(name, field) for name, field in item.items()])
    if isinstance(item, Mapping):
        return call("map_from", list(item), list(item.values()))
    if isinstance(item, list | tuple | set | frozenset | range):
        return call("array", *item)
    raise WrongTypeError(f"a {type(item).__name__} cannot be a value in an expression")


def _temporal_literal(item: datetime.date | datetime.time | datetime.timedelta) -> Node:
    if isinstance(item, datetime.timedelta):
        for unit, size in (("D", 86_400_000_000), ("s", 1_000_000), ("us", 1)):
            count, rest = divmod(item // datetime.timedelta(microseconds=1), size)
            if not rest:
                return call("as_interval", count, unit)
    if isinstance(item, datetime.datetime):
        if item.tzinfo is None:
            return call("cast", item.isoformat(" "), "timestamp")
        instant = item.astimezone(datetime.timezone.utc).isoformat(" ")
        return call("cast", instant, f"timestamp('{getattr(item.tzinfo, 'key', 'UTC')}')")
    return call("cast", str(item), "date" if isinstance(item, datetime.date) else "time")


def is_instance(item: object, module: str, name: str) -> bool:
    """isinstance, without importing a module that the program has not."""
    return module in sys.modules and isinstance(item, getattr(sys.modules[module], name))

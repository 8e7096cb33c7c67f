"""What `Connection.sql` and `Table.sql` share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._errors import UnsupportedError, WrongTypeError
from ._expr import Node, list_handle, operand
from ._library import c_text, lib

if TYPE_CHECKING:
    from ._table import Table

Parameters = Sequence[Any] | Mapping[str, Any]


def arguments(
    query: str, dialect: str | None, params: Parameters | None, tables: Mapping[str, Table] | None
) -> tuple[bytes, int]:
    """The text and the list of parameters for ice_sql."""
    if dialect not in (None, "duckdb", "postgres"):
        raise UnsupportedError(f"sql: the dialect is that of duckdb or postgres, not {dialect!r}")
    if isinstance(params, Mapping):
        items = [_named(lib.ice_option, name, _value(item)) for name, item in params.items()]
    elif params is None or isinstance(params, list | tuple):
        items = [_value(item) for item in params or ()]
    else:
        raise WrongTypeError("sql: params= must be a list, a tuple or a dict")
    for name, table in (tables or {}).items():
        if isinstance(table, Node) or not hasattr(table, "_verb"):
            raise WrongTypeError(f"sql: {name!r} is a {type(table).__name__}, not a table")
        items.append(_named(lib.ice_as, name, Node(lib.ice_rows_of(table._handle))))
    return c_text(query), list_handle(items)


def _value(item: Any) -> Node:
    node = operand(item)
    if not isinstance(node, Node):
        raise WrongTypeError("sql: a parameter must be a value")
    return node


def _named(constructor: Any, name: str, node: Node) -> Node:
    return Node(constructor(c_text(name), lib.ice_expr_retain(node._handle)))

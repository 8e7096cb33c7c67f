"""Arrays, structs and maps, and the functions that text shares with them."""

from __future__ import annotations

import functools
import operator

from ...expr import datatypes as types
from ..dialects import Value, cast, ibis, is_plain_name, ops
from ..terms import Call, Scope, constant, rule
from . import text


def _size(call: Call, value: Value) -> Value:
    """The number of items in an array."""
    return call.native("len|size", value, gives="int64")


@rule("length")
def _length(call: Call) -> Value:
    kind = call.types[0]
    if kind.is_string():
        return call[0].length()
    name = "octet_length" if kind.is_binary() else "cardinality" if kind.is_map() else "len|size"
    return call.native(name, call[0])


@rule("concat")
def _concat(call: Call) -> Value:
    call.need(call.type.is_string() or (call.type.is_array() and call.dialect.is_known))
    if call.on_spark:
        return call.native("concat", *call)
    if call.on_duckdb or call.dialect.name in {"sqlite", "postgres"}:
        return functools.reduce(operator.add, call)
    return call.unless_null(functools.reduce(operator.add, call), *range(len(call)))


@rule("repeat")
def _repeat(call: Call) -> Value:
    call.need(call.type.is_string())
    return call[0].repeat(call[1])


@rule("join")
def _join(call: Call) -> Value:
    if not call.types[0].is_array():
        return call.native("concat_ws", *call)
    items, separator = call
    joined = call.native("array_to_string|array_join", items, separator)
    if call.on_spark:  # which would give the empty string for nothing but NULLs
        present = _size(call, call.native("array_compact", items, gives=items.type()))
        return ibis.ifelse((present == 0) & (_size(call, items) > 0), None, joined)
    return call.unless_null(joined, 0, 1)


@rule("contains index")
def _search(call: Call) -> Value:
    if call.types[0].is_string():
        return (
            call.native("contains", *call) if call.dialect.is_known else call[0].contains(call[1])
        )
    call.need(call.types[0].is_array() and not call.types[1].is_nested())
    place = call.native("list_position|array_position", *call, gives="int64").fill_null(0)
    return call.unless_null(place - 1 if call.name == "index" else place > 0, 0, 1)


@rule("getitem")
def _item(call: Call) -> Value:
    kind = call.types[0]
    if isinstance(kind, types.Struct):
        call.need(all(map(is_plain_name, kind.names)))
        return ops.StructField(call[0], call.text(1)).to_expr()
    if kind.is_map():
        return call.native("map_extract_value|try_element_at", *call)
    index = call.integer(1)
    if index is not None and abs(index) < 2**30:
        return call.native("list_extract|try_element_at", call[0], index + (index >= 0))
    near = ibis.ifelse(call[1].between(-(2**30), 2**30), call[1], None)
    place = cast(near + ibis.ifelse(call[1] < 0, 0, 1), "int32")
    return call.native("list_extract|try_element_at", call[0], place)


@rule("slice")
def _slice(call: Call) -> Value:
    value = call[0]
    size = value.length() if call.type.is_string() else _size(call, value)
    start = text.position(call, 1, size)
    stop = text.position(call, 2, size) if len(call) > 2 else size
    count = ibis.ifelse(stop < start, 0, stop - start)
    if call.type.is_string():
        return text.substring(call, start, count)
    return call.native("list_slice|slice", value, start + 1, count if call.on_spark else stop)


@rule("array")
def _array(call: Call) -> Value:
    return ops.Array(list(call)).to_expr()


@rule("struct")
def _struct(call: Call) -> Value:
    names = [call.text(i) for i in range(0, len(call), 2)]
    call.need(all(map(is_plain_name, names)))
    return ops.StructColumn(names, [call[i] for i in range(1, len(call), 2)]).to_expr()


@rule("range")
def _range(call: Call) -> Value:
    call.need(call.types[0].is_integer())
    if call.on_duckdb:
        return call.native("range", *call)
    call.need(call.integer(2) == 1)
    start, stop, _ = call
    empty = constant(call.dialect, call.type, [])
    return ibis.ifelse(stop <= start, empty, call.native("|sequence", start, stop - 1))


_NATIVE = {
    "sort": "list_sort|array_sort",
    "mins": "list_min|array_min",
    "maxs": "list_max|array_max",
    "alls": "list_min|array_min",
    "anys": "list_max|array_max",
    "sums": "list_sum|",
    "means": "list_avg|",
    "flatten": "flatten|",
    "keys": "map_keys",
    "values": "map_values",
}


@rule(" ".join(_NATIVE))
def _native(call: Call) -> Value:
    return call.native(_NATIVE[call.name], call[0])


@rule("unique")
def _unique(call: Call) -> Value:
    call.need(call.on_duckdb or "float" not in str(call.type))  # Spark tells -0.0 from 0.0
    return call[0].unique()


@rule("map filter")
def _with_lambda(call: Call) -> Value:
    items, function = call[0], call.term.args[1]
    call.need(call.dialect.is_known and function.kind == "lambda")
    item, index = (
        ops.Argument(f"p{function.index + i}", items.op().shape, kind)
        for i, kind in enumerate([items.type().value_type, "int64"])
    )
    inner = Scope(call.dialect, call.scope.columns)
    inner.parameters = call.scope.parameters | {
        function.index: item.to_expr(),
        function.index + 1: cast(index.to_expr(), "int64"),
    }
    body = inner.value(function.args[0])
    is_indexed = index in body.op().find(ops.Argument, filter=ops.Value)
    operation = ops.ArrayMap if call.name == "map" else ops.ArrayFilter
    return operation(items, body, item, index if is_indexed else None).to_expr()

"""Comparisons, logic, choices and casts."""

from __future__ import annotations

import functools
import operator

from ...expr import datatypes as types
from ..dialects import Value, cast, ibis, ops
from ..terms import Call, constant, is_null, real, rule, text_literal

_COMPARISONS = {
    "eq": ops.Equals,
    "ne": ops.NotEquals,
    "lt": ops.Less,
    "le": ops.LessEqual,
    "gt": ops.Greater,
    "ge": ops.GreaterEqual,
    "identical_to": ops.IdenticalTo,
}


@rule(" ".join(_COMPARISONS))
def _compare(call: Call) -> Value:
    def compare(*sides: Value) -> Value:
        return _COMPARISONS[call.name](*sides).to_expr()

    call.need(not call.types[0].is_nested() or call.dialect.is_known)
    if len(call) == 2:
        return compare(*call.operands())
    if call.scope.is_join:
        return compare(call[0], call[1])
    # An integer, the third argument, against a float. Where they are equal as floats, ask again.
    left, right, integer = call.term.args
    is_left = left.args == [integer] or (left.kind == "constant" and right.args != [integer])
    other = call[int(is_left)]
    exact, beyond = (call[2], cast(other, "int64")), (ibis.literal(0), ibis.literal(1))
    step = 1 if is_left else -1
    return ibis.cases(
        (~(call[0] == call[1]).fill_null(False), compare(call[0], call[1])),
        (other >= real(2.0**63), compare(*beyond[::step])),
        else_=compare(*exact[::step]),
    )


@rule("isnull notnull")
def _test_null(call: Call) -> Value:
    missing = is_null(call.dialect, call[0])
    return missing if call.name == "isnull" else ~missing


@rule("and or not")
def _connect(call: Call) -> Value:
    connective = {"and": operator.and_, "or": operator.or_, "not": operator.invert}[call.name]
    value = connective(*call)  # type: ignore[operator]
    if call.name == "not" or call.on_spark or not call.term.args[1].can_fail:
        return value
    # Only CASE keeps the right side from the rows that the left has settled.
    settled = call[0] if call.name == "or" else ~call[0]
    return ibis.cases((settled, call.name == "or"), else_=value)


@rule("cases", typed=True)
def _cases(call: Call) -> Value:
    *pairs, otherwise = call
    return ops.SearchedCase(pairs[::2], pairs[1::2], otherwise).to_expr()


@rule("switch", typed=True)
def _switch(call: Call) -> Value:
    """(value, a constant list of matches, one of results and then the default, [the default])."""
    matches = [constant(call.dialect, call.types[0], item) for item in call.term.args[1].value]
    *results, otherwise = [constant(call.dialect, call.type, v) for v in call.term.args[2].value]
    otherwise = call[3] if len(call) > 3 else otherwise
    return ops.SimpleCase(call[0], matches, results, otherwise).to_expr() if matches else otherwise


@rule("isin")
def _isin(call: Call) -> Value:
    kind, items = call.types[0], call.term.args[1].value
    if not items:
        return call.unless_null(ibis.literal(False), 0)
    call.need(not kind.is_nested())
    if str(kind) == "int64":
        return ops.InValues(call[0], [int(item) for item in items]).to_expr()
    return ops.InValues(call[0], [constant(call.dialect, kind, item) for item in items]).to_expr()


@rule("coalesce", typed=True)
def _coalesce(call: Call) -> Value:
    return ops.Coalesce(list(call)).to_expr()


@rule("require", typed=True)
def _require(call: Call) -> Value:
    failure = call.dialect.failure(text_literal(call.dialect, call.text(1)), call.dtype)
    return ibis.ifelse(is_null(call.dialect, call[0]), failure, call[0])


@rule("least greatest", typed=True)
def _extreme(call: Call) -> Value:
    extreme = getattr(ibis, call.name)
    call.need(not call.type.is_nested())
    if call.dialect.is_known:
        return extreme(*call)
    return functools.reduce(lambda a, b: ibis.coalesce(extreme(a, b), a, b), call)


@rule("random uuid", typed=True)
def _draw(call: Call) -> Value:
    if call.name == "random":
        return ibis.random()
    call.need(not call.on_spark)
    return cast(ibis.uuid(), "string")


@rule("cast try_cast", typed=True)
def _cast(call: Call) -> Value:
    source, target = call.types[0], call.type
    if source.is_null():
        return ibis.null(call.dtype)
    if source.is_interval() or target.is_interval() or source.is_temporal():
        return _cast_temporal(call)
    value = call[0]
    if source.is_string():
        call.need(call.on_duckdb and (target.is_numeric() or str(target) in {"boolean", "date"}))
        if target.is_numeric():  # DuckDB would also read 0x1F, 0b11 and 1_000
            value = call.native("translate", value, "_xXbB", "?????", gives="string")
    elif target.is_string():
        exact = source.is_integer() or (call.dialect.is_known and not source.is_floating())
        call.need(source.is_numeric() or source.is_boolean())
        call.need(exact or (call.on_duckdb and source.is_float64()))
        # DuckDB would write .5 and -nan.
        call.need(not isinstance(source, types.Decimal) or source.precision > source.scale)
        if source.is_floating():
            return ibis.ifelse(value.isnan(), "nan", cast(value, call.dtype))
    else:
        value = _rounded_for_cast(call)
    # Spark has no unsigned types, so it would not notice a value out of their range.
    call.need(not (call.on_spark and target.is_unsigned_integer() and call.term.has("can_fail")))
    if call.name == "cast":
        return cast(value, call.dtype)
    call.need(call.dialect.is_known and not (call.on_spark and target.is_unsigned_integer()))
    return ops.TryCast(value, call.dtype).to_expr()


def _rounded_for_cast(call: Call) -> Value:
    """The number to cast, for an engine that would cut off its fraction."""
    source, target = call.types[0], call.type
    if isinstance(source, types.Array) and isinstance(target, types.Array):
        call.need(source.value_type.is_integer() and call.name == "cast")
        call.need(str(target.value_type) in {"int64", "float64"})
        return call[0]
    call.need(all(kind.is_numeric() or kind.is_boolean() for kind in (source, target)))
    if call.on_duckdb:
        return call[0]
    call.need(not (source.is_floating() and (target.is_decimal() or target.is_float32())))
    if not target.is_integer() or source.is_integer() or source.is_boolean():
        return call[0]
    how = "rint" if source.is_floating() else "round"
    return call.castable(call.native(how, call[0], gives=call[0].type()))


def _cast_temporal(call: Call) -> Value:
    source, target, value = call.types[0], call.type, call[0]
    if source.is_interval() or target.is_interval():
        call.need(call.name == "cast")
        if source.is_integer() or target.is_signed_integer():
            return cast(value, call.dtype)
        ticks = [_NANOSECONDS.get(str(kind), 0) for kind in (source, target)]
        call.need(all(ticks) and ticks[0] % ticks[1] == 0)
        return value * (ticks[0] // ticks[1])
    if isinstance(target, types.Timestamp):
        call.need(not isinstance(source, types.Timestamp) or source.scale <= target.scale)
        call.need(not source.is_time())
        return value if source.is_timestamp() else cast(value, call.dtype)
    if target.is_date():
        return value.date()
    call.need(call.dialect.is_known and (target.is_string() or target.is_time()))
    has_zone = isinstance(source, types.Timestamp) and source.timezone and target.is_string()
    return cast(value, call.dtype) + "+00" if has_zone else cast(value, call.dtype)


_NANOSECONDS = {
    f"interval('{unit}')": ticks
    for unit, ticks in {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}.items()
}

"""Arithmetic, rounding and the real functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ...expr import datatypes as types
from ..dialects import Value, cast, ibis, ops
from ..terms import Call, real, rule
from . import times


def _is_nonzero(call: Call, position: int) -> bool:
    value = call.term.args[position].value
    return value is not None and float(value) != 0


_OPERATIONS = {"add": ops.Add, "sub": ops.Subtract, "mul": ops.Multiply, "mod": ops.Modulus}
# ibis finds no type for some pairs of decimals. These take the left's, and the result is cast.
_ON_DECIMALS = {
    name: type(base)(
        base.__name__,
        (base,),
        {"__module__": __name__, "dtype": ibis.expr.rules.dtype_like("left")},
    )
    for name, base in _OPERATIONS.items()
}


def _operation(call: Call) -> Any:
    return (_ON_DECIMALS if call.type.is_decimal() else _OPERATIONS)[call.name]


@rule("add sub mul", typed=True)
def _operator(call: Call) -> Value:
    if call.types[0].is_temporal():
        return times.operator(call)
    left, right = call.operands()
    if isinstance(call.type, types.Decimal) and call.on_spark:
        call.need(call.type.precision < 38)  # from there on Spark gives up places for digits
    if call.term.args[1].function == call.name:  # ibis would drop its brackets
        right = cast(right, right.type())
    return _operation(call)(left, right).to_expr()


@rule("div", typed=True)
def _divide(call: Call) -> Value:
    call.need(call.type.is_float64() or call.on_duckdb)
    left, right = call.operands()
    quotient = ops.Divide(left, right).to_expr()
    if not call.on_spark or _is_nonzero(call, 1):
        return quotient
    infinity = call.native("pow", call[1], -1)  # with the sign of the zero
    return ibis.ifelse(right == 0, left * infinity, quotient)


@rule("floordiv")
def _floor_divide(call: Call) -> Value:
    call.need(not call.type.is_decimal())
    if _is_nonzero(call, 1) and str(call.type) == "int64":
        return call.floor_quotient(call[0], call.integer(1))
    quotient = call.floor_quotient(call[0], call[1])
    if not call.on_duckdb:
        return quotient
    return call.failing((call[1] == 0) & call[0].notnull(), "division by zero", quotient)


@rule("mod", typed=True)
def _remainder(call: Call) -> Value:
    left, right = call.operands()
    if call.on_duckdb and call.type.is_signed_integer() and call.integer(1) in {None, -1}:
        right = ibis.ifelse(right == -1, 1, right)  # by which the least integer would overflow
    if call.on_duckdb or _is_nonzero(call, 1):
        return _operation(call)(left, right).to_expr()
    if not call.type.is_floating():
        return _operation(call)(
            left, ops.NullIf(call[1], cast(ibis.literal(0), call[1].type()))
        ).to_expr()
    call.need(call.on_spark)
    return ibis.ifelse(right == 0, left * real(math.nan, call.dtype), left % right)


@rule("negate abs", typed=True)
def _unary(call: Call) -> Value:
    return ops.Negate(call[0]).to_expr() if call.name == "negate" else call[0].abs()


@rule("sign")
def _sign(call: Call) -> Value:
    if call.on_spark and call.type.is_floating():
        return call.native("signum", call.native("nanvl", call[0], real(0.0, call.dtype)))
    return call[0].sign()


@rule("bitwise_and bitwise_or bitwise_xor")
def _bits(call: Call) -> Value:
    operation = getattr(ops, call.name.title().replace("_", ""))
    return operation(call[0], call[1]).to_expr()


@rule("bitwise_not")
def _invert(call: Call) -> Value:
    call.need(call.type.is_signed_integer())
    return -1 - call[0]


# The values that a function is an error for, where Spark would give NULL or NaN. NaN is above all.
_OUTSIDE: dict[str, Callable[[Value], Value]] = {
    "sqrt": lambda x: x < 0,
    **dict.fromkeys(("ln", "log2", "log10"), lambda x: x <= 0),
    **dict.fromkeys(("sin", "cos", "tan"), lambda x: x.abs() == real(math.inf)),
    **dict.fromkeys(("asin", "acos"), lambda x: (x.abs() > 1) & (x != real(math.nan))),
}


@rule("sqrt ln log2 log10 sin cos tan asin acos atan atan2 exp cot", typed=True)
def _real(call: Call) -> Value:
    if not call.on_spark:
        return getattr(ops, call.name.title())(*call).to_expr()
    call.need(call.name != "cot")
    value = call.native(call.name, *call)
    if call.name == "atan2":  # Spark drops the signs of zeros, which their reciprocals keep
        rise, run = (call.native("pow", side, -1) for side in call)
        flat = ibis.ifelse((call[1] < 0) | (run < 0), real(math.pi), real(0.0))
        return ibis.ifelse((call[0] == 0) & ~call[1].isnan(), rise.sign() * flat, value)
    if call.name not in _OUTSIDE:
        return value
    return call.failing(_OUTSIDE[call.name](call[0]), "a value is outside the domain", value)


@rule("pow", typed=True)
def _power(call: Call) -> Value:
    base, exponent = call
    power = ops.Power(base, exponent).to_expr()
    if not call.on_spark or math.isfinite(float(call.term.args[1].value or "nan")):
        return power
    # Java gives NaN for 1 to an infinite power, and for 1 to the power NaN.
    is_one = ((base == 1) & (exponent == exponent)) | (
        (base == -1) & (exponent.abs() == real(math.inf))
    )
    return ibis.ifelse(is_one, real(1.0), power)


@rule("floor ceil round")
def _round(call: Call) -> Value:
    value = call[0]
    if len(call) > 1:
        return _round_to_digits(call)
    if isinstance(call.type, types.Decimal) and call.name == "round":
        return call.native("round", value, call.type.scale)
    if not call.dialect.is_known:
        return getattr(value, call.name)()
    whole = call.native(call.name, value, gives=value.type())
    if call.on_spark and call.types[0].is_floating() and call.name != "round":
        # Spark's floor and ceil saturate, where the cast fails.
        vast = cast(call.castable(value), "int64")
        return ibis.ifelse(value.abs() < real(2.0**62), cast(whole, "int64"), vast)
    return call.castable(whole) if call.type.is_integer() else whole


def _round_to_digits(call: Call) -> Value:
    """Spark rounds a float's shortest numeral, so there the float is scaled as Icefold does."""
    digits = call.integer(1)
    if call.on_duckdb:
        return call.native("round", call[0], cast(call[1], "int32"))
    if digits is None or abs(digits) > 22:
        call.refuse()
    value, factor = call[0], real(10.0 ** abs(digits))
    scaled = value * factor if digits > 0 else value / factor
    whole = call.native("round", scaled) if call.on_spark else cast(scaled.round(), "float64")
    rounded = whole / factor if digits > 0 else whole * factor
    return ibis.ifelse(scaled.abs() < real(2.0**53), rounded, value)

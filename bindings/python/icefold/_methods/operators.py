"""Operators, comparisons and conditionals, which values of any type have."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from .._deferred import Deferred
from .._errors import WrongTypeError
from .._expr import Node, as_list, call

if TYPE_CHECKING:
    from .._value import Value


_MOST_SEPARATE_LITERALS = 64


def _binary(name: str) -> Callable[[Node, Any], Value]:
    def method(self: Node, other: Any) -> Value:
        return call(name, self, other)

    method.__doc__ = f"The operator `{name}`, with this value on its left."
    return method


def _reflected(name: str) -> Callable[[Node, Any], Value]:
    def method(self: Node, other: Any) -> Value:
        return call(name, other, self)

    method.__doc__ = f"The operator `{name}`, with this value on its right."
    return method


def _membership(name: str, value: Node, values: Any) -> Value:
    if isinstance(values, Node | Deferred):
        return call(name, value, values=values)
    items = as_list(values)
    if len(items) <= _MOST_SEPARATE_LITERALS:
        return call(name, value, *items)
    return call(name, value, values=_as_one_literal(items))


def _as_one_literal(items: list[Any]) -> Value:
    """A list as one value. Plain ones go as one text, which saves three calls an item."""
    kinds = set(map(type, items))
    if kinds == {float} or (kinds == {int} and min(items) >= -(2**63) and max(items) < 2**63):
        return call("cast", str(items), "array<float64>" if float in kinds else "array<int64>")
    if kinds == {str}:
        escaped = (item.replace("\\", "\\\\").replace("'", "\\'") for item in items)
        return call("cast", "['" + "','".join(escaped) + "']", "array<string>")
    return call("array", *items)


def flat_branches(branches: tuple[Any, ...]) -> list[Any]:
    """The parts of `(condition, result)` pairs, in order."""
    if not branches or not all(isinstance(b, tuple | list) and len(b) == 2 for b in branches):
        raise WrongTypeError("cases takes one or more (condition, result) pairs")
    return [part for branch in branches for part in branch]


class Operators(Node):
    """Operators and methods for every type."""

    __slots__ = ()

    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("sub"), _reflected("sub")
    __mul__, __rmul__ = _binary("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _binary("div"), _reflected("div")
    __floordiv__, __rfloordiv__ = _binary("floordiv"), _reflected("floordiv")
    __mod__, __rmod__ = _binary("mod"), _reflected("mod")
    __pow__, __rpow__ = _binary("pow"), _reflected("pow")
    __and__, __rand__ = _binary("and"), _reflected("and")
    __or__, __ror__ = _binary("or"), _reflected("or")
    __xor__, __rxor__ = _binary("xor"), _reflected("xor")
    __lshift__, __rlshift__ = _binary("lshift"), _reflected("lshift")
    __rshift__, __rrshift__ = _binary("rshift"), _reflected("rshift")
    add, radd = __add__, __radd__
    sub, rsub = __sub__, __rsub__
    mul, rmul = __mul__, __rmul__
    div, rdiv = __truediv__, __rtruediv__
    floordiv, rfloordiv = __floordiv__, __rfloordiv__
    mod, rmod = __mod__, __rmod__
    pow, rpow = __pow__, __rpow__
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __hash__ = object.__hash__

    __array_ufunc__ = None  # so that `numpy_scalar + t.x` comes here

    def __neg__(self) -> Value:
        return call("negate", self)

    def __invert__(self) -> Value:
        return call("not", self)

    def negate(self) -> Value:
        """The number or interval with the other sign."""
        return call("negate", self)

    def isnull(self) -> Value:
        """Whether the value is NULL."""
        return call("isnull", self)

    def notnull(self) -> Value:
        """Whether the value is not NULL."""
        return call("notnull", self)

    def identical_to(self, other: Any, /) -> Value:
        """Equality in which NULL equals NULL."""
        return call("identical_to", self, other)

    def between(self, lower: Any, upper: Any) -> Value:
        """Whether the value is in a range, both ends included."""
        return call("between", self, lower, upper)

    def isin(self, values: Any, /) -> Value:
        """Whether the value is in a list, or in a column of another table."""
        return _membership("isin", self, values)

    def notin(self, values: Any, /) -> Value:
        """The negation of `isin`, which is NULL if the list holds a NULL and no match."""
        return _membership("notin", self, values)

    def coalesce(self, *args: Any) -> Value:
        """The first of the values that is not NULL."""
        return call("coalesce", self, *args)

    def fill_null(self, fill_value: Any, /) -> Value:
        """The value, or `fill_value` where it is NULL."""
        return call("fill_null", self, fill_value)

    fillna = fill_null

    def nullif(self, null_if_expr: Any, /) -> Value:
        """The value, or NULL where it equals the argument."""
        return call("nullif", self, null_if_expr)

    def ifelse(self, true_expr: Any, false_expr: Any, /) -> Value:
        """Chooses by this condition. NULL counts as false."""
        return call("ifelse", self, true_expr, false_expr)

    def hash(self) -> Value:
        """A 64-bit hash of the value."""
        return call("hash", self)

    def typeof(self) -> Value:
        """The name of the value's type."""
        return call("typeof", self)

    def cases(self, *branches: Any, else_: Any = None) -> Value:
        """The result of the first `(match, result)` whose match equals the value."""
        return call("switch", self, *flat_branches(branches), else_)

    def substitute(self, value: Any, replacement: Any = None, else_: Any = None) -> Value:
        """Replaces one value, or each key of a mapping. Others stay, unless `else_` is given."""
        pairs = value.items() if isinstance(value, Mapping) else [(value, replacement)]
        subject: Any = self
        for new in (new for old, new in pairs if old is None):
            subject = subject.fill_null(new)
        branches = [(old, new) for old, new in pairs if old is not None]
        otherwise: Value = subject if else_ is None else else_
        return subject.cases(*branches, else_=otherwise) if branches else otherwise

    def __eq__(self, other: object) -> Value:  # type: ignore[override]
        return call("isnull", self) if other is None else call("eq", self, other)

    def __ne__(self, other: object) -> Value:  # type: ignore[override]
        return call("notnull", self) if other is None else call("ne", self, other)

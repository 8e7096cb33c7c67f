"""Methods of numbers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._expr import Node, call, given, per_row

if TYPE_CHECKING:
    from .._value import Value


class Numbers(Node):
    """Methods of integers, floats and decimals."""

    __slots__ = ()

    def abs(self) -> Value:
        """The absolute value."""
        return call("abs", self)

    __abs__ = abs

    def sign(self) -> Value:
        """-1, 0 or 1."""
        return call("sign", self)

    def round(self, digits: Any = None) -> Value:
        """Rounds halves away from zero. Without `digits`, or with 0, gives an integer."""
        return call("round", self, *given(digits))

    __round__ = round

    def ceil(self) -> Value:
        """The least integer that is not below the value."""
        return call("ceil", self)

    def floor(self) -> Value:
        """The greatest integer that is not above the value."""
        return call("floor", self)

    def clip(self, lower: Any = None, upper: Any = None) -> Value:
        """Limits the value to a range. NULL stays NULL."""
        return call("clip", self, lower, upper)

    def sqrt(self) -> Value:
        """The square root. A negative number is an error."""
        return call("sqrt", self)

    def exp(self) -> Value:
        """e to this power."""
        return call("exp", self)

    def ln(self) -> Value:
        """The natural logarithm. A number that is not positive is an error."""
        return call("ln", self)

    def log(self, base: Any = None, /) -> Value:
        """The logarithm to `base`, by default e."""
        return call("log", self, *given(base))

    def log2(self) -> Value:
        """The logarithm to base 2."""
        return call("log2", self)

    def log10(self) -> Value:
        """The logarithm to base 10."""
        return call("log10", self)

    def degrees(self) -> Value:
        """Radians as degrees."""
        return call("degrees", self)

    def radians(self) -> Value:
        """Degrees as radians."""
        return call("radians", self)

    rad2deg, deg2rad = degrees, radians

    def sin(self) -> Value:
        """The sine of an angle in radians."""
        return call("sin", self)

    def cos(self) -> Value:
        """The cosine of an angle in radians."""
        return call("cos", self)

    def tan(self) -> Value:
        """The tangent of an angle in radians."""
        return call("tan", self)

    def cot(self) -> Value:
        """The cotangent of an angle in radians."""
        return call("cot", self)

    def asin(self) -> Value:
        """The arc sine, in radians."""
        return call("asin", self)

    def acos(self) -> Value:
        """The arc cosine, in radians."""
        return call("acos", self)

    def atan(self) -> Value:
        """The arc tangent, in radians."""
        return call("atan", self)

    def atan2(self, other: Any, /) -> Value:
        """The angle of the point (`other`, this), in radians."""
        return call("atan2", self, other)

    def isnan(self) -> Value:
        """Whether the value is NaN, which is not NULL."""
        return call("isnan", self)

    def isinf(self) -> Value:
        """Whether the value is infinite."""
        return call("isinf", self)

    def as_interval(self, unit: str = "s", /) -> Value:
        """An interval of this many units."""
        return call("as_interval", self, unit)

    def histogram(
        self, *, nbins: Any = None, binwidth: Any = None, base: Any = None, eps: float = 1e-13
    ) -> Value:
        """The number, from 0, of the value's bin among bins of equal width."""
        return per_row("histogram", self, nbins=nbins, binwidth=binwidth, base=base, eps=eps)

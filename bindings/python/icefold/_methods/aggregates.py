"""Methods that look at many rows: aggregates and window functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import _window
from .._errors import WrongTypeError
from .._expr import Node, bind_one, bind_option, given, per_row, reduction

if TYPE_CHECKING:
    from .._value import Value


class Aggregates(Node):
    """Aggregates skip NULLs, and take only the rows for which `where` is true."""

    __slots__ = ()

    def count(self, *, where: Any = None) -> Value:
        """The number of values that are not NULL."""
        return self._reduce("count", where)

    def nunique(self, *, where: Any = None) -> Value:
        """The number of distinct values."""
        return self._reduce("nunique", where)

    def approx_nunique(self, *, where: Any = None) -> Value:
        """An estimate of the number of distinct values."""
        return self._reduce("approx_nunique", where)

    def sum(self, *, where: Any = None) -> Value:
        """The sum, which is NULL over no values."""
        return self._reduce("sum", where)

    def mean(self, *, where: Any = None) -> Value:
        """The mean."""
        return self._reduce("mean", where)

    def min(self, *, where: Any = None) -> Value:
        """The least value."""
        return self._reduce("min", where)

    def max(self, *, where: Any = None) -> Value:
        """The greatest value."""
        return self._reduce("max", where)

    def median(self, *, where: Any = None) -> Value:
        """The median, interpolated between numbers."""
        return self._reduce("median", where)

    def approx_median(self, *, where: Any = None) -> Value:
        """An estimate of the median."""
        return self._reduce("approx_median", where)

    def quantile(self, quantile: Any, *, where: Any = None) -> Value:
        """The interpolated quantile at a fraction, or a list of them at several."""
        return self._reduce("quantile", where, quantile)

    def approx_quantile(self, quantile: Any, /, *, where: Any = None) -> Value:
        """An estimate of `quantile`."""
        return self._reduce("approx_quantile", where, quantile)

    def mode(self, *, where: Any = None) -> Value:
        """The commonest value."""
        return self._reduce("mode", where)

    def arbitrary(self, *, where: Any = None) -> Value:
        """Any value that is not NULL."""
        return self._reduce("arbitrary", where)

    def std(self, *, where: Any = None, how: str = "sample") -> Value:
        """The standard deviation of a "sample" or a "pop"."""
        return self._reduce("std", where, how=how)

    def var(self, *, where: Any = None, how: str = "sample") -> Value:
        """The variance of a "sample" or a "pop"."""
        return self._reduce("var", where, how=how)

    def kurtosis(self, *, where: Any = None, how: str = "sample") -> Value:
        """The excess kurtosis."""
        return self._reduce("kurtosis", where, how=how)

    def any(self, *, where: Any = None) -> Value:
        """Whether any value is true."""
        return self._reduce("any", where)

    def all(self, *, where: Any = None) -> Value:
        """Whether every value is true."""
        return self._reduce("all", where)

    def notany(self, *, where: Any = None) -> Value:
        """Whether no value is true."""
        return self._reduce("notany", where)

    def notall(self, *, where: Any = None) -> Value:
        """Whether some value is false."""
        return self._reduce("notall", where)

    def bit_and(self, *, where: Any = None) -> Value:
        """The bitwise and of the values."""
        return self._reduce("bit_and", where)

    def bit_or(self, *, where: Any = None) -> Value:
        """The bitwise or of the values."""
        return self._reduce("bit_or", where)

    def bit_xor(self, *, where: Any = None) -> Value:
        """The bitwise exclusive or of the values."""
        return self._reduce("bit_xor", where)

    def cov(self, right: Any, /, *, where: Any = None, how: str = "sample") -> Value:
        """The covariance with another column."""
        return self._reduce("cov", where, bind_one(self._table, right), how=how)

    def corr(self, right: Any, /, *, where: Any = None, how: str = "sample") -> Value:
        """The correlation with another column."""
        return self._reduce("corr", where, bind_one(self._table, right), how=how)

    def argmin(self, key: Any, *, where: Any = None) -> Value:
        """The value on the row where `key` is least."""
        return self._reduce("argmin", where, bind_one(self._table, key))

    def argmax(self, key: Any, *, where: Any = None) -> Value:
        """The value on the row where `key` is greatest."""
        return self._reduce("argmax", where, bind_one(self._table, key))

    def first(
        self, *, where: Any = None, order_by: Any = None, include_null: bool = False
    ) -> Value:
        """The first value, by `order_by` and then the table's order."""
        return self._reduce("first", where, order_by=order_by, include_null=include_null or None)

    def last(self, *, where: Any = None, order_by: Any = None, include_null: bool = False) -> Value:
        """The last value, by `order_by` and then the table's order."""
        return self._reduce("last", where, order_by=order_by, include_null=include_null or None)

    def collect(
        self,
        *,
        where: Any = None,
        order_by: Any = None,
        include_null: bool = False,
        distinct: bool = False,
    ) -> Value:
        """The values as a list."""
        return self._reduce(
            "collect",
            where,
            order_by=order_by,
            include_null=include_null or None,
            distinct=distinct or None,
        )

    def group_concat(self, sep: Any = ",", where: Any = None, order_by: Any = None) -> Value:
        """The values as one string, with `sep` between them."""
        return self._reduce("group_concat", where, sep, order_by=order_by)

    def cumsum(self, *, where: Any = None, group_by: Any = None, order_by: Any = None) -> Value:
        """The running sum."""
        return self._cumulate("cumsum", where=where, group_by=group_by, order_by=order_by)

    def cummean(self, *, where: Any = None, group_by: Any = None, order_by: Any = None) -> Value:
        """The running mean."""
        return self._cumulate("cummean", where=where, group_by=group_by, order_by=order_by)

    def cummin(self, *, where: Any = None, group_by: Any = None, order_by: Any = None) -> Value:
        """The running least value."""
        return self._cumulate("cummin", where=where, group_by=group_by, order_by=order_by)

    def cummax(self, *, where: Any = None, group_by: Any = None, order_by: Any = None) -> Value:
        """The running greatest value."""
        return self._cumulate("cummax", where=where, group_by=group_by, order_by=order_by)

    def cumany(self, *, where: Any = None, group_by: Any = None, order_by: Any = None) -> Value:
        """The running `any`."""
        return self._cumulate("cumany", where=where, group_by=group_by, order_by=order_by)

    def cumall(self, *, where: Any = None, group_by: Any = None, order_by: Any = None) -> Value:
        """The running `all`."""
        return self._cumulate("cumall", where=where, group_by=group_by, order_by=order_by)

    def rank(self) -> Value:
        """The rank of the value, from 0, with gaps after ties."""
        return per_row("rank").over(order_by=self)

    def dense_rank(self) -> Value:
        """The rank of the value, from 0, without gaps."""
        return per_row("dense_rank").over(order_by=self)

    def percent_rank(self) -> Value:
        """The rank of the value as a fraction, from 0 to 1."""
        return per_row("percent_rank").over(order_by=self)

    def cume_dist(self) -> Value:
        """The fraction of the values that are not above this one."""
        return per_row("cume_dist").over(order_by=self)

    def ntile(self, buckets: Any, /) -> Value:
        """The number, from 0, of the value's part when the sorted rows are split evenly."""
        return per_row("ntile", buckets).over(order_by=self)

    def lag(self, offset: Any = None, default: Any = None) -> Value:
        """The value one row or `offset` rows earlier, or `default` beyond the group."""
        return per_row("lag", self, *given(offset), default=default)

    def lead(self, offset: Any = None, default: Any = None) -> Value:
        """The value one row or `offset` rows later, or `default` beyond the group."""
        return per_row("lead", self, *given(offset), default=default)

    def nth(self, n: Any, /) -> Value:
        """The value on the window's row `n`, from 0."""
        return per_row("nth", self, n)

    def over(
        self,
        window: _window.Window | None = None,
        *,
        rows: tuple[Any, Any] | None = None,
        range: tuple[Any, Any] | None = None,
        group_by: Any = None,
        order_by: Any = None,
    ) -> Value:
        """Takes the aggregates and rankings in this expression over a window around each row."""
        if window is None:
            window = _window.window(rows=rows, range=range, group_by=group_by, order_by=order_by)
        elif not isinstance(window, _window.Window):
            raise WrongTypeError(f"over takes a window, not a {type(window).__name__}")
        return per_row("over", self, **window._options(self._table))

    def _reduce(
        self, name: str, where: Any, *args: Any, order_by: Any = None, **more: Any
    ) -> Value:
        where, order_by = bind_option(self._table, where), bind_option(self._table, order_by)
        return reduction(name, self, *args, where=where, order_by=order_by, **more)

    def _cumulate(self, name: str, **keys: Any) -> Value:
        return per_row(name, self, **{k: bind_option(self._table, v) for k, v in keys.items()})

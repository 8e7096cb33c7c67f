"""Aggregates, and the functions of windows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..expr import datatypes as types
from .checked import Term
from .dialects import Value, cast, ibis, ops
from .terms import Call, Scope, constant, is_null, real, text_literal

# The aggregates whose results depend on the order of their rows.
ORDERED = frozenset("first last argmin argmax mode collect group_concat".split())
# The window functions that do not, where the frame is not one of rows.
UNORDERED = frozenset(
    "rank dense_rank percent_rank cume_dist count nunique nunique_rows sum mean min max any all "
    "arbitrary bit_and bit_or bit_xor var std cov corr kurtosis median quantile".split()
)


def operands(term: Term) -> list[Term]:
    """The scalar terms that an aggregate or a window function reads."""
    below = [*term.args, *term.order, *term.partition, *filter(None, [term.where])]
    values = [part.args[0] if part.kind == "sort_key" else part for part in below]
    is_setting = term.function in {"lag", "lead", "nth", "ntile"}
    settings = term.args[term.function != "ntile" :] if is_setting else []
    first = term.args[:1] if term.function != "ntile" else []
    return [v for v in values if v.kind != "constant" or v not in settings or v in first]


def sort_key(scope: Scope, key: Term) -> Any:
    """A sort key as ibis has it."""
    return ops.SortKey(scope.value(key.args[0]), not key.has("descending"), key.has("nulls_first"))


class Aggregate(Call):
    """An aggregate of a group.

    Args:
        order: Sort keys that give the rows' order. For Spark, one key: the row's rank.
    """

    def __init__(self, scope: Scope, term: Term, order: Sequence[Any] = ()) -> None:
        super().__init__(scope, term)
        self.order = list(order)
        self.where = None if term.where is None else scope.value(term.where)

    def translate(self) -> Value:
        """The aggregate's value. Raises NoFaithfulFormError."""
        self.need(
            not self.term.has("distinct") or self.name in {"nunique", "nunique_rows", "collect"}
        )
        value = getattr(self, f"_{_FAMILIES.get(self.name, 'refuse')}", self.refuse)()
        is_typed = value.type() == self.dtype and not (self.name == "sum" or self.type.is_decimal())
        return value if is_typed else cast(value, self.dtype)

    def _reduce(self, operation: Any, *args: Value, where: Value = None, **options: Any) -> Value:
        """One of ibis's reductions, over the rows where both conditions hold."""
        if self.where is not None:
            where = self.where if where is None else self.where & where
        return self._finish(operation(*args, where=where, **options))

    def _native(self, name: str, gives: Any, *args: Value) -> Value:
        return self._finish(self.dialect.native(name, gives, *args, reduces=True).op())

    def _finish(self, reduction: Any) -> Value:
        return reduction.to_expr()

    def _kept(self, value: Value) -> Value:
        """A value, or NULL on the rows that `where` leaves out."""
        return value if self.where is None else ibis.ifelse(self.where, value, None)

    def _count(self) -> Value:
        if self.name == "count" and not len(self):
            if self.where is None:
                return self._finish(ops.CountStar(self.scope.relation))
            return self._finish(ops.Count(ibis.ifelse(self.where, 1, None)))
        if self.name == "nunique_rows":
            self.need(self.dialect.is_known)
            row = ops.StructColumn([f"f{i}" for i in range(len(self))], list(self))
            return self._reduce(ops.CountDistinct, row)
        return self._reduce(ops.Count if self.name == "count" else ops.CountDistinct, self[0])

    def _sum(self) -> Value:
        value, kind = self[0], self.types[0]
        self.need(kind.is_numeric() or kind.is_boolean() or kind.is_null() or self.name == "sum")
        if self.name == "mean":
            return self._reduce(ops.Mean, value.cast("float64"))
        if self.on_spark and value.type().is_int64():  # only the total must fit
            value = cast(value, "decimal(20, 0)")
        return self._reduce(ops.Sum, value)

    def _plain(self) -> Value:
        self.need(not self.types[0].is_nested() or self.name == "arbitrary")
        if self.name == "arbitrary" and self.on_spark:
            return self._native("first", self.dtype, self._kept(self[0]), True)
        if self.name.startswith("bit_") and self.on_spark:
            return self._native(self.name, self.dtype, self._kept(self[0]))
        operation = {"any": "max", "all": "min"}.get(self.name, self.name)
        return self._reduce(getattr(ops, operation.title().replace("_", "")), self[0])

    def _moment(self) -> Value:
        how = "pop" if self.term.has("of_population") else "sample"
        if self.name == "kurtosis":
            self.need(self.on_duckdb)
            return self._reduce(ops.Kurtosis, self[0], how=how)
        if self.name == "cov":
            return self._reduce(ops.Covariance, self[0], self[1], how=how)
        if self.name == "corr":
            return self._correlation()
        return self._spread(ops.Variance if self.name == "var" else ops.StandardDev, self[0], how)

    def _spread(self, operation: Any, value: Value, how: str, where: Value = None) -> Value:
        if not self.on_duckdb:
            return self._reduce(operation, value, how=how, where=where)
        # DuckDB fails on NaN and infinity. Their product with 0 is NaN, which is then added in.
        finite = ibis.ifelse(value.abs() >= real(math.inf), real(0.0), value)
        poison = self._reduce(ops.Max, value * 0, where=where)
        return self._reduce(operation, finite, how=how, where=where) + poison

    def _correlation(self) -> Value:
        left, right = self
        both = ~is_null(self.dialect, left) & ~is_null(self.dialect, right)
        deviations = [self._spread(ops.StandardDev, side, "pop", both) for side in (left, right)]
        scale = deviations[0] * deviations[1]
        covariance = self._reduce(ops.Covariance, left, right, how="pop")
        return ibis.ifelse(scale == 0, real(math.nan), covariance / scale)

    def _quantile(self) -> Value:
        fraction = float(self.term.fields["fraction"])
        self.need(self.types[0].is_floating() or self.on_duckdb)
        if self.on_spark:
            return self._native("percentile", "float64", self._kept(self[0]), real(fraction))
        return self._reduce(ops.Quantile, self[0], fraction)

    def _pick(self) -> Value:
        """One row's value. For argmin, argmax and mode, the order has been made to find it."""
        keeps_nulls = self.term.has("include_null") or self.name in {"argmin", "argmax"}
        if not self.on_spark:
            operation = ops.Last if self.name == "last" else ops.First
            return self._reduce(operation, self[0], order_by=self.order, include_null=keeps_nulls)
        rank = self.order[0].arg.to_expr()
        rank = rank if keeps_nulls else ibis.ifelse(is_null(self.dialect, self[0]), None, rank)
        name = "max_by" if self.name == "last" else "min_by"
        return self._native(name, self.dtype, self[0], self._kept(rank))

    def _gather(self) -> Value:
        if self.name == "collect":
            return self._items()
        separator = text_literal(self.dialect, self.term.fields["separator"])
        if self.on_spark:
            return self.native("array_join", self._items(), separator)
        self.need(isinstance(separator.op(), ops.Literal))
        return self._reduce(ops.GroupConcat, self[0], sep=separator, order_by=self.order)

    def _items(self) -> Value:
        """The values in order as an array, or NULL if there are none."""
        keeps_nulls, value = self.term.has("include_null"), self[0]
        if self.on_spark:
            items = self._spark_items(keeps_nulls)
        else:
            items = self._reduce(
                ops.ArrayCollect, value, order_by=self.order, include_null=keeps_nulls
            )
        if not self.term.has("distinct"):
            return items
        self.need(self.on_duckdb or (self.on_spark and "float" not in str(self.type)))
        if self.on_spark:
            return self.native("array_distinct", items)
        self.need(not keeps_nulls)
        return items.filter(lambda item, index: items.index(item) == index)

    def _spark_items(self, keeps_nulls: bool) -> Value:
        value = self[0]
        self.need("map<" not in str(self.types[0]))
        pair = ops.StructColumn(["rank", "item"], [self.order[0].arg, value]).to_expr()
        pair = pair if keeps_nulls else ibis.ifelse(is_null(self.dialect, value), None, pair)
        kind = ibis.expr.datatypes.Array(pair.type())
        pairs = self._native("collect_list", kind, self._kept(pair))
        items = self.native("sort_array", pairs, gives=kind).map(lambda ranked: ranked["item"])
        return ibis.ifelse(self.native("size", pairs, gives="int32") == 0, None, items)


_FAMILIES = {
    name: family
    for family, names in {
        "count": "count nunique nunique_rows",
        "sum": "sum mean",
        "plain": "min max any all bit_and bit_or bit_xor arbitrary",
        "moment": "var std cov corr kurtosis",
        "quantile": "median quantile",
        "pick": "first last argmin argmax mode",
        "gather": "collect group_concat",
    }.items()
    for name in names.split()
}

_RANKINGS = {
    "row_number": ops.RowNumber,
    "rank": ops.MinRank,
    "dense_rank": ops.DenseRank,
    "percent_rank": ops.PercentRank,
    "cume_dist": ops.CumeDist,
}
_MICROS = {"interval('s')": 10**6, "interval('ms')": 10**3, "interval('us')": 1}


def heeds_ties(term: Term) -> bool:
    """Whether a window function depends on the order of rows that its own keys leave tied."""
    has_rows = (term.start or term.end) and not term.has("by_range")
    return bool(has_rows or term.function not in UNORDERED)


class Analytic(Aggregate):
    """A window function. Its `order` breaks the ties that the window's own leaves."""

    def translate(self) -> Value:
        """The function's value. Raises NoFaithfulFormError."""
        term = self.term
        own_order = [arg for arg in term.args if arg.kind == "sort_key"]
        self._keys = [sort_key(self.scope, key) for key in term.order]
        if self.name in _RANKINGS:
            return cast(self._finish(_RANKINGS[self.name]()), self.dtype)
        if self.name == "ntile":
            self.need(int(self.integer(0) or 0) < 2**31)
            return cast(self._finish(ops.NTile(self.integer(0))), self.dtype)
        if self.name in {"lag", "lead"}:
            return self._shift()
        if self.name in {"first", "last", "nth"}:
            self.need(self.where is None and not term.has("by_range"))
            self.need(not own_order or not (term.start or term.end))
            self._keys = [sort_key(self.scope, key) for key in own_order] + self._keys
            return self._row_of_frame()
        self.need(self.name in UNORDERED and (self.on_duckdb or not term.has("distinct")))
        return super().translate()

    def _shift(self) -> Value:
        offset, default = self.integer(1), self.term.args[2]
        if offset is None or abs(offset) >= 2**31 or default.kind != "constant":
            self.refuse()
        operation = ops.Lag if (self.name == "lag") == (offset >= 0) else ops.Lead
        filler = constant(self.dialect, default.type, default.value)
        return self._finish(
            operation(self[0], abs(offset), None if default.value is None else filler)
        )

    def _row_of_frame(self) -> Value:
        """For Spark, ibis would skip NULLs and leave out the frame."""
        if self.name != "nth":
            if self.on_spark:
                return self._native(f"{self.name}_value", self.dtype, self[0])
            return self._finish(getattr(ops, self.name.title())(self[0]))
        nth = self.integer(1)
        if nth is None or not 0 <= nth < 2**30:
            self.refuse()
        if self.on_spark:
            self.need(self._keys or self.order)
            return self._native("nth_value", self.dtype, self[0], nth + 1)
        return self._finish(ops.NthValue(self[0], nth))

    def _finish(self, reduction: Any) -> Value:
        term, keys = self.term, self._keys
        offsets = [
            None if bound is None else self._offset(bound) for bound in (term.start, term.end)
        ]
        start, end = offsets
        self.need(start is None or end is None or start <= end)
        if heeds_ties(term):
            keys = keys + self.order
        elif any(offsets):
            keys = [keys[0].copy(arg=self._range_key(keys[0].arg.to_expr()).op())]
        bounds = [o if o is None else ops.WindowBoundary(abs(o), o < 0) for o in offsets]
        how = "range" if term.has("by_range") and keys else "rows"
        self.need(how == "range" or not term.has("by_range"))
        partition = [self.scope.value(key) for key in term.partition]
        return ops.WindowFunction(reduction, how, *bounds, partition, keys).to_expr()

    def _offset(self, bound: Term) -> float:
        """A frame's bound in rows, in the key's values, or for a time in microseconds."""
        if isinstance(bound.value, list):
            months, days, nanoseconds = map(int, bound.value)
            self.need(not months and nanoseconds % 1000 == 0)
            return days * 86_400_000_000 + nanoseconds // 1000
        if bound.type.is_floating():
            self.need(math.isfinite(float(bound.value)) and self.on_duckdb)
            return float(bound.value)
        self.need(bound.type.is_integer() or str(bound.type) in _MICROS)
        self.need(self.term.has("by_range") or abs(int(bound.value)) < 2**31)
        return int(bound.value) * _MICROS.get(str(bound.type), 1)

    def _range_key(self, key: Value) -> Value:
        kind = self.term.order[0].type
        self.need(not self.dialect.is_opaque(kind) and not kind.is_decimal())
        if kind.is_numeric():
            bounds = filter(None, [self.term.start, self.term.end])
            is_real = kind.is_floating() or any(bound.type.is_floating() for bound in bounds)
            return key.cast("float64" if is_real else "int64")
        self.need(self.dialect.is_known and isinstance(kind, types.Date | types.Timestamp))
        return self.dialect.micros(key.cast("timestamp"))

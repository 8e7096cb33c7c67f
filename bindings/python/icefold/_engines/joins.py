"""The ten kinds of join, by the six that every engine has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..expr.datatypes import spelled
from .checked import Node, Term
from .dialects import Dialect, NoFaithfulFormError, Relation, Value, ibis, ops
from .parts import Key
from .rows import INT64, Column, Rows, fresh_names
from .terms import Scope, is_null

if TYPE_CHECKING:
    from .operators import Translator

_BOOLEAN = spelled("boolean")


class _Sides:
    """The two inputs of a join, and its conditions."""

    def __init__(self, translator: Translator, left: Rows, right: Rows, terms: Sequence[Term]):
        self.dialect = translator.dialect
        self.rows, self.terms = [left, right], terms
        self._computed: dict[Term, tuple[int, str]] = {}
        for term in terms:
            self._set_aside(translator, term)

    def _set_aside(self, translator: Translator, term: Term) -> None:
        """Has libicefold compute, on one side, each piece of a condition that SQL cannot say."""
        try:
            self._scope([rows.relation for rows in self.rows]).value(term)
        except NoFaithfulFormError as error:
            width = len(self.rows[0].columns)
            sides = {int(position >= width) for position in term.reads} or {0}
            if len(sides) > 1:
                for arg in (arg for arg in term.args if arg.kind != "lambda"):
                    self._set_aside(translator, arg)
                return
            side = sides.pop()
            columns = [*[None] * (width * side), *self.rows[side].columns]
            self.rows[side], [name] = translator.by_part(self.rows[side], [term], columns, error)
            self._computed[term] = side, name

    def _scope(self, relations: Sequence[Relation]) -> Scope:
        def field(side: int, name: str) -> Value:
            return ops.Field(relations[side], name).to_expr()

        fields = [field(side, name) for side in (0, 1) for name in self.rows[side].columns]
        scope = Scope(self.dialect, fields)
        scope.known |= {term: field(*place) for term, place in self._computed.items()}
        scope.is_join = True
        return scope

    def add(self, side: int, column: Column) -> str:
        """Gives one side another column."""
        self.rows[side], [name] = self.rows[side].with_columns([column])
        return name

    def joined(self, how: str) -> tuple[Rows, dict[str, str]]:
        """The join, and the new name of each of the right's columns."""
        references = _references(*self.rows)
        scope = self._scope(references)
        left, right = self.rows
        return _join(left, right, how, [scope.value(term) for term in self.terms])

    def exists(self) -> Value:
        """Whether a row of the left has a match."""
        right = ops.SelfReference(self.rows[1].relation)
        scope = self._scope([self.rows[0].relation, right])
        conditions = [scope.value(term).op() for term in self.terms]
        inner = [condition for condition in conditions if right in condition.relations]
        found = ops.ExistsSubquery(ops.Filter(right, inner) if inner else right).to_expr()
        for condition in (condition for condition in conditions if condition not in inner):
            found &= condition.to_expr().fill_null(False)
        return found


def _references(left: Rows, right: Rows) -> list[Relation]:
    return [ops.JoinReference(left.relation, 0), ops.JoinReference(right.relation, 1)]


def _join(
    left: Rows, right: Rows, how: str, conditions: Sequence[Value]
) -> tuple[Rows, dict[str, str]]:
    """`conditions` are over the `_references` of the two. The rows have the left's order."""
    first, second = _references(left, right)
    kept = [] if how in {"semi", "anti"} else list(right.types)
    renamed = dict(zip(kept, fresh_names(kept, left.types), strict=True))
    values = {name: ops.Field(first, name) for name in left.types}
    values |= {new: ops.Field(second, old) for old, new in renamed.items()}
    if not conditions:
        how, conditions = ("cross", []) if how == "inner" else (how, [ibis.literal(1) == 1])
    relation = ops.JoinChain(first, [ops.JoinLink(how, second, conditions)], values)
    types = {**left.types, **{new: right.types[old] for old, new in renamed.items()}}
    columns = [*left.columns, *(renamed[name] for name in right.columns if kept)]
    return Rows(relation, types, columns, left.order), renamed


def translate(translator: Translator, node: Node, ordered: bool) -> Rows:
    """The kinds that subqueries become keep the left's order."""
    how, dialect = node.fields["how"], translator.dialect
    ordered &= how not in {"inner", "left", "right", "outer"}
    left = translator.rows(node.inputs[0], ordered)
    right = translator.rows(node.inputs[1], how == "asof")
    if how == "mark":
        return _mark(dialect, left, right, *(arg.index for arg in node.terms[0].args))
    sides = _Sides(translator, left, right, node.terms)
    if how == "asof":
        return _nearest(translator, sides, node.terms[-1])
    if how == "exists":
        name = sides.add(0, Column("found", _BOOLEAN, sides.exists()))
        return sides.rows[0].but(columns=[*left.columns, name])
    if how == "single" and not _has_one_row(node.inputs[1]):
        return _single(sides)
    return sides.joined("left" if how == "single" else how)[0]


def _has_one_row(node: Node) -> bool:
    while node.kind in {"project", "filter"}:
        node = node.inputs[0]
    return node.kind in {"group", "fold"} and not node.keys


def _single(sides: _Sides) -> Rows:
    """A left join in which a second match is an error."""
    identity = sides.add(0, Column("row_id", INT64, sides.dialect.row_id()))
    rows, _ = sides.joined("left")
    rows, count = rows.with_window(ops.Count(rows.field(identity)), [identity])
    failure = sides.dialect.failure("a subquery that stands for a value gave several rows", "bool")
    return rows.where(ibis.ifelse(rows.field(count) > 1, failure, True))


def _nearest(translator: Translator, sides: _Sides, inequality: Term) -> Rows:
    """Joins every match, and keeps the nearest."""
    width = len(sides.rows[0].columns)
    side = int(min(inequality.args[1].reads, default=-1) >= width)
    looks_back = (inequality.function in {"ge", "gt"}) == bool(side)
    identity = sides.add(0, Column("row_id", INT64, sides.dialect.row_id()))
    rows, renamed = sides.joined("left")
    rows, [time] = translator.columns(rows, [inequality.args[side]])
    ties = [
        Key(renamed[key.name], key.descending != looks_back, key.nulls_first != looks_back)
        for key in sides.rows[1].order
    ]
    rows, rank = rows.with_window(ops.RowNumber(), [identity], [Key(time, looks_back), *ties])
    return rows.where(rows.field(rank) == 0)


def _mark(dialect: Dialect, left: Rows, right: Rows, sought: int, among: int) -> Rows:
    """`isin` with its three values, which Spark's own IN does not have outside a filter."""
    sought_name, name = left.columns[sought], right.columns[among - len(left.columns)]
    value = right.field(name)
    distinct = Rows(ops.Aggregate(right.relation, {name: value}, {}), {name: right.types[name]}, [])
    counts = {"total": ops.CountStar(right.relation), "present": ops.Count(value)}
    totals = Rows(ops.Aggregate(right.relation, {}, counts), dict.fromkeys(counts, INT64), [])
    first, second = _references(left, distinct)
    equal = ops.Equals(ops.Field(first, sought_name), ops.Field(second, name))
    rows, found = _join(left, distinct, "left", [equal])
    rows, counted = _join(rows, totals, "inner", [])
    total, present = (rows.field(counted[count]) for count in counts)
    is_unsure = is_null(dialect, rows.field(sought_name)) | (present < total)
    mark = ibis.cases(
        (~is_null(dialect, rows.field(found[name])), True),
        ((total > 0) & is_unsure, ibis.null("boolean")),
        else_=False,
    )
    rows, [name] = rows.with_columns([Column("found", _BOOLEAN, mark)])
    return rows.but(columns=[*left.columns, name])

"""Turns a checked plan's nodes into an ibis expression. Joins are in `joins`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from .. import _plans
from .._expr import listed
from ..expr.datatypes import DataType
from . import aggregates, joins, parts, rules
from .checked import Checked, Node, Term
from .dialects import Dialect, NoFaithfulFormError, Relation, Value, cast, ibis, ops
from .parts import Key, Part
from .rows import INT64, Column, Rows, fresh_names, one_row
from .terms import Scope

assert rules  # importing them registers them


class Host(Protocol):
    """What a translation asks of the engine that it is for."""

    dialect: Dialect
    runs_parts: bool

    def scan(self, source: int, types: Mapping[str, DataType], ordered: bool) -> Rows:
        """These columns of one of the checked plan's sources."""

    def run_part(self, rows: Relation, part: Part) -> Relation:
        """Has libicefold run a part over some rows."""


class Translator:
    """Each node is translated for a reader that does or does not depend on the rows' order."""

    def __init__(self, plan: Checked, host: Host) -> None:
        self.plan, self.host, self.dialect = plan, host, host.dialect
        self._done: dict[tuple[Node, bool], Rows] = {}

    def rows(self, node: Node, ordered: bool) -> Rows:
        """A node's rows, with all of their order in columns if that is asked for."""
        return self.unnumbered(node, ordered).numbered(self.dialect)

    def unnumbered(self, node: Node, ordered: bool) -> Rows:
        """The same, for a reader that keeps the engine's own order."""
        if (node, ordered) not in self._done:
            rows = getattr(self, f"_{node.kind}")(node, ordered)
            rows = rows if ordered else rows.but(order=(), unnumbered=False)
            self._done[node, ordered] = rows.trimmed()
        return self._done[node, ordered]

    # Terms

    def values(self, rows: Rows, terms: Sequence[Term]) -> tuple[Rows, list[Value]]:
        """Translates scalar terms. Those that SQL cannot say become columns, by way of a part."""
        scope, refused = rows.scope(self.dialect), {}
        for term in terms:
            try:
                scope.value(term)
            except NoFaithfulFormError as error:
                refused[term] = error
        if refused:
            rows, names = self.by_part(rows, list(refused), rows.columns, *refused.values())
            scope = rows.scope(self.dialect)
            scope.known |= dict(zip(refused, map(rows.field, names), strict=True))
        return rows, [scope.value(term) for term in terms]

    def columns(
        self, rows: Rows, terms: Sequence[Term], hints: Sequence[str] = ()
    ) -> tuple[Rows, list[str]]:
        """Makes each scalar term a column, unless it is one, and gives their names."""
        rows, values = self.values(rows, terms)
        names = [v.op().name if isinstance(v.op(), ops.Field) else "" for v in values]
        new = [i for i, name in enumerate(names) if not name]
        added = [Column(hints[i] if hints else "", terms[i].type, values[i]) for i in new]
        rows, given = rows.with_columns(added)
        for i, name in zip(new, given, strict=True):
            names[i] = name
        return rows, names

    def _sort_keys(self, rows: Rows, keys: Sequence[Term]) -> tuple[Rows, list[Key]]:
        rows, names = self.columns(rows, [key.args[0] for key in keys])
        pairs = zip(names, keys, strict=True)
        return rows, [Key(name, k.has("descending"), k.has("nulls_first")) for name, k in pairs]

    def _scope_with(self, rows: Rows, terms: Sequence[Term], names: Sequence[str]) -> Scope:
        scope = rows.scope(self.dialect)
        scope.known |= dict(zip(terms, map(rows.field, names), strict=True))
        return scope

    # Parts

    def by_part(
        self,
        rows: Rows,
        terms: Sequence[Term],
        columns: Sequence[str | None],
        reason: NoFaithfulFormError,
        *_: object,
        keys: Sequence[str] | None = None,
    ) -> tuple[Rows, list[str]]:
        """Adds scalar terms or window functions as columns that libicefold computes."""
        rows = rows.numbered(self.dialect)
        names = fresh_names([""] * len(terms), rows.types)
        digests = {name: term.fields["digest"] for name, term in zip(names, terms, strict=True)}
        order = rows.order if keys is not None else ()
        done = self._run(rows, reason, keys, order, digests, columns, list(rows.types))
        return done.but(columns=rows.columns, order=rows.order), names

    def _run(
        self,
        rows: Rows,
        reason: NoFaithfulFormError,
        keys: Sequence[str] | None,
        order: Sequence[Key],
        digests: Mapping[str, str],
        columns: Sequence[str | None],
        by: Sequence[str],
        fold: str | None = None,
    ) -> Rows:
        """Builds the chain of a part, with casts from and to the carriers, and has it run."""
        if not self.host.runs_parts:
            raise reason
        takes = {name: str(self.dialect.carrier(kind)) for name, kind in rows.types.items()}
        whole = self.plan.table
        table = parts.converted(_plans.unbound(whole._connection, "rows", takes), rows.types)
        sort_keys = [key.value() for key in order]
        if fold:
            table = parts.apply_part(
                table, whole, digests, columns, by, fold=fold, order_by=listed(sort_keys)
            )
        else:
            table = table.order_by(sort_keys) if sort_keys else table
            table = parts.apply_part(table, whole, digests, columns, by)
        types = dict(table.schema().items())
        gives = {name: str(self.dialect.carrier(kind)) for name, kind in types.items()}
        part = Part(_plans.write(table.cast(gives)).text, takes, gives, keys)
        return Rows(self.host.run_part(rows.relation, part), types, list(types))

    def _by_keys(
        self,
        node: Node,
        rows: Rows,
        keys: list[str],
        order: Sequence[Key],
        reason: NoFaithfulFormError,
    ) -> Rows:
        """Has libicefold run a group or a fold, on as few columns as it can."""
        reads = frozenset().union(*(term.reads for term in [*node.terms, *node.starts]))
        columns = [name if i in reads else None for i, name in enumerate(rows.columns)]
        distinct = list(dict.fromkeys(keys))
        rows = rows.but(columns=[*distinct, *filter(None, columns)], order=order).trimmed()
        names = fresh_names(node.names[len(keys) :], rows.types)
        digests = {name: t.fields["digest"] for name, t in zip(names, node.terms, strict=True)}
        fold = node.fields.get("digest")
        done = self._run(rows, reason, distinct, order, digests, columns, distinct, fold)
        return done.but(columns=[*keys, *names])

    # The operators

    def _scan(self, node: Node, ordered: bool) -> Rows:
        types = dict(zip(node.names, node.types, strict=True))
        if "source" not in node.fields:  # rows that SQL made up
            if types or node.fields["rows"] != 1:
                raise self.dialect.refusal(node.fields["name"])
            return one_row()
        return self.host.scan(node.fields["source"], types, ordered)

    def _filter(self, node: Node, ordered: bool) -> Rows:
        rows = self.unnumbered(node.inputs[0], ordered)
        for term in node.terms:  # one by one, since each may guard the next
            rows, [predicate] = self.values(rows, [term])
            rows = rows.where(predicate)
        return rows

    def _project(self, node: Node, ordered: bool) -> Rows:
        rows = self.unnumbered(node.inputs[0], ordered)
        rows, names = self.columns(rows, node.terms, node.names)
        return rows.but(columns=names)

    def _fold(self, node: Node, ordered: bool) -> Rows:
        rows, keys = self.columns(self.rows(node.inputs[0], True), node.keys, node.names)
        rows, order = self._sort_keys(rows, node.order)
        reason = self.dialect.refusal("a fold")
        return self._by_keys(node, rows, keys, [*order, *rows.order], reason)

    def _group(self, node: Node, ordered: bool) -> Rows:
        heeds_order = any(term.function not in aggregates.UNORDERED for term in node.terms)
        rows, keys = self.columns(self.rows(node.inputs[0], heeds_order), node.keys, node.names)
        try:
            return self._aggregate(node, rows, keys)
        except NoFaithfulFormError as error:
            return self._by_keys(node, rows, keys, rows.order, error)

    def _aggregate(self, node: Node, rows: Rows, keys: list[str]) -> Rows:
        operands = list(dict.fromkeys(o for t in node.terms for o in aggregates.operands(t)))
        rows, names = self.columns(rows, operands)
        named = dict(zip(operands, names, strict=True))
        orders: dict[Term, Sequence[Key]] = {}
        ranks: dict[tuple[Key, ...], Key] = {}
        for term in (term for term in node.terms if term.function in aggregates.ORDERED):
            rows, order = self._order_within_group(rows, term, named, keys)
            if self.dialect.is_spark and order not in ranks:  # which has no ordered aggregates
                rows, rank = rows.with_window(ops.RowNumber(), keys, order)
                ranks[order] = Key(rank)
            orders[term] = [ranks[order]] if ranks else order
        scope = self._scope_with(rows, operands, names)
        values = [
            aggregates.Aggregate(scope, term, rows.sort_keys(orders.get(term, ()))).translate()
            for term in node.terms
        ]
        groups = {name: rows.field(name) for name in keys}
        hints = zip(node.names[len(keys) :], node.terms, strict=True)
        results = fresh_names([name or term.function for name, term in hints], keys)
        metrics = dict(zip(results, values, strict=True))
        types = dict(zip([*keys, *results], node.types, strict=True))
        if not groups and not metrics:  # one row, with no column that anything reads
            metrics, types = {"count": ops.CountStar(rows.relation)}, {"count": INT64}
        relation = ops.Aggregate(rows.relation, groups, metrics)
        if not groups:  # ibis would take its columns for reductions, which a filter cannot hold
            relation = ops.Project(relation, {name: ops.Field(relation, name) for name in metrics})
        return Rows(relation, types, [*keys, *results])

    def _order_within_group(
        self, rows: Rows, term: Term, named: Mapping[Term, str], keys: list[str]
    ) -> tuple[Rows, tuple[Key, ...]]:
        """The order of an aggregate's rows. argmin, argmax and mode take the first."""
        if term.function == "mode":
            value = named[term.args[0]]
            where = None if term.where is None else rows.field(named[term.where])
            count = ops.Count(rows.field(value), where=where)
            rows, frequency = rows.with_window(count, [*keys, value])
            return rows, (Key(frequency, True), Key(value))
        own = [Key(named[k.args[0]], k.has("descending"), k.has("nulls_first")) for k in term.order]
        if term.function in {"argmin", "argmax"}:
            own = [Key(named[term.args[1]], term.function == "argmax")]
        return rows, (*own, *rows.order)

    def _analyze(self, node: Node, ordered: bool) -> Rows:
        rows = self.rows(node.inputs[0], ordered or any(map(aggregates.heeds_ties, node.terms)))
        operands = list(dict.fromkeys(o for t in node.terms for o in aggregates.operands(t)))
        rows, names = self.columns(rows, operands)
        scope = self._scope_with(rows, operands, names)
        added: dict[Term, Column] = {}
        refused: dict[tuple[str, ...], dict[Term, NoFaithfulFormError]] = {}
        for term in node.terms:
            try:
                value = aggregates.Analytic(scope, term, rows.sort_keys(rows.order)).translate()
                added[term] = Column(term.function, term.type, value)
            except NoFaithfulFormError as error:
                keys = tuple(dict.fromkeys(names[operands.index(key)] for key in term.partition))
                refused.setdefault(keys, {})[term] = error
        rows, given = rows.with_columns(list(added.values()))
        results = dict(zip(added, given, strict=True))
        for keys, terms in refused.items():
            rows, given = self.by_part(rows, list(terms), rows.columns, *terms.values(), keys=keys)
            results |= zip(terms, given, strict=True)
        return rows.but(columns=[*rows.columns, *map(results.__getitem__, node.terms)])

    def _sort(self, node: Node, ordered: bool) -> Rows:
        if node.limit is None and not ordered:
            return self.rows(node.inputs[0], False)
        rows, keys = self._sort_keys(self.rows(node.inputs[0], True), node.order)
        return self._first_rows(rows.but(order=[*keys, *rows.order]), node)

    def _limit(self, node: Node, ordered: bool) -> Rows:
        rows = self.unnumbered(node.inputs[0], True)
        # Spark's own order does not outlast a limit.
        return self._first_rows(
            rows.numbered(self.dialect) if self.dialect.is_spark else rows, node
        )

    def _first_rows(self, rows: Rows, node: Node) -> Rows:
        if node.limit is None and not node.offset:
            return rows
        relation = rows.relation
        if rows.order:
            relation = ops.Sort(relation, rows.sort_keys(rows.order))
        end = None if node.limit is None else node.limit + node.offset
        if not self.dialect.is_spark:
            return rows.but(relation=ops.Limit(relation, node.limit, node.offset))
        # Spark's limit has 32 bits, and ibis's offset for it is wrong.
        if end is not None and end < 2**31:
            rows, end = rows.but(relation=ops.Limit(relation, end)), None
        if end is None and not node.offset:
            return rows
        rows, rank = rows.with_window(ops.RowNumber(), [], rows.order)
        place = rows.field(rank)
        return rows.where(place >= node.offset, *([] if end is None else [place < end]))

    def _union(self, node: Node, ordered: bool) -> Rows:
        """The order is by input, then by each input's own keys, which are NULL in the others."""
        inputs = [self.rows(below, ordered) for below in node.inputs]
        keys = [(rows, key) for rows in inputs for key in rows.order]
        names = fresh_names([*node.names, "input", *(key.name for _, key in keys)])
        kinds = [*node.types, INT64, *(rows.types[key.name] for rows, key in keys)]
        relation = None
        for number, rows in enumerate(inputs):
            values = [*map(rows.field, rows.columns), cast(ibis.literal(number), "int64")]
            start = sum(len(earlier.order) for earlier in inputs[:number])
            for i, (owner, key) in enumerate(keys):
                null = ibis.null(self.dialect.dtype(owner.types[key.name]))
                values.append(rows.field(key.name) if 0 <= i - start < len(rows.order) else null)
            pairs = zip(names, values, kinds, strict=True)
            branch = ops.Project(
                rows.relation, {name: v.cast(self.dialect.dtype(kind)) for name, v, kind in pairs}
            )
            relation = branch if relation is None else ops.Union(relation, branch)
        width = len(node.names)
        order = [key._replace(name=n) for n, (_, key) in zip(names[width + 1 :], keys, strict=True)]
        order = [Key(names[width]), *order] if keys else []
        return Rows(relation, dict(zip(names, kinds, strict=True)), names[:width], order)

    def _unnest(self, node: Node, ordered: bool) -> Rows:
        rows, lists = self.columns(self.rows(node.inputs[0], ordered), node.terms)
        item_types = node.types[len(rows.columns) : -1]
        item, index = fresh_names(["item", "index"], rows.types)
        longest = rows.field(lists[0])
        if len(lists) > 1:  # they go side by side, so a list as long as the longest is unnested
            count = ibis.greatest(*(rows.field(name).length().fill_null(0) for name in lists))
            args = (0, cast(count, "int32")) if self.dialect.is_spark else (count,)
            maker = "array_repeat" if self.dialect.is_spark else "range"
            longest = self.dialect.native(maker, "array<int64>", *args)
        keeps_empty = bool(node.fields.get("keep_empty"))
        relation = ops.TableUnnest(rows.relation, longest, item, index, keeps_empty)
        rows = rows.but(relation=relation, types={**rows.types, item: item_types[0], index: INT64})
        place = cast(rows.field(index), "int64")
        added = [Column("index", INT64, place)]
        for name, kind in zip(lists, item_types, strict=True) if len(lists) > 1 else ():
            function = "try_element_at" if self.dialect.is_spark else "list_extract"
            nth = cast(place + 1, "int32")
            value = self.dialect.native(function, self.dialect.dtype(kind), rows.field(name), nth)
            added.append(Column("item", kind, value))
        rows, [index, *items] = rows.with_columns(added)
        order = [*rows.order, Key(index)] if rows.order else []
        return rows.but(columns=[*rows.columns, *(items or [item]), index], order=order)

    def _join(self, node: Node, ordered: bool) -> Rows:
        return joins.translate(self, node, ordered)

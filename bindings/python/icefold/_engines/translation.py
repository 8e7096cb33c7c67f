"""A whole plan as an ibis expression, or as SQL."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .._errors import Error, UnsupportedError
from ..expr.datatypes import DataType
from . import dialects
from .checked import Checked, types_of
from .dialects import Dialect, Relation, ibis, ibis_type, ops
from .operators import Host, Translator
from .parts import Part
from .rows import INT64, Rows, fresh_names, one_row

if TYPE_CHECKING:
    from .._table import Table


@contextlib.contextmanager
def refusals(dialect: Dialect) -> Iterator[None]:
    """Makes what ibis cannot build or compile an error of Icefold's."""
    try:
        yield
    except Error:
        raise
    except (*dialects.REFUSED_BY_IBIS, NotImplementedError) as error:
        raise UnsupportedError(f"ibis cannot translate this for {dialect.name}: {error}") from error
    except RecursionError:
        raise UnsupportedError(
            "the plan is too deep for ibis; collect a part of it first"
        ) from None


def entered(dialect: Dialect, table: Any, types: Mapping[str, DataType]) -> Rows:
    """These columns of one of the engine's own tables."""
    names = fresh_names(types)
    pairs = zip(names, types.items(), strict=True)
    values = {new: dialect.entering(table[old], kind) for new, (old, kind) in pairs}
    if not values:
        return Rows(ops.Project(table.op(), {"one": ibis.literal(1, "int64")}), {"one": INT64}, [])
    return Rows(
        ops.Project(table.op(), values), dict(zip(names, types.values(), strict=True)), names
    )


def translate(plan: Checked, host: Host, ordered: bool = True) -> Rows:
    """The plan's rows. If they have an order and no column for it, it is the engine's own."""
    rows = Translator(plan, host).unnumbered(plan.nodes[-1], ordered)
    return rows.numbered(host.dialect) if rows.order else rows


def as_expression(plan: Checked, host: Host) -> Any:
    """The plan as a table that stays in the engine, with its names, and sorted if it has a sort."""
    has_sort = any(node.kind == "sort" for node in plan.nodes)
    rows = translate(plan, host, has_sort)
    values = {name: rows.field(name) for name in rows.types}
    results = fresh_names(plan.types, rows.types)
    for result, name, kind in zip(results, rows.columns, plan.types.values(), strict=True):
        values[result] = host.dialect.leaving(rows.field(name), kind)
    rows = rows.but(relation=ops.Project(rows.relation, values))
    if rows.order:
        rows = rows.but(relation=ops.Sort(rows.relation, rows.sort_keys(rows.order)))
    named = zip(plan.types, map(rows.field, results), strict=True)
    return ops.Project(rows.relation, dict(named)).to_expr()


class _Text:
    """The host of a translation that is not run. Each source is a table of the engine's."""

    runs_parts = False

    def __init__(self, plan: Checked, dialect: Dialect, tables: Mapping[int, Any]) -> None:
        self.plan, self.dialect, self._tables = plan, dialect, tables

    def scan(self, source: int, types: Mapping[str, DataType], ordered: bool) -> Rows:
        described = self.plan.sources[source]
        if not described["columns"] and described.get("rows") == 1:
            return one_row()
        return entered(self.dialect, self._tables[source], types)

    def run_part(self, rows: Relation, part: Part) -> Relation:
        raise AssertionError("not called, since runs_parts is false")


def _source_tables(plan: Checked) -> dict[int, Any]:
    """An unbound table for each source, called by its name on the connection, or by its file."""
    connection = plan.table._connection
    given = connection._names_of(plan.leaves)
    taken = {place[-1] for place in given.values()}
    tables = {}
    for i, described in enumerate(plan.sources):
        if i not in given:
            paths = described.get("reader", {}).get("paths", [described["name"]])
            name = re.sub(r"\..*", "", os.path.basename(paths[0].rstrip("/")))
            given[i] = tuple(fresh_names([name if name.isidentifier() else "source"], taken))
            taken.add(given[i][-1])
        *places, name = given[i]
        schema = ibis.schema({column: ibis_type(t) for column, t in types_of(described).items()})
        namespace = ops.Namespace(**dict(zip(("database", "catalog"), places[::-1], strict=False)))
        tables[i] = ops.UnboundTable(name, schema, namespace).to_expr()
    return tables


def to_ibis(table: Table, dialect_name: str | None) -> tuple[Any, Dialect]:
    """The table as an expression over unbound tables, for a dialect or else its connection's."""
    own = table._connection.name
    dialect = dialects.named(dialect_name or ("duckdb" if own == "icefold" else own))
    plan = Checked(table)
    with refusals(dialect):
        return as_expression(plan, _Text(plan, dialect, _source_tables(plan))), dialect


def to_sql(table: Table, dialect_name: str | None, pretty: bool) -> str:
    """The table as one SELECT."""
    expression, dialect = to_ibis(table, dialect_name)
    try:
        with refusals(dialect):
            text = str(ibis.to_sql(expression, dialect=dialect.name, pretty=pretty))
    except ValueError as error:
        raise UnsupportedError(f"ibis has no SQL dialect {dialect.name!r}") from error
    if dialect.is_spark and "${" in text:
        raise dialect.refusal("a name that holds ${, which Spark would fill in,")
    return text

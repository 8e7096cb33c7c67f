"""The parts of a plan that libicefold runs for another engine. It needs neither ibis nor Spark."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _api, _plans
from .._expr import alias, bare_column, list_handle, listed, options
from .._library import lib
from .._table import Table
from ..expr.datatypes import DataType

if TYPE_CHECKING:
    from .._value import Value


class Key(NamedTuple):
    """A column to sort by."""

    name: str
    descending: bool = False
    nulls_first: bool = False

    def value(self) -> Value:
        """As a verb's argument."""
        column = bare_column(self.name)
        return (column.desc if self.descending else column.asc)(nulls_first=self.nulls_first)


class Part(NamedTuple):
    """A chain from some rows to others. Its first source stands for the rows."""

    plan: str
    takes: Mapping[str, str]
    gives: Mapping[str, str]
    """Both are the carriers of the columns, by name."""
    keys: Sequence[str] | None
    """The rows that are equal in these columns must be run together. None if none must be."""

    def over(self, rows: Table) -> Table:
        """The chain over rows that have the columns of `takes`, perhaps in other types."""
        return _plans.read(rows._connection, self.plan, [rows.cast(dict(self.takes))])


def converted(rows: Table, types: Mapping[str, DataType]) -> Table:
    """Casts columns to or from their carriers."""
    nulls = {name: _api.null() for name, kind in types.items() if kind.is_null()}
    casts = {name: kind for name, kind in types.items() if name not in nulls}
    rows = rows.cast(casts) if casts else rows
    return rows.mutate(nulls) if nulls else rows


def apply_part(
    rows: Table,
    whole: Table,
    digests: Mapping[str, str],
    columns: Sequence[str | None],
    by: Sequence[str],
    **of_fold: Any,
) -> Table:
    """ice_plan_part."""
    named = [alias(name, digest) for name, digest in digests.items()]
    keywords = {
        "columns": listed(None if name is None else bare_column(name) for name in columns),
        "by": listed(map(bare_column, by)),
    }
    arguments = list_handle([*named, *options(keywords | of_fold)])
    handle = lib.ice_plan_part(
        lib.ice_retain(rows._handle), lib.ice_retain(whole._handle), arguments
    )
    return Table(handle, rows._connection)


def plain_arrow(rows: Table, schema: Any) -> Any:
    """Computes a table as a pyarrow Table of the types that an engine expects."""
    return rows.to_pyarrow().cast(schema)

"""A node's rows in the making: an ibis table, with its order kept in columns of its own."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..expr.datatypes import DataType, spelled
from .dialects import Dialect, Relation, Value, ibis, is_plain_name, ops
from .parts import Key
from .terms import Scope

INT64 = spelled("int64")


class Column(NamedTuple):
    """A column to add."""

    name: str
    type: DataType
    value: Value


def fresh_name(wanted: str, taken: Collection[str]) -> str:
    """A name that any engine reads as it is, and that is none of these in any case."""
    stem = name = wanted if is_plain_name(wanted) else "c"
    lowered, number = {other.lower() for other in taken}, len(taken)
    while name.lower() in lowered or name == "c":
        name, number = f"{stem}_{number}", number + 1
    return name


def fresh_names(wanted: Iterable[str], taken: Collection[str] = ()) -> list[str]:
    """As many such names, which differ from each other too."""
    names: list[str] = []
    lowered = {other.lower() for other in taken}
    for hint in wanted:
        is_free = is_plain_name(hint) and hint.lower() not in lowered
        names.append(hint if is_free else fresh_name(hint, lowered))
        lowered.add(names[-1].lower())
    return names


@dataclasses.dataclass(frozen=True)
class Rows:
    """SQL tables have no order, so a sort only notes its keys here, for whatever needs them."""

    relation: Relation
    types: Mapping[str, DataType]
    """Of all the relation's columns, which hold them in their carriers."""
    columns: Sequence[str]
    """The name of each of the node's columns."""
    order: Sequence[Key] = ()
    unnumbered: bool = False
    """Whether ties in `order` go by the engine's own order, which no column has yet. Numbering
    the rows late lets the engine push filters into its scans."""

    def but(self, **changes: Any) -> Rows:
        """A copy with other fields."""
        return dataclasses.replace(self, **changes)

    def field(self, name: str) -> Value:
        """A column."""
        return ops.Field(self.relation, name).to_expr()

    def sort_keys(self, keys: Iterable[Key]) -> list[Any]:
        """Keys as ibis has them."""
        return [ops.SortKey(self.field(k.name), not k.descending, k.nulls_first) for k in keys]

    def scope(self, dialect: Dialect) -> Scope:
        """For terms over the node's columns."""
        return Scope(dialect, [self.field(name) for name in self.columns], self.relation)

    def needed(self, more: Iterable[str] = ()) -> list[str]:
        """The columns of the node and of its order, and these, each once."""
        return list(dict.fromkeys([*self.columns, *(key.name for key in self.order), *more]))

    def with_columns(self, added: Sequence[Column]) -> tuple[Rows, list[str]]:
        """The rows with more columns, and the names that those were given."""
        if not added:
            return self, []
        names = fresh_names([column.name for column in added], self.types)
        values = {name: self.field(name) for name in self.types}
        values |= {name: column.value for name, column in zip(names, added, strict=True)}
        kinds = {name: column.type for name, column in zip(names, added, strict=True)}
        relation = ops.Project(self.relation, values)
        return self.but(relation=relation, types={**self.types, **kinds}), names

    def trimmed(self, more: Iterable[str] = ()) -> Rows:
        """Without the columns that nothing needs, though SQL needs one."""
        names = self.needed(more) or list(self.types)[:1]
        if len(names) == len(self.types):
            return self
        relation = ops.Project(self.relation, {name: self.field(name) for name in names})
        return self.but(relation=relation, types={name: self.types[name] for name in names})

    def where(self, *predicates: Value) -> Rows:
        """The rows that pass."""
        return self.but(relation=ops.Filter(self.relation, predicates))

    def numbered(self, dialect: Dialect) -> Rows:
        """With all of the order in columns."""
        if not self.unnumbered:
            return self
        rows, [name] = self.with_columns([Column("position", INT64, dialect.row_id())])
        return rows.but(order=[*self.order, Key(name)], unnumbered=False)

    def with_window(
        self, function: Any, partition: Iterable[str], order: Iterable[Key] = ()
    ) -> tuple[Rows, str]:
        """The rows with a count or a rank over partitions, and its name."""
        fields = [self.field(name) for name in partition]
        window = ops.WindowFunction(function, group_by=fields, order_by=self.sort_keys(order))
        rows, [name] = self.with_columns([Column("rank", INT64, window.to_expr())])
        return rows, name


def one_row() -> Rows:
    """What constants are selected from."""
    return Rows(ops.DummyTable({"one": ibis.literal(1, "int64")}), {"one": INT64}, [])

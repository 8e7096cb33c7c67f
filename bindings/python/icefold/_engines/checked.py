"""The checked form of a plan, as objects. docs/plans.md describes the fields."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from .. import _plans
from ..expr.datatypes import DataType, spelled

if TYPE_CHECKING:
    from .._table import Table


class Term:
    """A typed expression. Equal terms of one plan are one object."""

    def __init__(self, fields: dict[str, Any], earlier: list[Term]) -> None:
        self.fields = fields
        self.kind: str = fields["kind"]
        self.type = spelled(fields["type"])
        self.function: str = fields.get("function", "")
        if fields.get("is_users"):  # whatever it is called, it is no function that has a rule
            self.function = f"the user's function {self.function}"
        self.index: int = fields.get("index", 0)
        self.args, self.order, self.partition = (
            [earlier[i] for i in fields.get(key, ())] for key in ("args", "order", "partition")
        )
        self.where, self.start, self.end = (
            earlier[fields[key]] if key in fields else None for key in ("where", "start", "end")
        )
        below = [*self.args, *self.order, *self.partition, *filter(None, [self.where])]
        own = [self.index] if self.kind == "column" else []
        self.reads: frozenset[int] = frozenset(own).union(*(term.reads for term in below))
        """The positions of the columns that it reads."""
        self.draws: int = (self.function in {"random", "uuid"}) + sum(t.draws for t in below)
        """How many random values it draws for a row."""
        self.can_fail: bool = self.has("can_fail") or any(term.can_fail for term in below)

    def has(self, flag: str) -> bool:
        """Whether a flag such as "descending" is set."""
        return bool(self.fields.get(flag))

    @property
    def value(self) -> Any:
        """A constant's value as the JSON has it. None for NULL, and for any other term."""
        return self.fields.get("value")


class Node:
    """One of the eleven operators."""

    def __init__(self, fields: dict[str, Any], terms: list[Term], earlier: list[Node]) -> None:
        self.fields = fields
        self.kind: str = fields["kind"]
        self.names: list[str] = [column["name"] for column in fields["columns"]]
        self.types = [spelled(column["type"]) for column in fields["columns"]]
        self.inputs = [earlier[i] for i in fields["inputs"]]
        self.terms, self.keys, self.order, self.starts = (
            [terms[i] for i in fields.get(key, ())] for key in ("terms", "keys", "order", "starts")
        )
        self.limit = int(fields["limit"]) if "limit" in fields else None
        self.offset = int(fields.get("offset", 0))


class Checked:
    """A table's checked plan."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.text, self.leaves = _plans.write(table, _plans.CHECKED)
        document = json.loads(self.text)
        self.types = types_of(document)
        self.sources: list[dict[str, Any]] = document["sources"]
        terms: list[Term] = []
        self.nodes: list[Node] = []
        for fields in document["terms"]:
            terms.append(Term(fields, terms))
        for fields in document["nodes"]:
            self.nodes.append(Node(fields, terms, self.nodes))
        self.is_volatile = any(term.has("volatile") for term in terms)


def types_of(described: dict[str, Any]) -> dict[str, DataType]:
    """The columns of a plan or a source."""
    return {column["name"]: spelled(column["type"]) for column in described["columns"]}

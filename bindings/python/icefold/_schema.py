"""The names and types of a table's columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._errors import InvalidError
from ._expr import is_instance
from .expr.datatypes import DataType, Struct, dtype


class Schema(Mapping[str, DataType]):
    """A mapping, in order, from the names of columns to their types."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.fields = {name: dtype(kind) for name, kind in fields.items()}

    @classmethod
    def from_tuples(cls, pairs: Iterable[tuple[str, Any]]) -> Schema:
        """The schema of `(name, type)` pairs."""
        pairs = list(pairs)
        if len(dict(pairs)) < len(pairs):
            raise InvalidError("a schema's names must differ")
        return cls(dict(pairs))

    @property
    def names(self) -> tuple[str, ...]:
        """The columns' names."""
        return tuple(self.fields)

    @property
    def types(self) -> tuple[DataType, ...]:
        """The columns' types."""
        return tuple(self.fields.values())

    def __getitem__(self, name: str) -> DataType:
        return self.fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and list(self.items()) == list(other.items())

    def __hash__(self) -> int:
        return hash(tuple(self.items()))

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        lines = "".join(f"  {name:{width}}  {kind}\n" for name, kind in self.items())
        return f"icefold.Schema {{\n{lines}}}"

    def equals(self, other: Schema) -> bool:
        """Whether the names, their order and the types are the same."""
        return self == other

    def name_at_position(self, i: int) -> str:
        """The name of column `i`."""
        return self.names[i]

    def as_struct(self) -> Struct:
        """The type of a struct with these fields."""
        return Struct(self)

    def to_pyarrow(self) -> Any:
        """The pyarrow schema of a result with these columns."""
        from ._api import memtable

        return memtable([], schema=self)._arrow_schema()

    def __arrow_c_schema__(self) -> object:
        return self.to_pyarrow().__arrow_c_schema__()


def schema(pairs: Any = None, /, *, names: Iterable[str] = (), types: Iterable[Any] = ()) -> Schema:
    """The schema for a mapping, `(name, type)` pairs, a pyarrow schema, or names and types."""
    if pairs is None:
        return Schema.from_tuples(zip(names, types, strict=True))
    if is_instance(pairs, "pyarrow", "Schema"):
        return schema(names=pairs.names, types=pairs.types)
    return Schema(pairs) if isinstance(pairs, Mapping) else Schema.from_tuples(pairs)

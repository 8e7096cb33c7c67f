"""Methods of lists and maps."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

from .._deferred import Deferred, apply
from .._expr import Node, call, given, parameter, per_row, structured

if TYPE_CHECKING:
    from .._value import Value

# An inner lambda must not hide the parameters of an outer one.
_parameter_numbers = itertools.count()


def _lambda(function: Any, items: Node) -> Value:
    if type(function) is Deferred:
        count = 1
    else:
        import inspect

        parameters = inspect.signature(function).parameters.values()
        count = max(1, sum(p.default is p.empty for p in parameters))
    names = [f"p{next(_parameter_numbers)}" for _ in range(count)]
    values = [parameter(name, None, items._is_column, items._has_structs) for name in names]
    return call("lambda", apply(function, values[0]) if count == 1 else function(*values), *names)


class Nested(Node):
    """Methods of lists and maps. Indexes count from 0, and negative ones from the end."""

    __slots__ = ()

    def unnest(self) -> Value:
        """A row for each item of the list."""
        return per_row("unnest", self)

    def map(self, func: Any, /) -> Value:
        """Applies a function of an item, or of an item and its index, to each item."""
        return call("map", self, _lambda(func, self))

    def filter(self, predicate: Any, /) -> Value:
        """Keeps the items for which a function of the item, or of it and its index, is true."""
        return call("filter", self, _lambda(predicate, self))

    def index(self, other: Any, /) -> Value:
        """The position of the first equal item, or -1."""
        return call("index", self, other)

    def remove(self, other: Any, /) -> Value:
        """The list without the items that equal `other`."""
        return call("remove", self, other)

    def unique(self) -> Value:
        """The distinct items, in no promised order."""
        return call("unique", self)

    def sort(self) -> Value:
        """The items in rising order, with NULLs last."""
        return call("sort", self)

    def union(self, other: Any, /) -> Value:
        """The distinct items of either list."""
        return call("union", self, other)

    def intersect(self, other: Any, /) -> Value:
        """The distinct items of both lists."""
        return call("intersect", self, other)

    def zip(self, other: Any, /, *others: Any) -> Value:
        """A list of structs, with a field from each list."""
        return structured("zip", self, other, *others)

    def flatten(self) -> Value:
        """A list of lists as one list."""
        return call("flatten", self)

    def anys(self) -> Value:
        """Whether any item is true."""
        return call("anys", self)

    def alls(self) -> Value:
        """Whether every item is true."""
        return call("alls", self)

    def mins(self) -> Value:
        """The least item."""
        return call("mins", self)

    def maxs(self) -> Value:
        """The greatest item."""
        return call("maxs", self)

    def sums(self) -> Value:
        """The sum of the items."""
        return call("sums", self)

    def means(self) -> Value:
        """The mean of the items."""
        return call("means", self)

    def modes(self) -> Value:
        """The commonest item."""
        return call("modes", self)

    def get(self, key: Any, default: Any = None, /) -> Value:
        """A map's value for `key`, or `default`."""
        return call("get", self, key, *given(default))

    def keys(self) -> Value:
        """A map's keys, as a list."""
        return call("keys", self)

    def values(self) -> Value:
        """A map's values, as a list."""
        return call("values", self)

    def __getitem__(self, key: Any) -> Value:
        """A character, an item, a field or a map's value, or a slice of text or of a list."""
        if isinstance(key, slice):
            return call("slice", self, key.start, key.stop, *given(key.step))
        return call("getitem", self, key)

"""Selectors choose columns by name, type or place: `t.select(s.numeric() & ~s.cols("id"))`.

The library resolves them, again if a file's types change. Only a function of Python's that looks at
a column's name or type is called at once, when the verb is applied.
"""

from __future__ import annotations

import builtins
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _expr
from ._deferred import Deferred, apply
from ._errors import Error, WrongTypeError
from ._expr import Expandable, Node, alias, as_list, bind, listed, operand, options
from ._library import lib
from .expr.datatypes import spelling

if TYPE_CHECKING:
    from ._table import Table
    from ._value import Value

__all__ = [
    "Selector",
    "across",
    "all",
    "all_of",
    "any_of",
    "cols",
    "contains",
    "endswith",
    "first",
    "if_all",
    "if_any",
    "index",
    "last",
    "matches",
    "none",
    "numeric",
    "of_type",
    "startswith",
    "where",
]


def _form(name: str, *args: Any, **keywords: Any) -> Node:
    nodes = [*map(operand, args), *options(keywords)]
    return Node(lib.ice_call(f"select_{name}".encode(), _expr.list_handle(nodes)))


class Expansion(Expandable):
    """Any number of values, which depend on the table that a verb is applied to."""

    def __init__(
        self, build: Callable[[Table], Node], values: Callable[[Table], list[Value]] | None = None
    ) -> None:
        self._build = build
        self._values = values

    def _expand(self, table: Table) -> list[Node]:
        return [self._build(table)]

    def expand(self, table: Table) -> list[Value]:
        """The values that this stands for in a table as it is now."""
        if self._values is None:
            return [table[name] for name in _chosen(table, self)]
        return self._values(table)


class Selector(Expansion):
    """A set of columns, in the table's order. Selectors combine with `&`, `|` and `~`."""

    def __and__(self, other: Any) -> Selector:
        return all_of(self, other)

    def __or__(self, other: Any) -> Selector:
        return any_of(self, other)

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> Selector:
        return _over("not", self)

    def expand_names(self, table: Table) -> frozenset[str]:
        """The names of the columns that this chooses in a table."""
        return frozenset(_chosen(table, self))


def _chosen(table: Table, selector: Any) -> list[str]:
    # A table needs a column, and a selector may choose none.
    extra = "_".join(("", *table.columns, ""))
    return list(table.select(any_of(selector), **{extra: 0}).columns[:-1])


def _plain(name: str, *args: Any, **keywords: Any) -> Selector:
    node = _form(name, *args, **keywords)
    return Selector(lambda _: node)


def _over(name: str, *parts: Any) -> Selector:
    return Selector(lambda table: _form(name, *(listed(bind(table, part)) for part in parts)))


def numeric() -> Selector:
    """Columns of integers, floats and decimals."""
    return _plain("numeric")


def of_type(dtype: Any) -> Selector:
    """Columns of a type, or of a family: "integer", "floating", "temporal", "array" and so on."""
    return _plain("of_type", spelling(dtype))


def startswith(prefixes: str | Iterable[str]) -> Selector:
    """Columns whose name begins with any of the prefixes."""
    return _plain("startswith", *as_list(prefixes))


def endswith(suffixes: str | Iterable[str]) -> Selector:
    """Columns whose name ends with any of the suffixes."""
    return _plain("endswith", *as_list(suffixes))


def contains(
    needles: str | Iterable[str], how: Callable[[Iterable[bool]], bool] = builtins.any
) -> Selector:
    """Columns whose name holds any of the needles or, with `how=all`, all of them."""
    parts = [_plain("contains", needle) for needle in as_list(needles)]
    if how not in {builtins.any, builtins.all}:
        raise WrongTypeError("contains takes how=any or how=all")
    return any_of(*parts) if how is builtins.any else all_of(*parts)


def pattern_text(regex: str | re.Pattern[str] | None) -> str | None:
    """The text of a regular expression, with a compiled one's flags."""
    if not isinstance(regex, re.Pattern):
        return regex
    flags = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
    return "".join(f"(?{k})" for k, flag in flags.items() if regex.flags & flag) + regex.pattern


def matches(regex: str | re.Pattern[str]) -> Selector:
    """Columns in whose name a regular expression matches."""
    return _plain("matches", pattern_text(regex))


def cols(*names: Any) -> Selector:
    """Columns by name. Each must be there."""
    return any_of(*names)


def where(predicate: Callable[[Value], bool] | Deferred) -> Selector:
    """Columns for which a function of the column is true, as in `lambda c: c.type().is_date()`."""

    def build(table: Table) -> Node:
        return _form("cols", *(name for name in table.columns if apply(predicate, table[name])))

    return Selector(build)


def any_of(*predicates: Any) -> Selector:
    """Columns that any of the selectors choose."""
    return _over("any_of", *predicates)


def all_of(*predicates: Any) -> Selector:
    """Columns that all the selectors choose."""
    return _over("all_of", *predicates)


def first() -> Selector:
    """The first column."""
    return index[0]


def last() -> Selector:
    """The last column."""
    return index[-1]


def all() -> Selector:
    """Every column."""
    return all_of()


def none() -> Selector:
    """No column."""
    return any_of()


class _Indexer:
    def __getitem__(self, key: Any) -> Selector:
        if isinstance(key, slice):
            return _plain("slice", key.start, key.stop, key.step)
        return _plain("cols", *as_list(key))


index = _Indexer()
"""Columns by place or name: `index[0]`, `index[1:3]`, or `index["a":"c"]`, which includes "c"."""


def column_function(table: Table, function: Any) -> Node | None:
    """A function of one column, as an expression that the library applies to each."""
    if function is None:
        return None
    has_structs = any("struct<" in str(kind) for kind in table.schema().types)
    column = _expr.parameter("_", table, True, has_structs)
    return _expr.bind_one(table, operand(apply(function, column)))


def across(selector: Any, func: Any, names: str | Callable[..., str] | None = None) -> Expansion:
    """Applies functions to each chosen column.

    Args:
        selector: The columns.
        func: A function of a column, an expression over `_`, or a mapping from names to those.
        names: A format with `{col}` and `{fn}`, or a function of the two. By default a result has
            its column's name, and `{col}_{fn}` if `func` is a mapping.
    """
    functions = func if isinstance(func, Mapping) else {None: func}

    def for_each_now(table: Table) -> list[Value]:
        results: list[Any] = []
        for fn, function in functions.items():
            for col in _chosen(table, selector):
                result = _expr.bind_one(table, operand(apply(function, table[col])))
                results.append(result if result._is_alias else alias(_name(names, col, fn), result))
        return results

    def build(table: Table) -> Node:
        try:
            bodies = {fn: column_function(table, f) for fn, f in functions.items()}
        except Error:  # a function asked for its column's name or type
            return listed(for_each_now(table))
        if callable(names) or any(body is not None and body._is_alias for body in bodies.values()):
            return listed(for_each_now(table))
        named = [body if fn is None else alias(fn, body) for fn, body in bodies.items()]
        return _form("across", any_of(selector)._build(table), *named, names=names)

    return Expansion(build, for_each_now)


def _name(names: str | Callable[..., str] | None, col: str, fn: str | None) -> str:
    if names is None:
        return f"{col}_{fn}" if fn else col
    return names(col, fn) if callable(names) else names.format(col=col, fn=fn)


def _condition(name: str, selector: Any, predicate: Any) -> Expansion:
    def build(table: Table) -> Value:
        return _expr.per_row(f"select_{name}", across(selector, predicate)._build(table))

    return Expansion(build, lambda table: [build(table)])


def if_any(selector: Any, predicate: Any) -> Expansion:
    """A predicate for `filter`: whether a function of a column is true for any chosen column."""
    return _condition("if_any", selector, predicate)


def if_all(selector: Any, predicate: Any) -> Expansion:
    """A predicate for `filter`: whether a function of a column is true for every chosen column."""
    return _condition("if_all", selector, predicate)

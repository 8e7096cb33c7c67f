"""The methods of Table that turn columns into rows, and rows into columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import selectors
from ._deferred import Deferred, apply
from ._expr import as_list, bind, listed, options

if TYPE_CHECKING:
    from ._table import Table


def pivot_longer(
    self: Table,
    col: Any,
    /,
    *,
    names_to: str | Iterable[str] = "name",
    names_pattern: Any = None,
    names_transform: Any = None,
    values_to: str = "value",
    values_transform: Any = None,
) -> Table:
    """Turns columns into rows of a name and a value.

    Args:
        col: The columns.
        names_to: The new column for their names, or one for each group of `names_pattern`.
        names_pattern: A regular expression that splits a name.
        names_transform: A function of a name's text, or a mapping from `names_to` to those.
        values_to: The new column for their values.
        values_transform: A function of a column, or an expression over `_`.
    """
    names = as_list(names_to)
    keywords = {
        "names_to": listed(names),
        "names_pattern": selectors.pattern_text(names_pattern),
        "values_to": values_to,
        "values_transform": selectors.column_function(self, values_transform),
    }
    arguments = bind(self, col) + options(keywords)
    result = self._verb("pivot_longer", arguments)
    if not isinstance(names_transform, Mapping):
        names_transform = dict.fromkeys(names if names_transform else (), names_transform)
    if not names_transform:
        return result
    # Python's functions work on text, so they get the names from a pivot of one dummy row.
    dummy = self._connection.memtable({name: [0] for name in self.select(col).columns})
    parts = dummy.pivot_longer(
        selectors.all(), names_to=names, names_pattern=names_pattern, values_to=values_to
    )
    changed = {
        name: result[name].cases(*((part, apply(f, part)) for part in parts[name].to_list()))
        for name, f in names_transform.items()
    }
    return result.mutate(changed)


def pivot_wider(
    self: Table,
    *,
    id_cols: Any = None,
    names_from: Any = "name",
    names_prefix: str = "",
    names_sep: str = "_",
    names_sort: bool = False,
    names: Iterable[Any] | None = None,
    values_from: Any = "value",
    values_fill: Any = None,
    values_agg: Any = "arbitrary",
) -> Table:
    """Turns rows into columns. Without `names`, this runs a query to find them.

    Args:
        id_cols: The columns that identify a row of the result; by default all the others.
        names_from: The columns whose values name the new columns.
        names_prefix: A first part for every new name.
        names_sep: What joins the parts of a name.
        names_sort: Whether given `names` are sorted. Those that a query finds always are.
        names: The values of `names_from` to make columns of; tuples if there are several.
        values_from: The columns whose values fill the new ones.
        values_fill: What stands in for NULL.
        values_agg: An aggregate's name, a function of a column, or an expression over `_`.
    """
    if isinstance(values_agg, str):
        values_agg = getattr(Deferred(None), values_agg)()
    if names is None and self._connection.name != "icefold":
        # Such a chain is checked again where it cannot run a query.
        found = self.select(names_from).distinct().to_pyarrow()
        names, names_sort = zip(*found.to_pydict().values(), strict=True), True
    keywords = {
        "id_cols": None if id_cols is None else listed(bind(self, id_cols)),
        "names_from": listed(bind(self, names_from)),
        "names_prefix": names_prefix,
        "names_sep": names_sep,
        "names_sort": names_sort,
        "names": None if names is None else listed(listed(as_list(n) or [n]) for n in names),
        "values_from": listed(bind(self, values_from)),
        "values_fill": values_fill,
        "values_agg": selectors.column_function(self, values_agg),
    }
    return self._verb("pivot_wider", options(keywords))

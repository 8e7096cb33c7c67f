"""Queries that must give what ibis gives on DuckDB, their data, and the comparison."""

from . import idioms, queries

CASES = {
    name.removeprefix("q_"): query
    for module in (queries, idioms)
    for name, query in vars(module).items()
    if name.startswith("q_")
}

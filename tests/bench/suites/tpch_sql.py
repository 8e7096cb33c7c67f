"""TPC-H as SQL text, which Icefold and DuckDB are both given. Compare with the suite tpch."""

import dataclasses
import runpy
import string
from pathlib import Path

from tpch import standard

import icefold

CHAINS = runpy.run_path(str(Path(__file__).with_name("tpch.py")))


def as_text(query):
    text = standard.QUERIES[query.name.removeprefix("tpch_")]
    template = string.Template(text)
    used = [table for table in CHAINS["TABLES"] if f"${table}" in text]

    def run(**paths):
        tables = {table: icefold.read_parquet(paths[table]) for table in used}
        bare = template.substitute({table: table for table in used})
        return icefold.get_backend().sql(bare, tables=tables)

    return dataclasses.replace(query, name=f"{query.name}_sql", icefold=run, duckdb=text)


QUERIES = [as_text(query) for query in CHAINS["QUERIES"]]

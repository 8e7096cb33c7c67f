"""TPC-H from Parquet files made by tpchgen-cli. The default of ten million rows means scale 1."""

import subprocess
import tempfile
from pathlib import Path

import polars as pl
from harness import File, Query
from tpch import chains, frames, sql

import icefold

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]


def generated(table):
    def write(path, store):
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            scale = str(store.rows / 10_000_000)
            command = ["tpchgen-cli", "parquet", "-s", scale, "-T", table, "-o", folder]
            subprocess.run(command, check=True)
            Path(folder, f"{table}.parquet").replace(path)

    return File(f"tpch-{table}.parquet", write)


class Database:
    """Opens each table when a query first mentions it."""

    def __init__(self, read, paths):
        self.read, self.paths = read, paths

    def __getattr__(self, table):
        setattr(self, table, self.read(self.paths[table]))
        return getattr(self, table)


def query(name):
    return Query(
        f"tpch_{name}",
        {table: generated(table) for table in TABLES},
        lambda **paths: getattr(chains, name)(Database(icefold.read_parquet, paths)),
        sql.QUERIES[name],
        lambda **paths: getattr(frames, name)(Database(pl.scan_parquet, paths)),
        ordered=True,
    )


QUERIES = [query(name) for name in sql.QUERIES]

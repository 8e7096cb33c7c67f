"""Queries straight from Parquet files, as several writers lay them out."""

from datetime import datetime

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from datasets import groupby, logs
from harness import File, Query

from icefold import _, read_parquet


def by_duckdb(path, store):
    duckdb.read_parquet(str(logs.parquet.path(store))).write_parquet(str(path))


def by_polars(path, store):
    groupby.frame(store).write_parquet(path)


def one_group(path, store):
    pq.write_table(pq.read_table(groupby.parquet.path(store)), path, row_group_size=store.rows)


def nested(path, store):
    random = store.random("nested")
    ends = np.concatenate([[0], random.integers(0, 6, store.rows).cumsum()])
    items = pa.ListArray.from_arrays(ends, random.integers(0, 1000, ends[-1]))
    pq.write_table(pa.table({"items": items}), path)


ARROW = {"t": logs.parquet}
DUCKDB = {"t": File("logs-duckdb.parquet", by_duckdb)}
POLARS = {"t": File("groupby-polars.parquet", by_polars)}
ONE_GROUP = {"t": File("groupby-one-group.parquet", one_group)}
NESTED = {"t": File("nested.parquet", nested)}
NOON, EVENING = datetime(2026, 2, 1, 12), datetime(2026, 2, 1, 18)


def load(name, inputs):
    return Query(
        name,
        inputs,
        lambda t: read_parquet(t),
        "FROM $t",
        lambda t: pl.scan_parquet(t),
        ordered=True,
    )


def over_logs(writer, inputs):
    return [
        load(f"{writer}_load", inputs),
        Query(
            f"{writer}_group",
            inputs,
            lambda t: (
                read_parquet(t).group_by("country", "method").agg(n=_.count(), b=_.bytes.sum())
            ),
            "SELECT country, method, count(*), sum(bytes) FROM $t GROUP BY ALL",
            lambda t: (
                pl.scan_parquet(t).group_by("country", "method").agg(pl.len(), pl.sum("bytes"))
            ),
        ),
        Query(
            f"{writer}_rare_rows",
            inputs,
            lambda t: read_parquet(t).filter(_.status == 503, _.country == "NO"),
            "FROM $t WHERE status = 503 AND country = 'NO'",
            lambda t: pl.scan_parquet(t).filter(status=503, country="NO"),
        ),
        Query(
            f"{writer}_time_range",
            inputs,
            lambda t: read_parquet(t).filter(_.ts.between(NOON, EVENING)),
            f"FROM $t WHERE ts BETWEEN '{NOON}' AND '{EVENING}'",
            lambda t: pl.scan_parquet(t).filter(pl.col("ts").is_between(NOON, EVENING)),
        ),
        Query(
            f"{writer}_text_filter",
            inputs,
            lambda t: read_parquet(t).filter(_.agent.contains("iPhone")).agg(m=_.latency.mean()),
            "SELECT avg(latency) FROM $t WHERE contains(agent, 'iPhone')",
            lambda t: (
                pl.scan_parquet(t)
                .filter(pl.col("agent").str.contains("iPhone"))
                .select(pl.mean("latency"))
            ),
        ),
    ]


def over_groupby(layout, inputs):
    return [
        load(f"{layout}_load", inputs),
        Query(
            f"{layout}_group",
            inputs,
            lambda t: read_parquet(t).group_by("id1").agg(v1=_.v1.sum(), v3=_.v3.mean()),
            "SELECT id1, sum(v1), avg(v3) FROM $t GROUP BY id1",
            lambda t: pl.scan_parquet(t).group_by("id1").agg(pl.sum("v1"), pl.mean("v3")),
        ),
        Query(
            f"{layout}_filter",
            inputs,
            lambda t: read_parquet(t).filter(_.id4 < 20, _.id2 != "id007").agg(v=_.v2.sum()),
            "SELECT sum(v2) FROM $t WHERE id4 < 20 AND id2 <> 'id007'",
            lambda t: (
                pl.scan_parquet(t)
                .filter(pl.col("id4") < 20, pl.col("id2") != "id007")
                .select(pl.sum("v2"))
            ),
        ),
    ]


QUERIES = [
    *over_logs("arrow", ARROW),
    *over_logs("duckdb", DUCKDB),
    *over_groupby("polars", POLARS),
    *over_groupby("one_group", ONE_GROUP),
    load("lists_load", NESTED),
]

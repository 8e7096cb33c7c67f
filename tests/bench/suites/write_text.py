"""Writing tables that are in memory as CSV and as JSON Lines."""

import polars as pl
from datasets import groupby, logs
from harness import Query


def as_csv(name, dataset, *columns):
    return Query(
        f"csv_{name}",
        {"t": dataset},
        lambda t, out: t.select(columns or t.columns).to_csv(out),
        f"COPY (SELECT {', '.join(columns) or '*'} FROM t) TO $out (FORMAT csv)",
        lambda t, out: t.select(columns or pl.all()).sink_csv(out, lazy=True),
        output="csv",
    )


def as_json(name, dataset):
    return Query(
        f"json_{name}",
        {"t": dataset},
        lambda t, out: t.to_json(out),
        "COPY t TO $out (FORMAT json)",
        lambda t, out: t.sink_ndjson(out, lazy=True),
        output="jsonl",
    )


QUERIES = [
    as_csv("groupby", groupby),
    as_csv("logs", logs),
    as_csv("numbers", logs, "user_id", "session", "status", "bytes", "latency"),
    as_csv("times", logs, "ts", "latency"),
    as_json("groupby", groupby),
    as_json("logs", logs),
]

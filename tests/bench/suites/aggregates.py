"""Every aggregate, in memory: over the whole table, over 400 groups, and over many."""

import polars as pl
from datasets import flat_parcels
from harness import Query

c = pl.col
TABLE = {"t": flat_parcels}


def whole(name, ours, sql, polars):
    return Query(
        f"{name}_of_all",
        TABLE,
        lambda t: t.agg(x=ours(t)),
        f"SELECT {sql} FROM t",
        lambda t: t.select(x=polars()),
    )


def grouped(key, name, ours, sql, polars):
    return Query(
        f"{name}_by_{key}",
        TABLE,
        lambda t: t.group_by(key).agg(x=ours(t)),
        f"SELECT {key}, {sql} FROM t GROUP BY {key}",
        lambda t: t.group_by(key).agg(x=polars()),
    )


AGGREGATES = [
    ("count", lambda t: t.km.count(), "count(km)", lambda: c("km").count()),
    ("sum_narrow", lambda t: t.pieces.sum(), "sum(pieces)", lambda: c("pieces").sum()),
    ("sum_decimal", lambda t: t.fee.sum(), "sum(fee)", lambda: c("fee").sum()),
    ("mean", lambda t: t.km.mean(), "avg(km)", lambda: c("km").mean()),
    (
        "count_where",
        lambda t: t.count(where=t.express),
        "count(*) FILTER (WHERE express)",
        lambda: c("express").sum(),
    ),
    ("max_time", lambda t: t.sent.max(), "max(sent)", lambda: c("sent").max()),
    ("min_text", lambda t: t.email.min(), "min(email)", lambda: c("email").min()),
    ("deviation", lambda t: t.km.std(), "stddev(km)", lambda: c("km").std()),
    ("median", lambda t: t.km.median(), "median(km)", lambda: c("km").median()),
    (
        "quantile",
        lambda t: t.id.quantile(0.9),
        "quantile_cont(id, 0.9)",
        lambda: c("id").quantile(0.9, "linear"),
    ),
    (
        "nunique_text",
        lambda t: t.code.nunique(),
        "count(DISTINCT code)",
        lambda: c("code").n_unique(),
    ),
    (
        "nunique_narrow",
        lambda t: t.pieces.nunique(),
        "count(DISTINCT pieces)",
        lambda: c("pieces").n_unique(),
    ),
    (
        "argmax",
        lambda t: t.code.argmax(t.id),
        "arg_max(code, id)",
        lambda: c("code").get(c("id").arg_max()),
    ),
    ("bit_or", lambda t: t.id.bit_or(), "bit_or(id)", lambda: c("id").bitwise_or()),
]
GATHERING = [
    (
        "collect",
        lambda t: t.sent.collect(order_by=t.id),
        "array_agg(sent ORDER BY id)",
        lambda: c("sent").sort_by("id"),
    ),
    (
        "join_text",
        lambda t: t.code.group_concat(",", order_by=t.id),
        "string_agg(code, ',' ORDER BY id)",
        lambda: c("code").sort_by("id").str.join(","),
    ),
]

QUERIES = [
    *(whole(*entry) for entry in AGGREGATES),
    *(grouped(key, *entry) for key in ("depot", "customer") for entry in AGGREGATES + GATHERING),
]

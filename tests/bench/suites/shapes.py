"""Group-by and distinct in memory: few and many groups, dense and sparse keys, strings."""

import polars as pl
from datasets import groupby, logs
from harness import Query

from icefold import _

LOGS, X = {"t": logs}, {"t": groupby}


def totals(name, *keys):
    return Query(
        name,
        LOGS,
        lambda t: t.group_by(keys).agg(n=_.count(), top=_.bytes.max(), mean=_.latency.mean()),
        f"SELECT {', '.join(keys)}, count(*), max(bytes), avg(latency) FROM t GROUP BY ALL",
        lambda t: t.group_by(keys).agg(pl.len(), pl.max("bytes"), pl.mean("latency")),
    )


def distinct(name, inputs, *keys):
    return Query(
        name,
        inputs,
        lambda t: t.select(keys).distinct(),
        f"SELECT DISTINCT {', '.join(keys)} FROM t",
        lambda t: t.select(keys).unique(),
    )


def nunique(name, inputs, key, column):
    return Query(
        name,
        inputs,
        lambda t: t.group_by(key).agg(n=_[column].nunique()),
        f"SELECT {key}, count(DISTINCT {column}) FROM t GROUP BY ALL",
        lambda t: t.group_by(key).agg(pl.col(column).n_unique()),
    )


QUERIES = [
    totals("few_integers", "status"),
    totals("few_strings_with_nulls", "country", "method"),
    totals("few_long_strings", "agent"),
    totals("many_long_strings", "url"),
    totals("sparse_skewed", "user_id"),
    totals("sparse_uniform", "session"),
    totals("sparse_and_string", "user_id", "country"),
    Query(
        "filtered_by_day",
        LOGS,
        lambda t: t.filter(_.status < 400).group_by(day=_.ts.date()).agg(total=_.bytes.sum()),
        "SELECT ts::DATE, sum(bytes) FROM t WHERE status < 400 GROUP BY ALL",
        lambda t: (
            t.filter(pl.col("status") < 400).group_by(pl.col("ts").dt.date()).agg(pl.sum("bytes"))
        ),
    ),
    Query(
        "no_keys",
        LOGS,
        lambda t: t.agg(_.bytes.sum(), _.latency.std(), _.ts.max(), _.session.nunique()),
        "SELECT sum(bytes), stddev(latency), max(ts), count(DISTINCT session) FROM t",
        lambda t: t.select(
            pl.sum("bytes"), pl.std("latency"), pl.max("ts"), pl.n_unique("session")
        ),
    ),
    distinct("distinct_sparse", LOGS, "session"),
    distinct("distinct_long_strings", LOGS, "url"),
    distinct("distinct_mixed", LOGS, "user_id", "method", "status"),
    nunique("nunique_sparse", LOGS, "country", "user_id"),
    nunique("nunique_strings", LOGS, "status", "url"),
    distinct("distinct_dense", X, "id6"),
    distinct("distinct_few_pairs", X, "id1", "id4"),
    nunique("nunique_dense", X, "id4", "id6"),
    nunique("nunique_many_groups", X, "id6", "v2"),
]

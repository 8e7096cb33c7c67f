"""Joins that db-benchmark lacks: sparse, text and compound keys, duplicates, ranges, subqueries."""

import numpy as np
import polars as pl
import pyarrow as pa
from datasets import labels, logs, user_ids, users
from harness import Dataset, Query

from icefold import _


def sparse_side(name):
    def make(rows, random):
        numbers = random.permutation(rows + rows // 4)[:rows]
        return pa.table(
            {
                "key": numbers * 0x2545F4914F6C,
                "code": labels(numbers, "order-2026-", 9),
                "shop": numbers % 1000,
                "day": numbers // 1000 * 7,
                name: random.uniform(0, 100, rows).round(2),
            }
        )

    return Dataset(f"join_{name}", make)


def make_offers(rows, random):
    """About five rows for each user, at times within those of `logs`."""
    count = rows // 4
    seconds = np.sort(random.choice(90 * 86_400_000, count, replace=False))
    return pa.table(
        {
            "user_id": random.choice(user_ids(rows), count),
            "since": np.datetime64("2026-01-01", "us") + seconds.astype("timedelta64[ms]"),
            "tier": random.integers(0, 20, count),
            "rate": random.uniform(0, 1, count).round(4),
        }
    )


def make_bands(rows, random):
    edges = np.unique(random.lognormal(3, 1, 2000).round(3))
    return pa.table({"low": edges[:-1], "high": edges[1:], "band": np.arange(len(edges) - 1)})


PAIR = {"a": sparse_side("paid"), "b": sparse_side("owed")}
USERS = {"t": logs, "u": users}
OFFERS = {"t": logs, "o": Dataset("join_offers", make_offers)}
BANDS = {"t": logs, "b": Dataset("join_bands", make_bands)}


def large(name, *keys):
    return Query(
        name,
        PAIR,
        lambda a, b: a.join(b, list(keys)).select(*keys, "paid", "owed"),
        f"SELECT {', '.join(keys)}, paid, owed FROM a JOIN b USING ({', '.join(keys)})",
        lambda a, b: a.join(b, on=keys).select(*keys, "paid", "owed"),
    )


QUERIES = [
    Query(
        "sparse_lookup",
        USERS,
        lambda t, u: t.join(u, "user_id").select("ts", "latency", "plan", "credit"),
        "SELECT ts, latency, plan, credit FROM t JOIN u USING (user_id)",
        lambda t, u: t.join(u, on="user_id").select("ts", "latency", "plan", "credit"),
    ),
    large("sparse_large", "key"),
    large("string_large", "code"),
    large("compound_large", "shop", "day"),
    Query(
        "outer_large",
        PAIR,
        lambda a, b: a.outer_join(b, "key").select("paid", "owed"),
        "SELECT paid, owed FROM a FULL JOIN b USING (key)",
        lambda a, b: a.join(b, on="key", how="full").select("paid", "owed"),
    ),
    Query(
        "then_aggregate",
        USERS,
        lambda t, u: t.join(u, "user_id").group_by("plan").agg(n=_.count(), s=_.bytes.sum()),
        "SELECT plan, count(*), sum(bytes) FROM t JOIN u USING (user_id) GROUP BY plan",
        lambda t, u: t.join(u, on="user_id").group_by("plan").agg(pl.len(), pl.sum("bytes")),
    ),
    Query(
        "selective",
        USERS,
        lambda t, u: t.join(u, "user_id").filter(_.credit < 5).select("ts", "url", "name"),
        "SELECT ts, url, name FROM t JOIN u USING (user_id) WHERE credit < 5",
        lambda t, u: (
            t.join(u, on="user_id").filter(pl.col("credit") < 5).select("ts", "url", "name")
        ),
    ),
    Query(
        "many_to_many",
        OFFERS,
        lambda t, o: t.join(o, "user_id").select("latency", "tier", "rate"),
        "SELECT latency, tier, rate FROM t JOIN o USING (user_id)",
        lambda t, o: t.join(o, on="user_id").select("latency", "tier", "rate"),
    ),
    Query(
        "many_to_many_aggregate",
        OFFERS,
        lambda t, o: t.join(o, "user_id").group_by("tier").agg(s=(_.latency * _.rate).sum()),
        "SELECT tier, sum(latency * rate) FROM t JOIN o USING (user_id) GROUP BY tier",
        lambda t, o: (
            t.join(o, on="user_id").group_by("tier").agg((pl.col("latency") * pl.col("rate")).sum())
        ),
    ),
    Query(
        "anti",
        PAIR,
        lambda a, b: a.anti_join(b, "key").select("key", "paid"),
        "SELECT key, paid FROM a ANTI JOIN b USING (key)",
        lambda a, b: a.join(b, on="key", how="anti").select("key", "paid"),
    ),
    Query(
        "isin_subquery",
        USERS,
        lambda t, u: u.filter(_.user_id.isin(t.filter(_.status == 503).user_id)).select("name"),
        "SELECT name FROM u WHERE user_id IN (SELECT user_id FROM t WHERE status = 503)",
        lambda t, u: u.join(t.filter(pl.col("status") == 503), on="user_id", how="semi").select(
            "name"
        ),
    ),
    Query(
        "intersect",
        PAIR,
        lambda a, b: a.select("key").intersect(b.select("key")),
        "SELECT key FROM a INTERSECT SELECT key FROM b",
        lambda a, b: (
            a.select("key").join(b.select("key"), on="key", how="semi", nulls_equal=True).unique()
        ),
    ),
    Query(
        "asof",
        OFFERS,
        lambda t, o: t.asof_join(o, t.ts >= o.since, "user_id").select("ts", "rate"),
        "SELECT ts, rate FROM t ASOF LEFT JOIN o ON t.user_id = o.user_id AND ts >= since",
        lambda t, o: t.join_asof(
            o, left_on="ts", right_on="since", by="user_id", check_sortedness=False
        ).select("ts", "rate"),
    ),
    Query(
        "bands",
        BANDS,
        lambda t, b: t.join(b, [t.latency >= b.low, t.latency < b.high]).select("ts", "band"),
        "SELECT ts, band FROM t JOIN b ON latency >= low AND latency < high",
        lambda t, b: t.join_where(
            b, pl.col("latency") >= pl.col("low"), pl.col("latency") < pl.col("high")
        ).select("ts", "band"),
    ),
]

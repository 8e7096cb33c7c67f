"""Window functions over few and many partitions, and over one."""

import polars as pl
from datasets import groupby, logs
from harness import Dataset, Query

import icefold
from icefold import _


def _events(rows, random):
    """`seq` orders the rows without ties, and is not the order that they lie in."""
    table = logs.make(rows, random).select(["ts", "user_id", "country", "url", "bytes", "latency"])
    table = table.append_column("id", [pl.int_range(rows, eager=True).to_arrow()])
    return table.append_column("seq", [random.permutation(rows) * 3])


events = Dataset("events", _events)
latency = pl.col("latency")


def column(name, ours, sql, polars, data=events, key="id"):
    return Query(
        name,
        {"t": data},
        lambda t: t.select(key, w=ours),
        f"SELECT {key}, {sql} FROM t",
        lambda t: t.select(key, w=polars),
    )


SO_FAR = "ROWS UNBOUNDED PRECEDING"

QUERIES = [
    column(
        "row_number_many",
        icefold.row_number().over(group_by="user_id", order_by="seq"),
        "row_number() OVER (PARTITION BY user_id ORDER BY seq) - 1",
        pl.col("seq").rank("ordinal").over("user_id") - 1,
    ),
    column(
        "rank_few",
        icefold.rank().over(group_by="id1", order_by=_.v3.desc()),
        "rank() OVER (PARTITION BY id1 ORDER BY v3 DESC) - 1",
        pl.col("v3").rank("min", descending=True).over("id1") - 1,
        groupby,
        "id6",
    ),
    column(
        "dense_rank_all",
        _.latency.dense_rank(),
        "dense_rank() OVER (ORDER BY latency) - 1",
        latency.rank("dense") - 1,
    ),
    column(
        "lag_many",
        _.ts.lag().over(group_by="user_id", order_by="id"),
        "lag(ts) OVER (PARTITION BY user_id ORDER BY id)",
        pl.col("ts").shift().over("user_id"),
    ),
    column(
        "lead_text_keys",
        _.latency.lead().over(group_by="url", order_by="seq"),
        "lead(latency) OVER (PARTITION BY url ORDER BY seq)",
        latency.shift(-1).over("url", order_by="seq"),
    ),
    column(
        "cumsum_few",
        _.latency.cumsum(group_by="country", order_by="id"),
        f"sum(latency) OVER (PARTITION BY country ORDER BY id {SO_FAR})",
        latency.cum_sum().over("country"),
    ),
    column(
        "cumsum_many_shuffled",
        _.latency.cumsum(group_by="user_id", order_by="seq"),
        f"sum(latency) OVER (PARTITION BY user_id ORDER BY seq {SO_FAR})",
        latency.cum_sum().over("user_id", order_by="seq"),
    ),
    column("cumsum_all", _.latency.cumsum(), f"sum(latency) OVER ({SO_FAR})", latency.cum_sum()),
    column(
        "moving_mean_all",
        _.latency.mean().over(order_by="id", rows=(-99, 0)),
        "avg(latency) OVER (ORDER BY id ROWS 99 PRECEDING)",
        latency.rolling_mean(100, min_samples=1),
    ),
    column(
        "moving_max_many",
        _.latency.max().over(group_by="user_id", order_by="seq", rows=(-9, 0)),
        "max(latency) OVER (PARTITION BY user_id ORDER BY seq ROWS 9 PRECEDING)",
        latency.rolling_max(10, min_samples=1).over("user_id", order_by="seq"),
    ),
    column(
        "moving_std_few",
        _.latency.std().over(group_by="country", order_by="id", rows=(-29, 0)),
        "stddev(latency) OVER (PARTITION BY country ORDER BY id ROWS 29 PRECEDING)",
        latency.rolling_std(30, min_samples=1).over("country"),
    ),
    column(
        "moving_median_all",
        _.latency.median().over(order_by="id", rows=(-100, 0)),
        "median(latency) OVER (ORDER BY id ROWS 100 PRECEDING)",
        latency.rolling_median(101, min_samples=1),
    ),
    column(
        "hourly_sum_few",
        _.latency.sum().over(
            group_by="country", order_by="ts", range=(-icefold.interval(hours=1), 0)
        ),
        "sum(latency) OVER (PARTITION BY country ORDER BY ts RANGE INTERVAL 1 HOUR PRECEDING)",
        latency.rolling_sum_by("ts", "1h", closed="both").over("country"),
    ),
    column(
        "share_of_all",
        _.latency / _.latency.sum(),
        "latency / sum(latency) OVER ()",
        latency / latency.sum(),
    ),
    column(
        "group_mean_few",
        _.latency.mean().over(group_by="country"),
        "avg(latency) OVER (PARTITION BY country)",
        latency.mean().over("country"),
    ),
    column(
        "group_sum_many",
        _.latency.sum().over(group_by="user_id"),
        "sum(latency) OVER (PARTITION BY user_id)",
        latency.sum().over("user_id"),
    ),
    Query(
        "latest_of_each",
        {"t": events},
        lambda t: t.filter(
            icefold.row_number().over(group_by="user_id", order_by=_.id.desc()) == 0
        ).select("user_id", "id", "latency"),
        "SELECT user_id, id, latency FROM t "
        "QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY id DESC) = 1",
        lambda t: t.filter(pl.col("id") == pl.col("id").max().over("user_id")).select(
            "user_id", "id", "latency"
        ),
    ),
]

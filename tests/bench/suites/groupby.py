"""db-benchmark's ten group-by queries, in memory."""

import polars as pl
from datasets import groupby
from harness import Query

import icefold
from icefold import _

X = {"x": groupby}
IDS = ["id1", "id2", "id3", "id4", "id5", "id6"]

QUERIES = [
    Query(
        "q01_sum_by_id1",
        X,
        lambda x: x.group_by("id1").agg(v1=_.v1.sum()),
        "SELECT id1, sum(v1) FROM x GROUP BY id1",
        lambda x: x.group_by("id1").agg(pl.sum("v1")),
    ),
    Query(
        "q02_sum_by_id1_id2",
        X,
        lambda x: x.group_by("id1", "id2").agg(v1=_.v1.sum()),
        "SELECT id1, id2, sum(v1) FROM x GROUP BY id1, id2",
        lambda x: x.group_by("id1", "id2").agg(pl.sum("v1")),
    ),
    Query(
        "q03_sum_mean_by_id3",
        X,
        lambda x: x.group_by("id3").agg(v1=_.v1.sum(), v3=_.v3.mean()),
        "SELECT id3, sum(v1), avg(v3) FROM x GROUP BY id3",
        lambda x: x.group_by("id3").agg(pl.sum("v1"), pl.mean("v3")),
    ),
    Query(
        "q04_means_by_id4",
        X,
        lambda x: x.group_by("id4").agg(v1=_.v1.mean(), v2=_.v2.mean(), v3=_.v3.mean()),
        "SELECT id4, avg(v1), avg(v2), avg(v3) FROM x GROUP BY id4",
        lambda x: x.group_by("id4").agg(pl.mean("v1", "v2", "v3")),
    ),
    Query(
        "q05_sums_by_id6",
        X,
        lambda x: x.group_by("id6").agg(v1=_.v1.sum(), v2=_.v2.sum(), v3=_.v3.sum()),
        "SELECT id6, sum(v1), sum(v2), sum(v3) FROM x GROUP BY id6",
        lambda x: x.group_by("id6").agg(pl.sum("v1", "v2", "v3")),
    ),
    Query(
        "q06_median_std",
        X,
        lambda x: x.group_by("id4", "id5").agg(median=_.v3.median(), std=_.v3.std()),
        "SELECT id4, id5, median(v3), stddev(v3) FROM x GROUP BY id4, id5",
        lambda x: x.group_by("id4", "id5").agg(median=pl.median("v3"), std=pl.std("v3")),
    ),
    Query(
        "q07_range_by_id3",
        X,
        lambda x: x.group_by("id3").agg(spread=_.v1.max() - _.v2.min()),
        "SELECT id3, max(v1) - min(v2) FROM x GROUP BY id3",
        lambda x: x.group_by("id3").agg(pl.max("v1") - pl.min("v2")),
    ),
    Query(
        "q08_top_two_by_id6",
        X,
        lambda x: x.select("id6", "v3").filter(
            icefold.row_number().over(group_by="id6", order_by=_.v3.desc()) < 2
        ),
        "SELECT id6, v3 FROM x QUALIFY row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) <= 2",
        lambda x: x.group_by("id6").agg(pl.col("v3").top_k(2)).explode("v3"),
    ),
    Query(
        "q09_r2_by_id2_id4",
        X,
        lambda x: x.group_by("id2", "id4").agg(r2=_.v1.corr(_.v2, how="pop") ** 2),
        "SELECT id2, id4, pow(corr(v1, v2), 2) FROM x GROUP BY id2, id4",
        lambda x: x.group_by("id2", "id4").agg(pl.corr("v1", "v2") ** 2),
    ),
    Query(
        "q10_sum_count_by_all",
        X,
        lambda x: x.group_by(IDS).agg(v3=_.v3.sum(), n=_.count()),
        f"SELECT {', '.join(IDS)}, sum(v3), count(*) FROM x GROUP BY ALL",
        lambda x: x.group_by(IDS).agg(pl.sum("v3"), pl.len()),
    ),
]

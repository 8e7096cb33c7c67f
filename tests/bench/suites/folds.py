"""A per-key exponential moving average: sorted and shuffled rows, few and many keys."""

import numpy as np
import polars as pl
import pyarrow as pa
from harness import Dataset, Query

from icefold import _


def _readings(rows, random, shuffled):
    return pa.table(
        {
            "ts": random.permutation(rows) if shuffled else np.arange(rows),
            "few": random.integers(0, 100, rows),
            "many": random.integers(0, max(rows // 100, 1), rows) * 0x9E3779B97F,
            "x": random.normal(50, 10, rows).round(3),
        }
    )


def average(key, shuffled):
    order = "shuffled" if shuffled else "sorted"
    data = Dataset(f"readings_{order}", lambda rows, random: _readings(rows, random, shuffled))
    smooth = pl.col("x").ewm_mean(alpha=0.25, adjust=False).last()
    return Query(
        f"ema_{order}_{key}",
        {"t": data},
        lambda t: (
            t.group_by(key).order_by("ts").fold(ema=(_.x, lambda s: _.x * 0.25 + s.ema * 0.75))
        ),
        f"SELECT {key}, list_reduce(list(x ORDER BY ts), lambda s, x: x * 0.25 + s * 0.75) "
        "FROM t GROUP BY ALL",
        lambda t: t.select(key, "ts", "x").sort("ts").group_by(key).agg(smooth),
    )


QUERIES = [average(key, shuffled) for shuffled in (False, True) for key in ("few", "many")]

"""Times one fold on a Spark of two executors: by Icefold, and through applyInPandas.

The peer is timed with a plain loop, which any fold needs, and with pandas's own ewm, which happens
to compute this one. Usage: spark_fold.py [ROWS [KEYS...]]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import icefold
from icefold import _

sys.path.append(str(Path(__file__).parents[1] / "python"))
import local_spark

RESULT = "user long, n long, roll double"


def by_loop(group):
    values = group.sort_values("ts")["x"].tolist()
    roll = values[0]
    for x in values[1:]:
        roll = x * 0.25 + roll * 0.75
    return pd.DataFrame({"user": [group["user"].iat[0]], "n": [len(values)], "roll": [roll]})


def by_ewm(group):
    roll = group.sort_values("ts")["x"].ewm(alpha=0.25, adjust=False).mean().iat[-1]
    return pd.DataFrame({"user": [group["user"].iat[0]], "n": [len(group)], "roll": [roll]})


def write_events(folder, rows, keys):
    random = np.random.default_rng(1)
    users = random.integers(0, 2**62, keys)[random.integers(0, keys, rows)]
    table = pa.table({"user": users, "ts": random.permutation(rows), "x": random.random(rows)})
    for part in range(4):
        pq.write_table(table[rows * part // 4 : rows * (part + 1) // 4], f"{folder}/{part}.parquet")


def best_of(run, times):
    seconds = []
    for _round in range(times):
        start = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result.sort_by("user")


def compare(spark, folder, times=2):
    def ours():
        events = icefold.pyspark.connect(spark, cache=False).read_parquet(folder)
        steps = {"n": (0, lambda s: s.n + 1), "roll": (_.x, lambda s: _.x * 0.25 + s.roll * 0.75)}
        return events.group_by("user").order_by("ts").fold(**steps).to_pyarrow()

    def peer(function):
        return spark.read.parquet(folder).groupBy("user").applyInPandas(function, RESULT).toArrow()

    ours()  # the first query of a session also starts the Python workers
    mine, got = best_of(ours, times)
    print(f"{'Icefold':24}{mine:8.2f} s", flush=True)
    for function in (by_loop, by_ewm):
        theirs, want = best_of(lambda function=function: peer(function), times)
        assert all(np.allclose(got[name], want[name], rtol=1e-9) for name in ("user", "n", "roll"))
        print(
            f"{'applyInPandas ' + function.__name__:24}{theirs:8.2f} s{theirs / mine:7.1f}x",
            flush=True,
        )


def main(rows=4_000_000, *key_counts):
    with tempfile.TemporaryDirectory() as home, local_spark.start(home) as spark:
        for keys in key_counts or (20_000, 100):
            print(f"{rows:,} rows, {keys:,} keys", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                write_events(folder, rows, keys)
                compare(spark, folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

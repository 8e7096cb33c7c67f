"""Times reruns of an aggregate over a CSV file that changes, and checks every answer.

Each run opens a new connection. A ratio is the time that the faster peer takes to read the file
again, over Icefold's.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl

import icefold
from icefold import _

REPEATS = 3
SETTLING_SECONDS = 61


def sales(rows: int, seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "at": np.datetime64("2026-01-01", "ms") + random.integers(0, 1 << 34, rows),
            "shop": random.integers(0, 100, rows),
            "customer": random.integers(0, 300_000, rows) * 7919,
            "quantity": random.integers(1, 20, rows),
            "price": random.integers(100, 100_000, rows) / 100,
        }
    ).with_columns(shop=pl.format("shop-{}", "shop"))


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


class Scenario:
    def __init__(self, folder: Path, key: str, rows: int) -> None:
        self.path, self.cache, self.key, self.rows = folder / "sales.csv", folder / "c", key, rows

    def by_icefold(self, cache: Path | bool, least: int = 0, **reading: bool) -> Any:
        table = icefold.connect(cache=cache).read_csv(self.path, **reading)
        chosen = table.filter(_.quantity > least).group_by(self.key)
        return chosen.agg(units=_.quantity.sum(), top=_.price.max()).collect()

    def by_polars(self, least: int = 0) -> pl.DataFrame:
        chosen = pl.scan_csv(self.path).filter(pl.col("quantity") > least).group_by(self.key)
        totals = chosen.agg(units=pl.col("quantity").sum(), top=pl.col("price").max())
        return totals.collect(engine="streaming")

    def by_duckdb(self) -> Any:
        sql = f"SELECT {self.key}, sum(quantity), max(price) FROM read_csv(?) WHERE quantity > 0"
        return duckdb.connect().sql(f"{sql} GROUP BY 1", params=[str(self.path)]).to_arrow_table()

    def best(self, change: Callable[[int], object], vary: bool = False, **reading: bool) -> float:
        """The best time of runs that each follow a change. With `vary`, each is a new query."""
        times = []
        for turn in range(REPEATS):
            change(turn)
            least = turn + 3 if vary else 0
            seconds, found = timed(lambda n=least: self.by_icefold(self.cache, n, **reading))
            times.append(seconds)
        if not pl.DataFrame(found).sort(self.key).equals(self.by_polars(least).sort(self.key)):
            raise SystemExit("FAULT: the answer differs from that of Polars")
        return min(times)

    def clear(self, _turn: int = 0) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)

    def append(self, turn: int) -> None:
        with self.path.open("ab") as file:
            sales(self.rows // 100, turn + 2).write_csv(file, include_header=False)

    def edit(self, turn: int) -> None:
        with self.path.open("r+b") as file:
            file.seek(self.path.stat().st_size // 2 + turn * 10_000)
            file.readline()
            line = file.readline()
            file.seek(-2, 1)
            file.write(b"2" if line[-2:-1] == b"1" else b"1")

    def report(self) -> None:
        def show(label: str, seconds: float) -> None:
            print(f"  {label:32}{seconds * 1e3:9.1f} ms{peer / seconds:9.1f}x", flush=True)

        peer = min(timed(run)[0] for run in (self.by_polars, self.by_duckdb, self.by_polars))
        print(f"by {self.key}: the faster peer takes {peer * 1e3:.0f} ms")
        show("cache off", min(timed(lambda: self.by_icefold(False))[0] for _n in range(REPEATS)))
        show("first run", self.best(self.clear))
        time.sleep(max(self.path.stat().st_ctime + SETTLING_SECONDS - time.time(), 0))
        show("unchanged, settled", self.best(lambda _turn: None))
        show("unchanged, just written", self.best(lambda _turn: self.path.touch()))
        show("1% appended", self.best(self.append))
        show("one row edited", self.best(self.edit))
        for least in (1, 2):
            self.by_icefold(self.cache, least)
        show("new query, columns read twice", self.best(lambda _turn: None, vary=True))
        self.clear()
        self.by_icefold(self.cache, append_only=True)
        show("1% appended, append_only", self.best(self.append, append_only=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", "--rows", type=lambda text: int(float(text)), default=10_000_000)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "build-bench")
    args = parser.parse_args()
    args.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.data) as folder:
        scenarios = [Scenario(Path(folder), key, args.rows) for key in ("shop", "customer")]
        sales(args.rows, 1).write_csv(scenarios[0].path)
        print(f"{scenarios[0].path.stat().st_size / 1e6:.0f} MB")
        for scenario in scenarios:
            scenario.report()


if __name__ == "__main__":
    main()

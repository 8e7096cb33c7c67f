"""Times reruns of an aggregate over a CSV file that changes, and checks every answer.

Each run opens a new connection. A ratio is the time that the faster peer takes to read the file
again, over Icefold's. Every time is the best of several.
"""

from __future__ import annotations

import argparse
import io
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import icefold
from icefold import _

REPEATS = 5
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


class Files:
    """Two copies of a file, kept between runs: one is left to settle, and the other changes."""

    def __init__(self, folder: Path, rows: int) -> None:
        self.settled, self.changing = folder / "settled.csv", folder / "changing.csv"
        self.cache, self.parts, self.more = folder / "cache", folder / "parts", io.BytesIO()
        if not self.changing.exists():
            folder.mkdir(parents=True, exist_ok=True)
            sales(rows, 1).write_csv(self.settled)
            sales(rows, 1).write_csv(self.changing)
        sales(rows // 100, 2).write_csv(self.more, include_header=False)
        self.size = self.settled.stat().st_size
        time.sleep(max(self.settled.stat().st_ctime + SETTLING_SECONDS - time.time(), 0))

    def clear(self, _turn: int = 0) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)

    def cut_back(self) -> None:
        with self.changing.open("r+b") as file:
            file.truncate(self.size)

    def touch(self, _turn: int) -> None:
        self.changing.touch()

    def append(self, _turn: int) -> None:
        with self.changing.open("ab") as file:
            file.write(self.more.getvalue())

    def start_parts(self) -> Path:
        """A folder whose one file is the settled one."""
        shutil.rmtree(self.parts, ignore_errors=True)
        self.parts.mkdir()
        (self.parts / "first.csv").symlink_to(self.settled.resolve())
        return self.parts / "*.csv"

    def add_part(self, turn: int) -> None:
        with self.settled.open("rb") as file:
            header = file.readline()
        (self.parts / f"later-{turn}.csv").write_bytes(header + self.more.getvalue())

    def edit(self, turn: int) -> None:
        """Changes the last digit of a price."""
        with self.changing.open("r+b") as file:
            file.seek(self.size // 2 + turn * 1_000_000)
            file.readline()
            line = file.readline()
            file.seek(-2, 1)
            file.write(b"2" if line[-2:-1] == b"1" else b"1")


class Scenario:
    def __init__(self, files: Files, key: str) -> None:
        self.files, self.key, self.path = files, key, files.settled

    def by_icefold(self, cache: Path | bool, least: int = 0, **reading: bool) -> Any:
        table = icefold.connect(cache=cache).read_csv(self.path, **reading)
        chosen = table.filter(_.quantity > least).group_by(self.key)
        return chosen.agg(units=_.quantity.sum(), price=_.price.mean()).collect()

    def by_polars(self, least: int = 0, engine: Any = "streaming") -> pl.DataFrame:
        chosen = pl.scan_csv(self.path).filter(pl.col("quantity") > least).group_by(self.key)
        totals = chosen.agg(units=pl.col("quantity").sum(), price=pl.col("price").mean())
        return totals.collect(engine=engine)

    def by_duckdb(self) -> Any:
        sql = f"SELECT {self.key}, sum(quantity), avg(price) FROM read_csv(?) WHERE quantity > 0"
        return duckdb.connect().sql(f"{sql} GROUP BY 1", params=[str(self.path)]).to_arrow_table()

    def best(self, change: Callable[[int], object], vary: bool = False, **reading: bool) -> float:
        """The best time of runs that each follow a change. With `vary`, each is a new query."""
        times = []
        for turn in range(REPEATS):
            change(turn)
            least = -turn - 3 if vary else 0
            seconds, found = timed(lambda n=least: self.by_icefold(self.files.cache, n, **reading))
            times.append(seconds)
        wanted = self.by_polars(least).sort(self.key)
        assert_frame_equal(pl.DataFrame(found).sort(self.key), wanted, rel_tol=1e-9)
        return min(times)

    def start(self, path: Path, *leasts: int, **reading: bool) -> None:
        """Empties the cache, and runs these queries on the file as it first was."""
        self.path = path
        self.files.clear()
        self.files.cut_back()
        for least in leasts:
            self.by_icefold(self.files.cache, least, **reading)

    def report(self) -> None:
        def show(label: str, seconds: float) -> None:
            print(f"  {label:44}{seconds * 1e3:9.1f} ms{peer / seconds:9.1f}x", flush=True)

        files = self.files
        peers = (self.by_polars, lambda: self.by_polars(engine="in-memory"), self.by_duckdb)
        peer = min(timed(run)[0] for run in (*peers, self.by_polars, self.by_polars))
        print(f"by {self.key}: the faster peer takes {peer * 1e3:.0f} ms")
        plain = [timed(lambda: self.by_icefold(False))[0] for _turn in range(REPEATS)]
        show("cache off", min(plain))
        show("first run", self.best(files.clear))
        show("unchanged, settled", self.best(lambda _turn: None))
        self.start(files.settled, 1, 2)
        show("new query, columns read twice, settled", self.best(lambda _turn: None, vary=True))

        self.start(files.changing, 0)
        show("unchanged, just written", self.best(files.touch))
        show("1% appended", self.best(files.append))
        self.start(files.changing, 0)
        show("one row edited", self.best(files.edit))
        self.start(files.changing, 1, 2)
        show("new query, columns read twice, just written", self.best(files.touch, vary=True))
        self.start(files.changing, 0, append_only=True)
        show("1% appended, append_only", self.best(files.append, append_only=True))
        self.start(files.start_parts(), 0)
        show("a new file of 1% in a folder", self.best(files.add_part))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keys", nargs="*", default=["shop", "customer"])
    parser.add_argument("-n", "--rows", type=lambda text: int(float(text)), default=10_000_000)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "build-bench")
    args = parser.parse_args()
    files = Files(args.data / f"reruns-{args.rows}", args.rows)
    print(f"{files.size / 1e6:.0f} MB")
    for key in args.keys:
        Scenario(files, key).report()
    files.clear()


if __name__ == "__main__":
    main()

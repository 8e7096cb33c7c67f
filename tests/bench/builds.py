"""Times Splitfile builds against DuckDB, which runs the same SQL and writes each table to Parquet.

A first build starts with an empty cache, and with only its sources in the data folder. A build with
nothing to do is timed through the command, so it includes starting a process.
"""

from __future__ import annotations

import argparse
import runpy
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import datasets
import duckdb
from harness import File, Store

import icefold

REPEATS = 3
tpch = runpy.run_path(str(Path(__file__).with_name("suites") / "tpch.py"))["generated"]


@dataclass(frozen=True)
class Job:
    """Parquet sources are committed beforehand and imported. CSV files are mounted."""

    name: str
    sources: dict[str, File]
    tables: dict[str, str]


LOGS = {"logs": datasets.logs.parquet, "users": datasets.users.parquet}
JOBS = [
    Job(
        "join",
        LOGS,
        {"result": "SELECT ts, url, bytes, name, plan FROM logs JOIN users USING (user_id)"},
    ),
    Job("filter", LOGS, {"slow": "SELECT * FROM logs WHERE latency > 30 AND method <> 'PUT'"}),
    Job(
        "summaries",
        LOGS,
        {
            "daily": """SELECT ts::date AS day, country, count(*) AS n, avg(latency) AS latency
                FROM logs GROUP BY 1, 2""",
            "by_user": """SELECT user_id, count(*) AS n, sum(bytes) AS bytes, max(ts) AS seen
                FROM logs GROUP BY 1""",
            "by_plan": """SELECT plan, sum(n) AS n FROM by_user JOIN users USING (user_id)
                GROUP BY 1""",
        },
    ),
    Job(
        "window",
        LOGS,
        {
            "visits": """SELECT user_id, ts, count(*) OVER (PARTITION BY user_id ORDER BY ts) AS nth
                FROM logs"""
        },
    ),
    Job(
        "tpch",
        {name: tpch(name) for name in ("lineitem", "orders", "customer")},
        {
            "sales": """SELECT l_orderkey, l_partkey, o_orderdate, c_name, c_mktsegment,
                    l_extendedprice * (1 - l_discount) AS revenue
                FROM lineitem JOIN orders ON l_orderkey = o_orderkey
                JOIN customer ON o_custkey = c_custkey""",
            "monthly": """SELECT date_trunc('month', o_orderdate) AS month, c_mktsegment,
                sum(revenue) AS revenue FROM sales GROUP BY 1, 2""",
        },
    ),
    Job(
        "mount_csv",
        {"t": datasets.groupby.csv},
        {"totals": "SELECT id1, id2, sum(v1) AS v1, avg(v3) AS v3 FROM t GROUP BY 1, 2"},
    ),
]


def best_time(work: Callable[[], object], prepare: Callable[[], object] = lambda: None) -> float:
    times = []
    for _turn in range(REPEATS):
        prepare()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Bench:
    def __init__(self, job: Job, store: Store, folder: Path) -> None:
        self.job, self.folder = job, folder
        self.paths = {name: file.path(store) for name, file in job.sources.items()}
        self.mounted = {name for name, path in self.paths.items() if path.suffix == ".csv"}
        self.splitfile = folder / "out.splitfile"
        lines = [
            f"""FROM MOUNT csv '{{"path": "{path}"}}' IMPORT {name}"""
            if name in self.mounted
            else f"FROM raw IMPORT {name}"
            for name, path in self.paths.items()
        ]
        lines += [f"SQL {{CREATE TABLE {name} AS {sql}}}" for name, sql in job.tables.items()]
        self.splitfile.write_text("\n".join(lines))
        self.images().commit("raw", {k: v for k, v in self.paths.items() if k not in self.mounted})

    def images(self) -> icefold.Images:
        return icefold.connect(data_dir=self.folder / "data", cache=self.folder / "cache").images

    def forget(self) -> None:
        images = self.images()
        if any(image.repository == "out" for image in images.all()):
            images.remove("out")
        images.cleanup()
        shutil.rmtree(self.folder / "cache", ignore_errors=True)

    def by_duckdb(self) -> None:
        peer = duckdb.connect()
        loads = {name: f"FROM '{self.paths[name]}'" for name in self.mounted}
        for name in self.paths.keys() - self.mounted:
            peer.execute(f"CREATE VIEW {name} AS FROM '{self.paths[name]}'")
        for name, sql in (loads | self.job.tables).items():
            peer.execute(f"COPY ({sql}) TO '{self.folder}/{name}.parquet'")
            peer.execute(f"CREATE VIEW {name} AS FROM '{self.folder}/{name}.parquet'")

    def by_command(self) -> None:
        folders = ["--data-dir", self.folder / "data", "--cache-dir", self.folder / "cache"]
        output = subprocess.check_output(["icefold", "build", self.splitfile, *folders], text=True)
        if output.count("Using cache") != len(self.paths) + len(self.job.tables):
            raise SystemExit("FAULT: a step ran again")

    def check(self) -> None:
        """DuckDB reads the objects, and compares a sum of the rows' hashes with that of its own."""
        tables = self.images().show("out").tables
        for name in [*self.mounted, *self.job.tables]:
            own = duckdb.read_parquet(str(self.folder / f"{name}.parquet"))
            cells = ", ".join(
                f'"{column}"::{"FLOAT" if str(kind) == "DOUBLE" else kind}'
                for column, kind in zip(own.columns, own.types, strict=True)
            )
            sums = [
                rows.aggregate(f"count(*), sum(hash({cells}))").fetchall()
                for rows in (own, duckdb.read_parquet(list(tables[name].objects)))
            ]
            if sums[0] != sums[1]:
                raise SystemExit(f"FAULT: {name} differs from DuckDB's")

    def report(self) -> float:
        peer = best_time(self.by_duckdb)
        first = best_time(lambda: self.images().build(self.splitfile), self.forget)
        idle = best_time(self.by_command)
        self.check()
        print(
            f"{self.job.name:12}{peer * 1e3:9.0f} ms{first * 1e3:11.0f} ms{peer / first:8.2f}x"
            f"{idle * 1e3:13.1f} ms",
            flush=True,
        )
        return peer / first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="default: all")
    parser.add_argument("-n", "--rows", type=lambda text: int(float(text)), default=10_000_000)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "build-bench/data")
    args = parser.parse_args()
    store, ratios = Store(args.data.resolve(), args.rows, 1), []
    args.data.mkdir(parents=True, exist_ok=True)
    print(f"{'':12}{'DuckDB':>12}{'first build':>14}{'':9}{'nothing to do':>16}")
    for job in JOBS:
        if job.name in (args.jobs or [job.name]):
            with tempfile.TemporaryDirectory(dir=store.folder) as folder:
                ratios.append(Bench(job, store, Path(folder)).report())
    print(f"mean {statistics.geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x")


if __name__ == "__main__":
    main()

"""Times Icefold against DuckDB and Polars, with reuse off, and checks every answer.

A ratio is the faster peer's best time over Icefold's. Memory is the process's peak, with the
loaded tables and without what it held when idle.
"""

from __future__ import annotations

import argparse
import hashlib
import inspect
import itertools
import json
import multiprocessing
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import duckdb
import engines
import polars as pl
from answers import difference
from harness import Dataset, Query, Store

VARIANTS = {
    "icefold": ["icefold"],
    "duckdb": ["duckdb"],
    "polars": ["polars-in-memory", "polars-streaming"],
}
PEERS = ("duckdb", "polars")


class Result(NamedTuple):
    seconds: float
    peak: int
    answer: str


def run_job(job: engines.Job, scratch: Path) -> dict[str, Result | str]:
    """A result, or the reason that there is none, for each query."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=engines.work, args=(job, scratch, sender), daemon=True)
    process.start()
    sender.close()
    found: dict[str, Result | str] = {}
    try:
        while True:
            name, *figures = receiver.recv()
            answer = str(scratch / f"{name}.{job.engine}")
            found[name] = Result(*figures, answer) if len(figures) == 2 else figures[0]
    except EOFError:
        process.join()
    return {name: found.get(name, f"exited with {process.exitcode}") for name in job.queries}


def saved_path(args: argparse.Namespace, query: Query, peer: str) -> Path:
    """Where a peer's result is kept, for later runs that leave that peer out."""
    text = query.duckdb if peer == "duckdb" else inspect.getsource(query.polars)
    inputs = [data.name for data in query.inputs.values()]
    key = repr((text, inputs, args.rows, args.seed, args.load, args.threads))
    digest = hashlib.sha256(key.encode()).hexdigest()[:16]
    return args.data / "peers" / f"{query.name}.{peer}.{digest}.json"


def save(path: Path, result: Result) -> Result:
    path.parent.mkdir(parents=True, exist_ok=True)
    result = result._replace(answer=str(shutil.move(result.answer, path.with_suffix(".arrow"))))
    path.write_text(json.dumps(result))
    return result


def measure(
    args: argparse.Namespace, suite: str, queries: list[Query], scratch: Path
) -> dict[str, dict[str, Result | str]]:
    """Results by query and engine, for queries that have the same inputs."""
    store = Store(args.data, args.rows, args.seed)
    for data in queries[0].inputs.values():
        engines.source_of(data, store, args.load) if isinstance(data, Dataset) else data.path(store)
    results: dict[str, dict[str, Result | str]] = {query.name: {} for query in queries}
    for engine, variants in VARIANTS.items():
        able = [query for query in queries if getattr(query, engine) is not None]
        names = [query.name for query in able]
        settings = (suite, names, store, args.load, args.threads, args.repeats)
        chosen = variants if able and engine in args.engines else []
        runs = [run_job(engines.Job(variant, *settings), scratch) for variant in chosen]
        for query in able:
            outcomes = [run[query.name] for run in runs]
            best = min((o for o in outcomes if isinstance(o, Result)), default=None)
            if engine in PEERS:
                path = saved_path(args, query, engine)
                if best:
                    best = save(path, best)
                elif not runs and path.exists():
                    best = Result(*json.loads(path.read_text()))
            if best or outcomes:
                results[query.name][engine] = best or outcomes[0]
    return results


def faults(query: Query, results: dict[str, Result | str], check: bool) -> list[str]:
    found = [f"{engine} failed: {r}" for engine, r in results.items() if isinstance(r, str)]
    answers = {engine: Path(r.answer) for engine, r in results.items() if isinstance(r, Result)}
    reference = next((peer for peer in PEERS if peer in answers), None)
    for engine in answers if reference and check else ():
        if engine != reference and (
            wrong := difference(answers[engine], answers[reference], query.ordered)
        ):
            found.append(f"{engine} differs from {reference}: {wrong}")
    return found


def row(label: str, times: list[str], ratio: str, peaks: list[str]) -> None:
    cells = "".join(f"{cell:>11}" for cell in (*times, ratio, *peaks))
    print(f"{label:23}{cells}", flush=True)


def run_suite(args: argparse.Namespace, suite: str, scratch: Path) -> bool:
    """Prints the suite's table, and says whether every query ran and agreed."""
    chosen = [q for q in engines.queries_of(suite) if q.name.startswith(tuple(args.queries))]
    ratios, sound = {}, True
    if chosen:
        print()
        row(suite, [f"{e} ms" for e in VARIANTS], "ratio", [f"{e} MB" for e in VARIANTS])
    for _, group in itertools.groupby(chosen, lambda q: [(k, v.name) for k, v in q.inputs.items()]):
        queries = list(group)
        measured = measure(args, suite, queries, scratch)
        for query in queries:
            done = {e: r for e, r in measured[query.name].items() if isinstance(r, Result)}
            if "icefold" in done and (peers := [done[p].seconds for p in PEERS if p in done]):
                ratios[query.name] = min(peers) / done["icefold"].seconds
            row(
                query.name,
                [f"{done[e].seconds * 1e3:.1f}" if e in done else "-" for e in VARIANTS],
                f"{ratios[query.name]:.2f}x" if query.name in ratios else "-",
                [f"{done[e].peak / 1e6:.0f}" if e in done else "-" for e in VARIANTS],
            )
            for fault in faults(query, measured[query.name], not args.no_check):
                sound = False
                print(f"  FAULT {fault:.400}")
        for answer in scratch.iterdir():
            answer.unlink()
    if ratios:
        worst = min(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        print(f"geometric mean {mean:.2f}x; worst {worst} {ratios[worst]:.2f}x")
    return sound


def main() -> int:
    suites = sorted(path.stem for path in engines.SUITES.glob("*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"default: all of {', '.join(suites)}")
    add("-q", "--queries", nargs="+", default=[""], metavar="PREFIX")
    add("-n", "--rows", type=lambda text: int(float(text)), default=10_000_000)
    add("--data", type=Path, default=Path(__file__).parents[2] / "build-bench" / "data")
    add("--seed", type=int, default=1)
    add(
        "-e",
        "--engines",
        nargs="+",
        choices=VARIANTS,
        default=list(VARIANTS),
        help="a peer that is left out shows its latest saved result",
    )
    add(
        "--load",
        choices=["parquet", "csv", "arrow"],
        default="parquet",
        help="how tables get into memory",
    )
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--repeats", type=int, default=3)
    add("--no-check", action="store_true", help="do not compare the answers")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(suites):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")

    os.environ["POLARS_MAX_THREADS"] = str(args.threads)
    versions = f"DuckDB {duckdb.__version__}, Polars {pl.__version__}"
    print(f"{args.rows:,} rows, {args.threads} threads; {versions}")
    args.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.data) as scratch:
        sound = [run_suite(args, suite, Path(scratch)) for suite in args.suites or suites]
    return 0 if all(sound) else 1


if __name__ == "__main__":
    sys.exit(main())

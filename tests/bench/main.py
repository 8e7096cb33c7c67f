"""Times Icefold against its peers, with reuse off, and checks every answer.

A ratio is the fastest peer's best time over Icefold's. Memory is the process's peak, with the
loaded tables and without what it held when idle.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import importlib.util
import inspect
import itertools
import json
import multiprocessing
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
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
    "datafusion": ["datafusion"],
    "chdb": ["chdb"],
}
PEERS = ("duckdb", "polars", "datafusion", "chdb")
# These are given DuckDB's SQL, and count only where they accept it and give the same answer.
GUESTS = ("datafusion", "chdb")
# A first run can spend seconds on touching new memory, so only a much longer one stands alone.
LONG_RUN_SECONDS = 15
# Larger answers are not kept for later runs: at the default size they would fill a disk.
KEPT_ANSWER_BYTES = 16 << 20


class Result(NamedTuple):
    seconds: float
    peak: int


def run_job(job: engines.Job, scratch: Path) -> Iterator[tuple[str, Result | str]]:
    """Each query's result, or the reason that there is none. The engine waits meanwhile, with its
    answer in `scratch`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["engines"])
    ours, theirs = context.Pipe()
    process = context.Process(target=engines.work, args=(job, scratch, theirs), daemon=True)
    process.start()
    theirs.close()
    left = list(job.queries)
    with contextlib.suppress(EOFError, ConnectionError):
        while left:
            outcome = ours.recv()
            yield left.pop(0), outcome if isinstance(outcome, str) else Result(*outcome)
            ours.send("go on")
    process.join()
    yield from ((name, f"exited with {process.exitcode}") for name in left)


def kept(args: argparse.Namespace, query: Query, what: str, *settings: object) -> Path:
    """Where something about a query is kept, for later runs with these settings."""
    polars = query.polars and inspect.getsource(query.polars)
    key = repr((query.duckdb, polars, [data.name for data in query.inputs.values()], settings))
    digest = hashlib.sha256(key.encode()).hexdigest()[:16]
    return args.data / "peers" / f"{query.name}.{digest}.{what}"


def reference_of(args: argparse.Namespace, query: Query) -> Path:
    return kept(args, query, "arrow", args.rows, args.seed, args.load)


def can_run(args: argparse.Namespace, engine: str, query: Query) -> bool:
    if engine not in GUESTS:
        return getattr(query, engine) is not None
    refused = args.no_check and kept(args, query, f"{engine}.refused").exists()
    return query.duckdb is not None and not query.output and not refused


def fault_in(args: argparse.Namespace, engine: str, query: Query, answer: Path) -> str | None:
    """Compares an answer with the first that DuckDB or Polars gave."""
    reference = reference_of(args, query)
    if reference.exists():
        try:
            return difference(answer, reference, query.ordered)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            return f"the answer cannot be compared: {error}"
    if engine in {"duckdb", "polars"}:
        answer.replace(reference)
    elif engine == "icefold":
        return "no answer is kept to compare with: add duckdb or polars to -e, or give --no-check"
    return None


def budget(engine: str, so_far: dict[str, Result]) -> float:
    """After how many seconds a query is not repeated: a long run has little noise, and a guest
    that is far behind will not catch up."""
    if engine not in GUESTS or not so_far:
        return LONG_RUN_SECONDS
    return min(LONG_RUN_SECONDS, max(0.1, 4 * min(so_far.values()).seconds))


def measure(
    args: argparse.Namespace, suite: str, queries: list[Query], scratch: Path
) -> tuple[dict[str, dict[str, Result]], list[str]]:
    """By query and then by engine, and the faults. The queries have the same inputs."""
    store = Store(args.data, args.rows, args.seed)
    for data in queries[0].inputs.values():
        engines.source_of(data, store, args.load) if isinstance(data, Dataset) else data.path(store)
    results: dict[str, dict[str, Result]] = {query.name: {} for query in queries}
    faults = []
    for engine in (*PEERS, "icefold"):
        able = {query.name: query for query in queries if can_run(args, engine, query)}
        settings = (store, args.load, args.threads, args.repeats, args.clock, not args.no_check)
        budgets = {name: budget(engine, results[name]) for name in able}
        for variant in VARIANTS[engine] if able and engine in args.engines else ():
            for name, outcome in run_job(engines.Job(variant, suite, budgets, *settings), scratch):
                fault = outcome if isinstance(outcome, str) else None
                if not fault and not args.no_check:
                    fault = fault_in(args, engine, able[name], scratch / "answer")
                if not fault:
                    results[name][engine] = min(outcome, results[name].get(engine, outcome))
                elif engine in GUESTS:
                    kept(args, able[name], f"{engine}.refused").write_text(fault)
                else:
                    faults.append(f"{name} on {variant}: {fault}")
        for name, query in able.items() if engine in PEERS else ():
            settings = (args.rows, args.seed, args.load, args.threads, args.clock)
            saved = kept(args, query, f"{engine}.json", *settings)
            if engine in results[name]:
                saved.write_text(json.dumps(results[name][engine]))
            elif engine not in args.engines and saved.exists():
                results[name][engine] = Result(*json.loads(saved.read_text()))
    for reference in (reference_of(args, query) for query in queries):
        if reference.exists() and reference.stat().st_size > KEPT_ANSWER_BYTES:
            reference.unlink()
    return results, faults


def row(label: str, cells: list[str]) -> None:
    print(f"{label:26}{''.join(f'{cell:>11}' for cell in cells)}", flush=True)


def report(
    args: argparse.Namespace, suite: str, name: str, done: dict[str, Result]
) -> float | None:
    """Prints a query's line, adds it to the record, and gives its ratio."""
    best = min((done[peer] for peer in PEERS if peer in done), default=None)
    ours = done.get("icefold")
    ratio = best.seconds / ours.seconds if best and ours else None
    times = [f"{done[e].seconds * 1e3:.4g}" if e in done else "-" for e in VARIANTS]
    peaks = [f"{result.peak / 1e6:.0f}" if result else "-" for result in (ours, best)]
    row(name, [*times, f"{ratio:.2f}x" if ratio else "-", *peaks])
    if args.record:
        seconds = {engine: result.seconds for engine, result in done.items()}
        entry = {"suite": suite, "query": name, "rows": args.rows, "threads": args.threads}
        entry["isa"] = os.environ.get("ICEFOLD_ISA")
        with args.record.open("a") as record:
            print(json.dumps({**entry, "seconds": seconds}), file=record)
    return ratio


def run_suite(args: argparse.Namespace, suite: str, scratch: Path) -> bool:
    """Prints the suite's table, and says whether every query ran and agreed."""
    chosen = [q for q in engines.queries_of(suite) if q.name.startswith(tuple(args.queries))]
    ratios, sound = {}, True
    if chosen:
        print()
        row(f"{suite}, ms", [*VARIANTS, "ratio", "our MB", "peer's MB"])
    for _, group in itertools.groupby(chosen, lambda q: [(k, v.name) for k, v in q.inputs.items()]):
        queries = list(group)
        measured, faults = measure(args, suite, queries, scratch)
        for query in queries:
            if ratio := report(args, suite, query.name, measured[query.name]):
                ratios[query.name] = ratio
        for fault in faults:
            sound = False
            print(f"  FAULT {fault:.400}")
    if ratios:
        worst = ", ".join(f"{n} {ratios[n]:.2f}x" for n in sorted(ratios, key=ratios.get)[:3])
        print(f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}x; worst {worst}")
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
        default=[e for e in VARIANTS if e not in GUESTS or importlib.util.find_spec(e)],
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
    add("--clock", choices=engines.CLOCKS, default="wall", help="cpu suits a busy machine")
    add("--record", type=Path, metavar="FILE", help="add the times to this JSON Lines file")
    add("--no-check", action="store_true", help="go by the last run that compared the answers")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(suites):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")

    os.environ["POLARS_MAX_THREADS"] = str(args.threads)
    versions = f"DuckDB {duckdb.__version__}, Polars {pl.__version__}"
    print(f"{args.rows:,} rows, {args.threads} threads; {versions}")
    (args.data / "peers").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.data) as scratch:
        sound = [run_suite(args, suite, Path(scratch)) for suite in args.suites or suites]
    return 0 if all(sound) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Runs random plans on ibis with DuckDB and on Icefold, set up in several ways, and compares.

    python tests/python/fuzz_plans.py FIRST_SEED COUNT [large]

Each disagreement is printed as a plan that has been shrunk as far as it still disagrees. Large
tables reach the code for many groups, big joins and spilling.
"""

from __future__ import annotations

import faulthandler
import importlib
import math
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path
from unittest import mock

import ibis
import pyarrow as pa
import pyarrow.parquet as pq
from random_plans import Code, make_plan, make_tables
from verb_cases.compare import differences

import icefold

PLANS_PER_DATA = 10
SETUPS = {
    "plain": {},
    "tiny batches": {"ICEFOLD_BATCH_ROWS": "3"},
    "no optimiser": {"ICEFOLD_NO_OPTIMIZER": "1", "ICEFOLD_ISA": "portable"},
    "CSV": {"ICEFOLD_BATCH_ROWS": "64"},
    "cached Parquet": {"ICEFOLD_BATCH_ROWS": "16"},
    "Parquet in one row group": {"ICEFOLD_BATCH_ROWS": "1"},
    "cached CSV that grew": {"ICEFOLD_BATCH_ROWS": "64"},
    "cached CSV that was edited": {"ICEFOLD_BATCH_ROWS": "4"},
}
LARGE_SETUPS = {
    "plain": {},
    "cached Parquet": {},
    "Parquet in one row group": {"ICEFOLD_BATCH_ROWS": "128"},
    "little memory": {},
}
ORACLE_SECONDS, ORACLE_ROWS = 2, 500_000


def csv_types(table: icefold.Table) -> dict[str, str]:
    return {name: str(kind).replace("int32", "int64") for name, kind in table.schema().items()}


def load(con: icefold.Connection, setup: str, table: pa.Table, stem: Path) -> icefold.Table:
    if "one row group" in setup:
        path, page_rows = stem.with_suffix(".one.parquet"), max(len(table) // 200, 5)
        pq.write_table(
            table, path, data_page_size=1, write_batch_size=page_rows, write_page_index=True
        )
        return con.read_parquet(path)
    if "Parquet" in setup or "memory" in setup:
        path = stem.with_suffix(".parquet")
        if not path.exists():
            pq.write_table(table, path, row_group_size=max(len(table) // 5, 8))
        return con.read_parquet(path)
    held = con.create_table(stem.name, table)
    if "CSV" not in setup:
        return held
    path = stem.with_suffix(f".{setup}.csv")
    held.to_csv(path)
    if "cached" in setup:
        most = table.slice(0, len(table) * 2 // 3)
        earlier = most if "grew" in setup else pa.concat_tables([most, table.slice(len(most) + 2)])
        con.memtable(earlier).to_csv(path.with_suffix(".earlier"))
    return con.read_csv(path, types=csv_types(held))


@contextmanager
def earlier_files(folder: Path, setup: str) -> Iterator[None]:
    """Gives a setup's files the rows that they had before."""
    now = {path: path.read_bytes() for path in folder.glob(f"*.{setup}.csv")}
    for path in now:
        path.write_bytes(path.with_suffix(".earlier").read_bytes())
    yield
    for path, content in now.items():
        path.write_bytes(content)


class Trial:
    """One seed's tables, opened in each engine."""

    def __init__(self, seed: int, folder: Path, large: bool) -> None:
        self.tables, self.folder = make_tables(seed, large), folder
        self.setups = LARGE_SETUPS if large else SETUPS
        self.oracle = oracle = ibis.duckdb.connect(threads=1, memory_limit="1GB", temp_directory="")
        for name, table in self.tables.items():
            oracle.con.from_arrow(table).create(name)
        self.scopes = {"ibis": {name: oracle.table(name) for name in self.tables}}
        for setup, variables in self.setups.items():
            with mock.patch.dict(os.environ, variables):
                con = icefold.connect(
                    cache="cached" in setup and folder / "cache",
                    threads=3,
                    memory_limit="48MB" if "memory" in setup else None,
                )
            self.scopes[setup] = {
                name: load(con, setup, table, folder / name) for name, table in self.tables.items()
            }

    def run(self, setup: str, plan: Code) -> pa.Table:
        engine = ibis if setup == "ibis" else icefold
        importlib.import_module(f"{engine.__name__}.selectors")
        names = {"ibis": engine, "date": date, "datetime": datetime, **self.scopes[setup]}
        exec(str(plan), names)
        if "memory" in setup:  # the whole result would count against the limit
            return names["result"].to_pyarrow_batches().read_all()
        return names["result"].to_pyarrow()

    def expected(self, plan: Code) -> pa.Table | None:
        """None if the reference refuses the plan, as it does some that are valid, or is slow."""
        timer = threading.Timer(ORACLE_SECONDS, self.oracle.con.interrupt)
        timer.start()
        try:
            result = self.run("ibis", plan)
        except Exception:  # noqa: BLE001 - ibis and DuckDB raise many kinds
            return None
        finally:
            timer.cancel()
        return result if len(result) <= ORACLE_ROWS else None

    def fault(self, setup: str, plan: Code, expected: pa.Table, ordered: bool) -> str | None:
        if "cached CSV" in setup:
            with earlier_files(self.folder, setup), suppress(icefold.Error):
                self.run(setup, plan)
        try:
            found = self.run(setup, plan)
        except (icefold.Error, AttributeError, TypeError) as error:
            return f"error: {error}"
        return differences(found, expected, ordered)


def parts_within(code: Code) -> Iterator[Code]:
    for part in code.parts:
        if isinstance(part, Code):
            yield part
            yield from parts_within(part)


def simpler(code: Code) -> Iterator[Code]:
    """Each way to drop a step or an item, or to replace an expression by a part of it."""
    yield from (part for part in parts_within(code) if part.kind == code.kind != "list")
    for i, part in reversed(list(enumerate(code.parts))):
        before, after = code.parts[:i], code.parts[i + 1 :]
        is_code = isinstance(part, Code)
        if (code.kind == "list" and len(code.parts) > 1) or (
            is_code and part.kind in {"step", "where"}
        ):
            yield Code(code.kind, before + after)
        if is_code:
            yield from (Code(code.kind, (*before, other, *after)) for other in simpler(part))


def shrink(trial: Trial, setup: str, plan: Code, ordered: bool, fault: str) -> tuple[Code, str]:
    """A plan that is simpler and has the same sort of fault. Its sort, if it needs one, stays."""
    while True:
        for candidate in simpler(plan):
            if ordered and str(candidate).splitlines()[-2:] != str(plan).splitlines()[-2:]:
                continue
            expected = trial.expected(candidate)
            found = expected is not None and trial.fault(setup, candidate, expected, ordered)
            if found and found.startswith("error") == fault.startswith("error"):
                plan, fault = candidate, found
                break
        else:
            return plan, fault


def check(seeds: range, large: bool = False) -> tuple[int, list[str]]:
    """How many of the plans the reference could run, and a report for each disagreement."""
    compared, reports = 0, []
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(seeds[0] // PLANS_PER_DATA, Path(folder), large)
        for seed in seeds:
            plan, ordered = make_plan(seed, trial.tables)
            expected = trial.expected(plan)
            if expected is None:
                continue
            compared += 1
            faults = {setup: trial.fault(setup, plan, expected, ordered) for setup in trial.setups}
            if failing := [setup for setup in trial.setups if faults[setup]]:
                plan, fault = shrink(trial, failing[0], plan, ordered, faults[failing[0]])
                lines = "\n".join(filter(None, str(plan).splitlines()))
                reports.append(f"seed {seed}, {', '.join(failing)}\n{lines}\n{fault:.600}\n")
    return compared, reports


def main(first: int, count: int, large: bool) -> int:
    faulthandler.enable()
    total, faults = 0, 0
    for group in range(first // PLANS_PER_DATA, math.ceil((first + count) / PLANS_PER_DATA)):
        start = group * PLANS_PER_DATA
        print(f"seed {start}", end="\r", file=sys.stderr, flush=True)
        compared, reports = check(
            range(max(start, first), min(start + PLANS_PER_DATA, first + count)), large
        )
        total, faults = total + compared, faults + len(reports)
        for report in reports:
            print(report, flush=True)
    print(f"{total} of {count} plans compared, {faults} disagreed")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2]), "large" in sys.argv[3:]))

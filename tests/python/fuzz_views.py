"""Keeps random plans live under random batches of changes.

    python tests/python/fuzz_views.py FIRST_SEED COUNT

After each batch a view must equal a fresh run over a model of the tables, and the sum of its own
changes. A failure is printed as a plan that has been shrunk as far as it still fails.
"""

from __future__ import annotations

import faulthandler
import os
import sys
import tempfile
from collections import Counter
from datetime import date, datetime
from pathlib import Path
from random import Random
from typing import Any
from unittest import mock

import pyarrow as pa
from fuzz_plans import csv_types, simpler
from random_plans import Code, make_plan, make_tables
from verb_cases.compare import differences

import icefold

BATCHES = 8
MOST_ROWS = 150
SETUPS = {
    "plain": {},
    "tiny batches": {"ICEFOLD_BATCH_ROWS": "2"},
    "no optimiser": {"ICEFOLD_NO_OPTIMIZER": "1", "ICEFOLD_ISA": "portable"},
    "CSV": {"ICEFOLD_BATCH_ROWS": "4"},
}
# Random plans never depend on the order of rows. These do, and that order is the rows' arrival.
BY_ARRIVAL = [
    "a.head(7)",
    "a.filter(_.bool_a5).limit(5, offset=2)",
    "a.order_by('int_a0').limit(9)",
    "a.distinct(on='text_a4')",
    "a.distinct(on=['bool_a5', 'date_a6'], keep='last')",
    "a.group_by('bool_a5').agg(f=_.text_a9.first(), l=_.int_a8.last(), c=_.int_a0.collect())",
    "a.group_by('text_a4').agg(f=_.int_a8.first(order_by='date_a6'))",
    "a.group_by('bool_a5').fold(n=(0, lambda s: (s.n * 3 + _.int_a0.fill_null(1)) % 1009))",
    "a.group_by('text_a4').order_by('date_a6').fold(x=(_.int_a0, lambda s: s.x // 2 + _.int_a8))",
    "a.mutate(n=ibis.row_number()).select('n', 'int_a0')",
    "a.group_by('bool_a5').order_by('int_a0').mutate(p=_.text_a4.lag())",
    "a.select(x='int_a0').union(b.select(x='int_b0')).head(20)",
]


def hashable(value: Any) -> Any:
    """Equal for values that are equal to the engine: it has one NaN and one zero."""
    if isinstance(value, list | tuple):
        return tuple(map(hashable, value))
    if isinstance(value, dict):
        return hashable(list(value.values()))
    return "NaN" if value != value else value


def rows_of(table: pa.Table) -> list[Any]:
    return [hashable(row) for row in table.to_pylist()]


class World:
    """Tables that change, and a model of them: lists of row numbers in a pool."""

    def __init__(self, seed: int, setup: str, folder: Path) -> None:
        self.draw, self.folder, self.is_files = Random(seed), folder, setup == "CSV"
        self.pools = {name: t.slice(0, MOST_ROWS) for name, t in make_tables(seed).items()}
        self.values = {name: rows_of(pool) for name, pool in self.pools.items()}
        self.model = {name: self.some(name, self.draw.choice([0, 60, 60])) for name in self.pools}
        with mock.patch.dict(os.environ, SETUPS[setup]):
            self.con = icefold.connect(cache=False, threads=2)
        self.reference = icefold.connect(cache=False, threads=1)
        self.tables = {name: self.create(name) for name in self.pools}

    def some(self, name: str, most: int) -> list[int]:
        size = len(self.pools[name])
        return self.draw.choices(range(size), k=min(most, size * 2))

    def take(self, name: str, numbers: list[int]) -> pa.Table:
        return self.pools[name].take(pa.array(numbers, pa.int64()))

    def write(self, name: str) -> icefold.Table:
        held = self.reference.memtable(self.take(name, self.model[name]))
        held.to_csv(self.folder / f"{name}.csv")
        return held

    def create(self, name: str) -> icefold.Table:
        if not self.is_files:
            return self.con.create_table(name, self.take(name, self.model[name]))
        return self.con.read_csv(self.folder / f"{name}.csv", types=csv_types(self.write(name)))

    def remove(self, name: str, rows: list[int]) -> list[int]:
        """Deletes from a table's model as the engine should: the earliest of equal rows."""
        count = self.draw.choice([1, 1, 3, 10, len(rows)])
        chosen, values = self.draw.sample(rows, min(count, len(rows))), self.values[name]
        for number in chosen:
            del rows[next(i for i, n in enumerate(rows) if values[n] == values[number])]
        return chosen

    def change(self) -> None:
        """Makes one batch. Some end by deleting a row too many, and must then change nothing."""
        model, batch = {name: list(rows) for name, rows in self.model.items()}, self.con.batch()
        for name in self.draw.choices("aaabbc", k=self.draw.randint(1, 4)):
            if self.draw.random() < 0.5:
                batch.delete(name, self.take(name, self.remove(name, model[name])))
            else:
                added = self.some(name, self.draw.choice([1, 1, 4, 30]))
                model[name] += added
                batch.insert(name, self.take(name, added))
        if self.is_files:
            self.model = model
            for name in model:
                self.write(name)
        elif self.draw.random() < 0.2:
            try:
                batch.delete("a", self.take("a", [0] * (len(model["a"]) + 1))).commit()
            except icefold.ComputeError:
                return
            raise AssertionError("a row that was not there was deleted")
        else:
            batch.commit()
            self.model = model

    def build(self, plan: Code | str, tables: dict[str, icefold.Table]) -> icefold.Table:
        names = {"ibis": icefold, "_": icefold._, "date": date, "datetime": datetime, **tables}
        exec(str(plan), names)
        return names["result"]

    def fresh(self, plan: Code | str) -> pa.Table:
        if self.is_files:
            return self.build(plan, self.tables).to_pyarrow()
        models = {
            name: self.reference.memtable(self.take(name, rows))
            for name, rows in self.model.items()
        }
        return self.build(plan, models).to_pyarrow()


def wrong_sum(total: Counter[Any], changes: pa.Table, rows: pa.Table) -> str | None:
    """Adds the changes to `total`, which must then be the rows."""
    signed = rows_of(changes)
    if changes.column_names != [*rows.column_names, "multiplicity"]:
        return f"the changes have the columns {changes.column_names}"
    if len({row[:-1] for row in signed if row[-1]}) != len(signed):
        return f"the changes are not distinct rows that have changed: {signed}"
    for *row, multiplicity in signed:
        total[tuple(row)] += multiplicity
    expected = Counter(rows_of(rows))
    wrong = {
        row: total[row] - expected[row]
        for row in {*total, *expected}
        if total[row] != expected[row]
    }
    return f"the sum of the changes is off by {wrong}" if wrong else None


def fault(seed: int, setup: str, plan: Code | str, ordered: bool) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        world = World(seed, setup, Path(folder))
        total: Counter[Any] = Counter()
        lazy = world.build(plan, world.tables)
        view = lazy.live()
        for batch in range(BATCHES + 1):
            if batch:
                world.change()
            expected, rows = world.fresh(plan), view.to_pyarrow()
            found = differences(rows, expected, ordered)
            if not found and (batch == BATCHES or world.draw.random() < 0.7):
                found = wrong_sum(total, view.changes().to_pyarrow(), rows)
            if (
                not found
                and batch == BATCHES
                and (off := differences(lazy.to_pyarrow(), expected, ordered))
            ):
                found = f"a query over the mutable tables: {off}"
            if found:
                return f"after batch {batch}: {found}"
    return None


def outcome(seed: int, setup: str, plan: Code | str, ordered: bool) -> str | None:
    try:
        return fault(seed, setup, plan, ordered)
    except icefold.Error as error:
        return f"error: {error}"


def shrink(seed: int, setup: str, plan: Code, found: str) -> tuple[Code, str]:
    while True:
        for candidate in simpler(plan):
            try:
                again = outcome(seed, setup, candidate, False)
            except (NameError, AttributeError, TypeError, SyntaxError):
                continue
            if again and (
                again == found or not (again.startswith("error") or found.startswith("error"))
            ):
                plan, found = candidate, again
                break
        else:
            return plan, found


def check(seed: int) -> str | None:
    """A report, if the seed's plan fails in the setup that the seed picks."""
    setup = list(SETUPS)[seed % len(SETUPS)]
    plan: Code | str
    if seed % 5 == 0:
        plan, ordered = f"result = {Random(seed).choice(BY_ARRIVAL)}", False
    else:
        plan, ordered = make_plan(seed, make_tables(seed))
    if not (found := outcome(seed, setup, plan, ordered)):
        return None
    if isinstance(plan, Code):
        plan, found = shrink(seed, setup, plan, found)
    lines = "\n".join(filter(None, str(plan).splitlines()))
    return f"seed {seed}, {setup}\n{lines}\n{found:.600}\n"


def main(first: int, count: int) -> int:
    faulthandler.enable()
    faults = 0
    for seed in range(first, first + count):
        print(f"seed {seed}", end="\r", file=sys.stderr, flush=True)
        if report := check(seed):
            faults += 1
            print(report, flush=True)
    print(f"{faults} of {count} plans failed")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))

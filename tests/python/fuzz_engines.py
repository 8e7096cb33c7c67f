"""Runs random plans on ibis's DuckDB backend and on the embedded engine, and compares.

python tests/python/fuzz_engines.py FIRST_SEED COUNT
"""

import sys
from datetime import date, datetime

import ibis
from random_plans import make_plan, make_tables
from verb_cases.compare import differences

import icefold

PLANS_PER_DATA = 10


def _run(con, plan, tables):
    names = {name: con.memtable(table) for name, table in tables.items()}
    names |= {"ibis": icefold, "date": date, "datetime": datetime}
    exec(str(plan), names)
    return names["result"].to_pyarrow()


def check(con, seeds):
    """Gives a report for each plan on which an engine's connection disagrees."""
    embedded = icefold.connect(cache=False)
    for seed in seeds:
        tables = make_tables(seed // PLANS_PER_DATA)
        plan, ordered = make_plan(seed, tables)
        try:
            expected = _run(embedded, plan, tables)
        except icefold.Error:
            continue
        try:
            fault = differences(_run(con, plan, tables), expected, ordered)
        except Exception as error:  # noqa: BLE001 - ibis's own are faults too
            fault = repr(error)
        if fault:
            yield f"seed {seed}\n{plan}\n{fault:.600}\n"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    reports = check(icefold.connect(backend=ibis.duckdb.connect()), range(first, first + count))
    sys.exit("\n".join(reports) or 0)

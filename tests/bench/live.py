"""Times changes of 100 rows to live views against DuckDB's recomputation, and checks the answers.

A change's time runs from Arrow rows to the view's changes in Arrow. Changes alternate between
inserting new order lines and deleting old ones, drawn from the whole table. Rows of the other
tables are deleted and put back. DuckDB's time is the best for the query alone, over its own tables.
"""

from __future__ import annotations

import argparse
import mmap
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

import icefold
from icefold import _

CHANGED_ROWS = 100


class View(NamedTuple):
    name: str
    chain: Callable[[Any], icefold.Table]
    sql: str
    other_tables: list[str]


VIEWS = [
    View(
        "three-way join, sum and count",
        lambda t: (
            t.lines.join(t.orders, "order_id")
            .join(t.customers, "customer_id")
            .group_by("region")
            .agg(revenue=(_.price * _.quantity).sum(), n=_.count())
        ),
        """SELECT region, sum(price * quantity), count(*)
           FROM lines JOIN orders USING (order_id) JOIN customers USING (customer_id) GROUP BY 1""",
        ["orders", "customers"],
    ),
    View(
        "left join, max and nunique",
        lambda t: (
            t.lines.left_join(t.orders, "order_id")
            .group_by("shop")
            .agg(top=_.price.max(), products=_.product.nunique())
        ),
        """SELECT shop, max(price), count(DISTINCT product)
           FROM lines LEFT JOIN orders USING (order_id) GROUP BY 1""",
        ["orders"],
    ),
]


def labels(prefix: str, count: int, picks: np.ndarray) -> pa.Array:
    return pa.array([f"{prefix}-{n}" for n in range(count)]).take(picks)


def order_lines(random: np.random.Generator, rows: int, orders: int) -> pa.Table:
    return pa.table(
        {
            "order_id": random.integers(0, orders * 1.02, rows) * 7919,  # some have no order
            "product": random.integers(0, 5000, rows),
            "quantity": random.integers(1, 20, rows),
            "price": random.integers(100, 100_000, rows) / 100,
        }
    )


def make_tables(random: np.random.Generator, rows: int) -> dict[str, pa.Table]:
    orders, customers = rows // 4, rows // 40
    return {
        "lines": order_lines(random, rows, orders),
        "orders": pa.table(
            {
                "order_id": random.permutation(orders) * 7919,
                "customer_id": random.integers(0, customers, orders),
                "shop": labels("shop", 100, random.integers(0, 100, orders)),
            }
        ),
        "customers": pa.table(
            {
                "customer_id": np.arange(customers),
                "region": labels("region", 25, random.integers(0, 25, customers)),
            }
        ),
    }


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def agree(found: pa.Table, expected: pa.Table) -> bool:
    a, b = (t.sort_by(t.column_names[0]).columns for t in (found, expected))
    numbers = zip(a[1:], b[1:], strict=True)
    return a[0].to_pylist() == b[0].to_pylist() and all(
        np.allclose(x, y, rtol=1e-9) for x, y in numbers
    )


def measure(view: View, rows: int, rounds: int, with_peer: bool) -> float:
    """Prints a view's figures, and gives its ratio to DuckDB."""
    random = np.random.default_rng(1)
    tables = make_tables(random, rows)
    doomed = random.choice(rows, rounds * CHANGED_ROWS, replace=False)
    added, removed = order_lines(random, len(doomed), rows // 4), tables["lines"].take(doomed)
    con = icefold.connect(cache=False)
    for name, table in tables.items():
        con.create_table(name, table)
    if not with_peer:
        del tables["lines"]  # much of the process's memory
    start, live = timed(view.chain(con.tables).live)
    live.changes()

    def change(
        verb: Callable[[str, pa.Table], None], given: pa.Table, name: str = "lines"
    ) -> float:
        return timed(lambda: (verb(name, given), live.changes().to_pyarrow()))[0]

    inserts, deletes = [], []
    for first in range(0, len(doomed), CHANGED_ROWS):
        inserts.append(change(con.insert, added.slice(first, CHANGED_ROWS)))
        deletes.append(change(con.delete, removed.slice(first, CHANGED_ROWS)))
    mean = statistics.mean(inserts + deletes)
    print(
        f"{view.name}, {rows:,} rows: live() {start:.2f} s; a change {mean * 1e6:.0f} us "
        f"(medians: insert {statistics.median(inserts) * 1e6:.0f}, "
        f"delete {statistics.median(deletes) * 1e6:.0f}; worst {max(inserts + deletes) * 1e6:.0f})"
    )
    for name in view.other_tables:
        times = []
        for _round in range(rounds // 5):
            some = tables[name].take(random.choice(len(tables[name]), CHANGED_ROWS, replace=False))
            times += [change(verb, some, name) for verb in (con.delete, con.insert)]
        print(f"  a change to {name} {statistics.mean(times) * 1e6:.0f} us")
    print(" ", live.explain().partition("  ")[0])
    if not with_peer:
        return 1

    kept = np.ones(rows, bool)
    kept[doomed] = False
    tables["lines"] = pa.concat_tables([tables["lines"].filter(kept), added])
    peer = duckdb.connect()
    for name, table in tables.items():
        peer.from_arrow(table).create(name)
    runs = [timed(lambda: peer.sql(view.sql).to_arrow_table()) for _run in range(3)]
    if not agree(live.to_pyarrow(), runs[0][1]):
        raise SystemExit("FAULT: the view differs from DuckDB's answer")
    best = min(seconds for seconds, _answer in runs)
    print(f"  DuckDB {best * 1e3:.1f} ms: {best / mean:.0f}x")
    return best / mean


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6


def churn(rows: int, turnovers: int) -> None:
    """Replaces all the order lines many times under both views, and prints the process's memory."""
    step, random = 1000, np.random.default_rng(1)
    con = icefold.connect(cache=False)
    tables = make_tables(random, rows)
    for name, table in tables.items():
        con.create_table(name, table)
    views = [view.chain(con.tables).live() for view in VIEWS]
    old = tables.pop("lines")
    for turnover in range(1, turnovers + 1):
        new = order_lines(random, rows, rows // 4)
        for first in range(0, rows, step):
            with con.batch() as batch:
                batch.insert("lines", new.slice(first, step))
                batch.delete("lines", old.slice(first, step))
            for view in views:
                view.changes()
        old = new.take(random.permutation(rows))
        if turnover.bit_count() == 1:
            print(f"{turnover * rows:,} rows in and out: {resident_megabytes():.0f} MB resident")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", "--rows", type=lambda text: int(float(text)), default=2_000_000)
    parser.add_argument("--view", default="", help="only those whose names start so")
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("--alone", action="store_true", help="leave DuckDB out")
    parser.add_argument("--churn", type=int, metavar="TURNOVERS", help="measure memory instead")
    args = parser.parse_args()
    if args.churn:
        churn(args.rows, args.churn)
        return
    chosen = [view for view in VIEWS if view.name.startswith(args.view)]
    ratios = [measure(view, args.rows, args.rounds, not args.alone) for view in chosen]
    if not args.alone:
        print(f"geometric mean: {statistics.geometric_mean(ratios):.0f}x")


if __name__ == "__main__":
    main()

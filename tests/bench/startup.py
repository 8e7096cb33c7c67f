"""Times whole processes that answer one query on a CSV file of 1,000 rows, with the cache off.

A Python program's ratio is to the faster peer in Python, and a command's to the fastest of all.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

REPEATS = 21
SQL = "SELECT entity, sum(qty) FROM read_csv('facts.csv') GROUP BY 1 ORDER BY 1"
POLARS = """import polars as pl
totals = pl.scan_csv("facts.csv").group_by("entity").agg(pl.sum("qty")).sort("entity")
print(totals.collect().write_csv(include_header=False), end="")"""
DUCKDB = f"""import duckdb
for row in duckdb.sql({SQL!r}).fetchall(): print(*row, sep=",")"""
ICEFOLD = """import icefold
facts = icefold.connect(cache=False).read_csv("facts.csv")
facts.group_by("entity").agg(facts.qty.sum()).order_by("entity").to_csv("/dev/stdout")"""
COMMANDS = {
    # The program itself: what pip puts on the PATH is a Python script that starts it.
    "duckdb": [str(files("duckdb_cli") / "duckdb"), "-csv", "-noheader", "-c", SQL],
    "python duckdb": [sys.executable, "-c", DUCKDB],
    "python polars": [sys.executable, "-c", POLARS],
    "python icefold": [sys.executable, "-c", ICEFOLD],
    "icefold sql": ["icefold", "sql", "--no-cache", "--format=csv", SQL],
    "icefold query": ["icefold", "query", "--no-cache", "-ifacts.csv", "from facts in sum qty"],
}


def main() -> None:
    rows = [(f"e{i % 10}", f"2020-01-{i % 28 + 1:02}", i % 13) for i in range(1000)]
    totals = [f"e{k},{sum(row[2] for row in rows[k::10])}" for k in range(10)]
    seconds = {}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled already
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        lines = (",".join(map(str, row)) + "\n" for row in [("entity", "time", "qty"), *rows])
        Path("facts.csv").write_text("".join(lines))
        for name, command in COMMANDS.items():
            times = []
            for _turn in range(REPEATS):
                start = time.perf_counter()
                answer = subprocess.check_output(command, text=True)
                times.append(time.perf_counter() - start)
                assert answer.replace("|", ",").splitlines()[-10:] == totals, name
            seconds[name] = statistics.median(times)
    in_python = min(seconds["python duckdb"], seconds["python polars"])
    for name, taken in seconds.items():
        peer = in_python if name.startswith("python") else min(seconds["duckdb"], in_python)
        print(f"{name:15}{taken * 1e3:7.1f} ms{peer / taken:7.2f}x")


if __name__ == "__main__":
    main()

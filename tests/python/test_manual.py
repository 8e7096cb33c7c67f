"""Every Python example of the manual runs. Those that need Spark do so in test_spark.py."""

from datetime import date, datetime
from pathlib import Path

import pytest
from command import ROOT, blocks_of
from manual import examples_of, run_examples

import icefold

PAGES = [*sorted(page.name for page in (ROOT / "docs").glob("*.md")), "../README.md"]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def events():
    columns = {
        "user": ["ann", "ann", "bo"],
        "name": ["Ann", "Ann", "Bo"],
        "city": ["Oslo", None, "Lima"],
        "email": [" Ann@example.com", "ann@example.com", None],
        "url": ["/item/12", "/", "/item/7"],
        "tags": ["a | b|a", "", None],
        "day": [date(2026, 3, day) for day in (1, 1, 2)],
        "ts": [datetime(2026, 3, 1, hour) for hour in (3, 9, 23)],
        "delivered": [datetime(2026, 3, day) for day in (2, 9, 4)],
        "x": [1.0, 2.0, 4.0],
        "amount": [5, 7, 9],
        "price": [1.5, 2.5, 3.5],
    }
    return {"t": icefold.memtable(columns)}


def files():
    t = events()["t"]
    write("trips.csv", "city,km\nOslo,2.5\n")
    write("sales.csv", "city,amount\nOslo,3\n")
    write("today.jsonl", '{"user": "cy"}\n')
    for folder in ("2026", "events", "sales/year=2026"):
        Path(folder).mkdir(parents=True)
    t.to_json("2026/01.jsonl.gz")
    t.to_parquet("events/0.parquet")
    t.to_parquet("sales/year=2026/0.parquet")
    return {"t": t}


def text_files():
    write("trips.csv", "city,km\nOslo,2.5\n")
    write("sales/march.csv", "item;price\ntea;2.50\ncake;?\n")
    return {}


def shop():
    times = [datetime(2026, 3, 1, second=second, hour=9) for second in (1, 9)]
    tables = {
        "orders": {"customer_id": [1, 2], "amount": [5, 50]},
        "customers": {"id": [1, 3], "customer_id": [1, 3]},
        "bands": {"low": [0, 10], "high": [10, 100]},
        "trades": {"time": times, "symbol": ["A", "A"]},
        "quotes": {"time": times[:1], "symbol": ["A"], "bid": [1.5]},
    }
    return {name: icefold.memtable(columns) for name, columns in tables.items()}


# What a page takes for granted, where that is more than a table `t` of events.
SCENES = {
    "csv.md": text_files,
    "files.md": files,
    "joins.md": shop,
    "parquet.md": files,
}


@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)))
def test_examples(page):
    run_examples(page, SCENES.get(page, events))


def test_the_c_function(run_c, tmp_path):
    [shown] = (text for _language, _name, text in blocks_of("c.md") if "to_miles" in text)
    main = """int main(void) {
        ice_connection *con = ice_connect(NULL);
        ice_table *t = ice_collect(with_miles(ice_read_csv(con, "examples/trips.csv", NULL)));
        double miles = 0;
        if (ice_get_f64(t, 0, ice_column_count(t) - 1, &miles)) printf("%.3f", miles);
        ice_release(t);
        ice_disconnect(con);
    }"""
    write(tmp_path / "miles.c", f"#include <stdio.h>\n#include <icefold.h>\n{shown}{main}")
    assert run_c(tmp_path / "miles.c") == "1.056"  # of 1.7 km

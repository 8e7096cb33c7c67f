"""Queries straight from Icicle's PSV facts."""

from pathlib import Path

import numpy as np
import polars as pl
from harness import File, Query, Store

import icefold
from icefold import _

RECORD = "struct<shop: string, qty: int64, price: float64>"
COLUMNS = ["entity", "input", "value", "time"]


def _facts(store: Store) -> pl.DataFrame:
    rows, random = store.rows, store.random("facts")
    return pl.DataFrame(
        {
            "entity": "customer-" + pl.Series(random.integers(0, 10_000, rows)).cast(pl.String),
            "input": pl.Series(["spend", "balance", "visits"]).gather(random.integers(0, 3, rows)),
            "value": random.integers(0, 100_000, rows) / 100,
            "time": np.datetime64("2024-01-01") + random.integers(0, 1000, rows),
        }
    )


def _write(facts: pl.DataFrame, path: Path) -> None:
    facts.write_csv(path, separator="|", include_header=False, quote_style="never")


def _write_records(path: Path, store: Store) -> None:
    random = store.random("orders")
    record = pl.struct(
        shop="shop-" + pl.Series(random.integers(0, 100, store.rows)).cast(pl.String),
        qty=pl.Series(random.integers(1, 20, store.rows)),
        price="value",
    )
    _write(
        _facts(store).with_columns(input=pl.lit("orders"), value=record.struct.json_encode()), path
    )


def _read(path: str, name: str, kind: str) -> icefold.Table:
    return icefold.get_backend().read_psv(path, name, kind)


def _scan(path: str) -> pl.LazyFrame:
    return pl.scan_csv(path, separator="|", has_header=False, new_columns=COLUMNS, quote_char=None)


SCALARS = {"t": File("scalars.psv", lambda path, store: _write(_facts(store), path))}
RECORDS = {"t": File("records.psv", _write_records)}
FROM = f"FROM read_csv($t, delim='|', header=false, quote='', names={COLUMNS})"
FIELDS = pl.Struct({"qty": pl.Int64, "price": pl.Float64})

QUERIES = [
    Query(
        "one_input_of_three",
        SCALARS,
        lambda t: _read(t, "spend", "float64").group_by("entity").agg(total=_.value.sum()),
        f"SELECT entity, sum(value) {FROM} WHERE input = 'spend' GROUP BY 1",
        lambda t: _scan(t).filter(input="spend").group_by("entity").agg(pl.sum("value")),
    ),
    Query(
        "records",
        RECORDS,
        lambda t: _read(t, "orders", RECORD).group_by("entity").agg(total=(_.qty * _.price).sum()),
        "SELECT entity, sum(v.qty * v.price) FROM (SELECT entity, "
        f"""from_json(value, '{{"qty": "BIGINT", "price": "DOUBLE"}}') v {FROM} """
        "WHERE input = 'orders') GROUP BY 1",
        lambda t: (
            _scan(t)
            .filter(input="orders")
            .select("entity", pl.col("value").str.json_decode(FIELDS).struct.unnest())
            .group_by("entity")
            .agg((pl.col("qty") * pl.col("price")).sum())
        ),
    ),
]

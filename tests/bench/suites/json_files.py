"""Queries straight from JSON Lines files, opening included."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from datasets import COUNTRIES, flights_csv, groupby, logs, skewed
from harness import File, Query, Store

from icefold import _, read_json

SMALL_FILES = 1000


def _write_flights(path: Path, store: Store) -> None:
    flights = pl.read_csv(flights_csv.path(store), null_values="NA", n_rows=store.rows // 2)
    flights.write_ndjson(path)


def _write_orders(path: Path, store: Store) -> None:
    """Nested, and as Python writes it: spaces, escapes, full floats, keys that come and go."""
    rows, random = max(store.rows // 2, 1), store.random("orders")
    names = ["Zoë Müller", "Li Wei", "Ana García", 'Sam "Sparky" Okoro', "Priya Raman", "Tom Hart"]
    tags = ["gift", "express", "returning", "bulk", "fragile"]
    draws = zip(
        skewed(random, rows, rows).tolist(),
        skewed(random, len(COUNTRIES), rows).tolist(),
        random.integers(0, 1 << 30, rows).tolist(),
        random.lognormal(3, 1, rows).tolist(),
        (np.datetime64("2026-01-01") + random.integers(0, 365, rows)).astype(str).tolist(),
        strict=True,
    )
    with path.open("w") as out:
        for number, (customer, country, bits, price, day) in enumerate(draws):
            order = {
                "id": number,
                "day": day,
                "customer": {
                    "id": customer,
                    "name": names[customer % len(names)],
                    "address": {"country": COUNTRIES[country], "zip": f"{bits % 99_999:05}"},
                },
                "items": [
                    {"sku": f"SKU-{(bits >> i) % 5000}", "count": 1 + (bits >> 3 * i) % 4}
                    for i in range(1 + bits % 3)
                ],
                "tags": tags[(bits >> 8) % 5 :][: (bits >> 12) % 3],
                "total": price,
                "paid": (bits >> 16) % 10 > 0,
            }
            if (bits >> 20) % 4 == 0:
                order["coupon"] = f"SAVE{bits % 30}"
            out.write(json.dumps(order) + "\n")


def _write_small_files(path: Path, store: Store) -> None:
    path.mkdir()
    rows = max(store.rows // SMALL_FILES, 1)
    for i, piece in enumerate(groupby.frame(store).iter_slices(rows)):
        piece.write_ndjson(path / f"{i:04}.jsonl")


def _compressed(ending: str) -> dict[str, File]:
    def write(path: Path, store: Store) -> None:
        with pa.output_stream(path) as out:
            out.write(groupby.frame(store).head(store.rows // 4).write_ndjson().encode())

    return {"t": File(f"groupby.jsonl.{ending}", write)}


GROUPBY = {"t": groupby.jsonl}
LOGS = {"t": logs.jsonl}
FLIGHTS = {"t": File("flights.jsonl", _write_flights)}
ORDERS = {"t": File("orders.jsonl", _write_orders)}
SMALL = {"t": File("small_json_files", _write_small_files)}


def _load(name: str, inputs: dict[str, File], *conversions: pl.Expr, sql: str = "*") -> Query:
    """A peer that leaves dates as text is asked to convert them."""
    return Query(
        f"{name}_load",
        inputs,
        lambda t: read_json(t),
        f"SELECT {sql} FROM read_json($t)",
        lambda t: pl.scan_ndjson(t).with_columns(*conversions),
        ordered=True,
    )


def _few_groups(name: str, inputs: dict[str, File]) -> Query:
    return Query(
        name,
        inputs,
        lambda t: read_json(t).group_by("id1").agg(v1=_.v1.sum()),
        "SELECT id1, sum(v1) FROM read_json($t) GROUP BY id1",
        lambda t: pl.scan_ndjson(t).group_by("id1").agg(pl.sum("v1")),
    )


QUERIES = [
    _few_groups("groupby_few", GROUPBY),
    _few_groups("packed_gzip", _compressed("gz")),
    _few_groups("packed_zstd", _compressed("zst")),
    Query(
        "groupby_filter",
        GROUPBY,
        lambda t: read_json(t).filter(_.v3 > 50).group_by("id3").agg(v=_.v2.mean(), n=_.count()),
        "SELECT id3, avg(v2), count(*) FROM read_json($t) WHERE v3 > 50 GROUP BY id3",
        lambda t: (
            pl.scan_ndjson(t).filter(pl.col("v3") > 50).group_by("id3").agg(pl.mean("v2"), pl.len())
        ),
    ),
    _load("groupby", GROUPBY),
    Query(
        "flights_delays",
        FLIGHTS,
        lambda t: (
            read_json(t)
            .filter(_.dep_delay > 0)
            .group_by("carrier", "origin")
            .agg(delay=_.arr_delay.mean())
        ),
        "SELECT carrier, origin, avg(arr_delay) FROM read_json($t) WHERE dep_delay > 0"
        " GROUP BY ALL",
        lambda t: (
            pl.scan_ndjson(t)
            .filter(pl.col("dep_delay") > 0)
            .group_by("carrier", "origin")
            .agg(pl.mean("arr_delay"))
        ),
    ),
    Query(
        "logs_errors",
        LOGS,
        lambda t: (
            read_json(t)
            .filter(_.status >= 400)
            .group_by("country")
            .agg(latency=_.latency.mean(), bytes=_.bytes.sum())
        ),
        "SELECT country, avg(latency), sum(bytes) FROM read_json($t) WHERE status >= 400"
        " GROUP BY 1",
        lambda t: (
            pl.scan_ndjson(t)
            .filter(pl.col("status") >= 400)
            .group_by("country")
            .agg(pl.mean("latency"), pl.sum("bytes"))
        ),
    ),
    _load(
        "logs",
        LOGS,
        pl.col("ts").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us"),
        sql="* REPLACE (ts::TIMESTAMP AS ts)",
    ),
    Query(
        "orders_by_country",
        ORDERS,
        lambda t: (
            read_json(t)
            .filter(_.paid)
            .group_by(country=_.customer["address"]["country"])
            .agg(total=_.total.sum())
        ),
        "SELECT customer.address.country, sum(total) FROM read_json($t) WHERE paid GROUP BY 1",
        lambda t: (
            pl.scan_ndjson(t)
            .filter("paid")
            .group_by(pl.col("customer").struct["address"].struct["country"])
            .agg(pl.sum("total"))
        ),
    ),
    Query(
        "orders_items",
        ORDERS,
        lambda t: (
            read_json(t)
            .select(item=_["items"].unnest())
            .group_by(sku=_.item["sku"])
            .agg(n=_.item["count"].sum())
        ),
        "SELECT item.sku, sum(item.count) FROM (SELECT unnest(items) AS item FROM read_json($t))"
        " GROUP BY 1",
        lambda t: (
            pl.scan_ndjson(t)
            .select(pl.col("items").explode())
            .unnest("items")
            .group_by("sku")
            .agg(pl.sum("count"))
        ),
    ),
    _load("orders", ORDERS, pl.col("day").str.to_date("%Y-%m-%d")),
    Query(
        "small_files",
        SMALL,
        lambda t: read_json(f"{t}/*.jsonl").group_by("id1").agg(v3=_.v3.mean()),
        "SELECT id1, avg(v3) FROM read_json($t || '/*.jsonl') GROUP BY id1",
        lambda t: pl.scan_ndjson(f"{t}/*.jsonl").group_by("id1").agg(pl.mean("v3")),
    ),
]

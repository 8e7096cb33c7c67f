"""Every reader and writer, on a table of many types."""

import gzip

import polars as pl
import pyarrow.parquet as pq
from datasets import flat_parcels, parcels
from harness import File, Query

import icefold

c = pl.col


def compressed(codec):
    def write(path, store):
        pq.write_table(pq.read_table(flat_parcels.parquet.path(store)), path, compression=codec)

    return File(f"parcels-{codec}.parquet", write)


def gzipped(path, store):
    path.write_bytes(gzip.compress(flat_parcels.csv.path(store).read_bytes(), 1))


def scan_csv(path):
    return pl.scan_csv(path, try_parse_dates=True)


def reads(name, file, ours, polars, loads=True):
    def summary(t):
        t = ours(t)
        return t.filter(t.pieces > 2).group_by("city").agg(t.km.mean(), t.depot.max())

    def search(t):
        t = ours(t)
        return t.filter(t.email.contains("torvi")).select("id", "note")

    queries = [
        (
            f"{name}_summary",
            summary,
            "SELECT city, avg(km), max(depot) FROM $t WHERE pieces > 2 GROUP BY city",
            lambda t: (
                polars(t)
                .filter(c("pieces") > 2)
                .group_by("city")
                .agg(pl.mean("km"), pl.max("depot"))
            ),
        ),
        (
            f"{name}_search",
            search,
            "SELECT id, note FROM $t WHERE email LIKE '%torvi%'",
            lambda t: polars(t).filter(c("email").str.contains("torvi")).select("id", "note"),
        ),
        (f"{name}_load", lambda t: ours(t), "SELECT * FROM $t", lambda t: polars(t)),
    ]
    return [Query(label, {"t": file}, *how) for label, *how in queries[: 2 + loads]]


def write(form, ours, options, polars):
    # In JSON, DuckDB spells a float32 with the digits of a float64.
    return Query(
        f"write_{form}",
        {"t": flat_parcels},
        lambda t, out: getattr(t.drop("weight"), ours)(out),
        f"COPY (SELECT * EXCLUDE (weight) FROM t) TO $out ({options})",
        lambda t, out: polars(t.drop("weight"), out),
        output=form,
    )


PARQUET = (icefold.read_parquet, pl.scan_parquet)
QUERIES = [
    *reads("csv", flat_parcels.csv, icefold.read_csv, scan_csv),
    *reads("gzip_csv", File("parcels.csv.gz", gzipped), icefold.read_csv, scan_csv),
    # Polars leaves JSON's times as text, so its full load is other work.
    *reads("json", parcels.jsonl, icefold.read_json, pl.scan_ndjson, loads=False),
    *reads("snappy", parcels.parquet, *PARQUET),
    *reads("zstd", compressed("zstd"), *PARQUET),
    *reads("plain", compressed("none"), *PARQUET),
    write("csv", "to_csv", "FORMAT csv", lambda t, out: t.sink_csv(out, lazy=True)),
    write("jsonl", "to_json", "FORMAT json", lambda t, out: t.sink_ndjson(out, lazy=True)),
    write(
        "parquet",
        "to_parquet",
        "FORMAT parquet",
        lambda t, out: t.sink_parquet(out, compression="snappy", lazy=True),
    ),
]

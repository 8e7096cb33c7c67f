"""Queries straight from CSV files, opening included."""

from pathlib import Path

import polars as pl
from datasets import flights_csv, groupby, logs
from harness import File, Query, Store

from icefold import _, read_csv

WIDE_COLUMNS = 200
SMALL_FILES = 1000


def _write_wide(path: Path, store: Store) -> None:
    """Integers, floats and labels by turns, in about as many bytes as the group-by table."""
    rows, random = max(store.rows // 20, 1), store.random("wide")
    kinds = [
        lambda: pl.Series(random.integers(0, 100, rows)),
        lambda: pl.Series(random.normal(0, 100, rows).round(2)),
        lambda: pl.Series(random.integers(-99_999, 99_999, rows)),
        lambda: "k" + pl.Series(random.integers(0, 500, rows)).cast(pl.String),
    ]
    pl.DataFrame({f"c{i}": kinds[i % 4]() for i in range(WIDE_COLUMNS)}).write_csv(path)


def _write_small_files(path: Path, store: Store) -> None:
    path.mkdir()
    rows = max(store.rows // SMALL_FILES, 1)
    for i, piece in enumerate(groupby.frame(store).iter_slices(rows)):
        piece.write_csv(path / f"{i:04}.csv")


def _write_exported(path: Path, store: Store) -> None:
    """As export tools write it: CRLF, every field in quotes, and floats at full precision."""
    frame = groupby.frame(store).with_columns(pl.col("v3") / 7 - 5)
    frame.write_csv(path, line_terminator="\r\n", quote_style="always")


GROUPBY = {"t": groupby.csv}
FLIGHTS = {"t": flights_csv}
LOGS = {"t": logs.csv}
WIDE = {"t": File("wide.csv", _write_wide)}
SMALL = {"t": File("small_files", _write_small_files)}
EXPORTED = {"t": File("exported.csv", _write_exported)}

QUERIES = [
    Query(
        "groupby_few",
        GROUPBY,
        lambda t: read_csv(t).group_by("id1").agg(v1=_.v1.sum()),
        "SELECT id1, sum(v1) FROM read_csv($t) GROUP BY id1",
        lambda t: pl.scan_csv(t).group_by("id1").agg(pl.sum("v1")),
    ),
    Query(
        "groupby_many",
        GROUPBY,
        lambda t: read_csv(t).group_by("id3").agg(v1=_.v1.sum(), v3=_.v3.mean()),
        "SELECT id3, sum(v1), avg(v3) FROM read_csv($t) GROUP BY id3",
        lambda t: pl.scan_csv(t).group_by("id3").agg(pl.sum("v1"), pl.mean("v3")),
    ),
    Query(
        "groupby_filter",
        GROUPBY,
        lambda t: read_csv(t).filter(_.v3 > 50).group_by("id4").agg(v=_.v2.mean(), n=_.count()),
        "SELECT id4, avg(v2), count(*) FROM read_csv($t) WHERE v3 > 50 GROUP BY id4",
        lambda t: (
            pl.scan_csv(t).filter(pl.col("v3") > 50).group_by("id4").agg(pl.mean("v2"), pl.len())
        ),
    ),
    Query(
        "groupby_few_rows",
        GROUPBY,
        lambda t: read_csv(t).filter(_.id1 == "id007", _.v1 > 3),
        "FROM read_csv($t) WHERE id1 = 'id007' AND v1 > 3",
        lambda t: pl.scan_csv(t).filter(pl.col("id1") == "id007", pl.col("v1") > 3),
        ordered=True,
    ),
    Query(
        "groupby_load",
        GROUPBY,
        lambda t: read_csv(t),
        "FROM read_csv($t)",
        lambda t: pl.scan_csv(t),
        ordered=True,
    ),
    Query(
        "flights_delays",
        FLIGHTS,
        lambda t: (
            read_csv(t, nullstr="NA")
            .filter(_.dep_delay > 0)
            .group_by("carrier", "origin")
            .agg(delay=_.arr_delay.mean(), n=_.count())
        ),
        "SELECT carrier, origin, avg(arr_delay), count(*) FROM read_csv($t, nullstr='NA')"
        " WHERE dep_delay > 0 GROUP BY ALL",
        lambda t: (
            pl.scan_csv(t, null_values="NA")
            .filter(pl.col("dep_delay") > 0)
            .group_by("carrier", "origin")
            .agg(pl.mean("arr_delay"), pl.len())
        ),
    ),
    Query(
        "flights_load",
        FLIGHTS,
        lambda t: read_csv(t, nullstr="NA"),
        "FROM read_csv($t, nullstr='NA')",
        lambda t: pl.scan_csv(t, null_values="NA", try_parse_dates=True),
        ordered=True,
    ),
    Query(
        "logs_errors",
        LOGS,
        lambda t: (
            read_csv(t)
            .filter(_.status >= 400)
            .group_by("country")
            .agg(latency=_.latency.mean(), bytes=_.bytes.sum())
        ),
        "SELECT country, avg(latency), sum(bytes) FROM read_csv($t) WHERE status >= 400 GROUP BY 1",
        lambda t: (
            pl.scan_csv(t)
            .filter(pl.col("status") >= 400)
            .group_by("country")
            .agg(pl.mean("latency"), pl.sum("bytes"))
        ),
    ),
    Query(
        "logs_last_seen",
        LOGS,
        lambda t: read_csv(t).group_by("user_id").agg(ts=_.ts.max(), n=_.count()),
        "SELECT user_id, max(ts), count(*) FROM read_csv($t) GROUP BY 1",
        lambda t: (
            pl.scan_csv(t, try_parse_dates=True).group_by("user_id").agg(pl.max("ts"), pl.len())
        ),
    ),
    Query(
        "logs_messages",
        LOGS,
        lambda t: read_csv(t).group_by("message").agg(n=_.count()),
        "SELECT message, count(*) FROM read_csv($t) GROUP BY 1",
        lambda t: pl.scan_csv(t).group_by("message").agg(pl.len()),
    ),
    Query(
        "logs_load",
        LOGS,
        lambda t: read_csv(t),
        "FROM read_csv($t)",
        lambda t: pl.scan_csv(t, try_parse_dates=True),
        ordered=True,
    ),
    Query(
        "wide_three_columns",
        WIDE,
        lambda t: read_csv(t).filter(_.c100 < 50).group_by("c7").agg(v=_.c197.mean()),
        "SELECT c7, avg(c197) FROM read_csv($t) WHERE c100 < 50 GROUP BY 1",
        lambda t: pl.scan_csv(t).filter(pl.col("c100") < 50).group_by("c7").agg(pl.mean("c197")),
    ),
    Query(
        "wide_load",
        WIDE,
        lambda t: read_csv(t),
        "FROM read_csv($t)",
        lambda t: pl.scan_csv(t),
        ordered=True,
    ),
    Query(
        "small_files",
        SMALL,
        lambda t: read_csv(f"{t}/*.csv").group_by("id1").agg(v1=_.v1.sum(), v3=_.v3.mean()),
        "SELECT id1, sum(v1), avg(v3) FROM read_csv($t || '/*.csv') GROUP BY id1",
        lambda t: pl.scan_csv(f"{t}/*.csv").group_by("id1").agg(pl.sum("v1"), pl.mean("v3")),
    ),
    Query(
        "exported",
        EXPORTED,
        lambda t: read_csv(t).group_by("id2").agg(v2=_.v2.sum(), v3=_.v3.mean()),
        "SELECT id2, sum(v2), avg(v3) FROM read_csv($t) GROUP BY id2",
        lambda t: pl.scan_csv(t).group_by("id2").agg(pl.sum("v2"), pl.mean("v3")),
    ),
]

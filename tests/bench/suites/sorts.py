"""Full sorts and top-k: integers, floats, short and long strings, several keys, wide rows."""

from datasets import groupby, logs
from harness import Query

import icefold


def ordered(name, data, keys, payload, limit=None):
    """A key that starts with "-" descends. Without a payload, rows that tie are the same."""
    names = [key.lstrip("-") for key in keys]
    falling = [key.startswith("-") for key in keys]
    columns = [*names, *payload]

    def ours(t):
        by = [icefold.desc(n) if down else n for n, down in zip(names, falling, strict=True)]
        rows = t.select(columns).order_by(by)
        return rows.head(limit) if limit else rows

    def polars(t):
        rows = t.select(columns).sort(names, descending=falling, nulls_last=True)
        return rows.head(limit) if limit else rows

    by = ", ".join(f"{n} DESC" if down else n for n, down in zip(names, falling, strict=True))
    sql = f"SELECT {', '.join(columns)} FROM t ORDER BY {by}" + (f" LIMIT {limit}" if limit else "")
    # The peers' sorts are not stable, so the order of tied payloads is not compared.
    return Query(name, {"t": data}, ours, sql, polars, ordered=not payload)


QUERIES = [
    ordered("sort_dense_int", groupby, ["id6"], ["v1", "v3"]),
    ordered("sort_sparse_int", logs, ["session"], []),
    ordered("sort_skewed_int", logs, ["user_id"], ["ts", "latency"]),
    ordered("sort_nullable_int", logs, ["-bytes"], []),
    ordered("sort_float", groupby, ["v3"], []),
    ordered("sort_float_wide", groupby, ["-v3"], ["id1", "id2", "id3", "id4", "id5", "id6", "v1"]),
    ordered("sort_short_text", groupby, ["id3"], ["v3"]),
    ordered("sort_long_text", logs, ["url"], ["status"]),
    ordered("sort_three_keys", groupby, ["id1", "-id4", "v3"], []),
    ordered("sort_text_and_time", logs, ["country", "agent", "-ts"], []),
    ordered("sort_in_order", logs, ["ts"], ["user_id"]),
    ordered("top_float", groupby, ["-v3", "id6"], ["id1", "id3"], 10),
    ordered("top_latest", logs, ["-ts", "session"], ["url"], 100),
    ordered("top_few_values", groupby, ["v1", "id1", "v3"], [], 100),
    ordered("top_text", logs, ["-url", "session"], [], 1000),
    ordered("top_many", groupby, ["v3", "id6"], [], 100_000),
]

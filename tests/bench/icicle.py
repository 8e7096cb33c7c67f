"""Times Icicle modules over a CSV log of facts, and checks every column against the peers'.

A fifth each of the features are windows, filters, groups, latest and folds. Each run opens a new
connection and includes opening the file. A ratio is the faster peer's time over Icefold's.
"""

from __future__ import annotations

import argparse
import datetime
import math
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
import polars as pl
from reruns import timed

import icefold

SNAPSHOT = datetime.date(2026, 12, 31)
NOW = datetime.datetime(2027, 1, 1)
SECONDS = 730 * 86400
STORES = 12
MOST_PEER_SECONDS = 20  # after which a peer is not run again
HEADER = "input sales : { store : String, channel : String, qty : Int, price : Double }"


class Feature(NamedTuple):
    """A feature, or the guard of one, in three languages."""

    icicle: str
    sql: str
    polars: pl.Expr


def window(days: int) -> Feature:
    edge = NOW - datetime.timedelta(days=days)
    return Feature(f"windowed {days} days in", f"time >= '{edge}'", pl.col("time") >= edge)


def condition(n: int) -> Feature:
    if n % 2:
        return Feature(
            f"filter price > {n * 9}.5 in", f"price > {n * 9}.5", pl.col("price") > n * 9 + 0.5
        )
    store, least = f"store-{n // 2 % STORES}", n // (2 * STORES)
    return Feature(
        f'filter store == "{store}" && qty > {least} in',
        f"store = '{store}' AND qty > {least}",
        (pl.col("store") == store) & (pl.col("qty") > least),
    )


def plain(guard: Feature, n: int) -> Feature:
    # Polars does this sooner than it filters within each group.
    qty, price = (pl.when(guard.polars).then(name) for name in ("qty", "price"))
    where = f"FILTER ({guard.sql})"
    icicle, sql, polars = [
        ("count qty", f"count(*) {where}", qty.count()),
        ("sum qty", f"coalesce(sum(qty) {where}, 0)::BIGINT", qty.sum()),
        ("mean price", f"avg(price) {where}", price.mean()),
        ("max price", f"max(price) {where}", price.max()),
        ("sd price", f"stddev_samp(price) {where}", price.std()),
    ][n % 5]
    return Feature(f"{guard.icicle} {icicle}", sql, polars)


def grouped(n: int) -> Feature:
    key, guard = ("store", "channel")[n % 2], window(20 + n // 4 * 45)
    keys, where = pl.col(key).filter(guard.polars), f"FILTER ({guard.sql})"
    if n % 4 < 2:
        icicle = f"{guard.icicle} distinct {key} in count {key}"
        return Feature(icicle, f"count(DISTINCT {key}) {where}", keys.n_unique())
    return Feature(
        f"{guard.icicle} group fold (_, n) = (group {key} in count qty) in max n",
        f"list_max(map_values(histogram({key}) {where}))",
        keys.unique_counts().max(),
    )


def latest(n: int) -> Feature:
    count, column = 2 + n // 2, ("price", "qty")[n % 2]
    sql = f"list_avg(list({column} ORDER BY time)[-{count}:])"
    return Feature(f"latest {count} in mean {column}", sql, pl.col(column).tail(count).mean())


def folded(n: int) -> Feature:
    prices = "list(price ORDER BY time)"
    if n % 4 == 3:
        step = f"(price, if price > last + {n} then rises + 1 else rises)"
        return Feature(
            f"fold1 (last, rises) = (price, 0) then {step} in rises",
            f"len(list_filter(list_zip({prices}, {prices}[2:]), lambda p: p[2] > p[1] + {n}))",
            (pl.col("price") > pl.col("price").shift() + n).sum(),
        )
    rate = (n + 1) / 128
    return Feature(
        f"fold1 roll = price then price * {rate} + roll * {1 - rate} in roll",
        f"list_reduce({prices}, lambda roll, x: x * {rate} + roll * {1 - rate})",
        pl.col("price").ewm_mean(alpha=rate, adjust=False).last(),
    )


def features(count: int) -> dict[str, Feature]:
    kinds = [
        lambda n: plain(window(7 + n // 5 * 45), n + 1),
        lambda n: plain(condition(n // 2), n),
        grouped,
        latest,
        folded,
    ]
    return {f"f{i:03}": kinds[i % 5](i // 5) for i in range(count)}


def write_facts(path: Path, rows: int, entities: int) -> pl.DataFrame:
    """Writes a log of two years, and gives the 1% of facts that follow it."""
    random, total = np.random.default_rng(7), rows + rows // 100
    gap = SECONDS // total
    seconds = np.arange(total) * gap + random.integers(0, gap, total) + (SECONDS - total * gap)
    facts = pl.DataFrame(
        {
            "entity": random.integers(0, entities, total) * 7919,
            "time": np.datetime64(NOW, "ms") + (seconds - SECONDS) * 1000,
            "store": random.integers(0, STORES, total),
            "channel": np.array(["web", "app", "till", "phone"])[random.integers(0, 4, total)],
            "qty": random.integers(1, 20, total),
            "price": random.integers(100, 50_000, total) / 100,
        }
    ).with_columns(
        entity=pl.format("c{}", "entity"),
        time=pl.col("time").dt.strftime("%Y-%m-%d %H:%M:%S"),
        store=pl.format("store-{}", "store"),
    )
    facts[:rows].write_csv(path)
    return pl.DataFrame(facts[rows:].to_dict(as_series=False))  # a copy, so the rest can go


def by_icefold(path: Path, wanted: dict[str, Feature], cache: Path | bool = False) -> Any:
    lines = [f"feature {name} = from sales in {each.icicle}" for name, each in wanted.items()]
    con = icefold.connect(cache=cache)
    module = "\n".join([HEADER, *lines])
    result = con.icicle(module, {"sales": con.read_csv(path)}, snapshot=SNAPSHOT).collect()
    return result, con.last_run.bytes_parsed


def by_duckdb(path: Path, wanted: dict[str, Feature]) -> pl.DataFrame:
    columns = ", ".join(f"{each.sql} AS {name}" for name, each in wanted.items())
    sql = f"SELECT entity, {columns} FROM read_csv(?) WHERE time < '{NOW}' GROUP BY 1 ORDER BY 1"
    return duckdb.connect().sql(sql, params=[str(path)]).pl()


def by_polars(path: Path, wanted: dict[str, Feature], engine: Any, order: list[str]) -> Any:
    # With a format, times are parsed four times as fast as by the reader itself.
    time = pl.col("time").str.to_datetime("%Y-%m-%d %H:%M:%S", cache=False)
    facts = pl.scan_csv(path).with_columns(time).filter(pl.col("time") < NOW)
    groups = facts.sort(order, maintain_order=True).group_by("entity")
    columns = {name: each.polars for name, each in wanted.items()}
    return groups.agg(**columns).sort("entity").collect(engine=engine)


PEERS: dict[str, Callable[[Path, dict[str, Feature]], pl.DataFrame]] = {
    f"polars-{engine}-by-{order[0]}": partial(by_polars, engine=engine, order=order)
    for engine in ("in-memory", "streaming")
    for order in (["time"], ["entity", "time"])
}
PEERS["duckdb"] = by_duckdb


def check(found: pl.DataFrame, expected: pl.DataFrame) -> None:
    agree = found["entity"].equals(expected["entity"]) and all(
        np.allclose(*(t[name].cast(float).to_numpy() for t in (found, expected)), equal_nan=True)
        for name in found.columns[1:]
    )
    if not agree:
        raise SystemExit("FAULT: the features differ from the peer's")


def compare(path: Path, more: pl.DataFrame, peers: list[str], repeats: int) -> None:
    wanted, cache, size = features(100), path.with_name("cache"), path.stat().st_size
    first = storing = resumed = math.inf
    for _ in range(repeats):
        os.truncate(path, size)
        first = min(first, timed(lambda: by_icefold(path, wanted))[0])
        storing = min(storing, timed(lambda: by_icefold(path, wanted, cache))[0])
        with path.open("ab") as log:
            more.write_csv(log, include_header=False)
        seconds, (result, parsed) = timed(lambda: by_icefold(path, wanted, cache))
        resumed, result = min(resumed, seconds), pl.DataFrame(result)
        shutil.rmtree(cache)
    print(f"100 features: {first:.2f} s, or {storing:.2f} s with the cache on", flush=True)
    print(f"after 1% more facts: {resumed:.2f} s, parsing {parsed / 1e6:.1f} MB", flush=True)
    for peer in peers:
        times: list[float] = []
        while len(times) < repeats and sum(times) < MOST_PEER_SECONDS:
            seconds, expected = timed(partial(PEERS[peer], path, wanted))
            check(result, expected)
            times.append(seconds)
        seconds = min(times)
        print(
            f"{peer}: {seconds:.2f} s, {seconds / first:.1f}x and {seconds / resumed:.1f}x",
            flush=True,
        )


def throughput(path: Path, counts: list[int], repeats: int) -> None:
    for count in counts:
        seconds = math.inf
        for _ in range(repeats):
            # A result keeps its connection's memory, so none outlives its run.
            taken, parsed = timed(lambda n=count: by_icefold(path, features(n))[1])
            seconds = min(seconds, taken)
        if parsed > path.stat().st_size:
            raise SystemExit("FAULT: the file was read more than once")
        print(f"{count} features: {seconds:.2f} s, {parsed / seconds / 1e6:.0f} MB/s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--facts-an-entity", type=int, default=100)
    parser.add_argument("--features", type=int, nargs="*", default=[1, 10, 100, 400])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="where the data goes for the while")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        path = Path(folder) / "sales.csv"
        more = write_facts(path, options.rows, options.rows // options.facts_an_entity)
        print(f"{options.rows} facts in {path.stat().st_size / 1e6:.0f} MB", flush=True)
        throughput(path, options.features, options.repeats)
        compare(path, more, options.peers, options.repeats)


if __name__ == "__main__":
    main()

"""Loads data into each engine and times queries there. Runs in a process of its own."""

from __future__ import annotations

import contextlib
import runpy
import string
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from harness import Dataset, Query, Store

SUITES = Path(__file__).with_name("suites")


def queries_of(suite: str) -> list[Query]:
    return runpy.run_path(str(SUITES / f"{suite}.py"))["QUERIES"]


class Icefold:
    def __init__(self, threads: int) -> None:
        import icefold

        self.con = icefold.connect(cache=False, threads=threads)
        icefold.set_backend(self.con)

    def load(self, name: str, path: Path, how: str) -> Any:
        if how == "arrow":
            return self.con.memtable(pq.read_table(path)).collect()
        return getattr(self.con, f"read_{how}")(path).collect()

    def run(self, query: Query, inputs: dict[str, Any]) -> Any:
        result = query.icefold(**inputs)
        return result if query.output else result.as_table().collect()


class DuckDB:
    def __init__(self, threads: int) -> None:
        self.con = duckdb.connect(config={"threads": threads})
        self.con.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        self.con.execute("SET enable_external_file_cache = false")

    def load(self, name: str, path: Path, how: str) -> Any:
        reader = "read_csv" if how == "csv" else "read_parquet"
        self.con.execute(f'CREATE TABLE "{name}" AS FROM {reader}(?)', [str(path)])
        return name

    def run(self, query: Query, inputs: dict[str, Any]) -> Any:
        quoted = {name: "'" + text.replace("'", "''") + "'" for name, text in inputs.items()}
        sql = string.Template(query.duckdb or "").safe_substitute(quoted)
        result = self.con.sql(sql)
        return result if query.output else result.to_arrow_table()


class Polars:
    """Its threads are set by POLARS_MAX_THREADS, before this process starts."""

    def __init__(self, engine: str) -> None:
        self.engine = engine

    def load(self, name: str, path: Path, how: str) -> Any:
        frame = pl.read_csv(path, try_parse_dates=True) if how == "csv" else pl.read_parquet(path)
        return frame.rechunk().lazy()

    def run(self, query: Query, inputs: dict[str, Any]) -> Any:
        result = query.polars(**inputs)
        return result.collect(engine=self.engine) if isinstance(result, pl.LazyFrame) else result


@dataclass(frozen=True)
class Job:
    """Some queries of one suite that have the same inputs, for one engine."""

    engine: str
    suite: str
    queries: list[str]
    store: Store
    load: str
    threads: int
    repeats: int


def source_of(dataset: Dataset, store: Store, load: str) -> Path:
    return (dataset.csv if load == "csv" else dataset.parquet).path(store)


def _kilobytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0])


def _written(path: str, form: str) -> pa.Table:
    reader = {"csv": "read_csv", "jsonl": "read_json", "parquet": "read_parquet"}[form]
    with duckdb.connect() as con:
        table = con.sql(f"FROM {reader}(?)", params=[path]).to_arrow_table()
    Path(path).unlink()
    # In JSON, DuckDB leaves as text a column of times whose fractions differ in length.
    for i, field in enumerate(table.schema):
        if form == "jsonl" and field.type == pa.string():
            with contextlib.suppress(pa.ArrowInvalid):
                table = table.set_column(i, field.name, table[i].cast(pa.timestamp("us")))
    return table


def _measure(engine: Any, query: Query, inputs: dict[str, Any], repeats: int) -> tuple[float, Any]:
    """The best time, and the last answer."""
    times, result = [], None
    # A run of several seconds has little noise, so it is not repeated.
    while len(times) < repeats and sum(times) < 3:
        del result
        start = time.perf_counter()
        result = engine.run(query, inputs)
        times.append(time.perf_counter() - start)
    return min(times), result


def work(job: Job, answers: Path, results: Any) -> None:
    """Sends `(query, seconds, peak bytes)` or `(query, error text)` for each query."""
    queries = [query for query in queries_of(job.suite) if query.name in job.queries]
    peers = {"icefold": Icefold, "duckdb": DuckDB}
    engine = peers[job.engine](job.threads) if job.engine in peers else Polars(job.engine[7:])
    idle = _kilobytes("VmRSS")
    inputs = {
        name: engine.load(name, source_of(data, job.store, job.load), job.load)
        if isinstance(data, Dataset)
        else str(data.path(job.store))
        for name, data in queries[0].inputs.items()
    }
    for query in queries:
        out = {"out": str(answers / f"written.{query.output}")} if query.output else {}
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        try:
            seconds, result = _measure(engine, query, inputs | out, job.repeats)
            peak = (_kilobytes("VmHWM") - idle) * 1024
            answer = _written(out["out"], query.output) if query.output else pa.table(result)
        except (Exception, pl.exceptions.PanicException) as error:  # noqa: BLE001 - reported
            results.send((query.name, f"{type(error).__name__}: {error}"))
            continue
        with pa.ipc.new_file(answers / f"{query.name}.{job.engine}", answer.schema) as file:
            file.write_table(answer)
        del answer, result
        results.send((query.name, seconds, peak))

"""Loads data into each engine and times queries there. Runs in a process of its own."""

from __future__ import annotations

import contextlib
import os
import runpy
import string
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from harness import Dataset, Query, Store

SUITES = Path(__file__).with_name("suites")
# DataFusion and chDB get SQL that was not written for them, and must not exhaust the machine on it.
GUEST_MEMORY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 3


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


def _quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def _sql_of(query: Query, inputs: dict[str, Any], spell: Callable[[str], str] = _quoted) -> str:
    paths = {name: spell(text) for name, text in inputs.items()}
    return string.Template(query.duckdb or "").safe_substitute(paths)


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
        result = self.con.sql(_sql_of(query, inputs))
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


class DataFusion:
    def __init__(self, threads: int) -> None:
        import datafusion

        settings = datafusion.SessionConfig().with_target_partitions(threads)
        runtime = datafusion.RuntimeEnvBuilder().with_greedy_memory_pool(GUEST_MEMORY)
        runtime = runtime.with_disk_manager_disabled()
        self.con = datafusion.SessionContext(settings, runtime).enable_url_table()
        self.threads = threads

    def load(self, name: str, path: Path, how: str) -> Any:
        rows = getattr(self.con, f"read_{'csv' if how == 'csv' else 'parquet'}")(str(path))
        batches = rows.to_arrow_table().combine_chunks().to_batches(8192)
        share = -(-len(batches) // self.threads)
        parts = [batches[start : start + share] for start in range(0, len(batches), share)]
        self.con.register_record_batches(name, parts)
        return name

    def run(self, query: Query, inputs: dict[str, Any]) -> Any:
        return self.con.sql(_sql_of(query, inputs)).to_arrow_table()


class ChDB:
    def __init__(self, threads: int) -> None:
        import chdb.session

        self.con = chdb.session.Session()
        self.con.query(f"SET max_threads = {threads}, join_use_nulls = 1, max_execution_time = 20")
        self.con.query(f"SET max_memory_usage = {GUEST_MEMORY}")
        self.con.query("SET output_format_arrow_compression_method = 'none'")

    def load(self, name: str, path: Path, how: str) -> Any:
        self.con.query(
            f"CREATE TABLE {name} ENGINE = Memory AS SELECT * FROM file({_quoted(path)})"
        )
        return name

    def run(self, query: Query, inputs: dict[str, Any]) -> Any:
        sql = _sql_of(query, inputs, lambda path: f"file({_quoted(path)})")
        if sql.startswith("FROM"):
            sql = f"SELECT * {sql}"
        return pa.ipc.open_file(self.con.query(sql, "Arrow").bytes()).read_all()


ENGINES = {"icefold": Icefold, "duckdb": DuckDB, "datafusion": DataFusion, "chdb": ChDB}
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


@dataclass(frozen=True)
class Job:
    """Some queries of one suite that have the same inputs, for one engine."""

    engine: str
    suite: str
    queries: dict[str, float]  # the seconds after which each is not repeated
    store: Store
    load: str
    threads: int
    repeats: int
    clock: str
    gives_answers: bool


def source_of(dataset: Dataset, store: Store, load: str) -> Path:
    return (dataset.csv if load == "csv" else dataset.parquet).path(store)


def _kilobytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0])


def _written(path: str, form: str) -> pa.Table:
    reader = {"csv": "read_csv", "jsonl": "read_json", "parquet": "read_parquet"}[form]
    with duckdb.connect() as con:
        table = con.sql(f"FROM {reader}(?)", params=[path]).to_arrow_table()
    # In JSON, DuckDB leaves as text a column of times whose fractions differ in length.
    for i, field in enumerate(table.schema):
        if form == "jsonl" and field.type == pa.string():
            with contextlib.suppress(pa.ArrowInvalid):
                table = table.set_column(i, field.name, table[i].cast(pa.timestamp("us")))
    return table


def _measure(engine: Any, query: Query, inputs: dict[str, Any], job: Job) -> tuple[float, Any]:
    """The best time, and the last answer."""
    times, result, clock = [], None, CLOCKS[job.clock]
    while len(times) < job.repeats and sum(times) < job.queries[query.name]:
        del result
        start = clock()
        result = engine.run(query, inputs)
        times.append(clock() - start)
    return min(times), result


def _save(answer: pa.Table, path: Path) -> None:
    # Each batch of string views would be written with all the text that it shares with others.
    fields = (
        f.with_type(pa.large_string()) if f.type == pa.string_view() else f for f in answer.schema
    )
    answer = answer.cast(pa.schema(fields))
    with pa.ipc.new_file(path, answer.schema) as file:
        file.write_table(answer)


def work(job: Job, scratch: Path, parent: Any) -> None:
    """Sends `(seconds, peak bytes)` or an error's text for each query, and waits for a reply."""
    queries = [query for query in queries_of(job.suite) if query.name in job.queries]
    engine = ENGINES[job.engine](job.threads) if job.engine in ENGINES else Polars(job.engine[7:])
    idle = _kilobytes("VmRSS")
    inputs = {
        name: engine.load(name, source_of(data, job.store, job.load), job.load)
        if isinstance(data, Dataset)
        else str(data.path(job.store))
        for name, data in queries[0].inputs.items()
    }
    for query in queries:
        out = {"out": str(scratch / f"written.{query.output}")} if query.output else {}
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        try:
            seconds, result = _measure(engine, query, inputs | out, job)
            peak = (_kilobytes("VmHWM") - idle) * 1024
            if job.gives_answers:
                result = _written(out["out"], query.output) if query.output else pa.table(result)
                _save(result, scratch / "answer")
            del result
            parent.send((seconds, peak))
        except (Exception, pl.exceptions.PanicException) as error:  # noqa: BLE001 - reported
            parent.send(f"{type(error).__name__}: {error}")
        if out:
            Path(out["out"]).unlink(missing_ok=True)
        parent.recv()

"""What libicefold does on Spark's executors. Each function here is given to `mapInArrow`."""

from __future__ import annotations

import functools
import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ... import _api, _arrow, _plans
from ..._connection import Connection, connect
from ..._errors import UnsupportedError
from ..._table import Table
from ..parts import Part

Batches = Iterator[Any]

# Rows that need no others are run in pieces of this size. A partition of groups that outgrows the
# second size goes to temporary files, since it must be run whole.
_PIECE_BYTES = 16 << 20
_HELD_BYTES = 256 << 20
_BATCH_ROWS = 1 << 16

ROWS_PER_FILE = 1 << 40
"""A row's position is its file's number times this, plus its place in the file."""


@functools.cache
def _connection() -> Connection:
    """Spark gives a task one core, and says so in this variable if it is more."""
    return connect(cache=False, threads=int(os.environ.get("OMP_NUM_THREADS") or 1))


def _pieces(batches: Iterable[Any], size: int) -> Iterator[Table]:
    pyarrow, held, length = _arrow.require("pyarrow"), [], 0
    for batch in batches:
        held.append(batch)
        length += batch.get_total_buffer_size()
        if length >= size:
            yield _connection().memtable(pyarrow.Table.from_batches(held))
            held, length = [], 0
    if held:
        yield _connection().memtable(pyarrow.Table.from_batches(held))


def _all_rows(batches: Iterable[Any], folder: str) -> Table | None:
    paths: list[str] = []
    last = None
    for piece in _pieces(batches, _HELD_BYTES // 2):
        if last is not None:
            paths.append(os.path.join(folder, f"{len(paths):08}.parquet"))
            last.to_parquet(paths[-1], compression="lz4")
        last = piece
    if last is None or not paths:
        return last
    return _connection().read_parquet(paths, hive_partitioning=False).union(last)


def _sent(table: Table, schema: Any) -> Batches:
    for batch in table.to_pyarrow_batches(chunk_size=_BATCH_ROWS):
        yield batch.cast(schema)


def run_part(part: Part, marker: str | None, schema: Any, batches: Batches) -> Batches:
    """Runs a part over a partition. The rows in which `marker` is false only made it exist."""
    if part.keys is None:
        for piece in _pieces(batches, _PIECE_BYTES):
            yield from _sent(part.over(piece).collect(), schema)
        return
    with tempfile.TemporaryDirectory(prefix="icefold-") as folder:
        if (rows := _all_rows(batches, folder)) is not None:
            result = part.over(rows.filter(marker).drop(marker) if marker else rows)
            yield from _sent(result.collect(), schema)


def _opened(reader: Mapping[str, Any]) -> Table:
    chain = {"icefold_chain": 1, "sources": [{"reader": reader}], "steps": [{"source": 0}]}
    return _plans.read(_connection(), json.dumps(chain, ensure_ascii=False))


def settle_types(reader: Mapping[str, Any], batches: Batches) -> Batches:
    """Reads files whole, and gives one row: the types of their columns, as JSON."""
    pyarrow, table = _arrow.require("pyarrow"), _opened(reader)
    pyarrow.RecordBatchReader.from_stream(table).close()
    types = {name: str(kind) for name, kind in table.schema().items()}
    for _ in batches:
        yield pyarrow.record_batch({"types": [json.dumps(types)]})


def _one_of_many(reader: Mapping[str, Any], path: str, types: Mapping[str, str]) -> Table:
    """One file of several, with the columns and types that all of them have together."""
    is_partitioned = any(f"/{name}=" in path for name in types)
    reader = {"hive_partitioning": is_partitioned, **reader, "paths": [path]}
    table = _opened(reader)
    _arrow.require("pyarrow").RecordBatchReader.from_stream(table).close()
    found = {name: str(kind) for name, kind in table.schema().items()}
    others = {
        name: kind
        for name, kind in types.items()
        if found.get(name, kind) not in {kind, "null"} and f"/{name}=" not in path
    }
    if others and reader["format"] == "csv":
        table = _opened({**reader, "types": {**reader.get("types", {}), **others}})
    for name in (name for name, kind in others.items() if kind == "string"):
        if reader["format"] != "csv":
            raise UnsupportedError(f'column "{name}" is {found[name]} in {path} and text elsewhere')
    columns = {
        n: table[n].cast(kind) if n in found else _api.null(kind) for n, kind in types.items()
    }
    return table.mutate(columns) if columns else table


def read_files(
    reader: Mapping[str, Any],
    paths: Sequence[str],
    types: Mapping[str, str],
    carriers: Mapping[str, str],
    schema: Any,
    batches: Batches,
) -> Batches:
    """Reads the files whose numbers come in, as the columns of `types` and then a position."""
    for number in (number for batch in batches for number in batch.column(0).to_pylist()):
        table = _one_of_many(reader, paths[number], types) if len(paths) > 1 else _opened(reader)
        columns = [*(table[name] for name in types), _api.row_number() + number * ROWS_PER_FILE]
        yield from _sent(
            table.select(dict(zip(carriers, columns, strict=True))).cast(carriers), schema
        )

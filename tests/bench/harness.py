"""What a suite is made of. A suite is a file in suites/ with a list of `Query` called QUERIES."""

from __future__ import annotations

import os
import shutil
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


@dataclass(frozen=True)
class Store:
    """Where data is kept, and how large it is."""

    folder: Path
    rows: int
    seed: int

    def random(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])


@dataclass(frozen=True)
class File:
    """A file or a folder that `write(path, store)` makes once. A query gets its path."""

    name: str
    write: Callable[[Path, Store], object]

    def path(self, store: Store) -> Path:
        target = store.folder / f"{store.rows}-{store.seed}" / self.name
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f".{os.getpid()}.{self.name}")
            self.write(draft, store)
            if target.is_dir():  # another run made it meanwhile
                shutil.rmtree(draft)
            else:
                draft.replace(target)
        return target


@dataclass(frozen=True)
class Dataset:
    """A table that `make(rows, random)` gives. A query gets it in memory, loaded untimed."""

    name: str
    make: Callable[[int, np.random.Generator], pa.Table]

    @property
    def parquet(self) -> File:
        def write(path: Path, store: Store) -> None:
            table = self.make(store.rows, store.random(self.name))
            pq.write_table(table, path, row_group_size=122_880, store_schema=False)

        return File(f"{self.name}.parquet", write)

    @property
    def csv(self) -> File:
        def write(path: Path, store: Store) -> None:
            self.frame(store).write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S%.f")

        return File(f"{self.name}.csv", write)

    @property
    def jsonl(self) -> File:
        return File(f"{self.name}.jsonl", lambda path, store: self.frame(store).write_ndjson(path))

    def frame(self, store: Store) -> pl.DataFrame:
        return pl.read_parquet(self.parquet.path(store))


@dataclass(frozen=True)
class Query:
    """One question, as the users of each engine would write it.

    The functions take `inputs` by keyword and give a lazy table. In SQL a dataset is a table of
    that name, and `$name` is a file's quoted path. Answers are compared by column position.

    With `output` ("csv", "jsonl" or "parquet") each engine also gets `out`, a path to write to,
    and the file is the answer. A peer that cannot express the query is None.
    """

    name: str
    inputs: Mapping[str, Dataset | File]
    icefold: Callable[..., Any]
    duckdb: str | None
    polars: Callable[..., Any] | None
    ordered: bool = False
    output: str | None = None

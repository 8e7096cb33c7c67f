"""Files that one of Icefold's readers opened, which must read on Spark as they do embedded."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from pyarrow import parquet
from pyspark.sql.pandas.types import from_arrow_schema

from ... import _plans
from ..._table import Table
from ...expr.datatypes import spelled
from ..checked import Checked, types_of
from ..connection import Query, Source, Types, arrow_schema
from ..parts import Key
from ..rows import INT64, Rows, fresh_names
from . import sources, stamps

if TYPE_CHECKING:
    from .connection import SparkConnection, SparkQuery

# Hadoop takes such a path as it is, and does not hide its file.
_PLAIN_PATH = re.compile(r"/([\w.=+-]+/)*[^\W_][\w.+-]*", re.ASCII)
_PARTITIONED = re.compile(r"([^=]*)((?:/[^\W_]\w*=(?!NULL/)[^/=]+)+)/[^/]+")
_TYPES_SPARK_LACKS = re.compile(r"\b(time|interval|null)\b(?!:)|timestamp\([^)]*9\)")
_ANNOTATIONS = frozenset("NONE STRING INT DATE DECIMAL TIMESTAMP".split())


def _columns_agree(paths: Sequence[str], keys: Sequence[str]) -> bool:
    """Whether each column is stored in one way that Spark knows, and none is also a partition."""
    stored: dict[str, tuple[str, ...]] = {}
    for path in paths:
        for column in parquet.read_metadata(path).schema:
            annotation = column.logical_type
            form = column.path, column.physical_type, str(annotation)
            if annotation.type not in _ANNOTATIONS or column.path in keys:
                return False
            if stored.setdefault(column.path.lower(), form) != form:
                return False
    return True


def _partitions(paths: Sequence[str]) -> tuple[str, tuple[str, ...]] | None:
    """The folder above the `key=value` folders, and their keys, if all paths have the same."""
    found = {
        match and (match[1] or "/", tuple(re.findall(r"/(\w+)=", match[2])))
        for match in map(_PARTITIONED.fullmatch, paths)
    }
    return found.pop() if len(found) == 1 else None


class Opened(Source):
    """Spark reads Parquet if it would give the same rows. Otherwise Icefold's reader runs on the
    executors, in a task for each file."""

    def __init__(self, connection: SparkConnection, leaf: Table) -> None:
        self._connection, self._chain = connection, _plans.write(leaf).text
        self._reader = json.loads(self._chain)["sources"][0]["reader"]
        described, self._listing = self._look()
        self._paths, self.types = described["files"], types_of(described)
        if self._reader["format"] != "parquet":  # so far its types are a guess
            found = connection.remembered(self._reader, self._listing, self._settle_types)
            self.types = {name: spelled(kind) for name, kind in json.loads(found).items()}

    def _settle_types(self) -> str:
        one = self._connection.session.range(1, numPartitions=1)
        task = self._connection.on_executors("settle_types", self._reader)
        return str(one.mapInArrow(task, "types string").collect()[0][0])

    def _look(self) -> tuple[dict[str, Any], list[stamps.File] | None]:
        described = Checked(_plans.read(self._connection._local, self._chain)).sources[0]
        is_local = all(path.startswith("/") for path in described["files"])
        return described, list(map(stamps.local_file, described["files"])) if is_local else None

    def _read_by_spark(self) -> Any:
        """The files as a DataFrame, or None if Spark would read them otherwise."""
        paths, reader, connection = self._paths, self._reader, self._connection
        if reader["format"] != "parquet" or not all(map(_PLAIN_PATH.fullmatch, paths)):
            return None
        types = {n: kind for n, kind in self.types.items() if n != reader.get("filename_column")}
        if paths != sorted(set(paths)) or _TYPES_SPARK_LACKS.search(
            " ".join(map(str, types.values()))
        ):
            return None
        options, keys = {}, cast("Sequence[str]", ())
        if reader.get("hive_partitioning") is not False and "=" in "".join(paths):
            if (partitions := _partitions(paths)) is None:
                return None
            options["basePath"], keys = f"file:{partitions[0]}", partitions[1]
        if any(types[key].is_timestamp() for key in keys) or not _columns_agree(paths, keys):
            return None
        carriers = {name: connection.dialect.carrier(kind) for name, kind in types.items()}
        load = connection.session.read.schema(from_arrow_schema(arrow_schema(carriers)))
        frame = load.options(**options).parquet(*(f"file:{path}" for path in paths))
        return sources.with_file_names(frame, reader.get("filename_column"))

    def stamp(self, stamper: stamps.Stamper) -> str | None:
        stamp = stamper.stamp(self._listing)
        return stamp and repr((self._reader, stamp))

    def is_unchanged(self) -> bool:
        return self._look()[1] == self._listing

    def scan(self, query: Query, types: Types, ordered: bool) -> Rows:
        if (frame := self._read_by_spark()) is not None:
            source = sources.Frame(self._connection, frame, types=self.types)
            return source.scan(query, types, ordered)
        *names, position = fresh_names([*types, "position"])
        kinds = dict(zip([*names, position], [*types.values(), INT64], strict=True))
        carriers = {name: str(query.dialect.carrier(kind)) for name, kind in kinds.items()}
        wanted = {name: str(kind) for name, kind in types.items()}
        count = len(self._paths)
        numbers = self._connection.session.range(count, numPartitions=min(count, 10_000))
        relation = cast("SparkQuery", query).mapped(
            numbers, carriers, "read_files", self._reader, self._paths, wanted, carriers
        )
        return Rows(relation, kinds, names, [Key(position)] if ordered else [])

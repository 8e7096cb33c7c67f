"""The tables that Spark reads: files in any format, its catalogue, and any DataFrame."""

from __future__ import annotations

import hashlib
import inspect
import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from pyspark.errors import AnalysisException
from pyspark.sql import functions
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType, YearMonthIntervalType

from ...expr.datatypes import DataType, spelled
from .. import translation
from ..connection import Origin, Query, Source, Types
from ..dialects import ibis, ibis_type
from ..parts import Key
from ..rows import INT64, Rows, fresh_names
from . import stamps

if TYPE_CHECKING:
    from .connection import SparkConnection, SparkQuery

# The formats whose rows depend on nothing but their options and the files under their paths.
_FILE_FORMATS = frozenset("parquet orc csv json text avro xml".split())
_STRING = spelled("string")


def arrow_schema_of(struct: StructType) -> Any:
    """The Arrow schema in which Spark sends and takes such rows. Its first 4.x takes no zone."""
    zone: Any = (
        {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_schema).parameters else {}
    )
    return to_arrow_schema(struct, **zone)


def _types_of(connection: SparkConnection, struct: StructType) -> Types:
    """Icefold's types for Spark's. Spark gives its intervals of months no Arrow type."""
    others = [field for field in struct if not isinstance(field.dataType, YearMonthIntervalType)]
    known = connection._local.memtable(arrow_schema_of(StructType(others)).empty_table()).schema()
    return {name: known.get(name, spelled("interval('M')")) for name in struct.names}


def _file_metadata(frame: Any) -> Any:
    """The column that only a scan of files has, or None."""
    if hasattr(frame, "_jdf"):  # asking for it in vain would put an error in Spark's log
        hidden = frame._jdf.queryExecution().analyzed().metadataOutput()
        if "_metadata" not in hidden.toString():
            return None
    try:
        metadata = frame.metadataColumn("_metadata")
        return metadata if "file_path" in frame.select(metadata).schema[0].dataType.names else None
    except AnalysisException:
        return None


class Frame(Source):
    """A DataFrame.

    Args:
        files: Gives the files that its rows come from, as they are now, if that is all they do.
        description: With those files, decides the rows.
        types: Those of its columns to Icefold, if they are known.
    """

    def __init__(
        self,
        connection: SparkConnection,
        frame: Any,
        description: object = None,
        files: Callable[[], list[stamps.File] | None] = lambda: None,
        listing: list[stamps.File] | None = None,
        types: Types | None = None,
    ) -> None:
        self._frame, self._description = frame, description
        self._files, self._listing = files, listing
        self.types = _types_of(connection, frame.schema) if types is None else types

    def stamp(self, stamper: stamps.Stamper) -> str | None:
        stamp = stamper.stamp(self._listing)
        return stamp and repr((self._description, stamp))

    def is_unchanged(self) -> bool:
        return self._files() == self._listing

    def _positions(self) -> tuple[dict[str, tuple[Any, Any]], bool]:
        """Columns that give the files' order, since Spark takes the largest first, and whether
        they give all of it."""
        if (metadata := _file_metadata(self._frame)) is None:
            return {}, False
        fields = self._frame.select(metadata).schema[0].dataType.names
        place = "row_index" if "row_index" in fields else "file_block_start"
        columns = {"file": (metadata["file_path"], _STRING), "place": (metadata[place], INT64)}
        if len(self._frame.inputFiles()) == 1:
            del columns["file"]
        return columns, place == "row_index"

    def _column(self, name: str, kind: DataType) -> Any:
        column = self._frame["`" + name.replace("`", "``") + "`"]
        if not kind.is_floating():
            return column
        # Spark would skip parts of a file by their largest value, which writers take without NaN.
        return column * functions.lit(1).cast("float" if kind.is_float32() else "double")

    def scan(self, query: Query, types: Types, ordered: bool) -> Rows:
        positions, is_whole = self._positions() if ordered else ({}, False)
        names = fresh_names([*types, *positions])
        columns = [*map(self._column, types, types.values()), *(c for c, _ in positions.values())]
        kinds = [*types.values(), *(kind for _, kind in positions.values())]
        frame = self._frame.select(*(c.alias(name) for c, name in zip(columns, names, strict=True)))
        stored = dict(zip(names, kinds, strict=True))
        schema = {name: ibis_type(kind) for name, kind in stored.items()} or {"one": "int64"}
        view = cast("SparkQuery", query).view(frame, ibis.schema(schema))
        rows = translation.entered(query.dialect, view.to_expr(), stored)
        order = [Key(name) for name in names[len(types) :]]
        return rows.but(
            columns=names[: len(types)], order=order, unnumbered=ordered and not is_whole
        )


def with_file_names(frame: Any, column: str | None) -> Any:
    """A scan of files, with each row's path if a column is named for it."""
    if not column:
        return frame
    uri = frame.metadataColumn("_metadata")["file_path"]
    path = functions.url_decode(functions.replace(uri, *map(functions.lit, ("+", "%2B"))))
    return frame.withColumn(column, functions.regexp_replace(path, "^file:(//)?", ""))


class OfFrame(Origin):
    """A user's DataFrame. What its rows depend on is not known, so they have no stamp."""

    def __init__(self, connection: SparkConnection, frame: Any) -> None:
        self._source = Frame(connection, frame)

    def look(self, connection: Any) -> Source:
        return self._source


class OfCatalogue(Origin):
    """A table or a view by its name."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.path = (name,) if "`" in name else tuple(name.split("."))

    def look(self, connection: SparkConnection) -> Source:
        session = connection.session
        relation = _file_relation(session.table(self._name))
        if relation is None:
            return Frame(connection, session.table(self._name))

        def files() -> list[stamps.File] | None:
            # Spark keeps a table's list of files, which would hide one that was added.
            session._jsparkSession.sessionState().catalog().refreshTable(
                session._jsparkSession.sessionState().sqlParser().parseTableIdentifier(self._name)
            )
            uris = map(session._jvm.java.net.URI, session.table(self._name).inputFiles())
            paths = (session._jvm.org.apache.hadoop.fs.Path(uri).toString() for uri in uris)
            return stamps.listed(session, map(_without_glob, paths), {})

        listing, frame = files(), session.table(self._name)
        partitions = _partitions(session, _file_relation(frame))
        facts = (relation.fileFormat().shortName(), relation.options().toString(), partitions)
        return Frame(connection, frame, (self._name, facts, frame.schema.json()), files, listing)


def _partitions(session: Any, relation: Any) -> list[tuple[str, str]]:
    """Each partition's folder and values, which the catalogue may change while the files stay."""
    if relation.partitionSchema().isEmpty():
        return []
    no_filters, found = session._jvm.PythonUtils.toSeq([]), []
    partitions = relation.location().listFiles(no_filters, no_filters).iterator()
    while partitions.hasNext():
        if not (partition := partitions.next()).files().isEmpty():
            path = partition.files().head().getPath().getParent()
            found.append((path.toString(), partition.values().toString()))
    return sorted(found)


def _without_glob(path: str) -> str:
    return "".join(f"\\{letter}" if letter in "\\*?[]{}" else letter for letter in path)


def _file_relation(frame: Any) -> Any:
    """The HadoopFsRelation of a table that is nothing but files, else None. A view is more."""
    if not hasattr(frame, "_jdf"):
        return None
    plan = frame._jdf.queryExecution().analyzed()
    while plan.nodeName() == "SubqueryAlias":
        plan = plan.child()
    relation = plan.relation() if plan.nodeName() == "LogicalRelation" else None
    if relation is None or relation.getClass().getSimpleName() != "HadoopFsRelation":
        return None
    name = relation.fileFormat().getClass().getSimpleName().removesuffix("FileFormat")
    return relation if name.lower() in _FILE_FORMATS else None


class OfFormat(Origin):
    """What `spark.read.format(...).load(...)` gives.

    Args:
        as_icefold: Options of `read_parquet`, if the files are to be found by Icefold's rules.
    """

    def __init__(
        self,
        form: str,
        paths: Sequence[str],
        schema: Any,
        options: Mapping[str, str],
        as_icefold: Mapping[str, Any] | None = None,
    ) -> None:
        self._form, self._paths, self._schema = form, list(paths), schema
        self._options, self._as_icefold = dict(options), as_icefold
        # Options may hold a password, so a plan shows only their digest.
        digest = hashlib.sha256(repr((paths, schema, options, as_icefold)).encode()).hexdigest()
        self.label = f"{form} {' '.join(self._paths[:1])} {digest:.16}"
        if len(paths) == 1:
            stem = os.path.basename(paths[0].rstrip("/")).partition(".")[0]
            self.path = (stem,) if stem.isidentifier() else ()

    def look(self, connection: SparkConnection) -> Source:
        session, options = connection.session, dict(self._options)

        def files() -> list[stamps.File] | None:
            has_more = any("path" in key.lower() and key != "pathGlobFilter" for key in options)
            is_files = self._form.lower() in _FILE_FORMATS and not has_more
            return stamps.listed(session, self._paths, self._options) if is_files else None

        listing = files()
        if self._as_icefold is not None:
            # Spark looks into a folder's folders either for partitions or not at all.
            partitioned = self._as_icefold["hive_partitioning"]
            if partitioned is None:
                partitioned = any("=" in os.path.dirname(f.uri) for f in listing or ())
            if not partitioned and listing is not None:
                options["recursiveFileLookup"] = "true"
        description = (self._form, self._paths, sorted(options.items()), str(self._schema))

        def load(schema: Any) -> Any:
            reader = session.read.format(self._form).options(**options)
            return (reader if schema is None else reader.schema(schema)).load(self._paths or None)

        schema = self._schema
        if schema is None and listing:  # inferring it would run a job
            found = connection.remembered(description, listing, lambda: load(None).schema.json())
            schema = StructType.fromJson(json.loads(found))
        frame = load(schema)
        frame = with_file_names(frame, (self._as_icefold or {}).get("filename"))
        return Frame(connection, frame, (description, self._as_icefold), files, listing)

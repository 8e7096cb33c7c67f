"""Icefold: an embeddable dataframe engine for data that keeps changing, with ibis's API.

import icefold
from icefold import _

trips = icefold.read_csv("trips.csv")
trips.filter(_.km > 2.5).group_by("city").agg(fare=_.fare.mean()).to_pandas()
"""

import math as _math
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import duckdb, pyspark, selectors, udf
from ._api import (
    and_,
    array,
    asc,
    cases,
    coalesce,
    cume_dist,
    date,
    dense_rank,
    desc,
    difference,
    greatest,
    ifelse,
    infer_dtype,
    infer_schema,
    intersect,
    interval,
    least,
    literal,
    map,
    memtable,
    now,
    ntile,
    null,
    or_,
    percent_rank,
    random,
    range,
    rank,
    read_csv,
    read_json,
    read_parquet,
    row_number,
    struct,
    time,
    timestamp,
    to_sql,
    today,
    union,
    uuid,
)
from ._changes import Batch
from ._connection import CacheInfo, Connection, RunStats, connect, get_backend, set_backend
from ._deferred import Deferred, _
from ._drawing import PlanDrawing
from ._errors import (
    CancelledError,
    ComputeError,
    Error,
    FileError,
    InvalidError,
    MalformedFileError,
    MissingMethodError,
    OutOfMemoryError,
    UnknownColumnError,
    UnsupportedError,
    WrongTypeError,
)
from ._grouped import GroupedTable
from ._images import Build, Image, Images
from ._library import lib as _lib
from ._live import LiveView, Watch
from ._results import Expr, options
from ._schema import Schema, schema
from ._signed import SignedTable, signed
from ._table import Table
from ._value import Column, Scalar, Value
from ._window import (
    Window,
    cumulative_window,
    following,
    preceding,
    range_window,
    rows_window,
    trailing_range_window,
    trailing_window,
    window,
)
from .expr import types as ir
from .expr.datatypes import DataType, dtype

__version__: str = _lib.ice_version().decode()

IbisError, BaseBackend, deferred = Error, Connection, _
e, pi = literal(_math.e), literal(_math.pi)
aggregate, join, cross_join = Table.aggregate, Table.join, Table.cross_join

__all__ = [
    "BaseBackend",
    "Batch",
    "Build",
    "CacheInfo",
    "CancelledError",
    "Column",
    "ComputeError",
    "Connection",
    "DataType",
    "Deferred",
    "Error",
    "Expr",
    "FileError",
    "GroupedTable",
    "IbisError",
    "Image",
    "Images",
    "InvalidError",
    "LiveView",
    "MalformedFileError",
    "MissingMethodError",
    "OutOfMemoryError",
    "PlanDrawing",
    "RunStats",
    "Scalar",
    "Schema",
    "SignedTable",
    "Table",
    "UnknownColumnError",
    "UnsupportedError",
    "Value",
    "Watch",
    "Window",
    "WrongTypeError",
    "_",
    "aggregate",
    "and_",
    "array",
    "asc",
    "cases",
    "coalesce",
    "connect",
    "cross_join",
    "cume_dist",
    "cumulative_window",
    "date",
    "deferred",
    "dense_rank",
    "desc",
    "difference",
    "dtype",
    "duckdb",
    "e",
    "following",
    "get_backend",
    "greatest",
    "ifelse",
    "infer_dtype",
    "infer_schema",
    "intersect",
    "interval",
    "ir",
    "join",
    "least",
    "literal",
    "map",
    "memtable",
    "now",
    "ntile",
    "null",
    "options",
    "or_",
    "percent_rank",
    "pi",
    "preceding",
    "pyspark",
    "random",
    "range",
    "range_window",
    "rank",
    "read_csv",
    "read_json",
    "read_parquet",
    "row_number",
    "rows_window",
    "schema",
    "selectors",
    "set_backend",
    "signed",
    "struct",
    "time",
    "timestamp",
    "to_sql",
    "today",
    "trailing_range_window",
    "trailing_window",
    "udf",
    "union",
    "uuid",
    "window",
]

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        missing = "IntoDtype IntoSchema api decompile examples param parse_sql read_delta table"
        missing += " util watermark"
        backends = "bigquery clickhouse datafusion mysql polars postgres snowflake sqlite"
        if name in f"{missing} {backends}".split():
            raise MissingMethodError.named(name)
        raise AttributeError(f"module 'icefold' has no attribute {name!r}")

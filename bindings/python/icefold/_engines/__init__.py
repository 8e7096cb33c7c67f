"""Running plans on other engines. Only these modules import ibis and PySpark.

`checked` reads a plan's checked form, `operators` and `joins` turn its nodes into an ibis
expression, and `rules` its terms. What a `dialect` cannot say becomes a `part`, which libicefold
runs. `connection` ties that to `backend`, for any ibis connection, or to `spark`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._expr import is_instance

if TYPE_CHECKING:
    from .._connection import Connection
    from .._library import Options


def open_connection(backend: Any, settings: Options) -> Connection:
    """A connection to a Spark session, or to one of ibis's backends."""
    if is_instance(backend, "ibis.backends.pyspark", "Backend"):
        backend = backend._session
    if is_instance(backend, "pyspark.sql", "SparkSession"):
        from .spark.connection import SparkConnection

        return SparkConnection(backend, settings)
    from .backend import BackendConnection

    return BackendConnection(backend, settings)

"""`icefold.pyspark.connect(spark)`: the same chains, run by Spark."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from . import _arrow, _connection
from ._errors import WrongTypeError

if TYPE_CHECKING:
    from ._engines.spark.connection import SparkConnection


def connect(
    session: Any = None, *, cache: bool | _connection.StrPath = True, **options: Any
) -> SparkConnection:
    """Opens a connection whose chains run on Spark.

    Args:
        session: A SparkSession. By default, the one that Spark's builder gives.
        cache: Whether results are stored on the driver and reused while their sources' stamps stay
            the same, or the folder to store them in.
        options: The other options of `icefold.connect`, for what Icefold does on the driver.
    """
    kind = _arrow.require("pyspark.sql", "pyspark").SparkSession
    session = kind.builder.getOrCreate() if session is None else session
    if not isinstance(session, kind):
        raise WrongTypeError(f"expected a SparkSession, not {type(session).__name__}")
    return cast("SparkConnection", _connection.connect(backend=session, cache=cache, **options))

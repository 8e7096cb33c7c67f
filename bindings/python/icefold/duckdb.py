"""`icefold.duckdb.connect()`, so that the first line of an ibis program needs no change."""

from __future__ import annotations

from typing import Any

from . import _connection
from ._errors import UnsupportedError


def connect(database: object = ":memory:", **config: Any) -> _connection.Connection:
    """Connects to the embedded engine, not to DuckDB. Takes the options of `icefold.connect`."""
    if str(database) not in {":memory:", ""}:
        raise UnsupportedError(f"Icefold cannot open the database file {database}")
    # Icefold has no extensions to load, so these already hold.
    for setting in ("autoinstall_known_extensions", "autoload_known_extensions"):
        config.pop(setting, None)
    for setting in config.keys() - {
        "cache",
        "cache_limit",
        "threads",
        "memory_limit",
        "temp_directory",
        "data_dir",
    }:
        raise UnsupportedError(f"Icefold does not have DuckDB's setting {setting}=")
    return _connection.connect(**config)

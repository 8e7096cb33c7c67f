"""Compares two engines' answers, by column position."""

from __future__ import annotations

from pathlib import Path

import polars as pl
import pyarrow as pa


def _read(path: Path) -> pl.DataFrame:
    table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    return pl.DataFrame(table.rename_columns([str(i) for i in range(table.num_columns)]))


def _common_type(a: pl.DataType, b: pl.DataType) -> pl.DataType:
    if a.is_numeric() and b.is_numeric():
        whole = (t.is_integer() or (t.is_decimal() and t.scale == 0) for t in (a, b))
        return pl.Int128() if all(whole) else pl.Float64()
    return pl.Datetime("us") if isinstance(b, pl.Datetime) else b


def _sorted(frame: pl.DataFrame) -> pl.DataFrame:
    """In an order that rounding errors do not disturb: by the exact columns, then the floats."""
    floats = [name for name, kind in frame.schema.items() if kind.is_float()]
    exact = [name for name in frame.columns if name not in floats]
    keys = [pl.struct(exact).hash()] if exact else []
    return frame.sort(*keys, *(pl.col(name).cast(pl.Float32) for name in floats), *floats)


def difference(got_path: Path, want_path: Path, ordered: bool) -> str | None:
    """What differs, or None."""
    got, want = _read(got_path), _read(want_path)
    if got.shape != want.shape:
        return f"{got.shape} rows and columns, not {want.shape}"
    types = {name: _common_type(got.schema[name], kind) for name, kind in want.schema.items()}
    got, want = got.cast(types, strict=False), want.cast(types, strict=False)
    if got.equals(want):
        return None
    if not ordered:
        got, want = _sorted(got), _sorted(want)
    for a, b in zip(got.iter_columns(), want.iter_columns(), strict=True):
        same = a.eq_missing(b)
        if a.dtype.is_float():
            same |= ((a - b).abs() <= 1e-9 * b.abs() + 1e-9).fill_null(False) & b.is_finite()
        if len(rows := (~same.fill_null(False)).arg_true()):
            return f"column {a.name}, {len(rows)} rows: {a[rows[0]]!r}, not {b[rows[0]]!r}"
    return None

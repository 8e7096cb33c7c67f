"""The forms of data in memory that `memtable` takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from . import _arrow
from ._errors import Error, InvalidError, WrongTypeError
from ._expr import is_instance, is_sequence


def as_arrow(data: Any) -> Any:
    """Another library's data, as an object with Arrow's capsules. Other data is left alone."""
    if is_instance(data, "pandas", "Series") or is_instance(data, "polars", "Series"):
        data = data.to_frame()
    if is_instance(data, "polars", "LazyFrame"):
        return data.collect()
    if is_instance(data, "pyarrow.dataset", "Dataset"):
        return data.to_table()
    if is_instance(data, "numpy", "ndarray"):
        data = _columns_of_array(data)
    is_frame = is_instance(data, "pandas", "DataFrame")
    if not (
        is_frame or (isinstance(data, Mapping) and any(map(_is_foreign_column, data.values())))
    ):
        return data
    pyarrow = _arrow.require("pyarrow")
    try:
        if is_frame:
            frame = data.rename(columns=lambda c: c if isinstance(c, str) else f"col{c}")
            return pyarrow.Table.from_pandas(frame, preserve_index=False)
        return pyarrow.table(dict(data))
    except Error:
        raise
    except (pyarrow.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise InvalidError(f"memtable: {'; '.join(map(str, error.args))}") from error


def _is_foreign_column(values: object) -> bool:
    kinds = ("__arrow_c_stream__", "__arrow_c_array__", "__array_interface__")
    return any(hasattr(values, kind) for kind in kinds)


def _columns_of_array(array: Any) -> dict[str, Any]:
    """The fields of a NumPy record array, or the columns of a matrix."""
    if array.dtype.names and array.ndim == 1:
        return {name: array[name] for name in array.dtype.names}
    if array.ndim not in {1, 2}:
        raise WrongTypeError(f"memtable cannot make a table of {array.ndim} dimensions")
    return {f"col{i}": column for i, column in enumerate([array] if array.ndim == 1 else array.T)}


def columns_of(data: Any, names: list[str] | None) -> dict[str, Sequence[Any]]:
    """The columns of a dict of lists, or of a list of rows."""
    if isinstance(data, Mapping):
        for name in (name for name, values in data.items() if not is_sequence(values)):
            raise WrongTypeError(f"memtable: column {name!r} must be a list of values")
        return {name: list(values) for name, values in data.items()}
    if not is_sequence(data):
        raise WrongTypeError(f"memtable cannot make a table of a {type(data).__name__}")
    rows = list(data)
    if not rows:
        return dict.fromkeys(names or (), ())
    if all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return {key: [row.get(key) for row in rows] for key in keys}
    cells = [tuple(row) if is_sequence(row) else (row,) for row in rows]
    if len(set(map(len, cells))) > 1:
        raise InvalidError("memtable: the rows have different lengths")
    labels = getattr(rows[0], "_fields", None) or [f"col{i}" for i in range(len(cells[0]))]
    if names is not None and len(names) == len(labels):
        labels = names
    return dict(zip(labels, zip(*cells, strict=True), strict=True))

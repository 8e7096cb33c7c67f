"""Computes expressions with Icefold and with ibis on DuckDB, and compares the columns."""

import ibis
import pyarrow as pa
import pytest

import icefold


def sometimes_null(draw, make, kind=None, rows=400):
    return pa.array([None if draw.random() < 0.1 else make() for _row in range(rows)], kind)


def column(data, source):
    """Icefold's values for one expression over `t`."""
    t = icefold.memtable(data)
    value = eval(source, {"ibis": icefold, "t": t, "_": icefold._})
    return t.select(x=value).to_pyarrow()["x"].to_pylist()


def _columns(library, t, sources):
    names = {"ibis": library, "t": t, "_": library._}
    values = {f"c{i}": eval(source, names) for i, source in enumerate(sources)}
    return t.select(**values).to_pyarrow()


def check_against_reference(data, sources):
    """Each line of `sources` is an expression over the table `t`."""
    sources = [line.strip() for line in sources.strip().splitlines()]
    wanted = _columns(ibis, ibis.memtable(data), sources)
    lazy = icefold.memtable(data)
    for table in (lazy, lazy.mutate(extra=1).collect()):
        got = _columns(icefold, table, sources)
        for source, mine, theirs in zip(sources, got.columns, wanted.columns, strict=True):
            for row, (a, b) in enumerate(zip(mine.to_pylist(), theirs.to_pylist(), strict=True)):
                if a != b and not (isinstance(b, float) and a == pytest.approx(b, nan_ok=True)):
                    inputs = data.slice(row, 1).to_pylist()[0]
                    used = {name: value for name, value in inputs.items() if f".{name}" in source}
                    pytest.fail(f"{source} gives {a!r}, not {b!r}, for {used}")

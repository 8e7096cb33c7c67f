"""Small tables with NULLs, ties and awkward text, and a comparison of two engines' rows."""

import datetime
import math
import re
from decimal import Decimal

import duckdb
import pyarrow as pa

import icefold

SCRIPT = r"""
CREATE TABLE emp AS SELECT * FROM (VALUES
    (1, 'Ann', 1, NULL, 70, DATE '2019-01-31', TIMESTAMP '2024-01-01 00:00:00', ['a', 'b']),
    (2, 'Bob', 1, 1, 50, DATE '2020-02-29', TIMESTAMP '2024-02-29 23:59:59.25', ['b']),
    (3, 'Cy', 1, 1, 50, DATE '2020-12-31', TIMESTAMP '2024-03-10 08:30:00', []),
    (4, 'Dé', 2, 1, NULL, DATE '2021-01-03', NULL, NULL),
    (5, 'Eve', 2, 4, 70, NULL, TIMESTAMP '2024-06-01 12:00:00', ['c', 'a', 'c']),
    (6, 'Flo', NULL, 4, 60, DATE '2022-07-04', TIMESTAMP '2023-12-30 18:45:10', ['a']),
    (7, NULL, 5, NULL, 40, DATE '2022-07-04', TIMESTAMP '2024-11-03 01:30:00', ['d', NULL]),
    (8, 'Hal', 1, 2, 85, DATE '2023-10-15', TIMESTAMP '2024-12-31 23:00:00', ['b', 'a'])
) t(emp_id, Name, dept, boss, Salary, hired, seen, tags);
CREATE TABLE dept AS SELECT * FROM (VALUES
    (1, 'Sales', 300), (2, 'Labs', 60), (3, 'Legal', NULL), (NULL, 'Limbo', 50)
) t(dept, title, budget);
CREATE TABLE site AS SELECT * FROM (VALUES
    (1, 'Oslo'), (1, 'Lima'), (3, 'Pune'), (4, 'Kyiv'), (NULL, 'Nowhere')
) t(dept, city);
CREATE TABLE num AS SELECT n, x::DOUBLE AS x, price::DECIMAL(9, 2) AS price, flag FROM (VALUES
    (1, 2.5, 0.05, true), (3, -1.5, 2.50, false), (-7, 0.25, -19.99, NULL), (0, NULL, 100, true),
    (NULL, 3.75, NULL, false), (25, -0.04, 0.07, true)
) t(n, x, price, flag);
CREATE TABLE txt AS SELECT * FROM (VALUES
    ('abc'), ('a b a'), ('  padded  '), (''), (NULL), ('12'), ('Ab%c_'), ('a_]^'), ('héllo wörld'),
    ('2024-02-29'), ('-\.x'), (E'\ttab\t')
) t(s);
"""


def connections(script=SCRIPT):
    """DuckDB after a script, and Icefold with the same tables."""
    duck, con = duckdb.connect(config={"threads": 1}), icefold.connect(cache=False)
    duck.execute("SET TimeZone = 'UTC';" + script)
    for (name,) in duck.execute("SHOW TABLES").fetchall():
        con.create_view(name, con.memtable(duck.table(name).to_arrow_table()))
    return duck, con


def plain(value):
    """A value without the differences that widths of types and rounding make."""
    if isinstance(value, list | tuple) and not isinstance(value, pa.MonthDayNano):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, pa.MonthDayNano):
        assert not value.months
        return datetime.timedelta(value.days, microseconds=value.nanoseconds // 1000)
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return "nan" if math.isnan(value) else float(f"{float(value):.10g}") + 0.0
    return value


def rows(table, ordered=False):
    found = [plain(row) for row in zip(*(c.to_pylist() for c in table.columns), strict=True)]
    return found if ordered else sorted(found, key=repr)


def assert_same(duck, con, query):
    expected, actual = duck.execute(query).to_arrow_table(), con.sql(query).to_pyarrow()
    ordered = bool(re.search(r"ORDER BY (?:[^()]|\((?:[^()]|\([^()]*\))*\))*$", query))
    assert rows(actual, ordered) == rows(expected, ordered), query
    names = expected.column_names
    for theirs, ours in zip(names, actual.column_names, strict=True):
        if re.fullmatch(r"[A-Za-z]\w*", theirs) and names.count(theirs) == 1 and "." not in ours:
            assert ours.lower() == "null" or ours == theirs, query

"""What queries mean: DuckDB is given the same text."""

from pathlib import Path

import pytest
from command import ROOT, blocks_of, run_session
from sql_cases import data, generator

import icefold


def sections(name):
    """The queries of a file, by the heading above them."""
    text = Path(data.__file__).with_name(name).read_text(encoding="utf-8")
    parts = [part.splitlines() for part in text.split("\n\n")[1:]]
    return [pytest.param(lines[1:], id=lines[0].removeprefix("-- ")) for lines in parts]


@pytest.fixture(scope="module")
def engines():
    return data.connections()


@pytest.mark.parametrize("queries", sections("queries.sql"))
def test_queries_give_duckdbs_rows(engines, queries):
    for query in queries:
        data.assert_same(*engines, query)


def test_random_queries_give_duckdbs_rows():
    engines = data.connections(generator.script())
    for seed in range(100):
        data.assert_same(*engines, generator.Generator(seed).query())


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("PIVOT emp ON dept USING sum(salary)", "column 14: a pivot without a list"),
        ("PIVOT emp ON dept IN (1) USING salary", "column 32: PIVOT needs an aggregate"),
        ("FROM emp UNPIVOT ((a, b) FOR k IN (dept))", "UNPIVOT into anything but one name"),
        ("FROM emp WHERE COLUMNS('dept') > 1", "column 16: COLUMNS, outside a select list,"),
        ("SELECT COLUMNS('zz') FROM emp", "column 8: COLUMNS matches no column"),
        ("FROM emp USING SAMPLE reservoir(5 ROWS)", "column 10: USING SAMPLE, other than"),
        ("SELECT TOP 2 * FROM emp", "column 8: TOP, for LIMIT, is not supported"),
        ("SELECT `name` FROM emp", "column 8: a backquote"),
        ("SELECT name.lower().length() FROM emp", "a call after a dot is not supported"),
        ("SELECT\n  lenght(name) FROM emp", 'line 2, column 3: .* the nearest name is "length"'),
        ("SELECT dateadd(day, 1, hired) FROM emp", 'column 8: Icefold has no function "dateadd"'),
        ("SELECT histogram(dept) FROM emp", 'no function "histogram"'),
        ("SELECT name FROM emp GROUP BY dept", '"Name" must be in GROUP BY'),
        ("SELECT dept FROM emp, dept", 'column 8: column "dept" is in more than one table'),
        ("FROM emp FOR UPDATE", "FOR UPDATE or SHARE is not supported"),
        ("EXPLAIN SELECT 1", "column 1: EXPLAIN is not supported$"),
        ("DELETE FROM emp", "column 1: DELETE is not supported in a query"),
        ("SELECT 1; SELECT 2", "column 11: a second statement"),
        ("WITH RECURSIVE t AS (FROM t) FROM t", "can only read itself after its UNION"),
    ],
)
def test_a_refusal_has_a_name_and_a_position(engines, query, message):
    with pytest.raises(icefold.Error, match=message):
        engines[1].sql(query)


def test_the_manual_shows_what_the_command_prints(monkeypatch):
    monkeypatch.chdir(ROOT)
    for language, _name, text in blocks_of("sql.md"):
        if language == "console":
            run_session(text)

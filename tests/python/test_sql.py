"""What queries mean: DuckDB is given the same text."""

from pathlib import Path

import pytest
from sql_cases import data, generator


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

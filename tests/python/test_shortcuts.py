"""Plans and operators that lean on the data's order or statistics give DuckDB's answers."""

import duckdb
import pyarrow.parquet as pq
import pytest
from sql_cases import data

import icefold

ROWS = 400_000


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(
    "key",
    [
        "i // 7 - 1000",
        "i",
        "CASE WHEN i BETWEEN 50000 AND 300000 THEN 50000 ELSE i END",  # one group in every table
        "i % 131072",  # sorted within each morsel
        "CASE WHEN i = 390000 THEN 5 ELSE i // 3 END",
        "nullif(i // 3, 120000)",
        "DATE '2000-01-01' + (i // 5)::INTEGER",
    ],
)
def test_groups_of_sorted_keys(key, threads):
    duck, con = duckdb.connect(), icefold.connect(cache=False, threads=threads)
    t = duck.sql(
        f"SELECT {key} AS k, i, 'name ' || i AS s FROM range({ROWS}) r(i)"
    ).to_arrow_table()
    query = """
        SELECT count(*), count(DISTINCT k), sum(n * n), sum(n * a % 1001), max(m), sum(d)
        FROM (SELECT k, count(*) n, first(i) a, min(s) m, count(DISTINCT i % 2) d FROM t GROUP BY k)
    """
    expected = duck.sql(query.replace("first", "min")).to_arrow_table()
    actual = con.sql(query, tables={"t": con.memtable(t)}).to_pyarrow()
    assert data.rows(actual) == data.rows(expected)


@pytest.fixture(scope="module")
def shop():
    return data.connections("""
        CREATE TABLE people AS SELECT nullif(i % 40, 7) AS id, i % 3 AS town FROM range(50) r(i);
        CREATE TABLE sales AS SELECT nullif(i % 38 + 5, 9) AS id, i % 2 AS kind, i / 4 AS x,
            nullif(i % 11, 3)::INTEGER AS n, (i / 8)::DECIMAL(9, 2) AS price FROM range(5000) r(i);
    """)


@pytest.mark.parametrize("how", ["", "LEFT", "RIGHT"])
@pytest.mark.parametrize("sides", ["people p {} JOIN sales s", "sales s {} JOIN people p"])
@pytest.mark.parametrize("keys", ["p.id", "town, kind", "s.id % 4", "()"])
def test_aggregates_before_a_join(shop, how, sides, keys):
    values = "count(*), count(n), sum(n), sum(price), sum(x), min(n), max(x)"
    query = f"""SELECT {values} FROM {sides.format(how)} ON p.id = s.id AND kind <= town + 1
        GROUP BY {keys}"""
    assert shop[1].sql(query).explain().count("aggregate") == 2
    data.assert_same(*shop, query)
    data.assert_same(*shop, query.replace("min(n)", "sum(coalesce(n, 1))"))


def test_a_few_keys_leave_the_pages_of_a_sorted_file_unread(tmp_path):
    path, con = tmp_path / "sorted.parquet", icefold.connect(cache=False)
    rows = duckdb.sql(f"SELECT i - 500 AS k, i * 3 AS v FROM range({ROWS}) r(i)").to_arrow_table()
    options = {"use_dictionary": False, "write_page_index": True, "data_page_size": 8192}
    pq.write_table(rows, path, row_group_size=100_000, **options)
    keys = [-500, 523, 524, 99_499, 99_500, ROWS - 501, ROWS]
    found = con.read_parquet(path).semi_join(con.memtable({"k": keys}), "k")
    assert sorted(found.v.to_list()) == [(key + 500) * 3 for key in keys[:-1]]
    assert con.last_run.bytes_parsed < path.stat().st_size / 10

"""Window functions against DuckDB. Ties keep their input order, so DuckDB also orders by `id`."""

import math
import random

import duckdb
import pyarrow as pa
import pytest
from ordering_data import beyond_memory, connect, draw_order, make_table, same

import icefold
from icefold import _

PARTITIONS = [[], ["flag"], ["word"], ["small"], ["text", "tiny"], ["items"]]
ORDERS = ["tiny", "small", "real", "text", "at", "money"]
FRAMES = [(None, 0), (None, None), (-2, 2), (-5, -2), (0, 0), (1, None), (-300, 150), (None, -120)]

BY_PEERS = {
    "rank() {} - 1": icefold.rank(),
    "dense_rank() {} - 1": icefold.dense_rank(),
    "percent_rank() {}": icefold.percent_rank(),
    "cume_dist() {}": icefold.cume_dist(),
}
BY_ROWS = {
    "row_number() {} - 1": icefold.row_number(),
    "ntile(7) {} - 1": icefold.ntile(7),
    "lag(text) {}": _.text.lag(),
    "lead(small, 130, -1) {}": _.small.lead(130, default=-1),
    "lag(items, 2) {}": _.items.lag(2),
    "lead(word, tiny, text) {}": _.word.lead(_.tiny, default=_.text),
}
PICKS = {
    "first_value(text) {}": _.text.first(),
    "last_value(small) {}": _.small.last(),
    "nth_value(pair, 3) {}": _.pair.nth(2),
}
AGGREGATES = {
    "count(*) {}": _.count(),
    "count(text) {}": _.text.count(),
    "sum(small) {}": _.small.sum(),
    "sum(real) FILTER (abs(real) <> 1e308) {}": _.real.sum(where=_.real.abs() != 1e308),
    "sum(money) {}": _.money.sum(),
    "sum(huge) {}": _.huge.sum(),
    "avg(small) FILTER (flag) {}": _.small.mean(where=_.flag),
    "avg(single) {}": _.single.mean(),
    "min(real) {}": _.real.min(),
    "max(single) {}": _.single.max(),
    "max(tiny) {}": _.tiny.max(),
    'min("at") {}': _.at.min(),
    "max(sparse) {}": _.sparse.max(),
    "min(text) {}": _.text.min(),
    "bool_or(flag) {}": _.flag.any(),
    "bool_and(flag) {}": _.flag.all(),
    "stddev(small) {}": _.small.std(),
    "var_pop(single) {}": _.single.var(how="pop"),
    "covar_samp(small, single) {}": _.small.cov(_.single),
    "bit_xor(small) {}": _.small.bit_xor(),
    "arg_max_null(word, id) {}": _.word.argmax(_.id),
    "median(small) {}": _.small.median(),
    "quantile_cont(single::DOUBLE, 0.3) FILTER (flag) {}": _.single.quantile(0.3, where=_.flag),
    "count(DISTINCT text) {}": _.text.nunique(),
}


@pytest.fixture(scope="module")
def data():
    return make_table(700, seed=3)


def over_sql(partition, order, frame=""):
    partition = "PARTITION BY " + ", ".join(partition) if partition else ""
    order = "ORDER BY " + ", ".join(order) if order else ""
    return f"OVER ({partition} {order} {frame})"


def frame_sql(kind, bounds, unit="{}"):
    def side(bound, unbounded):
        if bound is None:
            return f"UNBOUNDED {unbounded}"
        if not bound:
            return "CURRENT ROW"
        return f"{unit.format(abs(bound))} {'PRECEDING' if bound < 0 else 'FOLLOWING'}"

    return f"{kind} BETWEEN {side(bounds[0], 'PRECEDING')} AND {side(bounds[1], 'FOLLOWING')}"


def check(t, data, functions, window, sql):
    ours = t.select(**{f"c{i}": f.over(**window) for i, f in enumerate(functions.values())})
    calls = [call.format(sql) for call in functions]
    theirs = duckdb.sql(f"SELECT {', '.join(calls)} FROM data ORDER BY id").fetchall()
    columns = zip(calls, ours.to_pyarrow().columns, zip(*theirs, strict=True), strict=True)
    for call, column, expected in columns:
        for row, (a, b) in enumerate(zip(column.to_pylist(), expected, strict=True)):
            assert same(a, b), (call, row)


@pytest.mark.parametrize("partition", PARTITIONS, ids="-".join)
@pytest.mark.parametrize("batch_rows", [2, 2048])
def test_rankings_and_shifts(monkeypatch, data, partition, batch_rows):
    t = connect(monkeypatch, batch_rows).create_table("t", data)
    rng = random.Random(f"{partition}{batch_rows}")
    for count in range(3):
        ours, sql = draw_order(rng, ORDERS, count)
        window = {"group_by": partition, "order_by": ours}
        check(t, data, BY_PEERS, window, over_sql(partition, sql))
        check(t, data, BY_ROWS, window, over_sql(partition, [*sql, "id"]))


@pytest.mark.parametrize("rows", FRAMES, ids=str)
def test_frames_of_rows(monkeypatch, data, rows):
    rng = random.Random(str(rows))
    for partition, keys in [([], 0), (["flag"], 1), (rng.choice(PARTITIONS[2:]), rng.randrange(3))]:
        t = connect(monkeypatch, rng.choice([2, 3])).create_table("t", data)
        ours, sql = draw_order(rng, ORDERS, keys)
        window = {"group_by": partition, "order_by": ours, "rows": rows}
        sql = over_sql(partition, [*sql, "id"], frame_sql("ROWS", rows))
        check(t, data, AGGREGATES | PICKS, window, sql)


@pytest.mark.parametrize(
    ("key", "unit"),
    [
        ("small", None),
        ("single", None),
        ("money", None),
        ("day", "days"),
        ("at", "hours"),
        ("at", "months"),
    ],
)
def test_frames_of_values(monkeypatch, data, key, unit):
    t = connect(monkeypatch, 2).create_table("t", data)
    rng = random.Random(f"{key}{unit}")
    names = ["count(*) {}", "sum(small) {}", "min(text) {}", "median(small) {}"]
    for bounds in [(-1, 0), (-30, 2), (None, 0), (1, None), (0, 0), (-9, -2)]:
        partition = rng.choice(PARTITIONS[:3])
        ours, sql = draw_order(rng, [key], 1)
        offsets = tuple(icefold.interval(**{unit: n}) if unit and n else n for n in bounds)
        window = {"group_by": partition, "order_by": ours, "range": offsets}
        frame = frame_sql("RANGE", bounds, f"INTERVAL {{}} {unit}" if unit else "{}")
        check(
            t,
            data,
            {name: AGGREGATES[name] for name in names},
            window,
            over_sql(partition, sql, frame),
        )


@pytest.mark.parametrize("rank", ["row_number", "rank", "dense_rank"])
def test_filter_on_a_rank(monkeypatch, data, rank):
    t = connect(monkeypatch, 4).create_table("t", data)
    rng = random.Random(rank)
    for partition in PARTITIONS:
        ours, sql = draw_order(rng, ORDERS, rng.randint(1, 2))
        limit = rng.choice([1, 2, 5, 300])
        ranked = t.mutate(n=getattr(icefold, rank)().over(group_by=partition, order_by=ours))
        kept = ranked.filter(_.n < limit).select("id", "n").to_pyarrow()
        window = over_sql(partition, [*sql, "id"] if rank == "row_number" else sql)
        query = f"SELECT id, {rank}() {window} - 1 AS n FROM data QUALIFY n < {limit} ORDER BY id"
        assert [tuple(row.values()) for row in kept.to_pylist()] == duckdb.sql(query).fetchall()


def column(table, value):
    return table.select(x=value).to_pyarrow()["x"].to_pylist()


def test_lists_text_and_modes_follow_the_window_order():
    t = icefold.memtable({"at": [3, 1, 2, 4, 5], "x": ["b", "a", "a", None, "b"]})
    window = icefold.window(order_by="at", rows=(-2, 0))
    assert column(t, _.x.group_concat("").over(window)) == ["aab", "a", "aa", "ab", "bb"]
    assert column(t, _.x.collect(distinct=True).over(window).length()) == [2, 1, 1, 2, 1]
    assert column(t, _.x.group_concat("", order_by=_.at.desc()).over(window))[0] == "baa"
    assert column(t, _.x.mode().over(window)) == ["a", "a", "a", "a", "b"]
    assert column(t, _.x.group_concat("").over(order_by="at")) == ["aabb"] * 5


def test_groups_and_nested_windows():
    t = icefold.memtable({"g": [1, 2, 1, 2, 1], "at": [5, 4, 3, 2, 1], "x": [1, 2, 3, 4, None]})
    result = (
        t.group_by("g")
        .order_by("at")
        .mutate(first=_.x.first(), total=(_.x - _.x.min()).cumsum(), steps=_.x.lag().count())
        .to_pyarrow()
    )
    assert result["first"].to_pylist() == [None, 4, None, 4, None]
    assert result["total"].to_pylist() == [2, 2, 2, 2, None]
    assert result["steps"].to_pylist() == [1, 1, 1, 1, 1]


def test_windows_in_successive_verbs():
    t = icefold.memtable({"g": [1, 2, 1, 2], "x": [4, 3, 2, 1]})
    t = t.mutate(a=_.x.cumsum(group_by="g") + 1).mutate(y=_.x * 2).mutate(b=_.y.lag(default=0))
    t = t.mutate(c=_.x.rank()).mutate(d=(_.a + _.b).cummax())
    assert t.select("a", "b", "c", "d").to_pyarrow().to_pydict() == {
        "a": [5, 4, 7, 5],
        "b": [0, 8, 6, 4],
        "c": [3, 2, 1, 0],
        "d": [5, 12, 13, 13],
    }


def test_large_values_leave_no_trace():
    t = icefold.memtable({"x": [1e30, math.inf, 1e9 + 1, 1e9 + 2, 1e9 + 4]})
    assert column(t, _.x.sum().over(rows=(-1, 0)))[3:] == [2e9 + 3, 2e9 + 6]
    assert column(t, _.x.var().over(rows=(-1, 0)))[3:] == [0.5, 2.0]


def test_only_the_sum_of_a_whole_frame_must_fit():
    t = icefold.memtable({"x": [2**62, 2**62, -(2**62)]})
    assert column(t, _.x.sum().over(rows=(-2, 2))) == [2**62] * 3
    with pytest.raises(icefold.Error, match="overflow"):
        column(t, _.x.cumsum())


def test_where_guards_an_argument_that_can_fail():
    t = icefold.memtable({"x": [2, 0, 3]})
    assert column(t, (12 // _.x).cumsum(where=_.x != 0)) == [6, 6, 10]


def test_no_rows():
    t = icefold.memtable({"g": [1], "x": [1.5]}).filter(_.g > 1)
    for value in [_.x.cumsum(), _.x.sum(), _.x.rank(), _.x.median().over(group_by="g")]:
        assert column(t, value) == []


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda: _.x.sum().over(range=(-1, 0)), "one order_by key"),
        (lambda: _.x.sum().over(order_by="name", range=(-1, 0)), "range frame over string"),
        (lambda: _.x.sum().over(rows=(2, 1)), "after its end|start"),
        (lambda: _.x.sum().over(rows=(-1, 0)).over(rows=(-2, 0)), "disagree"),
        (lambda: _.x.over(order_by="x"), "needs an aggregate"),
        (lambda: _.x.ntile(0), "at least one bucket"),
        (lambda: _.x.lag(_.name), "a number of rows"),
    ],
)
def test_bad_windows_are_refused(value, message):
    with pytest.raises(icefold.Error, match=message):
        column(icefold.memtable({"x": [1], "name": ["a"]}), value())


@pytest.mark.parametrize("partition", [[], ["few"], ["many"]], ids="-".join)
def test_windows_larger_than_memory(monkeypatch, tmp_path, partition):
    data = duckdb.sql(
        "SELECT range AS id, id % 3 AS few, id * 7919 % 50021 AS many, id * 104729 % 200003 AS x, "
        "repeat('a', x % 30) AS text FROM range(200000)"
    ).to_arrow_table()
    t = beyond_memory(monkeypatch, tmp_path, data)
    by = {"group_by": partition, "order_by": "x"}
    rows = t.select(
        total=_.id.cumsum(**by),
        before=_.text.lag().over(**by),
        near=_.id.max().over(range=(-50, 50), **by),
        whole=_.x.min().over(group_by=partition),
    )
    calls = [
        "(sum(id) " + over_sql(partition, ["x"], "ROWS UNBOUNDED PRECEDING") + ")::BIGINT",
        "lag(text) " + over_sql(partition, ["x"]),
        "max(id) " + over_sql(partition, ["x"], frame_sql("RANGE", (-50, 50))),
        "min(x) " + over_sql(partition, []),
    ]
    expected = duckdb.sql(f"SELECT {', '.join(calls)} FROM data ORDER BY id").to_arrow_table()
    expected, done = expected.rename_columns(list(rows.columns)), 0
    for batch in rows.to_pyarrow_batches(chunk_size=2000):
        assert pa.table(batch).cast(expected.schema) == expected.slice(done, len(batch))
        done += len(batch)
    assert done == len(expected)

"""What the Python package adds to the engine: conversions, errors, reprs and habits."""

import concurrent.futures
import datetime
import decimal
import gc
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import icefold
import icefold.expr.datatypes as dt
import icefold.selectors as s
from icefold import _


@pytest.fixture
def con():
    return icefold.connect(cache=False)


@pytest.fixture
def t(con):
    return con.memtable({"k": ["a", "b", "a"], "x": [1, None, 3], "y": [0.5, 1.5, 2.5]})


VALUES = {
    "boolean": [True, None, False],
    "int64": [-(2**63), None, 7],
    "uint64": [2**64 - 1, None, 0],
    "float64": [1.5, None, 2],
    "decimal(18, 2)": [decimal.Decimal("-1.25"), None, 3],
    "string": ["", None, "more than twelve bytes\0é"],
    "binary": [b"\xff", None, b""],
    "date": [datetime.date(1969, 12, 31), None, datetime.date(2026, 1, 31)],
    "time": [datetime.time(1, 2, 3, 4), None, datetime.time()],
    "timestamp": [datetime.datetime(2026, 1, 31, 1, 2, 3, 4), None, datetime.datetime(1900, 1, 1)],
    "timestamp('UTC')": [datetime.datetime(2026, 1, 1, tzinfo=datetime.timezone.utc), None, None],
    "interval('us')": [datetime.timedelta(days=-1, microseconds=5), None, datetime.timedelta(0)],
    "array<array<int64>>": [[[1], [], None], None, []],
    "struct<a: int64, b: string>": [{"a": 1, "b": None}, None, {"a": None, "b": "x"}],
    "null": [None, None, None],
}


@pytest.mark.parametrize("kind", VALUES)
def test_python_values_survive_a_memtable(con, kind):
    table = con.memtable({"x": VALUES[kind]})
    gc.collect()
    assert str(table.x.type()) == kind
    assert table.x.to_list() == VALUES[kind]
    assert table.to_pyarrow()["x"].to_pylist() == VALUES[kind]


@pytest.mark.parametrize("kind", [kind for kind in VALUES if not kind.startswith("struct")])
def test_python_values_survive_a_literal(kind):
    assert icefold.literal(VALUES[kind][0]).execute() == VALUES[kind][0]


@pytest.mark.parametrize(
    "data",
    [
        {"a": [1, 2], "b": ("x", "y")},
        {"a": np.array([1, 2]), "b": ["x", "y"]},
        {"a": [np.int32(1), np.int64(2)], "b": iter("xy")},
        [{"a": 1, "b": "x"}, {"b": "y", "a": 2}],
        pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}, index=[7, 8]),
        pl.DataFrame({"a": [1, 2], "b": ["x", "y"]}),
        pl.LazyFrame({"a": [1, 2], "b": ["x", "y"]}),
        pa.record_batch({"a": [1, 2], "b": ["x", "y"]}),
        pa.array([{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]),
    ],
    ids=lambda data: type(data).__name__,
)
def test_memtable_takes(con, data):
    assert con.memtable(data).to_pyarrow().to_pydict() == {"a": [1, 2], "b": ["x", "y"]}


def test_memtable_names_and_types(con):
    assert con.memtable([(1, "x")]).columns == ("col0", "col1")
    typed = con.memtable([(1, "2026-01-31")], schema={"n": "int8", "day": datetime.date})
    assert typed.schema() == icefold.schema([("n", dt.int8), ("day", "date")])
    assert con.memtable([], schema={"n": "int8"}).count().execute() == 0


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1], "b": [1, 2]}, "different lengths"),
        ([(1,), (1, 2)], "different lengths"),
        ({"a": [1, "x"]}, "'a': no type holds int and str"),
        ({"a": [2**64]}, "'a' is too large"),
        ({"a": 1}, "list of values"),
        ({"a": ["\ud800"]}, "Unicode"),
        (7, "of a int"),
    ],
)
def test_memtable_refuses(con, data, message):
    with pytest.raises(icefold.Error, match=message):
        con.memtable(data)


def test_results_in_every_form(t):
    want = {"k": ["a", "b", "a"], "x": [1, None, 3], "y": [0.5, 1.5, 2.5]}
    pd.testing.assert_frame_equal(t.execute(), pd.DataFrame(want))
    assert t.to_polars().to_dict(as_series=False) == want
    assert pa.table(t.filter(_.y > 0)).to_pydict() == want
    assert t.y.execute().tolist() == t.y.to_polars().to_list() == t.y.to_pyarrow().to_pylist()
    assert t.x.sum().execute() == t.x.sum().to_pyarrow().as_py() == t.x.sum().to_polars() == 4
    assert len(t.to_pandas(limit=2)) == 2


def test_days_reach_pandas_and_polars_as_durations(con):
    days = con.memtable({"d": [datetime.date(2026, 3, 1)]}).d - datetime.date(2026, 2, 1)
    assert days.execute()[0] == days.to_polars()[0] == datetime.timedelta(days=28)


def test_expanded_selectors_are_values_of_the_table(t):
    doubled = s.across(s.numeric(), _ * 2).expand(t)
    chosen = t.filter(*t.bind(s.if_all(s.numeric(), _ > 1))).select(*t.bind(~s.numeric()), doubled)
    assert chosen.to_pyarrow().to_pylist() == [{"k": "a", "x": 6, "y": 5.0}]


def test_batches_have_the_size_asked_for(con):
    table = con.memtable({"x": range(10_000)}).mutate(y=_.x + 1)
    batches = list(table.to_pyarrow_batches(chunk_size=3000))
    assert [batch.num_rows for batch in batches] == [3000, 3000, 3000, 1000]
    assert pa.Table.from_batches(batches)["y"].to_pylist() == list(range(1, 10_001))


def test_a_failure_while_streaming_is_an_error_of_ours(t):
    with pytest.raises(icefold.Error, match="'a'"):
        t.select(_.k.cast("int64")).to_pyarrow_batches().read_all()


def test_a_stream_that_nobody_reads_is_released(t):
    for _i in range(5):
        t.filter(_.y > 0).__arrow_c_stream__()
    assert len(icefold._arrow._lent) <= 2


def test_errors_are_what_habits_expect(t):
    assert not hasattr(t, "yy")
    with pytest.raises(KeyError, match=r'"yy".*"y"'):
        t["yy"]
    with pytest.raises(AttributeError, match=r'^filter: .*"yy"'):
        t.filter(_.yy > 0)
    with pytest.raises(TypeError, match=r"^agg: mean\(k\)"):
        t.agg(_.k.mean())
    with pytest.raises(OSError, match=r"no/such\.csv"):
        icefold.read_csv("no/such.csv")
    with pytest.raises(TypeError, match="truth value"):
        t.filter(t.x > 0 and t.y > 0)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda t: t.to_delta, "Table.to_delta"),
        (lambda t: t.x.point, "Value.point"),
        (lambda t: t.get_backend().raw_sql, "Backend.raw_sql"),
        (lambda t: icefold.read_delta, "read_delta"),
        (lambda t: icefold.udf.agg, "udf.agg"),
        (lambda t: icefold.udf.scalar.builtin(len), "udf.scalar.builtin"),
        (lambda t: t.visualize(format="png"), "png"),
        (lambda t: t.visualize("plan.png"), "plan.png"),
        (lambda t: icefold.read_csv("x.csv", ignore_errors=True), "ignore_errors="),
        (lambda t: icefold.duckdb.connect("x.db"), "x.db"),
    ],
)
def test_what_is_not_there_says_so_by_name(t, call, name):
    with pytest.raises(icefold.UnsupportedError, match=name):
        call(t)


def test_every_public_name_of_ibis_is_there_or_says_that_it_is_not(t):
    import ibis

    ir = ibis.expr.types
    columns = [
        ir.FloatingColumn,
        ir.IntegerColumn,
        ir.BooleanColumn,
        ir.StringColumn,
        ir.TimestampColumn,
        ir.DateColumn,
        ir.IntervalColumn,
        ir.ArrayColumn,
        ir.MapColumn,
    ]
    pairs = [(t, dir(ir.Table)), (icefold, ibis.__all__), *((t.x, dir(kind)) for kind in columns)]
    for ours, names in pairs:
        for name in (name for name in names if not name.startswith("_")):
            try:
                getattr(ours, name)
            except icefold.MissingMethodError as error:
                assert name in str(error)


@pytest.mark.parametrize(
    "options",
    [{"threads": 0}, {"memory_limit": "lots"}, {"memory_limit": -1}, {"cache": "a\0b"}],
    ids=str,
)
def test_bad_options_are_refused(options):
    with pytest.raises(icefold.InvalidError):
        icefold.connect(**options)


def test_the_cache_can_be_seen_and_cleared(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("x\n1\n2\n")
    con = icefold.connect(cache=tmp_path / "cache", cache_limit="2MiB")
    total = con.read_csv(path).x.sum()
    assert (total.execute(), total.execute(), con.last_run.bytes_parsed) == (3, 3, 0)
    info = con.cache_info()
    assert (info.folder, info.limit) == (str(tmp_path / "cache"), 2**21)
    assert info.results == 3  # the sum, the state that a refresh starts from, and the column
    con.cache_clear()
    assert con.cache_info().results == 0
    assert total.execute() == 3
    assert con.last_run.bytes_parsed > 0


def test_duckdbs_ways_to_name_and_type_csv_columns(con, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a,b\n1,2\n")

    def read(**options):
        return con.read_csv(path, **options).to_pyarrow().to_pylist()

    assert read(names=["b", "c"], types={"b": str}) == [{"b": "1", "c": 2}]
    assert read(columns={"x": "int64", "y": "string"}) == [{"x": 1, "y": "2"}]
    assert read(all_varchar=True, types={"b": int}, sep=",") == [{"a": "1", "b": 2}]


def test_typed_classes_and_columns_named_like_verbs(t):
    assert isinstance(t.x, icefold.ir.NumericColumn)
    assert isinstance(t.k.max(), icefold.ir.StringScalar)
    assert not isinstance(t.x, icefold.ir.StringValue | icefold.ir.IntegerScalar)
    assert t.rename(fold="x").filter(_.fold > 1).select(p=[1, _.fold]).p.to_list() == [[1, 3]]


def test_datatypes():
    kind = dt.Struct(
        {'a, "b"': dt.Array("double"), "at": dt.Timestamp("UTC", 9), "m": dict[str, int]}
    )
    assert kind.names == ('a, "b"', "at", "m")
    assert kind['a, "b"'].value_type == dt.float64
    assert (kind["at"].timezone, kind["at"].scale) == ("UTC", 9)
    assert kind["m"].key_type.is_string()
    assert dt.dtype(pa.decimal128(9, 2)) == dt.Decimal(9, 2)
    assert dt.int8.to_pyarrow() == pa.int8()
    assert isinstance(dt.dtype("uint8"), dt.Integer)


def test_reprs(t, monkeypatch):
    lazy = t.filter(_.y > 1).mutate(z=_.y * 111)
    assert "float64" in repr(lazy)
    assert "277.5" not in repr(lazy)
    assert "277.5" in repr(lazy.collect())
    monkeypatch.setattr(icefold.options, "interactive", True)
    assert "277.5" in repr(lazy)
    assert "277.5" in repr(lazy.z)
    assert repr(icefold.memtable({"x": range(99)}).filter(_.x > 0)).endswith("The first 10 rows")
    assert repr(lazy.z.max()) == "277.5"
    assert repr(_.x.sum(where=_.y)) == "_.x.sum(where=_.y)"


def test_completion(t):
    assert {"k", "x", "mutate"} <= set(dir(t))
    assert t._ipython_key_completions_() == ["k", "x", "y"]
    assert "inner" in dir(icefold.struct({"inner": t.x}))


def test_named_tables(con, t):
    con.create_table("first", t.filter(_.k == "a"))
    assert con.list_tables() == ["first"]
    assert con.tables.first.count().execute() == 2
    with pytest.raises(icefold.Error, match="overwrite"):
        con.create_table("first", t)
    con.drop_table("first")
    assert con.list_tables() == []


def test_deep_and_shared_recipes(t):
    deep = shared = _.y
    for _i in range(1500):
        deep = deep + 1
    for _i in range(50):
        shared = shared + shared
    row = t.select(a=deep, b=shared).head(1).to_pyarrow().to_pylist()
    assert row == [{"a": 1500.5, "b": 2.0**49}]


@pytest.mark.parametrize(
    "values",
    [
        [2**63 - 1, -5],
        [0.1, float("inf"), 1e-300],
        ["it's", "a\\", " NULL", "NULL", "", "[a, b]"],
        [datetime.date(2026, 1, 31)],
    ],
    ids=str,
)
def test_isin_a_long_list(con, values):
    column = con.memtable({"x": [*values, None]}).x
    assert column.isin(values * 100).to_list() == [True] * len(values) + [None]
    assert column.notin(values[:1] * 100).to_list() == [False, *[True] * (len(values) - 1), None]


def test_a_seeded_sample_depends_on_nothing_else():
    def sample(seed, threads):
        rows = icefold.connect(cache=False, threads=threads).memtable(
            pa.table({"x": np.arange(400_000)})
        )
        return rows.sample(0.01, seed=seed).x.to_list()

    first, other = sample(1, 1), sample(2, 1)
    assert first == sample(1, 3)
    assert 3700 < len(first) < 4300
    assert 10 < len(set(first) & set(other)) < 80


def test_selectors_follow_a_type_that_widens(con, tmp_path):
    path = tmp_path / "late.csv"
    path.write_text("a,b\n" + "1,2\n" * 500_000 + "1,two\n")
    totals = con.read_csv(path).agg(s.across(s.numeric(), lambda column: column.sum()))
    assert totals.to_pyarrow().to_pydict() == {"a": [500_001]}


def endless(con):
    rows = con.memtable(pa.table({"x": np.arange(300_000)}))
    other = rows.view()
    return rows.join(other, (rows.x * other.x) % 7 == 9).count()


def test_ctrl_c_stops_a_query_and_leaves_the_connection_usable(con, t, request):
    # A background job starts with SIGINT ignored, and Python then installs no handler.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    query = endless(con)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        query.execute()
    assert t.count().execute() == 3


def test_another_thread_may_cancel(con):
    query = endless(con)
    threading.Timer(0.2, con.cancel).start()
    with pytest.raises(icefold.CancelledError):
        query.execute()


def output_of(program):
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    return result.stdout, result.stderr


def test_no_other_package_is_needed():
    program = """if True:
        import sys, icefold
        t = icefold.memtable({"x": [1, 2], "k": ["a", "b"]})
        print(t.x.sum().execute(), t.k.to_list(), "b" in repr(t.collect()))
        print(sorted({"numpy", "pandas", "polars", "pyarrow"} & sys.modules.keys()))
    """
    assert output_of(program) == ("3 ['a', 'b'] True\n[]\n", "")


def test_a_long_chain(t):
    for _i in range(500):
        t = t.mutate(y=_.y + 1).rename(z="y").rename(y="z")
    assert t.y.to_list() == [500.5, 501.5, 502.5]


def test_a_window_may_follow_group_by(con):
    days = [datetime.date(2026, 1, day) for day in (1, 9, 10, 11)]
    recent = con.memtable({"k": [*"aabb"], "day": days}).group_by("k")
    recent = recent.window("day", icefold.interval(days=2), snapshot="2026-01-10")
    assert recent.agg(n=_.count()).n.to_list() == [1, 1]


def test_threads_share_a_table(t):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        totals = pool.map(lambda i: t.mutate(z=_.y * i).z.sum().execute(), range(200))
    assert list(totals) == [4.5 * i for i in range(200)]


def test_an_unfinished_stream_does_not_hold_up_the_process():
    program = """if True:
        import icefold
        rows = icefold.memtable({"x": range(1000)})
        pairs = rows.cross_join(rows.view())
        dropped, kept = pairs.to_pyarrow_batches(), pairs.to_pyarrow_batches()
        print(next(dropped).num_rows > 0, next(kept).num_rows > 0)
        del dropped
        pairs.__arrow_c_stream__()
    """
    assert output_of(program) == ("True True\n", "")

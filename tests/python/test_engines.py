"""Chains on ibis's backends, and as SQL."""

import pickle
import sqlite3

import duckdb
import engine_cases
import fuzz_engines
import ibis
import pytest
import verb_cases
from engine_cases import (
    AWKWARD,
    CASES,
    FAILURES,
    HOSTILE,
    ICICLE_CASES,
    assert_same,
    check_verb_case,
    disagreement,
    spread,
)
from verb_cases import data
from verb_cases.compare import differences

import icefold
from icefold import _

SMALL = AWKWARD.select(["id", "k", "i", "j"])


@pytest.fixture(scope="module")
def backend():
    backend = ibis.duckdb.connect(threads=2, autoinstall_known_extensions=False)
    backend.raw_sql("SET TimeZone = 'Asia/Kolkata'")
    backend.con.from_arrow(AWKWARD).create("awkward")
    return backend


@pytest.fixture
def con(backend):
    return icefold.connect(backend=backend)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    data.write(path := tmp_path_factory.mktemp("verb_cases"), 1)
    return path


@pytest.mark.parametrize("name", verb_cases.CASES)
def test_verb_case(name, con, folder):
    check_verb_case(name, con, folder)


@pytest.mark.parametrize("name", CASES)
def test_awkward_values(name, con):
    assert disagreement(name, con.table("awkward")) is None


@pytest.mark.parametrize("name", FAILURES)
def test_errors(name, con):
    with pytest.raises(icefold.ComputeError):
        FAILURES[name](con.table("awkward")).to_pyarrow()


@pytest.mark.parametrize("name", spread(ICICLE_CASES, 4))
def test_icicle_case(name, con):
    engine_cases.check_icicle_case(ICICLE_CASES[name], con)


@pytest.mark.parametrize(
    "when", [{"snapshot": "2021-12-31"}, {"chord": {"e": ["homer"], "d": ["2016-01-02"]}}]
)
def test_an_icicle_module(when, con):
    assert_same(lambda engine: engine_cases.icicle_module(engine, **when), con)


def test_a_fact_without_a_time_is_an_error(con):
    facts = con.table("awkward").select(entity="id", time="ts", value="id")
    with pytest.raises(icefold.ComputeError, match="has no time"):
        con.icicle("from x in sum value", {"x": facts}).collect()


def test_random_plans(con):
    assert list(fuzz_engines.check(con, spread(range(100, 400), 12))) == []


def test_the_backends_tables_are_named_and_seen_as_they_are_now(con, backend):
    backend.raw_sql("CREATE OR REPLACE TABLE Tips AS SELECT 2 AS tip")
    total = con.sql("select sum(tip) as total from tips")
    assert total.total.to_list() == [2]
    backend.raw_sql("INSERT INTO Tips VALUES (3)")
    assert total.total.to_list() == [5]
    assert con.last_run.nodes_computed > 0
    assert "computed: it runs on duckdb" in total.explain()
    assert con.table(backend.table("Tips").filter(ibis._.tip > 2)).tip.to_list() == [3]
    assert con.list_tables() == ["Tips", "awkward"]


def test_a_query_leaves_nothing_in_the_backend(con, backend):
    before = backend.list_tables()
    t = con.memtable(SMALL)
    assert t.fold(n=(0, lambda s: s.n + _.id)).n.to_list() == [45]
    with pytest.raises(icefold.ComputeError):
        t.select(_.i // _.j).collect()
    assert backend.list_tables() == before


def test_what_cannot_move_is_refused_by_name(con):
    twice = icefold.udf.scalar.python(lambda n: 2 * n, name="twice", signature=([int], int))
    t = con.table("awkward")
    with pytest.raises(icefold.UnsupportedError, match="twice"):
        t.select(twice(_.i)).collect()
    with pytest.raises(icefold.InvalidError, match="missing"):
        con.table("missing")
    with pytest.raises(icefold.WrongTypeError, match="cannot be pickled"):
        pickle.dumps(t)
    with pytest.raises(icefold.Error, match="awkward"):
        t.live()
    with pytest.raises(icefold.WrongTypeError, match="ibis connection"):
        icefold.connect(backend=duckdb.connect())


def test_a_query_can_be_cancelled(con, backend):
    numbers = con.table(backend.sql("SELECT range AS n FROM range(1000000000000)"))
    engine_cases.assert_cancelled(numbers.agg((_.n % 7).max()))


def summary(t):
    kept = t.filter(_.k != HOSTILE.replace("\0", ""), _.i > -7).mutate(ratio=_.i / 2)
    return kept.group_by("k").agg(n=_.count(), top=_.ratio.max()).order_by(_.k.desc())


@pytest.mark.parametrize("name", ["sqlite", "polars"])
def test_a_backend_without_rules_of_its_own(name):
    backend = getattr(ibis, name).connect()
    con = icefold.connect(backend=backend)
    assert_same(lambda engine: summary(engine.memtable(SMALL)), con)
    assert backend.list_tables() == []


@pytest.mark.parametrize("name", ["stable_sorts", "filter_of_a_total", "hostile_names"])
def test_sql_gives_the_chains_rows(name, backend):
    local = icefold.connect(cache=False)
    t = local.create_view("awkward", local.memtable(AWKWARD))
    chain = CASES[name](t.order_by("id"))
    got = backend.con.sql(chain.to_sql()).to_arrow_table()
    assert differences(got, chain.to_pyarrow(), True) is None


def test_sql_in_other_dialects(tmp_path):
    icefold.memtable(SMALL).to_csv(tmp_path / "small.csv")
    chain = summary(icefold.read_csv(tmp_path / "small.csv"))
    database = sqlite3.connect(":memory:")
    SMALL.to_pandas().to_sql("small", database)
    rows = database.execute(chain.to_sql(dialect="sqlite")).fetchall()
    assert rows == [("c", 1, 63.5), ("b", 2, 2.5), ("a", 3, 3.5)]
    for dialect, quoted in {"postgres": '"small"', "spark": "`small`", "mssql": "[small]"}.items():
        assert quoted in icefold.to_sql(chain, dialect=dialect)
    with pytest.raises(icefold.UnsupportedError, match="nonsense"):
        chain.to_sql("nonsense")
    with pytest.raises(icefold.UnsupportedError, match="a fold has no faithful translation"):
        chain.fold(n=(0, lambda s: s.n + 1)).to_sql()

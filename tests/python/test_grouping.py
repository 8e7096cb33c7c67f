"""Group-by and the aggregates, against DuckDB, on keys that take every rung of the ladder."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from verb_cases.compare import differences

import icefold
from icefold import _

ROWS = 6000


def make_table(seed, rows=ROWS):
    random = np.random.default_rng(seed)

    def sometimes_null(values, share=0.1):
        return pa.array(values, mask=random.random(rows) < share)

    def words(distinct, prefix):
        return np.array([f"{prefix}{i}" for i in random.integers(0, distinct, rows)])

    floats = random.choice([0.0, -0.0, np.nan, np.inf, 1.5, -2.25], rows)
    return pa.table(
        {
            "id": np.arange(rows),
            "few": random.integers(-3, 4, rows),
            "rising": np.arange(rows) ** 2 // 97,
            "late_null": pa.array(np.arange(rows) % 5, mask=np.arange(rows) > rows - 9),
            "sparse": sometimes_null(random.integers(-200, 200, rows) << 55),
            "small": sometimes_null(random.integers(0, 200, rows).astype(np.uint8)),
            "real": sometimes_null(floats),
            "flag": sometimes_null(random.random(rows) < 0.3),
            "short": sometimes_null(words(30, "k")),
            "long": sometimes_null(words(900, "a long shared prefix, then ")),
            "coded": sometimes_null(words(12, "code ")).dictionary_encode(),
            "n": sometimes_null(random.integers(-1000, 1000, rows)),
            "x": sometimes_null(random.normal(1e6, 3, rows)),
        }
    )


KEYS = [
    [],
    ["id"],
    ["few"],
    ["rising"],
    ["late_null"],
    ["sparse"],
    ["real"],
    ["short"],
    ["long"],
    ["coded"],
    ["few", "flag", "small"],
    ["sparse", "few"],
    ["short", "coded", "late_null"],
    ["sparse", "real", "long", "rising"],
]
STREAMING = {
    "count(*)": _.count(),
    "count(n)": _.n.count(),
    "sum(n)::bigint": _.n.sum(),
    "avg(x)": _.x.mean(),
    "min(small)": _.small.min(),
    "max(real)": _.real.max(),
    "min(long)": _.long.min(),
    "bit_xor(n)": _.n.bit_xor(),
    "var_samp(n)": _.n.var(),
    "covar_pop(n, few)": _.n.cov(_.few, how="pop"),
    "sum(x) filter (flag)": _.x.sum(where=_.flag),
    "count(distinct short)": _.short.nunique(),
    "count(distinct n) filter (few > 0)": _.n.nunique(where=_.few > 0),
    "first(long order by id) filter (long is not null)": _.long.first(),
    "last(n order by id)": _.n.last(include_null=True),
    "first(id order by n desc nulls last, id)": _.id.first(order_by=_.n.desc()),
    "first(id order by small, id)": _.id.argmin(_.small),
}
WHOLE = {
    "median(n)": _.n.median(),
    "quantile_cont(x, 0.9) filter (flag)": _.x.quantile(0.9, where=_.flag),
    "quantile_disc(short, 0.3)": _.short.quantile(0.3),
    "list(n order by id) filter (n is not null)": _.n.collect(),
    "string_agg(short, '/' order by id desc)": _.short.group_concat("/", order_by=_.id.desc()),
    "count(distinct small)": _.small.nunique(),
    "sum(n)::bigint": _.n.sum(),
}


def check(con, data, keys, aggregates):
    named = {f"a{i}": value for i, value in enumerate(aggregates.values())}
    columns = ", ".join([*keys, *(f"{sql} as a{i}" for i, sql in enumerate(aggregates))])
    oracle = duckdb.connect(config={"threads": 1})
    oracle.register("t", data)
    want = oracle.sql(f"select {columns} from t group by all").to_arrow_table()
    got = con.memtable(data).aggregate(by=keys, **named).to_pyarrow()
    assert differences(got, want, ordered=False) is None


@pytest.fixture(scope="module")
def data():
    return make_table(1)


@pytest.mark.parametrize("batch_rows", ["2048", "7"])
@pytest.mark.parametrize("keys", KEYS, ids="+".join)
def test_aggregates_match_duckdb(data, keys, batch_rows, monkeypatch):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", batch_rows)
    con = icefold.connect(cache=False, threads=3)
    check(con, data, keys, STREAMING)
    check(con, data, keys, WHOLE)


@pytest.mark.parametrize("aggregate", ["sum", "median", "nunique"])
def test_many_groups_spill_and_stay_right(aggregate):
    groups = 300_000
    keys = np.tile(np.random.default_rng(2).permutation(groups) * 1_000_003, 3)
    values = keys + np.repeat([0, 1, 2], groups)
    con = icefold.connect(cache=False, threads=2, memory_limit="16MB")
    totals = con.memtable(pa.table({"k": keys, "v": values})).group_by("k")
    totals = totals.agg(got=getattr(_.v, aggregate)())
    want = {"sum": 3 * _.k + 3, "median": _.k + 1, "nunique": 3}[aggregate]
    result = totals.agg(groups=_.count(), right=(_.got == want).sum()).to_pyarrow()
    assert result.to_pylist() == [{"groups": groups, "right": groups}]
    assert con.last_run.bytes_spilled > 0


@pytest.mark.parametrize("batch_rows", [1, 3, 64])
@pytest.mark.parametrize("column", ["id", "few", "late_null", "sparse", "n", "x"])
def test_quantiles_of_a_whole_table_match_numpy(column, batch_rows, monkeypatch):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", str(batch_rows))
    rows, fractions = make_table(batch_rows), [0, 0.001, 0.25, 0.5, 3 / 7, 0.999, 1]
    t = icefold.connect(threads=3).memtable(rows)
    quantiles = [t[column].quantile(fraction).name(f"q{fraction}") for fraction in fractions]
    others = {
        "some": t[column].median(where=t.few > 0),
        "none": t[column].median(where=t.few > 9),
        "kinds": t.few.nunique(),
        "rows": t.count(),
    }
    (answer,) = t.agg(quantiles, **others).to_pyarrow().to_pylist()
    values = rows[column].to_numpy().astype(float)
    some = np.nanmedian(values[rows["few"].to_numpy() > 0])
    wanted = [*np.nanquantile(values, fractions), some, 7, ROWS]
    assert answer.pop("none") is None
    assert list(answer.values()) == pytest.approx(wanted, rel=1e-13)


@pytest.mark.parametrize("keys", [[], ["few"], ["rising", "flag"]])
@pytest.mark.parametrize("column", ["small", "real", "long", "coded"])
def test_a_lone_mode_is_counted_and_agrees_with_a_sorted_one(column, keys):
    t = icefold.memtable(make_table(5))
    for where in (None, _.few > 2, _.few > 9):
        mode = _[column].mode(where=where)
        alone, beside = t.agg(m=mode, by=keys), t.agg(m=mode, n=_.count(), by=keys)
        assert "mode(" not in alone.explain()
        assert "mode(" in beside.explain()
        assert not differences(alone.to_pyarrow(), beside.to_pyarrow().drop(["n"]), False)


def test_only_the_final_sum_must_fit():
    top = 2**63 - 1
    t = icefold.memtable({"k": [1] * 5, "v": [top, top, -top, -top, 7]})
    assert t.v.sum().execute() == 7
    assert t.group_by("k").agg(s=_.v.sum()).to_pyarrow()["s"].to_pylist() == [7]
    with pytest.raises(icefold.Error, match="a sum of about 1844674407370955162"):
        t.filter(_.v > 0).group_by("k").agg(s=_.v.sum()).to_pyarrow()


def test_variance_survives_an_outlier_on_the_first_row():
    values = np.concatenate([[1e9], np.random.default_rng(3).normal(0, 1, 400_000)])
    t = icefold.memtable(pa.table({"k": np.zeros(len(values), int), "v": values}))
    got = t.group_by("k").agg(v=_.v.var()).to_pyarrow()["v"][0].as_py()
    assert got == pytest.approx(values.var(ddof=1), rel=1e-10)


def test_first_keeps_nested_values():
    rows = {"k": [1, 2, 1], "v": [["a long string of text"], None, ["b", "c"]]}
    t = icefold.memtable(pa.table(rows)).group_by("k")
    got = t.agg(first=_.v.first(), last=_.v.last()).order_by("k").to_pyarrow()
    assert got.to_pydict() == {
        "k": [1, 2],
        "first": [["a long string of text"], None],
        "last": [["b", "c"], None],
    }


def test_a_column_outside_any_aggregate_is_named():
    t = icefold.memtable({"k": [1], "v": [2]})
    with pytest.raises(icefold.Error, match='agg: column "v" is neither a key'):
        t.group_by("k").agg(bad=_.v + 1)

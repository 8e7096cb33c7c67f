"""Random joins, against DuckDB."""

import datetime
import decimal
import operator
import os
import random

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from verb_cases.compare import differences

import icefold
from icefold import _

SEEDS = range(int(os.environ.get("ICEFOLD_TEST_SEEDS", "48")))
DAY = datetime.date(2020, 1, 1)

# Each gives its nth key. They cover every way in which keys are coded and indexed.
KEYS = {
    "dense": (pa.int64(), lambda n: n - 5),
    "narrow": (pa.int16(), lambda n: n % 30_000),
    "sparse": (pa.int64(), lambda n: n * 0x9E3779B97F4A7C15 % 2**64 - 2**63),
    "strided": (pa.int64(), lambda n: n << 40),
    "unsigned": (pa.uint64(), lambda n: 2**63 - 20 + n),
    "extreme": (pa.int64(), lambda n: 2**63 - 1 - n // 2 if n % 2 else n // 2 - 2**63),
    "float": (
        pa.float64(),
        lambda n: [0.0, -0.0, float("nan"), float("inf")][n] if n < 4 else 9 - n / 4,
    ),
    "short": (pa.string(), lambda n: str(n) * (n > 0)),
    "mixed": (pa.string(), lambda n: "\0é\x7f"[n % 3] * (n % 5) + "x" * (n // 15)),
    "long": (pa.string(), lambda n: f"a long common prefix {n}"),
    "coded": (pa.dictionary(pa.int32(), pa.string()), lambda n: f"entry number {n}"),
    "date": (pa.date32(), lambda n: DAY + datetime.timedelta(n)),
    "wide": (pa.decimal128(30, 2), lambda n: decimal.Decimal(n * 10**20) / 100),
}
SIGNS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "!=": operator.ne,
}
SQL_JOINS = {
    "inner": "",
    "left": "LEFT",
    "right": "RIGHT",
    "outer": "FULL",
    "semi": "SEMI",
    "anti": "ANTI",
}


def column(r, kind, rows, distinct, unique=False):
    kind, nth = KEYS[kind]
    numbers = (
        r.sample(range(rows * 2), rows) if unique else [r.randrange(distinct) for _n in range(rows)]
    )
    nulls = r.choice([0, 0, 0.1])
    return pa.array([None if r.random() < nulls else nth(n) for n in numbers], kind)


def side(r, prefix, rows, kinds, distinct):
    columns = {
        f"k{i}": column(r, kind, rows, distinct, r.random() < 0.25)
        for i, kind in enumerate(kinds[:2])
    }
    columns |= {name: column(r, kinds[2], rows, 60) for name in ("x", "y")}
    columns["id"] = pa.array(range(rows), pa.int64())
    columns["text"] = column(r, r.choice(["short", "long"]), rows, 1000)
    if r.random() < 0.3:
        columns["list"] = pa.array(
            [[n] * (n % 3) if n % 7 else None for n in range(rows)], pa.list_(pa.int64())
        )
    return pa.table({prefix + name: values for name, values in columns.items()})


def connect(monkeypatch, r, **options):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", str(r.choice([3, 16, 2048])))
    if r.random() < 0.2:
        monkeypatch.setenv("ICEFOLD_NO_OPTIMIZER", "1")
    if r.random() < 0.3:
        monkeypatch.setenv("ICEFOLD_ISA", "portable")
    return icefold.connect(cache=False, threads=r.choice([1, 3]), **options)


@pytest.fixture(scope="module")
def oracle():
    con = duckdb.connect(config={"threads": 1})

    def ask(sql, **tables):
        for name, table in tables.items():
            con.register("incoming", table)
            con.execute(f"CREATE OR REPLACE TABLE {name} AS FROM incoming")
        return con.sql(sql).to_arrow_table()

    return ask


def agree(got, want, ordered=False):
    got = got.to_pyarrow()
    # The comparison has no class for integers beyond int64.
    got, want = (
        pa.table(
            [c.cast(pa.string()) if c.type == pa.uint64() else c for c in t.columns],
            got.column_names,
        )
        for t in (got, want)
    )
    assert differences(got, want, ordered) is None


def conditions(r, a, b, keys):
    """Pairs of a predicate and its SQL."""
    found = []
    for i in range(keys):
        x, y = a[f"ak{i}"], b[f"bk{i}"]
        safe = r.random() < 0.2
        found.append(
            (x.identical_to(y), f"ak{i} IS NOT DISTINCT FROM bk{i}")
            if safe
            else (x == y, f"ak{i} = bk{i}")
        )
    for _n in range(r.choice([0, 0, 1, 2, 3] if keys else [1, 2, 2, 3])):
        left, right, sign = r.choice(["ax", "ay"]), r.choice(["bx", "by"]), r.choice(list(SIGNS))
        found.append((SIGNS[sign](a[left], b[right]), f'{left} {sign} "{right}"'))
    if r.random() < 0.2:
        found.append(
            r.choice(
                [
                    ((a.aid < 20) | (b.bid > 30), "(aid < 20 OR bid > 30)"),
                    (a.aid > 10, "aid > 10"),
                    (b.bid > 10, "bid > 10"),
                    ((a.aid + b.bid) % 3 == 0, "(aid + bid) % 3 = 0"),
                ]
            )
        )
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_two_tables(seed, oracle, monkeypatch):
    r = random.Random(seed)
    kinds = r.choices(list(KEYS), k=3)
    keys = r.choice([0, 1, 1, 1, 2])
    sizes = r.choices([0, 1, 30, 250, 250] + [700] * bool(keys), k=2)
    distinct = r.choice([5, 40, 600])
    left, right = (
        side(r, prefix, rows, kinds, distinct) for prefix, rows in zip("ab", sizes, strict=True)
    )
    con = connect(monkeypatch, r)
    a, b = con.memtable(left), con.memtable(right)
    predicates, sql = zip(*conditions(r, a, b, keys), strict=True)
    how = r.choice(list(SQL_JOINS))
    got, query = (
        a.join(b, list(predicates), how=how),
        f"FROM a {SQL_JOINS[how]} JOIN b ON {' AND '.join(sql)}",
    )
    if how in ("semi", "anti"):
        agree(got, oracle(f"{query} ORDER BY aid", a=left, b=right), ordered=True)
        return
    if r.random() < 0.3:
        name = r.choice(["aid", "bid"])
        got, query = got.filter(_[name] > 5), f"{query} WHERE {name} > 5"
    agree(got, oracle(query, a=left, b=right))


def nearest_sql(sign, same_key, within=""):
    order = '"bx" DESC, bid DESC' if ">" in sign else '"bx", bid'
    return f"""FROM a LEFT JOIN b ON ax {sign} bx {"AND ak0 = bk0" * same_key} {within}
        QUALIFY row_number() OVER (PARTITION BY aid ORDER BY {order}) = 1"""


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_asof(seed, oracle, monkeypatch):
    r = random.Random(seed)
    tolerant = r.random() < 0.3
    kinds = [*r.choices(list(KEYS), k=2), "dense" if tolerant else r.choice(list(KEYS))]
    left, right = (side(r, prefix, r.choice([0, 20, 300, 300]), kinds, 6) for prefix in "ab")
    con = connect(monkeypatch, r)
    a, b = con.memtable(left), con.memtable(right)
    sign, same_key = r.choice(["<", "<=", ">", ">="]), r.random() < 0.7
    got = a.asof_join(
        b, SIGNS[sign](a.ax, b.bx), [a.ak0 == b.bk0] * same_key, tolerance=2 if tolerant else None
    )
    agree(
        got,
        oracle(nearest_sql(sign, same_key, "AND abs(ax - bx) <= 2" * tolerant), a=left, b=right),
    )


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_many_tables(seed, oracle, monkeypatch):
    """Whatever order the optimiser picks, with hints flowing between the joins."""
    r = random.Random(seed)
    con = connect(monkeypatch, r)
    data, columns = {}, []
    for i in range(r.choice([3, 4, 5, 6, 13])):
        rows = r.choice([12, 40, 40, 150])
        keys = {f"t{i}{k}": column(r, "dense", rows, 40, k == "u") for k in "uvw"}
        table = con.memtable(data.setdefault(f"t{i}", pa.table(keys)))
        if not i:
            got, query, columns = table, "t0", list(keys)
            continue
        pairs = [
            (r.choice(columns), f"t{i}{r.choice('uuuv')}")
            for _n in range(r.choice([1, 1, 1, 1, 2]))
        ]
        predicates, sql = [got[x] == table[y] for x, y in pairs], [f"{x} = {y}" for x, y in pairs]
        if r.random() < 0.2:
            other = r.choice(columns)
            predicates.append(got[other] <= table[f"t{i}w"])
            sql.append(f"{other} <= t{i}w")
        how = r.choice(["inner"] * 6 + list(SQL_JOINS))
        got = got.join(table, predicates, how=how)
        query += f" {SQL_JOINS[how]} JOIN t{i} ON {' AND '.join(sql)}"
        columns += list(keys) * (how not in ("semi", "anti"))
    x, y = r.choices(columns, k=2)
    predicate, sql = r.choice(
        [
            (True, "true"),
            (_[x] > 3, f"{x} > 3"),
            (_[x].isnull() | (_[y] > 3), f"{x} IS NULL OR {y} > 3"),
            (
                ((_[x] < 9) & (_[y] > 3)) | ((_[x] > 15) & (_[y] > 3)),
                f"({x} < 9 OR {x} > 15) AND {y} > 3",
            ),
            (
                ((_[x] < 9) & (_[y] > 9)) | ((_[x] > 9) & (_[y] < 9)),
                f"{x} < 9 AND {y} > 9 OR {x} > 9 AND {y} < 9",
            ),
        ]
    )
    agree(got.filter(predicate), oracle(f"FROM {query} WHERE {sql}", **data))


def bulky(prefix, rows, distinct, hot):
    """A share `hot` of the rows have one key."""
    r = random.Random(prefix)
    keys = [
        None if n % 50 == 0 else 7 if r.random() < hot else r.randrange(distinct)
        for n in range(rows)
    ]
    columns = {
        "k0": pa.array(keys, pa.int64()),
        "x": r.sample(range(rows * 3), rows),
        "id": range(rows),
        "text": [f"the long text of row {n}" for n in range(rows)],
    }
    return pa.table({prefix + name: values for name, values in columns.items()})


@pytest.fixture(scope="module", params=["even", "skewed"])
def large(request, oracle):
    left, right = (
        bulky("a", 70_000, 60_000, 0),
        bulky("b", 70_000, 40_000, 0.7 * (request.param == "skewed")),
    )
    oracle("SELECT 1", big_a=left, big_b=right)
    return left, right


SPILLED = {
    **{
        how: (
            lambda a, b, how=how: a.join(b, a.ak0 == b.bk0, how=how),
            f"FROM a {sql} JOIN b ON ak0 = bk0" + " ORDER BY aid" * (how in ("semi", "anti")),
        )
        for how, sql in SQL_JOINS.items()
    },
    "isin": (
        lambda a, b: a.mutate(m=a.atext.isin(b.btext.replace("7", "77")), n=a.ak0.isin(b.bk0)),
        """SELECT *, atext IN (SELECT replace(btext, '7', '77') FROM b), ak0 IN (SELECT bk0 FROM b)
           FROM a ORDER BY aid""",
    ),
    "scalar": (
        lambda a, b: a.mutate(m=b.filter(b.bx == a.ax).btext.as_scalar()),
        "SELECT *, (SELECT btext FROM b WHERE bx = ax) FROM a ORDER BY aid",
    ),
    "band": (
        lambda a, b: a.left_join(b, [a.ax >= b.bx, a.ax < b.bx + 2]),
        "FROM a LEFT JOIN b ON ax >= bx AND ax < bx + 2",
    ),
    "asof": (lambda a, b: a.asof_join(b, a.ax >= b.bx), "FROM a ASOF LEFT JOIN b ON ax >= bx"),
    "asof_by_key": (
        lambda a, b: a.asof_join(b, a.ax < b.bx, [(a.ak0 % 9, "bk0")]),
        "FROM a ASOF LEFT JOIN b ON ak0 % 9 = bk0 AND ax < bx",
    ),
}


@pytest.mark.parametrize("name", SPILLED)
def test_spilling(name, large, oracle, monkeypatch):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", "256")
    con = icefold.connect(cache=False, threads=2, memory_limit="6MB")
    build, sql = SPILLED[name]
    batches = build(*map(con.memtable, large)).to_pyarrow_batches()
    # Batches count against the limit for as long as they are held, so these are copies.
    got = pa.Table.from_batches([pa.concat_batches([b]) for b in batches], batches.schema)
    assert con.last_run.bytes_spilled > 0
    want = oracle(f"WITH a AS (FROM big_a), b AS (FROM big_b) {sql}").rename_columns(
        got.column_names
    )
    assert differences(got, want, "ORDER BY" in sql) is None


@pytest.mark.parametrize("parts_first", [True, False])
def test_file_that_both_sides_read_is_scanned_once(parts_first, oracle, tmp_path):
    r = random.Random(1)
    lines = pa.table({"part": column(r, "dense", 3000, 900), "size": column(r, "dense", 3000, 50)})
    parts = pa.table({"id": [-5, 3, 3, 17, 890, None]})
    pyarrow.parquet.write_table(lines, tmp_path / "lines.parquet")
    con = icefold.connect(cache=False)
    t, p = con.read_parquet(tmp_path / "lines.parquet"), con.memtable(parts)
    others, small = t.view(), t.filter(_["size"] < 40)
    joined = p.join(small, p.id == small.part) if parts_first else small.join(p, p.id == small.part)
    usual = others.filter(others.part == joined.id)["size"].mean()
    got = joined.filter(_["size"] <= usual).select("id", "size")
    assert got.explain().count("lines.parquet") == 1
    sql = """SELECT id, size FROM lines JOIN parts ON id = part
             WHERE size < 40 AND size <= (SELECT avg(size) FROM lines WHERE part = id)"""
    agree(got, oracle(sql, lines=lines, parts=parts))


@pytest.mark.parametrize(("sign", "kept"), [("!=", 50_000), ("<", 49_999), (">", 29_999)])
def test_semi_join_on_one_popular_key_stops_at_the_first_match(sign, kept):
    """Ten billion pairs have equal keys."""
    a = icefold.memtable(pa.table({"k": [7] * 50_000, "x": range(50_000)}))
    b = icefold.memtable(pa.table({"k": [7] * 200_000, "y": [20_000, 49_999] * 100_000}))
    assert a.semi_join(b, ["k", SIGNS[sign](a.x, b.y)]).count().execute() == kept


def test_batches_of_one_morsel_may_outgrow_memory():
    con = icefold.connect(cache=False, threads=2, memory_limit="8MB")
    a, b = (con.memtable(pa.table({name: range(rows)})) for name, rows in (("x", 3000), ("y", 500)))
    pairs = a.cross_join(b).select(n=_.x * 500 + _.y)
    numbers = [batch["n"].to_numpy().copy() for batch in pairs.to_pyarrow_batches()]
    assert (np.sort(np.concatenate(numbers)) == np.arange(3000 * 500)).all()
    assert con.last_run.bytes_spilled > 0


def test_keys_that_hash_alike_do_not_match():
    """Two decimals' halves are mixed as high * M ^ low, so these all have one hash."""
    halves = [(high, high * 0xA0761D6478BD642F % 2**64) for high in range(4)]
    with decimal.localcontext(prec=38):
        keys = pa.array(
            [decimal.Decimal(high << 64 | low) for high, low in halves], pa.decimal128(38, 0)
        )
    a = icefold.memtable(pa.table({"k": keys.take([0, 1, 2, 3] * 9), "i": [0, 1, 2, 3] * 9}))
    b = icefold.memtable(pa.table({"k": keys.take([1, 2, 2]), "j": [1, 2, 2]}))
    pairs = a.join(b, "k").select("i", "j").to_pyarrow().to_pylist()
    assert sorted((row["i"], row["j"]) for row in pairs) == [(1, 1)] * 9 + [(2, 2)] * 18
    assert a.semi_join(b, "k").i.to_pyarrow().to_pylist() == [1, 2] * 9
    assert a.semi_join(b.head(1), "k").i.to_pyarrow().to_pylist() == [1] * 9

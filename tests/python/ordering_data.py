"""Seeded tables with awkward keys, for the tests of sorts and windows."""

import datetime
import math
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

import icefold

EPOCH = datetime.datetime(2024, 1, 25)
FLOATS = [0.0, -0.0, math.nan, math.inf, -math.inf, 5e-324, -1.5, 1.5, 1.5000000000000002, 1e308]
PREFIX = "https://example.com/a/long/common/prefix/"


def _text(rng):
    return rng.choice(["", PREFIX, PREFIX[:9]]) + "".join(rng.choices("ab\0é", k=rng.randrange(7)))


KEYS = {
    "flag": (pa.bool_(), lambda rng: rng.random() < 0.3),
    "tiny": (pa.int8(), lambda rng: rng.randint(-3, 3)),
    "small": (pa.int32(), lambda rng: rng.randint(-200, 200)),
    "wide": (pa.int64(), lambda rng: rng.choice([-(2**63), 0, 2**63 - 100]) + rng.randrange(100)),
    "sparse": (pa.uint64(), lambda rng: rng.getrandbits(64) >> rng.randrange(64)),
    "real": (
        pa.float64(),
        lambda rng: rng.choice(FLOATS) if rng.random() < 0.2 else rng.gauss(0, 9),
    ),
    "single": (pa.float32(), lambda rng: rng.randint(-99, 99) / 4),
    "money": (pa.decimal128(12, 2), lambda rng: Decimal(rng.randint(-999, 999)) / 100),
    "huge": (
        pa.decimal128(38, 0),
        lambda rng: Decimal(rng.randint(-9, 9) * 2**70 + rng.randrange(9)),
    ),
    "word": (pa.string(), lambda rng: f"id{rng.randrange(40):03}"),
    "text": (pa.string(), _text),
    "day": (pa.date32(), lambda rng: EPOCH.date() + datetime.timedelta(rng.randrange(99))),
    "at": (pa.timestamp("us"), lambda rng: EPOCH + datetime.timedelta(hours=rng.randrange(2400))),
    "items": (pa.list_(pa.int32()), lambda rng: rng.choices([1, 2, 3], k=rng.randrange(4))),
    "pair": (
        pa.struct({"a": pa.int8(), "b": pa.string()}),
        lambda rng: {"a": rng.randrange(3), "b": _text(rng)},
    ),
}


def make_table(rows, seed, names=tuple(KEYS)):
    """`id` numbers the rows. About one in ten of the other values is NULL."""
    rng = random.Random(seed)
    columns = {"id": pa.array(range(rows), pa.int64())}
    for name in names:
        kind, draw = KEYS[name]
        values = [None if rng.random() < 0.1 else draw(rng) for _ in range(rows)]
        columns[name] = pa.array(values, kind)
    return pa.table(columns)


def draw_order(rng, names, count):
    """The same random sort keys for Icefold and in SQL."""
    ours, sql = [], []
    for name in rng.sample(list(names), count):
        down, nulls_first = rng.random() < 0.5, rng.random() < 0.3
        ours.append((icefold.desc if down else icefold.asc)(name, nulls_first=nulls_first))
        sql.append(
            f'"{name}" {"DESC" if down else "ASC"} NULLS {"FIRST" if nulls_first else "LAST"}'
        )
    return ours, sql


def connect(monkeypatch, batch_rows, **options):
    """Morsels are 32 batches, so small batches give small tables many runs and parts."""
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", str(batch_rows))
    return icefold.connect(cache=False, threads=2, **options)


def beyond_memory(monkeypatch, folder, data, **options):
    """The data as a file, on a connection with too little memory to hold it."""
    pq.write_table(data, folder / "data.parquet", row_group_size=2000)
    con = connect(monkeypatch, 32, memory_limit="5MB", **options)
    return con.read_parquet(folder / "data.parquet")


def same(ours, theirs):
    """Floats agree to rounding."""
    if isinstance(ours, float) and theirs is not None:
        both_nan = math.isnan(ours) and math.isnan(theirs)
        return both_nan or math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)
    return ours == theirs

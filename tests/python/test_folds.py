"""Folds, against the same recurrences written as Python loops."""

import datetime
import math
from random import Random

import pyarrow as pa
import pytest

import icefold
from icefold import _

FIRST = object()


def make_rows(seed, keys, nulls):
    random = Random(seed)

    def maybe(value):
        return None if nulls and random.random() < 0.05 else value

    return [
        {
            "key": random.randrange(keys),
            "ts": maybe(random.randrange(500)),
            "n": maybe(random.randrange(-9, 10)),
            "x": maybe(random.uniform(-5, 5)),
            "word": maybe(random.choice(["a", "bb", "a rather longer word"])),
        }
        for _row in range(1500)
    ]


def strict(function):
    """NULL if any argument is."""
    return lambda *args: None if None in args else function(*args)


def lenient(function):
    """Skips NULL arguments."""
    return lambda *args: function((a for a in args if a is not None), default=None)


add, mul, above = (strict(f) for f in (lambda a, b: a + b, lambda a, b: a * b, lambda a, b: a > b))

# For each state: the fold's (start, step), then the loop's start (a value or a column) and step.
FOLDS = {
    "simple": {
        "count": ((0, lambda s: s.count + 1), 0, lambda s, r: s["count"] + 1),
        "ema": (
            (_.x, lambda s: _.x * 0.25 + s.ema * 0.75),
            "x",
            lambda s, r: add(mul(r["x"], 0.25), mul(s["ema"], 0.75)),
        ),
        "top": (
            (_.n, lambda s: icefold.greatest(s.top, _.n)),
            "n",
            lambda s, r: lenient(max)(s["top"], r["n"]),
        ),
        "run": (
            (0, lambda s: (_.n > 0).ifelse(s.run + 1, 0)),
            0,
            lambda s, r: s["run"] + 1 if above(r["n"], 0) else 0,
        ),
    },
    "coupled": {
        "before": ((_.x, lambda s: _.x), "x", lambda s, r: r["x"]),
        "rises": (
            (0, lambda s: (_.x > s.before).ifelse(s.rises + 1, s.rises)),
            0,
            lambda s, r: s["rises"] + bool(above(r["x"], s["before"])),
        ),
        "widened": (
            (0, lambda s: s.widened / 2 + icefold.coalesce(_.n, s.rises)),
            0,
            lambda s, r: s["widened"] / 2 + (s["rises"] if r["n"] is None else r["n"]),
        ),
        "ever": (
            (False, lambda s: s.ever | (s.rises > 3)),
            False,
            lambda s, r: s["ever"] or s["rises"] > 3,
        ),
    },
    "general": {
        "trail": (
            ("", lambda s: (s.trail + _.word.fill_null("?")).right(30)),
            "",
            lambda s, r: (s["trail"] + (r["word"] or "?"))[-30:],
        ),
        "wave": (
            (_.x, lambda s: s.wave.sin() + s.trail.length()),
            "x",
            lambda s, r: add(strict(math.sin)(s["wave"]), len(s["trail"])),
        ),
    },
}


def by_loop(rows, states, keyed, ordered):
    if ordered:
        rows = sorted(rows, key=lambda r: (r["ts"] is None, r["ts"] or 0))
    on_first_row = {
        name: start for name, (_fold, start, _step) in states.items() if start in ("x", "n")
    }
    groups = {}
    for row in rows:
        key = row["key"] if keyed else None
        old = groups.get(key) or {n: None if n in on_first_row else s[1] for n, s in states.items()}
        new = {name: step(old, row) for name, (_fold, _start, step) in states.items()}
        if key not in groups:
            new |= {name: row[column] for name, column in on_first_row.items()}
        groups[key] = new
    return groups


@pytest.mark.parametrize("batch_rows", ["2048", "3"])
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(("keys", "nulls"), [(0, True), (3, False), (200, False), (200, True)])
@pytest.mark.parametrize("kind", FOLDS)
def test_fold_matches_a_loop(kind, keys, nulls, ordered, batch_rows, monkeypatch):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", batch_rows)
    rows, states = make_rows(keys, keys or 1, nulls), FOLDS[kind]
    t = icefold.connect(cache=False, threads=3).memtable(pa.Table.from_pylist(rows))
    t = t.group_by("key") if keys else t
    t = t.order_by("ts") if ordered else t
    result = t.fold(**{name: state[0] for name, state in states.items()}).to_pyarrow()
    assert result.column_names == ["key"] * bool(keys) + list(states)
    got = {row.pop("key", None): row for row in result.to_pylist()}
    want = by_loop(rows, states, keys, ordered)
    assert got.keys() == want.keys()
    for key, row in got.items():
        assert row == {
            n: pytest.approx(v) if isinstance(v, float) else v for n, v in want[key].items()
        }


def test_no_rows_give_the_starts():
    t = icefold.memtable({"k": [1], "x": [1.5]}).filter(_.x < 0)
    states = {"n": (7, lambda s: s.n + 1), "last": (_.x, lambda s: _.x)}
    assert t.fold(**states).to_pyarrow().to_pylist() == [{"n": 7, "last": None}]
    assert t.group_by("k").fold(**states).to_pyarrow().num_rows == 0


def test_overflow_is_an_error_only_where_it_is_taken():
    t = icefold.memtable({"x": list(range(80))})
    with pytest.raises(icefold.Error, match="overflow"):
        t.fold(p=(1, lambda s: s.p * 2)).to_pyarrow()
    with pytest.raises(icefold.Error, match="overflow"):
        t.fold(p=(0, lambda s: s.p + 2**62)).to_pyarrow()
    capped = t.fold(p=(1, lambda s: (s.p < 2**62).ifelse(s.p * 2, s.p)))
    assert capped.to_pyarrow().to_pylist() == [{"p": 2**62}]


def test_an_aggregate_in_a_step_is_refused_by_name():
    t = icefold.memtable({"x": [1.0]})
    with pytest.raises(icefold.Error, match=r"fold: total: mean\(x\): an aggregate"):
        t.fold(total=(0, lambda s: s.total + _.x.mean()))


@pytest.mark.parametrize(
    ("span", "snapshot", "earliest"),
    [
        ({"days": 1}, "2021-03-31", "2021-03-31"),
        ({"weeks": 1}, "2021-03-31", "2021-03-25"),
        ({"months": 1}, "2021-03-30", "2021-02-28"),
        ({"hours": 36}, "2021-03-31", "2021-03-30 12:00"),
    ],
)
def test_window_includes_its_earlier_edge_alone(span, snapshot, earliest):
    tick = datetime.timedelta(microseconds=1)
    start = datetime.datetime.fromisoformat(earliest)
    end = datetime.datetime.fromisoformat(snapshot) + datetime.timedelta(days=1)
    t = icefold.memtable(pa.table({"ts": [start - tick, start, end - tick, end]}))
    kept = t.window("ts", icefold.interval(**span), snapshot=snapshot)
    assert kept.to_pyarrow()["ts"].to_pylist() == [start, end - tick]

"""Random modules against a model: as snapshots, as chords, and resumed. ICICLE_SEEDS tries more."""

import csv
import datetime
import itertools
import math
import os
import random

import pytest
from icicle_model import INPUT, MAX_MAP_SIZE, Generator, expected, random_facts

import icefold

SEEDS = range(*map(int, os.environ.get("ICICLE_SEEDS", "12").split(":")))
START = datetime.datetime(2021, 1, 20)
ENTITIES = "abcde"


def day(number):
    return (START + datetime.timedelta(days=number)).date()


def write(path, rows, mode="w"):
    with path.open(mode, newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        if mode == "w":
            writer.writeheader()
        writer.writerows(rows)
    return path


class Module:
    def __init__(self, seed, count=10, without=None):
        generator, self.features = Generator(seed), {}
        while len(self.features) < count:
            query, kind = generator.query(1 + len(self.features) % 4)
            if len(query.text) < 4000 and not (without and without in query.text):
                self.features[f"f{len(self.features)}"] = query, kind
        lines = (f"feature {n} = from log in {q.text}" for n, (q, _) in self.features.items())
        self.text = "\n".join([INPUT, *lines])

    def run(self, con, path, form="text", **when):
        inputs = {"log": con.read_csv(path)}
        table = con.icicle(self.text, inputs, max_map_size=MAX_MAP_SIZE, form=form, **when)
        return table.collect().to_pyarrow().to_pylist()

    def check(self, found, facts, pairs):
        for name, (query, kind) in self.features.items():
            values = ((entity, expected(query, kind, facts, entity, at)) for entity, at in pairs)
            wanted = [(entity, value) for entity, value in values if value is not None]
            assert [(row["entity"], row[name]) for row in found] == wanted, query.text


def connect(monkeypatch, seed, cache=False):
    """Small batches cut an entity's facts into several runs."""
    if seed % 2:
        monkeypatch.setenv("ICEFOLD_BATCH_ROWS", "1")
    return icefold.connect(cache=cache)


@pytest.mark.parametrize("seed", SEEDS)
def test_snapshots_and_chords_agree_with_the_model(seed, tmp_path, monkeypatch):
    module, con = Module(seed), connect(monkeypatch, seed)
    facts = random_facts(random.Random(seed), 60, START, 50)
    path = write(tmp_path / "log.csv", facts)
    module.check(module.run(con, path, snapshot=day(40)), facts, [(e, day(40)) for e in ENTITIES])
    pairs = [("a", day(45)), ("b", day(9)), ("a", day(20)), ("d", day(70)), ("z", day(5))]
    chord = {"entity": [e for e, _ in pairs * 2], "date": [at for _, at in pairs * 2]}
    module.check(module.run(con, path, chord=chord), facts, sorted(pairs))


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_nothing_leaks_from_the_future(seed, tmp_path, monkeypatch):
    module, con = Module(-seed - 1), connect(monkeypatch, seed)
    chance = random.Random(seed)
    facts, others = (random_facts(chance, 60, START, 50) for _ in range(2))
    dates = {entity: day(chance.randrange(5, 45)) for entity in ENTITIES}
    chord = {"entity": list(dates), "date": list(dates.values())}
    for when, last in [({"chord": chord}, dates.get), ({"snapshot": day(25)}, lambda _: day(25))]:
        changed = [fact for fact in facts if fact["time"].date() <= last(fact["entity"])]
        for fact in others:
            if fact["time"].date() > last(fact["entity"]):
                changed.insert(chance.randrange(len(changed) + 1), fact)
        before = module.run(con, write(tmp_path / "before.csv", facts), "values", **when)
        after = module.run(con, write(tmp_path / "after.csv", changed), "values", **when)
        assert before
        assert after == before


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 3])
def test_resumed_states_agree_with_the_model(seed, tmp_path, monkeypatch):
    module = Module(f"resumed {seed}", 6, without="windowed" if seed % 4 < 2 else None)
    con, chance = connect(monkeypatch, seed, tmp_path / "cache"), random.Random(seed)
    path, facts = tmp_path / "log.csv", []
    # Facts in order, hidden ones that a later snapshot shows, and at last some that come late.
    for first, days, snapshot in [(0, 20, 30), (20, 20, 30), (40, 5, 50), (10, 30, 50)]:
        more = random_facts(chance, 15, START + datetime.timedelta(days=first), days)
        write(path, more, "a" if facts else "w")
        facts += more
        found = module.run(con, path, snapshot=day(snapshot))
        module.check(found, facts, [(entity, day(snapshot)) for entity in ENTITIES])
        assert con.last_run.nodes_refreshed or first != 20


@pytest.mark.parametrize("isa", ["avx512", "avx2", "portable"])
@pytest.mark.parametrize("entities", [600, 5000])
def test_folds_over_many_entities_of_any_length(isa, entities, monkeypatch):
    """Loops take entities one, 8 or 32 at a time, and a long one in several runs."""
    monkeypatch.setenv("ICEFOLD_ISA", isa)
    try:
        icefold.connect(cache=False)
    except icefold.UnsupportedError:
        pytest.skip(f"this processor does not have {isa}")
    chance = random.Random(entities)
    lengths = [40_000] + [chance.choice([1, 2, 5, 6, 7, 9, 40]) for _ in range(entities)]
    streams = [chance.choices(range(-1, 300), k=length) for length in lengths]
    facts = {
        "entity": [f"{n:04}" for n, stream in enumerate(streams) for _ in stream],
        "time": [START] * sum(lengths),
        "value": list(itertools.chain(*streams)),
    }
    module = """input f : Int
feature a = from f in fold h = 1 then mod (h * 31 + value + 1) 1009 in h
feature b = from f in filter value > 99 in numflips (if value > 199 then "high" else "low")
feature c = from f in scan total = sum value in max total
feature d = from f in fold1 r = 0.0 then r / 2 + sqrt (double value) in r
"""

    def features(stream):
        digest, roll = 1, 0.0
        for value in stream:
            digest = (digest * 31 + value + 1) % 1009
        for value in stream[1:]:
            roll = None if roll is None or value < 0 else roll / 2 + math.sqrt(value)
        stretches = len(list(itertools.groupby(value > 199 for value in stream if value > 99)))
        return [
            digest,
            stretches - 1 if stretches else None,
            max(itertools.accumulate(stream)),
            roll,
        ]

    found = icefold.connect(cache=False).icicle(module, {"f": facts}).to_pyarrow()
    assert [list(row.values())[1:] for row in found.to_pylist()] == list(map(features, streams))

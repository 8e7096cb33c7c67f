"""Live views from the outside: their outputs, the files that they follow, and watching them."""

import doctest
import gc
import gzip
import os
import re
import signal
import threading
from collections import Counter
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icefold
from icefold import _

HEADER = "player,points\n"
WAIT = 20  # seconds; only a failing test waits that long


@pytest.fixture
def con():
    return icefold.connect(cache=False)


def rows(table):
    return [tuple(row.values()) for row in table.to_pyarrow().to_pylist()]


def totals(table):
    return table.group_by("player").agg(points=_.points.sum())


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def lines(first, count):
    return "".join(f"p{n % 7},{n}\n" for n in range(first, first + count))


class Mirror:
    """Holds a view to a fresh run, and to the sum of its changes."""

    def __init__(self, con, table):
        self.con, self.table, self.view, self.sum = con, table, table.live(), Counter()

    def check(self, expected=None):
        """Gives the bytes that the view parsed."""
        changes = self.view.changes()
        parsed = self.con.last_run.bytes_parsed
        for *row, multiplicity in rows(changes):
            self.sum[tuple(row)] += multiplicity
        assert (
            Counter(rows(self.view))
            == Counter(rows(self.table) if expected is None else expected)
            == self.sum
        )
        return parsed


def test_changes_are_the_net_difference_since_the_last_call(con):
    scores = con.create_table("scores", {"player": ["a", "b"], "points": [1, 2]})
    view = totals(scores).order_by(_.points.desc()).live()
    assert sorted(rows(view.changes())) == [("a", 1, 1), ("b", 2, 1)]
    before = view.as_table()
    con.insert("scores", [("a", 5), ("c", 9)])
    con.delete("scores", [("c", 9)])
    assert sorted(rows(view.changes())) == [("a", 1, -1), ("a", 6, 1)]
    assert view.changes().to_pyarrow().schema.names == ["player", "points", "multiplicity"]
    assert rows(view.changes()) == []
    assert rows(before) == [("b", 2), ("a", 1)]
    assert rows(view) == [("a", 6), ("b", 2)] == view.to_polars().rows()
    assert list(view.to_pandas().points) == pa.table(view)["points"].to_pylist() == [6, 2]
    assert "scores" in view.explain()


def test_changes_keep_another_table_in_step(con):
    view = totals(con.create_table("scores", {"player": ["a"], "points": [1]})).live()
    copy = con.create_table("copy", schema={"player": "string", "points": "int64"})
    for row in [("a", 2), ("b", 3)]:
        con.insert("scores", [row])
        con.apply("copy", view.changes())
    assert rows(copy) == [("a", 3), ("b", 3)]


def test_a_batch_that_fails_in_one_view_changes_no_table_and_no_view(con):
    t = con.create_table("t", {"text": ["1"]})
    views = [t.live(), t.select(_.text.cast("int64")).live(), t.agg(_.count()).live()]
    with pytest.raises(icefold.ComputeError, match="a live view"):
        con.insert("t", {"text": ["2", "two"]})
    assert [rows(view.changes()) for view in views] == [[("1", 1)], [(1, 1)], [(1, 1)]]
    views[1].close()
    con.insert("t", {"text": ["two"]})
    assert rows(t) == [("1",), ("two",)]
    with pytest.raises(icefold.InvalidError, match="closed"):
        views[1].changes()


def test_plans_that_cannot_be_live_are_refused(con):
    t = con.create_table("t", {"n": [1]})
    other = icefold.connect(cache=False).create_table("t", {"n": [1]})
    for table, message in [
        (t.mutate(r=icefold.random()), "random"),
        (t.mutate(multiplicity=0.5), "rename"),
        (t.union(other), "one connection"),
    ]:
        with pytest.raises(icefold.Error, match=message):
            table.live()


def test_a_view_of_signed_rows_changes_by_how_far_each_has_moved(con):
    def rows(table):
        return sorted(tuple(row.values()) for row in table.to_pyarrow().to_pylist())

    t = con.create_table("t", {"w": [2, 2, -3, None], "k": ["a", "a", "b", "c"]})
    counted = icefold.signed(t.select("k")).live()
    weighed = t.rename(multiplicity="w").live()
    assert rows(counted.changes()) == [("a", 2), ("b", 1), ("c", 1)]
    assert rows(weighed.changes()) == [("a", 4), ("b", -3)]
    con.batch().insert("t", [(5, "a"), (0, "c")]).delete("t", [(-3, "b")]).commit()
    assert rows(counted) == [("a", 3), ("c", 2)]
    assert rows(counted.changes()) == [("a", 1), ("b", -1), ("c", 1)]
    assert rows(weighed.changes()) == [("a", 5), ("b", 3)]
    assert weighed.to_pyarrow().equals(t.rename(multiplicity="w").to_pyarrow())


def test_a_value_is_live_as_a_table_of_one_column(con):
    view = con.create_table("t", {"n": [1]}).n.sum().name("total").live()
    con.insert("t", {"n": [2]})
    assert view.to_pyarrow().to_pylist() == [{"total": 3}]
    assert (view.columns, view.schema()) == (("total",), icefold.schema({"total": "int64"}))


def test_the_manual_gives_what_it_shows(run_c, tmp_path, monkeypatch):
    page = Path(__file__).parents[2] / "docs" / "live.md"
    source = tmp_path / "manual.c"
    source.write_text(re.search(r"```c\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[1])
    assert sorted(run_c(source).splitlines()) == ["+1 x 7", "-1 x 3"]
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    results = doctest.testfile(str(page), module_relative=False, optionflags=flags)
    assert results.attempted and not results.failed


def test_a_view_outlives_its_connection_and_its_tables_name():
    con = icefold.connect(cache=False)
    view = con.create_table("t", {"n": [1]}).live()
    con.create_table("t", {"n": [2]}, overwrite=True)
    con.insert("t", {"n": [3]})
    del con
    gc.collect()
    assert rows(view) == [(1,)]


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize("append_only", [False, True])
def test_only_new_bytes_are_parsed_as_a_log_grows_and_rotates(tmp_path, cache, append_only):
    con, log = icefold.connect(cache=cache), tmp_path / "game.csv"
    log.write_text(HEADER + lines(0, 5000))
    mirror = Mirror(con, totals(con.read_csv(tmp_path / "game*.csv", append_only=append_only)))
    assert mirror.check() == 0
    for turn in range(3):
        append(log, more := lines(turn * 10, 10))
        assert 0 < mirror.check() <= len(more)
    log.rename(tmp_path / "game.1.csv")
    log.write_text(fresh := HEADER + lines(77, 5))
    assert 0 < mirror.check() <= len(fresh)
    (tmp_path / "game.1.csv").unlink()
    assert mirror.check() == 0


def test_a_log_that_grows_line_by_line_is_kept_compactly_and_in_order(con, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text(HEADER + lines(0, 1))
    view = con.read_csv(log).live()
    for n in range(1, 300):
        append(log, lines(n, 1))
        view.changes()
    assert int(re.search(r"taken back, in (\d+) bytes", view.explain())[1]) < 300 * 100
    log.write_text(HEADER + lines(1000, 2))
    assert rows(view) == [("p6", 1000), ("p0", 1001)]


def test_an_edit_costs_the_parsing_of_its_neighbourhood(con, tmp_path):
    log, text = tmp_path / "game.csv", HEADER + lines(0, 600_000)
    log.write_text(text)
    mirror = Mirror(con, totals(con.read_csv(log)))
    for old, new in [(",300000\n", ",999999\n"), (",500000\n", ",5\nnew,1\n"), ("p0,0\n", "")]:
        log.write_text(text := text.replace(old, new, 1))
        assert 0 < mirror.check() < len(text) / 2


@pytest.mark.parametrize("seed", range(4))
def test_views_follow_random_edits_to_several_files(seed, tmp_path, monkeypatch):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", "2")
    draw, con, files = Random(seed), icefold.connect(cache=False), {"a": [lines(0, 1)]}
    forms = ["p{},{}\n", '"p{}\nq",{}\n']

    def write():
        for path in tmp_path.iterdir():
            if path.stem not in files:
                path.unlink()
        for name, records in files.items():
            path, text = tmp_path / f"{name}.csv", HEADER + "".join(records)
            if not path.exists() or path.read_text() != text:
                path.write_text(text[:-1] if draw.random() < 0.2 else text)

    write()
    t = con.read_csv(tmp_path / "*.csv", types={"player": "string", "points": "int64"}, header=True)
    by_order = t.group_by("player").fold(x=(0, lambda s: (s.x * 3 + _.points) % 1009))
    mirrors = [Mirror(con, table) for table in (totals(t), by_order, t.limit(3, offset=50))]
    for _turn in range(40):
        name, other = draw.choice(list(files)), draw.choice("abcde")
        at = draw.choice([0, len(files[name]), draw.randint(0, len(files[name]))])
        new = [draw.choice(forms).format(n % 3, n) for n in range(draw.choice([0, 1, 3, 400]))]
        action = draw.random()
        if action < 0.7:
            files[name][at : at + draw.choice([0, 0, 1, 50])] = new
        elif action < 0.85:
            files[other] = files.pop(name)
        else:
            files[other] = new
        write()
        for mirror in mirrors:
            mirror.check()


def test_a_view_is_rebuilt_when_it_kept_no_copy_of_rows_that_have_gone(tmp_path):
    con, log = icefold.connect(cache=False, memory_limit="32MB"), tmp_path / "game.csv"
    log.write_text(HEADER + lines(0, 400_000))
    mirror = Mirror(con, totals(con.read_csv(log)))
    append(log, "a,1\n")
    mirror.view.as_table()  # this change is not claimed until after the rebuild
    log.write_text(HEADER + lines(5, 10))
    mirror.check()


def test_a_view_follows_types_that_widen_and_a_log_that_is_emptied(con, tmp_path):
    log = tmp_path / "game.csv"
    log.write_text(HEADER + lines(0, 100_000))
    mirror = Mirror(con, totals(con.read_csv(log)))
    mirror.check()
    for more in ("p0,0.5\n", "p1,1\n"):
        append(log, more)
        mirror.check()
    for text in (HEADER, ""):
        log.write_text(text)
        mirror.check(expected=[])
    log.write_text(HEADER + "a,1\n")
    mirror.check()


def test_a_view_joins_files_of_any_format_with_a_mutable_table(con, tmp_path):
    def write(points):
        pq.write_table(
            pa.table({"player": ["a"], "points": [points]}), tmp_path / f"{points}.parquet"
        )
        append(tmp_path / "log.jsonl", f'{{"player": "b", "points": {points}}}\n')
        (tmp_path / "old.csv.gz").write_bytes(gzip.compress(f"{HEADER}c,{points}\n".encode()))

    write(1)
    scores = con.read_parquet(tmp_path / "*.parquet").union(
        con.read_json(tmp_path / "log.jsonl"),
        con.read_csv(tmp_path / "old.csv.gz"),
        con.read_json(tmp_path / "log.jsonl"),
    )
    mirror = Mirror(
        con, totals(scores).join(con.create_table("known", {"player": ["a"]}), "player")
    )
    for points, player in enumerate("bca", 2):
        con.insert("known", [(player,)])
        write(points)
        mirror.check()


def test_a_broken_file_is_an_error_until_it_is_mended(con, tmp_path):
    log = tmp_path / "game.csv"
    log.write_text(HEADER + lines(0, 20))
    mirror = Mirror(con, totals(con.read_csv(log)))
    append(log, 'a,1\n"open')
    with pytest.raises(icefold.MalformedFileError):
        mirror.view.changes()
    append(log, '",2\n')
    mirror.check()


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_a_watch_yields_whole_lines_through_growth_and_rotation(con, tmp_path, ending):
    log, header = tmp_path / f"game.{ending}", HEADER * (ending == "csv")
    line = ("{},{}\n" if ending == "csv" else '{{"player": "{}", "points": {}}}\n').format
    log.write_text(header + line("a", 1))
    view = totals((con.read_csv if header else con.read_json)(log)).live()
    # Only events can wake this watch in time.
    with view.watch(timeout=WAIT, poll=1000) as watch:
        assert rows(next(watch)) == [("a", 1, 1)]
        half = line("c", 25).index("5")
        append(log, line("b", 2) + line("c", 25)[:half])
        assert rows(next(watch)) == [("b", 2, 1)]
        append(log, line("c", 25)[half:])
        assert rows(next(watch)) == [("c", 25, 1)]
        log.rename(tmp_path / "rotated")
        threading.Timer(0.1, (tmp_path / "new").replace, [log]).start()
        (tmp_path / "new").write_text(header + line("a", 1))
        assert sorted(rows(next(watch))) == [("b", 2, -1), ("c", 25, -1)]
    assert list(watch) == []


def test_polling_finds_what_events_miss(con, tmp_path):
    def add(folder):
        (tmp_path / "new").mkdir()
        (tmp_path / "new" / "game.csv").write_text(f"{HEADER}{folder},1\n")
        (tmp_path / "new").rename(tmp_path / "days" / folder)

    (tmp_path / "days").mkdir()
    add("a")
    watch = totals(con.read_csv(tmp_path / "days/*/game.csv")).live().watch(timeout=WAIT, poll=0.05)
    next(watch)
    threading.Timer(0.1, add, "b").start()
    assert rows(next(watch)) == [("b", 1, 1)]


def test_a_watch_reports_a_file_that_stays_away_and_then_goes_on(con, tmp_path):
    log = tmp_path / "game.csv"
    log.write_text(HEADER + "a,1\n")
    watch = totals(con.read_csv(log)).live().watch(timeout=WAIT, poll=0.02, patience=0.05)
    next(watch)
    log.unlink()
    with pytest.raises(icefold.FileError, match=r"game\.csv"):
        next(watch)
    log.write_text(HEADER + "a,1\nb,2\n")
    assert rows(next(watch)) == [("b", 2, 1)]


def test_a_watch_sees_another_threads_inserts(con):
    watch = con.create_table("t", schema={"n": "int64"}).live().watch(timeout=WAIT, poll=1000)
    threading.Timer(0.1, con.insert, ["t", [(1,)]]).start()
    assert rows(next(watch)) == [(1, 1)]


@pytest.mark.parametrize("way", ["timeout", "watch", "view", "Ctrl-C"])
def test_a_watch_stops_cleanly(con, tmp_path, way):
    (tmp_path / "game.csv").write_text(HEADER + "a,1\n")
    view = con.read_csv(tmp_path / "game.csv").live()
    list(view.watch(timeout=0.01))  # libuv's own descriptors are made once
    descriptors = len(os.listdir("/proc/self/fd"))
    with view.watch(timeout=0.1 if way == "timeout" else None) as watch:
        stops = {"watch": watch.close, "view": view.close, "timeout": int}
        threading.Timer(0.1, stops.get(way, lambda: signal.raise_signal(signal.SIGUSR1))).start()
        if way == "Ctrl-C":
            before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
            with pytest.raises(KeyboardInterrupt):
                list(watch)
            signal.signal(signal.SIGUSR1, before)
        else:
            assert list(watch) == []
    assert len(os.listdir("/proc/self/fd")) <= descriptors


def spied(table, spy):
    """The table's column n, through a function that calls `spy` on each batch."""
    same = icefold.udf.scalar.pyarrow(
        lambda n: (spy(), n)[1], name="same", signature=([int], int), version=1
    )
    return table.mutate(n=same(_.n))


@pytest.mark.parametrize("way", ["closed", "collected"])
def test_a_view_may_go_in_the_middle_of_a_change(con, way):
    t, doomed = con.create_table("t", schema={"n": "int64"}), []
    last = t.n.sum().live()
    spy = doomed.clear if way == "collected" else lambda: doomed[0].close()
    doomed.append(spied(t, spy).distinct().live())
    first = t.n.max().live()
    for n in (1, 2):
        con.insert("t", [(n,)])
    assert (rows(first), rows(last)) == ([(2,)], [(3,)])


def test_a_table_cannot_change_under_the_making_or_the_reading_of_its_view(con, tmp_path):
    refusals = set()

    def meddle():
        with pytest.raises(icefold.InvalidError, match="from within") as refusal:
            con.insert("t", [(9,)])
        refusals.add(str(refusal.value))

    log = tmp_path / "log.csv"
    log.write_text("n\n1\n")
    view = con.create_table("t", {"n": [2]}).union(spied(con.read_csv(log), meddle)).live()
    append(log, "3\n")
    assert sorted(rows(view)) == [(1,), (2,), (3,)]
    assert len(refusals) == 2


@pytest.mark.parametrize(
    "chain",
    [
        lambda t: t.group_by("n").agg(x=(_.k * 1e300).sum(), top=_.k.max(), kinds=_.k.nunique()),
        lambda t: t.left_join(t.select(m="n", j="k"), [("k", "m")]),
        lambda t: t.mutate(r=icefold.row_number().over(group_by="k", order_by="n")).filter(_.r < 1),
        lambda t: t.group_by("k").agg(middle=_.n.median()),
        lambda t: t.asof_join(u := t.select(m="n"), t.k > u.m),
    ],
    ids=["group", "join", "top", "redo", "as-of"],
)
def test_large_changes_are_cancelled_without_a_trace_and_give_their_memory_back(con, chain):
    def is_fresh():
        return not rows(icefold.signed(view.as_table()) - icefold.signed(chain(t)))

    many = pa.table({"n": range(80_000), "k": [n // 2 for n in range(80_000)]})
    t, cancels = con.create_table("t", schema=many.schema), []
    view = chain(t).live()
    # Views are prepared in turn, so the cancellation finds one of the two done and one begun.
    other = spied(t.distinct(), lambda: cancels and cancels.pop()()).live()
    later = chain(t).live()
    for _round in range(2):
        cancels.append(con.cancel)
        with pytest.raises(icefold.CancelledError):
            con.insert("t", many)
        assert is_fresh()
        con.insert("t", many.slice(0, 5))
    con.insert("t", many)
    assert is_fresh() and other.as_table().count().execute() == len(many)
    con.truncate_table("t")
    con.insert("t", many.slice(3, 5))
    assert is_fresh() and sorted(rows(later), key=str) == sorted(rows(view), key=str)
    assert re.match(r"live view, \d+ kB", view.explain())

"""The cache: an unchanged rerun parses nothing, and a changed file never gives the old answer."""

import mmap
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import icefold
from icefold import _


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def sales(tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text("city,amount\nOslo,1\nLima,2\nOslo,3\n")
    return path


def totals(con, path):
    return con.read_csv(path).group_by("city").agg(total=_.amount.sum())


def run(cache, path, chain=totals):
    """The answer, and what a new connection did for it."""
    con = icefold.connect(cache=cache)
    rows = chain(con, path).to_pyarrow().to_pylist()
    return dict(row.values() for row in rows), con.last_run


def test_a_second_process_parses_nothing(cache, sales):
    script = (
        "import sys, icefold; con = icefold.connect(cache=sys.argv[1]);"
        "t = con.read_csv(sys.argv[2]).group_by('city').agg(total=icefold._.amount.sum());"
        "t.collect(); print(con.last_run.bytes_parsed, t.node_hash())"
    )
    output = subprocess.check_output([sys.executable, "-c", script, cache, sales], text=True)
    con = icefold.connect(cache=cache)
    assert output.split() == [str(sales.stat().st_size), totals(con, sales).node_hash()]
    assert "reused" in totals(con, sales).explain()
    answer, stats = run(cache, sales)
    assert answer == {"Oslo": 4, "Lima": 2}
    assert (stats.bytes_parsed, stats.nodes_computed) == (0, 0)
    assert stats.nodes_reused > 0
    assert stats.bytes_verified > 0


def test_the_same_bytes_under_a_new_stamp_are_a_hit(cache, sales):
    run(cache, sales)
    sales.write_bytes(sales.read_bytes())
    assert run(cache, sales)[1].bytes_parsed == 0


def test_an_edit_that_keeps_size_and_times_is_seen(cache, sales):
    run(cache, sales)
    before = sales.stat()
    sales.write_text(sales.read_text().replace("3", "9"))
    os.utime(sales, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(cache, sales)[0] == {"Oslo": 10, "Lima": 2}


@pytest.mark.parametrize("cached", [True, False])
def test_one_table_follows_its_file(cache, sales, cached):
    chain = totals(icefold.connect(cache=cached and cache), sales).order_by("city")
    assert chain.to_pyarrow()["total"].to_pylist() == [2, 4]
    with sales.open("a") as file:
        file.write("Lima,0.5\n")
    assert chain.to_pyarrow()["total"].to_pylist() == [2.5, 4]
    sales.write_text("amount,city\n7,Lima\n")
    assert chain.to_pyarrow()["total"].to_pylist() == [7]


def test_a_glob_that_gains_or_loses_a_file_is_seen(cache, sales):
    pattern, more = sales.with_name("*.csv"), sales.with_name("more.csv")
    run(cache, pattern)
    more.write_text("city,amount\nLima,10\n")
    assert run(cache, pattern)[0] == {"Oslo": 4, "Lima": 12}
    sales.unlink()
    assert run(cache, pattern)[0] == {"Lima": 10}


def test_a_longer_chain_starts_from_a_stored_one_and_inherits_its_evidence(cache, sales):
    def large(con, path):
        return totals(con, path).filter(_.total > 2)

    run(cache, sales)
    answer, stats = run(cache, sales, large)
    assert answer == {"Oslo": 4}
    assert stats.bytes_parsed == 0
    assert stats.nodes_reused > 0
    assert stats.nodes_computed > 0
    sales.write_text(sales.read_text().replace("2", "8"))
    assert run(cache, sales, large)[0] == {"Oslo": 4, "Lima": 8}


def test_a_widened_type_is_not_learnt_twice_nor_lent_to_another_chain(cache, sales):
    def whole(con, path):
        return con.read_csv(path).group_by("city").agg(total=_.amount.cast("int64").sum())

    rows = "Oslo,1\n" * 200_000
    sales.write_text(f"city,amount\n{rows}Oslo,0.25\n{rows}")
    assert run(cache, sales)[0] == {"Oslo": 400_000.25}
    answer, stats = run(cache, sales)
    assert (answer, stats.bytes_parsed) == ({"Oslo": 400_000.25}, 0)
    assert run(cache, sales, whole)[0] == {"Oslo": 400_000}


@pytest.mark.parametrize("ending", ["rows", "entry", "columns", "*"])
@pytest.mark.parametrize("damage", ["flip", "cut", "remove"])
@pytest.mark.parametrize("more", ["", "Lima,0\n"])
def test_damage_costs_only_time(cache, sales, monkeypatch, ending, damage, more):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", "1")  # so that two rows get a file of their own

    def doubled(con, path):
        return con.read_csv(path).group_by("city").agg(total=(_.amount * 2).sum())

    run(cache, sales)
    files = list(cache.glob(f"*-{ending}"))
    assert files
    for file in files:
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 1
        file.write_bytes(content if damage == "flip" else content[:40])
        if damage == "remove":
            file.unlink()
    sales.write_text(sales.read_text() + more)
    assert run(cache, sales)[0] == {"Oslo": 4, "Lima": 2}
    assert run(cache, sales)[1].bytes_parsed == 0
    assert run(cache, sales, doubled)[0] == {"Oslo": 8, "Lima": 4}


def test_a_file_renamed_over_the_path_or_a_retargeted_link_is_seen(cache, sales):
    link, other = sales.with_name("link.csv"), sales.with_name("other.csv")
    link.symlink_to(sales)
    run(cache, link)
    text, before = sales.read_text(), sales.stat()

    def write_other(amount):
        other.write_text(text.replace("3", amount))
        os.utime(other, ns=(before.st_atime_ns, before.st_mtime_ns))

    write_other("5")
    other.replace(sales)
    assert run(cache, link)[0]["Oslo"] == 6
    write_other("7")
    link.unlink()
    link.symlink_to(other)
    assert run(cache, link)[0]["Oslo"] == 8


def test_stores_through_a_mapping_are_seen(cache, sales):
    with sales.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        for amount in (5, 7):
            mapped[-2] = ord(str(amount))
            assert run(cache, sales)[0]["Oslo"] == 1 + amount


def test_the_zone_and_locale_of_the_process_change_nothing(cache, tmp_path):
    (path := tmp_path / "times.csv").write_text("at\n2026-03-01 23:30:00\n")
    script = (
        "import sys, icefold; t = icefold.connect(cache=sys.argv[1]).read_csv(sys.argv[2]);"
        "print(t.agg(at=t.at.epoch_seconds().max(), day=t.at.strftime('%A').max()).collect())"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script, cache / zone, path],
            env=os.environ | {"TZ": zone, "LC_ALL": locale},
        )
        for zone, locale in [("UTC", "C.UTF-8"), ("JST-9", "de_DE.UTF-8")]
    }
    assert len(outputs) == 1


def test_a_failed_run_leaves_nothing_that_looks_complete(cache, sales):
    run(cache, sales)
    good = sales.read_text()
    sales.write_text(good + "Lima,5\nOslo,1,1\n")
    for _attempt in range(2):
        with pytest.raises(icefold.Error, match="line 6"):
            run(cache, sales)
    sales.write_text(good + "Lima,5\nOslo,111\n")
    assert run(cache, sales)[0] == {"Oslo": 115, "Lima": 7}


def test_connections_share_a_cache_while_the_file_grows(cache, sales):
    def ask():
        return [run(cache, sales)[0] for _attempt in range(40)]

    with ThreadPoolExecutor() as pool, sales.open("ab", buffering=0) as file:
        askers = [pool.submit(ask) for _asker in range(3)]
        appended = 0
        while not all(asker.done() for asker in askers):
            appended += file.write(b"Oslo,1\nLima,1\n") > 0
            time.sleep(0.001)
    for answer in (answer for asker in askers for answer in asker.result()):
        assert answer["Oslo"] - answer["Lima"] in (2, 3)
    assert run(cache, sales)[0] == {"Oslo": 4 + appended, "Lima": 2 + appended}


def test_a_folder_that_cannot_be_made_costs_only_time(sales):
    assert run(sales / "cache", sales)[0] == {"Oslo": 4, "Lima": 2}


def test_the_cache_off_reuses_and_hashes_nothing(sales):
    con = icefold.connect(cache=False)
    chain = totals(con, sales)
    for _attempt in range(2):
        chain.collect()
        stats = con.last_run
        assert (stats.bytes_parsed, stats.bytes_verified) == (sales.stat().st_size, 0)


def test_random_numbers_are_not_stored(cache, sales):
    def noisy(con, path):
        return con.read_csv(path).select("city", noise=icefold.random())

    assert run(cache, sales, noisy)[0] != run(cache, sales, noisy)[0]


def test_the_cache_is_private_bounded_and_clears_only_its_own(cache, sales):
    con = icefold.connect(cache=cache, cache_limit=100_000)
    for offset in range(60):
        con.read_csv(sales).mutate(more=_.amount + offset).collect()
    assert 0 < con.cache_info().bytes <= 100_000
    assert all(path.stat().st_mode & 0o077 == 0 for path in [cache, *cache.iterdir()])
    (cache / "notes.txt").write_text("mine")
    con.cache_clear()
    assert [path.name for path in cache.iterdir()] == ["notes.txt"]

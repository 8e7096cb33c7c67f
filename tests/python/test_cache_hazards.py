"""Processes that die, disks that fill and files that change under a scan mislead no later query."""

import gzip
import io
import itertools
import json
import multiprocessing
import os
import resource
import signal
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_refresh import Sales

import icefold
from icefold import _

FORKS = multiprocessing.get_context("fork")
# Between them: a state in segments, one with parity, a fold, a top-k, stored columns and a join.
CHAINS = ["totals", "many_groups", "fold", "top", "median", "joined"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", "16")


def query_until_killed(sales, answers, started, role):
    """Dies of its own accord only if a query fails or is wrong."""
    options = {"cache": sales.folder / "cache", "cache_limit": "150kB" if role == 1 else None}
    started.release()
    for chain in itertools.cycle(sales.random.sample(CHAINS, len(CHAINS))):
        assert sales.answer(chain, threads=2, **options)[0] == answers[chain]
        if role == 2 and sales.random.random() < 0.3:
            icefold.connect(**options).cache_clear()


def test_processes_that_share_a_cache_are_killed_at_random_moments(tmp_path):
    sales = Sales(tmp_path, rows=6000)
    for turn in range(int(os.environ.get("ICEFOLD_TEST_SEEDS", "8"))):
        answers = {chain: sales.answer(chain, cache=False)[0] for chain in CHAINS}
        started, workers = FORKS.Semaphore(0), []
        for role in (0, 0, turn % 3):
            sales.random.random()  # so that each child has its own order
            worker = FORKS.Process(target=query_until_killed, args=(sales, answers, started, role))
            worker.start()
            workers.append(worker)
        for _worker in workers:
            started.acquire()
        for worker in workers:
            time.sleep(sales.random.random() / 30)
            worker.kill()
        for worker in workers:
            worker.join()
        assert [worker.exitcode for worker in workers] == [-signal.SIGKILL] * 3
        for chain in sales.random.sample(CHAINS, 3):
            assert sales.answer(chain, cache=tmp_path / "cache")[0] == answers[chain]
        sales.change()
    icefold.connect(cache=tmp_path / "cache").cache_clear()
    assert list((tmp_path / "cache").iterdir()) == []


@pytest.mark.parametrize("room", [0, 3000])
def test_a_cache_with_no_room_costs_only_time(tmp_path, room):
    sales = Sales(tmp_path, rows=6000)
    sales.checked_run("many_groups")
    sales.files["m"] += sales.rows(900)
    sales.write()

    def query():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        for chain in CHAINS:
            sales.checked_run(chain)

    (worker := FORKS.Process(target=query)).start()
    worker.join()
    assert worker.exitcode == 0
    assert not list((tmp_path / "cache").glob("*draft*"))
    assert sales.checked_run("many_groups").nodes_refreshed > 0


def as_csv(values):
    return "".join(["v\n", *(f"{value}\n" for value in values)]).encode()


def as_parquet(values):
    pq.write_table(pa.table({"v": values}), out := io.BytesIO(), row_group_size=500)
    return out.getvalue()


FORMATS = {
    "csv": as_csv,
    "jsonl": lambda values: "".join(json.dumps({"v": value}) + "\n" for value in values).encode(),
    "csv.gz": lambda values: gzip.compress(as_csv(values)),
    "parquet": as_parquet,
}
BEFORE = list(range(100_000, 108_000))
AFTER = {
    "truncated": BEFORE[:5000],
    "replaced": [value + 100_000 for value in BEFORE],
    "overwritten": [value + 100_000 for value in BEFORE],
    "appended": BEFORE + BEFORE[:700],
}


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("how", AFTER)
@pytest.mark.parametrize("start", ["off", "empty", "stale"])
def test_a_file_changes_during_a_scan(tmp_path, form, how, start):
    """The change is made by a function in the query itself, when it is given its first rows."""
    path, other, pending = tmp_path / f"rows.{form}", tmp_path / "other", []

    def change():
        if how == "replaced":
            other.write_bytes(FORMATS[form](AFTER[how]))
            other.replace(path)
            return
        with path.open("r+b") as file:
            content = FORMATS[form](AFTER[how])
            if content.startswith(path.read_bytes()):
                content = content[file.seek(0, os.SEEK_END) :]
            file.write(content)
            file.truncate()

    @icefold.udf.scalar.pyarrow(version=1)
    def watched(v: int) -> int:
        if pending:
            pending.pop()()
        return v

    def total():
        con = icefold.connect(cache=start != "off" and tmp_path / "cache", threads=1)
        read = {"jsonl": con.read_json, "parquet": con.read_parquet}.get(form, con.read_csv)
        return read(path).agg(total=watched(_.v).sum()).to_pyarrow()["total"][0].as_py()

    def write_before():
        path.write_bytes(FORMATS[form](BEFORE))
        os.utime(path, (0, 0))  # so that a change moves the time, however coarse the clock

    if start == "stale":
        path.write_bytes(FORMATS[form](BEFORE[:2000]))
        assert total() == sum(BEFORE[:2000])
    write_before()
    pending.append(change)
    try:
        found = total()
    except icefold.Error as error:
        found = str(error)
    assert not pending
    # Neither a new file at the path nor new lines at the end disturb the bytes that were there.
    is_harmless = how == "replaced" or (how == "appended" and form in ("csv", "jsonl"))
    refusal = f"{path} changed while it was being read"
    assert found in (sum(BEFORE), sum(AFTER[how])) or (not is_harmless and refusal in str(found))
    assert total() == sum(AFTER[how])
    write_before()
    assert total() == sum(BEFORE)

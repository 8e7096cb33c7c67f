"""Several writers, cleanups and killed processes on one data folder.

tests/faults kills a commit and a build at each of their file operations in turn.
"""

import itertools
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from image_tools import Store

import icefold

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

SPLITFILE = """FROM raw IMPORT ${T} AS t
SQL CREATE TABLE doubled AS SELECT n * 2 AS n FROM t
SQL CREATE TABLE total AS SELECT count(*) AS n, sum(n) AS total FROM doubled"""


def test_writers_at_once_lose_nothing(store):
    def write(writer):
        for n in range(4):
            image = store.images.commit("r", {f"t{writer}_{n}": {"n": [writer, n]}})
            store.images.tag(image, f"v{writer}_{n}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    log = store.images.log("r")
    assert (len(log), sum(len(image.tags) for image in log)) == (17, 16)
    for writer, n in itertools.product(range(4), range(4)):
        assert store.rows("r", f"t{writer}_{n}") == [(writer,), (n,)]


def test_processes_that_start_a_data_folder_at_once_lose_nothing(store):
    def write(n):
        store.run("commit", "r", f"t{n}={store.file(f'{n}.csv', 'n')}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    assert len(store.images.show("r").tables) == 6


def build_around(store, meanwhile):
    """Does something while a build waits, between its steps, for the text of a pipe."""
    pipe = store.folder / "last.sql"
    os.mkfifo(pipe)

    def interfere():
        with pipe.open("w") as text:
            meanwhile()
            text.write("CREATE TABLE last AS SELECT total + 1 FROM total")

    thread = threading.Thread(target=interfere)
    thread.start()
    try:
        return store.build(f"{SPLITFILE}\nSQL FILE {pipe}", T="t")
    finally:
        thread.join()


def test_cleanup_spares_what_a_running_build_has_made_or_found(store):
    store.commit("raw", t="n\n1\n2\n")
    store.build(SPLITFILE.rpartition("\n")[0], "gone", T="t")
    store.commit("gone", junk="n\n9\n")
    store.images.remove("gone")
    outputs = []
    build_around(store, lambda: outputs.append(store.run("cleanup")))
    assert outputs == ["Deleted 1 object.\n"]
    assert (store.rows("out", "doubled"), store.rows("out", "last")) == ([(2,), (4,)], [(7,)])
    assert store.images.verify().objects == 4


def test_a_build_keeps_what_was_committed_to_its_output_meanwhile(store):
    store.commit("raw", t="n\n1\n")
    build = build_around(store, lambda: store.images.tag(store.commit("out", x="n\n5\n"), "x"))
    assert (store.latest("out"), store.rows("out:x", "x")) == (build.image.hash, [(5,)])


def test_a_build_fails_if_its_source_is_removed_meanwhile(store):
    store.commit("raw", t="n\n1\n")
    with pytest.raises(icefold.Error, match="removed during the build"):
        build_around(store, lambda: (store.images.remove("raw"), store.images.cleanup()))
    assert store.images.all() == []


def work_until_killed(folder, writer, count, receipts):
    """Writes a line for each commit and build that has returned, and for any error."""
    try:
        store, name = Store(folder, threads=2), f"t{writer}"
        for rows in itertools.count(count):
            image = store.images.commit("raw", {name: {"n": list(range(rows))}})
            os.write(receipts, f"{image} {name} {rows}\n".encode())
            image = store.build(SPLITFILE, T=name).image
            os.write(receipts, f"{image} t {rows}\n".encode())
            store.images.cleanup()
    except Exception as error:  # noqa: BLE001 - the parent reports it
        os.write(receipts, f"{error!r}\n".encode())
    finally:
        os._exit(1)


def test_processes_killed_at_random_lose_no_image(store):
    chance = random.Random(10)
    reading, writing = os.pipe()

    def start(writer, count):
        return os.fork() or work_until_killed(store.folder, writer, count, writing)

    def kill(child):
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)

    children, receipts = [start(writer, 1) for writer in range(3)], []
    with os.fdopen(reading) as lines:
        for turn in range(24):
            receipts.append(lines.readline())
            time.sleep(chance.random() / 200)
            kill(children[turn % 3])
            children[turn % 3] = start(turn % 3, 10 * turn + 10)
        for child in children:
            kill(child)
        os.close(writing)
        receipts += lines

    store.images.cleanup()
    store.images.verify()
    assert list((store.path / "work").iterdir()) == []
    history = {str(image) for image in store.images.log("raw")}
    for receipt in receipts:
        assert len(receipt.split()) == 3, receipt
        image, table, rows = receipt.split()
        assert store.rows(image, table) == [(n,) for n in range(int(rows))]
        if image.startswith("out"):
            assert store.rows(image, "total") == [(int(rows), int(rows) * (int(rows) - 1))]
        else:
            assert image in history

"""How every writer puts its file in place."""

import os
import resource
import stat
import subprocess
import sys
import threading

import pyarrow as pa
import pytest

import icefold
from icefold import _

WRITERS = pytest.mark.parametrize("writer", ["to_csv", "to_json", "to_parquet"])


def numbers(count):
    return icefold.connect(cache=False, threads=3).memtable(pa.table({"n": range(count)}))


def run_python(code, **options):
    start = "import icefold; t = icefold.memtable({'n': [1]}); "
    return subprocess.run([sys.executable, "-c", start + code], check=True, timeout=60, **options)


@pytest.mark.parametrize("ending", ["", ".gz", ".zst"])
@pytest.mark.parametrize("step", [1, 1000, None])
def test_text_is_written_in_order(tmp_path, ending, step):
    path, count = tmp_path / f"a.jsonl{ending}", 160_000
    # Stretches of many rows and of few take turns.
    numbers(count).filter((_.n % step == 0) | (_.n > 140_000) if step else _.n < 0).to_json(path)
    lines = pa.input_stream(path).read().replace(b" ", b"").split()
    assert lines == [
        b'{"n":%d}' % n for n in range(count) if step and (n % step == 0 or n > 140_000)
    ]


@WRITERS
def test_a_failed_query_leaves_the_old_file(tmp_path, writer):
    path = tmp_path / "out"
    path.write_text("old")
    with pytest.raises(icefold.Error, match="int16"):
        getattr(numbers(100_000).select(_.n.cast("int16")), writer)(path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


@WRITERS
def test_a_failed_write_leaves_the_old_file(tmp_path, writer):
    path, table = tmp_path / "out", numbers(50_000).select(n=_.n.sqrt())
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(icefold.Error, match=r"cannot write .*out: file too large"):
            getattr(table, writer)(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_a_file_may_replace_the_one_it_is_made_from(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("n\n1\n")
    doubled = icefold.connect().read_csv(path).select(n=_.n * 2)
    doubled.to_csv(path)
    doubled.to_csv(path)
    assert path.read_text() == "n\n4\n"


def test_links_and_permissions_stay(tmp_path):
    path, link = tmp_path / "a.csv", tmp_path / "link.csv"
    link.symlink_to("a.csv")
    numbers(1).to_csv(link)
    path.chmod(0o640)
    numbers(2).to_csv(link)
    assert link.is_symlink()
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("n\n0\n1\n", 0o640)


@pytest.mark.parametrize(("path", "cause"), [("gone/a.csv", "no such file"), (".", "a directory")])
def test_a_path_that_cannot_be_written(tmp_path, path, cause):
    with pytest.raises(icefold.Error, match=f"cannot write .*{cause}"):
        numbers(1).to_csv(tmp_path / path)


def test_a_pipe_stays_a_pipe(tmp_path):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()))
    reader.start()
    numbers(2).to_csv(pipe)
    reader.join()
    assert received == ["n\n0\n1\n"]
    assert pipe.is_fifo()


def test_ctrl_c_stops_a_write_to_a_stalled_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    code = """import os, signal
stalled = os.open('pipe', os.O_RDONLY | os.O_NONBLOCK)
signal.signal(signal.SIGALRM, signal.default_int_handler)
rows = icefold.range(1_000_000).unnest().as_table().collect()
signal.setitimer(signal.ITIMER_REAL, 0.2)
try: rows.to_csv('pipe')
except KeyboardInterrupt: print('stopped')"""
    assert run_python(code, cwd=tmp_path, capture_output=True).stdout == b"stopped\n"


def test_standard_output_is_written_where_it_stands(tmp_path):
    with (tmp_path / "log").open("w+") as log:
        code = "print('before', flush=True); t.to_csv('/dev/stdout'); print('after')"
        run_python(code, stdout=log)
        log.seek(0)
        assert log.read() == "before\nn\n1\nafter\n"


def test_a_pipe_without_a_reader_is_an_error_and_not_a_signal():
    code = """import os, signal
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
reader, writer = os.pipe()
os.close(reader)
try: t.to_csv(f'/dev/fd/{writer}')
except icefold.Error as error: print(error)"""
    assert "broken pipe" in run_python(code, capture_output=True, text=True).stdout


@pytest.mark.parametrize("threads", [2, 4, 8, None])
def test_text_that_waits_its_turn_fits_a_small_memory_limit(tmp_path, threads):
    source, copy = tmp_path / "wide.csv", tmp_path / "copy.csv"
    text = "x" * 5000
    source.write_text("n,text\n" + "".join(f"{n},{text}\n" for n in range(3000)))
    con = icefold.connect(cache=False, threads=threads, memory_limit="16MB")
    con.read_csv(source).mutate(a=_.text, b=_.text).to_csv(copy)
    lines = ["n,text,a,b", *(f"{n},{text},{text},{text}" for n in range(3000))]
    same = copy.read_text().splitlines() == lines  # too long for pytest to show a difference
    assert same

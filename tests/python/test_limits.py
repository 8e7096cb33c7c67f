"""Input past a stated limit is refused with a message, in little memory and on a small stack."""

import gzip
import resource
import subprocess
import sys
import threading

import pyarrow as pa
import pytest

import icefold
from icefold import _

READER = """
import sys, icefold
try:
    table = getattr(icefold.connect(threads=2), sys.argv[1])(sys.argv[2]).collect()
    print(len(table.columns), "columns")
except icefold.Error as error:
    print(error)
"""


def read_in_little_memory(reader, path):
    """What a process says of a file when it may have only 1 GiB of addresses."""
    return subprocess.run(
        [sys.executable, "-c", READER, reader, path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)),
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    ).stdout


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


MEBIBYTE = 1 << 20
PAST_A_LIMIT = {
    "bomb.csv.zst": (lambda: zstd(b"1\n" * 8 * MEBIBYTE) * 4096, "decompresses to over 1 GiB"),
    "field.csv.gz": (lambda: gzip.compress(b"x" * MEBIBYTE) * 300, "256 MiB"),
    "quote.csv.gz": (
        lambda: gzip.compress(b'a\n"') + gzip.compress(b"x\n" * (MEBIBYTE // 2)) * 300,
        "256 MiB",
    ),
    "columns.csv": (lambda: b"a," * 1_000_001 + b"b\n", "1000000"),
    "lists.json": (lambda: b'{"a":' + b"[" * MEBIBYTE, "nest more than 100 deep"),
    "objects.json": (lambda: b'{"a":' * MEBIBYTE, "nest more than 100 deep"),
    "keys.json": (
        lambda: b'{"a":{%s"z":1}}' % b"".join(b'"k%d":1,' % i for i in range(110_000)),
        "100000",
    ),
    "footer.parquet": (lambda: b"PAR1" + bytes(99) + b"\xff\xff\xff\x7fPAR1", "footer"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(tmp_path, name):
    contents, message = PAST_A_LIMIT[name]
    (tmp_path / name).write_bytes(contents())
    said = read_in_little_memory("read_" + name.split(".")[1], tmp_path / name)
    assert message in said.replace(",000", "000")
    assert name in said


def test_a_wide_file_within_the_limits_is_read(tmp_path):
    names = ",".join(f"c{i}" for i in range(20_000))
    (tmp_path / "wide.csv").write_text(names + "\n" + ",".join("1" * 20_000) + "\n")
    assert read_in_little_memory("read_csv", tmp_path / "wide.csv") == "20000 columns\n"


def on_a_stack_of(kibibytes, work):
    outcome = []

    def run():
        try:
            outcome.append(work())
        except icefold.Error as error:
            outcome.append(str(error))

    before = threading.stack_size(kibibytes << 10)
    try:
        thread = threading.Thread(target=run)
        thread.start()
    finally:
        threading.stack_size(before)
    thread.join()
    return outcome[0]


def repeated(times, step, start):
    for _turn in range(times):
        start = step(start)
    return start


DEEP = {
    "verbs": lambda t: repeated(1000, lambda t: t.mutate(a=_.a + _.a - _.a), t),
    "groups": lambda t: repeated(400, lambda t: t.group_by("a").agg(n=_.count()), t),
    "subqueries": lambda t: repeated(200, lambda u: t.view().filter(_.a.isin(u.a)), t),
    "terms": lambda t: t.select(a=repeated(1900, lambda e: e + 0 * t.a, t.a)),
}


@pytest.mark.parametrize("shape", DEEP)
def test_a_plan_too_deep_for_its_thread_is_refused(shape):
    t = icefold.connect(cache=False).memtable({"a": [7]})
    deep = DEEP[shape](t)
    assert "KiB of stack" in on_a_stack_of(256, lambda: DEEP[shape](t).a.to_list())
    assert "KiB of stack" in on_a_stack_of(256, deep.collect)
    assert on_a_stack_of(256, t.a.to_list) == [7]
    assert on_a_stack_of(4096, deep.a.to_list) == [7]


def test_expressions_and_types_have_a_depth():
    t = icefold.connect(cache=False).memtable({"a": [7]})
    with pytest.raises(icefold.Error, match="2000"):
        t.select(a=repeated(2100, lambda e: e + t.a, t.a))
    with pytest.raises(icefold.Error, match="128"):
        repeated(200, lambda u: u.select(a=icefold.array([u.a])), t)
    with pytest.raises(icefold.Error, match="1000000 parts"):
        repeated(40, lambda u: u.select(a=icefold.struct({"x": u.a, "y": u.a})), t)

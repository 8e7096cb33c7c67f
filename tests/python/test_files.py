"""Paths, partitions, compression, encodings, pipes and changing files, for all formats."""

import gzip
import os
import resource
import threading
import time
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icefold
from icefold import _


@pytest.fixture
def con():
    return icefold.connect(cache=False, threads=3)


@pytest.fixture
def put(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def columns(table):
    return table.to_pyarrow().to_pydict()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


COMPRESSIONS = pytest.mark.parametrize(("ending", "pack"), [("gz", gzip.compress), ("zst", zstd)])


def test_a_glob_is_read_in_byte_order_and_a_list_in_its_own(con, put, tmp_path):
    names = ["B.csv", "a.csv", "a10.csv", "a2.csv", "é.csv"]
    paths = [put(name, f"n\n{i}\n") for i, name in enumerate(names)]
    put(".hidden.csv", "n\n9\n")
    put("folder.csv/inner.csv", "n\n9\n")
    assert columns(con.read_csv(tmp_path / "*.csv")) == {"n": [0, 1, 2, 3, 4]}
    assert columns(con.read_csv([paths[4], tmp_path / "a?*.csv", paths[4]])) == {"n": [4, 2, 3, 4]}


def test_a_name_that_exists_is_not_a_pattern(con, put, tmp_path):
    put("a1.csv", "n\n1\n")
    put("d1/x.csv", "n\n1\n")
    put("d[1]/x.csv", "n\n3\n")
    assert columns(con.read_csv(put("a[1].csv", "n\n2\n"))) == {"n": [2]}
    assert columns(con.read_csv(tmp_path / "d[1]" / "*.csv")) == {"n": [3]}


def test_folders_and_double_stars_go_to_any_depth(con, put, tmp_path):
    put("a.csv", "n\n1\n")
    put("b/c/d.csv", "n\n2\n")
    put("b/e.CSV.gz", gzip.compress(b"n\n3\n"))
    put("notes.txt", "not a table")
    put("_temporary/f.tsv", "n\n9\n")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert columns(con.read_csv(tmp_path)) == {"n": [1, 2, 3]}
    assert columns(con.read_csv(tmp_path / "**" / "d.csv")) == {"n": [2]}


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("gone.csv", "cannot open gone.csv: no such file"),
        ("*.csv", r"no file matches \*.csv"),
        (".", "has no .csv file"),
        ("s3://key:secret@bucket/a.csv", "^(?!.*secret).*cannot read s3:// URLs"),
    ],
)
def test_a_path_without_files_is_an_error(con, tmp_path, monkeypatch, path, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(icefold.Error, match=message):
        con.read_csv(path)


def test_a_relative_path_keeps_its_meaning_and_its_spelling(con, put, tmp_path, monkeypatch):
    put("logs/a.jsonl", '{"n": 1}')
    monkeypatch.chdir(tmp_path)
    table = con.read_json("./logs/*.jsonl")
    monkeypatch.chdir("/")
    assert columns(table) == {"n": [1]}
    put("logs/b.jsonl", "oops")
    with pytest.raises(icefold.Error, match=r"(^| )logs/b\.jsonl, line 1"):
        columns(table)


def test_columns_join_by_name_and_empty_files_add_nothing(con, put, tmp_path):
    for name, text in enumerate(["", "a,b\n1,x\n", "\ufeff", "c;a\ntrue;2.5\n"]):
        put(f"{name}.csv", text)
    table = con.read_csv(tmp_path)
    assert columns(table) == {"a": [1.0, 2.5], "b": ["x", None], "c": [None, True]}
    assert columns(table.filter(_.b.isnull()).select("c")) == {"c": [True]}
    with pytest.raises(icefold.Error, match=r"0\.csv is empty"):
        con.read_csv(tmp_path / "0.csv")


def test_the_file_name_column(con, put, tmp_path):
    first, second = put("a.csv", "n\n1\n2\n"), put("b.csv", "n\n3\n")
    table = con.read_csv(tmp_path, filename=True)
    assert columns(table) == {"n": [1, 2, 3], "filename": [str(first), str(first), str(second)]}
    assert table.filter(_.filename.endswith("b.csv")).n.sum().execute() == 3
    with pytest.raises(icefold.Error, match="filename="):
        con.read_csv(tmp_path, filename="n")


def test_partition_values_are_typed(con, put, tmp_path):
    put("day=2024-02-29/n=7/zip=007/city=S%C3%A3o%2FPaulo/a.csv", "v\n1\n")
    put("day=2024-03-01/n=__HIVE_DEFAULT_PARTITION__/zip=123/city=Oslo/a.csv", "v\n2\n")
    assert columns(con.read_csv(tmp_path)) == {
        "v": [1, 2],
        "day": [date(2024, 2, 29), date(2024, 3, 1)],
        "n": [7, None],
        "zip": ["007", "123"],
        "city": ["São/Paulo", "Oslo"],
    }
    assert columns(con.read_csv(tmp_path, hive_partitioning=False)) == {"v": [1, 2]}


def test_a_key_that_some_paths_lack_is_a_column_only_on_request(con, put, tmp_path):
    put("a.jsonl", '{"v": 1}')
    put("k=5/a.jsonl", '{"v": 2}')
    assert columns(con.read_json(tmp_path)) == {"v": [1, 2]}
    assert columns(con.read_json(tmp_path, hive_partitioning=True)) == {"v": [1, 2], "k": [None, 5]}


def test_a_partition_column_that_the_files_hold_too(con, put, tmp_path):
    put("k=1/a.jsonl", '{"k": "1", "v": 1}')
    assert columns(con.read_json(tmp_path)) == {"k": ["1"], "v": [1]}
    put("k=2/a.jsonl", '{"v": 2}')
    assert columns(con.read_json(tmp_path)) == {"v": [1, 2], "k": [1, 2]}


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
@pytest.mark.parametrize(
    ("condition", "parts", "wanted"),
    [
        (_.k == 2, [2], lambda k, v: k == 2),
        (_.k % 2 == 1, [1, 3], lambda k, v: k % 2 == 1),
        (_.k.isin([0, 3]) & (_.v > 40), [0, 3], lambda k, v: k in (0, 3) and v > 40),
        (_.k > 9, [], lambda k, v: False),
        (_.k * 20 > _.v, [0, 1, 2, 3], lambda k, v: k * 20 > v),
    ],
)
def test_filters_skip_partitions(con, tmp_path, kind, condition, parts, wanted):
    for k in range(4):
        (tmp_path / f"k={k}").mkdir()
        getattr(con.memtable({"v": list(range(100))}), f"to_{kind}")(tmp_path / f"k={k}/a.{kind}")
    table = getattr(con, f"read_{kind}")(tmp_path)
    table.to_pyarrow()
    whole = con.last_run.bytes_parsed
    got = table.filter(condition).to_pyarrow().to_pylist()
    assert got == [{"v": v, "k": k} for k in range(4) for v in range(100) if wanted(k, v)]
    if "ICEFOLD_NO_OPTIMIZER" not in os.environ:
        assert con.last_run.bytes_parsed <= whole * len(parts) / 4


def test_a_dataset_that_pyarrow_partitioned(con, tmp_path):
    data = {"v": [1, 2, 3], "city": ["a b", "x=y/z", None]}
    pq.write_to_dataset(pa.table(data), tmp_path, partition_cols=["city"])
    assert columns(con.read_parquet(tmp_path).order_by("v")) == data


def test_more_files_than_descriptors(con, put, tmp_path):
    for i in range(300):
        put(f"{i:03}.jsonl", f'{{"n": {i}}}')
        put(f"{i:03}.jsonl.gz", gzip.compress(b'{"n": 1}'))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    in_use = max(map(int, os.listdir("/proc/self/fd")))
    resource.setrlimit(resource.RLIMIT_NOFILE, (in_use + 80, limits[1]))
    try:
        assert con.read_json(tmp_path).n.sum().execute() == sum(range(300)) + 300
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@COMPRESSIONS
def test_compressed_members_may_end_anywhere(con, put, ending, pack):
    path = put(f"a.csv.{ending}", pack(b"n,s\n1,\xc3") + pack(b"") + pack(b"\xa9\n2,x\n"))
    assert columns(con.read_csv(path)) == {"n": [1, 2], "s": ["é", "x"]}


@COMPRESSIONS
def test_damaged_compressed_data_is_named(con, put, ending, pack):
    whole = pack(b"".join(b'{"n": %d}\n' % i for i in range(5000)))
    for data, cause in [
        (whole[:-1], "is truncated.* byte"),
        (whole[: len(whole) // 2], "is truncated"),
        (whole + b"trailing text", "near byte.* damaged"),
        (b'{"n": 1}\n' * 9, "damaged"),
    ]:
        with pytest.raises(icefold.Error, match=rf"a\.jsonl\.{ending}.*{cause}"):
            columns(con.read_json(put(f"a.jsonl.{ending}", data)))


@pytest.mark.parametrize("row_bytes", [100, 1_500_000])
def test_a_large_compressed_file_is_decoded_as_far_as_it_is_needed(con, put, row_bytes):
    count = 4_000_000 // row_bytes
    text = (b'{"n": 1, "s": "%s"}\n' % (b"x" * row_bytes)) * count + b'{"n": 0.5}\n'
    data = gzip.compress(text, compresslevel=0)
    assert con.read_json(put("a.jsonl.gz", data)).n.sum().execute() == count + 0.5
    with pytest.raises(icefold.Error, match="is truncated"):
        con.read_json(put("a.jsonl.gz", data[:-3])).n.sum().execute()


@pytest.mark.parametrize(
    ("encoding", "codec", "mark", "word"),
    [
        ("latin-1", "latin-1", "", "Genève"),
        ("CP1252", "cp1252", "", "€5"),
        ("utf-16", "utf-16-le", "", "a😀"),
        ("utf-16", "utf-16-le", "\ufeff", "😀"),
        ("utf-16", "utf-16-be", "\ufeff", "ab😀"),
    ],
)
def test_encodings(con, put, encoding, codec, mark, word):
    data = (mark + f'{{"s": "{word * 100}"}}\n' * 1000).encode(codec)
    for path in (put("a.jsonl", data), put("a.jsonl.zst", zstd(data))):
        assert columns(con.read_json(path, encoding=encoding)) == {"s": [word * 100] * 1000}


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        ("n\n1\n".encode("utf-16"), None, 'encoding="utf-16"'),
        ("n\n1\n".encode("utf-16")[:-1], "utf-16", "line 2: .*encoding="),
        (b"s\na\n\x81\n", "cp1252", "line 3: .*encoding="),
        (b"n\n1\n", "ebcdic", "encoding= takes"),
    ],
)
def test_wrong_encodings(con, put, data, encoding, message):
    with pytest.raises(icefold.Error, match=message):
        columns(con.read_csv(put("a.csv", data), encoding=encoding))


def test_a_pipe_is_read_once_and_never_cached(tmp_path):
    con, pipe = icefold.connect(), tmp_path / "pipe"
    os.mkfifo(pipe)
    for last in (0.5, 1.5):
        writer = threading.Thread(
            target=pipe.write_text, args=["n\n" + "1\n" * 600_000 + str(last)]
        )
        writer.start()
        total = con.read_csv(pipe).n.sum()
        writer.join()
        for _again in range(2):
            assert total.execute() == 600_000 + last
            assert con.last_run.nodes_reused == 0


def test_a_pipe_may_be_closed_once_it_has_been_read(con):
    reader, writer = os.pipe()
    os.write(writer, b'{"n": 1}')
    os.close(writer)
    table = con.read_json(f"/dev/fd/{reader}")
    os.close(reader)
    assert columns(table) == {"n": [1]}


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize(("ending", "pack"), [("", bytes), (".gz", gzip.compress)])
def test_each_query_sees_the_files_as_they_are(put, tmp_path, cache, ending, pack):
    path = put(f"a.jsonl{ending}", pack(b'{"n": 1}'))
    total = icefold.connect(cache=cache).read_json(tmp_path).n.sum()
    then = path.stat()
    for n in range(1, 10):
        path.write_bytes(pack(b'{"n": %d}' % n))
        os.utime(path, ns=(then.st_atime_ns, then.st_mtime_ns))
        assert total.execute() == n
    put("b.jsonl", '{"n": 0.5}')
    assert total.execute() == 9.5
    path.unlink()
    assert total.execute() == 0.5


def test_a_file_that_changes_during_a_scan(put, monkeypatch):
    monkeypatch.setenv("ICEFOLD_BATCH_ROWS", "8")
    con = icefold.connect(cache=False, threads=2)
    row = b'{"n": 1}\n'

    def finish_after(change):
        path = put("a.jsonl", row * 100_000)
        batches = con.read_json(path).to_pyarrow_batches(chunk_size=1000)
        first = batches.read_next_batch().num_rows
        time.sleep(0.02)  # file times are coarse
        with path.open("r+b") as file:
            change(file)
        return first + batches.read_all().num_rows

    assert finish_after(lambda file: (file.seek(0, os.SEEK_END), file.write(row))) == 100_000
    for change in (
        lambda file: file.truncate(len(row)),
        lambda file: file.write(b'{"n": 2}'),
        lambda file: file.write(b'{"n": 22}\n' * 100_000),
    ):
        with pytest.raises(Exception, match=r"a\.jsonl changed while it was being read"):
            finish_after(change)

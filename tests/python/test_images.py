"""Commits, refs, differences, removal, copies and damage."""

import datetime as dt
import shutil
import stat
import struct
from collections import Counter
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from image_tools import Store, rows_of

import icefold
from icefold import _

ROOT = "0" * 64


def numbers(store, start, stop):
    return store.con.sql(f"SELECT range AS n, range % 7 AS k FROM range({start}, {stop})")


# ---- Commits


def test_a_commit_keeps_the_other_tables_and_the_earlier_images(store):
    first = store.commit("shop/raw", a="n\n1\n", b="s\nx\n")
    second = store.commit("shop/raw", a="n\n2\n")
    third = store.images.commit("shop/raw", {"b": None}, message="Drop b")
    assert [store.rows(image, "a") for image in (first, second, third)] == [[(1,)], [(2,)], [(2,)]]
    assert store.rows(second, "b") == [("x",)]
    assert (list(third.tables), third.comment) == (["a"], "Drop b")
    log = [image.hash for image in store.images.log("shop/raw")]
    assert log == [third.hash, second.hash, first.hash, ROOT]


def test_a_commit_that_changes_nothing_makes_no_image(store):
    first = store.commit("r", t="n\n1\n")
    before = store.files()
    assert store.commit("r", t="n\r\n1").hash == first.hash
    assert store.files() == before


def test_a_commit_that_fails_changes_nothing(store):
    first = store.commit("r", t="n\n1\n")
    bad = store.con.sql("SELECT s::int AS n FROM (VALUES ('1'), ('x')) v (s)")
    with pytest.raises(icefold.Error, match='table "u"'):
        store.images.commit("r", {"t": {"n": [2]}, "u": bad})
    assert store.latest("r") == first.hash
    assert store.images.cleanup().objects == 1


def test_a_table_is_known_by_its_rows_and_not_by_its_file(store, other):
    data = pa.table({"n": [1, 2, 3], "s": ["a", "longer than twelve bytes", None]})
    pq.write_table(data, other.folder / "t.parquet", row_group_size=1)
    lines = '{"n": 1, "s": "a"}\n{"n": 2, "s": "longer than twelve bytes"}\n{"n": 3}\n'
    coded = data.set_column(1, "s", data["s"].dictionary_encode())
    forms = [data, coded, other.folder / "t.parquet", other.file("t.jsonl", lines)]
    hashes = {other.images.commit(f"r{i}", {"t": form}).hash for i, form in enumerate(forms)}
    assert hashes == {store.commit("x/y", t="n,s\n1,a\n2,longer than twelve bytes\n3,\n").hash}


def test_different_tables_have_different_hashes(store):
    tables = [
        {"a": [1, 2]},
        {"a": [2, 1]},
        {"a": [1, 2, 2]},
        {"b": [1, 2]},
        {"a": [1.0, 2.0]},
        {"a": [0, 1]},
        {"a": [None, 1]},
        {"a": ["x", ""], "b": ["", "x"]},
        {"a": ["", "x"], "b": ["x", ""]},
        {"a": [[1], [2, 3]]},
        {"a": [[1, 2], [3]]},
        {"a": [[], [1]]},
        {"a": [None, [1]]},
    ]
    image = store.images.commit("r", {f"t{i}": pa.table(t) for i, t in enumerate(tables)})
    assert len({table.hash for table in image.tables.values()}) == len(tables)


def test_threads_and_memory_move_no_hash(tmp_path):
    def commit(name, **options):
        store = Store(tmp_path / name, cache=False, **options)
        t = numbers(store, 0, 300_000)
        groups = t.group_by(g=_.n % 50_000).agg(n=_.n.sum())
        tables = {"t": t, "groups": groups, "some": groups.head(5), "by": groups.order_by(_.n % 2)}
        return store.images.commit("r", tables).hash

    assert commit("a", threads=1, memory_limit="32MB") == commit("b", threads=4)


def test_every_type_comes_back_as_it_was(store):
    nan = struct.unpack("d", struct.pack("Q", 0xFFF8000000000001))[0]
    moment = dt.datetime(2026, 3, 1, 2, 3, 4)
    columns = {
        "nothing": pa.nulls(3),
        "flag": pa.array([True, None, False]),
        **{str(t): pa.array([1, None, 127], t) for t in (pa.int8(), pa.uint16(), pa.uint64())},
        "narrow": pa.array([Decimal("-1.25"), None, Decimal(3)], pa.decimal128(9, 2)),
        "wide": pa.array([Decimal(10**35), None, Decimal(-3)], pa.decimal128(38, 2)),
        "bytes": pa.array([b"\0\xff", None, b""]),
        "day": pa.array([moment.date(), None, dt.date(1, 1, 1)]),
        "time": pa.array([moment.time(), None, dt.time()]),
        **{u: pa.array([moment, None, moment], pa.timestamp(u)) for u in ("s", "ms", "ns")},
        "zoned": pa.array([moment, None, moment], pa.timestamp("us", "Europe/Oslo")),
        "span": pa.array([1, None, -5], pa.duration("s")),
        "interval": pa.array([(1, -2, 3), None, (0, 0, 0)], pa.month_day_nano_interval()),
        "lists": pa.array([[[1], None, []], None, []]),
        "record": pa.array([{"a": 1, "b": ["x"]}, None, {"a": None, "b": None}]),
        "map": pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int64())),
    }
    floats = pa.table({"x": [0.0, -0.0, nan, float("nan"), float("inf")] * 50})
    given = store.con.create_table("given", pa.table(columns))
    store.images.commit("r", {"t": given, "none": given.head(0), "floats": floats})
    assert store.images.read("r", "t").to_pyarrow() == given.to_pyarrow()
    assert store.images.read("r", "none").to_pyarrow() == given.head(0).to_pyarrow()
    found = store.images.read("r", "floats").to_pyarrow()
    assert found["x"].to_numpy().tobytes() == floats["x"].to_numpy().tobytes()
    assert rows_of(store.images.diff("r:000000", "r", "t").multiplicity.as_table()) == [(1,)] * 3


def test_a_late_value_widens_the_committed_column(store):
    store.commit("r", t="n\n" + "1\n" * 600_000 + "x\n")
    assert rows_of(store.images.read("r", "t").filter(_.n != "1")) == [("x",)]
    store.images.commit("r", {"top": store.con.read_csv(store.folder / "t.csv").head(1)})
    assert store.rows("r", "top") == [("1",)]


def test_a_grown_table_shares_every_object_and_an_edited_one_most(store):
    store.images.commit("r", {"t": numbers(store, 0, 700_000)})
    first = store.objects("r", "t")
    store.images.commit("r", {"t": numbers(store, 0, 700_010)})
    assert len(first) > 3
    assert store.objects("r", "t")[:-1] == first
    store.images.commit("r", {"t": numbers(store, 0, 700_010).filter(_.n != 5)})
    assert store.objects("r", "t")[1:-1] == first[1:]
    files = [str(path) for path in store.objects("r", "t")]
    total = duckdb.read_parquet(files).sum("n").fetchone()[0]
    assert total == sum(range(700_010)) - 5


def test_many_small_appends_do_not_pile_up_objects(store):
    for count in range(1, 52):
        store.images.commit("r", {"t": {"n": list(range(count))}})
    assert len(store.objects("r", "t")) < 10
    assert store.rows("r", "t") == [(n,) for n in range(51)]


def test_a_table_of_an_image_is_a_lazy_source_that_stays_put(store):
    store.commit("r", t="k,n\na,1\na,2\nb,3\n")
    totals = store.images.read("r", "t").group_by("k").agg(n=_.n.sum()).order_by("k")
    store.commit("r", t="k,n\nc,9\n")
    assert rows_of(totals) == [("a", 3), ("b", 3)]
    assert rows_of(store.con.sql('SELECT * FROM "r".t')) == [("c", 9)]


def test_the_data_folder_is_its_owners_alone_unless_made_for_a_team(store, other):
    other.path.mkdir()
    other.path.chmod(0o2770)
    for place, modes in ((store, {0o700, 0o600}), (other, {0o2770, 0o660})):
        place.commit("r", t="n\n1\n")
        paths = [place.path, *place.path.rglob("*")]
        assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == modes


# ---- Refs


def test_refs_are_tags_then_starts_of_hashes(store):
    first, second = store.commit("r", t="n\n1\n"), store.commit("r", t="n\n2\n")
    store.images.tag(first, "1.0")
    for ref in ("1.0", first.hash, first.hash[:9].upper()):
        assert store.latest(f"r:{ref}") == first.hash
    assert store.latest("r:HEAD") == store.latest("r:latest") == second.hash
    store.images.tag(second, first.hash[:9])
    store.images.tag("r", "1.0")
    assert store.latest(f"r:{first.hash[:9]}") == store.latest("r:1.0") == second.hash
    store.images.untag("r", "1.0")
    with pytest.raises(icefold.Error, match=r'no tag or image "1\.0"'):
        store.latest("r:1.0")


def test_an_ambiguous_start_lists_the_candidates(store):
    hashes = [store.images.commit("r", {"t": {"n": [n]}}).hash for n in range(8)] + [ROOT]
    digit, count = Counter(hash_[0] for hash_ in hashes).most_common(1)[0]
    with pytest.raises(icefold.Error, match=f"ambiguous: {count} images") as raised:
        store.latest(f"r:{digit}")
    assert all(hash_[:12] in str(raised.value) for hash_ in hashes if hash_[0] == digit)


def test_a_commit_goes_on_from_a_checkout(store):
    first, second = store.commit("r", a="n\n1\n"), store.commit("r", b="n\n2\n")
    store.images.checkout(first)
    third = store.commit("r", c="n\n3\n")
    assert (third.parent, list(third.tables)) == (first.hash, ["a", "c"])
    assert store.rows(second, "b") == [(2,)]


@pytest.mark.parametrize(
    "name",
    ["..", "../x", "a/../../x", "/x", "a/b/c", "a/", ".", "", "a\\b", "a+b", "x" * 65, "a\n"],
)
def test_no_repository_reaches_outside_the_data_folder(store, other, name):
    store.commit("r", t="n\n1\n")
    before = set(store.folder.parent.rglob("*"))
    attempts = [
        lambda: store.images.commit(name, {"t": {"n": [1]}}),
        lambda: store.images.read(name, "t"),
        lambda: store.images.remove(name, force=True),
        lambda: store.build("FROM r IMPORT t", name),
        lambda: store.build("FROM r AS ${NAME}" + "/x/y" * name.endswith("\n"), NAME=name),
        lambda: store.images.push("r", other.path, repository=name),
        lambda: store.con.sql(f'SELECT * FROM "{name}".t'),
    ]
    for attempt in attempts:
        with pytest.raises(icefold.Error):
            attempt()
    assert {path for path in store.folder.parent.rglob("*") if path not in before} <= {
        *store.path.glob("images/*")
    }


@pytest.mark.parametrize("name", ["..", "../x", "/x", "a\\b", "", "a\nb", "x" * 201])
def test_no_table_or_tag_has_a_name_that_an_export_could_follow(store, name):
    store.commit("r", t="n\n1\n")
    with pytest.raises(icefold.Error, match="table"):
        store.images.commit("r", {name: {"n": [1]}})
    with pytest.raises(icefold.Error):
        store.build(f'SQL {{CREATE TABLE "{name}" AS SELECT 1 AS n}}')
    with pytest.raises(icefold.Error, match="tag"):
        store.images.tag("r", name)


def test_a_link_in_a_data_folder_is_not_followed(store):
    store.commit("r", t="n\n1\n")
    outside = store.folder / "outside"
    (store.path / "objects").rename(outside)
    (store.path / "objects").symlink_to(outside)
    with pytest.raises(icefold.MalformedFileError, match="not a link"):
        store.commit("r", t="n\n2\n")
    assert len(list(outside.iterdir())) == 1


# ---- Differences, removal and copies


def test_a_diff_counts_copies_of_a_row(store):
    old = store.commit("r", t="k,multiplicity\na,1\nb,\nb,\nb,\nc,3\n")
    new = store.commit("r", t="k,multiplicity\nc,3\na,1\na,1\nb,\n")
    changes = store.images.diff(old, new, "t")
    assert changes.columns == ("k", "multiplicity", "multiplicity_")
    assert sorted(rows_of(changes)) == [("a", 1, 1), ("b", None, -2)]


def test_a_diff_reads_no_object_that_both_sides_have(store):
    old = store.images.commit("r", {"t": numbers(store, 0, 1000)})
    new = store.images.commit("r", {"t": numbers(store, 0, 1001)})
    store.objects(old, "t")[0].unlink()
    assert rows_of(store.images.diff(new, old, "t")) == [(1000, 6, -1)]


def test_removal_takes_descendants_and_tags_and_cleanup_frees_the_rest(store):
    first, second, third = (store.commit("r", t=f"n\n{n}\n") for n in range(3))
    store.commit("twin", t="n\n1\n")
    store.images.tag(third, "v3")
    with pytest.raises(icefold.Error, match="would remove r:latest"):
        store.images.remove(second)
    store.images.checkout(first)
    assert [image.hash for image in store.images.remove(second)] == [second.hash, third.hash]
    assert [(image.hash, image.tags) for image in store.images.all("r")][1:] == [(first.hash, ())]
    assert store.images.cleanup()[:3] == (2, 1, 1)
    assert store.rows("twin", "t") == [(1,)]
    store.images.remove("r")
    store.images.remove("twin")
    store.images.cleanup()
    assert list(store.files()) == [store.path / "lock"]


def test_copies_add_only_what_is_missing(store, other):
    first = store.commit("r", a="n\n1\n", b="n\n2\n")
    store.images.tag(first, "v1")
    assert other.images.pull("r", store.path, repository="mine")[:3] == (1, 2, 2)
    second = store.commit("r", a="n\n3\n")
    assert other.images.pull("mine")[:3] == (1, 1, 1)
    assert (other.latest("mine"), other.latest("mine:v1")) == (second.hash, first.hash)
    third = other.commit("mine", c="n\n4\n")
    assert other.images.push("mine")[:3] == (1, 1, 1)
    assert other.images.push("mine")[:3] == (0, 0, 0)
    shutil.rmtree(other.path)
    assert (store.latest("r"), store.rows("r", "c")) == (third.hash, [(4,)])


def test_a_copy_of_one_image_brings_its_history_alone(store, other):
    first = store.commit("r", t="n\n1\n")
    store.images.tag(store.commit("r", t="n\n2\n"), "v2")
    other.images.pull(first, store.path)
    assert [(i.hash, i.tags) for i in other.images.log("r")] == [(first.hash, ()), (ROOT, ())]


def test_a_copy_leaves_refs_that_have_gone_another_way(store, other):
    store.commit("r", t="n\n1\n")
    other.images.pull("r", store.path)
    theirs, mine = store.commit("r", t="n\n2\n"), other.commit("r", t="n\n3\n")
    store.images.tag("r", "good")
    other.images.tag("r", "good")
    assert other.images.push("r").refs_kept == 2
    assert store.latest("r") == store.latest("r:good") == theirs.hash
    assert store.rows(mine, "t") == [(3,)]
    other.images.push("r", overwrite_tags=True)
    assert store.latest("r") == store.latest("r:good") == mine.hash


# ---- Damage


def spoilt(data):
    """The bytes with each one changed in turn, and cut short."""
    for i in range(len(data)):
        yield data[:i] + bytes([data[i] ^ 1]) + data[i + 1 :]
    yield from (data[:-1], data[: len(data) // 2], b"", data + b"\n")


def test_every_changed_byte_is_reported(other):
    other.commit("r", t="n,s\n1,a\n2,b\n")
    files = other.files("*/*")
    assert len(files) == 4
    for path, data in files.items():
        for changed in spoilt(data):
            path.write_bytes(changed)
            with pytest.raises(icefold.Error, match=path.name):
                other.images.read("r", "t").collect()
        path.write_bytes(data)
    assert other.rows("r", "t") == [(1, "a"), (2, "b")]


def test_counts_and_skipped_pages_do_not_rest_on_a_damaged_footer(other):
    other.commit("r", t="n\n1000001\n1000002\n")
    (path,) = other.objects("r", "t")
    data = path.read_bytes()
    head, _, tail = data.rpartition(struct.pack("q", 1000002))
    path.write_bytes(head + struct.pack("q", 1000001) + tail)
    with pytest.raises(icefold.MalformedFileError, match="damaged"):
        other.con.sql('SELECT count(*) FROM "r".t WHERE n = 1000002').collect()


@pytest.mark.parametrize("kind", ["missing", "swapped", "changed"])
def test_a_damaged_object_spreads_nowhere_and_can_be_mended(store, other, kind):
    store.commit("r", t="n\n1\n", u="n\n2\n")
    (path,), (wrong,) = store.objects("r", "t"), store.objects("r", "u")
    data = path.read_bytes()
    path.unlink()
    if kind != "missing":
        path.write_bytes(wrong.read_bytes() if kind == "swapped" else b"PAR1!" + data[5:])
    for attempt in (
        lambda: store.rows("r", "t"),
        store.images.verify,
        lambda: store.build("FROM r IMPORT {SELECT sum(n) FROM t} AS total"),
        lambda: other.images.pull("r", store.path),
    ):
        with pytest.raises(icefold.MalformedFileError, match=path.name):
            attempt()
    assert other.images.all() == []
    store.commit("r", t="n\n1\n")
    assert store.images.verify().objects == 2


def test_a_pull_or_a_build_that_verifies_mends_damage(store, other):
    store.commit("r", t="n\n1\n")
    text = "FROM r IMPORT {SELECT n + 1 AS n FROM t} AS u"
    other.images.pull("r", store.path)
    other.build(text)
    for path in other.files("objects/*"):
        path.write_bytes(b"lost")
    other.images.pull("r", verify=True)
    other.images.build(text=text, repository="out", verify=True)
    assert (other.rows("r", "t"), other.rows("out", "u")) == ([(1,)], [(2,)])


def test_cleanup_deletes_nothing_while_a_manifest_is_damaged(store):
    store.commit("r", t="n\n1\n")
    (store.path / "repositories" / "r.json").write_text("{")
    before = store.files()
    for attempt in (store.images.cleanup, lambda: store.commit("r", t="n\n2\n")):
        with pytest.raises(icefold.MalformedFileError, match=r"r\.json is damaged"):
            attempt()
    assert store.files() == before
    store.images.remove("r", force=True)
    assert store.images.cleanup().objects == 1


def test_a_newer_format_is_refused_and_left_alone(store):
    store.commit("r", t="n\n1\n")
    path = store.path / "repositories" / "r.json"
    path.write_text(path.read_text().replace('"format": 1', '"format": 2'))
    for attempt in (lambda: store.commit("r", t="n\n2\n"), store.images.cleanup):
        with pytest.raises(icefold.UnsupportedError, match="format 2"):
            attempt()

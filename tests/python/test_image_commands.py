"""The commands for images and builds, as a user types them."""

import re

import duckdb
import pytest

SPLITFILE = """
FROM example/repo_1 IMPORT demo AS table_1
FROM example/repo_2:${REV} IMPORT demo AS table_2
SQL {CREATE TABLE result AS
     SELECT key, table_1.value AS fruit, table_2.value AS colour
     FROM table_1 JOIN table_2 USING (key)}
"""
TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"


def tell_the_story(store):
    """Gives the hashes that the builds printed."""

    def build(ref):
        output = store.run("build", "join.splitfile", "--args", "REV", ref)
        steps = re.findall(r"^Step \d/3 : .*\n( ---> Using cache\n)? ---> (\w{12})$", output, re.M)
        assert output.endswith(f"Successfully built join:{steps[-1][1]}.\n")
        hashes.extend(hash_ for _, hash_ in steps)
        return [bool(cached) for cached, _ in steps]

    def query():
        sql = "SELECT fruit, colour FROM result ORDER BY key"
        return store.run("sql", "--schema", "join", "--format", "csv", sql)

    hashes = []
    store.file("join.splitfile", SPLITFILE)
    store.file("fruit.csv", "key,value\n1,apple\n2,pear\n3,plum\n")
    store.file("colours.csv", "key,value\n1,red\n2,green\n")
    store.run("commit", "example/repo_1", "demo=fruit.csv")
    store.run("commit", "example/repo_2", "demo=colours.csv", "-m", "At first")
    store.run("tag", "example/repo_2", "original")
    store.file("colours.csv", "key,value\n1,red\n3,purple\n")
    store.run("commit", "example/repo_2", "demo=colours.csv")

    assert build("original") == [False, False, False]
    assert query() == "fruit,colour\napple,red\npear,green\n"
    assert build("original") == [True, True, True]
    assert build("latest") == [True, False, False]
    assert query() == "fruit,colour\napple,red\nplum,purple\n"
    assert build("original") == [True, True, True]
    assert query() == "fruit,colour\napple,red\npear,green\n"
    assert store.latest("join:latest")[:12] == hashes[2] != hashes[8]
    return hashes


def test_two_data_folders_tell_the_same_story(store, other):
    assert tell_the_story(store) == tell_the_story(other)


@pytest.fixture
def demo(store):
    store.file("demo.splitfile", store.run("example"))
    store.run("build", "demo.splitfile")
    return store


def test_example_prints_a_splitfile_that_joins_its_repositories(demo):
    expected = [(1, "apple", "red"), (3, "plum", "purple"), (4, "quince", "yellow")]
    assert sorted(demo.rows("demo", "result")) == expected
    text = (demo.folder / "demo.splitfile").read_text()
    assert demo.run("build", "-", "-o", "a/b", answer=text).count("Using cache") == 3
    assert "no output" in demo.refusal("build", "-", answer=text)


def test_commit_says_what_it_made(store):
    store.file("a=b.csv", "n;m\n1;2\n")
    output = store.run("commit", "r", "t=a=b.csv", "u=a=b.csv")
    assert output == f"Committed r as {store.latest('r')[:12]}.\n"
    store.run("commit", "r", "--drop", "u")
    assert (list(store.images.show("r").tables), store.rows("r", "t")) == (["t"], [(1, 2)])
    store.run("commit", "r", "piped=-", answer="s\nx\n")
    assert store.rows("r", "piped") == [("x",)]
    assert "TABLE=FILE" in store.refusal("commit", "r", "t")
    assert "missing.csv" in store.refusal("commit", "r", "t=missing.csv")
    assert "twice" in store.refusal("commit", "r", "t=a=b.csv", "t=a=b.csv")


def test_status_log_show_and_table(demo):
    new, old, root = demo.images.log("example/repo_2")
    rows = [line.split()[:4] for line in demo.run("status").splitlines()]
    assert rows[3] == ["example/repo_2", "3", "2", new.hash[:12]]
    assert demo.run("status", "example/repo_2") == (
        f"example/repo_2: on image {new.hash}.\nParent: {old.hash}\n"
    )
    assert re.fullmatch(
        rf"{new.hash[:10]} \[new_data, HEAD, latest\] {TIME} Example data\n"
        rf"{old.hash[:10]} \[original_data\] {TIME} Example data\n0{{10}} {TIME}\n",
        demo.run("log", "example/repo_2"),
    )
    assert re.fullmatch(
        rf"Image {old}\nExample data\nCreated at \S+\nSize: \d+ bytes\n"
        rf"Parent: {root.hash}\n\nTables:\n  demo\n",
        demo.run("show", "example/repo_2:original_data"),
    )
    assert "No parent (root image)" in demo.run("show", root)
    table = demo.run("table", new, "demo")
    assert table.startswith(f"Table {new}/demo\n")
    assert "Rows: 3\n\nColumns:\n  key (int64)\n  value (string)\n\nObjects:\n" in table
    assert duckdb.read_parquet(table.split()[-1]).count("*").fetchone() == (3,)
    assert "it has demo" in demo.refusal("table", new, "nothing")


def test_tag_and_checkout(demo):
    new, old, _ = demo.images.log("example/repo_2")
    assert demo.run("tag", old, "v1") == f"Tagged {old} with v1.\n"
    assert demo.run("checkout", "example/repo_2:v1") == f"Checked out {str(old)[:27]}.\n"
    demo.run("tag", "-d", "example/repo_2:original_data")
    listed = f"{old.hash[:12]}: v1, HEAD, latest\n{new.hash[:12]}: new_data\n"
    assert demo.run("tag", "example/repo_2") == listed
    assert demo.run("tag", new) == "new_data\n"
    for name in ("HEAD", "latest"):
        assert "checkout" in demo.refusal("tag", new, name)
        assert "checkout" in demo.refusal("tag", "-d", f"example/repo_2:{name}")
    branch = demo.commit("example/repo_2", t="n\n1\n")
    tree = [line[:12] for line in demo.run("log", "--tree", "example/repo_2").splitlines()]
    assert tree[1:] == [old.hash[:10] + " [", "├─" + new.hash[:10], branch.hash[:10] + " ["]


def test_diff(store):
    old = store.commit("r", t="n,s\n1,a\n2,\n", same="n\n1\n", gone="n\n1\n", wide="n\n1\n")
    store.images.commit("r", {"gone": None})
    new = store.commit("r", t="n,s\n1,a\n1,a\n1,a\n", fresh="n\n1\n", wide="n,m\n1,2\n")
    assert store.run("diff", "r", old.hash, "latest", "-v") == (
        f"Between {old.hash[:12]} and {new.hash[:12]}: \nfresh: table added\ngone: table removed\n"
        "same: no changes.\nt: added 2 rows, removed 1 row.\n- (2, NULL)\n+ (1, 'a')\n+ (1, 'a')\n"
        "wide: columns changed\n"
    )
    assert store.run("diff", "r", "-t", "t").startswith(f"Between {new.parent[:12]} and")
    lines = store.run("diff", "r", "-t", "t", "--format", "csv").splitlines()
    assert sorted(lines) == ["1,a,2", "2,,-1", "n,s,multiplicity"]


def test_provenance_dependents_and_rebuild(demo):
    built, first, second = (
        demo.images.show(r) for r in ("demo", "example/repo_1", "example/repo_2")
    )
    assert demo.run("provenance", "demo") == f"{built} depends on:\n{first}\n{second}\n"
    assert demo.run("dependents", second) == (
        f"{second} is depended on by:\ndemo:{built.parent}\n{built}\n"
    )
    full = demo.run("provenance", "demo", "--full")
    assert full.startswith(f"# Splitfile commands used to recreate {built}\nFROM {first} IMPORT")
    assert demo.run("build", demo.file("again.splitfile", full)).endswith(f":{built.hash[:12]}.\n")
    swap = ["--against", "example/repo_2:original_data"]
    assert demo.run("rebuild", "demo", *swap).startswith(f"Rerunning {built} against:\n{swap[1]}\n")
    assert (2, "pear", "green") in demo.rows("demo", "result")
    demo.run("rebuild", "demo", "--update", *swap)
    assert demo.latest("demo") == built.hash


def test_rm_asks_and_spares_sources_and_cleanup_frees(demo):
    assert "depends on" in demo.refusal("rm", "example/repo_2", "-y")
    assert "nothing was removed" in demo.refusal("rm", "demo")
    assert demo.run("rm", "demo", answer="y\n").endswith("Total: 0\nSuccess.\n")
    demo.run("checkout", "example/repo_2:original_data")
    doomed = demo.latest("example/repo_2:new_data")
    assert demo.run("rm", "example/repo_2:new_data", "-y") == (
        f"Images to be deleted:\n{doomed}\nTotal: 1\n\n"
        "Tags to be deleted:\nnew_data\nTotal: 1\nSuccess.\n"
    )
    assert demo.run("cleanup") == "Deleted 2 objects.\n"
    assert demo.run("verify") == "Found no damage in 2 images, 2 tables and 2 objects.\n"


def test_prune_spares_what_refs_and_other_builds_need(demo):
    first = demo.images.show("demo")
    demo.build("FROM demo IMPORT result", "reader")
    demo.images.tag(demo.build("SQL CREATE TABLE tagged AS SELECT 1", "demo").image, "v1")
    unused = demo.build("SQL CREATE TABLE unused AS SELECT 1", "demo").image
    own = demo.build("SQL CREATE TABLE own AS SELECT 1", "demo").image
    demo.build(f"FROM {own} IMPORT own AS again", "demo")
    assert "nothing was removed" in demo.refusal("prune", "demo")
    assert f"deleted:\n{unused.hash}\nTotal: 1\n" in demo.run("prune", "demo", "-y")
    assert demo.run("prune", "demo") == "Nothing to do.\n"
    demo.images.remove("reader")
    assert demo.images.prune("demo")[-1].hash == first.hash
    assert len(demo.images.all("demo")) == 4


def test_import_adds_a_table_or_a_query_to_the_latest(demo):
    demo.run("import", "example/repo_1", "demo", "mine")
    demo.run("import", "demo", "SELECT '${X} \\} }' FROM table_1 LIMIT 1 -- \\", "mine", "odd")
    assert demo.objects("mine", "demo") == demo.objects("example/repo_1", "demo")
    assert demo.rows("mine", "odd") == [("${X} \\} }",)]
    assert "NAME" in demo.refusal("import", "demo", "SELECT 1", "mine")
    assert "it has" in demo.refusal("import", "demo", "nothing", "new")
    assert "no repository" in demo.refusal("log", "new")


def test_init(store):
    assert store.run("init", "a/b") == "Initialized empty repository a/b\n"
    image = store.commit("a/b", t="n\n1\n")
    assert "exists already" in store.run("init", "a/b")
    assert store.latest("a/b") == image.hash


def test_export(demo):
    assert demo.run("export", "example/repo_2", "demo") == "key,value\n1,red\n3,purple\n4,yellow\n"
    demo.run("export", "demo", "table_1=a.parquet", "table_1=a.jsonl")
    demo.run("export", "demo", "--output", "all", "--format", "csv")
    assert len(list((demo.folder / "all").iterdir())) == 3
    for name in ("a.parquet", "a.jsonl", "all/table_1.csv"):
        assert duckdb.sql(f"FROM '{demo.folder / name}'").fetchall() == demo.rows("demo", "table_1")


def test_clone_push_and_pull(demo, other):
    assert "--remote" in other.refusal("clone", "demo")
    output = other.run("clone", "example/repo_2", "mine", "-r", demo.path)
    assert output.startswith("Fetched metadata for 2 images, 2 tables, 2 objects and 2 tags.\n")
    other.commit("mine", t="n\n1\n")
    assert other.run("push", "mine").startswith("Uploaded metadata for 1 image, 1 table, 1 object")
    latest = demo.commit("example/repo_2", t="n\n2\n")
    other.run("pull", "mine")
    assert other.latest("mine") == latest.hash


def test_sql_prints_every_row_and_never_a_damaged_one(store):
    store.commit("r", t="n\n" + "".join(f"{n}\n" for n in range(100, 600)))
    assert len(re.findall(r"\b\d{3}\b", store.run("sql", "-s", "r", "SELECT * FROM t"))) >= 500
    (path,) = store.objects("r", "t")
    path.write_bytes(path.read_bytes()[:100] + b"!" + path.read_bytes()[101:])
    for command in (["sql", "-s", "r", "SELECT n + 1 FROM t"], ["export", "r", "t"], ["verify"]):
        done = store.call(*command)
        assert (done.returncode > 0, "damaged" in done.stderr) == (True, True)
        assert not re.search(r"\d", done.stdout)


def test_looking_makes_no_data_folder(store):
    assert "no repositories" in store.run("status")
    for command in ("log", "show", "checkout", "diff", "provenance", "rebuild", "rm", "pull"):
        assert 'no repository "typo"' in store.refusal(command, "typo")
    assert not store.path.exists()

"""The language of Splitfiles, and what a build computes, reuses and records."""

import functools
import random
import threading
from collections import Counter
from http.server import HTTPServer, SimpleHTTPRequestHandler

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from image_tools import Store, outcomes

import icefold

ORDERS = "id,buyer,amount\n1,7,30\n2,8,10\n3,7,5\n"
BUYERS = "id,region\n7,north\n8,south\n"
STAGES = """
FROM EMPTY AS shop/stage
FROM raw IMPORT orders, {SELECT * FROM buyers WHERE id < 9} AS buyers
SQL CREATE TABLE totals AS SELECT region, sum(amount * rate) AS amount \\
    FROM orders JOIN buyers ON buyer = buyers.id, "fx".rates GROUP BY region
FROM EMPTY AS shop/report
FROM shop/stage IMPORT totals
"""


@pytest.fixture
def shop(store):
    store.images.tag(store.commit("raw", orders=ORDERS, buyers=BUYERS), "v1")
    store.commit("fx", rates="rate\n2\n")
    return store


# ---- Syntax


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("SQL CREATE TABLE t AS SELECT 'a\\\nb'", "ab"),
        ("# swallowed \\\nnonsense\nSQL CREATE TABLE t AS SELECT '#'", "#"),
        ("${KEYWORD} CREATE TABLE t AS SELECT '${A}${A}'", "xx"),
        ("SQL CREATE TABLE t AS SELECT '${ODD}'", "\\1${A}"),
        ("SQL CREATE TABLE t AS SELECT '\\${A} \\$'", "${A} $"),
        ("SQL\n\n  {CREATE TABLE t AS\nSELECT '\\{a\\}\\\\b'}", "{a}\\b"),
        ("\ufeff  SQL {CREATE TABLE t AS SELECT 'a\r\nb'}\r\n\r\n", "a\nb"),
        ("# why\rSQL {CREATE TABLE t AS SELECT 'a\rb'}\r", "a\nb"),
        ("FROM raw:v1\n IMPORT\n {SELECT '{\\}\\\\'} AS t,\n orders", "{}\\\\"),
        ("SQL CREATE TABLE t AS SELECT 'a' -- ; DROP TABLE t", "a"),
    ],
)
def test_text_reaches_sql_as_written_and_provenance_keeps_it(shop, text, value):
    image = shop.build(text, KEYWORD="SQL", ODD="\\1${A}", A="x", UNUSED="y").image
    assert shop.rows("out", "t") == [(value,)]
    assert shop.build(shop.images.splitfile(image), "again").image.hash == image.hash


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "no commands"),
        ("# ${A}\nSQL ${B} ${A}", r"Unknown values for parameters \$\{A\}, \$\{B\}!"),
        ("FROM raw\nsql SELECT 1", "line 2: expected the command FROM or SQL"),
        ("FROM raw\n\nDOWNLOAD a b", 'line 3: .* not "DOWNLOAD"'),
        ("FROM EMPTY", "AS and a repository"),
        ("FROM raw IMPORT orders,", "but the file ends"),
        ("FROM raw IMPORT orders, ALL", "ALL cannot be"),
        ("FROM raw IMPORT ALL, orders", "end of the line"),
        ("FROM raw IMPORT {SELECT 1}", "AS and a name"),
        ("FROM raw AS x IMPORT orders", "end of the line"),
        ("FROM raw # why", "end of the line"),
        ("SQL {SELECT 1", "closing } is missing"),
        ("FROM nowhere IMPORT t", 'no repository "nowhere"'),
        ("FROM raw:v9 IMPORT orders", 'no tag or image "v9"'),
        ("FROM raw IMPORT ALLERGY", 'no table "ALLERGY"; it has buyers, orders'),
        ("FROM raw IMPORT orders, buyers AS orders", "already exists"),
        ("FROM raw IMPORT {DELETE FROM orders} AS t", "one SELECT"),
        ("FROM raw IMPORT {SELECT 1; SELECT 2} AS t", "one SELECT"),
        ('FROM raw IMPORT {SELECT * FROM "fx".rates} AS t', "only its source"),
        (
            "FROM raw\nSQL CREATE VIEW v AS SELECT 1",
            "step 2, line 2: .*CREATE VIEW is not supported",
        ),
        ("FROM raw\nSQL TRUNCATE orders", "TRUNCATE is not"),
        ("FROM raw\nSQL COPY orders TO 'x.csv'", "COPY is not"),
        ("FROM raw\nSQL CREATE TABLE orders (n int)", "already a table"),
        ("SQL DROP TABLE t", 'no table "t"'),
        ('SQL DELETE FROM "raw".orders', "can only be read"),
        ("SQL CREATE TABLE t AS SELECT * FROM read_csv('orders.csv')", "use FROM MOUNT"),
        ("SQL FILE missing.sql", "missing.sql"),
        ("FROM MOUNT postgres_fdw me:secret@localhost:1 '{}' IMPORT t", "csv, json or parquet"),
        ("FROM MOUNT csv '{}' IMPORT t", "must be JSON such as"),
        ("""FROM MOUNT csv '{"path": "a.csv", "colour": 1}' IMPORT t""", "colour"),
    ],
)
def test_a_mistake_is_named_and_makes_no_repository(shop, text, message):
    with pytest.raises(icefold.Error, match=message) as raised:
        shop.build(text)
    assert "secret" not in str(raised.value)
    assert {image.repository for image in shop.images.all()} == {"raw", "fx"}


def test_a_splitfile_that_parameters_make_huge_is_refused(store):
    with pytest.raises(icefold.UnsupportedError, match="at most 16 MiB"):
        store.build("${A}" * 10_000, A="x" * 100_000)


# ---- What the commands do


def test_an_import_links_and_copies_nothing(shop):
    before = shop.files("objects/*")
    shop.build("FROM raw IMPORT ALL\nFROM raw IMPORT orders AS again")
    assert shop.files("objects/*") == before
    assert shop.objects("out", "again") == shop.objects("raw", "orders")


def test_from_goes_on_from_an_image_with_its_history(shop):
    image = shop.build("FROM raw:v1\nSQL DROP TABLE orders").image
    assert (image.parent, list(image.tables)) == (shop.latest("raw"), ["buyers"])
    assert shop.build("FROM raw AS copy").image.hash == shop.latest("copy") == shop.latest("raw")


SCRIPT = [
    "CREATE TABLE big AS SELECT * FROM orders WHERE amount > 5",
    "CREATE TABLE notes (id bigint, note text)",
    "INSERT INTO notes VALUES (1, 'a'), (2, NULL)",
    "INSERT INTO notes (id) SELECT id + 10 FROM big",
    "UPDATE big SET amount = amount * 2 WHERE buyer IN (SELECT id FROM buyers WHERE id = 7)",
    "UPDATE notes SET note = region FROM buyers WHERE buyers.id = notes.id + 6",
    "DELETE FROM orders WHERE id IN (SELECT id FROM big)",
    "DELETE FROM notes WHERE note = 'south'",
    "ALTER TABLE big ADD COLUMN flag boolean DEFAULT true",
    "ALTER TABLE big DROP COLUMN buyer",
    "ALTER TABLE big RENAME COLUMN amount TO total",
    "ALTER TABLE big ALTER COLUMN total TYPE double",
    "ALTER TABLE notes RENAME TO remarks",
    "CREATE TABLE IF NOT EXISTS big (n int)",
    "SELECT * FROM big",
    "DROP TABLE IF EXISTS nothing",
    "DROP TABLE buyers",
]


@pytest.mark.parametrize("separator", ["; ", "\nSQL "])
def test_statements_do_as_in_duckdb(shop, separator):
    image = shop.build("FROM raw\nSQL " + separator.join(SCRIPT)).image
    peer = duckdb.connect()
    for name in ("orders", "buyers"):
        peer.read_csv(str(shop.folder / f"{name}.csv")).create(name)
    peer.execute(";".join(SCRIPT))
    assert [(name,) for name in image.tables] == peer.execute("SHOW TABLES").fetchall()
    for name in image.tables:
        assert shop.images.read(image, name).columns == tuple(peer.table(name).columns)
        assert shop.bag(image, name) == Counter(peer.table(name).fetchall())


def test_many_inserts_write_their_table_a_few_times(store):
    inserts = "; ".join(f"INSERT INTO t VALUES ({n})" for n in range(200))
    store.build(f"SQL CREATE TABLE t (n int); {inserts}")
    assert store.rows("out", "t") == [(n,) for n in range(200)]
    assert len(store.files("tables/*")) < 10


def test_a_file_of_sql_counts_by_its_statements(store, monkeypatch):
    monkeypatch.chdir(store.folder)
    store.file("v1/a.sql", "\ufeff-- why\r\ncreate  table t as\r\nselect '${X}\r\n' AS s;\r\n")
    store.build("SQL FILE ${V}/a.sql", V="v1")
    inline = "SQL {CREATE TABLE t AS SELECT /* so */ '\\${X\\}\n' AS s}"
    assert outcomes(store.build(inline)) == ["cached"]
    store.file("v1/a.sql", "CREATE TABLE t AS SELECT 2 AS s")
    assert outcomes(store.build("SQL FILE v1/a.sql")) == [{"t": "computed"}]


# ---- Mounts


def mount(kind, path, imports="t", more=""):
    return f"""FROM MOUNT {kind} '{{"path": "{path}"{more}}}' IMPORT {imports}\n"""


def test_a_mount_is_known_by_its_bytes(store, other):
    total = "SQL CREATE TABLE total AS SELECT sum(n) FROM t"
    path = store.file("a.csv", "n\n1\n2\n")
    first = store.build(mount("csv", path) + total)
    assert outcomes(store.build(mount("csv", path) + total)) == ["cached", "cached"]
    moved = other.file("elsewhere/b.csv", "n\n1\n2\n")
    assert other.build(mount("csv", moved) + total).image.hash == first.image.hash
    path.write_text("n\n1\n3\n")
    assert store.images.rebuild("out").image.hash != first.image.hash
    assert store.rows("out", "total") == [(4,)]
    path.write_text("n\r\n1\r\n3")
    assert outcomes(store.images.rebuild("out")) == [{"t": "computed"}, {"total": "reused"}]


def test_mounts_read_options_folders_globs_and_queries(store):
    store.file("in/a.csv", "1;NA\n0;y\n")
    store.file("in/b.csv", "2;x\n")
    store.file("it's.jsonl", '{"n": 5}\n')
    (store.folder / "parts" / "year=2026").mkdir(parents=True)
    pq.write_table(pa.table({"n": [6]}), store.folder / "parts/year=2026/0.parquet")
    options = ', "delim": ";", "header": false, "nullstr": "NA", "names": ["n", "s"]'
    store.build(
        mount("csv", store.folder / "in", "ALL", options)
        + mount("csv", store.folder / "in/*.csv", "{SELECT sum(n) FROM t} AS both", options)
        + mount("json", store.folder / "it\\'s.jsonl", "t AS j")
        + mount("parquet", store.folder / "parts", "p")
    )
    found = {name: store.rows("out", name) for name in store.images.show("out").tables}
    assert found == {
        "a": [(1, None), (0, "y")],
        "b": [(2, "x")],
        "both": [(3,)],
        "j": [(5,)],
        "p": [(6, 2026)],
    }
    assert set(outcomes(store.images.rebuild("out"))) == {"cached"}
    (store.folder / "parts/year=2026").rename(store.folder / "parts/year=2027")
    assert store.rows(store.images.rebuild("out").image, "p") == [(6, 2027)]


def test_a_url_is_known_by_its_bytes_and_its_secrets_are_not_kept(store):
    path = store.file("site/a.csv", "n\n1\n")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=path.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://me:secret@127.0.0.1:{server.server_port}/a.csv?token=secret"
        first = store.build(mount("csv", url))
        assert outcomes(store.build(mount("csv", path), "local")) == ["cached"]
        path.write_text("n\n2\n")
        store.build(mount("csv", url))
        server.shutdown()
    assert store.rows("out", "t") == [(2,)]
    assert b"secret" not in b"".join(store.files().values()) + first.steps[0].command.encode()


# ---- The cache


def test_a_commit_to_another_table_reruns_nothing(shop):
    text = "FROM raw IMPORT orders\nSQL CREATE TABLE n AS SELECT count(*) FROM orders"
    shop.build(text)
    newer = shop.commit("raw", buyers="id\n1\n")
    assert outcomes(shop.build(text)) == ["cached", "cached"]
    assert [image.hash for image in shop.images.provenance("out")] == [newer.hash]


def test_an_edited_or_moved_step_leaves_the_tables_that_do_not_read_it(shop):
    a, b = (
        "SQL CREATE TABLE a AS SELECT id + ${N} FROM orders\n",
        "SQL CREATE TABLE b AS TABLE buyers\n",
    )
    shop.build("FROM raw\n" + a + b, N=1)
    assert outcomes(shop.build("FROM raw\n" + a + b, N=2))[1:] == [
        {"a": "computed"},
        {"b": "reused"},
    ]
    assert outcomes(shop.build("FROM raw\n" + b + a, N=1))[1:] == [{"b": "reused"}, {"a": "reused"}]


def test_a_step_that_gives_the_same_rows_spares_those_after_it(shop):
    text = """FROM raw IMPORT {SELECT DISTINCT buyer FROM orders} AS active
        SQL CREATE TABLE n AS SELECT count(*) FROM active"""
    shop.build(text)
    shop.commit("raw", orders="id,buyer,amount\n9,8,1\n8,7,1\n")
    assert outcomes(shop.build(text)) == [{"active": "computed"}, {"n": "reused"}]


def test_the_cache_serves_every_repository_and_outlasts_the_query_cache(shop):
    text = 'SQL CREATE TABLE t AS SELECT sum(amount) FROM "raw:v1".orders'
    shop.build(text)
    before = shop.files()
    shop.run("cache", "clear")
    assert shop.files() == before
    shop.images.pull("raw", shop.path, repository="renamed")
    assert outcomes(shop.build(text.replace("raw:v1", "renamed"), "second")) == ["cached"]
    assert shop.rows("second", "t") == [(45,)]


def test_a_stage_keeps_the_history_and_tags_of_its_repository(shop):
    old = shop.commit("shop/stage", precious="n\n1\n")
    shop.images.tag(old, "keep")
    shop.build(STAGES)
    assert shop.bag("shop/report", "totals") == {("north", 70): 1, ("south", 20): 1}
    assert outcomes(shop.build(STAGES)) == [{}, "cached", "cached", {}, "cached"]
    assert shop.rows("shop/stage:keep", "precious") == [(1,)]


def test_a_failed_build_moves_no_ref_and_keeps_its_finished_steps(shop):
    shop.build(STAGES)
    shop.commit("fx", rates="rate\n3\n")
    before = shop.files("repositories/*")
    with pytest.raises(icefold.ComputeError, match="step 6"):
        shop.build(STAGES + "SQL CREATE TABLE bad AS SELECT region::int FROM totals")
    assert shop.files("repositories/*") == before
    assert outcomes(shop.build(STAGES)) == [{}, "cached", "cached", {}, "cached"]


@pytest.mark.parametrize(
    "value",
    ["now()", "random()", "current_date", "current_timestamp", "(SELECT uuid())", "today()"],
)
def test_volatile_functions_are_refused(shop, value):
    for text in (
        f"FROM raw IMPORT {{SELECT {value}}} AS t",
        f"FROM raw\nSQL DELETE FROM orders WHERE {value} IS NULL",
        f"FROM raw\nSQL ALTER TABLE orders ADD COLUMN x text DEFAULT {value}",
    ):
        with pytest.raises(icefold.UnsupportedError, match="volatile"):
            shop.build(text)


def test_rows_with_an_order_are_picked_in_it(shop):
    shop.commit("raw", t="k,s\n1,c\n1,a\n0,d\n1,b\n")
    shop.build("""FROM raw IMPORT {SELECT s FROM t LIMIT 2} AS top,
        {SELECT s, row_number() OVER () FROM t ORDER BY k DESC LIMIT 2} AS ranked,
        {SELECT string_agg(s, ''), arg_max(s, k) FROM t} AS joined""")
    assert shop.rows("out", "top") == [("c",), ("a",)]
    assert shop.rows("out", "ranked") == [("c", 1), ("a", 2)]
    assert shop.rows("out", "joined") == [("cadb", "c")]


PICKS = [
    "SELECT * FROM g LIMIT 7 OFFSET 3",
    "SELECT * FROM g ORDER BY k",
    "SELECT DISTINCT ON (k) * FROM g",
    "SELECT n, row_number() OVER (PARTITION BY k), lag(n) OVER (ORDER BY k) FROM g",
    "SELECT n, sum(n) OVER (ORDER BY k ROWS 1 PRECEDING), first_value(n) OVER (ORDER BY k) FROM g",
    "SELECT k, first(n), any_value(m), arg_max(m, k), string_agg(n::text, '') FROM g GROUP BY k",
    "SELECT k, (SELECT n FROM g WHERE g.k = o.k LIMIT 1) FROM (SELECT DISTINCT k FROM g) o",
    "SELECT k, mode(m) FROM g GROUP BY k",
    "SELECT list(n)[1] + list(m)[1] FROM g",
]


def test_rows_without_an_order_are_picked_by_their_values(tmp_path):
    def build(threads):
        store = Store(tmp_path / str(threads), threads=threads)
        ids = random.Random(threads).sample(range(3000), 3000)
        store.images.commit("raw", {"t": {"n": ids}})
        steps = "".join(f"SQL CREATE TABLE t{i} AS {query}\n" for i, query in enumerate(PICKS))
        store.build(
            "FROM raw IMPORT {SELECT DISTINCT n, n % 3 AS k, -n AS m FROM t} AS g\n" + steps
        )
        return [store.rows("out", "t1"), *(store.bag("out", f"t{i}") for i in range(len(PICKS)))]

    first = build(1)
    assert build(3) == first
    assert first[-1] == {(0,): 1}


def test_a_recursion_has_an_order_only_if_its_step_keeps_one(store):
    query = "WITH RECURSIVE r(n) AS (SELECT 9 {} SELECT n - 1 FROM r WHERE n > 0) FROM r LIMIT 2"
    for union, expected in (("UNION ALL", [(9,), (8,)]), ("UNION", [(0,), (1,)])):
        store.build(f"SQL CREATE TABLE t AS {query.format(union)}")
        assert store.rows("out", "t") == expected


def test_float_rounding_and_the_time_zone_move_no_hash(store, other):
    text = (
        """FROM raw IMPORT {SELECT sum(1 / x), max(to_timestamp(x)::date) AS day FROM t} AS total"""
    )
    hashes = set()
    for place, threads, zone in ((store, 4, "Pacific/Kiritimati"), (other, 1, "Etc/GMT+12")):
        place.images.commit("raw", {"t": place.con.sql("SELECT range AS x FROM range(1, 200000)")})
        place.environment["TZ"] = zone
        place.run("build", place.file("out.splitfile", text), "--threads", threads)
        hashes.add((place.latest("out"), place.rows("out", "total")[0][1].day))
    assert len(hashes) == 1


# ---- Refreshing

GROWING = {
    "rows": "SELECT id, v * 2 AS w FROM facts WHERE v > 2",
    "joined": "SELECT id, name FROM facts JOIN names USING (k)",
    "kept": "SELECT id, name FROM facts LEFT JOIN names USING (k)",
    "second": "SELECT * FROM rows WHERE w < 15",
    "unmatched": "SELECT name, id FROM names LEFT JOIN facts USING (k)",
    "unseen": "SELECT name FROM names WHERE k NOT IN (SELECT k FROM facts)",
    "pairs": "SELECT a.id, b.id AS other FROM facts a JOIN facts b ON a.v = b.k",
    "above": "SELECT id FROM facts WHERE v > (SELECT avg(v) FROM facts)",
    "totals": "SELECT k, count(*) AS n, sum(v) AS v, max(id) AS id FROM facts GROUP BY k",
    "running": "SELECT id, sum(v) OVER (ORDER BY id) AS total FROM facts",
    "best": "SELECT id FROM facts ORDER BY v DESC, id LIMIT 3",
    "twice": "SELECT id FROM facts UNION ALL SELECT -id FROM facts",
    "items": "SELECT id, unnest([k, v]) AS item FROM facts",
}


def test_builds_over_changing_tables_give_duckdbs_answers(store):
    chance = random.Random(8)
    text = "FROM raw IMPORT ALL\n" + "".join(
        f'SQL CREATE TABLE "{name}" AS {query}\n' for name, query in GROWING.items()
    )
    facts, names, peer = [], [(0, "a"), (1, "b"), (9, "z")], duckdb.connect()
    for change in ("grow", "grow", "names", "edit", "grow", "both", "shrink", "grow"):
        if change in ("grow", "both"):
            facts += [(len(facts) + i, chance.randrange(5), chance.randrange(9)) for i in range(9)]
        if change in ("names", "both"):
            names.append((len(names) - 1, change))
        if change == "edit":
            facts[3] = (3, 9, 8)
        if change == "shrink":
            del facts[-4:]
        tables = {
            "facts": pa.table(list(zip(*facts, strict=True)), ["id", "k", "v"]),
            "names": pa.table(list(zip(*names, strict=True)), ["k", "name"]),
        }
        store.images.commit("raw", tables)
        how = {k: v for step in store.build(text).steps for k, v in step.tables.items()}
        for name, table in tables.items():
            peer.register(name, table)
        for name, query in GROWING.items():
            peer.execute(f'CREATE OR REPLACE TABLE "{name}" AS {query}')
            assert store.bag("out", name) == Counter(peer.table(name).fetchall()), (change, name)
        assert store.rows("out", "rows") == peer.table("rows").fetchall()
    assert {how[name] for name in ("rows", "joined", "kept", "second", "items")} == {"refreshed"}


def test_a_refresh_reads_only_the_appended_rows_and_moves_no_hash(store, other):
    text = """FROM raw IMPORT {SELECT n FROM t WHERE n % 1000 = 0} AS rows,
        {SELECT n % 3 AS k, sum(n) AS total FROM t GROUP BY 1} AS totals"""
    for count in (400_000, 400_001):
        store.images.commit("raw", {"t": store.con.sql(f"SELECT range AS n FROM range({count})")})
        build = store.build(text)
    assert outcomes(build) == [{"rows": "refreshed", "totals": "refreshed"}]
    assert store.rows("out", "rows") == [(n,) for n in range(0, 400_001, 1000)]
    assert dict(store.rows("out", "totals")) == {k: sum(range(k, 400_001, 3)) for k in range(3)}
    other.images.pull("raw", store.path)
    assert other.build(text).image.hash == build.image.hash


def test_a_mounted_log_that_grows_refreshes_the_steps_after_it(store):
    path = store.file("log.csv", "n\n1\n2\n")
    text = mount("csv", path) + "SQL CREATE TABLE odd AS SELECT * FROM t WHERE n % 2 = 1"
    store.build(text)
    path.write_text("n\n1\n2\n3\n")
    assert outcomes(store.build(text))[1] == {"odd": "refreshed"}
    assert store.rows("out", "odd") == [(1,), (3,)]


# ---- Provenance


def test_provenance_makes_every_image_of_a_build_again_elsewhere(shop, other):
    text = STAGES + "FROM fx IMPORT ALL\nFROM shop/report AS last\nSQL DROP TABLE rates"
    shop.build(text)
    built = [image for image in shop.images.all() if image.parent and "/" in image.repository]
    assert len(built) == 4
    for image in [*built, shop.images.show("last")]:
        for name in {image.repository for image in other.images.all()}:
            other.images.remove(name, force=True)
        for name in ("raw", "fx"):
            other.images.pull(name, shop.path)
        assert other.build(shop.images.splitfile(image)).image.hash == image.hash


def test_lineage_reaches_through_stages(shop):
    report = shop.build(STAGES).image
    sources = [image.repository for image in shop.images.provenance(report)]
    assert sources == ["raw", "fx", "shop/stage"]
    dependents = {str(image) for image in shop.images.dependents("fx")}
    assert dependents == {str(report), str(shop.images.show("shop/stage"))}
    later = shop.build("FROM shop/report IMPORT totals AS t", "later").image
    assert [str(image) for image in shop.images.provenance(later)] == [str(report)]


def test_a_rebuild_swaps_the_sources_of_every_stage(shop):
    def north(build):
        return dict(shop.rows(build.image, "totals"))["north"]

    first = shop.build(STAGES).image
    shop.commit("fx", rates="rate\n3\n")
    shop.commit("raw", orders=ORDERS + "4,7,100\n")
    assert north(shop.images.rebuild(first, against="fx")) == 105
    assert north(shop.images.rebuild(first, update=True, repository="new")) == 405
    assert north(shop.images.rebuild("new", against="raw:v1")) == 105
    assert shop.images.rebuild(first).image.hash == shop.latest("shop/report") == first.hash
    with pytest.raises(icefold.Error, match="not built from new"):
        shop.images.rebuild(first, against="new")
    with pytest.raises(icefold.Error, match="not made by a Splitfile"):
        shop.images.rebuild("raw")


def test_a_source_goes_only_by_force_and_its_dependents_keep_their_rows(shop):
    shop.build("FROM raw:v1 IMPORT orders")
    shop.commit("raw", orders="id\n1\n")
    for spec in ("raw", "raw:v1"):
        with pytest.raises(icefold.Error, match=r"out:\w+ depends on raw:"):
            shop.images.remove(spec)
    shop.images.remove("raw", force=True)
    shop.images.cleanup()
    assert len(shop.rows("out", "orders")) == 3
    assert [image.created for image in shop.images.provenance("out")] == [None]

"""Chains on a real Spark with two executors."""

import contextlib
import datetime
import logging
import math
import os
import uuid

import engine_cases
import local_spark
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
import verb_cases
from engine_cases import (
    AWKWARD,
    CASES,
    FAILURES,
    ICICLE_CASES,
    assert_same,
    check_verb_case,
    disagreement,
    spread,
)
from manual import run_examples
from verb_cases import data

import icefold
from icefold import _
from icefold._engines.spark import executor, stamps

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support")

SMALL = AWKWARD.select(["id", "k", "i"])
# Queries this small end before Java's optimising compiler has paid for itself.
SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SETTINGS = {
    "spark.driver.extraJavaOptions": SHORT_LIVED,
    "spark.executor.extraJavaOptions": SHORT_LIVED,
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
    "spark.task.maxFailures": "1",
    # Neither may show in a result.
    "spark.sql.ansi.enabled": "false",
    "spark.sql.session.timeZone": "Asia/Kolkata",
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    session = local_spark.start(tmp_path_factory.mktemp("spark"), SETTINGS)
    yield session
    session.stop()


@pytest.fixture(scope="module")
def con(spark):
    return icefold.pyspark.connect(spark, cache=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    data.write(path := tmp_path_factory.mktemp("verb_cases"), 1)
    return path


@pytest.mark.parametrize("name", spread(verb_cases.CASES, 10))
def test_verb_case(name, con, folder):
    check_verb_case(name, con, folder)


@pytest.mark.parametrize("name", spread(CASES, 4))
def test_awkward_values(name, con):
    assert disagreement(name, con.memtable(AWKWARD)) is None


@pytest.mark.parametrize("name", spread(FAILURES, 3))
def test_errors(name, con):
    with pytest.raises(icefold.ComputeError):
        FAILURES[name](con.memtable(AWKWARD)).to_pyarrow()


@pytest.mark.parametrize("name", spread(ICICLE_CASES, 25))
def test_icicle_case(name, con):
    engine_cases.check_icicle_case(ICICLE_CASES[name], con)


def test_an_icicle_module(con):
    assert_same(lambda engine: engine_cases.icicle_module(engine, snapshot="2021-12-31"), con)


@contextlib.contextmanager
def jobs(spark):
    """Gives a list, which then has the jobs that the block ran."""
    context, group, found = spark.sparkContext, uuid.uuid4().hex, []
    context.setJobGroup(group, "")
    yield found
    context.setLocalProperty("spark.jobGroup.id", None)
    context._jsc.sc().listenerBus().waitUntilEmpty(600_000)
    found += sorted(context.statusTracker().getJobIdsForGroup(group))


def tasks_of_the_last_stage(spark, job):
    context = spark.sparkContext
    stage = max(context.statusTracker().getJobInfo(job).stageIds)
    tasks = context._jsc.sc().statusStore().taskList(stage, 0, 100)
    return [tasks.apply(i) for i in range(tasks.size())]


def test_a_fold_runs_on_both_executors_and_only_its_result_comes_back(spark, con, tmp_path):
    rows = range(60_000)
    events = pa.table({"k": [n % 50 for n in rows], "x": [n * 7919 % 1009 / 8 for n in rows]})
    for part, (start, count) in enumerate([(0, 1000), (1000, 50_000), (51_000, 9000)]):
        pq.write_table(events.slice(start, count), tmp_path / f"{part}.parquet")

    def smoothed(engine):
        grouped = engine.read_parquet(tmp_path).group_by("k")
        return grouped.fold(roll=(_.x, lambda s: _.x * 0.001 + s.roll * 0.999))

    with jobs(spark) as ran:
        assert_same(smoothed, con, ordered=False)
    tasks = tasks_of_the_last_stage(spark, ran[-1])
    metrics = [task.taskMetrics().get() for task in tasks]
    assert len({task.executorId() for task in tasks}) == 2
    assert sum(task.shuffleReadMetrics().recordsRead() for task in metrics) == len(rows)
    assert sum(task.resultSize() for task in metrics) < events.nbytes / 10


def test_a_running_job_can_be_cancelled(spark, con):
    # Long enough to be under way, and short enough to end if cancelling fails.
    engine_cases.assert_cancelled(con.table(spark.range(10**10)).agg((_.id % 7).max()))


def test_a_partition_that_outgrows_memory_goes_to_files(monkeypatch, tmp_path):
    monkeypatch.setattr(executor, "_HELD_BYTES", 2)
    rows = executor._all_rows(SMALL.to_batches(3), tmp_path)
    assert len(os.listdir(tmp_path)) == 3
    assert rows.to_pyarrow().to_pylist() == SMALL.to_pylist()


# Sources


def reads_by_spark(con, table):
    return "MapInArrow" not in con.to_spark(table)._jdf.queryExecution().analyzed().toString()


def test_parquet_reads_as_it_does_embedded(con, tmp_path):
    for month, rows in (("01", AWKWARD[:3]), ("02", AWKWARD[3:].drop_columns("s"))):
        (folder := tmp_path / "t" / f"month={month}" / "n=7").mkdir(parents=True)
        pq.write_table(rows, folder / "0.parquet")
    pq.write_table(pa.table({"x": [1.0, math.nan]}), tmp_path / "nan.parquet")
    pq.write_table(pa.table({"at": pa.array([1], pa.timestamp("ns"))}), tmp_path / "ns.parquet")
    backwards = sorted(tmp_path.glob("t/*/*/*"), reverse=True)
    for build, is_sparks in [
        (lambda engine: engine.read_parquet(tmp_path / "t", filename=True), True),
        (lambda engine: engine.read_parquet(tmp_path / "nan.parquet").filter(_.x > 5), True),
        (lambda engine: engine.read_parquet(backwards).select("id", "month"), False),
        (lambda engine: engine.read_parquet(tmp_path / "ns.parquet"), False),
    ]:
        assert_same(build, con)
        assert reads_by_spark(con, build(con)) == is_sparks


def test_whatever_spark_reads_is_a_table(spark, con, tmp_path):
    pyarrow.orc.write_table(SMALL, tmp_path / "t.orc")
    pq.write_table(SMALL, tmp_path / "t.parquet")
    icefold.memtable(SMALL).to_csv(tmp_path / "t.txt", delim=";", header=False)
    frame = spark.read.orc(str(tmp_path / "t.orc"))
    frame.createOrReplaceTempView("small")
    for table in [
        con.read_orc(tmp_path / "t.orc"),
        con.read_parquet((tmp_path / "t.parquet").as_uri()),
        con.read("csv", tmp_path / "t.txt", schema="id long, k string, i long", sep=";"),
        con.read(format="orc", options={"path": tmp_path / "t.orc"}),
        con.table(frame),
        con.sql("select * from small"),
    ]:
        assert table.to_pyarrow().to_pylist() == SMALL.to_pylist()
    assert "small" in con.list_tables()
    assert spark.catalog.dropTempView("small")


def test_sparks_intervals_are_read_and_nothing_is_logged(spark, con, monkeypatch):
    logged = []
    monkeypatch.setattr(logging.Logger, "handle", lambda _self, record: logged.append(record))
    frame = spark.sql("select date'2024-01-31' d, interval -23 month m, interval 36 hour h")
    later = con.table(frame).select(a=_.d + _.m, b=_.d.cast("timestamp") + _.h)
    assert later.to_pyarrow().to_pylist() == [
        {"a": datetime.date(2022, 2, 28), "b": datetime.datetime(2024, 2, 1, 12)}
    ]
    assert [record for record in logged if record.levelno >= logging.ERROR] == []


def test_bad_sources_are_named(con, tmp_path):
    with pytest.raises(icefold.InvalidError, match="missing"):
        con.table("missing")
    with pytest.raises(icefold.FileError, match="missing"):
        con.read_orc(tmp_path / "missing")
    with pytest.raises(icefold.Error, match="nonsense"):
        con.read("nonsense", tmp_path)
    with pytest.raises(icefold.UnsupportedError, match=r'read\("csv"'):
        con.read_csv((tmp_path / "t.csv").as_uri())


def test_the_session_is_left_as_it_was(spark, con):
    before = spark.sql("SHOW VIEWS").collect()
    frame = con.to_spark(con.memtable(SMALL).agg(n=_.i.sum()))
    assert frame.collect()[0].n == 141
    assert {name: spark.conf.get(name) for name in SETTINGS} == SETTINGS
    assert spark.sql("SHOW VIEWS").collect() == before


def test_what_the_manual_says_does_not_run_is_refused(con):
    twice = icefold.udf.scalar.python(lambda n: 2 * n, name="twice", signature=([int], int))
    t = con.memtable(SMALL)
    other = t.view()
    mixed = icefold.interval(months=1) + _.id.as_interval("s")
    for chain, name in [
        (t.select(twice(_.i)), "twice"),
        (t.join(other, t.k.levenshtein(other.k) < 1), "levenshtein"),
        (t.select(mixed), "interval"),
        (con.sql("select * from range(3), t", tables={"t": t}), "a series"),
    ]:
        with pytest.raises(icefold.UnsupportedError, match=name):
            chain.collect()


# Reuse


def total(spark, cache, open_table):
    """On a new connection: the sum of `i`, and whether no job ran."""
    con = icefold.pyspark.connect(spark, cache=cache)
    with jobs(spark) as ran:
        chain = open_table(con).i.sum()
        is_foreseen = "reused" in chain.explain()
        value = chain.execute()
    assert is_foreseen == (con.last_run.nodes_reused > 0) == (not ran)
    return value, not ran


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("parquet", pq.write_table),
        ("orc", pyarrow.orc.write_table),
        ("csv", lambda rows, path: icefold.memtable(rows).to_csv(path)),
    ],
)
def test_no_job_runs_until_a_file_changes(name, write, spark, tmp_path):
    path = tmp_path / f"t.{name}"

    def run():
        return total(spark, tmp_path / "cache", lambda con: getattr(con, f"read_{name}")(path))

    write(pa.table({"i": [1, 2]}), path)
    assert [run(), run()] == [(3, False), (3, True)]
    before = path.stat()
    write(pa.table({"i": [1, 3]}), path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run() == (4, False)


def test_a_table_of_the_catalogue_is_reused_until_a_file_arrives(spark, tmp_path):
    def run(name="kept", cache=tmp_path / "cache"):
        return total(spark, cache, lambda con: con.table(name))

    (folder := tmp_path / "a table").mkdir()
    pq.write_table(pa.table({"i": [1, 2]}), folder / "0.parquet")
    spark.sql(f"CREATE OR REPLACE TEMP VIEW unstamped AS SELECT * FROM parquet.`{folder}`")
    spark.sql(f"CREATE TABLE kept (i long) USING parquet LOCATION '{folder}'")
    try:
        assert [run(), run(), run(cache=False)] == [(3, False), (3, True), (3, False)]
        assert [run("unstamped"), run("unstamped")] == [(3, False)] * 2
        pq.write_table(pa.table({"i": [4]}), folder / "1.parquet")
        assert run() == (7, False)
    finally:
        spark.sql("DROP TABLE kept")


def test_a_partitions_value_is_part_of_a_tables_stamp(spark, tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    pq.write_table(pa.table({"n": [0]}), folder / "0.parquet")
    spark.sql(
        f"CREATE TABLE parted (n long, i long) USING parquet PARTITIONED BY (i) LOCATION '{folder}'"
    )

    def run():
        return total(spark, tmp_path / "cache", lambda con: con.table("parted"))

    try:
        spark.sql(f"ALTER TABLE parted ADD PARTITION (i = 1) LOCATION '{folder}'")
        assert [run(), run()] == [(1, False), (1, True)]
        spark.sql("ALTER TABLE parted PARTITION (i = 1) RENAME TO PARTITION (i = 2)")
        assert run() == (2, False)
    finally:
        spark.sql("DROP TABLE parted")


def test_what_reads_the_clock_is_not_stored(spark, tmp_path):
    pq.write_table(SMALL, tmp_path / "t.parquet")
    con = icefold.pyspark.connect(spark, cache=tmp_path / "cache")
    dated = con.read_parquet(tmp_path / "t.parquet").agg(n=_.count()).mutate(at=icefold.now())
    assert dated.at.to_list()[0].date() > datetime.date(2025, 1, 1)
    assert con.cache_info().results == 0


def test_a_remote_stamp_is_trusted_only_once_quiet_and_on_a_known_file_system():
    def stamp(uri, changed):
        return stamps.Stamper().stamp([stamps.File(uri, 1, changed, "")])

    assert stamp("hdfs:/t", 1e9) not in {None, stamp("hdfs:/t", 1e9 + 1)}
    assert [stamp("hdfs:/t", 1e12), stamp("hdfs:/t", 0), stamp("ftp:/t", 1e9)] == [None] * 3


def test_the_manuals_example(spark):
    assert run_examples("engines.md", spark=spark)["con"].session is spark

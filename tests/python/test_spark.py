"""Chains on a real Spark with two executors."""

import local_spark
import pyarrow.parquet as pq
import pytest
import verb_cases
from engine_cases import AWKWARD, CASES, FAILURES, check_verb_case, disagreement, spread
from verb_cases import data

import icefold

# Queries this small end before Java's optimising compiler has paid for itself.
SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xshare:auto"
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
    pq.write_table(AWKWARD, path / "awkward.parquet")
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

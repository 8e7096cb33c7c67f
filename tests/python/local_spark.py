"""A real Spark on this machine: a master, and two executors in processes of their own."""

import os
import sys

from pyspark.sql import SparkSession


def start(folder, settings=()):
    """A session that listens on 127.0.0.1 alone, and keeps its files in a folder."""
    os.environ.update(
        PYSPARK_PYTHON=sys.executable,
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        SPARK_LOCAL_DIRS=str(folder),
    )
    own = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.warehouse.dir": f"{folder}/warehouse",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "600s",
        "spark.network.timeout": "1200s",
        "spark.worker.timeout": "1200",
    }
    builder = SparkSession.builder.master("local-cluster[2,1,2048]")
    return builder.config(map=own | dict(settings)).getOrCreate()

"""These tests run once for each way of deploying Spark, since a process can have only one."""

import os
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from pyspark.sql import SparkSession

from tests.cluster import deployments
from tests.files.conftest import churn

__all__ = ["churn"]

SETTINGS = {
    "spark.default.parallelism": "4",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": deployments.QUICK_JVM,
    "spark.driver.host": "127.0.0.1",
    "spark.executor.extraJavaOptions": deployments.QUICK_JVM,
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "2",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def pytest_addoption(parser):
    parser.addoption("--deployment", choices=["standalone", "connect", "local"], default="local")


def pytest_collection_modifyitems(config, items):
    def applies(item):
        marker = item.get_closest_marker("deployment")
        return marker is None or config.getoption("deployment") in marker.args

    items[:] = filter(applies, items)


@pytest.fixture(scope="session")
def cluster(request, tmp_path_factory):
    """Its executors have Volley's base install, and no training library."""
    folder, kind = tmp_path_factory.mktemp("cluster"), request.config.getoption("deployment")
    packages = deployments.BASE_INSTALL + deployments.SPARKS_NEEDS
    os.environ["PYSPARK_PYTHON"] = deployments.python_with(folder / "python", packages)
    port, daemons = deployments.free_port(), []
    with ExitStack() as cleanup:
        cleanup.callback(lambda: [daemon.kill() for daemon in daemons])
        if kind == "connect":
            url = f"sc://127.0.0.1:{port}"
            daemons.append(deployments.connect_server(folder, port, SETTINGS))
        elif kind == "standalone":
            url = f"spark://127.0.0.1:{port}"
            daemons.append(deployments.master(folder, port))
            daemons[0].wait_until_ready()
            daemons.extend(deployments.worker(folder, name, url) for name in ("first", "second"))
        else:
            url = "local[2]"
        for daemon in daemons:
            daemon.wait_until_ready()
        builder = SparkSession.builder
        spark = (
            builder.remote(url) if kind == "connect" else builder.master(url).config(map=SETTINGS)
        ).getOrCreate()
        cleanup.callback(spark.stop)
        if kind != "connect":
            spark.sparkContext.setLogLevel("OFF")
        yield SimpleNamespace(spark=spark, url=url, daemons=daemons)


@pytest.fixture(scope="session")
def spark(cluster):
    return cluster.spark


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """A model too large to travel inside a task, and rows enough for many tasks."""
    import numpy as np
    import pandas as pd
    import xgboost

    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(400_000, 5)), columns=list("abcde"))
    model = xgboost.XGBRegressor(n_estimators=60, max_depth=14, n_jobs=1).fit(
        rows[:20_000], random.normal(size=20_000)
    )
    folder = tmp_path_factory.mktemp("large")
    model.save_model(folder / "model.ubj")
    rows.assign(id=rows.index).to_parquet(folder / "rows.parquet", row_group_size=10_000)
    return SimpleNamespace(
        model=str(folder / "model.ubj"), rows=str(folder / "rows.parquet"), scores=model.predict(rows)
    )

import os
import sys

import pytest

os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    DO_NOT_TRACK="true",
    MLFLOW_DISABLE_TELEMETRY="true",
    SPARK_LOCAL_IP="127.0.0.1",
)

SETTINGS = {"spark.sql.session.timeZone": "UTC"}


def pytest_addoption(parser):
    parser.addoption("--engine", choices=["volley", "spark"], default="volley", help="who serves `spark`")


def pytest_collection_modifyitems(config, items):
    if config.getoption("engine") == "spark":
        for item in items:
            if departure := item.get_closest_marker("departure"):
                item.add_marker(pytest.mark.xfail(reason=departure.args[0]))


def real_spark(settings):
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    local = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.shuffle.partitions": "2",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.master("local[1]").config(map=local | settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    settings = SETTINGS | {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
    if request.config.getoption("engine") == "spark":
        session = real_spark(settings)
    else:
        import volley

        session = volley.session(settings)
    yield session
    session.stop()


@pytest.fixture
def conf(spark):
    """Sets keys of the session's configuration for one test."""
    before = {}

    def set_key(key, value):
        before.setdefault(key, spark.conf.get(key, None))
        spark.conf.set(key, value)

    yield set_key
    for key, value in before.items():
        if value is None:
            spark.conf.unset(key)
        else:
            spark.conf.set(key, value)

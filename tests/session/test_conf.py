import pytest
from pyspark.errors import IllegalArgumentException, UnsupportedOperationException


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("spark.sql.ansi.enabled", "false"),
        ("spark.sql.caseSensitive", "true"),
        ("spark.sql.legacy.sizeOfNull", "true"),
        ("spark.sql.mapKeyDedupPolicy", "LAST_WIN"),
        ("volley.wrokers", "2"),
    ],
)
def test_a_setting_that_is_not_honoured_is_refused_by_name(spark, key, value):
    with pytest.raises(UnsupportedOperationException, match=key):
        spark.conf.set(key, value)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("spark.sql.session.timeZone", "Mars/Olympus"),
        ("spark.sql.execution.arrow.maxRecordsPerBatch", "many"),
        ("volley.memory.limit", "lots"),
        ("spark.sql.execution.arrow.maxBytesPerBatch", "0"),
        ("volley.workers", "-1"),
    ],
)
def test_a_bad_value_names_its_key_and_changes_nothing(spark, key, value):
    before = spark.conf.get(key)
    with pytest.raises(IllegalArgumentException, match=key):
        spark.conf.set(key, value)
    assert spark.conf.get(key) == before


def test_tuning_keys_and_users_own_keys_are_kept(spark, conf):
    conf("spark.sql.adaptive.enabled", "false")
    conf("my.job.date", "2013-01-01")
    assert (spark.conf.get("spark.sql.adaptive.enabled"), spark.conf.get("my.job.date")) == (
        "false",
        "2013-01-01",
    )


def test_the_worker_count_can_change_between_queries(spark, conf):
    import os

    from pyspark.sql import functions as F

    pids = spark.range(1).select(F.udf(lambda: os.getpid(), "long")())
    assert pids.first()[0] != os.getpid()
    conf("volley.workers", "0")
    assert pids.first()[0] == os.getpid()

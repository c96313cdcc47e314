"""The session makes its own Rows. The client's conversion is the judge."""

import pickle
import time

import pytest

VALUES = [
    "id",
    "if(id % 3 = 0, null, repeat('é', id))",
    "binary(string(id))",
    "id % 2 = 0",
    "float(id / 7)",
    "cast(id / 7 as decimal(9, 2))",
    "cast(id * 1e-9 as decimal(38, 18))",
    "date_add(date'1899-12-25', int(id))",
    "timestamp_seconds(id * 99999999 - 3e9)",
    "cast(timestamp_micros(id) as timestamp_ntz)",
    "timestamp_micros(0) - timestamp_micros(id)",
    "array(named_struct('m', map(id, timestamp_seconds(id)), 'void', null), null)",
    "struct(id, id, binary('b'))",
    "null",
    "id",
]


@pytest.fixture(params=["UTC", "America/Los_Angeles", "Australia/Lord_Howe"])
def local_zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("as_bytes", [True, False])
def test_rows_are_the_clients_own(spark, conf, local_zone, as_bytes):
    conf("spark.sql.session.timeZone", "Asia/Kolkata")
    conf("spark.sql.execution.pyspark.binaryAsBytes", as_bytes)
    df = spark.range(60).selectExpr(*VALUES)
    rows = df.collect()
    assert repr(rows) == repr(df.collect.__wrapped__(df))
    assert repr(pickle.loads(pickle.dumps(rows))) == repr(rows)


def test_rows_with_no_columns_are_counted(spark):
    assert spark.range(3).select().collect() == [()] * 3

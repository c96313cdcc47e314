"""How rows reach the workers."""

import os
import time

import pytest
from pyspark.sql import functions as F


def test_a_slow_row_function_spreads_a_small_input_over_the_workers(spark, tmp_path):
    if int(spark.conf.get("volley.workers")) < 2:
        pytest.skip("needs two workers")

    @F.udf("boolean")
    def meets_another_worker(_):
        (tmp_path / str(os.getpid())).touch()
        deadline = time.monotonic() + 2
        while len(list(tmp_path.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return len(list(tmp_path.iterdir())) > 1

    assert spark.range(20).select("id", meets_another_worker("id")).collect()[-1] == (19, True)

import contextlib
import gc
import os
import threading
from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.sql import functions as F

from tests.session.test_faults import descendants


def resident_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def holdings():
    gc.collect()
    processes = [os.getpid(), *descendants(os.getpid())]
    descriptors = len(list(Path("/proc/self/fd").iterdir()))
    return (descriptors, len(processes), threading.active_count()), sum(map(resident_bytes, processes))


def test_a_thousand_queries_leak_nothing(spark):
    def run(rounds):
        for factor in range(rounds):
            df = spark.range(12_000).select(
                "id", F.pandas_udf(lambda x, by=factor: x * by, "long")("id").alias("y")
            )
            assert df.agg(F.max("y")).first()[0] == 11_999 * factor
            assert df.groupBy(F.col("id") % 3).applyInPandas(lambda f: f.head(1), df.schema).count() == 3
            assert next(df.toLocalIterator()).y == 0
            with contextlib.suppress(PySparkException):
                df.select(F.udf(lambda y: 1 / y)("y")).collect()

    run(30)
    counts, memory = holdings()
    run(250)
    later_counts, later_memory = holdings()
    assert all(later <= before + 8 for before, later in zip(counts, later_counts, strict=True))
    assert later_memory < memory + (50 << 20)

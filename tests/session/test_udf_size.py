"""UDFs on inputs that are large next to a batch, or next to 32-bit offsets."""

import subprocess
import sys

import pandas as pd
from pyspark.sql import functions as F

# Prints the peak memory of the driver and its workers, in MB, after the same queries at each size.
STREAMING_JOB = """
import os, re, sys
from pathlib import Path
import volley
from pyspark.sql import functions as F

def peak():
    tasks = Path("/proc/self/task").iterdir()
    children = [pid for task in tasks for pid in (task / "children").read_text().split()]
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in [os.getpid(), *children])
    return sum(int(re.search(r"VmHWM:\\s*(\\d+)", status)[1]) for status in statuses) >> 10

spark = volley.session({"volley.workers": 2, "volley.threads": 2})
row = F.udf(lambda x: x + 1, "long")
series = F.pandas_udf(lambda s: s + 1, "long")
iterator = F.pandas_udf(lambda batches: (s + 1 for s in batches), "long", F.PandasUDFType.SCALAR_ITER)
for rows in map(int, sys.argv[1:]):
    df = spark.range(rows)
    results = [df.select("id", f("id").alias("x")) for f in (row, series, iterator)]
    results.append(df.mapInPandas(lambda frames: (f.assign(x=f.id + 1) for f in frames), "id long, x long"))
    for result in results:
        assert result.agg(F.sum(F.col("x") - F.col("id"))).collect() == [(rows,)]
    print(peak())
"""


def test_streaming_memory_stays_flat_when_the_input_grows_tenfold():
    command = [sys.executable, "-c", STREAMING_JOB, "1500000", "15000000"]
    small, large = map(int, subprocess.check_output(command).split())
    assert large - small < 50  # holding even one column of the larger input would take 120 MB


def test_one_group_with_over_two_gibibytes_of_strings(spark):
    rows, size = 2100, 2**20

    def measure(frame):
        return pd.DataFrame({"rows": [len(frame)], "last": [len(frame.text.iloc[-1])]})

    df = spark.range(rows).select(F.udf(lambda: "x" * size)().alias("text"))
    assert df.groupBy(F.lit(1)).applyInPandas(measure, "rows int, last int").collect() == [(rows, size)]

"""UDFs on inputs that are large next to a batch, or next to 32-bit offsets."""

import subprocess
import sys

import pandas as pd
from pyspark.sql import functions as F

# Prints the peak memory of the driver and its workers, in MB, after the same queries at each size.
STREAMING_JOB = """
import os, re, sys
from pathlib import Path
import psutil, volley
from pyspark.sql import functions as F

def peak(process):
    own = int(re.search(r"VmHWM:\\s*(\\d+)", Path(f"/proc/{process}/status").read_text())[1]) >> 10
    return own + sum(peak(child.pid) for child in psutil.Process(process).children())

spark = volley.session({"volley.workers": 2, "volley.threads": 2})
row = F.udf(lambda x: x + 1, "long")
series = F.pandas_udf(lambda s: s + 1, "long")
iterator = F.pandas_udf(lambda batches: (s + 1 for s in batches), "long", F.PandasUDFType.SCALAR_ITER)
for rows in map(int, sys.argv[1:]):
    df = spark.range(rows)
    results = [df.select("id", f("id").alias("x")) for f in (row, series, iterator)]
    results.append(df.mapInPandas(lambda frames: (f.assign(x=f.id + 1) for f in frames), "id long, x long"))
    peaks = []
    for result in results:
        assert result.agg(F.sum(F.col("x") - F.col("id"))).collect() == [(rows,)]
        peaks.append(peak(os.getpid()))  # a worker resets its peak with each job
    print(max(peaks))
"""


def test_streaming_memory_stays_flat_when_the_input_grows_tenfold():
    command = [sys.executable, "-c", STREAMING_JOB, "1000000", "10000000"]
    small, large = map(int, subprocess.check_output(command).split())
    assert large - small < 40  # holding even one column of the larger input would take 80 MB


def test_one_group_with_over_two_gibibytes_of_strings(spark):
    rows, size = 2100, 2**20

    def measure(frame):
        return pd.DataFrame({"rows": [len(frame)], "last": [len(frame.text.iloc[-1])]})

    df = spark.range(rows).select(F.udf(lambda: "x" * size)().alias("text"))
    assert df.groupBy(F.lit(1)).applyInPandas(measure, "rows int, last int").collect() == [(rows, size)]

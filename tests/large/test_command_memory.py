import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from tests.files.conftest import churn

__all__ = ["churn"]

PEAK = """
import atexit, re, sys, volley.cli
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
volley.cli.main()
"""


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_a_gigabyte_is_scored_in_a_fraction_of_that(churn, tmp_path, format):
    notes = pa.array([os.urandom(500).hex() for _ in range(400)])
    piece = pa.Table.from_pandas(churn.rows).append_column("note", notes).take(np.arange(50_000) % 400)
    source, target = tmp_path / f"in.{format}", tmp_path / f"out.{format}"
    with (pq.ParquetWriter if format == "parquet" else pyarrow.csv.CSVWriter)(source, piece.schema) as writer:
        for _ in range(20):
            writer.write_table(piece)
    command = [sys.executable, "-c", PEAK, "score", churn.path, source, "-o", target, "--threads", "2"]
    report, peak_kilobytes = subprocess.check_output(command, text=True).splitlines()
    source.unlink(), target.unlink()
    assert report.startswith("Scored 1,000,000 rows") and int(peak_kilobytes) < 600_000

"""Spark reads what Volley writes, and the reverse. Each engine runs this file's `write` and `read`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

FLAT = """
    id AS n, id = 0 AS b, CAST(id AS tinyint) AS y, CAST(id / 3 AS float) AS f,
    CAST(id / 7 AS decimal(20, 5)) AS m,
    array(1e7D, double('NaN'), NULL)[id] AS d, array('a,"b"\\\\ é', 'x\\\\\\\\y', NULL)[id] AS s,
    DATE '1969-12-31' AS day, TIMESTAMP '2020-01-02 03:04:05.678' AS t,
    TIMESTAMP_NTZ '2020-01-02 03:04:05' AS ntz,
    array('a/../b c', '%41=é', NULL)[id] AS k
"""
NESTED = """
    array(id, NULL) AS a, map('k', array(0.5D)) AS p, struct(TIMESTAMP '2020-01-02' AS `a b`) AS r
"""
COLUMNS = {
    "csv": FLAT,
    "json": f"{NESTED}, {FLAT}",
    "parquet": f"INTERVAL '1 02:03:04' DAY TO SECOND AS i, X'41' AS x, {NESTED}, {FLAT}",
}


def table(spark, format):
    return spark.sql(f"SELECT {COLUMNS[format]} FROM range(3)")


def shown(frame):
    rows = frame.select([frame[name].cast("string") for name in frame.columns]).collect()
    return json.loads(json.dumps([frame.dtypes, sorted(rows, key=str)]))


def write(spark, folder):
    for format in COLUMNS:
        table(spark, format).write.partitionBy("k").format(format).save(str(folder / format))


def read(spark, folder):
    def frame(format):
        reader = spark.read if format == "parquet" else spark.read.schema(table(spark, format).schema)
        return reader.format(format).load(str(folder / format))

    return {format: shown(frame(format)) for format in COLUMNS}


@pytest.mark.deployment("connect")
def test_each_engine_reads_the_others_files(spark, tmp_path):
    write(spark, tmp_path / "spark")
    read_by_volley = json.loads(subprocess.check_output([sys.executable, __file__, tmp_path]))
    expected = {format: shown(table(spark, format)) for format in COLUMNS}
    assert read_by_volley == expected
    assert read(spark, tmp_path / "volley") == expected


if __name__ == "__main__":
    import volley

    embedded = volley.session({"spark.sql.session.timeZone": "UTC"})
    write(embedded, Path(sys.argv[1], "volley"))
    print(json.dumps(read(embedded, Path(sys.argv[1], "spark"))))

"""UDFs that crash, hang or flood, and drivers that are interrupted or killed."""

import gzip
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from pyspark.errors import PySparkException, PythonException
from pyspark.sql import functions as F

import volley


def still_works(spark):
    return spark.range(3).select(F.udf(lambda x: x + 1, "long")("id")).collect() == [(1,), (2,), (3,)]


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("import ctypes; ctypes.string_at(0)", ["signal 11", "in fragile"]),
        ("import os; os.abort()", ["signal 6", "in fragile"]),
        ("import os; os._exit(7)", ["exited with code 7"]),
        ("import sys; sys.exit(3)", ["SystemExit: 3"]),
        ("import os; os.kill(os.getpid(), 9)", ["signal 9"]),
    ],
)
def test_a_worker_that_dies_names_its_udf_and_the_cause(spark, fault, words):
    @F.udf("long")
    def fragile(x):
        if x == 25_000:
            exec(fault)
        return x

    with pytest.raises(PythonException) as caught:
        spark.range(50_000).select(F.sum(fragile("id"))).collect()
    assert [word for word in ["'fragile'", *words] if word not in str(caught.value)] == []
    assert still_works(spark)


DOOMED = """
import pathlib, sys, time, volley
from pyspark.sql import functions as F
spark = volley.session({"volley.temp.dir": sys.argv[1], "volley.memory.limit": "64m"})
spark.sparkContext.broadcast("weights")

def hang(frame):
    print("grouped", flush=True)
    time.sleep(1e6)

spark.range(2_000_000).groupBy(F.col("id") % 1000).applyInPandas(hang, "id long").collect()
"""


def descendants(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in files for child in file.read_text().split()]
    return children + [below for child in children for below in descendants(child)]


def is_running(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_a_killed_driver_leaves_no_worker_and_no_file(tmp_path):
    shared_memory = set(Path("/dev/shm").iterdir())
    with subprocess.Popen([sys.executable, "-c", DOOMED, tmp_path], stdout=subprocess.PIPE) as driver:
        assert driver.stdout.readline().startswith(b"grouped")
        helpers = descendants(driver.pid)
        open_files = [
            str(link.readlink()) for link in Path(f"/proc/{driver.pid}/fd").iterdir() if link.exists()
        ]
        driver.kill()
    assert len(helpers) >= 2
    assert any("volley-spool" in file for file in open_files)
    wait_until(lambda: not any(map(is_running, helpers)))
    assert list(tmp_path.iterdir()) == []
    assert not [file for file in set(Path("/dev/shm").iterdir()) - shared_memory if "volley" in file.name]


@pytest.mark.parametrize("ending", ["", "spark.stop()"])
def test_a_script_ends_with_rows_unread(tmp_path, ending):
    script = f"""
import volley
spark = volley.session({{"volley.temp.dir": "{tmp_path}"}})
rows = spark.range(10**7).mapInArrow(lambda batches: batches, "id long").toLocalIterator()
print(next(rows).id)
{ending}"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60, check=True)
    assert (ended.stdout, ended.stderr, list(tmp_path.iterdir())) == (b"0\n", b"", [])


def test_prints_and_logs_reach_the_user_in_any_volume(spark, capfd):
    @F.udf("long")
    def chatty(x):
        import logging

        print("x" * 999)
        logging.getLogger("scoring").warning("row %s", x)
        return x

    spark.range(5000).select(chatty("id")).collect()
    output, errors = capfd.readouterr()
    assert (output.count("x"), errors.count("row ")) == (999 * 5000, 5000)


def test_a_group_that_is_too_large_names_its_key_and_the_way_out(spark, conf):
    conf("volley.memory.limit", "64m")
    df = spark.range(3_000_000).select("id", F.when(F.col("id") < 9, "small").otherwise("huge").alias("k"))
    with pytest.raises(PySparkException, match=r"2999991 rows and \d+\.\d MiB.*k='huge'.*iterator form"):
        df.groupBy("k").applyInPandas(lambda frame: frame.head(1), df.schema).collect()


def test_a_worker_sees_a_users_module_change(spark, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    df = spark.range(1).select(F.udf(lambda: __import__("threshold").VALUE, "long")())
    for value in (1, 20):
        (tmp_path / "threshold.py").write_text(f"VALUE = {value}")
        assert df.collect() == [(value,)]


def test_breakpoint_works_inside_a_udf_with_no_workers(spark, monkeypatch):
    seen = []
    monkeypatch.setattr(
        sys, "breakpointhook", lambda: seen.append((threading.get_ident(), sys._getframe(1).f_locals["x"]))
    )
    session = volley.session({"volley.workers": 0})
    session.range(2).select(F.udf(lambda x: breakpoint())("id")).orderBy(F.lit(1)).collect()
    session.stop()
    assert seen == [(threading.get_ident(), 0), (threading.get_ident(), 1)]


@pytest.mark.parametrize("format", ["csv", "json", "text"])
@pytest.mark.parametrize("damage", ["cut short", "scrambled"])
def test_a_damaged_compressed_file_is_named(spark, tmp_path, format, damage):
    whole = gzip.compress("".join(f'{{"n": {n}}}\n' for n in range(50_000)).encode())
    half = len(whole) // 2
    (tmp_path / "good.gz").write_bytes(whole)
    (tmp_path / "bad.gz").write_bytes(whole[:half] + (b"" if damage == "cut short" else whole[:half:-1]))
    with pytest.raises(PySparkException, match=r"bad\.gz"):
        spark.read.format(format).load(str(tmp_path)).collect()


def test_a_table_is_not_replaced_when_there_is_no_room_for_its_schema(tmp_path):
    with volley.session({"spark.sql.warehouse.dir": str(tmp_path)}) as spark:
        spark.range(1).write.saveAsTable("t", "json")
        before, limits = sorted(tmp_path.iterdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
        described = spark.range(1).select(F.lit(5).alias("other", metadata={"about": "x" * 2**21}))
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
        try:
            with pytest.raises(PySparkException, match=r"cannot write .*t: File too large"):
                described.write.saveAsTable("t", "json", "overwrite")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert spark.table("t").collect() == [(0,)]
        assert sorted(tmp_path.iterdir()) == before

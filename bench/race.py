"""What a suite is made of."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

OUTPUT = Path(__file__).parent.parent / "build" / "bench"
CORES = len(os.sched_getaffinity(0))

# A contender does its set-up, untimed, and returns the job. The job returns its answer, or else a function
# that fetches the answer after the clock has stopped.
SetUp = Callable[[], Callable[[], Any]]
Contender = SetUp | list[SetUp]  # of several ways to do the job, the fastest counts

BATCH_SIZES = (65_536, 10_000, 250_000)
_BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"


def close_enough(ours: Any, theirs: Any) -> bool:
    ours, theirs = (np.asarray(answer, dtype=np.float64).ravel() for answer in (ours, theirs))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-5, atol=1e-6, equal_nan=True)


@dataclass(frozen=True)
class Race:
    """One job, done by "volley", by its peers, and perhaps by the "floor", which is no peer.

    The first peer is the judge: Volley must give its answer, and a peer that does not is set aside.
    `goals` maps a peer, or "fastest", to the least ratio of its time to Volley's.
    """

    title: str
    contenders: dict[str, Contender]
    goals: dict[str, float] = field(default_factory=lambda: {"fastest": 2.0})
    prepare: Callable[[], object] = lambda: None  # makes the inputs, before any contender starts
    agree: Callable[[Any, Any], bool] = close_enough
    one_thread: bool = False
    far_behind: tuple[str, ...] = ()  # peers that are never near the fastest, and so run only once
    peer_agrees: Callable[[Any, Any], bool] | None = (
        None  # a kinder test, to keep an inexact peer in the race
    )


def made_once(name: str, make: Callable[[Path], object]) -> Path:
    """An input file or folder, kept between runs."""
    path = OUTPUT / "inputs" / name
    if not path.exists():
        unfinished = OUTPUT / "unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        path.parent.mkdir(exist_ok=True)
        make(unfinished / name)
        (unfinished / name).rename(path)
    return path


@cache
def volley_session() -> Any:
    import volley

    return volley.session({"spark.sql.session.timeZone": "UTC"})


@cache
def spark_session() -> Any:
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "8g",
        "spark.sql.execution.arrow.pyspark.enabled": "true",
        "spark.sql.execution.pythonUDF.arrow.enabled": "true",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(CORES),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.master(f"local[{CORES}]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


@cache
def sail_session(batch_rows: int = 8192) -> Any:
    from pysail.spark import SparkConnectServer
    from pyspark.sql import SparkSession

    os.environ["SAIL_EXECUTION__BATCH_SIZE"] = str(batch_rows)
    server = SparkConnectServer(ip="127.0.0.1", port=0)
    server.start()
    spark = SparkSession.builder.remote(f"sc://127.0.0.1:{server.listening_address[1]}").create()
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    spark.server = server  # it stops when it is collected
    return spark


def with_batches_of(rows: int, engine: str) -> Any:
    if engine == "sail":
        return sail_session(rows)
    spark = volley_session() if engine == "volley" else spark_session()
    spark.conf.set(_BATCH_ROWS, str(rows))
    return spark


def on_engines(
    job: Callable[[Any], Callable[[], Any]], *, sail: bool = True, batch_sizes: Sequence[int] = (10_000,)
) -> dict[str, Contender]:
    """The same PySpark code on each engine, at each batch size. `job` takes a session."""
    return {
        engine: [lambda engine=engine, rows=rows: job(with_batches_of(rows, engine)) for rows in batch_sizes]
        for engine in ("volley", "spark", *(["sail"] if sail else []))
    }

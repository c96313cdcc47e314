"""From files to scores and back to files, and reading and writing by themselves."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench import file_floors, wide
from bench.file_formats import Job, orders, reading, saving
from bench.race import CORES, Contender, Race, made_once, volley_session
from bench.wide import WIDTH, writing

Predict = Callable[[np.ndarray], np.ndarray]
MILLION = 1_000_000
POSITIVE = {"kind": "proba", "result_type": "double"}


def small_files() -> str:
    def make(folder: Path) -> None:
        folder.mkdir()
        for number, batch in enumerate(wide.table(1_000_000, 2).to_batches(500)):
            pq.write_table(pa.table(batch), folder / f"{number:04}.parquet")

    return str(made_once("wide-small-files", make))


def wide_csv() -> str:
    return str(made_once("wide.csv", lambda path: pyarrow.csv.write_csv(wide.table(300_000, 3), path)))


def scored_in_session(path: str, width: int = WIDTH) -> Callable[[], Any]:
    import volley

    spark, names = volley_session(), wide.features(width)
    score = volley.spark_udf(spark, wide.model(width), "double", output="proba")
    return lambda: spark.read.parquet(path).withColumn("prediction", score(*names))


def onedal(width: int = WIDTH) -> Predict:
    import daal4py

    daal4py.daalinit(CORES)
    model = daal4py.mb.convert_model(wide.classifier(width))
    return lambda matrix: model.predict_proba(matrix)[:, 1]


def xgboost(width: int) -> Predict:
    return wide.classifier(width).set_params(n_jobs=CORES).get_booster().inplace_predict


def with_pyarrow(path: str, predict: Predict) -> Callable[[], pa.Table]:
    """Batches that stay in the cache, as float32 matrices, which is what both libraries score fastest."""

    def job() -> pa.Table:
        table = pq.read_table(path, memory_map=True)
        table = table.combine_chunks() if table.column(0).num_chunks > 100 else table
        narrow = pa.schema(dict.fromkeys(table.column_names, pa.float32()))
        matrices = (np.asarray(batch.cast(narrow).to_tensor()) for batch in table.to_batches(32_768))
        return table.append_column("prediction", pa.chunked_array(map(predict, matrices)))

    return job


def with_polars(read: Callable[[Any], Any], predict: Predict) -> Callable[[], Any]:
    import polars as pl

    def job() -> Any:
        frame = read(pl)
        matrices = (part.cast(pl.Float32).to_numpy(order="c") for part in frame.iter_slices(65_536))
        return frame.with_columns(prediction=np.concatenate([predict(matrix) for matrix in matrices]))

    return job


def to_scores(
    title: str, source: Callable[[], str], width: int = WIDTH, goal: float = 2.0, *, is_long: bool = False
) -> Race:
    """A race that `is_long` leaves out XGBoost, which takes several times as long as oneDAL."""

    def volley() -> Job:
        frame = scored_in_session(source(), width)
        return lambda: frame().select("prediction").toArrow()["prediction"]

    def floor() -> Job:
        path, score = source(), file_floors.scorer(wide.model(width))
        return lambda: file_floors.read_parquet(path, lambda table: score(table).select(["prediction"]))[0]

    def peer(make: Callable[[], Callable[[], Any]]) -> Job:
        job = make()
        return lambda: job()["prediction"]

    peers = {
        "pyarrow + XGBoost": lambda: with_pyarrow(source(), xgboost(width)),
        "Polars + oneDAL": lambda: with_polars(lambda pl: pl.read_parquet(source()), onedal(width)),
    }
    if is_long:
        del peers["pyarrow + XGBoost"]
    contenders = {name: partial(peer, make) for name, make in peers.items()}
    return Race(
        title,
        {"volley": volley, **contenders, "floor": floor},
        {"fastest": goal},
        lambda: (source(), wide.model(width)),
    )


def write_bare() -> Job:
    path, score = wide.parquet(), file_floors.scorer(wide.model())
    return writing(lambda target: file_floors.copy_parquet(path, target, file_floors.plain_parquet, score))


def write_with_polars() -> Job:
    scored = with_polars(lambda pl: pl.read_parquet(wide.parquet()), onedal())
    return writing(lambda path: scored().write_parquet(path, compression="snappy"))


def write_in_session() -> Job:
    frame = scored_in_session(wide.parquet())
    return writing(lambda path: frame().write.parquet(path))


def write_with_score_files() -> Job:
    import volley

    return writing(lambda path: volley.score_files(wide.model(), wide.parquet(), path, **POSITIVE))


def score_and_write(interface: str, volley: Contender) -> Race:
    contenders = {
        "volley": volley,
        "Polars + oneDAL": write_with_polars,
        "floor": write_bare,
    }
    return Race(
        f"Score and write, {interface}, 2 M x 30", contenders, prepare=lambda: (wide.parquet(), wide.model())
    )


SCRIPT = """
import sys, polars as pl, xgboost
scorer, format, model, source, target = sys.argv[1:]
booster = xgboost.Booster(model_file=model)
if scorer == "oneDAL":
    import daal4py
    predict = lambda matrix: daal4py.mb.convert_model(booster).predict_proba(matrix)[:, 1]
else:
    predict = booster.inplace_predict
frame = getattr(pl, f"read_{format}")(source)
frame = frame.with_columns(prediction=predict(frame.cast(pl.Float32).to_numpy(order="c")))
frame.write_csv(target) if format == "csv" else frame.write_parquet(target, compression="snappy")
"""


def command(title: str, format: str, source: Callable[[], str], *scorers: str) -> Race:
    """Whole processes, from start to exit."""

    def read(path: Path) -> Any:
        files = sorted(path.glob("part-*")) or [path]
        reader = pyarrow.csv.read_csv if format == "csv" else partial(pq.read_table, columns=["prediction"])
        return np.concatenate([reader(file)["prediction"] for file in files])

    def process(*start: Any) -> Job:
        return writing(lambda path: subprocess.run([*start, path], check=True, capture_output=True), read)

    flags = ["--kind", "proba", "--result-type", "double", "-o"]
    volley = Path(sys.executable).with_name("volley")
    contenders = {"volley": lambda: process(volley, "score", wide.model(), source(), *flags)} | {
        f"Polars + {name}": lambda name=name: process(
            sys.executable, "-c", SCRIPT, name, format, wide.model(), source()
        )
        for name in scorers
    }
    contenders["floor"] = lambda: process(
        sys.executable, "-m", "bench.file_floors", format, wide.model(), source()
    )
    return Race(title, contenders, prepare=lambda: (source(), wide.model()))


RACES = [
    to_scores("Parquet to scores, 1 K x 30", partial(wide.parquet, 1000)),
    to_scores("Parquet to scores, 2 M x 30", wide.parquet, goal=3.0),
    to_scores("Parquet to scores, 1 M x 5", partial(wide.parquet, MILLION, 5), 5, is_long=True),
    to_scores("Parquet to scores, 30 K x 1,000", partial(wide.parquet, 30_000, 1000), 1000),
    to_scores("Parquet to scores, 2,000 small files", small_files, is_long=True),
    score_and_write("session", write_in_session),
    score_and_write("score_files", write_with_score_files),
    command("volley score, Parquet, 1 K x 30", "parquet", partial(wide.parquet, 1000), "XGBoost"),
    command("volley score, Parquet, 2 M x 30", "parquet", wide.parquet, "oneDAL"),
    command("volley score, CSV, 300 K x 30", "csv", wide_csv, "XGBoost", "oneDAL"),
    reading("Read 2,000 small files", "parquet", small_files, ["sum(x0 * x0) a", "max(x1) b"]),
    reading("Read CSV, 1,000 rows", "csv", partial(orders, "csv", 1000)),
    reading("Read CSV, 1 M rows", "csv", partial(orders, "csv", MILLION)),
    reading("Read CSV, 20 M rows", "csv", partial(orders, "csv", 20 * MILLION), spark=False),
    reading("Read JSON lines, 1,000 rows", "json", partial(orders, "json", 1000)),
    reading("Read JSON lines, 1 M rows", "json", partial(orders, "json", MILLION)),
    saving("Write Parquet, 1,000 rows", "parquet", 1000),
    saving("Write Parquet, 1 M rows", "parquet", MILLION),
    saving("Write Parquet, 20 M rows", "parquet", 20 * MILLION),
    saving("Write Parquet in 20 partitions, 1 M rows", "parquet", MILLION, ("shop",)),
    saving("Write CSV, 1,000 rows", "csv", 1000),
    saving("Write CSV, 1 M rows", "csv", MILLION),
    saving("Write JSON lines, 1 M rows", "json", MILLION),
]

"""From files to scores and back to files, and reading and writing by themselves."""

import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench import wide
from bench.race import CORES, Contender, Race, made_once, on_engines, volley_session
from bench.wide import FEATURES, ROWS, writing

Job = Callable[[], Any]
POSITIVE = {"kind": "proba", "result_type": "double"}


def small_files() -> str:
    def make(folder: Path) -> None:
        folder.mkdir()
        for number, batch in enumerate(wide.table(1_000_000, 2).to_batches(500)):
            pq.write_table(pa.table(batch), folder / f"{number:04}.parquet")

    return str(made_once("wide-small-files", make))


def wide_csv() -> str:
    return str(made_once("wide.csv", lambda path: pyarrow.csv.write_csv(wide.table(300_000, 3), path)))


# ---- Scoring ----


def scored_in_session(path: str) -> Callable[[], Any]:
    import volley

    spark = volley_session()
    score = volley.spark_udf(spark, wide.model(), "double", output="proba")
    return lambda: spark.read.parquet(path).withColumn("prediction", score(*FEATURES))


def onedal(threads: int) -> Callable[[Any], Any]:
    import daal4py

    daal4py.daalinit(threads)
    model = daal4py.mb.convert_model(wide.classifier())
    return lambda matrix: model.predict_proba(matrix)[:, 1]


def xgboost(threads: int) -> Callable[[Any], Any]:
    return wide.classifier().set_params(n_jobs=threads).get_booster().inplace_predict


def with_pyarrow(path: str, scorer: Callable[[int], Any]) -> Callable[[], pa.Table]:
    """Batches that stay in the cache, as float32 matrices, which is what both libraries score fastest."""
    predict = scorer(CORES)

    def job() -> pa.Table:
        table = pq.read_table(path, memory_map=True)
        table = table.combine_chunks() if table.column(0).num_chunks > 100 else table
        narrow = pa.schema(dict.fromkeys(FEATURES, pa.float32()))
        matrices = (np.asarray(batch.cast(narrow).to_tensor()) for batch in table.to_batches(32_768))
        return table.append_column("prediction", pa.chunked_array(map(predict, matrices)))

    return job


def with_polars(read: Callable[[Any], Any], scorer: Callable[[int], Any]) -> Callable[[], Any]:
    import polars as pl

    predict = scorer(CORES)

    def job() -> Any:
        frame = read(pl)
        matrices = (part.cast(pl.Float32).to_numpy(order="c") for part in frame.iter_slices(65_536))
        return frame.with_columns(prediction=np.concatenate([predict(matrix) for matrix in matrices]))

    return job


def to_scores(title: str, source: Callable[[], str], goal: float = 2.0) -> Race:
    def volley() -> Job:
        frame = scored_in_session(source())
        return lambda: frame().select("prediction").toArrow()["prediction"]

    def peer(make: Callable[[], Callable[[], Any]]) -> Job:
        job = make()
        return lambda: job()["prediction"]

    peers = {
        "pyarrow + XGBoost": lambda: with_pyarrow(source(), xgboost),
        "pyarrow + oneDAL": lambda: with_pyarrow(source(), onedal),
        "Polars + oneDAL": lambda: with_polars(lambda pl: pl.read_parquet(source()), onedal),
    }
    contenders = {"volley": volley} | {name: partial(peer, make) for name, make in peers.items()}
    return Race(title, contenders, {"fastest": goal}, lambda: (source(), wide.model()))


def write_with_pyarrow() -> Job:
    scored = with_pyarrow(wide.parquet(), onedal)

    def write(folder: str) -> None:
        table, share = scored(), -(-ROWS // CORES)
        Path(folder).mkdir()

        def write_share(start: int) -> None:
            pq.write_table(table.slice(start, share), f"{folder}/{start}.parquet", use_dictionary=False)

        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(write_share, range(0, ROWS, share)))

    return writing(write)


def write_with_polars() -> Job:
    scored = with_polars(lambda pl: pl.read_parquet(wide.parquet()), onedal)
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
        "pyarrow + oneDAL": write_with_pyarrow,
        "Polars + oneDAL": write_with_polars,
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


def command(title: str, format: str, source: Callable[[], str]) -> Race:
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
        for name in ("XGBoost", "oneDAL")
    }
    return Race(title, contenders, prepare=lambda: (source(), wide.model()))


# ---- Reading and writing ----


def orders(format: str) -> str:
    """A million rows of mixed types."""

    def make(path: Path) -> None:
        import polars as pl

        random, rows = np.random.default_rng(4), 1_000_000
        frame = pl.DataFrame(
            {
                "id": np.arange(rows),
                "shop": random.choice([f"shop {number}" for number in range(20)], rows),
                "price": random.lognormal(3, 1, rows).round(2),
                "items": random.integers(1, 9, rows),
                "day": np.datetime64("2024-01-01") + random.integers(365, size=rows),
            }
        )
        {"csv": frame.write_csv, "json": frame.write_ndjson, "parquet": frame.write_parquet}[format](path)

    return str(made_once(f"orders.{format}", make))


ORDERS = "id long, shop string, price double, items long, day date"
TOTALS = ["sum(price * items)", "count(DISTINCT shop)", "count(DISTINCT day)", "max(id)"]


def reading(
    title: str, format: str, source: Callable[[], str], schema: str | None, totals: list[str]
) -> Race:
    def on_spark(spark: Any) -> Job:
        options = {"header": True} if format == "csv" else {}
        return lambda: list(spark.read.load(source(), format, schema, **options).selectExpr(*totals).first())

    def on_duckdb() -> Job:
        import duckdb

        files = f"{source()}/*" if Path(source()).is_dir() else source()
        return lambda: duckdb.execute(f"SELECT {', '.join(totals)} FROM read_{format}(?)", [files]).fetchone()

    return Race(title, on_engines(on_spark) | {"duckdb": on_duckdb}, prepare=source)


def saving(title: str, format: str, keys: list[str]) -> Race:
    def total(path: Path) -> Any:
        import duckdb

        files = [str(file) for file in path.rglob(f"*.{format}")]
        return duckdb.execute(
            f"SELECT count(*), sum(price * items) FROM read_{format}(?)", [files]
        ).fetchone()

    def on_spark(spark: Any) -> Job:
        options = {"header": True} if format == "csv" else {}
        frame = spark.read.parquet(orders("parquet"))
        return writing(
            lambda path: frame.write.save(path, format, partitionBy=keys or None, **options), total
        )

    def on_duckdb() -> Job:
        import duckdb

        layout = f"PARTITION_BY ({', '.join(keys)})" if keys else "PER_THREAD_OUTPUT"
        copy = f"COPY (FROM read_parquet($1)) TO $2 (FORMAT {format}, {layout})"
        return writing(lambda path: duckdb.execute(copy, [orders("parquet"), path]), total)

    return Race(title, on_engines(on_spark) | {"duckdb": on_duckdb}, prepare=partial(orders, "parquet"))


RACES = [
    to_scores("Parquet to scores, 1 K x 30", partial(wide.parquet, 1000)),
    to_scores("Parquet to scores, 2 M x 30", wide.parquet, goal=3.0),
    to_scores("Parquet to scores, 2,000 small files", small_files),
    score_and_write("session", write_in_session),
    score_and_write("score_files", write_with_score_files),
    command("volley score, Parquet, 1 K x 30", "parquet", partial(wide.parquet, 1000)),
    command("volley score, Parquet, 2 M x 30", "parquet", wide.parquet),
    command("volley score, CSV, 300 K x 30", "csv", wide_csv),
    reading("Read 2,000 small files", "parquet", small_files, None, ["sum(x0 * x0)", "max(x1)"]),
    reading("Read CSV, 1 M rows", "csv", partial(orders, "csv"), ORDERS, TOTALS),
    reading("Read JSON lines, 1 M rows", "json", partial(orders, "json"), ORDERS, TOTALS),
    saving("Write Parquet, 1 M rows", "parquet", []),
    saving("Write Parquet in 20 partitions, 1 M rows", "parquet", ["shop"]),
    saving("Write CSV, 1 M rows", "csv", []),
    saving("Write JSON lines, 1 M rows", "json", []),
]

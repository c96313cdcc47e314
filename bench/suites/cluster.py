"""Volley's three ways to score a table, against MLflow's UDF on real Spark."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench import wide
from bench.race import Race, made_once, spark_session, volley_session
from bench.wide import FEATURES, writing

Job = Callable[[], Any]


def logged_model() -> str:
    """The booster, whose prediction is the probability of the positive class."""

    def save(path: Path) -> None:
        import mlflow.xgboost

        mlflow.xgboost.save_model(booster, str(path), pip_requirements=["xgboost"])

    booster = wide.classifier().get_booster()
    return str(made_once("wide-mlflow", save))


def scored(spark: Any, library: str) -> Callable[[], Any]:
    from pyspark.sql import functions as F

    if library == "mlflow":
        from mlflow.pyfunc import spark_udf
    else:
        from volley import spark_udf
    score = spark_udf(spark, logged_model(), result_type="double")
    return lambda: spark.read.parquet(wide.parquet()).withColumn("prediction", score(F.struct(*FEATURES)))


def udf_and_write(library: str) -> Job:
    frame = scored(spark_session(), library)
    return writing(lambda path: frame().write.parquet(path))


def score_files() -> Job:
    import volley

    spark, model = spark_session(), logged_model()
    return writing(lambda path: volley.score_files(model, wide.parquet(), path, spark))


def udf_to_result(session: Callable[[], Any], library: str) -> Job:
    frame = scored(session(), library)
    return lambda: partial(np.sort, frame().select("prediction").toArrow()["prediction"])


def against_mlflow(title: str, volley: Callable[[], Job], mlflow: Callable[[], Job], goal: float) -> Race:
    contenders = {"volley": volley, "mlflow on spark": mlflow}
    return Race(title, contenders, {"mlflow on spark": goal}, lambda: (wide.parquet(), logged_model()))


MLFLOW_WRITES = partial(udf_and_write, "mlflow")

RACES = [
    against_mlflow(
        "On Spark: spark_udf and write, 2 M x 30", partial(udf_and_write, "volley"), MLFLOW_WRITES, 1.3
    ),
    against_mlflow("On Spark: score_files, 2 M x 30", score_files, MLFLOW_WRITES, 5.0),
    against_mlflow(
        "Session against Spark: Parquet to scores, 2 M x 30",
        partial(udf_to_result, volley_session, "volley"),
        partial(udf_to_result, spark_session, "mlflow"),
        15.0,
    ),
]

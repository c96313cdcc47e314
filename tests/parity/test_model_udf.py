"""volley.spark_udf gives the same columns on an embedded session and on real Spark."""

from collections.abc import Iterator

import lightgbm
import mlflow
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xgboost
from mlflow.models import infer_signature
from numpy.testing import assert_allclose, assert_array_equal
from pyspark.sql import functions as F
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import volley
from tests.models.conftest import registry, store
from tests.models.samples import NAMES, classes, customers
from tests.models.stores import QUICKLY, constant, register

__all__ = ["registry", "store"]

FRAME, SIGNAL = customers(rows=120)
LABELS = classes(SIGNAL, 2, ["no", "yes"])


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    path = tmp_path_factory.mktemp("customers") / "rows.parquet"
    pq.write_table(pa.table(FRAME.assign(id=range(len(FRAME))).iloc[:, ::-1]), path)
    return spark.read.parquet(str(path))


@pytest.fixture(scope="module")
def booster():
    return xgboost.XGBClassifier(n_estimators=5, max_depth=3, n_jobs=1).fit(FRAME[NAMES], SIGNAL > 1)


def pipeline_with(last):
    numeric = make_pipeline(SimpleImputer(), StandardScaler())
    columns = ColumnTransformer([("numbers", numeric, NAMES), ("hot", OneHotEncoder(), ["plan"])])
    return make_pipeline(columns, last).fit(FRAME, LABELS)


def columns_of(table, *columns):
    rows = table.select("id", *(column.alias(f"c{at}") for at, column in enumerate(columns))).collect()
    return list(zip(*sorted(rows), strict=True))[1:]


def test_every_way_to_pass_the_features(spark, table, booster):
    score = volley.spark_udf(spark, booster, "double", output="proba")
    found = columns_of(
        table,
        score(),
        score(F.struct(*NAMES[::-1])),
        score(F.struct("*")),
        score("id", *NAMES[::-1]),
        score(F.col("age") + 0, *NAMES[1:]),
        score(*(F.col(name).cast("double") for name in NAMES[::-1])),
        score(F.array(*NAMES)),
    )
    for column in found:
        assert_array_equal(column, booster.predict_proba(FRAME[NAMES])[:, 1])


def test_a_registered_model_is_a_sql_function(spark, table, booster):
    spark.udf.register("margin", volley.spark_udf(spark, booster, output="raw"))
    by_name, by_position = (
        F.expr(f"margin(struct({', '.join(NAMES[::-1])}))"),
        F.expr(f"margin({', '.join(NAMES)})"),
    )
    for column in columns_of(table, by_name, by_position):
        assert_array_equal(column, booster.predict(FRAME[NAMES], output_margin=True))


@pytest.mark.parametrize("last", [LogisticRegression(), KNeighborsClassifier()], ids=["native", "fallback"])
def test_result_types(spark, table, last):
    pipeline = pipeline_with(last)
    calls = [
        volley.spark_udf(spark, pipeline)(),
        volley.spark_udf(spark, pipeline, output="proba")(F.struct("*")),
        volley.spark_udf(spark, pipeline, "struct<yes: float, no: double>", output="proba")(*FRAME.columns),
    ]
    types = [field.dataType.simpleString() for field in table.select(*calls).schema]
    assert types == ["string", "array<double>", "struct<yes:float,no:double>"]
    labels, arrays, structs = columns_of(table, *calls)
    assert_array_equal(labels, pipeline.predict(FRAME))
    assert_allclose(arrays, pipeline.predict_proba(FRAME))
    assert_allclose(structs, pipeline.predict_proba(FRAME)[:, ::-1], rtol=1e-6)


def test_string_categories_and_awkward_names_at_any_batch_size(spark, table, conf):
    frame = FRAME[["city", "age"]].astype({"city": "category"}).set_axis(["home town", "a.b (c)"], axis=1)
    estimator = lightgbm.LGBMRegressor(n_estimators=5, verbose=-1, min_data_per_group=5, min_child_samples=5)
    score = volley.spark_udf(spark, estimator.fit(frame, SIGNAL))
    conf("spark.sql.execution.arrow.maxRecordsPerBatch", "3")
    renamed = table.withColumnRenamed("city", "Home Town").withColumnRenamed("age", "a.b (c)")
    assert_array_equal(columns_of(renamed, score())[0], estimator.predict(frame))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows, score: rows.drop("age", "debt").select(score()), "lacks these features: 'age', 'debt'"),
        (lambda rows, score: rows.select(score("id", *NAMES[:-1])), "lacks these features: 'tenure'"),
        (
            lambda rows, score: rows.withColumn("debt", F.col("city")).select(score()),
            "'debt': expected numbers",
        ),
    ],
)
def test_features_that_do_not_fit_are_named(spark, table, booster, call, message):
    with pytest.raises(Exception, match=message):
        call(table, volley.spark_udf(spark, booster)).collect()
    assert table.count() == len(FRAME)


def test_a_score_that_does_not_fit_its_type_is_an_error(spark, table, booster):
    with pytest.raises(Exception, match="does not fit the result type"):
        table.select(volley.spark_udf(spark, booster, "int", output="raw")()).collect()


def test_probabilities_are_never_silently_the_negative_class(spark, tmp_path):
    pipeline = pipeline_with(LogisticRegression())
    options = {"pyfunc_predict_fn": "predict_proba", "serialization_format": "pickle"}
    mlflow.sklearn.save_model(pipeline, tmp_path / "model", **options, **QUICKLY)
    with pytest.raises(ValueError, match='output="proba"'):
        volley.spark_udf(spark, tmp_path / "model", "double")


def test_mlflows_own_udfs_run_unchanged(spark, table, tmp_path):
    class Shifted(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return pd.DataFrame(
                {"moved": model_input["plan"] + params["by"], "city": model_input["member"].astype(str)}
            )

    rows, own, pickled = FRAME[["plan", "member"]], str(tmp_path / "own"), str(tmp_path / "pickled")
    signature = infer_signature(rows, Shifted().predict(None, rows, {"by": 1}), {"by": 1})
    mlflow.pyfunc.save_model(own, python_model=Shifted(), signature=signature, **QUICKLY)
    estimator = LogisticRegression().fit(rows, SIGNAL > 1)
    mlflow.sklearn.save_model(estimator, pickled, serialization_format="cloudpickle", **QUICKLY)

    @F.pandas_udf("boolean")
    def by_hand(batches: Iterator[pd.DataFrame]) -> Iterator[pd.Series]:
        as_pyfunc, as_itself = mlflow.pyfunc.load_model(pickled), mlflow.sklearn.load_model(pickled)
        for batch in batches:
            yield pd.Series(np.logical_and(as_pyfunc.predict(batch), as_itself.predict(batch)))

    theirs, ours = (
        make(spark, own, params={"by": 5})() for make in (mlflow.pyfunc.spark_udf, volley.spark_udf)
    )
    found = columns_of(table, theirs, ours, by_hand(F.struct("plan", "member")))
    assert found[0] == found[1] == tuple(zip(rows.plan + 5, rows.member.astype(str), strict=True))
    assert_array_equal(found[2], estimator.predict(rows))


def test_a_query_keeps_to_one_version_although_its_alias_moves(spark, registry, store):
    for value in (1, 2):
        register("restless", constant(value))
    registry.set_registered_model_alias("restless", "champion", 1)

    def score_then_move(rows):
        mlflow.set_tracking_uri(store[0])
        try:
            model = volley.load_model("models:/restless@champion")
            mlflow.MlflowClient().set_registered_model_alias("restless", "champion", 2)
        finally:
            mlflow.set_tracking_uri(None)
        return rows.assign(id=rows.id * 10 + model.predict(rows).astype(int))

    def scored_twice():
        once = spark.range(1).groupBy("id").applyInPandas(score_then_move, "id long")
        return once.groupBy("id").applyInPandas(score_then_move, "id long").collect()

    assert scored_twice() == [(11,)]
    assert scored_twice() == [(22,)]

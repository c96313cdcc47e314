"""Which path a model takes in an embedded session, and how often it is loaded."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F
from sklearn.linear_model import Ridge

import volley
from tests.models.conftest import registry, store
from tests.models.stores import constant, register

__all__ = ["registry", "store"]


def test_a_native_model_runs_on_threads_and_says_so(spark, capsys):
    scored = spark.range(3).select(volley.spark_udf(spark, constant(4))("id"))
    scored.explain()
    assert "predict on threads (scikit-learn Ridge, in C with the kernel linear)" in capsys.readouterr().out
    assert [row[0] for row in scored.collect()] == [4, 4, 4]


def test_a_model_that_falls_back_says_why_and_loads_once_in_each_worker(spark, conf, capsys, tmp_path):
    class Counted(Ridge):
        def __setstate__(self, state):
            super().__setstate__(state)
            with (tmp_path / "loads").open("a") as log:
                print(os.getpid(), file=log)

    conf("spark.sql.execution.arrow.maxRecordsPerBatch", "10")
    scored = spark.range(200).select(volley.spark_udf(spark, Counted().fit([[0], [1]], [4, 4]))("id"))
    scored.explain()
    assert "through its own library because Counted has no native form" in capsys.readouterr().out
    for _ in range(2):
        assert [row[0] for row in scored.collect()] == [4] * 200
    loads = (tmp_path / "loads").read_text().split()
    assert len(loads) == len(set(loads))
    assert str(os.getpid()) not in loads


def test_a_bad_model_is_an_error_before_any_query(spark, tmp_path):
    with pytest.raises(ValueError, match="No such file"):
        volley.spark_udf(spark, tmp_path / "absent.ubj")
    with pytest.raises(ValueError, match="no feature names"):
        volley.spark_udf(spark, constant(1))()
    with pytest.raises(ValueError, match="output must be"):
        volley.spark_udf(spark, constant(1), output="probability")


def loading_on_every_batch(source):
    @F.pandas_udf("double")
    def score(values: pd.Series) -> pd.Series:
        return pd.Series(volley.load_model(source).predict(np.c_[values]))

    return score


def test_a_udf_that_loads_a_file_sees_it_change(spark, tmp_path):
    scored = spark.range(3).select(loading_on_every_batch(str(tmp_path / "model.pkl"))("id"))
    for value in (1, 2):
        (tmp_path / "model.pkl").write_bytes(pickle.dumps(constant(value)))
        assert scored.first()[0] == value


def test_an_alias_is_fixed_when_a_udf_is_made_but_not_between_queries_that_load_it(spark, registry):
    for value in (1, 2):
        register("moving", constant(value))
    registry.set_registered_model_alias("moving", "champion", 1)
    uri = "models:/moving@champion"
    scored = spark.range(3).select(volley.spark_udf(spark, uri)("id"), loading_on_every_batch(uri)("id"))
    assert scored.first() == (1, 1)
    registry.set_registered_model_alias("moving", "champion", 2)
    assert scored.first() == (1, 2)

"""The forms of data that a model takes, and how its features find their columns."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import volley
from tests.models.samples import NAMES, classes, customers, numbers
from volley.errors import DataError

FRAME, SIGNAL = numbers(gaps=0.05)


@pytest.fixture(scope="module")
def booster():
    return xgboost.XGBRegressor(n_estimators=10, max_depth=4, n_jobs=1).fit(FRAME, SIGNAL)


@pytest.fixture(scope="module", params=["native", "fallback"])
def scored(request, booster):
    """A model, rows, and its library's answers. Both paths must read data alike."""
    if request.param == "native":
        return volley.load_model(booster), FRAME, booster.predict(FRAME)
    frame = numbers()[0]
    estimator = KNeighborsRegressor(1).fit(frame, SIGNAL)
    return volley.load_model(estimator), frame, estimator.predict(frame)


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def as_lists(frame, type_):
    return pa.array(frame.to_numpy().tolist(), type_, from_pandas=True)


FORMS = {
    "rows in memory order": lambda frame: np.ascontiguousarray(frame),
    "columns in memory order": lambda frame: np.asfortranarray(frame),
    "strided": lambda frame: np.repeat(frame.to_numpy()[::-1], 2, axis=1)[::-1, ::2],
    "big-endian": lambda frame: frame.to_numpy().astype(">f8"),
    "objects": lambda frame: frame.to_numpy().astype(object),
    "masked": lambda frame: np.ma.array(frame.fillna(7).to_numpy(), mask=frame.isna().to_numpy()),
    "records": lambda frame: frame.iloc[:, ::-1].to_records(index=False),
    "lists": lambda frame: frame.to_numpy().tolist(),
    "dict": lambda frame: dict(frame.items()),
    "frame over a matrix": lambda frame: pd.DataFrame(np.ascontiguousarray(frame), columns=NAMES, copy=False),
    "reversed frame over a matrix": lambda frame: pd.DataFrame(
        np.ascontiguousarray(frame.iloc[:, ::-1]), columns=NAMES[::-1], copy=False
    ),
    "backwards frame over a matrix, and text": lambda frame: pd.DataFrame(
        np.ascontiguousarray(frame[::-1])[::-1], columns=NAMES, copy=False
    ).pipe(lambda rows: rows.insert(2, "id", "x") or rows),
    "id in front": lambda frame: frame.assign(id="x")[["id", *NAMES]],
    "numbered columns": lambda frame: frame.set_axis(range(5), axis=1),
    "Spark's numbered columns": lambda frame: frame.set_axis([f"_{at}" for at in range(5)], axis=1),
    "other case and stray spaces": lambda frame: frame.iloc[:, ::-1].rename(
        columns=lambda n: f" {n.upper()}"
    ),
    "nullable": lambda frame: frame.convert_dtypes(),
    "pandas on Arrow": lambda frame: arrow(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "series of arrays": lambda frame: pd.Series(list(frame.to_numpy())),
    "chunks and offsets": lambda frame: pa.concat_tables(
        [arrow(frame)[:13], arrow(frame)[13:13], arrow(frame)[13:]]
    ),
    "batch": lambda frame: arrow(frame.iloc[:, ::-1]).to_batches()[0],
    "stream": lambda frame: arrow(frame).to_reader(max_chunksize=50),
    "struct": lambda frame: arrow(frame.iloc[:, ::-1]).to_struct_array(),
    "list": lambda frame: as_lists(frame, pa.list_(pa.float64())),
    "fixed list": lambda frame: as_lists(frame, pa.list_(pa.float64(), 5)),
    "dictionaries": lambda frame: pa.table({n: arrow(frame)[n].dictionary_encode() for n in NAMES}),
    "polars": lambda frame: pl.from_pandas(frame).with_row_index().select(*NAMES[::-1], "index"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_same_rows_scores_the_same(scored, form):
    model, frame, expected = scored
    assert_array_equal(model.predict(FORMS[form](frame)), expected)


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint8", "int16", "uint32", "int64", "uint64", "float16", "float32"]
)
def test_every_numeric_type(booster, dtype):
    frame = (FRAME.fillna(1).abs() % 100).astype(dtype)
    for data in (frame, frame.to_numpy(), arrow(frame)):
        assert_array_equal(volley.load_model(booster).predict(data), booster.predict(frame.astype("float64")))


@pytest.mark.parametrize("type_", [pa.decimal32(9, 2), pa.decimal128(20, 2), pa.decimal256(50, 2)])
def test_decimals(booster, type_):
    frame = FRAME.fillna(0).round(2)
    table = pa.table({name: pa.array([Decimal(f"{x:.2f}") for x in frame[name]], type_) for name in NAMES})
    assert_array_equal(volley.load_model(booster).predict(table), booster.predict(frame))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("features", [19, 37])
def test_wide_rows_as_a_matrix_and_as_lists(dtype, features):
    rows = np.random.default_rng(features).integers(-50, 50, (1043, features)).astype(dtype)
    estimator = xgboost.XGBRegressor(n_estimators=30, n_jobs=1).fit(rows, rows.sum(axis=1))
    lists = pa.FixedSizeListArray.from_arrays(rows.ravel(), features).cast(pa.list_(pa.type_for_alias(dtype)))
    for data in (rows[3:], lists[3:], np.hstack([rows, rows])[3:, :features]):
        assert_array_equal(volley.load_model(estimator).predict(data), estimator.predict(rows[3:]))


def test_text_in_every_layout():
    frame, signal = customers()
    rows = frame[["city", "plan"]]
    pipeline = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(rows, signal > 1)
    model, table = volley.load_model(pipeline), arrow(rows)
    views = table.cast(pa.schema({"city": pa.string_view(), "plan": pa.int8()}))
    polars = pl.from_arrow(table)
    for data in (
        rows.astype({"city": "string"}),
        rows.to_numpy(),
        views,
        polars,
        polars.cast({"city": pl.Categorical}),
    ):
        assert_allclose(model.predict_proba(data), pipeline.predict_proba(rows))


def test_no_rows_give_no_scores(booster):
    for data in (FRAME[:0], FRAME.to_numpy()[:0], arrow(FRAME)[:0]):
        assert volley.load_model(booster).predict(data).shape == (0,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns=["age", "debt"]), "lacks these features: 'age', 'debt'"),
        (lambda frame: frame.rename(columns={"tenure": "id"}), "lacks these features: 'tenure'"),
        (lambda frame: frame.rename(columns={"debt": "log(debt)"}), "lacks these features: 'debt'"),
        (
            lambda frame: frame.assign(Age=1, AGE=2).drop(columns="age"),
            "more than one column could be.*'age'",
        ),
        (lambda frame: pd.concat([frame, frame.debt], axis=1), "more than one column could be.*'debt'"),
        (lambda frame: frame.to_numpy()[:, :4], "takes 5 features.*got 4 columns"),
        (lambda frame: frame.to_numpy()[0], r"expected a matrix.*\(5,\)"),
    ],
)
def test_columns_that_do_not_fit_are_named(scored, change, message):
    model, frame, _ = scored
    with pytest.raises(DataError, match=message):
        model.predict(change(frame))


@pytest.mark.parametrize("values", ["text", pd.Timestamp("2020-01-01"), [1.5, "x"] * 150])
def test_a_column_that_is_no_number_is_named(booster, values):
    with pytest.raises(DataError, match="'debt'"):
        volley.load_model(booster).predict(FRAME.assign(debt=values))


def test_a_model_without_names_refuses_a_column_too_many():
    model = volley.load_model(xgboost.XGBRegressor(n_estimators=2).fit(FRAME.to_numpy(), SIGNAL))
    with pytest.raises(DataError, match="by position, since the model has no names"):
        model.predict(FRAME.reset_index())


def test_threads_change_no_score(booster):
    frame = numbers(rows=20_000)[0]
    expected, shared = booster.predict(frame), volley.load_model(booster, threads=3)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(shared.predict, [frame, arrow(frame), frame.to_numpy(), frame.iloc[:, ::-1]]):
            assert_array_equal(found, expected)


def test_a_pickled_native_model_needs_only_numpy_and_pyarrow(tmp_path):
    frame, signal = numbers()
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        frame, classes(signal, 3, ["a", "b", "c"])
    )
    job = (volley.load_model(pipeline), frame.to_numpy(), pipeline.predict(frame).tolist())
    (tmp_path / "job").write_bytes(pickle.dumps(job))
    script = """
import pickle, sys
sys.modules.update(dict.fromkeys(["pandas", "scipy", "sklearn", "xgboost", "pyspark", "duckdb", "mlflow"]))
import volley.models.loading
model, rows, expected = pickle.loads(open("job", "rb").read())
assert model.predict(rows).tolist() == expected
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_the_description_says_what_runs():
    frame, signal = customers(gaps=0)
    pipeline = make_pipeline(OneHotEncoder(), xgboost.XGBClassifier(n_estimators=3))
    found = volley.load_model(pipeline.fit(frame[["plan"]], signal > 1)).describe()
    assert (found.kind, found.classes, found.trees) == (
        "Pipeline ending in XGBoost binary:logistic",
        (0, 1),
        3,
    )
    assert [(f.name, f.type, f.categories) for f in found.features] == [
        ("plan", "category", (-5, 10, 20, 70))
    ]
    assert found.kernel in str(found)

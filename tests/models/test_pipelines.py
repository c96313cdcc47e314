"""Pipelines whose every step runs in C."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_array_equal
from sklearn import ensemble, linear_model
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline

from tests.models.samples import NAMES, assert_agrees, assert_same, classes, customers, native, numbers
from volley.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories", "ignore:X does not have valid")

CATEGORIES = ["city", "plan", "member"]
SCALERS = [
    pre.StandardScaler(),
    pre.StandardScaler(with_mean=False),
    pre.RobustScaler(),
    pre.MinMaxScaler((-2, 0.3), clip=True),
    pre.MinMaxScaler(),
    pre.MaxAbsScaler(),
]
ENCODERS = [
    pre.OneHotEncoder(handle_unknown="ignore"),
    pre.OneHotEncoder(handle_unknown="ignore", drop="first", sparse_output=False, dtype=np.float32),
    pre.OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=12, drop="if_binary"),
    pre.OneHotEncoder(handle_unknown="ignore", max_categories=3),
    pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2),
    pre.OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=9, min_frequency=12, encoded_missing_value=8
    ),
    pre.TargetEncoder(),
]


def with_strangers(seed):
    rows = customers(seed)[0]
    rows.loc[::9, "city"], rows.loc[::11, "plan"] = "Atlantis", 4
    return rows


def assert_transforms_exactly(transformer, rows):
    """Behind a linear model with the identity for weights, a prediction is the transformed row."""
    expected = transformer.transform(rows)
    expected = expected.toarray() if hasattr(expected, "toarray") else np.asarray(expected)
    identity = linear_model.LinearRegression()
    identity.coef_, identity.intercept_ = np.eye(expected.shape[1]), 0.0
    identity.n_features_in_ = expected.shape[1]
    model = native(make_pipeline(transformer, identity))
    assert_same(model.predict, expected.astype(np.float64), rows, exact=True)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("visits", ["float32", "int16", "int32", "Int16"])
def test_scalers_round_to_the_type_of_their_block(scaler, visits):
    scaler = clone(scaler).fit(numbers()[0])
    assert_transforms_exactly(scaler, numbers(1)[0])
    narrow = numbers(1)[0].astype("float32").astype({"visits": visits})
    if visits != "Int16":
        assert_transforms_exactly(scaler, narrow)
    tree = make_pipeline(scaler, ensemble.ExtraTreesRegressor(2, random_state=0)).fit(narrow, numbers(1)[1])
    assert_array_equal(native(tree).predict(narrow), tree.predict(narrow))


@pytest.mark.parametrize("container", ["default", "pandas"])
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_each_block_of_a_column_transformer_has_its_own_type(container):
    rows = numbers()[0].astype({"age": "float32", "income": "float32", "tenure": "float32"})
    first = ColumnTransformer(
        [
            ("narrow", pre.StandardScaler(), ["income", "age"]),
            ("mixed", pre.RobustScaler(), ["tenure", "debt"]),
        ]
    )
    second = ColumnTransformer([("again", pre.MinMaxScaler(), [0, 1])], remainder="passthrough")
    assert_transforms_exactly(make_pipeline(first, second).set_output(transform=container).fit(rows), rows)


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    "options",
    [
        {"strategy": "mean", "add_indicator": True},
        {"strategy": "median", "keep_empty_features": True},
        {"strategy": "most_frequent"},
        {"strategy": "constant", "fill_value": 0.1},
        {"strategy": "mean", "missing_values": 2, "add_indicator": True},
    ],
)
def test_imputers(options, dtype):
    has_nans = "missing_values" not in options
    train, rows = (numbers(seed, gaps=0.1 * has_nans)[0] for seed in (0, 1))
    train["debt"] = np.nan if has_nans else 2.0
    steps = make_pipeline(SimpleImputer(**options), pre.StandardScaler()).fit(train)
    assert_transforms_exactly(steps, rows.astype(dtype))


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("imputer", ["passthrough", SimpleImputer(strategy="most_frequent")])
def test_encoders(encoder, imputer):
    frame, signal = customers()
    steps = ColumnTransformer([("coded", clone(make_pipeline(imputer, encoder)), CATEGORIES)])
    assert_transforms_exactly(steps.fit(frame, classes(signal, 3)), with_strangers(1))


def test_a_text_marker_is_imputed_before_encoding():
    train, rows = (customers(seed)[0][["city"]].fillna("?") for seed in (0, 1))
    steps = make_pipeline(SimpleImputer(missing_values="?", strategy="most_frequent"), pre.OneHotEncoder())
    assert_transforms_exactly(steps.fit(train), rows)


def test_none_as_a_category_is_what_a_null_finds():
    rows = pd.DataFrame({"city": ["a", None, "b", None]}, dtype=object)
    assert_transforms_exactly(pre.OneHotEncoder().fit(rows), rows)


@pytest.mark.parametrize("scaler", [pre.StandardScaler(with_mean=False), pre.MaxAbsScaler()])
@pytest.mark.parametrize("sparse_threshold", [0, 1])
def test_an_imputer_and_a_scaler_after_one_hot(scaler, sparse_threshold):
    columns = ColumnTransformer(
        [("hot", pre.OneHotEncoder(handle_unknown="ignore"), CATEGORIES), ("rest", "passthrough", NAMES[:3])],
        sparse_threshold=sparse_threshold,
    )
    steps = make_pipeline(columns, SimpleImputer(add_indicator=True), clone(scaler))
    assert_transforms_exactly(steps.fit(customers()[0]), with_strangers(1))


@pytest.mark.parametrize("seed", range(12))
def test_random_pipelines(seed):
    random = np.random.default_rng(seed)
    frame, signal = customers(seed)
    if seed % 2:
        frame = frame.astype(dict.fromkeys(NAMES, "float32"))
    last, raw = [
        (linear_model.LogisticRegression(max_iter=500), "decision_function"),
        (ensemble.RandomForestClassifier(4, random_state=0), "predict_proba"),
        (ensemble.HistGradientBoostingClassifier(max_iter=4), "decision_function"),
        (xgboost.XGBClassifier(n_estimators=4, n_jobs=1), {"output_margin": True}),
        (lightgbm.LGBMClassifier(n_estimators=4, n_jobs=1, verbose=-1), {"raw_score": True}),
        (ensemble.GradientBoostingClassifier(n_estimators=3), "decision_function"),
    ][seed % 6]
    scaled = make_pipeline(
        SimpleImputer(add_indicator=bool(seed % 3)), clone(SCALERS[random.integers(len(SCALERS))])
    )
    columns = ColumnTransformer(
        [
            ("coded", clone(ENCODERS[random.integers(len(ENCODERS))]), ["city", "plan"]),
            ("scaled", scaled, make_column_selector(dtype_include="floating")),
        ],
        remainder=["drop", "passthrough"][random.integers(2)],
        sparse_threshold=0 if seed % 6 == 2 else random.integers(2),
    )
    pipeline = Pipeline([("columns", columns), ("skipped", None), ("model", last)])
    pipeline.fit(frame, classes(signal, random.integers(2, 4)))
    rows = pd.concat([frame, with_strangers(seed + 50).astype(frame.dtypes)], ignore_index=True)
    score = getattr(pipeline, raw) if isinstance(raw, str) else lambda rows: pipeline.predict(rows, **raw)
    assert_agrees(native(pipeline), pipeline, rows, raw=score, exact=seed % 6 != 0)


def test_xgboost_reads_the_gaps_of_a_sparse_encoding_as_missing():
    frame, signal = customers(gaps=0)
    columns = ColumnTransformer(
        [("hot", pre.OneHotEncoder(), CATEGORIES)], remainder="passthrough", sparse_threshold=1
    )
    pipeline = make_pipeline(columns, xgboost.XGBRegressor(n_estimators=8, n_jobs=1)).fit(frame, signal)
    expected = pipeline.predict(frame)
    assert not np.array_equal(expected, pipeline[-1].predict(columns.transform(frame).toarray()))
    assert_same(native(pipeline).predict, expected, frame, exact=True)


def test_histogram_boosting_encodes_the_codes_of_an_encoder_again():
    frame, signal = customers()
    encoder = pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    columns = ColumnTransformer([("coded", encoder, ["city", "plan"]), ("rest", "passthrough", NAMES)])
    booster = ensemble.HistGradientBoostingRegressor(max_iter=5, categorical_features=[0, 1])
    pipeline, rows = make_pipeline(columns, booster).fit(frame, signal), with_strangers(1)
    assert_same(native(pipeline).predict, pipeline.predict(rows), rows, exact=True)


def test_a_booster_keeps_its_categories_behind_a_frame_of_columns():
    frame, signal = customers()
    frame["city"] = frame["city"].astype("category")
    columns = ColumnTransformer([("scaled", pre.StandardScaler(), NAMES)], remainder="passthrough")
    booster = lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1, min_data_per_group=5)
    pipeline = make_pipeline(columns.set_output(transform="pandas"), booster).fit(frame, signal)
    assert_same(native(pipeline).predict, pipeline.predict(frame), frame.astype({"city": object}), exact=True)


def test_dropped_columns_need_not_be_there_and_may_be_anything():
    frame, signal = customers()
    frame["when"] = pd.Timestamp("2020-01-01")
    pipeline = make_pipeline(
        ColumnTransformer([("kept", SimpleImputer(), ["debt", "age"])]), linear_model.Ridge()
    )
    model = native(pipeline.fit(frame, signal))
    for rows in (frame, frame[["age", "debt"]], frame.set_axis(range(frame.shape[1]), axis=1)):
        assert_same(model.predict, pipeline.predict(frame), rows, exact=False)


@pytest.mark.parametrize(("value", "message"), [("Atlantis", "'city'.*Atlantis"), (np.nan, "'city'")])
def test_an_encoder_that_refuses_strangers_still_does(value, message):
    frame, signal = customers(gaps=0)
    rows = frame[["city"]].copy()
    pipeline = make_pipeline(pre.OneHotEncoder(), linear_model.Ridge()).fit(rows, signal)
    rows.loc[200, "city"] = value
    with pytest.raises(ValueError, match="unknown categories"):
        pipeline.predict(rows)
    with pytest.raises(DataError, match=message):
        native(pipeline).predict(rows)


def test_a_scaler_refuses_infinity_although_its_model_would_not():
    frame, signal = numbers()
    pipeline = make_pipeline(pre.StandardScaler(), ensemble.HistGradientBoostingRegressor(max_iter=3))
    model = native(pipeline.fit(frame, signal))
    frame.loc[3, "age"] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        pipeline.predict(frame)
    with pytest.raises(DataError, match=r"'age'.*infinite"):
        model.predict(frame)

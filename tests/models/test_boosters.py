"""XGBoost, LightGBM and CatBoost, as live objects and as files."""

import json

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from numpy.testing import assert_array_equal

import volley
from tests.models.samples import (
    NAMES,
    assert_agrees,
    assert_same,
    classes,
    customers,
    native,
    numbers,
    threshold_rows,
)
from volley.errors import DataError

ODD_VALUES = (0.0, -0.0, np.nan, np.inf, -np.inf, 1e-36, -2.0)
LIGHTGBM = {"n_estimators": 6, "n_jobs": 1, "verbose": -1, "min_child_samples": 5}
CATBOOST = {"iterations": 6, "depth": 4, "thread_count": 1, "verbose": 0, "allow_writing_files": False}


def xgboost_rows(estimator):
    trees = json.loads(estimator.get_booster().save_raw("json"))["learner"]["gradient_booster"]
    trees = trees.get("gbtree", trees)["model"]["trees"]
    feature, value = (
        np.concatenate([tree[key] for tree in trees]) for key in ("split_indices", "split_conditions")
    )
    return threshold_rows([value[feature == at] for at in range(len(NAMES))], extras=ODD_VALUES)


def lightgbm_rows(booster):
    nodes = booster.trees_to_dataframe()
    return threshold_rows([nodes.threshold[nodes.split_feature == name] for name in NAMES], extras=ODD_VALUES)


@pytest.mark.parametrize(
    ("kind", "options", "target"),
    [
        (xgboost.XGBRegressor, {"objective": "reg:tweedie"}, np.abs),
        (xgboost.XGBRegressor, {"objective": "count:poisson", "missing": -2.0}, np.abs),
        (xgboost.XGBRegressor, {"booster": "dart", "rate_drop": 0.5}, np.abs),
        (xgboost.XGBRegressor, {"gamma": 1e9}, np.abs),
        (xgboost.XGBRegressor, {}, lambda y: np.column_stack([y, y**2])),
        (xgboost.XGBRegressor, {"multi_strategy": "multi_output_tree"}, lambda y: np.column_stack([y, y**2])),
        (xgboost.XGBRFRegressor, {}, np.abs),
        (xgboost.XGBClassifier, {"missing": 0.0}, lambda y: y > 1),
        (xgboost.XGBClassifier, {"objective": "binary:logitraw"}, lambda y: y > 0),
        (xgboost.XGBClassifier, {"objective": "binary:hinge"}, lambda y: y > 0),
        (xgboost.XGBClassifier, {}, lambda y: np.digitize(y, [-1, 1.5])),
        (xgboost.XGBClassifier, {"objective": "multi:softmax"}, lambda y: classes(y, 3)),
        (xgboost.XGBClassifier, {}, lambda y: np.column_stack([y > 0, y > 1])),
    ],
)
def test_xgboost_wrappers(kind, options, target):
    frame, signal = numbers(gaps=0 if "missing" in options else 0.05)
    estimator = kind(n_estimators=5, max_depth=4, n_jobs=1, **options).fit(frame, target(signal))
    rows = xgboost_rows(estimator)
    assert_agrees(
        native(estimator), estimator, rows, raw=lambda rows: estimator.predict(rows, output_margin=True)
    )


@pytest.mark.parametrize("suffix", ["ubj", "json"])
def test_an_xgboost_file_predicts_as_the_object_that_saved_it(tmp_path, suffix):
    (frame, signal), (other, noise) = numbers(), numbers(1)
    estimator = xgboost.XGBClassifier(n_estimators=30, early_stopping_rounds=3, n_jobs=1)
    estimator.fit(frame, signal > 0, eval_set=[(other, noise > 1)], verbose=False)
    booster, wrapper_path, booster_path = (
        estimator.get_booster(),
        tmp_path / f"a.{suffix}",
        tmp_path / f"b.{suffix}",
    )
    assert estimator.best_iteration + 1 < booster.num_boosted_rounds()
    estimator.save_model(wrapper_path)
    booster.save_model(booster_path)
    assert_agrees(native(wrapper_path), estimator, frame)
    for source in (booster, booster_path):
        assert_same(native(source).predict, booster.predict(xgboost.DMatrix(frame)), frame, exact=True)


@pytest.mark.parametrize(
    ("kind", "options", "target"),
    [
        (lightgbm.LGBMRegressor, {"objective": "poisson"}, np.abs),
        (lightgbm.LGBMRegressor, {"boosting_type": "dart", "zero_as_missing": True}, np.abs),
        (lightgbm.LGBMRegressor, {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}, np.abs),
        (lightgbm.LGBMRegressor, {"min_split_gain": 1e9}, np.abs),
        (lightgbm.LGBMClassifier, {}, lambda y: classes(y, 2, ["no", "yes"])),
        (lightgbm.LGBMClassifier, {}, lambda y: classes(y, 3, [7, -1, 3])),
        (lightgbm.LGBMClassifier, {"objective": "multiclassova"}, lambda y: classes(y, 3, ["x", "y", "z"])),
    ],
)
def test_lightgbm_wrappers(kind, options, target):
    frame, signal = numbers()
    frame.loc[::13, "age"] = np.nan
    estimator = kind(**LIGHTGBM, **options).fit(frame, target(signal))
    rows = lightgbm_rows(estimator.booster_)
    assert_agrees(
        native(estimator), estimator, rows, raw=lambda rows: estimator.predict(rows, raw_score=True)
    )


def test_a_lightgbm_file_stops_at_its_best_iteration_and_finds_names_with_spaces(tmp_path):
    (frame, signal), (other, noise) = numbers(), numbers(1)
    frame, other = (rows.rename(columns={"age": "age in years"}) for rows in (frame, other))
    train = lightgbm.Dataset(frame, signal > 0)
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1, "early_stopping_round": 2},
        train,
        valid_sets=[train.create_valid(other, noise > 1)],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.num_trees()
    booster.save_model(tmp_path / "model.txt")
    for source in (booster, tmp_path / "model.txt"):
        assert_same(native(source).predict, booster.predict(frame), frame.iloc[:, ::-1], exact=True)


@pytest.mark.parametrize("plan_type", ["int64", "int32"])
@pytest.mark.parametrize(
    "estimator",
    [
        xgboost.XGBRegressor(n_estimators=6, n_jobs=1, enable_categorical=True, max_cat_to_onehot=1),
        lightgbm.LGBMRegressor(**LIGHTGBM, min_data_per_group=5, cat_smooth=1),
        lightgbm.LGBMRegressor(**LIGHTGBM, min_data_per_group=5, linear_tree=True),
    ],
)
def test_categories_come_from_any_kind_of_column_in_any_batch(estimator, plan_type):
    plain, signal = customers()
    plain = plain.replace({"city": {"Århus": "Arhus", "San José": "Jose"}}).astype({"plan": plan_type})
    coded = plain.astype({"city": "category", "plan": "category"})
    expected = estimator.fit(coded, signal).predict(coded)
    model = volley.load_model(estimator)
    assert model.native != bool(estimator.get_params().get("linear_tree"))
    reordered = coded.assign(city=coded.city.cat.reorder_categories(coded.city.cat.categories[::-1]))
    for rows in (plain, reordered):
        assert_array_equal(model.predict(rows), expected)
        assert_array_equal(model.predict(pa.table(rows)), expected)
        assert_array_equal(model.predict(rows[plain.city == "Oslo"]), expected[plain.city == "Oslo"])


def test_xgboost_without_stored_categories_reads_a_pandas_category_as_its_code():
    frame, signal = customers()
    frame = frame[["plan", "city"]].astype("category")
    codes = frame.apply(lambda column: column.cat.codes).replace(-1, np.nan).to_numpy()
    estimator = xgboost.XGBRegressor(
        n_estimators=3, n_jobs=1, enable_categorical=True, feature_types=["c", "c"]
    )
    assert_array_equal(native(estimator.fit(codes, signal)).predict(frame), estimator.predict(codes))


def test_an_unseen_category_gets_what_its_library_gives_it():
    frame, signal = customers()
    frame = frame[["city", "age"]].astype({"city": "category"})
    rows = pd.DataFrame({"city": ["Oslo", "Zembla"], "age": [0.5, 0.5]})
    lenient = lightgbm.LGBMRegressor(**LIGHTGBM, min_data_per_group=5).fit(frame, signal)
    assert_array_equal(native(lenient).predict(rows), lenient.predict(rows.astype({"city": "category"})))

    frame["city"] = frame.city.cat.rename_categories({"Århus": "Arhus", "San José": "Jose"})
    strict = xgboost.XGBRegressor(n_estimators=3, n_jobs=1, enable_categorical=True).fit(frame, signal)
    with pytest.raises(xgboost.core.XGBoostError, match="Zembla"):
        strict.predict(rows.astype({"city": "category"}))
    with pytest.raises(DataError, match="Zembla"):
        native(strict).predict(rows)


@pytest.mark.parametrize(
    ("kind", "options", "target"),
    [
        (catboost.CatBoostRegressor, {}, np.abs),
        (catboost.CatBoostRegressor, {"loss_function": "Poisson", "nan_mode": "Max"}, np.abs),
        (catboost.CatBoostRegressor, {"grow_policy": "Lossguide"}, np.abs),
        (catboost.CatBoostRegressor, {"loss_function": "MultiRMSE"}, lambda y: np.column_stack([y, y**2])),
        (catboost.CatBoostClassifier, {}, lambda y: classes(y, 2, ["no", "yes"])),
        (catboost.CatBoostClassifier, {"loss_function": "CrossEntropy"}, lambda y: 1 / (1 + np.exp(y))),
        (catboost.CatBoostClassifier, {}, lambda y: classes(y, 3, [7, -1, 3])),
        (catboost.CatBoostClassifier, {"loss_function": "MultiClassOneVsAll"}, lambda y: classes(y, 3)),
        (catboost.CatBoostClassifier, {"grow_policy": "Depthwise"}, lambda y: classes(y, 3, ["x", "y", "z"])),
    ],
)
def test_catboost(kind, options, target):
    frame, signal = numbers()
    frame.loc[::13, "age"] = np.nan
    estimator = kind(**CATBOOST, **options).fit(frame, target(signal))
    rows = threshold_rows(estimator.get_borders().values(), extras=ODD_VALUES)
    assert_agrees(
        native(estimator), estimator, rows, raw=lambda rows: estimator.predict(rows, "RawFormulaVal")
    )


@pytest.mark.parametrize("form", ["cbm", "json"])
def test_a_catboost_file_predicts_as_the_object_that_saved_it(tmp_path, form):
    frame, signal = numbers()
    classifier = catboost.CatBoostClassifier(**CATBOOST).fit(frame, classes(signal, 2, ["no", "yes"]))
    classifier.set_probability_threshold(0.7)
    counter = catboost.CatBoostRegressor(**CATBOOST, loss_function="Poisson").fit(frame, np.abs(signal))
    for estimator in (classifier, counter):
        estimator.save_model(str(tmp_path / f"model.{form}"), format=form)
        assert_agrees(native(tmp_path / f"model.{form}"), estimator, frame)


def test_categories_that_xgboost_garbles_are_never_guessed_at():
    frame, signal = customers()
    coded = frame.astype({"city": "category"})
    estimator = xgboost.XGBRegressor(n_estimators=3, n_jobs=1, enable_categorical=True).fit(coded, signal)
    model = volley.load_model(estimator)
    assert_array_equal(model.predict(coded), estimator.predict(coded))
    with pytest.raises(DataError, match=r"'city'.*not ASCII"):
        model.predict(frame)

"""Model files, the rules for pickles, and the cache."""

import os
import pickle

import joblib
import lightgbm
import numpy as np
import pytest
import skops.io
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import volley
from tests.models.samples import classes, numbers
from volley.errors import ModelError

FRAME, SIGNAL = numbers()


def dump_pickle(estimator, path):
    path.write_bytes(pickle.dumps(estimator))


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize(
    ("name", "dump"),
    [
        ("model.pkl", dump_pickle),
        ("model.pkl", joblib.dump),
        ("model.joblib", joblib.dump),
        ("model.joblib.gz", joblib.dump),
        ("model.skops", skops.io.dump),
    ],
)
@pytest.mark.parametrize("last", [RandomForestRegressor(2), HistGradientBoostingRegressor(max_iter=2)])
def test_files_of_python_objects(tmp_path, name, dump, last):
    pipeline = make_pipeline(StandardScaler(), last).fit(FRAME, SIGNAL)
    dump(pipeline, tmp_path / name)
    for source in (tmp_path / name, (tmp_path / name).as_uri()):
        assert volley.load_model(source).native
        assert_array_equal(volley.load_model(source).predict(FRAME), pipeline.predict(FRAME))


@pytest.mark.parametrize("name", ["model.ubj", "model.txt", "model.bin", "model"])
def test_a_pickle_under_another_name_is_never_unpickled(tmp_path, name):
    dump_pickle(LeavesAMark(tmp_path / "mark"), tmp_path / name)
    with pytest.raises(ModelError, match=r"looks like a pickle.*\.pkl"):
        volley.load_model(tmp_path / name)
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    "switch", ["MLFLOW_ALLOW_PICKLE_DESERIALIZATION", "MLFLOW_ALLOW_MODEL_CODE_EXECUTION"]
)
def test_mlflows_switches_forbid_pickles(tmp_path, monkeypatch, switch):
    dump_pickle(LeavesAMark(tmp_path / "mark"), tmp_path / "model.pkl")
    monkeypatch.setenv(switch, "false")
    with pytest.raises(ModelError, match=switch):
        volley.load_model(tmp_path / "model.pkl")
    assert not (tmp_path / "mark").exists()


def test_skops_types_are_not_trusted_blindly(tmp_path):
    pipeline = make_pipeline(FunctionTransformer(classes), Ridge())
    skops.io.dump(pipeline, tmp_path / "model.skops")
    with pytest.raises(ModelError, match=r"does not trust: tests\.models\.samples\.classes"):
        volley.load_model(tmp_path / "model.skops")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.ubj", b""),
        ("cut.ubj", b"{L\0\0\0\0\0\0\0\x07learner{"),
        ("cut.txt", b"tree\nversion=v4\n"),
        ("cut.json", b'{"learner": '),
        ("cut.cbm", b"CBM1\1\0"),
        ("cut.pkl", pickle.dumps(Ridge())[:20]),
        ("cut.skops", b"PK"),
        ("table.csv", b"a,b\n1,2\n"),
    ],
)
def test_a_corrupt_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match=f"cannot load .*{name}"):
        volley.load_model(tmp_path / name)


def test_a_missing_file_or_a_plain_folder_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"absent\.ubj: No such file"):
        volley.load_model(tmp_path / "absent.ubj")
    with pytest.raises(ModelError, match="no MLmodel"):
        volley.load_model(tmp_path)


def test_a_lightgbm_file_that_an_editor_saved_again(tmp_path):
    booster = lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(FRAME, SIGNAL).booster_
    (tmp_path / "model.txt").write_text(booster.model_to_string(), encoding="utf-8-sig", newline="\r\n")
    assert_array_equal(volley.load_model(tmp_path / "model.txt").predict(FRAME), booster.predict(FRAME))


def test_a_file_that_c_cannot_score_goes_to_its_library(tmp_path):
    estimator = lightgbm.LGBMClassifier(n_estimators=3, linear_tree=True, verbose=-1).fit(FRAME, SIGNAL > 0)
    estimator.booster_.save_model(tmp_path / "model.txt")
    model = volley.load_model(tmp_path / "model.txt")
    assert not model.native
    assert_array_equal(model.predict_proba(FRAME), estimator.predict_proba(FRAME))


def test_a_linear_booster(tmp_path):
    estimator = xgboost.XGBClassifier(booster="gblinear", n_estimators=3).fit(FRAME, SIGNAL > 0)
    estimator.save_model(tmp_path / "model.ubj")
    model = volley.load_model(tmp_path / "model.ubj")
    assert_array_equal(model.predict(FRAME), estimator.predict(FRAME))
    assert_allclose(model.predict_proba(FRAME), estimator.predict_proba(FRAME), rtol=1e-5)


def test_a_file_is_cached_until_it_changes_however_quickly(tmp_path):
    path = tmp_path / "model.pkl"
    estimator = Ridge().fit(FRAME, SIGNAL)
    for intercept in np.arange(10.0):
        estimator.intercept_ = intercept
        dump_pickle(estimator, path)
        os.utime(path, (0, 0))
        model = volley.load_model(path)
        assert model.predict(FRAME[:1] * 0) == intercept
        assert volley.load_model(path) is model
    path.unlink()
    with pytest.raises(ModelError, match="No such file"):
        volley.load_model(path)


def test_a_relative_path_follows_the_working_directory(tmp_path, monkeypatch):
    for intercept in (1.0, 2.0):
        (folder := tmp_path / str(intercept)).mkdir()
        dump_pickle(Ridge().fit(FRAME, np.full(len(FRAME), intercept)), folder / "model.pkl")
        monkeypatch.chdir(folder)
        assert volley.load_model("model.pkl").predict(FRAME[:1]) == intercept

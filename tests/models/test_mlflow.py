"""MLflow's folders and URIs, against a real tracking store and registry on SQLite."""

import importlib
import pickle
import shutil
import sys

import catboost
import lightgbm
import mlflow
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from mlflow.models import infer_signature
from numpy.testing import assert_allclose, assert_array_equal
from pyspark import cloudpickle
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import volley
from tests.models.samples import NAMES, classes, numbers
from tests.models.stores import QUICKLY, constant, register
from volley.errors import DataError, ModelError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

FRAME, SIGNAL = numbers()
FRAME["visits"] = FRAME["visits"].astype("int64")
LABELS = classes(SIGNAL, 2, ["no", "yes"])
SIGNATURE = infer_signature(FRAME)


@pytest.fixture
def save(tmp_path):
    def save(flavor, *model, **options):
        flavor.save_model(*model, path=tmp_path / "model", **QUICKLY, **options)
        return str(tmp_path / "model")

    return save


def python_model(predict):
    class Own(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return predict(model_input, params)

    return Own()


def xgboost_classifier():
    return xgboost.XGBClassifier(n_estimators=3).fit(FRAME, SIGNAL > 0)


def lightgbm_classifier():
    return lightgbm.LGBMClassifier(n_estimators=3, verbose=-1).fit(FRAME, LABELS)


@pytest.mark.parametrize(
    ("flavor", "make", "options"),
    [
        (mlflow.xgboost, xgboost_classifier, {}),
        (mlflow.xgboost, xgboost_classifier, {"model_format": "json"}),
        (mlflow.xgboost, lambda: xgboost_classifier().get_booster(), {}),
        (mlflow.lightgbm, lightgbm_classifier, {}),
        (mlflow.lightgbm, lambda: lightgbm_classifier().booster_, {}),
        (
            mlflow.catboost,
            lambda: catboost.CatBoostClassifier(3, verbose=0, allow_writing_files=False).fit(FRAME, LABELS),
            {},
        ),
        (mlflow.sklearn, lambda: Ridge().fit(FRAME, SIGNAL > 0), {"serialization_format": "skops"}),
        (
            mlflow.sklearn,
            lambda: LogisticRegression().fit(FRAME, LABELS),
            {"serialization_format": "cloudpickle"},
        ),
    ],
)
def test_the_common_flavors_are_native_and_predict_as_pyfunc_does(save, flavor, make, options):
    folder = save(flavor, make(), signature=SIGNATURE, **options)
    model, expected = volley.load_model(folder), mlflow.pyfunc.load_model(folder).predict(FRAME)
    assert model.native
    (assert_allclose if expected.dtype.kind == "f" else assert_array_equal)(
        model.predict(FRAME.iloc[:, ::-1]), expected
    )


@pytest.mark.parametrize("kind", [LogisticRegression, KNeighborsClassifier])
def test_a_model_logged_to_predict_probabilities(save, kind):
    estimator = kind().fit(FRAME, LABELS)
    folder = save(mlflow.sklearn, estimator, pyfunc_predict_fn="predict_proba", serialization_format="pickle")
    model, batch, expected = volley.load_model(folder), pa.record_batch(FRAME), estimator.predict_proba(FRAME)
    assert_allclose(model.bind(batch.schema).score(batch).to_pylist(), expected)
    assert_allclose(model.bind(batch.schema, "proba", pa.float64()).score(batch), expected[:, 1])
    with pytest.raises(DataError, match='output="proba"'):
        model.bind(batch.schema, "predict", pa.float64()).score(batch)


def test_another_predict_function_is_called_as_it_is(save):
    estimator = LogisticRegression().fit(FRAME, LABELS)
    model = volley.load_model(save(mlflow.sklearn, estimator, pyfunc_predict_fn="predict_log_proba"))
    assert_array_equal(model.predict(FRAME), estimator.predict_log_proba(FRAME))


@pytest.mark.parametrize("kind", [LogisticRegression, KNeighborsClassifier])
def test_a_signature_names_the_features_of_a_model_without_names(save, kind):
    estimator = kind().fit(FRAME.to_numpy(), LABELS)
    model = volley.load_model(
        save(mlflow.sklearn, estimator, signature=SIGNATURE, serialization_format="pickle")
    )
    assert_allclose(model.predict_proba(FRAME.iloc[:, ::-1]), estimator.predict_proba(FRAME.to_numpy()))


@pytest.mark.parametrize("kind", [LogisticRegression, KNeighborsClassifier])
def test_a_signature_sets_the_order_of_unnamed_columns(save, kind):
    columns = ColumnTransformer([("kept", StandardScaler(), NAMES[:3])])
    pipeline, rows = make_pipeline(columns, kind()).fit(FRAME, LABELS), FRAME.assign(id=1).iloc[:, ::-1]
    folder = save(mlflow.sklearn, pipeline, signature=infer_signature(rows), serialization_format="pickle")
    for data in (rows.to_numpy(), FRAME[NAMES[:3]]):
        assert_allclose(volley.load_model(folder).predict_proba(data), pipeline.predict_proba(FRAME))


def test_a_signature_widens_float32_before_a_scaler_sees_it(save):
    frame = FRAME.astype("float64")
    pipeline = make_pipeline(StandardScaler(), Ridge()).fit(frame, SIGNAL)
    folder, narrow = save(mlflow.sklearn, pipeline, signature=infer_signature(frame)), frame.astype("float32")
    expected = mlflow.pyfunc.load_model(folder).predict(narrow)
    assert_allclose(volley.load_model(folder).predict(narrow), expected, rtol=1e-11)


@pytest.mark.parametrize("path", ["native", "estimator", "pyfunc"])
def test_an_integer_feature_with_a_null_is_missing_whichever_batch_holds_it(save, path):
    last = KNeighborsClassifier() if path == "estimator" else LogisticRegression()
    pipeline = make_pipeline(SimpleImputer(), last).fit(FRAME, LABELS)
    if path == "pyfunc":
        folder = save(
            mlflow.pyfunc,
            python_model=python_model(lambda rows, _: pipeline.predict(rows)),
            signature=SIGNATURE,
        )
    else:
        folder = save(mlflow.sklearn, pipeline, signature=SIGNATURE, serialization_format="pickle")
    rows = FRAME[:6].assign(visits=[1, np.nan, 3, 4, 5, 6])
    table = pa.table(rows.astype({"visits": "Int64"})).replace_schema_metadata()
    found = [volley.load_model(folder).predict(table[start : start + 2]) for start in (0, 2, 4)]
    assert_array_equal(np.concatenate(found), pipeline.predict(rows))


def test_a_column_that_had_gaps_in_training_must_still_be_given(save):
    frame = numbers(gaps=0.1)[0]
    estimator = xgboost.XGBRegressor(n_estimators=2).fit(frame, SIGNAL)
    with pytest.raises(DataError, match="lacks these features: 'age'"):
        volley.load_model(save(mlflow.xgboost, estimator, signature=infer_signature(frame))).predict(
            frame[NAMES[1:]]
        )


def test_a_python_model_gets_its_params_and_outlives_its_folder(save):
    def predict(rows, params):
        return pd.DataFrame({"scaled": rows["age"] * params["factor"], "word": params["word"]})

    defaults = {"factor": 1.0, "word": "plain"}
    signature = infer_signature(FRAME, predict(FRAME, defaults), defaults)
    folder = save(mlflow.pyfunc, python_model=python_model(predict), signature=signature)
    with pytest.raises(ModelError, match=r"no params \['facter'\]"):
        volley.load_model(folder, params={"facter": 3.0})
    shipped = cloudpickle.dumps(volley.load_model(folder, params={"factor": 3.0}))
    shutil.rmtree(folder)
    model, batch = pickle.loads(shipped), pa.record_batch(FRAME[:2])
    expected = [{"scaled": age * 3, "word": "plain"} for age in FRAME.age[:2]]
    assert model.bind(batch.schema).score(batch).to_pylist() == expected


def test_optional_columns_of_a_python_model_bind_by_name_or_position(save):
    frame = numbers(gaps=0.1)[0]
    own = python_model(lambda rows, _: rows.sum(axis=1))
    model = volley.load_model(save(mlflow.pyfunc, python_model=own, signature=infer_signature(frame)))
    assert_array_equal(model.predict(frame.to_numpy()), frame.sum(axis=1))
    assert_array_equal(model.predict(frame[NAMES[1:]]), frame[NAMES[1:]].sum(axis=1))


def test_xgboost_gets_its_params(save):
    estimator, signature = xgboost_classifier(), infer_signature(FRAME, params={"output_margin": False})
    model = volley.load_model(
        save(mlflow.xgboost, estimator, signature=signature), params={"output_margin": True}
    )
    assert_array_equal(model.predict(FRAME), estimator.predict(FRAME, output_margin=True))


def test_a_tensor_model_takes_columns_or_an_array(save):
    matrix = FRAME.to_numpy("float32")
    own = python_model(lambda rows, _: rows[:, :2] * 2)
    model = volley.load_model(
        save(mlflow.pyfunc, python_model=own, signature=infer_signature(matrix, matrix[:, :2]))
    )
    for batch in (pa.record_batch(FRAME), pa.record_batch([pa.array(matrix.tolist())], ["features"])):
        assert model.bind(batch.schema).score(batch).to_pylist() == (matrix[:, :2] * 2).tolist()


def test_the_switch_forbids_a_pickled_flavor_but_not_a_booster(tmp_path, monkeypatch):
    mlflow.sklearn.save_model(
        constant(1), tmp_path / "pickled", serialization_format="cloudpickle", **QUICKLY
    )
    mlflow.xgboost.save_model(xgboost_classifier(), tmp_path / "booster", **QUICKLY)
    assert volley.load_model(tmp_path / "pickled").native
    monkeypatch.setenv("MLFLOW_ALLOW_PICKLE_DESERIALIZATION", "false")
    assert volley.load_model(tmp_path / "booster").native
    with pytest.raises(ModelError, match="MLFLOW_ALLOW_PICKLE_DESERIALIZATION"):
        volley.load_model(tmp_path / "pickled")


def test_a_folder_is_cached_until_a_file_in_it_changes(save, tmp_path):
    folder = save(mlflow.sklearn, constant(1), serialization_format="pickle")
    assert volley.load_model(folder) is volley.load_model(folder)
    (tmp_path / "model" / "model.pkl").write_bytes(pickle.dumps(constant(2)))
    assert volley.load_model(folder).predict([[0]]) == 2


@pytest.mark.parametrize("flavor", ["sklearn", "pyfunc"])
def test_each_version_runs_the_code_that_was_logged_with_it(tmp_path, monkeypatch, flavor):
    name, shipped = f"own_{flavor}_steps", []
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for offset in (1, 2):
        (source := tmp_path / f"source{offset}").mkdir()
        (source / f"{name}.py").write_text(f"def shift(model_input):\n    return model_input + {offset}\n")
        sys.path.insert(0, str(source))
        shift, folder = importlib.import_module(name).shift, tmp_path / str(offset)
        options = {"code_paths": [source / f"{name}.py"], **QUICKLY}
        if flavor == "sklearn":
            pipeline = make_pipeline(FunctionTransformer(shift), LinearRegression().fit([[0], [1]], [0, 1]))
            mlflow.sklearn.save_model(pipeline, folder, serialization_format="pickle", **options)
        else:
            mlflow.pyfunc.save_model(folder, python_model=shift, **options)
        shutil.rmtree(source)
        del sys.modules[name]
    for offset in (1, 2):
        model = volley.load_model(tmp_path / str(offset))
        assert (model.describe().kernel == "linear") == (flavor == "sklearn")
        shipped.append(cloudpickle.dumps(model))
    for offset, payload in zip((1, 2), shipped, strict=True):
        assert_allclose(pickle.loads(payload).predict(np.zeros((1, 1))), offset)


def test_every_kind_of_uri_finds_the_current_model(registry):
    first, second = register("ladder", constant(1)), register("ladder", constant(2))
    for version in (1, 2):
        registry.set_registered_model_alias("ladder", "champion", version)
        registry.transition_model_version_stage(
            "ladder", version, "Production", archive_existing_versions=True
        )
        for uri in ("models:/ladder@champion", "models:/ladder/Production", f"models:/ladder/{version}"):
            assert volley.load_model(uri).predict([[0]]) == version
            assert volley.load_model(uri) is volley.load_model(f"models:/ladder/{version}")
    for uri, expected in (
        ("models:/ladder/latest", 2),
        (first.model_uri, 1),
        (f"runs:/{second.run_id}/model", 2),
    ):
        assert volley.load_model(uri).predict([[0]]) == expected
        assert volley.load_model(uri) is volley.load_model(uri)


def test_an_artifact_that_is_logged_again_is_loaded_again(registry, tmp_path):
    with mlflow.start_run() as run:
        for value in (1, 2):
            (tmp_path / "model.pkl").write_bytes(pickle.dumps(constant(value)))
            mlflow.log_artifact(tmp_path / "model.pkl")
            assert volley.load_model(f"runs:/{run.info.run_id}/model.pkl").predict([[0]]) == value


@pytest.mark.parametrize("uri", ["models:/absent/1", "models:/absent@champion", "runs:/0123/model"])
def test_an_unknown_uri_is_named(registry, uri):
    with pytest.raises(ModelError, match=f"cannot load {uri}"):
        volley.load_model(uri)

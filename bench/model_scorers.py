"""Each function here loads a case's model, and returns the function that gives its probabilities."""

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.model_cases import Case
from bench.race import made_once

Scorer = Callable[[Any], Any]


def with_volley(case: Case) -> Scorer:
    import volley

    return volley.load_model(case.estimator(), threads=1).predict_proba


def with_library(case: Case) -> Scorer:
    """The booster itself where there is one, as it is quicker than its wrapper."""
    estimator = case.estimator()
    if case.library == "xgboost":
        return estimator.get_booster().inplace_predict
    if case.library == "lightgbm":
        return partial(estimator.booster_.predict, num_threads=1)
    if case.library == "catboost":
        return partial(estimator.predict_proba, thread_count=1)
    return estimator.predict_proba


def with_onedal(case: Case) -> Scorer:
    import daal4py

    daal4py.daalinit(1)
    estimator = case.estimator()
    if case.library != "scikit-learn":
        return daal4py.mb.convert_model(estimator).predict_proba
    import treelite

    # oneDAL takes a binary forest for a regressor of the second class's probability.
    def convert(path: Path) -> None:
        path.write_bytes(pickle.dumps(daal4py.mb.convert_model(treelite.sklearn.import_model(estimator))))

    return pickle.loads(made_once(f"{case.name}.onedal.pkl", convert).read_bytes()).predict


def with_lleaves(case: Case) -> Scorer:
    import lleaves

    model = lleaves.Model(str(case.file()))
    model.compile(cache=str(made_once(f"{case.name}.lleaves.o", lambda path: model.compile(cache=str(path)))))
    return partial(model.predict, n_jobs=1)


def with_pylignum(case: Case) -> Scorer:
    import lignum

    return partial(lignum.load(str(case.file())).predict, n_jobs=1)


def with_compiled_pylignum(case: Case) -> Scorer:
    import lignum

    file = str(case.file())
    library = made_once(f"{case.name}.lignum.so", lambda path: lignum.load(file).compile(library=path))
    return partial(lignum.load(file, compiled=str(library)).predict, n_jobs=1)


def with_tl2cgen(case: Case) -> Scorer:
    import tl2cgen
    import treelite

    read = {
        "xgboost": treelite.frontend.load_xgboost_model,
        "lightgbm": treelite.frontend.load_lightgbm_model,
    }
    file = str(case.file())

    def compile_to(path: Path) -> None:
        options = {"parallel_comp": 8, "quantize": 1}
        tl2cgen.export_lib(read[case.library](file), toolchain="gcc", libpath=path, params=options)

    predictor = tl2cgen.Predictor(made_once(f"{case.name}.tl2cgen.so", compile_to), nthread=1)
    # Its own conversion to the thresholds' type fails under NumPy 2.
    return lambda x: predictor.predict(tl2cgen.DMatrix(x.astype(predictor.threshold_type, copy=False)))


def to_onnx(case: Case, estimator: Any, path: Path) -> None:
    if case.library == "scikit-learn":
        import skl2onnx

        model = skl2onnx.to_onnx(
            estimator, np.zeros((1, case.features), np.float32), options={"zipmap": False}
        )
    else:
        import onnxmltools
        from onnxmltools.convert.common.data_types import FloatTensorType

        types = [("X", FloatTensorType([None, case.features]))]
        if case.library == "xgboost":
            model = onnxmltools.convert_xgboost(estimator, initial_types=types)
        else:
            model = onnxmltools.convert_lightgbm(estimator, initial_types=types, zipmap=False)
    path.write_bytes(model.SerializeToString())


def with_onnx_runtime(case: Case) -> Scorer:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(
        made_once(f"{case.name}.onnx", partial(to_onnx, case, case.estimator())), options
    )
    return lambda x: session.run(["probabilities"], {"X": x.astype(np.float32, copy=False)})[0]

"""Models on one thread, against their own libraries and the compilers and runtimes made for them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from bench.race import Contender, Race, made_once

ROWS = 100_000
TRAINING_ROWS = 30_000
FEATURES = 30
CATEGORY_COUNTS = (4, 12, 30, 60, 100)
Scorer = Callable[[Any], Any]


@cache
def table(kind: str, rows: int, seed: int) -> tuple[Any, Any]:
    """Features, and a noisy score that depends on all of them and on some of their products."""
    random, world = np.random.default_rng(seed), np.random.default_rng(0)
    x = random.standard_normal((rows, FEATURES), dtype=np.float32)
    score = np.sin(2 * x) @ world.normal(size=FEATURES) + 2 * (x[:, :4] * x[:, 4:8]).sum(axis=1)
    if kind in ("categories", "frame"):
        for column, count in enumerate(CATEGORY_COUNTS, FEATURES - len(CATEGORY_COUNTS)):
            codes = random.integers(count, size=rows)
            x[:, column] = codes
            score += world.normal(size=count)[codes]
    if kind in ("missing", "frame"):
        gaps = random.random(x.shape) < 0.05
        gaps[:, FEATURES - len(CATEGORY_COUNTS) :] &= kind == "missing"
        x[gaps] = np.nan
    score += random.normal(size=rows)
    return as_frame(x) if kind == "frame" else x.astype(np.float64) if kind == "doubles" else x, score


def as_frame(x: Any) -> Any:
    import pandas as pd

    frame = pd.DataFrame(x.astype(np.float64), columns=[f"x{i}" for i in range(FEATURES)])
    for name in frame.columns[-len(CATEGORY_COUNTS) :]:
        frame[name] = ("kind " + frame[name].astype(int).astype(str)).astype("string[pyarrow]")
    return frame


@dataclass(frozen=True)
class Case:
    name: str
    library: str
    options: dict[str, Any] = field(default_factory=dict)
    data: str = "floats"
    classes: int = 2

    def fit(self) -> Any:
        x, score = table(self.data, TRAINING_ROWS, 1)
        y = np.searchsorted(np.quantile(score, np.arange(1, self.classes) / self.classes), score)
        return TRAINERS[self.library](self, x, y)

    def estimator(self) -> Any:
        import joblib

        estimator = joblib.load(made_once(f"{self.name}.joblib", lambda path: joblib.dump(self.fit(), path)))
        if self.library in ("xgboost", "lightgbm"):
            estimator.set_params(n_jobs=1)
        return estimator

    def file(self) -> Path:
        def save(path: Path) -> None:
            getattr(estimator, "booster_", estimator).save_model(str(path))

        estimator = self.estimator()  # before made_once, which does not nest
        return made_once(
            self.name + {"xgboost": ".ubj", "lightgbm": ".txt", "catboost": ".cbm"}[self.library], save
        )


def category_columns(case: Case) -> list[int]:
    return list(range(FEATURES - len(CATEGORY_COUNTS), FEATURES)) if case.data == "categories" else []


def train_xgboost(case: Case, x: Any, y: Any) -> Any:
    from xgboost import XGBClassifier

    types = ["c" if i in category_columns(case) else "q" for i in range(FEATURES)]
    categories = {"enable_categorical": True, "feature_types": types} if "c" in types else {}
    return XGBClassifier(learning_rate=0.1, **categories, **case.options).fit(x, y)


def train_lightgbm(case: Case, x: Any, y: Any) -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1, **case.options).fit(x, y, categorical_feature=category_columns(case))


def train_catboost(case: Case, x: Any, y: Any) -> Any:
    from catboost import CatBoostClassifier

    return CatBoostClassifier(verbose=False, allow_writing_files=False, **case.options).fit(x, y)


def train_forest(case: Case, x: Any, y: Any) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(random_state=0, n_jobs=-1).fit(x, y).set_params(n_jobs=1)


def train_pipeline(case: Case, x: Any, y: Any) -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers, texts = list(x.columns[: -len(CATEGORY_COUNTS)]), list(x.columns[-len(CATEGORY_COUNTS) :])
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), texts),
    )
    return make_pipeline(columns, LogisticRegression()).fit(x, y)


TRAINERS = {
    "xgboost": train_xgboost,
    "lightgbm": train_lightgbm,
    "catboost": train_catboost,
    "scikit-learn": lambda case, x, y: (train_pipeline if case.data == "frame" else train_forest)(case, x, y),
}

# Each of these loads a case's model, and returns the function that gives its probabilities.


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
    return daal4py.mb.convert_model(treelite.sklearn.import_model(estimator)).predict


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
    return lambda x: predictor.predict(tl2cgen.DMatrix(x, dtype=predictor.threshold_type))


def to_onnx(case: Case, estimator: Any, path: Path) -> None:
    if case.library == "scikit-learn":
        import skl2onnx

        model = skl2onnx.to_onnx(estimator, np.zeros((1, FEATURES), np.float32), options={"zipmap": False})
    else:
        import onnxmltools
        from onnxmltools.convert.common.data_types import FloatTensorType

        types = [("X", FloatTensorType([None, FEATURES]))]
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


def peers_of(case: Case) -> dict[str, Callable[[Case], Scorer]]:
    """The compilers take long over each model, so they race on the first two only."""
    peers: dict[str, Callable[[Case], Scorer]] = {case.library: with_library}
    if case.data == "frame":
        return peers
    peers["oneDAL"] = with_onedal
    if case.library != "scikit-learn":
        peers["pylignum"] = with_pylignum
    # Converting XGBoost's category sets to ONNX is too slow to wait for.
    if case.library != "catboost" and (case.library, case.data) != ("xgboost", "categories"):
        peers["ONNX Runtime"] = with_onnx_runtime
    if case in (XGBOOST, LIGHTGBM):
        peers |= {"pylignum, compiled": with_compiled_pylignum, "tl2cgen": with_tl2cgen}
    if case is LIGHTGBM:
        peers["lleaves"] = with_lleaves
    return peers


def scoring(load: Callable[[Case], Scorer], case: Case, rows: int, calls: int) -> Contender:
    def set_up() -> Callable[[], Any]:
        score, x = load(case), table(case.data, ROWS, 2)[0]
        batches = [x[i * rows : (i + 1) * rows] for i in range(calls)]

        def job() -> Any:
            answers = [score(batch) for batch in batches]
            # Some give a binary model's two classes, and some only the second.
            return lambda: np.concatenate([np.reshape(a, (rows, -1))[:, -1] for a in answers])

        return job

    return set_up


def mostly_close(ours: Any, theirs: Any) -> bool:
    """Peers that round thresholds send a few rows the wrong way. They stay in the race all the same."""
    return bool(np.isclose(ours, theirs, rtol=1e-4, atol=1e-5).mean() >= 0.999)


def race(title: str, case: Case, goals: dict[str, float], rows: int = ROWS, calls: int = 1) -> Race:
    peers = peers_of(case) if calls == 1 else {case.library: with_library}
    contenders = {
        name: scoring(load, case, rows, calls) for name, load in ({"volley": with_volley} | peers).items()
    }
    return Race(title, contenders, goals, prepare=case.estimator, peer_agrees=mostly_close, one_thread=True)


def loading_race(title: str, case: Case) -> Race:
    """Volley keeps the last models that it loaded, so both sides go round more names than it keeps."""

    def names() -> list[Path]:
        file = case.file()

        def link(folder: Path) -> None:
            folder.mkdir()
            for number in range(200):
                (folder / f"{number}{file.suffix}").hardlink_to(file)

        return sorted(made_once(f"{case.name}-names", link).iterdir())

    def contender(open_model: Callable[[], Callable[[Path], Scorer]]) -> Contender:
        def set_up() -> Callable[[], Any]:
            load, paths = open_model(), cycle(names())

            def job() -> Any:
                score = load(next(paths))
                return lambda: score(table(case.data, 100, 2)[0])

            return job

        return set_up

    def volley_loader() -> Callable[[Path], Scorer]:
        import volley

        def load(path: Path) -> Scorer:
            model = volley.load_model(path, threads=1)
            return lambda x: model.predict_proba(x)[:, 1]

        return load

    def library_loader() -> Callable[[Path], Scorer]:
        import lightgbm
        import xgboost

        if case.library == "xgboost":
            return lambda path: xgboost.Booster(model_file=path).inplace_predict
        return lambda path: lightgbm.Booster(model_file=path).predict

    contenders = {"volley": contender(volley_loader), case.library: contender(library_loader)}
    return Race(title, contenders, {"fastest": 1}, prepare=names, one_thread=True)


DEPTH_6, LEAVES_31 = {"n_estimators": 300, "max_depth": 6}, {"n_estimators": 300, "num_leaves": 31}
XGBOOST, LIGHTGBM = Case("xgboost", "xgboost", DEPTH_6), Case("lightgbm", "lightgbm", LEAVES_31)
FOREST, PIPELINE = Case("forest", "scikit-learn"), Case("pipeline", "scikit-learn", data="frame")
CATBOOST = Case("catboost", "catboost", {"iterations": 500})
EIGHT, THREE = {"fastest": 8.0}, {"fastest": 3.0}

RACES = [
    race("XGBoost, 300 trees of depth 6", XGBOOST, EIGHT),
    race("LightGBM, 300 trees of 31 leaves", LIGHTGBM, EIGHT),
    race("LightGBM, on doubles", Case("lightgbm-doubles", "lightgbm", LEAVES_31, "doubles"), EIGHT),
    race("XGBoost, 5% missing", Case("xgboost-missing", "xgboost", DEPTH_6, "missing"), EIGHT),
    race("LightGBM, 5% missing", Case("lightgbm-missing", "lightgbm", LEAVES_31, "missing"), EIGHT),
    race("XGBoost, categories", Case("xgboost-categories", "xgboost", DEPTH_6, "categories"), EIGHT),
    race("LightGBM, categories", Case("lightgbm-categories", "lightgbm", LEAVES_31, "categories"), EIGHT),
    race(
        "XGBoost, 10 classes of 50 trees",
        Case("xgboost-classes", "xgboost", DEPTH_6 | {"n_estimators": 50}, classes=10),
        EIGHT,
    ),
    race(
        "LightGBM, 10 classes of 50 trees",
        Case("lightgbm-classes", "lightgbm", {"n_estimators": 50}, classes=10),
        EIGHT,
    ),
    race(
        "XGBoost, 200 trees of depth 10",
        Case("xgboost-deep", "xgboost", {"n_estimators": 200, "max_depth": 10}),
        THREE,
    ),
    race(
        "LightGBM, 100 trees of 255 leaves",
        Case("lightgbm-deep", "lightgbm", {"n_estimators": 100, "num_leaves": 255}),
        THREE,
    ),
    race("Random forest, 100 full trees", FOREST, {"scikit-learn": 5, "fastest": 2}, rows=ROWS // 2),
    race("Impute, scale, one-hot, logistic regression", PIPELINE, {"scikit-learn": 10}),
    race("CatBoost, 500 trees of depth 6", CATBOOST, {"catboost": 2}),
    *(
        race(f"{name}, {rows:,} a call", case, {"fastest": 2}, rows, calls=min(100, 10_000 // rows))
        for name, case in (("XGBoost", XGBOOST), ("LightGBM", LIGHTGBM), ("Random forest", FOREST))
        for rows in (1, 20, 1000)
    ),
    loading_race("XGBoost, loading 300 trees", XGBOOST),
    loading_race("LightGBM, loading 300 trees", LIGHTGBM),
]

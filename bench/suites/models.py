"""Models on one thread, against their own libraries and the compilers and runtimes made for them."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from bench import model_scorers as scorers
from bench.model_cases import Case
from bench.model_scorers import Scorer
from bench.race import OUTPUT, Race, SetUp, made_once

ROWS = 100_000
ROOT = Path(__file__).parents[2]
C_PROGRAM = OUTPUT / "c" / "score_rows"


def peers_of(case: Case) -> dict[str, Callable[[Case], Scorer]]:
    """The compilers take long over each model, so they race on the first two only."""
    peers: dict[str, Callable[[Case], Scorer]] = {case.library: scorers.with_library}
    if case.data == "frame":
        return peers
    peers["oneDAL"] = scorers.with_onedal
    if case.library != "scikit-learn":
        peers["pylignum"] = scorers.with_pylignum
    # Converting XGBoost's category sets to ONNX is too slow to wait for.
    if case.library != "catboost" and (case.library, case.data) != ("xgboost", "categories"):
        peers["ONNX Runtime"] = scorers.with_onnx_runtime
    if case in (XGBOOST, LIGHTGBM):
        peers |= {"pylignum, compiled": scorers.with_compiled_pylignum, "tl2cgen": scorers.with_tl2cgen}
    if case is LIGHTGBM:
        peers["lleaves"] = scorers.with_lleaves
    return peers


@cache
def scoring(load: Callable[[Case], Scorer], case: Case, rows: int, calls: int) -> SetUp:
    def set_up() -> Callable[[], Any]:
        score, x = load(case), case.rows(rows * calls)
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


def far_behind(rows: int) -> tuple[str, ...]:
    slowest = ("lightgbm", "ONNX Runtime", "tl2cgen")
    return () if rows <= 1000 else slowest if rows <= ROWS else (*slowest, "pylignum")


def race(
    title: str,
    case: Case,
    goals: dict[str, float],
    rows: int = ROWS,
    calls: int = 1,
    only: tuple[str, ...] = (),
) -> Race:
    """`only` leaves out peers that would take too long."""
    peers = {name: load for name, load in peers_of(case).items() if name in only or not only}
    contenders = {
        name: scoring(load, case, rows, calls)
        for name, load in ({"volley": scorers.with_volley} | peers).items()
    }
    return Race(
        title,
        contenders,
        goals,
        prepare=case.estimator,
        peer_agrees=mostly_close,
        one_thread=True,
        far_behind=far_behind(rows),
    )


@cache
def build_c_program() -> None:
    cmake, folder = Path(sys.executable).with_name("cmake"), C_PROGRAM.parent
    for command in (
        [cmake, "-S", ROOT, "-B", folder],
        [cmake, "--build", folder, "--target", "volley", "--parallel", "2"],
        [
            "cc",
            "-O2",
            ROOT / "bench/score_rows.c",
            "-o",
            C_PROGRAM,
            f"-I{ROOT}/include",
            folder / "libvolley.so",
            f"-Wl,-rpath,{folder}",
        ],
    ):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def c_race(title: str, case: Case, rows: int = ROWS, only: tuple[str, ...] = ()) -> Race:
    """A C program scores for Volley. The clock includes a line to it and a line back."""

    def set_up() -> Callable[[], Any]:
        shared = OUTPUT / "c" / "rows"
        case.rows(rows).tofile(shared)
        command = [C_PROGRAM, case.file(), shared, str(rows)]
        program = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

        def answer() -> Any:
            shared.unlink()
            return np.frombuffer(program.communicate()[0])[1::2]

        def job() -> Any:
            program.stdin.write(b"\n")
            if not program.stdout.read(1):
                raise ChildProcessError("the C program ended")
            return answer

        return job

    def prepare() -> None:
        case.file()
        build_c_program()

    through_python = race(title, case, TWO, rows, only=only)
    contenders = through_python.contenders | {"volley": set_up}
    return replace(through_python, contenders=contenders, prepare=prepare)


def loading_race(title: str, case: Case) -> Race:
    """Volley keeps the last models that it loaded, so both sides go round more names than it keeps."""

    def names() -> list[Path]:
        file = case.file()

        def link(folder: Path) -> None:
            folder.mkdir()
            for number in range(200):
                (folder / f"{number}{file.suffix}").hardlink_to(file)

        return sorted(made_once(f"{case.name}-names", link).iterdir())

    def contender(open_model: Callable[[], Callable[[Path], Scorer]]) -> SetUp:
        def set_up() -> Callable[[], Any]:
            load, paths = open_model(), cycle(names())

            def job() -> Any:
                score = load(next(paths))
                return lambda: score(case.rows(100))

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
NARROW = Case("xgboost-5", "xgboost", DEPTH_6, features=5)
SMALL = Case("xgboost-small", "xgboost", DEPTH_6 | {"n_estimators": 20}, features=5)
EIGHT, THREE, TWO = {"fastest": 8.0}, {"fastest": 3.0}, {"fastest": 2.0}
QUICKEST = ("oneDAL", "pylignum")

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
    race("CatBoost, 500 trees of depth 6", CATBOOST, {"catboost": 2, "fastest": 2}),
    race("XGBoost, 5 features", NARROW, TWO),
    race("LightGBM, 5 features", Case("lightgbm-5", "lightgbm", LEAVES_31, features=5), TWO),
    race(
        "XGBoost, 1,000 features, 20,000 rows",
        Case("xgboost-1000", "xgboost", DEPTH_6, features=1000),
        TWO,
        20_000,
    ),
    race(
        "LightGBM, 1,000 features, 20,000 rows",
        Case("lightgbm-1000", "lightgbm", LEAVES_31, features=1000),
        TWO,
        20_000,
    ),
    race(
        "Random forest, 1,000 features, 20,000 rows",
        Case("forest-1000", "scikit-learn", features=1000),
        TWO,
        20_000,
    ),
    race("XGBoost, 1 K rows", XGBOOST, TWO, 1000),
    race("XGBoost, 1 M rows", XGBOOST, TWO, 1_000_000, only=QUICKEST),
    race("XGBoost, 20 trees, 20 M rows of 5 features", SMALL, TWO, 20_000_000, only=QUICKEST),
    c_race("From C: XGBoost, 1 K rows", XGBOOST, 1000),
    c_race("From C: XGBoost, 1 M rows", XGBOOST, 1_000_000, only=QUICKEST),
    c_race("From C: XGBoost, 20 trees, 20 M rows of 5 features", SMALL, 20_000_000, only=QUICKEST),
    c_race("From C: LightGBM, 300 trees of 31 leaves", LIGHTGBM),
    *(
        race(f"{name}, {rows:,} a call", case, TWO, rows, min(100, 10_000 // rows), only=(case.library,))
        for name, case in (("XGBoost", XGBOOST), ("LightGBM", LIGHTGBM), ("Random forest", FOREST))
        for rows in (1, 20, 1000)
    ),
    loading_race("XGBoost, loading 300 trees", XGBOOST),
    loading_race("LightGBM, loading 300 trees", LIGHTGBM),
]

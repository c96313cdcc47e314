"""A table of 30 doubles and a 300-tree model of it, for the suites that score files."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.race import OUTPUT, made_once

FEATURES = [f"x{number}" for number in range(30)]
ROWS = 2_000_000


def table(rows: int, seed: int) -> pa.Table:
    random = np.random.default_rng(seed)
    return pa.table({name: random.standard_normal(rows) for name in FEATURES})


def parquet(rows: int = ROWS) -> str:
    """Row groups of about 60 MB, as Spark writes them, so that every engine can use all cores."""
    return str(made_once(f"wide-{rows}.parquet", lambda path: pq.write_table(table(rows, 1), path, 250_000)))


def model() -> str:
    def train(path: Path) -> None:
        from xgboost import XGBClassifier

        x, random = table(30_000, 0).to_pandas(), np.random.default_rng(0)
        score = (
            np.sin(2 * x) @ random.normal(size=len(FEATURES)) + 2 * x.x0 * x.x1 + random.normal(size=len(x))
        )
        XGBClassifier(n_estimators=300, max_depth=6, learning_rate=0.1).fit(x, score > 0).save_model(path)

    return str(made_once("wide.ubj", train))


def classifier() -> Any:
    from xgboost import XGBClassifier

    loaded = XGBClassifier()
    loaded.load_model(model())
    return loaded


def writing(write: Callable[[str], object], read: Callable[[Path], Any] | None = None) -> Callable[[], Any]:
    """A job that writes to a new path. No contender is charged for removing an old output."""
    folder = OUTPUT / "outputs"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()

    def job() -> Callable[[], Any]:
        path = folder / str(len(list(folder.iterdir())))
        write(str(path))
        return lambda: (read or written_scores)(path)

    return job


def written_scores(path: Path) -> Any:
    return np.sort(pq.read_table(path, columns=["prediction"])["prediction"])

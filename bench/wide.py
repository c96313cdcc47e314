"""Tables of doubles and 300-tree models of them, for the suites that score files."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.race import OUTPUT, made_once

ROWS, WIDTH = 2_000_000, 30


def features(width: int) -> list[str]:
    return [f"x{number}" for number in range(width)]


FEATURES = features(WIDTH)


def table(rows: int, seed: int, width: int = WIDTH) -> pa.Table:
    random = np.random.default_rng(seed)
    return pa.table({name: random.standard_normal(rows) for name in features(width)})


def stem(width: int) -> str:
    return "wide" if width == WIDTH else f"wide{width}"


def parquet(rows: int = ROWS, width: int = WIDTH) -> str:
    """Row groups of 60 MB at most, as Spark writes them, so that every engine can use all cores."""

    def write(path: Path) -> None:
        pq.write_table(table(rows, 1, width), path, 7_500_000 // max(width, WIDTH))

    return str(made_once(f"{stem(width)}-{rows}.parquet", write))


def model(width: int = WIDTH) -> str:
    def train(path: Path) -> None:
        from xgboost import XGBClassifier

        x, random = table(min(30_000, 3_000_000 // width), 0, width).to_pandas(), np.random.default_rng(0)
        score = np.sin(2 * x) @ random.normal(size=width) + 2 * x.x0 * x.x1 + random.normal(size=len(x))
        XGBClassifier(n_estimators=300, max_depth=6, learning_rate=0.1).fit(x, score > 0).save_model(path)

    return str(made_once(f"{stem(width)}.ubj", train))


def classifier(width: int = WIDTH) -> Any:
    from xgboost import XGBClassifier

    loaded = XGBClassifier()
    loaded.load_model(model(width))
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

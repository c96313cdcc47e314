"""What every model can do, whichever path scores it."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

import pyarrow as pa
from numpy.typing import NDArray

from volley.errors import UnsupportedError
from volley.models.features import Feature

Output = Literal["predict", "proba", "raw"]
OUTPUTS: tuple[Output, ...] = ("predict", "proba", "raw")


@dataclass(frozen=True)
class Description:
    kind: str
    features: tuple[Feature, ...] | None  # None if the model does not say
    classes: tuple[Any, ...] | None
    native: bool
    fallback: str | None = None  # why the model's own library runs
    # These describe what runs in C: the whole model, or the tail of a pipeline that falls back.
    kernel: str | None = None
    trees: int | None = None
    leaves: int | None = None
    size: int | None = None  # in bytes

    def __str__(self) -> str:
        if self.native:
            return f"{self.kind}, in C with the kernel {self.kernel}"
        tail = f"; its last steps run in C with the kernel {self.kernel}" if self.kernel else ""
        return f"{self.kind}, through its own library because {self.fallback}{tail}"


@dataclass(frozen=True)
class Scorer:
    """A model, bound to one schema. Threads may share it."""

    columns: tuple[int, ...]  # those that it reads; a schema of only these binds the same way
    type: pa.DataType
    score: Callable[[pa.RecordBatch], pa.Array]  # a native model releases the GIL
    function: object | None = None  # of a native model: a "volley.function" capsule


class Model(ABC):
    """A loaded model. It takes pandas, NumPy, Arrow or Polars data, and gives NumPy arrays."""

    features: tuple[Feature, ...] | None
    native: bool  # True when no Python runs while scoring
    threads: int | None = None

    def predict(self, data: Any) -> NDArray[Any]:
        """What `predict` gives on the object that was saved."""
        return self.score(data, "predict")

    def predict_proba(self, data: Any) -> NDArray[Any]:
        """A column of probabilities for each class."""
        return self.score(data, "proba")

    def predict_raw(self, data: Any) -> NDArray[Any]:
        """The score before the link: a margin, or `decision_function`."""
        return self.score(data, "raw")

    @abstractmethod
    def score(self, data: Any, output: Output) -> NDArray[Any]: ...

    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def result_type(self, output: Output = "predict") -> pa.DataType:
        """The type of the column that `bind` gives by default."""

    @abstractmethod
    def bind(
        self, schema: pa.Schema, output: Output = "predict", result_type: pa.DataType | None = None
    ) -> Scorer:
        """For batches of `schema`: a column for each feature, or one struct or list that holds them."""

    def with_threads(self, threads: int | None) -> Self:
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, or None for one a core; got {threads}")
        model = copy.copy(self)
        model.threads = threads
        return model

    def __repr__(self) -> str:
        return f"<volley.Model: {self.describe()}>"


def lacks_output(kind: str, output: str) -> Exception:
    if output not in OUTPUTS:
        return ValueError(f"output must be 'predict', 'proba' or 'raw'; got {output!r}")
    what = {"predict": "predictions", "proba": "class probabilities", "raw": "raw scores"}[output]
    return UnsupportedError(f"this model ({kind}) gives no {what}")

"""Models that their own library scores, behind the same interface as native ones."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from volley.errors import DataError
from volley.models import results
from volley.models.features import Feature, match, names_of
from volley.models.model import Model, Output, Scorer
from volley.models.tables import Arguments, as_table, is_from, to_arrow

# The types of an MLflow signature that numbers are widened to.
_SIGNATURE_NUMBERS = {"integer": np.int32, "long": np.int64, "float": np.float32, "double": np.float64}


class FallbackModel(Model):
    """Binds features as a native model does, and hands the library a pandas frame or a NumPy array."""

    native = False

    @abstractmethod
    def call(self, data: Any, output: Output) -> Any:
        """Asks the library. The columns of a frame are the features, in order, under their own names."""

    def score(self, data: Any, output: Output) -> NDArray[Any]:
        answer = self.call(self.prepare(data), output)
        return np.column_stack(list(answer.values())) if isinstance(answer, dict) else np.asarray(answer)

    def bind(
        self, schema: pa.Schema, output: Output = "predict", result_type: pa.DataType | None = None
    ) -> Scorer:
        type_ = self.result_type(output) if result_type is None else result_type
        classes = self.describe().classes

        def score(batch: pa.RecordBatch) -> pa.Array:
            if not len(batch):
                return pa.array([], type_)
            column = results.to_column(self.call(self.prepare(batch), output), type_, output, classes)
            if len(column) != len(batch):
                raise DataError(f"the model gave {len(column)} answers for {len(batch)} rows")
            return column

        return Scorer(Arguments(self.features, schema).columns, type_, score)

    def prepare(self, data: Any) -> Any:
        if is_from(data, "scipy.sparse", "sparray") or is_from(data, "scipy.sparse", "spmatrix"):
            return data
        if self.features is None and isinstance(data, np.ndarray | list | dict):
            return data
        table = as_table(data)
        if is_from(table, "polars", "DataFrame"):
            table = table.to_arrow()
        elif is_from(table, "pandas", "DataFrame") and table.shape[1] == 1 < len(self.features or ()):
            table = pa.table([to_arrow(table.iloc[:, 0], table.columns[0])], names=[str(table.columns[0])])
        if isinstance(table, pa.Table | pa.RecordBatch):
            table = self._from_arrow(table)
        return table if self.features is None else _as_features(self.features, table)

    def _from_arrow(self, table: Any) -> Any:
        arguments = Arguments(self.features, table.schema)
        columns = table.column(0).flatten() if arguments.nested else table.columns
        names = arguments.fields.names
        if arguments.packed and self.takes_matrix():
            return _matrix_of(columns[0])
        found = range(len(names)) if arguments.found is None else arguments.found
        used = sorted(at for at in found if at is not None)
        return pa.table([_for_pandas(columns[at]) for at in used], [names[at] for at in used]).to_pandas()

    def takes_matrix(self) -> bool:
        """Whether a sole list column holds the features, rather than being one."""
        return True


def _for_pandas(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    is_number = pa.types.is_decimal(column.type) or pa.types.is_null(column.type)
    return column.cast(pa.float64()) if is_number else column


def _matrix_of(lists: Any) -> NDArray[Any]:
    lists = lists.combine_chunks() if isinstance(lists, pa.ChunkedArray) else lists
    lengths = lists.value_lengths()
    if lists.null_count or len(lengths.unique()) > 1:
        raise DataError("the arrays of features must all have one length, and none may be null")
    items = lists.flatten()
    values = _matrix_of(items) if items.type.num_fields else _for_pandas(items).to_numpy(zero_copy_only=False)
    matrix: NDArray[Any] = values.reshape(len(lists), -1, *values.shape[1:]).copy()
    return matrix


def _as_features(features: Sequence[Feature], table: Any) -> Any:
    names = names_of(features)
    if isinstance(table, np.ndarray):
        match(features, [None] * table.shape[1])
        if names is None:
            return table
        import pandas as pd

        table = pd.DataFrame(table).infer_objects()
    found = match(features, [str(label) for label in table.columns])
    present = [(feature, at) for feature, at in zip(features, found, strict=True) if at is not None]
    frame = table.iloc[:, [at for _, at in present]]
    frame = frame.set_axis([feature.name or place for place, (feature, _) in enumerate(present)], axis=1)
    for place, (feature, _) in enumerate(present):
        if (wanted := _SIGNATURE_NUMBERS.get(feature.type)) and (
            found_type := frame.dtypes.iloc[place]
        ) != wanted:
            frame.isetitem(place, _widened(frame.iloc[:, place], found_type, np.dtype(wanted)))
    return frame


def _widened(column: Any, found: Any, wanted: np.dtype[Any]) -> Any:
    """Integers with gaps stay floats, which is how pandas holds them."""
    if found.kind not in "fiub" or (found.kind == "f" and wanted.kind == "i"):
        return column
    if column.hasnans and wanted.kind == "i":
        return column.astype(np.float64)
    widened = column.astype(wanted)
    return widened if wanted.kind == "f" or (widened == column).all() else column

"""Fits a model's answers to the type of a result column, or says why they do not fit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from volley.errors import DataError
from volley.models.model import Output
from volley.models.tables import is_from, is_list, to_arrow


def label_array(labels: NDArray[Any]) -> pa.Array:
    """Labels, in a type that Spark has."""
    array = to_arrow(labels, "classes")
    if pa.types.is_integer(array.type):
        return array.cast(pa.int64())
    if pa.types.is_floating(array.type):
        return array.cast(pa.float64())
    return array.cast(pa.large_string()) if pa.types.is_string(array.type) else array


def inferred_type(item: pa.DataType, width: int, output: Output) -> pa.DataType:
    return item if width == 1 and output != "proba" else pa.large_list(item)


def places(type_: pa.DataType, names: Sequence[str], output: Output) -> list[int]:
    """Which of a row's values, called `names`, goes into each leaf of `type_`. A list takes them all."""
    width = len(names)
    if is_list(type_):
        return [0]
    if pa.types.is_struct(type_):
        fields = [field.name for field in type_]
        if set(fields) <= set(names):
            return [names.index(field) for field in fields]
        if len(fields) == width and not set(fields) & set(names):
            return list(range(width))
        raise DataError(f"the result type has the fields {fields}, but the model gives {list(names)}")
    if width == 1 or (width == 2 and output == "proba"):
        return [width - 1]
    advice = ', or, for the probability of the positive class, output="proba"' if width == 2 else ""
    raise DataError(
        f"the model gives {width} values for each row, and {type_} holds one. "
        f'Use result_type="array<double>" or a struct{advice}'
    )


def leaf_types(type_: pa.DataType) -> list[pa.DataType]:
    if pa.types.is_struct(type_):
        return [field.type for field in type_]
    return [type_.value_type if is_list(type_) else type_]


def checked_cast(values: pa.Array, type_: pa.DataType) -> pa.Array:
    if values.type == type_:
        return values
    try:
        if pa.types.is_boolean(type_) and not values.cast(type_).cast(values.type).equals(values):
            raise pa.ArrowInvalid("only 0 and 1 are booleans")
        cast = values.cast(type_)
        if type_ == pa.float32() and not _is_infinite(cast).equals(_is_infinite(values)):
            raise pa.ArrowInvalid("a value is too large")
        return cast
    except pa.ArrowException as error:
        raise DataError(
            f"the model's answers, of type {values.type}, do not fit the result type {type_}: {error}. "
            "Pass another result_type"
        ) from None


def _is_infinite(values: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    return pc.is_inf(values.cast(pa.float64()))


def to_column(answer: Any, type_: pa.DataType, output: Output, classes: Sequence[Any] | None) -> pa.Array:
    """What a library returned, as one Arrow column."""
    if pa.types.is_map(type_):
        return pa.array(
            answer.to_dict("records") if is_from(answer, "pandas", "DataFrame") else answer, type_
        )
    names, columns = _columns_of(answer)
    if names is None:
        is_by_class = classes is not None and len(classes) == len(columns) and output != "predict"
        names = list(map(str, classes if is_by_class and classes else range(len(columns))))

    if len(columns) == 1 and pa.types.is_struct(columns[0].type):
        names, columns = [field.name for field in columns[0].type], columns[0].flatten()
    if is_list(type_):
        if len(columns) == 1 and is_list(columns[0].type):
            return checked_cast(columns[0], type_)
        width, rows = len(columns), len(columns[0])
        items = pa.concat_arrays([checked_cast(column, type_.value_type) for column in columns])
        by_row = items.take(np.arange(width * rows).reshape(width, rows).T.ravel())
        return pa.FixedSizeListArray.from_arrays(by_row, width).cast(type_)

    picked = zip(places(type_, names, output), leaf_types(type_), strict=True)
    leaves = [checked_cast(columns[place], leaf) for place, leaf in picked]
    return pa.StructArray.from_arrays(leaves, fields=list(type_)) if pa.types.is_struct(type_) else leaves[0]


def _columns_of(answer: Any) -> tuple[list[str] | None, list[pa.Array]]:
    if is_from(answer, "pandas", "DataFrame") or isinstance(answer, dict):
        return [str(name) for name in answer], [_column(values) for _, values in answer.items()]
    if isinstance(answer, list) and answer and hasattr(answer[0], "model_dump"):
        answer = [item.model_dump() for item in answer]  # pydantic's objects
    if isinstance(answer, np.ndarray) and answer.ndim == 2:
        return None, [_column(values) for values in answer.T]
    return None, [_column(answer)]


def _column(values: Any) -> pa.Array:
    if isinstance(values, np.ndarray) and values.ndim > 1:
        items = _column(values.reshape(-1, *values.shape[2:]))
        return pa.FixedSizeListArray.from_arrays(items, values.shape[1])
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        return pa.array(values)  # NaN stays NaN, as it does from a native model
    return to_arrow(values if np.iterable(values) and not isinstance(values, str) else [values], "prediction")

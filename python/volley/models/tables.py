"""Brings pandas, NumPy, Arrow and Polars data into the few forms that scoring reads."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from volley._native import model as c
from volley.errors import DataError
from volley.models.features import Feature, match

_CODED_TEXT = pa.dictionary(pa.int32(), pa.large_string())


def is_from(data: Any, module: str, name: str) -> bool:
    """isinstance, without importing the library."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def is_list(type_: pa.DataType) -> bool:
    return isinstance(type_, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def as_table(data: Any) -> Any:
    """Gives a NumPy matrix, a pandas or Polars DataFrame, or a pyarrow Table or RecordBatch."""
    if isinstance(data, np.ndarray):
        return _numpy_table(data)
    if isinstance(data, pa.Table | pa.RecordBatch) or is_from(data, "pandas", "DataFrame"):
        return data
    if is_from(data, "polars", "DataFrame"):
        return data
    if is_from(data, "pandas", "Series") or is_from(data, "polars", "Series"):
        return data.to_frame()
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return pa.table([data], names=[""])
    if isinstance(data, Mapping):
        return pa.table({str(name): to_arrow(values, name) for name, values in data.items()})
    if isinstance(data, list | tuple):
        matrix = np.asarray(data)
        return _numpy_table(np.asarray(data, object) if matrix.dtype.kind == "U" else matrix)
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return pa.table(data)
    raise TypeError(f"expected pandas, NumPy, Arrow or Polars data; got {type(data).__name__}")


def _numpy_table(array: NDArray[Any]) -> Any:
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array if array.dtype.kind == "f" else array.astype(object), np.nan)
    if array.dtype.names:
        return pa.table({name: to_arrow(array[name], name) for name in array.dtype.names})
    if array.ndim != 2:
        raise DataError(f"expected a matrix with a row for each sample; got an array of shape {array.shape}")
    return _plain(np.asarray(array)) if array.dtype.kind in "fiub" else array


def _plain(numbers: NDArray[Any]) -> NDArray[Any]:
    if numbers.dtype.isnative and numbers.itemsize <= 8 and numbers.flags.aligned:
        return numbers
    return numbers.astype(numbers.dtype.newbyteorder("=") if numbers.itemsize <= 8 else np.float64)


def to_arrow(values: Any, label: object) -> pa.Array:
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise DataError(f"the column {label!r} does not hold values of one type: {error}") from None
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def column_for_c(values: Any, label: object) -> Any:
    """One column of a frame or a matrix, as NumPy numbers or an Arrow array."""
    dtype = values.dtype
    if type(values) is np.ndarray:
        if dtype.kind in "fiub":
            return _plain(values)
        if dtype.kind == "O" and (buffers := c.encode_strings(values)):
            validity, indices, offsets, text = map(pa.py_buffer, buffers)
            entries = pa.Array.from_buffers(pa.large_string(), len(offsets) // 8 - 1, [None, offsets, text])
            return pa.DictionaryArray.from_buffers(_CODED_TEXT, len(values), [validity, indices], entries)
    elif dtype.kind in "fb" or (dtype.kind in "iu" and dtype.itemsize < 8):
        return values.to_numpy(np.float64, na_value=np.nan)  # as scikit-learn reads nullable columns
    array = to_arrow(values, label)
    wanted = readable_type(array.type)
    return array if wanted is None else array.cast(wanted)


def readable_type(type_: pa.DataType) -> pa.DataType | None:
    """What to cast a column to, if libvolley does not read its layout."""
    if pa.types.is_decimal(type_) and not pa.types.is_decimal128(type_):
        return pa.decimal128(min(type_.precision, 38), type_.scale)
    if pa.types.is_dictionary(type_) and (values := readable_type(type_.value_type)) is not None:
        return pa.dictionary(type_.index_type, values)
    if pa.types.is_struct(type_):
        fields = readable_schema(pa.schema(type_))
        return None if fields is None else pa.struct(fields)
    return None


def readable_schema(schema: pa.Schema) -> pa.Schema | None:
    types = [readable_type(type_) for type_ in schema.types]
    if all(type_ is None for type_ in types):
        return None
    pairs = zip(schema, types, strict=True)
    return pa.schema([field if type_ is None else field.with_type(type_) for field, type_ in pairs])


class Arguments:
    """Where an Arrow schema keeps a model's features: in its columns, in one struct, or in one list."""

    def __init__(self, features: Sequence[Feature] | None, schema: pa.Schema) -> None:
        sole = schema.field(0) if len(schema) == 1 else None
        is_a_feature = sole is not None and any(feature.name == sole.name for feature in features or ())
        self.nested = sole is not None and pa.types.is_struct(sole.type) and not is_a_feature
        self.fields = pa.schema(schema.field(0).type) if self.nested else schema
        self.packed = len(self.fields) == 1 and is_list(self.fields.field(0).type)
        # For each feature its column among `fields`; None if they are passed as they come.
        self.found = None if features is None or self.packed else match(features, self.fields.names)

    @property
    def columns(self) -> tuple[int, ...]:
        if self.nested or self.found is None:
            return tuple(range(1 if self.nested else len(self.fields)))
        return tuple(sorted(column for column in self.found if column is not None))

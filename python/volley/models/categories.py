"""A feature's categories, to and from a volley_values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from volley.errors import DataError, UnsupportedError
from volley.models.tables import to_arrow

if TYPE_CHECKING:
    from volley._native import model as c

INTEGERS, REALS, BOOLEANS, TEXTS = range(4)


def to_values(categories: NDArray[Any]) -> c.Values:
    try:
        array = to_arrow(categories, "categories")
        if pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
            _, offsets, text = array.cast(pa.large_string()).buffers()
            return TEXTS, len(array), offsets.to_pybytes(), text.to_pybytes()
        if pa.types.is_floating(array.type):
            return REALS, len(array), array.cast(pa.float64()).to_numpy().tobytes(), b""
        if pa.types.is_integer(array.type) or pa.types.is_boolean(array.type):
            kind = BOOLEANS if pa.types.is_boolean(array.type) else INTEGERS
            return kind, len(array), array.cast(pa.int64()).to_numpy().tobytes(), b""
    except (DataError, pa.ArrowInvalid):
        raise UnsupportedError("a feature has categories of several types") from None
    raise UnsupportedError(f"a feature has categories of the type {array.type}")


def from_values(values: c.Values) -> NDArray[Any]:
    kind, count, numbers, text = values
    if kind == TEXTS:
        buffers = [None, pa.py_buffer(numbers), pa.py_buffer(text)]
        return np.array(pa.Array.from_buffers(pa.large_string(), count, buffers).to_pylist(), object)
    array = np.frombuffer(numbers, np.float64 if kind == REALS else np.int64)
    return array.astype(bool) if kind == BOOLEANS else array

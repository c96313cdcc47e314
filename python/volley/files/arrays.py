"""Small Arrow arrays, made without `pa.array`, which imports pandas."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

TEXT = pa.large_string()


def text_array(*parts: bytes) -> pa.Array:
    """A lone part is not copied."""
    offsets = pa.py_buffer(np.cumsum([0, *map(len, parts)], dtype=np.int64))
    return pa.Array.from_buffers(TEXT, len(parts), [None, offsets, pa.py_buffer(b"".join(parts))])


def texts(values: Sequence[str]) -> pa.Array:
    return text_array(*map(str.encode, values))


def literal(text: str) -> pa.Scalar:
    return text_array(text.encode())[0]


def flags_at(length: int, places: Sequence[int]) -> pa.Array:
    flags = np.zeros(length, bool)
    flags[places] = True
    return pa.Array.from_buffers(
        pa.bool_(), length, [None, pa.py_buffer(np.packbits(flags, bitorder="little"))]
    )

"""Cells of text as numbers and booleans, by Java's rules. A cell that is none gives null."""

from __future__ import annotations

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from volley._native.files import read_plain_cells

INTEGER = r"^[+-]?[0-9]+$"
DECIMAL = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_DOUBLE = r"^[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?[dDfF]?|NaN|Infinity)$"


def only(values: pa.Array, wanted: pa.Array) -> pa.Array:
    return pc.if_else(wanted, values, pa.nulls(1, values.type)[0])


def matching(cells: pa.Array, pattern: str) -> pa.Array:
    return only(cells, pc.match_substring_regex(cells, pattern))


def plain_values(
    cells: pa.Array, kind: pa.DataType, zone: tuple[bytes, bytes] = (b"", b"")
) -> pa.Array | None:
    """If every cell is in the usual form, as src/files/cells.h has it."""
    values = pa.allocate_buffer(len(cells) * kind.byte_width)
    if cells.offset or not read_plain_cells(cells, kind, *zone, values):
        return None
    return pa.Array.from_buffers(kind, len(cells), [cells.buffers()[0], values], cells.null_count)


def integers(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if (values := plain_values(cells, kind)) is not None:
        return values
    wide = matching(cells, r"^[+-]?0*[0-9]{1,19}$").cast(pa.decimal128(20, 0))
    wrapped = wide.cast(kind, safe=False)
    return only(wrapped, pc.equal(wrapped.cast(wide.type), wide))


def plain_floats(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The usual case, in which every cell is a finite number with nothing around it."""
    if kind == pa.float64() and (values := plain_values(cells, kind)) is not None:
        return values
    with suppress(pa.ArrowInvalid):
        values = cells.cast(kind)
        if pc.all(pc.is_finite(values), min_count=0).as_py():  # pyarrow has more words for the others
            return values
    return None


def floats(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if (values := plain_floats(cells, kind)) is not None:
        return values
    valid = matching(pc.ascii_trim_whitespace(cells), _DOUBLE)
    return pc.ascii_rtrim(valid, "dDfF").cast(kind)


def booleans(cells: pa.Array) -> pa.Array:
    return matching(cells, "(?i)^(true|false)$").cast(pa.bool_())


def first_true(flags: pa.Array) -> int:
    return int(pc.indices_nonzero(flags)[0].as_py())

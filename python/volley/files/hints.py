"""Comparisons that let a scan skip what surely holds no match."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import pyarrow as pa


@dataclass(frozen=True)
class Comparison:
    column: int
    op: Literal["=", "<", "<=", ">", ">=", "in", "is_null", "is_not_null"]
    value: Any = None  # a pa.Scalar, or a pa.Array for "in"


@dataclass(frozen=True)
class Range:
    """What is known of some rows of a column. The bounds are as `raw` gives them, and leave out NaN."""

    type: pa.DataType
    low: Any
    high: Any
    may_have_nulls: bool
    may_have_values: bool

    @staticmethod
    def of(value: pa.Scalar) -> Range:
        return Range(value.type, raw(value), raw(value), not value.is_valid, value.is_valid)


def raw(value: pa.Scalar) -> Any:
    """The value as Parquet's statistics hold it, or None if that would not sort as Spark sorts."""
    if not value.is_valid:
        return None
    if pa.types.is_date32(value.type) or pa.types.is_timestamp(value.type):
        return value.value
    plain = value.as_py()
    if isinstance(plain, str):
        return plain.encode()
    return plain if isinstance(plain, int | float) else None


def _comparable(left: pa.DataType, right: pa.DataType) -> bool:
    families = pa.types.is_signed_integer, pa.types.is_floating
    return left == right or any(family(left) and family(right) for family in families)


def excludes(hint: Comparison, known: Range) -> bool:
    if hint.op == "is_null":
        return not known.may_have_nulls
    if not known.may_have_values:
        return True
    if hint.op == "is_not_null" or known.low is None or not _comparable(hint.value.type, known.type):
        return False
    values = [raw(value) for value in (hint.value if hint.op == "in" else [hint.value])]
    return all(value is not None and _outside(hint.op, value, known) for value in values)


def _outside(op: str, value: Any, known: Range) -> bool:
    """Each test is false when either side is NaN."""
    if op in (">", ">=") and pa.types.is_floating(known.type):
        return False  # NaN is greater than everything, and the bounds do not tell of it
    match op:
        case "<":
            return bool(known.low >= value)
        case "<=":
            return bool(known.low > value)
        case ">":
            return bool(known.high <= value)
        case ">=":
            return bool(known.high < value)
    return bool(value < known.low or value > known.high)

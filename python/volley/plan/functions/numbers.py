"""Facts about Spark's numeric types."""

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from volley.plan.types import BYTE, DOUBLE, FLOAT, INT, LONG, SHORT

MAX_PRECISION = 38
HALF_UP, HALF_EVEN, CEILING, FLOOR = range(4)  # volley_rounding, in digits.h
FLOATING = (T.FloatType, T.DoubleType)
BY_WIDTH: list[DataType] = [BYTE, SHORT, INT, LONG, FLOAT, DOUBLE]
_AS_DECIMAL: dict[DataType, tuple[int, int]] = {
    T.BooleanType(): (1, 0),
    BYTE: (3, 0),
    SHORT: (5, 0),
    INT: (10, 0),
    LONG: (20, 0),
    FLOAT: (14, 7),
    DOUBLE: (30, 15),
}


def bits(type_: DataType) -> int:
    return 8 << BY_WIDTH.index(type_)


def as_decimal(type_: DataType) -> T.DecimalType:
    return type_ if isinstance(type_, T.DecimalType) else T.DecimalType(*_AS_DECIMAL[type_])


def whole_digits(type_: T.DecimalType) -> int:
    return type_.precision - type_.scale


def holds(wide: T.DecimalType, type_: DataType) -> bool:
    """Whether a decimal type has every value of an exact type."""
    narrow = as_decimal(type_)
    return whole_digits(wide) >= whole_digits(narrow) and wide.scale >= narrow.scale


def wider_decimal(left: T.DecimalType, right: T.DecimalType) -> T.DecimalType:
    whole = max(whole_digits(left), whole_digits(right))
    scale = min(max(left.scale, right.scale), MAX_PRECISION - whole)
    return T.DecimalType(whole + scale, scale)


def adjusted(precision: int, scale: int) -> T.DecimalType:
    """The type of a result that needs this many digits: too long a fraction is cut, down to six."""
    if precision <= MAX_PRECISION:
        return T.DecimalType(precision, scale)
    return T.DecimalType(MAX_PRECISION, max(MAX_PRECISION - (precision - scale), min(scale, 6)))


def quickly_rounded(number: str, scale: int, mode: int) -> tuple[str, str]:
    """SQL that rounds a double's shortest digits without printing them, and the test of where that holds.

    A midpoint of 15 digits is the shortest text of the double nearest to it, so both compare alike.
    """
    if not 0 <= scale <= 10:  # past that, narrowing the result to a float could round it twice
        return "NULL", "false"
    size = f"abs({number})"
    units = f"floor({size} * 1e{scale})"
    midpoint = f"({units} + 0.5::DOUBLE) / 1e{scale}"
    away = f"{size} >= {midpoint}"
    if mode == HALF_EVEN:
        away += f" AND ({size} > {midpoint} OR {units} % 2 = 1)"
    rounded = f"sign({number}) * ({units} + CAST({away} AS DOUBLE)) / 1e{scale} + 0"
    return rounded, f"{size} < 1e{14 - scale}"

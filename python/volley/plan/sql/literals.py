"""Numbers and intervals as SQL writes them."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

from pyspark.sql import types as T

from volley.plan.errors import unparsable
from volley.plan.expressions import Literal
from volley.plan.functions.literals import literal
from volley.plan.sql.dialect import NUMBER
from volley.plan.sql.types import DAY_TIME_FIELDS, YEAR_MONTH_FIELDS
from volley.plan.types import BYTE, DOUBLE, FLOAT, INT, LONG, SHORT

_INTEGERS: dict[str, list[tuple[T.DataType, int]]] = {
    "y": [(BYTE, 8)],
    "s": [(SHORT, 16)],
    "l": [(LONG, 64)],
    "": [(INT, 32), (LONG, 64)],
}
_LARGEST_FLOAT = 3.4028235e38

# A unit: the field that it counts towards, and its size in months or microseconds.
_UNITS = {
    "year": ("year", 12),
    "month": ("month", 1),
    "week": ("day", 7 * 86_400_000_000),
    "day": ("day", 86_400_000_000),
    "hour": ("hour", 3_600_000_000),
    "minute": ("minute", 60_000_000),
    "second": ("second", 1_000_000),
    "millisecond": ("second", 1000),
    "microsecond": ("second", 1),
}
# In '1 02:03:04' or '1-2': what stands before each later field, and the value that it stays below.
_LATER_FIELDS = {"month": ("-", 12), "hour": (" ", 24), "minute": (":", 60), "second": (":", 60)}


def _out_of_range(text: str) -> Exception:
    return unparsable(
        f"The literal {text} is outside the range of its type.", "INVALID_NUMERIC_LITERAL_RANGE"
    )


def number(text: str) -> Literal:
    if not (match := NUMBER.fullmatch(text)):
        raise unparsable(f"Syntax error at or near '{text}'.")
    digits, suffix = match[1].lower(), (match[2] or "").lower()
    if suffix in ("d", "f") or ("e" in digits and not suffix):
        value = float(digits)
        if math.isinf(value) or (suffix == "f" and abs(value) > _LARGEST_FLOAT):
            raise _out_of_range(text)
        return literal(value, FLOAT if suffix == "f" else DOUBLE)
    exact = Decimal(digits)
    if suffix in _INTEGERS and digits.lstrip("-").isdigit():
        for type_, bits in _INTEGERS[suffix]:
            if -(2 ** (bits - 1)) <= exact < 2 ** (bits - 1):
                return literal(int(exact), type_)
    if suffix not in ("", "bd"):
        raise _out_of_range(text)
    scale = max(-int(exact.as_tuple().exponent), 0)
    precision = max(exact.adjusted() + 1 + scale, scale, 1)
    if precision > 38:
        raise unparsable(
            f"The literal {text} has more than 38 digits.", "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION"
        )
    return literal(Decimal(f"{exact or abs(exact):f}"), T.DecimalType(precision, scale))


def _bad_interval(words: Sequence[str]) -> Exception:
    return unparsable(f"Cannot read the interval '{' '.join(words)}'.", "INVALID_INTERVAL_FORMAT")


def _amount_pattern(unit: str) -> str:
    return r"([0-9]{1,20}(?:\.[0-9]{1,9})?)" if unit == "second" else "([0-9]{1,20})"


def interval(words: Sequence[str]) -> Literal:
    """`words` are amount, unit, amount, unit and so on, or else text, unit, "to", unit."""
    if not words or len(words) % 2:
        raise _bad_interval(words)
    units = [word.lower().removesuffix("s") for word in words[1::2]]
    fields = {_UNITS[unit][0] if unit in _UNITS else "" for unit in units}
    family = next((f for f in (YEAR_MONTH_FIELDS, DAY_TIME_FIELDS) if fields <= set(f)), None)
    if family is None:
        raise _bad_interval(words)
    start, end = min(map(family.index, fields)), max(map(family.index, fields))
    terms = [(amount, [unit]) for amount, unit in zip(words[::2], units, strict=True)]
    if len(words) == 4 and words[2] == "to":
        if start == end or units != [family[start], family[end]]:
            raise _bad_interval(words)
        terms = [(words[0], list(family[start : end + 1]))]
    total = 0
    for text, names in terms:
        later = "".join(_LATER_FIELDS[name][0] + _amount_pattern(name) for name in names[1:])
        if not (match := re.fullmatch(f"([+-]{{0,2}}){_amount_pattern(names[0])}{later}", text)):
            raise _bad_interval(words)
        amounts = dict(zip(names, map(Decimal, match.groups()[1:]), strict=True))
        if any(amounts[name] >= _LATER_FIELDS[name][1] for name in names[1:]):
            raise _bad_interval(words)
        total += (-1) ** match[1].count("-") * sum(int(n * _UNITS[name][1]) for name, n in amounts.items())
    kind, bits = (T.YearMonthIntervalType, 31) if family == YEAR_MONTH_FIELDS else (T.DayTimeIntervalType, 63)
    if not -(2**bits) <= total < 2**bits:
        raise _bad_interval(words)
    return literal(total, kind(start, end))

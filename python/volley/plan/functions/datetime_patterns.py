"""Spark's datetime patterns, as the steps that src/functions/time follows to write or read text."""

import functools
import re
from typing import NamedTuple

from pyspark.sql.types import DataType

from volley.plan.context import Context
from volley.plan.errors import invalid, refused
from volley.plan.expressions import Expr, Literal
from volley.plan.functions.datetime_zones import session_zone, zone_folder
from volley.plan.functions.kernels import kernel
from volley.plan.types import BINARY, DATE, STRING, TIMESTAMP

_TOKEN = re.compile(r"'(?:[^']|'')*'|([A-Za-z])\1*|.", re.DOTALL)
_LONGEST_PATTERN = 1000
_ANY_WIDTH = 18
# How often each letter may be written.
_MOST = {"y": 6, "D": 3, "S": 9, "a": 1} | dict.fromkeys("dHkKhms", 2)
_MOST |= dict.fromkeys("MLQqE", 4) | dict.fromkeys("XxZ", 5)


class _Step(NamedTuple):
    letter: str
    least: int = 0
    most: int = 0  # 0 for what is not a run of digits
    reserved: int = 0


def _bad(pattern: str, why: str, condition: str = "INVALID_DATETIME_PATTERN.WITH_SUGGESTION") -> Exception:
    return invalid(condition, f"The datetime pattern '{pattern}' is invalid: {why}.")


def _field(pattern: str, letter: str, count: int, parsing: bool) -> _Step:
    if letter in "GFVzO" or (letter, count) == ("Z", 4):
        raise refused(f"'{letter * count}' in the datetime pattern '{pattern}'")
    if letter in "YWwuec":
        why = f"Spark no longer takes '{letter}', which counts by weeks"
        raise _bad(pattern, why, "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN")
    if count > _MOST.get(letter, 0):
        why = f"'{letter * count}' has no meaning"
        raise (
            _bad(pattern, why, "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION")
            if (letter in _MOST)
            else _bad(pattern, why)
        )
    if parsing and letter in "EQq":
        why = f"'{letter}' can be written, but not read"
        raise _bad(pattern, why, "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION")
    letter = {"L": "M", "q": "Q"}.get(letter, letter)
    match letter:
        case "y":
            return _Step("r", 2, 2) if count == 2 else _Step("y", count, _ANY_WIDTH)
        case "M" | "Q" if count > 2:
            return _Step("b" if letter == "M" else "q", count)
        case "Z":
            return _Step("X", 5) if count == 5 else _Step("x", 2)
        case "E" | "a" | "X" | "x":
            return _Step(letter, count)
        case "S":
            return _Step("S", 1, count)
    return _Step(letter, count, _ANY_WIDTH if count == 1 else 3 if letter == "D" else count)


def _reserve_digits(steps: list[_Step]) -> None:
    """In yyyyMMdd the year leaves four digits. As in Java, only fields of fixed width are left any."""
    first = None
    for index, step in enumerate(steps):
        if not step.most or (step.letter == "S" and step.most > 1):
            first = None
        elif first is not None and step.least == step.most:
            steps[first] = steps[first]._replace(reserved=min(steps[first].reserved + step.most, 255))
        else:
            if first is not None:
                steps[first] = steps[first]._replace(reserved=0)
            first = index


@functools.lru_cache(maxsize=256)
def _compile(pattern: str, parsing: bool) -> tuple[_Step, ...]:
    if len(pattern) > _LONGEST_PATTERN:
        raise refused(f"a datetime pattern of more than {_LONGEST_PATTERN} characters")
    steps: list[_Step] = []
    depth = 0
    for match in _TOKEN.finditer(pattern):
        token = match[0]
        depth += (token == "[") - (token == "]")
        if depth < 0 or token in ("'", "{", "}", "#"):
            raise _bad(pattern, f"{token} is out of place")
        if match[1]:
            steps.append(_field(pattern, match[1], len(token), parsing))
        elif token in ("[", "]"):
            steps += [_Step(token)] if parsing else []
        else:
            words = (token[1:-1].replace("''", "'") or "'") if token[0] == "'" else token
            steps += [_Step("'", byte) for byte in words.encode()]
    _reserve_digits(steps)
    return tuple(steps)


def _bytes(steps: tuple[_Step, ...]) -> bytes:
    return b"".join(bytes((ord(step.letter), *step[1:])) for step in steps)


def _packed(steps: tuple[_Step, ...]) -> Expr:
    return Literal(value=_bytes(steps), type=BINARY)


def _zone_for(context: Context, type_: DataType, zone: Expr | None = None) -> tuple[Expr, ...]:
    return (zone or session_zone(context), zone_folder()) if type_ == TIMESTAMP else ()


def formatted(context: Context, time: Expr, pattern: str, zone: Expr | None = None) -> Expr:
    """A date or a timestamp as text."""
    return kernel(
        "format_time", STRING, time, _packed(_compile(pattern, False)), *_zone_for(context, time.type, zone)
    )


def plain_text(context: Context, time: Expr) -> Expr:
    """As CAST writes it."""
    if time.type == DATE:
        return formatted(context, time, "yyyy-MM-dd")
    steps = (*_compile("yyyy-MM-dd HH:mm:ss", False), _Step("f"))
    return kernel("format_time", STRING, time, _packed(steps), *_zone_for(context, time.type))


def writing_steps(pattern: str) -> bytes:
    return _bytes(_compile(pattern, False))


def reading_steps(pattern: str) -> Expr:
    return _packed(_compile(pattern, True))


def parsed(context: Context, words: Expr, pattern: str, type_: DataType, *, trying: bool = False) -> Expr:
    """Text as a timestamp of either type."""
    steps = reading_steps(pattern)
    return kernel("parse_time", type_, words, steps, *_zone_for(context, type_), trying=trying)

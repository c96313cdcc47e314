"""Text, and binary values where Spark treats them alike."""

import dataclasses
from collections.abc import Callable

from pyspark.sql import types as T

from volley.plan.expressions import Expr, Literal
from volley.plan.functions.arrays import concatenated
from volley.plan.functions.coercion import define, expect, unify, with_defaults
from volley.plan.functions.kernels import kernel, kernel_name
from volley.plan.functions.literals import integer, literal
from volley.plan.functions.table import Invocation, call_label, function, invoke, sql, text
from volley.plan.functions.templates import raising, slots
from volley.plan.types import BINARY, BOOLEAN, INT, LONG, STRING

_LONGEST = integer(2**31 - 1)
_IS_ASCII = "strlen({0}) = length({0})"


# A character whose replacement is NUL is dropped.
_DROPPED = "list_filter(string_split({1}, ''), lambda c: translate(c, {1}, {2}) = chr(0))"
_TRANSLATE = (
    f"translate(CASE WHEN contains({{2}}, chr(0)) THEN translate({{0}}, array_to_string({_DROPPED}, ''), '') "
    "ELSE {0} END, {1}, {2})"
)


def _unless_ascii(template: str, other: str) -> str:
    return f"CASE WHEN {_IS_ASCII} THEN {template} ELSE {other}({{0}}) END"


def _helped(name: str, helper: Callable[[str], str]) -> str:
    return kernel_name(name, STRING, helper=helper)


# DuckDB maps one character to one, where Unicode has "ß" to "SS" and a final sigma.
define("upper ucase", [STRING], STRING, _unless_ascii("upper({0})", _helped("apply", str.upper)))
define("lower lcase", [STRING], STRING, _unless_ascii("lower({0})", _helped("apply", str.lower)))
define("initcap", [STRING], STRING, _helped("apply_to_words", str.capitalize) + "({0})")
define("ascii", [STRING], INT, "CASE WHEN {0} = '' THEN 0 ELSE unicode({0}) END")
define("chr char", [LONG], STRING, "CASE WHEN {0} < 0 THEN '' ELSE chr(CAST({0} % 256 AS INTEGER)) END")
define("space", [INT], STRING, "repeat(' ', {0})")
define("repeat", [STRING, INT], STRING, "repeat({0}, {1})")
define("replace", [STRING, STRING, STRING], STRING, "replace({0}, {1}, {2})", defaults=[""])
define("translate", [STRING, STRING, STRING], STRING, _TRANSLATE)
define("instr", [STRING, STRING], INT, "CAST(instr({0}, {1}) AS INTEGER)")
define("substring_index", [STRING, STRING, INT], STRING, "substring_index")
define("soundex", [STRING], STRING, "soundex")
define(
    "find_in_set",
    [STRING, STRING],
    INT,
    "CASE WHEN {0} || {1} IS NOT NULL THEN coalesce(list_position(string_split({1}, ','), {0}), 0) END",
)
define(
    "split_part",
    [STRING, STRING, INT],
    STRING,
    "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL "
    f"WHEN {{2}} = 0 THEN {raising('INVALID_INDEX_OF_ZERO', 'The parts of a text count from 1.')} "
    "WHEN {1} <> '' THEN split_part({0}, {1}, {2}) WHEN {2} IN (1, -1) THEN {0} ELSE '' END",
    nullable=True,
)


def _sequence(call: Invocation, index: int = 0) -> Expr:
    return expect(call, index, STRING, BINARY)


def _alike(call: Invocation, *indices: int) -> list[Expr]:
    """Binary if all of these arguments are, and otherwise text."""
    type_ = BINARY if all(call.args[index].type == BINARY for index in indices) else STRING
    return [expect(call, index, type_) for index in indices]


@function("length len char_length character_length octet_length bit_length", 1)
def _length(call: Invocation) -> Expr:
    value = _sequence(call)
    in_bytes = call.name.startswith(("octet", "bit"))
    measure = "octet_length" if value.type == BINARY else "strlen" if in_bytes else "length"
    return sql(f"CAST({measure}({{0}}){' * 8' if call.name == 'bit_length' else ''} AS INTEGER)", INT, value)


def _is_natural(arg: Expr) -> bool:
    return isinstance(arg, Literal) and arg.value is not None and arg.value >= 0


def _cut(value: Expr, position: Expr, length: Expr) -> Expr:
    if (
        value.type == STRING
        and _is_natural(length)
        and isinstance(position, Literal)
        and position.value is not None
    ):
        if position.value >= 0:
            return sql("substring({0}, {1}, {2})", STRING, value, integer(max(position.value, 1)), length)
        if isinstance(length, Literal) and length.value >= -position.value:
            return sql("right({0}, {1})", STRING, value, integer(-position.value))
    return kernel("substring", value.type, value, position, length)


@with_defaults("substring substr", 2, _LONGEST)
def _substring(call: Invocation) -> Expr:
    return _cut(_sequence(call), expect(call, 1, INT), expect(call, 2, INT))


@function("left", 2)
def _left(call: Invocation) -> Expr:
    return _cut(_sequence(call), integer(1), expect(call, 1, INT))


@function("right", 2)
def _right(call: Invocation) -> Expr:
    template = "right({0}, CASE WHEN {1} < 0 THEN 0 ELSE {1} END)"
    return sql(template, STRING, expect(call, 0, STRING), expect(call, 1, INT), nullable=True)


@with_defaults("overlay", 3, integer(-1))
def _overlay(call: Invocation) -> Expr:
    value, patch = _alike(call, 0, 1)
    position, length = expect(call, 2, INT), expect(call, 3, INT)
    patch_length = invoke(call.context, "length", patch)
    end = sql(
        "CAST({0} AS BIGINT) + CASE WHEN {1} < 0 THEN {2} ELSE {1} END", LONG, position, length, patch_length
    )
    before = _cut(value, integer(1), sql("CAST({0} AS BIGINT) - 1", LONG, position))
    return sql("{0} || {1} || {2}", value.type, before, patch, _cut(value, end, _LONGEST))


def _filled(call: Invocation) -> Invocation:
    filler = literal(b"\0", BINARY) if call.args[0].type == BINARY else text(" ")
    return dataclasses.replace(call, args=(*call.args, filler)[:3])


@function("lpad rpad", 2, 3, label=lambda call: call_label(_filled(call)))
def _pad(call: Invocation) -> Expr:
    value, filler = _alike(_filled(call), 0, 2)
    length = expect(call, 1, INT)
    if value.type == STRING and _is_natural(length) and isinstance(filler, Literal) and filler.value:
        return sql(f"{call.name}({{0}}, {{1}}, {{2}})", STRING, value, length, filler)
    return kernel("pad", value.type, value, length, filler, literal(call.name == "lpad", BOOLEAN))


def _trim_label(call: Invocation) -> str:
    if len(call.args) == 1:
        return call_label(call)
    side = {"trim": "BOTH", "ltrim": "LEADING", "rtrim": "TRAILING"}[call.name]
    return f"TRIM({side} {call.args[0].name} FROM {call.args[1].name})"


@function("btrim", 1, 2)
@function("trim ltrim rtrim", 1, 2, label=_trim_label)
def _trim(call: Invocation) -> Expr:
    args = [expect(call, index, STRING) for index in range(len(call.args))]
    value, characters = (
        (args[0], text(" ")) if len(args) == 1 else args if call.name == "btrim" else args[::-1]
    )
    return sql(f"{call.name.removeprefix('b')}({{0}}, {{1}})", STRING, value, characters)


@with_defaults("locate position", 2, integer(1))
def _locate(call: Invocation) -> Expr:
    part, value, start = expect(call, 0, STRING), expect(call, 1, STRING), expect(call, 2, INT)
    if start == integer(1):
        return invoke(call.context, "instr", value, part)
    found = kernel("locate", INT, part, value, start)
    nullable = part.nullable or value.nullable
    return sql("CASE WHEN {0} IS NULL THEN 0 ELSE {1} END", INT, start, found, nullable=nullable)


@function("startswith endswith contains", 2)
def _has_part(call: Invocation) -> Expr:
    value, part = _alike(call, 0, 1)
    if value.type == BINARY:
        value, part = (
            sql(r"regexp_replace(hex({0}), '..', '\0 ', 'g')", STRING, arg) for arg in (value, part)
        )
    return sql(f"{call.name.replace('swith', 's_with')}({{0}}, {{1}})", BOOLEAN, value, part)


@function("levenshtein", 2, 3)
def _levenshtein(call: Invocation) -> Expr:
    distance = kernel("levenshtein", INT, expect(call, 0, STRING), expect(call, 1, STRING))
    if len(call.args) == 2:
        return distance
    return sql(
        "CASE WHEN {0} > {1} THEN -1 WHEN {0} <= {1} THEN {0} END", INT, distance, expect(call, 2, INT)
    )


@function("reverse", 1)
def _reverse(call: Invocation) -> Expr:
    if isinstance(call.args[0].type, T.ArrayType):
        return sql("{0}[:-:-1]", call.args[0].type, *call.args)
    return kernel("reverse", STRING, expect(call, 0, STRING))


@function("concat", 0, None)
def _concat(call: Invocation) -> Expr:
    if not call.args:
        return text("")
    if not any(isinstance(arg.type, T.ArrayType) for arg in call.args):
        args = _alike(call, *range(len(call.args)))
        return sql(slots(len(args), separator=" || "), args[0].type, *args)
    for index, arg in enumerate(call.args):
        if not isinstance(arg.type, T.ArrayType):
            raise call.mismatch(index, "an array, like the others")
    return concatenated(unify(call.context, call.args))


@function("concat_ws", 1, None)
def _concat_ws(call: Invocation) -> Expr:
    separator = expect(call, 0, STRING)
    parts = [
        expect(call, index, T.ArrayType(STRING) if isinstance(arg.type, T.ArrayType) else STRING)
        for index, arg in enumerate(call.args[1:], 1)
    ]
    # An array is joined first, and is left out if it has no text.
    joined = "list_reduce(nullif(list_filter({1}, lambda x: x IS NOT NULL), []), lambda x, y: x || {0} || y)"
    parts = [part if part.type == STRING else sql(joined, STRING, separator, part) for part in parts] or [
        text("")
    ]
    return sql(f"concat_ws({slots(len(parts) + 1)})", STRING, separator, *parts, nullable=separator.nullable)


@function("elt", 2, None)
def _elt(call: Invocation) -> Expr:
    choices = _alike(call, *range(1, len(call.args)))
    branches = " ".join(f"WHEN {{0}} = {i} THEN {{{i}}}" for i in range(1, len(call.args)))
    error = raising("INVALID_ARRAY_INDEX", "elt has no choice number ", "{0}", ".")
    template = f"CASE {branches} WHEN {{0}} IS NOT NULL THEN {error} END"
    return sql(template, choices[0].type, expect(call, 0, INT), *choices, nullable=True)

"""Numbers and other values as text, by Java's format strings."""

import re

from pyspark.sql import types as T

from volley.plan.errors import refused
from volley.plan.expressions import Expr
from volley.plan.functions.casts import NESTED, TEMPORAL, cast
from volley.plan.functions.coercion import expect, expect_number
from volley.plan.functions.kernels import kernel
from volley.plan.functions.literals import integer, literal, null
from volley.plan.functions.numbers import FLOATING, bits
from volley.plan.functions.table import Invocation, failure, function, invoke, limit, sql, text
from volley.plan.functions.templates import slots, unless_null
from volley.plan.types import BINARY, BOOLEAN, INT, NULL, STRING, quoted

_SPECIFIER = re.compile(r"%(?:([1-9][0-9]*)\$)?([-+ 0,(#<]*)([0-9]{1,6})?(?:\.([0-9]{1,6}))?(.?)", re.DOTALL)
_FLAGS = {"s": "-", "b": "-", "d": "-+ 0,(", "f": "-+ 0,(", "e": "-+ 0(", "x": "-0", "o": "-0"}


def _digits(number: Expr) -> Expr:
    wide = "CAST({0} AS DOUBLE)" if isinstance(number.type, FLOATING) else "{0}"
    return sql(f"CAST({wide} AS VARCHAR)", STRING, number)


@function("format_number", 2)
def _format_number(call: Invocation) -> Expr:
    if not isinstance(call.args[0].type, T.NumericType | T.NullType):
        raise call.mismatch(0, "a number")
    if call.args[1].type not in (INT, STRING, NULL):
        raise call.mismatch(1, '"INT" or "STRING"')
    number, form = expect_number(call, 0), expect(call, 1, INT, STRING)
    layout = [integer(1), integer(3), form, form]
    if form.type == STRING:
        pattern = call.constant(1)
        if pattern is None:
            return null(STRING)
        match = re.fullmatch(r"(?=[#0])((?:#,?)*(?:0,?)*)(?<!,)(?:\.(?=.)(0*)(#*))?", pattern or "#,##0")
        if not match:
            raise refused(f"the pattern '{pattern}' of format_number")
        whole, required, optional = match.groups("")
        least_whole = whole.count("0") or int("0" not in pattern and bool(optional))
        group = len(whole.rpartition(",")[2]) if "," in whole else 0
        layout = [integer(n) for n in (least_whole, group, len(required), len(required + optional))]
    of_double = literal(isinstance(number.type, FLOATING), BOOLEAN)
    return kernel("format_number", STRING, _digits(number), of_double, *layout, nullable=True)


def _converted(
    call: Invocation, value: Expr, letter: str, flags: str, width: int, precision: int | None
) -> Expr:
    """Null where `value` is."""
    type_ = value.type
    if letter == "b":
        return sql(
            f"CAST({'coalesce({0}, false)' if type_ == BOOLEAN else '{0} IS NOT NULL'} AS VARCHAR)",
            STRING,
            value,
        )
    if letter == "s" or type_ == NULL:
        if isinstance(type_, (*NESTED, *TEMPORAL)) or type_ == BINARY:
            raise refused(
                f"formatting a value of the type {quoted(type_)} with %s; cast it to a string first"
            )
        return cast(call.context, value, STRING)
    if not isinstance(type_, FLOATING if letter in "fe" else T.IntegralType):
        message = f"%{letter} cannot format a value of the type {quoted(type_)}."
        return unless_null(value, failure("INVALID_PARAMETER_VALUE.PATTERN", message, STRING))
    zeroes = width if "0" in flags else 0
    if letter in "xo":
        digits = (
            f"printf('%0{zeroes}{letter}', CAST(CAST({{0}} AS HUGEINT) & {2 ** bits(type_) - 1} AS UBIGINT))"
        )
        return sql(digits, STRING, value)
    fraction = 0 if letter == "d" else 6 if precision is None else precision
    return kernel(
        "format_digits", STRING, _digits(value), text(flags + letter), integer(fraction), integer(zeroes)
    )


def _formatted(call: Invocation, value: Expr, specifier: re.Match[str]) -> Expr:
    _, flags, width_text, precision_text, conversion = specifier.groups("")
    letter, width = conversion.lower(), int(width_text or 0)
    precision = int(precision_text) if precision_text else None
    known = letter in _FLAGS and conversion not in "DFO" and set(flags) <= set(_FLAGS[letter])
    if not known or (precision is not None and letter in "dxo") or (not width and set(flags) & set("-0")):
        raise refused(f"'{specifier[0]}' in a format string")
    result = _converted(call, value, letter, flags, width, precision)
    if precision is not None and letter in "sb":
        result = sql("left({0}, {1})", STRING, result, integer(precision))
    result = sql("coalesce({0}, {1})", STRING, result, text("null"[:precision]))
    if conversion.isupper():
        result = invoke(call.context, "upper", result)
    if width:
        spaces = f"repeat(' ', {width} - length({{0}}))"
        result = sql(f"{{0}} || {spaces}" if "-" in flags else f"{spaces} || {{0}}", STRING, result)
    return result


@function("format_string printf", 1, None)
def _format_string(call: Invocation) -> Expr:
    form = call.constant(0)
    if not isinstance(form, str):
        return sql("{0}", STRING, expect(call, 0, STRING))
    pieces: list[Expr] = []
    done = used = 0
    for specifier in _SPECIFIER.finditer(form):
        pieces.append(text(form[done : specifier.start()]))
        done = specifier.end()
        if specifier[0] in ("%%", "%n"):
            pieces.append(text("%" if specifier[0] == "%%" else "\n"))
            continue
        used += not specifier[1]
        index = int(specifier[1] or used)
        if index < len(call.args):
            pieces.append(_formatted(call, call.args[index], specifier))
        else:
            pieces.append(
                failure("INVALID_PARAMETER_VALUE.PATTERN", f"'{specifier[0]}' has no argument.", STRING)
            )
    pieces.append(text(form[done:]))
    return sql(f"concat({slots(len(pieces))})", STRING, *pieces, nullable=call.args[0].nullable)


limit("format_number", "A pattern is a constant made of `#`, `0`, `,` and `.` only.")
limit(
    "format_string printf",
    "The format is a constant, with `%s`, `%b`, `%d`, `%x`, `%o`, `%f`, `%e`, `%n` and `%%`. Cast dates, "
    "binary and nested values to strings first.",
)

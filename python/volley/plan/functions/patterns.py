"""LIKE and regular expressions."""

import re
from collections.abc import Callable

from pyspark.sql import types as T

from volley.errors import DataError
from volley.plan.errors import invalid, refused
from volley.plan.expressions import Apply, Expr, Literal
from volley.plan.functions.coercion import expect, with_defaults
from volley.plan.functions.java_regex import LINE_END, Translation, for_pcre, translate
from volley.plan.functions.kernels import kernel
from volley.plan.functions.literals import integer
from volley.plan.functions.table import Invocation, function, invoke, limit, sql, text
from volley.plan.functions.templates import unless_null
from volley.plan.types import BOOLEAN, INT, STRING

_PARTS = T.ArrayType(STRING, False)


def _like_label(call: Invocation) -> str:
    value, pattern, *escape = (arg.name for arg in call.args)
    if call.name == "ilike":
        return f"ilike({value}, {pattern})"
    return f"{value} LIKE {pattern}" + "".join(f" ESCAPE '{mark}'" for mark in escape if mark != "\\")


@function("like ilike", 2, 3, label=_like_label)
def _like(call: Invocation) -> Expr:
    value, pattern = expect(call, 0, STRING), expect(call, 1, STRING)
    escape = call.constant(2) if len(call.args) == 3 else "\\"
    if not isinstance(escape, str) or len(escape) != 1:
        raise invalid("INVALID_ESCAPE_CHAR", f"The escape of LIKE must be one character, but is {escape!r}.")
    if escape in "%_":
        raise refused(f"{escape!r} as the escape of LIKE")
    if call.name == "ilike":
        value, pattern = (invoke(call.context, "lower", arg) for arg in (value, pattern))
    written = _known(call.args[1])
    is_plain = isinstance(written, str) and escape not in written.lower() + written
    # With _ in a pattern, DuckDB's time grows by a power of the text's length for each %.
    if is_plain and ("_" not in str(written) or str(written).rstrip("%").count("%") < 2):
        return sql("{0} LIKE {1}", BOOLEAN, value, pattern)
    return kernel("like", BOOLEAN, value, pattern, text(escape))


def _translation(call: Invocation) -> Translation | None:
    """None for a pattern that is not known yet, or is malformed: Spark fails only the rows that meet it."""
    pattern = call.args[1]
    try:
        return (
            translate(pattern.value)
            if isinstance(pattern, Literal) and isinstance(pattern.value, str)
            else None
        )
    except DataError:
        return None


def _matching(call: Invocation, name: str, type_: T.DataType, *more: Expr) -> Expr:
    value, pattern = expect(call, 0, STRING), expect(call, 1, STRING)
    if known := _translation(call):
        return kernel(name, type_, value, text(known.pcre), *more)
    return kernel(
        name, type_, value, unless_null(value, kernel("apply", STRING, pattern, helper=for_pcre)), *more
    )


def _in_re2(
    call: Invocation, general: Expr, suits: Callable[[Translation], bool], template: str, *more: Expr
) -> Expr:
    """RE2 runs on all threads, in linear time, so it does whatever it can do exactly."""
    known = _translation(call)
    if known is None or known.re2 is None or not suits(known):
        return general
    args = [expect(call, 0, STRING), text(known.re2), *more]
    if known.has_end_anchor:
        # One template for both, so that nested calls do not double the text.
        assert isinstance(general, Apply)
        other = general.template.format("{0}", *(f"{{{len(args) + i}}}" for i in range(1, len(general.args))))
        template = f"CASE WHEN regexp_matches({{0}}, {{{len(args)}}}) THEN {other} ELSE {template} END"
        args += [text(f"{LINE_END}$"), *general.args[1:]]
    return sql(template, general.type, *args, nullable=general.nullable)


def _known(arg: Expr) -> object:
    return arg.value if isinstance(arg, Literal) else None


@function(
    "rlike regexp regexp_like",
    2,
    label=lambda call: f"{call.name.upper()}({call.args[0].name}, {call.args[1].name})",
)
def _rlike(call: Invocation) -> Expr:
    general = _matching(call, "regex_position", BOOLEAN)
    return _in_re2(call, general, lambda _: True, "regexp_matches({0}, {1})")


@with_defaults("regexp_extract", 2, integer(1))
def _extract(call: Invocation) -> Expr:
    group = expect(call, 2, INT)
    general = _matching(call, "regex_extract", STRING, group)

    def suits(known: Translation) -> bool:
        return _known(group) in range(min(known.n_groups, 9) + 1)

    return _in_re2(call, general, suits, "regexp_extract({0}, {1}, {2})", group)


@with_defaults("regexp_extract_all", 2, integer(1))
def _extract_all(call: Invocation) -> Expr:
    return _matching(call, "regex_extract", T.ArrayType(STRING), expect(call, 2, INT))


@function("regexp_substr", 2)
def _substr(call: Invocation) -> Expr:
    found = invoke(call.context, "regexp_extract", *call.args, integer(0))
    return sql("nullif({0}, '')", STRING, found, nullable=True)


@function("regexp_count", 2)
def _count(call: Invocation) -> Expr:
    return _matching(call, "regex_count", INT)


@with_defaults("regexp_instr", 2, integer(0))
def _instr(call: Invocation) -> Expr:
    return _matching(call, "regex_position", INT, expect(call, 2, INT))


@with_defaults("regexp_replace", 3, integer(1))
def _replace(call: Invocation) -> Expr:
    position = expect(call, 3, INT)
    start = call.constant(3)
    if isinstance(start, int) and start < 1:
        raise invalid(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", f"The position must be positive, but is {start}."
        )
    replacement = expect(call, 2, STRING)
    general = _matching(call, "regex_replace", STRING, replacement, position)
    written = _known(replacement)
    if start != 1 or not isinstance(written, str):
        return general

    def suits(known: Translation) -> bool:
        plain = rf"(?:[^\\$]|\\.|\$[0-{min(known.n_groups, 9)}](?![0-9]))*"
        return not known.may_be_empty and re.fullmatch(plain, written) is not None

    rewritten = re.sub(r"\\(.)|\$(.)", lambda m: f"\\{m[2]}" if m[2] else m[1].replace("\\", r"\\"), written)
    return _in_re2(call, general, suits, "regexp_replace({0}, {1}, {2}, 'g')", text(rewritten))


@with_defaults("split", 2, integer(-1))
def _split(call: Invocation) -> Expr:
    limit = expect(call, 2, INT)
    general = _matching(call, "regex_split", _PARTS, limit)
    pattern, most = _known(call.args[1]), _known(limit)
    if not isinstance(pattern, str) or not isinstance(most, int) or most > 0:
        return general
    if re.fullmatch(r"(?:[^\\.^$|?*+()\[{]|\\[^a-zA-Z0-9])+", pattern):
        delimiter = text(re.sub(r"\\(.)", r"\1", pattern, flags=re.DOTALL))
        return sql("string_split({0}, {1})", _PARTS, expect(call, 0, STRING), delimiter)

    def suits(known: Translation) -> bool:
        return not known.may_be_empty and not known.has_start_anchor

    return _in_re2(call, general, suits, "string_split_regex({0}, {1})")


limit("like ilike", "The escape is one character other than `%` and `_`.")
limit(
    "rlike regexp regexp_like regexp_count regexp_extract regexp_extract_all regexp_instr "
    "regexp_replace regexp_substr split",
    "Patterns are Java's. Refused: flags other than `i`, `m` and `s`; a look-behind of varying length; "
    "`\\G`, `\\X` and `\\N`; properties other than POSIX classes and general categories. "
    "A group that prefers to match nothing, such as `(|a)` or `(a*?)`, cannot take a count. An empty match "
    "never splits an emoji in two, as it does in Spark.",
)

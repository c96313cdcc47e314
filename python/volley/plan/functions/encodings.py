"""Between text and bytes."""

import codecs

from pyspark.sql import types as T

from volley.plan.expressions import Expr
from volley.plan.functions.coercion import define, expect
from volley.plan.functions.kernels import kernel
from volley.plan.functions.table import Invocation, failure, function, invoke, limit, sql, text
from volley.plan.functions.templates import unless_null
from volley.plan.types import BINARY, LONG, STRING

_CHARSETS = ("us-ascii", "iso-8859-1", "utf-8", "utf-16", "utf-16be", "utf-16le", "utf-32")

# Spark breaks lines as MIME does.
_IN_LINES = r"regexp_replace(to_base64({0}), '.{{76}}', '\0' || chr(13) || chr(10), 'g')"
define(
    "base64",
    [BINARY],
    STRING,
    f"CASE WHEN octet_length({{0}}) > 57 THEN rtrim({_IN_LINES}, chr(13) || chr(10)) "
    "ELSE to_base64({0}) END",
)
define("unbase64", [STRING], BINARY, "unbase64")
define(
    "unhex",
    [STRING],
    BINARY,
    "unhex(CASE WHEN regexp_full_match({0}, '[0-9a-fA-F]*') THEN {0} END)",
    nullable=True,
)
define(
    "url_encode",
    [STRING],
    STRING,
    "replace(replace(replace(url_encode({0}), '%20', '+'), '%2A', '*'), '~', '%7E')",
    nullable=True,
)


@function("hex", 1)
def _hex(call: Invocation) -> Expr:
    return sql("hex({0})", STRING, expect(call, 0, LONG, BINARY, STRING))


@function("url_decode try_url_decode", 1)
def _url_decode(call: Invocation) -> Expr:
    decoded = kernel("url_decode", BINARY, expect(call, 0, STRING), trying=call.name.startswith("try"))
    return kernel(
        "apply", STRING, decoded, text("utf-8"), text("replace"), helper=bytes.decode, nullable=True
    )


def _recoded(call: Invocation, value: Expr, to: T.DataType) -> Expr:
    charset = str(call.constant(1)).lower()
    if charset not in _CHARSETS:
        message = f"The charset must be one of {', '.join(_CHARSETS)}, but is {charset}."
        result = unless_null(value, failure("INVALID_PARAMETER_VALUE.CHARSET", message, to))
    elif charset not in ("utf-16", "utf-32"):
        result = kernel(
            "apply", to, value, text(charset), helper=codecs.encode if to == BINARY else codecs.decode
        )
    elif to == BINARY:
        # Java writes these two with the most significant byte first, and marks only UTF-16 as such.
        if charset == "utf-16":
            value = sql("CASE WHEN {0} = '' THEN '' ELSE chr(65279) || {0} END", STRING, value)
        result = kernel("apply", to, value, text(f"{charset}be"), helper=codecs.encode)
    else:
        marks = "FEFF|FFFE" if charset == "utf-16" else "0000FEFF|FFFE0000"
        template = (
            f"CASE WHEN regexp_matches(hex({{0}}), '^({marks})') THEN '{charset}' ELSE '{charset}be' END"
        )
        result = kernel("apply", to, value, sql(template, STRING, value), helper=codecs.decode)
    return sql("{0}", to, result, nullable=True)


@function("encode", 2)
def _encode(call: Invocation) -> Expr:
    return _recoded(call, expect(call, 0, STRING), BINARY)


@function("decode", 2, None)
def _decode(call: Invocation) -> Expr:
    if len(call.args) == 2:
        return _recoded(call, expect(call, 0, BINARY), STRING)
    value, *choices = call.args
    for index in range(0, len(choices) - 1, 2):
        choices[index] = invoke(call.context, "<=>", value, choices[index])
    return invoke(call.context, "when", *choices)


limit("encode decode", "The charset is a constant.")

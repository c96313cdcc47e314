"""Values as JSON text."""

from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import types as T

from volley.plan.context import Context
from volley.plan.errors import invalid, refused
from volley.plan.expressions import Expr
from volley.plan.functions.casts import INTERVALS, NESTED, cast
from volley.plan.functions.datetime_patterns import formatted
from volley.plan.functions.json_reading import TIME_OPTIONS, options_in
from volley.plan.functions.maps import entries_of
from volley.plan.functions.numbers import FLOATING
from volley.plan.functions.table import Invocation, function, limit, sql, text
from volley.plan.functions.templates import fields_of, slots, transformed, unless_null
from volley.plan.types import DATE, STRING, TIMESTAMP, TIMESTAMP_NTZ, quoted

TIME_PATTERNS = {
    DATE: ("dateformat", "yyyy-MM-dd"),
    TIMESTAMP: ("timestampformat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXXXX"),
    TIMESTAMP_NTZ: ("timestampntzformat", "yyyy-MM-dd'T'HH:mm:ss.SSS"),
}


def _quoted(words: Expr) -> Expr:
    return sql("CAST(to_json({0}) AS VARCHAR)", STRING, words)


def _joined(opening: str, parts: Expr, closing: str) -> Expr:
    return sql("{1} || array_to_string({0}, ',') || {2}", STRING, parts, text(opening), text(closing))


def _decimal(value: Expr, plain: Expr, scale: int) -> Expr:
    """Java writes one that is under a millionth with an exponent."""
    if scale <= 6:
        return plain
    digits = "coalesce(nullif(ltrim({1}, '-0.'), ''), '0')"
    mantissa = f"rtrim(left({digits}, 1) || '.' || substr({digits}, 2), '.')"
    small = (
        f"CASE WHEN {{0}} < 0 THEN '-' ELSE '' END || {mantissa} || 'E' || (length({digits}) - {scale + 1})"
    )
    return sql(
        f"CASE WHEN regexp_matches({{1}}, '^-?0[.]000000') THEN {small} ELSE {{1}} END", STRING, value, plain
    )


@dataclass(frozen=True)
class _Writer:
    context: Context
    options: Mapping[str, str]

    def write(self, value: Expr) -> Expr:
        """Null stays null."""
        match value.type:
            case T.StructType():
                members = [
                    self._member(*field) for field in zip(value.type.names, fields_of(value), strict=True)
                ]
                template = f"'{{{{' || concat_ws(',', {slots(len(members))}) || '}}}}'"
                return unless_null(value, sql(template, STRING, *members, nullable=False))
            case T.ArrayType():
                return _joined("[", transformed(value, self._or_null), "]")
            case T.MapType():
                return _joined("{", transformed(entries_of(value), self._entry), "}")
            case T.BinaryType():
                return _quoted(sql("base64({0})", STRING, value))
            case T.DateType() | T.TimestampType() | T.TimestampNTZType():
                zone = text(self.options.get("timezone", self.context.time_zone))
                return _quoted(
                    formatted(self.context, value, self.options.get(*TIME_PATTERNS[value.type]), zone)
                )
        plain = cast(self.context, value, STRING)
        if isinstance(value.type, FLOATING):
            return sql("CASE WHEN isfinite({0}) THEN {1} ELSE '\"' || {1} || '\"' END", STRING, value, plain)
        if isinstance(value.type, T.DecimalType):
            return _decimal(value, plain, value.type.scale)
        return _quoted(plain) if isinstance(value.type, (T.StringType, *INTERVALS)) else plain

    def _or_null(self, value: Expr) -> Expr:
        return sql("coalesce({0}, 'null')", STRING, self.write(value), nullable=False)

    def _member(self, name: str, value: Expr) -> Expr:
        keeps_null = self.options.get("ignorenullfields", "true").lower() == "false"
        written = self._or_null(value) if keeps_null else self.write(value)
        return sql("{0} || ':' || {1}", STRING, _quoted(text(name)), written)

    def _entry(self, entry: Expr) -> Expr:
        key, value = fields_of(entry)
        if not isinstance(key.type, T.StringType | T.NumericType | T.BooleanType | T.NullType):
            raise refused(f"to_json of a map whose keys are {quoted(key.type)}")
        return sql(
            "{0} || ':' || {1}", STRING, _quoted(cast(self.context, key, STRING)), self._or_null(value)
        )


def write_json(context: Context, value: Expr, options: Mapping[str, str]) -> Expr:
    return _Writer(context, options).write(value)


@function("to_json", 1, 2, label="to_json({0})")
def _to_json(call: Invocation) -> Expr:
    value = call.args[0]
    if not isinstance(value.type, NESTED):
        message = f"`to_json` writes a struct, an array or a map, not {quoted(value.type)}."
        raise invalid("DATATYPE_MISMATCH.INVALID_JSON_SCHEMA", message)
    options = options_in(call, 1, (*TIME_OPTIONS, "ignorenullfields"))
    return sql("{0}", STRING, write_json(call.context, value, options), nullable=True)


limit(
    "to_json",
    "It takes the options `ignoreNullFields`, `timeZone` and the three formats of dates and times. A "
    "map's keys must be strings, numbers or booleans.",
)

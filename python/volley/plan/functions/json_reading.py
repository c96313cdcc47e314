"""Reading JSON text."""

import json
import re
import struct
from collections.abc import Collection, Mapping

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from volley.files.json_schema import settled, type_of
from volley.plan.context import Context
from volley.plan.errors import invalid, refused
from volley.plan.expressions import Expr, Literal
from volley.plan.functions.casts import NESTED
from volley.plan.functions.coercion import define, expect
from volley.plan.functions.datetime_patterns import reading_steps
from volley.plan.functions.datetime_zones import zone_folder
from volley.plan.functions.generators import rows_of
from volley.plan.functions.kernels import kernel
from volley.plan.functions.nested import make_array, make_struct
from volley.plan.functions.numbers import bits
from volley.plan.functions.table import Invocation, function, limit, sql, text
from volley.plan.functions.templates import fields_of, raising, unless_null
from volley.plan.sql.types import parse_type
from volley.plan.types import BINARY, BOOLEAN, INT, STRING, from_arrow, inner_types, quoted, to_duckdb

TIME_OPTIONS = ("dateformat", "timestampformat", "timestampntzformat", "timezone")
# What src/functions/json/conform.c calls each type.
_KINDS: dict[type[DataType], bytes] = {
    T.NullType: b"n",
    T.BooleanType: b"b",
    T.FloatType: b"f",
    T.DoubleType: b"g",
    T.DecimalType: b"d",
    T.StringType: b"s",
    T.DateType: b"D",
    T.TimestampType: b"T",
    T.TimestampNTZType: b"W",
    T.ArrayType: b"[",
    T.MapType: b"m",
    T.StructType: b"{",
} | dict.fromkeys((T.ByteType, T.ShortType, T.IntegerType, T.LongType), b"i")

define("get_json_object", [STRING, STRING], STRING, "get_json_object", nullable=True)
define("json_object_keys", [STRING], T.ArrayType(STRING), "json_object_keys", nullable=True)
define("json_array_length", [STRING], INT, "json_array_length", nullable=True)


@function("json_tuple", 2, None)
def _tuple(call: Invocation) -> Expr:
    if any(arg.type != STRING for arg in call.args):
        raise invalid("DATATYPE_MISMATCH.NON_STRING_TYPE", "All arguments of `json_tuple` must be strings.")
    document, *names = call.args
    members = [kernel("json_member", STRING, document, name, nullable=True) for name in names]
    return rows_of(make_array([make_struct([f"c{i}" for i in range(len(members))], members)]))


def options_in(call: Invocation, index: int, known: Collection[str]) -> dict[str, str]:
    """A constant map, with its keys in lower case."""
    if index >= len(call.args):
        return {}
    type_ = call.args[index].type
    if not isinstance(type_, T.MapType):
        raise invalid("INVALID_OPTIONS.NON_MAP_FUNCTION", f"The options of `{call.name}` must be a map.")
    options = dict(call.constant(index) or ())
    if options and inner_types(type_) != [STRING, STRING]:
        raise invalid("INVALID_OPTIONS.NON_STRING_TYPE", f"The options of `{call.name}` must be strings.")
    if unknown := [key for key in options if key.lower() not in known]:
        raise refused(f"the option {unknown[0]} of {call.name}")
    return {key.lower(): value for key, value in options.items()}


def _all_nullable(type_: DataType) -> DataType:
    match type_:
        case T.ArrayType():
            return T.ArrayType(_all_nullable(type_.elementType))
        case T.MapType() if type_.keyType != STRING:
            message = f"The keys of a JSON object are strings, so it cannot be {quoted(type_)}."
            raise invalid("DATATYPE_MISMATCH.INVALID_JSON_MAP_KEY_TYPE", message)
        case T.MapType():
            return T.MapType(STRING, _all_nullable(type_.valueType))
        case T.StructType():
            return T.StructType(
                [T.StructField(f.name, _all_nullable(f.dataType), True, f.metadata) for f in type_]
            )
    return type_


def _layout(root: DataType, as_written: bool) -> list[Expr]:
    """The shapes and the names of fields, as conform.c reads them."""
    shapes, names = bytearray(), bytearray()
    queue = [(b"", 0, root)]
    for name, number, type_ in queue:  # it grows, so that the parts of a type lie together
        if type(type_) not in _KINDS:
            raise refused(f"reading {quoted(type_)} from JSON")
        if isinstance(type_, T.StructType):
            parts = sorted((field.name.encode(), i, field.dataType) for i, field in enumerate(type_))
        else:
            parts = [(b"", 0, inner) for inner in inner_types(type_)[-1:]]
        kind = b"S" if as_written and type_ == STRING else _KINDS[type(type_)]
        digits = (bits(type_) if kind == b"i" else getattr(type_, "precision", 0), getattr(type_, "scale", 0))
        shapes += struct.pack("=cBBx5I", kind, *digits, len(queue), len(parts), number, len(names), len(name))
        names += name
        queue += parts
    return [Literal(value=bytes(part), type=BINARY) for part in (shapes, names)]


def read_json(
    context: Context, document: Expr, type_: DataType, options: Mapping[str, str], *, as_written: bool = False
) -> Expr:
    """A struct of `value`, with nulls for what did not fit, and `malformed`. Blank text gives null.

    `options` are TIME_OPTIONS. If `as_written`, a number or object that is read as a string keeps its own
    text, as it does in a file.
    """
    layout = _layout(type_, as_written)
    zone = text(options.get("timezone", context.time_zone))
    patterns = [reading_steps(options.get(key, "")) for key in TIME_OPTIONS[:3]]
    conformed = kernel("conform_json", STRING, document, *layout, zone, zone_folder(), *patterns, trying=True)
    result = T.StructType([T.StructField("value", _all_nullable(type_)), T.StructField("malformed", BOOLEAN)])
    return sql(f"from_json({{0}}, '\"{to_duckdb(result)}\"')", result, conformed, nullable=True)


def _schema(call: Invocation) -> DataType:
    words = call.constant(1)
    if call.args[1].type != STRING or words is None:
        raise invalid(
            "INVALID_SCHEMA.NON_STRING_LITERAL", "The schema of `from_json` must be a constant string."
        )
    if words.lstrip().startswith("{"):
        wrapped = {"name": "", "type": json.loads(words), "nullable": True, "metadata": {}}
        type_ = T.StructField.fromJson(wrapped).dataType
    else:
        type_ = parse_type(words)
    if not isinstance(type_, NESTED):
        message = f"`from_json` reads a struct, an array or a map, not {quoted(type_)}."
        raise invalid("DATATYPE_MISMATCH.INVALID_JSON_SCHEMA", message)
    return type_


@function("from_json", 2, 3, label=None)
def _from_json(call: Invocation) -> Expr:
    options = options_in(call, 2, (*TIME_OPTIONS, "mode", "columnnameofcorruptrecord", "multiline"))
    document, type_, mode = expect(call, 0, STRING), _schema(call), options.get("mode", "PERMISSIVE").upper()
    if mode not in ("PERMISSIVE", "FAILFAST"):
        raise invalid(
            "PARSE_MODE_UNSUPPORTED", f"The mode of `from_json` is PERMISSIVE or FAILFAST, not {mode}."
        )

    def kept(read: Expr) -> Expr:
        value, malformed = fields_of(read)
        if mode == "FAILFAST":
            error = raising(
                "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", "This does not fit the schema: ", "{2}"
            )
            return sql(f"CASE WHEN {{1}} THEN {error} ELSE {{0}} END", value.type, value, malformed, document)
        corrupt = options.get("columnnameofcorruptrecord", "_corrupt_record")
        if not isinstance(type_, T.StructType) or corrupt not in type_.names:
            return value
        if type_[corrupt].dataType != STRING:
            raise invalid("INVALID_CORRUPT_RECORD_TYPE", f"The field {corrupt} must be a string.")
        fields = fields_of(value)
        fields[type_.names.index(corrupt)] = sql("CASE WHEN {0} THEN {1} END", STRING, malformed, document)
        return unless_null(value, make_struct(type_.names, fields))

    result = kept(read_json(call.context, document, type_, options))
    return result.named("entries" if isinstance(type_, T.MapType) else f"from_json({document.name})")


def _spelled(type_: DataType) -> str:
    if isinstance(type_, T.ArrayType):
        return f"ARRAY<{_spelled(type_.elementType)}>"
    if not isinstance(type_, T.StructType):
        return type_.simpleString().upper()
    names = (
        n if re.fullmatch(r"[A-Za-z_]\w*", n, re.ASCII) else f"`{n.replace('`', '``')}`" for n in type_.names
    )
    fields = (f"{name}: {_spelled(inner)}" for name, inner in zip(names, inner_types(type_), strict=True))
    return f"STRUCT<{', '.join(fields)}>"


@function("schema_of_json", 1, 2, label="schema_of_json({0})")
def _schema_of(call: Invocation) -> Expr:
    options_in(call, 1, ())
    if call.args[0].type != STRING or (example := call.constant(0)) is None:
        raise call.mismatch(0, "a string")
    try:
        found = settled(type_of(json.loads(example)), atoms_as_text=False)
    except (ValueError, RecursionError):
        found = None
    if found is None:
        raise refused("schema_of_json of text that is not standard JSON, or that has no field")
    return text(_spelled(from_arrow(found)))


limit(
    "from_json",
    "Text that is not valid JSON gives no fields, where Spark may keep some that came before the fault. "
    "It takes the options `mode`, `columnNameOfCorruptRecord`, `multiLine`, `timeZone` and the three "
    "formats of dates and times. Binary and interval fields are refused. A `tinyint` from 128 to 255 is "
    "null, where Spark wraps it around. A map with a repeated key is an error.",
)
limit("schema_of_json", "The example must be standard JSON, and options are refused.")

"""Connect's expressions, as syntax."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.util import PythonEvalType

from volley.plan import syntax as S
from volley.plan.connect.literals import read_literal
from volley.plan.errors import refused
from volley.plan.frame import split_name
from volley.plan.sql.types import parse_type
from volley.plan.types import to_arrow
from volley.runtime.functions import PythonFunction, native_function_in
from volley.worker.forms import FORMS

if TYPE_CHECKING:
    from volley.plan.connect.reader import Reader

# Two calls are merged only if they have the same function object.
_functions: WeakValueDictionary[tuple[str, int, bytes], PythonFunction] = WeakValueDictionary()


def read_udf(message: Any) -> S.Udf:
    if (kind := message.WhichOneof("function")) != "python_udf":
        raise refused(f"a {kind.replace('_', ' ')}")
    udf, name = message.python_udf, message.function_name
    if udf.eval_type not in FORMS:
        forms = (form for form, number in vars(PythonEvalType).items() if number == udf.eval_type)
        raise refused(f"{name}, a UDF of the form {next(forms, udf.eval_type)}")
    if udf.output_type.HasField("unparsed"):
        type_ = parse_type(udf.output_type.unparsed.data_type_string)
    else:
        type_ = proto_schema_to_pyspark_data_type(udf.output_type)
    key = (name, udf.eval_type, udf.command)
    function = native_function_in(key[2]) or _functions.setdefault(key, PythonFunction(*key, to_arrow(type_)))
    return S.Udf(name, function, type_, message.deterministic)


def read_expression(reader: Reader, message: Any) -> S.Syntax:
    kind = message.WhichOneof("expr_type")
    node = getattr(message, kind)
    read, read_all = reader.expression, reader.expressions
    match kind:
        case "literal":
            return read_literal(reader.context, node)
        case "unresolved_attribute":
            if node.is_metadata_column:
                raise refused("metadata columns")
            return S.Name(split_name(node.unparsed_identifier), _plan_id(node))
        case "unresolved_named_lambda_variable":
            return S.Name(tuple(node.name_parts))
        case "unresolved_function":
            return S.Call(node.function_name, read_all(node.arguments), node.is_distinct)
        case "call_function":
            return S.Call(node.function_name, read_all(node.arguments))
        case "common_inline_user_defined_function":
            return S.CallUdf(read_udf(node), read_all(node.arguments))
        case "named_argument_expression":
            return S.Keyword(node.key, read(node.value))
        case "unresolved_star":
            target = node.unparsed_target.removesuffix("*").removesuffix(".")
            return S.Star(split_name(target) if target else (), _plan_id(node))
        case "unresolved_regex":
            name = node.col_name
            is_pattern = len(name) > 2 and name[0] == name[-1] == "`"
            return S.Star(pattern=name[1:-1]) if is_pattern else S.Name(split_name(name), _plan_id(node))
        case "alias":
            return read_alias(reader, node)
        case "cast":
            if node.eval_mode == node.EVAL_MODE_LEGACY:
                raise refused("a legacy cast")
            to = parse_type(node.type_str) if node.type_str else proto_schema_to_pyspark_data_type(node.type)
            return S.Cast(read(node.expr), to, node.eval_mode == node.EVAL_MODE_TRY)
        case "sort_order":
            return read_order(reader, node)
        case "lambda_function":
            return S.Lambda(tuple(argument.name_parts[0] for argument in node.arguments), read(node.function))
        case "unresolved_extract_value":
            return S.Extract(read(node.child), read(node.extraction))
        case "update_fields":
            value = read(node.value_expression) if node.HasField("value_expression") else None
            return S.UpdateField(read(node.struct_expression), split_name(node.field_name), value)
        case "window":
            order = tuple(read_order(reader, key) for key in node.order_spec)
            frame = _read_frame(reader, node.frame_spec) if node.HasField("frame_spec") else None
            return S.Over(read(node.window_function), read_all(node.partition_spec), order, frame)
    raise refused(f"the expression {kind}")


def read_alias(reader: Reader, node: Any) -> S.Alias:
    return S.Alias(reader.expression(node.expr), tuple(node.name), json.loads(node.metadata or "null"))


def read_order(reader: Reader, node: Any) -> S.Order:
    ascending = node.direction != node.SORT_DIRECTION_DESCENDING
    return S.Order(reader.expression(node.child), ascending, node.null_ordering == node.SORT_NULLS_FIRST)


def _plan_id(node: Any) -> int | None:
    return int(node.plan_id) if node.HasField("plan_id") else None


def _read_frame(reader: Reader, frame: Any) -> S.Frame:
    lower, upper = (
        None if bound.unbounded else 0 if bound.current_row else reader.expression(bound.value)
        for bound in (frame.lower, frame.upper)
    )
    return S.Frame(frame.frame_type == frame.FRAME_TYPE_ROW, lower, upper)

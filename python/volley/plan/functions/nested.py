"""What the functions over arrays, maps and structs share."""

from collections.abc import Callable, Sequence

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from volley.plan.errors import invalid
from volley.plan.expressions import Column, Expr, Literal, MakeStruct, column_for
from volley.plan.functions.numbers import FLOATING
from volley.plan.functions.table import Invocation, sql
from volley.plan.functions.templates import fields_of, lambda_of, slots, transformed, unless_null
from volley.plan.types import BOOLEAN, NULL, contains, quoted, to_duckdb


def array_type(call: Invocation, index: int) -> T.ArrayType:
    if isinstance(type_ := call.args[index].type, T.ArrayType):
        return type_
    raise call.mismatch(index, "an array")


def map_type(call: Invocation, index: int) -> T.MapType:
    if isinstance(type_ := call.args[index].type, T.MapType):
        return type_
    raise call.mismatch(index, "a map")


def make_array(elements: Sequence[Expr], type_: DataType = NULL) -> Expr:
    """The elements are of one type. `type_` is that type when there are none."""
    if not elements:
        return sql(f"[]::{to_duckdb(type_)}[]", T.ArrayType(type_, False))
    array = T.ArrayType(elements[0].type, any(element.nullable for element in elements))
    return sql(f"list_value({slots(len(elements))})", array, *elements, nullable=False)


def make_struct(names: Sequence[str], values: Sequence[Expr]) -> Expr:
    fields = [
        T.StructField(name, value.type, value.nullable, dict(getattr(value, "metadata", None) or {}))
        for name, value in zip(names, values, strict=True)
    ]
    return MakeStruct(args=tuple(values), type=T.StructType(fields), nullable=False)


def once(value: Expr, use: Callable[[Expr], Expr]) -> Expr:
    """Computes `value` once for a row, where a lambda in `use` would compute it again for each element."""
    if isinstance(value, Column | Literal):
        return use(value)
    parameter = column_for(value)
    body = use(parameter)
    template = "list_transform([{0}], {1})[1]"
    return sql(template, body.type, value, lambda_of(body, parameter), nullable=body.nullable)


def require_order(value: Expr) -> None:
    if contains(value.type, (T.MapType, T.CalendarIntervalType)):
        raise invalid(
            "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE",
            f'"{value.name}" is {quoted(value.type)}, whose values cannot be ordered or compared.',
        )


def sortable(value: Expr) -> Expr:
    """A key that DuckDB orders as Spark orders `value`. Inside a nested value Spark's nulls are least."""
    require_order(value)
    if isinstance(value.type, T.ArrayType):
        return transformed(value, _null_first)
    if isinstance(value.type, T.StructType):
        return unless_null(value, make_struct(value.type.names, [_null_first(f) for f in fields_of(value)]))
    return value


def _null_first(value: Expr) -> Expr:
    present = sql("{0} IS NOT NULL", BOOLEAN, value, nullable=False)
    return make_struct(("present", "value"), (present, sortable(value)))


def without_negative_zeros(value: Expr) -> Expr:
    """As Spark gives back a key of a group."""
    if not contains(value.type, FLOATING):
        return value
    if isinstance(value.type, T.ArrayType):
        return transformed(value, without_negative_zeros)
    if isinstance(value.type, T.StructType):
        fields = [without_negative_zeros(field) for field in fields_of(value)]
        return unless_null(value, make_struct(value.type.names, fields))
    return sql("{0} + 0", value.type, value)

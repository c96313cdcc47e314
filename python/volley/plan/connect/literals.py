"""Connect's literals."""

from decimal import Decimal
from typing import Any

from pyspark.sql import types as T
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type

from volley.plan import types
from volley.plan.context import Context
from volley.plan.errors import refused
from volley.plan.expressions import Expr
from volley.plan.functions.casts import cast
from volley.plan.functions.literals import literal
from volley.plan.functions.table import invoke

_ATOMS = {
    "binary": types.BINARY,
    "boolean": types.BOOLEAN,
    "byte": types.BYTE,
    "short": types.SHORT,
    "integer": types.INT,
    "long": types.LONG,
    "float": types.FLOAT,
    "double": types.DOUBLE,
    "string": types.STRING,
    "date": types.DATE,
    "timestamp": types.TIMESTAMP,
    "timestamp_ntz": types.TIMESTAMP_NTZ,
    "day_time_interval": types.DAY_TIME,
}


def read_literal(context: Context, message: Any) -> Expr:
    kind = message.WhichOneof("literal_type")
    value = getattr(message, kind)
    if kind in _ATOMS:
        return literal(value, _ATOMS[kind])
    if kind == "null":
        return literal(None, proto_schema_to_pyspark_data_type(value))
    if kind == "decimal":
        number = Decimal(value.value)
        if not number.is_finite():
            raise refused(f"the decimal {number}")
        scale = max(-int(number.as_tuple().exponent), 0)
        digits = max(number.adjusted() + 1, 0) + scale
        return literal(number, T.DecimalType(max(digits, value.precision), max(scale, value.scale)))
    if kind == "array":
        array = invoke(context, "array", *(read_literal(context, element) for element in value.elements))
        if message.HasField("data_type"):
            type_ = proto_schema_to_pyspark_data_type(message.data_type)
        else:
            type_ = T.ArrayType(proto_schema_to_pyspark_data_type(value.element_type))
        return cast(context, array, type_).named("ARRAY" + array.name.removeprefix("array"))
    raise refused(f"a literal of the kind {kind}")

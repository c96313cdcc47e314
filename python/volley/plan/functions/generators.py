"""Functions that make several rows of one."""

from pyspark.sql import types as T

from volley.plan.errors import invalid
from volley.plan.expressions import Column, Expr, Generator
from volley.plan.functions.casts import cast
from volley.plan.functions.literals import null
from volley.plan.functions.maps import entries_of
from volley.plan.functions.nested import array_type, make_array, make_struct
from volley.plan.functions.table import Invocation, function, sql
from volley.plan.functions.templates import fields_of, lambda_of, transformed
from volley.plan.types import INT, LONG, NULL


def rows_of(structs: Expr, *, outer: bool = False) -> Expr:
    assert isinstance(structs.type, T.ArrayType) and isinstance(structs.type.elementType, T.StructType)
    nullable = outer or structs.type.containsNull
    fields = [T.StructField(f.name, f.dataType, f.nullable or nullable) for f in structs.type.elementType]
    return Generator(args=(structs,), type=T.StructType(fields), outer=outer, nullable=False)


def _numbered(structs: Expr) -> Expr:
    assert isinstance(structs.type, T.ArrayType) and isinstance(structs.type.elementType, T.StructType)
    row, number = Column(type=structs.type.elementType, nullable=False), Column(type=LONG, nullable=False)
    position = sql("CAST({0} - 1 AS INTEGER)", INT, number)
    body = make_struct(("pos", *structs.type.elementType.names), (position, *fields_of(row)))
    return sql(
        "list_transform({0}, {1})", T.ArrayType(body.type, False), structs, lambda_of(body, row, number)
    )


@function("explode explode_outer posexplode posexplode_outer", 1)
def _explode(call: Invocation) -> Expr:
    value = call.args[0]
    if isinstance(value.type, T.MapType):
        structs = entries_of(value)
    elif isinstance(value.type, T.ArrayType):
        structs = transformed(value, lambda element: make_struct(["col"], [element]))
    else:
        raise call.mismatch(0, "an array or a map")
    if call.name.startswith("pos"):
        structs = _numbered(structs)
    return rows_of(structs, outer=call.name.endswith("_outer"))


@function("inline inline_outer", 1)
def _inline(call: Invocation) -> Expr:
    if not isinstance(array_type(call, 0).elementType, T.StructType):
        raise call.mismatch(0, "an array of structs")
    return rows_of(call.args[0], outer=call.name.endswith("_outer"))


@function("stack", 2, None)
def _stack(call: Invocation) -> Expr:
    if call.args[0].type != INT:
        raise call.mismatch(0, '"INT"')
    n_rows, values = call.constant(0), call.args[1:]
    if n_rows is None or n_rows < 1:
        raise invalid("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", f"`stack` cannot make {n_rows} rows.")
    width = -(-len(values) // n_rows)
    values += (null(),) * (width * n_rows - len(values))
    columns = []
    for index in range(width):
        cells = values[index::width]
        type_ = next((cell.type for cell in cells if cell.type != NULL), NULL)
        if any(cell.type != NULL and cell.type.simpleString() != type_.simpleString() for cell in cells):
            raise invalid(
                "DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES", f"Column {index} of `stack` has several types."
            )
        columns.append([sql("{0}", type_, cast(call.context, cell, type_), nullable=True) for cell in cells])
    names = [f"col{index}" for index in range(width)]
    return rows_of(make_array([make_struct(names, row) for row in zip(*columns, strict=True)]))

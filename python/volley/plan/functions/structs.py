"""Structs, and reaching into any nested value with `value[key]`."""

import dataclasses
from collections.abc import Sequence

from pyspark.sql import types as T

from volley.plan.context import Context
from volley.plan.errors import invalid
from volley.plan.expressions import Expr, Literal
from volley.plan.functions.arrays import item_at
from volley.plan.functions.maps import value_for
from volley.plan.functions.nested import make_struct
from volley.plan.functions.table import Invocation, function
from volley.plan.functions.templates import fields_of, transformed, unless_null
from volley.plan.types import STRING, quoted


@function("named_struct", 0, None)
def _named_struct(call: Invocation) -> Expr:
    if len(call.args) % 2:
        raise invalid("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`named_struct` takes names and values in pairs.")
    names = []
    for index in range(0, len(call.args), 2):
        name = call.args[index]
        value = name.value if isinstance(name, Literal) else call.constant(index)
        if name.type != STRING or value is None:
            raise invalid(
                "DATATYPE_MISMATCH.CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING",
                f'The name of a field must be a constant string, but is "{name.name}".',
            )
        names.append(value)
    return make_struct(names, call.args[1::2])


@function("struct", 0, None, label=lambda call: f"struct({', '.join(arg.name for arg in call.args[1::2])})")
def _struct(call: Invocation) -> Expr:
    """The resolver has put a name before each value."""
    return _named_struct(call)


def _positions(names: Sequence[str], name: str) -> list[int]:
    return [i for i, candidate in enumerate(names) if candidate.lower() == name.lower()]


def _field(struct: Expr, name: str) -> Expr:
    assert isinstance(struct.type, T.StructType)
    found = _positions(struct.type.names, name)
    if not found:
        known = ", ".join(f"`{field}`" for field in struct.type.names)
        raise invalid("FIELD_NOT_FOUND", f"No such struct field `{name}` in {known}.")
    if len(found) > 1:
        raise invalid("AMBIGUOUS_REFERENCE_TO_FIELDS", f"The field `{name}` appears {len(found)} times.")
    field = fields_of(struct)[found[0]]
    return dataclasses.replace(
        field, nullable=struct.nullable or field.nullable, name=f"{struct.name}.{name}"
    )


def extract(context: Context, value: Expr, key: Expr) -> Expr:
    name = key.value if isinstance(key, Literal) and key.type == STRING else None
    match value.type:
        case T.StructType() if name is not None:
            return _field(value, name)
        case T.StructType():
            raise invalid(
                "INVALID_EXTRACT_FIELD_TYPE", f'The name of a field must be a string, but is "{key.name}".'
            )
        case T.ArrayType(elementType=T.StructType()) if name is not None:
            return transformed(value, lambda element: _field(element, name)).named(f"{value.name}.{name}")
        case T.ArrayType():
            return item_at(Invocation("[]", (value, key), context)).named(f"{value.name}[{key.name}]")
        case T.MapType():
            return value_for(Invocation("[]", (value, key), context)).named(f"{value.name}[{key.name}]")
    raise invalid(
        "INVALID_EXTRACT_BASE_FIELD_TYPE",
        f'Cannot reach into "{value.name}": it is {quoted(value.type)}, not a struct, array or map.',
    )


def update_field(context: Context, struct: Expr, path: Sequence[str], value: Expr | None) -> Expr:
    """`withField`, or `dropFields` when there is no value."""
    if not isinstance(struct.type, T.StructType):
        raise Invocation("update_fields", (struct,), context).mismatch(0, "a struct")
    name, *rest = path
    if rest:
        value = update_field(context, _field(struct, name), rest, value)
    fields = list(zip(struct.type.names, fields_of(struct), strict=True))
    found = _positions(struct.type.names, name)
    if value is None:
        fields = [field for i, field in enumerate(fields) if i not in found]
    elif found:
        fields = [(name, value) if i in found else field for i, field in enumerate(fields)]
    else:
        fields.append((name, value))
    if not fields:
        raise invalid(
            "DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS", f'Cannot drop all fields of "{struct.name}".'
        )
    change = "dropfield()" if value is None else f"WithField({value.name})"
    earlier = struct.name[:-1] if struct.name.startswith("update_fields(") else f"update_fields({struct.name}"
    updated = make_struct(*zip(*fields, strict=True))
    return unless_null(struct, updated).named(f"{earlier}, {change})")

"""Lines up columns, and the fields inside them, by name."""

from collections.abc import Sequence

from pyspark.sql import types as T

from volley.plan.context import Context
from volley.plan.errors import invalid
from volley.plan.expressions import Expr
from volley.plan.frame import Frame, spelled
from volley.plan.functions.casts import cast
from volley.plan.functions.coercion import can_assign
from volley.plan.functions.literals import null
from volley.plan.functions.nested import make_struct
from volley.plan.functions.table import invoke
from volley.plan.functions.templates import fields_of, keys_and_values, transformed, unless_null
from volley.plan.relations.project import project
from volley.plan.resolve import Item
from volley.plan.types import contains, quoted


def _by_name(values: Sequence[Expr]) -> dict[str, Expr]:
    index: dict[str, Expr] = {}
    for value in values:
        if value.name.lower() in index:
            raise invalid("COLUMN_ALREADY_EXISTS", f"There are two columns named {spelled([value.name])}.")
        index[value.name.lower()] = value
    return index


def _rebuilt(struct: Expr, fields: Sequence[Expr]) -> Expr:
    return unless_null(struct, make_struct([field.name for field in fields], fields)).named(struct.name)


def matched_by_name(
    context: Context, lefts: Sequence[Expr], rights: Sequence[Expr], *, allow_missing: bool
) -> list[tuple[Expr, Expr]]:
    """In the order of `lefts`, then what only `rights` has. A null stands in for what is missing."""
    ours, theirs = _by_name(lefts), _by_name(rights)
    if not allow_missing:
        if absent := [value.name for name, value in ours.items() if name not in theirs]:
            raise invalid(
                "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES",
                f'There is no column "{absent[0]}" among ({", ".join(value.name for value in rights)}).',
            )
        if len(ours) != len(theirs):
            raise invalid(
                "NUM_COLUMNS_MISMATCH", f"One side has {len(ours)} columns, and the other {len(theirs)}."
            )
    pairs = []
    for name, known in {**ours, **theirs}.items():
        missing = null(known.type).named(known.name)
        pairs.append(_aligned(context, ours.get(name, missing), theirs.get(name, missing), allow_missing))
    return pairs


def _aligned(context: Context, left: Expr, right: Expr, allow_missing: bool) -> tuple[Expr, Expr]:
    if left.type.simpleString() == right.type.simpleString():
        return left, right
    match left.type, right.type:
        case T.StructType(), T.StructType():
            pairs = matched_by_name(context, fields_of(left), fields_of(right), allow_missing=allow_missing)
            return _rebuilt(left, [pair[0] for pair in pairs]), _rebuilt(right, [pair[1] for pair in pairs])
        case T.ArrayType(elementType=ours), T.ArrayType(elementType=theirs) if contains(ours, T.StructType):
            first = transformed(
                left, lambda element: _aligned(context, element, null(theirs), allow_missing)[0]
            )
            second = transformed(
                right, lambda element: _aligned(context, null(ours), element, allow_missing)[1]
            )
            return first.named(left.name), second.named(right.name)
    return left, right


def to_schema(context: Context, frame: Frame, schema: T.StructType) -> Frame:
    values = _as_fields(context, frame.columns, schema)
    items = [Item(value, (field.name,), field.metadata) for value, field in zip(values, schema, strict=True)]
    return frame.derive(*project(frame.plan, items))


def _as_fields(context: Context, values: Sequence[Expr], schema: T.StructType) -> list[Expr]:
    index: dict[str, list[Expr]] = {}
    for value in values:
        index.setdefault(value.name.lower(), []).append(value)
    fields = []
    for field in schema:
        found = index.get(field.name.lower(), [null(field.dataType)] if field.nullable else [])
        if len(found) != 1:
            condition = "AMBIGUOUS_COLUMN_OR_FIELD" if found else "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION"
            raise invalid(
                condition, f"There must be one column or field {spelled([field.name])}, not {len(found)}."
            )
        fields.append(_as_type(context, found[0], field.dataType, field.nullable).named(field.name))
    return fields


def _as_type(context: Context, value: Expr, type_: T.DataType, nullable: bool) -> Expr:
    if value.nullable and not nullable:
        raise invalid(
            "NULLABLE_COLUMN_OR_FIELD", f"{spelled([value.name])} may be null, but the schema forbids that."
        )
    match value.type, type_:
        case same, _ if same == type_:
            return value
        case T.StructType(), T.StructType() as struct:
            return _rebuilt(value, _as_fields(context, fields_of(value), struct))
        case T.ArrayType(), T.ArrayType() as array:
            return transformed(
                value, lambda element: _as_type(context, element, array.elementType, array.containsNull)
            )
        case T.MapType(), T.MapType() as map_:
            targets = T.ArrayType(map_.keyType), T.ArrayType(map_.valueType, map_.valueContainsNull)
            halves = (
                _as_type(context, half, to, True)
                for half, to in zip(keys_and_values(value), targets, strict=True)
            )
            return invoke(context, "map_from_arrays", *halves)
    if not can_assign(value.type, type_):
        raise invalid(
            "INVALID_COLUMN_OR_FIELD_DATA_TYPE",
            f"{spelled([value.name])} is {quoted(value.type)}, which cannot be stored as {quoted(type_)}.",
        )
    return cast(context, value, type_)

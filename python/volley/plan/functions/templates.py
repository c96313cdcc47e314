"""Pieces of SQL that the families share."""

from collections.abc import Callable

from pyspark.sql import types as T

from volley.plan.expressions import Column, Expr, Lambda, MakeStruct
from volley.plan.functions.table import sql


def raising(condition: str, *message: str) -> str:
    """Like table.failure, inside a template. The message's parts are our own words and SQL, by turns."""
    parts = [
        f"coalesce(CAST({part} AS VARCHAR), 'NULL')" if i % 2 else "'" + part.replace("'", "''") + "'"
        for i, part in enumerate((f"[{condition}] {message[0]}", *message[1:]))
    ]
    return f"error({' || '.join(parts)})"


def or_raising(attempt: str, condition: str, *message: str) -> str:
    """`attempt` gives null where it fails. So does a null in {0}, which is no failure."""
    return f"coalesce({attempt}, CASE WHEN {{0}} IS NOT NULL THEN {raising(condition, *message)} END)"


def has_null(array: str) -> str:
    return f"(list_position({array}, NULL) IS NOT NULL)"


def lambda_of(body: Expr, *parameters: Column) -> Lambda:
    return Lambda(parameters=parameters, args=(body,), type=body.type, nullable=False)


def slots(count: int, start: int = 0, separator: str = ", ") -> str:
    return separator.join(f"{{{i}}}" for i in range(start, count))


def transformed(array: Expr, change: Callable[[Expr], Expr]) -> Expr:
    assert isinstance(array.type, T.ArrayType)
    element = Column(type=array.type.elementType, nullable=array.type.containsNull, name=array.name)
    body = change(element)
    return sql(
        "list_transform({0}, {1})", T.ArrayType(body.type, body.nullable), array, lambda_of(body, element)
    )


def fields_of(struct: Expr) -> list[Expr]:
    assert isinstance(struct.type, T.StructType)
    if isinstance(struct, MakeStruct):
        return list(struct.args)
    return [
        sql(f"struct_extract({{0}}, 'f{i}')", field.dataType, struct, nullable=field.nullable).named(
            field.name
        )
        for i, field in enumerate(struct.type.fields)
    ]


def keys_and_values(map_: Expr) -> tuple[Expr, Expr]:
    assert isinstance(map_.type, T.MapType)
    return (
        sql("map_keys({0})", T.ArrayType(map_.type.keyType, False), map_),
        sql("map_values({0})", T.ArrayType(map_.type.valueType, map_.type.valueContainsNull), map_),
    )


def unless_null(source: Expr, result: Expr) -> Expr:
    if not source.nullable:
        return result
    return sql("CASE WHEN {0} IS NOT NULL THEN {1} END", result.type, source, result)

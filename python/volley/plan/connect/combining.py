"""Relations of two inputs, and subqueries."""

import dataclasses
from typing import Any

from volley.plan import syntax as S
from volley.plan.connect.reader import Reader, expression, relation
from volley.plan.errors import refused
from volley.plan.frame import Frame
from volley.plan.relations import joins, sets, subqueries
from volley.plan.relations.join_plan import Kind

# By the numbers of the protocol's enums.
_JOINS: dict[int, Kind] = {
    1: "INNER",
    2: "FULL",
    3: "LEFT",
    4: "RIGHT",
    5: "ANTI",
    6: "SEMI",
    7: "INNER",
}
_OPERATORS: dict[int, sets.Operator] = {1: "INTERSECT", 2: "UNION", 3: "EXCEPT"}


def _condition(reader: Reader, node: Any) -> S.Syntax | None:
    return reader.expression(node.join_condition) if node.HasField("join_condition") else None


def _inner(reader: Reader, message: Any) -> subqueries.Inner:
    return lambda scope: dataclasses.replace(reader, scope=scope, known={}).relation(message)


@relation("join")
def _join(reader: Reader, node: Any) -> Frame:
    left, right, kind = reader.relation(node.left), reader.relation(node.right), _JOINS[node.join_type]
    if node.using_columns:
        return joins.join_using(reader.scope, left, right, kind, node.using_columns)
    return joins.join(reader.scope, left, right, kind, _condition(reader, node))


@relation("lateral_join")
def _lateral_join(reader: Reader, node: Any) -> Frame:
    left, right = reader.relation(node.left), _inner(reader, node.right)
    return joins.join_lateral(reader.scope, left, right, _JOINS[node.join_type], _condition(reader, node))


@relation("set_op")
def _set_operation(reader: Reader, node: Any) -> Frame:
    left, right = reader.relation(node.left_input), reader.relation(node.right_input)
    if node.by_name:
        return sets.union_by_name(reader.context, left, right, allow_missing=node.allow_missing_columns)
    return sets.combine(
        reader.context, _OPERATORS[node.set_op_type], left, right, keep_duplicates=node.is_all
    )


@relation("with_relations")
def _with_relations(reader: Reader, node: Any) -> Frame:
    references = {message.common.plan_id: message for message in node.references}
    return dataclasses.replace(reader, references={**reader.references, **references}).relation(node.root)


@expression("subquery_expression")
def _subquery(reader: Reader, node: Any) -> S.Syntax:
    if node.subquery_type == node.SUBQUERY_TYPE_TABLE_ARG:
        raise refused("a table as an argument")
    inner = _inner(reader, reader.references[node.plan_id])
    if node.subquery_type == node.SUBQUERY_TYPE_IN:
        return subqueries.is_in(reader.expressions(node.in_subquery_values), inner)
    return (
        subqueries.scalar(inner)
        if node.subquery_type == node.SUBQUERY_TYPE_SCALAR
        else subqueries.exists(inner)
    )

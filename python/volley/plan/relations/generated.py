"""Rows that expressions make: VALUES, table functions and LATERAL VIEW."""

import dataclasses
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from pyspark.sql.types import IntegralType

from volley.plan import expressions as E
from volley.plan import syntax as S
from volley.plan.errors import invalid
from volley.plan.expressions import Column, Expr
from volley.plan.frame import Frame
from volley.plan.functions.casts import cast
from volley.plan.functions.coercion import Widening, common_type
from volley.plan.functions.generators import rows_of
from volley.plan.functions.table import lookup
from volley.plan.lowering import Lowering
from volley.plan.nodes import Leaf, SqlPlan
from volley.plan.relations.lifting import needs_lifting
from volley.plan.relations.project import project
from volley.plan.relations.sources import one_row, range_of
from volley.plan.resolve import Item, Resolver, Scope


@dataclass(frozen=True, eq=False)
class Values(Leaf, SqlPlan):
    columns: tuple[Column, ...]
    rows: tuple[tuple[Expr, ...], ...]

    @property
    def defines(self) -> Iterable[Column]:
        return self.columns

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        rows = ", ".join(f"({', '.join(map(lowering.render, row))})" for row in self.rows)
        return f"SELECT * FROM (VALUES {rows}) AS t({', '.join(column.sql for column in self.columns)})"


def _constant(scope: Scope, node: S.Syntax, condition: str) -> Expr:
    value = Resolver(scope, one_row())(node)
    if needs_lifting(value) or E.columns_in([value]) or any(map(E.is_aggregate, E.walk([value]))):
        raise invalid(condition, f'"{value.name}" must be a constant.')
    return value


def whole_number(scope: Scope, node: S.Syntax, condition: str, kind: type = IntegralType) -> int:
    value = _constant(scope, node, condition)
    number = scope.context.constant(value) if isinstance(value.type, kind) else None
    if number is None:
        raise invalid(
            condition,
            f'"{value.name}" must be a whole number{" of the type int" * (kind is not IntegralType)}.',
        )
    return int(number)


def values(scope: Scope, rows: Sequence[Sequence[S.Syntax]]) -> Frame:
    if len({len(row) for row in rows}) != 1:
        raise invalid("INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH", "The rows of VALUES differ in length.")
    columns, typed = [], []
    for at, nodes in enumerate(zip(*rows, strict=True), 1):
        cells = [
            _constant(scope, node, "INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE")
            for node in nodes
        ]
        if (type_ := common_type((cell.type for cell in cells), Widening.DECIMALS)) is None:
            raise invalid(
                "INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE",
                f"Column {at} of VALUES has no common type.",
            )
        name = nodes[0].names[0] if isinstance(nodes[0], S.Alias) else f"col{at}"
        columns.append(Column(type=type_, nullable=any(cell.nullable for cell in cells), name=name))
        typed.append([cast(scope.context, cell, type_) for cell in cells])
    return Frame(Values(tuple(columns), tuple(zip(*typed, strict=True))), tuple(columns))


def table_function(scope: Scope, call: S.Call) -> Frame:
    if call.name.lower() == "range" and 1 <= len(call.args) <= 4:  # the fourth is a number of partitions
        numbers = [whole_number(scope, arg, "NON_FOLDABLE_ARGUMENT") for arg in call.args]
        return range_of(0, *numbers) if len(numbers) == 1 else range_of(*numbers[:3])
    return lateral_view(scope, one_row(), call)


def lateral_view(
    scope: Scope,
    frame: Frame,
    call: S.Call,
    qualifier: Sequence[str] = (),
    names: Sequence[str] = (),
    *,
    outer: bool = False,
) -> Frame:
    """The columns of `frame`, then those of a generator."""
    generator = Resolver(scope, frame)(call) if lookup(call.name) else None
    if not isinstance(generator, E.Generator):
        raise invalid(
            "UNRESOLVABLE_TABLE_VALUED_FUNCTION", f"`{call.name}` is not a table function that Volley has."
        )
    plan, columns = project(
        frame.plan, [Item(rows_of(generator.args[0], outer=True) if outer else generator, tuple(names))]
    )
    added = (dataclasses.replace(column, qualifier=tuple(qualifier)) for column in columns)
    return frame.derive(plan, (*frame.columns, *added))

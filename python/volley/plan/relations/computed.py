"""Columns that DuckDB computes row by row."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from pyspark.sql.types import StructType

from volley.plan import expressions as E
from volley.plan.expressions import Column, Expr
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, RowWise, SqlPlan, select_list
from volley.plan.render import misplaced
from volley.plan.types import LONG


@dataclass(frozen=True, eq=False)
class Extend(RowWise, SqlPlan):
    values: Mapping[Column, Expr]

    @property
    def defines(self) -> Iterable[Column]:
        return self.values

    def reduced(self, needed: Set[Column]) -> Plan:
        return self.input if needed.isdisjoint(self.values) else self

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        values = {column: value for column, value in self.values.items() if column in needed}
        table = lowering.table(self.input, (needed - values.keys()) | E.columns_in(values.values()))
        return (
            f"SELECT {select_list(needed, {c: lowering.render(v) for c, v in values.items()})} FROM {table}"
        )


@dataclass(frozen=True, eq=False)
class Numbered(RowWise, SqlPlan):
    column: Column

    @property
    def defines(self) -> Iterable[Column]:
        return (self.column,)

    def reduced(self, needed: Set[Column]) -> Plan:
        return self if self.column in needed else self.input

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        table = lowering.table(self.input, needed - {self.column})
        return f"SELECT {select_list(needed, {self.column: 'row_number() OVER () - 1'})} FROM {table}"


@dataclass(frozen=True, eq=False)
class Explode(RowWise, SqlPlan):
    generator: E.Generator
    outputs: tuple[Column, ...]

    @property
    def defines(self) -> Iterable[Column]:
        return self.outputs

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        passed = needed - set(self.outputs)
        table = lowering.table(self.input, passed | E.columns_in([self.generator]))
        array = lowering.render(self.generator.args[0])
        if self.generator.outer:
            array = f"CASE WHEN len({array}) > 0 THEN {array} ELSE [NULL] END"
        fields = {column: f"struct_extract(element, 'f{i}')" for i, column in enumerate(self.outputs)}
        rows = f"SELECT {select_list(passed)}, unnest({array}) AS element FROM {table}"
        return f"SELECT {select_list(needed, fields)} FROM ({rows})"


def check_plain(exprs: Iterable[Expr]) -> None:
    for part in E.walk(exprs):
        if isinstance(part, E.AggregateCall | E.UdfCall | E.WindowCall | E.Generator):
            raise misplaced(part)


def check_no_window(exprs: Iterable[Expr]) -> None:
    for part in E.walk(exprs):
        if isinstance(part, E.WindowCall):
            raise misplaced(part)


def extend(plan: Plan, exprs: Sequence[Expr]) -> tuple[Plan, list[Column]]:
    """A column for each of `exprs`, which hold nothing that needs lifting. A column stands for itself."""
    columns = [expr if isinstance(expr, Column) else E.column_for(expr) for expr in exprs]
    values = {column: expr for column, expr in zip(columns, exprs, strict=True) if column is not expr}
    if not values:
        return plan, columns
    check_plain(values.values())
    if isinstance(plan, Extend) and E.columns_in(values.values()).isdisjoint(plan.values):
        return Extend(plan.input, {**plan.values, **values}), columns
    return Extend(plan, values), columns


def numbered(plan: Plan) -> tuple[Plan, Column]:
    """Adds each row's place, from 0."""
    column = Column(type=LONG, nullable=False, name="ordinal")
    return Numbered(plan, column), column


def explode(plan: Plan, generator: E.Generator) -> tuple[Plan, list[Column]]:
    assert isinstance(generator.type, StructType)
    plan, array = extend(plan, generator.args)
    outputs = [
        Column(type=f.dataType, nullable=f.nullable or generator.outer, name=f.name) for f in generator.type
    ]
    return Explode(plan, generator.with_args(array), tuple(outputs)), outputs

"""From typed relations to steps. Neighbouring SQL relations become one DuckDB query."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence, Set

import pyarrow as pa
from pyspark.sql.types import NullType

from volley.plan.errors import refused
from volley.plan.expressions import Column, Expr, MakeStruct, Subquery, column_for, columns_in
from volley.plan.nodes import Plan, Rename, RowWise, SqlPlan, StepPlan, in_order, select_list
from volley.plan.render import Renderer
from volley.plan.steps import Execution, Step, Stream, arrow_schema
from volley.plan.types import BOOLEAN, contains, to_duckdb

Pick = int | tuple["Pick", ...]

_ROWS_WORTH_A_THREAD = 50_000


def lower(plan: Plan, outputs: Sequence[Column]) -> Step:
    """A costly relation that stands twice in the plan becomes one step, with all that its readers need."""
    survey = Lowering({})
    step = survey.step(plan, outputs)
    shared = {node: set().union(*asks) for node, asks in survey.asked.items() if len(asks) > 1}
    return Lowering(shared).step(plan, outputs) if shared else step


class Lowering:
    def __init__(self, shared: Mapping[Plan, Set[Column]]) -> None:
        self.asked: dict[Plan, list[Set[Column]]] = {}
        self._shared = shared
        self._shared_steps: dict[Plan, Step] = {}
        self.render = Renderer(self._subquery)
        self._names = (f"t{number}" for number in itertools.count())
        self._tables: dict[str, Step] = {}  # those of the DuckDB query that is being written
        self._sorts = False  # whether it does
        self._shuffles: bool | None = None  # whether its rows come in no order; None until that is known
        self._outer: Set[Column] = frozenset()  # what enclosing queries offer to a subquery
        self._out_of_reach: Set[Column] = frozenset()  # the same, from the far side of a step

    def table(self, plan: Plan, needed: Iterable[Column]) -> str:
        """An item for a FROM clause, with at least the needed columns."""
        needed = set(needed) - self._outer
        self._check_reach(needed)
        plan = _reduced(plan, needed)
        if isinstance(plan, Rename):
            sources = {column: plan.sources[column] for column in needed}
            renames = {column: source.sql for column, source in sources.items()}
            return f"(SELECT {select_list(needed, renames)} FROM {self.table(plan.input, sources.values())})"
        if self._shuffles is None and (isinstance(plan, StepPlan) or not isinstance(plan, RowWise)):
            self._shuffles = isinstance(plan, SqlPlan) and plan.shuffles
        if isinstance(plan, SqlPlan):
            self._sorts |= plan.sorts
            return f"({plan.sql(needed, self)})"
        return self._register(self._own_step(plan, needed), in_order(needed))

    def step(self, plan: Plan, outputs: Sequence[Expr]) -> Step:
        """A step with exactly `outputs`, each a column or a struct of columns, under their names."""
        return _picked(self._own_step(plan, columns_in(outputs)), outputs)

    def _own_step(self, plan: Plan, needed: Set[Column]) -> Step:
        plan = _reduced(plan, needed)
        if isinstance(plan, Rename):
            columns = tuple(in_order(needed or list(plan.sources)[:1]))
            step = self.step(plan.input, [plan.sources[column] for column in columns])
            return dataclasses.replace(step, columns=columns)
        enclosing = self._tables, self._outer, self._out_of_reach
        self._tables, self._outer, self._out_of_reach = {}, frozenset(), self._out_of_reach | self._outer
        try:
            self._check_reach(needed)
            if not isinstance(plan, StepPlan):
                return self._sql_step(plan, in_order(needed))
            if plan.costly:
                self.asked.setdefault(plan, []).append(needed)
            if plan not in self._shared:
                return plan.step(needed, self)
            if plan not in self._shared_steps:
                self._shared_steps[plan] = plan.step(self._shared[plan], self)
            return self._shared_steps[plan]
        finally:
            self._tables, self._outer, self._out_of_reach = enclosing

    def _check_reach(self, needed: Set[Column]) -> None:
        if not needed.isdisjoint(self._out_of_reach):
            raise refused("a UDF in a subquery, over rows or values that depend on the outer query")

    def _sql_step(self, plan: Plan, columns: list[Column]) -> Step:
        enclosing, self._sorts, self._shuffles = (self._sorts, self._shuffles), False, None
        text = f"SELECT {_typed_list(columns)} FROM {self.table(plan, columns)}"
        sorts, shuffles = self._sorts, self._shuffles
        self._sorts, self._shuffles = enclosing
        unordered = shuffles and plan.rough_rows > _ROWS_WORTH_A_THREAD and _keep_their_types(columns)
        columns = columns or [Column(type=BOOLEAN)]
        tables, schema = self._tables, arrow_schema(columns)

        def start(execution: Execution, *streams: Stream) -> Stream:
            inputs = dict(zip(tables, streams, strict=True))
            if unordered:
                result = execution.unordered_sql(text, inputs, arrow_schema(columns, for_duckdb=True))
            else:
                result = execution.sql(text, inputs, schema)
            return execution.query.select(result, range(len(schema)), schema)

        return Step("DuckDB", tuple(columns), start, tuple(tables.values()), detail=text, sorts=sorts)

    def _register(self, step: Step, columns: list[Column]) -> str:
        name = next(self._names)
        columns = columns or list(step.columns[:1])
        self._tables[name] = _picked(step, columns, arrow_schema(columns, for_duckdb=True))
        voids = {c: f"CAST({c.sql} AS {to_duckdb(c.type)})" for c in columns if contains(c.type, NullType)}
        return f"(SELECT {select_list(columns, voids)} FROM {name})" if voids else name

    def _subquery(self, subquery: Subquery) -> str:
        enclosing, self._shuffles = self._outer, bool(self._shuffles)
        self._outer = {*enclosing, *subquery.outer}
        try:
            table = self.table(subquery.plan, subquery.outputs)
        finally:
            self._outer = enclosing
        # A grouping key or a computed value has another id than the one that the subquery knows it by.
        values = zip(reversed(subquery.outer), reversed(subquery.args), strict=False)
        if moved := {column: self.render(value) for column, value in values if value != column}:
            table = f"(SELECT {select_list(moved, moved)}), LATERAL (FROM {table})"
        return f"SELECT {', '.join(column.sql for column in subquery.outputs) or 'true'} FROM {table}"


def _typed_list(columns: Sequence[Column]) -> str:
    """The casts cost nothing where the types agree, and keep DuckDB's own choice of type from leaking."""
    return ", ".join(f"CAST({c.sql} AS {to_duckdb(c.type)}) AS {c.sql}" for c in columns) or "true"


def _keep_their_types(columns: Sequence[Column]) -> bool:
    """DuckDB gives integers for the null type, and needs a column even when none is read."""
    return bool(columns) and not any(contains(column.type, NullType) for column in columns)


def _reduced(plan: Plan, needed: Set[Column]) -> Plan:
    while (simpler := plan.reduced(needed)) is not plan:
        plan = simpler
    return plan


def _picked(step: Step, outputs: Sequence[Expr], schema: pa.Schema | None = None) -> Step:
    position = {column: index for index, column in enumerate(step.columns)}

    def pick(expr: Expr) -> Pick:
        if isinstance(expr, MakeStruct):
            return tuple(pick(field) for field in expr.args)
        assert isinstance(expr, Column)
        return position[expr]

    picks = [pick(output) for output in outputs]
    columns = tuple(output if isinstance(output, Column) else column_for(output) for output in outputs)
    labelled = arrow_schema(columns) if schema is None else schema
    return Step("", columns, lambda execution, rows: execution.query.select(rows, picks, labelled), (step,))

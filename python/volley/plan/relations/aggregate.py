"""Grouping: by DuckDB's aggregates, or by users'."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from pyspark.sql.types import MapType

from volley.plan import expressions as E
from volley.plan.errors import invalid, refused
from volley.plan.expressions import Column, Expr
from volley.plan.frame import Frame
from volley.plan.functions.grouping import GROUPING
from volley.plan.functions.nested import without_negative_zeros
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, SqlPlan, StepPlan, Unary, select_list
from volley.plan.relations.computed import check_no_window, check_plain, numbered
from volley.plan.relations.gather import gathered
from volley.plan.relations.lifting import compute, lift
from volley.plan.relations.project import project
from volley.plan.relations.scalar_udfs import Inputs, as_arguments, described
from volley.plan.relations.settled import reads_places, sorted_by
from volley.plan.relations.window_order import in_window_order
from volley.plan.render import misplaced
from volley.plan.resolve import Item
from volley.plan.steps import Execution, Step, Stream, arrow_schema
from volley.plan.types import LONG, contains


@dataclass(frozen=True, eq=False)
class Grouped(Unary):
    keys: Mapping[Column, Column]  # each output, from a column of the input

    @property
    def passes(self) -> tuple[Plan, ...]:
        return ()

    @property
    def rough_rows(self) -> float:
        return self.input.rough_rows / 10 if self.keys else 1


@dataclass(frozen=True, eq=False)
class Aggregate(Grouped, SqlPlan):
    calls: Mapping[Column, E.AggregateCall]
    sets: tuple[tuple[Column, ...], ...] | None = None  # of the input's columns

    @property
    def defines(self) -> Iterable[Column]:
        return (*self.keys, *self.calls)

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        calls = {column: call for column, call in self.calls.items() if column in needed}
        plan, ordinal = numbered(self.input)
        order = [ordinal] if plan.ordered and any(call.ordered for call in calls.values()) else []
        table = lowering.table(plan, E.columns_in([*self.keys.values(), *calls.values(), *order]))
        by = ordinal.sql if order else ""
        values = {column: lowering.render.aggregate(call, order=by) for column, call in calls.items()}
        values |= {c: lowering.render(without_negative_zeros(source)) for c, source in self.keys.items()}
        sets = [", ".join(key.sql for key in keys) for keys in self.sets or [tuple(self.keys.values())]]
        groups = (
            f"GROUPING SETS ({', '.join(f'({keys})' for keys in sets)})" if self.sets else sets[0] or "()"
        )
        # Over no rows Spark gives no grand total.
        having = " HAVING count(*) > 0" if self.sets else ""
        return f"SELECT {select_list(needed, values)} FROM {table} GROUP BY {groups}{having}"


@dataclass(frozen=True, eq=False)
class UdfAggregate(Grouped, StepPlan):
    calls: Mapping[Column, E.UdfCall]

    @property
    def defines(self) -> Iterable[Column]:
        return (*self.keys, *self.calls)

    def reduced(self, needed: Set[Column]) -> Plan:
        return Aggregate(self.input, self.keys, {}) if needed.isdisjoint(self.calls) else self

    def step(self, needed: Set[Column], lowering: Lowering) -> Step:
        live = {column: call for column, call in self.calls.items() if column in needed}
        inputs = Inputs([*self.keys.values(), *(arg for call in live.values() for arg in call.args)])
        calls = [inputs.call(call) for call in live.values()]
        outputs = (*self.keys, *live)

        def start(execution: Execution, rows: Stream) -> Stream:
            return execution.query.aggregate(
                rows, calls, inputs.numbers(self.keys.values()), arrow_schema(outputs)
            )

        source = lowering.step(gathered(self.input, self.keys.values()), inputs.exprs)
        title = f"Aggregate {described(call.function for call in calls)}"
        return Step(title, outputs, start, (source,))


def rollup_sets(n_keys: int) -> list[list[int]]:
    return [list(range(size)) for size in range(n_keys, -1, -1)]


def cube_sets(n_keys: int) -> list[list[int]]:
    if n_keys > 12:
        raise refused("a cube of more than 12 keys")
    return [[key for key in range(n_keys) if not mask >> key & 1] for mask in range(2**n_keys)]


def aggregates_in(exprs: Iterable[Expr]) -> list[Expr]:
    return [part for part in E.walk(exprs) if E.is_aggregate(part)]


def aggregate(
    frame: Frame, keys: Sequence[Expr], items: Sequence[Item], sets: Sequence[Sequence[int]] | None = None
) -> Frame:
    """`keys` and `items` are resolved over `frame`. A grouping set lists indices into `keys`."""
    for key in keys:
        if aggregates_in([key]):
            raise invalid("GROUP_BY_AGGREGATE", f'The aggregate "{key.name}" cannot be a grouping key.')
        check_no_window([key])
        if contains(key.type, MapType):
            raise refused(f'grouping by "{key.name}", which holds a map')
    distinct = list(dict.fromkeys(keys))
    plan, sources = compute(frame.plan, distinct)
    outputs = [dataclasses.replace(c.fresh(), nullable=c.nullable or sets is not None) for c in sources]
    source_of = dict(zip(distinct, sources, strict=True))
    source_sets = None if sets is None else tuple(tuple(source_of[keys[i]] for i in set_) for set_ in sets)
    plan = Aggregate(plan, dict(zip(outputs, sources, strict=True)), {}, source_sets)
    grouped = Frame(
        plan, (), inputs=(frame,), selects=True, grouped_by=dict(zip(distinct, outputs, strict=True))
    )
    plan, exprs = over_groups(grouped, [item.expr for item in items])
    if reads_places(exprs):
        plan = sorted_by(plan, outputs)
    plan, columns = project(plan, [item._replace(expr=expr) for item, expr in zip(items, exprs, strict=True)])
    renamed = dict(zip(sources, outputs, strict=True))
    return dataclasses.replace(grouped, plan=plan, columns=tuple(columns), renamed=renamed)


def over_groups(frame: Frame, exprs: Sequence[Expr]) -> tuple[Plan, list[Expr]]:
    """Where `frame` was grouped, puts columns in the place of keys and aggregates, adding those it lacks."""
    grouped = next((source for source in frame.selected_from() if source.grouped_by is not None), None)
    if grouped is None or grouped.grouped_by is None:
        return frame.plan, list(exprs)
    keys = grouped.grouped_by
    ungrouped = grouped.inputs[0].plan.provides()
    calls: dict[Expr, Column] = {}

    def replace(part: Expr) -> Expr | None:
        if part in keys:
            labels = part if isinstance(part, Column) else E.column_for(part)
            return dataclasses.replace(labels, id=keys[part].id, nullable=keys[part].nullable)
        if E.is_aggregate(part):
            return calls.setdefault(part, E.column_for(part)).named(part.name)
        if isinstance(part, Column) and part in ungrouped:
            raise invalid(
                "MISSING_AGGREGATION" if keys else "MISSING_GROUP_BY",
                f'The column "{part.name}" is neither a grouping key nor inside an aggregate.',
            )
        return None

    exprs = [E.rewrite(expr, replace) for expr in exprs]
    return (_with_calls(frame.plan, calls, keys) if calls else frame.plan), exprs


def _with_calls(plan: Plan, calls: Mapping[Expr, Column], keys: Mapping[Expr, Column]) -> Plan:
    if not isinstance(plan, Aggregate | UdfAggregate):
        assert isinstance(plan, Unary)
        return dataclasses.replace(plan, input=_with_calls(plan.input, calls, keys))
    source = plan.input
    built_in = dict(plan.calls) if isinstance(plan, Aggregate) else {}
    udfs = dict(plan.calls) if isinstance(plan, UdfAggregate) else {}
    sets = plan.sets if isinstance(plan, Aggregate) else None
    for call, column in calls.items():
        if isinstance(call, E.AggregateCall) and call.function == GROUPING:
            if sets is None or not all(arg in keys for arg in call.args):
                raise invalid(
                    "UNSUPPORTED_GROUPING_EXPRESSION", f"{call.name} needs keys of a rollup or a cube."
                )
            if call.type == LONG and call.args not in ((), tuple(keys)):
                raise invalid("GROUPING_ID_COLUMN_MISMATCH", f"{call.name} must list all the keys, in order.")
            built_in[column] = call.with_args(plan.keys[keys[arg]] for arg in call.args or keys)
            continue
        if isinstance(call, E.AggregateCall) and call.needs_window:
            raise misplaced(call)
        if aggregates_in(call.args):
            raise invalid("NESTED_AGGREGATE_FUNCTION", f'"{call.name}" has an aggregate in its argument.')
        check_no_window(call.args)
        if reads_places(call.args):
            raise invalid(
                "AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION",
                f'"{call.name}" has a nondeterministic argument. Select that as a column first.',
            )
        source, args = lift(source, call.args)
        check_plain(args)
        if isinstance(call, E.UdfCall):
            source, args = as_arguments(source, args)
            udfs[column] = call.with_args(args)
        elif isinstance(call, E.AggregateCall):
            built_in[column] = call.with_args(args)
    if udfs or any(call.ordered for call in built_in.values()):
        source = in_window_order(source)
    if not udfs:
        return Aggregate(source, plan.keys, built_in, sets)
    if built_in:
        raise invalid(
            "INVALID_PANDAS_UDF_PLACEMENT", "An aggregate UDF cannot stand beside a built-in aggregate."
        )
    if sets is not None:
        raise refused("an aggregate UDF in a rollup, a cube or grouping sets")
    return UdfAggregate(source, plan.keys, udfs)

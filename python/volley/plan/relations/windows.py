"""Functions over windows: DuckDB's own, and users' aggregates."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from pyspark.sql import types as T

from volley.plan import expressions as E
from volley.plan.expressions import Column, Expr, WindowCall, WindowFrame
from volley.plan.functions.table import sql
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, SqlPlan, StepPlan, Unary, in_order, select_list
from volley.plan.relations.computed import check_plain, extend, numbered
from volley.plan.relations.gather import gathered
from volley.plan.relations.order import Sort, stable_sort
from volley.plan.relations.scalar_udfs import Inputs, as_arguments, described
from volley.plan.render import as_key
from volley.plan.sort_keys import sort_key
from volley.plan.steps import Execution, Step, Stream, arrow_schema
from volley.plan.types import LONG

WHOLE_PARTITION = WindowFrame(True, None, None)
_RANKS = ("rank", "dense_rank", "percent_rank", "cume_dist")  # rows that tie must stay peers


@dataclass(frozen=True, eq=False)
class Windowed(Unary, SqlPlan):
    sorts = True

    calls: Mapping[Column, WindowCall]

    @property
    def defines(self) -> Iterable[Column]:
        return self.calls

    @property
    def shuffles(self) -> bool:
        return all(call.n_partition_keys for call in self.calls.values())

    def reduced(self, needed: Set[Column]) -> Plan:
        return self.input if needed.isdisjoint(self.calls) else self

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        calls = {column: call for column, call in self.calls.items() if column in needed}
        plan, ordinal = numbered(self.input)
        ties = {c: [ordinal] if plan.ordered and _sees_ties(call) else [] for c, call in calls.items()}
        reads = E.columns_in([*calls.values(), *(key for keys in ties.values() for key in keys)])
        values = {column: _window_sql(call, ties[column], lowering) for column, call in calls.items()}
        return (
            f"SELECT {select_list(needed, values)} FROM {lowering.table(plan, needed - calls.keys() | reads)}"
        )


def _sees_ties(window: WindowCall) -> bool:
    """Whether the result depends on the order of rows with equal keys, which Spark leaves as they came."""
    call = window.call
    assert isinstance(call, E.AggregateCall)
    if not call.framed:
        return call.function not in _RANKS
    return window.frame.rows and (call.ordered or call.needs_window or window.frame != WHOLE_PARTITION)


def _window_sql(window: WindowCall, ties: Sequence[Expr], lowering: Lowering) -> str:
    call, partition, order = window.parts
    assert isinstance(call, E.AggregateCall)
    frame = window.frame
    by_offsets = not frame.rows and (frame.lower or frame.upper)
    key = order[0].type if by_offsets else LONG
    if by_offsets and isinstance(key, T.ByteType | T.ShortType | T.IntegerType):
        order = (order[0].with_args([sql("CAST({0} AS BIGINT)", LONG, *order[0].args)]),)
    clauses = [
        f"{words} {', '.join(keys)}"
        for words, keys in (
            ("PARTITION BY", [as_key(key, lowering.render(key)) for key in partition]),
            ("ORDER BY", [lowering.render(key) for key in (*order, *ties)]),
        )
        if keys
    ]
    if call.framed:
        lower, upper = _bound_sql(frame.lower, "PRECEDING", key), _bound_sql(frame.upper, "FOLLOWING", key)
        clauses.append(f"{'ROWS' if frame.rows else 'RANGE'} BETWEEN {lower} AND {upper}")
    return lowering.render.aggregate(call, over=f" OVER ({' '.join(clauses)})")


def _bound_sql(bound: Any, side: str, key: T.DataType) -> str:
    if bound is None:
        return f"UNBOUNDED {side}"
    if bound == 0:
        return "CURRENT ROW"
    is_time = isinstance(key, T.TimestampType | T.TimestampNTZType)
    offset = f"to_microseconds({abs(bound)})" if is_time else str(abs(bound))
    return f"{offset} {'PRECEDING' if bound < 0 else 'FOLLOWING'}"


@dataclass(frozen=True, eq=False)
class UdfWindow(Unary, StepPlan):
    arranged: Plan  # the input, sorted by `keys`, with the arguments and the bounds
    column: Column
    call: E.UdfCall
    keys: tuple[Column, ...]
    bounds: tuple[Column, ...]  # where each row's frame starts and ends; none for the whole partition

    @property
    def defines(self) -> Iterable[Column]:
        return (self.column,)

    def reduced(self, needed: Set[Column]) -> Plan:
        return self if self.column in needed else self.input

    def step(self, needed: Set[Column], lowering: Lowering) -> Step:
        outputs = in_order(needed)
        inputs = Inputs(e for e in (*self.keys, *self.bounds, *self.call.args, *outputs) if e != self.column)
        inputs.add_results([self.column])
        bounds = inputs.numbers(self.bounds)
        frame = (bounds[0], bounds[1]) if bounds else None

        def start(execution: Execution, rows: Stream) -> Stream:
            keys, results = inputs.numbers(self.keys), inputs.numbers(outputs)
            return execution.query.window(
                rows, [inputs.call(self.call)], keys, [frame], results, arrow_schema(outputs)
            )

        source = lowering.step(self.arranged, inputs.exprs)
        return Step(f"Window {described([self.call.function])}", tuple(outputs), start, (source,))


def add_window(plan: Plan, window: WindowCall) -> tuple[Plan, Column]:
    check_plain(window.args)
    call, partition, order = window.parts
    column = E.column_for(window)
    if isinstance(call, E.UdfCall):
        return _udf_window(plan, column, call, partition, order, window.frame), column
    if isinstance(plan, Windowed) and E.columns_in([window]).isdisjoint(plan.calls):
        return Windowed(plan.input, {**plan.calls, column: window}), column
    return Windowed(plan, {column: window}), column


def _udf_window(
    plan: Plan,
    column: Column,
    call: E.UdfCall,
    partition: Sequence[Expr],
    order: Sequence[Expr],
    frame: WindowFrame,
) -> Plan:
    """DuckDB sorts the rows and finds each frame, as row numbers within the partition."""
    arranged, keys = extend(plan, partition)
    arranged, arguments = as_arguments(arranged, call.args)
    sort_keys = [sort_key(key) for key in keys]
    bounds: list[Column] = []
    if frame == WHOLE_PARTITION:
        arranged = gathered(stable_sort(arranged, order), keys)
    else:

        def over(function: str, by: Sequence[Expr], *args: Expr) -> Column:
            nonlocal arranged
            inner = E.AggregateCall(function=function, type=LONG, args=args, framed=bool(args))
            window = WindowCall(
                type=LONG, args=(*args, *keys, *by), call=inner, n_partition_keys=len(keys), frame=frame
            )
            arranged, result = add_window(arranged, window)
            return result

        place = over("row_number", order)
        first, last = (over(end, [place] if frame.rows else order, place) for end in ("min", "max"))
        ends = [sql("coalesce({0} - 1, 0)", LONG, first), sql("coalesce({0}, 0)", LONG, last)]
        arranged, bounds = extend(arranged, ends)
        arranged = Sort(arranged, (*sort_keys, place))
    return UdfWindow(plan, arranged, column, call.with_args(arguments), tuple(keys), tuple(bounds))

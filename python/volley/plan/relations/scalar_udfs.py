"""The step of UDFs that give one value for each row."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from volley.plan import expressions as E
from volley.plan.expressions import Column, Expr, UdfCall
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, RowWise, StepPlan, in_order
from volley.plan.relations.computed import Extend, extend
from volley.plan.relations.order import explicit_partition, is_coalesced
from volley.plan.steps import Execution, Step, Stream, arrow_schema
from volley.runtime.functions import BoundFunction, Call, PythonFunction


class Guarded(NamedTuple):
    call: UdfCall  # each argument is a column, or a struct of columns
    when: Column | None

    @property
    def reads(self) -> tuple[Expr, ...]:
        return self.call.args if self.when is None else (*self.call.args, self.when)


class Inputs:
    """Numbers the columns that a step takes."""

    def __init__(self, exprs: Iterable[Expr]) -> None:
        self.exprs = list(dict.fromkeys(exprs))
        self._numbers = {expr: number for number, expr in enumerate(self.exprs)}

    def add_results(self, columns: Iterable[Column]) -> None:
        self._numbers.update((column, len(self.exprs) + i) for i, column in enumerate(columns))

    def numbers(self, exprs: Iterable[Expr]) -> tuple[int, ...]:
        return tuple(self._numbers[expr] for expr in exprs)

    def call(self, call: UdfCall, when: Column | None = None) -> Call:
        guard = None if when is None else self._numbers[when]
        return Call(call.function, self.numbers(call.args), call.keywords, guard)


def described(functions: Iterable[PythonFunction | BoundFunction]) -> str:
    return "; ".join(
        f"{function.name} on threads ({function.description})"
        if isinstance(function, BoundFunction)
        else f"{function.name} in workers ({function.description or 'a Python function'})"
        for function in functions
    )


@dataclass(frozen=True, eq=False)
class ScalarUdfs(RowWise, StepPlan):
    calls: Mapping[Column, Guarded]  # a later one may read an earlier one's result
    partition: Column | None = None
    one_call: bool = False

    @property
    def defines(self) -> Iterable[Column]:
        return self.calls

    def reduced(self, needed: Set[Column]) -> Plan:
        return self.input if needed.isdisjoint(self.calls) else self

    def step(self, needed: Set[Column], lowering: Lowering) -> Step:
        used = set(needed)
        for column, guarded in reversed(list(self.calls.items())):
            if column in used:
                used |= E.columns_in(guarded.reads)
        live = {column: guarded for column, guarded in self.calls.items() if column in used}
        outputs = in_order(needed)
        partition = [] if self.partition is None else [self.partition]
        reads = (expr for guarded in live.values() for expr in guarded.reads)
        inputs = Inputs(expr for expr in (*partition, *reads, *outputs) if expr not in live)
        inputs.add_results(live)
        calls = [inputs.call(*guarded) for guarded in live.values()]
        schema = arrow_schema(outputs)

        def start(execution: Execution, rows: Stream) -> Stream:
            cut = 0 if partition else None
            numbers = inputs.numbers(outputs)
            return execution.query.scalar(rows, calls, numbers, schema, partition=cut, one_call=self.one_call)

        title = f"UDF {described(call.function for call in calls)}"
        return Step(title, tuple(outputs), start, (lowering.step(self.input, inputs.exprs),))


def as_arguments(plan: Plan, exprs: Sequence[Expr]) -> tuple[Plan, list[Expr]]:
    """Computes `exprs` as columns, but leaves a struct to be put together from its fields, uncopied."""
    leaves: dict[Expr, Expr] = {}

    def gather(part: Expr) -> Expr | None:
        return None if isinstance(part, E.MakeStruct) else leaves.setdefault(part, part)

    for expr in exprs:
        E.rewrite(expr, gather)
    plan, columns = extend(plan, list(leaves))
    computed: dict[Expr, Expr] = dict(zip(leaves, columns, strict=True))
    return plan, [E.rewrite(expr, computed.get) for expr in exprs]


def add_call(plan: Plan, call: UdfCall, when: Column | None) -> tuple[Plan, Column]:
    """Joins the nearest step of UDFs beneath, if the call can share its trip."""
    above: list[Extend] = []
    step = plan
    while isinstance(step, Extend):
        above.append(step)
        step = step.input
    if not isinstance(step, ScalarUdfs) or not _can_join(step, above, Guarded(call, when)):
        above = []
        step = ScalarUdfs(plan, {}, one_call=call.iterates and is_coalesced(plan))
        if call.iterates and not step.one_call and (arranged := explicit_partition(plan)):
            step = ScalarUdfs(arranged[0], {}, arranged[1])
    for column, known in step.calls.items():
        if known.call == call and known.when in (None, when):
            return plan, column
    beneath, arguments = as_arguments(step.input, call.args)
    column = E.column_for(call)
    calls = {**step.calls, column: Guarded(call.with_args(arguments), when)}
    plan = dataclasses.replace(step, input=beneath, calls=calls)
    for extension in reversed(above):
        plan = dataclasses.replace(extension, input=plan)
    return plan, column


def _can_join(step: ScalarUdfs, above: Sequence[Extend], new: Guarded) -> bool:
    first = next(iter(step.calls.values())).call
    if first.iterates or new.call.iterates or type(first.function) is not type(new.call.function):
        return False
    reads = E.columns_in(new.reads)
    computed_from = E.columns_in(expr for expr in new.reads if not isinstance(expr, Column))
    return computed_from.isdisjoint(step.calls) and all(reads.isdisjoint(e.values) for e in above)

"""The UDFs that take and return whole frames: map, grouped map and cogroup."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from pyspark.sql.types import StructType

from volley.plan import syntax as S
from volley.plan.errors import invalid
from volley.plan.expressions import Column
from volley.plan.frame import Frame
from volley.plan.functions.coercion import unify
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, StepPlan
from volley.plan.relations.gather import gathered
from volley.plan.relations.lifting import compute
from volley.plan.relations.order import Repartition, Sort, explicit_partition, is_coalesced, partitioner
from volley.plan.relations.scalar_udfs import described
from volley.plan.relations.sources import columns_of
from volley.plan.relations.window_order import in_window_order
from volley.plan.resolve import Resolver, Scope
from volley.plan.steps import Execution, Step, Stream, arrow_schema
from volley.plan.udf_calls import check_field_names
from volley.runtime.functions import PythonFunction


@dataclass(frozen=True)
class Side:
    """One input. Its step has the frame's columns, under their names, and then the keys."""

    plan: Plan
    columns: tuple[Column, ...]
    keys: tuple[Column, ...]

    @property
    def column_numbers(self) -> range:
        return range(len(self.columns))

    @property
    def key_numbers(self) -> range:
        return range(len(self.columns), len(self.columns) + len(self.keys))


@dataclass(frozen=True, eq=False)
class FrameUdf(StepPlan):
    function: PythonFunction
    sides: tuple[Side, ...]
    outputs: tuple[Column, ...]
    grouped: bool  # otherwise a map, whose key, if it has one, is the partition
    one_call: bool = False

    @property
    def inputs(self) -> tuple[Plan, ...]:
        return tuple(side.plan for side in self.sides)

    @property
    def passes(self) -> tuple[Plan, ...]:
        return ()

    @property
    def defines(self) -> Iterable[Column]:
        return self.outputs

    @property
    def ordered(self) -> bool:
        return True

    def step(self, needed: Set[Column], lowering: Lowering) -> Step:
        sources = tuple(lowering.step(side.plan, [*side.columns, *side.keys]) for side in self.sides)
        kind = "Cogroup" if len(sources) == 2 else "Grouped map" if self.grouped else "Map"
        return Step(f"{kind} {described([self.function])}", self.outputs, self._start, sources)

    def _start(self, execution: Execution, *rows: Stream) -> Stream:
        query, schema, left = execution.query, arrow_schema(self.outputs), self.sides[0]
        if not self.grouped:
            partition = left.key_numbers[0] if left.keys else None
            return query.map(
                rows[0],
                self.function,
                left.column_numbers,
                schema,
                partition=partition,
                one_call=self.one_call,
            )
        if len(rows) == 1:
            return query.grouped_map(rows[0], self.function, left.key_numbers, left.column_numbers, schema)
        right = self.sides[1]
        keys, columns = (left.key_numbers, right.key_numbers), (left.column_numbers, right.column_numbers)
        return query.cogroup(rows[0], rows[1], self.function, keys, columns, schema)


def map_frames(frame: Frame, udf: S.Udf) -> Frame:
    if not is_coalesced(frame.plan) and (arranged := explicit_partition(frame.plan)):
        return _frame_udf(udf, [Side(arranged[0], frame.columns, (arranged[1],))], grouped=False)
    source = partitioner(frame.plan)
    one_call = isinstance(source, Sort | Repartition)
    # A map's results do not say which partition they are of, so a map after it sees them all in one call.
    if isinstance(source, FrameUdf) and not source.grouped:
        one_call = source.one_call or bool(source.sides[0].keys)
    return _frame_udf(udf, [Side(frame.plan, frame.columns, ())], grouped=False, one_call=one_call)


def map_groups(scope: Scope, inputs: Sequence[tuple[Frame, Sequence[S.Syntax]]], udf: S.Udf) -> Frame:
    """Takes one frame with its keys, or two for a cogroup."""
    keys = [[item.expr for item in Resolver(scope, frame).items(nodes)] for frame, nodes in inputs]
    if len(keys[0]) != len(keys[-1]):
        raise invalid("COGROUP_KEY_COUNT", f"One side has {len(keys[0])} keys, and the other {len(keys[1])}.")
    unified = [unify(scope.context, pair) for pair in zip(*keys, strict=True)]
    sides = []
    for side, (frame, _) in enumerate(inputs):
        plan, columns = compute(frame.plan, [pair[side] for pair in unified])
        sides.append(Side(gathered(in_window_order(plan), columns), frame.columns, tuple(columns)))
    return _frame_udf(udf, sides, grouped=True)


def _frame_udf(udf: S.Udf, sides: Sequence[Side], *, grouped: bool, one_call: bool = False) -> Frame:
    if not isinstance(udf.function, PythonFunction) or not isinstance(udf.type, StructType):
        raise invalid("INVALID_SCHEMA.NON_STRUCT_TYPE", f"The result of {udf.name} must be a struct.")
    check_field_names(udf, (Frame(side.plan, side.columns).schema for side in sides))
    outputs = columns_of(udf.type)
    return Frame(FrameUdf(udf.function, tuple(sides), outputs, grouped, one_call), outputs)

"""Which keys a row of a rollup or a cube was grouped by."""

from volley.plan.expressions import AggregateCall, Expr
from volley.plan.functions.table import Invocation, function
from volley.plan.types import BYTE, LONG

GROUPING = "GROUPING"


@function("grouping", 1)
def _grouping(call: Invocation) -> Expr:
    return AggregateCall(function=GROUPING, type=BYTE, nullable=False, args=call.args)


@function("grouping_id", 0, None)
def _grouping_id(call: Invocation) -> Expr:
    return AggregateCall(function=GROUPING, type=LONG, nullable=False, args=call.args)

"""Random samples. A row's draw depends only on the seed and its place, so splits never overlap."""

import itertools
import math
from collections.abc import Callable, Sequence

from pyspark.sql.types import ArrayType

from volley.plan import expressions as E
from volley.plan.context import Context
from volley.plan.errors import invalid
from volley.plan.expressions import Expr
from volley.plan.frame import Frame
from volley.plan.functions.literals import literal
from volley.plan.functions.nested import make_array
from volley.plan.functions.table import invoke, sql
from volley.plan.nodes import Plan
from volley.plan.relations.computed import explode, numbered
from volley.plan.relations.filter import filtered
from volley.plan.relations.order import Sort
from volley.plan.types import BOOLEAN, DOUBLE, LONG

_ROUNDING = 1e-6  # the bounds of randomSplit are sums of weights
_MOST_COPIES = 1000


def _sampled(frame: Frame, seed: int, choose: Callable[[Plan, Expr], Plan]) -> Frame:
    """`choose` is given each row's draw, which is uniform in [0, 1)."""
    plan, place = numbered(frame.plan)
    original = place
    repeatable = all(node.ordered for node in frame.plan.walk())
    if not repeatable:
        # After a join or a grouping, rows may come in another order each time.
        plan, place = numbered(Sort(plan, (*dict.fromkeys(frame.columns), original)))
    template = "CAST(hash(xor(hash({0}), hash({1}))) >> 11 AS DOUBLE) / 9007199254740992"
    plan = choose(plan, sql(template, DOUBLE, place, literal(seed, LONG)))
    return frame.derive(
        Sort(plan, (original,)) if frame.plan.ordered and not repeatable else plan, selects=False
    )


def _check(fraction: float, most: float = 1) -> None:
    if not -_ROUNDING <= fraction <= most + _ROUNDING:
        raise invalid(
            "INVALID_FRACTION_OF_SAMPLE", f"A sample's fraction must be from 0 to {most}, but is {fraction}."
        )


def sample(frame: Frame, lower: float, upper: float, seed: int) -> Frame:
    """The rows whose draws lie between the bounds."""
    _check(upper - lower)
    bounds = literal(lower, DOUBLE), literal(upper, DOUBLE)
    return _sampled(
        frame,
        seed,
        lambda plan, draw: filtered(plan, sql("{0} >= {1} AND {0} < {2}", BOOLEAN, draw, *bounds)),
    )


def sample_by(
    context: Context, frame: Frame, key: Expr, fractions: Sequence[tuple[Expr, float]], seed: int
) -> Frame:
    branches: list[Expr] = []
    for stratum, fraction in fractions:
        _check(fraction)
        branches += [invoke(context, "<=>", key, stratum), literal(fraction, DOUBLE)]
    chance = invoke(context, "when", *branches) if branches else literal(0.0, DOUBLE)
    return _sampled(frame, seed, lambda plan, draw: filtered(plan, sql("{0} < {1}", BOOLEAN, draw, chance)))


def resample(context: Context, frame: Frame, mean: float, seed: int) -> Frame:
    """With replacement: the number of copies of a row is Poisson."""
    _check(mean, _MOST_COPIES)
    if mean <= 0:
        return sample(frame, 0, 0, seed)
    counts = range(int(mean + 8 * math.sqrt(mean)) + 12)  # the chance of more is below 1e-14
    chances = (math.exp(count * math.log(mean) - mean - math.lgamma(count + 1)) for count in counts)
    steps = make_array([literal(total, DOUBLE) for total in itertools.accumulate(chances)])

    def copies(plan: Plan, draw: Expr) -> Plan:
        passed = sql("list_filter({0}, lambda step: step <= {1})", ArrayType(DOUBLE), steps, draw)
        generator = invoke(context, "explode", passed)
        assert isinstance(generator, E.Generator)
        return explode(plan, generator)[0]

    return _sampled(frame, seed, copies)

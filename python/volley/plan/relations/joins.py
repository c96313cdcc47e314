"""Joins: on a condition, on names, and lateral."""

import dataclasses
from collections.abc import Sequence, Set
from dataclasses import dataclass

from volley.plan import expressions as E
from volley.plan import syntax as S
from volley.plan.errors import invalid, refused
from volley.plan.expressions import Column, Expr, conjuncts
from volley.plan.frame import Frame, spelled
from volley.plan.functions.literals import TRUE
from volley.plan.functions.table import invoke, sql
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, SqlPlan, select_list
from volley.plan.relations.computed import check_plain, extend
from volley.plan.relations.filter import Filter, filtered
from volley.plan.relations.join_plan import ONLY_LEFT, Join, Kind
from volley.plan.relations.lifting import compute, needs_lifting
from volley.plan.relations.subqueries import Inner, subquery
from volley.plan.resolve import Resolver, Scope
from volley.plan.types import BOOLEAN, quoted


@dataclass(frozen=True, eq=False)
class LateralJoin(SqlPlan):
    left: Plan
    right: E.Subquery
    kind: Kind

    @property
    def inputs(self) -> tuple[Plan, ...]:
        return (self.left,)

    @property
    def defines(self) -> tuple[Column, ...]:
        return self.right.outputs

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        left = lowering.table(self.left, (needed - set(self.defines)) | E.columns_in([self.right]))
        right = lowering.render(self.right)
        return f"SELECT {select_list(needed)} FROM {left} {self.kind} JOIN LATERAL {right} ON true"


def _apart(left: Frame, right: Frame) -> Frame:
    """`right`, with columns of its own if both sides come from one DataFrame."""
    return right if left.plan.provides().isdisjoint(right.plan.provides()) else right.with_fresh_columns()


def _padded(frame: Frame, kind: Kind, side: Kind) -> tuple[tuple[Column, ...], tuple[Column, ...]]:
    """The visible and the hidden columns of a side, as the join's result has them."""
    if kind in ONLY_LEFT and side == "RIGHT":
        return (), ()
    if kind in ("INNER", side, *ONLY_LEFT):
        return frame.columns, frame.hidden
    visible, hidden = (
        tuple(dataclasses.replace(column, nullable=True) for column in columns)
        for columns in (frame.columns, frame.hidden)
    )
    return visible, hidden


def _joined(plan: Plan, left: Frame, right: Frame, kind: Kind) -> Frame:
    (lefts, hidden_lefts), (rights, hidden_rights) = (
        _padded(left, kind, "LEFT"),
        _padded(right, kind, "RIGHT"),
    )
    return Frame(plan, lefts + rights, hidden_lefts + hidden_rights, inputs=(left, right))


def join(scope: Scope, left: Frame, right: Frame, kind: Kind, condition: S.Syntax | None = None) -> Frame:
    right = _apart(left, right)
    return _joined(
        _plan(left.plan, right.plan, kind, _condition(scope, left, right, condition)), left, right, kind
    )


def _condition(scope: Scope, left: Frame, right: Frame, condition: S.Syntax | None) -> Expr:
    resolver = Resolver(scope, _joined(Join(left.plan, right.plan, "INNER", ()), left, right, "INNER"))

    def one_each(node: S.Syntax) -> S.Syntax:
        """In a self-join, df.k == df.k compares the two sides, as in classic Spark."""
        match node:
            case S.Call("and" | "or" | "not", args):
                return S.Call(node.name, tuple(map(one_each, args)))
            case S.Call("==" | "<=>", (S.Name(plan_id=int()) as first, second)) if first == second:
                found = [Resolver(scope, side).find(first) for side in (left, right)]
                if found[0] and found[1]:
                    return S.Call(node.name, (found[0], found[1]))
        return node

    expr = resolver(TRUE if condition is None else one_each(condition))
    if expr.type != BOOLEAN:
        raise invalid(
            "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE", f'The join condition "{expr.name}" is {quoted(expr.type)}.'
        )
    return expr


def _plan(left: Plan, right: Plan, kind: Kind, condition: Expr) -> Plan:
    """A UDF or a subquery of one side's columns runs before the join. One of both sides' runs after it."""
    sides = [left, right]
    provided = [side.provides() for side in sides] if needs_lifting(condition) else []

    def before_the_join(part: Expr) -> Expr | None:
        if not needs_lifting(part):
            return part
        if isinstance(part, E.WindowCall | E.Generator | E.RowContext):
            raise invalid("UNSUPPORTED_EXPR_FOR_OPERATOR", f'"{part.name}" cannot be in a join condition.')
        if not isinstance(part, E.UdfCall | E.Subquery | E.Case | E.Coalesce):
            return None
        for at, columns in enumerate(provided):
            if E.columns_in([part]) <= columns:
                sides[at], (column,) = compute(sides[at], [part])
                return column
        return part

    parts = [E.rewrite(part, before_the_join) for part in conjuncts(condition) if part != TRUE]
    after = [part for part in parts if needs_lifting(part)]
    if after and kind != "INNER":
        raise invalid(
            "UNSUPPORTED_FEATURE.PYTHON_UDF_IN_ON_CLAUSE",
            "Only in an inner join can a UDF or a subquery read columns of both sides.",
        )
    during = tuple(part for part in parts if not needs_lifting(part))
    check_plain(during)
    plan = Join(sides[0], sides[1], kind, during)
    return filtered(plan, E.And(type=BOOLEAN, args=tuple(after))) if after else plan


def _key(frame: Frame, name: str, side: str) -> Column:
    if not frame.named(name):
        raise invalid(
            "UNRESOLVED_USING_COLUMN_FOR_JOIN",
            f"The {side} side of the join has no column {spelled([name])}, "
            f"only [{', '.join(spelled([column.name]) for column in frame.columns)}].",
        )
    return frame.named(name)[0]


def join_using(scope: Scope, left: Frame, right: Frame, kind: Kind, names: Sequence[str]) -> Frame:
    """Each pair of keys becomes one column, at the front. The originals stay within reach, hidden."""
    right = _apart(left, right)
    pairs = [(_key(left, name, "left"), _key(right, name, "right")) for name in names]
    plan: Plan = Join(
        left.plan, right.plan, kind, tuple(invoke(scope.context, "==", *pair) for pair in pairs)
    )
    both = _joined(plan, left, right, kind)
    keys = [pair[kind == "RIGHT"] for pair in pairs]
    if kind == "FULL":
        padded = [[dataclasses.replace(key, nullable=True) for key in pair] for pair in pairs]
        plan, keys = extend(
            plan, [invoke(scope.context, "coalesce", *pair).named(pair[0].name) for pair in padded]
        )
    used = {(key, key.name) for pair in pairs for key in pair}
    others = [column for column in both.columns if (column, column.name) not in used]
    originals = [column for column in both.columns if (column, column.name) in used and column not in keys]
    return Frame(plan, (*keys, *others), (*originals, *both.hidden), both.inputs)


def shared_names(left: Frame, right: Frame) -> list[str]:
    """The keys of a natural join."""
    return list(dict.fromkeys(column.name for column in left.columns if right.named(column.name)))


def join_lateral(
    scope: Scope, left: Frame, inner: Inner, kind: Kind, condition: S.Syntax | None = None
) -> Frame:
    if kind not in ("INNER", "LEFT"):
        raise invalid("INVALID_LATERAL_JOIN_TYPE", f"A {kind} JOIN cannot be lateral.")
    within = Scope(scope.context, Resolver(scope, left))
    right = inner(within)
    # Copies, since the right side may hand on a column of the left.
    plan, copies = extend(right.plan, [sql("{0}", column.type, column) for column in right.columns])
    columns = [dataclasses.replace(old, id=new.id) for old, new in zip(right.columns, copies, strict=True)]
    right = Frame(
        plan, tuple(columns), inputs=(right,), renamed=dict(zip(right.columns, columns, strict=True))
    )
    on = _condition(scope, left, right, condition)
    if needs_lifting(on):
        raise refused("a UDF or a subquery in the condition of a lateral join")
    within.correlated.update(E.columns_in([on]) - set(columns))
    rows = subquery(within, Filter(plan, (on,)), columns, "{query}", BOOLEAN)
    plan, outer = compute(left.plan, rows.args)
    return _joined(LateralJoin(plan, rows.with_args(outer), kind), left, right, kind)

"""Union, intersection, difference, and the dropping of duplicates."""

import dataclasses
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Literal

from pyspark.sql.types import MapType

from volley.plan import expressions as E
from volley.plan.context import Context
from volley.plan.errors import invalid
from volley.plan.expressions import Column, Expr
from volley.plan.frame import Frame, spelled
from volley.plan.functions.casts import cast
from volley.plan.functions.coercion import common_type
from volley.plan.functions.nested import without_negative_zeros
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, SqlPlan, Unary, select_list
from volley.plan.relations.computed import numbered
from volley.plan.relations.conform import matched_by_name
from volley.plan.relations.window_order import in_window_order
from volley.plan.types import contains, quoted

Operator = Literal["UNION", "INTERSECT", "EXCEPT"]
Branch = tuple[Plan, tuple[Expr, ...]]  # a value for each output


@dataclass(frozen=True, eq=False)
class Combination(SqlPlan):
    operator: str
    branches: tuple[Branch, ...]
    outputs: tuple[Column, ...]

    @property
    def inputs(self) -> tuple[Plan, ...]:
        return tuple(plan for plan, _ in self.branches)

    @property
    def passes(self) -> tuple[Plan, ...]:
        return ()

    @property
    def defines(self) -> Iterable[Column]:
        return self.outputs

    @property
    def appends(self) -> bool:
        return self.operator == "UNION ALL"

    @property
    def ordered(self) -> bool:
        return self.appends and all(plan.ordered for plan in self.inputs)

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        read = [at for at, column in enumerate(self.outputs) if column in needed or not self.appends]
        selects = []
        for plan, values in self.branches:
            table = lowering.table(plan, E.columns_in(values[at] for at in read))
            computed = {
                self.outputs[at]: lowering.render(
                    values[at] if self.appends else without_negative_zeros(values[at])
                )
                for at in read
            }
            selects.append(f"SELECT {select_list(computed, computed)} FROM {table}")
        return f" {self.operator} ".join(selects)


@dataclass(frozen=True, eq=False)
class Distinct(Unary, SqlPlan):
    """Of the rows with equal keys it keeps one: the first, if there is an ordinal."""

    keys: tuple[Column, ...]
    ordinal: Column | None = None

    @property
    def ordered(self) -> bool:
        return self.ordinal is not None

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        order = [self.ordinal] if self.ordinal and needed else []
        table = lowering.table(self.input, {*needed, *self.keys, *order})
        if not self.keys:
            return f"SELECT {select_list(needed)} FROM {table} LIMIT 1"
        keys = ", ".join(key.sql for key in self.keys)
        by = "".join(f" ORDER BY {column.sql}" for column in order)
        values = {
            key: lowering.render(zeroed)
            for key in self.keys
            if (zeroed := without_negative_zeros(key)) is not key
        }
        return f"SELECT DISTINCT ON ({keys}) {select_list(needed, values)} FROM {table}{by}"


def _require_comparable(columns: Iterable[Column]) -> None:
    for column in columns:
        if contains(column.type, MapType):
            raise invalid(
                "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE",
                f"Rows cannot be compared by {spelled([column.name])}, which is {quoted(column.type)}.",
            )


def distinct(frame: Frame) -> Frame:
    _require_comparable(frame.columns)
    return frame.derive(Distinct(frame.plan, tuple(dict.fromkeys(frame.columns))), selects=False)


def drop_duplicates(frame: Frame, names: Sequence[str]) -> Frame:
    for name in names:
        if not frame.named(name):
            raise invalid(
                "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES",
                f'There is no column "{name}" among ({", ".join(column.name for column in frame.columns)}).',
            )
    keys = tuple(dict.fromkeys(column for name in names for column in frame.named(name)))
    _require_comparable(keys)
    plan = frame.plan if set(keys).issuperset(frame.columns) else in_window_order(frame.plan)
    plan, ordinal = numbered(plan) if plan.ordered else (plan, None)
    return frame.derive(Distinct(plan, keys, ordinal))


def combine(
    context: Context, operator: Operator, left: Frame, right: Frame, *, keep_duplicates: bool
) -> Frame:
    """Pairs the columns by position."""
    if len(left.columns) != len(right.columns):
        raise invalid(
            "NUM_COLUMNS_MISMATCH",
            f"The sides of {operator} have {len(left.columns)} and {len(right.columns)} columns.",
        )
    pairs = list(zip(left.columns, right.columns, strict=True))
    return _combine(context, operator + " ALL" * keep_duplicates, left, right, pairs)


def union_by_name(context: Context, left: Frame, right: Frame, *, allow_missing: bool) -> Frame:
    pairs = matched_by_name(context, left.columns, right.columns, allow_missing=allow_missing)
    return _combine(context, "UNION ALL", left, right, pairs)


def _combine(
    context: Context, operator: str, left: Frame, right: Frame, pairs: Sequence[tuple[Expr, Expr]]
) -> Frame:
    outputs, lefts, rights = [], [], []
    for first, second in pairs:
        type_ = common_type([first.type, second.type])
        if type_ is None:
            raise invalid(
                "INCOMPATIBLE_COLUMN_TYPE",
                f"{operator} cannot combine {spelled([first.name])}, which is {quoted(first.type)}, "
                f"with {spelled([second.name])}, which is {quoted(second.type)}.",
            )
        lefts.append(cast(context, first, type_))
        rights.append(cast(context, second, type_))
        ours, theirs = lefts[-1].nullable, rights[-1].nullable
        nullable = {"UNION": ours or theirs, "INTERSECT": ours and theirs, "EXCEPT": ours}[
            operator.split()[0]
        ]
        labels = first.fresh() if isinstance(first, Column) else E.column_for(first)
        outputs.append(dataclasses.replace(labels, type=type_, nullable=nullable))
    if operator != "UNION ALL":
        _require_comparable(outputs)
    branches = (*_branches(operator, left.plan, lefts), (right.plan, tuple(rights)))
    renamed = {old: new for (old, _), new in zip(pairs, outputs, strict=True) if isinstance(old, Column)}
    return Frame(
        Combination(operator, branches, tuple(outputs)), tuple(outputs), inputs=(left,), renamed=renamed
    )


def _branches(operator: str, plan: Plan, values: Sequence[Expr]) -> tuple[Branch, ...]:
    """A loop of unions makes one flat relation."""
    if isinstance(plan, Combination) and plan.operator == operator and plan.outputs == tuple(values):
        return plan.branches
    return ((plan, tuple(values)),)

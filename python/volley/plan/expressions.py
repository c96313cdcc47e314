"""Typed expressions. Two are equal when they compute the same thing, whatever they are named."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from pyspark.sql.types import DataType

from volley.runtime.functions import BoundFunction, PythonFunction

if TYPE_CHECKING:
    from volley.plan.nodes import Plan


@dataclass(frozen=True, kw_only=True)
class Expr:
    type: DataType = field(hash=False)
    nullable: bool = field(default=True, compare=False)
    name: str = field(default="", compare=False)  # what Spark calls a column that holds this
    args: tuple[Expr, ...] = ()  # every expression that this one is made of

    def named(self, name: str) -> Self:
        return self if name == self.name else dataclasses.replace(self, name=name)

    def with_args(self, args: Iterable[Expr]) -> Self:
        return dataclasses.replace(self, args=tuple(args))


_column_ids = itertools.count(1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Column(Expr):
    """A column of a relation, or a lambda's parameter. The id is its identity; the rest are labels."""

    id: int = field(default_factory=_column_ids.__next__)
    qualifier: tuple[str, ...] = ()
    metadata: Mapping[str, Any] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Column) and other.id == self.id

    def __hash__(self) -> int:
        return self.id

    @property
    def sql(self) -> str:
        return f"c{self.id}"

    def fresh(self) -> Column:
        return dataclasses.replace(self, id=next(_column_ids))


def column_for(expr: Expr) -> Column:
    return Column(type=expr.type, nullable=expr.nullable, name=expr.name)


@dataclass(frozen=True, kw_only=True, eq=False)
class Literal(Expr):
    """None, or an atom: dates as days, timestamps and day-time intervals as microseconds, the rest as
    bool, int, float, Decimal, str or bytes. An array, map or struct of literals is a call that builds one."""

    value: Any
    exact: str = field(init=False)  # tells 0.0 from -0.0, and makes NaN equal itself

    def __post_init__(self) -> None:
        object.__setattr__(self, "exact", repr(self.value))
        object.__setattr__(self, "nullable", self.value is None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Literal) and (other.exact, other.type) == (self.exact, self.type)

    def __hash__(self) -> int:
        return hash(self.exact)


@dataclass(frozen=True, kw_only=True)
class Apply(Expr):
    """DuckDB SQL, in which {0}, {1} and so on stand for the arguments. It gives exactly `type`.

    A template holds none of the user's text: that goes in a Literal among the arguments.
    """

    template: str
    volatile: bool = False  # may differ between two evaluations on one row
    comparison: str | None = None  # one of files.Comparison's operators, if this is that test of args[0]


@dataclass(frozen=True, kw_only=True)
class Draw(Apply):
    """One random number in [0, 1) for each row. A lambda needs one for each element instead."""


@dataclass(frozen=True, kw_only=True)
class Case(Expr):
    """The arguments are condition, value, condition, value, and last the value for all other rows."""


@dataclass(frozen=True, kw_only=True)
class Coalesce(Expr):
    """Like Case, it evaluates an argument only for the rows that reach it."""


@dataclass(frozen=True, kw_only=True)
class And(Expr):
    """A node of its own, so that a filter can be taken apart."""


@dataclass(frozen=True, kw_only=True)
class MakeStruct(Expr):
    """A node of its own, so that a struct of columns reaches a UDF uncopied."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Lambda(Expr):
    """Its one argument is its body. Two are equal whichever columns they use as parameters."""

    parameters: tuple[Column, ...]

    @functools.cached_property
    def _anonymous(self) -> tuple[int, Expr]:
        level = sum(isinstance(part, Lambda) for part in walk(self.args))  # tells ours from inner ones
        marks: dict[Expr, Expr] = {
            parameter: Apply(template=f"parameter {i} of {level}", type=parameter.type)
            for i, parameter in enumerate(self.parameters)
        }
        return len(marks), rewrite(self.args[0], lambda e: marks.get(e) if isinstance(e, Column) else None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lambda) and other._anonymous == self._anonymous

    def __hash__(self) -> int:
        return hash(self._anonymous)


@dataclass(frozen=True, kw_only=True)
class RowContext(Expr):
    """A value that depends on where the row is: its "ordinal" from 0, its "partition" or its "file"."""

    kind: str


@dataclass(frozen=True, kw_only=True)
class AggregateCall(Expr):
    """One aggregate or window function of DuckDB. A function of Spark may be made of several.

    The last argument is a condition that picks the rows, if `filtered`.
    """

    function: str
    distinct: bool = False
    filtered: bool = False
    ordered: bool = False  # the result depends on the order of the rows
    ignore_nulls: bool = False  # passes over rows whose first argument is null
    needs_window: bool = False
    takes_window: bool = True  # False where each row would get its own copy of its partition
    framed: bool = True  # False for those that take no frame, such as rank and lag


@dataclass(frozen=True, kw_only=True)
class UdfCall(Expr):
    function: PythonFunction | BoundFunction
    keywords: tuple[str | None, ...]
    occurrence: int = 0  # distinct for each call of a nondeterministic function, so that none are merged

    @property
    def aggregates(self) -> bool:
        return self._has_eval_type(202, 252)

    @property
    def iterates(self) -> bool:
        return self._has_eval_type(204, 251)

    def _has_eval_type(self, for_pandas: int, for_arrow: int) -> bool:
        return isinstance(self.function, PythonFunction) and self.function.eval_type in (
            for_pandas,
            for_arrow,
        )


@dataclass(frozen=True, kw_only=True)
class SortKey(Expr):
    """Its one argument is the value to sort by."""

    ascending: bool = True
    nulls_first: bool = True


@dataclass(frozen=True)
class WindowFrame:
    """A bound is None when unbounded, 0 for the current row, and negative when it precedes."""

    rows: bool
    lower: Any
    upper: Any


@dataclass(frozen=True, kw_only=True)
class WindowCall(Expr):
    """The arguments are those of `call`, then the partition keys, then the sort keys."""

    call: AggregateCall | UdfCall
    n_partition_keys: int
    frame: WindowFrame

    @property
    def parts(self) -> tuple[AggregateCall | UdfCall, tuple[Expr, ...], tuple[Expr, ...]]:
        keys = len(self.call.args)
        order = keys + self.n_partition_keys
        return self.call.with_args(self.args[:keys]), self.args[keys:order], self.args[order:]


@dataclass(frozen=True, kw_only=True)
class Generator(Expr):
    """Makes a row of each element of its one argument, an array of structs. `type` is that struct."""

    outer: bool = False  # an empty or null array gives one row of nulls


@dataclass(frozen=True, kw_only=True)
class Subquery(Expr):
    """Like Apply, with {query} for the subquery. The last arguments are the values of `outer`."""

    template: str
    plan: Plan
    outputs: tuple[Column, ...]
    outer: tuple[Column, ...]  # the columns of enclosing queries that `plan` reads


def walk(exprs: Iterable[Expr]) -> Iterator[Expr]:
    """Each expression and all that it is made of, parents first."""
    pending = list(exprs)[::-1]
    while pending:
        expr = pending.pop()
        yield expr
        pending.extend(reversed(expr.args))


def rewrite(expr: Expr, replace: Callable[[Expr], Expr | None]) -> Expr:
    """Offers each part to `replace`, parents first. What it returns is not looked into."""
    if (replacement := replace(expr)) is not None:
        return replacement
    args = [rewrite(arg, replace) for arg in expr.args]
    return expr if all(new is old for new, old in zip(args, expr.args, strict=True)) else expr.with_args(args)


def columns_in(exprs: Iterable[Expr]) -> set[Column]:
    found: set[Column] = set()
    parameters: set[Column] = set()
    for expr in walk(exprs):
        if isinstance(expr, Column):
            found.add(expr)
        elif isinstance(expr, Lambda):
            parameters.update(expr.parameters)
    return found - parameters


def is_volatile(expr: Expr) -> bool:
    return any(isinstance(part, Apply) and part.volatile for part in walk([expr]))


def may_fail(expr: Expr) -> bool:
    """False only of plain tests of columns and constants: even a sum may overflow."""
    return any(
        isinstance(part, Apply) and part.comparison is None and part.template not in ("NOT {0}", "{0} OR {1}")
        for part in walk([expr])
    )


def conjuncts(condition: Expr) -> Iterator[Expr]:
    if isinstance(condition, And):
        for part in condition.args:
            yield from conjuncts(part)
    else:
        yield condition


def is_time_window(expr: Expr) -> bool:
    """The one generator that may stand inside another expression."""
    return isinstance(expr, Generator) and expr.name == "window"


def is_aggregate(expr: Expr) -> bool:
    return isinstance(expr, AggregateCall) or (isinstance(expr, UdfCall) and expr.aggregates)


def only_when(guard: Expr | None, expr: Expr) -> Expr:
    """Keeps an expression that might fail, such as a division, from the rows that the guard excludes."""
    if guard is None or isinstance(expr, Column | Literal):
        return expr
    if isinstance(expr, MakeStruct):
        return expr.with_args(only_when(guard, field) for field in expr.args)
    return Case(type=expr.type, name=expr.name, args=(guard, expr, Literal(value=None, type=expr.type)))

"""Expressions as users wrote them. Connect plans and SQL text both become these, and are resolved once."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyspark.sql.types import DataType

from volley.plan.expressions import Expr
from volley.runtime.functions import NativeFunction, PythonFunction

if TYPE_CHECKING:
    from volley.plan.resolve import Resolver


@dataclass(frozen=True)
class Name:
    parts: tuple[str, ...]
    plan_id: int | None = None  # of the DataFrame, when it was written as df["x"]


@dataclass(frozen=True)
class Star:
    target: tuple[str, ...] = ()  # a qualifier or a struct
    plan_id: int | None = None
    excluded: tuple[Name, ...] = ()
    pattern: str | None = None  # from colRegex


@dataclass(frozen=True)
class Call:
    """A function or an operator, by the name that pyspark's client gives it."""

    name: str
    args: tuple[Syntax, ...] = ()
    distinct: bool = False
    where: Syntax | None = None  # FILTER (WHERE ...) on an aggregate


@dataclass(frozen=True)
class Udf:
    name: str
    function: PythonFunction | NativeFunction
    type: DataType
    deterministic: bool


@dataclass(frozen=True)
class CallUdf:
    udf: Udf
    args: tuple[Syntax, ...]


@dataclass(frozen=True)
class Keyword:
    key: str
    value: Syntax


@dataclass(frozen=True)
class Alias:
    value: Syntax
    names: tuple[str, ...]  # several for a generator
    metadata: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Cast:
    value: Syntax
    type: DataType
    trying: bool = False


@dataclass(frozen=True)
class Extract:
    value: Syntax
    key: Syntax


@dataclass(frozen=True)
class UpdateField:
    struct: Syntax
    path: tuple[str, ...]
    value: Syntax | None  # None drops the field


@dataclass(frozen=True)
class Lambda:
    parameters: tuple[str, ...]
    body: Syntax


@dataclass(frozen=True)
class Order:
    value: Syntax
    ascending: bool = True
    nulls_first: bool = True


@dataclass(frozen=True)
class Frame:
    """A bound is None when unbounded, 0 for the current row, or else a constant: negative precedes."""

    rows: bool
    lower: Syntax | int | None
    upper: Syntax | int | None


@dataclass(frozen=True)
class Over:
    function: Syntax
    partition: tuple[Syntax, ...] = ()
    order: tuple[Order, ...] = ()
    frame: Frame | None = None


@dataclass(frozen=True)
class Deferred:
    """Resolves itself: a subquery, or SQL syntax that is no function."""

    resolve: Callable[[Resolver], Expr]


# An Expr is already resolved, as a literal is from the start.
Syntax = (
    Name | Star | Call | CallUdf | Keyword | Alias | Cast | Extract | UpdateField | Lambda | Order | Over
    | Deferred | Expr
)  # fmt: skip

"""Queries inside expressions: scalar, EXISTS and IN."""

from collections.abc import Callable, Sequence

from pyspark.sql.types import DataType

from volley.plan import expressions as E
from volley.plan import syntax as S
from volley.plan.errors import invalid
from volley.plan.expressions import Column, Expr
from volley.plan.frame import Frame
from volley.plan.functions.coercion import unify
from volley.plan.functions.literals import FALSE, TRUE, null
from volley.plan.functions.nested import require_order
from volley.plan.functions.table import sql
from volley.plan.functions.templates import raising, slots
from volley.plan.nodes import Plan, in_order
from volley.plan.relations.computed import extend
from volley.plan.relations.filter import Filter
from volley.plan.resolve import Resolver, Scope
from volley.plan.types import BOOLEAN

Inner = Callable[[Scope], Frame]  # plans a query in the scope that it is given


def subquery(
    scope: Scope,
    plan: Plan,
    outputs: Sequence[Column],
    template: str,
    type_: DataType,
    *args: Expr,
    nullable: bool = True,
) -> E.Subquery:
    outer = {column: column for column in in_order(scope.correlated)} | scope.hoisted
    return E.Subquery(
        template=template,
        type=type_,
        nullable=nullable,
        plan=plan,
        outputs=tuple(outputs),
        args=(*args, *outer.values()),
        outer=tuple(outer),
    )


def _label(kind: str, scope: Scope) -> str:
    return f"{kind}({', '.join(column.name for column in in_order(scope.correlated))})"


def _planned(resolver: Resolver, inner: Inner) -> tuple[Scope, Frame]:
    scope = Scope(resolver.context, resolver)
    return scope, inner(scope)


def scalar(inner: Inner) -> S.Syntax:
    def resolve(resolver: Resolver) -> Expr:
        scope, frame = _planned(resolver, inner)
        if len(frame.columns) != 1:
            raise invalid(
                "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN",
                f"A subquery used as a value must have one column, but has {len(frame.columns)}.",
            )
        too_many = raising(
            "SCALAR_SUBQUERY_TOO_MANY_ROWS", "A subquery used as a value gave more than one row."
        )
        template = (
            f"SELECT CASE WHEN count(*) > 1 THEN {too_many} ELSE first(one) END FROM ({{query}}) AS q(one)"
        )
        return subquery(scope, frame.plan, frame.columns, template, frame.columns[0].type).named(
            _label("scalarsubquery", scope)
        )

    return S.Deferred(resolve)


def _any_row(scope: Scope, plan: Plan) -> Expr:
    return subquery(scope, plan, (), "EXISTS ({query})", BOOLEAN, nullable=False)


def exists(inner: Inner) -> S.Syntax:
    def resolve(resolver: Resolver) -> Expr:
        scope, frame = _planned(resolver, inner)
        return _any_row(scope, frame.plan).named(_label("exists", scope))

    return S.Deferred(resolve)


def is_in(values: Sequence[S.Syntax], inner: Inner) -> S.Syntax:
    def resolve(resolver: Resolver) -> Expr:
        scope, frame = _planned(resolver, inner)
        sought = resolver.arguments(values)
        if len(sought) != len(frame.columns):
            raise invalid(
                "DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH",
                f"IN has {len(sought)} values on its left, and {len(frame.columns)} columns in its subquery.",
            )
        pairs = [unify(scope.context, pair) for pair in zip(sought, frame.columns, strict=True)]
        for value, _ in pairs:
            require_order(value)
        plan, columns = extend(frame.plan, [column for _, column in pairs])
        nullable = any(expr.nullable for pair in pairs for expr in pair)
        template = f"({slots(len(pairs))}) IN ({{query}})"
        found: Expr = subquery(
            scope, plan, columns, template, BOOLEAN, *(pair[0] for pair in pairs), nullable=nullable
        )
        if len(pairs) > 1 and nullable:
            found = _null_only_if_undecided(found, scope, plan, columns)
        return found.named(f"({', '.join(value.name for value in sought)} IN ({_label('listquery', scope)}))")

    return S.Deferred(resolve)


def _null_only_if_undecided(found: Expr, scope: Scope, plan: Plan, columns: Sequence[Column]) -> Expr:
    """For DuckDB, (1, 2) IN ((3, NULL)) is null. For Spark it is false, since 1 is not 3."""
    values = found.args[: len(columns)]
    renamed = f"({{query}}) AS q({', '.join(f'v{i}' for i in range(len(columns)))})"
    undecided = " AND ".join(f"({{{i}}} = v{i}) IS NOT FALSE" for i in range(len(columns)))

    def among(rows: Plan, condition: str) -> Expr:
        template = f"EXISTS (SELECT 1 FROM {renamed} WHERE ({condition}) AND {undecided})"
        return subquery(scope, rows, columns, template, BOOLEAN, *values, nullable=False)

    # Each search pairs all rows of one side with only those of the other that hold a null.
    has_null = slots(len(columns), separator=" IS NULL OR ") + " IS NULL"
    searches = among(plan, has_null), among(Filter(plan, (sql(has_null, BOOLEAN, *columns),)), "true")
    return E.Case(
        type=BOOLEAN, args=(found, TRUE, sql("{0} OR {1}", BOOLEAN, *searches), null(BOOLEAN), FALSE)
    )

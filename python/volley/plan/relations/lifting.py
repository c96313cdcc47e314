"""Takes out of expressions whatever needs a relation of its own: UDFs, windows, generators, row numbers."""

from collections.abc import Iterator, Sequence

from volley.plan import expressions as E
from volley.plan.errors import invalid, refused
from volley.plan.expressions import Column, Expr
from volley.plan.functions.table import sql, text
from volley.plan.nodes import Plan
from volley.plan.relations.computed import explode, extend, numbered
from volley.plan.relations.order import carried, explicit_partition, one_partition
from volley.plan.relations.scalar_udfs import add_call
from volley.plan.relations.sources import Scan
from volley.plan.relations.windows import add_window
from volley.plan.render import misplaced
from volley.plan.types import BOOLEAN

# A subquery is among them since a template may repeat its arguments, and a stream can be read only once.
_LIFTED = (E.UdfCall, E.WindowCall, E.Generator, E.RowContext, E.Subquery)


def needs_lifting(expr: Expr) -> bool:
    return any(isinstance(part, _LIFTED) for part in E.walk([expr]))


def _udf_calls(expr: Expr) -> list[Expr]:
    return [part for part in E.walk([expr]) if isinstance(part, E.UdfCall)]


def lift(plan: Plan, exprs: Sequence[Expr]) -> tuple[Plan, list[Expr]]:
    """The plan that computes those parts, and the expressions with columns in their place."""
    lifter = _Lifter(plan)
    # A call that some expression makes on every row is then there for those that guard it.
    for call in _unguarded_calls(exprs):
        lifter.lift(call, None)
    lifted = [lifter.lift(expr, None).named(expr.name) if needs_lifting(expr) else expr for expr in exprs]
    return lifter.plan, lifted


def compute(plan: Plan, exprs: Sequence[Expr]) -> tuple[Plan, list[Column]]:
    """A column for each of any expressions."""
    return extend(*lift(plan, exprs))


def _unguarded_calls(exprs: Sequence[Expr]) -> Iterator[Expr]:
    for expr in exprs:
        if isinstance(expr, E.UdfCall):
            yield expr
        elif not isinstance(expr, E.Lambda):
            yield from _unguarded_calls(expr.args[:1] if isinstance(expr, E.Case | E.Coalesce) else expr.args)


class _Lifter:
    """A `guard` is a boolean column, true for the rows that reach an expression; None is for all rows."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._known: dict[tuple[Expr, Column | None], Expr] = {}

    def lift(self, expr: Expr, guard: Column | None) -> Expr:
        if not needs_lifting(expr):
            return expr
        if isinstance(expr, E.Case | E.Coalesce):
            return self._conditional(expr, guard)
        if isinstance(expr, E.Lambda) and not E.columns_in(_udf_calls(expr)).isdisjoint(expr.parameters):
            raise invalid(
                "UNSUPPORTED_FEATURE.LAMBDA_FUNCTION_WITH_PYTHON_UDF", "A lambda cannot call a UDF."
            )
        if not isinstance(expr, _LIFTED):
            return expr.with_args(self.lift(arg, guard) for arg in expr.args)
        if not isinstance(expr, E.UdfCall):
            guard = None
        known = self._known.get((expr, None)) or self._known.get((expr, guard))
        if known is None:
            known = self._known[expr, guard] = self._own_relation(expr, guard)
        return known

    def _own_relation(self, expr: Expr, guard: Column | None) -> Expr:
        if isinstance(expr, E.RowContext):
            return self._row_context(expr.kind)
        if isinstance(expr, E.Generator):
            return self._generator(expr)
        args = [self.lift(arg, guard) for arg in expr.args]
        if isinstance(expr, E.Subquery):
            self.plan, columns = extend(self.plan, args)
            return self._column(expr.with_args(columns))
        if isinstance(expr, E.WindowCall):
            self.plan, column = add_window(self.plan, expr.with_args(args))
            return column
        assert isinstance(expr, E.UdfCall)
        if expr.aggregates:
            raise misplaced(expr)
        self.plan, column = add_call(
            self.plan, expr.with_args(E.only_when(guard, arg) for arg in args), guard
        )
        return column

    def _generator(self, generator: E.Generator) -> Expr:
        if not E.is_time_window(generator):
            raise misplaced(generator)
        self.plan, columns = explode(self.plan, generator.with_args([self.lift(generator.args[0], None)]))
        return columns[0]

    def _conditional(self, expr: E.Case | E.Coalesce, guard: Column | None) -> Expr:
        """Each test is computed once, as a column, for as long as a later branch has a part to lift."""
        args = list(expr.args)
        stride = 2 if isinstance(expr, E.Case) else 1
        for at in range(0, len(args), stride):
            args[at] = self.lift(args[at], guard)
            if not any(map(needs_lifting, args[at + 1 :])):
                break
            test = args[at] = self._column(E.only_when(guard, args[at]))
            taken = "{0} IS TRUE" if stride == 2 else "{0} IS NOT NULL"
            if stride == 2 and needs_lifting(args[at + 1]):
                args[at + 1] = self.lift(args[at + 1], self._narrowed(guard, taken, test))
            if any(map(needs_lifting, args[at + stride :])):
                guard = self._narrowed(guard, f"NOT ({taken})", test)
        return expr.with_args(args)

    def _narrowed(self, guard: Column | None, template: str, test: Expr) -> Column:
        condition = sql(template, BOOLEAN, test, nullable=False)
        return self._column(condition if guard is None else E.And(type=BOOLEAN, args=(guard, condition)))

    def _column(self, expr: Expr) -> Column:
        self.plan, (column,) = extend(self.plan, [expr])
        return column

    def _row_context(self, kind: str) -> Expr:
        if kind == "ordinal":
            self.plan, column = numbered(self.plan)
        elif kind == "partition":
            self.plan, column = explicit_partition(self.plan) or one_partition(self.plan)
        elif found := carried(self.plan, lambda node: node.file if isinstance(node, Scan) else None):
            self.plan, column = found
        elif any(isinstance(node, Scan) for node in self.plan.walk()):
            raise refused(
                "input_file_name() after a join, a union or a grouping; select it right after the read"
            )
        else:
            return text("")
        return column

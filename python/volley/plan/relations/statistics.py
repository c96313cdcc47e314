"""describe, summary, quantiles, correlation and covariance."""

import math
import re
from collections.abc import Sequence

from pyspark.sql import types as T

from volley.plan import syntax as S
from volley.plan.context import Context
from volley.plan.errors import invalid
from volley.plan.expressions import Expr
from volley.plan.frame import Frame, split_name
from volley.plan.functions.casts import cast
from volley.plan.functions.literals import literal
from volley.plan.functions.nested import make_array
from volley.plan.functions.table import invoke, sql, text
from volley.plan.relations.aggregate import aggregate
from volley.plan.relations.missing import nan_as_null
from volley.plan.relations.reshape import stacked
from volley.plan.resolve import Item, Resolver, Scope
from volley.plan.types import DOUBLE, STRING, quoted

DESCRIBED = ("count", "mean", "stddev", "min", "max")
SUMMARISED = ("count", "mean", "stddev", "min", "25%", "50%", "75%", "max")


def _as_if_through_a_double(context: Context, decimal: Expr) -> Expr:
    """Spark's text of a percentile has the digits of a double, whatever the decimal's scale."""
    assert isinstance(decimal.type, T.DecimalType)
    pointed = "{0}" if decimal.type.scale else "{0} || '.0'"
    trimmed = rf"regexp_replace({pointed}, '(\.[0-9]+?)0*$', '\1')"
    template = rf"regexp_replace({trimmed}, '([0-9]{{{{8}}}})\.0$', '\1')"
    return sql(template, STRING, cast(context, decimal, STRING))


def _statistic(context: Context, name: str, column: Expr) -> Expr:
    number = cast(context, column, DOUBLE, trying=True) if column.type == STRING else column
    if percent := re.fullmatch(r"(\d+\.?\d*|\.\d+)%", name):
        value = invoke(context, "approx_percentile", number, literal(float(percent[1]) / 100, DOUBLE))
        return _as_if_through_a_double(context, value) if isinstance(value.type, T.DecimalType) else value
    match name.lower():
        case "count" | "min" | "max" | "approx_count_distinct":
            return invoke(context, name, column)
        case "count_distinct":
            return invoke(context, "count", column, distinct=True)
        case "mean" | "stddev":
            return invoke(context, name, number)
    raise invalid("UNRECOGNIZED_STATISTIC", f"'{name}' is not a statistic that summary() knows.")


def summary(context: Context, frame: Frame, statistics: Sequence[str]) -> Frame:
    columns = [column for column in frame.columns if isinstance(column.type, T.NumericType | T.StringType)]
    cells = [
        cast(context, _statistic(context, name, column), STRING) for name in statistics for column in columns
    ]
    wide = aggregate(frame, [], [Item(cell) for cell in cells or [invoke(context, "count", text(""))]])
    results = (sql("{0}", STRING, result, nullable=True) for result in wide.columns)
    rows = [
        [sql("{0}", STRING, text(name), nullable=True), *(next(results) for _ in columns)]
        for name in statistics
    ]
    return stacked(wide, [], ["summary", *(column.name for column in columns)], rows)


def _number(scope: Scope, frame: Frame, name: str) -> Expr:
    column = Resolver(scope, frame)(S.Name(split_name(name)))
    if not isinstance(column.type, T.NumericType):
        raise invalid(
            "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", f'"{name}" is {quoted(column.type)}, not a number.'
        )
    return cast(scope.context, column, DOUBLE)


def quantiles(scope: Scope, frame: Frame, names: Sequence[str], probabilities: Sequence[float]) -> Frame:
    """One array of arrays. The quantiles are exact, which meets any bound on their error."""
    context = scope.context
    wanted = make_array([literal(probability, DOUBLE) for probability in probabilities], DOUBLE)
    found = [
        invoke(context, "approx_percentile", nan_as_null(_number(scope, frame, name)), wanted)
        for name in names
    ]
    arrays = [sql("coalesce({0}, [])", T.ArrayType(DOUBLE), array) for array in found]
    return aggregate(frame, [], [Item(make_array(arrays), ("approx_quantile",))])


def association(scope: Scope, frame: Frame, function: str, names: Sequence[str]) -> Frame:
    """`function` is corr or covar_samp. As in Spark, a null counts as 0."""
    context, zero = scope.context, literal(0.0, DOUBLE)
    result = invoke(
        context, function, *(invoke(context, "coalesce", _number(scope, frame, name), zero) for name in names)
    )
    undefined = literal(math.nan, DOUBLE) if function == "corr" else zero
    return aggregate(frame, [], [Item(invoke(context, "coalesce", result, undefined), (function,))])

"""Pivot and unpivot."""

import dataclasses
from collections.abc import Sequence

from pyspark.sql import types as T

from volley.plan import expressions as E
from volley.plan.context import Context
from volley.plan.errors import invalid, refused
from volley.plan.expressions import Expr
from volley.plan.frame import Frame
from volley.plan.functions.casts import NESTED, cast
from volley.plan.functions.coercion import Widening, common_type
from volley.plan.functions.generators import rows_of
from volley.plan.functions.literals import literal
from volley.plan.functions.nested import make_array, make_struct
from volley.plan.functions.table import invoke, sql, text
from volley.plan.relations.aggregate import aggregate, aggregates_in
from volley.plan.relations.arrange import limit, sort
from volley.plan.relations.joins import join
from volley.plan.relations.select import select_items
from volley.plan.relations.sets import distinct
from volley.plan.resolve import Item, Scope
from volley.plan.types import BOOLEAN, STRING, quoted


def _values_in(scope: Scope, frame: Frame, column: Expr) -> list[Item]:
    context = scope.context
    most = int(context.conf.get("spark.sql.pivotMaxValues", 10_000))
    found = distinct(select_items(frame, [Item(column)]))
    (value,) = found.columns
    first = limit(sort(scope, found, [value]), most + 1)
    rows = context.collect(select_items(first, [Item(value), Item(cast(context, value, STRING))]))
    if len(rows) > most:
        raise refused(f'a pivot on "{column.name}", which has over {most} values (spark.sql.pivotMaxValues)')
    return [Item(literal(value, column.type), ("null" if name is None else name,)) for value, name in rows]


def _heading(context: Context, value: Item) -> str:
    name = value.names[0] if value.names else context.constant(cast(context, value.expr, STRING))
    return "null" if name is None else str(name)


def pivot(
    scope: Scope,
    frame: Frame,
    keys: Sequence[Item],
    column: Expr,
    values: Sequence[Item],
    measures: Sequence[Item],
) -> Frame:
    """Aggregates by the keys and the column, then spreads each key's rows. Without `values` it finds them."""
    context = scope.context
    if isinstance(column.type, NESTED):
        raise refused("a pivot on an array, a map, a struct or several columns")
    for measure in measures:
        if not aggregates_in([measure.expr]):
            raise invalid("MISSING_AGGREGATION", f'A pivot needs aggregates, but got "{measure.expr.name}".')
    values = values or _values_in(scope, frame, column)
    long = aggregate(frame, [*(key.expr for key in keys), column], [*keys, Item(column), *measures])
    by, (spread, *results) = long.columns[: len(keys)], long.columns[len(keys) :]
    # Where a key has no rows for a value, Spark gives null if all the measures are numbers or booleans.
    # Otherwise it gives each aggregate's result over no rows.
    absent: Sequence[Expr] = ()
    if not all(isinstance(result.type, T.NumericType | T.BooleanType) for result in results):
        over_no_rows = aggregate(limit(frame, 0), [], measures)
        long, absent = join(scope, long, over_no_rows, "INNER"), over_no_rows.columns
    cells = []
    for value in values:
        heading = _heading(context, value)
        here = invoke(context, "<=>", spread, cast(context, value.expr, column.type))
        for at, result in enumerate(results):
            cell = _only(sql("CASE WHEN {0} THEN {1} END", result.type, here, result))
            if absent:
                present = E.AggregateCall(function="bool_or", type=BOOLEAN, args=(here,))
                cell = E.Case(
                    type=cell.type, args=(present, cell, _only(absent[at])), nullable=result.nullable
                )
            cells.append(Item(cell, (f"{heading}_{result.name}" if len(results) > 1 else heading,)))
    return aggregate(long, by, [*map(Item, by), *cells])


def _only(value: Expr) -> Expr:
    """The one value in a group that is not null."""
    return E.AggregateCall(function="any_value", type=value.type, args=(value,))


def stacked(
    frame: Frame, kept: Sequence[Item], names: Sequence[str], rows: Sequence[Sequence[Expr]]
) -> Frame:
    """Each row of `frame` becomes one for each of `rows`."""
    structs = [make_struct(names, row) for row in rows]
    fields = [
        T.StructField(name, values[0].type, any(value.nullable for value in values))
        for name, values in zip(names, zip(*rows, strict=True), strict=True)
    ]
    array = make_array([dataclasses.replace(struct, type=T.StructType(fields)) for struct in structs])
    return select_items(frame, [*kept, Item(rows_of(array))])


def unpivot(
    context: Context, frame: Frame, ids: Sequence[Item], values: Sequence[Item] | None, names: Sequence[str]
) -> Frame:
    """`names` are those of the two new columns. With no `values`, it takes all the columns but the ids."""
    if values is None:
        kept = {item.expr for item in ids}
        values = [Item(column) for column in frame.columns if column not in kept]
    if not values:
        raise invalid("UNPIVOT_REQUIRES_VALUE_COLUMNS", "There must be at least one column to unpivot.")
    type_ = common_type((value.expr.type for value in values), Widening.ANSI)
    if type_ is None:
        found = ", ".join(dict.fromkeys(quoted(value.expr.type) for value in values))
        raise invalid(
            "UNPIVOT_VALUE_DATA_TYPE_MISMATCH", f"The columns to unpivot have no common type: {found}."
        )
    return stacked(
        frame, ids, names, [(text(value.expr.name), cast(context, value.expr, type_)) for value in values]
    )

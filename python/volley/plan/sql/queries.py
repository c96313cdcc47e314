"""Queries: SELECT, set operations, and the clauses that follow them."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from pyspark.sql.types import IntegerType
from sqlglot import exp

from volley.plan import expressions as E
from volley.plan import syntax as S
from volley.plan.errors import invalid, refused, unparsable
from volley.plan.frame import Frame
from volley.plan.functions.literals import null
from volley.plan.relations import arrange, sets
from volley.plan.relations.aggregate import aggregate, aggregates_in, over_groups
from volley.plan.relations.filter import where
from volley.plan.relations.generated import whole_number
from volley.plan.relations.project import project
from volley.plan.relations.select import select_items, select_list_items
from volley.plan.resolve import Item, Resolver, Scope
from volley.plan.sql.dialect import described, parts
from volley.plan.sql.expressions import Bindings
from volley.plan.sql.grouping import grouping, position, time_windows, with_time_window
from volley.plan.sql.tables import Tables, aliased
from volley.plan.types import BOOLEAN

_OPERATORS: dict[type[exp.Expr], sets.Operator] = {
    exp.Union: "UNION",
    exp.Intersect: "INTERSECT",
    exp.Except: "EXCEPT",
}
_AROUND = "with_ distribute cluster sort order limit offset"  # what any kind of query may have


def plan_query(scope: Scope, bindings: Bindings, node: exp.Expr) -> Frame:
    bindings = _with_common_tables(scope, dataclasses.replace(bindings, computed={}), node.args.get("with_"))
    entries: Sequence[S.Syntax] = ()
    if isinstance(node, exp.Select):
        windows = {window.name.lower(): window for window in node.args.get("windows") or ()}
        if len(windows) < len(node.args.get("windows") or ()):
            raise unparsable(
                "WINDOW defines one name twice.", "INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION"
            )
        bindings = dataclasses.replace(bindings, windows={**bindings.windows, **windows})
        entries = bindings.read_all(node.expressions)
        frame = _select(scope, bindings, node, entries)
    elif type(node) in _OPERATORS:
        left, right, distinct, *_ = parts(node, f"this expression distinct {_AROUND}")
        if not isinstance(left, exp.Subquery) and any(map(left.args.get, ("order", "limit", "offset"))):
            raise unparsable(
                "Syntax error: a side of a set operation needs parentheses for its ORDER BY or LIMIT."
            )
        sides = plan_query(scope, bindings, left), plan_query(scope, bindings, right)
        frame = sets.combine(scope.context, _OPERATORS[type(node)], *sides, keep_duplicates=not distinct)
    elif isinstance(node, exp.Subquery) and not node.args.get("alias"):
        frame = plan_query(scope, bindings, parts(node, f"this {_AROUND}")[0])
    elif isinstance(node, exp.Values):
        frame = Tables(scope, bindings, plan_query).values(*parts(node, f"expressions alias {_AROUND}")[:2])
    else:
        raise refused(described(node))
    frame = _limited(scope, bindings, _arranged(scope, bindings, frame, node, entries), node)
    return Frame(frame.plan, frame.columns)  # what was dropped or grouped inside is now out of sight


def _with_common_tables(scope: Scope, bindings: Bindings, clause: exp.With | None) -> Bindings:
    seen = set()
    for table in parts(clause, "expressions")[0] if clause else ():
        query, alias = parts(table, "this alias")
        if (name := alias.name.lower()) in seen:
            raise unparsable(f"WITH defines `{alias.name}` twice.", "DUPLICATED_CTE_NAMES")
        seen.add(name)
        frame = aliased(plan_query(scope, bindings, query), alias)
        bindings = dataclasses.replace(bindings, tables={**bindings.tables, name: frame})
    return bindings


def _select(scope: Scope, bindings: Bindings, node: exp.Select, entries: Sequence[S.Syntax]) -> Frame:
    source, joins, laterals, condition, group, having, distinct, hint, *_ = parts(
        node, f"from_ joins laterals where group having distinct hint expressions windows {_AROUND}"
    )
    if not entries:
        raise unparsable("Syntax error: SELECT needs at least one expression.")
    frame = Tables(scope, bindings, plan_query).from_clause(source, joins or (), laterals or ())
    if condition:
        test = Resolver(scope, frame).condition(bindings.read(condition.this))
        if aggregates_in([test]):
            raise invalid(
                "INVALID_WHERE_CONDITION", f'WHERE cannot hold an aggregate, as "{test.name}" does.'
            )
        frame = where(scope, frame, test)
    if windows := time_windows(group):
        frame, bindings = with_time_window(scope, bindings, frame, windows)
        entries = bindings.read_all(node.expressions)
    items = select_list_items(scope, frame, entries)
    if group or having:
        keys, key_sets = grouping(Resolver(scope, frame), bindings, group, items) if group else ([], None)
        frame = _grouped(scope, frame, keys, key_sets, items, bindings.read(having.this) if having else None)
    else:
        frame = select_items(frame, items)
    if distinct:
        parts(distinct, "")
        frame = sets.distinct(frame)
    return _hinted(scope, bindings, frame, hint.expressions) if hint else frame


def _grouped(
    scope: Scope,
    frame: Frame,
    keys: Sequence[E.Expr],
    key_sets: Sequence[Sequence[int]] | None,
    items: Sequence[Item],
    having: S.Syntax | None,
) -> Frame:
    if having is None:
        return aggregate(frame, keys, items, key_sets)
    if having == null():
        having = null(BOOLEAN)
    # Windows and generators see only the groups that HAVING keeps.
    early = [
        item
        for item in items
        if not any(isinstance(p, E.WindowCall | E.Generator) for p in E.walk([item.expr]))
    ]
    grouped = aggregate(frame, keys, early, key_sets)
    before_aliases = {
        key.name.lower(): key for key in keys if isinstance(key, E.Column) and len(frame.named(key.name)) == 1
    }
    grouped = where(
        scope, grouped, Resolver(scope, grouped, sees_dropped=True, first=before_aliases).condition(having)
    )
    if len(early) == len(items):
        return grouped
    plan, exprs = over_groups(grouped, [item.expr for item in items])
    return grouped.derive(
        *project(plan, [item._replace(expr=expr) for item, expr in zip(items, exprs, strict=True)])
    )


def _hinted(scope: Scope, bindings: Bindings, frame: Frame, hints: Sequence[Any]) -> Frame:
    for hint in reversed(hints):
        if isinstance(hint, exp.Anonymous):
            frame = arrange.hinted(scope, frame, hint.name, bindings.read_all(hint.expressions))
    return frame


def _arranged(
    scope: Scope, bindings: Bindings, frame: Frame, node: exp.Expr, entries: Sequence[S.Syntax]
) -> Frame:
    """DISTRIBUTE BY, CLUSTER BY, SORT BY and ORDER BY."""
    distribute, cluster, sort, order = (
        node.args.get(name) for name in ("distribute", "cluster", "sort", "order")
    )
    if order and (distribute or cluster or sort):
        raise unparsable("Syntax error: ORDER BY cannot stand beside SORT BY, CLUSTER BY or DISTRIBUTE BY.")
    if distribute or cluster:
        keys = bindings.order(distribute or cluster)
        frame = arrange.repartition(scope, frame, None, [key.value for key in keys])
    for clause in filter(None, (cluster, sort, order)):
        frame = arrange.sort(
            scope,
            frame,
            _sort_keys(bindings, frame, node, clause, entries),
            within_partitions=clause is not order,
        )
    return frame


def _sort_keys(
    bindings: Bindings, frame: Frame, node: exp.Expr, clause: exp.Expr, entries: Sequence[S.Syntax]
) -> list[S.Order]:
    first = clause.expressions[0]
    if isinstance(first.this, exp.Var) and not frame.named("all"):
        return [
            S.Order(column, not first.args["desc"], first.args["nulls_first"]) for column in frame.columns
        ]
    # DISTINCT leaves only the select list, whose entries ORDER BY may repeat.
    written = [entry.value if isinstance(entry, S.Alias) else entry for entry in entries]
    repeatable = written if node.args.get("distinct") and len(written) == len(frame.columns) else []
    keys = []
    for key, source in zip(bindings.order(clause), clause.expressions, strict=True):
        at = position(source.this, len(frame.columns), "ORDER_BY_POS_OUT_OF_RANGE")
        is_output = isinstance(key.value, S.Name) and frame.find(key.value.parts)
        if at is None and not is_output and key.value in repeatable:
            at = repeatable.index(key.value)
        keys.append(key if at is None else dataclasses.replace(key, value=frame.columns[at]))
    return keys


def _limited(scope: Scope, bindings: Bindings, frame: Frame, node: exp.Expr) -> Frame:
    def number(name: str) -> int | None:
        value = parts(node.args[name], "expression")[0] if node.args.get(name) else None
        if value is None or isinstance(value, exp.Var):  # LIMIT ALL
            return None
        return whole_number(
            scope, bindings.read(value), "INVALID_LIMIT_LIKE_EXPRESSION.DATA_TYPE", IntegerType
        )

    count, offset = number("limit"), number("offset")
    return frame if count is None and not offset else arrange.limit(frame, count, offset or 0)

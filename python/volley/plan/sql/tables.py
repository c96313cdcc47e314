"""The FROM clause."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from volley.plan import expressions as E
from volley.plan import syntax as S
from volley.plan.errors import invalid, refused, unparsable
from volley.plan.frame import Frame
from volley.plan.functions.table import invoke
from volley.plan.relations import generated, joins, reshape, samples
from volley.plan.relations.arrange import limit
from volley.plan.relations.filter import where
from volley.plan.relations.join_plan import Kind
from volley.plan.relations.select import with_names
from volley.plan.relations.sources import one_row
from volley.plan.resolve import Item, Resolver, Scope
from volley.plan.sql.dialect import described, parts
from volley.plan.sql.expressions import Bindings, identifier, names_of

_FILE_FORMATS = ("parquet", "csv", "json", "text", "delta")
_JOINS: dict[str, Kind] = {
    **dict.fromkeys(("", "INNER", "CROSS"), "INNER"),
    **dict.fromkeys(("LEFT", "LEFT OUTER"), "LEFT"),
    **dict.fromkeys(("RIGHT", "RIGHT OUTER"), "RIGHT"),
    **dict.fromkeys(("FULL", "FULL OUTER"), "FULL"),
    **dict.fromkeys(("SEMI", "LEFT SEMI"), "SEMI"),
    **dict.fromkeys(("ANTI", "LEFT ANTI"), "ANTI"),
}
_AFTER = "alias sample pivots joins laterals"  # what may follow any table


def _alias(node: exp.TableAlias | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The table's name, and those of its columns."""
    name, columns = parts(node, "this columns") if node else (None, None)
    return names_of([name]), names_of(columns)


def aliased(frame: Frame, alias: exp.TableAlias | None) -> Frame:
    name, columns = _alias(alias)
    return (with_names(frame, columns) if columns else frame).qualified(name)


@dataclass(frozen=True)
class Tables:
    scope: Scope
    bindings: Bindings
    plan_query: Callable[[Scope, Bindings, exp.Expr], Frame]

    def from_clause(
        self, source: exp.From | None, joined: Sequence[exp.Join], views: Sequence[exp.Lateral]
    ) -> Frame:
        return self._extended(self._table(*parts(source, "this")) if source else one_row(), joined, views)

    def values(self, rows: Sequence[exp.Tuple], alias: exp.TableAlias | None) -> Frame:
        return aliased(
            generated.values(self.scope, [self.bindings.read_all(row.expressions) for row in rows]), alias
        )

    def _extended(self, frame: Frame, joined: Sequence[exp.Join], views: Sequence[exp.Lateral]) -> Frame:
        for node in joined:
            frame = self._join(frame, node)
        for view in views:
            frame = self._generated(frame, view)
        return frame

    def _table(self, node: exp.Expr) -> Frame:
        alias = node.args.get("alias")
        if isinstance(node, exp.Table):
            frame = self._named(*parts(node, f"catalog db this {_AFTER}")[:3])
        elif isinstance(node, exp.Values):
            frame = self.values(parts(node, f"expressions {_AFTER}")[0], None)
        elif isinstance(node, exp.Subquery):
            inner = parts(node, f"this {_AFTER}")[0]
            if isinstance(inner, exp.Table) or (
                isinstance(inner, exp.Subquery | exp.Values) and any(map(inner.args.get, _AFTER.split()))
            ):
                frame = self._table(inner)
            else:
                frame = self.plan_query(self.scope, self.bindings, inner).qualified(())
        else:
            raise refused(f"{described(node)} as a table")
        if sample := node.args.get("sample"):
            frame = self._sampled(frame, sample)
        if alias:
            frame = aliased(frame, alias)
        frame = self._reshaped(frame, node.args.get("pivots") or ())
        return self._extended(frame, node.args.get("joins") or (), node.args.get("laterals") or ())

    def _named(self, *path: exp.Expr | None) -> Frame:
        context, last = self.scope.context, path[-1]
        if isinstance(last, exp.Values):
            return self._table(last)
        if not isinstance(last, exp.Anonymous) or any(path[:-1]):
            name = names_of(path)
        elif last.name.lower() == "identifier" and len(last.expressions) == 1:
            name = identifier(Resolver(self.scope, one_row()), self.bindings.read(last.expressions[0]))
        else:
            return generated.table_function(self.scope, self._call(last))
        if len(name) == 1 and (frame := self.bindings.tables.get(name[0].lower())):
            return frame.with_fresh_columns()
        if len(name) == 2 and name[0].lower() in _FILE_FORMATS:
            return context.read(name[0].lower(), name[1:], None, {})
        return context.table(name)

    def _call(self, node: exp.Expr) -> S.Call:
        call = self.bindings.read(node)
        if not isinstance(call, S.Call):
            raise unparsable("Syntax error: expected a table function.")
        return call

    def _generated(self, frame: Frame, node: exp.Lateral) -> Frame:
        function, alias, outer, _ = parts(node, "this alias outer view")
        return generated.lateral_view(
            self.scope, frame, self._call(function), *_alias(alias), outer=bool(outer)
        )

    def _join(self, left: Frame, node: exp.Join) -> Frame:
        table, natural, side, kind, on, using, pivots = parts(node, "this method side kind on using pivots")
        words = " ".join(filter(None, (side, kind)))
        if words not in _JOINS:
            raise unparsable(f"Syntax error at or near '{words} JOIN'.")
        how, condition = _JOINS[words], self.bindings.read(on) if on else None
        if natural and (words == "CROSS" or how in ("SEMI", "ANTI")):
            raise invalid("INCOMPATIBLE_JOIN_TYPES", f"A {words} JOIN cannot be NATURAL.")
        if isinstance(table, exp.Lateral):
            if natural or using:
                raise invalid("INCOMPATIBLE_JOIN_TYPES", "A lateral join cannot be NATURAL or have USING.")
            frame = self._lateral(left, table, how, condition)
        elif natural or using:
            right = self._table(table)
            names = joins.shared_names(left, right) if natural else names_of(using)
            frame = joins.join_using(self.scope, left, right, how, names)
        else:
            frame = joins.join(self.scope, left, self._table(table), how, condition)
        return self._reshaped(frame, pivots or ())

    def _lateral(self, left: Frame, node: exp.Lateral, kind: Kind, condition: S.Syntax | None) -> Frame:
        source, alias = parts(node, "this alias")
        is_query = isinstance(source, exp.Subquery)
        if not is_query and kind == "INNER" and condition is None:
            return self._generated(left, node)

        def inner(scope: Scope) -> Frame:
            if is_query:
                return aliased(self.plan_query(scope, self.bindings, source), alias)
            return aliased(generated.table_function(scope, self._call(source)), alias)

        return joins.join_lateral(self.scope, left, inner, kind, condition)

    def _sampled(self, frame: Frame, node: exp.TableSample) -> Frame:
        percent, rows, seed = parts(node, "percent size seed")
        if rows:
            return limit(
                frame,
                generated.whole_number(self.scope, self.bindings.read(rows), "INVALID_LIMIT_LIKE_EXPRESSION"),
            )
        if not (isinstance(percent, exp.Literal) and percent.is_number):
            raise unparsable("Syntax error: TABLESAMPLE takes a number, then PERCENT or ROWS.")
        drawn = int(seed.name) if seed else random.getrandbits(63)
        return samples.sample(frame, 0, float(percent.name) / 100, drawn)

    def _reshaped(self, frame: Frame, pivots: Sequence[exp.Pivot]) -> Frame:
        for node in pivots:
            outputs, fields, unpivots, keeps_nulls, alias, *_ = parts(
                node,
                "expressions fields unpivot include_nulls alias "
                "columns pivot_column_naming value_columns_first",
            )
            if len(fields) != 1:
                raise unparsable("Syntax error: PIVOT and UNPIVOT take one FOR ... IN (...).")
            resolver = Resolver(self.scope, frame)
            subject, listed = parts(fields[0], "this expressions")
            values = resolver.items(map(self._pivot_value, listed))
            if unpivots:
                frame = self._unpivot(frame, values, [subject, *outputs], keeps_nulls)
            else:
                column, measures = (
                    resolver(self.bindings.read(subject)),
                    resolver.items(self.bindings.read_all(outputs)),
                )
                keys = _other_columns(frame, [Item(column), *measures])
                frame = reshape.pivot(self.scope, frame, keys, column, values, measures)
            frame = aliased(frame, alias)
        return frame

    def _pivot_value(self, node: exp.Expr) -> S.Syntax:
        if isinstance(node, exp.PivotAlias):
            return S.Alias(self.bindings.read(node.this), (node.args["alias"].name,))
        return self.bindings.read(node)

    def _unpivot(
        self, frame: Frame, values: Sequence[Item], outputs: Sequence[exp.Expr], keeps_nulls: bool
    ) -> Frame:
        if len(outputs) != 2 or any(isinstance(output, exp.Tuple) for output in outputs):
            raise refused("UNPIVOT into several columns of values")
        context = self.scope.context
        frame = reshape.unpivot(context, frame, _other_columns(frame, values), values, names_of(outputs))
        return (
            frame
            if keeps_nulls
            else where(self.scope, frame, invoke(context, "isnotnull", frame.columns[-1]))
        )


def _other_columns(frame: Frame, used: Sequence[Item]) -> list[Item]:
    read = E.columns_in(item.expr for item in used)
    return [Item(column) for column in frame.columns if column not in read]

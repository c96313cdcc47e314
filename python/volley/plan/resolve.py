"""From syntax to typed expressions, over the columns of one relation."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pyspark.sql import types as T

from volley.plan import expressions as E
from volley.plan import syntax as S
from volley.plan.context import Context
from volley.plan.errors import invalid
from volley.plan.frame import Frame, spelled
from volley.plan.functions.casts import written_cast
from volley.plan.functions.literals import literal
from volley.plan.functions.structs import extract, update_field
from volley.plan.functions.table import UnboundLambda, invoke, text
from volley.plan.names import find_column, star_columns
from volley.plan.over import over
from volley.plan.render import misplaced
from volley.plan.sort_keys import sort_key
from volley.plan.types import BOOLEAN, INT, quoted
from volley.plan.udf_calls import call_udf

_CALLED_WITHOUT_PARENTHESES = ("current_date", "current_timestamp")


@dataclass(frozen=True)
class Scope:
    """What surrounds a relation. In a subquery, `correlated` gathers the columns that it reads of `outer`."""

    context: Context
    outer: Resolver | None = None
    correlated: set[E.Column] = field(default_factory=set)
    hoisted: dict[E.Column, E.Expr] = field(default_factory=dict)  # what the outer query computes for it


class Item(NamedTuple):
    """An entry of a select list. `expr.name` is its column's name."""

    expr: E.Expr
    names: tuple[str, ...] = ()  # those of its alias
    metadata: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Resolver:
    scope: Scope
    frame: Frame
    sees_dropped: bool = False  # as a filter or a sort does
    first: Mapping[str, E.Expr] = field(default_factory=dict)  # lower-case names that hide columns
    last: Mapping[str, S.Syntax] = field(default_factory=dict)  # those that columns hide, such as aliases
    time_windows: set[E.Expr] = field(default_factory=set)

    @property
    def context(self) -> Context:
        return self.scope.context

    def __call__(self, node: S.Syntax) -> E.Expr:
        match node:
            case E.Expr():
                return node
            case S.Name():
                return self._name(node)
            case S.Call():
                return self._call(node)
            case S.CallUdf():
                return self._udf(node.udf, node.args)
            case S.Alias():
                value = self(node.value)
                return value.named(f"{value.name} AS {node.names[0]}")
            case S.Cast():
                return written_cast(self.context, self(node.value), node.type, trying=node.trying)
            case S.Extract():
                return extract(self.context, self(node.value), self(node.key))
            case S.UpdateField():
                replacement = None if node.value is None else self(node.value)
                return update_field(self.context, self(node.struct), node.path, replacement)
            case S.Lambda():
                return self._lambda(node)
            case S.Over():
                return over(self, node)
            case S.Deferred():
                return node.resolve(self)
        kind = {S.Star: "*", S.Keyword: "A named argument", S.Order: "A sort order"}[type(node)]
        raise invalid("INVALID_USAGE_OF_STAR_OR_REGEX", f"{kind} is not allowed here.")

    def items(self, nodes: Iterable[S.Syntax]) -> list[Item]:
        """Expands stars, and names each entry as a select list does."""
        items = []
        for node in nodes:
            if isinstance(node, S.Star):
                items += [Item(expr) for expr in self._star(node)]
            elif isinstance(node, S.Alias):
                items.append(Item(self(_unaliased(node)).named(node.names[0]), node.names, node.metadata))
            else:
                expr = self(node)
                items.append(Item(expr.named(self._own_name(node) or expr.name)))
        return items

    def arguments(self, nodes: Iterable[S.Syntax]) -> list[E.Expr]:
        return [e for node in nodes for e in (self._star(node) if isinstance(node, S.Star) else [self(node)])]

    def condition(self, node: S.Syntax) -> E.Expr:
        expr = self(node)
        if expr.type != BOOLEAN:
            raise invalid(
                "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN",
                f'The condition "{expr.name}" is {quoted(expr.type)}, not a boolean.',
            )
        return expr

    def sort_key(self, node: S.Syntax) -> E.SortKey:
        order = node if isinstance(node, S.Order) else S.Order(node)
        return sort_key(self(order.value), ascending=order.ascending, nulls_first=order.nulls_first)

    def find(self, name: S.Name) -> E.Expr | None:
        head, fields = name.parts[0].lower(), name.parts[1:]
        frames = list(self.frame.selected_from()) if self.sees_dropped else [self.frame]
        found: E.Expr
        if name.plan_id is None and head in self.first:
            found = self.first[head]
        elif match := find_column(frames, name):
            found, fields = match
        elif name.plan_id is None and head in self.last:
            found = self(self.last[head])
        elif self.scope.outer and (outside := self.scope.outer.find(name)):
            self.scope.correlated.update(E.columns_in([outside]))
            return outside
        else:
            return None
        for part in fields:
            found = extract(self.context, found, text(part))
        return found

    def _name(self, name: S.Name) -> E.Expr:
        if (found := self.find(name)) is not None:
            return found
        if len(name.parts) == 1 and name.parts[0].lower() in _CALLED_WITHOUT_PARENTHESES:
            return invoke(self.context, name.parts[0])
        if name.plan_id is not None and not any(
            origin.frame.find(name.parts) is None for origin in self.frame.origins(name.plan_id)
        ):
            raise invalid(
                "CANNOT_RESOLVE_DATAFRAME_COLUMN",
                f"Column {spelled(name.parts)} is of another DataFrame, or was dropped or replaced.",
            )
        raise self.frame.unresolved(name.parts)

    def _star(self, star: S.Star) -> list[E.Expr]:
        if (columns := star_columns(self.frame, star)) is not None:
            excluded = {(found, found.name.lower()) for found in map(self._name, star.excluded)}
            return [column for column in columns if (column, column.name.lower()) not in excluded]
        struct = self.find(S.Name(star.target))
        if struct is None or not isinstance(struct.type, T.StructType):
            raise invalid("CANNOT_RESOLVE_STAR_EXPAND", f"{spelled(star.target)} is no table or struct.")
        names = [name for name in struct.type.names if S.Name((name,)) not in star.excluded]
        return [extract(self.context, struct, text(name)).named(name) for name in names]

    def _call(self, call: S.Call) -> E.Expr:
        result = self._call_as_written(call)
        # After a grouping, as in HAVING, an aggregate reads the rows that were grouped.
        if self.sees_dropped and any(map(E.is_aggregate, E.walk([result]))):
            grouped = next(
                (frame for frame in self.frame.selected_from() if frame.grouped_by is not None), None
            )
            if grouped is not None and not any(map(E.is_aggregate, E.walk(self.arguments(call.args)))):
                aliases = {column.name.lower(): column for column in self.frame.columns}
                return Resolver(self.scope, grouped.inputs[0], last=aliases)._call_as_written(call)
        return result

    def _call_as_written(self, call: S.Call) -> E.Expr:
        name = call.name.lower()
        if udf := self.context.udf(name):
            if call.distinct or call.where:
                raise invalid("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", f"{name} is a UDF.")
            return self._udf(udf, call.args)
        if name == "struct":
            return self._struct(call.args)
        match name, call.args:
            case "count", (S.Star(target=(_, *_)) as star,) if star_columns(self.frame, star):
                raise invalid(
                    "INVALID_USAGE_OF_STAR_OR_REGEX", "Write count(*), or list the columns to count."
                )
        counts_rows = name == "count" and call.args == (S.Star(),) and not call.distinct
        args = [literal(1, INT)] if counts_rows else self.arguments(call.args)
        if generator := next((arg for arg in args if isinstance(arg, E.Generator)), None):
            raise misplaced(generator)
        result = invoke(self.context, name, *args, distinct=call.distinct)
        self._check(call, args, result)
        return result if call.where is None else _filtered(result, self.condition(call.where))

    def _check(self, call: S.Call, args: Sequence[E.Expr], result: E.Expr) -> None:
        if call.name.lower() == "window":
            self.time_windows.add(result)
            if len(self.time_windows) > 1:
                raise invalid("MULTIPLE_TIME_WINDOWS", "Several time windows would multiply the rows.")
        if not call.distinct and not self.scope.correlated:
            return
        aggregates = [part for part in E.walk([result]) if E.is_aggregate(part)]
        if call.distinct and (not aggregates or any(map(E.is_aggregate, E.walk(args)))):
            raise invalid(
                "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", f"{call.name} takes no DISTINCT."
            )
        if not self.scope.correlated.isdisjoint(E.columns_in(aggregates)):
            raise invalid(
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.CORRELATED_REFERENCE",
                f'"{result.name}" aggregates a column of the query around it.',
            )

    def _struct(self, nodes: Sequence[S.Syntax]) -> E.Expr:
        fields: list[E.Expr] = []
        labels: list[str] = []
        for node in nodes:
            for item in self.items([node]):
                has_name = isinstance(node, S.Star | S.Alias | S.Name)
                key = node.key if isinstance(node, S.Extract) else None
                if isinstance(key, E.Literal) and isinstance(key.value, str):
                    fields += [key, item.expr]
                else:
                    fields += [text(item.expr.name if has_name else f"col{len(labels) + 1}"), item.expr]
                labels.append(item.expr.name if isinstance(node, S.Star) else self(node).name)
        return invoke(self.context, "named_struct", *fields).named(f"struct({', '.join(labels)})")

    def _udf(self, udf: S.Udf, nodes: Sequence[S.Syntax]) -> E.Expr:
        arguments: list[tuple[str | None, E.Expr]] = []
        names: list[str] = []
        for node in nodes:
            key, value = (node.key, node.value) if isinstance(node, S.Keyword) else (None, node)
            for expr in self.arguments([value]):
                arguments.append((key, expr))
                names.append(self._own_name(value) or expr.name)
        return call_udf(udf, arguments, names)

    def _own_name(self, node: S.Syntax) -> str | None:
        """A column or an alias keeps its name through casts. A field does not."""
        inner = node
        while isinstance(inner, S.Cast):
            inner = inner.value
        if isinstance(inner, S.Name):
            is_field = inner is not node and len(inner.parts) > 1 and not isinstance(self(inner), E.Column)
            return None if is_field else inner.parts[-1]
        return inner.names[0] if isinstance(inner, S.Alias) else None

    def _lambda(self, node: S.Lambda) -> E.Expr:
        if len({name.lower() for name in node.parameters}) < len(node.parameters):
            raise invalid("INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES", "A lambda repeats a parameter.")

        def bind(types: Sequence[tuple[T.DataType, bool]]) -> E.Lambda:
            parameters = [E.Column(type=t, nullable=n, name="namedlambdavariable()") for t, n in types]
            inner = dict(zip((name.lower() for name in node.parameters), parameters, strict=False))
            body = dataclasses.replace(self, first={**self.first, **inner})(node.body)
            body = E.rewrite(body, _for_each_element)
            name = f"lambdafunction({', '.join([body.name, *(p.name for p in inner.values())])})"
            return E.Lambda(
                type=body.type, nullable=body.nullable, name=name, args=(body,), parameters=tuple(parameters)
            )

        return UnboundLambda(type=T.NullType(), n_parameters=len(node.parameters), bind=bind)


def _unaliased(node: S.Syntax) -> S.Syntax:
    while isinstance(node, S.Alias):
        node = node.value
    return node


def _for_each_element(part: E.Expr) -> E.Expr | None:
    if not isinstance(part, E.Draw):
        return None
    return E.Apply(template="random()", type=part.type, nullable=False, name=part.name, volatile=True)


def _filtered(aggregate: E.Expr, condition: E.Expr) -> E.Expr:
    def add_condition(part: E.Expr) -> E.Expr | None:
        if not isinstance(part, E.AggregateCall):
            return None
        args = [
            E.only_when(condition, arg) if E.may_fail(arg) and E.columns_in([arg]) else arg
            for arg in part.args
        ]
        test = E.And(type=BOOLEAN, args=(condition, args.pop())) if part.filtered else condition
        return dataclasses.replace(part, args=(*args, test), filtered=True)

    filtered = E.rewrite(aggregate, add_condition)
    if filtered is aggregate:
        raise invalid(
            "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", f"{aggregate.name} takes no FILTER."
        )
    return filtered.named(f"{aggregate.name} FILTER (WHERE {condition.name})")

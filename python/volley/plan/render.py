"""Typed expressions as DuckDB SQL."""

import math
import string
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from pyspark.sql import types as T

from volley.plan import expressions as E
from volley.plan.errors import invalid
from volley.plan.types import to_duckdb

# A template that repeats an argument would double the text at each level of nesting. Past this length
# the argument is bound once instead, which costs more for each row.
_LONGEST_REPEATED_SQL = 600


def quote(text: str) -> str:
    parts = ("'" + part.replace("'", "''") + "'" for part in text.split("\0"))
    return f"({' || chr(0) || '.join(parts)})" if "\0" in text else next(parts)


def _literal(literal: E.Literal) -> str:
    value, type_ = literal.value, literal.type
    if value is None:
        return f"NULL::{to_duckdb(type_)}"
    match type_:
        case T.StringType():
            return quote(value) + "::VARCHAR"
        case T.BinaryType():
            return f"unhex('{value.hex()}')"
        case T.BooleanType():
            return "true" if value else "false"
        case T.DateType():
            return f"(DATE '1970-01-01' + {int(value)})"
        case T.TimestampType() | T.TimestampNTZType():
            return f"make_timestamp('{int(value)}'::BIGINT)"
        case T.DecimalType():
            return f"'{value:f}'::{to_duckdb(type_)}"
        case T.FloatType() | T.DoubleType():
            return f"'{'nan' if math.isnan(value) else repr(float(value))}'::{to_duckdb(type_)}"
    return f"({int(value)})::{to_duckdb(type_)}"


@lru_cache(maxsize=4096)
def _repeated_arguments(template: str) -> tuple[int, ...]:
    uses = Counter(name for _, name, _, _ in string.Formatter().parse(template) if name)
    return tuple(int(name) for name, count in uses.items() if count > 1)


def as_key(value: E.Expr, sql: str) -> str:
    """DuckDB rebuilds a column that it sorts by from the key, in which -0.0 has lost its sign."""
    return f"({sql} + 0)" if isinstance(value.type, T.FloatType | T.DoubleType) else sql


class Renderer:
    def __init__(self, subquery: Callable[[E.Subquery], str]) -> None:
        self._subquery = subquery

    def __call__(self, expr: E.Expr) -> str:
        match expr:
            case E.Column():
                return expr.sql
            case E.Literal():
                return _literal(expr)
            case E.Apply():
                return self._apply(expr)
            case E.And():
                return self._and(expr)
        args = [self(arg) for arg in expr.args]
        match expr:
            case E.Case():
                whens = " ".join(f"WHEN {c} THEN {v}" for c, v in zip(args[:-1:2], args[1::2], strict=True))
                return f"(CASE {whens} ELSE {args[-1]} END)"
            case E.Coalesce():
                return f"coalesce({', '.join(args)})"
            case E.MakeStruct():
                return f"struct_pack({', '.join(f'f{i} := {arg}' for i, arg in enumerate(args))})"
            case E.Lambda():
                return f"lambda {', '.join(parameter.sql for parameter in expr.parameters)}: {args[0]}"
            case E.SortKey():
                direction = "ASC" if expr.ascending else "DESC"
                key = as_key(expr.args[0], args[0])
                return f"{key} {direction} NULLS {'FIRST' if expr.nulls_first else 'LAST'}"
            case E.Subquery():
                return f"({expr.template.format(*args, query=self._subquery(expr))})"
        raise misplaced(expr)

    def aggregate(self, call: E.AggregateCall, *, order: str = "", over: str = "") -> str:
        args = [self(arg) for arg in call.args]
        tests = [args.pop()] if call.filtered else []
        tests += [f"{args[0]} IS NOT NULL"] if call.ignore_nulls and not over else []
        condition = f" FILTER (WHERE {' AND '.join(tests)})" if tests else ""
        inside = ("DISTINCT " if call.distinct else "") + ", ".join(args)
        inside += f" ORDER BY {order}" if order and call.ordered and not call.distinct else ""
        inside += " IGNORE NULLS" if call.ignore_nulls and over else ""
        return f"CAST({call.function}({inside}){condition}{over} AS {to_duckdb(call.type)})"

    def _and(self, expr: E.And) -> str:
        parts = [self(part) for part in E.conjuncts(expr)]
        every = f"({' AND '.join(parts)})"
        if not any(map(E.may_fail, list(E.conjuncts(expr))[1:])) or E.is_volatile(expr):
            return every
        # DuckDB spares a row the later parts only where it tests a condition, not where it computes a value.
        none = " OR ".join(f"NOT {part}" for part in parts) if expr.nullable else "true"
        return f"(CASE WHEN {every} THEN true WHEN {none} THEN false END)"

    def _apply(self, expr: E.Apply) -> str:
        args = [self(arg) for arg in expr.args]
        bound = [
            i
            for i in _repeated_arguments(expr.template)
            if expr.args[i].args or isinstance(expr.args[i], E.Apply)
            if len(args[i]) > _LONGEST_REPEATED_SQL or E.is_volatile(expr.args[i])
            if not isinstance(expr.args[i], E.Lambda)
        ]
        if not bound:
            return f"({expr.template.format(*args)})"
        values = ", ".join(f"f{i} := {args[i]}" for i in bound)
        parameter = E.Column(type=expr.type).sql
        for i in bound:
            args[i] = f"struct_extract({parameter}, 'f{i}')"
        return (
            f"list_transform([struct_pack({values})], lambda {parameter}: {expr.template.format(*args)})[1]"
        )


def misplaced(expr: E.Expr) -> Exception:
    """For a part that needs a step or a clause of its own, where it cannot have one."""
    if isinstance(expr, E.AggregateCall) and expr.needs_window:
        return invalid("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", f'"{expr.name}" needs an OVER clause.')
    if isinstance(expr, E.Generator):
        message = f'"{expr.name}" must be a whole entry of a select list.'
        return invalid("UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS", message)
    kind = "aggregate" if E.is_aggregate(expr) else type(expr).__name__
    return invalid("UNSUPPORTED_EXPR_FOR_OPERATOR", f'The {kind} "{expr.name}" is not allowed here.')

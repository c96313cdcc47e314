"""CAST and TRY_CAST, as Spark does them in ANSI mode."""

import dataclasses
from decimal import Decimal

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from volley.plan.context import Context
from volley.plan.errors import invalid
from volley.plan.expressions import Expr, Literal, MakeStruct
from volley.plan.functions.kernels import fallible, kernel, kernel_name
from volley.plan.functions.literals import literal, null
from volley.plan.functions.numbers import (
    BY_WIDTH,
    FLOATING,
    HALF_UP,
    as_decimal,
    bits,
    holds,
    quickly_rounded,
    whole_digits,
)
from volley.plan.functions.table import sql, text
from volley.plan.functions.templates import (
    fields_of,
    keys_and_values,
    or_raising,
    slots,
    transformed,
    unless_null,
)
from volley.plan.types import BOOLEAN, DOUBLE, FLOAT, LONG, STRING, inner_types, quoted, same_shape, to_duckdb

INSTANTS = (T.DateType, T.TimestampType, T.TimestampNTZType)
INTERVALS = (T.DayTimeIntervalType, T.YearMonthIntervalType)
TEMPORAL = (*INSTANTS, *INTERVALS, T.CalendarIntervalType)
NESTED = (T.ArrayType, T.MapType, T.StructType)
_JAVA_TEXT = kernel_name("java_text", STRING) + "({0})"


def cast(context: Context, expr: Expr, to: DataType, *, trying: bool = False) -> Expr:
    """The result keeps the name of `expr`."""
    if isinstance(to, T.CharType | T.VarcharType):
        to = STRING
    if expr.type == to:
        return expr
    if not can_cast(expr.type, to):
        raise invalid(
            "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
            f'Cannot cast "{expr.name}" from {quoted(expr.type)} to {quoted(to)}.',
        )
    nullable = expr.nullable or _may_give_null(expr.type, to) or (trying and not _is_widening(expr.type, to))
    constant = folded(expr, to)
    result = constant or _convert(context, expr, to, trying)
    if result is expr or result.type != to or (isinstance(result, Literal) and result.nullable != nullable):
        result = sql("{0}", to, result)
    return dataclasses.replace(result, name=expr.name, nullable=nullable)


def written_cast(context: Context, expr: Expr, to: DataType, *, trying: bool = False) -> Expr:
    """A cast that the user wrote, under Spark's name for it."""
    if isinstance(to, T.CharType | T.VarcharType):
        to = STRING
    result = cast(context, expr, to, trying=trying)
    if _forbids_nulls(expr.type, to):
        raise invalid(
            "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
            f'Cannot cast "{expr.name}": a part of it may be null, which the new type forbids.',
        )
    if isinstance(result, Literal) and isinstance(to, T.IntegralType):
        result = sql("{0}", to, result)  # beside a decimal it has all its type's digits, unlike a literal
    name = f"{'TRY_' if trying else ''}CAST({expr.name} AS {quoted(to)[1:-1]})"
    return result.named(expr.name if isinstance(to, NESTED) else name)


def _nullable_parts(type_: DataType) -> list[bool]:
    match type_:
        case T.ArrayType():
            return [type_.containsNull]
        case T.MapType():
            return [False, type_.valueContainsNull]
        case T.StructType():
            return [field.nullable for field in type_]
    return []


def _forbids_nulls(source: DataType, to: DataType) -> bool:
    flags = zip(_nullable_parts(source), _nullable_parts(to), strict=False)
    return any(before and not after for before, after in flags) or any(
        map(_forbids_nulls, inner_types(source), inner_types(to))
    )


def folded(expr: Expr, to: DataType) -> Literal | None:
    """A literal as one of another type, where that can neither fail nor round a decimal."""
    if not isinstance(expr, Literal):
        return None
    value, source = expr.value, expr.type
    if value is None:
        return null(to)
    if isinstance(source, T.IntegralType):
        if isinstance(to, T.IntegralType) and value.bit_length() < bits(to):
            return literal(value, to)
        if to == STRING:
            return text(str(value))
    if isinstance(source, T.NumericType) and to == DOUBLE:
        return literal(float(value), to)
    exact = isinstance(source, T.IntegralType | T.DecimalType) and isinstance(to, T.DecimalType)
    if exact and isinstance(to, T.DecimalType) and as_decimal(source).scale <= to.scale:
        return literal(Decimal(value), to) if Decimal(value).adjusted() < whole_digits(to) else None
    return None


def can_cast(source: DataType, to: DataType) -> bool:
    if source == to or isinstance(source, T.NullType) or isinstance(to, T.StringType):
        return True
    if isinstance(source, NESTED) or isinstance(to, NESTED):
        sources, targets = inner_types(source), inner_types(to)
        return (
            type(source) is type(to) and len(sources) == len(targets) and all(map(can_cast, sources, targets))
        )
    if isinstance(source, T.StringType):
        return not isinstance(to, T.NullType)
    both_ways: list[tuple[type | tuple[type, ...], type | tuple[type, ...]]] = [
        (T.NumericType, (T.NumericType, T.BooleanType, T.TimestampType)),
        ((T.IntegralType, T.DecimalType), INTERVALS),
        (INSTANTS, INSTANTS),
        *((kind, kind) for kind in INTERVALS),
    ]
    return any(
        isinstance(x, a) and isinstance(y, b) for a, b in both_ways for x, y in [(source, to), (to, source)]
    )


def _may_give_null(source: DataType, to: DataType) -> bool:
    """Spark's schema says so of these casts, even though in ANSI mode they raise instead."""
    match source, to:
        case (_, T.StringType()) | (T.StringType(), T.BinaryType()) | (T.NullType(), _):
            return False
        case (T.TimestampType(), T.DateType()) | (T.DateType(), T.TimestampType()):
            return False
        case (T.StringType() | T.DateType(), _) | (_, T.DateType()):
            return True
        case T.TimestampType(), T.ByteType() | T.ShortType() | T.IntegerType():
            return True
        case T.FloatType() | T.DoubleType(), T.TimestampType():
            return True
        case _, T.DecimalType() as decimal:
            if not isinstance(source, T.IntegralType | T.DecimalType | T.BooleanType):
                return True
            return not holds(decimal, source) and whole_digits(decimal) <= whole_digits(as_decimal(source))
    return isinstance(source, T.FractionalType) and isinstance(to, T.IntegralType)


def _is_widening(source: DataType, to: DataType) -> bool:
    if isinstance(to, T.DecimalType):
        return isinstance(source, T.IntegralType | T.DecimalType) and holds(to, source)
    if source in BY_WIDTH and to in BY_WIDTH:
        return BY_WIDTH.index(source) <= BY_WIDTH.index(to)
    return isinstance(to, T.StringType) and not isinstance(source, NESTED)


def _convert(context: Context, expr: Expr, to: DataType, trying: bool) -> Expr:
    source = expr.type
    if isinstance(source, T.NullType):
        return sql(f"CAST({{0}} AS {to_duckdb(to)})", to, expr)
    if isinstance(source, TEMPORAL) or isinstance(to, TEMPORAL):
        from volley.plan.functions.datetime_casts import temporal_cast  # which is built on these

        return temporal_cast(context, expr, to, trying)
    if isinstance(to, T.StringType):
        return _to_text(context, expr, showing=False)
    if isinstance(source, NESTED):
        return _convert_parts(context, expr, to, trying)
    if isinstance(source, T.StringType):
        return (
            sql("encode({0})", to, expr)
            if isinstance(to, T.BinaryType)
            else kernel("parse", to, expr, trying=trying)
        )
    if to == BOOLEAN:
        return sql("{0} <> 0", to, expr)
    if isinstance(to, FLOATING):
        return sql(_to_floating(source, to), to, expr)
    if isinstance(to, T.DecimalType):
        return _to_decimal(expr, to, trying)
    return _to_integral(expr, to, trying)


def _to_floating(source: DataType, to: DataType) -> str:
    if source == DOUBLE:
        return "coalesce(TRY_CAST({0} AS FLOAT), CAST({0} * 'inf'::DOUBLE AS FLOAT))"
    # DuckDB divides by a power of ten, which rounds twice unless both numbers are exact.
    if isinstance(source, T.DecimalType) and source.precision > (7 if to == FLOAT else 15):
        return f"CAST(CAST({{0}} AS VARCHAR) AS {to_duckdb(to)})"
    return f"CAST({{0}} AS {to_duckdb(to)})"


def checked(attempt: str, expr: Expr, to: DataType, trying: bool, condition: str = "CAST_OVERFLOW") -> Expr:
    """`attempt` gives null for a value that does not fit."""
    words = f" of the type {quoted(expr.type)} does not fit {quoted(to)}. Use try_cast to get NULL instead."
    return sql(attempt if trying else or_raising(attempt, condition, "The value ", "{0}", words), to, expr)


def _to_integral(expr: Expr, to: DataType, trying: bool) -> Expr:
    if expr.type == BOOLEAN or _is_widening(expr.type, to):
        return sql(f"CAST({{0}} AS {to_duckdb(to)})", to, expr)
    whole = "{0}" if isinstance(expr.type, T.IntegralType) else "trunc({0})"
    attempt = f"TRY_CAST({whole} AS {to_duckdb(to)})"
    if to == LONG and isinstance(expr.type, FLOATING):
        # Java compares with the largest long as a double, which is one more.
        attempt += f", CASE WHEN {{0}} = {2**63}::DOUBLE THEN {2**63 - 1} END"
    return checked(f"coalesce({attempt})", expr, to, trying)


def _to_decimal(expr: Expr, to: T.DecimalType, trying: bool) -> Expr:
    if isinstance(expr.type, FLOATING):
        wide = "CAST({0} AS DOUBLE)"
        rounded, holds_here = quickly_rounded(wide, to.scale, HALF_UP)
        quick = f"TRY_CAST(CASE WHEN {holds_here} THEN {rounded} END AS {to_duckdb(to)})"
        digits = f"CASE WHEN isfinite({{0}}) THEN CAST({wide} AS VARCHAR) END"
        general = f"{kernel_name('round', to, trying=trying)}({digits}, {to.scale}, {HALF_UP})"
        template = f"coalesce({quick}, {general})"
        return sql(template if trying else fallible(template), to, expr)
    if expr.type == BOOLEAN:
        expr = sql("CAST({0} AS DECIMAL(1,0))", as_decimal(BOOLEAN), expr)
    if holds(to, expr.type):
        return sql(f"CAST({{0}} AS {to_duckdb(to)})", to, expr)
    attempt = f"TRY_CAST({{0}} AS {to_duckdb(to)})"
    return checked(attempt, expr, to, trying, "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION")


def _convert_parts(context: Context, expr: Expr, to: DataType, trying: bool) -> Expr:
    def each(array: Expr, type_: DataType) -> Expr:
        return transformed(array, lambda element: cast(context, element, type_, trying=trying))

    if same_shape(expr.type, to) and not isinstance(expr, MakeStruct):
        return expr
    if isinstance(to, T.ArrayType):
        return each(expr, to.elementType)
    if isinstance(to, T.MapType):
        keys, values = keys_and_values(expr)
        return sql("map({0}, {1})", to, each(keys, to.keyType), each(values, to.valueType))
    fields = zip(fields_of(expr), inner_types(to), strict=True)
    parts = tuple(cast(context, field, type_, trying=trying) for field, type_ in fields)
    return unless_null(expr, MakeStruct(type=to, args=parts, nullable=False))


def shown(context: Context, expr: Expr) -> Expr:
    """The text that show() prints."""
    return _or_null_word(context, expr, showing=True).named(expr.name)


def _or_null_word(context: Context, expr: Expr, *, showing: bool) -> Expr:
    word = "NULL" if showing else "null"
    return sql(f"coalesce({{0}}, '{word}')", STRING, _to_text(context, expr, showing=showing), nullable=False)


def _to_text(context: Context, expr: Expr, *, showing: bool) -> Expr:
    def part(value: Expr) -> Expr:
        return _or_null_word(context, value, showing=showing)

    match expr.type:
        case T.ArrayType():
            return sql("'[' || array_to_string({0}, ', ') || ']'", STRING, transformed(expr, part))
        case T.MapType():
            keys, values = (transformed(array, part) for array in keys_and_values(expr))
            pairs = "list_transform(list_zip({0}, {1}), lambda pair: pair[1] || ' -> ' || pair[2])"
            return unless_null(
                expr, sql(f"'{{{{' || array_to_string({pairs}, ', ') || '}}}}'", STRING, keys, values)
            )
        case T.StructType():
            parts = [part(field) for field in fields_of(expr)]
            return unless_null(
                expr, sql(f"'{{{{' || concat_ws(', ', {slots(len(parts))}) || '}}}}'", STRING, *parts)
            )
        case T.BinaryType() if showing:
            return sql(r"'[' || rtrim(regexp_replace(hex({0}), '..', '\0 ', 'g')) || ']'", STRING, expr)
        case T.BinaryType():
            return kernel("apply", STRING, expr, text("UTF-8"), helper=bytes.decode)
        case T.FloatType() | T.DoubleType():
            return sql(_JAVA_TEXT, STRING, expr)
        case T.DecimalType() as decimal if whole_digits(decimal) == 0:
            return sql("replace(CAST({0} AS VARCHAR), '.', '0.')", STRING, expr)
        case T.NumericType() | T.BooleanType():
            return sql("CAST({0} AS VARCHAR)", STRING, expr)
    return cast(context, expr, STRING)

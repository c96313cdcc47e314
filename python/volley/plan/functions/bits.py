"""The bits and digits of integers."""

from pyspark.sql import types as T

from volley.plan.expressions import Expr
from volley.plan.functions.arithmetic import INFIX, wrong_operands
from volley.plan.functions.casts import cast
from volley.plan.functions.coercion import define, expect, unify
from volley.plan.functions.numbers import bits
from volley.plan.functions.table import Invocation, function, sql
from volley.plan.functions.templates import raising
from volley.plan.types import BOOLEAN, BYTE, INT, LONG, NULL, STRING, to_duckdb

define("bin", [LONG], STRING, "bin({0})")
define("conv", [STRING, INT, INT], STRING, "conv", nullable=True)


def _integral(call: Invocation) -> Expr:
    value = call.args[0]
    if not isinstance(value.type, T.IntegralType | T.NullType):
        raise call.mismatch(0, "an integer")
    return cast(call.context, value, INT) if value.type == NULL else value


@function("& | ^", 2, label=INFIX)
def _combined(call: Invocation) -> Expr:
    left, right = unify(call.context, call.args, condition="BINARY_OP_DIFF_TYPES")
    if not isinstance(left.type, T.IntegralType | T.NullType):
        raise wrong_operands(call, "integers")
    template = "xor({0}, {1})" if call.name == "^" else f"{{0}} {call.name} {{1}}"
    return sql(template, INT if left.type == NULL else left.type, left, right)


@function("~", 1, label="~{0}")
def _inverted(call: Invocation) -> Expr:
    value = _integral(call)
    return sql("~{0}", value.type, value)


@function("<< >> >>>", 2, label=INFIX)
@function("shiftleft shiftright shiftrightunsigned", 2)
def _shifted(call: Invocation) -> Expr:
    value = expect(call, 0, INT, LONG)
    width = bits(value.type)
    distance = f"({{1}} & {width - 1})"
    if call.name in (">>", "shiftright"):
        return sql(f"{{0}} >> {distance}", value.type, value, expect(call, 1, INT))
    # DuckDB refuses to shift a bit into the sign, so these work on the unsigned number, in 128 bits.
    direction = "<<" if call.name in ("<<", "shiftleft") else ">>"
    moved = f"(CAST({{0}} AS HUGEINT) & {2**width - 1}) {direction} {distance}"
    signed = f"xor(({moved}) & {2**width - 1}, {2 ** (width - 1)}) - {2 ** (width - 1)}"
    return sql(f"CAST({signed} AS {to_duckdb(value.type)})", value.type, value, expect(call, 1, INT))


@function("bit_count", 1)
def _count(call: Invocation) -> Expr:
    value = call.args[0] if call.args[0].type == BOOLEAN else _integral(call)
    return sql("CAST(bit_count(CAST({0} AS BIGINT)) AS INTEGER)", INT, value)


@function("bit_get getbit", 2)
def _get(call: Invocation) -> Expr:
    value = _integral(call)
    error = raising("INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE", "There is no bit number ", "{1}", ".")
    outside = f"{{0}} IS NOT NULL AND {{1}} NOT BETWEEN 0 AND {bits(value.type) - 1}"
    template = f"CASE WHEN {outside} THEN {error} ELSE CAST(({{0}} >> {{1}}) & 1 AS TINYINT) END"
    return sql(template, BYTE, value, expect(call, 1, INT))

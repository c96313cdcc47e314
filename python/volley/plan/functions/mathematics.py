"""Functions of doubles. DuckDB raises outside a function's domain, where Spark gives NaN or null."""

import math

from volley.plan.expressions import Expr
from volley.plan.functions.coercion import define, expect
from volley.plan.functions.literals import literal
from volley.plan.functions.table import Invocation, function, limit, sql
from volley.plan.types import DOUBLE, INT, LONG

_NAN = "'nan'::DOUBLE"


def _nan_if(outside: str, name: str) -> str:
    return f"{name}(CASE WHEN {outside} THEN {_NAN} ELSE {{0}} END)"


def _logarithm(name: str, slot: str = "{0}") -> str:
    return f"{name}(CASE WHEN {slot} > 0 THEN {slot} END)"


def _circular(name: str) -> str:
    return _nan_if("isinf({0})", name)


_OF_ONE_DOUBLE = {
    "SQRT": _nan_if("{0} < 0", "sqrt"),
    "CBRT": "cbrt({0})",
    "EXP": "exp({0})",
    "EXPM1": "expm1",
    "ln": _logarithm("ln"),
    "LOG10": _logarithm("log10"),
    "LOG2": _logarithm("ln") + " / ln(2)",
    "LOG1P": "log1p",
    "SIN": _circular("sin"),
    "COS": _circular("cos"),
    "TAN": _circular("tan"),
    "CSC": "1 / " + _circular("sin"),
    "SEC": "1 / " + _circular("cos"),
    "COT": "1 / " + _circular("tan"),
    "ASIN": f"CASE WHEN abs({{0}}) > 1 THEN {_NAN} ELSE asin({{0}}) END",
    "ACOS": f"CASE WHEN abs({{0}}) > 1 THEN {_NAN} ELSE acos({{0}}) END",
    "ATAN": "atan({0})",
    "SINH": "sinh({0})",
    "COSH": "cosh({0})",
    "TANH": "tanh({0})",
    "ASINH": "asinh({0} + 0)",
    "ACOSH": "acosh({0})",
    "ATANH": f"CASE WHEN abs({{0}}) > 1 THEN {_NAN} WHEN {{0}} = -1 THEN -atanh(1) ELSE atanh({{0}}) END",
    "DEGREES": f"{{0}} * '{180 / math.pi}'::DOUBLE",
    "RADIANS": f"{{0}} * '{math.pi / 180}'::DOUBLE",
    "rint": "rint",
    **dict.fromkeys(["SIGNUM", "sign"], "CASE WHEN {0} = 0 OR isnan({0}) THEN {0} ELSE sign({0}) END"),
}
for _name, _template in _OF_ONE_DOUBLE.items():
    define(_name.lower(), [DOUBLE], DOUBLE, _template, nullable=True, label=_name + "({0})")

_POWER = f"CASE WHEN abs({{0}}) = 1 AND NOT isfinite({{1}}) THEN {_NAN} ELSE pow({{0}}, {{1}}) END"
define("pow", [DOUBLE, DOUBLE], DOUBLE, _POWER)
define("power", [DOUBLE, DOUBLE], DOUBLE, _POWER, label="POWER({0}, {1})")
define("atan2", [DOUBLE, DOUBLE], DOUBLE, "atan2({0} + 0, {1} + 0)", label="ATAN2({0}, {1})")
define("hypot", [DOUBLE, DOUBLE], DOUBLE, "hypot", label="HYPOT({0}, {1})")
define("e", [], DOUBLE, f"'{math.e}'::DOUBLE", label="E()")
define("pi", [], DOUBLE, "pi()", label="PI()")
define(
    "factorial",
    [INT],
    LONG,
    "CAST(factorial(CASE WHEN {0} BETWEEN 0 AND 20 THEN {0} END) AS BIGINT)",
    nullable=True,
)
define(
    "width_bucket",
    [DOUBLE, DOUBLE, DOUBLE, LONG],
    LONG,
    f"CASE WHEN {{3}} BETWEEN 1 AND {2**63 - 2} AND NOT isnan({{0}}) AND isfinite({{1}}) AND isfinite({{2}}) "
    "AND {1} <> {2} THEN CASE WHEN ({0} - {1}) * sign({2} - {1}) < 0 THEN 0 "
    "WHEN ({0} - {2}) * sign({2} - {1}) >= 0 THEN {3} + 1 "
    "ELSE CAST(trunc({3} * ({0} - {1}) / ({2} - {1})) AS BIGINT) + 1 END END",
    nullable=True,
)


@function("log", 1, 2, label=lambda call: f"LOG({', '.join(['E()', *(arg.name for arg in call.args)][-2:])})")
def _log(call: Invocation) -> Expr:
    base, value = [literal(math.e, DOUBLE), *(expect(call, i, DOUBLE) for i in range(len(call.args)))][-2:]
    return sql(f"{_logarithm('ln')} / {_logarithm('ln', '{1}')}", DOUBLE, value, base, nullable=True)


limit("asinh", "Accurate close to zero and far below it, where Spark's formula gives 0 and `-Infinity`.")

"""Random numbers, the row's place, errors on request, and casts written as functions."""

from pyspark.sql import types as T

from volley.plan import types
from volley.plan.errors import invalid
from volley.plan.expressions import Draw, Expr, RowContext, columns_in
from volley.plan.functions.casts import written_cast
from volley.plan.functions.coercion import expect
from volley.plan.functions.literals import literal, null
from volley.plan.functions.table import Invocation, call_label, failure, function, invoke, limit, sql, text
from volley.plan.types import BOOLEAN, DOUBLE, INT, LONG, NULL, STRING

_CASTS: dict[str, T.DataType] = {
    "boolean": BOOLEAN,
    "tinyint": types.BYTE,
    "smallint": types.SHORT,
    "int": INT,
    "bigint": LONG,
    "float": types.FLOAT,
    "double": DOUBLE,
    "decimal": T.DecimalType(10, 0),
    "string": STRING,
    "binary": types.BINARY,
    "date": types.DATE,
    "timestamp": types.TIMESTAMP,
}


@function(" ".join(_CASTS), 1, label="{0}")
def _cast(call: Invocation) -> Expr:
    return written_cast(call.context, call.args[0], _CASTS[call.name])


def _uniform(call: Invocation, stream: int) -> Expr:
    """In [0, 1). It is a function of the row's place, so that a query can be run again."""
    if columns_in(call.args):
        raise invalid("SEED_EXPRESSION_IS_UNFOLDABLE", f"The seed of {call.name} must be a constant.")
    if call.args and call.args[0].type not in (INT, LONG, NULL):
        raise call.mismatch(0, "an integer")
    seed = literal((call.constant(0) or 0) if call.args else call.context.seeds.next(), LONG)
    mixed = f"hash(xor(hash(xor(hash({{0}}), hash({{1}}) >> 1)), {stream}::UBIGINT))"
    ordinal = RowContext(type=LONG, kind="ordinal", nullable=False)
    return Draw(
        template=f"CAST({mixed} >> 11 AS DOUBLE) / {2**53}", type=DOUBLE, nullable=False, args=(ordinal, seed)
    )


@function("rand random", 0, 1, label=lambda call: "rand" + call_label(call).removeprefix(call.name))
def _rand(call: Invocation) -> Expr:
    return _uniform(call, 0)


@function("randn", 0, 1)
def _randn(call: Invocation) -> Expr:
    return sql("sqrt(-2 * ln(1 - {0})) * cos(2 * pi() * {1})", DOUBLE, _uniform(call, 1), _uniform(call, 2))


@function("uuid", 0, 1, label="uuid()")
def _uuid(call: Invocation) -> Expr:
    digits = "md5({0} || ' ' || {1})"
    template = rf"regexp_replace({digits}, '(.{{{{8}}}})(....).(...).(...)', '\1-\2-4\3-8\4-')"
    return sql(template, STRING, _uniform(call, 3), _uniform(call, 4))


@function("monotonically_increasing_id", 0)
def _row_id(call: Invocation) -> Expr:
    return RowContext(type=LONG, kind="ordinal", nullable=False)


@function("spark_partition_id", 0, label="SPARK_PARTITION_ID()")
def _partition_id(call: Invocation) -> Expr:
    return RowContext(type=INT, kind="partition", nullable=False)


@function("input_file_name", 0)
def _file_name(call: Invocation) -> Expr:
    return RowContext(type=STRING, kind="file", nullable=False)


@function("current_catalog", 0)
def _catalog(call: Invocation) -> Expr:
    return text("spark_catalog")


@function("current_database current_schema", 0, label="current_schema()")
def _database(call: Invocation) -> Expr:
    return text("default")


@function("typeof", 1)
def _typeof(call: Invocation) -> Expr:
    return text(call.args[0].type.simpleString())


def _raised(message: Expr) -> Expr:
    return sql("{0}", NULL, failure("USER_RAISED_EXCEPTION", message, NULL), nullable=True)


@function("raise_error", 1, label="raise_error(USER_RAISED_EXCEPTION, map(errorMessage, {0}))")
def _raise_error(call: Invocation) -> Expr:
    return _raised(expect(call, 0, STRING))


def _complaint(call: Invocation) -> Expr:
    return expect(call, 1, STRING) if len(call.args) == 2 else text(f"'{call.args[0].name}' is not true!")


@function(
    "assert_true", 1, 2, label=lambda call: f"assert_true({call.args[0].name}, {_complaint(call).name})"
)
def _assert_true(call: Invocation) -> Expr:
    return invoke(call.context, "if", call.args[0], null(), _raised(_complaint(call)))


limit(
    "rand random randn uuid",
    "A seed gives the same values on every run and for any number of threads, but not Spark's. "
    "Inside a lambda it has no effect.",
)
limit("monotonically_increasing_id", "Numbers rows from 0 with no gaps.")

"""Spark's types, and how Arrow and DuckDB hold each.

Inside DuckDB both timestamps are a plain TIMESTAMP (an instant is in UTC), so that no answer depends on a
DuckDB setting. A day-time interval is BIGINT microseconds, a year-month interval INTEGER months, and void
INTEGER. Struct fields are f0, f1 and so on, since Spark's names may repeat or differ only in case.
"""

import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.types import DataType

from volley.plan.errors import refused

NULL = T.NullType()
BOOLEAN = T.BooleanType()
BYTE = T.ByteType()
SHORT = T.ShortType()
INT = T.IntegerType()
LONG = T.LongType()
FLOAT = T.FloatType()
DOUBLE = T.DoubleType()
STRING = T.StringType()
BINARY = T.BinaryType()
DATE = T.DateType()
TIMESTAMP = T.TimestampType()
TIMESTAMP_NTZ = T.TimestampNTZType()
DAY_TIME = T.DayTimeIntervalType()

# Spark's class: the type of DuckDB, the Arrow type of a step, the Arrow type that DuckDB is given.
_ATOMS: dict[type[DataType], tuple[str, pa.DataType | None, pa.DataType]] = {
    T.NullType: ("INTEGER", pa.null(), pa.null()),
    T.BooleanType: ("BOOLEAN", pa.bool_(), pa.bool_()),
    T.ByteType: ("TINYINT", pa.int8(), pa.int8()),
    T.ShortType: ("SMALLINT", pa.int16(), pa.int16()),
    T.IntegerType: ("INTEGER", pa.int32(), pa.int32()),
    T.LongType: ("BIGINT", pa.int64(), pa.int64()),
    T.FloatType: ("FLOAT", pa.float32(), pa.float32()),
    T.DoubleType: ("DOUBLE", pa.float64(), pa.float64()),
    T.StringType: ("VARCHAR", pa.large_string(), pa.large_string()),
    T.BinaryType: ("BLOB", pa.large_binary(), pa.large_binary()),
    T.DateType: ("DATE", pa.date32(), pa.date32()),
    T.TimestampType: ("TIMESTAMP", pa.timestamp("us", "UTC"), pa.timestamp("us")),
    T.TimestampNTZType: ("TIMESTAMP", pa.timestamp("us"), pa.timestamp("us")),
    T.DayTimeIntervalType: ("BIGINT", pa.duration("us"), pa.int64()),
    T.YearMonthIntervalType: ("INTEGER", pa.int32(), pa.int32()),
    T.CalendarIntervalType: ("INTERVAL", None, pa.month_day_nano_interval()),
}
_FROM_ARROW = {
    atom[1]: kind() for kind, atom in _ATOMS.items() if atom[1] and kind is not T.YearMonthIntervalType
}


def _atom(type_: DataType) -> tuple[str, pa.DataType | None, pa.DataType]:
    atom = _ATOMS.get(type(type_))
    if atom is None or getattr(type_, "collation", "UTF8_BINARY") != "UTF8_BINARY":
        raise refused(f"the type {type_.simpleString()}")
    return atom


def to_duckdb(type_: DataType) -> str:
    match type_:
        case T.DecimalType():
            return f"DECIMAL({type_.precision},{type_.scale})"
        case T.ArrayType():
            return f"{to_duckdb(type_.elementType)}[]"
        case T.MapType():
            return f"MAP({to_duckdb(type_.keyType)}, {to_duckdb(type_.valueType)})"
        case T.StructType():
            if not type_.fields:
                raise refused("a struct with no fields")
            return f"STRUCT({', '.join(f'f{i} {to_duckdb(f.dataType)}' for i, f in enumerate(type_))})"
    return _atom(type_)[0]


def to_arrow(type_: DataType, *, for_duckdb: bool = False) -> pa.DataType:
    """The one layout that steps use. `for_duckdb` labels the same bytes as DuckDB should see them."""
    match type_:
        case T.DecimalType():
            return pa.decimal128(type_.precision, type_.scale)
        case T.ArrayType():
            return pa.large_list(pa.field("element", to_arrow(type_.elementType, for_duckdb=for_duckdb)))
        case T.MapType():
            if type_.keyType == NULL:
                raise refused("a column that is an empty map with no key type; cast it")
            return pa.map_(*(to_arrow(t, for_duckdb=for_duckdb) for t in (type_.keyType, type_.valueType)))
        case T.StructType():
            return pa.struct(
                (f"f{i}" if for_duckdb else field.name, to_arrow(field.dataType, for_duckdb=for_duckdb))
                for i, field in enumerate(type_.fields)
            )
    arrow_type = _atom(type_)[2 if for_duckdb else 1]
    if arrow_type is None:
        raise refused(f"a column of type {type_.simpleString()} outside an expression")
    return arrow_type


def from_arrow(type_: pa.DataType) -> DataType:
    """The reverse of `to_arrow`. Everything is nullable, as in whatever Spark reads from files."""
    if pa.types.is_decimal128(type_):
        return T.DecimalType(type_.precision, type_.scale)
    if pa.types.is_map(type_):
        return T.MapType(from_arrow(type_.key_type), from_arrow(type_.item_type))
    if pa.types.is_large_list(type_):
        return T.ArrayType(from_arrow(type_.value_type))
    if pa.types.is_struct(type_):
        return T.StructType([T.StructField(field.name, from_arrow(field.type)) for field in type_])
    if type_ not in _FROM_ARROW:
        raise refused(f"the Arrow type {type_}")
    return _FROM_ARROW[type_]


def inner_types(type_: DataType) -> list[DataType]:
    match type_:
        case T.ArrayType():
            return [type_.elementType]
        case T.MapType():
            return [type_.keyType, type_.valueType]
        case T.StructType():
            return [field.dataType for field in type_.fields]
    return []


def contains(type_: DataType, kind: type[DataType] | tuple[type[DataType], ...]) -> bool:
    return isinstance(type_, kind) or any(contains(inner, kind) for inner in inner_types(type_))


def has_nul_in_a_name(type_: DataType) -> bool:
    """Arrow's C interface would end such a name early."""
    names = type_.names if isinstance(type_, T.StructType) else ()
    return any("\0" in name for name in names) or any(map(has_nul_in_a_name, inner_types(type_)))


def quoted(type_: DataType) -> str:
    """As Spark's messages write a type."""
    return f'"{type_.simpleString().upper()}"'


def same_shape(left: T.DataType, right: T.DataType) -> bool:
    """Whether two types differ in no more than the names and nullability of their parts."""
    lefts, rights = inner_types(left), inner_types(right)
    if not lefts:
        return left == right
    return type(left) is type(right) and len(lefts) == len(rights) and all(map(same_shape, lefts, rights))

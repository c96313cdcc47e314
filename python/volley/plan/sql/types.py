"""Types written as text. Nearly every job has one, so this does without sqlglot, which is slow to import."""

import re

from pyspark.errors.exceptions.connect import ParseException
from pyspark.sql import types as T

from volley.plan.errors import invalid, refused, unparsable
from volley.plan.sql.strings import name_value, string_value

_PLAIN = {
    name: kind
    for names, kind in {
        "void": T.NullType,
        "boolean": T.BooleanType,
        "tinyint byte": T.ByteType,
        "smallint short": T.ShortType,
        "int integer": T.IntegerType,
        "bigint long": T.LongType,
        "float real": T.FloatType,
        "double": T.DoubleType,
        "string": T.StringType,
        "binary": T.BinaryType,
        "date": T.DateType,
        "timestamp timestamp_ltz": T.TimestampType,
        "timestamp_ntz": T.TimestampNTZType,
    }.items()
    for name in names.split()
}
_REFUSED = ("variant", "time", "geometry", "geography")
YEAR_MONTH_FIELDS = ("year", "month")
DAY_TIME_FIELDS = ("day", "hour", "minute", "second")
_MAX_DEPTH = 100

_TOKEN = re.compile(
    r"""\s+|--.*|/\*[\s\S]*?\*/|(\w+|`(?:[^`]|``)*`|'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"|\S)"""
)


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._rest = ["", *reversed([token for token in _TOKEN.findall(text) if token])]

    def _unexpected(self) -> Exception:
        place = f"'{self._rest[-1]}'" if self._rest[-1] else "end of input"
        return unparsable(f"Syntax error at or near {place} in the type: {self._text}")

    def _accept(self, *words: str) -> str | None:
        return self._rest.pop().lower() if self._rest[-1].lower() in words else None

    def _expect(self, pattern: str) -> str:
        if not re.fullmatch(pattern, self._rest[-1], re.IGNORECASE | re.DOTALL):
            raise self._unexpected()
        return self._rest.pop()

    def end(self) -> None:
        self._expect("")

    def _numbers(self) -> list[int]:
        numbers = []
        if self._accept("("):
            numbers.append(int(self._expect("[0-9]+")))
            while self._accept(","):
                numbers.append(int(self._expect("[0-9]+")))
            self._expect(r"\)")
        return numbers

    def _interval(self) -> T.DataType:
        for fields, kind in (
            (YEAR_MONTH_FIELDS, T.YearMonthIntervalType),
            (DAY_TIME_FIELDS, T.DayTimeIntervalType),
        ):
            if first := self._accept(*fields):
                start = end = fields.index(first)
                if self._accept("to"):
                    end = fields.index(self._expect("|".join(fields[start + 1 :]) or "(?!)").lower())
                return kind(start, end)
        return T.CalendarIntervalType()

    def _nested(self, name: str, depth: int) -> T.DataType:
        if depth > _MAX_DEPTH:
            raise refused(f"types nested more than {_MAX_DEPTH} deep")
        self._expect("<")
        result: T.DataType
        if name == "struct":
            result = T.StructType() if self._rest[-1] == ">" else self.fields(depth)
        elif name == "array":
            result = T.ArrayType(self.type(depth))
        else:
            key = self.type(depth)
            self._expect(",")
            result = T.MapType(key, self.type(depth))
        self._expect(">")
        return result

    def type(self, depth: int = 0) -> T.DataType:
        name = self._expect(r"\w+").lower()
        if name in ("array", "map", "struct"):
            return self._nested(name, depth + 1)
        if name == "interval":
            return self._interval()
        if name in _REFUSED and (depth or self._rest[-1] in ("", "(", ",")):  # else it names a field
            raise refused(f"the type {name}")
        if name == "timestamp" and self._accept("without"):
            self._expect("time")
            self._expect("zone")
            name = "timestamp_ntz"
        match name, self._numbers():
            case "decimal" | "dec" | "numeric", numbers if len(numbers) <= 2:
                return _decimal(*numbers)
            case "varchar", [length]:
                return T.VarcharType(length)
            case "char" | "character", [length]:
                return T.CharType(length)
            case "string", [] if self._accept("collate"):
                return T.StringType(name_value(self._expect(r"\w+|`.+`")).upper())
            case _, [] if name in _PLAIN:
                return _PLAIN[name]()
        raise unparsable(f'Unsupported data type "{name.upper()}" in: {self._text}', "UNSUPPORTED_DATATYPE")

    def _field(self, depth: int) -> T.StructField:
        name = name_value(self._expect(r"\w+|`.*`"))
        self._accept(":")
        field = T.StructField(name, self.type(depth))
        if self._accept("not"):
            self._expect("null")
            field.nullable = False
        if self._accept("comment"):
            field.metadata = {"comment": string_value(self._expect("'.*'|\".*\""))}
        return field

    def fields(self, depth: int = 0) -> T.StructType:
        fields = [self._field(depth)]
        while self._accept(","):
            fields.append(self._field(depth))
        return T.StructType(fields)


def _decimal(precision: int = 10, scale: int = 0) -> T.DecimalType:
    if not scale <= precision <= 38:
        raise invalid(
            "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
            f"decimal({precision},{scale}) needs a precision from its scale to 38.",
        )
    return T.DecimalType(precision, scale)


def parse_lone_type(text: str) -> T.DataType:
    reader = _Reader(text)
    type_ = reader.type()
    reader.end()
    return type_


def parse_type(text: str) -> T.DataType:
    """A type, or else a list of fields, which gives a struct."""
    try:
        return parse_lone_type(text)
    except ParseException:
        if len(text.split()) == 1 and ":" not in text:
            raise
    reader = _Reader(text)
    fields = reader.fields()
    reader.end()
    return fields


def parse_schema(text: str) -> T.StructType:
    """A struct type or a list of fields."""
    type_ = parse_type(text)
    if not isinstance(type_, T.StructType):
        raise invalid(
            "INVALID_SCHEMA.NON_STRUCT_TYPE", f"The schema '{text}' is not a struct or a list of fields."
        )
    return type_

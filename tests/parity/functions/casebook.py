"""Reads, runs and rewrites the files in cases/. They hold SQL expressions, each with Spark's answer:

    @ a int = 1, None, 7                         columns of the table `t`, in Python; short ones repeat
    @ b decimal(3,1) not null = "0.5", "0"       decimals, dates and timestamps (in UTC) are text
    @ set spark.sql.session.timeZone = Asia/Tokyo
    @ query = SELECT {} FROM t GROUP BY b ORDER BY b
    @ each = SELECT {} FROM t                    a query that takes one case at a time, such as a generator
    a / b
        (a / b): decimal(17,6) = 2.000000 | NULL | 14.000000
    ~ sin(a)                                     doubles are compared to 12 digits
    F.col("a") ** 2                              pyspark's own functions start with F.
    a DIV 0
        (a div 0): bigint = !DIVIDE_BY_ZERO | NULL | !DIVIDE_BY_ZERO
    soundex(a)
        soundex(a): string = '1' | NULL | '7'
        volley: !refused                         written by hand, where Volley differs on purpose

A run of @ lines starts a new table. Write the expressions, and record.py adds the answers.
"""

import datetime
import itertools
import math
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import Row
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

FOLDER = Path(__file__).parent / "cases"
INDENT = "    "
OWN_ANSWER = INDENT + "volley: "
EVERY_ROW = "SELECT {} FROM t"


@dataclass
class Case:
    line: str
    spark: str | None = None
    volley: str | None = None

    @property
    def sql(self):
        return self.line.removeprefix("~ ")

    def column(self):
        return eval(self.sql, {"F": F}) if self.sql.lstrip("(-~").startswith("F.") else F.expr(self.sql)


@dataclass
class Table:
    place: str
    columns: dict[str, list] = field(default_factory=dict)  # by their DDL
    settings: dict[str, str] = field(default_factory=dict)
    query: str = EVERY_ROW
    one_by_one: bool = False
    cases: list[Case] = field(default_factory=list)

    def declare(self, line):
        left, right = line.removeprefix("@ ").split(" = ", 1)
        if left in ("query", "each"):
            self.query, self.one_by_one = right, left == "each"
        elif left.startswith("set "):
            self.settings[left.removeprefix("set ")] = right
        else:
            self.columns[left] = eval(f"[{right}]", {"nan": math.nan, "inf": math.inf, "D": Decimal})


def read(path):
    """The tables of a file, and its lines, in which each case stands for itself and its answers."""
    tables, lines = [], []
    for number, line in enumerate(path.read_text().split("\n")[:-1], 1):
        if line.startswith(OWN_ANSWER):
            lines[-1].volley = line.removeprefix(OWN_ANSWER)
        elif line.startswith(INDENT):
            lines[-1].spark = line.removeprefix(INDENT)
        elif line and not line.startswith(("@ ", "#")):
            lines.append(Case(line))
            tables[-1].cases.append(lines[-1])
        else:
            if line.startswith("@ "):
                if not tables or tables[-1].cases:
                    tables.append(Table(f"{path.stem}:{number}"))
                tables[-1].declare(line)
            lines.append(line)
    return tables, lines


def write(path, lines):
    def spelled(line):
        if isinstance(line, str):
            return f"{line}\n"
        return f"{line.line}\n{INDENT}{line.spark}\n" + (
            f"{OWN_ANSWER}{line.volley}\n" if line.volley else ""
        )

    path.write_text("".join(map(spelled, lines)))


def all_tables():
    return [table for path in sorted(FOLDER.glob("*.txt")) for table in read(path)[0]]


def spell(value, rough=False):
    match value:
        case None:
            return "NULL"
        case float():
            return f"{value:.12g}" if rough else repr(value)
        case Decimal():
            return f"{value:f}"
        case str():
            return repr(value).replace(" | ", r" \x7c ")
        case bytes() | bytearray():
            return f"x'{value.hex()}'"
        case datetime.datetime():
            return value.isoformat()
        case Row():
            return f"({', '.join(spell(item, rough) for item in value)})"
        case list():
            return f"[{', '.join(spell(item, rough) for item in value)}]"
        case dict():  # classic Spark does not keep the order of a map's keys on the way to Python
            return f"{{{', '.join(sorted(f'{spell(k)}: {spell(v, rough)}' for k, v in value.items()))}}}"
    return str(value)


def condition(error):
    """Spark has not named all of its errors: those without a name are all `!error`."""
    if "Volley does not support" in str(error):
        return "!refused"
    if not isinstance(error, PySparkException) and type(error).__name__ != "Py4JJavaError":
        return f"!{error!r}"
    name = error.getCondition() if isinstance(error, PySparkException) else None
    return (
        "!error" if not name or name.startswith(("_LEGACY", "INTERNAL_ERROR")) else f"!{name.split('.')[0]}"
    )


def agree(expected, found):
    """Where Spark's error has no name, Volley's may have one."""
    return re.fullmatch(re.escape(expected).replace("!error", "!(error|[A-Z_0-9]+)"), found) is not None


def _array(values, type_):
    if any(isinstance(value, str) for value in values) and not pa.types.is_string(type_):
        naive = pa.timestamp("us") if pa.types.is_timestamp(type_) else type_
        return pa.array(values, pa.string()).cast(naive).cast(type_)
    return pa.array(values, type_)


class Runner:
    """Answers the cases of one table, in as few queries as their errors allow."""

    def __init__(self, spark, table):
        self.spark, self.table = spark, table
        self.schema = StructType.fromDDL(", ".join(table.columns or ["one int"]))
        columns = list(table.columns.values()) or [[1]]
        self.rows = tuple(range(max(map(len, columns))))
        arrow_schema = to_arrow_schema(self.schema)
        arrays = [
            _array(list(itertools.islice(itertools.cycle(values), len(self.rows))), type_)
            for values, type_ in zip(columns, arrow_schema.types, strict=True)
        ]
        self.data = pa.table(arrays, schema=arrow_schema)
        self.frames = {}

    def answers(self):
        cases = self.table.cases
        failing = [case for case in cases if re.search(r"(^|[=|] )!", case.volley or case.spark or "")]
        alone = cases if self.table.one_by_one else failing
        with self._settings():
            found = {id(case): self._alone(case) for case in alone}
            together = [case for case in cases if id(case) not in found]
            found.update(zip(map(id, together), self._together(together), strict=True))
        return [found[id(case)] for case in cases]

    @contextmanager
    def _settings(self):
        conf = self.spark.conf
        before = {key: conf.get(key) for key in self.table.settings}
        try:
            for key, value in self.table.settings.items():
                conf.set(key, value)
            yield
        finally:
            for key, value in before.items():
                conf.set(key, value)

    def _select(self, cases, rows):
        if rows not in self.frames:
            self.frames[rows] = self.spark.createDataFrame(self.data.take(list(rows)), self.schema)
        if self.table.query == EVERY_ROW:
            return self.frames[rows].select(*(case.column() for case in cases))
        self.frames[rows].createOrReplaceTempView("t")
        return self.spark.sql(self.table.query.replace("{}", ", ".join(case.sql for case in cases)))

    def _together(self, cases):
        if len(cases) < 2:
            return [self._alone(case) for case in cases]
        try:
            frame = self._select(cases, self.rows)
            rows = frame.collect()
            return [
                _answer([column], [spell(row[index], case.sql != case.line) for row in rows])
                for index, (case, column) in enumerate(zip(cases, frame.schema.fields, strict=True))
            ]
        except Exception:
            return self._together(cases[: len(cases) // 2]) + self._together(cases[len(cases) // 2 :])

    def _alone(self, case):
        try:
            columns = self._select([case], self.rows).schema.fields
        except Exception as error:
            return condition(error)
        recorded = (case.spark or "").rpartition(" = ")[2].split(" | ")
        failing = [row for row, value in zip(self.rows, recorded, strict=False) if value.startswith("!")]
        if self.table.query != EVERY_ROW or len(recorded) != len(self.rows) or not failing:
            return _answer(columns, self._values(case, self.rows))
        passing = tuple(row for row in self.rows if row not in failing)
        values = dict(zip(passing, self._values(case, passing), strict=False))
        values.update((row, self._values(case, (row,))[0]) for row in failing)
        return _answer(columns, [values[row] for row in sorted(values)])

    def _values(self, case, rows):
        try:
            found = self._select([case], rows).collect() if rows else []
            return [spell(row[0] if len(row) == 1 else row, case.sql != case.line) for row in found]
        except Exception as error:
            if len(rows) == 1 or self.table.query != EVERY_ROW:
                return [condition(error)]
            return [value for row in rows for value in self._values(case, (row,))]


def _answer(columns, values):
    heads = (
        f"{repr(column.name)[1:-1] if not column.name.isprintable() else column.name}: "
        f"{column.dataType.simpleString()}{'' if column.nullable else ' not null'}"
        for column in columns
    )
    return f"{', '.join(heads)} = {' | '.join(values)}".rstrip()


def difference(expected, found):
    """The first few parts of two answers that differ."""
    (expected_head, _, expected_rows), (found_head, _, found_rows) = (
        answer.rpartition(" = ") for answer in (str(expected), found)
    )
    rows = itertools.zip_longest(expected_rows.split(" | "), found_rows.split(" | "), fillvalue="nothing")
    parts = [
        ("column", (expected_head, found_head)),
        *((f"row {row}", pair) for row, pair in enumerate(rows)),
    ]
    return "".join(
        [f"\n  {place}: expected {a}, found {b}" for place, (a, b) in parts if not agree(a, b)][:3]
    )

"""What the cells of a CSV file mean to Spark: their values, and the type of a column."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from volley.errors import UnsupportedError
from volley.files import numerals
from volley.files.arrays import TEXT, literal
from volley.files.evaluation import Formula
from volley.files.settings import FileSettings, Options
from volley.files.times import DATE, INSTANT, Times
from volley.plan import types as spark_types
from volley.plan.functions.casts import cast


def check_type(field: pa.Field) -> None:
    kind = field.type
    if types.is_nested(kind) or types.is_large_binary(kind) or types.is_duration(kind):
        raise UnsupportedError(
            f"[UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE] CSV cannot hold the column {field.name} ({kind})"
        )


def _cast_to(settings: FileSettings, kind: pa.DataType) -> Formula:
    wanted = spark_types.from_arrow(kind)
    return Formula(
        settings, [TEXT], lambda context, columns: [cast(context, columns[0], wanted, trying=True)]
    )


class Cells:
    def __init__(self, options: Options, settings: FileSettings) -> None:
        self.null = options.text("nullValue", "")
        self._empty = options.text("emptyValue", "")
        self._words = {
            options.text("nanValue", "NaN"): "NaN",
            options.text("positiveInf", "Inf"): "Infinity",
            options.text("negativeInf", "-Inf"): "-Infinity",
        }
        self._prefers_date = options.flag("preferDate", True)
        self._times = Times(options, settings)
        of_dates, of_instants = self._times.patterns[DATE], self._times.patterns[INSTANT]
        self._dates_are_instants = not of_instants and re.fullmatch(r"(yyyy(-MM?(-dd?)?)?)?", of_dates or "")
        self._decimals: Callable[[pa.DataType], Formula] = cache(partial(_cast_to, settings))

    def present(self, cells: pa.Array, *, has_quotes: bool = True) -> pa.Array:
        """With null for each cell that stands for it. An empty one that had no quotes is null already."""
        if not (has_quotes or self.null):
            return cells
        if self._empty:
            cells = pc.if_else(pc.equal(cells, literal("")), literal(self._empty), cells)
        is_null = pc.equal(cells, literal(self.null))
        return numerals.only(cells, pc.invert(is_null)) if is_null.true_count else cells

    def values(self, cells: pa.Array, kind: pa.DataType) -> pa.Array:
        """Null where a cell is no such value."""
        if kind == TEXT:
            return cells
        if types.is_null(kind):
            return pa.nulls(len(cells))
        if types.is_boolean(kind):
            return numerals.booleans(cells)
        if types.is_integer(kind):
            return numerals.integers(cells, kind)
        if types.is_floating(kind):
            values = numerals.floats(cells, kind)
            if values.null_count == cells.null_count:
                return values
            for word, meaning in self._words.items():
                cells = pc.if_else(pc.equal(cells, literal(word)), literal(meaning), cells)
            return numerals.floats(cells, kind)
        if types.is_decimal(kind):
            if (values := numerals.plain_values(cells, kind)) is not None:
                return values
            cells = numerals.matching(pc.replace_substring(cells, ",", ""), numerals.DECIMAL)
            return self._decimals(kind)(cells)[0]
        return self._times.values(cells, kind)

    def widened(self, kind: pa.DataType, cells: pa.Array) -> pa.DataType:
        """The type of a column that was `kind` so far, and also has these cells."""
        if kind == TEXT or cells.null_count == len(cells):
            return kind
        cells = cells.drop_null()
        numbers = [pa.int32(), pa.int64(), pa.decimal128(38, 0), pa.float64()]
        moments = [pa.date32(), INSTANT] if self._prefers_date else [INSTANT]
        if types.is_null(kind):
            candidates = [*numbers, *moments, pa.bool_()]
        else:
            ladder = next(
                each for each in (numbers, moments, [pa.bool_()]) if kind.id in [t.id for t in each]
            )
            candidates = ladder[[each.id for each in ladder].index(kind.id) :]
            if types.is_date(kind) and not self._dates_are_instants:
                candidates = [kind]
        for candidate in candidates:
            if self._fit(cells[:16], candidate) and self._fit(cells, candidate):
                if types.is_decimal(candidate):
                    digits = pc.max(pc.binary_length(pc.ascii_ltrim(cells, "+-0"))).as_py()
                    return pa.decimal128(max(digits, getattr(kind, "precision", 20)), 0)
                return candidate
        return TEXT

    def _fit(self, cells: pa.Array, kind: pa.DataType) -> bool:
        shape = None
        if types.is_decimal(kind):
            return not numerals.matching(cells, r"^[+-]?0*[0-9]{1,38}$").null_count
        if types.is_temporal(kind) and not self._times.patterns[kind]:
            if types.is_date(kind) and numerals.plain_values(cells, kind) is not None:
                return True
            # A year alone is a number, and a time alone would take today's date.
            shape = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$" if types.is_date(kind) else r"^\s*[+-]?[0-9]{4,6}-"
        if shape and numerals.matching(cells, shape).null_count:
            return False
        return not self.values(cells, kind).null_count

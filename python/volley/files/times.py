"""Dates and timestamps in CSV and JSON, under the options that say how they are spelled."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

import pyarrow as pa

from volley.files.arrays import TEXT
from volley.files.evaluation import Formula
from volley.files.line_writer import ColumnStyle, is_atom
from volley.files.numerals import plain_values
from volley.files.settings import FileSettings, Options
from volley.plan import types as spark_types
from volley.plan.context import Context
from volley.plan.expressions import Column, Expr
from volley.plan.functions.casts import cast
from volley.plan.functions.datetime_patterns import parsed, writing_steps
from volley.plan.functions.datetime_zones import zone_database

DATE, INSTANT, WALL_TIME = pa.date32(), pa.timestamp("us", "UTC"), pa.timestamp("us")
_ISO_DATE = "yyyy-MM-dd"


class Times:
    def __init__(self, options: Options, settings: FileSettings) -> None:
        self._settings = replace(settings, time_zone=options.text("timeZone", settings.time_zone))
        self.patterns = {
            DATE: options.get("dateFormat"),
            INSTANT: options.get("timestampFormat"),
            WALL_TIME: options.get("timestampNTZFormat"),
        }
        self._formula: Callable[[pa.DataType], Formula] = cache(self._new_formula)

    def values(self, cells: pa.Array, kind: pa.DataType) -> pa.Array:
        """Null where a cell is no such value."""
        if not self.patterns[kind] and (values := plain_values(cells, kind, self.zone)) is not None:
            return values
        distinct = cells.dictionary_encode()  # they repeat, and are slow to parse
        if not len(distinct.dictionary):
            return pa.nulls(len(cells), kind)
        return self._formula(kind)(distinct.dictionary)[0].take(distinct.indices)

    def _new_formula(self, kind: pa.DataType) -> Formula:
        def build(context: Context, columns: list[Column]) -> list[Expr]:
            wanted = spark_types.from_arrow(kind)
            if pattern := self.patterns[kind]:
                moment = wanted if kind == INSTANT else spark_types.TIMESTAMP_NTZ
                return [cast(context, parsed(context, columns[0], pattern, moment, trying=True), wanted)]
            return [cast(context, columns[0], wanted, trying=True)]

        return Formula(self._settings, [TEXT], build)

    @property
    def zone(self) -> tuple[bytes, bytes]:
        return self._settings.time_zone.encode(), zone_database().encode()

    def styles(self, schema: pa.Schema, defaults: Mapping[pa.DataType, str]) -> tuple[ColumnStyle, ...]:
        """How to write each column, given the format's own patterns for timestamps."""
        styles = []
        for name, kind in zip(schema.names, schema.types, strict=True):
            pattern = (self.patterns[kind] or defaults.get(kind, _ISO_DATE)) if kind in self.patterns else ""
            is_iso_date = kind == DATE and pattern == _ISO_DATE
            styles.append(ColumnStyle(name.encode(), writing_steps(pattern), is_iso_date, not is_atom(kind)))
        return tuple(styles)

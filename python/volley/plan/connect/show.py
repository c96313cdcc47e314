"""The tables that show() prints and notebooks display, laid out as Spark lays them out."""

import html
import re
from typing import Any

import pyarrow as pa
from pyspark.sql import types as T

from volley.plan.connect.reader import Reader, relation
from volley.plan.frame import Frame
from volley.plan.functions.casts import shown
from volley.plan.functions.literals import TRUE
from volley.plan.relations.arrange import limit
from volley.plan.relations.select import select_items
from volley.plan.relations.sources import local
from volley.plan.resolve import Item

_ESCAPES = str.maketrans(
    {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f", "\b": r"\b", "\v": r"\v", "\a": r"\a"}
)
# What Spark counts as two cells wide, and what Java counts as two characters.
_WIDE = re.compile(
    "[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6"
    "\U00010000-\U0010ffff]"
)

Rows = list[list[str]]


def _width(text: str) -> int:
    return len(text) + len(_WIDE.findall(text))


def _cells(reader: Reader, node: Any) -> tuple[Rows, str]:
    """The header and the rows, and a footer if there are more."""
    count, truncate = max(node.num_rows, 0), node.truncate
    frame = limit(reader.relation(node.input), count + 1)
    texts = select_items(
        frame, [Item(shown(reader.context, column)) for column in frame.columns] or [Item(TRUE)]
    )
    rows = reader.context.collect(texts)

    def cut(text: str) -> str:
        text = text.translate(_ESCAPES)
        if truncate <= 0 or len(text) <= truncate:
            return text
        return text[:truncate] if truncate < 4 else text[: truncate - 3] + "..."

    header = [column.name.translate(_ESCAPES) for column in frame.columns]
    footer = f"only showing top {count} row{'' if count == 1 else 's'}" if len(rows) > count else ""
    return [header, *([cut(text) for text in row[: len(header)]] for row in rows[:count])], footer


def _padded(text: str, width: int, *, left: bool = False) -> str:
    padding = " " * (width - _width(text))
    return padding + text if left else text + padding


def _horizontal(rows: Rows, *, align_right: bool) -> str:
    widths = [max(3, *map(_width, column)) for column in zip(*rows, strict=True)]
    rule = f"+{'+'.join('-' * width for width in widths)}+"

    def line(row: list[str]) -> str:
        cells = (_padded(text, width, left=align_right) for text, width in zip(row, widths, strict=True))
        return f"|{'|'.join(cells)}|"

    header, *body = map(line, rows)
    return "\n".join([rule, header, rule, *body, rule, ""])


def _vertical(rows: Rows) -> str:
    header, *body = rows
    if not body:
        return "(0 rows)"
    name_width = max([3, *map(_width, header)])
    value_width = max([3, *(_width(text) for row in body for text in row)])
    lines = []
    for number, row in enumerate(body):
        lines.append(f"-RECORD {number}".ljust(name_width + value_width + 5, "-"))
        lines += (
            f" {_padded(name, name_width)} | {_padded(text, value_width)} "
            for name, text in zip(header, row, strict=True)
        )
    return "\n".join([*lines, ""])


def _one_text(name: str, text: str) -> Frame:
    return local(pa.table({name: [text]}), T.StructType([T.StructField(name, T.StringType(), False)]))


@relation("show_string")
def _show_string(reader: Reader, node: Any) -> Frame:
    rows, footer = _cells(reader, node)
    table = _vertical(rows) if node.vertical else _horizontal(rows, align_right=node.truncate > 0)
    return _one_text("show_string", table + footer)


@relation("html_string")
def _html_string(reader: Reader, node: Any) -> Frame:
    rows, footer = _cells(reader, node)
    lines = [
        f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in row)}</tr>\n"
        for tag, row in zip(["th"] + ["td"] * (len(rows) - 1), rows, strict=True)
    ]
    return _one_text(
        "html_string", f"<table border='1'>\n{''.join(lines)}</table>\n" + (footer and footer + "\n")
    )

"""Spark's names for the types that a score can have, read with no Spark at hand."""

from __future__ import annotations

import re

import pyarrow as pa

from volley.errors import UnsupportedError

_ATOMS = {
    "double": pa.float64(),
    "float": pa.float32(),
    "boolean": pa.bool_(),
    "string": pa.large_string(),
    **dict.fromkeys(("int", "integer"), pa.int32()),
    **dict.fromkeys(("long", "bigint"), pa.int64()),
}


def parse_result_type(text: str) -> pa.DataType:
    text = text.strip()
    if atom := _ATOMS.get(text.lower()):
        return atom
    if items := re.fullmatch(r"(?i)array<(.*)>", text):
        return pa.large_list(parse_result_type(items[1]))
    struct = re.fullmatch(r"(?i)struct<(.*)>", text)
    fields = [
        re.fullmatch(r"\s*`?(\w+)`?[\s:]+(\S+)\s*", each)
        for each in (struct[1] if struct else text).split(",")
    ]
    if not all(fields):
        raise UnsupportedError(
            f"a result type is {', '.join(_ATOMS)}, or an array or struct of those, not {text!r}"
        )
    return pa.struct([(field[1], parse_result_type(field[2])) for field in fields if field])

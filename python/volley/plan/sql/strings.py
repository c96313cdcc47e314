"""The values of Spark's quoted strings and names."""

import re

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[01][0-7]{2}|.)|(''|\"\")", re.DOTALL)
# \% and \_ keep their backslash, for LIKE.
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}


def string_value(source: str) -> str:
    """`source` is a literal as it was written, with its quotes."""
    if source[0] in "rR":
        return source[2:-1]

    def replace(match: re.Match[str]) -> str:
        escape, doubled = match.groups()
        if doubled:
            return source[0] if doubled[0] == source[0] else doubled
        if len(escape) == 1:
            return _ESCAPED.get(escape, escape)
        return chr(int(escape[1:], 16) if escape[0] in "uU" else int(escape, 8))

    # Two \u escapes may be the halves of one character.
    return _ESCAPE.sub(replace, source[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def name_value(source: str) -> str:
    return source[1:-1].replace("``", "`") if source.startswith("`") else source

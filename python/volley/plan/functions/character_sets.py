"""Sets of characters, and those that Java's regular expressions have names for."""

import itertools
import sys
import unicodedata
from collections.abc import Iterable
from functools import cache

# Sorted code points: each pair starts a run of members and ends it, exclusively.
Characters = tuple[tuple[int, int], ...]

_END = sys.maxunicode + 1
_SURROGATES = ((0xD800, 0xE000),)


def union(runs: Iterable[tuple[int, int]]) -> Characters:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(runs):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif start < end:
            merged.append((start, end))
    return tuple(merged)


def complement(characters: Characters) -> Characters:
    edges = [0, *itertools.chain(*characters), _END]
    return union(zip(edges[::2], edges[1::2], strict=True))


def intersection(left: Characters, right: Characters) -> Characters:
    return complement(union(complement(left) + complement(right)))


def between(ends: str) -> Characters:
    """`ends` holds the first and the last character of each run."""
    return union((ord(first), ord(last) + 1) for first, last in zip(ends[::2], ends[1::2], strict=True))


def in_either_case(characters: Characters) -> Characters:
    """Java ignores the case of ASCII letters only."""
    letters = intersection(characters, between("AZaz"))
    return union([*characters, *((start ^ 0x20, ((end - 1) ^ 0x20) + 1) for start, end in letters)])


ANY = complement(())
LINE_ENDS = between("\n\n\r\r\x85\x85\u2028\u2029")
BY_ESCAPE = {
    "d": between("09"),
    "s": between("\t\r  "),
    "w": between("09AZ__az"),
    "h": between("\t\t  \xa0\xa0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000"),
    "v": between("\n\r\x85\x85\u2028\u2029"),
}
_POSIX = {
    "Lower": "az", "Upper": "AZ", "ASCII": "\0\x7f", "Alpha": "AZaz", "Digit": "09", "Alnum": "09AZaz",
    "Punct": "!/:@[`{~", "Graph": "!~", "Print": " ~", "Blank": "\t\t  ", "Cntrl": "\0\x1f\x7f\x7f",
    "XDigit": "09AFaf", "Space": "\t\r  ",
}  # fmt: skip


@cache
def _categories() -> list[tuple[str, int, int]]:
    runs, start = [], 0
    for category, members in itertools.groupby(map(unicodedata.category, map(chr, range(_END)))):
        end = start + len(list(members))
        runs.append((category, start, end))
        start = end
    return runs


def of_property(name: str) -> Characters:
    """A POSIX class or a general category of Unicode. Any other name has no members."""
    if name in _POSIX:
        return between(_POSIX[name])
    name = name.removeprefix("Is")
    return union((start, end) for category, start, end in _categories() if name in (category, category[0]))


def spelled(characters: Characters) -> str:
    """In the syntax that PCRE2 and RE2 share."""

    def one(code: int) -> str:
        return chr(code) if code > 0x7F or chr(code).isalnum() else rf"\x{code:02x}"

    characters = intersection(characters, complement(_SURROGATES))
    if not characters:
        return f"[^{one(0)}-{one(_END - 1)}]"
    runs = [one(start) if end == start + 1 else f"{one(start)}-{one(end - 1)}" for start, end in characters]
    return f"[{''.join(runs)}]"

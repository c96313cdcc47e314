"""Java's regular expressions, rewritten for PCRE2 and, where it finds the same matches, for RE2."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from volley.errors import DataError, UnsupportedError
from volley.plan.functions import character_sets as sets
from volley.plan.functions.character_sets import Characters

LINE_END = sets.spelled(sets.LINE_ENDS)
_NOT_INSIDE_CRLF = r"(?!(?<=\r)\n)"
_AT_LAST_LINE_END = rf"{_NOT_INSIDE_CRLF}(?=(?:\r\n|{LINE_END})?\z)"
_WORD = r"[\p{L}\p{Nd}\p{Mn}_]"
_AT_WORD_EDGE = f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))"
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_LARGEST_FOR_RE2 = 1000  # it writes repetitions out, and refuses more
_LAST_CALLOUT = 254


@dataclass(frozen=True)
class _Piece:
    pcre: str
    re2: str | None
    may_be_empty: bool = False
    size: int = 1
    tries_empty_early: bool = False  # before some way to match more, or on a test that may fail further on


@dataclass(frozen=True)
class Translation:
    pcre: str
    re2: str | None
    n_groups: int
    may_be_empty: bool
    has_start_anchor: bool
    has_end_anchor: bool  # then `re2` holds only for text that does not end in a line break


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.original = pattern
        self.pattern = re.sub(r"\\Q(.*?)(?:\\E|\Z)|\\.", self._unquoted, pattern, flags=re.DOTALL)
        self.at = self.n_groups = 0
        self.flags: set[str] = set()
        self.names: dict[str, int] = {}
        self.has_start_anchor = self.has_end_anchor = False

    @staticmethod
    def _unquoted(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else "".join(rf"\x{{{ord(c):x}}}" for c in match[1])

    def take(self, expected: str) -> re.Match[str] | None:
        match = re.compile(expected, re.DOTALL).match(self.pattern, self.at)
        if match:
            self.at = match.end()
        return match

    def need(self, expected: str) -> re.Match[str]:
        if match := self.take(expected):
            return match
        raise self.malformed()

    def malformed(self) -> Exception:
        return DataError(f"[INVALID_PARAMETER_VALUE.PATTERN] '{self.original}' is no regular expression.")

    def unsupported(self, what: str) -> Exception:
        return UnsupportedError(
            f"Volley does not support {what} in the regular expression '{self.original}'."
        )

    def alternatives(self) -> _Piece:
        branches = [self.sequence()]
        while self.take(r"\|"):
            branches.append(self.sequence())
        either = _joined("|", branches, any(branch.may_be_empty for branch in branches))
        early = either.tries_empty_early or any(branch.may_be_empty for branch in branches[:-1])
        return replace(either, tries_empty_early=early)

    def sequence(self) -> _Piece:
        pieces = []
        while not self.take(r"(?=[|)])|\Z"):
            pieces.append(self.repeated(self.atom()))
        return _joined("", pieces, all(piece.may_be_empty for piece in pieces))

    def repeated(self, atom: _Piece) -> _Piece:
        match = self.take(r"(?:([*+?])|\{([0-9]+)(?:,([0-9]*))?\})([?+]?)")
        if not match:
            return atom
        sign, least, most, manner = match.groups()
        if most and int(most) < int(least):
            raise self.malformed()
        count = max(int(most or least or 1), 1)
        if count > 1 and atom.tries_empty_early:  # Java stops counting at an empty match, and PCRE2 goes on
            raise self.unsupported("a counted repeat of a group that prefers to match nothing")
        optional = sign != "+" if sign else int(least) == 0
        # The engines disagree on possessive repeats, and on how an empty match ends a loop.
        plain = atom.re2 is not None and manner != "+" and not atom.may_be_empty
        return _Piece(
            # PCRE2 writes out each repetition of a group, but not of a set.
            (atom.pcre if atom.pcre.startswith("[") else f"(?:{atom.pcre})") + match[0],
            f"(?:{atom.re2}){match[0]}" if plain else None,
            atom.may_be_empty or optional,
            atom.size * count,
            atom.tries_empty_early or (optional and manner == "?"),
        )

    def atom(self) -> _Piece:
        if self.take(r"\("):
            return self.group()
        if anchor := self.take(r"[$^]|\\[AZzbB]"):
            return replace(self.anchor(anchor[0]), tries_empty_early=anchor[0] in (r"\b", r"\B"))
        if self.take(r"\\R"):
            return _Piece(rf"(?:\r\n|{sets.spelled(sets.BY_ESCAPE['v'])})", None)
        if reference := self.take(r"\\(?:k<(\w+)>|([1-9]))"):
            return self.reference(reference[1], int(reference[2] or 0))
        if self.take(r"[*+?{]"):
            raise self.malformed()
        if self.take(r"\."):
            characters = sets.ANY if "s" in self.flags else sets.complement(sets.LINE_ENDS)
        else:
            characters = self.bracketed() if self.take(r"\[") else self.named() or self.run(ranges=False)
        text = sets.spelled(characters)
        return _Piece(text, text, size=len(characters))

    def anchor(self, sign: str) -> _Piece:
        if sign in (r"\b", r"\B"):
            return _Piece(_AT_WORD_EDGE if sign == r"\b" else f"(?!{_AT_WORD_EDGE})", None, True)
        if sign == "^" and "m" in self.flags:
            return _Piece(rf"(?:\A|(?<={LINE_END})){_NOT_INSIDE_CRLF}(?!\z)", None, True)
        if sign == "$" and "m" in self.flags:
            return _Piece(rf"{_NOT_INSIDE_CRLF}(?={LINE_END}|\z)", None, True)
        if sign in ("^", r"\A"):
            self.has_start_anchor = True
            return _Piece(r"\A", "^", True)
        self.has_end_anchor = True
        return _Piece(sign if sign == r"\z" else _AT_LAST_LINE_END, "$", True)

    def reference(self, name: str | None, number: int) -> _Piece:
        while not name and (digit := self.pattern[self.at : self.at + 1]).isdecimal():
            if number * 10 + int(digit) > self.n_groups:
                break
            number, self.at = number * 10 + int(digit), self.at + 1
        if name and name not in self.names:
            raise self.malformed()
        number = self.names[name] if name else number
        if "i" not in self.flags:
            return _Piece(rf"\g{{{number}}}", None, True)
        if number > _LAST_CALLOUT:
            raise self.unsupported("so many groups")
        return _Piece(rf"(?i:\g{{{number}}})(?C{number})", None, True)  # matcher.c checks the case

    def group(self) -> _Piece:
        outer_flags = self.flags
        pcre = re2 = "(?:"
        if look := self.take(r"\?(?:<?[=!]|>)"):
            pcre, re2 = f"({look[0]}", ""
        elif switches := self.take(r"\?([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])"):
            if other := set(switches[1]) - set("ims"):
                raise self.unsupported(f"the flag {min(other)}")
            self.flags = (self.flags | set(switches[1])) - set(switches[2] or "")
            if switches[3] == ")":
                return _Piece("", "", True)
        else:
            name = self.take(r"\?<([a-zA-Z][a-zA-Z0-9]*)>")
            pcre, re2 = f"(?<{name[1]}>" if name else "(", "("
            self.n_groups += 1
            if name and self.names.setdefault(name[1], self.n_groups) != self.n_groups:
                raise self.malformed()
        body = self.alternatives()
        self.need(r"\)")
        self.flags = outer_flags
        plain = f"{re2}{body.re2})" if re2 and body.re2 is not None else None
        return _Piece(
            f"{pcre}{body.pcre})",
            plain,
            body.may_be_empty or bool(look),
            body.size,
            body.tries_empty_early or (look is not None and look[0] != "?>"),
        )

    def bracketed(self) -> Characters:
        negated = self.take(r"\^")
        result = sets.ANY
        members = self.member()
        while not self.take(r"\]"):
            if self.take("&&"):
                if self.take(r"[&\]]"):
                    raise self.unsupported("an intersection with nothing")
                result, members = sets.intersection(result, members), ()
            members = sets.union(members + self.member())
        result = sets.intersection(result, members)
        return sets.complement(result) if negated else result

    def member(self) -> Characters:
        return self.bracketed() if self.take(r"\[") else self.named() or self.run(ranges=True)

    def named(self) -> Characters:
        match = self.take(r"\\(?:([dswhvDSWHV])|([pP])(?:\{([^}]*)\}|(.)))")
        if not match:
            return ()
        letter, name = match[1] or match[2], match[3] or match[4] or ""
        characters = sets.BY_ESCAPE[letter.lower()] if match[1] else sets.of_property(name)
        if not characters or ("i" in self.flags and name.removeprefix("Is") in ("Lu", "Ll", "Lt")):
            raise self.unsupported(f"the property {name}")
        characters = self.cased(characters)
        return sets.complement(characters) if letter.isupper() else characters

    def run(self, *, ranges: bool) -> Characters:
        first = last = self.character()
        if ranges and self.take(r"-(?![\[\]])"):
            last = self.character()
        if last < first:
            raise self.malformed()
        return self.cased(sets.between(first + last))

    def cased(self, characters: Characters) -> Characters:
        return sets.in_either_case(characters) if "i" in self.flags else characters

    def character(self) -> str:
        if pair := self.take(r"(?i:\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2}))"):
            return bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be")
        if code := self.take(
            r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|x\{0*((?:10|[0-9a-fA-F])?[0-9a-fA-F]{1,4})\})"
        ):
            return chr(int(code[1] or code[2] or code[3], 16))
        if octal := self.take(r"\\0([0-3][0-7]{2}|[0-7]{1,2})"):
            return chr(int(octal[1], 8))
        if control := self.take(r"\\(?:c(.)|([tnrfae]))"):
            return chr(ord(control[1]) ^ 0x40) if control[1] else _CONTROLS[control[2]]
        if other := self.take(r"\\[GXN]"):
            raise self.unsupported(other[0])
        return self.need(r"\\[^a-zA-Z0-9]|[^\\]")[0][-1]


def _joined(separator: str, pieces: list[_Piece], may_be_empty: bool) -> _Piece:
    plain = [piece.re2 for piece in pieces if piece.re2 is not None]
    return _Piece(
        separator.join(piece.pcre for piece in pieces),
        separator.join(plain) if len(plain) == len(pieces) else None,
        may_be_empty,
        sum(piece.size for piece in pieces),
        may_be_empty and any(piece.tries_empty_early for piece in pieces),
    )


@lru_cache(maxsize=512)
def translate(pattern: str) -> Translation:
    parser = _Parser(pattern)
    try:
        whole = parser.alternatives()
        parser.need(r"\Z")
    except RecursionError:
        raise parser.unsupported("so much nesting") from None
    re2 = whole.re2 if whole.size <= _LARGEST_FOR_RE2 else None
    anchors = parser.has_start_anchor, parser.has_end_anchor
    return Translation(whole.pcre, re2, parser.n_groups, whole.may_be_empty, *anchors)


@lru_cache(maxsize=4096)  # so that C, which calls this for each row, seldom enters Python
def for_pcre(pattern: str) -> str:
    return translate(pattern).pcre

"""sqlglot's Spark dialect, cut down to a parser: it must not rename, rewrite or forgive anything."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ParseError, TokenError
from sqlglot.parsers.spark import SparkParser
from sqlglot.tokenizer_core import Token, TokenType

from volley.plan.errors import refused, unparsable
from volley.plan.sql.strings import string_value
from volley.plan.sql.types import DAY_TIME_FIELDS, YEAR_MONTH_FIELDS

Item = TypeVar("Item")

# Every other word is a plain name, so another dialect's syntax is an error and `format` can be a column.
_KEYWORDS = """
    /*+, ==, ::, ||, >=, <=, <>, !=, <=>, ->, =>, ALL, AND, ANTI, ANY, AS, ASC, BETWEEN, CASE, CLUSTER BY,
    CROSS, CUBE, DESC, DISTINCT, DISTRIBUTE BY, DIV, ELSE, END, ESCAPE, EXCEPT, EXISTS, FALSE, FILTER, FOR,
    FROM, FULL, GROUP BY, GROUPING SETS, HAVING, ILIKE, IN, INNER, INTERSECT, IS, JOIN, LATERAL, LEFT, LIKE,
    LIMIT, MINUS, NATURAL, NOT, NULL, OFFSET, ON, OR, ORDER BY, OUTER, OVER, PARTITION BY, PERCENT, PIVOT,
    QUALIFY, RANGE, RECURSIVE, REGEXP, RIGHT, RLIKE, ROLLUP, ROWS, SELECT, SEMI, SOME, SORT BY, TABLE,
    TABLESAMPLE, THEN, TRUE, UNION, UNPIVOT, USING, VALUES, VIEW, WHEN, WHERE, WINDOW, WITH
"""
NUMBER = re.compile(r"(-?\d+\.?\d*(?:e[+-]?\d+)?)(l|s|y|d|f|bd)?", re.IGNORECASE | re.ASCII)
INTERVAL_UNITS = (*YEAR_MONTH_FIELDS, "week", *DAY_TIME_FIELDS, "millisecond", "microsecond")
_UNIT_WORDS = {unit.upper() + plural for unit in INTERVAL_UNITS for plural in ("", "S")}
_TYPED_LITERALS = ("DATE", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ", "TIME")
_BITWISE_LEVELS = (TokenType.PIPE, TokenType.CARET, TokenType.AMP)  # from the loosest
_NAMED_WINDOW = ([TokenType.VAR, TokenType.ALIAS], [TokenType.IDENTIFIER, TokenType.ALIAS])
_NESTING = {TokenType.L_PAREN: 1, TokenType.LT: 1, TokenType.R_PAREN: -1, TokenType.GT: -1}


class TypedLiteral(exp.Expression):
    arg_types = {"this": True, "kind": True}  # noqa: RUF012


def _call(name: str, *args: exp.Expr | None) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=[arg for arg in args if arg])


class Parser(SparkParser):
    ADD_JOIN_ON_TRUE = False
    SUPPORTS_TABLE_QUERY = True
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    NO_PAREN_FUNCTIONS: ClassVar[dict[Any, Any]] = {}
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {"CASE": lambda self: self._parse_case()}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        "CAST": lambda self: self._cast(exp.Cast),
        "TRY_CAST": lambda self: self._cast(exp.TryCast),
        "EXTRACT": lambda self: self._extract(),
        "OVERLAY": lambda self: self._worded("overlay", "PLACING", "FROM", "FOR"),
        "POSITION": lambda self: self._worded("position", "IN"),
        "SUBSTR": lambda self: self._worded("substr", "FROM", "FOR"),
        "SUBSTRING": lambda self: self._worded("substring", "FROM", "FOR"),
        "TRIM": lambda self: self._trim(),
    }
    COLUMN_OPERATORS: ClassVar[dict[Any, Any]] = {
        TokenType.DOT: None,
        TokenType.DCOLON: lambda self, this, to: exp.Cast(this=this, to=to),
    }
    TERM: ClassVar[dict[Any, Any]] = {
        TokenType.DASH: exp.Sub,
        TokenType.PLUS: exp.Add,
        TokenType.DPIPE: exp.DPipe,
    }
    UNARY_PARSERS: ClassVar[dict[Any, Any]] = {
        **SparkParser.UNARY_PARSERS,
        TokenType.PLUS: lambda self: self.expression(exp.Pos(this=self._parse_unary())),
    }
    PLACEHOLDER_PARSERS: ClassVar[dict[Any, Any]] = {
        TokenType.PLACEHOLDER: lambda self: exp.Placeholder(this=self._prev.text),
        TokenType.COLON: lambda self: self._advance_any() and exp.Placeholder(this=self._prev.text),
    }

    def required(self, item: Item | None) -> Item:
        if not item:
            self.raise_error("Unexpected text")
        assert item
        return item

    def _parse_csv(
        self, parse_method: Callable[[], Item | None], sep: TokenType = TokenType.COMMA
    ) -> list[Item]:
        first = parse_method()
        items = [] if first is None else [first]
        while items and self._match(sep):
            items.append(self.required(parse_method()))
        return items

    def _parse_bitwise(self, level: int = 0) -> exp.Expr | None:
        if level == len(_BITWISE_LEVELS):
            return self._shifts()
        this = self._parse_bitwise(level + 1)
        while this and self._match(_BITWISE_LEVELS[level]):
            this = _call(self._prev.text, this, self.required(self._parse_bitwise(level + 1)))
        return this

    def _shifts(self) -> exp.Expr | None:
        this = self._parse_term()
        while this:
            shift = next((s for s in (">>>", ">>", "<<") if self._match_text_seq(*s)), None)
            if not shift:
                break
            this = _call(shift, this, self.required(self._parse_term()))
        return this

    def _parse_type(
        self, parse_interval: bool = True, fallback_to_identifier: bool = False
    ) -> exp.Expr | None:
        word = self._curr.text.upper() if self._curr.token_type == TokenType.VAR else ""
        if word == "INTERVAL" and (interval := self._interval()):
            return self._parse_column_ops(interval)
        if word in _TYPED_LITERALS and self._next.token_type == TokenType.STRING:
            self._advance(2)
            return self._parse_column_ops(TypedLiteral(this=self._prev.text, kind=word))
        return self._parse_atom() or self._parse_column()

    def _interval(self) -> exp.Expr | None:
        """Keeps the words of the interval, for the reader of literals."""
        start = self._index
        self._advance()
        words: list[str] = []
        while True:
            before = self._index
            sign = self._prev.text if self._match_set((TokenType.PLUS, TokenType.DASH)) else ""
            if not self._match_set((TokenType.NUMBER, TokenType.STRING)):
                break
            value = self._prev
            if not self._match_texts(_UNIT_WORDS):
                if not words and not sign and value.token_type == TokenType.STRING:
                    return TypedLiteral(
                        this=re.sub(r"(?i)^\s*interval\b", "", value.text).split(), kind="INTERVAL"
                    )
                break
            words += [sign + value.text.strip(), self._prev.text]
            if self._match_text_seq("TO"):
                self.required(self._match_texts(_UNIT_WORDS))
                words += ["to", self._prev.text]
        self._retreat(before if words else start)
        return TypedLiteral(this=words, kind="INTERVAL") if words else None

    def type_text(self) -> str:
        """The source of the type that starts here, for the one reader of types."""
        first = self.required(self._advance_any())
        while first.text.upper() == "INTERVAL" and self._match_texts((*_UNIT_WORDS, "TO")):
            pass
        self._match_text_seq("WITHOUT", "TIME", "ZONE")
        is_nested = first.text.upper() in ("ARRAY", "MAP", "STRUCT")
        if self._curr.token_type == (TokenType.LT if is_nested else TokenType.L_PAREN):
            self.bracketed_text()
        return self.sql[first.start : self._prev.end + 1]

    def bracketed_text(self) -> str:
        """The source from the bracket here to its mate."""
        first, depth = self._curr, 0
        while depth := depth + _NESTING.get(self.required(self._curr).token_type, 0):
            self._advance()
        self._advance()
        return self.sql[first.start : self._prev.end + 1]

    def _parse_dcolon(self) -> exp.Expr | None:
        return exp.Var(this=self.type_text())

    def _cast(self, kind: type[exp.Cast]) -> exp.Expr:
        value = self.required(self._parse_disjunction())
        self.required(self._match(TokenType.ALIAS))
        return self._closed(kind(this=value, to=self._parse_dcolon()))

    def _closed(self, call: exp.Expr) -> exp.Expr:
        self.required(self._match(TokenType.R_PAREN, advance=False))
        return call

    def _extract(self) -> exp.Expr:
        field = exp.Literal.string(self.required(self._advance_any()).text)
        self.required(self._match_set((TokenType.FROM, TokenType.COMMA)))
        return self._closed(_call("extract", field, self._parse_disjunction()))

    def _worded(self, name: str, *words: str) -> exp.Expr:
        """A function whose arguments may be parted by words instead of commas."""
        args = self._parse_csv(self._parse_bitwise)
        for word in words:
            if not self._match_text_seq(word):
                break
            args.append(self.required(self._parse_bitwise()))
            name = "locate" if word == "IN" else name
        return self._closed(_call(name, *args))

    def _trim(self) -> exp.Expr:
        sides = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}
        has_side = self._next.token_type not in (TokenType.R_PAREN, TokenType.COMMA) and self._match_texts(
            sides
        )
        name = sides[self._prev.text.upper()] if has_side else "trim"
        args = self._parse_csv(self._parse_disjunction)
        if self._match(TokenType.FROM):
            args.append(self.required(self._parse_bitwise()))
        return self._closed(_call(name, *args))

    def _parse_is(self, this: exp.Expr | None) -> exp.Expr | None:
        negate = self._match(TokenType.NOT)
        if self._match_text_seq("DISTINCT", "FROM"):
            negate, other = not negate, self.required(self._parse_bitwise())
        elif self._match_texts(("NULL", "UNKNOWN")):
            return _call("isnotnull" if negate else "isnull", this)
        else:
            self.required(self._match_set((TokenType.TRUE, TokenType.FALSE)))
            other = exp.Boolean(this=self._prev.token_type == TokenType.TRUE)
        same = _call("<=>", this, other)
        return exp.Not(this=same) if negate else same

    def _parse_bracket(self, this: exp.Expr | None = None) -> exp.Expr | None:
        while this and self._match(TokenType.L_BRACKET):
            this = exp.Bracket(this=this, expressions=[self.required(self._parse_disjunction())])
            self.required(self._match(TokenType.R_BRACKET))
        self.required(self._curr.token_type != TokenType.L_BRACE)
        return this

    def _parse_cluster(self) -> exp.Cluster:
        return self.required(self._parse_sort(exp.Cluster, TokenType.CLUSTER_BY))

    def _replace_lambda(self, node: exp.Expr | None, expressions: list[exp.Expr]) -> exp.Expr | None:
        return node

    def _parse_statement(self) -> exp.Expr | None:
        """Only queries: other statements have a parser of their own."""
        query = self._parse_select(nested=True, parse_subquery_alias=False)
        return self._parse_query_modifiers(self._parse_set_operations(query))

    def _pivot_column_names(self, aggregations: list[exp.Expr]) -> list[str]:
        return []

    def _pivot_column_value_name(self, *args: Any, **kwargs: Any) -> str:
        return ""

    @contextmanager
    def reading(self, text: str) -> Iterator[None]:
        """All of `text` must be parsed within the block."""
        try:
            self.reset()
            self.sql = text
            self._chunks = [_tokens(text)]
            self._advance_chunk()
            yield
            while self._match(TokenType.SEMICOLON):
                pass
            self.required(not self._curr)
        except TokenError as error:
            raise unparsable(f"Syntax error: an unclosed quote or comment in: {text}") from error
        except ParseError as error:
            at = error.errors[0]
            near = f"'{at['highlight']}'" if self._curr else "end of input"
            raise unparsable(f"Syntax error at or near {near}, line {at['line']}, in: {text}") from None
        except RecursionError:
            raise refused("SQL that is nested this deeply") from None

    def named_expression(self) -> exp.Expr:
        return self.required(self._parse_expression())

    def query(self) -> exp.Expr:
        return self.required(self._parse_statement())


class VolleySpark(Spark):
    DPIPE_IS_STRING_CONCAT = False  # it is read as a term, which is how tightly Spark binds it
    SAFE_DIVISION = False

    class Tokenizer(Spark.Tokenizer):
        KEYWORDS: ClassVar[dict[str, TokenType]] = {
            word: Spark.Tokenizer.KEYWORDS[word] for word in re.split(r",\s+", _KEYWORDS.strip())
        }
        NUMERIC_LITERALS: ClassVar[dict[str, str]] = {}

    Parser = Parser


DIALECT = VolleySpark()


def _tokens(text: str) -> list[Token]:
    """Strings get Spark's values and join up, numbers keep their suffix, and each ? is numbered."""
    tokens: list[Token] = []
    positions = itertools.count()
    for token in DIALECT.tokenize(text):
        if token.token_type in (TokenType.STRING, TokenType.RAW_STRING):
            token.token_type, token.text = TokenType.STRING, string_value(text[token.start : token.end + 1])
            if tokens and (last := tokens[-1]).token_type == TokenType.STRING:
                doubled = token.start == last.end + 1 and text[last.end] == text[token.start]
                last.text += (text[last.end] if doubled else "") + token.text
                last.end = token.end
                continue
        elif token.token_type == TokenType.VAR and NUMBER.fullmatch(token.text):
            token.token_type = TokenType.NUMBER
        elif token.token_type == TokenType.PLACEHOLDER:
            token.text = f"?{next(positions)}"
        tokens.append(token)
    for at, token in enumerate(tokens):
        # Unless it begins WINDOW w AS, this word is the function, or the column that the function makes.
        if (
            token.token_type == TokenType.WINDOW
            and [t.token_type for t in tokens[at + 1 : at + 3]] not in _NAMED_WINDOW
        ):
            token.token_type = TokenType.VAR
    return tokens


def parts(node: exp.Expr, names: str) -> list[Any]:
    """The arguments of `node` that `names` lists. Any other that it has is refused."""
    wanted = names.split()
    for name, value in node.args.items():
        if value and name not in wanted:
            raise refused(f"{name.strip('_').replace('_', ' ').upper()} in {described(node)}")
    return [node.args.get(name) for name in wanted]


def described(node: exp.Expr) -> str:
    return "the SQL syntax " + re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(node).__name__).upper()

"""The statements that are not queries. A name is a tuple of its parts."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from pyspark.sql.types import StructType
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from volley.plan.errors import refused
from volley.plan.sql.dialect import DIALECT, Parser
from volley.plan.sql.strings import name_value
from volley.plan.sql.types import parse_schema

Name = tuple[str, ...]


@dataclass(frozen=True)
class Files:
    format: str
    options: dict[str, str]
    schema: StructType | None = None


@dataclass(frozen=True)
class CreateView:
    name: Name
    source: exp.Expr | Files
    replace: bool = False
    is_global: bool = False
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class CreateTable:
    name: Name
    source: exp.Expr | StructType
    replace: bool
    if_absent: bool
    format: str | None
    partition_by: tuple[str, ...]
    options: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Insert:
    name: Name
    query: exp.Expr
    overwrite: bool
    columns: tuple[str, ...]
    by_name: bool


@dataclass(frozen=True)
class Drop:
    name: Name
    is_view: bool
    if_present: bool


@dataclass(frozen=True)
class Set:
    key: str
    value: str | None  # None asks for the value


@dataclass(frozen=True)
class Reset:
    key: str


@dataclass(frozen=True)
class Cache:
    name: Name
    query: exp.Expr | None
    lazy: bool


@dataclass(frozen=True)
class Uncache:
    name: Name | None  # None for everything
    if_present: bool = False


@dataclass(frozen=True)
class Refresh:
    name: Name


@dataclass(frozen=True)
class ShowTables:
    database: str | None
    pattern: str | None


@dataclass(frozen=True)
class Describe:
    subject: Name | exp.Expr


Statement = (
    CreateView | CreateTable | Insert | Drop | Set | Reset | Cache | Uncache | Refresh | ShowTables | Describe
)

# A setting's value is whatever text follows, so it is not cut into tokens.
_SETTING = re.compile(
    r"(?:\s|--[^\n]*\n)*(set|reset)\s+(`[^`]+`|[\w.:-]+)\s*(?:=\s*([^;]*?))?[\s;]*", re.IGNORECASE
)
_OF_SPARK = """ADD ALTER ANALYZE CALL COMMENT CREATE DECLARE DELETE DROP EXECUTE EXPLAIN LIST LOAD MERGE MSCK
    OPTIMIZE REFRESH REPAIR REPLACE RESET SET SHOW TRUNCATE UPDATE USE VACUUM"""


@lru_cache(maxsize=256)  # the client sends a query's text again for each action
def parse_statement(text: str) -> Statement | exp.Expr:
    if match := _SETTING.fullmatch(text):
        verb, key, value = match.groups()
        if verb.lower() == "set":
            return Set(name_value(key), value and name_value(value))
        if value is None:
            return Reset(name_value(key))
    parser = _StatementParser(dialect=DIALECT)
    with parser.reading(text):
        return parser.statement()


class _StatementParser(Parser):
    def statement(self) -> Statement | exp.Expr:
        words = self._match_text_seq
        opening = " ".join(token.text.upper() for token in self._tokens[:2])
        if words("CREATE"):
            replace, is_global = bool(words("OR", "REPLACE")), bool(words("GLOBAL"))
            if words("TEMP", "VIEW") or words("TEMPORARY", "VIEW"):
                return self._view(replace, is_global)
            if not is_global and words("TABLE"):
                return self._table(replace)
            raise refused(f"CREATE {self._curr.text.upper()}; it has temporary views and tables")
        if words("DROP", "VIEW") or words("DROP", "TABLE"):
            is_view, if_present = self._prev.text.upper() == "VIEW", bool(words("IF", "EXISTS"))
            return Drop(self._name(), is_view, if_present)
        if words("INSERT", "INTO") or words("INSERT", "OVERWRITE"):
            return self._insert(self._prev.text.upper() == "OVERWRITE")
        if words("SET", "TIME", "ZONE") and self._curr.token_type == TokenType.STRING:
            return Set("spark.sql.session.timeZone", self._word())
        if words("CACHE", "TABLE") or words("CACHE", "LAZY", "TABLE"):
            name = self._name()
            words("AS")
            return Cache(name, self._parse_statement(), opening == "CACHE LAZY")
        if words("UNCACHE", "TABLE"):
            if_present = bool(words("IF", "EXISTS"))
            return Uncache(self._name(), if_present)
        if words("CLEAR", "CACHE"):
            return Uncache(None)
        if words("REFRESH", "TABLE"):
            return Refresh(self._name())
        if words("SHOW", "TABLES"):
            database = self._word() if self._match_texts(("IN", "FROM")) else None
            words("LIKE")
            return ShowTables(database, self._word() if self._curr.token_type == TokenType.STRING else None)
        if self._match_texts(("DESC", "DESCRIBE")):
            return self._describe()
        if opening.partition(" ")[0] in _OF_SPARK.split():
            raise refused(f"the statement {opening}")
        return self.query()

    def _word(self) -> str:
        return self.required(self._advance_any()).text

    def _name(self) -> Name:
        return tuple(self._parse_csv(self._word, TokenType.DOT))

    def _names(self) -> tuple[str, ...]:
        """Names in parentheses, if that is what follows, and not a query."""
        if self._curr.token_type != TokenType.L_PAREN or self._next.token_type in self.SUBQUERY_TOKENS:
            return ()
        return tuple(self._parse_wrapped_csv(self._word))

    def _options(self) -> dict[str, str]:
        def option() -> tuple[str, str]:
            key = ".".join(self._name())
            self._match(TokenType.EQ)
            return key.lower(), self._word()

        return dict(self._parse_wrapped_csv(option)) if self._match_text_seq("OPTIONS") else {}

    def _refuse_clause(self, statement: str) -> None:
        if self._curr and self._curr.token_type != TokenType.SEMICOLON:
            raise refused(f"{self._curr.text.upper()} in {statement}")

    def _view(self, replace: bool, is_global: bool) -> Statement:
        name = self._name()
        start = self._index
        fields = self.bracketed_text() if self._curr.token_type == TokenType.L_PAREN else None
        if self._match(TokenType.USING):
            files = Files(self._word(), self._options(), parse_schema(fields[1:-1]) if fields else None)
            return CreateView(name, files, replace, is_global)
        self._retreat(start)
        columns = self._names()
        self.required(self._match(TokenType.ALIAS))
        return CreateView(name, self.query(), replace, is_global, columns)

    def _table(self, replace: bool) -> Statement:
        if_absent, name = bool(self._match_text_seq("IF", "NOT", "EXISTS")), self._name()
        fields = self.bracketed_text() if self._curr.token_type == TokenType.L_PAREN else None
        format = self._word().lower() if self._match(TokenType.USING) else None
        options = self._options()
        partition_by = self._names() if self._match_text_seq("PARTITIONED", "BY") else ()
        options |= self._options()
        source: exp.Expr | StructType
        if fields is None and (self._match(TokenType.ALIAS) or self._curr.token_type in self.SUBQUERY_TOKENS):
            source = self.query()
        else:
            self._refuse_clause("CREATE TABLE")
            source = parse_schema(self.required(fields)[1:-1])
        return CreateTable(name, source, replace, if_absent, format, partition_by, options)

    def _insert(self, overwrite: bool) -> Statement:
        self._match(TokenType.TABLE)
        name = self._name()
        if self._curr.text.upper() in ("PARTITION", "REPLACE") or self._curr.token_type == TokenType.STRING:
            self._refuse_clause("INSERT")
        columns, by_name = self._names(), bool(self._match_text_seq("BY", "NAME"))
        return Insert(name, self.query(), overwrite, columns, by_name)

    def _describe(self) -> Statement:
        if self._next and self._match_text_seq("QUERY"):
            return Describe(self.query())
        if not self._match(TokenType.TABLE) and self._curr.token_type in self.SUBQUERY_TOKENS:
            return Describe(self.query())
        name = self._name()
        if self._curr and self._curr.token_type != TokenType.SEMICOLON:
            raise refused("DESCRIBE of anything but the columns of a table, a view or a query")
        return Describe(name)

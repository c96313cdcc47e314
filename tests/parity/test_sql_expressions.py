import pytest
from pyspark.errors import ParseException
from pyspark.sql.types import DataType

from tests.parity.recorded import cases


@cases(r"""
1, -1, - 1, 2147483648, -2147483648, 9223372036854775808, -9223372036854775808, 007
1Y, -128y, 1S, 1L, 1.5F, 1D, 1.50BD, 1e3, 1.5E-2, 1e2BD, 0.10, .5, 1., 0.0, -0.0, 0.001
128Y
1e999
'a' 'b', "c", 'it''s', 'it\'s', "a""b", 'a""b', ''
'\n\t\\\q\%\_\101\u00e9\U0001F600\uD83D\uDE00\0' AS s, r'\n' AS raw
X'4142', x'1', true, FALSE, NULL
DATE '2024-02-29', TIMESTAMP '2024-01-02 03:04:05.5', TIMESTAMP_NTZ '2024-01-02 03:04:05'
DATE '2023-02-29'
INTERVAL 1 DAY, INTERVAL '2' HOURS, INTERVAL -1 DAY 2 HOURS, INTERVAL '1 week 3 minutes', INTERVAL 1.5 SECONDS
INTERVAL '1 02:03:04.5' DAY TO SECOND, INTERVAL -'1:30' HOUR TO MINUTE, INTERVAL 5 MILLISECONDS
DATE '2024-01-31' + INTERVAL 1 MONTH AS m, DATE '2024-01-31' - INTERVAL '1-2' YEAR TO MONTH AS y
INTERVAL '1 25' DAY TO HOUR
1 + 2 * 3 - 4, 7 div 2, 7 % 4 * 2, -id, +id, - -id, ~id, id / 2
1 | 2 & 4, 1 ^ 3 & 2, 6 | 1 ^ 7, 1 << 2 + 1, 8 >> 1 & 6, -8 >>> 28
name || 'x' || id, 1 + 2 || '3'
id = 1, id == 1, id != 1, id <> 1, id <=> NULL, id < 1, id >= 1, NOT id = 2, !true
true OR true AND false, NOT true AND false, 1 < 2 = true
name IS NULL, name IS NOT NULL, id > 0 IS TRUE, NULL IS NOT FALSE, (id > 0) IS UNKNOWN
id IS DISTINCT FROM NULL, id IS NOT DISTINCT FROM 1
id BETWEEN 0 AND 2, id NOT BETWEEN 0 AND 2 AND true
id IN (1, 2), id NOT IN (2, NULL), (id, dept) IN ((1, 10), (2, 2)) AS pair
name LIKE 'a%', name NOT LIKE '_', name ILIKE 'A%', name RLIKE '^a', name NOT REGEXP 'z'
'a_' LIKE 'a\_' AS x, 'a%' LIKE 'a!%' ESCAPE '!' AS y, 'ab' NOT LIKE 'a!%' ESCAPE '!' AS z
name LIKE ANY ('z%', 'a%') AS w, name LIKE ALL ('a%', '%z') AS x, name NOT LIKE ANY ('a%', 'z%') AS y
CASE WHEN id = 1 THEN 'a' END, CASE id WHEN 2 THEN 'b' WHEN 1 THEN 'c' ELSE 'd' END, IF(id > 1, 1, 2)
CAST(id AS STRING), CAST('1.5' AS DECIMAL(3, 1)), TRY_CAST(name AS INT), id::double, CAST(1 AS long) < 2
CAST(array(1) AS ARRAY<BIGINT>) AS x, CAST(struct(1, array(2)) AS STRUCT<a: long, `b c`: array<double>>) AS y
CAST(name AS VARCHAR(2)), int('3'), double(id), string(id)
CAST(name AS INT)
CAST(id AS TEXT)
array(NULL, id)[1], map('a', 1)['a'], named_struct('p', 1).p, struct(id, name AS n, 3), (id, name)
transform(array(1, 2), x -> x + id) AS x, aggregate(array(1, 2), 0, (s, x) -> s + x) AS y
exists(array(1), x -> x = 1) AS x, filter(array(struct(1 AS p)), s -> s.p = 1) AS y
substring(name FROM 2 FOR 1), substr(name, 2), position('n' IN name), left(name, 1), right(name, 1)
trim(BOTH 'a' FROM name), trim(LEADING 'a' FROM name), trim(TRAILING FROM ' a '), trim(' a ')
extract(YEAR FROM DATE '2024-03-04'), timestampadd(HOUR, 1, TIMESTAMP '2024-01-01') AS t
datediff(DAY, DATE '2024-01-01', DATE '2024-02-01') AS n, datediff(DATE '2024-02-01', DATE '2024-01-01') AS m
current_date = current_date() AS d, current_timestamp IS NULL AS t
UPPER(name), twice(id), TWICE(twice(id)) + 1
id AS `a``b`, id `select`, id format, id date, id AS end, id AS order, id first, id /* why */ value
nothing(id)
upper()
""")
def test_expressions(as_on_spark, names, spark, case):
    as_on_spark(case, lambda: spark.sql(f"SELECT {case} FROM emp WHERE id = 1"))


KEYWORDS = """any asc cube date desc div end escape filter first format full interval key left limit offset
    order over percent pivot range rows semi some table time timestamp top value values view window"""


@pytest.mark.parametrize("word", KEYWORDS.split())
def test_a_column_may_be_named_like_a_keyword(spark, word):
    frame = spark.range(1, 2).toDF(word).filter(f"{word} > 0")
    assert frame.selectExpr(word, f"abs({word}) + 1").collect() == [(1, 2)]
    query = f"SELECT id, {word}, t.{word} FROM (SELECT 0 id, 1 AS {word}) t WHERE {word} = 1 ORDER BY {word}"
    assert spark.sql(query).collect() == [(0, 1, 1)]


@pytest.mark.parametrize(
    "text",
    ["", "1 +", "(1", "'a", "f(1,)", "id IN ()", "1 2", "id IS 5", "CAST(id AS)", "id; id", "[1]", "id ?? 1"],
)
def test_bad_syntax(spark, text):
    with pytest.raises(ParseException):
        spark.range(1).selectExpr(text).collect()


@cases("""
LONG
dec
numeric(5)
array<struct<a:int,`b c` map<string,timestamp_ntz>>>
interval hour to second
a int, b: string NOT NULL COMMENT 'it\\'s', time date, `x.y` decimal(4, 2)
struct<a int not null>
a int,
array<int
""")
def test_types_as_text(as_on_spark, spark, case):
    as_on_spark(case, lambda: DataType.fromDDL(case).json())

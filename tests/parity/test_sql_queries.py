import datetime
from decimal import Decimal

import pytest
from pyspark.sql import functions as F

from tests.parity.recorded import cases


@cases("""
SELECT 1, 'a' AS x;
SELECT *
SELECT 1 WHERE false
SELECT emp.id, EMP.*, twice(id) FROM emp WHERE twice(id) > 8
SELECT * EXCEPT (name, pay) FROM emp
SELECT e.x FROM emp e(x, y, z, w)
SELECT * FROM emp e(x)
SELECT emp.id FROM emp e
SELECT * FROM nothing
SELECT DISTINCT k FROM a
SELECT id + 1 AS x, x * 2 AS y, y + x FROM emp
SELECT id + 1 AS id, id AS old FROM emp
SELECT id AS x FROM emp WHERE x = 1
SELECT twice(id) FROM range(3)
SELECT r.n FROM range(1, 10, 2 + 2) r(n)
SELECT * FROM explode(array(1, 2))
SELECT * FROM (SELECT id FROM emp) WHERE id < 3
SELECT t.id FROM ((SELECT * FROM emp)) AS t
FROM emp SELECT id
TABLE dept
VALUES (1, 'a'), (2.5, NULL)
VALUES 1, 2
SELECT * FROM VALUES (1, array(1)), (2 + 1, array()) AS t(n, xs)
SELECT t.col1 FROM (VALUES (1), (2)) t
VALUES (1), (1, 2)
VALUES (1), (array(1))
SELECT /*+ BROADCAST(d), REPARTITION(2) */ id FROM emp JOIN dept d USING (dept)
SELECT /*+ REPARTITION(3, dept) */ id, dept FROM emp
SELECT /*+ COALESCE(1) */ id FROM emp
SELECT id FROM emp DISTRIBUTE BY dept SORT BY pay
SELECT id FROM emp CLUSTER BY id
SELECT count(*) FROM emp TABLESAMPLE (100 PERCENT)
SELECT count(*) FROM emp TABLESAMPLE (2 ROWS)
SELECT IDENTIFIER('id') FROM IDENTIFIER('emp')
# Grouping
SELECT dept, count(*), count(DISTINCT name), sum(pay) FILTER (WHERE id > 1) AS s FROM emp GROUP BY dept
SELECT id % 2 AS odd, max(pay) FROM emp GROUP BY odd
SELECT id % 2 AS id, count(*) FROM emp GROUP BY id
SELECT id % 2, 7, max(pay) FROM emp GROUP BY 1, 2
SELECT dept FROM emp GROUP BY 2
SELECT count(*) FROM emp GROUP BY 1
SELECT *, count(*) FROM a GROUP BY k, v
SELECT dept, name, 1, sum(pay) FROM emp GROUP BY ALL
SELECT name FROM emp GROUP BY dept
SELECT count(*) FROM emp GROUP BY dept
SELECT twice(dept), sum(twice(id)) FROM emp GROUP BY twice(dept)
SELECT dept, sum(pay) AS s, s / 2 AS half FROM emp GROUP BY dept HAVING s > 100 AND max(id) > 2
SELECT dept, sum(pay) AS pay FROM emp GROUP BY dept HAVING pay > 190
SELECT dept, sum(pay) AS pay FROM emp GROUP BY dept HAVING max(pay) > 100
SELECT 1 FROM emp HAVING count(*) > 1
SELECT id FROM emp WHERE sum(pay) > 1
SELECT year, item, sum(n), grouping(year), grouping_id() FROM sales GROUP BY ROLLUP (year, item)
SELECT year, item, sum(n) FROM sales GROUP BY year, item WITH CUBE
SELECT year, item, sum(n) FROM sales GROUP BY GROUPING SETS ((year, item), year, (), ())
SELECT year, item, sum(n) FROM sales GROUP BY year, ROLLUP (item) HAVING grouping(item) = 1
SELECT year, item, n, count(*) FROM sales GROUP BY CUBE ((1, 2), 3)
SELECT year, item, sum(n) FROM sales GROUP BY year, item GROUPING SETS ((year), (item))
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY pay) AS p, any(id > 5) AS q FROM emp
SELECT * FROM (SELECT year, item, n FROM sales) PIVOT (sum(n) FOR item IN ('tea', 'jam' AS j))
SELECT * FROM (SELECT year, item, n FROM sales) PIVOT (sum(n) AS s, max(n) m FOR year IN (2023, 2024))
SELECT * FROM sales UNPIVOT (value FOR what IN (n AS count, price))
SELECT * FROM sales UNPIVOT INCLUDE NULLS (value FOR what IN (n, price))
SELECT window.start, count(*) FROM (SELECT timestamp_seconds(id * 1000) AS t FROM emp)
    GROUP BY window(t, '1 hour')
SELECT dept, window(t, '2 hours', '1 hour'), count(*)
    FROM (SELECT timestamp_seconds(id * 1000) t, dept FROM emp)
    GROUP BY dept, window(t, '2 hours', '1 hour') HAVING dept > 10
SELECT k, v, count(*) FROM a GROUP BY (k, v)
SELECT id % 2 AS odd, sum(pay) + count(*) FROM emp GROUP BY ALL HAVING odd = 1
SELECT dept + 1 AS dept, count(*) FROM emp GROUP BY dept HAVING dept > 20
SELECT dept, 100 / (count(*) - 1) AS x FROM emp GROUP BY dept HAVING count(*) > 1
SELECT 1, count(*) FROM emp WHERE false GROUP BY ALL
SELECT st.p, count(*) FROM nest GROUP BY st.p
SELECT DISTINCT count(*) FROM emp GROUP BY dept
SELECT sum(n) FROM (SELECT count(*) AS n FROM emp GROUP BY dept) WHERE n > 1
# Windows
SELECT id, rank() OVER w AS r, sum(pay) OVER w AS s FROM emp WINDOW w AS (PARTITION BY dept ORDER BY pay DESC)
SELECT id, sum(id) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING), count(*) OVER () FROM emp
SELECT id, sum(id) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) AS s FROM emp
SELECT id, count(*) OVER (ORDER BY pay RANGE BETWEEN CURRENT ROW AND 20.5 FOLLOWING) AS n FROM emp
SELECT id, lag(pay) IGNORE NULLS OVER (ORDER BY id) AS x,
    last(name) IGNORE NULLS OVER (ORDER BY id) AS y FROM emp
SELECT dept, sum(sum(pay)) OVER () AS total FROM emp GROUP BY dept HAVING dept > 10
SELECT rank() OVER w FROM emp
SELECT id, count(*) OVER (ORDER BY date_add(DATE '2024-01-01', id)
    RANGE BETWEEN INTERVAL 2 DAYS PRECEDING AND CURRENT ROW) AS n FROM emp
# Joins
SELECT id, d.name FROM emp e, dept d WHERE e.dept = d.dept
SELECT * FROM emp LEFT OUTER JOIN dept ON emp.dept = dept.dept AND id > 1
SELECT *, emp.dept, d.dept FROM emp FULL JOIN dept d USING (dept)
SELECT dept.* FROM emp RIGHT JOIN dept USING (dept)
SELECT * FROM a NATURAL JOIN b
SELECT * FROM a NATURAL LEFT JOIN dept
SELECT id FROM emp LEFT SEMI JOIN dept USING (dept)
SELECT id FROM emp ANTI JOIN dept ON emp.dept = dept.dept
SELECT id, d.name, v FROM a, dept d, b AS unused (n, w), emp e
    WHERE k = id AND e.dept = d.dept AND n = id AND w = 'x' AND d.name != 'hr'
SELECT id, d.name FROM emp e LEFT JOIN dept d USING (dept) WHERE d.name IS NULL AND id > 4
SELECT id, d.name FROM emp e RIGHT JOIN dept d USING (dept) WHERE id IS NULL AND d.name < 'i'
SELECT id FROM emp e FULL JOIN dept d USING (dept) WHERE 1 = 0
SELECT id FROM emp e RIGHT JOIN dept d USING (dept) WHERE 1 = 0
SELECT count(*) FROM emp CROSS JOIN dept JOIN a
SELECT x.id, y.id FROM emp x JOIN emp y ON x.id = y.id + 1
SELECT id, k FROM emp LEFT JOIN (dept JOIN a ON dept.dept = k * 10) ON emp.dept = dept.dept
SELECT name FROM emp JOIN dept ON emp.dept = dept.dept
SELECT id, x FROM nest LATERAL VIEW explode(xs) t AS x
SELECT id, t.*, key FROM nest LATERAL VIEW OUTER posexplode(xs) t AS p, x LATERAL VIEW OUTER explode(m) u
SELECT id, x FROM nest LATERAL VIEW explode(xs) AS x WHERE x > 1
SELECT id, x FROM nest, LATERAL explode(xs) t(x)
SELECT id, n FROM emp e, LATERAL (SELECT count(*) AS n FROM emp WHERE pay > e.pay)
SELECT id, n FROM emp e LEFT JOIN LATERAL (SELECT name AS n FROM dept WHERE dept = e.dept) ON true
# Sets and common tables
SELECT k FROM a UNION SELECT k FROM b
SELECT * FROM a UNION ALL SELECT * FROM b EXCEPT ALL SELECT 1, 'x'
SELECT k FROM a UNION SELECT 9 INTERSECT SELECT k FROM b
(SELECT k FROM a MINUS SELECT k FROM b) UNION ALL (SELECT id FROM emp ORDER BY id DESC LIMIT 1)
WITH x AS (SELECT id FROM emp), y(n) AS (SELECT id + 1 FROM x) SELECT * FROM x JOIN y ON id = n
WITH emp AS (SELECT twice(id) AS t FROM emp) SELECT * FROM emp p JOIN emp q ON p.t = q.t * 2
WITH x AS (SELECT 1 AS n) SELECT * FROM (WITH x AS (SELECT n + 1 AS n FROM x) SELECT * FROM x)
    UNION SELECT * FROM x
WITH x AS (VALUES (1)) SELECT (SELECT max(col1) FROM x) AS m
WITH x AS (SELECT 1), x AS (SELECT 2) SELECT * FROM x
SELECT 1 UNION ALL SELECT 2 UNION SELECT 1 UNION ALL SELECT 2
VALUES (1) UNION ALL VALUES (2)
WITH x AS (SELECT 1 AS n) SELECT * FROM x UNION ALL (WITH y AS (SELECT 2) SELECT * FROM y)
    UNION ALL SELECT * FROM x
# Subqueries
SELECT id, pay / (SELECT sum(pay) FROM emp) AS share, string((SELECT avg(pay) FROM emp)) AS mean FROM emp
SELECT id FROM emp WHERE pay BETWEEN (SELECT min(pay) + 1 FROM emp) AND 100 AND (SELECT max(k)
    FROM a) BETWEEN 1 AND 3
SELECT id, CASE WHEN id IN (SELECT k FROM a WHERE k > 1) THEN twice(id) ELSE (SELECT count(*)
    FROM b) END AS x FROM emp
SELECT sum(pay - (SELECT min(pay) FROM emp)) AS s, count(*) / (SELECT count(*) FROM a) AS r FROM emp
SELECT id, d.name FROM emp e LEFT JOIN dept d ON e.dept = d.dept AND d.dept > (SELECT min(dept) FROM dept)
SELECT id FROM emp e WHERE id IN (SELECT id FROM emp WHERE pay >= (SELECT max(pay) FROM emp) UNION SELECT 1)
SELECT id, (SELECT sum(k + length(v)) FROM a JOIN b USING (k, v) WHERE k <= e.id) AS n FROM emp e
SELECT id FROM emp e WHERE EXISTS (SELECT 1 FROM a JOIN b ON a.k = b.k AND a.k = e.id)
SELECT id FROM emp WHERE pay > (SELECT avg(pay) FROM emp)
SELECT (SELECT max(id) FROM emp), (SELECT id FROM emp WHERE false) AS n
SELECT (SELECT id FROM emp)
SELECT (SELECT id, pay FROM emp)
SELECT id, (SELECT count(*) FROM emp WHERE dept = e.dept) AS n FROM emp e
SELECT id, (SELECT name FROM dept WHERE dept = emp.dept) AS n FROM emp
SELECT id, (SELECT k FROM a WHERE k = id) AS n FROM emp
SELECT id, (SELECT x.id FROM emp x WHERE x.dept = e.dept ORDER BY pay DESC LIMIT 1) AS top FROM emp e
SELECT id FROM emp e WHERE pay = (SELECT max(pay) FROM emp WHERE dept = e.dept)
SELECT id FROM emp WHERE dept IN (SELECT dept FROM dept)
SELECT id FROM emp WHERE dept NOT IN (SELECT dept FROM dept)
SELECT id FROM emp WHERE dept NOT IN (SELECT dept FROM dept WHERE dept > 10)
SELECT * FROM a WHERE (k, v) IN (SELECT k, v FROM b)
SELECT * FROM a WHERE (k, v) NOT IN (SELECT k, v FROM b WHERE k IN (1, 4))
SELECT * FROM a WHERE k IN (SELECT k, v FROM b)
SELECT id FROM emp WHERE id IN (SELECT k FROM b WHERE k * 10 = dept)
SELECT id FROM emp e WHERE EXISTS (SELECT 1 FROM dept WHERE dept = e.dept) OR id = 4
SELECT id FROM emp e WHERE NOT EXISTS (SELECT * FROM emp WHERE pay > e.pay)
SELECT id FROM emp e WHERE EXISTS (SELECT 1 FROM a WHERE twice(k) = e.id)
SELECT id, (SELECT count(*) FROM a WHERE string(k) = e.id div 2 AND k < twice(e.id)) AS n FROM emp e
SELECT id, n FROM emp e, LATERAL (SELECT max(k) AS n FROM a WHERE k + 1 <= e.id - 1)
SELECT id FROM emp WHERE twice(id) IN (SELECT twice(k) FROM a)
SELECT twice((SELECT max(id) FROM emp)) AS t
SELECT dept FROM emp e GROUP BY dept HAVING sum(pay) > (SELECT max(pay) FROM emp)
SELECT dept FROM emp e GROUP BY dept HAVING EXISTS (SELECT 1 FROM a WHERE k * 10 = e.dept AND v < 'y')
SELECT id FROM emp e WHERE EXISTS (SELECT 1 FROM a WHERE k = e.id AND twice(k) > 2)
SELECT id FROM emp e WHERE EXISTS (SELECT 1 FROM a WHERE k = e.id AND k IN (SELECT k FROM b))
""")
def test_rows_in_any_order(as_on_spark, names, spark, case):
    as_on_spark(case, lambda: spark.sql(case))


@cases("""
SELECT id, pay FROM emp ORDER BY 2 DESC NULLS FIRST, 1
SELECT id FROM emp ORDER BY 2
SELECT -id AS id FROM emp ORDER BY id
SELECT -id AS id FROM emp e ORDER BY e.id
SELECT name FROM emp ORDER BY pay + id DESC LIMIT 2 + 1
SELECT name, id FROM emp ORDER BY ALL DESC
SELECT id FROM emp ORDER BY id LIMIT 2 OFFSET 3
SELECT id FROM emp ORDER BY id LIMIT ALL OFFSET 4
SELECT id FROM emp LIMIT 1.5
SELECT dept FROM emp GROUP BY dept ORDER BY sum(pay) DESC
SELECT dept, count(*) FROM emp GROUP BY dept ORDER BY count(*), dept DESC
SELECT DISTINCT dept + 1 FROM emp ORDER BY 1
SELECT DISTINCT e.dept FROM emp e ORDER BY e.dept DESC
SELECT DISTINCT dept FROM emp ORDER BY id
SELECT k FROM a UNION SELECT k FROM b ORDER BY k DESC LIMIT 3
(SELECT id FROM emp ORDER BY id LIMIT 3) ORDER BY id DESC
VALUES (3), (1), (2)
""")
def test_rows_in_order(as_on_spark, names, spark, case):
    as_on_spark(case, lambda: spark.sql(case), ordered=True)


@pytest.mark.parametrize(
    "value",
    [
        "x' OR '1'='1",
        "\\",
        ":other ?",
        7,
        2**40,
        0.1,
        Decimal("1.50"),
        datetime.date(2024, 2, 29),
        True,
        None,
    ],
)
def test_a_parameter_is_a_value(spark, value):
    assert spark.sql("SELECT :x AS x, ':x' AS text", {"x": value}).collect() == [(value, ":x")]
    assert spark.sql("SELECT '?' AS text, ? AS x, ? AS y", [value, 1]).collect() == [("?", value, 1)]


def test_positional_parameters_go_in_the_order_of_the_text(spark):
    query = "SELECT n * ? FROM (SELECT id + ? AS n FROM range(5)) WHERE n > ? ORDER BY 1 LIMIT ?"
    assert spark.sql(query, [2, 10, 11, 2]).collect() == [(24,), (26,)]


def test_a_parameter_may_be_an_array_or_name_a_table(spark, names):
    query = "SELECT id FROM IDENTIFIER(:t) WHERE array_contains(:ids, id) ORDER BY id"
    assert spark.sql(query, {"t": "emp", "ids": F.array(F.lit(2), F.lit(4))}).collect() == [(2,), (4,)]


@pytest.mark.departure("outside WHERE, Spark gives false for an IN subquery that should give null")
def test_a_null_is_not_known_to_be_in_a_subquery(spark, names):
    assert spark.sql("SELECT dept IN (SELECT id FROM range(3)) FROM emp WHERE id = 4").collect() == [(None,)]


def test_an_unbound_parameter(spark):
    with pytest.raises(Exception, match="UNBOUND_SQL_PARAMETER"):
        spark.sql("SELECT :x", {"y": 1}).collect()


def test_a_dataframe_in_the_text(spark):
    rows = spark.range(3)
    query = spark.sql("SELECT a.id + {n} FROM {rows} a JOIN {rows} b ON a.id = b.id + 2", rows=rows, n=5)
    assert query.collect() == [(7,)]

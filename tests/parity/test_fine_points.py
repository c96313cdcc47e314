"""Queries, in SQL or on DataFrames, on which a plain translation goes wrong."""

import pandas as pd
import pytest
from pyspark.errors import AnalysisException
from pyspark.sql.functions import pandas_udf

from tests.parity.recorded import cases


def run(case, names):
    def size(values: pd.Series) -> int:
        return len(values)

    return (
        names["spark"].sql(case)
        if case.startswith("SELECT")
        else eval(case, names | {"size_of": pandas_udf(size, "long")})
    )


@cases("""
SELECT unix_date(try_add(DATE'2020-01-01', INTERVAL 178000000 YEARS))
SELECT unix_micros(try_add(TIMESTAMP'2020-01-01', INTERVAL 300000 YEARS))
SELECT unix_micros(try_add(TIMESTAMP'2020-01-01', INTERVAL 106751990 DAYS))
SELECT unix_micros(try_add(timestamp_micros(9223372036854775000), INTERVAL 1 DAY))
SELECT unix_micros(try_subtract(timestamp_micros(-9223372036854775000), INTERVAL 1 DAY))
SELECT try_subtract(timestamp_micros(9000000000000000000), timestamp_micros(-9000000000000000000))
SELECT try_subtract(date_from_unix_date(2000000000), date_from_unix_date(-2000000000))
SELECT d, count(*) FROM odd GROUP BY d
SELECT DISTINCT d FROM odd
SELECT DISTINCT array(d) FROM odd
SELECT d FROM odd INTERSECT SELECT d FROM odd
SELECT d FROM odd UNION SELECT d FROM odd
odd.dropDuplicates(["d"]).select("d")
SELECT array_append(array(1F), 1)
SELECT (SELECT max(name) FROM dept WHERE dept.dept > emp.dept) FROM emp
SELECT CAST('a' AS VARCHAR(3)), CAST('abcd' AS CHAR(2))
SELECT sum(id) OVER (ORDER BY id RANGE BETWEEN 1.5 PRECEDING AND CURRENT ROW) FROM emp
SELECT sum(id) OVER (ORDER BY pay DESC RANGE BETWEEN 20 PRECEDING AND 0.5 FOLLOWING) FROM emp
SELECT i, count(*) OVER (ORDER BY d RANGE BETWEEN 2 PRECEDING AND 2 FOLLOWING) FROM odd
SELECT id, sum(amt) OVER (ORDER BY amt RANGE BETWEEN 30 PRECEDING AND CURRENT ROW), avg(amt) OVER (ORDER
    BY id) FROM ev
emp.groupBy("dept").agg({"pay": "stddev", "id": "mean"})
emp.groupBy("dept").agg({"pay": "average"})
emp.groupBy("dept").agg({"pay": "size"})
emp.groupBy("dept").agg(F.sum("pay").alias("s"), (col("s") + 1).alias("t"))
ev.summary()
odd.fillna({"i": 0, "d": 0})
emp.tail(-1)
ev.agg(F.avg("ts"))
ev.agg(F.sum("ts"))
emp.withColumns({"x": col("id") + 1, "y": col("x") + 1})
SELECT d, sum(d) OVER (PARTITION BY d), count(*) OVER (PARTITION BY d) FROM odd
SELECT d FROM odd EXCEPT SELECT 1D
SELECT f, i FROM (SELECT -0.0F * i f, i FROM odd) GROUP BY ROLLUP(f, i)
SELECT DISTINCT struct(d, s) FROM odd
odd.select("d", "s").dropDuplicates(["d"])
SELECT array_contains(array(1F), 1), array_contains(array(16777216F), 16777217),
    array_position(array(16777216F), 16777217)
SELECT array_contains(array(16777216F), 16777217)
SELECT array_union(array(1F), array(1)), array_remove(array(1F), 1L), array_append(array(1), 1F)
SELECT * FROM VALUES (1F), (1)
SELECT try_add('x', INTERVAL 1 DAY)
SELECT try_add(ts, make_interval(300000)), try_add(day, make_interval(0,0,0,0,1)) FROM ev
SELECT try_add(1, 'x')
SELECT try_avg(ts), try_sum(ts) FROM ev
SELECT id, avg(ts) OVER () FROM ev
odd.fillna({"i": 0, "s": "x"})
odd.select(col("i").cast("long"), col("i").cast("short").alias("h")).fillna({"i": 0, "h": 0})
odd.select("d", "f").orderBy("d")
odd.select("d").orderBy(F.desc("d")).limit(4)
odd.select("d", F.rank().over(W.orderBy("d")).alias("r"))
odd.select(F.array("d").alias("d")).orderBy("d")
odd.select("d").groupBy("d").count().sample(1.0)
odd.groupBy("d").agg(size_of("i").alias("n"))
SELECT if(NULL,1,2)
SELECT id FROM emp GROUP BY id HAVING NULL
emp.select(F.count(emp["*"]))
emp.select(F.sum(F.rand()).over(W.partitionBy()) > 0).count()
SELECT greatest(0D, z), least(0D, z) FROM (SELECT -id*0D z FROM range(1,2))
SELECT greatest(z, 0D), least(z, 0D) FROM (SELECT -id*0D z FROM range(1,2))
SELECT dept, rand() < 2 r FROM emp GROUP BY dept
SELECT id FROM emp e WHERE EXISTS (SELECT 1 FROM dept d WHERE d.dept = e.dept AND rand() < 2)
SELECT rand() < 2, length(uuid()), randn() < 99
emp.join(dept, "dept").select(F.monotonically_increasing_id().alias("m"))
emp.groupBy("dept").count().orderBy(F.desc("dept")).withColumn("m", F.monotonically_increasing_id())
SELECT median(id) OVER (PARTITION BY dept ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) m
    FROM emp
emp.select(F.lag("id").over(W.orderBy("id").rowsBetween(-1, -1)).alias("x"))
emp.select(col("id").alias("x")).orderBy(emp.id)
emp.withColumnRenamed("id", "x").drop(emp.id)
(lambda e: emp.join(e, emp.id == e.x))(emp.select(col("id").alias("x")))
emp.groupBy(col("dept").alias("d")).count().filter(emp.dept > 10)
SELECT try_add(day, INTERVAL 1 MONTH), try_add(day, 1), try_subtract(day, day), try_add(INTERVAL 1 DAY,
    ts), try_add('2020-01-01', INTERVAL 1 DAY), try_subtract(ts, day), try_add(day, make_interval(0,1,0,1))
    FROM ev
SELECT try_divide('x', 2), try_multiply(2.5, 'x'), try_mod(id, name) FROM emp
SELECT day + make_interval(0,0,0,0,1) FROM ev WHERE id = 3
SELECT CAST(array(1) AS ARRAY<INT>), CAST(st AS STRUCT<a:STRING,b:STRING>), CAST(xs AS STRING), CAST(m
    AS MAP<STRING,LONG>) FROM nest
SELECT * FROM emp TABLESAMPLE (2 ROWS) LIMIT 1 + 1
spark.sql("SELECT id FROM emp LIMIT :n", args={"n": 2})
SELECT translate(name, 'an', concat(chr(id % 2 * 65), 'é')) FROM emp
SELECT d, count(*) OVER (PARTITION BY d) n FROM odd
SELECT translate('abca', 'ab', '\\0x') a, translate('a\\0b', '\\0', 'x') b, translate('aba', 'aa',
    '\\0x') c
SELECT try_add(ts, make_interval(300000)) a, try_add(day, make_interval(0, 0, 0, 0, 1)) b FROM ev
SELECT array_contains(array(1, 2), 1.5), array_append(array(1), CAST(1.5 AS DECIMAL(12,1)))
nest.select(col("st.p").cast("long"), col("id").cast("long").cast("int"))
SELECT CAST(st.p AS LONG), CAST(nest.id AS LONG), CAST(CAST(id AS LONG) AS INT) FROM nest
SELECT (SELECT max(dept) FROM dept WHERE dept = e.dept), EXISTS (SELECT 1 FROM a WHERE k = id) FROM emp
    e
ev.select("amt", (col("amt") * 0 + 100).alias("h")).summary("25%", "50%")
SELECT sum(CAST(s AS INT)) FILTER (WHERE s = '7') a, sum(i / d) FILTER (WHERE d <> 0) b FROM odd
SELECT collect_list(id + 1) FILTER (WHERE id > 4) a, first(id + 1, true) FILTER (WHERE id > 2) b FROM emp
spark.range(4).select("id", (6 / col("id")).alias("x")).orderBy(F.desc("id")).filter("id > 0")
SELECT get_json_object('[1e7, -0.0, 1.50, 1e999, 0.00012, 0.30000000000000004123]', '$') x
""")
def test_what_spark_answers(as_on_spark, names, case):
    as_on_spark(case, lambda: run(case, names))


@cases("""
SELECT array_append(array(1,2), 1.5)
SELECT array_prepend(array(1,2), 1.5)
SELECT array_insert(array(1,2), 1, 1.5)
SELECT array_position(array(1,2), 1.0)
SELECT array_remove(array(1,2), 1.0)
SELECT array_append(array(1.5), 1)
SELECT array_append(array(1.5), 10.25)
SELECT array_append(array(1.5), 1D)
SELECT array_union(array(1), array(1.5))
SELECT array_except(array(1), array(1.5))
SELECT arrays_overlap(array(1), array(1.5))
SELECT array_union(array(1.25), array(10.5))
SELECT element_at(map(1,2), 1.0)
SELECT sum(rand()) > 0 FROM emp
SELECT sum(monotonically_increasing_id()) FROM emp
SELECT upper(DISTINCT name) FROM emp
nest.select(F.explode("xs").cast("string"))
nest.orderBy(F.explode("xs"))
nest.select(F.when(col("id") > 1, F.explode("xs")))
SELECT count(*) FROM emp GROUP BY row_number() OVER (ORDER BY id)
SELECT id FROM emp ORDER BY row_number() OVER (ORDER BY pay) LIMIT 1
SELECT count(*) OVER (PARTITION BY m) FROM nest
SELECT median(pay) OVER (ORDER BY id) FROM emp
SELECT (SELECT max(dept.dept + emp.id) FROM dept) FROM emp
SELECT (SELECT max(emp.id) FROM dept) FROM emp
SELECT transform(xs, (x, x) -> x) FROM nest
SELECT id FROM emp LIMIT 2L
SELECT id FROM emp LIMIT 3000000000
SELECT id FROM emp SORT BY id ORDER BY id
SELECT * FROM emp NATURAL CROSS JOIN dept
SELECT 1 a, 2 a, a + 1
SELECT id FROM emp ORDER BY -1
SELECT grouping_id(item, year) FROM sales GROUP BY CUBE(year, item)
SELECT grouping_id(year) FROM sales GROUP BY CUBE(year, item)
SELECT CAST(named_struct('a',id) AS STRUCT<b:INT NOT NULL>) FROM emp
nest.select(col("xs").cast(T.ArrayType(T.IntegerType(), False)))
SELECT id FROM emp WHERE NULL
SELECT CASE WHEN NULL THEN 1 END
SELECT 1 a LIMIT 1 UNION SELECT 2
SELECT nth_value(id, 1) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING), ntile(2L) OVER
    (ORDER BY id) FROM emp
SELECT sum(id) OVER w FROM emp WINDOW w AS (ORDER BY id), w AS (ORDER BY pay)
emp.withColumn("x", col("id")).select(emp.id, "x").drop("id").select(emp.id)
emp.select(col("id").alias("x")).select(emp.id)
emp.withColumnRenamed("id", "x").select(emp.id)
nest.fillna({"st.p": 0, "id": 0})
SELECT array_append(array(CAST(1.5 AS DECIMAL(12,1))), 1.5)
emp.orderBy(F.row_number().over(W.orderBy("pay")))
emp.filter(lit(None))
emp.join(dept, lit(None))
emp.select(F.when(lit(None), 1))
emp.groupBy("dept").agg(F.max_by("id", F.rand(1))).count()
emp.groupBy("dept").agg(size_of(F.rand(1)))
SELECT id, x FROM emp e, LATERAL (SELECT sum(dept + e.id) x FROM dept)
SELECT * FROM VALUES (rand() < 2)
SELECT * FROM VALUES (length(uuid()))
SELECT explode(xs) + 1 FROM nest
nest.select(F.sum(F.explode("xs")))
""")
def test_what_spark_rejects(as_on_spark, names, case):
    as_on_spark(case, lambda: run(case, names))


@cases("""
ev.select(F.window("ts", "1 hour"), F.window("ts", "2 hours", "1 hour"))
ev.dropna().groupBy(F.window("ts", "1 hour"), F.window("day", "1 hour")).count()
SELECT window(timestamp_seconds(id), '1 hour'), window(timestamp_seconds(id), '2 hours') FROM range(2)
SELECT sum(row_number() OVER (ORDER BY id)) FROM emp
SELECT sum(id) FILTER (WHERE id > 1) OVER () FROM emp
SELECT lag(id) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) FROM emp
SELECT count(emp.*) FROM emp
""")
def test_what_spark_rejects_with_no_condition(names, case):
    with pytest.raises(AnalysisException):
        run(case, names).collect()


def test_rows_with_no_columns_are_shown(names, capsys):
    names["dept"].select().show()
    assert capsys.readouterr().out.split() == ["++", "||", "++", *["||"] * 4, "++"]


@pytest.mark.departure("Spark's date wraps around")
def test_try_add_past_the_last_date(spark):
    assert spark.sql("SELECT unix_date(try_add(DATE'2020-01-01', 2147483647))").first() == (None,)


@pytest.mark.departure("Spark's pivot never finds NaN among its values")
def test_a_pivot_on_nan(names):
    assert names["odd"].groupBy().pivot("d", [float("nan")]).count().first() == (1,)


@pytest.mark.departure("Java 17 writes more digits than a number needs, or the wrong last ones")
def test_the_text_of_a_large_double_is_the_shortest(spark):
    assert spark.sql("SELECT string(2e23), string(1.1e15F)").first() == ("2.0E23", "1.1E15")

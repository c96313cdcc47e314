"""Each case is a script. Its steps are SQL, or Python if they start with a lower-case letter."""

import pytest

from tests.parity.recorded import cases, outcome


@pytest.fixture(autouse=True)
def clean_catalog(spark):
    yield
    spark.catalog.clearCache()
    for name in "vw":
        spark.catalog.dropTempView(name)
    spark.catalog.dropGlobalTempView("g")
    spark.sql("DROP TABLE IF EXISTS t")


def played(script, names):
    scope = names | {"catalog": names["spark"].catalog}

    def step(text):
        return eval(text, scope) if text[0].islower() or text[0] in "[(" else names["spark"].sql(text)

    return [outcome(lambda text=text: step(text), ordered=False) for text in script.split("; ")]


@cases("""
CREATE TEMP VIEW v AS SELECT id FROM emp WHERE id < 3; SELECT * FROM V; CREATE TEMPORARY VIEW v AS SELECT 1
CREATE TEMP VIEW v AS SELECT 1 AS n; CREATE OR REPLACE TEMP VIEW v (x, y) AS VALUES (2, 3); TABLE v
CREATE GLOBAL TEMP VIEW g AS WITH x AS (SELECT 1 AS n) SELECT * FROM x; SELECT g.n FROM global_temp.g; TABLE g
CREATE TEMP VIEW v AS SELECT nothing FROM emp; catalog.tableExists("v")
CREATE TEMP VIEW v AS SELECT 1; DROP VIEW v; DROP VIEW v; DROP VIEW IF EXISTS v; DROP TABLE v
emp.createTempView("v"); emp.createTempView("v"); spark.table("v").select("v.id"); catalog.dropTempView("v");
    catalog.dropTempView("v"); spark.table("v")
emp.createTempView("v"); (df := spark.sql("SELECT id + 1 AS id FROM v")).createOrReplaceTempView("v"); df;
    TABLE v
emp.createTempView("v"); CREATE TEMP VIEW w AS SELECT count(*) AS n FROM v;
    dept.createOrReplaceTempView("v"); TABLE w
CREATE TEMP VIEW v AS SELECT 1; CREATE OR REPLACE TEMP VIEW v AS SELECT * FROM v
dept.createTempView("v"); CACHE TABLE w AS SELECT * FROM v; emp.createOrReplaceTempView("v"); TABLE w;
    a.createOrReplaceTempView("v"); TABLE w
emp.createTempView("v"); spark.table("v").join(spark.table("v"), "id").count()
DESCRIBE nest; DESC TABLE emp; DESCRIBE QUERY SELECT 1.5 AS x; DESCRIBE nothing
SHOW TABLES LIKE 'e*|dept'; SHOW TABLES IN nothing
[(t.name, t.isTemporary, t.tableType) for t in catalog.listTables(pattern="e*")];
    [(c.name, c.dataType, c.nullable) for c in catalog.listColumns("dept")]
[catalog.functionExists(name) for name in ("twice", "abs", "nothing")]; catalog.currentDatabase()
SET my.key = some value; SET my.key; spark.conf.get("my.key"); RESET my.key; SET my.key
SET TIME ZONE 'Asia/Tokyo'; SELECT string(timestamp_seconds(0)) AS t; SET spark.sql.session.timeZone=UTC
CACHE TABLE v AS SELECT id FROM emp; catalog.isCached("v"); TABLE v; UNCACHE TABLE v; catalog.isCached("v");
    TABLE v
emp.limit(2).createTempView("v"); CACHE LAZY TABLE v; catalog.isCached("v"); CLEAR CACHE;
    catalog.isCached("v")
UNCACHE TABLE nothing; UNCACHE TABLE IF EXISTS nothing
(df := emp.filter("id < 3").cache()).is_cached; df.join(df, "id").count(); df.unpersist().is_cached; df
""")
def test_views_and_settings(as_on_spark, names, case):
    as_on_spark(case, lambda: played(case, names))


@cases("""
CREATE TABLE t AS SELECT id, name FROM emp WHERE id < 3; INSERT INTO t VALUES (7, 'x'), (8.2, 'y');
    TABLE default.t;
    CREATE TABLE t AS SELECT 1; CREATE TABLE IF NOT EXISTS t AS SELECT 1; DROP VIEW t; DROP TABLE t; TABLE t
CREATE TABLE t (n INT, s STRING) USING parquet; TABLE t; INSERT INTO t (s) VALUES ('a'); TABLE t;
    INSERT INTO TABLE t BY NAME SELECT 'b' AS s, 2 AS n; TABLE t; INSERT OVERWRITE t SELECT 3, 'c'; TABLE t
CREATE TABLE t (n INT) USING parquet; INSERT INTO t VALUES (1, 2); INSERT INTO t VALUES ('1'); TABLE t
CREATE TABLE t USING parquet PARTITIONED BY (dept) AS SELECT dept, id FROM emp; DESCRIBE t; TABLE t;
    SELECT t.id FROM spark_catalog.default.t WHERE dept = 20; SHOW TABLES LIKE 't'
dept.write.saveAsTable("t"); dept.write.saveAsTable("t"); spark.table("t").createTempView("v");
    dept.select("name", "dept").write.saveAsTable("t", mode="append"); spark.table("t").count();
    dept.limit(1).write.insertInto("t", overwrite=True); spark.read.table("t");
    a.write.mode("overwrite").saveAsTable("t"); spark.table("t").columns
INSERT INTO nothing VALUES (1)
""")
def test_saved_tables(as_on_spark, names, case):
    as_on_spark(case, lambda: played(case, names))


def test_files_by_path(spark, tmp_path):
    spark.range(3).write.parquet(str(tmp_path / "ids"))
    spark.sql(f"CREATE TEMP VIEW v USING parquet OPTIONS (path '{tmp_path}/ids')")
    assert spark.sql(f"SELECT sum(id) FROM parquet.`{tmp_path}/ids` JOIN v USING (id)").collect() == [(3,)]

"""What Volley cannot do exactly is an error that names it."""

import subprocess
import sys

import pytest
from pyspark.errors import UnsupportedOperationException


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("WITH RECURSIVE t AS (SELECT 1) SELECT * FROM t", "RECURSIVE"),
        ("SELECT id FROM range(3) QUALIFY rank() OVER (ORDER BY id) = 1", "QUALIFY"),
        ("SELECT DISTINCT ON (id) id FROM range(3)", "ON"),
        ("SELECT 1 AS n UNION BY NAME SELECT 2 AS n", "BY NAME"),
        ("SELECT collect_list(id ORDER BY id) FROM range(3)", "ORDER"),
        ("SELECT listagg(id) WITHIN GROUP (ORDER BY id) FROM range(3)", "WITHIN GROUP"),
        ("SELECT sum(id) OVER (ORDER BY id ROWS 1 PRECEDING EXCLUDE CURRENT ROW) FROM range(3)", "EXCLUDE"),
        ("SELECT * FROM range(3) TABLESAMPLE (BUCKET 1 OUT OF 2)", "BUCKET"),
        ("SELECT * FROM range(3) LIMIT 50 PERCENT", "LIMIT OPTIONS"),
        ("SELECT * REPLACE (1 AS id) FROM range(3)", "REPLACE"),
        ("SELECT * FROM range(3) VERSION AS OF 1", "VERSION"),
        ("SELECT CAST('1' AS VARIANT)", "variant"),
        ("SELECT (SELECT max(same(b.id)) FROM range(3) b WHERE b.id < a.id) FROM range(3) a", "outer query"),
        (
            "SELECT (SELECT max(b.id) FROM range(3) b WHERE same(b.id + a.id) > 1) FROM range(3) a",
            "outer query",
        ),
        ("CREATE VIEW v AS SELECT 1", "CREATE VIEW"),
        ("CREATE TABLE t USING parquet LOCATION 'elsewhere'", "LOCATION"),
        ("INSERT INTO t PARTITION (k = 1) VALUES (1)", "PARTITION"),
        ("DELETE FROM t", "DELETE"),
        ("DESCRIBE HISTORY t", "DESCRIBE"),
        ("SET spark.sql.ansi.enabled = false", "ansi.enabled"),
    ],
)
def test_sql_that_is_refused(spark, query, named):
    spark.udf.register("same", lambda value: value, "long")
    with pytest.raises(UnsupportedOperationException, match=named):
        spark.sql(query).collect()


def test_a_job_without_sql_does_not_import_sqlglot():
    job = """if True:
        import sys, volley
        rows = volley.session().createDataFrame([(1, [2.0])], "k int, v array<double>")
        assert rows.join(rows, "k").distinct().count() == 1
        assert "sqlglot" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", job], check=True)

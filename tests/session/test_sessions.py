"""One session under many threads, and two sessions side by side."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import functions as F

import volley


def test_eight_threads_query_one_session(spark):
    def query(factor):
        times = F.pandas_udf(lambda x: x * factor, "long")
        df = spark.range(50_000).select(times("id").alias("x"), (F.col("id") % 5).alias("k"))
        firsts = df.groupBy("k").applyInPandas(lambda frame: frame.tail(1), "x long, k long")
        return firsts.agg(F.sum("x")).first()[0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(query, range(24))) == [
            sum(range(49_995, 50_000)) * factor for factor in range(24)
        ]


def test_two_sessions_share_nothing_and_leave_nothing(spark, tmp_path):
    other = volley.session({"volley.workers": 0, "volley.temp.dir": tmp_path, "my.key": "theirs"})
    other.range(1).createTempView("only_theirs")
    other.udf.register("only_theirs", lambda: 1, "int")
    other.sparkContext.broadcast(1)
    assert other.sql("SELECT only_theirs() FROM only_theirs").collect() == [(1,)]
    assert {folder.stat().st_mode & 0o777 for folder in tmp_path.iterdir()} == {0o700}
    assert spark.conf.get("my.key", None) is None
    for text in ("SELECT * FROM only_theirs", "SELECT only_theirs()"):
        with pytest.raises(AnalysisException, match="only_theirs"):
            spark.sql(text)
    other.stop()
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(PySparkException, match="NO_ACTIVE_SESSION"):
        other.range(1).collect()
    assert spark.range(2).select(F.sum("id")).collect() == [(1,)]


def test_a_with_block_stops_its_session():
    with volley.session() as spark:
        assert spark.range(2).count() == 2
    assert spark.is_stopped


def test_an_action_inside_a_streamed_loop_does_not_deadlock(spark):
    df = spark.range(10**12).mapInPandas(lambda batches: batches, "id long")
    counts = []
    for row in df.toLocalIterator():
        counts.append(spark.range(len(counts)).mapInPandas(lambda batches: batches, "id long").count())
        if len(counts) == 3:
            assert row.id >= 0
            break
    assert counts == [0, 1, 2]


def test_the_engine_opens_no_network_socket(spark):
    spark.range(3).select(F.udf(lambda x: x, "long")("id")).collect()
    ours = {str(link.readlink()) for link in Path("/proc/self/fd").iterdir() if link.exists()}
    tables = (Path("/proc/self/net", name) for name in ("tcp", "tcp6"))
    rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    listening = {f"socket:[{row[9]}]" for row in rows if row[3] == "0A"}
    assert not ours & listening


@pytest.mark.parametrize("text", ["it's", 'a"b', "`", "a.b", "{0}", "'); DROP TABLE t; --", "\\", "\0", "%s"])
def test_users_text_stays_text(spark, text):
    column = F.col("`" + text.replace("`", "``") + "`")
    df = spark.createDataFrame([(text,), ("other",)], "s string").toDF(text).filter(column == text)
    (row,) = df.groupBy(column).agg(F.max(F.struct(column, F.lit(text).alias("same")))).collect()
    assert (row[text], row[1].asDict()) == (text, {text: text, "same": text})


@pytest.mark.parametrize(
    "use",
    [
        lambda df: df.select(F.udf(repr)(F.array(F.struct("*")))),
        lambda df: df.select(F.udf(lambda: (1,), df.schema)()),
        lambda df: df.mapInArrow(lambda batches: batches, "id long"),
    ],
)
def test_a_udf_never_gets_a_name_cut_short(spark, use):
    with pytest.raises(PySparkException, match="NUL character in the name"):
        use(spark.range(1).toDF("a\0b")).collect()

"""UDFs from columns to one value: as aggregates, and over windows."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyspark.sql import Window
from pyspark.sql import functions as F
from pyspark.sql.functions import PandasUDFType, arrow_udf, pandas_udf

pytestmark = pytest.mark.filterwarnings("ignore:.*type hints:UserWarning")


@pytest.fixture
def readings(spark):
    return spark.createDataFrame([(1, 1.0), (1, 2.0), (2, 3.0), (2, 5.0), (2, 10.0)], "id long, v double")


@pytest.fixture(params=["pandas", "arrow"])
def mean_udf(spark, request):
    if request.param == "pandas":

        @pandas_udf("double")
        def mean_udf(v: pd.Series) -> float:
            return v.mean()
    else:

        @arrow_udf("double")
        def mean_udf(v: pa.Array) -> float:
            return pc.mean(v)

    return mean_udf


def test_in_select_and_agg(readings, mean_udf, conf):
    conf("spark.sql.execution.arrow.maxRecordsPerBatch", "2")
    whole = readings.select(mean_udf("v"))
    assert whole.columns == ["mean_udf(v)"]
    assert whole.collect() == [(4.2,)]
    grouped = readings.groupBy("id").agg(mean_udf("v"), (mean_udf(F.col("v") * 2) + 1).alias("more"))
    assert grouped.columns == ["id", "mean_udf(v)", "more"]
    assert sorted(grouped.collect()) == [(1, 1.5, 4.0), (2, 6.0, 13.0)]


def test_over_windows(readings, mean_udf):
    by_id = Window.partitionBy("id")
    windows = [
        by_id.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing),
        by_id.orderBy("v"),
        by_id.orderBy("v").rowsBetween(-1, 0),
        by_id.orderBy("v").rangeBetween(-2, 2),
        by_id.orderBy("v").rowsBetween(1, 1),
    ]
    df = readings.select("v", *(mean_udf("v").over(window) for window in windows))
    assert sorted(df.collect()) == [
        (1.0, 1.5, 1.0, 1.0, 1.5, 2.0),
        (2.0, 1.5, 1.5, 1.5, 1.5, None),
        (3.0, 6.0, 3.0, 3.0, 4.0, 5.0),
        (5.0, 6.0, 4.0, 4.0, 4.0, 10.0),
        (10.0, 6.0, 6.0, 7.5, 10.0, None),
    ]


def test_with_column_over_everything(readings, mean_udf):
    df = readings.withColumn("centred", F.col("v") - mean_udf("v").over(Window.partitionBy()))
    assert sorted(row.centred for row in df.collect()) == pytest.approx([-3.2, -2.2, -1.2, 0.8, 5.8])


def test_a_frame_keeps_its_rows_labels(spark):
    @pandas_udf("array<long>")
    def labels(v: pd.Series) -> list:
        return v.index.tolist()

    df = spark.range(3).select("id", labels("id").over(Window.orderBy("id").rowsBetween(-1, 0)))
    assert sorted(df.collect()) == [(0, [0]), (1, [0, 1]), (2, [1, 2])]


def test_several_arguments_by_keyword(readings):
    @pandas_udf("double")
    def weighted(v: pd.Series, w: pd.Series) -> float:
        return (v * w).sum() / w.sum()

    older = pandas_udf(lambda v: v.max(), "double", PandasUDFType.GROUPED_AGG)
    df = readings.groupBy("id").agg(weighted(w=F.lit(2), v=F.col("v")), older("v"))
    assert df.columns == ["id", "weighted(w => 2, v => v)", "<lambda>(v)"]
    assert sorted(df.collect()) == [(1, 1.5, 2.0), (2, 6.0, 10.0)]


def test_many_groups(spark):
    @pandas_udf("long")
    def spread(v: pd.Series) -> int:
        return v.max() - v.min() + v.index[-1]

    df = spark.range(3000).groupBy((F.col("id") % 1000).alias("k")).agg(spread("id"))
    assert sorted(df.collect()) == [(k, 2002) for k in range(1000)]


def test_no_rows_give_no_result(readings, mean_udf):
    assert readings.filter("v < 0").select(mean_udf("v")).collect() == []


@pytest.mark.departure("Spark's windows are read-only, or share their values")
def test_a_change_to_one_window_does_not_show_in_the_next(spark):
    @pandas_udf("double")
    def lowered(values: pd.Series) -> float:
        values -= 1
        return values.sum()

    @pandas_udf("double")
    def added(vectors: pd.Series) -> float:
        total = vectors.iloc[0]
        for vector in vectors.iloc[1:]:
            total += vector
        return total[0]

    value, last_three = F.col("id") + 1.0, Window.orderBy("id").rowsBetween(-2, 0)
    df = spark.range(5).select("id", lowered(value).over(last_three), added(F.array(value)).over(last_three))
    assert sorted(df.collect()) == [(0, 0, 1), (1, 1, 3), (2, 3, 6), (3, 6, 9), (4, 9, 12)]

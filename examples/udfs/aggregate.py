"""A Series-to-scalar UDF: a model's error for each region, and over a sliding window."""

import pandas as pd
from pyspark.sql import Window
from pyspark.sql.functions import pandas_udf

import volley

spark = volley.session()
forecasts = spark.createDataFrame(
    [("north", 1, 10.0, 11.0), ("north", 2, 12.0, 15.0), ("north", 3, 9.0, 14.0), ("south", 1, 7.0, 7.5)],
    "region string, day int, actual double, predicted double",
)


@pandas_udf("double")
def mean_error(actual: pd.Series, predicted: pd.Series) -> float:
    return (actual - predicted).abs().mean()


error = mean_error("actual", "predicted")
forecasts.groupBy("region").agg(error.alias("error")).orderBy("region").show()

two_days = Window.partitionBy("region").orderBy("day").rowsBetween(-1, 0)
forecasts.select("region", "day", error.over(two_days).alias("error")).orderBy("region", "day").show()

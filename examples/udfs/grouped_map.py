"""applyInPandas: fits a model to each group."""

import numpy as np
import pandas as pd

import volley

spark = volley.session()
sales = spark.createDataFrame(
    [("a", 1, 10.0), ("a", 2, 12.0), ("a", 3, 14.0), ("b", 1, 9.0), ("b", 2, 6.0)],
    "store string, week int, units double",
)


def next_week(key, history):
    trend = np.polynomial.Polynomial.fit(history.week, history.units, deg=1)
    week = history.week.max() + 1
    return pd.DataFrame({"store": key, "week": week, "units": trend(week).round(1)})


sales.groupBy("store").applyInPandas(next_week, sales.schema).orderBy("store").show()

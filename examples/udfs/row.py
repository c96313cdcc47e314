"""A row UDF: plain Python on one row at a time, from DataFrames or from SQL."""

import volley

spark = volley.session()


def risk_band(score):
    return None if score is None else "high" if score > 0.8 else "low"


spark.udf.register("risk_band", risk_band, "string")
spark.createDataFrame([(0.3,), (0.9,), (None,)], "score double").createOrReplaceTempView("scores")
spark.sql("SELECT score, risk_band(score) FROM scores").show()

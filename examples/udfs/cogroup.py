"""cogroup: scores each store's rows with that store's own coefficients."""

import volley

spark = volley.session()
offers = spark.createDataFrame([("a", 2.0), ("a", 3.0), ("b", 2.0)], "store string, price double")
models = spark.createDataFrame(
    [("a", 20.0, -4.0), ("b", 9.0, -1.0)], "store string, base double, slope double"
)


def demand(offers, model):
    return offers.assign(demand=model.base[0] + model.slope[0] * offers.price)


pairs = offers.groupBy("store").cogroup(models.groupBy("store"))
pairs.applyInPandas(demand, "store string, price double, demand double").orderBy("store", "price").show()

"""mapInPandas: scores each batch, and keeps only the outliers."""

import numpy as np
from sklearn.covariance import EmpiricalCovariance

import volley

spark = volley.session()
model = EmpiricalCovariance().fit(np.random.default_rng(0).normal(size=(500, 2)))


def outliers(frames):
    for frame in frames:
        yield frame[model.mahalanobis(frame[["x", "y"]].to_numpy()) > 25]


points = spark.createDataFrame([(1, 0.1, 0.4), (2, 9.0, -7.0), (3, -0.6, 1.0)], "id int, x double, y double")
points.mapInPandas(outliers, points.schema).show()

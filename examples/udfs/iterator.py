"""An iterator UDF: loads the model once, then scores every batch."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import joblib
import pandas as pd
from pyspark.sql.functions import pandas_udf
from sklearn.linear_model import LinearRegression

import volley

spark = volley.session()
folder = tempfile.TemporaryDirectory()
path = Path(folder.name) / "fare.joblib"
joblib.dump(LinearRegression().fit([[1, 5], [2, 5], [2, 9]], [6, 8, 10]), path)


@pandas_udf("decimal(6,2)")
def fare(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
    model = joblib.load(path)
    for miles, minutes in batches:
        yield pd.Series(model.predict(pd.concat([miles, minutes], axis=1).to_numpy()))


trips = spark.createDataFrame([(3.0, 12.0), (10.0, 25.0)], "miles double, minutes double")
trips.withColumn("fare", fare("miles", "minutes")).show()
folder.cleanup()

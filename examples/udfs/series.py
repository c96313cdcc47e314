"""A Series UDF: one call for each batch, with a model that travels with the function."""

import pandas as pd
from pyspark.sql.functions import pandas_udf, struct
from sklearn.datasets import load_wine
from sklearn.tree import DecisionTreeClassifier

import volley

spark = volley.session()
wines, cultivars = load_wine(return_X_y=True, as_frame=True)
model = DecisionTreeClassifier(random_state=0).fit(wines, cultivars)


@pandas_udf("long")
def cultivar(features: pd.DataFrame) -> pd.Series:
    return pd.Series(model.predict(features))


scored = spark.createDataFrame(wines).withColumn("cultivar", cultivar(struct(*wines.columns)))
scored.groupBy("cultivar").count().orderBy("cultivar").show()

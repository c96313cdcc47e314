"""The Arrow twins: the same shapes on pyarrow objects, with no pandas."""

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.functions import arrow_udf

import volley

spark = volley.session()
margins = spark.createDataFrame(
    [("a", -2.0), ("a", 0.0), ("b", 1.0), ("b", 3.0)], "shop string, margin double"
)


@arrow_udf("double")
def probability(margin: pa.Array) -> pa.Array:
    return pc.round(pc.divide(1.0, pc.add(1.0, pc.exp(pc.negate(margin)))), 3)


def likely(batches):
    return (batch.filter(pc.field("p") >= 0.5) for batch in batches)


def best(table):
    return table.sort_by([("p", "descending")]).slice(0, 1)


scored = margins.select("shop", probability("margin").alias("p"))
kept = scored.mapInArrow(likely, scored.schema)
kept.groupBy("shop").applyInArrow(best, scored.schema).orderBy("shop").show()

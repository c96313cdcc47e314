"""Duplicates, missing values, samples, statistics and changes of shape."""

from typing import Any

from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.sql.types import StructType

from volley.plan import syntax as S
from volley.plan.connect.literals import read_literal
from volley.plan.connect.reader import Reader, relation
from volley.plan.errors import refused
from volley.plan.frame import Frame, split_name
from volley.plan.relations import conform, missing, reshape, samples, sets, statistics
from volley.plan.relations.select import select
from volley.plan.resolve import Resolver


@relation("deduplicate")
def _deduplicate(reader: Reader, node: Any) -> Frame:
    if node.within_watermark:
        raise refused("watermarks")
    frame = reader.relation(node.input)
    return (
        sets.distinct(frame) if node.all_columns_as_keys else sets.drop_duplicates(frame, node.column_names)
    )


@relation("fill_na")
def _fill(reader: Reader, node: Any) -> Frame:
    values = [read_literal(reader.context, value) for value in node.values]
    return missing.fill(reader.scope, reader.relation(node.input), node.cols, values)


@relation("drop_na")
def _drop(reader: Reader, node: Any) -> Frame:
    least = node.min_non_nulls if node.HasField("min_non_nulls") else None
    return missing.drop_missing(reader.scope, reader.relation(node.input), node.cols, least)


@relation("replace")
def _replace(reader: Reader, node: Any) -> Frame:
    context = reader.context
    pairs = [
        (read_literal(context, r.old_value), read_literal(context, r.new_value)) for r in node.replacements
    ]
    return missing.replace(reader.scope, reader.relation(node.input), node.cols, pairs)


@relation("sample")
def _sample(reader: Reader, node: Any) -> Frame:
    frame = reader.relation(node.input)
    if node.with_replacement:
        return samples.resample(reader.context, frame, node.upper_bound - node.lower_bound, node.seed)
    return samples.sample(frame, node.lower_bound, node.upper_bound, node.seed)


@relation("sample_by")
def _sample_by(reader: Reader, node: Any) -> Frame:
    frame = reader.relation(node.input)
    key = Resolver(reader.scope, frame)(reader.expression(node.col))
    fractions = [(read_literal(reader.context, part.stratum), part.fraction) for part in node.fractions]
    return samples.sample_by(reader.context, frame, key, fractions, node.seed)


@relation("summary")
def _summary(reader: Reader, node: Any) -> Frame:
    return statistics.summary(
        reader.context, reader.relation(node.input), node.statistics or statistics.SUMMARISED
    )


@relation("describe")
def _describe(reader: Reader, node: Any) -> Frame:
    frame = reader.relation(node.input)
    if node.cols:
        frame = select(
            reader.scope, frame, [S.Star() if name == "*" else S.Name(split_name(name)) for name in node.cols]
        )
    return statistics.summary(reader.context, frame, statistics.DESCRIBED)


@relation("approx_quantile")
def _quantiles(reader: Reader, node: Any) -> Frame:
    return statistics.quantiles(reader.scope, reader.relation(node.input), node.cols, node.probabilities)


@relation("corr")
def _correlation(reader: Reader, node: Any) -> Frame:
    return statistics.association(reader.scope, reader.relation(node.input), "corr", (node.col1, node.col2))


@relation("cov")
def _covariance(reader: Reader, node: Any) -> Frame:
    return statistics.association(
        reader.scope, reader.relation(node.input), "covar_samp", (node.col1, node.col2)
    )


@relation("unpivot")
def _unpivot(reader: Reader, node: Any) -> Frame:
    resolver = Resolver(reader.scope, reader.relation(node.input))
    ids = resolver.items(reader.expressions(node.ids))
    values = resolver.items(reader.expressions(node.values.values)) if node.HasField("values") else None
    names = node.variable_column_name, node.value_column_name
    return reshape.unpivot(reader.context, resolver.frame, ids, values, names)


@relation("to_schema")
def _to_schema(reader: Reader, node: Any) -> Frame:
    schema = proto_schema_to_pyspark_data_type(node.schema)
    assert isinstance(schema, StructType)
    return conform.to_schema(reader.context, reader.relation(node.input), schema)

"""One Python function, as each engine runs it over a Parquet file.

Every contender calls the same function, on pandas objects where it takes them, and then reduces the results
to their "sum" or their "max". The floor is pyarrow's scan, and one core's share of the bare calls.
"""

import subprocess
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from itertools import starmap
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bench.race import BATCH_SIZES, CORES, Contender, made_once, on_engines

ARROW_TYPES = {"long": pa.int64(), "double": pa.float64(), "string": pa.string()}


def exhaust(calls):
    deque(calls, maxlen=0)


def as_pandas(array):
    """A Series function takes a struct as a frame."""
    return (pa.Table.from_struct_array(array) if pa.types.is_struct(array.type) else array).to_pandas()


@dataclass(frozen=True)
class Shape:
    """Each method that bears a contender's name does the set-up, and returns the job."""

    function: Callable
    source: Callable[[], Path]
    columns: tuple[str, ...]
    result: str = "double"
    reduce: str = "sum"

    peers = ()

    def contenders(self, batch_sizes=BATCH_SIZES) -> dict[str, Contender]:
        own = {name: getattr(self, name) for name in (*self.peers, "floor")}
        return on_engines(self.on_session, batch_sizes=batch_sizes) | own

    def on_session(self, spark):
        from pyspark.sql import functions as F

        def job():
            df = self.query(spark.read.parquet(str(self.source())).select(*self.columns))
            return df.agg(getattr(F, self.reduce)(df.columns[-1])).collect()[0][0]

        return job

    def query(self, df):
        """The DataFrame whose last column holds the results."""
        raise NotImplementedError

    def bare_calls(self, table: pa.Table) -> Callable[[], object]:
        """Makes the arguments ready for `table`."""
        raise NotImplementedError

    def floor(self):
        table = self.read()
        calls = self.bare_calls(self.share_of(table))

        def job():
            self.read()
            calls()

        return job

    def share_of(self, table):
        return table.slice(0, len(table) // CORES)

    def read(self) -> pa.Table:
        return pq.read_table(self.source(), columns=list(self.columns))

    def reduced(self, results):
        return getattr(results, self.reduce)()

    def on_duckdb(self, function, **options):
        import duckdb

        connection = duckdb.connect()
        types = connection.read_parquet(str(self.source())).select(*self.columns).types
        connection.create_function("f", function, types, self.result, **options)
        query = f"SELECT {self.reduce}(f({', '.join(self.columns)})) FROM read_parquet(?)"
        return lambda: connection.execute(query, [str(self.source())]).fetchone()[0]

    def on_daft(self, add_results):
        import daft

        def job():
            df = add_results(daft.read_parquet(str(self.source())), map(daft.col, self.columns))
            return df.agg(self.reduced(daft.col("r"))).to_pydict()["r"][0]

        return job

    def daft_type(self):
        import daft

        return daft.DataType.from_arrow_type(ARROW_TYPES[self.result])

    def polars_type(self):
        import polars as pl

        return pl.from_arrow(pa.array([], ARROW_TYPES[self.result])).dtype

    def on_polars(self, results):
        import polars as pl

        return lambda: pl.scan_parquet(self.source()).select(self.reduced(results)).collect().item()


class Rows(Shape):
    """A row function of one column."""

    peers = ("duckdb", "polars", "daft", "pandas")

    def query(self, df):
        from pyspark.sql.functions import udf

        return df.select(udf(self.function, self.result, useArrow=True)(*self.columns))

    def bare_calls(self, table):
        from pyspark.sql import Row

        values = [Row(**value) if isinstance(value, dict) else value for value in table[0].to_pylist()]
        return lambda: exhaust(map(self.function, values))

    def duckdb(self):
        return self.on_duckdb(self.function)

    def polars(self):
        import polars as pl

        column = pl.col(*self.columns)
        return self.on_polars(column.map_elements(self.function, self.polars_type(), skip_nulls=False))

    def daft(self):
        import daft

        function = daft.func(self.function, return_dtype=self.daft_type())
        return self.on_daft(lambda df, columns: df.select(function(*columns).alias("r")))

    def pandas(self):
        return lambda: self.reduced(self.read()[0].to_pandas().map(self.function))


class Series(Shape):
    peers = ("duckdb", "polars", "daft", "pandas")

    def query(self, df):
        from pyspark.sql.functions import pandas_udf

        return df.select(pandas_udf(self.function, self.result)(*self.columns))

    def bare_calls(self, table):
        batches = [list(map(as_pandas, batch.columns)) for batch in table.to_batches(BATCH_SIZES[0])]
        return lambda: exhaust(self.function(*batch) for batch in batches)

    def through_arrow(self, *arrays):
        return pa.array(self.function(*map(as_pandas, arrays)), ARROW_TYPES[self.result])

    def duckdb(self):
        call = wraps(self.function)(lambda *arrays: self.through_arrow(*arrays))  # DuckDB counts parameters
        return self.on_duckdb(call, type="arrow", null_handling="special")

    def polars(self):
        import polars as pl

        def call(columns):
            return pl.from_arrow(self.through_arrow(*(column.to_arrow() for column in columns)))

        return self.on_polars(pl.map_batches(self.columns, call, self.polars_type(), is_elementwise=True))

    def daft(self):
        import daft

        @daft.func.batch(return_dtype=self.daft_type())
        def call(*columns):
            return self.through_arrow(*(column.to_arrow() for column in columns))

        return self.on_daft(lambda df, columns: df.select(call(*columns).alias("r")))

    def pandas(self):
        return lambda: self.reduced(self.function(*map(as_pandas, self.read().columns)))


class SeriesIterator(Series):
    """The peers that have no such form call it as a Series function."""

    def query(self, df):
        from pyspark.sql.functions import PandasUDFType, pandas_udf

        function = self.function
        calls = pandas_udf(lambda batches: starmap(function, batches), self.result, PandasUDFType.SCALAR_ITER)
        return df.select(calls(*self.columns))


class Arrays(Series):
    """A function of Arrow arrays."""

    peers = ("duckdb", "polars", "daft")

    def query(self, df):
        from pyspark.sql.functions import arrow_udf

        return df.select(arrow_udf(self.function, self.result)(*self.columns))

    def bare_calls(self, table):
        batches = table.to_batches(BATCH_SIZES[0])
        return lambda: exhaust(self.function(*batch.columns) for batch in batches)

    def through_arrow(self, *arrays):
        return self.function(*arrays)


class InC(Series):
    """Volley runs examples/c/distance_udf.c, and the peers the same as a Series function."""

    def query(self, df):
        import volley
        from volley.engine.session import is_embedded

        if not is_embedded(df.sparkSession):
            return super().query(df)
        return df.select(volley.c_udf(distance_library(), "distance", "double")(*self.columns))


def distance_library():
    root = Path(__file__).parent.parent
    command = [
        "cc",
        "-O2",
        "-shared",
        "-fPIC",
        "-I",
        root / "include",
        root / "examples/c/distance_udf.c",
        "-lm",
    ]
    return made_once("distance_udf.so", lambda path: subprocess.run([*command, "-o", path], check=True))


class Map(Shape):
    """A function from one frame to another of the same schema."""

    peers = ("pandas",)

    def query(self, df):
        function = self.function
        return df.mapInPandas(lambda frames: map(function, frames), df.schema)

    def bare_calls(self, table):
        frames = [batch.to_pandas() for batch in table.to_batches(BATCH_SIZES[0])]
        return lambda: exhaust(map(self.function, frames))

    def pandas(self):
        return lambda: self.reduced(self.function(self.read().to_pandas()).iloc[:, -1])


class Grouped(Shape):
    """The first column is the key. A group comes whole, so the batch size matters little."""

    def contenders(self, batch_sizes=BATCH_SIZES):
        return super().contenders(batch_sizes[:1])

    def share_of(self, table):
        return super().share_of(table.sort_by(self.columns[0]))

    def groups(self, table):
        return table.to_pandas().groupby(self.columns[0], sort=False)


class GroupedMap(Grouped):
    peers = ("polars", "pandas")

    def query(self, df):
        return df.groupBy(self.columns[0]).applyInPandas(self.function, df.schema)

    def bare_calls(self, table):
        frames = [frame for _, frame in self.groups(table)]
        return lambda: exhaust(map(self.function, frames))

    def polars(self):
        import polars as pl

        def job():
            groups = pl.read_parquet(self.source(), columns=self.columns).group_by(self.columns[0])
            results = groups.map_groups(lambda group: pl.from_pandas(self.function(group.to_pandas())))
            return self.reduced(results[:, -1])

        return job

    def pandas(self):
        return lambda: self.reduced(
            self.groups(self.read())[list(self.columns)].apply(self.function).iloc[:, -1]
        )


class Cogroup(Grouped):
    """The table meets itself."""

    peers = ("pandas",)

    def query(self, df):
        key = self.columns[0]
        other = df.sparkSession.read.parquet(str(self.source())).select(*self.columns)
        return df.groupBy(key).cogroup(other.groupBy(key)).applyInPandas(self.function, df.schema)

    def bare_calls(self, table):
        frames = [frame for _, frame in self.groups(table)]
        return lambda: exhaust(map(self.function, frames, frames))

    def pandas(self):
        def job():
            right = dict(iter(self.groups(self.read())))
            results = pd.concat(self.function(left, right[key]) for key, left in self.groups(self.read()))
            return self.reduced(results.iloc[:, -1])

        return job


class Aggregate(Grouped):
    peers = ("polars", "daft", "pandas")

    def as_udf(self):
        from pyspark.sql.functions import PandasUDFType, pandas_udf

        return pandas_udf(self.function, self.result, PandasUDFType.GROUPED_AGG)(self.columns[1])

    def query(self, df):
        return df.groupBy(self.columns[0]).agg(self.as_udf().alias("r"))

    def bare_calls(self, table):
        groups = [series for _, series in self.groups(table)[self.columns[1]]]
        return lambda: exhaust(map(self.function, groups))

    def polars(self):
        import polars as pl

        key, value = self.columns
        results = pl.col(value).map_batches(
            lambda group: self.function(pd.Series(group.to_numpy())), self.polars_type(), returns_scalar=True
        )
        return lambda: self.reduced(
            pl.scan_parquet(self.source()).group_by(key).agg(results).collect()[value]
        )

    def daft(self):
        import daft

        @daft.func.batch(return_dtype=self.daft_type())
        def call(group):
            return [self.function(group.to_arrow().to_pandas())]

        key, value = self.columns
        return self.on_daft(lambda df, _: df.groupby(key).map_groups(call(daft.col(value)).alias("r")))

    def pandas(self):
        return lambda: self.reduced(self.groups(self.read())[self.columns[1]].agg(self.function))


class Sliding(Aggregate):
    """Each row with the nine before it, in the order of the values."""

    peers = ("pandas",)

    def query(self, df):
        from pyspark.sql import Window

        key, value = self.columns
        return df.select(
            self.as_udf().over(Window.partitionBy(key).orderBy(value).rowsBetween(-9, 0)).alias("r")
        )

    def rolling(self, table):
        return self.groups(table.sort_by(self.columns[1]))[self.columns[1]].rolling(10, min_periods=1)

    def bare_calls(self, table):
        frames = list(self.rolling(table))
        return lambda: exhaust(map(self.function, frames))

    def pandas(self):
        return lambda: self.reduced(self.rolling(self.read()).apply(self.function))

"""Races that only read files, or only write them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench import file_floors
from bench.race import Race, made_once, on_engines
from bench.wide import writing

Job = Callable[[], Any]
ORDERS = {"id": "long", "shop": "string", "price": "double", "items": "long", "day": "date"}
TOTALS = ["sum(price * items) a", "count(DISTINCT shop) b", "count(DISTINCT day) c", "max(id) d"]


def orders(format: str, rows: int) -> str:
    def make(path: Path) -> None:
        import polars as pl

        random = np.random.default_rng(4)
        frame = pl.DataFrame(
            {
                "id": np.arange(rows),
                "shop": pl.Series([f"shop {number}" for number in range(20)])[random.integers(20, size=rows)],
                "price": random.lognormal(3, 1, rows).round(2),
                "items": random.integers(1, 9, rows),
                "day": np.datetime64("2024-01-01") + random.integers(365, size=rows),
            }
        )
        {"csv": frame.write_csv, "json": frame.write_ndjson, "parquet": frame.write_parquet}[format](path)

    return str(made_once(f"orders-{rows}.{format}", make))


def bare_rows(format: str, path: str) -> Any:
    """DuckDB reads JSON twice as fast as pyarrow, and pyarrow the others faster than DuckDB."""
    import duckdb

    if format == "json":
        return duckdb.read_json(path, columns=ORDERS, format="newline_delimited")
    if format == "parquet":
        return duckdb.from_arrow(file_floors.read_parquet(path, columns=[0, 1]).__arrow_c_stream__())
    kinds = dict(zip(ORDERS, [pa.int64(), pa.string(), pa.float64(), pa.int64(), pa.date32()], strict=True))
    table = pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(column_types=kinds))
    return duckdb.from_arrow(table.__arrow_c_stream__())


def reading(
    title: str, format: str, source: Callable[[], str], totals: list[str] = TOTALS, *, spark: bool = True
) -> Race:
    """From files to a few totals. Text comes with its schema. Spark is left out where it is too slow."""
    is_text, columns = format != "parquet", ", ".join(totals)

    def on_spark(session: Any) -> Job:
        path, options = source(), {"header": True} if format == "csv" else {}
        schema = ", ".join(map(" ".join, ORDERS.items())) if is_text else None
        return lambda: list(session.read.load(path, format, schema, **options).selectExpr(*totals).first())

    def on_duckdb() -> Job:
        import duckdb

        files = f"{source()}/*" if Path(source()).is_dir() else source()
        schema = {
            "csv": f", header = true, auto_detect = false, columns = {ORDERS}",
            "json": f", columns = {ORDERS}",
        }
        query = f"SELECT {columns} FROM read_{format}(?{schema.get(format, '')})"
        return lambda: duckdb.execute(query, [files]).fetchone()

    def on_polars() -> Job:
        import polars as pl

        kinds = dict(zip(ORDERS, [pl.Int64, pl.String, pl.Float64, pl.Int64, pl.Date], strict=True))
        scan = {"csv": pl.scan_csv, "json": pl.scan_ndjson, "parquet": pl.scan_parquet}[format]
        scan = partial(scan, source(), **({"schema": kinds} if is_text else {}))
        return lambda: scan().sql(f"SELECT {columns} FROM self").collect().row(0)

    def floor() -> Job:
        path = source()
        return lambda: bare_rows(format, path).aggregate(columns).fetchone()

    others = {"duckdb": on_duckdb, "polars": on_polars, "floor": floor}
    engines = {name: each for name, each in on_engines(on_spark).items() if spark or name != "spark"}
    return Race(title, engines | others, prepare=source)


def saving(title: str, format: str, rows: int, keys: tuple[str, ...] = ()) -> Race:
    """From a Parquet file to a folder."""
    source = partial(orders, "parquet", rows)

    def total(path: Path) -> Any:
        import duckdb

        files = [str(file) for file in path.rglob(f"*.{format}")] or [str(path)]
        query = f"SELECT count(*), sum(price * items) FROM read_{format}(?)"
        return duckdb.execute(query, [files]).fetchone()

    def on_spark(spark: Any) -> Job:
        options = {"header": True} if format == "csv" else {}
        frame = spark.read.parquet(source())
        return writing(
            lambda path: frame.write.save(path, format, partitionBy=list(keys) or None, **options), total
        )

    def on_duckdb() -> Job:
        import duckdb

        layout = f"PARTITION_BY ({', '.join(keys)})" if keys else "PER_THREAD_OUTPUT"
        copy, file = f"COPY (FROM read_parquet($1)) TO $2 (FORMAT {format}, {layout})", source()
        return writing(lambda path: duckdb.execute(copy, [file, path]), total)

    def on_polars() -> Job:
        import polars as pl

        def write(path: str) -> None:
            frame = pl.scan_parquet(file)
            if format == "parquet":
                target = pl.PartitionBy(path, key=list(keys)) if keys else path
                frame.sink_parquet(target, compression="snappy", mkdir=True)
            else:
                (frame.sink_csv if format == "csv" else frame.sink_ndjson)(path)

        file = source()
        return writing(write, total)

    def floor() -> Job:
        """It does not partition. pyarrow writes no JSON."""
        if format == "json":
            return on_duckdb()
        as_parquet = partial(pq.ParquetWriter, use_dictionary=list(ORDERS)[1:])
        copy = partial(
            file_floors.copy_parquet,
            source(),
            writer=pyarrow.csv.CSVWriter if format == "csv" else as_parquet,
        )
        return writing(copy, lambda path: None)

    others = {"duckdb": on_duckdb, "polars": on_polars, "floor": floor}
    return Race(title, on_engines(on_spark) | others, prepare=source)

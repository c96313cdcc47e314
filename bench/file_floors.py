"""The floors of the races on files: the libraries that Volley reads and writes with, bare, on all cores.

They check nothing, keep no order and stage no output. The command's floor runs this file as a script.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench.race import CORES

FILES_AT_ONCE = 32
Step = Callable[[pa.Table], pa.Table]


def on_all_cores(work: Callable[[int], Any]) -> list[Any]:
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, range(CORES)))


def share_of(path: str, core: int, columns: Sequence[int] | None = None) -> Iterator[pa.Table]:
    """One core's rows of a Parquet file, or of a folder of small ones."""

    def opened(file: Path | str) -> Any:
        reader = pq.ParquetReader()
        reader.open(str(file), pre_buffer=False)
        return reader

    if Path(path).is_dir():
        files = [str(file) for file in Path(path).iterdir()][core::CORES]
        for start in range(0, len(files), FILES_AT_ONCE):
            some = files[start : start + FILES_AT_ONCE]
            yield pa.concat_tables(opened(file).read_all(columns, False) for file in some).combine_chunks()
        return
    reader = opened(path)
    if groups := range(core, reader.num_row_groups, CORES):
        rows = max(8192, min(131_072, (1 << 20) // len(columns or reader.schema_arrow)))
        yield from map(pa.table, reader.iter_batches(rows, groups, columns, use_threads=False))


def read_parquet(
    path: str, step: Step = lambda table: table, columns: Sequence[int] | None = None
) -> pa.Table:
    def read(core: int) -> list[pa.Table]:
        return list(map(step, share_of(path, core, columns)))

    is_small = Path(path).is_file() and Path(path).stat().st_size < 1 << 20
    return pa.concat_tables(read(0) if is_small else [part for share in on_all_cores(read) for part in share])


def copy_parquet(
    path: str, target: str, writer: Callable[..., Any], step: Step = lambda table: table
) -> None:
    """`writer` takes a path and a schema."""
    Path(target).mkdir()

    def copy(core: int) -> None:
        tables = map(step, share_of(path, core))
        if (first := next(tables, None)) is not None:
            with writer(f"{target}/part-{core}", first.schema) as file:
                file.write_table(first)
                for table in tables:
                    file.write_table(table)

    copy(0) if Path(path).stat().st_size < 1 << 20 else on_all_cores(copy)


def scorer(model: str) -> Step:
    """Volley's model by itself, on the calling thread."""
    import volley

    loaded = volley.load_model(model, threads=1)

    def score(table: pa.Table) -> pa.Table:
        values = pa.py_buffer(loaded.predict_proba(table)[:, 1].astype("float64"))  # pa.array imports pandas
        return table.append_column(
            "prediction", pa.Array.from_buffers(pa.float64(), len(table), [None, values])
        )

    return score


def plain_parquet(path: str, schema: pa.Schema) -> Any:
    """The quickest settings for doubles that do not repeat."""
    return pq.ParquetWriter(path, schema, use_dictionary=False, compression="none")


def score_csv(score: Step, path: str, target: str) -> None:
    """The cells are written as they were read, which is quicker than printing their numbers."""
    names = pyarrow.csv.open_csv(path).schema.names
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
    batches = pyarrow.csv.read_csv(path, convert_options=as_text).to_batches()
    numbers = pa.schema(dict.fromkeys(names, pa.float64()))
    Path(target).mkdir()

    def write(core: int) -> None:
        with pa.OSFile(f"{target}/part-{core}", "w") as file:
            for number, cells in enumerate(map(pa.table, batches[core::CORES])):
                style = pyarrow.csv.WriteOptions(include_header=not number, quoting_style="none")
                scores = score(cells.cast(numbers))["prediction"]
                pyarrow.csv.write_csv(cells.append_column("prediction", scores), file, style)

    on_all_cores(write)


if __name__ == "__main__":
    format, model, source, target = sys.argv[1:]
    if format == "csv":
        score_csv(scorer(model), source, target)
    else:
        copy_parquet(source, target, plain_parquet, scorer(model))

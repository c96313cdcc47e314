import pyarrow as pa

from volley.files.settings import FileSettings
from volley.files.sinks import write
from volley.files.sources import open_source


def save(data, path, format="parquet", mode="error", by=(), settings=None, partition=None, **options):
    write(
        data if isinstance(data, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(data),
        format,
        str(path),
        mode=mode,
        partition_by=by,
        options=options,
        settings=settings or FileSettings(),
        partition=partition,
    )


def source(path, format="parquet", schema=None, settings=None, **options):
    return open_source(format, [str(path)], schema, options, settings or FileSettings())


def load(path, format="parquet", schema=None, hints=(), settings=None, **options):
    opened = source(path, format, schema, settings, **options)
    scan = opened.scan(range(len(opened.schema)), hints)
    return pa.Table.from_batches(list(scan), scan.schema)


def tree(folder):
    """Every file and folder below, hidden or not, with the bytes of the files."""
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}

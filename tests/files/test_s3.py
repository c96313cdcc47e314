import uuid

import pyarrow as pa
import pytest
from moto.server import ThreadedMotoServer
from pyarrow import fs

from tests.files.faults import NEW, OLD
from tests.files.support import load, save
from volley.errors import PathError
from volley.files import sinks
from volley.files.settings import FileSettings

KEYS = {"access_key": "test", "secret_key": "test", "region": "us-east-1"}


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def store(endpoint):
    return fs.S3FileSystem(endpoint_override=endpoint, allow_bucket_creation=True, **KEYS)


@pytest.fixture
def bucket(store):
    store.create_dir(name := uuid.uuid4().hex)
    return name


@pytest.fixture
def s3(endpoint):
    keys = {"endpoint": endpoint, "access.key": "test", "secret.key": "test", "endpoint.region": "us-east-1"}
    return {
        "settings": FileSettings(conf={f"spark.hadoop.fs.s3a.{key}": value for key, value in keys.items()})
    }


def numbers(path, *arguments, **options):
    return sorted(load(path, *arguments, **options)["n"].to_pylist())


def objects(store, bucket):
    return sorted(
        info.path for info in store.get_file_info(fs.FileSelector(bucket, recursive=True)) if info.is_file
    )


def test_every_mode(store, bucket, s3):
    path = f"s3a://{bucket}/a b/out"
    save(OLD, path, by=["k"], **s3)
    save(NEW, path, mode="ignore", by=["k"], **s3)
    with pytest.raises(PathError, match="already exists"):
        save(NEW, path, **s3)
    save(NEW, path, mode="overwrite", by=["k"], partitionOverwriteMode="dynamic", **s3)
    assert numbers(path, **s3) == [1, 4, 5, 6]
    assert numbers(f"{path}/k={{a,d}}/*.parquet", **s3) == [1, 6]
    save(OLD, path, mode="overwrite", **s3)
    save(NEW, path, mode="append", **s3)
    assert numbers(path, **s3) == [1, 2, 3, 4, 5, 6]
    assert [name.removeprefix(f"{bucket}/a b/out/")[:5] for name in objects(store, bucket)] == [
        "_SUCC",
        "part-",
        "part-",
    ]


def test_a_failed_write_changes_nothing(store, bucket, s3, monkeypatch):
    def failing():
        yield from NEW.to_batches() * 3
        raise ZeroDivisionError

    monkeypatch.setattr(sinks, "ROW_GROUP_BYTES", 1)
    for mode in ("error", "overwrite"):
        before = objects(store, bucket)
        with pytest.raises(ZeroDivisionError):
            save(
                pa.RecordBatchReader.from_batches(NEW.schema, failing()),
                f"s3://{bucket}/out",
                mode=mode,
                **s3,
            )
        assert objects(store, bucket) == before
        save(OLD, f"s3://{bucket}/out", mode=mode, **s3)


def test_text_with_the_usual_variables(bucket, endpoint, monkeypatch):
    variables = {
        "ENDPOINT_URL_S3": endpoint,
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
        "REGION": "us-east-1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    save(
        pa.table({"value": pa.array(["é"], pa.large_string())}),
        f"s3://{bucket}/t",
        "text",
        compression="gzip",
    )
    assert load(f"s3://{bucket}/t", "text").to_pydict() == {"value": ["é"]}
    with pytest.raises(PathError, match="does not exist"):
        load(f"s3://{bucket}/absent")


def test_delta(bucket, s3):
    save(OLD, f"s3://{bucket}/t", "delta", by=["k"], **s3)
    save(NEW, f"s3://{bucket}/t", "delta", "append", **s3)
    assert numbers(f"s3://{bucket}/t", "delta", **s3) == [1, 2, 3, 4, 5, 6]

"""A session's configuration. A key that would change answers is honoured or refused, never ignored."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from volley.errors import UnsupportedError
from volley.sizes import size_in_bytes
from volley.zones import zone_named

_SQL = "spark.sql."

# Keys under spark.sql that users may change, and their defaults. The client reads some of them itself.
_HONOURED = {
    "columnNameOfCorruptRecord": "_corrupt_record",
    "execution.arrow.maxBytesPerBatch": "67108864b",
    "execution.arrow.maxRecordsPerBatch": "10000",
    "execution.arrow.pyspark.selfDestruct.enabled": "false",
    "execution.arrow.useLargeVarTypes": "false",
    "execution.pandas.convertToArrowArraySafely": "true",
    "execution.pandas.inferPandasDictAsMap": "false",
    "execution.pandas.structHandlingMode": "legacy",
    "execution.pyspark.binaryAsBytes": "true",
    "execution.pythonUDF.arrow.enabled": "false",
    "execution.pythonUDTF.arrow.enabled": "false",
    "files.maxRecordsPerFile": "0",
    "legacy.execution.pandas.groupedMap.assignColumnsByName": "true",
    "parquet.compression.codec": "snappy",
    "parquet.mergeSchema": "false",
    "pyspark.inferNestedDictAsStruct.enabled": "false",
    "pyspark.legacy.inferArrayTypeFromFirstElement.enabled": "false",
    "pyspark.legacy.inferMapTypeFromFirstPair.enabled": "false",
    "repl.eagerEval.enabled": "false",
    "repl.eagerEval.maxNumRows": "20",
    "repl.eagerEval.truncate": "20",
    "shuffle.partitions": "200",
    "sources.default": "parquet",
    "sources.partitionColumnTypeInference.enabled": "true",
    "sources.partitionOverwriteMode": "STATIC",
}

# Keys that have one value here.
_FIXED = {
    _SQL + "ansi.enabled": "true",
    _SQL + "caseSensitive": "false",
    _SQL + "connect.serverStacktrace.enabled": "false",
    _SQL + "legacy.timeParserPolicy": "CORRECTED",
    _SQL + "pyspark.jvmStacktrace.enabled": "false",
    _SQL + "session.localRelationBatchOfChunksSizeBytes": str(2**62),
    _SQL + "session.localRelationCacheThreshold": str(2**62),
    _SQL + "session.localRelationChunkSizeBytes": str(2**62),
    _SQL + "session.localRelationChunkSizeRows": str(2**62),
    _SQL + "session.localRelationSizeLimit": str(2**62),
    _SQL + "timestampType": "TIMESTAMP_LTZ",
    "spark.connect.session.planCompression.defaultAlgorithm": "NONE",
    "spark.connect.session.planCompression.threshold": "-1",
}

# Keys that only tune how Spark's own engine gets to an answer.
_TUNING = re.compile(
    r"spark\.sql\.(adaptive|autoBroadcastJoinThreshold|broadcastTimeout|catalog\.|catalogImplementation|cbo"
    r"|codegen|constraintPropagation|crossJoin|debug|exchange|extensions|inMemoryColumnarStorage|join\."
    r"|optimizer|statistics|ui\.|execution\.arrow\.(pyspark\.)?(enabled|fallback)"
    r"|files\.(maxPartition|minPartition|openCost)|parquet\.(enableVectorized|filterPushdown|columnarReader))"
)

TIME_ZONE = _SQL + "session.timeZone"
WAREHOUSE = _SQL + "warehouse.dir"
BATCH_ROWS = _SQL + "execution.arrow.maxRecordsPerBatch"
MEMORY_LIMIT = "volley.memory.limit"
PROGRESS = "volley.progress"
TEMP_DIR = "volley.temp.dir"
THREADS = "volley.threads"
WORKERS = "volley.workers"

_LEAST_SIZES = {MEMORY_LIMIT: "64m", _SQL + "execution.arrow.maxBytesPerBatch": "1b"}


def _local_zone() -> str:
    name = os.environ.get("TZ", "").lstrip(":") or "/etc/localtime"
    return (str(Path(name).resolve()).partition("zoneinfo/")[2] or "UTC") if name.startswith("/") else name


def _check_size(key: str, value: str, least: str) -> None:
    try:
        size = size_in_bytes(value)
    except ValueError:
        raise ValueError(f"{key} must be a size such as 512m or 8g, not {value!r}") from None
    if size < size_in_bytes(least):
        raise ValueError(f"{key} must be at least {least}, not {value}")


class Conf(Mapping[str, str]):
    def __init__(self, cores: int, memory: int) -> None:
        self._defaults = {_SQL + key: value for key, value in _HONOURED.items()} | _FIXED
        self._defaults |= {
            TIME_ZONE: _local_zone(),
            WAREHOUSE: str(Path("spark-warehouse").absolute()),
            MEMORY_LIMIT: f"{memory // 2 >> 20}m",  # workers and the user's own process get the rest
            PROGRESS: "true",
            TEMP_DIR: tempfile.gettempdir(),
            THREADS: str(cores),
            WORKERS: str(cores),
            "spark.app.name": "volley",
        }
        # Otherwise the client walks the stack for every Column, for messages that only Spark's server writes.
        self.given = {"spark.python.sql.dataFrameDebugging.enabled": "false"}

    def __getitem__(self, key: str) -> str:
        return self.given[key] if key in self.given else self._defaults[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._defaults | self.given)

    def __len__(self) -> int:
        return len(self._defaults | self.given)

    def set(self, key: str, value: object) -> None:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        self._check(key, text)
        self.given = self.given | {key: text}

    def unset(self, key: str) -> None:
        self.given = {name: value for name, value in self.given.items() if name != key}

    def is_modifiable(self, key: str) -> bool:
        return key not in _FIXED and (key in self._defaults or bool(_TUNING.match(key)))

    def _check(self, key: str, value: str) -> None:
        if key in _FIXED and value.lower() != _FIXED[key].lower():
            raise UnsupportedError(f"Volley does not support {key}={value}; it is always {_FIXED[key]}")
        if key.startswith((_SQL, "volley.")) and key not in self._defaults and not _TUNING.match(key):
            raise UnsupportedError(f"Volley does not support the setting {key}")
        default = self._defaults.get(key, "")
        if default in ("true", "false") and value.lower() not in ("true", "false"):
            raise ValueError(f"{key} must be true or false, not {value!r}")
        if default.isdecimal() and not re.fullmatch(r"-?\d+", value):
            raise ValueError(f"{key} must be an integer, not {value!r}")
        if key in (WORKERS, THREADS) and not (key == THREADS) <= int(value) <= 1024:
            raise ValueError(f"{key} must be from {int(key == THREADS)} to 1024, not {value}")
        if key in _LEAST_SIZES:
            _check_size(key, value, _LEAST_SIZES[key])
        if key == TEMP_DIR and not Path(value).is_dir():
            raise ValueError(f"{key} must be a folder that exists, not {value!r}")
        if key == TIME_ZONE:
            try:
                zone_named(value)
            except (KeyError, ValueError, OSError):
                raise ValueError(
                    f"{key} must be a region such as Europe/Paris or an offset, not {value!r}"
                ) from None

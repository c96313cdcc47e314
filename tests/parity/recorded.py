"""Answers recorded from real Spark, one file a test module, in answers/.

Both engines must give them. To record afresh: RECORD=1 build/env/spark/bin/pytest --engine spark MODULE
"""

import datetime
import json
import os
import re
from pathlib import Path

import pytest
from pyspark.errors import PySparkException

_CLASSIC = {"CANNOT_RESOLVE_DATAFRAME_COLUMN": "MISSING_ATTRIBUTES"}  # what Connect calls otherwise


def cases(text):
    """One case a line. An indented line continues the one before it."""
    lines = " ".join(text.split("\n    ")).splitlines()
    return pytest.mark.parametrize("case", [line for line in lines if line and not line.startswith("#")])


def _plain(value):
    match value:
        case float():
            return float(f"{value:.10g}")  # sums differ with their order
        case str() if re.fullmatch(r"-?\d+\.\d{11,}", value):  # as describe() gives them
            return f"{float(value):.10g}"
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {_plain(key): _plain(item) for key, item in value.items()}
        case datetime.datetime():
            return value.isoformat(" ")
        case datetime.date():
            return value.isoformat()
    return value


def outcome(compute, ordered, expected=None):
    """A frame's columns and rows, any other value, or the condition of an error."""
    try:
        result = compute()
        if not hasattr(result, "schema"):
            return repr(_plain(result))
        columns = [f"{f.name}: {f.dataType.simpleString()}{'' if f.nullable else '!'}" for f in result.schema]
        rows = [repr(_plain(row)) for row in result.collect()]
        return [" | ".join(columns), *(rows if ordered else sorted(rows))]
    except Exception as error:
        condition = re.search(r"\[([A-Z][A-Z_]{5,})[A-Z_.]*\]", str(error))
        if not condition and not isinstance(error, PySparkException):
            raise
        by_class = f"raises {type(error).__name__}"  # some of Spark's errors have no condition
        if not condition or by_class == expected:
            return by_class
        return f"raises {_CLASSIC.get(condition[1], condition[1])}"


@pytest.fixture(scope="module")
def as_on_spark(request):
    """Checks that `compute()` gives what it gave on Spark. A "!" in an answer marks a column as not null."""
    path = Path(__file__).parent / "answers" / f"{request.path.stem.removeprefix('test_')}.json"
    recording = "RECORD" in os.environ and request.config.getoption("engine") == "spark"
    answers = {} if recording else json.loads(path.read_text(encoding="utf-8"))

    def check(case, compute, *, ordered=False):
        found = outcome(compute, ordered, answers.get(case))
        if recording:
            answers[case] = found
        assert found == answers[case]

    yield check
    if recording:
        lines = (json.dumps({case: found}, ensure_ascii=False)[1:-1] for case, found in answers.items())
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")

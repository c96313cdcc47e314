"""Asks real Spark for the answers that the files in cases/ lack:

build/env/spark/bin/python -m tests.parity.functions.record [FAMILY ...]

After changing a table's columns, delete the answers below it.
"""

import dataclasses
import logging
import os
import sys
import time

from tests.conftest import SETTINGS, real_spark
from tests.parity.functions import casebook


def record(spark, path):
    tables, lines = casebook.read(path)
    for table in tables:
        if new := [case for case in table.cases if case.spark is None]:
            answers = casebook.Runner(spark, dataclasses.replace(table, cases=new)).answers()
            for case, answer in zip(new, answers, strict=True):
                case.spark = answer
    casebook.write(path, lines)


if __name__ == "__main__":
    os.environ["TZ"] = "UTC"
    time.tzset()
    logging.disable()  # pyspark logs each error that a case expects
    session = real_spark(SETTINGS)
    for family in sys.argv[1:] or [path.stem for path in sorted(casebook.FOLDER.glob("*.txt"))]:
        record(session, casebook.FOLDER / f"{family}.txt")
    session.stop()

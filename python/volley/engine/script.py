"""volley run: a script written for spark-submit or for a Databricks notebook."""

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

from volley.engine.notebook import notebook_names
from volley.engine.session import session


def run_script(path: str | Path, args: Sequence[str] = ()) -> None:
    spark = session()
    spark.serve_builders()
    sys.argv = [str(path), *args]
    sys.path.insert(0, str(Path(path).resolve().parent))
    try:
        runpy.run_path(str(path), init_globals=notebook_names(spark), run_name="__main__")
    finally:
        spark.stop()

"""How time and memory grow when one dimension of a job grows tenfold."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from bench.race import OUTPUT, made_once, volley_session

BASE = {"rows": 500_000, "columns": 20, "groups": 2_000, "trees": 100}
HEADER = "| Dimension | From | Time | Grows by | Peak memory | Grows by |\n| --- |" + " ---: |" * 5


def inputs(rows: int, columns: int, groups: int, trees: int) -> tuple[str, str]:
    random = np.random.default_rng(0)

    def table(count: int) -> pa.Table:
        return pa.table({f"x{number}": random.random(count, np.float32) for number in range(columns)})

    def write(path: Path) -> None:
        pq.write_table(table(rows).append_column("key", [np.arange(rows) % groups]), path, 100_000)

    def train(path: Path) -> None:
        from xgboost import XGBRegressor

        XGBRegressor(n_estimators=trees, learning_rate=0.01).fit(
            table(2000).to_pandas(), random.random(2000)
        ).save_model(path)

    data = made_once(f"growth-{rows}-{columns}-{groups}.parquet", write)
    return str(data), str(made_once(f"growth-{columns}-{trees}.ubj", train))


def peak_bytes(pid: int) -> int:
    """Of a process and all that it started, each at its largest."""
    children = [child.pid for child in psutil.Process(pid).children()]
    own = int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    return own + sum(map(peak_bytes, children))


def score_and_group(data: str, model: str) -> None:
    import volley

    spark = volley_session()
    scored = spark.read.parquet(data).select("key", volley.spark_udf(spark, model, "double")().alias("score"))
    best = scored.groupBy("key").applyInPandas(
        lambda group: group.iloc[[group.score.argmax()]], scored.schema
    )
    times = []
    for _ in range(2):
        start = time.perf_counter()
        best.toArrow()
        times.append(time.perf_counter() - start)
    print(min(times), peak_bytes(os.getpid()))


def measure(sizes: dict[str, int]) -> list[float]:
    command = [sys.executable, "-m", "bench.growth", *inputs(**sizes)]
    return [float(word) for word in subprocess.check_output(command, text=True).split()]


def main() -> None:
    seconds, memory = measure(BASE)
    lines = [HEADER]
    for name, size in BASE.items():
        more_seconds, more_memory = measure(BASE | {name: 10 * size})
        times = f"{seconds:.2f} s | {more_seconds / seconds:.1f}x"
        lines.append(
            f"| {name} | {size:,} | {times} | {memory / 2**20:.0f} MiB | {more_memory / memory:.1f}x |"
        )
    (OUTPUT / "results" / "growth.md").write_text("\n".join(lines))
    print(*lines, sep="\n")


if __name__ == "__main__":
    score_and_group(*sys.argv[1:]) if sys.argv[1:] else main()

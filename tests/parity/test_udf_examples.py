"""Each example of a UDF form prints the rows that it prints on Spark."""

import runpy
from pathlib import Path

import pytest

import volley

EXAMPLES = Path(__file__).parents[2] / "examples" / "udfs"
ROWS = {
    "aggregate": "region error, north 3.0, south 0.5, "
    "region day error, north 1 1.0, north 2 2.0, north 3 4.0, south 1 0.5",
    "arrow_twins": "shop p, a 0.5, b 0.953",
    "cogroup": "store price demand, a 2.0 12.0, a 3.0 8.0, b 2.0 7.0",
    "grouped_map": "store week units, a 4 16.0, b 3 3.0",
    "iterator": "miles minutes fare, 3.0 12.0 13.50, 10.0 25.0 34.00",
    "map_frames": "id x y, 2 9.0 -7.0",
    "row": "score risk_band(score), 0.3 low, 0.9 high, NULL NULL",
    "series": "cultivar count, 0 59, 1 71, 2 48",
}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_example(spark, monkeypatch, capsys, path):
    monkeypatch.setattr(volley, "session", lambda: spark)
    runpy.run_path(str(path), run_name="__main__")
    rows = [line.replace("|", " ").split() for line in capsys.readouterr().out.splitlines() if "|" in line]
    assert ", ".join(map(" ".join, rows)) == ROWS[path.stem]

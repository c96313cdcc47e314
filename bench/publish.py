"""Puts the last results of `make bench` into docs/performance.md, and draws the README's chart."""

import json
import re
from pathlib import Path

import matplotlib.pyplot as plt

from bench.race import OUTPUT
from bench.report import HEADER, Row

DOCS = Path(__file__).parent.parent / "docs"

# A race's title, and the contender that the chart compares it with.
HEADLINES = {
    "XGBoost, 300 trees of depth 6": "fastest",
    "LightGBM, 300 trees of 31 leaves": "fastest",
    "Random forest, 100 full trees": "fastest",
    "Parquet to scores, 2 M x 30": "fastest",
    "Series UDF a * b, 20 M rows": "spark",
    "Row UDF s * s, 20 M rows": "spark",
    "mapInPandas filter, 20 M rows of 4 columns": "spark",
    "applyInPandas, 20,000 groups of 50": "spark",
    "From starting Python to a first UDF result": "spark",
}


def results() -> dict[str, list[Row]]:
    files = sorted((OUTPUT / "results").glob("*.json"))
    return {file.stem: [Row(**fields) for fields in json.loads(file.read_text())] for file in files}


def write_tables(suites: dict[str, list[Row]]) -> None:
    page = DOCS / "performance.md"
    text = page.read_text()
    tables = {suite: "\n".join([HEADER, *(row.markdown() for row in rows)]) for suite, rows in suites.items()}
    tables |= {file.stem: file.read_text() for file in (OUTPUT / "results").glob("*.md")}
    for suite, body in tables.items():
        table = f"<!-- {suite} -->\n{body}\n<!-- end -->"
        text = re.sub(f"<!-- {suite} -->.*?<!-- end -->", lambda _, table=table: table, text, flags=re.DOTALL)
    page.write_text(text)


def draw_chart(rows: dict[str, Row]) -> None:
    shown = [(rows[title], peer) for title, peer in reversed(HEADLINES.items())]
    labels = [
        f"{row.title}\nagainst {row.fastest_peer if peer == 'fastest' else peer}" for row, peer in shown
    ]
    ratios = [row.ratio(peer) for row, peer in shown]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "volley", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8, 0.5 * len(shown) + 0.6), layout="constrained")
    axes.bar_label(axes.barh(labels, ratios, color="#0072b2"), fmt="%.1fx", padding=3)
    axes.set_xlabel("Times faster than the peer")
    axes.margins(x=0.08)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    suites = results()
    write_tables(suites)
    draw_chart({row.title: row for rows in suites.values() for row in rows})

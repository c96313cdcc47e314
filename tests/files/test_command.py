import gzip
import io
import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.files.support import tree
from volley.cli import app
from volley.files import lines

COMMAND = Path(sys.executable).with_name("volley")


@pytest.fixture
def score(churn, tmp_path, monkeypatch):
    """Scores `content` as in.csv, into out.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)

    def run(content, *flags):
        Path("in.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return CliRunner().invoke(
            app, ["score", churn.path, "in.csv", "-o", "out.csv", "--kind", "proba", *flags]
        )

    return run


def clean(rows, **style):
    return rows.to_csv(index=False, **style)


def each_line(text, change):
    return "".join(f"{change(line)}\n" for line in text.splitlines())


SAVED = {
    "clean": (clean, []),
    "byte-order mark and CRLF": (lambda rows: "\ufeff" + clean(rows, lineterminator="\r\n"), []),
    "all quoted": (lambda rows: clean(rows, quoting=1), []),
    "empty rows": (lambda rows: ",,,\n" + clean(rows).replace("\n007", "\n\n,,,\n ,\n007") + ",,,\n\n", []),
    "unused columns": (lambda rows: each_line(clean(rows), lambda line: line + ",,"), []),
    "loose header": (lambda rows: clean(rows, header=["id", " Region", "SPEND ", "Age"]), []),
    "padded cells": (lambda rows: clean(rows).replace(",", ", "), []),
    "words for missing": (lambda rows: clean(rows, na_rep="#N/A"), []),
    "own word for missing": (lambda rows: clean(rows, na_rep="?"), ["--missing", "?"]),
    "semicolons": (lambda rows: clean(rows, sep=";"), ["--sep", ";"]),
    "tabs": (lambda rows: clean(rows, sep="\t"), ["--sep", "tab"]),
    "decimal commas": (lambda rows: clean(rows, decimal=","), ["--decimal", ","]),
    "thousands": (lambda rows: clean(rows, float_format="{:,.2f}".format), ["--thousands", ","]),
    "title": (lambda rows: 'Churn "Q3"\n\n' + clean(rows), ["--skip-lines", "1"]),
    "no header": (lambda rows: clean(rows, header=False), ["--no-header", "--features", "_c3,_c2,_c1"]),
    "windows-1252": (lambda rows: clean(rows).encode("cp1252"), ["--encoding", "windows-1252"]),
    "utf-16": (lambda rows: clean(rows).encode("utf-16"), ["--encoding", "utf-16"]),
}


@pytest.mark.parametrize(("save", "flags"), SAVED.values(), ids=SAVED)
def test_csv_as_people_save_it_scores_right_or_names_the_flag(churn, score, save, flags):
    if flags:
        refused = score(save(churn.rows))
        assert refused.exit_code == 1 and flags[0] in refused.output and not Path("out.csv").exists()
    result = score(save(churn.rows), *flags)
    assert re.fullmatch(r"Scored 400 rows in [\d.]+ s \([\d,]+ rows/s\)\n", result.output)
    style = {"sep": {";": ";", "tab": "\t"}[flags[1]]} if "--sep" in flags else {}
    scored = pd.read_csv("out.csv", dtype=str, **style)
    assert list(scored.iloc[:, 0]) == list(churn.rows.id)
    np.testing.assert_allclose(
        scored["prediction.1"].str.replace(",", ".").astype(float), churn.proba, rtol=1e-6
    )


def test_kept_cells_come_out_as_they_went_in_wherever_a_block_ends(churn, score, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 150)
    notes = ['say "hi",\n\nok', " 1.50 ", "a\\", "#1", "=1+1", "\r\n" * 99, "é", "1e3"]
    rows = churn.rows.assign(note=notes * 50)
    assert score(clean(rows), "--result-type", "double").exit_code == 0
    read = {"dtype": str, "keep_default_na": False}
    scored = pd.read_csv("out.csv", **read)
    pd.testing.assert_frame_equal(
        scored.drop(columns="prediction"), pd.read_csv(io.StringIO(clean(rows)), **read)
    )
    lines_before = clean(rows).count("\n")
    assert f"line {lines_before + 1}: 'x'" in score(clean(rows) + "1,EU,x,1,\n", "--overwrite").output


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "in.csv is empty"),
        ("region,spend\n", "lacks these features: 'age'"),
        ("region,spend,age\nEU,1,2\nEU,1", "line 3: expected 3 cells, found 2"),
        ("region,spend,age\nEU,1,5,2\n", "line 2: expected 3 cells, found 4"),
        ("region,spend,age\nEU,12%,2\n", "line 2: '12%' in the column spend is not a number"),
        ('region,spend,age\nEU,1,"2\nEU,1,2\n', "line 2: a quoted value never ends"),
        ("region,spend,Age,AGE \nEU,1,2,3\n", "more than one column could be"),
    ],
)
def test_an_error_is_one_line_and_keeps_the_old_output(score, tmp_path, content, message):
    (tmp_path / "out.csv").write_text("old")
    result = score(content, "--overwrite")
    assert result.exit_code == 1 and message in result.output and result.output.count("\n") == 1
    assert tree(tmp_path) == {"in.csv": content.encode(), "out.csv": b"old"}


def test_an_output_is_replaced_only_when_asked(churn, score, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    assert (
        "--overwrite replaces it" in score(clean(churn.rows)).output and Path("out.csv").read_text() == "old"
    )
    assert score(clean(churn.rows), "--overwrite").exit_code == 0 and len(pd.read_csv("out.csv")) == 400


def test_files_of_a_folder_may_order_their_columns_differently(churn, tmp_path):
    (tmp_path / "in/later").mkdir(parents=True)
    (tmp_path / "in/a.csv").write_text(clean(churn.rows[:100]))
    (tmp_path / "in/later/b.csv.gz").write_bytes(gzip.compress(clean(churn.rows.iloc[100:, ::-1]).encode()))
    flags = ["-o", "out.parquet", "--keep", "id,age"]
    subprocess.run([COMMAND, "score", churn.path, "in", *flags], cwd=tmp_path, check=True)
    scored = pd.read_parquet(tmp_path / "out.parquet")
    assert list(scored) == ["id", "age", "prediction"] and list(scored.id) == list(churn.rows.id)
    assert list(scored.prediction) == list(churn.labels)


def test_a_terminal_gets_a_progress_bar(churn, tmp_path):
    churn.rows.to_parquet(tmp_path / "in.parquet")
    ours, theirs = pty.openpty()
    command = [COMMAND, "score", churn.path, "in.parquet", "-o", "out"]
    shown = b""
    with subprocess.Popen(command, cwd=tmp_path, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        with suppress(OSError):  # how a terminal tells that its other side has closed
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert b"Scoring" in shown and b"400 rows" in shown


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_it_imports_no_other_library(churn, tmp_path, format):
    getattr(churn.rows, f"to_{format}")(tmp_path / f"in.{format}", index=False)
    command = [sys.executable, "-v", COMMAND, "score", churn.path, f"in.{format}", "-o", "out"]
    log = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr
    imported = set(re.findall(r"^import '(\w+)", log, re.MULTILINE))
    assert "pyarrow" in imported and not {"duckdb", "pandas", "pyspark", "xgboost"} & imported


def test_inspect(churn, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    facts = json.loads(CliRunner().invoke(app, ["inspect", churn.path, "--json"]).output)
    assert (facts["native"], facts["classes"], facts["trees"]) == (True, [0, 1], 10)
    assert [(each["name"], each["type"]) for each in facts["features"]][1:] == [
        ("spend", "number"),
        ("region", "category"),
    ]
    text = CliRunner().invoke(app, ["inspect", churn.path]).output
    assert facts["kernel"] in text and re.search(r"region +category", text)
    missing = CliRunner().invoke(app, ["inspect", "absent.ubj"])
    assert missing.exit_code == 1 and re.fullmatch(r"volley: .*absent\.ubj.*\n", missing.output)


def test_run_passes_arguments_and_the_exit_code(tmp_path):
    (tmp_path / "job.py").write_text("import sys; print(spark.range(3).count(), sys.argv[1:]); sys.exit(4)")
    result = subprocess.run(
        [COMMAND, "run", "job.py", "--help", "-x", "1"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (4, "3 ['--help', '-x', '1']\n")

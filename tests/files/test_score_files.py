import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import volley
from tests.files.support import load, save, tree
from volley.errors import DataError, PathError
from volley.scoring import tasks

PROBA = {"kind": "proba", "result_type": "double"}


@pytest.fixture
def table(churn):
    return pa.Table.from_pandas(churn.rows, preserve_index=False).replace_schema_metadata()


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(tasks, "_SMALLEST_TASK_BYTES", 1)


def test_one_file_to_one_file(churn, table, tmp_path):
    pq.write_table(table, tmp_path / "in.parquet")
    assert volley.score_files(churn.path, tmp_path / "in.parquet", tmp_path / "out.parquet").rows == 400
    scored = pq.ParquetFile(tmp_path / "out.parquet").read()
    assert scored.to_pydict() == table.to_pydict() | {"prediction": churn.labels.tolist()}


@pytest.mark.parametrize("threads", [1, 3])
def test_row_groups_are_shared_out_and_keep_their_order(churn, table, tmp_path, small_tasks, threads):
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=30)
    seen = []
    options = {"keep": ["ID"], "column": "p", "threads": threads, "progress": lambda *told: seen.append(told)}
    volley.score_files(churn.path, tmp_path / "in.parquet", tmp_path / "out", **options, **PROBA)
    scored = load(tmp_path / "out")
    assert scored.column_names == ["id", "p"] and scored["id"].to_pylist() == list(churn.rows.id)
    np.testing.assert_allclose(scored["p"], churn.proba, rtol=1e-6)
    assert len(list((tmp_path / "out").glob("part-*"))) == 2 * threads and seen[-1] == (400, 400)


def test_partitions_are_kept_and_feed_the_model(churn, table, tmp_path):
    save(
        table.append_column("k", pa.array(["007", "a/../b", None, "007"] * 100)),
        tmp_path / "in",
        by=["region", "k"],
    )
    volley.score_files(churn.path, tmp_path / "in", tmp_path / "out", **PROBA)
    folders = [
        {path.parent.relative_to(tmp_path / side) for path in (tmp_path / side).rglob("part-*")}
        for side in ("in", "out")
    ]
    assert folders[0] == folders[1] and len(folders[0]) == 9
    np.testing.assert_allclose(load(tmp_path / "out").sort_by("id")["prediction"], churn.proba, rtol=1e-6)


def test_kept_columns_keep_their_types(churn, table, tmp_path):
    odd = {"ns": pa.timestamp("ns", "Asia/Tokyo"), "clock": pa.time64("us"), "unsigned": pa.uint64()}
    for name, kind in odd.items():
        table = table.append_column(name, pa.array(range(400), kind))
    table = table.append_column("word", table["region"].dictionary_encode())
    pq.write_table(table, tmp_path / "in.parquet")
    volley.score_files(churn.path, tmp_path / "in.parquet", tmp_path / "out.parquet", keep=[*odd, "word"])
    scored = pq.read_table(tmp_path / "out.parquet")
    assert scored.select(odd) == table.select(odd) and scored["word"].to_pylist() == table["word"].to_pylist()


@pytest.mark.parametrize("writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_files(churn, table, tmp_path, writer):
    with writer(tmp_path / "in.arrow", table.schema) as sink:
        sink.write_table(table, 64)
    volley.score_files(churn.path, tmp_path / "in.arrow", tmp_path / "out.arrow", kind="proba")
    scored = pa.ipc.open_file(tmp_path / "out.arrow").read_all()
    assert scored.select(table.column_names) == table
    np.testing.assert_allclose(np.array(scored["prediction"].to_pylist())[:, 1], churn.proba, rtol=1e-6)


@pytest.mark.parametrize(
    "estimator", [LinearRegression(), KNeighborsRegressor(2)], ids=["native", "fallback"]
)
def test_a_model_without_names_takes_the_columns_that_it_is_given(churn, table, tmp_path, estimator):
    matrix = churn.rows[["age", "spend"]].dropna()
    estimator.fit(matrix.to_numpy(), matrix.age * 2 - matrix.spend)
    pq.write_table(table.drop_null(), tmp_path / "in.parquet")
    with pytest.raises(DataError, match=r"takes 2 features.*--features"):
        volley.score_files(estimator, tmp_path / "in.parquet", tmp_path / "out")
    volley.score_files(estimator, tmp_path / "in.parquet", tmp_path / "out", features=["age", "spend"])
    np.testing.assert_allclose(load(tmp_path / "out")["prediction"], estimator.predict(matrix.to_numpy()))


def test_save_modes(churn, table, tmp_path):
    pq.write_table(table, tmp_path / "in.parquet")

    def score(mode):
        volley.score_files(churn.path, tmp_path / "in.parquet", tmp_path / "out", mode=mode)
        return load(tmp_path / "out").num_rows

    assert [score(mode) for mode in ("error", "ignore", "append", "overwrite")] == [400, 400, 800, 400]
    with pytest.raises(PathError, match="already exists"):
        score("errorifexists")


def test_a_folder_that_holds_the_input_is_not_replaced(churn, table, tmp_path):
    pq.write_table(table, tmp_path / "in.parquet")
    with pytest.raises(PathError, match="would delete"):
        volley.score_files(churn.path, tmp_path / "in.parquet", tmp_path, mode="overwrite")


def test_no_rows_and_the_input_as_the_output(churn, table, tmp_path):
    for rows in (table.slice(0, 0), table):
        save(rows, tmp_path / "data", mode="overwrite")
        volley.score_files(churn.path, tmp_path / "data", tmp_path / "data", mode="overwrite")
        assert load(tmp_path / "data").shape == (rows.num_rows, 5)
    with pytest.raises(DataError, match="already has a column prediction"):
        volley.score_files(churn.path, tmp_path / "data", tmp_path / "again")


@pytest.mark.parametrize("fault", ["corrupt", "lacks a feature", "has text for a number"])
def test_one_bad_file_is_named_and_nothing_changes(churn, table, tmp_path, small_tasks, fault):
    save(table, tmp_path / "in", maxRecordsPerFile="50")
    volley.score_files(churn.path, tmp_path / "in", tmp_path / "out")
    bad = tmp_path / "in" / "z.parquet"
    pq.write_table(
        table.drop_columns("age") if fault == "lacks a feature" else table.set_column(3, "age", table["id"]),
        bad,
    )
    if fault == "corrupt":
        bad.write_bytes(bad.read_bytes()[:-9])
    before = tree(tmp_path)
    with pytest.raises(DataError, match=r"z\.parquet"):
        volley.score_files(churn.path, tmp_path / "in", tmp_path / "out", mode="overwrite")
    assert tree(tmp_path) == before


def test_a_task_that_runs_twice_is_published_once(churn, table, tmp_path, small_tasks, monkeypatch):
    run = tasks.Job.run
    monkeypatch.setattr(tasks.Job, "run", lambda *arguments: [run(*arguments), run(*arguments)][1])
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=30)
    volley.score_files(churn.path, tmp_path / "in.parquet", tmp_path / "out")
    assert load(tmp_path / "out")["id"].to_pylist() == list(churn.rows.id)

"""A registry and artifacts that are reached only through a tracking server."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import cloudpickle
import mlflow
import numpy as np
import pytest

import volley
from tests.models.stores import QUICKLY, constant, register
from volley.errors import ModelError


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --workers 1 --backend-store-uri sqlite:///store.db"
    process = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", *options.split(), "--artifacts-destination", folder],
        cwd=folder,
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        process_group=0,
    )
    try:
        while not listens(port):
            assert process.poll() is None
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def remote(server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "0")
    return mlflow.MlflowClient()


def test_every_kind_of_uri_finds_the_current_model(remote):
    first, second = register("far", constant(1)), register("far", constant(2))
    assert first.artifact_path.startswith("mlflow-artifacts:")
    for version in (1, 2):
        remote.set_registered_model_alias("far", "champion", version)
        assert volley.load_model("models:/far@champion").predict([[0]]) == version
    for uri, expected in (
        ("models:/far/1", 1),
        ("models:/far/latest", 2),
        (first.model_uri, 1),
        (first.artifact_path, 1),
        (f"runs:/{second.run_id}/model", 2),
    ):
        assert volley.load_model(uri).native
        assert volley.load_model(uri).predict([[0]]) == expected
        assert volley.load_model(uri) is volley.load_model(uri)
    with pytest.raises(ModelError, match=r"cannot load models:/far@absent: .*alias absent not found"):
        volley.load_model("models:/far@absent")


def test_an_artifact_that_is_logged_again_is_loaded_again(remote, tmp_path):
    with mlflow.start_run() as run:
        for value in (1, 2):
            (tmp_path / "model.pkl").write_bytes(pickle.dumps(constant(value)))
            mlflow.log_artifact(tmp_path / "model.pkl")
            assert volley.load_model(f"runs:/{run.info.run_id}/model.pkl").predict([[0]]) == value


def test_a_python_model_outlives_its_download(remote, tmp_path):
    class Adding(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return np.asarray(model_input)[:, 0] + float(Path(context.artifacts["amount"]).read_text())

    (tmp_path / "amount").write_text("5")
    with mlflow.start_run():
        logged = mlflow.pyfunc.log_model(
            name="model", python_model=Adding(), artifacts={"amount": str(tmp_path / "amount")}, **QUICKLY
        )
    model = volley.load_model(logged.model_uri)
    assert model.predict([[1]]) == pickle.loads(cloudpickle.dumps(model)).predict([[1]]) == 6

import pytest


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """A real MLflow tracking store and registry, on SQLite."""
    import mlflow

    folder = tmp_path_factory.mktemp("mlflow")
    uri = f"sqlite:///{folder}/store.db"
    return uri, mlflow.MlflowClient(uri).create_experiment("tests", (folder / "artifacts").as_uri())


@pytest.fixture
def registry(store, monkeypatch):
    import mlflow

    monkeypatch.setenv("MLFLOW_TRACKING_URI", store[0])
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", store[1])
    return mlflow.MlflowClient()

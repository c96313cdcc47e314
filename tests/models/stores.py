"""Putting models into MLflow."""

import mlflow
from sklearn.linear_model import Ridge

# Inferring requirements would start an interpreter for each model.
QUICKLY = {"pip_requirements": []}


def constant(value):
    """A model of one feature that always predicts `value`."""
    return Ridge().fit([[0], [1]], [value, value])


def register(name, estimator, **options):
    with mlflow.start_run():
        return mlflow.sklearn.log_model(
            estimator,
            name="model",
            registered_model_name=name,
            serialization_format="pickle",
            **QUICKLY,
            **options,
        )

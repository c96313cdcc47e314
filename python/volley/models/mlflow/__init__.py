"""MLflow's folders and URIs. Only a URI or a Python model needs the mlflow package itself."""

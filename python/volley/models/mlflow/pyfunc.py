"""Any MLflow model, through its python_function flavor."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from volley.models.fallback import FallbackModel
from volley.models.features import is_name
from volley.models.formats import reading
from volley.models.mlflow.signature import Signature
from volley.models.mlflow.snapshots import Snapshot, forget_other_versions
from volley.models.model import Description, Output, lacks_output
from volley.models.tables import is_from


class PyfuncModel(FallbackModel):
    """MLflow loads it when it first scores, so a driver that only ships it never does."""

    def __init__(
        self, folder: Path, flavor: str, signature: Signature, params: Mapping[str, Any], reason: str
    ) -> None:
        self.features = signature.features
        self._snapshot = Snapshot(folder)
        self._signature = signature
        self._params = dict(params)
        self._description = Description(
            f"MLflow {flavor}", self.features, None, native=False, fallback=reason
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_loaded"}

    def describe(self) -> Description:
        return self._description

    def result_type(self, output: Output = "predict") -> pa.DataType:
        if output != "predict":
            raise lacks_output(self._description.kind, output)
        return self._signature.result_type()

    def takes_matrix(self) -> bool:
        return self.features is None or len(self.features) > 1 or self.features[0].type == "tensor"

    @cached_property
    def _loaded(self) -> Any:
        with reading(self._description.kind):
            import mlflow.pyfunc
            from mlflow.types import ColSpec, DataType, Schema

            forget_other_versions(self._snapshot.path / "code")
            model = mlflow.pyfunc.load_model(str(self._snapshot.path))
        # pandas holds integers with a gap as floats, which MLflow accepts only in an optional column.
        signature = model.metadata.signature
        if (
            signature
            and signature.inputs
            and signature.inputs.has_input_names()
            and not signature.inputs.is_tensor_spec()
        ):
            integers = (DataType.integer, DataType.long)
            signature.inputs = Schema(
                [
                    ColSpec(c.type, c.name, required=False) if c.type in integers else c
                    for c in signature.inputs.inputs
                ]
            )
        return model

    def call(self, data: Any, output: Output) -> Any:
        if output != "predict":
            raise lacks_output(self._description.kind, output)
        inputs = self._signature.inputs
        if self.features is None and inputs:
            data = np.asarray(data).astype(inputs[0]["tensor-spec"]["dtype"], casting="same_kind")
        elif (
            self.features is None
            and is_from(data, "pandas", "DataFrame")
            and not any(is_name(str(n)) for n in data)
        ):
            data = data.set_axis([str(at) for at in range(data.shape[1])], axis=1)  # as MLflow numbers them
        return self._loaded.predict(data, params=self._params or None)

"""Each way of installing, into a clean environment that is used from outside the checkout."""

import json
import sys
import zipfile

import numpy as np
import pytest

from tests.packaging.commands import PROJECT, output_of
from tests.test_docs import blocks

pytestmark = pytest.mark.timeout(1200)

UV = PROJECT / "build/uv/bin/uv"
README_NEEDS = ["scikit-learn", "xgboost-cpu"]  # to train the example's model


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The wheel is built from the sdist."""
    folder = tmp_path_factory.mktemp("dist")
    output_of(UV, "build", "--python", sys.executable, "--out-dir", folder, PROJECT)
    return {"sdist": next(folder.glob("*.tar.gz")), "wheel": next(folder.glob("*.whl"))}


def environment(folder, *requirements):
    output_of(UV, "venv", "--python", sys.executable, folder / "env", cwd=folder)
    output_of(UV, "pip", "install", "--python", folder / "env", *requirements, cwd=folder)
    return folder / "env" / "bin"


@pytest.mark.parametrize("way", ["wheel", "sdist", "git"])
def test_the_readmes_example_runs(built, tmp_path, way):
    url = f"git+{PROJECT.as_uri()}" if way == "git" else built[way].as_uri()
    programs = environment(tmp_path, f"volley-udf[embedded] @ {url}", *README_NEEDS)
    example = "\n".join(blocks(PROJECT / "README.md"))
    assert "volley.session(" in example
    (tmp_path / "example.py").write_text(example)
    output_of(programs / "python", "example.py", cwd=tmp_path)
    assert "score" in output_of(programs / "volley", "--help", cwd=tmp_path)


def test_the_wheel_is_typed_and_holds_only_the_package(built):
    names = zipfile.ZipFile(built["wheel"]).namelist()
    assert {"volley/py.typed", "volley/_native/__init__.pyi"} <= set(names)
    assert {name.split("/")[0].split("-")[0] for name in names} == {"volley", "volley_udf"}


def test_the_wheel_is_manylinux_with_nothing_added(built, tmp_path):
    programs = environment(tmp_path, "auditwheel", "patchelf")
    output_of(
        programs / "auditwheel",
        "repair",
        "--wheel-dir",
        tmp_path,
        built["wheel"],
        env={"PATH": str(programs)},
    )
    [repaired] = tmp_path.glob("*manylinux*.whl")
    assert not [name for name in zipfile.ZipFile(repaired).namelist() if ".libs/" in name]


BASE_JOB = """
import sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq, volley
rows = np.load("rows.npy")
pq.write_table(pa.table(list(rows.T), names=["a", "b", "c"]), "rows.parquet")
volley.score_files(sys.argv[1], "rows.parquet", "scored.parquet")
written = pq.read_table("scored.parquet")["prediction"]
np.save("scores.npy", [volley.load_model(sys.argv[1]).predict(rows), written])
"""


@pytest.mark.parametrize("resolution", ["highest", "lowest-direct"])
def test_the_base_install_scores_with_only_numpy_and_pyarrow(built, regressor, tmp_path, resolution):
    model, rows, expected = regressor
    programs = environment(
        tmp_path, "--resolution", resolution, "-r", PROJECT / "pyproject.toml", built["wheel"]
    )
    installed = json.loads(output_of(UV, "pip", "list", "--python", programs / "python", "--format", "json"))
    assert {package["name"] for package in installed} == {"numpy", "pyarrow", "volley-udf"}
    np.save(tmp_path / "rows.npy", rows)
    output_of(programs / "python", "-c", BASE_JOB, model, cwd=tmp_path)
    assert np.array_equal(np.load(tmp_path / "scores.npy"), [expected, expected])

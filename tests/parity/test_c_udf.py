import subprocess
from pathlib import Path

import pytest
from pyspark.sql import functions as F

import volley
from volley.errors import FunctionError, PathError

PROJECT = Path(__file__).parents[2]
EXAMPLE = (PROJECT / "examples/c/distance_udf.c").read_text()


@pytest.fixture
def build(tmp_path):
    def compile_to_library(source=EXAMPLE):
        command = [
            "cc",
            "-shared",
            "-fPIC",
            f"-I{PROJECT}/include",
            "-xc",
            "-",
            "-lm",
            "-o",
            tmp_path / "udf.so",
        ]
        subprocess.run(command, input=source, text=True, check=True)
        return tmp_path / "udf.so"

    return compile_to_library


@pytest.fixture
def points(spark):
    return spark.createDataFrame([(3.0, 4.0), (None, 1.0), (-5.0, 12.0)], "x double, y double")


def test_a_c_function_is_a_udf_in_python_and_in_sql(spark, points, build):
    distance = volley.c_udf(build(), "distance", "double")
    (library := build()).unlink()
    scored = points.select(distance("x", F.col("y")))
    assert (scored.columns, scored.collect()) == (["distance(x, y)"], [(5.0,), (None,), (13.0,)])
    spark.udf.register("c_distance", distance)
    assert spark.sql("SELECT sum(c_distance(id * 3D, id * 4D)) FROM range(30000)").first()[0] == 5 * sum(
        range(30000)
    )
    with pytest.raises(PathError, match=r"udf\.so"):
        volley.c_udf(library, "distance", "double")


def test_a_rebuilt_library_runs_its_new_code(points, build):
    before = volley.c_udf(build(), "distance", "double")
    after = volley.c_udf(build(EXAMPLE.replace("sqrt(", "(")), "distance", "double")
    assert points.select(before("x", "y"), after("x", "y")).first() == (5.0, 25.0)


def test_a_failure_names_the_function(points, build):
    with pytest.raises(Exception, match="distance: expected two columns of doubles"):
        points.select(volley.c_udf(build(), "distance", "double")("x")).collect()
    with pytest.raises(Exception, match="distance did not return an array of its declared type"):
        points.select(volley.c_udf(build(), "distance", "string")("x", "y")).collect()
    short = build(EXAMPLE.replace(".length = batch->length", ".length = 0"))
    with pytest.raises(Exception, match=r"distance: expected \d rows, but it returned 0"):
        points.select(volley.c_udf(short, "distance", "double")("x", "y")).collect()


def test_what_cannot_be_loaded_fails_at_once(spark, build):
    with pytest.raises(FunctionError, match=r"udf\.so: undefined symbol: absent"):
        volley.c_udf(build(), "absent", "double")
    with pytest.raises(FunctionError, match="invalid ELF header"):
        volley.c_udf(__file__, "distance", "double")

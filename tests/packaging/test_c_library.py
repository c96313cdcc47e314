"""`cmake --install`, and the C examples built against nothing but what it installs."""

import io
import os
import re
from contextlib import ExitStack

import numpy as np
import pytest

import volley
from tests.packaging.commands import PROJECT, output_of

pytestmark = pytest.mark.timeout(1200)

EXAMPLES = PROJECT / "examples/c"
STRICT = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
SELF_CONTAINED = [path for path in sorted(EXAMPLES.glob("*.c")) if "int main(void)" in path.read_text()]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    build, prefix = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("prefix")
    settings = ["-DCMAKE_INSTALL_LIBDIR=lib", "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON"]
    output_of("cmake", "-S", PROJECT, "-B", build, "-G", "Ninja", *settings)
    output_of("cmake", "--build", build)
    output_of("cmake", "--install", build, "--prefix", prefix)
    return prefix


def flags(prefix, *wanted):
    path = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    return output_of("pkg-config", *wanted, "volley", env=os.environ | path).split()


def with_shared_library(prefix, source, program):
    output_of(
        "cc",
        *STRICT,
        source,
        *flags(prefix, "--cflags", "--libs"),
        f"-Wl,-rpath,{prefix}/lib",
        "-lm",
        "-o",
        program,
    )


def with_static_library(prefix, source, program):
    output_of(
        "cc", *STRICT, "-static", source, *flags(prefix, "--cflags", "--libs", "--static"), "-o", program
    )


def with_cmake(target):
    def build(prefix, source, program):
        (program.parent / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.25)\nproject(user C)\n"
            f"find_package(volley {volley.__version__} REQUIRED)\n"
            f"add_executable({program.name} {source})\ntarget_link_libraries({program.name} {target})\n"
        )
        output_of("cmake", ".", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=program.parent)
        output_of("cmake", "--build", program.parent)

    return build


@pytest.mark.parametrize(
    "build",
    [with_shared_library, with_static_library, with_cmake("volley::volley"), with_cmake("volley::static")],
    ids=["shared", "static", "cmake-shared", "cmake-static"],
)
def test_a_c_program_gives_the_librarys_scores(prefix, regressor, tmp_path, build):
    model, rows, expected = regressor
    build(prefix, EXAMPLES / "score_model.c", tmp_path / "score")
    np.savetxt(text := io.StringIO(), rows)
    assert np.array_equal(
        np.array(output_of(tmp_path / "score", model, input=text.getvalue()).split(), float), expected
    )


@pytest.mark.parametrize("source", SELF_CONTAINED, ids=lambda path: path.stem)
def test_an_example_runs(prefix, tmp_path, source):
    with_shared_library(prefix, source, tmp_path / "example")
    assert output_of(tmp_path / "example")


def test_a_udf_needs_only_the_header(prefix, tmp_path):
    options = [*STRICT, "-shared", "-fPIC", *flags(prefix, "--cflags")]
    output_of("cc", *options, EXAMPLES / "distance_udf.c", "-lm", "-o", tmp_path / "udf.so")
    with ExitStack() as cleanup:
        spark = volley.session()
        cleanup.callback(spark.stop)
        distance = volley.c_udf(tmp_path / "udf.so", "distance", "double")
        assert spark.sql("SELECT 3D x, 4D y").select(distance("x", "y")).first() == (5.0,)


def test_only_the_headers_names_are_exported(prefix):
    headers = "".join(path.read_text() for path in (prefix / "include").rglob("*.h"))
    declared = set(re.findall(r"^VOLLEY_API [^(;]*?(\w+)\(", headers, re.MULTILINE))
    exported = output_of(
        "nm", "--dynamic", "--defined-only", "--format=just-symbols", prefix / "lib/libvolley.so"
    )
    assert "volley_model_load" in declared and set(exported.split()) == declared


def test_the_header_is_also_cpp(prefix):
    output_of(
        "c++",
        "-Wall",
        "-Werror",
        "-fsyntax-only",
        "-xc++",
        *flags(prefix, "--cflags"),
        "-",
        input="#include <volley.h>",
    )

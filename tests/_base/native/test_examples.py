"""The examples of each language build as their users build them, and pass their own checks."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support import random
from toolchain import COMMANDS, STRICT, run

import ge

EXAMPLES = Path(__file__).parents[3] / "examples/es"
CMAKE = shutil.which("cmake", path=COMMANDS) or "cmake"


def configure(source, folder, *definitions):
    modules = run(COMMANDS / "ge", "config", "--cmake-dir", folder=folder).stdout.strip()
    flags = [f"-DCMAKE_{language}_FLAGS={' '.join(STRICT)}" for language in ("C", "CXX")]
    flags += [f"-DCMAKE_MODULE_PATH={modules}", f"-DCMAKE_PROGRAM_PATH={COMMANDS}"]
    run(CMAKE, source, *flags, *definitions, folder=folder)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build of examples")
    configure(EXAMPLES, folder)
    run(CMAKE, "--build", ".", "--parallel", 2, folder=folder)
    return folder


@pytest.mark.parametrize("language", ["c", "cpp"])
@pytest.mark.parametrize(
    ("name", "checks"), [("tour", 9), ("transformer_block", 1), ("custom_operator", 1)]
)
def test_a_native_example(built, language, name, checks):
    # CMake tells the library where the command is.
    finished = run(built / f"{name}_{language}", folder=built, GE_COMMAND="")
    assert (finished.stdout.count("as expected"), finished.stderr) == (checks, "")
    if (name, language) == ("transformer_block", "cpp"):
        assert ge.load(built / f"{name}.om")(random(9, 16)).shape == (9, 16)


def test_the_python_tour(tmp_path):
    assert (
        run(sys.executable, EXAMPLES / "python/tour.py", folder=tmp_path).stdout.count(
            "as expected"
        )
        == 9
    )


def test_the_wheel_plugs_in(built, tmp_path):
    wheel = built / "es_custom_build/whl/es_custom-1.0.0-py3-none-any.whl"
    install = ["install", "--no-deps", "--no-index", "--target", tmp_path, wheel]
    run(sys.executable, "-m", "pip", *install, folder=tmp_path)
    where = {"folder": tmp_path, "PYTHONPATH": str(tmp_path)}
    assert (
        "as expected" in run(sys.executable, EXAMPLES / "python/custom_operator.py", **where).stdout
    )
    code = "import es_custom, ge.es; print(ge.es.get_plugin('custom').Blend is es_custom.Blend)"
    assert run(sys.executable, "-c", code, **where).stdout == "True\n"


def test_a_project_of_cpp_alone_that_archives_its_release(tmp_path):
    (tmp_path / "main.cpp").write_text(
        '#include "es_mine_ops.h"\nint main() { return !EsGetLastError(); }\n'
    )
    (tmp_path / "protos.cc").write_text(
        "#ifdef WANTED\n#include <prototypes.h>\n#endif\n"
        "REG_OP(Hidden).OP_END_FACTORY_REG(Hidden)\n"
    )
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(mine CXX)
        find_package(GenerateEsPackage REQUIRED)
        set(CMAKE_CXX_VISIBILITY_PRESET hidden)
        add_library(texts OBJECT protos.cc)
        add_library(protos STATIC $<TARGET_OBJECTS:texts>)
        target_compile_definitions(texts PRIVATE WANTED)
        target_include_directories(texts PRIVATE "{EXAMPLES / "custom"}")
        target_link_libraries(texts PRIVATE graph)
        add_es_library(ES_LINKABLE_AND_ALL_TARGET es_mine OPP_PROTO_TARGET protos
                       OUTPUT_PATH "{tmp_path / "out"}" EXCLUDE_OPS Hidden,Absent)
        add_executable(main main.cpp)
        target_link_libraries(main es_mine_a)
        add_executable(shared main.cpp)
        target_link_libraries(shared es_mine)""")
    (folder := tmp_path / "build").mkdir()
    configure(tmp_path, folder, "-DGE_ES_EXTRACT_HISTORY=ON", "-DGE_ES_RELEASE_VERSION=1.0")
    run(CMAKE, "--build", ".", "--parallel", 2, folder=folder)
    assert "Building" not in run(CMAKE, "--build", ".", folder=folder).stdout
    run(folder / "main", folder=folder)
    assert sorted(x.name for x in (tmp_path / "out/lib64").iterdir()) == [
        "libes_mine.a",
        "libes_mine.so",
    ]
    operators = json.loads((tmp_path / "out/registry/1.0/operators.json").read_text())["operators"]
    assert [each["op_type"] for each in operators] == ["Blend"]

"""The folder of `ge toolkit`, and the ways in which projects use it."""

import platform
import shutil

import pytest
from toolchain import COMMANDS, STRICT, run

from ge._tools.toolkit import toolkit
from ge.error import InputError, UnsupportedError

CMAKE = shutil.which("cmake", path=COMMANDS) or "cmake"


def test_its_script_sets_the_variables_and_finds_the_commands(home):
    script = '. "$1/bin/setenv.bash"; echo "$ASCEND_OPP_PATH"; echo "$LD_LIBRARY_PATH"; atc --help'
    said = run("/bin/sh", "-c", script, "sh", home, folder=None, PATH="", LD_LIBRARY_PATH="").stdout
    assert said.splitlines()[:2] == [f"{home}/opp", f"{home}/lib64"] and "--framework" in said


def test_older_places_lead_to_the_same_files(home):
    for name in (
        "devlib",
        "runtime/lib64/stub",
        "acllib/lib64",
        f"{platform.machine()}-linux/lib64",
    ):
        assert (home / name / "libge_compiler.so").samefile(home / "lib64/libascendcl.so")
    assert (home / "runtime/include/external/acl/acl.h").samefile(home / "include/acl/acl.h")
    assert all(path.exists() for path in home.rglob("*"))


def test_a_folder_that_is_up_to_date_is_left_alone(home):
    before = {path: path.lstat().st_mtime_ns for path in home.rglob("*")}
    flags = " ".join(["-O0", "-pedantic", *STRICT])
    assert (
        run(COMMANDS / "ge", "toolkit", "-o", home, folder=None, CFLAGS=flags).stdout == f"{home}\n"
    )
    assert {path: path.lstat().st_mtime_ns for path in home.rglob("*")} == before


def test_another_toolkit_is_not_written_over(tmp_path):
    (tmp_path / "version.info").write_text("Version=8.1\n")
    with pytest.raises(InputError, match="did not make it"):
        toolkit(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["version.info"]


@pytest.mark.parametrize(
    ("compiler", "message"), [("absent", "needs a C"), ("false", "cannot build")]
)
def test_a_build_that_fails_is_tried_again(tmp_path, monkeypatch, compiler, message):
    monkeypatch.setenv("CC", compiler)
    for _ in range(2):
        with pytest.raises(UnsupportedError, match=message):
            toolkit(tmp_path)


@pytest.mark.long
def test_a_project_in_the_manner_of_the_es_examples(home, tmp_path):
    (tmp_path / "main.cpp").write_text("""#include "acl/acl.h"
        #include "es_all_ops.h"
        #include "ge_api.h"
        #include "graph.h"
        #include "securec.h"
        int main() {
            ge::es::EsGraphBuilder builder("net");
            auto x = builder.CreateInput(0).SetOriginSymbolShape({"(s0 * 2)"});
            auto graph = builder.BuildAndReset({ge::es::Relu(x)});
            ge::GEInitialize({});
            ge::Session session({});
            aclrtStream stream;
            std::vector<ge::Tensor> outputs;
            auto fed = builder.CreateTensor<float>({-1, 3}, {2}, ge::DT_FLOAT);
            float y[2];
            return aclrtCreateStream(&stream) || session.AddGraph(1, *graph) ||
                   session.RunGraphWithStreamAsync(1, stream, {*fed}, outputs) ||
                   aclrtDestroyStream(stream) || memcpy_s(y, 8, outputs[0].GetData(), 8) ||
                   y[0] != 0 || y[1] != 3;
        }""")
    (tmp_path / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.16)
        project(sample CXX)
        set(HOME "$ENV{ASCEND_HOME_PATH}")
        list(APPEND CMAKE_MODULE_PATH "${HOME}/include/ge/cmake")
        find_package(GenerateEsPackage REQUIRED)
        add_library(opgraph_all INTERFACE)
        set_target_properties(opgraph_all PROPERTIES
            INTERFACE_LIBRARY_OUTPUT_DIRECTORY "${HOME}/opp/built-in/op_proto")
        add_es_library(ES_LINKABLE_AND_ALL_TARGET es_all OPP_PROTO_TARGET opgraph_all
                       OUTPUT_PATH "${CMAKE_BINARY_DIR}/output")
        find_library(PARSER NAMES fmk_onnx_parser PATHS "${HOME}/compiler/lib64/stub")
        add_executable(main main.cpp)
        target_compile_definitions(main PRIVATE _GLIBCXX_USE_CXX11_ABI=0 google=ascend_private)
        target_include_directories(main PRIVATE "${HOME}/include/graph")
        target_link_directories(main PRIVATE "${HOME}/lib64")
        target_link_libraries(main es_all ge_runner_v2 graph c_sec acl_rt "${PARSER}")""")
    flags = "-DCMAKE_EXE_LINKER_FLAGS=-fsanitize=address,undefined"
    run(CMAKE, "-B", "build", flags, folder=tmp_path, ASCEND_HOME_PATH=str(home))
    run(CMAKE, "--build", "build", folder=tmp_path)
    assert run(tmp_path / "build/main", folder=tmp_path, GE_COMMAND="").stderr == ""

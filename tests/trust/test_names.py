"""Names and paths stay text wherever they go, and files from Windows read like any other."""

import json
import os
import re
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import assert_same, graph_of, onnx_model, random, request_for
from toolchain import COMMANDS, build, run
from typer.testing import CliRunner

import acl
import ge
from ge import ascir, custom_op, offline_compile, pyatc
from ge._build.inputs import describe_inputs
from ge._build.pipeline import run_pipeline
from ge._runtime.signature import TensorInfo
from ge._tools.cli.main import app
from ge._tools.esgen import command as gen_esb
from ge.error import GeError, GraphError, InputError, ShapeError
from ge.es import GraphBuilder
from ge.es import all as es
from ge.generator import GeGenerator
from ge.graph import DumpFormat, Graph, Tensor
from ge.ops import DEFINITIONS
from ge.runtime import TensorDesc

NAME = '../a b"c\'d\\e/f\r\n*/ </script><!-- %s %n $x ${y} {0} }{ ??/ """ ;#:0=[1] 模型'
FILE = "-my \"model\" 'a' \\ %s $HOME {0} [1] *;#=\n模型"
X, ROWS = random(3, 4), np.array([2, 0])
FEEDS = {f"x{NAME}": X, f"y{NAME}": X, f"rows{NAME}": ROWS}
WEIGHT = random(4, 100)


def named_graph(name=NAME):
    """The graph, its inputs, symbols, variable, nodes, outputs and an attribute have the name."""
    builder = GraphBuilder(name)
    x = builder.create_input(0, name=f"x{name}", shape=[name, 4])
    y = builder.create_input(1, name=f"y{name}", shape=[f"other{name}", 4])
    rows = builder.create_input(2, name=f"rows{name}", shape=[2], data_type=np.int64)
    bias = builder.create_variable(0, f"bias{name}").set_shape([4])
    bias.node.set_attr("value", Tensor(X[0]))
    builder.origin = name, name
    builder.set_node_attr_string(total := x + y + bias, name, name)
    return builder.build_and_reset([total, es.Relu(total)[rows]])


def check_named(model):
    total = X + X + X[0]
    assert_same(model.run(FEEDS), [total, total.clip(0)[ROWS]])
    assert model.inputs[0].shape == (NAME, 4) and model.outputs[0].name.startswith(NAME)
    for error, change in ((InputError, {f"rows{NAME}": [0, 3]}), (ShapeError, {f"y{NAME}": X[:2]})):
        with pytest.raises(error, match=re.escape(NAME)):
            model.run(FEEDS | change)


@pytest.fixture(scope="module")
def model():
    return ge.compile(named_graph())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder. Nothing may be written beside it."""
    (folder := tmp_path / FILE).mkdir()
    monkeypatch.chdir(folder)
    yield folder
    assert list(tmp_path.iterdir()) == [folder]


def command(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_in_machine_code_and_stored_files(model, folder):
    check_named(model)
    model.save(folder / f"{FILE}.om")
    check_named(ge.load(folder / f"{FILE}.om"))
    named_graph().save_to_air(folder / f"{FILE}.air")
    check_named(ge.compile(folder / f"{FILE}.air"))
    trace = json.loads(model.profile(FEEDS, seconds=0).trace())
    assert json.dumps(NAME)[1:-1] in json.dumps(trace)


def test_in_dumps_and_the_cache(folder, monkeypatch):
    named_graph().dump_to_file(DumpFormat.kTxt, NAME)
    check_named(ge.compile(*folder.iterdir()))
    monkeypatch.delenv("GE_CACHE_BYTES")
    settings = {"GE_CACHE_DIR": "cache", "DUMP_GRAPH_PATH": "dumps"}
    for variable, name in settings.items():
        monkeypatch.setenv(variable, str(folder / name))
    monkeypatch.setenv("DUMP_GE_GRAPH", "1")
    monkeypatch.setenv("DUMP_GRAPH_FORMAT", "ge_proto|onnx|readable")
    for _ in range(2):
        check_named(ge.compile(named_graph()))
    assert len(list(folder.glob("cache/*.om"))) == 1
    assert len(list(folder.glob("dumps/*/*"))) == 18


def test_in_the_page(model, folder):
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)

        def handle_data(self, data):
            texts.append(data)

    tags, texts = [], []
    model.explain().save(folder / f"{FILE}.html")
    Page().feed((folder / f"{FILE}.html").read_text("utf-8"))
    report = json.loads(next(text for text in texts if text.startswith("{")))
    assert tags.count("script") == 2 and report["name"] == NAME
    assert NAME in [node["name"] for node in report["nodes"]]


def test_in_the_c_header(folder):
    named_graph().save_to_air("graph.air")
    command("compile", "graph.air", "--emit=c", "--name=net", "-o", folder)
    source = """
        #include "net.h"
        int main(void) { return printf("%s|%s", net_ports[0].name, net_symbols[0]) < 0; }
    """
    program = build(source, "c", folder, folder, folder / "net.o")
    assert subprocess.check_output([program]).decode() == f"x{NAME}|{NAME}"


def test_in_triton_source():
    """The source holds no name at all, so it is that of a graph with plain ones."""

    def sources(name):
        inputs = describe_inputs(graph := named_graph(name), {})
        bias = TensorInfo(f"bias{name}", X.dtype, (4,))
        code = run_pipeline(request_for(graph, [*inputs, bias], device="cuda"))
        return [launch.emitted(False).text for launch in code.module.launches]

    assert sources(NAME) == sources("a") != []


def test_in_a_kernel_and_a_python_operator():
    kernel = ascir.Kernel(NAME)
    with pytest.raises(ValueError, match="must be an identifier"):
        kernel.size(NAME)
    axis = kernel.axis("轴", kernel.size("长度"))
    kernel.output(f"y{NAME}", kernel.buffer(f"x{NAME}", [axis]).load([axis]) * 2)
    assert_same(ge.compile(kernel).run({f"x{NAME}": X[0]}), X[0] * 2)

    @custom_op.register_op(op_type="算子")
    def declared(x: TensorDesc, *, 标签: str) -> TensorDesc:
        return x

    @custom_op.register_op_impl(op_type="算子")
    class Implementation:
        def execute(self, x, *, 标签):
            return x.numpy() * (标签 == NAME)

    try:
        ge.compile(graph_of(lambda x: declared(x, 标签=NAME), X)).save("model.om")
        assert_same(ge.load("model.om")(X), X)
    finally:
        del DEFINITIONS["算子"]
        custom_op.clear_registered_op_impls()


def test_what_is_not_text_is_refused():
    with pytest.raises(GraphError, match="surrogates"):
        ge.compile(named_graph("\udcff"))


def named_onnx(path):
    source = onnx_model("g (float[n, 4] x) => (float[n, 100] y) { y = MatMul(x, w) }")
    graph, names = source.graph, (f"x{NAME}", f"w{NAME}", f"y{NAME}")
    graph.input[0].name, _, graph.output[0].name = names
    graph.node[0].CopyFrom(onnx.helper.make_node("MatMul", names[:2], names[2:], NAME))
    graph.name = graph.input[0].type.tensor_type.shape.dim[0].dim_param = NAME
    graph.initializer.append(onnx.numpy_helper.from_array(WEIGHT, names[1]))
    onnx.save(source, path, save_as_external_data=True, location="我的 weights")


def test_in_the_ge_command(folder):
    named_onnx(source := folder / f"{FILE}.onnx")
    np.savez(inputs := folder / f"{FILE}.npz", **{f"x{NAME}": X})
    for weights in (1, 2):
        command("compile", source, f"--external-weight={weights}")
        command("run", folder / f"{FILE}.om", "-i", inputs, "-o", folder / "y.npz")
        assert_same(np.load("y.npz")[f"y{NAME}"], X @ WEIGHT)
    assert json.dumps(f"x{NAME}") in command("inspect", source, "--json")
    command("run", source, "--shape", f"x{NAME}=5,4")


def test_a_file_whose_name_is_none_in_c():
    named_onnx("2nd 模型.onnx")
    assert "model_2nd___.h" in command("compile", "2nd 模型.onnx", "--emit=c").split()
    for name in ("ge", "../net", NAME):
        with pytest.raises(InputError, match="cannot name a model in C"):
            command("compile", "2nd 模型.onnx", "--emit=c", f"--name={name}")


def test_in_atc(folder):
    named_onnx(source := folder / f"{FILE}.onnx")
    output = folder / "new folder" / f"{FILE}.v1"
    assert pyatc.main([f"--model={source}", "--framework=5", f"--output={output}"]) == 0
    assert_same(ge.load(f"{output}.om")(X), X @ WEIGHT)
    assert pyatc.main(["--mode=1", f"--om={output}.om", f"--json={output}.json"]) == 0
    assert json.dumps(f"x{NAME}") in json.dumps(json.loads(Path(f"{output}.json").read_bytes()))


def test_a_path_that_is_not_utf_8(folder):
    named_onnx(path := folder / "a.onnx")
    odd = path.rename(folder / os.fsdecode("模型.onnx".encode("gbk")))
    ge.compile(odd).save(odd.with_suffix(".om"), external_weight=2)
    assert_same(ge.load(odd.with_suffix(".om"))(X), X @ WEIGHT)


class Place:
    """The least that a path can be: it has no `str`, no `+` and none of `Path`'s methods."""

    def __init__(self, text):
        self.text = text

    def __fspath__(self):
        return self.text


@pytest.mark.parametrize("kind", [Path, Place])
def test_path_objects(kind):
    graph = graph_of(lambda x: x @ WEIGHT, X)
    graph.save_to_air(kind("a.air"))
    Graph().load_from_air(kind("a.air"))
    named_onnx("a.onnx")
    ge.compile(kind("a.onnx")).explain().save(kind("a.html"))
    ge.compile(kind("a.air")).save(kind("a.om"), 1)
    GeGenerator().generate_offline_model(graph, kind("b"))
    offline_compile.build_initialize()
    try:
        offline_compile.save_model(kind("c"), offline_compile.build_model(graph))
    finally:
        offline_compile.build_finalize()
    for name in ("a.om", "b.om", "c.om"):
        assert_same(ge.load(kind(name))(X), X @ WEIGHT)
    handle, code = acl.mdl.load_from_file(kind("a.om"))
    assert code == acl.mdl.unload(handle) == 0
    X.tofile("x.bin")
    assert_same(Tensor(file_path=kind("x.bin"), shape=X.shape).numpy(), X)
    with pytest.raises(GeError, match=r"absent\.om"):
        ge.load(kind("absent.om"))


def test_paths_in_options(folder, monkeypatch):
    monkeypatch.delenv("GE_CACHE_BYTES")
    generator = GeGenerator({"ge.graph_compiler_cache_dir": folder})
    generator.generate_online_model(graph_of(es.Neg, X))
    assert len(list(folder.glob("*.om"))) == 1


def test_paths_in_attributes(folder):
    X.tofile(path := folder / FILE)
    builder = GraphBuilder()
    weight = es.FileConstant(builder, shape=X.shape, dtype=X.dtype, file_path=path)
    weight.node.set_attr("source", path)
    assert weight.node.get_attr("source") == str(path)
    assert_same(ge.compile(builder.build_and_reset([weight]))(), X)


HEADER = """\
#include "common.h"
/** Twice x, 两倍. It ends \"\"\" no docstring \\ */
REG_OP(Twice)
    .INPUT(x, TensorType({DT_FLOAT})) // the input
    .OUTPUT(y, TensorType({DT_FLOAT}))
    .ATTR(note, String, NOTE)
    .OP_END_FACTORY_REG(Twice)
"""
COMMON = '#define NOTE \\\n    "*/ \\"\\"\\" %s \\\\ 模型"\n'
TENSOR = {"shape": [3, 4], "type": "float", "format": "ND"}
OPERATORS = [{"op": "Neg", "name": NAME, "input_desc": [TENSOR], "output_desc": [TENSOR]}]


def as_windows_saves(path, text):
    Path(path).write_text(text, "utf-8-sig", newline="\r\n")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_headers_and_registries_from_windows(folder):
    def generate(output, *flags):
        gen_esb.main([f"--proto={folder / 'a.h'}", f"--output_dir={folder / output}", *flags])
        return contents(output)

    Path("a.h").write_text(HEADER, "utf-8")
    Path("common.h").write_text(COMMON, "utf-8")
    generate("plain")
    gen_esb.main(
        ["--proto=a.h", "--output_dir=old", "--es_mode=extract_history", "--release_version=1"]
    )
    want = generate("plain", "--history_registry=old")
    for path in [*folder.glob("*.h"), *folder.glob("old/**/*.json")]:
        as_windows_saves(path, path.read_text("utf-8"))
    assert generate("windows", "--history_registry=old") == want
    exec(want["es_all_ops.py"], functions := {"__name__": "es_all_ops"})
    assert functions["Twice"].__kwdefaults__["note"] == '*/ """ %s \\ 模型'


def test_single_operators_from_windows_stay_in_their_folder(folder):
    as_windows_saves("operators.json", json.dumps(OPERATORS, indent=2, ensure_ascii=False))
    assert pyatc.main(["--singleop=operators.json", "--output=models"]) == 0
    (path,) = folder.rglob("*.om")
    assert path.parent.name == "models"
    assert_same(ge.load(path)(X), -X)


@pytest.mark.long
def test_in_cmake(folder):
    (source := folder.parent / "my 项目 (1) 100% a'b").mkdir()
    as_windows_saves(source / "my 算子.h", HEADER)
    as_windows_saves(source / "common.h", COMMON)
    (source / "CMakeLists.txt").write_text(
        """
        cmake_minimum_required(VERSION 3.16)
        project(mine C)
        find_package(GenerateEsPackage REQUIRED)
        add_library(prototypes INTERFACE)
        target_sources(prototypes INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/my 算子.h")
        add_es_library_and_whl(ES_LINKABLE_AND_ALL_TARGET es_mine OPP_PROTO_TARGET prototypes
                               OUTPUT_PATH "my 输出")
        """,
        "utf-8",
    )
    modules = command("config", "--cmake-dir").strip()
    flags = f"-DCMAKE_MODULE_PATH={modules}", f"-DCMAKE_PROGRAM_PATH={COMMANDS}"
    run(COMMANDS / "cmake", "-S", ".", "-B", "build", *flags, folder=source)
    run(COMMANDS / "cmake", "--build", "build", folder=source)
    assert (source / "build/my 输出/lib64/libes_mine.so").is_file()
    source.rename(folder / "done")

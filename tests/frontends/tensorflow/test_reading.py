"""Files, cuts, commands and refusals, on graphs that are written here as text."""

import json
import subprocess
import sys

import numpy as np
import pytest
from google.protobuf import text_format

import ge
from ge import pyatc
from ge._tools.cli.inspection import describe_file
from ge.error import FileError, GeError, GraphError, InputError, UnsupportedError
from ge.frontends import read_graph
from ge.frontends.formats import is_tensorflow_file
from ge.frontends.tensorflow import import_file
from ge.frontends.tensorflow.schema import GraphDef
from ge.graph.files import air

FLOAT, X = "type: DT_FLOAT", np.array([[1, -2]], np.float32)


def node(name, op_type, *inputs, field="node", **attributes):
    parts = [f'name: "{name}" op: "{op_type}"', *(f'input: "{each}"' for each in inputs)]
    parts += [f'attr {{ key: "{key}" value {{ {x} }} }}' for key, x in attributes.items()]
    return f"{field} {{ {' '.join(parts)} }}\n"


def const(name, values, *sizes, dtype="FLOAT"):
    shape = " ".join(f"dim {{ size: {size} }}" for size in sizes)
    tensor = f"tensor {{ dtype: DT_{dtype} tensor_shape {{ {shape} }} {values} }}"
    return node(name, "Const", value=tensor)


def function(name, *nodes, result):
    arguments = 'input_arg { name: "a" } output_arg { name: "b" }'
    returned = f'ret {{ key: "b" value: "{result}" }}'
    return f'function {{ signature {{ name: "{name}" {arguments} }} {" ".join(nodes)} {returned} }}'


def call(name, callee, source, field="node"):
    return node(name, "PartitionedCall", source, field=field, f=f'func {{ name: "{callee}" }}')


INPUT = node("x", "Placeholder", dtype=FLOAT, shape="shape { dim { size: -1 } dim { size: 2 } }")
SPEECH = (
    node("sound", "Placeholder", dtype="type: DT_STRING")
    + node("decoded", "DecodeWav", "sound")
    + node("features", "Mfcc", "decoded:0", "decoded:1")
    + node("scores", "Relu", "features", T=FLOAT)
    + node("label", "AsString", "scores", T=FLOAT)
)
LOOP = (
    INPUT
    + node("enter", "Enter", "x", frame_name='s: "loop"')
    + node("merge", "Merge", "enter", "next")
    + node("going", "LoopCond", "merge")
    + node("switch", "Switch", "merge", "going")
    + node("step", "Neg", "switch:1", T=FLOAT)
    + node("next", "NextIteration", "step")
    + node("exit", "Exit", "switch")
)


@pytest.fixture
def write(tmp_path):
    def write(text, name="graph.pbtxt"):
        is_binary = name.endswith(".pb")
        data = text_format.Parse(text, GraphDef()).SerializeToString() if is_binary else None
        (tmp_path / name).write_bytes(data or text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", ["graph.pb", "graph.pbtxt", "graph.TXT", "saved_model.pb"])
def test_a_file_is_recognised(write, name):
    text = INPUT + const("c", "float_val: 3", 2) + node("y", "Mul", "x", "c:0")
    model = ge.compile(write(text, name))
    assert [str(each) for each in model.inputs] == ["x: float32[x.0, 2]"]
    assert [each.name for each in model.outputs] == ["y"]
    np.testing.assert_array_equal(model.run([X])[0], X * 3)


def test_text_as_an_editor_saves_it(write):
    text = "\ufeff# A comment\n\n" + INPUT + node("y", "Neg", "x")
    assert read_graph(write(text.replace("\n", "\r\n"))).outputs()


def test_other_formats_keep_their_suffixes(write, tmp_path):
    from onnx import helper

    (tmp_path / "onnx.pb").write_bytes(
        helper.make_model(helper.make_graph([], "g", [], [])).SerializeToString()
    )
    assert not is_tensorflow_file(tmp_path / "onnx.pb")
    air.save_air(read_graph(write(INPUT + node("y", "Neg", "x"))), tmp_path / "own.air")
    dump = write(text_format.MessageToString(air.read_model(tmp_path / "own.air")), "dump.pbtxt")
    assert not is_tensorflow_file(dump)
    assert read_graph(dump).outputs()


@pytest.mark.parametrize(
    ("dtype", "values", "wanted"),
    [
        ("FLOAT", "", np.zeros(3, np.float32)),
        ("INT8", "int_val: -1 int_val: 2", np.array([-1, 2, 2], np.int8)),
        ("HALF", "half_val: 15872", np.full(3, 1.5, np.float16)),
        ("UINT64", f"uint64_val: {2**64 - 1}", np.full(3, 2**64 - 1, np.uint64)),
        ("BOOL", r'tensor_content: "\001\000\002"', np.array([True, False, True])),
    ],
)
def test_constants(write, dtype, values, wanted):
    graph = import_file(write(const("c", values, 3, dtype=dtype)), outputs=["c"])
    np.testing.assert_array_equal(graph.outputs()[0].node.get_attr("value").numpy(), wanted)


def test_what_is_cut_off_does_not_matter(write):
    with pytest.raises(UnsupportedError, match="operators: AsString, DecodeWav, Mfcc\n"):
        read_graph(write(SPEECH))
    model = ge.compile(import_file(write(SPEECH), ["features"], ["scores:0"]), {"features": [1, 2]})
    assert [str(each) for each in model.inputs] == ["features: float32[1, 2]"]
    np.testing.assert_array_equal(model.run([X])[0], [[1, 0]])


def test_one_port_of_a_node_is_fed(write):
    text = INPUT + node("parts", "Unpack", "x", num="i: 2", axis="i: 1", T=FLOAT)
    model = ge.compile(import_file(write(text + node("y", "Sub", "parts", "parts:1")), ["parts:1"]))
    np.testing.assert_array_equal(model.run({"x": X, "parts:1": X[0, :1] * 5})[0], [-4])


def test_the_type_at_a_cut(write):
    path = write(node("a", "Mystery") + node("y", "Neg", "a"))
    with pytest.raises(InputError, match=r'Mystery "a": .* give it in `types`'):
        import_file(path, ["a"])
    assert ge.compile(import_file(path, ["a"], types={"a": np.int8})).inputs[0].dtype == np.int8


def test_a_default_holds_unless_it_is_fed(write):
    text = const("c", "float_val: 3") + node("p", "PlaceholderWithDefault", "c", dtype=FLOAT)
    path = write(INPUT + text + node("y", "Mul", "x", "p"))
    assert [each.name for each in read_graph(path).input_nodes()] == ["x"]
    assert [each.name for each in read_graph(path, ["p"]).input_nodes()] == ["x", "p"]


def test_a_constant_predicate_decides_on_import(write):
    text = INPUT + const("p", "bool_val: true", dtype="BOOL") + node("s", "Switch", "x", "p")
    assert read_graph(write(text)).output_node().get_attr("output_names") == ["s:1"]
    text += node("a", "Abs", "s") + node("b", "Neg", "s:1") + node("y", "Merge", "a", "b")
    y, index = ge.compile(write(text)).run([X])
    assert (y.tolist(), index) == ([[-1, 2]], 1)


def assertion(*inputs):
    return (
        const("zero", "float_val: 0")
        + const("axes", "int_val: [0, 1]", 2, dtype="INT32")
        + const("text", 'string_val: "it is {negative}"', dtype="STRING")
        + node("signs", "GreaterEqual", "x", "zero")
        + node("all", "All", "signs", "axes")
        + node("check", "Assert", *inputs)
    )


def test_an_assertion_runs_if_an_output_waits_for_it(write):
    text = INPUT + assertion("all", "text", "x")
    model = ge.compile(write(text + node("y", "Neg", "x", "^check")))
    assert [each.name for each in model.outputs] == ["y"]
    with pytest.raises(InputError, match=r'"check": assertion failed: it is \{negative\}'):
        model.run([X])
    np.testing.assert_array_equal(model.run([abs(X)])[0], -abs(X))
    np.testing.assert_array_equal(ge.compile(write(text + node("y", "Neg", "x")))(X), -X)


def test_a_check_passes_no_cut(write):
    text = INPUT + node("c", "CheckNumerics", "x", message='s: "m"', T=FLOAT)
    path, x = write(text + node("y", "Neg", "c")), X * np.inf
    with pytest.raises(InputError, match="m: the tensor has a NaN or an infinity"):
        ge.compile(path).run([x])
    np.testing.assert_array_equal(ge.compile(import_file(path, ["c"]), {"c": [1, 2]})(x), -x)


def test_what_is_only_printed_is_no_output(write):
    text = INPUT + node("text", "AsString", "x") + node("print", "PrintV2", "text")
    assert [x.name for x in ge.compile(write(text + node("y", "Neg", "x"))).outputs] == ["y"]


def test_a_deep_graph_needs_no_recursion(write):
    chain = (node(f"n{n + 1}", "Identity", f"n{n}") for n in range(3000))
    assert read_graph(write(INPUT + node("n0", "Neg", "x") + "".join(chain), "deep.pb")).outputs()


def library(*functions):
    return f"library {{ {' '.join(functions)} }}"


REFUSALS = {
    'Neg "y" reads "z", which is not in the graph': node("y", "Neg", "z"),
    'two TensorFlow nodes are named "x"': node("x", "Neg", "x"),
    "cycle through": node("a", "Neg", "b") + node("b", "Neg", "a") + node("y", "Neg", "b"),
    '"x" has no output 1': node("y", "Neg", "x:1"),
    '"x:one" is not the name of a tensor': node("y", "Neg", "x:one"),
    'Neg "y": too many positional': node("y", "Neg", "x", "x"),
    'Neg "y": attribute twice is not supported': node("y", "Neg", "x", twice="b: true"),
    "attribute Truncate=True": node("y", "Cast", "x", DstT=FLOAT, Truncate="b: true"),
    "attribute DstT: type DT_COMPLEX64": node("y", "Cast", "x", DstT="type: DT_COMPLEX64"),
    "missing .* 'strides'": node("y", "Conv2D", "x", "x", padding='s: "SAME"'),
    r'Const "c": its tensor has 3 bytes, but float32\[2\] has 8': (
        const("c", 'tensor_content: "abc"', 2) + node("y", "Neg", "c")
    ),
    "has 2 values, but shape": const("c", "float_val: [1, 2]", 1) + node("y", "Neg", "c"),
    "values in int_val": const("c", "int_val: 1") + node("y", "Neg", "c"),
    "over 2 GiB": const("c", "", 2**20, 2**20) + node("y", "Neg", "c"),
    "input 0 cannot be a string": const("c", "", dtype="STRING") + node("y", "Neg", "c"),
    "freeze the graph": node("v", "VariableV2") + node("y", "Add", "x", "v"),
    "needs a Merge": node("s", "Switch", "x", "x"),
    "is in no loop": node("y", "Exit", "x"),
    'no function "f"': call("y", "f", "x"),
    '"f" calls itself': call("y", "f", "x")
    + library(function("f", call("c", "f", "a", "node_def"), result="c:output:0")),
    "operators: Inner, Outer": node("z", "Outer", "x")
    + call("y", "f", "z")
    + library(function("f", node("c", "Inner", "a", field="node_def"), result="c:y:0")),
    'graph ".*" has no tensor that is unread': "",
}


@pytest.mark.parametrize("problem", REFUSALS)
def test_a_bad_graph_is_refused(write, problem):
    with pytest.raises(GeError, match=problem):
        read_graph(write(INPUT + REFUSALS[problem]))


def test_a_bad_cut_is_refused(write):
    with pytest.raises(InputError, match=r'no node "exits" to be an output \(is it "exit"\?\)'):
        import_file(write(LOOP), outputs=["exits"])
    with pytest.raises(GraphError, match='"step:0" is inside loop "loop"'):
        import_file(write(LOOP), outputs=["step"])
    with pytest.raises(GraphError, match="cannot be cut open"):
        import_file(write(LOOP), ["step"])
    with pytest.raises(TypeError, match="a list of names"):
        import_file(write(LOOP), "x")


def test_calls_cannot_expand_without_end(write):
    doubling = [
        function(
            f"f{n}",
            call("c", f"f{n + 1}", "a", "node_def"),
            call("d", f"f{n + 1}", "c:output:0", "node_def"),
            result="d:output:0",
        )
        for n in range(30)
    ]
    text = INPUT + call("y", "f0", "x") + library(*doubling, function("f30", result="a"))
    with pytest.raises(UnsupportedError, match="expand to more than 2,000,000 nodes"):
        read_graph(write(text))


def test_a_damaged_file_is_refused(write):
    path = write(LOOP, "graph.pb")
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(FileError, match=r"graph\.pb: .* cut short"):
        read_graph(path)
    with pytest.raises(FileError, match=r'line 2:.*"inptu"'):
        read_graph(write(INPUT + 'node { inptu: "x" }'))


def test_a_saved_model_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    (tmp_path / "saved_model.pb").write_bytes(b"\x08\x01")
    with pytest.raises(UnsupportedError, match=r"anyge\[tensorflow\]"):
        ge.compile(tmp_path)


def test_it_is_imported_only_on_use():
    code = "import sys, ge._api, ge.pyatc, ge._tools.atc.modes;"
    code += "assert 'ge.frontends.tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_inspection_needs_no_supported_operator(write):
    report = describe_file(write(SPEECH))
    (model,) = report["models"]
    assert (report["format"], model["nodes"], model["operators"]["Mfcc"]) == ("TensorFlow", 5, 1)
    assert [each["name"] for each in model["inputs"] + model["outputs"]] == ["sound", "label"]


def test_atc(write, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = ["--framework=3", f"--model={write(SPEECH, 'speech.pb')}"]
    cut = ["--input_shape=features:-1,2", "--out_nodes=scores:0"]
    assert pyatc.main([*model, *cut, "--output=net", "--dynamic_batch_size=1,4"]) == 0
    np.testing.assert_array_equal(ge.load("net.om").run([X])[0], [[1, 0]])

    assert pyatc.main([*model, "--mode=3"]) == 1
    assert "E13010: unsupported TensorFlow operators" in capsys.readouterr().err
    assert json.loads((tmp_path / "check_result.json").read_text())["fail"] == 3
    assert pyatc.main([*model, "--output=net", "--input_shape=feature:1,2"]) == 1
    assert 'E10016: there is no node "feature"' in capsys.readouterr().err


@pytest.mark.parametrize(
    "operands",
    [
        ("LRN", "same"),
        ("ResizeBilinear", "same", "pair"),
        ("ResizeNearestNeighbor", "same", "pair"),
        ("SpaceToBatchND", "same", "pair", "margins"),
        ("BatchToSpaceND", "same", "pair", "margins"),
    ],
)
def test_the_data_format_of_one_operator_does_not_reach_the_next(write, operands):
    def answer(layout):
        sizes, ones = " ".join(["dim { size: 4 }"] * 4), "list { i: [1, 1, 1, 1] }"
        pool = {"ksize": ones, "strides": ones, "padding": 's: "VALID"'}
        text = node("x", "Placeholder", dtype=FLOAT, shape=f"shape {{ {sizes} }}")
        text += node("same", "AvgPool", "x", data_format=f's: "{layout}"', **pool)
        text += const("pair", "int_val: 2", 2, dtype="INT32")
        text += const("margins", "int_val: 0", 2, 2, dtype="INT32")
        graph = import_file(write(text + node("y", *operands, T=FLOAT)), outputs=["y"])
        return ge.compile(graph)(np.arange(256, dtype=np.float32).reshape(4, 4, 4, 4))

    np.testing.assert_array_equal(answer("NCHW"), answer("NHWC"), strict=True)

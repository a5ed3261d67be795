"""Files that parse, but whose graphs or weights are wrong, are refused by name."""

import json

import numpy as np
import onnx
import pytest
from google.protobuf import text_format
from onnx import TensorProto
from support import assert_same, graph_of, onnx_model, random
from trust import originals
from trust.originals import LOCAL, air_of, external_tensor

import ge
from ge._runtime.om import container
from ge._runtime.om.container import ModelType, Part
from ge.error import FileError, GeError, GraphError
from ge.es import all as ops
from ge.frontends import read_graph
from ge.graph.files.schema import ModelDef

X, WEIGHTS = random(4), random(4, seed=1)


# ONNX

_BRANCHES = "<then_branch = a () => (r) { r = Neg(y) }, else_branch = b () => (r) { r = Neg(x) }>"
_CALL = f"y = local.F(x) }} {LOCAL} F (x) => (y) {{"
ONNX_GRAPHS = {
    'Add "t" depends on its own result': "t = Add(x, y)  y = Neg(t)",
    'Neg "y" depends on its own result': "y = Neg(y)",
    'If "y" depends on its own result': f"c = Cast<to = 9>(x)  y = If{_BRANCHES}(c)",
    'Add "y": it reads "nowhere".*dangles': "y = Add(x, nowhere)",
    'gives its output "y"': "t = Neg(x)",
    'two tensors named "y"': "y = Neg(x)  y = Abs(x)",
    'two tensors named "x"': "x = Neg(x)  y = Abs(x)",
    'Elu "y" has two attributes named "alpha"': "y = Elu<alpha = 1.0, alpha = 2.0>(x)",
    '"F" calls itself': f"{_CALL} y = local.G(x) }} {LOCAL} G (x) => (y) {{ y = local.F(x)",
    'two functions named "F"': f"{_CALL} y = Neg(x) }} {LOCAL} F (x) => (y) {{ y = Abs(x)",
    "attribute keepdims must hold a value of type INT": 'y = ReduceSum<keepdims = "0">(x)',
    "attribute then_branch must hold": "y = If<then_branch = 1, else_branch = 2>(x)",
    'Add "y": input 0 cannot be left out': 'y = Add("", x)',
    'Add "y": missing a required argument': "y = Add(x)",
    'Neg "y": output 1 is not supported': "y, z = Neg(x)",
}


@pytest.mark.parametrize("problem", ONNX_GRAPHS)
def test_a_bad_onnx_graph(problem):
    with pytest.raises(GeError, match=problem):
        read_graph(onnx_model(f"g (float[4] x) => (y) {{ {ONNX_GRAPHS[problem]} }}"))


def test_a_shape_can_be_too_large_though_it_is_empty():
    text = f"g (float[2, 2] x) => (y) <int64[2] n = {{0, {2**62}}}> {{ y = Tile(x, n) }}"
    with pytest.raises(GeError, match=r'"y".* is too large'):
        ge.compile(onnx_model(text))


def with_weights(*tensors):
    model = onnx_model("g (float[4] x) => (y) { t = Cast<to = 1>(w)  y = Add(x, t) }")
    model.graph.initializer.extend(tensors)
    return model


@pytest.mark.parametrize(
    ("element", "shape", "data"),
    [
        ("FLOAT", [4], {"raw_data": bytes(12)}),
        ("FLOAT", [4], {"raw_data": bytes(20)}),
        ("FLOAT", [4], {"float_data": [1]}),
        ("FLOAT", [4], {}),
        ("FLOAT", [-1], {"raw_data": bytes(16)}),
        ("FLOAT", [2**62, 4], {"raw_data": b""}),
        ("FLOAT", [2**62 + 1, 4], {"raw_data": bytes(16)}),
        ("INT4", [4], {"raw_data": bytes(1)}),
        ("INT4", [4], {"raw_data": bytes(3)}),
        ("UINT4", [4], {"int32_data": [1, 2, 3, 4]}),
    ],
)
def test_onnx_weights_must_fill_their_shape_exactly(element, shape, data):
    tensor = TensorProto(name="w", data_type=getattr(TensorProto, element), dims=shape, **data)
    with pytest.raises(GraphError, match=r'initializer "w": .*shape \['):
        read_graph(with_weights(tensor))


def test_two_onnx_weights_cannot_share_a_name():
    with pytest.raises(GraphError, match='two initializers named "w"'):
        read_graph(with_weights(*(onnx.numpy_helper.from_array(x, "w") for x in (X, WEIGHTS))))


def test_any_byte_of_a_boolean_but_0_is_true():
    tensor = TensorProto(name="w", data_type=9, dims=[4], raw_data=bytes([0, 1, 2, 255]))
    model = onnx_model("g (bool[4] x) => (y) { y = And(x, w) }")
    model.graph.initializer.append(tensor)
    assert ge.compile(model)([True] * 4).view(np.uint8).tolist() == [0, 1, 1, 1]


def test_only_the_text_that_is_read_must_be_utf_8(tmp_path):
    model = onnx_model("g (float[4] x) => (y) { name = Neg(x)  y = Abs(name) }")
    model.doc_string, path = "note", tmp_path / "m.onnx"
    path.write_bytes(model.SerializeToString().replace(b"note", "模型".encode("gbk")))
    assert len(read_graph(path).outputs()) == 1
    path.write_bytes(model.SerializeToString().replace(b"name", "模型".encode("gbk")))
    with pytest.raises(FileError, match=r"m\.onnx: .*NodeProto\.(in|out)put, is not UTF-8"):
        read_graph(path)


# External data


def onnx_beside(location, **extent):
    model = with_weights(external_tensor("w", [4], location=location, **extent))
    return "m.onnx", model.SerializeToString()


def air_beside(location, length=16):
    model, nodes = air_model()
    nodes["Const"].attr["value"].t.ClearField("data")
    nodes["Const"].attr["location"].s, nodes["Const"].attr["length"].i = location.encode(), length
    return "m.air", model.SerializeToString()


def air_with_file_constant(location):
    model, nodes = air_model()
    (node := nodes["Const"]).type, node.attr["file_path"].s = "FileConstant", location.encode()
    node.attr["dtype"].dt = 0
    node.attr["shape"].list.i.append(4)
    del node.attr["value"]
    return "m.air", model.SerializeToString()


FORMATS = pytest.mark.parametrize("form", [onnx_beside, air_beside, air_with_file_constant])


def written(folder, name, data):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(data)
    return folder / name


@FORMATS
@pytest.mark.parametrize(
    "location", ["{}/secret", "../secret", "link", "up/secret", "a/../../secret"]
)
def test_weights_outside_the_folder(tmp_path, form, location):
    secret = written(tmp_path, "secret", WEIGHTS.tobytes())
    path = written(tmp_path / "model", *form(location.format(tmp_path)))
    (path.parent / "link").symlink_to(secret)
    (path.parent / "up").symlink_to(tmp_path)
    with pytest.raises(FileError, match=r"(secret|link), which is outside the folder"):
        read_graph(path)


@FORMATS
def test_a_hugging_face_cache_links_every_file_to_one_folder(tmp_path, form):
    name, data = form("m.data")
    (snapshot := tmp_path / "snapshot").mkdir()
    (snapshot / name).symlink_to(written(tmp_path / "blobs", "1", data))
    (snapshot / "m.data").symlink_to(written(tmp_path / "blobs", "2", WEIGHTS.tobytes()))
    assert_same(ge.compile(snapshot / name)(X), X + WEIGHTS)
    written(tmp_path / "blobs", "1", form("../blobs/2")[1])
    with pytest.raises(FileError, match="outside the folder"):
        read_graph(snapshot / name)


@FORMATS
def test_a_file_of_weights_that_is_short_or_no_file(tmp_path, form):
    written(tmp_path, "short", bytes(12))
    for location, problem in (("short", "12 bytes|size 3"), (".", "not a file"), ("no", "No such")):
        with pytest.raises(GeError, match=problem):
            read_graph(written(tmp_path, *form(location)))


@pytest.mark.parametrize("extent", [{"offset": -4}, {"offset": 2**70}, {"length": 2**62}])
def test_an_extent_outside_the_file(tmp_path, extent):
    written(tmp_path, "data", WEIGHTS.tobytes())
    with pytest.raises(FileError, match=r'external data of "w".* has 16 bytes'):
        read_graph(written(tmp_path, *onnx_beside("data", **extent)))


# .air


def air_model(function=lambda x: x + WEIGHTS):
    model = ModelDef.FromString(air_of(graph_of(function, X)))
    return model, {op.type: op for op in model.graph[0].op}


AIR_EDITS = {
    'cycle through Add "Add_1"': ("Add", 'input: "Add_1:-1"'),
    'Add "Add_1": it reads "nowhere:0"': ("Add", 'input: "nowhere:0"'),
    'Add "Add_1" has 2 inputs, so none at index 2': ("Add", 'input: "input_0:0"'),
    'already has a node "input_0"': ("Add", 'name: "input_0"'),
    '"Add_1": it runs subgraph "g", which is not in the file': ("Add", 'subgraph_name: "g"'),
    'Data "input_0": it has 2 outputs': ("Data", "output_desc {}"),
    "attribute index must be of type int": ("Data", 'attr { key: "index" value { s: "0" } }'),
    "attribute value must be of type Tensor": ("Const", 'attr { key: "value" value { i: 1 } }'),
    "_exact_literal must be of type": ("Const", 'attr { key: "_exact_literal" value { i: 1 } }'),
    "only a constant can have": ("Add", 'attr { key: "_default_of" value { s: "w" } }'),
    "output_names must be a list": ("NetOutput", 'attr { key: "output_names" value { i: 1 } }'),
    "2 output_names for 1 outputs": (
        "NetOutput",
        'attr { key: "output_names" value { list { s: ["a", "b"] } } }',
    ),
    "_input_name_key must be a list of names": (
        "Add",
        'attr { key: "_input_name_key" value { list { i: [0, 1] } } }',
    ),
}


@pytest.mark.parametrize("problem", AIR_EDITS)
def test_a_bad_stored_graph(tmp_path, problem):
    (model, nodes), (op_type, edit) = air_model(), AIR_EDITS[problem]
    text_format.Merge(edit, nodes[op_type])
    with pytest.raises(FileError, match=rf"m\.air: .*{problem}"):
        read_graph(written(tmp_path, "m.air", model.SerializeToString()))


def test_an_input_of_a_type_that_nothing_computes_in(tmp_path):
    model, nodes = air_model()
    text_format.Merge("dtype: DT_QUINT16", nodes["Data"].output_desc[0])
    with pytest.raises(GeError, match='input "input_0": data type DT_QUINT16'):
        ge.compile(written(tmp_path, "m.air", model.SerializeToString()))


NUMBERED_TYPES = {
    "m.txt": "graph { op { output_desc { dtype: %d } } }",
    "m.pbtxt": 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: %d } } }',
}


@pytest.mark.parametrize("name", NUMBERED_TYPES)
def test_a_type_whose_number_is_too_long(tmp_path, name):
    with pytest.raises(FileError, match=f"{name}: .*out of range: {2**48}"):
        read_graph(written(tmp_path, name, (NUMBERED_TYPES[name] % 2**48).encode()))


@pytest.mark.parametrize("shape", [[3], [5], [-4], [-2, -2], [2**62 + 1, 4]])
def test_stored_weights_must_fill_their_shape_exactly(tmp_path, shape):
    model, nodes = air_model()
    nodes["Const"].attr["value"].t.desc.shape.dim[:] = shape
    with pytest.raises(FileError, match=r'Const "Const_0".* 16 bytes of data do not fill'):
        read_graph(written(tmp_path, "m.air", model.SerializeToString()))


def test_a_stored_subgraph_cannot_run_itself(tmp_path):
    model, nodes = air_model(lambda x: ops.PartitionedCall([x], 1, graph_of(abs, X, name="inner")))
    model.graph[1].op.append(nodes["PartitionedCall"])
    model.graph[1].op[-1].name = "again"
    nodes["PartitionedCall"].subgraph_name[0] = ""
    with pytest.raises(FileError, match='graph "inner": it runs itself'):
        read_graph(written(tmp_path, "m.air", model.SerializeToString()))


# .om


@pytest.mark.parametrize(
    ("key", "value", "problem"),
    [
        ("packed_bytes", 2**40, "lie outside"),
        ("packed_bytes", 8, "lie outside"),
        ("tensors", [[0, 2**40]], "lie outside"),
        ("tensors", [[-8, 8]], "lie outside"),
        ("inputs", [["x", 4, []]], r'"inputs\[0\]\[1\]" must be a string, not 4'),
    ],
)
def test_a_manifest_that_points_outside_its_weights(key, value, problem):
    found = container.read_container(originals.offline_models()[1])
    parts = {Part(kind): [bytes(data)] for kind, data in found.models[0]}
    parts[Part.MANIFEST] = [json.dumps(json.loads(parts[Part.MANIFEST][0]) | {key: value}).encode()]
    with pytest.raises(FileError, match=f"manifest is malformed: .*{problem}"):
        ge.load(b"".join(container.container_pieces("m", ModelType.SINGLE, "x86-64", parts)))

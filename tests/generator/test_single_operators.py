"""Single-operator models, from JSON and from Python."""

import json

import numpy as np
import pytest
from support import assert_same, random

import ge
from ge._runtime.om.offline import read_offline
from ge.error import GeError, InputError, ShapeError
from ge.generator import (
    ABSENT,
    EngineType,
    GeGenerator,
    OperatorTensor,
    SingleOperator,
    read_single_operators,
)
from ge.graph import DataType


def tensor(*shape, type="float", format="ND", **more):
    return {"shape": list(shape), "type": type, "format": format, **more}


def constant(values, *shape, type="int32", **more):
    return tensor(*shape, type=type, is_const=True, const_value=values, **more)


def entry(op, inputs, outputs, *attributes, **more):
    listed = [dict(zip(("name", "type", "value"), each, strict=True)) for each in attributes]
    return {"op": op, "input_desc": inputs, "output_desc": outputs, "attr": listed, **more}


LEFT_OUT = tensor(type="UNDEFINED", format="RESERVED")
ADD = entry("Add", [tensor(2, 3), tensor(2, 3)], [tensor(2, 3)])


@pytest.fixture
def build(tmp_path):
    def files_of(*entries, options=None):
        (source := tmp_path / "operators.json").write_text(json.dumps(entries))
        operators = read_single_operators(source)
        return GeGenerator(options).build_single_op_files(operators, tmp_path / "models")

    return files_of


def metadata(source):
    return read_offline(source).metadata


def test_a_precise_model_takes_only_its_shapes_and_records_them(build):
    (path,) = build(ADD)
    x, y, model = random(2, 3), random(2, 3, seed=1), ge.load(path)
    assert_same(model(x, y), x + y)
    assert [info.name for info in model.inputs + model.outputs] == ["Add_in_0", "Add_in_1", "y"]
    with pytest.raises(ShapeError):
        model(random(4, 3), random(4, 3))
    recorded = metadata(path)
    assert recorded["input_desc"] == [{"shape": [2, 3], "format": "ND", "type": "DT_FLOAT"}] * 2
    assert (recorded["op_type"], recorded["_build_mode"]) == ("Add", "shape_precise")
    assert (recorded["_single_op_scene"], recorded["_is_dynamic_model"]) == (True, False)


def test_files_have_the_names_that_ge_gives_them(build):
    scalar = entry("Abs", [tensor(type="int64")], [tensor(type="int64")], name="not/a name")
    paths = build(ADD, ADD | {"name": "my.add-1"}, scalar, ADD | {"name": "n" * 200})
    names = ["0_Add_0_2_2_3_0_2_2_3_0_2_2_3.om", "my.add-1.om", "2_Abs_9_2_9_2.om"]
    assert [path.name for path in paths] == [*names, "n" * 128 + ".om"]


def test_constants_and_absent_inputs_are_not_fed(build):
    inputs = [tensor(2, 2), constant([1, 2.5, 3, 4], 2, 2, type="float"), LEFT_OUT]
    (path,) = build(entry("MatMulV2", inputs, [tensor(2, 2)], ("transpose_x2", "bool", True)))
    x = random(2, 2)
    assert_same(ge.load(path)(x), x @ np.float32([[1, 2.5], [3, 4]]).T)
    assert "_28_40_" in path.name
    assert metadata(path)["op_attributes"] == {"transpose_x2": True}


def test_only_fed_inputs_are_numbered():
    weights = OperatorTensor([2, 2], value=random(2, 2))
    inputs = [weights, OperatorTensor([2, 2]), OperatorTensor([2]), ABSENT]
    graph = GeGenerator().build_single_op_graph(SingleOperator("MatMulV2", inputs, name="m"))
    assert {x.name: (x.type, x.attributes.get("index")) for x in graph.get_all_nodes()} == {
        "m": ("MatMulV2", None),
        "m_in_0": ("Constant", None),
        "m_in_1": ("Data", 0),
        "m_in_2": ("Data", 1),
        "m_Node_Output": ("NetOutput", None),
    }


@pytest.mark.parametrize("marks", [{}, {"dynamic_input": "x"}])
def test_a_dynamic_input_takes_several_tensors(build, marks):
    inputs = [tensor(2, n, **marks) for n in (1, 2, 3)] + [constant([1])]
    (path,) = build(entry("ConcatV2", inputs, [tensor(2, 6)]))
    pieces = [random(2, n) for n in (1, 2, 3)]
    assert_same(ge.load(path)(*pieces), np.concatenate(pieces, 1))


def test_a_dynamic_output_is_counted_by_its_descriptions(build):
    (path,) = build(entry("SplitD", [tensor(4)], [tensor(2)] * 2, ("split_dim", "int", 0)))
    model, x = ge.load(path), random(4)
    assert_same(model.run([x]), np.split(x, 2))
    assert [info.name for info in model.outputs] == ["y0", "y1"]


@pytest.mark.parametrize("options", [{}, {"jit_compile": "0"}])
def test_outputs_have_their_declared_types(build, options):
    narrow = entry("Add", [tensor(1)] * 2, [tensor(1, type="int32")])
    wide = entry("Add", [tensor(1, type="int8")] * 2, [tensor(1, type="int32")])
    index = entry("ArgMaxV2", [tensor(5), constant([0], 1)], [tensor(1, type="int32")])
    narrow, wide, index = map(ge.load, build(narrow, wide, index, options=options))
    assert_same(narrow([1.5], [1.5]), np.int32([3]))
    assert_same(wide([100], [100]), np.int32([200]))
    assert_same(index([0, 1, 7, 2, 3]), np.int32([2]))


@pytest.mark.parametrize("value", ["DT_INT64", "dt_int64", 9])
def test_a_type_attribute_is_a_name_or_a_number(build, value):
    outputs = [tensor(2, type="int64")]
    (path,) = build(entry("Shape", [tensor(2, 3)], outputs, ("dtype", "data_type", value)))
    assert_same(ge.load(path)(random(2, 3)), np.int64([2, 3]))


def test_shape_ranges_are_checked_at_run_time(build):
    ranged = tensor(-1, 3, -1, shape_range=[[2, 4], [1, -1]])
    (path,) = build({"compile_flag": 1}, entry("Relu", [ranged], [ranged]))
    model = ge.load(path)
    for x in (random(2, 3, 1), random(4, 3, 99)):
        assert_same(model(x), np.maximum(x, 0))
    for shape in ((1, 3, 1), (5, 3, 1), (2, 3, 0), (2, 4, 1)):
        with pytest.raises(ShapeError):
            model(random(*shape))
    assert metadata(path)["_build_mode"] == "shape_precise"
    assert metadata(path)["_is_dynamic_model"]


def test_value_ranges_are_checked_at_run_time(build):
    sizes = tensor(2, type="int64", value_range=[[1, 4], [2, -1]])
    (path,) = build({"compile_flag": 1}, entry("Fill", [sizes, tensor()], [tensor(2, 3)]))
    model = ge.load(path)
    assert_same(model([4, 50], 7.0), np.full((4, 50), 7, np.float32))
    for wrong in ([5, 2], [1, 1]):
        with pytest.raises(InputError, match="built for values"):
            model(wrong, 7.0)
    assert metadata(path)["_fuzz_build_res"]["inputs"][0]["value_range"] == [[1, 4], [2, -1]]


def test_an_output_that_depends_on_data_is_recorded_as_dynamic(build):
    (path,) = build(entry("Fill", [tensor(2, type="int32"), tensor()], [tensor(2, 3)]))
    assert_same(ge.load(path)([1, 5], 2.0), np.full((1, 5), 2, np.float32))
    assert metadata(path)["output_desc"][0]["shape"] == [-1, -1]
    assert metadata(path)["_is_dynamic_model"]


def test_a_compile_flag_generalises_only_later_operators(build):
    total = entry("ReduceSum", [tensor(2, 3), constant([1], 1)], [tensor(2)])
    before, after = build(total, {"compile_flag": 1}, total)
    assert "_fuzz_build_res" not in metadata(before)
    x = random(7, 5)
    assert_same(ge.load(after)(x), x.sum(1))
    with pytest.raises(ShapeError):
        ge.load(after)(random(2, 3, 4))
    assert metadata(after)["_fuzz_build_res"] == {
        "inputs": [
            {"shape": [-1, -1], "shapeRange": [[0, -1], [0, -1]]},
            {"shape": [1], "shapeRange": [[1, 1]], "value": [1]},
        ],
        "outputs": [{"shape": [-2]}],
        "high_performance": False,
    }


@pytest.mark.parametrize(
    "options", [{"ge.jit_compile": "0"}, {"shape_generalized_build_mode": "shape_generalized"}]
)
def test_options_generalise_too(build, options):
    (path,) = build(ADD, options=options)
    x, y = random(5, 4), random(1, 4)
    assert_same(ge.load(path)(x, y), x + y)


@pytest.mark.parametrize(
    "described",
    [
        entry("Relu", [tensor(-2)], [tensor(-2)]),
        entry("Relu", [tensor(3)], [tensor(3)], ("_AllShape", "bool", True)),
    ],
)
def test_a_model_of_any_rank(build, described):
    (path,) = build(described)
    model = ge.load(path)
    for x in (random(4), random(2, 3, 2)):
        assert_same(model(x), np.maximum(x, 0))
    assert metadata(path)["input_desc"][0]["shape"] == [-2]


def test_the_way_that_a_file_is_saved_changes_no_byte(tmp_path):
    half = tensor(2, type="float16", format="NCHW")
    text = json.dumps(
        [entry("LeakyRelu", [half], [half], ("negative_slope", "float", 1))], indent=1
    )
    shouted = text.replace("float16", "Half").replace('"float"', '"FLOAT"').replace("NCHW", "nchw")
    forms = [text.encode(), text.encode("utf-8-sig"), text.encode("utf-16"), shouted.encode()]
    models = set()
    for number, content in enumerate([*forms, text.replace("\n", "\r\n").encode()]):
        (source := tmp_path / f"{number}.json").write_bytes(content)
        operators = read_single_operators(source)
        (path,) = GeGenerator().build_single_op_files(operators, tmp_path / str(number))
        models.add((path.name, path.read_bytes()))
    assert len(models) == 1


def first_input(described):
    return ADD | {"input_desc": [described, tensor(2, 3)]}


@pytest.mark.parametrize(
    ("described", "message"),
    [
        ({"input_desc": []}, 'E10026: .*entry 1: it has no "op"'),
        ("Add", "E10032: .*expected an object"),
        (ADD | {"input_desc": {}}, 'E10032: .*"input_desc" must be an array'),
        ({"op": "Add", "input_dsec": []}, 'E10032: .*is it "input_desc"'),
        (ADD | {"op": "add"}, 'E13010: operator 1: add: .*is it "Add"'),
        (ADD | {"op": "While"}, "E13010: .*subgraphs"),
        (first_input(tensor(2, 3, type="flaot")), r'E10027: .*input_desc\[0\]: .*is it "float"'),
        (first_input(tensor(2, 3, format="FRACTAL_NZ")), "E10027: .*FRACTAL_NZ"),
        (first_input(tensor(2, 3, origin_shape=[3, 2])), "E10027: .*origin_shape"),
        (first_input(tensor(type="UNDEFINED")), "E10027: .*both"),
        (first_input(tensor(2, 3, type="complex64")), "E14001: .*complex64"),
        (first_input({"type": "float", "format": "ND"}), 'E10032: .*no "shape"'),
        (first_input(tensor(2.5)), "E10032: .*shape must be an integer"),
        (first_input(tensor(-1, 3)), "E13014: .*needs a shape_range"),
        (first_input(tensor(-1, 3, shape_range=[[1, 2], [3, 3]])), "E13014: .*one range for each"),
        (first_input(tensor(-1, 3, shape_range=[[4, 2]])), r"E13014: .*\[4, 2\]"),
        (first_input(tensor(-2, 3)), "E13014: .*or be"),
        (first_input(tensor(2, 3, value_range=[[0, 1]] * 2)), "E13014: .*2 value ranges"),
        (first_input(tensor(2, 3, is_const=True)), "E10032: .*const_value"),
        (first_input(constant([1], 2, 3)), "E10032: .*do not fill"),
        (first_input(constant([1.5])), "E10032: .*does not fit int32"),
        (first_input(constant([300], type="int8")), "E10032: .*does not fit int8"),
        (first_input(LEFT_OUT), "E13014: .*input x1 is missing"),
        (first_input(tensor(2, 3, name="x2")), 'E14001: .*is "x1", not "x2"'),
        (first_input(tensor(2, 4)), "E14001: .*broadcast"),
        (ADD | {"input_desc": [tensor(2, 3)]}, "E13014: .*input x2 is missing"),
        (ADD | {"input_desc": [tensor(2, 3)] * 3}, "E14001: .*3 inputs"),
        (ADD | {"output_desc": [tensor(2, 3)] * 2}, "E14001: .*2 outputs"),
        (ADD | {"output_desc": [tensor(3, 2)]}, r"E14001: .*described as \[3, 2\]"),
        (ADD | {"attr": [{"type": "int", "value": 1}]}, "E10029"),
        (ADD | {"attr": [{"name": "a", "type": "int"}]}, "E10030"),
        (ADD | {"attr": [{"name": "a", "type": "int", "value": "1"}]}, "E10030: .*integer"),
        (ADD | {"name": "first"}, "E10001: .*first.om too"),
        (entry("Cast", [tensor()], [tensor()]), "E10030: .*dst_type is missing"),
        (entry("SoftmaxV2", [tensor(2)], [], ("axis", "list_int", [0])), 'is it "axes"'),
        (entry("Unpack", [tensor(2)], [], ("num", "int", 10**12)), "E10030: .*from 1 to"),
        (entry("Abs", [tensor()], [], ("_exclude_engines", "int", 1)), "E10030: .*excluded as"),
        (entry("AddN", [tensor()], [], ("N", "int", 2)), "E14001: .*N is 2"),
    ],
)
def test_a_bad_description_has_a_code_and_writes_nothing(build, tmp_path, described, message):
    with pytest.raises(GeError, match=message):
        build(ADD | {"name": "first"}, described)
    assert not (tmp_path / "models").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "E10023"),
        (b"", "E10025"),
        (b'[{"op": "Add",}]', "E10025: .*line 1"),
        (b'[{"op": "Add", "op": "Sub"}]', "E10025: .*twice"),
        (b"\xff\x00\xfe", "E10025"),
        (b"[" * 200_000, "E10025: .* deep"),
        (b'{"op": "Add"}', "E10032: .*array"),
        (b"[]", "E10026"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_has_a_code(tmp_path, content, message):
    if content is not None:
        (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(GeError, match=message):
        read_single_operators(tmp_path / "bad.json")


def test_an_attribute_that_the_operator_lacks_gives_a_warning(build):
    with pytest.warns(UserWarning, match='no Add attribute "truncate"'):
        build(entry("Add", [tensor()] * 2, [], ("truncate", "bool", False)))


def test_an_input_may_be_a_reference_that_the_operator_assigns():
    inputs = [OperatorTensor([2], op_type="RefData"), OperatorTensor([2])]
    model = ge.load(GeGenerator().build_single_op_model(SingleOperator("AssignAdd", inputs)))
    assert_same(model(np.float32([1, 2]), np.float32([10, 20])), np.float32([11, 22]))


def relu(**attributes):
    return SingleOperator("Relu", [OperatorTensor([2], np.float32)], attributes=attributes)


@pytest.mark.parametrize("engine", list(EngineType))
def test_every_engine_type_is_the_cpu(engine):
    model = ge.load(
        GeGenerator().build_single_op_model(relu(_exclude_engines="AiCpu|Dvpp"), engine)
    )
    assert_same(model([-1, 2]), np.float32([0, 2]))
    assert {kernel.engine for kernel in model.kernels} == {"cpu"}


BITS_OF_FLOATS = SingleOperator("BitwiseAnd", [OperatorTensor([2], DataType.DT_FLOAT)] * 2)


@pytest.mark.parametrize(
    ("operator", "engine", "message"),
    [
        (relu(), 7, "E14001: .*no engine type 7"),
        (relu(_exclude_engines="cpu"), 0, "E14001: .*leaves no engine"),
        (relu(_exclude_engines="AiCore|AiVector|AiCpu|AiCpuAscend|HostCpu"), 0, "leaves no engine"),
        (relu(_exclude_engines="AiCore"), 1, "E14001: .*no engine for ENGINE_AICORE"),
        (SingleOperator("Unheard"), 1, "E14001: .*not supported"),
        (BITS_OF_FLOATS, 2, "EZ3002: .*integers"),
    ],
)
def test_engines_refuse(operator, engine, message):
    with pytest.raises(GeError, match=message):
        GeGenerator().build_single_op_model(operator, engine)


def test_an_unknown_engine_name_gives_a_warning():
    with pytest.warns(UserWarning, match='is it "AiCore"'):
        GeGenerator().build_single_op_model(relu(_exclude_engines="aicore"))

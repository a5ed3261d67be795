"""`GraphBuilder`, scopes, tensor-like values and plug-ins."""

import sys
import threading
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

import ge.es
from ge.es import GraphBuilder, get_plugin, list_plugins, plugins
from ge.es.all import Add, Relu, Reshape
from ge.es.graph_builder import InputType, attr_scope, control_dependency_scope
from ge.es.tensor_like import convert_to_tensor_holder, resolve_builder
from ge.graph import DataType, Format


@pytest.fixture
def builder():
    return GraphBuilder("g")


def node_of(holder):
    return holder._get_node_snapshot()


def value_of(holder):
    value = node_of(holder).get_attr("value")
    return value.numpy().dtype.name, value.shape, value.data


def test_names(builder):
    assert GraphBuilder().name == GraphBuilder("").name == "graph"
    x, y = builder.create_input(0), builder.create_input(1, name="y")
    builder.create_variable(0, "weight")
    graph = builder.build_and_reset([Relu(Reshape(x, [2, 2])) + y])
    assert [node.name for node in graph.get_all_nodes()] == [
        *("input_0", "y", "weight", "Const_0", "Reshape_1", "Relu_2", "Add_3", "NetOutput_g")
    ]
    variable = graph.find_node_by_name("weight")
    assert (graph.name, variable.type, variable.get_attr("index")) == ("g", "Variable", 0)


def test_generated_names_avoid_those_of_the_user(builder):
    assert Relu(builder.create_input(0, name="Relu_0")).name == "Relu_1"
    with pytest.raises(RuntimeError, match="already has a node"):
        builder.create_input(1, name="Relu_1")


def test_inputs(builder):
    holder = builder.create_input(
        0,
        type_str=InputType.REF_DATA,
        data_type=DataType.DT_INT8,
        format=Format.FORMAT_NHWC,
        shape=[2, -1],
    )
    node, description = node_of(holder), node_of(holder).get_output_desc(0)
    assert (node.type, node.get_attr("index"), node.get_inputs_size()) == ("RefData", 0, 1)
    assert (description.shape, description.format, description.data_type) == ([2, -1], 1, 2)
    later = builder.create_inputs(2, start_index=1)
    assert [each.name for each in later] == ["input_1", "input_2"]
    assert node_of(later[0]).get_output_desc(0).shape == []


CONSTANTS = [
    ("create_const_int64", [7], ("int64", [], 7)),
    ("create_const_int64", [[7]], ("int64", [1], [7])),
    ("create_const_int32", [[1, 2, 3, 4], [2, 2]], ("int32", [2, 2], [[1, 2], [3, 4]])),
    ("create_const_uint64", [(2**64 - 1, 1)], ("uint64", [2], [2**64 - 1, 1])),
    ("create_const_uint32", [np.arange(2), (2, 1)], ("uint32", [2, 1], [[0], [1]])),
    ("create_const_float", [[1, 0.5]], ("float32", [2], [1, 0.5])),
    ("create_const_float", [2, [1, 1]], ("float32", [1, 1], [[2]])),
    ("create_scalar_int64", [-(2**63)], ("int64", [], -(2**63))),
    ("create_scalar_int32", [np.int8(3)], ("int32", [], 3)),
    ("create_scalar_uint64", [2**63], ("uint64", [], 2**63)),
    ("create_scalar_uint32", [2**32 - 1], ("uint32", [], 2**32 - 1)),
    ("create_scalar_float", [3], ("float32", [], 3)),
    ("create_scalar_float", [10**30], ("float32", [], float(np.float32(1e30)))),
    ("create_vector_int64", [[]], ("int64", [0], [])),
    ("create_const", [np.array([[True]])], ("bool", [1, 1], [[True]])),
    ("create_const", [np.float16(2)], ("float16", [], 2)),
]


@pytest.mark.parametrize(("method", "arguments", "want"), CONSTANTS)
def test_constants(builder, method, arguments, want):
    holder = getattr(builder, method)(*arguments)
    assert (holder.name, value_of(holder)) == ("Const_0", want)


def test_a_constant_is_a_copy(builder):
    holder = builder.create_const(array := np.ones(2))
    array[:] = 5
    assert value_of(holder)[2] == [1, 1]


BAD_CALLS = [
    (RuntimeError, lambda b: b.create_input(-1)),
    (RuntimeError, lambda b: (b.create_input(0), b.create_input(0, name="other"))),
    (TypeError, lambda b: b.create_input("0")),
    (TypeError, lambda b: b.create_input(0, name=1)),
    (TypeError, lambda b: b.create_input(0, type_str="Data")),
    (TypeError, lambda b: b.create_input(0, data_type=0)),
    (TypeError, lambda b: b.create_input(0, format=2)),
    (TypeError, lambda b: b.create_input(0, shape="n")),
    (ValueError, lambda b: b.create_input(0, shape=[-3])),
    (TypeError, lambda b: b.create_inputs(0)),
    (TypeError, lambda b: b.create_inputs(1, -1)),
    (ValueError, lambda b: b.create_const_int64([1, 2, 3], [2, 2])),
    (ValueError, lambda b: b.create_const_float(1.0, [2])),
    (TypeError, lambda b: b.create_const_int64([1.5])),
    (TypeError, lambda b: b.create_const_float("1")),
    (TypeError, lambda b: b.create_const_float(None)),
    (ValueError, lambda b: b.create_scalar_uint64(-1)),
    (ValueError, lambda b: b.create_scalar_uint32(2**32)),
    (ValueError, lambda b: b.create_scalar_int32(2**31)),
    (ValueError, lambda b: b.create_scalar_int64(2**70)),
    (TypeError, lambda b: b.create_scalar_int64([1])),
    (TypeError, lambda b: b.create_scalar_float([1.0])),
    (TypeError, lambda b: b.create_vector_int64(1)),
    (TypeError, lambda b: b.set_graph_attr_int64("a", "1")),
    (TypeError, lambda b: b.set_graph_attr_bool("a", 1)),
    (TypeError, lambda b: b.set_node_attr_string("node", "a", "b")),
    (RuntimeError, lambda b: b.set_graph_output(b.create_input(0), -1)),
    (RuntimeError, lambda b: [b.set_graph_output(x, 0) for x in b.create_inputs(2)]),
    (RuntimeError, lambda b: (b.set_graph_output(b.create_input(0), 1), b.build_and_reset())),
    (RuntimeError, lambda b: b.build_and_reset([b.create_input(1)])),
    (TypeError, lambda b: b.build_and_reset(b.create_input(0))),
    (TypeError, lambda b: b.build_and_reset([1])),
    (ValueError, lambda b: b.build_and_reset(GraphBuilder().create_inputs(1))),
    (ValueError, lambda b: b.create_input(0) + GraphBuilder().create_input(0)),
    (TypeError, lambda b: GraphBuilder(1)),
]


@pytest.mark.parametrize(("error", "call"), BAD_CALLS)
def test_bad_calls(builder, error, call):
    with pytest.raises(error):
        call(builder)


def test_attributes(builder):
    x = builder.create_input(0)
    values = {"int64": 3, "string": "s", "bool": True}
    for kind, value in values.items():
        getattr(builder, f"set_graph_attr_{kind}")(attr_name=kind, value=value)
        getattr(builder, f"set_node_attr_{kind}")(tensor=x, attr_name=kind, value=value)
        getattr(builder, f"set_tensor_attr_{kind}")(tensor=x, attr_name=kind, value=value)
    graph, node = builder.build_and_reset(), node_of(x)
    for kind, value in values.items():
        assert graph.get_attr(kind) == node.get_attr(kind) == node.get_output_attr(kind, 0) == value


def test_building_checks_no_shape_and_ends_the_builder(builder):
    x, y = builder.create_input(0, shape=[2]), builder.create_input(1, shape=[3])
    builder.set_graph_output(x + y, 1)
    output = builder.build_and_reset([y]).find_node_by_name("NetOutput_g")
    assert [output.get_in_data_nodes_and_port_indexes(n)[0].type for n in (0, 1)] == ["Data", "Add"]
    for call in (
        builder.build_and_reset,
        lambda: builder.create_input(2),
        lambda: builder.create_scalar_float(1),
        lambda: builder.set_graph_attr_int64("a", 1),
        lambda: builder.set_node_attr_int64(x, "a", 1),
        lambda: builder.add_control_dependency(x, [y]),
        lambda: x.set_shape([1]),
        lambda: x + 1,
        lambda: Relu(x),
    ):
        with pytest.raises(RuntimeError, match="has been built"):
            call()


def test_attribute_scopes_nest_and_stay_in_their_thread(builder):
    elsewhere = []
    with attr_scope({"_stream_label": "a", "_depth": 1}):
        x = builder.create_input(0)
        with attr_scope({"_depth": 2}):
            inner = node_of(x + 1)
            thread = threading.Thread(target=lambda: elsewhere.append(Relu(x)))
            thread.start()
            thread.join()
        outer = node_of(Relu(x))
    literal, _ = inner.get_in_data_nodes_and_port_indexes(1)
    assert [node.get_attr("_depth") for node in (node_of(x), inner, literal, outer)] == [1, 2, 2, 1]
    assert inner.get_attr("_stream_label") == "a"
    assert not any(node_of(each).has_attr("_depth") for each in (Relu(x), *elsewhere))


def test_control_dependencies_change_no_answer(builder):
    a, b = builder.create_inputs(2)
    with control_dependency_scope([a]), control_dependency_scope([b]):
        c = builder.create_input(2)
    result = Relu(c)
    builder.add_control_dependency(dst_tensor=result, src_tensors=[b])
    assert node_of(c).get_in_control_nodes() == [node_of(a), node_of(b)]
    assert node_of(result).get_in_control_nodes() == [node_of(b)]
    assert ge.compile(builder.build_and_reset([result]))(1, 2, [-3, 4]).tolist() == [0, 4]


@pytest.mark.parametrize(
    ("value", "want"),
    [
        (1, ("int64", [], 1)),
        (True, ("int64", [], 1)),
        (0.5, ("float32", [], 0.5)),
        ([[1, 2.5]], ("float32", [1, 2], [[1, 2.5]])),
        ((1, 2), ("int64", [2], [1, 2])),
        ([], ("int64", [0], [])),
        (np.ones(1, np.uint8), ("uint8", [1], [1])),
    ],
)
def test_tensor_like_values(builder, value, want):
    assert value_of(convert_to_tensor_holder(value, builder)) == want


def test_what_is_not_tensor_like(builder):
    x = builder.create_input(0)
    assert convert_to_tensor_holder(None, builder) is None
    assert convert_to_tensor_holder(x, builder) is x
    for error, values in {
        ValueError: [[[1], [2, 3]], [1, [2]], 2**63],
        TypeError: [[[]], "1", {}],
    }.items():
        for value in values:
            with pytest.raises(error):
                Add(x, value)
    assert resolve_builder(1, x, GraphBuilder()) is resolve_builder(None, builder) is builder
    with pytest.raises(ValueError, match="TensorHolder"):
        Add(1, 2)


def test_built_in_plugins():
    assert {"all", "math", "nn"} <= set(list_plugins())
    assert get_plugin("math").Add is get_plugin("nn").Add is Add
    assert get_plugin("absent") is None


def test_installed_plugins(monkeypatch, capsys):
    module, package = ModuleType("made_up"), ModuleType("made_up_package")
    targets = {"a": module, "b": "made_up", "c": lambda: module, "broken": lambda: 1 / 0}
    entries = [SimpleNamespace(name=name, load=lambda x=x: x) for name, x in targets.items()]
    monkeypatch.setattr(plugins, "entry_points", lambda group: entries)
    monkeypatch.setattr(plugins, "_installed", {})
    monkeypatch.setitem(sys.modules, "made_up", module)
    plugins.load_plugins(package)
    assert package.a is package.b is package.c is sys.modules["made_up_package.a"] is module
    assert list_plugins()[-3:] == ["a", "b", "c"]
    assert 'plug-in "broken"' in capsys.readouterr().err

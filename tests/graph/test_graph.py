"""Looking at a built graph, and editing it."""

import numpy as np
import pytest
from support import graph_of

import ge
from ge.error import GraphError
from ge.es import GraphBuilder
from ge.es.all import If, MatMul, Relu
from ge.graph import DataType, Format, Graph, Tensor, TensorDesc

X = np.array([-1, 2], np.float32)


@pytest.fixture
def graph():
    """input_0, Relu_0, Sub_1 and NetOutput_graph."""
    return graph_of(lambda x: Relu(x) - x, X)


def names(nodes):
    return [node.name for node in nodes]


def test_new_graph():
    assert (Graph().name, Graph("g").name, Graph().get_all_nodes()) == ("graph", "g", [])
    with pytest.raises(TypeError):
        Graph(1)


def test_edges_are_seen_from_both_ends(graph):
    x, relu, sub, output = graph.get_direct_nodes()
    assert graph.find_node_by_name("Sub_1") == sub
    assert (sub.type, sub.get_inputs_size(), sub.get_outputs_size()) == ("Sub", 2, 1)
    assert sub.get_in_data_nodes_and_port_indexes(1) == (x, 0)
    assert x.get_out_data_nodes_and_port_indexes(0) == [(relu, 0), (sub, 1)]
    assert graph.add_control_edge(relu, output) is None
    assert (output.get_in_control_nodes(), relu.get_out_control_nodes()) == ([relu], [output])
    graph.remove_edge(relu, -1, output, -1)
    assert output.get_in_control_nodes() == relu.get_out_control_nodes() == []


def test_an_edit_changes_what_is_computed(graph):
    x, relu, sub, _ = graph.get_direct_nodes()
    assert ge.compile(graph)(X).tolist() == [1, 0]
    assert graph.remove_node(relu) is None
    assert x.get_out_data_nodes_and_port_indexes(0) == [(sub, 1)]
    with pytest.raises(GraphError, match=r'Sub "Sub_1": input x1 is not connected'):
        ge.compile(graph)
    assert graph.add_data_edge(x, 0, sub, 0) is None
    assert ge.compile(graph)(X).tolist() == [0, 0]


def test_a_changed_attribute_or_constant_is_used():
    matrix = np.array([[1, 2], [3, 4]], np.float32)
    graph = graph_of(lambda x: MatMul(x, x) * 2.0, matrix)
    graph.find_node_by_name("MatMul_0").set_attr("transpose_x2", True)
    graph.find_node_by_name("Const_1").set_attr("value", Tensor([3.0]))
    assert ge.compile(graph)(matrix).tolist() == (matrix @ matrix.T * 3).tolist()
    graph.find_node_by_name("MatMul_0").set_attr("transpose_x2", "yes")
    with pytest.raises(GraphError, match="transpose_x2 must be a bool"):
        ge.compile(graph)


def test_a_cycle_is_an_error(graph):
    x, relu, sub, _ = graph.get_direct_nodes()
    graph.remove_edge(x, 0, relu, 0)
    graph.add_data_edge(sub, 0, relu, 0)
    with pytest.raises(GraphError, match="cycle"):
        ge.compile(graph)


def test_failed_operations(graph):
    x, relu, sub, _ = graph.get_direct_nodes()
    stranger = GraphBuilder().create_input(0)._get_node_snapshot()
    for operation in (
        lambda: graph.find_node_by_name("absent"),
        lambda: graph.get_attr("absent"),
        lambda: relu.get_attr("absent"),
        lambda: relu.get_input_attr("absent", 0),
        lambda: relu.get_output_desc(1),
        lambda: relu.get_input_desc(-1),
        lambda: x.get_in_data_nodes_and_port_indexes(0),
        lambda: graph.add_data_edge(x, 0, sub, 0),
        lambda: graph.remove_edge(x, 0, sub, 0),
        lambda: graph.remove_edge(x, -1, sub, -1),
        lambda: graph.remove_node(stranger),
        lambda: graph.add_control_edge(stranger, sub),
        lambda: graph.remove_subgraph("absent"),
    ):
        with pytest.raises(RuntimeError):
            operation()
    for operation in (
        lambda: graph.find_node_by_name(0),
        lambda: graph.remove_node("Relu_0"),
        lambda: graph.add_data_edge(x, "0", sub, 0),
        lambda: graph.add_subgraph("name"),
        lambda: relu.set_attr(1, 1),
        lambda: relu.update_input_desc(0, [2]),
    ):
        with pytest.raises(TypeError):
            operation()


@pytest.mark.parametrize(
    "value",
    ["s", 0.5, True, 7, DataType.DT_INT8, [0.5], [True], [1, 2], ["a"], [], [[1], [2, 3]]],
    ids=repr,
)
def test_attributes_come_back_as_they_were_set(graph, value):
    node = graph.find_node_by_name("Relu_0")
    assert not node.has_attr("key")
    graph.set_attr("key", value)
    node.set_attr("key", value)
    node.set_input_attr("key", 0, value)
    node.set_output_attr("key", 0, value)
    ports = [node.get_input_attr("key", 0), node.get_output_attr("key", 0)]
    assert node.has_attr("key")
    assert {repr(x) for x in [graph.get_attr("key"), node.get_attr("key"), *ports]} == {repr(value)}


def test_attributes_are_private_copies_with_float32_digits(graph):
    graph.set_attr("list", given := [0.1, 2])
    given.clear()
    graph.get_attr("list").clear()
    assert graph.get_attr("list") == [float(np.float32(0.1)), 2.0]
    graph.set_attr("array", np.arange(2))
    assert graph.get_attr("array") == [0, 1]
    for value in ([1, "a"], None, {"a": 1}):
        with pytest.raises(ValueError, match="attribute cannot"):
            graph.set_attr("bad", value)


def test_descriptions_are_copies(graph):
    node = graph.find_node_by_name("input_0")
    node.get_output_desc(0).set_shape([9])
    assert node.get_output_desc(0).shape == [2]
    description = TensorDesc([3], Format.FORMAT_NCHW, DataType.DT_INT32)
    node.update_output_desc(0, description)
    node.update_input_desc(0, description)
    description.set_shape([4])
    assert (node.get_input_desc(0).shape, node.get_output_desc(0).format) == ([3], 0)
    assert ge.compile(graph)([1, -2, 3]).tolist() == [0, 2, 0]


def branch(name):
    return graph_of(Relu, X, name=name)


def conditional(name, *branches):
    return graph_of(lambda c, x: If(c, [x], 1, *branches), ([], "int32"), X, name=name)


def test_nested_subgraphs_are_hoisted():
    graph = conditional("root", conditional("inner", branch("a"), branch("b")), branch("c"))
    assert sorted(names(graph.get_all_subgraphs())) == ["a", "b", "c", "inner"]
    assert (len(graph.get_direct_nodes()), len(graph.get_all_nodes())) == (4, 4 + 4 + 3 * 3)
    assert graph.get_subgraph("a").name == "a" and graph.get_subgraph("z") is None
    with pytest.raises(RuntimeError, match='"a"'):
        graph.add_subgraph(Graph("a"))
    graph.remove_node(graph.find_node_by_name("If_0"))
    assert graph.get_all_subgraphs() == []
    graph.add_subgraph(Graph("a"))
    graph.remove_subgraph("a")
    assert graph.get_all_subgraphs() == []


def test_subgraphs_need_their_own_names_and_owners():
    with pytest.raises(RuntimeError, match='already has a graph "a"'):
        conditional("root", branch("a"), branch("a"))
    with pytest.raises(RuntimeError, match="already the subgraph"):
        conditional("root", *[branch("a")] * 2)

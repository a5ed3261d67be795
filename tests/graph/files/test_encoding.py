"""A decoded graph compiles to the same bits and the same errors."""

import numpy as np
import pytest
from fuzz import checking
from fuzz.steps import random_case
from graph_samples import ATTRIBUTES, SAMPLES, attributes, control_flow
from support import graph_of, random

import ge
from ge.error import GeError, GraphError
from ge.es import GraphBuilder
from ge.es import all as ops
from ge.graph import DataType
from ge.graph.files import copy_graph, encode_graph
from ge.graph.files.ports import port_attributes, slots_of, take_groups
from ge.graph.files.schema import ModelDef
from ge.graph.loading import decode_graph
from ge.ops import DEFINITIONS


def again(graph):
    return decode_graph(encode_graph(graph))


@pytest.mark.parametrize("duplicate", [again, copy_graph])
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_duplicate_gives_the_same_bits(sample, duplicate):
    graph, inputs = sample()
    other = duplicate(graph)
    assert encode_graph(other) == encode_graph(graph) == encode_graph(sample()[0])
    assert list(other.subgraphs) == list(graph.subgraphs)
    first, second = ge.compile(graph), ge.compile(other)
    for _ in range(2):
        for want, got in zip(first.run(inputs), second.run(inputs), strict=True):
            assert (got.dtype, got.shape, got.tobytes()) == (want.dtype, want.shape, want.tobytes())
    assert (second.inputs, second.outputs) == (first.inputs, first.outputs)
    assert second.explain() == first.explain()


@pytest.mark.parametrize("seed", range(15))
def test_a_decoded_random_graph_agrees_with_numpy(seed):
    case = random_case(seed)
    graph = decode_graph(data := encode_graph(case.graph()))
    assert encode_graph(graph) == data
    checking.check(case, graph)


def test_attributes_keep_their_values_and_types():
    graph = again(attributes()[0])
    node = graph.find_node_by_name("Relu_0")
    assert {key: repr(node.get_attr(key)) for key in ATTRIBUTES} == {
        key: repr(value) for key, value in ATTRIBUTES.items()
    }
    assert [x.numpy().shape for x in node.get_attr("tensors")] == [(), (0,), (0, 2)]
    assert (node.get_output_attr("note", 0), graph.get_attr("level")) == ("kept", 3)
    assert node.attributes.keys() == {*ATTRIBUTES, "tensors"}


def test_errors_name_the_same_place():
    graph, messages = graph_of(lambda x: x @ random(5, 2), random(2, 3)), []
    for each in (graph, again(graph)):
        with pytest.raises(GeError, match=r"built at test_encoding\.py") as caught:
            ge.compile(each)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_tensors_that_are_set_aside_are_not_copied():
    weights, aside = random(300, 40), []
    graph = graph_of(lambda x: x @ weights + 1, random(2, 300))

    def set_aside(array):
        return aside.append(array) or len(aside) - 1 if array.size > 100 else None

    data = encode_graph(graph, set_aside, {"soc_version": "cpu"})
    assert len(data) < weights.nbytes / 10
    assert ModelDef.FromString(data).attr["soc_version"].s == b"cpu"
    other = decode_graph(data, lambda number: aside[number].reshape(-1).view(np.uint8))
    for each in (graph, other):
        assert np.shares_memory(each.nodes["Const_0"].get_attr("value").numpy(), aside[0])
    with pytest.raises(GraphError, match=r'Const "Const_0".*set aside'):
        decode_graph(data)


def test_the_encoding_holds_the_content_of_a_file_constant(tmp_path):
    random(3).tofile(path := tmp_path / "weights")
    builder = GraphBuilder()
    y = ops.FileConstant(builder, file_path=str(path), shape=[3], dtype=DataType.DT_FLOAT)
    data = encode_graph(builder.build_and_reset([y]))
    path.unlink()
    np.testing.assert_array_equal(ge.compile(decode_graph(data))(), random(3))


def test_editing_a_copy_leaves_the_original():
    graph, _ = control_flow()
    before, copy = encode_graph(graph), copy_graph(graph)
    for node in copy.get_all_nodes():
        node.set_attr("edited", True)
        for port in (*node.inputs, *node.outputs):
            port.description.set_shape([7])
    copy.remove_node(next(node for node in copy.nodes.values() if node.type == "While"))
    assert list(copy.subgraphs) == ["a", "b"]
    assert encode_graph(graph) == before


@pytest.mark.parametrize("side", ["input", "output"])
def test_every_operator_gets_its_port_names_back(side):
    for name in DEFINITIONS:
        slots = slots_of(name, side)
        groups = [x.name for x in slots for _ in range(12 if x.arity.value == "dynamic" else 1)]
        table = port_attributes(name, side, groups)
        assert (take_groups(table, name, side, len(groups), False), table) == (groups, {})


def test_a_tensor_that_cannot_be_read_stays_so():
    graph = graph_of(lambda x: x + random(2), (None, np.float32))
    graph.nodes["Const_0"].get_attr("value").set_data_type(DataType.DT_INT8)
    with pytest.raises(GeError, match="relabelled int8"):
        ge.compile(again(graph))(random(2))

import numpy as np
import pytest
from graph_samples import SAMPLES, control_flow
from support import assert_same, graph_of, random

import ge
from ge._build.inference import infer_descriptions
from ge._build.inputs import describe_inputs
from ge._runtime.signature import TensorInfo
from ge.error import ShapeError
from ge.es import all as ops
from ge.graph import DataType
from ge.graph.files import encode_graph
from ge.graph.loading import decode_graph


def infer(graph, **shapes):
    infer_descriptions(graph, describe_inputs(graph, shapes))
    return graph


def described(description):
    return description.shape, description.data_type


def test_every_port_is_described():
    def function(x):
        ops.Shape(x)  # no output needs it
        return x @ random(3, 5) > 0

    graph = infer(graph_of(function, (("rows", 3), np.float32)))
    assert described(graph.output_node().get_input_desc(0)) == ([-1, 5], DataType.DT_BOOL)
    assert described(graph.nodes["Shape_0"].get_output_desc(0)) == ([2], DataType.DT_INT32)
    assert infer(graph, input_0=[7, 3]).output_node().get_input_desc(0).origin_shape == [7, 5]


def test_subgraphs_are_described():
    graph = infer(control_flow()[0], input_1=[2, 3])
    for name, want in (("else", ([2, 3], DataType.DT_FLOAT)), ("cond", ([], DataType.DT_BOOL))):
        assert described(graph.get_subgraph(name).output_node().get_input_desc(0)) == want


def test_what_only_a_call_shows_stays_unknown():
    def function(x, y, axes):
        return [-x, -y, -ops.ReduceSum(y, axes)]

    graph = infer(graph_of(function, (None, np.float32), random(2, 3), ((1,), np.int64)))
    assert [graph.output_node().get_input_desc(n).shape for n in range(3)] == [[-2], [2, 3], [-2]]


def test_an_error_leaves_the_graph_as_it_was():
    before = encode_graph(graph := graph_of(lambda x: -x @ random(3, 5), random(2, 3)))
    with pytest.raises(ShapeError, match="4 columns"):
        infer(graph, input_0=[2, 4])
    assert encode_graph(graph) == before


def test_an_inferred_type_makes_no_cast():
    graph = decode_graph(encode_graph(infer(graph_of(lambda x: x + x, random(2)))))
    infer_descriptions(graph, [TensorInfo("input_0", np.dtype(np.int64), (1,))])
    assert_same(ge.compile(graph)([2**40 + 1]), np.array([2**41 + 2]))


@pytest.mark.parametrize("sample", SAMPLES)
def test_inference_changes_no_result(sample):
    graph, inputs = sample()
    want = ge.compile(graph).run(inputs)
    assert_same(ge.compile(infer(graph)).run(inputs), want, 0)

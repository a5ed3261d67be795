"""`GeUtils` and `ge.error`."""

import threading

import pytest

from ge.error import GeError, get_ge_error_msg, raise_ge_error
from ge.es import GraphBuilder
from ge.es.all import MatMul
from ge.graph import DataType, Node
from ge.utils import GeUtils


@pytest.fixture
def graph():
    builder = GraphBuilder()
    return builder.build_and_reset([MatMul(*builder.create_inputs(2)) > 0])


def test_inferred_descriptions_are_written_into_the_graph(graph):
    for rows in (2, 5, -1):
        assert GeUtils.infer_shape(graph, [[rows, 3], [3, 4]]) is None
        result = graph.outputs()[0].node.get_output_desc(0)
        assert (result.shape, result.data_type) == ([rows, 4], DataType.DT_BOOL)
        assert graph.find_node_by_name("MatMul_0").get_input_desc(1).shape == [3, 4]


def test_what_inference_refuses(graph):
    for kind, text, shapes in [
        (RuntimeError, "MatMul_0", [[2, 3], [4, 4]]),
        (RuntimeError, "2 inputs but got 1", [[2, 3]]),
        (TypeError, "must be a list", [2, 3]),
        (TypeError, "must be a list", None),
    ]:
        with pytest.raises(kind, match=text):
            GeUtils.infer_shape(graph=graph, input_shapes=shapes)


def test_support(graph):
    assert set(map(GeUtils.check_node_support_on_aicore, graph.get_all_nodes())) == {(True, "")}
    supported, reason = GeUtils.check_node_support_on_aicore(Node.create("n", "Odd", [], ["y"]))
    assert supported is False and "Odd" in reason
    with pytest.raises(TypeError):
        GeUtils.check_node_support_on_aicore(graph)


def test_errors_in_the_form_of_ge():
    plain = GeError("text")
    assert (str(plain), plain.error_message, plain.api_name, plain.context) == (
        "text",
        None,
        None,
        {},
    )
    GeError("whole", error_message="E10001: cause")
    with pytest.raises(RuntimeError) as caught:
        raise_ge_error("SaveModel", 7, output_file="a", graph_count=2)
    assert str(caught.value) == "SaveModel failed; output_file=a, graph_count=2; E10001: cause"
    assert caught.value.error_message == get_ge_error_msg() == "E10001: cause"
    assert caught.value.context == {"output_file": "a", "graph_count": 2}
    elsewhere = []
    thread = threading.Thread(target=lambda: elsewhere.append(get_ge_error_msg()))
    thread.start()
    thread.join()
    assert elsewhere == [""]

"""`GeApi` and `Session`, used as GE's own examples use them."""

import numpy as np
import pytest
from support import graph_of

from ge.error import ShapeError, get_ge_error_msg
from ge.es import GraphBuilder
from ge.es.all import MatMul, ReduceSum
from ge.ge_global import GeApi
from ge.graph import DataType, Format, Tensor
from ge.session import GeError, Session

CONFIG = {"ge.exec.deviceId": "0", "ge.graphRunMode": "0"}


@pytest.fixture
def session():
    assert GeApi().ge_initialize(CONFIG) == 0
    yield Session()
    assert GeApi.ge_finalize() == 0


def undeclared(function, count):
    builder = GraphBuilder()
    return builder.build_and_reset(function(*builder.create_inputs(count)))


def test_fed_tensors_replace_what_was_declared(session):
    assert session.add_graph(1, graph_of(lambda x, y: [x + y, y], *[([7], "float32")] * 2)) == 0
    x = Tensor([1, 2, 3, 4], None, DataType.DT_INT64, Format.FORMAT_ND, [1, 2, 2])
    total, same = session.run_graph(1, [x, x])
    assert (total.data, total.data_type, same.data) == ([[[2, 4], [6, 8]]], 9, x.data)
    total, _ = session.run_graph(graph_id=1, inputs=[Tensor([0.5]), x])
    assert (total.data, total.data_type) == ([[[1.5, 2.5], [3.5, 4.5]]], DataType.DT_FLOAT)
    assert session.remove_graph(1) is None


def test_inputs_are_matched_by_index_and_may_be_arrays(session):
    builder = GraphBuilder()
    second, first = builder.create_input(1), builder.create_input(0)
    session.add_graph(graph_id=0, add_graph=builder.build_and_reset([first - second]), options={})
    (result,) = session.run_graph(0, (np.array([5, 0, 6], np.int8)[::2], np.ones(2, np.int8)))
    assert np.asarray(result).tolist() == [4, 5]


def test_axes_fed_as_a_tensor(session):
    session.add_graph(0, undeclared(lambda x, axes: [ReduceSum(x, axes)], 2))
    for axis, want in enumerate([[2, 2, 2], [3, 3]]):
        assert session.run_graph(0, [np.ones((2, 3)), np.array([axis])])[0].data == want


def test_a_format_is_only_a_label(session):
    label = Format.FORMAT_FRACTAL_NZ
    session.add_graph(
        0, undeclared(lambda x: [MatMul(x.set_format(label), x).set_format(label)], 1)
    )
    x = Tensor([1, 2, 3, 4], format=label, shape=[2, 2]).to_device()
    assert session.run_graph(0, [x])[0].data == [[7, 10], [15, 22]]


def test_graphs_without_outputs_or_inputs(session):
    session.add_graph(0, undeclared(lambda x: None, 1))
    assert session.run_graph(0, [Tensor([1.0])]) == []
    builder = GraphBuilder()
    session.add_graph(1, builder.build_and_reset([builder.create_scalar_int32(2) * 3]))
    assert session.run_graph(1, [])[0].data == 6


def test_failures_name_the_call_and_the_graph(session):
    graph = undeclared(lambda x, y: [x + y], 2)
    session.add_graph(3, graph)
    for api_name, graph_id, text, call in [
        ("AddGraph", 3, "in use", lambda: session.add_graph(3, graph)),
        ("RemoveGraph", 4, "no graph", lambda: session.remove_graph(4)),
        ("RunGraph", 4, "no graph", lambda: session.run_graph(4, [])),
        ("RunGraph", 3, "E13025", lambda: session.run_graph(3, [Tensor([1.0])])),
        ("RunGraph", 3, "broadcast", lambda: session.run_graph(3, [np.ones(2), np.ones(3)])),
    ]:
        with pytest.raises(GeError, match=f"^{api_name} failed; graph_id={graph_id}; ") as caught:
            call()
        assert (caught.value.api_name, caught.value.context) == (api_name, {"graph_id": graph_id})
        assert text in caught.value.error_message and text in get_ge_error_msg()
    assert isinstance(caught.value, ShapeError)


def test_nothing_runs_before_initialising():
    assert GeApi.ge_finalize() == 0
    with pytest.raises(GeError, match="ge_initialize"):
        Session().add_graph(0, undeclared(lambda x: [x], 1))
    with pytest.raises(GeError, match="ge_initialize"):
        Session().run_graph(0, [])


def test_wrong_argument_types(session):
    graph = undeclared(lambda x: [x], 1)
    for call in (
        lambda: GeApi.ge_initialize({}),
        lambda: GeApi.ge_initialize(None),
        lambda: GeApi.ge_initialize([("a", "b")]),
        lambda: GeApi.ge_initialize({"ge.exec.deviceId": 0}),
        lambda: Session("options"),
        lambda: session.add_graph("0", graph),
        lambda: session.add_graph(0, "graph"),
        lambda: session.add_graph(0, graph, {"key": 1}),
        lambda: session.run_graph(0, Tensor([1.0])),
        lambda: session.run_graph(0, np.ones((1, 2))),
        lambda: session.run_graph(0, ["text"]),
        lambda: session.run_graph(0, [None]),
    ):
        with pytest.raises(TypeError):
            call()

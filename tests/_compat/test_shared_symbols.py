"""A shape that is stated for one input holds for the others that share its symbols."""

import numpy as np
import pytest
from support import assert_same, onnx_model

import ge
from ge import pyatc
from ge.error import ShapeError
from ge.es import GraphBuilder
from ge.frontends import read_graph
from ge.ge_global import GeApi
from ge.session import Session


@pytest.fixture(autouse=True)
def initialised():
    GeApi.ge_initialize({"ge.exec.deviceId": "0"})
    yield
    GeApi.ge_finalize()


def masked(*shapes):
    builder = GraphBuilder("masked")
    shapes = shapes or [["batch", "length"]] * 3
    x, mask, bias = (
        builder.create_input(index, name=name, shape=shape)
        for index, (name, shape) in enumerate(zip(["x", "mask", "bias"], shapes, strict=True))
    )
    return builder.build_and_reset([x * mask + bias])


def masked_in_onnx():
    """Its symbols only label sizes, until a shape is stated."""
    inputs = ", ".join(f"float[batch, length] {name}" for name in ("x", "mask", "bias"))
    return read_graph(
        onnx_model(f"g ({inputs}) => (float[] y) {{ p = Mul(x, mask) y = Add(p, bias) }}")
    )


def ones(*shapes):
    return [np.ones(shape, np.float32) for shape in shapes]


@pytest.mark.parametrize(
    ("stated", "shapes"),
    [
        ({"x": [2, 8]}, [(2, 8)] * 3),
        ({"mask": ["rows", -1]}, [("rows", "length")] * 3),
        ({"x": ["length", "batch"]}, [("length", "batch")] * 3),
        ({"x": [2, 8], "mask": [2, -1]}, [(2, 8), (2, "length"), (2, 8)]),
        ({"x": [2, 8], "mask": [1, 8]}, [(2, 8), (1, 8), ("batch", 8)]),
        ({"x": [8]}, [(8,), ("batch", "length"), ("batch", "length")]),
    ],
)
def test_the_other_inputs_follow(stated, shapes):
    assert [each.shape for each in ge.compile(masked(), stated).inputs] == shapes


def test_an_open_rank_is_no_size():
    model = ge.compile(masked(["n"], ["n"], ["n"]), {"x": [-2]})
    assert [each.shape for each in model.inputs] == [None, ("n",), ("n",)]


@pytest.mark.parametrize("shape", [["batch", "length"], ["rows", "n"], [2, -1], [2, 2]])
def test_what_is_stated_of_an_onnx_model_is_binding(shape):
    graph, feeds = masked_in_onnx(), ones((2, 2), (2, 1), (2, 2))
    for model in (
        compiled := ge.compile(graph, {"x": shape}),
        ge.load(compiled._offline.to_bytes()),
    ):
        with pytest.raises(ShapeError, match='"mask"'):
            model.run(feeds)
    for stated in ({}, {name: [2, -1] for name in ("x", "mask", "bias")}):
        assert_same(ge.compile(graph, stated).run(feeds)[0], 2 * feeds[0])


def through_atc(graph, options, folder):
    graph.save_to_air(str(folder / "net.air"))
    flags = [f"--{key}={value}" for key, value in options.items()]
    paths = [f"--model={folder}/net.air", f"--output={folder}/net"]
    assert pyatc.main([*paths, "--framework=1", *flags]) == 0
    return ge.load(folder / "net.om").run


def through_session(graph, options, folder):
    (session := Session(options)).add_graph(0, graph)
    return lambda feeds: [each.numpy() for each in session.run_graph(0, feeds)]


@pytest.mark.parametrize("graph", [masked, masked_in_onnx])
@pytest.mark.parametrize("build", [through_atc, through_session])
@pytest.mark.parametrize(
    "options",
    [
        {"input_shape": "x:2,2"},
        {"input_shape": "x:1~4,-1"},
        {"input_shape": "x:-1,2", "dynamic_batch_size": "2,4"},
        {"input_shape": "x:-1,-1", "dynamic_dims": "2,2;4,4"},
    ],
)
def test_a_mask_of_another_shape_is_refused(graph, build, options, tmp_path):
    run = build(graph(), options, tmp_path)
    assert_same(run(ones((2, 2), (2, 2), (2, 2)))[0], np.full((2, 2), 2, np.float32))
    for wrong in [(2, 1), (1, 2), (2,)]:
        with pytest.raises(ShapeError, match='"mask"'):
            run(ones((2, 2), wrong, (2, 2)))

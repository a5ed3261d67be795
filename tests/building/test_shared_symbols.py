"""A shape that is stated for one input holds for the others that share its symbols."""

import numpy as np
import pytest
from support import assert_same

import ge
from ge import pyatc
from ge.error import ShapeError
from ge.es import GraphBuilder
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


def through_atc(options, folder):
    masked().save_to_air(str(folder / "net.air"))
    flags = [f"--{key}={value}" for key, value in options.items()]
    paths = [f"--model={folder}/net.air", f"--output={folder}/net"]
    assert pyatc.main([*paths, "--framework=1", *flags]) == 0
    return ge.load(folder / "net.om").run


def through_session(options, folder):
    (session := Session(options)).add_graph(0, masked())
    return lambda feeds: [each.numpy() for each in session.run_graph(0, feeds)]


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
def test_a_mask_of_another_shape_is_refused(build, options, tmp_path):
    run = build(options, tmp_path)
    assert_same(run(ones((2, 2), (2, 2), (2, 2)))[0], np.full((2, 2), 2, np.float32))
    for wrong in [(2, 1), (1, 2), (2,)]:
        with pytest.raises(ShapeError, match='"mask"'):
            run(ones((2, 2), wrong, (2, 2)))

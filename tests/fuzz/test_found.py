"""The faults that random graphs have found."""

import ml_dtypes
import numpy as np
import pytest
from fences import HOST_TARGETS, run_fenced
from support import assert_same, check, graph_of, onnx_model, random

import ge
from ge.es.all import Cast, GatherV2, ReduceSum, Reshape, SoftmaxV2


def test_tensors_that_are_known_to_be_empty():
    check(
        lambda x, w, i: [x + 1, x @ w, w @ w[:, :0], ReduceSum(x, [0]), GatherV2(w, i, 1)],
        lambda x, w, i: [x + 1, x @ w, w @ w[:, :0], x.sum(0), w[:, i]],
        [random(0, 5), random(5, 5), np.zeros(0, np.int64)],
    )


@pytest.mark.parametrize("target", HOST_TARGETS)
def test_a_narrowing_store_of_one_lane_writes_one_element(target):
    types = [np.int8, np.int16, np.int32, np.float16, ml_dtypes.bfloat16]

    def function(*inputs):
        return [Cast(x, dst_type=dtype) for x in inputs for dtype in types]

    inputs = [random(17, dtype=np.float32), random(33, dtype=np.int32), random(9, dtype=np.int64)]
    model = ge.compile(graph_of(function, *inputs), options={"target": target})
    assert_same(run_fenced(model, inputs), [x.astype(dtype) for x in inputs for dtype in types])


def test_a_product_whose_terms_span_the_rows_of_its_producer():
    narrow, wide = random(8, 9), random(512, 8)

    def function(x, y, reshape=Reshape):
        return [reshape(x @ narrow, [2, 18]) @ random(18, 5), reshape(abs(y), [2, 512]) @ wide]

    inputs = [random(4, 8), random(4, 256)]
    check(function, lambda x, y: function(x, y, np.reshape), inputs, tolerance=1e-4)


def test_a_product_with_the_softmax_of_nothing():
    model = ge.compile(graph_of(lambda x, v: SoftmaxV2(x) @ v, ([8, "n"], "f4"), (["n", 4], "f4")))
    assert_same(model(random(8, 0), random(0, 4)), np.zeros((8, 4), "f4"))


@pytest.mark.parametrize(
    ("item", "lengths", "shapes"),
    [
        ("Neg(state)", (5, 1), [(0, 5), (2, 5)]),
        ("Concat<axis = 0>(state, x)", (3, 3), [(0, 6), (2, 6)]),
        ("Pad(x, cut)", (1, 1), [(0, 0)]),
    ],
)
def test_the_stack_of_no_trips_has_the_shape_that_a_first_trip_would_give(item, lengths, shapes):
    text = f"""g (int64 count, float[n] x, float[m] y) => (last, stack)
        <int64[2] cut = {{0, -3}}> {{
        last, stack = Loop(count, "", x) <body = body (int64 trip, bool going, float[?] state)
            => (going, next, item) {{ next = Add(state, y)  item = {item} }}>
    }}"""
    model, inputs = ge.compile(onnx_model(text)), [random(n) for n in lengths]
    assert [model(shape[0], *inputs)[1].shape for shape in shapes] == shapes

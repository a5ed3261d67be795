"""Graphs that between them hold everything that a graph file must keep."""

import ml_dtypes
import numpy as np
from support import graph_of, onnx_model, random

from ge.es import GraphBuilder
from ge.es import all as ops
from ge.es.graph_builder import attr_scope
from ge.frontends import read_graph
from ge.graph import DataType, Format, Tensor


def body(name, function):
    builder = GraphBuilder(name)
    results = function(*builder.create_inputs(function.__code__.co_argcount))
    return builder.build_and_reset(list(results) if isinstance(results, tuple) else [results])


def control_flow():
    """An If in a While, and a Case. One subgraph is named like the root."""

    def step(n, x):
        halves = body("graph", lambda x: x * 0.1), body("else", lambda x: x + random(3))
        return n + 1, ops.If(n > 1, [x], 1, *halves)[0]

    def function(n, x):
        n, x = ops.While([n, x], 2, body("cond", lambda n, x: n < 4), body("step", step))
        return ops.Case(n - 4, [x], 1, [body("a", lambda x: -x), body("b", lambda x: x)])

    graph = graph_of(function, ((), np.int32), (("rows", 3), np.float32))
    return graph, [np.int32(0), random(2, 3)]


def variables():
    builder = GraphBuilder("counter")
    x = builder.create_input(0, name="x:0", shape=[2])
    total = builder.create_variable(0, "total").set_shape([2])
    added, doubled = ops.AssignAdd(total, x), total * 2
    builder.add_control_dependency(doubled, [added])
    return builder.build_and_reset([doubled]), [random(2)]


def types():
    """Literals beyond float32, declared and undeclared types, and types that GE lacks."""

    def function(x, n):
        narrow = [ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2, ml_dtypes.int4]
        weights = [x.get_owner_builder().create_const(np.arange(4).astype(t)) for t in narrow]
        casts = [ops.Cast(each, dst_type=np.float32) for each in weights]
        rounded = ops.Cast(ops.Cast(x, dst_type=narrow[0]), dst_type=np.float32)
        return [x * 0.1, n + n, (n + 1).set_data_type(DataType.DT_FLOAT), n > 0, rounded, *casts]

    inputs = [random(4, dtype=np.float64), random(4, dtype=np.int32)]
    return graph_of(function, *inputs), inputs


def convolution():
    """Formats decide its meaning, and an optional input is left out."""

    def function(x):
        weights = x.get_owner_builder().create_const(random(3, 3, 2, 4))
        operands = x.set_format(Format.FORMAT_NHWC), weights.set_format(Format.FORMAT_HWCN)
        y = ops.Conv2D(*operands, None, None, strides=[1] * 4, pads=[1] * 4, data_format="NHWC")
        return ops.ConcatD([ops.Relu(y)], concat_dim=0)

    return graph_of(function, random(1, 5, 5, 2)), [random(1, 5, 5, 2)]


ATTRIBUTES = {
    "zero": 0,
    "huge": 2**70,
    "no": False,
    "text": "größe\0",
    "raw": b"\xff\0",
    "infinite": float("inf"),
    "kind": DataType.DT_FLOAT,
    "our_kind": DataType.DT_UINT4,
    "kinds": [DataType.DT_INT8, DataType.DT_FLOAT8_E5M2],
    "nothing": [],
    "texts": ["a", ""],
    "flags": [True, False],
    "table": [[1, 2], [], [3]],
    "fractions": [[0.5], [1.5, 2.5]],
    "deep": [[["a"]], [["b", "c"]]],
}


def attributes():
    builder = GraphBuilder("größe")
    x = builder.create_input(0)
    with attr_scope(ATTRIBUTES | {"tensors": [Tensor([1.0]), Tensor(), Tensor(np.zeros((0, 2)))]}):
        y = ops.Relu(x)
    builder.set_tensor_attr_string(y, "note", "kept")
    builder.set_graph_attr_int64("level", 3)
    return builder.build_and_reset([y]), [random(2, 2)]


def imported():
    model = onnx_model("""
        g (float[batch, 3] x, bool c, float[3] w) => (float[batch, 3] y, float[batch, 3] z)
        <float[3] w = {1, 2, 3}> {
            y = If(c) <then_branch = t () => (a) { a = Mul(x, w) },
                       else_branch = e () => (b) { b = Elu<alpha = 0.3>(x) }>
            z = Softmax(y)
        }""")
    return read_graph(model), [random(2, 3), np.array(False)]


SAMPLES = [control_flow, variables, types, convolution, attributes, imported]

"""The graphs of data/es_graphs.json: built in Python, and evaluated with NumPy."""

import json
from functools import reduce
from pathlib import Path

import numpy as np
from scipy import special

from ge.es import GraphBuilder
from ge.es import all as es
from ge.graph import DataType
from ge.graph.types import data_type_of

CASES = json.loads((Path(__file__).parent / "data/es_graphs.json").read_text())

_OPERATORS = {
    "Abs": np.abs,
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Exp": np.exp,
    "Neg": np.negative,
    "Square": np.square,
    "Sigmoid": special.expit,
    "Tanh": np.tanh,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "Rsqrt": lambda x: x**-0.5,
    "Relu": lambda x: np.maximum(x, 0),
    "AddN": lambda *xs, N: reduce(np.add, xs),
    "Cast": lambda x, dst_type: x,
    "Fill": lambda shape, value: np.full(shape, value),
    "SoftmaxV2": lambda x, axes, **_: special.softmax(x, tuple(axes)),
    "ReduceSumD": lambda x, axes, keep_dims: x.sum(tuple(axes), keepdims=keep_dims),
    "MatMul": lambda a, b, transpose_x1, transpose_x2: (
        (a.T if transpose_x1 else a) @ (b.T if transpose_x2 else b)
    ),
    "TransposeD": lambda x, perm: x.transpose(perm),
    "StridedSliceD": lambda x, begin, end, strides, **_: x[*map(slice, begin, end, strides)],
    "ConcatV2D": lambda *xs, concat_dim, N: np.concatenate(xs, concat_dim),
    "ConcatV2": lambda *xs, N: np.concatenate(xs[:-1], int(xs[-1])),
}


def data_type(name):
    return data_type_of(np.dtype(name))


def constant(spec):
    return np.array(spec["value"], spec["dtype"]).reshape(spec["shape"])


def nodes_of(case):
    """The case's nodes, and the Casts of its outputs; and the outputs' names."""
    casts = [
        {"name": f"as_{n}", "op": "Cast", "inputs": [x], "attrs": {"dst_type": int(data_type(to))}}
        for n, (x, to) in enumerate(
            zip(case["outputs"], case.get("output_dtypes", []), strict=False)
        )
    ]
    return case["nodes"] + casts, [each["name"] for each in casts] or case["outputs"]


def operands(node, values):
    given, count = [values[name] for name in node["inputs"]], node.get("attrs", {}).get("N")
    return [given[:count], *given[count:]] if count else given


def in_python(case):
    builder, values, (nodes, outputs) = GraphBuilder(case["name"]), {}, nodes_of(case)
    for index, spec in enumerate(case["inputs"]):
        values[spec["name"]] = builder.create_input(
            index, name=spec["name"], data_type=data_type(spec["dtype"]), shape=spec["shape"]
        )
    values |= {spec["name"]: builder.create_const(constant(spec)) for spec in case["constants"]}
    for node in nodes:
        result = getattr(es, node["op"])(*operands(node, values), **node.get("attrs", {}))
        values[node["name"]] = result
        if "dtype" in node:
            result.set_data_type(data_type(node["dtype"]))
    return builder.build_and_reset([values[name] for name in outputs])


def inputs_of(case):
    random = np.random.default_rng(0)
    return [
        (
            random.integers(1, 7, x["shape"])
            if "int" in x["dtype"]
            else random.uniform(-1, 1, x["shape"])
        ).astype(x["dtype"])
        for x in case["inputs"]
    ]


@np.errstate(divide="ignore")
def evaluate(case, inputs):
    """Each node computes in float64, and rounds once."""
    values = {spec["name"]: x for spec, x in zip(case["inputs"], inputs, strict=True)}
    values |= {spec["name"]: constant(spec) for spec in case["constants"]}
    nodes, outputs = nodes_of(case)
    for node in nodes:
        given = [values[x].astype(node.get("dtype", values[x].dtype)) for x in node["inputs"]]
        attributes, dtype = node.get("attrs", {}), given[node["op"] == "Fill"].dtype
        wide = [x if x.dtype.kind in "iu" else x.astype(float) for x in given]
        dtype = DataType(attributes["dst_type"]).dtype if node["op"] == "Cast" else dtype
        values[node["name"]] = np.asarray(_OPERATORS[node["op"]](*wide, **attributes)).astype(dtype)
    return [values[name] for name in outputs]

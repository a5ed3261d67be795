"""The kernels of data/ascir_graphs.json: built in upstream's spelling, and run in NumPy."""

import json
import math
from pathlib import Path

import ml_dtypes  # noqa: F401  (it teaches NumPy the name bfloat16)
import numpy as np
from scipy import special

from ge import ascir

CASES = {
    case["name"]: case
    for case in json.loads((Path(__file__).parent / "data/ascir_graphs.json").read_text())
}


def size_of(text, sizes):
    return math.prod(int(x) if x.isdigit() else sizes[x] for x in str(text).split("*"))


def view_of(graph, node, sizes):
    """Its axes, repeats and strides, and whether those are dense."""
    axes = node.get("axis", list(graph["axes"]))
    repeats = [size_of(n, sizes) for n in node.get("repeats", map(graph["axes"].get, axes))]
    dense = [0 if n == 1 else math.prod(repeats[i + 1 :]) for i, n in enumerate(repeats)]
    strides = [size_of(n, sizes) for n in node["strides"]] if "strides" in node else dense
    return axes, repeats, strides, "strides" not in node


def build(case, names=None):
    names = names or list(case.get("sizes", ()))
    is_fused = any("graph" in node for node in case["nodes"])
    graph, results = (ascir.FusedGraph if is_fused else ascir.HintGraph)("case"), {}
    if not is_fused:
        sizes = {name: graph.create_size(name) for name in names}
        axes = {z: graph.create_axis(z, size_of(n, sizes)) for z, n in case["axes"].items()}
    for entry in case["nodes"]:
        name, op, inputs = entry["name"], entry["op"], [*map(results.get, entry.get("inputs", ()))]
        if op == "AscGraph":
            node = ascir.ops.AscGraph(name, build(entry["graph"], names), graph)
        else:
            node = getattr(ascir.ops, op)(name, graph)
        if op in ("AscGraph", "Concat"):
            node.x = inputs
        else:
            for port, value in zip(node.definition.ports, inputs, strict=True):
                setattr(node, port, value)
        for key, value in entry.get("attrs", {}).items():
            setattr(node.attr.ir_attr, key, value)
        y = results[name] = node.y[0] if op == "AscGraph" else node.y
        y.dtype = np.dtype(entry["dtype"])
        if not is_fused and op not in ("Scalar", "Output"):
            own, y.size, y.strides, _ = view_of(case, entry, sizes)
            y.axis = [axes[z] for z in own]
            node.attr.sched.axis = [axes[z] for z in case.get("sched", axes)]
    return graph


def gelu(x):
    return x * special.expit(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))


# fmt: off
FUNCTIONS = {
    **{name: getattr(np, name.lower()) for name in (
        "Abs", "Add", "Ceil", "CopySign", "Cos", "Cosh", "Exp", "Exp2", "Floor", "Fmod", "Hypot",
        "IsFinite", "Isnan", "Log10", "Log1p", "Log2", "Maximum", "Minimum", "Reciprocal",
        "Remainder", "Round", "Sign", "Sin", "Sinh", "Sqrt", "Square", "Tan", "Tanh", "Trunc",
        "Where", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atan2", "Atanh", "Pow")},
    "Sub": np.subtract, "Mul": np.multiply, "Neg": np.negative, "Div": np.divide, "Ln": np.log,
    "TrueDiv": np.divide, "FloorDiv": np.floor_divide, "Mod": np.fmod, "Expm": np.expm1,
    "Eq": np.equal, "Ne": np.not_equal, "Ge": np.greater_equal, "Gt": np.greater,
    "Le": np.less_equal, "Lt": np.less, "ClipByValue": np.clip, "Cast": np.asarray,
    "LogicalAnd": np.logical_and, "LogicalOr": np.logical_or, "LogicalXor": np.logical_xor,
    "LogicalNot": np.logical_not, "BitwiseAnd": np.bitwise_and, "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor, "Xor": np.bitwise_xor, "BitwiseNot": np.invert,
    "FloorToInt": np.floor, "Ceil2Int": np.ceil, "TruncToInt": np.trunc, "RoundToInt": np.rint,
    "Erf": special.erf, "Erfc": special.erfc, "Erfcx": special.erfcx, "Lgamma": special.gammaln,
    "Digamma": special.digamma, "Sigmoid": special.expit, "Gelu": gelu,
    "Rsqrt": lambda x: x**-0.5,
    "Relu": lambda x: np.maximum(x, 0),
    "LeakyRelu": lambda x, negative_slope: np.where(x < 0, x * negative_slope, x),
    "TruncDiv": lambda x1, x2: np.trunc(x1 / x2),
    "Fma": lambda x1, x2, x3: x1 * x2 + x3,
    "Axpy": lambda x1, x2, alpha: x1 + alpha * x2,
    "LShift": lambda x, count: x << count.astype(x.dtype),
    "RShift": lambda x, count: x >> count.astype(x.dtype),
    "Broadcast": np.asarray,
    "Gather": lambda x1, x2, axis, **_: np.take(x1, x2, axis),
    "MatMul": lambda x1, x2, transpose_x1, transpose_x2, **_: (
        (x1.T if transpose_x1 else x1) @ (x2.T if transpose_x2 else x2)),
}
# fmt: on
REDUCTIONS = {"Sum": np.sum, "Max": np.max, "ArgMax": np.argmax}


def buffer_shape(graph, node, sizes):
    _, repeats, strides, is_dense = view_of(graph, node, sizes)
    return repeats if is_dense else [1 + np.dot(np.subtract(repeats, 1), strides)]


def window(buffer, repeats, strides):
    steps = [stride * buffer.itemsize for stride in strides]
    return np.lib.stride_tricks.as_strided(buffer.reshape(-1), repeats, steps)


def reference(graph, inputs, sizes):
    """Floats are float64 until a Cast or a Store rounds them."""
    values, axes = {}, {}
    for node in graph["nodes"]:
        name, op, attributes = node["name"], node["op"], node.get("attrs", {})
        xs, dtype = [values[source] for source in node.get("inputs", ())], np.dtype(node["dtype"])
        axes[name], repeats, strides, _ = view_of(graph, node, sizes)
        changed = [
            n for n, size in enumerate(xs[0].shape if xs else ()) if [size] != repeats[n:][:1]
        ]
        if op in ("Data", "Output"):
            y = xs[0] if xs else inputs[attributes["index"]]
        elif op == "Scalar":
            y = np.array(float(attributes["value"])).astype(dtype)
        elif op == "AscGraph":
            (y,) = reference(node["graph"], xs, sizes)
        elif op in ("Load", "Nddma"):
            y = window(np.ascontiguousarray(xs[0]), repeats, strides)
        elif op == "Store":
            window(y := np.zeros(buffer_shape(graph, node, sizes), dtype), repeats, strides)[:] = (
                xs[0]
            )
        elif op == "Transpose":
            y = xs[0].transpose([axes[node["inputs"][0]].index(z) for z in axes[name]])
        elif op == "Concat":
            y = np.concatenate(xs, changed[0])
        elif op in REDUCTIONS:
            y = REDUCTIONS[op](xs[0], changed[0] if op == "ArgMax" else (*changed,), keepdims=True)
        else:
            y = np.broadcast_to(FUNCTIONS[op](*xs, **attributes), repeats)
        is_exact = dtype.kind in "iu"
        y = y.astype(dtype) if is_exact or op == "Cast" else y
        values[name] = y if is_exact else y.astype(np.float64)
    types = {node["name"]: node["dtype"] for node in graph["nodes"]}
    return [values[name].astype(types[name]) for name in graph["outputs"]]


def feeds(case, sizes, seed=0):
    """Floats are eighths, so that ties happen and rounding moves no result across a jump. They
    stray from a function's domain on purpose: NaN must come out where NumPy gives it."""
    generator, ops = np.random.default_rng(seed), {node["op"] for node in case["nodes"]}
    data = sorted(
        (x for x in case["nodes"] if x["op"] == "Data"), key=lambda x: x["attrs"]["index"]
    )
    arrays = []
    for node in data:
        dtype, shape = np.dtype(node["dtype"]), buffer_shape(case, node, sizes)
        if dtype.kind not in "iu":
            array = generator.integers(-20, 21, shape) / 8
            if ops & {"Isnan", "IsFinite"}:
                array = np.where(
                    array > 1, generator.choice([np.nan, np.inf, -np.inf], shape), array
                )
        elif "Gather" in ops:
            (axis,) = (x["attrs"]["axis"] for x in case["nodes"] if x["op"] == "Gather")
            array = generator.integers(0, arrays[0].shape[axis], shape)
        elif ops & {"LShift", "RShift"} and arrays:
            array = generator.integers(0, 8 * arrays[0].itemsize, shape)
        else:
            array = generator.integers(-100, 100, shape) * generator.integers(0, 2, shape)
        arrays.append(array.astype(dtype))
    return arrays

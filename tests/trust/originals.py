"""The sound files that mutants are made of."""

import json
import math
from functools import cache
from pathlib import Path

import ascir_cases
import graph_samples
import numpy as np
import onnx
from support import graph_of, onnx_model, random
from trust.mutations import FLOATS, integer

from ge._api import build
from ge._build.inputs import describe_inputs
from ge._compiler.options import Options
from ge._runtime.limits import Limits
from ge._runtime.om.offline import Bundle
from ge.es import GraphBuilder
from ge.graph import DumpFormat
from ge.graph.files.encoding import Encoder
from ge.graph.files.writing import Writer
from ge.graph.prototype import Arity
from ge.ops import DEFINITIONS

TESTS = Path(__file__).parents[1]
LOCAL = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
EXTERNAL_DATA = "m.data", random(4, 4).tobytes()


def prepare(readers):
    """What needs the compiler, or much time, is made before the trials."""
    if {"om", "resealed_om"} & {*readers}:
        offline_models()
    if {"onnx_standard", "air_standard"} & {*readers}:
        standard_cases()


@cache
def offline_models():
    graph = graph_of(lambda x: x @ random(9, 20) + random(4, 20), ((4, "n", 4, 9), np.float32))
    limits = Limits({"input_0": [(4, 4), (1, None)]}, (), {"input_0": [(0, 5)]})
    model = build(graph, describe_inputs(graph, {}), Options.of({}), None, limits)
    stored = (TESTS / "compat/version_1/sample.om").read_bytes()
    return [stored, model.to_bytes(), Bundle([model, model]).to_bytes()]


def air_of(graph):
    return Encoder(Writer()).model(graph, {}).SerializeToString(deterministic=True)


@cache
def graph_files():
    made = [air_of(sample()[0]) for sample in graph_samples.SAMPLES]
    return [*made, (TESTS / "compat/version_1/sample.air").read_bytes()]


@cache
def onnx_form():
    return graph_samples.variables()[0].dump_to_stream(DumpFormat.kOnnx)


@cache
def kernels():
    """Each one's JSON, the shapes and types of its operands, and the number of its results."""
    found = []
    for case in ascir_cases.CASES.values():
        for node in ascir_cases.build(case).as_graph().nodes.values():
            if node.type == "AscGraph" and all(x.source.node.type == "Data" for x in node.inputs):
                given = [port.source.node.outputs[0].description for port in node.inputs]
                operands = [(x.declared_shape, x.data_type.dtype) for x in given]
                document = json.loads(node.attributes["ascgraph"])
                found += [(document, operands, len(node.outputs))] * bool(operands)
    return found


_ONNX_GRAPHS = (
    """g (float[N,2,5,5] x) => (float[N,3] y) <float[3,2,1,1] w = {1, 2, 3, 4, 5, 6},
        int64[2] shape = {0, -1}, int64[8] pads = {0, 0, 1, 1, 0, 0, 1, 1}> {
        padded = Pad<mode = "reflect">(x, pads)
        mixed = Conv<strides = [2, 2], pads = [0, 0, 1, 1], group = 1>(padded, w)
        pooled = MaxPool<kernel_shape = [4, 4]>(mixed)
        flat = Reshape(pooled, shape)
        y = Softmax<axis = -1>(flat)
    }""",
    """g (int64 trips, float[N] x) => (float[N] total, float[?,N] seen) <bool go = {1}> {
        total, seen = Loop(trips, go, x) <body = step (int64 i, bool on, float[N] sum)
            => (bool again, float[N] next, float[N] item) {
            again = Identity(on)
            item = If(again) <then_branch = a () => (float[N] r) { r = Mul(x, sum) },
                else_branch = b () => (float[N] r) { r = Neg(sum) }>
            next = Add(sum, item)
        }>
    }""",
    """g (float[2,6] x) => (float[2,6] y, int64[?] steps, float[2,2] best) <int64 zero = {0},
        int64 one = {1}, int64 end = {6}, int64[2] twice = {1, 2}, int64[1] k = {2}> {
        left, right = Split<axis = 1, num_outputs = 2>(x)
        tiled = Tile(left, twice)
        shape = Constant<value = int64[2] {2, 6}>()
        filled = ConstantOfShape<value = float[1] {2}>(shape)
        steps = Range(zero, end, one)
        taken = Gather<axis = 1>(tiled, steps)
        y = Add(taken, filled)
        best, places = TopK(right, k)
    }""",
    f"""g (float[N,4] x) => (float[N,4] y) {{
        t = MatMul(x, external)
        u = Add(t, sparse)
        y = local.Outer<slope = 0.5>(u)
    }}
    {LOCAL} Outer <slope: float = 0.25> (x) => (y) {{
        t = local.Inner<a = @slope>(x)
        y = HardSwish(t)
    }}
    {LOCAL} Inner <a> (x) => (y) {{ y = LeakyRelu<alpha: float = @a>(x) }}""",
)


def external_tensor(name, shape, **entries):
    tensor = onnx.TensorProto(name=name, dims=shape, data_type=1, data_location=1)
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def sparse_tensor(name, shape):
    values = onnx.numpy_helper.from_array(np.ones(1, np.float32), name)
    return onnx.helper.make_sparse_tensor(
        values, onnx.numpy_helper.from_array(np.array([1])), shape
    )


@cache
def onnx_models():
    models = list(map(onnx_model, _ONNX_GRAPHS))
    last = models[-1].graph
    last.initializer.append(external_tensor("external", [4, 4], location="m.data", length=64))
    last.sparse_initializer.append(sparse_tensor("sparse", [4]))
    return [model.SerializeToString() for model in models]


@cache
def standard_cases():
    """By operator. Small inputs become constants, so that mutants have odd sizes and axes."""
    from onnx.backend.test.case.node import collect_testcases

    groups = {}
    for case in collect_testcases(None):
        graph, (values, _) = case.model.graph, case.data_sets[0]
        if len(graph.node) != 1:
            continue
        for declared, value in list(zip(graph.input, values, strict=False))[1:]:
            if (
                isinstance(value, np.ndarray | np.generic)
                and value.size <= 8
                and value.dtype != object
            ):
                graph.initializer.append(onnx.numpy_helper.from_array(value, declared.name))
                graph.input.remove(declared)
        groups.setdefault(graph.node[0].op_type, []).append(case.model.SerializeToString())
    return [groups[name] for name in sorted(groups)]


def drawn_attribute(node, draw):
    """One that the node's operator has, of the right type, whether it is set or not."""
    if not (isinstance(node.op_type, str) and onnx.defs.has(node.op_type)):
        return None
    if not (known := onnx.defs.get_schema(node.op_type).attributes):
        return None
    name = draw.choice(sorted(known))
    old = [n for each in node.attribute if each.name == name for n in each.ints]
    sizes = old or [1] * draw.choice([1, 2, 2, 4])
    sizes[draw.randrange(len(sizes))] = integer(draw)
    values = {
        "INT": integer(draw),
        "INTS": sizes + [1] * (draw.random() < 0.15),
        "FLOAT": draw.choice(FLOATS),
        "FLOATS": draw.choices(FLOATS, k=len(sizes)),
        "STRINGS": ["Tanh"] * len(sizes),
    }
    text = draw.choice(["", "SAME_UPPER", "VALID", "ij,jk->k", "ii...", "bidirectional", "cubic"])
    return onnx.helper.make_attribute(name, values.get(known[name].type.name, text))


@cache
def frozen_graphs():
    paths = sorted((TESTS / "frontends/tensorflow/fixtures").glob("*.pb"))
    # The large ones take long, so they are drawn less often.
    return [x.read_bytes() for x in paths for _ in range(1 if x.stat().st_size > 10**4 else 6)]


_HEADER = r"""#ifndef OPS_H
#define OPS_H
#include "ops.h"
#define FLOATS TensorType({DT_FLOAT, DT_FLOAT16})
#define HALF (1.0f / 2)
#if defined(NEW) || (__cplusplus >= 201103L && !0)
/** @brief Blends. */
REG_OP(Blend)
    .INPUT(x, FLOATS)
    .OPTIONAL_INPUT(bias, "T")
    .DYNAMIC_INPUT(others, TensorType::ALL())
    .DYNAMIC_OUTPUT(y, "T")
    .DATATYPE(T, TensorType({DT_INT32}))
    .ATTR(share, Float, HALF + 1e-3)
    .ATTR(axes, ListListInt, {{1, -2}, {0x10, static_cast<int64_t>(3 * 4)}})
    .ATTR(mode, String, "a\n" "\u00e9\x41")
    .ATTR(kind, Type, ge::DT_FLOAT)
    .ATTR(kinds, ListType, {DT_INT8, (DataType)3})
    .ATTR(value, Tensor, Tensor())
    .ATTR(on, Bool, true)
    .REQUIRED_ATTR(N, Int)
    .GRAPH(body)
    .OP_END_FACTORY_REG(Blend)
#elif UNKNOWN
#undef HALF
#else
#endif
#endif
"""


@cache
def headers():
    example = (TESTS.parent / "examples/es/custom/prototypes.h").read_text(encoding="utf-8")
    return [_HEADER, _HEADER, example]


@cache
def registry():
    folder = TESTS / "compat/registry_1"
    paths = sorted(folder.rglob("*.json"))
    files = {x.relative_to(folder).as_posix(): json.loads(x.read_bytes()) for x in paths}
    defaults = {"Tensor": "Tensor()", "ListType": ["DT_INT8"], "String": "a", "ListListInt": [[1]]}
    files["registry/1.0/operators.json"]["operators"][0]["attrs"] += [
        {"name": kind.lower(), "type": kind, "required": False, "default_value": json.dumps(value)}
        for kind, value in defaults.items()
    ]
    return files


def _tensor(*shape, type="float", format="ND", **more):
    return {"shape": list(shape), "type": type, "format": format, **more}


def _entry(op, inputs, outputs, *attributes):
    listed = [dict(zip(("name", "type", "value"), each, strict=True)) for each in attributes]
    return {"op": op, "input_desc": inputs, "output_desc": outputs, "attr": listed}


_OPEN = _tensor(-1, 3, shape_range=[[1, 8]], value_range=[[0, 5]])
_IMAGE, _FILTER = (_tensor(1, 2, size, size, format="NCHW") for size in (5, 3))
_AXES = _tensor(1, type="int32", is_const=True, const_value=[1])
_WINDOW = ("strides", "list_int", [1] * 4), ("pads", "list_int", [0] * 4)
SINGLE_OPERATORS = [
    [_entry("Add", [_OPEN, _tensor(3)], [_OPEN]) | {"name": "sum"}],
    [_entry("Conv2D", [_IMAGE, _FILTER], [_tensor(1, 1, 3, 3, format="NCHW")], *_WINDOW)],
    [{"compile_flag": 1}, _entry("ReduceSum", [_tensor(2, 3), _AXES], [_tensor(2)])],
    [_entry("SplitD", [_tensor(4)], [], ("split_dim", "int", 0), ("num_split", "int", 2))],
    [_entry("Cast", [_tensor(2)], [_tensor(2, type="int8")], ("dst_type", "int", 2))],
]


def drawn_operator(draw):
    prototypes = (each.prototype for _, each in sorted(DEFINITIONS.items()) if each.lower)
    prototype = draw.choice([each for each in prototypes if not each.subgraphs])
    shape = [draw.choice([0, 1, 2, 2, 3, 4, 4, 4]) for _ in range(draw.choice([0, 1, 2, 3, 4, 4]))]
    layout = draw.choice(["ND", "NCHW", "NHWC"])

    def number():
        return integer(draw) if draw.random() < 0.4 else draw.choice([1, 1, 2])

    def operand(position):
        if position and draw.random() < 0.4:
            sizes = draw.choice([[], [1], [2], [len(shape)], [len(shape), 2]])
            values = [number() for _ in range(math.prod(sizes))]
            return _tensor(*sizes, type="int64", is_const=True, const_value=values)
        sizes = shape[draw.choice([0, 0, 0, 1, -1]) :] if position else shape
        kind = draw.choice(["float"] * 8 + ["int32", "int8", "bool", "float16"])
        return _tensor(*sizes, type=kind, format=layout)

    def numbers():
        return [number() for _ in range(draw.choice([0, 1, 2, 4, len(shape)]))]

    makers = {
        "Int": ("int", number),
        "Float": ("float", lambda: draw.choice(FLOATS)),
        "Bool": ("bool", lambda: draw.random() < 0.5),
        "String": ("string", lambda: draw.choice(["", "SAME", "VALID", "NCHW", "NHWC", "ij->j"])),
        "Type": ("data_type", lambda: draw.randrange(42)),
        "ListInt": ("list_int", numbers),
        "ListFloat": ("list_float", lambda: draw.choices(FLOATS, k=len(numbers()))),
        "ListListInt": ("list_list_int", lambda: [numbers() for _ in shape]),
    }
    attributes = [
        (each.name, makers[each.kind][0], makers[each.kind][1]())
        for each in prototype.attributes
        if each.kind in makers and (each.required or draw.random() < 0.3)
    ]
    slots = [x for x in prototype.inputs if x.arity is not Arity.OPTIONAL or draw.random() < 0.4]
    return _entry(prototype.name, list(map(operand, range(len(slots)))), [], *attributes)


def shaped_graph():
    builder = GraphBuilder("shaped")
    x = builder.create_input(0, name="x", shape=[-1, 3, -1, -1])
    return builder.build_and_reset([x * builder.create_input(1, name="y:0", shape=[-1])])


SHAPE_OPTIONS = [
    {"input_shape": "x:1,3,8,8;y:0:8", "output_type": "FP16", "input_fp16_nodes": "x"},
    {"input_shape": "x:1~8,3,-1,2~-1;y:0:1"},
    {"input_shape_range": "x:[1~8,3,4,4];y:0:[1~4]"},
    {"input_shape": "x:-1,3,4,4;y:0:4", "dynamic_batch_size": "1,2,4"},
    {"input_shape": "x:1,3,-1,-1;y:0:1", "dynamic_image_size": "4,4;8,8", "input_format": "NCHW"},
    {"input_shape": "x:-1,3,4,-1;y:0:-1", "dynamic_dims": "1,2,2;2,4,4"},
]
SHAPE_FLAGS = ["x=1,3,8,8", "x:[2, 3, 4, 4]", "x=1x3x2x2", "x=batch,3,-1,width", "y:0=4"]

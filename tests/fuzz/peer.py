"""onnxruntime with its optimisations off, and the operands for which it is no judge."""

import numpy as np
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as state

from fuzz.cases import Case, is_float

ERRORS = (state.Fail, state.InvalidArgument, state.InvalidGraph, state.NotImplemented,
          state.RuntimeException)  # fmt: skip

# These follow IEEE 754 and wrap. For the others, the standard or onnxruntime leaves open what
# becomes of NaN, of infinities, or of an integer that overflows.
TAKE_ANY_NUMBER = {
    *("Add", "Sub", "Mul", "Neg", "Abs", "Sqrt", "Reciprocal", "Floor", "Ceil", "Round", "Max"),
    *("Min", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN", "IsInf"),
    *("Where", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot", "Identity", "Transpose"),
    *("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Tile", "Expand", "Slice", "Split", "Concat"),
    *("Pad", "Gather", "GatherElements", "GatherND", "Trilu", "DepthToSpace", "SpaceToDepth"),
    *("Shape", "Size", "ReverseSequence", "Compress", "NonZero", "Exp", "Log", "Tanh", "Erf"),
    "Clip",
}
# The others may crash on an empty tensor, or leave their results unwritten.
TAKE_EMPTY_TENSORS = TAKE_ANY_NUMBER | {"Relu", "Sigmoid", "Cast", "Softmax", "Range", "Not"}


def is_portable(node):
    op_type, tensors = node.proto.op_type, [*node.inputs, *node.outputs]
    arrays = [array for x in tensors for array in x.arrays]
    if node.proto.domain or not all(map(_is_native, tensors)):
        return False
    if op_type not in TAKE_EMPTY_TENSORS and not all(array.size for array in arrays):
        return False
    if op_type in ("Div", "Mod") and not all(x.all() for x in node.inputs[1].arrays):
        return False
    if op_type == "Pow" and not is_float(node.inputs[0].dtype):  # 0 to a negative power
        return all(x.all() for x in node.inputs[0].arrays) and all(map(_is_ordinary, arrays))
    if op_type == "DFT":  # its other algorithm, for other lengths, loses three digits
        sizes = node.inputs[0].shape[node.inputs[1].arrays[0].item()]
        return all(n < 40 or n.bit_count() == 1 for n in sizes) and all(map(_is_ordinary, arrays))
    if op_type in ("Conv", "ConvTranspose"):  # the weights may or may not meet the padding
        return all(_is_ordinary(array) for x in node.inputs[1:] for array in x.arrays)
    if op_type == "Shrink" and node.inputs[0].dtype == np.float64:  # it computes in float32
        return False
    if op_type == "LRN":  # its sum slides along the channels, and keeps the error of large squares
        return all(abs(array).max() <= 100 for array in arrays)
    if op_type == "Cast" and is_float(node.inputs[0].dtype) and node.outputs[0].dtype.kind in "iu":
        low, high = (-100 if node.outputs[0].dtype.kind == "i" else 0), 100
        return all(((x >= low) & (x <= high)).all() for x in node.inputs[0].arrays)
    return op_type in TAKE_ANY_NUMBER or all(map(_is_ordinary, arrays))


def _is_native(tensor):
    """Only NumPy's own types pass through its Python interface."""
    return tensor.dtype.type.__module__ == "numpy"


def _is_ordinary(array):
    limit = 10**5 if is_float(array.dtype) else 100 if array.itemsize < 4 else 10**4
    return (abs(array.astype(np.float64)) <= limit).all()


def session(case):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(case.model().SerializeToString(), options)


def answers(case):
    """The outputs of each call, or None if onnxruntime lacks a kernel or refuses."""
    try:
        loaded = session(case)
        return [loaded.run(None, {x.name: x.arrays[n] for x in case.inputs}) for n in case.calls]
    except ERRORS:
        return None


def accepts(node, call):
    """Whether it runs a node that has no results yet."""
    if node.proto.domain or not all(x.arrays[call].size and _is_native(x) for x in node.inputs):
        return False
    results = answers(Case([node], node.outputs, [call]))
    return results is not None and all(x.size for x in results[0])


def portable_part(case):
    """The nodes that it can judge, with all of their results as outputs, and its answers."""
    nodes = [node for node in case.nodes if node.is_portable]
    for _ in range(2):
        part = Case(nodes, [x for node in nodes for x in node.outputs], case.calls)
        if nodes and (results := answers(part)):
            return part, results
        nodes = [node for node in nodes if answers(Case([node], node.outputs, case.calls))]
    return Case([], [], case.calls), [[] for _ in case.calls]

"""Models of one ONNX node, for operators with many optional inputs and attributes."""

from typing import NamedTuple

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from support import assert_same

import ge


class Weight(NamedTuple):
    """An operand that the model holds. It is a bare array if a call gives it, None if left out."""

    array: np.ndarray


def node_model(name, *calls, outputs=1, opset=21, result_type=None, **attributes):
    """Each call is a list of operands. A size that differs between the calls is left open.

    `result_type` is for the few outputs whose type onnxruntime cannot infer.
    """
    inputs, weights, names = [], [], []
    for position, (first, *others) in enumerate(zip(*calls, strict=True)):
        names.append("" if first is None else f"x{position}")
        if isinstance(first, Weight):
            weights.append(numpy_helper.from_array(np.asarray(first.array), names[-1]))
        elif first is not None:
            axes = zip(*(x.shape for x in (first, *others)), strict=True)
            shape = [n[0] if len(set(n)) == 1 else "n_" + "_".join(map(str, n)) for n in axes]
            element = helper.np_dtype_to_tensor_dtype(first.dtype)
            inputs.append(helper.make_tensor_value_info(names[-1], element, shape))
    domain, _, op_type = name.rpartition(".")
    results = [f"y{position}" for position in range(outputs)]
    node = helper.make_node(op_type, names, results, domain=domain, **attributes)
    declared = list(map(helper.make_empty_tensor_value_info, results))
    for each in declared if result_type else ():
        each.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(np.dtype(result_type))
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph([node], "g", inputs, declared, weights)
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def feeds_of(operands):
    given = ((f"x{position}", x) for position, x in enumerate(operands))
    return {name: np.asarray(x) for name, x in given if not isinstance(x, Weight | None)}


def on_onnxruntime(name, operands, **settings):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    source = node_model(name, operands, **settings).SerializeToString()
    return onnxruntime.InferenceSession(source, options).run(None, feeds_of(operands))


def run_node(name, operands, **settings):
    return ge.compile(node_model(name, operands, **settings)).run(feeds_of(operands))


def check_node(name, *calls, tolerance=1e-5, **settings):
    """Compare one compiled model with onnxruntime on each call."""
    model = ge.compile(node_model(name, *calls, **settings))
    for operands in calls:
        want = on_onnxruntime(name, operands, **settings)
        assert_same(model.run(feeds_of(operands)), want, tolerance)
    return model

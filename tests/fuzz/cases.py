"""A test case as data: nodes, the value of each tensor in each call, and how to compile it.

A tensor whose node is missing is an input, so any subset of the nodes is a case too.
"""

import ast
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest import mock

import onnx
from onnx import helper, numpy_helper

from ge._base.types import FLOATS
from ge.es import all as es
from ge.frontends.onnx import import_model
from ge.frontends.onnx.converters import CONVERTERS, converts
from ge.frontends.onnx.files import import_file

OPSET = 23
GE_DOMAIN = "ge"  # for operators that ONNX cannot reach; their attributes are those of ES

QUIRKS = ("nodes in reverse", "one name for sizes", "external data")
"""Ways in which tools write a file that the standard does not foresee, but other engines read."""


def is_float(dtype):
    return dtype in FLOATS


def is_static(sizes):
    return len(set(sizes)) == 1


@dataclass(eq=False)
class Tensor:
    name: str
    arrays: list  # its value in each call
    error: float = 0.0  # the relative size of its roundings, if they may differ between engines
    is_constant: bool = False

    @property
    def dtype(self):
        return self.arrays[0].dtype

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def shape(self):
        """For each axis, its size in each call."""
        return list(zip(*(array.shape for array in self.arrays), strict=True))

    @property
    def size(self):
        return max(array.size for array in self.arrays)

    def value_info(self, shape):
        if not self.arrays:  # it is yet to be evaluated
            return helper.make_empty_tensor_value_info(self.name)
        element = helper.np_dtype_to_tensor_dtype(self.dtype)
        return helper.make_tensor_value_info(self.name, element, shape)


@dataclass(eq=False)
class Node:
    proto: onnx.NodeProto
    inputs: list  # with what its subgraphs read from outside
    outputs: list
    is_portable: bool = True  # onnxruntime is known to follow the standard for these operands


@dataclass
class Case:
    nodes: list
    outputs: list
    calls: list  # positions in each tensor's arrays. Sizes that differ between them are symbols.
    options: dict = field(default_factory=dict)
    apart: str = ""  # "start" or "end" puts that side of every buffer against a fence
    quirks: set = field(default_factory=set)

    @property
    def leaves(self):
        made = {x for node in self.nodes for x in node.outputs}
        read = [*(x for node in self.nodes for x in node.inputs), *self.outputs]
        return [x for x in dict.fromkeys(read) if x not in made]

    @property
    def inputs(self):
        return [x for x in self.leaves if not x.is_constant]

    def pruned(self, **changes):
        """With these changes, and without the nodes that no output needs."""
        case = replace(self, **changes)
        needed, nodes = set(case.outputs), []
        for node in reversed(case.nodes):
            if needed.intersection(node.outputs):
                nodes.insert(0, node)
                needed.update(node.inputs)
        return replace(case, nodes=nodes)

    def model(self):
        def declared(tensor):
            axes = zip(*(tensor.arrays[call].shape for call in self.calls), strict=True)
            return [n[0] if is_static(n) else symbol(n) for n in axes]

        def symbol(sizes):
            return "n" if "one name for sizes" in self.quirks else "n_" + "_".join(map(str, sizes))

        graph = helper.make_graph(
            [node.proto for node in self.nodes][:: -1 if "nodes in reverse" in self.quirks else 1],
            "case",
            [x.value_info(declared(x)) for x in self.inputs],
            [x.value_info(None) for x in self.outputs],
            [numpy_helper.from_array(x.arrays[0], x.name) for x in self.leaves if x.is_constant],
        )
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(GE_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)

    def graph(self):
        with mock.patch.dict(CONVERTERS, _GE_CONVERTERS):
            if "external data" not in self.quirks:
                return import_model(self.model())
            with tempfile.TemporaryDirectory() as folder:
                return import_file(_saved_without_lengths(self.model(), Path(folder)))

    def __str__(self):
        def shown(tensor):
            arrays = [
                tensor.arrays[call] for call in self.calls[: 1 if tensor.is_constant else None]
            ]
            parts = [x.tolist() if 0 < x.size < 9 else x.shape for x in arrays]
            return f"{tensor.dtype} {' '.join(map(str, parts))}"

        lines = [f"# {self.options}, buffers apart: {self.apart or 'no'}, {sorted(self.quirks)}"]
        lines += [
            f"{x.name} = {'constant' if x.is_constant else 'input'} {shown(x)}" for x in self.leaves
        ]
        for node in self.nodes:
            result = shown(node.outputs[0]) if self.outputs else "?"
            lines.append(f"{onnx.printer.to_text(node.proto).strip()}  # {result}")
        return "\n".join([*lines, f"outputs: {', '.join(x.name for x in self.outputs)}"])


def _saved_without_lengths(model, folder):
    with (folder / "case.data").open("wb") as data:
        for tensor in model.graph.initializer:
            tensor.data_location = onnx.TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="case.data")
            tensor.external_data.add(key="offset", value=str(data.tell()))
            data.write(tensor.raw_data)
            tensor.ClearField("raw_data")
    (folder / "case.onnx").write_bytes(model.SerializeToString())
    return folder / "case.onnx"


_GE_CONVERTERS = {}


def expose(name):
    """Makes an ES function importable. Its attributes travel as the text of a dict."""

    def convert(*inputs, arguments: "str"):
        return getattr(es, name)(*inputs, **ast.literal_eval(arguments))

    if (key := f"{GE_DOMAIN}.{name}") not in _GE_CONVERTERS:
        converts(key)(convert)
        _GE_CONVERTERS[key] = CONVERTERS.pop(key)

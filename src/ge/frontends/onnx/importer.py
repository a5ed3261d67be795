"""The walk over an ONNX graph. What each operator becomes is in the converters."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import onnx

from ge.error import GeError, GraphError, UnsupportedError
from ge.es import GraphBuilder, TensorHolder
from ge.frontends.onnx.converters import Converter, Site, find_converter
from ge.frontends.onnx.protos import array_of, attribute_value, declaration
from ge.graph import Graph, Tensor

_STANDARD_DOMAINS = ("", "ai.onnx")


def import_model(model: onnx.ModelProto) -> Graph:
    versions = [each.version for each in model.opset_import if each.domain in _STANDARD_DOMAINS]
    importer = _Importer(model.graph, max(versions, default=0))
    importer.refuse_unsupported()
    return importer.build()


class _Importer:
    def __init__(self, graph: onnx.GraphProto, opset: int) -> None:
        self.graph, self.opset = graph, opset
        self.builder = GraphBuilder(graph.name)
        self.values: dict[str, TensorHolder | None] = {"": None}

    def _converter(self, node: onnx.NodeProto) -> Converter | None:
        is_standard = node.domain in _STANDARD_DOMAINS
        return find_converter(node.op_type, self.opset) if is_standard else None

    def refuse_unsupported(self) -> None:
        examples: dict[str, str] = {}
        for node in self.graph.node:
            if self._converter(node) is None:
                examples.setdefault(
                    ".".join(filter(None, (node.domain, node.op_type))), _name(node)
                )
        if examples:
            lines = "".join(
                f'\n  {op_type}, first at "{name}"' for op_type, name in examples.items()
            )
            raise UnsupportedError(
                f"unsupported ONNX operators (opset {self.opset}): {', '.join(examples)}{lines}"
            )

    def build(self) -> Graph:
        weights = {tensor.name for tensor in self.graph.initializer}
        for index, value in enumerate(x for x in self.graph.input if x.name not in weights):
            with self._at(value.name, "input"):
                data_type, shape = declaration(value)
                self.values[value.name] = self.builder.create_input(
                    index, name=value.name, data_type=data_type, shape=shape
                )
        for tensor in self.graph.initializer:
            with self._at(tensor.name, "initializer"):
                self.values[tensor.name] = self.builder.create_const(Tensor(array_of(tensor)))
        for node in self.graph.node:
            with self._at(_name(node), node.op_type):
                self._convert(node)
        outputs = []
        for value in self.graph.output:
            if (holder := self.values.get(value.name)) is None:
                raise GraphError(f'nothing in the ONNX graph gives its output "{value.name}"')
            outputs.append(holder)
        graph = self.builder.build_and_reset(outputs)
        if (last := graph.output_node()) and outputs:
            last.set_attr("output_names", [value.name for value in self.graph.output])
        return graph

    @contextmanager
    def _at(self, name: str, kind: str) -> Iterator[None]:
        """What is built here bears the ONNX name, and so does any error."""
        self.builder.origin = name, f'from ONNX {kind} "{name}"'
        try:
            yield
        except (GeError, TypeError, ValueError) as problem:
            error = type(problem) if isinstance(problem, GeError) else GraphError
            raise error(f'ONNX {kind} "{name}": {problem}') from None

    def _convert(self, node: onnx.NodeProto) -> None:
        converter = self._converter(node)
        assert converter
        if undefined := [name for name in node.input if name not in self.values]:
            raise GraphError(f'it reads "{undefined[0]}", which nothing before it gives')
        inputs = [self.values[name] for name in node.input]
        attributes = {each.name: attribute_value(each) for each in node.attribute}
        parameters = converter.signature.parameters
        if unknown := [name for name in attributes if name not in parameters]:
            raise UnsupportedError(f"attribute {unknown[0]} is not supported")
        if "site" in parameters:
            attributes["site"] = Site(self.builder, node.op_type, self.opset, len(node.output))
        converter.signature.bind(*inputs, **attributes)  # its error does not name our function
        results = converter.function(*inputs, **attributes)
        results = [results] if isinstance(results, TensorHolder) else list(results)
        for position, name in enumerate(node.output):
            if name and position >= len(results):
                raise UnsupportedError(f"output {position} is not supported")
            if name:
                self.values[name] = results[position]


def _name(node: onnx.NodeProto) -> str:
    return node.name or next(filter(None, node.output), node.op_type)

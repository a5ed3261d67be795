"""What an ONNX node's operator is: one with a converter, or a function whose body stands for it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import onnx
from onnx import defs

from ge.discovery import load_operators
from ge.error import UnsupportedError
from ge.frontends.onnx.converters import Converter, find_converter
from ge.onnx_plugin import PLUGINS, OnnxPlugin, key_of
from ge.ops.lowering import DEEPEST_NESTING

Opsets: TypeAlias = Mapping[str, int]

MOST_NODES = 2_000_000
"""A few functions that each call the next twice would otherwise expand without end."""


def opsets_of(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(each.domain): each.version for each in imports}


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def operator_name(node: onnx.NodeProto) -> str:
    return ".".join(filter(None, (_domain(node.domain), node.op_type)))


def node_name(node: onnx.NodeProto) -> str:
    return node.name or next(filter(None, node.output), node.op_type)


def opset_for(node: onnx.NodeProto, opsets: Opsets) -> int:
    return opsets.get(_domain(node.domain), 0)


def subgraphs_of(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    return (each.g for each in node.attribute if each.HasField("g"))


class Library:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._local = {(_domain(x.domain), x.name, x.overload): x for x in model.functions}
        load_operators()
        self._sizes: dict[int, int] = {}
        self._unsupported: dict[str, str] = {}

    def local_function(self, node: onnx.NodeProto) -> onnx.FunctionProto | None:
        return self._local.get((_domain(node.domain), node.op_type, node.overload))

    def plugin(self, node: onnx.NodeProto, opsets: Opsets) -> OnnxPlugin | None:
        return PLUGINS.get(key_of(node.domain, opset_for(node, opsets), node.op_type))

    def converter(self, node: onnx.NodeProto, opsets: Opsets) -> Converter | None:
        if self.local_function(node):
            return None
        return find_converter(operator_name(node), opset_for(node, opsets))

    def refuse_unsupported(self, nodes: Iterable[onnx.NodeProto], opsets: Opsets) -> None:
        """One error for all of the operators that are missing, at any depth."""
        if self._size(nodes, opsets, 0) > MOST_NODES:
            raise UnsupportedError(f"its functions expand to more than {MOST_NODES:,} nodes")
        if missing := self._unsupported:
            lines = "".join(f'\n  {kind}, first at "{name}"' for kind, name in missing.items())
            title = "unsupported ONNX operators" + f" (opset {opsets.get('')})" * ("" in opsets)
            raise UnsupportedError(f"{title}: {', '.join(missing)}{lines}")

    def _size(self, nodes: Iterable[onnx.NodeProto], opsets: Opsets, depth: int) -> int:
        if depth > DEEPEST_NESTING:
            problem = f"subgraphs and functions are nested more than {DEEPEST_NESTING} deep"
            raise UnsupportedError(f"{problem}, or a function calls itself")
        size = 0
        for node in nodes:
            size += 1 + sum(self._size(x.node, opsets, depth + 1) for x in subgraphs_of(node))
            if self.plugin(node, opsets):
                continue
            if function := self.local_function(node):
                if id(function) not in self._sizes:
                    own = {**opsets, **opsets_of(function.opset_import)}
                    self._sizes[id(function)] = self._size(function.node, own, depth + 1)
                size += self._sizes[id(function)]
            elif not (self.converter(node, opsets) or _function_schema(node, opsets)):
                self._unsupported.setdefault(operator_name(node), node_name(node))
        return size


def _function_schema(node: onnx.NodeProto, opsets: Opsets) -> Any:
    try:
        schema: Any = defs.get_schema(node.op_type, opset_for(node, opsets), _domain(node.domain))
    except defs.SchemaError:
        return None
    return schema if schema.has_function or schema.has_context_dependent_function else None


def standard_function(
    node: onnx.NodeProto, opsets: Opsets, input_types: Callable[[], Sequence[onnx.TypeProto]]
) -> onnx.FunctionProto:
    """The body that the standard gives for a node, with the defaults of its attributes."""
    schema = _function_schema(node, opsets)
    if unknown := [each.name for each in node.attribute if each.name not in schema.attributes]:
        raise UnsupportedError(f"attribute {unknown[0]} is not supported")
    defaults = [x.default_value for x in schema.attributes.values() if x.default_value.name]
    fixed, varying = (
        schema.function_opset_versions,
        schema.context_dependent_function_opset_versions,
    )
    # A body may be written for a later opset than the operator itself. It says which.
    versions = fixed or varying
    version = max((x for x in versions if x <= opset_for(node, opsets)), default=min(versions))
    if fixed:
        body = schema.get_function_with_opset_version(version)
    else:
        types = [each.SerializeToString() for each in input_types()]
        build = schema.get_context_dependent_function_with_opset_version
        body = build(version, node.SerializeToString(), types)
    function = onnx.FunctionProto.FromString(body)
    if not function.node:
        raise UnsupportedError(
            "the standard gives no function body for these inputs and attributes"
        )
    function.attribute_proto.extend(defaults)
    return function

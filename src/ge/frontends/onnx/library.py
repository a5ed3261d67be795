"""What an ONNX node's operator is: one with a converter, or a function whose body stands for it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import onnx
from onnx import defs

from ge._base.discovery import load_operators
from ge.error import GraphError, UnsupportedError
from ge.frontends.expansion import Expansion, Extent, total, within_limits
from ge.frontends.onnx.converters import CONVERTERS, Converter, find_converter
from ge.frontends.onnx.protos import dense_bytes
from ge.onnx_plugin import PLUGINS, OnnxPlugin, key_of

Opsets: TypeAlias = Mapping[str, int]
Body: TypeAlias = onnx.GraphProto | onnx.FunctionProto
Attributes: TypeAlias = Mapping[str, onnx.AttributeProto]


def opsets_of(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(each.domain): each.version for each in imports}


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def operator_name(node: onnx.NodeProto) -> str:
    return ".".join(filter(None, (_domain(node.domain), node.op_type)))


def node_name(node: onnx.NodeProto) -> str:
    return node.name or next(filter(None, node.output), node.op_type)


def subgraphs_of(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    return (each.g for each in node.attribute if each.HasField("g"))


def opset_for(node: onnx.NodeProto, opsets: Opsets) -> int:
    return opsets.get(_domain(node.domain), 0)


def attributes_of(node: onnx.NodeProto, arguments: Attributes) -> Attributes:
    """Inside a function, an attribute may refer to one of the call, which may be left out."""
    return {
        each.name: arguments[each.ref_attr_name] if each.ref_attr_name else each
        for each in node.attribute
        if not each.ref_attr_name or each.ref_attr_name in arguments
    }


def arguments_of(function: onnx.FunctionProto, given: Attributes) -> Attributes:
    return {**{each.name: each for each in function.attribute_proto}, **given}


class Library:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._local = {(_domain(x.domain), x.name, x.overload): x for x in model.functions}
        load_operators()
        self._expansion = Expansion()
        self._bodies: list[Body] = []
        self._unsupported: dict[str, str] = {}

    def local_function(self, node: onnx.NodeProto) -> onnx.FunctionProto | None:
        return self._local.get((_domain(node.domain), node.op_type, node.overload))

    def plugin(self, node: onnx.NodeProto, opsets: Opsets) -> OnnxPlugin | None:
        return PLUGINS.get(key_of(node.domain, opset_for(node, opsets), node.op_type))

    def converter(self, node: onnx.NodeProto, opsets: Opsets) -> Converter | None:
        if self.local_function(node):
            return None
        return find_converter(operator_name(node), opset_for(node, opsets))

    def supports(self, node: onnx.NodeProto, opsets: Opsets) -> bool:
        own = self.plugin(node, opsets) or self.local_function(node)
        return bool(own or self.converter(node, opsets) or _function_schema(node, opsets))

    def missing_operators(
        self,
        nodes: Iterable[onnx.NodeProto],
        opsets: Opsets,
        sparse: Iterable[onnx.SparseTensorProto] = (),
    ) -> dict[str, str]:
        """Each with the name of its first node. A model that expands too far is refused."""
        weights = [(f'ONNX initializer "{x.values.name}"', _extent_of(x)) for x in sparse]
        within_limits(itertools.chain(weights, self._extents(nodes, opsets, {}, is_copied=False)))
        return self._unsupported

    def refuse_unsupported(
        self,
        nodes: Iterable[onnx.NodeProto],
        opsets: Opsets,
        sparse: Iterable[onnx.SparseTensorProto] = (),
    ) -> None:
        """One error for all of the operators that are missing, at any depth."""
        if missing := self.missing_operators(nodes, opsets, sparse):
            lines = "".join(f'\n  {kind}, first at "{name}"' for kind, name in missing.items())
            title = "unsupported ONNX operators" + f" (opset {opsets.get('')})" * ("" in opsets)
            raise UnsupportedError(f"{title}: {', '.join(missing)}{lines}")

    def _extents(
        self,
        nodes: Iterable[onnx.NodeProto],
        opsets: Opsets,
        arguments: Attributes,
        is_copied: bool,
    ) -> Iterator[tuple[str, Extent]]:
        """The constants of a body that `is_copied`, as a function's is, are made for each call."""
        for node in nodes:
            parts = self._parts(node, opsets, arguments, is_copied)
            yield f'ONNX {node.op_type} "{node_name(node)}"', total([Extent(1), *parts])

    def _parts(
        self, node: onnx.NodeProto, opsets: Opsets, arguments: Attributes, is_copied: bool
    ) -> Iterator[Extent]:
        attributes, is_plugged = attributes_of(node, arguments), self.plugin(node, opsets)
        if not is_plugged and (function := self.local_function(node)):
            own = {**opsets, **opsets_of(function.opset_import)}
            given = {key: x for key, x in arguments_of(function, attributes).items() if _grows(x)}
            yield self._nested(f'ONNX function "{function.name}"', function, own, given, True)
            return
        if not self.supports(node, opsets):
            if _domain(node.domain) not in opsets and operator_name(node) in CONVERTERS:
                place = f'ONNX {operator_name(node)} "{node_name(node)}"'
                domain = node.domain or "ai.onnx"
                raise GraphError(f'{place}: the model imports no opset of the domain "{domain}"')
            self._unsupported.setdefault(operator_name(node), node_name(node))
        for each in attributes.values():
            if each.HasField("g"):
                title = f'ONNX graph "{each.g.name}"'
                yield self._nested(title, each.g, opsets, arguments, is_copied)
                yield from map(_extent_of, each.g.sparse_initializer)
                yield from map(_extent_of, each.g.initializer if is_copied else ())
            if each.HasField("sparse_tensor"):
                yield _extent_of(each.sparse_tensor)
            if is_copied:
                yield _extent_of(each.t)
                yield Extent(0, 8 * len(each.ints) + 4 * len(each.floats))

    def _nested(
        self, title: str, body: Body, opsets: Opsets, arguments: Attributes, is_copied: bool
    ) -> Extent:
        self._bodies.append(body)  # a message keeps its identity only while it is held
        key = id(body), *((name, x.SerializeToString()) for name, x in arguments.items())
        parts = (part for _, part in self._extents(body.node, opsets, arguments, is_copied))
        return self._expansion.of_body(title, key, parts)


def _grows(attribute: onnx.AttributeProto) -> bool:
    """Whether the size of a function can depend on this argument."""
    return any(map(attribute.HasField, ("g", "t", "sparse_tensor")))


def _extent_of(tensor: onnx.TensorProto | onnx.SparseTensorProto) -> Extent:
    values = tensor if isinstance(tensor, onnx.TensorProto) else tensor.values
    return Extent(0, dense_bytes(tensor.dims, values.data_type))


def _schema(node: onnx.NodeProto, opsets: Opsets) -> Any:
    try:
        return defs.get_schema(node.op_type, opset_for(node, opsets), _domain(node.domain))
    except (defs.SchemaError, TypeError):  # the version may not fit a C int
        return None


def _function_schema(node: onnx.NodeProto, opsets: Opsets) -> Any:
    schema = _schema(node, opsets)
    has_body = schema and (schema.has_function or schema.has_context_dependent_function)
    return schema if has_body else None


def text_outputs(
    node: onnx.NodeProto, opsets: Opsets, is_text: Sequence[bool | None]
) -> list[bool] | None:
    """Which outputs are strings, if the standard lets just these inputs be. None marks a gap.

    Nearly every operator that takes both numbers and strings only moves or compares elements, so
    it can work on their codes.
    """
    if (schema := _schema(node, opsets)) is None or node.op_type == "Unique":  # it sorts
        return None

    def variable(slots: Sequence[Any], position: int) -> str:
        return str(slots[min(position, len(slots) - 1)].type_str)

    given = [(variable(schema.inputs, n), x) for n, x in enumerate(is_text) if x is not None]
    texts = {name for name, holds_text in given if holds_text}
    allowed = {
        x.type_param_str for x in schema.type_constraints if "tensor(string)" in x.allowed_type_strs
    }
    if not texts <= allowed or any(name in texts for name, holds_text in given if not holds_text):
        return None
    return [variable(schema.outputs, position) in texts for position in range(len(node.output))]


def standard_function(
    node: onnx.NodeProto, opsets: Opsets, input_types: Callable[[], Sequence[onnx.TypeProto]]
) -> onnx.FunctionProto:
    """The body that the standard gives for a node, with the defaults of its attributes."""
    schema, opset = _function_schema(node, opsets), opset_for(node, opsets)
    # onnx would give an earlier opset's body, which may compute something else.
    if not _domain(node.domain) and opset > defs.onnx_opset_version():
        known = f"onnx {onnx.__version__} defines it up to opset {defs.onnx_opset_version()}"
        raise UnsupportedError(f"{known}, but the model has opset {opset}: upgrade onnx")
    if unknown := [each.name for each in node.attribute if each.name not in schema.attributes]:
        raise UnsupportedError(f"attribute {unknown[0]} is not supported")
    defaults = [x.default_value for x in schema.attributes.values() if x.default_value.name]
    fixed, varying = (
        schema.function_opset_versions,
        schema.context_dependent_function_opset_versions,
    )
    # A body may be written for a later opset than the operator itself. It says which.
    versions = fixed or varying
    version = max((x for x in versions if x <= opset), default=min(versions))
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

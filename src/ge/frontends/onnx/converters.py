"""`@converts`: how an ONNX operator is built from ours.

A converter's positional parameters are the node's inputs and its keyword-only ones the attributes,
so an attribute that it does not know is refused, never ignored. One that names `site` gets that.
An input's annotation says which of the kinds in `values.py` it may be.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Protocol, TypeAlias, TypeVar

from onnx import AttributeProto

from ge._base.types import Array
from ge._runtime.description import Form
from ge._runtime.text import Strings
from ge.error import DataTypeError, GraphError, UnsupportedError
from ge.es import GraphBuilder, TensorHolder
from ge.frontends.onnx.values import AnyTensor, Items, Map, Text, Value, described, form_of
from ge.graph import Graph, Tensor
from ge.graph.names import DEFAULT_OF

Holder: TypeAlias = TensorHolder
Ints: TypeAlias = Sequence[int]
Converted: TypeAlias = Value | Sequence[Value | None]
Function = TypeVar("Function", bound=Callable[..., Converted])

_ATTRIBUTE_TYPES = {  # `make_node` takes `alpha=1` for an integer
    "int": ["INT"],
    "float": ["FLOAT", "INT"],
    "str": ["STRING"],
    "Ints": ["INTS"],
    "Sequence[float]": ["FLOATS", "INTS"],
    "Sequence[str]": ["STRINGS"],
    "Array": ["TENSOR"],
    "SparseTensorProto": ["SPARSE_TENSOR"],
    "Body": ["GRAPH"],
    "TypeProto": ["TYPE_PROTO"],
}
_KEEP_THE_RANK = ("Cast", "Identity", "QuantizeLinear", "DequantizeLinear")
_INPUT_TYPES: dict[str, type | UnionType] = {
    "Holder": Holder,
    "Text": Text,
    "AnyTensor": AnyTensor,
    "Items": Items,
    "Map": Map,
}


class Draft(Protocol):
    """A subgraph whose nodes are converted, and whose outputs may still be changed."""

    builder: GraphBuilder

    @property
    def results(self) -> list[Value]: ...
    def build(self, results: Sequence[Value]) -> Graph: ...


Body: TypeAlias = Callable[[Sequence[Form]], Draft]
"""Converts a subgraph, for leading inputs of these forms."""


@dataclass(frozen=True)
class Site:
    """The node that is being converted."""

    builder: GraphBuilder
    op_type: str
    opset: int
    output_count: int
    captured: Sequence[Holder]  # what its subgraphs read from outside, as their last inputs
    strings: Strings

    def constant(self, array: Array) -> AnyTensor:
        if array.dtype == object:
            return Text(self.builder.create_const(Tensor(self.strings.encode(array))))
        return self.builder.create_const(Tensor(array))


@dataclass(frozen=True)
class Converter:
    function: Callable[..., Converted]
    signature: inspect.Signature

    def has_default(self, attribute: str) -> bool:
        return self.signature.parameters[attribute].default is not inspect.Parameter.empty

    def annotation(self, position: int) -> str:
        """That of the parameter which takes an input."""
        slots = [x for x in self.signature.parameters.values() if x.kind is not x.KEYWORD_ONLY]
        return str(slots[min(position, len(slots) - 1)].annotation) if slots else "Value | None"

    def check(
        self, inputs: Sequence[Value | None], attributes: Mapping[str, AttributeProto]
    ) -> None:
        """Against the annotations: an attribute of another type could be misread in silence."""
        parameters = self.signature.parameters
        slots = [x for x in parameters.values() if x.kind is not x.KEYWORD_ONLY]
        for position, given in enumerate(inputs):
            wanted, is_optional, _ = self.annotation(position).partition(" | None")
            if given is None and not is_optional:
                raise GraphError(f"input {position} cannot be left out")
            if given is not None and not isinstance(given, _INPUT_TYPES.get(wanted, object)):
                raise DataTypeError(f"input {position} cannot be {described(form_of(given))}")
        for name, attribute in attributes.items():
            if name not in parameters or parameters[name] in slots or name == "site":
                raise UnsupportedError(f"attribute {name} is not supported")
            kinds = _ATTRIBUTE_TYPES[parameters[name].annotation.removesuffix(" | None")]
            kind = AttributeProto.AttributeType.Name(attribute.type)
            if kind not in kinds or (kind == "GRAPH") != attribute.HasField("g"):
                raise GraphError(f"attribute {name} must hold a value of type {kinds[0]}")


CONVERTERS: dict[str, dict[int, Converter]] = {}
"""By operator, and then by the first opset that each is for."""


def converts(*op_types: str, since: int = 1) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        for op_type in op_types:
            converter = Converter(function, inspect.signature(function))
            CONVERTERS.setdefault(op_type, {})[since] = converter
        return function

    return register


def find_converter(op_type: str, opset: int) -> Converter | None:
    versions = CONVERTERS.get(op_type, {})
    return versions.get(max((since for since in versions if since <= opset), default=0))


def known_value(holder: Holder) -> Array | None:
    """That of a constant, unless a call may replace it."""
    attributes = holder.node.attributes
    is_constant = holder.node.type == "Const" and DEFAULT_OF not in attributes
    return attributes["value"].numpy() if is_constant and "value" in attributes else None


def known_rank(holder: Holder) -> int | None:
    """That of a constant or a declared input, also if it has been cast or quantised since.

    Inference would find more, but computes constants and may only guess a rank.
    """
    node = holder.node
    while node.type in _KEEP_THE_RANK and (source := node.inputs[0].source):
        node = source.node
    shape = node.outputs[0].description.declared_shape if node.type in ("Const", "Data") else None
    return None if shape is None else len(shape)

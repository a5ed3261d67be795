"""`@converts`: how a TensorFlow operator is built from ours.

A converter's positional parameters are the node's inputs and its keyword-only ones the attributes,
so an attribute that it does not know is refused, never ignored. One that names `site` gets that.
The inputs' annotations say which kinds of value they take.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

from ge.error import GraphError, UnsupportedError
from ge.es import GraphBuilder
from ge.frontends.tensorflow.functions import Function
from ge.frontends.tensorflow.values import Access, Gates, Value, describe

Ints: TypeAlias = Sequence[int]
Converted: TypeAlias = Value | Sequence[Value]
Conversion = TypeVar("Conversion", bound=Callable[..., Converted])


class Site(Protocol):
    """The graph that a node is being converted into."""

    @property
    def builder(self) -> GraphBuilder: ...

    @property
    def input_gates(self) -> Sequence[Gates]:
        """What each input of the node is behind."""

    @property
    def closed_gates(self) -> Gates:
        """What the node itself is behind, also by control edges and by the calls around it."""

    @property
    def accesses(self) -> list[Access]:
        """Those to TensorArrays that this graph has made so far."""

    def call(self, function: Function, arguments: Sequence[Value]) -> list[Value]:
        """Convert a function in place."""

    def subgraph(self, name: str) -> Site: ...


@dataclass(frozen=True)
class Converter:
    function: Callable[..., Converted]
    signature: inspect.Signature
    outputs: list[str]  # TensorFlow's names for them, if it has more than one
    hints: list[str]  # attributes that cannot change a result

    def takes(self, attribute: str) -> bool:
        parameter = self.signature.parameters.get(attribute)
        return bool(parameter and parameter.kind is parameter.KEYWORD_ONLY and attribute != "site")

    def __call__(
        self, inputs: Sequence[Value], attributes: Mapping[str, Any], site: Site
    ) -> list[Value]:
        if "site" in self.signature.parameters:
            attributes = {**attributes, "site": site}
        self.signature.bind(*inputs, **attributes)  # its error does not name our function
        slots = [x for x in self.signature.parameters.values() if x.kind is not x.KEYWORD_ONLY]
        for position, value in enumerate(inputs):
            if not isinstance(value, slots[min(position, len(slots) - 1)].annotation):
                raise UnsupportedError(f"input {position} cannot be {describe(value)}")
        for name, value in attributes.items():
            kind = self.signature.parameters[name].annotation
            if name != "site" and isinstance(kind, type) and not isinstance(value, kind):
                raise GraphError(f"attribute {name} must be of type {kind.__name__}")
        results = self.function(*inputs, **attributes)
        return list(results) if isinstance(results, Sequence) else [results]


CONVERTERS: dict[str, Converter] = {}


def converts(
    *op_types: str, outputs: str = "", hints: str = ""
) -> Callable[[Conversion], Conversion]:
    def register(function: Conversion) -> Conversion:
        signature = inspect.signature(function, eval_str=True)
        converter = Converter(function, signature, outputs.split(), hints.split())
        CONVERTERS.update(dict.fromkeys(op_types, converter))
        return function

    return register


def refuse(**attributes: object) -> None:
    """For attributes of which only the false or empty default is implemented."""
    for name, value in attributes.items():
        if value:
            raise UnsupportedError(f"attribute {name}={value} is not supported")

"""`@converts`: how an ONNX operator is built from ours.

A converter's positional parameters are the node's inputs and its keyword-only ones the attributes,
so an attribute that it does not know is refused, never ignored. One that names `site` gets that.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from ge.es import GraphBuilder, TensorHolder

Holder: TypeAlias = TensorHolder
Ints: TypeAlias = Sequence[int]
Converted: TypeAlias = Holder | Sequence[Holder | None]
Function = TypeVar("Function", bound=Callable[..., Converted])


@dataclass(frozen=True)
class Site:
    """The node that is being converted."""

    builder: GraphBuilder
    op_type: str
    opset: int
    output_count: int
    captured: Sequence[Holder]  # what its subgraphs read from outside, as their last inputs


@dataclass(frozen=True)
class Converter:
    function: Callable[..., Converted]
    signature: inspect.Signature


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

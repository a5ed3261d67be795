"""`@converts`: how an operator of an FX graph is built from ours.

A converter takes the `Site`, and then the arguments in the order of the operator's schema, less
those that only say what the result is to be, such as `dtype`. Its results are cast to the types
that PyTorch traced, so it need not do that.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import torch
from torch._ops import OpOverload
from torch.fx import Node

from ge._base.types import NARROW_FLOATS, DType, working_type
from ge.error import UnsupportedError
from ge.es import GraphBuilder
from ge.es import all as ops
from ge.frontends.torch.holders import Holder, Scalar, Sizes, constant, vector
from ge.frontends.torch.nodes import REPLAYS, unwrapped
from ge.frontends.torch.tensors import type_of

Converter: TypeAlias = Callable[..., Holder | Sequence[Holder | None]]
Function = TypeVar("Function", bound=Converter)


@dataclass(frozen=True)
class Site:
    """The node that is being converted."""

    builder: GraphBuilder
    node: Node
    read: Callable[[Node], Any]  # what an earlier node became
    has_procedures: bool  # whether the device runs what no formula expresses, such as a scan

    @property
    def name(self) -> str:
        """The operator's, without its namespace and overload."""
        return str(getattr(self.node.target, "__name__", "")).partition(".")[0]

    @property
    def results(self) -> Sequence[Any]:
        """The results as PyTorch traced them."""
        value = self.node.meta.get("val")
        return value if isinstance(value, list | tuple) else [value]

    @property
    def dtype(self) -> DType:
        return type_of(self.results[0])

    def need_procedures(self) -> None:
        if not self.has_procedures:
            raise UnsupportedError("this device runs no sorts, scans or scatters")

    def constant(self, value: Scalar, dtype: DType | None = None) -> Holder:
        return constant(self.builder, value, self.dtype if dtype is None else dtype)

    def full(self, sizes: Sizes, value: Scalar, dtype: DType | None = None) -> Holder:
        return ops.Fill(vector(sizes), self.constant(value, dtype))

    def operands(self, *values: Scalar) -> list[Holder]:
        """In the result's type. As in PyTorch, a number is not rounded to a 16-bit float."""
        dtype = self.dtype
        if dtype in NARROW_FLOATS and not all(isinstance(x, Holder) and x.shape for x in values):
            dtype = working_type(dtype)
        return [self.constant(value, dtype) for value in values]


CONVERTERS: dict[object, Converter] = {}
"""By name, as "aten.add" for all overloads or "aten.max.dim" for one, or by Python function."""


def converts(*operators: object) -> Callable[[Function], Function]:
    """A name is ATen's, unless it starts with "prims."."""

    def register(function: Function) -> Function:
        for each in operators:
            is_aten = isinstance(each, str) and not each.startswith("prims.")
            CONVERTERS[f"aten.{each}" if is_aten else each] = function
        return function

    return register


def find_converter(target: object) -> Converter | None:
    if not isinstance(target, OpOverload):
        return CONVERTERS.get(target)
    if target._schema.is_mutable:
        return None
    return CONVERTERS.get(str(target)) or CONVERTERS.get(str(target.overloadpacket))


def operator_name(node: Node) -> str:
    target = unwrapped(node)[0] if node.target in REPLAYS else node.target
    is_named = isinstance(target, str | OpOverload | torch._ops.OpOverloadPacket)
    return str(target) if is_named else str(getattr(target, "__name__", target))

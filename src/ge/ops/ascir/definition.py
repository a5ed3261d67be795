"""`@kernel_operator`: a function's parameters are an operator's ports and attributes."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ge._base.symbolic import Expression, Size
from ge._base.types import DType
from ge._compiler.loops.program import require
from ge.error import DataTypeError, GraphError
from ge.ops.ascir.kernels import Declared, KernelNode
from ge.ops.ascir.sizes import Sizes
from ge.ops.ascir.views import View, completed


@dataclass(frozen=True)
class Site:
    """The node that is being lowered."""

    node: KernelNode
    extents: Mapping[str, Size]  # of the graph's axes, in the kernel's own variables
    sizes: Sizes

    @property
    def declared(self) -> Declared:
        return self.node.results[0]

    def view(self, usual: Mapping[str, Size] | None = None, port: int = 0) -> View:
        """A result's view. Undeclared parts come from `usual`, or else from the graph's axes."""
        dtype, axes, *numbers = self.node.results[port]
        repeats, strides = (sizes and tuple(map(self.sizes, sizes)) for sizes in numbers)
        if axes is None:
            axes = tuple(self.extents if usual is None else usual)
        # Resolve only the extents in use, since resolving may oblige the caller to give a size.
        needed = [axis for axis in axes if repeats is None and axis not in (usual or ())]
        extents = {x: self.sizes(n) if x in needed else n for x, n in self.extents.items()}
        view = completed(Declared(dtype, axes, repeats, strides), extents, usual or {})
        for axis, size in zip(view.axes, view.repeats, strict=True):
            require(size, f"its size along {axis} is {{}}", size)
        return view

    def result_type(self, *allowed: DType, port: int = 0) -> DType:
        """The declared type, which must be one of these, or else the first of them."""
        if (dtype := self.node.results[port].dtype) is None:
            return allowed[0]
        if dtype not in allowed:
            error = DataTypeError(f"its result is {allowed[0]}, but is declared as {dtype}")
            error.add_note("hint: only a Cast converts")
            raise error
        return dtype


@dataclass(frozen=True)
class KernelOperator:
    lower: Callable[..., Any]  # takes a site, an operand for each port, and the attributes
    ports: tuple[str, ...]
    attributes: Mapping[str, inspect.Parameter]
    takes_list: bool = False
    gives_list: bool = False
    reads_memory: bool = False  # its operands may be buffers

    def checked(self, name: str, value: object) -> Any:
        """An attribute's value as it is stored, or a TypeError."""
        kind = self.attributes[name].annotation
        value = value.item() if isinstance(value, np.generic) else value
        is_number = isinstance(value, int | float)
        match kind:
            case "int" | "Size" if type(value) is int:
                return value
            case "Size" if isinstance(value, Expression):
                return value
            case "bool" if is_number and value in (0, 1):
                return bool(value)
            case "float" if isinstance(value, int | float) and abs(value) < math.inf:
                return float(value)
            case "str" if is_number or isinstance(value, str):
                return str(int(value) if isinstance(value, bool) else value)
        raise TypeError(f"attribute {name} must be {_KINDS[kind]}, not {value!r:.40}")

    def arguments(self, given: Mapping[str, object]) -> dict[str, Any]:
        for name in given.keys() - self.attributes.keys():
            raise GraphError(f"it has no attribute {name}")
        for name, parameter in self.attributes.items():
            if name not in given and parameter.default is parameter.empty:
                raise GraphError(f"attribute {name} is missing")
        try:
            return {name: self.checked(name, value) for name, value in given.items()}
        except TypeError as problem:
            raise GraphError(str(problem)) from None


_KINDS = {
    "int": "an integer",
    "Size": "an integer or an expression of sizes",
    "bool": "a bool, 0 or 1",
    "float": "a finite number",
    "str": "a number or its text",
}

OPERATORS: dict[str, KernelOperator] = {}

Lowering = TypeVar("Lowering", bound=Callable[..., Any])


def attributes_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters
    return {name: each for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}


def kernel_operator(*aliases: str, reads_memory: bool = False) -> Callable[[Lowering], Lowering]:
    """Define the operator named like the function, whose first parameter is its `Site`."""

    def define(function: Lowering) -> Lowering:
        signature, attributes = inspect.signature(function), attributes_of(function)
        _, *ports = (each for name, each in signature.parameters.items() if name not in attributes)
        definition = KernelOperator(
            function,
            tuple(port.name for port in ports),
            attributes,
            any(port.annotation.startswith("list") for port in ports),
            signature.return_annotation.startswith("list"),
            reads_memory,
        )
        OPERATORS.update(dict.fromkeys([function.__name__, *aliases], definition))
        return function

    return define

"""`@operator`: one typed function is an operator's prototype, shape rule and lowering.

Positional parameters are inputs: `X | None` is optional and `list[X]` dynamic. Keyword-only
parameters are attributes. Inputs annotated `Same`, `Number`, `Float`, `Bits` or `Bool` are promoted
to one type before the body runs, and a result so annotated has that type too. A plain `Tensor`
is passed as it is. Parameters annotated `Subgraph` follow the inputs.
"""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Protocol, TypeAlias, TypeVar

from ge import graph
from ge.error import UnsupportedError
from ge.loops import types
from ge.loops.tensor import Tensor
from ge.loops.types import DType
from ge.ops.prototype import Arity, Attribute, Prototype, Slot


@dataclass(frozen=True)
class TypeRule:
    """The types that an operator computes in. Any other becomes `fallback`, or is refused."""

    description: str
    allowed: frozenset[DType]
    fallback: DType | None = None


@dataclass(frozen=True)
class Counts:
    """Marks an attribute that repeats the length of the dynamic port `port`."""

    port: str


Same: TypeAlias = Annotated[Tensor, TypeRule("any type", types.SUPPORTED)]
Number: TypeAlias = Annotated[Tensor, TypeRule("numbers", types.NUMBERS)]
Float: TypeAlias = Annotated[Tensor, TypeRule("floats", types.FLOATS, types.FLOAT32)]
Bits: TypeAlias = Annotated[Tensor, TypeRule("integers", types.INTEGERS | {types.BOOL})]
Bool: TypeAlias = Annotated[Tensor, TypeRule("booleans", frozenset({types.BOOL}), types.BOOL)]
Ints: TypeAlias = Sequence[int]
InputCount: TypeAlias = Annotated[int, Counts("x")]
OutputCount: TypeAlias = Annotated[int, Counts("y")]


class Subgraph(Protocol):
    """Calling it lowers the graph, with these tensors as its inputs."""

    input_count: int

    def __call__(self, *inputs: Tensor) -> list[Tensor]: ...


class Effect(Enum):
    ASSIGNS = "its result becomes the value of the variable that its first input refers to"
    DRAWS = "it advances the state of the random numbers"


@dataclass(frozen=True)
class Definition:
    prototype: Prototype
    lower: Callable[..., Any] | None = None  # without one it can be built but not compiled
    rule: TypeRule | None = None
    promoted: frozenset[str] = frozenset()  # the inputs that `rule` governs
    keeps_type: bool = False
    effect: Effect | None = None


DEFINITIONS: dict[str, Definition] = {}

Lowering = TypeVar("Lowering", bound=Callable[..., Any])


def operator(
    outputs: str = "y", ours: bool = False, effect: Effect | None = None, compiles: bool = True
) -> Callable[[Lowering], Lowering]:
    """Define the operator named like the function. `outputs` lists names, `*name` if dynamic.

    Without `compiles` the function is only a prototype.
    """

    def define(function: Lowering) -> Lowering:
        hints = typing.get_type_hints(function, include_extras=True)
        inputs, attributes, subgraphs, rules = [], [], [], {}
        for parameter in inspect.signature(function).parameters.values():
            # A trailing underscore lets a port be called `else`.
            name, hint = parameter.name.removesuffix("_"), hints[parameter.name]
            if parameter.kind is parameter.KEYWORD_ONLY:
                attributes.append(_attribute(name, hint, parameter.default))
                continue
            if hint in (Subgraph, list[Subgraph]):
                subgraphs.append(Slot(name, Arity.REQUIRED if hint is Subgraph else Arity.DYNAMIC))
                continue
            arity, rule = _port(hint)
            inputs.append(Slot(name, arity))
            if rule:
                rules[name] = rule
        (rule,) = set(rules.values()) if rules else (None,)
        documentation = inspect.getdoc(function) or ""
        prototype = Prototype(
            function.__name__,
            documentation,
            tuple(inputs),
            slots(outputs),
            tuple(attributes),
            tuple(subgraphs),
            ours,
        )
        keeps_type = _port(hints["return"])[1] is not None
        lower = function if compiles else None
        register(Definition(prototype, lower, rule, frozenset(rules), keeps_type, effect))
        return function

    return define


def expect_one_of(name: str, value: object, known: Collection[object]) -> None:
    """Refuse a value of the attribute `name` that is not implemented."""
    if value not in known:
        raise UnsupportedError(f"{name} {value!r} is not one of {', '.join(map(repr, known))}")


def register(definition: Definition) -> None:
    if DEFINITIONS.setdefault(definition.prototype.name, definition) is not definition:
        raise ValueError(f"operator {definition.prototype.name} is already defined")


def slots(names: str) -> tuple[Slot, ...]:
    return tuple(
        Slot(name.lstrip("*"), Arity.DYNAMIC if name.startswith("*") else Arity.REQUIRED)
        for name in names.split()
    )


def _port(hint: Any) -> tuple[Arity, TypeRule | None]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return Arity.REQUIRED, arguments[1]
    if origin is None:
        return Arity.REQUIRED, None
    return Arity.OPTIONAL if NoneType in arguments else Arity.DYNAMIC, _port(arguments[0])[1]


_KINDS = {
    int: "Int",
    float: "Float",
    bool: "Bool",
    str: "String",
    graph.DataType: "Type",
    graph.Tensor: "Tensor",
}


def _kind(hint: Any) -> str:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (Annotated, UnionType):
        return _kind(arguments[0])
    return "List" + _kind(arguments[0]) if origin is Sequence else _KINDS[hint]


def _attribute(name: str, hint: Any, default: Any) -> Attribute:
    required = default is inspect.Parameter.empty
    counts = hint.__metadata__[0].port if typing.get_origin(hint) is Annotated else None
    return Attribute(name, _kind(hint), required, None if required else default, counts)

"""`@operator`: one typed function is an operator's prototype, shape rule and lowering.

Positional parameters are inputs: `X | None` is optional and `list[X]` dynamic. Keyword-only
parameters are attributes. Inputs annotated `Same`, `Number`, `Float`, `Bits` or `Bool` are promoted
to one type before the body runs, and a result so annotated has that type too. A plain `Tensor`
is passed as it is. Parameters annotated `Subgraph` follow the inputs. An attribute annotated
`Extra[...]` is one that GE's parsers leave on a node, though the prototype lacks it.
"""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Protocol, TypeAlias, TypeVar

from ge import graph
from ge._base import types
from ge._compiler.loops.tensor import Tensor
from ge.error import UnsupportedError
from ge.graph.prototype import ATTRIBUTE_KINDS, Arity, Attribute, Prototype, Slot
from ge.graph.registry import Definition, Effect, TypeRule, register
from ge.ops.core.building import also_building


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

_EXTRA = "outside the prototype"
_Kind = TypeVar("_Kind")
Extra: TypeAlias = Annotated[_Kind, _EXTRA]


class Subgraph(Protocol):
    """Calling it lowers the graph, with these tensors as its inputs."""

    input_count: int

    def __call__(self, *inputs: Tensor) -> list[Tensor]: ...


class NeedsNode:
    """A lowering that takes its node before its inputs."""


Lowering = TypeVar("Lowering", bound=Callable[..., Any])


def operator(
    outputs: str = "y",
    ours: bool = False,
    effect: Effect | None = None,
    compiles: bool = True,
    jumps: bool = False,
    may_be_empty: str = "",
) -> Callable[[Lowering], Lowering]:
    """Define the operator named like the function. `outputs` lists names, `*name` if dynamic.

    Without `compiles` the function is only a prototype. A user's function also becomes the
    operator's ES function: called on a builder's tensors, it adds a node.

    `jumps` marks a discontinuous operator, such as a comparison. 16-bit floats are computed in
    float32, so its operands are rounded first, to make it agree with their stored values.
    `may_be_empty` lists the dynamic inputs that need no tensor.
    """
    if not isinstance(outputs, str):
        raise TypeError("write @operator(), with its parentheses")

    def define(function: Lowering) -> Lowering:
        hints = typing.get_type_hints(function, include_extras=True)
        inputs, attributes, subgraphs, rules = [], [], [], {}
        for parameter in inspect.signature(function).parameters.values():
            # A trailing underscore lets a port be called `else`.
            name, hint = parameter.name.removesuffix("_"), annotation(function, parameter, hints)
            if parameter.kind is parameter.KEYWORD_ONLY:
                if not _is_extra(hint):
                    attributes.append(attribute_of(parameter.name, hint, parameter.default))
                continue
            if hint in (Subgraph, list[Subgraph]):
                subgraphs.append(Slot(name, Arity.REQUIRED if hint is Subgraph else Arity.DYNAMIC))
                continue
            arity, rule = _port(hint)
            if innermost(hint) is not Tensor:
                raise TypeError(f"input {name} must be a tensor: attributes follow a bare *")
            inputs.append(Slot(name, arity))
            if rule:
                rules[name] = rule
        if len(set(rules.values())) > 1:
            raise TypeError(f"{', '.join(rules)} get one type, so they need one annotation")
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
        keeps_type, rule = (
            _port(hints.get("return"))[1] is not None,
            next(iter(rules.values()), None),
        )
        lower, custom = function if compiles else None, not function.__module__.startswith("ge.")
        promoted, empty = frozenset(rules), frozenset(may_be_empty.split())
        register(
            Definition(prototype, lower, rule, promoted, keeps_type, effect, custom, jumps, empty)
        )
        return typing.cast(Lowering, also_building(function, prototype)) if custom else function

    return define


def _is_extra(hint: Any) -> bool:
    return _EXTRA in getattr(hint, "__metadata__", ())


@cache
def extras_of(function: Callable[..., Any]) -> list[Attribute]:
    hints = typing.get_type_hints(function, include_extras=True)
    return [
        attribute_of(name, typing.get_args(hints[name])[0], parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
        if _is_extra(hints.get(name))
    ]


def annotation(
    function: Callable[..., Any], parameter: inspect.Parameter, hints: Mapping[str, Any]
) -> Any:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise TypeError(f"{function.__name__} cannot take {parameter}: use a list")
    if parameter.name not in hints:
        raise TypeError(f"{parameter.name} of {function.__name__} needs an annotation")
    return hints[parameter.name]


def innermost(hint: Any) -> Any:
    """The type inside any nesting of `Optional`, `list` and `Annotated`."""
    arguments = [each for each in typing.get_args(hint) if each is not NoneType]
    return innermost(arguments[0]) if arguments else hint


def expect_one_of(name: str, value: object, known: Collection[object]) -> None:
    """Refuse a value of the attribute `name` that is not implemented."""
    if value not in known:
        raise UnsupportedError(f"{name} {value!r} is not one of {', '.join(map(repr, known))}")


def refuse_inputs(**inputs: Tensor | None) -> None:
    """Refuse the optional inputs that are not implemented."""
    for name, given in inputs.items():
        if given is not None:
            raise UnsupportedError(f"input {name} is not supported")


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
    if origin in (Annotated, UnionType, typing.Union):
        return _kind(arguments[0])
    return "List" + _kind(arguments[0]) if origin in (Sequence, list) else _KINDS.get(hint, "?")


def attribute_of(name: str, hint: Any, default: Any) -> Attribute:
    if _kind(hint) not in ATTRIBUTE_KINDS:
        raise TypeError(
            f"attribute {name} must be an int, a float, a bool, a str, a DataType, a list of one "
            f"of those, a list of lists of int, or a ge.graph.Tensor, not {hint}"
        )
    required = default is inspect.Parameter.empty
    counts = hint.__metadata__[0].port if typing.get_origin(hint) is Annotated else None
    return Attribute(name, _kind(hint), required, None if required else default, counts)

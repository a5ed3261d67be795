"""The table of operators by name. `ge.ops` fills it, and so do plug-ins."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any

from ge._base.discovery import load_built_in_operators, load_operators
from ge.graph.names import INPUT_TYPES, OUTPUT_TYPE
from ge.graph.prototype import Prototype

if TYPE_CHECKING:
    from ge._base.types import DType


@dataclass(frozen=True)
class TypeRule:
    """The types that an operator computes in. Any other becomes `fallback`, or is refused."""

    description: str
    allowed: frozenset[DType]
    fallback: DType | None = None


class Effect(Enum):
    ASSIGNS = "a result becomes the value of the variable at the input of the same name"
    DRAWS = "it advances the state of the random numbers"
    COMMUNICATES = "something outside the model sees it run"
    CHECKS = "it may end the run with an error"


@dataclass(frozen=True)
class Definition:
    prototype: Prototype
    # None if it can be built but not compiled
    lower: Callable[..., Any] | None = None
    rule: TypeRule | None = None
    promoted: frozenset[str] = frozenset()  # the inputs that `rule` governs
    keeps_type: bool = False
    effect: Effect | None = None
    is_custom: bool = False  # a user's, which may be replaced
    jumps: bool = False
    may_be_empty: frozenset[str] = frozenset()  # dynamic inputs


DEFINITIONS: dict[str, Definition] = {}
BUILDER_TYPES = (*INPUT_TYPES, OUTPUT_TYPE, "Variable")
"""The node types that the builder makes itself, which need no definition."""


def register(definition: Definition) -> None:
    """Add an operator. A user's may be redefined, since a notebook's cell may run twice."""
    name = definition.prototype.name
    is_reserved = definition.is_custom and name in BUILDER_TYPES
    if is_reserved or (name in DEFINITIONS and not DEFINITIONS[name].is_custom):
        raise ValueError(f"operator {name} is already defined")
    DEFINITIONS[name] = definition


def find_definition(op_type: str) -> Definition | None:
    """Look up an operator, importing the built-in ones and then the plug-ins if it is missing."""
    for load in (load_built_in_operators, load_operators):
        if op_type not in DEFINITIONS and op_type not in BUILDER_TYPES:
            load()
    return DEFINITIONS.get(op_type)

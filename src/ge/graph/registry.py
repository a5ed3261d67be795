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
    ASSIGNS = "its result becomes the value of the variable that its first input refers to"
    DRAWS = "it advances the state of the random numbers"
    COMMUNICATES = "something outside the model sees it run"
    CHECKS = "it may end the run with an error"


@dataclass(frozen=True)
class Definition:
    prototype: Prototype
    lower: Callable[..., Any] | None = None  # without one it can be built but not compiled
    rule: TypeRule | None = None
    promoted: frozenset[str] = frozenset()  # the inputs that `rule` governs
    keeps_type: bool = False
    effect: Effect | None = None
    is_custom: bool = False  # a user's, which may be replaced
    jumps: bool = False


DEFINITIONS: dict[str, Definition] = {}
BUILDER_TYPES = (*INPUT_TYPES, OUTPUT_TYPE, "Variable")
"""Those of the nodes that need no definition."""


def register(definition: Definition) -> None:
    """A notebook's cell may run twice, so a user's operator replaces an earlier one."""
    name = definition.prototype.name
    is_reserved = definition.is_custom and name in BUILDER_TYPES
    if is_reserved or (name in DEFINITIONS and not DEFINITIONS[name].is_custom):
        raise ValueError(f"operator {name} is already defined")
    DEFINITIONS[name] = definition


def find_definition(op_type: str) -> Definition | None:
    """One that is not known may be in a module that has not been imported yet."""
    for load in (load_built_in_operators, load_operators):
        if op_type not in DEFINITIONS and op_type not in BUILDER_TYPES:
            load()
    return DEFINITIONS.get(op_type)

"""What an operator looks like from outside: its ports, attributes and subgraphs."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from ge._base.arrays import array_of, is_array
from ge.graph.attributes import stored_attribute
from ge.graph.checks import expect, expect_integer, expect_list
from ge.graph.tensor import Tensor
from ge.graph.types import expect_data_type


class Arity(Enum):
    REQUIRED = "required"
    OPTIONAL = "optional"
    DYNAMIC = "dynamic"


@dataclass(frozen=True)
class Slot:
    """An input, an output or a subgraph."""

    name: str
    arity: Arity = Arity.REQUIRED
    types: str = field(default="", compare=False)  # as a REG_OP header spells them


@dataclass(frozen=True)
class Attribute:
    """An attribute's declaration. `kind` is GE's name for its type.

    `counts` names a dynamic port whose length the attribute holds. Such an attribute may be
    omitted.
    """

    name: str
    kind: str
    required: bool
    default: Any = None
    counts: str | None = None

    def checked(self, value: object) -> Any:
        """`value` as the attribute stores it, or a TypeError."""
        return stored_attribute(_checked(self.kind, value, self.name))


@dataclass(frozen=True)
class Prototype:
    name: str
    documentation: str
    inputs: tuple[Slot, ...]
    outputs: tuple[Slot, ...]
    attributes: tuple[Attribute, ...]
    subgraphs: tuple[Slot, ...] = ()
    ours: bool = False  # GE has no such operator


def _integer(value: object, name: str) -> int:
    # GE passes types in Int attributes too, such as Cast's dst_type.
    is_type = isinstance(value, np.dtype | type)
    return int(expect_data_type(value, name)) if is_type else expect_integer(value, name)


def _float(value: object, name: str) -> float:
    return float(value if isinstance(value, float | np.floating) else expect_integer(value, name))


_SCALAR_CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "Int": _integer,
    "Float": _float,
    "Bool": lambda value, name: (
        bool(value) if isinstance(value, np.bool_) else expect(value, bool, name)
    ),
    "String": lambda value, name: expect(
        os.fspath(value) if isinstance(value, os.PathLike) else value, str, name
    ),
    "Type": expect_data_type,
    "Tensor": lambda value, name: (
        Tensor(array_of(value).copy())
        if is_array(value) and not isinstance(value, Tensor | np.generic)
        else expect(value, Tensor, name)
    ),
}
ATTRIBUTE_KINDS = (
    *_SCALAR_CHECKS,
    *(f"List{kind}" for kind in _SCALAR_CHECKS if kind != "Tensor"),
    "ListListInt",
)


def _checked(kind: str, value: object, name: str) -> Any:
    if kind in _SCALAR_CHECKS:
        return _SCALAR_CHECKS[kind](value, name)
    item_kind = kind.removeprefix("List")
    return [_checked(item_kind, item, f"each item of {name}") for item in expect_list(value, name)]

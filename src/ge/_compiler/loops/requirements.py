"""Conditions on sizes that are checked when a model runs."""

from __future__ import annotations

from dataclasses import dataclass

from ge._base.symbolic import Shape, Size
from ge.error import GeError, ShapeError


@dataclass(frozen=True)
class Requirement:
    """`margin >= 0`, checked at run time. `message` has a `{}` for each of `values`."""

    margin: Size
    message: str
    values: Shape
    kind: type[GeError] = ShapeError


def escaped(text: str) -> str:
    """The template of a message that is just this text."""
    return text.replace("{", "{{").replace("}", "}}")

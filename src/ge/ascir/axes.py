"""Axes, and the expressions of size variables that give their extents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ge._base.symbolic import LARGEST_SIZE, Expression, Size, product, terms_of
from ge.graph.checks import expect, expect_integer


@dataclass(frozen=True, eq=False)
class Axis:
    """A loop. A graph's `create_axis` makes one."""

    name: str
    size: Size
    id: int = -1  # its position among the graph's axes

    def __repr__(self) -> str:
        return self.name


def SizeExpr(value: Size | Sequence[Size] = 1) -> Size:
    """A constant size, or the product of a list. Sizes combine with `+ - * // %`."""
    factors = value if isinstance(value, list | tuple) else [value]
    return product(expect_size(factor, "a size") for factor in factors)


def expect_size(value: object, name: str) -> Size:
    size = value if isinstance(value, Expression) else expect_integer(value, name)
    if any(abs(scale) > LARGEST_SIZE for _, scale in terms_of(size)):
        raise ValueError(f"{name} is {size}, which is beyond 2**48")
    return size


def expect_name(value: object, what: str) -> str:
    if not (name := expect(value, str, f"the name of {what}")).isidentifier():
        raise ValueError(f"the name of {what} must be an identifier, not {name!r}")
    return name

"""Types and helpers that the formulas of the math functions share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

from ge._base.types import FLOAT64, UINT32, UINT64, DType
from ge._compiler.loops.values import Value, literal

Formula: TypeAlias = Callable[..., Value]


class Detour(NamedTuple):
    """A slow path that replaces the usual formula for rare operands, and is not inlined."""

    is_needed: Formula
    formula: Formula


class Placeholder(Value):
    """Stands for an operand in the formula of a math function."""

    def __init__(self, position: int, dtype: DType) -> None:
        self._link(dtype)


@cache
def expansion(formula: Formula, dtype: DType, count: int) -> Value:
    return formula(*(Placeholder(position, dtype) for position in range(count)))


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = literal(coefficients[-1], x.dtype)
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def digits_and_exponent(x: Value) -> tuple[Value, Value]:
    """Integers m and e such that `abs(x)` is `m * 2**(e - 1075)`, as float64 stores it."""
    bits = abs(x).astype(FLOAT64).bitcast(UINT64)
    exponent = (bits >> 52).maximum(1)
    return bits - ((exponent - 1) << 52), exponent


def head_of(x: Value) -> Value:
    """The first 26 bits of a float64, or 12 of a float32. Its product with the rest is exact.

    An exact product gives the same result whether or not it is fused into an FMA.
    """
    bits, dropped = (UINT64, 27) if x.dtype == FLOAT64 else (UINT32, 12)
    return (x.bitcast(bits) >> dropped << dropped).bitcast(x.dtype)

"""Remainders, which are exact, and division that rounds down."""

from __future__ import annotations

import math

from ge._base.types import FLOAT64, INTEGERS, UINT64
from ge._compiler.loops.arithmetic import copysign, floor, remainder, round_to_even, where
from ge._compiler.loops.functions.formula import Detour, Formula, digits_and_exponent, head_of
from ge._compiler.loops.values import Value, literal


def _remainder(x: Value, y: Value) -> Value:
    if x.dtype in INTEGERS:
        return where(y.equal(0), 0, x - x / y * y)
    # A quotient below 2**24 has an exact product with each half of the divisor.
    size, step = abs(x).astype(FLOAT64), abs(y).astype(FLOAT64)
    quotient, head = round_to_even(size / step), head_of(step)
    rest = size - quotient * head - quotient * (step - head)
    rest = where(rest < 0, rest + step, rest).astype(x.dtype)
    return where(abs(x) < abs(y), x, copysign(rest, x))


def _has_long_quotient(x: Value, y: Value) -> Value:
    """Whether the quotient is too large for `_remainder`, or its product with `y` may overflow."""
    is_long = abs(x) > (abs(y) * 2.0**24).minimum(2.0**1020)
    return is_long & (abs(x) < math.inf) & (abs(y) > 0) & (abs(y) <= abs(x))


def _long_remainder(x: Value, y: Value) -> Value:
    """`digits * 2**gap` modulo the digits of `y`, with the power found by repeated squaring."""
    (digits, exponent), (modulus, unit) = digits_and_exponent(x), digits_and_exponent(y)

    def reduced(number: Value) -> Value:
        return number - number / modulus * modulus

    def times(a: Value, b: Value) -> Value:
        # The estimate is within 4 of the quotient, so the bits that overflow cancel.
        estimate = a.astype(FLOAT64) * b.astype(FLOAT64) / modulus.astype(FLOAT64)
        return reduced(a * b - (estimate.astype(UINT64) - 4) * modulus)

    gap, one = exponent - unit, literal(1, UINT64)
    power = reduced(one << ((gap >> 5) & 63))
    for _ in range(5):
        power = times(power, power)
    rest = times(times(power, one << (gap & 31)), digits).astype(FLOAT64)
    return copysign((rest * 2.0**-52 * (unit << 52).bitcast(FLOAT64)).astype(x.dtype), x)


def _rounded_up(rest: Value, y: Value) -> Value:
    """Whether the division that left `rest`, by rounding toward zero, rounded up."""
    return rest.not_equal(0) & ((rest < 0) ^ (y < 0))


def _floor_remainder(x: Value, y: Value) -> Value:
    rest = remainder(x, y)
    rest = where(_rounded_up(rest, y), rest + y, rest)
    return rest if x.dtype in INTEGERS else copysign(rest, y)


def _floor_divide(x: Value, y: Value) -> Value:
    rest = remainder(x, y)
    excess = _rounded_up(rest, y).astype(x.dtype)
    if x.dtype in INTEGERS:
        return x / y - excess
    # floor(x / y) is too large where the division itself rounds up to a whole number.
    nearly_whole = (x - rest) / y - excess
    whole = floor(nearly_whole)
    whole = where(nearly_whole - whole > 0.5, whole + 1, whole)
    return where(y.equal(0), x / y, copysign(whole, x / y))


EXPANSIONS: dict[str, Formula] = {
    "remainder": _remainder,
    "floor_remainder": _floor_remainder,
    "floor_divide": _floor_divide,
}
DETOURS = {"remainder": Detour(_has_long_quotient, _long_remainder)}

"""Powers, and the length of a vector."""

from __future__ import annotations

import math

from ge._base.types import FLOAT64, INTEGERS, UINT64
from ge._compiler.loops.arithmetic import copysign, exp, floor, log, sqrt, where
from ge._compiler.loops.functions.exponential import (
    LOG_2_PARTS,
    exp_of_sum,
    exponent_and_fraction,
    with_edges_of_log,
)
from ge._compiler.loops.functions.formula import Formula, head_of, polynomial
from ge._compiler.loops.values import Value, literal

_ATANH_SERIES = tuple(1 / n for n in range(5, 27, 2))  # atanh(s) = s + s**3/3 + s**5 * p(s*s)
_BEYOND_EXP = 760.0  # exp of it is infinite, and of its negative 0


def _long_log(x: Value) -> tuple[Value, Value]:
    """The logarithm of a positive float64 to 64 bits, as a head of 26 and the rest."""
    n, f = exponent_and_fraction(x)
    # log(1 + f) is 2 * atanh(s), and s has a head of 17 bits, whose cube is exact.
    inverse = 1 / (f + 2)
    s = ((f * inverse).bitcast(UINT64) >> 36 << 36).bitcast(FLOAT64)
    excess = ((f - s * 2 - s * head_of(f)) - s * (f - head_of(f))) * inverse
    step = excess / (1 - s * (s + excess))  # atanh(s + excess) is atanh(s) + atanh(step)
    cube = s * s * s
    third = head_of(cube * (1 / 3))
    small = cube * (s * s) * polynomial(s * s, _ATANH_SERIES)
    small = (small + (cube - third * 3 + step * step * step) * (1 / 3)) + step
    large, rest = n * LOG_2_PARTS[0], n * LOG_2_PARTS[1] + small * 2
    head = head_of(large + (s + third) * 2 + rest)
    return head, ((large - head) + s * 2) + third * 2 + rest


def _long_power(size: Value, exponent: Value) -> Value:
    head, tail = _long_log(size)
    rough = exponent * with_edges_of_log(size, head)
    is_finite, first = abs(rough) < _BEYOND_EXP, head_of(exponent)
    return exp_of_sum(
        where(is_finite, first * head, rough.maximum(-_BEYOND_EXP).minimum(_BEYOND_EXP)),
        where(is_finite, (exponent - first) * head + exponent * tail, 0),
    )


def _power(base: Value, exponent: Value) -> Value:
    if base.dtype in INTEGERS:
        return _integer_power(base, exponent)
    # exp multiplies the logarithm's error by its argument, so the type's own bits are not enough.
    size = abs(base)
    if base.dtype == FLOAT64:
        result = _long_power(size, exponent)
    else:
        result = exp(exponent.astype(FLOAT64) * log(size.astype(FLOAT64))).astype(base.dtype)
    result = where(exponent.equal(0) | (size.equal(1) & exponent.equal(exponent)), 1, result)
    whole = floor(exponent).equal(exponent)
    odd = whole & floor(exponent * 0.5).not_equal(exponent * 0.5)
    undefined = (base < 0) & (size < math.inf) & ~whole
    signed = where(odd, copysign(result, base), result)
    return where(base.equal(1), 1, where(undefined, math.nan, signed))


def _integer_power(base: Value, exponent: Value) -> Value:
    result, square = literal(1, base.dtype), base
    for bit in range(8 * base.dtype.itemsize):
        result = where(((exponent >> bit) & 1).not_equal(0), result * square, result)
        square = square * square
    return where((exponent < 0) & abs(base).not_equal(1), 0, result)


def _hypot(x: Value, y: Value) -> Value:
    """Operands whose squares would overflow or vanish are scaled by a power of two."""
    limit, longer = 2.0 ** (400 if x.dtype == FLOAT64 else 50), abs(x).maximum(abs(y))

    def factor(if_long: float) -> Value:
        otherwise = where(longer < 1 / limit, 1 / if_long, literal(1, x.dtype))
        return where(longer > limit, if_long, otherwise)

    first, second = x * factor(limit**-2), y * factor(limit**-2)
    length = sqrt(first * first + second * second) * factor(limit**2)
    return where(abs(x).equal(math.inf) | abs(y).equal(math.inf), math.inf, length)


EXPANSIONS: dict[str, Formula] = {"power": _power, "hypot": _hypot}

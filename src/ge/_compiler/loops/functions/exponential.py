"""The exponentials and logarithms, and what is built on them: erf and the hyperbolic functions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ge._base.types import FLOAT32, FLOAT64, INT32, INT64, DType, working_type
from ge._compiler.loops.arithmetic import copysign, round_to_even, sqrt, where
from ge._compiler.loops.functions.formula import Formula, head_of, polynomial
from ge._compiler.loops.values import Value, literal


class Precision(NamedTuple):
    bits: DType  # the integer type of the same width
    mantissa: int
    log_2: tuple[float, float]  # a head whose small multiples are exact, and the rest
    exp_range: tuple[float, float]  # below it exp is 0, above it infinite
    erf_limit: float  # beyond it erf is 1
    exponential: Sequence[float]  # exp(r) = 1 + r + r*r * p(r)
    logarithm: Sequence[float]  # log((1 + s) / (1 - s)) = 2*s + s**3 * p(s*s)
    error_function: Sequence[float]  # erf(x) = -expm1(x * p(x))


# fmt: off
_PRECISIONS = {
    FLOAT32: Precision(
        INT32, 23, (0.693359375, -2.12194440e-4), (-103.98, 89.0), 4.0,
        (0.500000001, 0.166665769, 0.0416664647, 0.00836319738, 0.00139336762),
        (0.666667784, 0.399773463, 0.298760949),
        (-1.12837917, -0.636619442, -0.102777153, 0.0191502313, 0.000166063527, -0.00167302832,
         0.000636269951, -0.00011863972, 9.37154726e-6),
    ),
    FLOAT64: Precision(
        INT64, 52, (0.6931471803691238, 1.9082149292705877e-10), (-745.14, 710.0), 6.0,
        (0.5, 0.16666666666666671, 0.041666666666666677, 0.0083333333333261193,
         0.0013888888888879053, 0.00019841269874875661, 2.4801587336499026e-5,
         2.7557255330683726e-6, 2.7557263218491368e-7, 2.5105245845597673e-8,
         2.0918160101597147e-9),
        (0.66666666666667363, 0.39999999999405074, 0.2857142874413889, 0.22222198419192386,
         0.18183571384197318, 0.15313888042339555, 0.1479743510950102),
        (-1.1283791670955122, -0.63661977236771426, -0.10277260329445949, 0.019128446843122176,
         0.00020919657570723114, -0.0016962196724105757, 0.0005901878726696461,
         -2.6084243305027541e-5, -6.3994803266756688e-5, 2.881782205199667e-5,
         -2.1338618210098132e-6, -4.2364553810786306e-6, 2.9633339309411623e-6,
         -1.18719538289563e-6, 3.3838851767545828e-7, -7.2013475506145301e-8,
         1.1462784780816511e-8, -1.3307688755568728e-9, 1.0661334052818832e-10,
         -5.2704405802340488e-12, 1.2108565585381477e-13),
    ),
}
_SMALL_TANH = (-0.33331242, 0.131094858)  # tanh(r) = r + r**3 * p(r*r)
# fmt: on
LOG_2_PARTS = _PRECISIONS[FLOAT64].log_2
_LOG_2 = Fraction("0.693147180559945309417232121458176568")
_LOG_10 = Fraction("2.302585092994045684017991454684364208")


def _precision(x: Value) -> Precision:
    return _PRECISIONS[working_type(x.dtype)]


def _shifter(x: Value) -> float:
    """A constant whose addition rounds to an integer n, with 2**n's exponent in the low bits."""
    return 1.5 * 2.0 ** _precision(x).mantissa + np.finfo(working_type(x.dtype)).maxexp - 1


def _power_of_two(shifted: Value) -> Value:
    """2**n, from `n + _shifter`, for an n in the normal range."""
    precision = _precision(shifted)
    return (shifted.bitcast(precision.bits) << precision.mantissa).bitcast(shifted.dtype)


def _reduced(x: Value) -> tuple[Value, Value]:
    """`n + _shifter` and r, such that exp(x) is 2**n * exp(r)."""
    head, rest = _precision(x).log_2
    shifted = x * (1 / math.log(2)) + _shifter(x)
    n = shifted - _shifter(x)
    return shifted, n * -rest + (n * -head + x)


def exp_of_sum(head: Value, tail: Value) -> Value:
    """exp(head + tail) without rounding the sum, which may be up to twice the largest logarithm."""
    shifted = (head + tail) * (1 / math.log(2)) + _shifter(head)
    n, (large, small) = shifted - _shifter(head), _precision(head).log_2
    r = (n * -large + head) + (n * -small + tail)
    return Value.apply("scale", polynomial(r, (1, 1, *_precision(head).exponential)), n)


def _exp2(x: Value) -> Value:
    lowest, highest = (end / math.log(2) for end in _precision(x).exp_range)
    vanishes = x < lowest
    x = where(vanishes, 0, x.minimum(highest))
    n = round_to_even(x)
    small = polynomial((x - n) * math.log(2), (1, 1, *_precision(x).exponential))
    return where(vanishes, 0, Value.apply("scale", small, n))


def _scaled_exp(x: Value, halvings: int = 0) -> Value:
    shifted, r = _reduced(x)
    small = polynomial(r, (1, 1, *_precision(x).exponential))
    return Value.apply("scale", small, shifted - (_shifter(x) + halvings))


def _exp(x: Value) -> Value:
    lowest, highest = _precision(x).exp_range
    # Computing an underflow takes some CPUs a hundred cycles, and masked softmax is full of them.
    vanishes = x < lowest
    return where(vanishes, 0, _scaled_exp(where(vanishes, 0, x.minimum(highest))))


def _moderate_expm1(x: Value) -> Value:
    """exp(x) - 1 for an x of at most about 80 in size."""
    shifted, r = _reduced(x)
    scale = _power_of_two(shifted)
    return scale * (r * r * polynomial(r, _precision(x).exponential) + r) + (scale - 1)


def _expm1(x: Value) -> Value:
    moderate = copysign(_moderate_expm1(x.maximum(-40).minimum(40)), x)
    return where(x > 40, _exp(x), moderate)


def _scale(x: Value, n: Value) -> Value:
    """x * 2**n in two steps, since 2**n may overflow or underflow where the product does not."""
    half = n * 0.5 + _shifter(x)
    other_half = n - (half - _shifter(x)) + _shifter(x)
    return x * _power_of_two(half) * _power_of_two(other_half)


def exponent_and_fraction(x: Value) -> tuple[Value, Value]:
    """n and f, such that x is 2**n * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2)."""
    precision = _precision(x)
    subnormal = x < float(np.finfo(working_type(x.dtype)).smallest_normal)
    bits = where(subnormal, x * 2.0**precision.mantissa, x).bitcast(precision.bits)
    whole = (bits - literal(math.sqrt(0.5), x.dtype).bitcast(precision.bits)) >> precision.mantissa
    f = (bits - (whole << precision.mantissa)).bitcast(x.dtype) - 1
    n = whole.astype(INT32).astype(x.dtype)
    return where(subnormal, n - precision.mantissa, n), f


def _log_correction(f: Value) -> Value:
    """log(1 + f) - f."""
    s = f / (f + 2)
    return s * (s * s * polynomial(s * s, _precision(f).logarithm) - f)


def with_edges_of_log(x: Value, result: Value) -> Value:
    special = where(x.equal(0), -math.inf, where(x < 0, math.nan, x))
    return where((x > 0) & (x < math.inf), result, special)


def _log(x: Value) -> Value:
    (n, f), (head, rest) = exponent_and_fraction(x), _precision(x).log_2
    return with_edges_of_log(x, n * head + (f + (n * rest + _log_correction(f))))


def _in_halves(number: Fraction, dtype: DType) -> tuple[float, float]:
    """A head whose product with another head is exact, and the rest."""
    unit = 2.0 ** (math.frexp(number)[1] - _PRECISIONS[dtype].mantissa // 2)
    head = round(float(number) / unit) * unit
    return head, float(number - Fraction(head))


def _log_to_base(x: Value, log_of_base: Fraction) -> Value:
    """The leading products are exact and the result is rounded once, so powers come out whole."""
    n, f = exponent_and_fraction(x)
    correction, dtype = _log_correction(f), working_type(x.dtype)
    head = head_of(f + correction)
    tail = (f - head) + correction
    slope, slope_rest = _in_halves(1 / log_of_base, dtype)
    step, step_rest = _in_halves(_LOG_2 / log_of_base, dtype)
    large = n * step + head * slope
    lost = (n * step - large) + head * slope
    small = n * step_rest + (head * slope_rest + tail * float(1 / log_of_base))
    return with_edges_of_log(x, large + (lost + small))


def _log1p(x: Value) -> Value:
    u = x + 1
    lost = x - (u - 1)  # the rounding error of the sum
    return copysign(_log(u) + where((u > 0) & (u < math.inf), lost / u, 0), x)


def _below_overflow(x: Value) -> Value:
    """`abs(x)`, cut off where exp(x) / 2 is infinite."""
    return abs(x).minimum(_precision(x).exp_range[1] + 1)


def _sinh(x: Value) -> Value:
    size = _below_overflow(x)
    grown = _moderate_expm1(size)
    return copysign(where(size > 40, _scaled_exp(size, 1), (grown + grown / (grown + 1)) * 0.5), x)


def _cosh(x: Value) -> Value:
    half = _scaled_exp(_below_overflow(x), 1)
    return half + 0.25 / half


def _tanh(x: Value) -> Value:
    if working_type(x.dtype) == FLOAT64:
        grown = _moderate_expm1((abs(x) * 2).minimum(40))
        return copysign(grown / (grown + 2), x)
    # The addition formula, for x = n * log(2) / 2 + r. The first part's tanh is (s - 1) / (s + 1).
    x = x.maximum(-10).minimum(10)
    shifted = x * (2 / math.log(2)) + _shifter(x)
    r = (shifted - _shifter(x)) * (math.log(2) / -2) + x
    s, t = _power_of_two(shifted), r * polynomial(r * r, (1, *_SMALL_TANH))
    return ((s + 1) * t - (1 - s)) / ((s + 1) - (1 - s) * t)


def _log_of_sum(size: Value, excess: Value) -> Value:
    """log(1 + excess), which is log(2 * size) where the square of `size` might overflow."""
    large = size > 2.0**30
    return _log1p(where(large, size - 1, excess)) + large.astype(size.dtype) * math.log(2)


def _asinh(x: Value) -> Value:
    return copysign(_log_of_sum(abs(x), abs(x) + x * x / (1 + sqrt(x * x + 1))), x)


def _acosh(x: Value) -> Value:
    above = x - 1
    return where(x < 1, math.nan, _log_of_sum(x, above + sqrt(above * above + above * 2)))


def _atanh(x: Value) -> Value:
    return copysign(_log1p(abs(x) * 2 / (1 - abs(x))) * 0.5, x)


def _erf(x: Value) -> Value:
    size = abs(x).minimum(_precision(x).erf_limit)
    return copysign(_moderate_expm1(size * polynomial(size, _precision(x).error_function)), x)


EXPANSIONS: dict[str, Formula] = {
    "exp": _exp,
    "exp2": _exp2,
    "expm1": _expm1,
    "log": _log,
    "log2": lambda x: _log_to_base(x, _LOG_2),
    "log10": lambda x: _log_to_base(x, _LOG_10),
    "log1p": _log1p,
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": _tanh,
    "asinh": _asinh,
    "acosh": _acosh,
    "atanh": _atanh,
    "erf": _erf,
    "scale": _scale,
}

"""sin, cos, tan and their inverses."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ge._base.types import FLOAT32, FLOAT64, INT32, INT64, UINT64, DType, working_type
from ge._compiler.loops.arithmetic import copysign, round_to_even, sqrt, where
from ge._compiler.loops.functions.formula import (
    Detour,
    Formula,
    digits_and_exponent,
    head_of,
    polynomial,
)
from ge._compiler.loops.values import Value, literal


class Precision(NamedTuple):
    bits: DType  # the integer type of the same width
    moderate: float  # up to this angle, the multiples of all but the last part of pi/2 are exact
    quarter_turn: Sequence[float]  # the parts of pi/2, as float64
    sine: Sequence[float]  # sin(r) = r + r**3 * p(r*r)
    cosine: Sequence[float]  # cos(r) = 1 + r*r * p(r*r)
    arcsine: Sequence[float]  # asin(t) = t + t**3 * p(t*t), up to 1/2
    arctangent: Sequence[float]  # atan(t) = t + t**3 * p(t*t), up to 1


# fmt: off
_PRECISIONS = {
    FLOAT32: Precision(
        INT32, 2.0**24,
        (1.570796325802803, 9.920935796805404e-10),
        (-0.166666545, 0.00833215387, -0.000195143045),
        (-0.499999997, 0.041666622, -0.00138867262, 2.43871138e-5),
        (0.166667529, 0.0749529794, 0.0454691882, 0.0241886496, 0.042147365),
        (-0.333331424, 0.199935425, -0.142092264, 0.106589405, -0.0753739785, 0.0430394026,
         -0.0162631992, 0.00289480986),
    ),
    FLOAT64: Precision(
        INT64, 2.0**20,
        (1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32),
        (-0.1666666666666663, 0.0083333333333219318, -0.00019841269829444192, 2.7557313569798613e-6,
         -2.5050739330633597e-8, 1.5895716465385917e-10),
        (-0.5, 0.041666666666666479, -0.0013888888888862929, 2.4801587284523196e-5,
         -2.7557313216127603e-7, 2.087559324233553e-9, -1.1353766241188851e-11),
        (0.16666666666665407, 0.075000000003349008, 0.044642856831191543, 0.030381958992268915,
         0.022371761908616496, 0.017359642941642982, 0.013885868265586491, 0.012164970640893123,
         0.0065465166179121407, 0.019477305521095439, -0.016144303807402176, 0.031857655432785677),
        (-0.33333333333333047, 0.1999999999994855, -0.14285714282424065, 0.11111111002908445,
         -0.090909069342999479, 0.076922790742453072, -0.06666398043365475, 0.058804931641561473,
         -0.052533683855988843, 0.047218238968860908, -0.042178981615244994, 0.036616259433876205,
         -0.029863789286330587, 0.021936255457721771, -0.013855297264953661, 0.0071647681628076634,
         -0.0028687225859010016, 0.00082564574234895268, -0.00015093977561975358,
         1.3103537512510688e-5),
    ),
}
# fmt: on
_TWO_OVER_PI = bytes.fromhex(  # from the binary point on
    "a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424dd2e0"
    "06492eea09d1921cfe1deb1cb129a73ee88235f52ebb4484e99c7026b45f7e413991d639835339f4"
    "9c845f8bbdf9283b1ff897ffde05980fef2f118b5a0a6d1f6d367ecf27cb09b74f463f669e5fea2d"
    "7527bac7ebe5f17b3d0739f78a5292ea6bfb5fb11f8d5d0856033046fc7b6bab"
)


def _precision(x: Value) -> Precision:
    return _PRECISIONS[working_type(x.dtype)]


def _odd_series(x: Value, coefficients: Sequence[float]) -> Value:
    return x * (x * x) * polynomial(x * x, coefficients) + x


class Angle(NamedTuple):
    """`abs(x)` as `quarters * pi/2 + rest`, with a rest of at most pi/4 in size."""

    quarters: Value  # only its last two bits count
    rest: Value


def _moderate_angle(x: Value) -> Angle:
    rest, shifter = abs(x).astype(FLOAT64), 1.5 * 2.0**52
    shifted = rest * (2 / math.pi) + shifter  # leaves a whole number in the low bits
    for part in _precision(x).quarter_turn:
        rest = (shifted - shifter) * -part + rest
    return Angle(shifted.bitcast(INT64).astype(_precision(x).bits), rest.astype(x.dtype))


def _is_huge(x: Value) -> Value:
    return (abs(x) > _precision(x).moderate) & (abs(x) < math.inf)


def _huge_angle(x: Value) -> Angle:
    """Payne-Hanek range reduction: the bits of 2/pi before a window only add whole turns."""
    digits, exponent = digits_and_exponent(x)
    first, second, third = _window_of_two_over_pi(exponent - 1013)
    # The product has 2 bits before the point and 126 after it.
    carried = _high_product(digits, third)
    low = digits * second + carried
    high = digits * first + _high_product(digits, second) + (low < carried).astype(UINT64)
    fraction = (high << 2 | low >> 62).bitcast(INT64)
    head = head_of(fraction.astype(FLOAT64))
    tail = (fraction - head.astype(INT64)).astype(FLOAT64) + (low << 2).astype(FLOAT64) * 2.0**-64
    large, small = _PRECISIONS[FLOAT32].quarter_turn
    rest = (head * large + (head * small + tail * (math.pi / 2))) * 2.0**-64
    return Angle(((high + 2**61) >> 62).astype(_precision(x).bits), rest.astype(x.dtype))


def _window_of_two_over_pi(start: Value) -> list[Value]:
    """Three words from bit `start` on, where the binary point lies before bit 64."""
    padded = bytes(8) + _TWO_OVER_PI + bytes(128)
    words = [literal(int.from_bytes(padded[i : i + 8]), UINT64) for i in range(0, len(padded), 8)]
    for step in (16, 8, 4, 2, 1):
        skips = (start & 64 * step).not_equal(0)
        words = [where(skips, words[i + step], words[i]) for i in range(step + 3)]
    shift = start & 63
    return [words[i] << shift | words[i + 1] >> 1 >> (63 - shift) for i in range(3)]


def _high_product(digits: Value, word: Value) -> Value:
    """The bits of a product above its first 64."""
    mask = 2**32 - 1
    middle = (digits & mask) * (word >> 32) + ((digits & mask) * (word & mask) >> 32)
    other_middle = (digits >> 32) * (word & mask) + (middle & mask)
    return (digits >> 32) * (word >> 32) + (middle >> 32) + (other_middle >> 32)


def _sine_and_cosine(angle: Angle) -> tuple[Value, Value]:
    """The sine and cosine of `angle.rest`, swapped where the number of quarters is odd."""
    quarters, rest = angle
    sine = _odd_series(rest, _precision(rest).sine)
    cosine = rest * rest * polynomial(rest * rest, _precision(rest).cosine) + 1
    odd = (quarters & 1).not_equal(0)
    return where(odd, cosine, sine), where(odd, sine, cosine)


def _negated(x: Value, count: Value) -> Value:
    """`x * (-1)**count`."""
    return (x.bitcast(count.dtype) ^ count << 8 * count.dtype.itemsize - 1).bitcast(x.dtype)


def _sign_bit(x: Value) -> Value:
    return x.bitcast(_precision(x).bits) >> 8 * working_type(x.dtype).itemsize - 1


def _sin(x: Value, angle: Angle) -> Value:
    return _negated(_sine_and_cosine(angle)[0], angle.quarters >> 1 ^ _sign_bit(x))


def _cos(x: Value, angle: Angle) -> Value:
    return _negated(_sine_and_cosine(angle)[1], (angle.quarters + 1) >> 1)


def _tan(x: Value, angle: Angle) -> Value:
    sine, cosine = _sine_and_cosine(angle)
    return _negated(sine / cosine, angle.quarters ^ _sign_bit(x))


def of_half_turns(x: Value) -> tuple[Value, Value]:
    """sin(pi * x) and cos(pi * x), or both negated. Whole turns are taken off exactly."""
    turn = x - round_to_even(x)
    is_steep = abs(turn) > 0.25
    rest = where(is_steep, 0.5 - abs(turn), abs(turn)) * math.pi
    sine, cosine = _sine_and_cosine(Angle(is_steep.astype(_precision(x).bits), rest))
    return copysign(sine, turn), cosine


def _arcsine_parts(x: Value) -> tuple[Value, Value]:
    """Whether `abs(x)` is above 1/2, and then its arccosine, or else its arcsine."""
    steep = abs(x) > 0.5
    square = where(steep, (1 - abs(x)) * 0.5, x * x)
    root = where(steep, sqrt(square), abs(x))
    angle = root * square * polynomial(square, _precision(x).arcsine) + root
    return steep, where(steep, angle * 2, angle)


def _asin(x: Value) -> Value:
    steep, angle = _arcsine_parts(x)
    return copysign(where(steep, math.pi / 2 - angle, angle), x)


def _acos(x: Value) -> Value:
    steep, angle = _arcsine_parts(x)
    return where(steep, where(x < 0, math.pi - angle, angle), math.pi / 2 - copysign(angle, x))


def _first_quadrant(steep: Value, slope: Value) -> Value:
    """The angle of a slope of at most 1, which is measured from the vertical if `steep`."""
    angle = _odd_series(slope, _precision(slope).arctangent)
    return where(steep, math.pi / 2 - angle, angle)


def _atan(x: Value) -> Value:
    steep = abs(x) > 1
    return copysign(_first_quadrant(steep, where(steep, 1 / abs(x), abs(x))), x)


def _atan2(y: Value, x: Value) -> Value:
    steep = abs(y) > abs(x)
    slope = where(steep, abs(x), abs(y)) / where(steep, abs(y), abs(x))
    # Two zeros or two infinities have no quotient.
    slope = where(abs(y).equal(abs(x)), x.not_equal(0).astype(x.dtype), slope)
    angle = _first_quadrant(steep, slope)
    return copysign(where(_sign_bit(x) < 0, math.pi - angle, angle), y)


def _periodic(angle_of: Callable[[Value], Angle]) -> dict[str, Formula]:
    return {
        "sin": lambda x: _sin(x, angle_of(x)),
        "cos": lambda x: _cos(x, angle_of(x)),
        "tan": lambda x: _tan(x, angle_of(x)),
    }


EXPANSIONS: dict[str, Formula] = {
    **_periodic(_moderate_angle),
    "asin": _asin,
    "acos": _acos,
    "atan": _atan,
    "atan2": _atan2,
}
DETOURS = {name: Detour(_is_huge, formula) for name, formula in _periodic(_huge_angle).items()}

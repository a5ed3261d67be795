"""In float64 and NumPy, the special functions that NumPy lacks. They fold constants."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ge._base.types import Array

DIGAMMA_SERIES = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12, -3617 / 8160)
"""For a large x, digamma(x) = log(x) - 1/(2*x) - p(1/x**2) / x**2."""


def _elementwise(function: Callable[[float], float]) -> Callable[[Array], Any]:
    return np.vectorize(lambda x: function(float(x)), otypes=[np.float64])


def _erfcx(x: float) -> float:
    if x > 10:  # Laplace's continued fraction
        fraction = x
        for step in range(16, 0, -1):
            fraction = x + step / 2 / fraction
        return 1 / math.sqrt(math.pi) / fraction
    if not x > -26.64:
        return x * -math.inf
    head = float(np.float32(x))  # its square is exact
    return math.exp(head * head) * math.exp((x - head) * (x + head)) * math.erfc(x)


def _lgamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):
        return math.inf


def _digamma(x: float) -> float:
    if x == 0:
        return math.copysign(math.inf, -x)
    if x == -math.inf or (x < 0 and x.is_integer()):
        return math.nan
    if x < 0:
        return _digamma(1 - x) - math.pi / math.tan(math.pi * (x - round(x)))
    steps = [1 / (x + n) for n in range(10) if x + n < 10]
    far = x + len(steps)
    series = sum(each * (1 / far) ** (2 * n + 2) for n, each in enumerate(DIGAMMA_SERIES))
    return math.log(far) - math.fsum([0.5 / far, series, *steps])


erf, erfc, erfcx, lgamma, digamma = map(
    _elementwise, (math.erf, math.erfc, _erfcx, _lgamma, _digamma)
)

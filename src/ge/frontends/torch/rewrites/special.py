"""Special functions of float32 and narrower types. They are series in float64, rounded once."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ge.frontends.torch.rewrites.rules import aten, rewrites

Function = Callable[[Tensor], Tensor]

_ROOT_OF_PI = math.sqrt(math.pi)
_TAIL, _FRACTION_TERMS = 3, 14  # from where a continued fraction takes over, and its length
_SHIFT = 8  # Stirling's series is good from here on
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30)


def _special(target: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        @rewrites(target)
        def rounded(x: Tensor) -> Any:
            if x.dtype == torch.float64 or x.is_complex():
                return NotImplemented
            return function(x.double()).to(torch.result_type(x, 1.0))

        return function

    return register


def _tail(x: Tensor) -> Tensor:
    """`exp(x * x) * erfc(x)` for a large `x`, by Laplace's continued fraction."""
    denominator = x
    for term in range(_FRACTION_TERMS, 0, -1):
        denominator = x + term / 2 / denominator
    return 1 / (denominator * _ROOT_OF_PI)


@_special(aten.erfc.default)
def erfc(x: Tensor) -> Tensor:
    return torch.where(x > _TAIL, _tail(x) * (-x * x).exp(), 1 - x.erf())


@_special(aten.special_erfcx.default)
def scaled_erfc(x: Tensor) -> Tensor:
    return torch.where(x > _TAIL, _tail(x), (x * x).exp() * (1 - x.erf()))


@_special(aten.erfinv.default)
def inverse_erf(y: Tensor) -> Tensor:
    """Winitzki's approximation, refined by Halley's method."""
    shape, logarithm = 0.147, (-y * y).log1p()
    middle = 2 / (math.pi * shape) + logarithm / 2
    x = (-logarithm / shape / ((middle * middle - logarithm / shape).sqrt() + middle)).sqrt()
    x = x.copysign(y)
    for _ in range(2):
        step = (x.erf() - y) * (x * x).exp() * (_ROOT_OF_PI / 2)
        x = x - step / (1 + x * step)
    return torch.where(y.abs() == 1, y * math.inf, x)


@_special(aten.lgamma.default)
def log_gamma(x: Tensor) -> Tensor:
    z = torch.where(x < 0.5, 1 - x, x)
    far, passed = z + _SHIFT, math.prod((z + n for n in range(1, _SHIFT)), start=z)
    series = sum(
        b / (2 * n * (2 * n - 1)) / far ** (2 * n - 1) for n, b in enumerate(_BERNOULLI, 1)
    )
    value = (
        (far - 0.5) * far.log() - far + math.log(2 * math.pi) / 2 + series - _logarithm(passed, z)
    )
    value = torch.where((z == 1) | (z == 2), 0, value)
    reflected = (math.pi / ((x - x.round()) * math.pi).sin().abs()).log() - value
    return torch.where(x.isinf(), math.inf, torch.where(x < 0.5, reflected, value))


def _logarithm(product: Tensor, z: Tensor) -> Tensor:
    """Of a product of `_SHIFT` factors near `z`, which overflows for the largest float32."""
    return torch.where(product.isinf(), z.log() * _SHIFT, product.log())


@_special(aten.digamma.default)
def digamma(x: Tensor) -> Tensor:
    z = torch.where(x < 0, 1 - x, x)
    far, passed = z + _SHIFT, sum(1 / (z + n) for n in range(1, _SHIFT)) + 1 / z
    series = sum(b / (2 * n) / far ** (2 * n) for n, b in enumerate(_BERNOULLI, 1))
    value = far.log() - 0.5 / far - series - passed
    fraction = x - x.round()
    reflected = torch.where(fraction == 0, math.nan, value - math.pi / (fraction * math.pi).tan())
    return torch.where(x < 0, reflected, value)

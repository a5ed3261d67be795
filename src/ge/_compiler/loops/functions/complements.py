"""erfc and erfcx, which keep their accuracy where erf is nearly 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ge._base.types import FLOAT32, FLOAT64, working_type
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.functions.exponential import exp_of_sum
from ge._compiler.loops.functions.formula import Formula, head_of, polynomial
from ge._compiler.loops.values import Value


class Precision(NamedTuple):
    limit: float  # beyond it exp(x*x) is infinite, and exp(-x*x) is 0
    centre: float  # u = x / (x + centre) brings all positive x between 0 and 1
    scaled: Sequence[float]  # erfcx(x) = (1/2 + u * p(2*u - 1)) / (x + 1/2)


# fmt: off
_PRECISIONS = {
    FLOAT32: Precision(10.5, 2, (
        0.27697845, -0.369741351, 0.20370724, -0.0396737976, -0.0145135573, 0.00657936001,
        0.00204011281, -0.00100815295, -0.000307379286, 0.000128611918,
    )),
    FLOAT64: Precision(27.5, 4, (
        0.23299511862555255, -0.37261623546611524, 0.3879958875687242, -0.31989883331401936,
        0.21885976727821501, -0.12512693228006277, 0.058796566458796974, -0.02162905092080885,
        0.0054313169470001717, -0.0003993469562680708, -0.00035842678648901472,
        0.00015916995561308117, -8.5467546593208406e-6, -1.585182293617607e-5,
        4.6265275428321682e-6, 1.0815096135244072e-6, -7.8326436529276412e-7,
        -3.9438335129803599e-8, 1.1041952654434391e-7, -2.947498656564127e-9,
        -1.3352000086271877e-8, 5.5020843790526575e-10, 1.0105209597485793e-9,
    )),
}
# fmt: on


def _positive_erfcx(size: Value) -> Value:
    precision, finite = _PRECISIONS[working_type(size.dtype)], size.minimum(2.0**100)
    u = finite / (finite + precision.centre)
    return (u * polynomial(u * 2 - 1, precision.scaled) + 0.5) / (size + 0.5)


def _exp_of_square(size: Value, sign: int) -> Value:
    """exp(sign * size**2), with the square in two parts: exp would magnify its rounding error."""
    size = size.minimum(_PRECISIONS[working_type(size.dtype)].limit)
    head = head_of(size)
    return exp_of_sum(head * (head * sign), (size - head) * ((size + head) * sign))


def _erfc(x: Value) -> Value:
    tail = _positive_erfcx(abs(x)) * _exp_of_square(abs(x), -1)
    return where(x < 0, 2 - tail, tail)


def _erfcx(x: Value) -> Value:
    positive = _positive_erfcx(abs(x))
    return where(x < 0, _exp_of_square(abs(x), 1) * 2 - positive, positive)


EXPANSIONS: dict[str, Formula] = {"erfc": _erfc, "erfcx": _erfcx}

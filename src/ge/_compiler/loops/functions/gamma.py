"""lgamma and digamma.

Both compute in float64. At their negative roots two terms cancel, and float32 would keep nothing.
"""

from __future__ import annotations

import math

from ge._base.types import FLOAT64
from ge._compiler.loops.arithmetic import ceil, floor, log, where
from ge._compiler.loops.functions.formula import Formula, polynomial
from ge._compiler.loops.functions.trigonometric import of_half_turns
from ge._compiler.loops.special import DIGAMMA_SERIES
from ge._compiler.loops.values import Value, literal

_LARGE = 10  # from here on the asymptotic series are exact enough

# fmt: off
_LOG_GAMMA = (  # lgamma(2 + t) = t * p(t + 1/4), from t = -3/4 to 1/4
    0.33760448408194222, 0.36052812214032421, -0.086091251226361156, 0.030229978825831274,
    -0.012471680011220235, 0.005606724830280873, -0.0026545437202842379, 0.0013001093417163773,
    -0.00065189322014344988, 0.00033250368276603056, -0.00017180472399006308,
    8.9674254363176041e-5, -4.7167561594432035e-5, 2.4967995337451124e-5, -1.3402616103814283e-5,
    7.2361036704709602e-6, -3.5365050602361036e-6, 1.7822640436140554e-6, -1.6338008008336502e-6,
    9.9209254947767728e-7,
)
_DIGAMMA = (  # digamma(x) = (x - root) * p(x - 3/2), from x = 1 to 2
    0.95105587603183289, -0.4236274212814606, 0.2405424842407739, -0.14840492305388007,
    0.094988724454983657, -0.061922133275561825, 0.040760833810239462, -0.026975796656864719,
    0.017907252496345213, -0.011908220169786002, 0.0079269437944563766, -0.0052799364178857414,
    0.0035190141649363805, -0.0023455016279107117, 0.0015565879761797945, -0.0010364227247828023,
    0.00072347572520615511, -0.00048606417050412353, 0.00022695205071257895,
    -0.00014460384609240088, 0.00025991004507150367, -0.00017837342400462424,
)
# fmt: on
_ROOT_LESS_ONE = (0.46163214496836236, -1.5522348162858677e-17)
_STIRLING = tuple(each / (2 * n + 1) for n, each in enumerate(DIGAMMA_SERIES))


def _lgamma_above_first_pole(x: Value) -> Value:
    """For x > -3/4. A small one is brought near 2, where the root is a factor of the formula."""
    steps = ceil(x - 0.25)
    t, is_large = x - steps, x >= _LARGE
    factors = where(steps > 1, 1, where(steps > 0, x, abs(x * x + x)))
    for step in range(1, _LARGE - 1):
        factors = where(steps > step + 1, factors * (x - step), factors)
    logarithm = log(where(is_large, x, factors))
    small = t * polynomial(t + 0.25, _LOG_GAMMA) + where(steps > 1, logarithm, -logarithm)
    inverse = 1 / x
    series = inverse * polynomial(inverse * inverse, _STIRLING) + (math.log(2 * math.pi) - 1) / 2
    return where(is_large, (x - 0.5) * (logarithm - 1) + series, small)


def _lgamma(x: Value) -> Value:
    wide = x.astype(FLOAT64)
    is_reflected = wide <= -0.75
    direct = _lgamma_above_first_pole(where(is_reflected, -wide, wide))
    reflected = -log(abs(wide * of_half_turns(wide)[0] * (1 / math.pi))) - direct
    is_pole = (wide <= 0) & floor(wide).equal(wide)
    return where(is_pole, math.inf, where(is_reflected, reflected, direct)).astype(x.dtype)


def _positive_digamma(x: Value) -> Value:
    t = x - floor(x)
    # The sum of the reciprocals that lead from t + 1 to x, as one fraction.
    above, below = where(x < 1, -1, literal(0, FLOAT64)), where(x < 1, x, 1)
    for step in range(1, _LARGE - 1):
        counts = x >= step + 1
        above = where(counts, above * (t + step) + below, above)
        below = where(counts, below * (t + step), below)
    is_large = x >= _LARGE
    fraction = where(is_large, 1, above) / where(is_large, x, below)
    small = (t - _ROOT_LESS_ONE[0] - _ROOT_LESS_ONE[1]) * polynomial(t - 0.5, _DIGAMMA) + fraction
    series = fraction * (fraction * polynomial(fraction * fraction, DIGAMMA_SERIES) + 0.5)
    return where(is_large, log(x) - series, small)


def _digamma(x: Value) -> Value:
    wide = x.astype(FLOAT64)
    direct = _positive_digamma(where(wide < 0, 1 - wide, wide))
    sine, cosine = of_half_turns(wide)
    reflected = where(sine.equal(0), math.nan, direct - cosine / sine * math.pi)
    return where(wide < 0, reflected, direct).astype(x.dtype)


EXPANSIONS: dict[str, Formula] = {"lgamma": _lgamma, "digamma": _digamma}

"""Keeps subnormal weights out of matrix products, without changing a result.

Trained models hold a few, and many CPUs take over a hundred cycles for each multiplication by one.
So the weights are scaled up by a power of two and the sum is scaled down, which is exact. A sum
that overflows for it is computed again as it was written.
"""

from __future__ import annotations

import numpy as np

from ge._base.types import FLOAT32
from ge._compiler.loops.kernels import Plan
from ge._compiler.loops.stages import Constant, Stage, binding
from ge._compiler.loops.values import Source, rewrite, with_fallback
from ge._compiler.options import Options
from ge._compiler.planning.contractions import contraction_operands

_LIFT = 2.0**24
_SCANNED_AT_ONCE = 2**16  # elements, so that the temporaries stay in the cache


def lift_subnormals(plan: Plan, options: Options) -> Plan:
    slow = set(filter(_has_subnormals, set(map(_weights, plan.stages))))
    return plan.mapped(lambda stage: _lifted(stage, slow)) if slow else plan


def _lifted(stage: Stage, slow: set[Source | None]) -> Stage:
    if (weights := _weights(stage)) not in slow:
        return stage
    assert stage.reduction and isinstance(weights, Constant)
    with np.errstate(over="ignore"):
        lifted = Constant(weights.array * np.float32(_LIFT), FLOAT32)
    body = rewrite(stage.body, load=lambda x, at: (lifted if x is weights else x)[at])
    total = Stage(stage.shape, body, stage.reduction).named(stage.nodes)
    element = with_fallback(
        total[stage.indices] * (1 / _LIFT),
        stage.reduction.extents,
        lambda *at: rewrite(stage.body, binding(stage.reduced, at)),
    )
    return Stage(stage.shape, element).named(stage.nodes)


def _weights(stage: Stage) -> Source | None:
    if stage.dtype != FLOAT32 or not (operands := contraction_operands(stage)):
        return None
    source = operands.right.source
    return source if sum(load.source is source for load in stage.loads) == 1 else None


def _has_subnormals(source: Source | None) -> bool:
    if type(source) is not Constant or source.storage_type != FLOAT32:
        return False
    bits = source.array.ravel("K").view(np.uint32)
    parts = (bits[n : n + _SCANNED_AT_ONCE] for n in range(0, bits.size, _SCANNED_AT_ONCE))
    # Doubling drops the sign, and subtracting 1 turns zero into the largest number.
    return any((part * np.uint32(2) - np.uint32(1)).min() < 2**24 - 1 for part in parts)

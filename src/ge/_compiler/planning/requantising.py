"""The scale of a quantised layer's result joins the scales and the biases before it.

`(sum * scale + bias) * reciprocal` becomes one multiply-add. As with the reciprocal itself, only a
last bit changes, which the order of a sum of floats would change too.
"""

from __future__ import annotations

import numpy as np

from ge._base.types import FLOAT32, INT32
from ge._compiler.loops.decodings import elements_of, folded, is_byte, is_constant
from ge._compiler.loops.kernels import Plan
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Apply, Literal, Load, Value, walk
from ge._compiler.options import Options


def fold_output_scales(plan: Plan, options: Options) -> Plan:
    return plan.mapped(_with_folded_scales) if any(map(_quantises, plan.stages)) else plan


def _quantises(stage: Stage) -> bool:
    if type(stage) is not Stage or stage.reduction or any(x.lookups for x in stage.loads):
        return False
    applied = [x for x in walk(stage.body) if isinstance(x, Apply)]
    return any(is_byte(x.dtype) for x in applied) and any(x.primitive == "bitcast" for x in applied)


def _with_folded_scales(stage: Stage) -> Stage:
    if not _quantises(stage):
        return stage
    done: dict[Value, Value] = {}
    for value in walk(stage.body):
        operands = tuple(done[x] for x in value.operands)
        same = operands == value.operands
        done[value] = _folded(value if same else value.rebuild(operands, value.sizes))
    result = Stage(stage.shape, done[stage.body]).named(stage.nodes)
    result.why_not_inlined = stage.why_not_inlined
    return result


def _folded(value: Value) -> Value:
    match value:
        case Apply(
            primitive="multiply",
            operands=(
                Apply(
                    primitive="add",
                    operands=(Apply(primitive="multiply", operands=(total, scale)), bias),
                ),
                Literal() as factor,
            ),
        ) if value.dtype == FLOAT32 and _is_sum(total) and all(map(is_constant, (scale, bias))):
            scale, bias = folded(scale * factor), folded(bias * factor)
            if all(np.isfinite(elements_of(x)).all() for x in (scale, bias)):
                return total * scale + bias
    return value


def _is_sum(value: Value) -> bool:
    match value:
        case Apply(primitive="cast", operands=(whole,)):
            return whole.dtype == INT32
        case Load(source=Stage() as stage):
            return stage.reduction is not None and stage.reduction.combiner == "add"
    return False

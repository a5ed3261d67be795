"""Moves a softmax's division by its sum to after the matrix product that reads it.

This takes one division per result instead of one per score. It is done only for a softmax, whose
terms are at most 1: other unscaled terms could overflow the sum.

A constant factor of a state's keys moves too, or each step would scale all of the keys again.
"""

from __future__ import annotations

from ge._base.symbolic import Shape, estimate, product, within
from ge._compiler.loops.kernels import Plan
from ge._compiler.loops.stages import Stage, binding
from ge._compiler.loops.values import Apply, Literal, Load, Source, Value, guard, literal, rewrite
from ge._compiler.options import Options
from ge._compiler.planning.contractions import contraction_operands


def delay_normalisation(plan: Plan, options: Options) -> Plan:
    factors = {stage: found for stage in plan.stages if (found := _softmax_factors(stage))}
    grown = set(plan.outputs[len(plan.outputs) - len(plan.growths) :])
    scaled_keys = {x: own for x in plan.stages if grown and (own := _scaled_keys(x, grown))}
    if not (factors or scaled_keys):
        return plan
    successors: dict[Stage, Stage] = {}

    def read(source: Source, indices: Shape) -> Value:
        return (successors.get(source, source) if isinstance(source, Stage) else source)[indices]

    for stage in plan.stages:
        if stage in factors:
            weight, scale, right = (read(load.source, load.sizes) for load in factors[stage])
            total = Stage(stage.shape, weight * right, stage.reduction).named(stage.nodes)
            # A softmax over an empty axis has an infinite scale, but the product must be 0.
            scale = guard(stage.terms - 1, scale, literal(0, scale.dtype))
            scaled = Stage(stage.shape, total[stage.indices] * scale)
            successors[stage] = scaled.named(stage.nodes)
        elif stage in scaled_keys:
            left, keys, factor = scaled_keys[stage]
            term = read(left.source, left.sizes) * read(keys.source, keys.sizes)
            total = Stage(stage.shape, term, stage.reduction).named(stage.nodes)
            successors[stage] = Stage(stage.shape, total[stage.indices] * factor).named(stage.nodes)
        elif plan.is_stale(stage, successors):
            successors[stage] = stage.rewritten(read)
    return plan.replacing(successors)


def _softmax_factors(stage: Stage) -> tuple[Load, Load, Load] | None:
    """The three factors, if the stage is a sum of `exp(x - max(x)) * scale * right`."""
    if not (operands := contraction_operands(stage)):
        return None
    match _formula(operands.left):
        case Apply(primitive="multiply", operands=(Load() as weight, Load() as scale)):
            is_shared = not scale.variables & set(stage.reduced)
            is_fewer = estimate(product(stage.shape)) <= estimate(product(weight.source.shape))
            if is_shared and is_fewer and _is_at_most_one(weight):
                return weight, scale, operands.right
    return None


def _scaled_keys(stage: Stage, grown: set[Stage]) -> tuple[Load, Load, Literal] | None:
    """The three factors, if the stage is a sum of `left * keys * constant`."""
    if operands := contraction_operands(stage):
        match _formula(_viewed(operands.right)):
            case Apply(primitive="multiply", operands=(Load() as keys, Literal() as factor)):
                if _viewed(keys).source in grown:
                    return operands.left, keys, factor
    return None


def _is_at_most_one(weight: Load) -> bool:
    match _formula(weight):
        case Apply(primitive="exp", operands=(Load() as exponent,)):
            match _formula(exponent):
                case Apply(primitive="subtract", operands=(Load() as x, Load() as subtrahend)):
                    return _is_largest_of(_viewed(subtrahend), x)
    return False


def _is_largest_of(result: Load, term: Load) -> bool:
    """Whether `result` is a maximum that has `term` among its terms."""
    stage = result.source
    if not (isinstance(stage, Stage) and stage.reduction and isinstance(stage.body, Load)):
        return False
    if stage.reduction.combiner != "maximum" or stage.body.source is not term.source:
        return False
    # Any values of the reduced indices give one of its terms.
    own, wanted = stage.body.sizes, term.sizes
    reduced = {x: at for x, at in zip(own, wanted, strict=True) if x in stage.reduced}
    at = (*result.sizes, *(reduced.get(index, 0) for index in stage.reduced))
    spans = all(map(within, at[len(result.sizes) :], stage.reduction.extents))
    return spans and rewrite(stage.body, binding((*stage.indices, *stage.reduced), at)) is term


def _viewed(load: Load) -> Load:
    while isinstance(inner := _formula(load), Load):
        load = inner
    return load


def _formula(load: Load) -> Value | None:
    stage = load.source
    return stage.at(load.sizes) if type(stage) is Stage and not stage.reduction else None

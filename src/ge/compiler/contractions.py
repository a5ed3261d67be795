"""Recognising matrix products by their form, whichever operator they came from."""

from __future__ import annotations

from typing import NamedTuple

from ge.loops.stages import Constant, Stage
from ge.loops.types import FLOATS
from ge.loops.values import Apply, Load, Source
from ge.symbolic import estimate, flatten_index, stride_along

_FEWEST_COLUMNS = 4  # with fewer, vectors along the summed axis waste less
_LONGEST_VIEW_CHAIN = 8


class Operands(NamedTuple):
    left: Load  # its source must be in memory
    right: Load


def contraction_operands(stage: Stage) -> Operands | None:
    """The two factors, if the stage is worth scheduling as a matrix product."""
    body, reduction = stage.body, stage.reduction
    if reduction is None or reduction.combiner != "add" or len(reduction.extents) > 1:
        return None
    if not (isinstance(body, Apply) and body.primitive == "multiply" and body.dtype in FLOATS):
        return None
    if len(stage.variables) < 2:
        return None
    *others, column, summed = stage.variables
    left, right = sorted(body.operands, key=lambda factor: column in factor.variables)
    if not (isinstance(left, Load) and isinstance(right, Load) and _is_strided(left, stage)):
        return None
    if column in left.variables or not {column, summed} <= right.variables:
        return None
    # Packing the right operand at run time pays only if several rows then use it.
    reused = any(index not in right.variables for index in others)
    if estimate(column.extent) < _FEWEST_COLUMNS or not (reused or _is_constant(right.source)):
        return None
    return Operands(_deepest_strided(left, stage), right)


def _is_constant(source: Source) -> bool:
    return isinstance(source, Constant)


def _is_strided(load: Load, stage: Stage) -> bool:
    position = flatten_index(load.sizes, load.source.shape)
    strides = [stride_along(position, index) for index in stage.variables]
    return not load.lookups and None not in strides


def _deepest_strided(load: Load, stage: Stage) -> Load:
    """Look through views for as long as the elements can still be read where they lie."""
    best = load
    for _ in range(_LONGEST_VIEW_CHAIN):
        view = load.source
        if not isinstance(view, Stage) or view.reduction or not isinstance(view.body, Load):
            break
        if not isinstance(viewed := view.at(load.sizes), Load):
            break
        load = viewed
        best = load if _is_strided(load, stage) else best
    return best

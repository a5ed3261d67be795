"""Recognising matrix products by their form, whichever operator they came from."""

from __future__ import annotations

from typing import NamedTuple

from ge._base.symbolic import Index, estimate, flatten_index, product, stride_along
from ge._base.types import FLOATS
from ge._compiler.loops.kernels import Contraction
from ge._compiler.loops.stages import Constant, Stage, binding, indices_over
from ge._compiler.loops.values import Apply, Load, Source, Value, loads_in, rewrite
from ge._runtime.target import DotStep

FEWEST_COLUMNS = 4  # with fewer, vectors along the summed axis waste less
_MANY_COLUMNS, _MANY_ELEMENTS = 128, 2**14
_LEAST_DEPTH = 8
_LONGEST_VIEW_CHAIN = 8


class Operands(NamedTuple):
    left: Load  # its source must be in memory
    right: Load


def is_sum_of_products(stage: Stage) -> bool:
    body, reduction = stage.body, stage.reduction
    is_product = isinstance(body, Apply) and body.primitive == "multiply"
    return reduction is not None and reduction.combiner == "add" and is_product


def contraction_operands(stage: Stage) -> Operands | None:
    """The two factors, if the stage is worth scheduling as a matrix product."""
    kept = [index for index in stage.indices if isinstance(index, Index)]
    if not (is_sum_of_products(stage) and stage.dtype in FLOATS and kept):
        return None
    *others, column = kept
    left, right = sorted(stage.body.operands, key=lambda factor: column in factor.variables)
    if not (isinstance(left, Load) and isinstance(right, Load) and is_strided(left, stage)):
        return None
    if column in left.variables or not right.variables.issuperset(stage.variables[len(others) :]):
        return None
    # Packing the right operand at run time pays only if several rows reuse it and the sum is deep.
    reused = any(index not in right.variables for index in others)
    is_deep = estimate(stage.volume) >= _LEAST_DEPTH * estimate(product(stage.shape))
    if estimate(column.extent) < FEWEST_COLUMNS:
        return None
    if not ((reused and is_deep) or _is_constant(right.source)):
        return None
    return Operands(_deepest_strided(left, stage, estimate(column.extent)), right)


def as_contraction(
    stage: Stage, factor: Value, right: Value, dot: DotStep | None = None
) -> Contraction:
    """The stage as a `Contraction`, with its reduction axes in the left operand's memory order."""
    left = loads_in(factor)[0]
    position = flatten_index(left.sizes, left.source.shape)
    summed = [index for index in stage.reduced if isinstance(index, Index)]
    strides = {x: each for x in summed if (each := stride_along(position, x)) is not None}
    summed.sort(key=lambda index: -abs(estimate(strides[index])))
    depths = tuple(index.extent for index in summed)
    moved = binding(tuple(summed), indices_over(depths, len(stage.shape)))
    return Contraction(stage.shape, depths, rewrite(factor, moved), rewrite(right, moved), dot)


def _is_constant(source: Source) -> bool:
    return isinstance(source, Constant)


def is_strided(load: Load, stage: Stage) -> bool:
    position = flatten_index(load.sizes, load.source.shape)
    strides = [stride_along(position, index) for index in stage.variables]
    return not load.lookups and None not in strides


def _lies_along_sum(load: Load, stage: Stage) -> bool:
    position = flatten_index(load.sizes, load.source.shape)
    return any(stride_along(position, x) == 1 for x in stage.reduced if isinstance(x, Index))


def _deepest_strided(load: Load, stage: Stage, columns: int) -> Load:
    """Look through views, and give the deepest load that is still strided, to avoid a copy."""
    # A transposed operand that many panels read is better copied.
    must_be_contiguous = (
        columns >= _MANY_COLUMNS and estimate(product(load.source.shape)) >= _MANY_ELEMENTS
    )
    best = load
    for _ in range(_LONGEST_VIEW_CHAIN):
        view = load.source
        if not isinstance(view, Stage) or view.reduction or not isinstance(view.body, Load):
            break
        if not isinstance(viewed := view.at(load.sizes), Load):
            break
        load = viewed
        if is_strided(load, stage) and (not must_be_contiguous or _lies_along_sum(load, stage)):
            best = load
    return best

"""Sums of products of quantised numbers become sums of products of their codes.

The scales leave the sum. `sum((x - a) * (w - b))` is `sum(x * w) - a * sum(w - b) - b * sum(x)`, of
which the sums over constants fold. What no dot step suits, such as a depthwise convolution, is
summed in floats that are wide enough to hold it exactly. So every machine gets the same integers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ge._base.symbolic import (
    Index,
    Size,
    Variable,
    estimate,
    flatten_index,
    high_of,
    round_up,
    stride_along,
    variables_of,
)
from ge._base.types import FLOAT32, FLOAT64, FLOATS, INT8, INT32, INT64, UINT8, DType, working_type
from ge._compiler.loops.decodings import (
    LEFT_BLOCK,
    Decoding,
    block_length,
    code_bits,
    decoding_of,
    elements_of,
    folded,
    held_zero,
    is_byte,
    is_constant,
    widened,
    zero_code,
)
from ge._compiler.loops.evaluate import evaluate
from ge._compiler.loops.folding import Decoded
from ge._compiler.loops.kernels import Plan
from ge._compiler.loops.stages import Constant, Reduction, Stage, binding, indices_over
from ge._compiler.loops.values import (
    Guard,
    Literal,
    Load,
    Value,
    guard,
    literal,
    rewrite,
    size_value,
)
from ge._compiler.options import Options
from ge._compiler.planning.contractions import (
    FEWEST_COLUMNS,
    as_contraction,
    is_strided,
    is_sum_of_products,
)
from ge._compiler.planning.narrow_weights import held_decoding
from ge._runtime.target import DotStep

_LANE = 4  # bytes
_SPAN = 255  # the largest magnitude of a byte minus its zero
_LARGEST_PAIR = 128  # of two signed bytes, for their products with any others to fit 16 bits
_EXACT_IN_FLOAT32, _LONGEST_VIEW_CHAIN = 2**24, 8


class _Operand(NamedTuple):
    """`own` is by the indices of the tensor that is loaded, and `seen` by those of the sum."""

    load: Load
    own: Decoding
    seen: Decoding

    @classmethod
    def of(cls, load: Value) -> _Operand | None:
        if not isinstance(load, Load) or load.lookups:
            return None
        indices = indices_over(load.source.shape)
        own = decoding_of(Load(load.source, indices))
        if own is None or own.offset is not None or not is_byte(own.codes.dtype):
            return None
        return cls(load, own, own.mapped(lambda x: rewrite(x, binding(indices, load.sizes))))


def multiply_integers(plan: Plan, options: Options) -> Plan:
    dots = options.target.dots if options.device == "cpu" else ()
    if not any(map(_operands, plan.stages)):
        return plan
    return plan.mapped(lambda stage: _converted(stage, dots) or stage)


def _operands(stage: Stage) -> tuple[_Operand, _Operand] | None:
    """A constant one comes second."""
    if not (is_sum_of_products(stage) and stage.dtype in FLOATS | {INT32}):
        return None
    left, right = sorted(stage.body.operands, key=is_constant)
    if (weights := _Operand.of(right)) is None or (data := _Operand.of(left)) is None:
        return None
    return data, weights


def _converted(stage: Stage, dots: Sequence[DotStep]) -> Stage | None:
    if (operands := _operands(stage)) is None:
        return None
    left, right = operands
    is_matrix = bool(dots) and _is_matrix_product(stage, left, right)
    if any(
        not x.variables.isdisjoint(stage.reduced) for o in operands for x in o.seen.factors.values()
    ):
        return _in_blocks(stage, left, right, dots) if is_matrix else None
    zeros = zero_code(left.seen), zero_code(right.seen)
    may_overflow = _SPAN * _SPAN * high_of(stage.terms) >= 2**31
    if zeros[0] is None or zeros[1] is None:
        return None
    if stage.dtype != INT32 and (may_overflow or not is_constant(right.load)):
        return None
    total = _by_dot_step(stage, left, right, zeros[0], zeros[1], dots) if is_matrix else None
    total = _in_exact_floats(stage, left, right) if total is None else total
    if stage.dtype == INT32:
        whole = total.astype(INT64) if total.dtype == FLOAT64 else total
        return Stage(stage.shape, whole.astype(INT32)).named(stage.nodes)
    dtype = working_type(stage.dtype)
    scales = [
        literal(1, dtype) if x.seen.scale is None else widened(x.seen.scale, dtype)
        for x in operands
    ]
    result = total.astype(dtype) * folded(scales[0] * folded(scales[1]))
    return Stage(stage.shape, result.astype(stage.dtype)).named(stage.nodes)


def _is_matrix_product(stage: Stage, left: _Operand, right: _Operand) -> bool:
    kept = [index for index in stage.indices if isinstance(index, Index)]
    if not (kept and is_constant(right.load) and is_strided(left.load, stage)):
        return False
    is_wide = estimate(kept[-1].extent) >= FEWEST_COLUMNS and kept[-1] not in left.load.variables
    return is_wide and right.load.variables.issuperset(stage.variables[len(kept) - 1 :])


def _tabulated(stage: Stage, value: Value, summed: Sequence[Size] = ()) -> Load:
    """A new stage over those indices of the sum that the value has, which adds it up over some."""
    kept = [x for x in stage.variables if x in value.variables and x not in summed]
    terms = [x for x in summed if isinstance(x, Index)]
    shape, extents = (tuple(index.extent for index in part) for part in (kept, terms))
    body = rewrite(value, binding((*kept, *terms), indices_over((*shape, *extents))))
    table = Stage(shape, body, Reduction("add", extents) if terms else None).named(stage.nodes)
    return Load(table, tuple(kept))


def _within_guards(codes: Value, change: Callable[[Value], Value]) -> Value:
    if isinstance(codes, Guard):
        return guard(codes.sizes[0], *(_within_guards(side, change) for side in codes.operands))
    return change(codes)


# One scale for the whole sum


def _in_exact_floats(stage: Stage, left: _Operand, right: _Operand) -> Value:
    bound = _SPAN * _SPAN * high_of(stage.terms)
    if bound > _EXACT_IN_FLOAT32 and is_constant(right.load):
        centred = right.seen._replace(scale=None).as_value(INT32)
        sides = (_constant_sums(stage, side.maximum(0)) for side in (centred, -centred))
        bound = _SPAN * max(elements_of(side).max(initial=0).item() for side in sides)
    dtype = FLOAT32 if bound <= _EXACT_IN_FLOAT32 else FLOAT64

    def centred_load(operand: _Operand) -> Value:
        own, shape = operand.own._replace(scale=None), operand.load.source.shape
        body = _within_guards(own.codes, lambda codes: own._replace(codes=codes).as_value(dtype))
        twin = Stage(shape, body).named(stage.nodes)
        source = Decoded(twin) if is_constant(operand.load) else twin
        return source[operand.load.sizes]

    total = Stage(stage.shape, centred_load(left) * centred_load(right), stage.reduction)
    return total.named(stage.nodes)[stage.indices]


def _constant_sums(stage: Stage, value: Value) -> Value:
    table = _tabulated(stage, value, stage.reduced)
    assert isinstance(table.source, Stage)
    return Constant(evaluate(table.source), INT32)[table.sizes]


def _by_dot_step(
    stage: Stage,
    left: _Operand,
    right: _Operand,
    left_zero: Value,
    right_zero: Value,
    dots: Sequence[DotStep],
) -> Value | None:
    left_type = UINT8 if dots[0].is_mixed else INT8
    if (found := _adjacent_codes(stage, left, left_type)) is None:
        return None
    data, depth, longer = found
    left_zero = left_zero.astype(INT32) + _shift(left.own.codes.dtype, left_type)
    shift = _shift(right.own.codes.dtype, INT8) if code_bits(right.own.codes) == 8 else 0
    right_zero = folded(right_zero.astype(INT32) + shift)
    codes = right.seen.codes
    centred = codes.astype(INT32) + shift - right_zero
    if longer is not depth:  # the added terms are zero
        padding = literal(-shift, codes.dtype)
        codes = guard(depth.extent - 1 - longer, rewrite(codes, {depth: longer}), padding)
    weights = codes.astype(INT32) - -shift if shift else codes.astype(INT32)
    extents = tuple(longer.extent if x is depth else getattr(x, "extent", 1) for x in stage.reduced)
    padded = Stage(stage.shape, data.astype(INT32) * weights, Reduction("add", extents))
    dot = next(x for x in dots if not (x.saturates and _may_saturate(weights, longer)))
    total = as_contraction(padded, data.astype(INT32), weights, dot).named(stage.nodes)[
        stage.indices
    ]
    if not _is_zero(left_zero):
        total -= folded(left_zero * _constant_sums(stage, centred))
    if not _is_zero(right_zero):
        total -= right_zero * _tabulated(
            padded.named(stage.nodes), data.astype(INT32), padded.reduced
        )
    return total


def _is_zero(value: Value) -> bool:
    return isinstance(value, Literal) and value.number == 0


def _shift(dtype: DType, wanted: DType) -> int:
    """What to add to a byte for it to fit the other type."""
    return {(INT8, UINT8): 128, (UINT8, INT8): -128}.get((working_type(dtype), wanted), 0)


def _may_saturate(weights: Value, depth: Index) -> bool:
    array = np.moveaxis(elements_of(weights), depth.position, 0)
    sides = (side[::2] + side[1::2] for side in (array.clip(0), (-array).clip(0)))
    return any(pairs.max(initial=0) > _LARGEST_PAIR for pairs in sides)


def _adjacent_codes(
    stage: Stage, left: _Operand, dtype: DType
) -> tuple[Value, Index, Index] | None:
    """The left's codes, from where those of a lane are adjacent. Also gives the index along
    which they are, as it was and as long as it now is. Codes are copied only if they must be."""
    depth, sizes, shape = stage.variables[-1], left.load.sizes, left.load.source.shape
    axes = [axis for axis, size in enumerate(sizes) if depth in variables_of(size)]
    if len(axes) != 1 or stride_along(sizes[axis := axes[0]], depth) != 1:
        return None
    longer = Index(depth.position, round_up(depth.extent, _LANE))
    direct = _direct(stage, left.seen.codes)
    if longer is depth and left.own.codes.dtype == dtype and direct is not None:
        return direct, depth, depth
    if longer is not depth and (sizes[axis], shape[axis]) != (depth, depth.extent):
        return None
    order = [*range(axis), *range(axis + 1, len(shape)), axis]
    copied = (*(shape[a] for a in order[:-1]), shape[axis] + longer.extent - depth.extent)
    old, new = indices_over(shape), indices_over(copied)
    codes = rewrite(left.own.codes, binding(tuple(old[a] for a in order), new))
    flip = 128 * bool(_shift(codes.dtype, dtype))
    codes = _within_guards(codes, lambda x: x.astype(dtype) ^ flip if flip else x.astype(dtype))
    copy = Stage(copied, guard(shape[axis] - 1 - new[-1], codes, literal(0, dtype)))
    at = (*(sizes[a] for a in order[:-1]), sizes[axis] + longer - depth)
    if longer is depth or longer.extent != _LANE:
        return Load(copy.named(stage.nodes), at), depth, longer
    # A pixel of a few colours is one word, so that neighbouring pixels can be made as a vector.
    colours = (copy.at((*new[:-1], n)).astype(UINT8).astype(INT32) << 8 * n for n in range(_LANE))
    words = Stage(copied[:-1], reduce(Value.__or__, colours)).named(stage.nodes)
    word: Value = Load(words, at[:-1])
    return (word >> size_value(8 * longer, INT32)).astype(dtype), depth, longer


def _direct(stage: Stage, codes: Value) -> Load | None:
    """The deepest load behind views that lies along the sum."""
    best = None
    for _ in range(_LONGEST_VIEW_CHAIN):
        if not isinstance(codes, Load) or isinstance(view := codes.source, Constant):
            break
        position = flatten_index(codes.sizes, view.shape)
        if is_strided(codes, stage) and stride_along(position, stage.variables[-1]) == 1:
            best = codes if stage.variables[-1] in variables_of(codes.sizes[-1]) else best
        if type(view) is not Stage or view.reduction:
            break
        codes = view.at(codes.sizes)
    return best


# A scale for each block


def _in_blocks(
    stage: Stage, left: _Operand, right: _Operand, dots: Sequence[DotStep]
) -> Stage | None:
    """Each block is summed in integers, and the blocks in floats."""
    depth, scale = stage.variables[-1], left.seen.scale
    if (
        working_type(stage.dtype) != FLOAT32
        or stage.terms != depth.extent
        or depth.extent % LEFT_BLOCK != 0
    ):
        return None
    if scale is None or left.own.zero is not None or left.own.codes.dtype != INT8:
        return None
    weights = held_decoding(right.seen, [depth], LEFT_BLOCK)
    if weights is None or weights.scale is None or block_length(scale, depth) < LEFT_BLOCK:
        return None
    if (found := _adjacent_codes(stage, left, INT8)) is None:
        return None
    data, bits = found[0], code_bits(weights.codes)
    dot = next(x for x in dots if bits == 4 or not x.saturates)
    rows = [x for x in stage.variables[:-1] if x in left.load.variables]
    shape = (*(x.extent for x in rows), depth.extent // LEFT_BLOCK)
    *own, block, within = indices_over((*shape, LEFT_BLOCK))

    def per_block(value: Value, reduction: Reduction | None = None) -> Load:
        moved: dict[Variable, Size] = binding((*rows, depth), (*own, block * LEFT_BLOCK + within))
        table = Stage(shape, rewrite(value, moved), reduction).named(stage.nodes)
        return Load(table, (*rows, depth // LEFT_BLOCK))

    factor = data.astype(FLOAT32) * per_block(widened(scale, FLOAT32))
    zero = held_zero(weights, dot.is_mixed)
    if zero is None or zero != 0:
        # One zero for all the weights is where each block's sum starts. Others need a product.
        sums = per_block(data.astype(INT32), Reduction("add", (LEFT_BLOCK,)))
        starts = sums.astype(FLOAT32) if zero is None else sums * -zero
        factor = Value.apply("after", factor, per_block(starts))
    total = as_contraction(stage, factor, weights.as_value(FLOAT32), dot).named(stage.nodes)
    if stage.dtype == FLOAT32:
        return total
    return Stage(stage.shape, total[stage.indices].astype(stage.dtype)).named(stage.nodes)

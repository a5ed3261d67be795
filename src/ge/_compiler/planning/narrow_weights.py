"""Weights stay as narrow in memory as they came, and a product decodes them as it reads them.

Floats that a 16-bit type holds exactly, as those of many checkpoints do, are held in that.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ge._base.symbolic import Index, Shape, estimate, product, variables_of
from ge._base.types import (
    BFLOAT16,
    FLOAT16,
    FLOAT32,
    UINT4,
    UINT8,
    Array,
    DType,
    extremes,
    working_type,
)
from ge._compiler.loops.decodings import (
    Decoding,
    as_held,
    block_length,
    code_bits,
    decoding_of,
    elements_of,
    is_byte,
    is_constant,
    widened,
)
from ge._compiler.loops.folding import Decoded, undecoded
from ge._compiler.loops.kernels import Contraction, Plan
from ge._compiler.loops.stages import Constant, Stage
from ge._compiler.loops.values import Apply, Load, Lookup, Source, Value, literal, rewrite
from ge._compiler.options import Options

_LEAST_WEIGHTS = 2**12  # fewer stay in the cache as floats, and are not worth decoding each time
_LEAST_STREAMED = 2**16  # of floats, for it to pay to find out whether they fit 16 bits
_MANY_ROWS = 64
_SCANNED_AT_ONCE = 2**16  # elements, so that the temporaries stay in the cache
_SPARE_BITS = {BFLOAT16: 16, FLOAT16: 13}  # of a float32's significand


def keep_weights_narrow(plan: Plan, options: Options) -> Plan:
    successors: dict[Stage, Stage] = {}

    def read(source: Source, indices: Shape) -> Value:
        if any(isinstance(each, Lookup) for each in variables_of(*indices)):
            return undecoded(successors.get(source, source), indices)  # type: ignore[call-overload]
        return (successors.get(source, source) if isinstance(source, Stage) else source)[indices]

    for stage in plan.stages:
        right = _narrow_right(stage) if isinstance(stage, Contraction) else None
        gathers = any(load.lookups and isinstance(load.source, Decoded) for load in stage.loads)
        if isinstance(stage, Contraction) and right is not None:
            factor = rewrite(stage.factor, load=read)
            successors[stage] = Contraction(stage.shape, stage.depths, factor, right).named(
                stage.nodes
            )
        elif gathers or plan.is_stale(stage, successors):
            successors[stage] = stage.rewritten(read)
    return plan.replacing(successors) if successors else plan


def _narrow_right(stage: Contraction) -> Value | None:
    right = stage.right
    if stage.dot or working_type(stage.dtype) != FLOAT32 or not isinstance(right, Load):
        return None
    if not is_constant(right) or estimate(product(right.source.shape)) < _LEAST_WEIGHTS:
        return None
    depth = [index for index in stage.reduced if isinstance(index, Index)]
    if depth and (found := decoding_of(right)):
        lane = 32 // code_bits(found.codes) if is_byte(found.codes.dtype) else 8
        if stage.depth % lane == 0 and (held := held_decoding(found, depth, lane)):
            return held.as_value(stage.dtype)
    formula = undecoded(right.source, right.sizes)
    if as_held(formula)[1] in _SPARE_BITS and isinstance(as_held(formula)[0], Load):
        return None if formula is right else formula
    rows = product(stage.shape[axis] for axis in stage.rows)
    is_streamed = not isinstance(rows, int) or rows < _MANY_ROWS
    if is_streamed and estimate(product(right.source.shape)) >= _LEAST_STREAMED:
        return None if (narrowed := _narrowed(right)) is right else narrowed
    return None


def held_decoding(found: Decoding, depth: Sequence[Index], least_block: int) -> Decoding | None:
    """The decoding with its codes in one constant of bytes, if panels can hold it."""
    for factor in found.factors.values():
        is_blocked = not factor.variables.isdisjoint(depth)
        if is_blocked and (len(depth) > 1 or block_length(factor, depth[0]) < least_block):
            return None
    codes, zero = found.codes, found.zero
    if not (isinstance(codes, Load) and is_byte(codes.dtype)):
        numbers = elements_of(codes)
        lowest, span = int(numbers.min()), int(numbers.max()) - int(numbers.min())
        if span > extremes(UINT8)[1]:
            return None
        array = (numbers - lowest).astype(UINT8).view(UINT4 if span < 16 else UINT8)
        used = sorted(
            (x for x in codes.variables if isinstance(x, Index)), key=lambda x: x.position
        )
        codes = Constant(array.squeeze(), array.dtype)[tuple(used)]
        zero = literal(-lowest, FLOAT32) if zero is None else widened(zero, FLOAT32) - lowest
    factors = found._replace(zero=zero).factors
    return Decoding(codes, **{name: _narrowed(_uniform(x)) for name, x in factors.items()})


def _uniform(factor: Value) -> Value:
    """A literal, if it loads only equal numbers."""

    def read(source: Source, indices: Shape) -> Value:
        assert isinstance(source, Constant)
        array = source.array
        is_uniform = array.flat[0] == array.flat[-1] and (array == array.flat[0]).all()
        return literal(array.flat[0], source.dtype) if is_uniform else source[indices]

    return rewrite(factor, load=read)


def _narrowed(value: Value) -> Value:
    """A load of floats, marked by casts if a 16-bit type holds them all exactly."""
    if (
        isinstance(value, Load)
        and isinstance(source := value.source, Constant)
        and source.storage_type == FLOAT32
    ):
        for dtype in _SPARE_BITS:
            if _fits(source.array, dtype):
                return Apply("cast", value.dtype, Apply("cast", dtype, value))
    return value


def _fits(array: Array, dtype: DType) -> bool:
    flat, spare = array.ravel("K"), np.uint32(2 ** _SPARE_BITS[dtype] - 1)
    for start in range(0, flat.size, _SCANNED_AT_ONCE):
        part = flat[start : start + _SCANNED_AT_ONCE]
        if np.bitwise_or.reduce(part.view(np.uint32)) & spare or not np.isfinite(part).all():
            return False
        with np.errstate(over="ignore"):
            if dtype == FLOAT16 and (part.astype(dtype) != part).any():
                return False
    return True

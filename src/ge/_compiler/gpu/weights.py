"""Weights stay as narrow on the device as they came, and kernels decode them as they read them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from ge._base.symbolic import Shape, flatten_index
from ge._base.types import INT32, SMALL_INTEGERS, UINT8, bit_width
from ge._compiler.loops.folding import Decoded
from ge._compiler.loops.kernels import Contraction, Plan
from ge._compiler.loops.stages import Constant, Stage
from ge._compiler.loops.values import Source, Value, cost_of, rewrite, size_value
from ge._compiler.options import Options

_LEAST_WEIGHTS = 2**12  # fewer stay in the cache as floats, and are not worth decoding each time
_MOST_DECODING = 32  # in instructions


def decode_weights(plan: Plan, options: Options) -> Plan:
    def read(source: Source, indices: Shape) -> Value:
        if isinstance(source, Decoded) and source.origin_size >= _LEAST_WEIGHTS:
            formula = rewrite(source.formula.at(indices), load=read)
            if cost_of(formula) <= _MOST_DECODING:
                return formula
        return source[indices]

    return _reading(plan, read)


def pack_codes(plan: Plan, options: Options) -> Plan:
    """NumPy gives a byte to each integer of 4 or 2 bits. On the device they share one."""

    @cache
    def packed(codes: Constant) -> Constant:
        bits = bit_width(codes.storage_type)
        fields = codes.array.view(UINT8).reshape(-1) & (2**bits - 1)
        fields = np.pad(fields, (0, -fields.size % (8 // bits))).reshape(-1, 8 // bits)
        shifts = np.arange(0, 8, bits, dtype=UINT8)
        return Constant(np.bitwise_or.reduce(fields << shifts, 1), UINT8)

    def read(source: Source, indices: Shape) -> Value:
        is_narrow = isinstance(source, Constant) and source.storage_type in SMALL_INTEGERS
        if not (is_narrow and isinstance(source, Constant) and source.array.size >= _LEAST_WEIGHTS):
            return source[indices]
        bits, position = bit_width(source.storage_type), flatten_index(indices, source.shape)
        shift = size_value(position % (8 // bits) * bits, INT32).astype(UINT8)
        byte = packed(source)[(position // (8 // bits),)]
        return (byte >> shift).astype(source.storage_type).astype(source.dtype)

    return _reading(plan, read)


def _reading(plan: Plan, read: Callable[[Source, Shape], Value]) -> Plan:
    """The left operand of a matrix product must stay one load."""

    def changed(stage: Stage) -> Stage:
        if not isinstance(stage, Contraction):
            return stage.rewritten(read)
        right = rewrite(stage.right, load=read)
        return Contraction(stage.shape, stage.depths, stage.factor, right).named(stage.nodes)

    loads = (x for stage in plan.stages for x in stage.loads if isinstance(x.source, Constant))
    return plan.mapped(changed) if any(read(x.source, x.sizes) is not x for x in loads) else plan

"""Products of quantised numbers. Scales are powers of two, so that results stay exact."""

import ml_dtypes
import numpy as np

from fuzz.cases import is_static
from fuzz.growing import FLOAT32, Kind, need

BYTES = [np.dtype(np.uint8), np.dtype(np.int8)]


def _codes(g, shape, dtype):
    limits = ml_dtypes.iinfo(dtype)
    lowest, highest = g.choice([(limits.min, limits.max), (max(limits.min, -3), 3)])
    return g.constant(g.numbers.integers(lowest, highest + 1, shape), dtype)


def _scales(g, shape):
    return g.constant(2.0 ** g.numbers.integers(-2, 1, shape), FLOAT32)


def _bytes(g, shape, suits):
    known = [x for x in g.tensors if x.dtype in BYTES and x.rank == len(shape) and suits(x)]
    return known[-1] if known and g.coin(0.8) else g.leaf(shape, g.choice(BYTES), constant=0)


def _zero(g, dtype):
    return g.choice([None, _codes(g, (), dtype), g.leaf([], dtype, constant=0)])


def _decoded(g, codes, axis=None):
    shape = () if axis is None or g.coin(0.3) else (codes.shape[axis][0],)
    zero = (
        _zero(g, codes.dtype) if axis is None else g.choice([None, _codes(g, shape, codes.dtype)])
    )
    return g.apply("DequantizeLinear", [codes, _scales(g, shape), zero], Kind.SUMS, axis=axis or 0)


def _perhaps_quantised(g, y):
    if g.coin():
        zero = _codes(g, (), g.choice(BYTES))
        g.apply("QuantizeLinear", [y, g.constant(8, FLOAT32), zero], Kind.JUMPS)


def quantised_matmul(g):
    shape = [*g.choices(g.axes, k=g.choice([0, 1, 1, 2])), g.static_axis(600)]
    x = _bytes(g, shape, lambda x: is_static(x.shape[-1]))
    weights = _codes(g, (x.shape[-1][0], g.static_axis(130)[0]), g.choice(BYTES))
    if g.coin():
        zeros = g.choice([None, _codes(g, weights.shape[1][:1], weights.dtype)])
        g.apply("MatMulInteger", [x, weights, _zero(g, x.dtype), zeros])
    else:
        _perhaps_quantised(
            g, g.apply("MatMul", [_decoded(g, x), _decoded(g, weights, 1)], Kind.SUMS)
        )


def quantised_convolution(g):
    channels = g.same(g.choice([1, 3, 4, 6, 8, 16, 32]))
    shape = [g.new_axis([1, 2]), channels, *(g.new_axis([3, 5, 8, 17]) for _ in range(2))]
    x = _bytes(g, shape, lambda x: is_static(x.shape[1]) and min(map(min, x.shape[1:])) > 2)
    groups = g.choice([n for n in (1, 1, 1, 2, x.shape[1][0]) if x.shape[1][0] % n == 0])
    taps, features = g.choice([1, 3]), groups * g.choice([1, 4, 8, 20])
    weights = _codes(g, (features, x.shape[1][0] // groups, taps, taps), g.choice(BYTES))
    window = {"group": groups, "pads": [g.coin()] * 4, "strides": [g.choice([1, 1, 2])] * 2}
    if g.coin(0.3):
        g.apply("ConvInteger", [x, weights, _zero(g, x.dtype)], **window)
    else:
        _perhaps_quantised(
            g, g.apply("Conv", [_decoded(g, x), _decoded(g, weights, 0)], Kind.SUMS, **window)
        )


def weights_in_blocks(g):
    block, dtype = (
        g.choice([16, 32, 64]),
        np.dtype(g.choice([*BYTES, ml_dtypes.int4, ml_dtypes.uint4])),
    )
    shape = [g.choice(g.axes), g.same(block * g.choice([2, 3, 5]))]
    x = g.shaped(shape, lambda x: is_static(x.shape[1]) and x.shape[1][0] % block == 0)
    need(x.dtype == FLOAT32 and x.shape[1][0])
    blocks = x.shape[1][0] // block, g.choice([48, 65, 130])
    zeros = g.choice([None, _codes(g, blocks, dtype)])
    operands = [_codes(g, (x.shape[1][0], blocks[1]), dtype), _scales(g, blocks), zeros]
    weights = g.apply("DequantizeLinear", operands, Kind.SUMS, axis=0, block_size=block)
    g.apply("MatMul", [x, weights], Kind.SUMS)


STEPS = [quantised_matmul, quantised_convolution, weights_in_blocks]

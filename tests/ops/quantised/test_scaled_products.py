"""GE's operators that take their scales as inputs, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from support import check, random

from ge.es import all as es

SCALE, OFFSET = abs(random(6)) / 8 + 0.01, random(6, seed=1)


def as_bytes(steps):
    return np.clip(np.rint(steps), -128, 127).astype(np.int8)


def test_quantising_by_channel():
    def function(x):
        return [
            es.AscendQuantV2(x, SCALE * 900, OFFSET),
            es.AscendQuantV2(x, np.float32([3, 4, 5]), sqrt_mode=True, round_mode="floor", axis=0),
        ]

    def reference(x):
        return [as_bytes(x * (SCALE * 900) + OFFSET), as_bytes(np.floor(x * [[9], [16], [25]]))]

    check(function, reference, [random(3, 6)])


def test_a_product_of_bytes():
    w, bias = random(6, 40, dtype="i1"), random(6, dtype="i4")
    encoded = SCALE.view(np.uint32).astype(np.uint64) | 1 << 46

    def function(x, rows):
        def product(*operands, dtype):
            return es.QuantBatchMatmulV3(x, w, *operands, dtype=np.dtype(dtype), transpose_x2=True)

        return [
            product(SCALE, None, bias, rows, dtype="f4"),
            product(SCALE[:1], None, OFFSET, dtype="f4"),
            product(encoded, OFFSET, bias, dtype="i1"),
        ]

    def reference(x, rows):
        total = x.astype(int) @ w.T
        floats = [(total + bias) * SCALE * rows[:, None], total * SCALE[0] + OFFSET]
        return [*map(np.float32, floats), as_bytes((total + bias) * SCALE + OFFSET)]

    check(function, reference, *([random(2, n, 40, dtype="i1"), random(n)] for n in (5, 1)))


@pytest.mark.parametrize("dtype", ["i1", ml_dtypes.int4])
def test_a_product_with_narrow_weights(dtype):
    codes = random(40, 6, dtype="i1").clip(-8, 7)
    w, scales, offsets = codes.astype(dtype), abs(random(2, 6)), random(2, 6, seed=1).round()

    def function(x):
        product, groups = es.WeightQuantBatchMatmulV2, {"antiquant_group_size": 32}
        return [
            product(x, w, SCALE[None], OFFSET[None], bias=OFFSET),
            product(x, w, scales, offsets, **groups),
            product(x, w.T, scales.T, offsets.T, transpose_weight=True, **groups),
            product(x, w.T, SCALE[:, None], None, SCALE * 99, OFFSET, transpose_weight=True),
        ]

    def reference(x):
        grouped = x @ ((codes + offsets.repeat(32, 0)[:40]) * scales.repeat(32, 0)[:40])
        small = as_bytes(x @ (codes * SCALE) * SCALE * 99 + OFFSET)
        return [x @ ((codes + OFFSET) * SCALE) + OFFSET, grouped, grouped, small]

    check(function, reference, [random(3, 40)], tolerance=1e-4)

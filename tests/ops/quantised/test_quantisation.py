"""GE's quantisation operators, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from support import check, graph_of, random

import ge
from ge.error import DataTypeError, ShapeError, UnsupportedError
from ge.es import all as ops
from ge.graph import DataType, Format

SHAPES = [(3, 35), (1, 17), (0, 1)]


def eighths(shape):
    """Multiples of 1/8 up to 200: arithmetic on them is exact, and many are ties."""
    return np.round(random(*shape) * 400).astype(np.float32) / 8


def codes(shape, dtype):
    info = ml_dtypes.iinfo(dtype)
    return np.random.default_rng(shape).integers(info.min, info.max + 1, shape).astype(dtype)


def saturated(x, dtype):
    info = ml_dtypes.iinfo(dtype)
    return np.clip(np.rint(x.astype(float)), info.min, info.max).astype(np.int64).astype(dtype)


def test_ascend_quant():
    roundings = {"Round": np.rint, "Floor": np.floor, "Ceil": np.ceil, "Trunc": np.trunc}
    check(
        lambda x: [
            *(ops.AscendQuant(x, scale=2.0, offset=1.0, round_mode=mode) for mode in roundings),
            ops.AscendQuant(x, scale=0.5, offset=-3.0, sqrt_mode=True, dst_type=DataType.DT_INT4),
            ops.AscendQuant(x, scale=8.0, offset=0.0, dst_type=DataType.DT_FLOAT8_E4M3FN),
        ],
        lambda x: [
            *(saturated(rounding(x * 2 + 1), np.int8) for rounding in roundings.values()),
            saturated(x / 4 - 3, ml_dtypes.int4),
            np.clip(x * 8, -448, 448).astype(ml_dtypes.float8_e4m3fn),
        ],
        *([eighths(shape)] for shape in SHAPES),
    )


@pytest.mark.parametrize("dtype", [np.int8, ml_dtypes.int4])
def test_ascend_anti_quant(dtype):
    check(
        lambda x: [
            ops.AscendAntiQuant(x, scale=0.3, offset=2.0),
            ops.AscendAntiQuant(
                x, scale=0.5, offset=1.0, sqrt_mode=True, dtype=DataType.DT_FLOAT16
            ),
        ],
        lambda x: [(x.astype("f4") + 2) * 0.3, (x.astype("f2") + 1) / 4],
        *([codes(shape, dtype)] for shape in SHAPES),
    )


def test_ascend_dequant():
    check(
        lambda x, scales: [
            ops.AscendDequant(x, scales),
            ops.AscendDequant(x, np.float16([0.5]), sqrt_mode=True, relu_flag=True),
        ],
        lambda x, scales: [x.astype("f4") * scales, np.maximum(x.astype("f4") / 4, 0)],
        *([codes(shape, np.int32), random(shape[1])] for shape in SHAPES),
    )


def test_ascend_dequant_finds_the_channels_by_format():
    check(
        lambda x, scales: ops.AscendDequant(x.set_format(Format.FORMAT_NCHW), scales),
        lambda x, scales: x.astype("f4") * scales[:, None, None],
        [codes((2, 3, 3, 3), np.int32), random(3)],
    )


def test_quantize():
    def operands(shape):
        scales = 2.0 ** random(shape[1], dtype=np.int8).clip(-2, 2).astype(np.float32)
        return [eighths(shape), scales, random(shape[1], dtype=np.int32)]

    check(
        lambda x, scales, zeros: [
            ops.Quantize(x, scales, zeros, dtype="torch.qint8"),
            ops.Quantize(x, np.float32([0.25]), None, dtype="torch.quint8"),
            ops.Quantize(x, np.float32(2**-26), np.int32(1), dtype="torch.qint32"),
            ops.Quantize(x, np.float32(1), np.float32(0.5), dtype="torch.int8"),
        ],
        lambda x, scales, zeros: [
            saturated(np.rint(x / scales) + zeros, np.int8),
            saturated(x * 4, np.uint8),
            saturated(x.astype(float) * 2**26 + 1, np.int32),
            saturated(x + 0.5, np.int8),
        ],
        *map(operands, SHAPES),
    )


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.int32])
def test_dequantize(dtype):
    info = np.iinfo(dtype)

    def reference(x, low, high):
        low, high = float(low[0]), float(high[0])
        step = (high - low) / (info.max - info.min)
        combined = np.interp(x, [info.min, info.max], [low, high])
        first = combined - low + round(low / step) * step
        scaled = x * max(high / info.max, low / info.min if info.min else 0)
        return [each.astype(np.float32) for each in (combined, first, scaled)]

    check(
        lambda *operands: [
            ops.Dequantize(*operands, mode=mode) for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")
        ],
        reference,
        *([codes(shape, dtype), np.float32([-3.1]), np.float32([2])] for shape in SHAPES),
    )


@pytest.mark.parametrize(("dtype", "largest"), [(DataType.DT_INT8, 127), (DataType.DT_INT4, 7)])
def test_dynamic_quant(dtype, largest):
    def reference(x):
        scale = np.abs(x).max(-1, initial=0) / np.float32(largest)
        return [saturated(x / np.where(scale == 0, 1, scale)[..., None], dtype.dtype), scale]

    calls = [[random(*shape), random(shape[1])] for shape in [*SHAPES, (2, 0)]]
    calls[0][0][1] = 0
    check(
        lambda x, smooth: [
            *ops.DynamicQuant(x, dst_type=dtype),
            *ops.DynamicQuant(x, smooth, dst_type=dtype),
        ],
        lambda x, smooth: [*reference(x), *reference(x * smooth)],
        *calls,
    )


ONE = np.float32(1)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x, q: ops.AscendQuant(x, scale=1.0, offset=0.0, round_mode="Hybrid"),
         UnsupportedError, "round_mode"),
        (lambda x, q: ops.AscendQuant(x, scale=1.0, offset=0.0, dst_type=0),
         DataTypeError, "float32"),
        (lambda x, q: ops.AscendAntiQuant(x, scale=1.0, offset=0.0), DataTypeError, "float32"),
        (lambda x, q: ops.AscendDequant(q, np.uint64([1])), UnsupportedError, "deq_scale"),
        (lambda x, q: ops.AscendDequant(q, ONE, dtype=2), DataTypeError, "int8"),
        (lambda x, q: ops.Quantize(x, ONE, dtype="qint8"), UnsupportedError, "dtype"),
        (lambda x, q: ops.Quantize(x, random(2), dtype="torch.qint8"), ShapeError, "2 scales"),
        (lambda x, q: ops.Quantize(x, random(3), dtype="torch.qint8", axis=2),
         ShapeError, "axis 2"),
        (lambda x, q: ops.Dequantize(q, ONE, ONE, mode="MAX"), UnsupportedError, "mode"),
        (lambda x, q: ops.Dequantize(q, random(3), ONE), ShapeError, "3 elements"),
        (lambda x, q: ops.DynamicQuant(x, None, [2])[0], UnsupportedError, "group_index"),
        (lambda x, q: ops.DynamicQuant(x, random(2))[0], ShapeError, "smooth_scales"),
    ],
)  # fmt: skip
def test_refusals(function, error, message):
    with pytest.raises(error, match=message):
        ge.compile(graph_of(function, ([2, 3], np.float32), ([2, 3], np.int8)))

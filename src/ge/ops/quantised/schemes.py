"""GE's quantisation operators, each with the conventions of the framework that it came from."""

from collections.abc import Callable

import numpy as np

from ge._base.types import FLOAT32, FLOATS, INTEGERS, SMALL_FLOATS, extremes, limits
from ge._compiler.loops.arithmetic import ceil, copysign, floor, where
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor
from ge.error import DataTypeError, UnsupportedError
from ge.ops.core.definition import Float, expect_one_of, operator
from ge.ops.maths.casts import element_type
from ge.ops.quantised.quantisation import centred, expect_quantised, float_type, quantised, spread

_ROUNDINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "Round": lambda x: x,  # `quantised` rounds to even
    "Floor": floor,
    "Ceil": ceil,
    "Trunc": lambda x: copysign(floor(abs(x)), x),
}
_TORCH_TYPES = {
    **{f"torch.q{name}": name for name in ("int8", "uint8", "int32")},
    **{f"torch.{name}": name for name in ("int8", "uint8", "int32")},
    **{f"torch.{name}": name for name in ("float8_e4m3fn", "float8_e5m2")},
}


def _scaled(x: Tensor, scale: Tensor | float, twice: bool) -> Tensor:
    return x * scale * scale if twice else x * scale


@operator()
def AscendQuant(
    x: Float,
    *,
    scale: float,
    offset: float,
    sqrt_mode: bool = False,
    round_mode: str = "Round",
    dst_type: int = 2,
) -> Tensor:
    """`x * scale + offset`, rounded and saturated. `sqrt_mode` applies the scale twice.

    `round_mode` is Round (ties to even), Floor, Ceil or Trunc. A small float takes only the first.
    """
    dtype = element_type(dst_type)
    expect_one_of("round_mode", round_mode, ["Round"] if dtype in SMALL_FLOATS else _ROUNDINGS)
    steps = _scaled(x.astype(FLOAT32), scale, sqrt_mode) + offset
    return quantised(_ROUNDINGS[round_mode](steps), dtype)


@operator()
def AscendQuantV2(
    x: Float,
    scale: Tensor,
    offset: Tensor | None,
    *,
    sqrt_mode: bool = False,
    round_mode: str = "round",
    dst_type: int = 2,
    axis: int = -1,
) -> Tensor:
    """AscendQuant with one scale and offset, or one for each index of `axis`.

    `round_mode` is round, floor, ceil or trunc.
    """
    dtype, modes = element_type(dst_type), [name.lower() for name in _ROUNDINGS]
    expect_one_of("round_mode", round_mode, ["round"] if dtype in SMALL_FLOATS else modes)
    steps = _scaled(x.astype(FLOAT32), per_channel(scale, x, axis), sqrt_mode)
    steps = steps if offset is None else steps + per_channel(offset, x, axis)
    return quantised(_ROUNDINGS[round_mode.capitalize()](steps), dtype)


def per_channel(numbers: Tensor, x: Tensor, axis: int = -1) -> Tensor:
    """As float32, to broadcast against `x`: one number, or one for each index of `axis`."""
    return spread(numbers.astype(FLOAT32).reshape([numbers.size]), x, axis)


@operator()
def AscendAntiQuant(
    x: Tensor, *, scale: float, offset: float, dtype: int = 0, sqrt_mode: bool = False
) -> Tensor:
    """`(x + offset) * scale` as the `DataType` `dtype`. `sqrt_mode` applies the scale twice."""
    return _scaled(centred(x, None) + offset, scale, sqrt_mode).astype(float_type(dtype))


@operator()
def AscendDequant(
    x: Tensor,
    deq_scale: Tensor,
    *,
    sqrt_mode: bool = False,
    relu_flag: bool = False,
    dtype: int = 0,
) -> Tensor:
    """`x * deq_scale`, then Relu if asked. `sqrt_mode` applies the scale twice.

    There is one scale, or one for each channel: axis 1 if the format of `x` starts with NC, else
    the last axis. Scales that are encoded in a uint64 are refused.
    """
    if deq_scale.dtype not in FLOATS:
        raise UnsupportedError(f"deq_scale must be a float, not {deq_scale.dtype}")
    channel = 1 if x.format.startswith("NC") else -1
    y = _scaled(centred(x, None), per_channel(deq_scale, x, channel), sqrt_mode)
    return (y.maximum(0) if relu_flag else y).astype(float_type(dtype))


@operator()
def Quantize(
    x: Tensor, scales: Tensor, zero_points: Tensor | None, *, dtype: str, axis: int = 1
) -> Tensor:
    """`round(x / scales) + zero_points`, saturated, with one scale or one for each index of `axis`.

    `dtype` is a PyTorch name, such as "torch.qint8", "torch.quint8" or "torch.qint32".
    """
    expect_one_of("dtype", dtype, _TORCH_TYPES)
    steps = x.astype(FLOAT32) / spread(scales.astype(FLOAT32), x, axis)
    result_type = np.dtype(_TORCH_TYPES[dtype])
    if zero_points is None:
        return quantised(steps, result_type)
    if zero_points.dtype in FLOATS:  # a float zero point is added before rounding, as in PyTorch
        return quantised(steps + spread(zero_points.astype(FLOAT32), x, axis), result_type)
    return quantised(steps, result_type, spread(zero_points, x, axis))


@operator()
def Dequantize(
    x: Tensor, min_range: Float, max_range: Float, *, mode: str = "MIN_COMBINED"
) -> Tensor:
    """Maps the range of an integer type to float32 from `min_range` to `max_range`.

    The modes are TensorFlow's. MIN_COMBINED maps the ends to each other, MIN_FIRST first moves
    `min_range` to a whole number of steps from 0, and SCALED keeps 0 at 0.
    """
    expect_one_of("mode", mode, ("MIN_COMBINED", "MIN_FIRST", "SCALED"))
    if x.dtype not in INTEGERS:
        raise DataTypeError(f"x must be an integer, not {x.dtype}")
    lowest, highest = map(float, extremes(x.dtype))
    low, high = (end.scalar().astype(FLOAT32) for end in (min_range, max_range))
    if mode == "SCALED":
        step = (high / highest).maximum(low / lowest) if lowest else high / highest
        return centred(x, None) * step
    step = (high - low) / (highest - lowest)
    if mode == "MIN_FIRST":
        low = where(step.equal(0), low, copysign(floor(abs(low / step) + 0.5), low) * step)
    return (centred(x, None) - lowest) * step + low


@operator(outputs="y scale")
def DynamicQuant(
    x: Float, smooth_scales: Float | None, group_index: Tensor | None, *, dst_type: int = 2
) -> tuple[Tensor, Tensor]:
    """Quantises each row of `x * smooth_scales` so that its largest magnitude just fits.

    A row of zeros has scale 0. `group_index` must be left out.
    """
    if group_index is not None:
        raise UnsupportedError("group_index is not supported")
    expect_quantised(dtype := element_type(dst_type), "dst_type")
    x, width = x.astype(FLOAT32), x.shape[x.axis(-1)]
    if smooth_scales is not None:
        require_equal(smooth_scales.size, width, "there are {} smooth_scales for rows of {}")
        x = x * smooth_scales.astype(FLOAT32).reshape([width])
    scale = abs(x).max([-1]).maximum(0) / float(limits(dtype).max)
    return quantised(x / where(scale.equal(0), 1, scale).unsqueeze([-1]), dtype), scale

"""Linear quantisation: a number is held as `round(number / scale) + zero_point`."""

from collections.abc import Callable, Iterable

from ge._base.symbolic import Shape, Size, ceil_divide, equality, maximum
from ge._base.types import (
    FLOAT8_E8M0,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT32,
    INTEGERS,
    SMALL_FLOATS,
    SMALL_TYPES,
    UINT8,
    DType,
    extremes,
)
from ge._compiler.loops.arithmetic import round_to_even, where
from ge._compiler.loops.broadcasting import broadcast_index
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.tensor import Tensor, compute, full, pointwise, reduce_over
from ge._compiler.loops.values import Value, guard, literal
from ge.error import DataTypeError, GraphError, ShapeError
from ge.ops.core.definition import Float, operator
from ge.ops.maths.casts import Elements, element_type, saturated

_WHOLE = 1.5 * 2**23  # a float32 of this size has no bits for a fraction
_LIFT = 2.0**64
_NEAREST_STAGES = 64
_QUANTISED = {each for each in INTEGERS if each.itemsize <= 4} | (SMALL_TYPES - {FLOAT8_E8M0})


def expect_quantised(dtype: DType, name: str) -> None:
    if dtype not in _QUANTISED:
        raise DataTypeError(f"{name} must be an integer of up to 32 bits or a small float: {dtype}")


def float_type(data_type: int) -> DType:
    if (dtype := element_type(data_type)) not in FLOATS:
        raise DataTypeError(f"{dtype} was asked for where a float of 16 bits or more is needed")
    return dtype


def quantised(
    steps: Elements, dtype: DType, zero_point: Elements | None = None, saturate: bool = True
) -> Elements:
    """Round `steps`, which is `number / scale`, add `zero_point`, and convert to `dtype`."""
    expect_quantised(dtype, "the quantised type")
    wide = FLOAT64 if dtype.itemsize == 4 or steps.dtype == FLOAT64 else FLOAT32
    steps = steps.astype(wide)
    if wide == FLOAT32 and dtype in INTEGERS and (zero_point is None or zero_point.dtype == dtype):
        return _rounded_by_adding(steps, dtype, zero_point)
    # Round before adding the zero point, since an odd one would change how ties round to even.
    steps = steps if dtype in SMALL_FLOATS else round_to_even(steps)
    steps = steps if zero_point is None else steps + zero_point.astype(wide)
    if dtype in SMALL_FLOATS:
        return saturated(steps, dtype) if saturate else steps.astype(dtype)
    lowest, highest = extremes(dtype)
    return (steps if dtype in INTEGERS else steps.maximum(lowest).minimum(highest)).astype(dtype)


def _rounded_by_adding(steps: Elements, dtype: DType, zero_point: Elements | None) -> Elements:
    """In a few instructions: a large addend leaves the integer in a float's lowest bits."""

    def element(x: Value, zero: Value) -> Value:
        low, high = (bound - zero.astype(FLOAT32) for bound in extremes(dtype))
        if dtype.kind == "i":  # NaN gives code 0, as it does in the next line for the unsigned
            x = where(x.equal(x), x, -zero.astype(FLOAT32))
        x = where(x > low, x, low)
        return ((where(x < high, x, high) + _WHOLE).bitcast(INT32) + zero.astype(INT32)).astype(
            dtype
        )

    if isinstance(steps, Value):
        return element(steps, literal(0, dtype) if zero_point is None else zero_point)
    return pointwise(
        element, steps, full((), literal(0, dtype)) if zero_point is None else zero_point
    )


def _follows_a_sum(x: Tensor) -> bool:
    for source in (sources := [x.source]):
        if isinstance(source, Stage) and len(sources) < _NEAREST_STAGES:
            if source.reduction and source.reduction.combiner == "add":
                return True
            sources += source.producers
    return False


def over_scale(x: Tensor) -> Callable[[Value, Value], Value]:
    """How to divide an element of `x` by a scale. The last bit of what follows a sum depends on
    the order of that sum, so a product with the reciprocal is as good, and much faster."""

    def by_reciprocal(element: Value, scale: Value) -> Value:
        lift = where(abs(scale) < 1 / _LIFT, literal(_LIFT, scale.dtype), 1)  # it must not overflow
        return element * lift * (1 / (scale * lift))

    return by_reciprocal if x.dtype == FLOAT32 and _follows_a_sum(x) else Value.__truediv__


def centred(
    x: Elements, zero_point: Elements | None, name: str = "x", dtype: DType = FLOAT32
) -> Elements:
    """`x - zero_point` as `dtype`."""
    expect_quantised(x.dtype, name)
    if zero_point is None:
        return x.astype(dtype)
    if zero_point.dtype != x.dtype:
        raise DataTypeError(f"{name} is {x.dtype} but its zero point is {zero_point.dtype}")
    if x.dtype.itemsize == 4:
        return (x.astype(FLOAT64) - zero_point.astype(FLOAT64)).astype(dtype)
    return x.astype(dtype) - zero_point.astype(dtype)


def spread(parameter: Tensor, x: Tensor, axis: int) -> Tensor:
    """One scale or zero point, or one for each position on `axis`, shaped to broadcast to `x`."""
    if parameter.size == 1:
        return parameter.scalar()
    axis = x.axis(axis)
    if parameter.rank != 1:
        raise ShapeError(f"a scale or zero point has rank {parameter.rank} instead of 0 or 1")
    size = x.shape[axis]
    expect_one_or(size, parameter.size)
    shape = (size, *(1,) * (x.rank - axis - 1))
    return compute(shape, lambda i, *_: parameter[broadcast_index((i,), (size,), parameter.shape)])


def expect_one_or(size: Size, count: Size) -> None:
    fits = maximum(equality(count, size), equality(count, 1))
    require(fits, "there are {} scales or zero points for an axis of size {}", count, size)


def _reader(parameter: Tensor, x: Tensor, axis: int, block_size: int) -> Callable[[Shape], Value]:
    """A function from an index of `x` to its scale or zero point.

    It reads `parameter` with no intermediate stage, so that a constant `x` folds completely.
    """
    if block_size < 0:
        raise GraphError(f"block_size {block_size} is negative")
    if not block_size or parameter.size == 1:
        shaped = spread(parameter, x, axis)
        return lambda at: shaped[at[x.rank - shaped.rank :]]
    if parameter.rank != x.rank:
        raise ShapeError(f"x has rank {x.rank} but its blocks' scales have rank {parameter.rank}")
    axis = x.axis(axis)
    for other, (count, size) in enumerate(zip(parameter.shape, x.shape, strict=True)):
        wanted = ceil_divide(size, block_size) if other == axis else size
        require_equal(count, wanted, f"axis {other} has {{}} scales or zero points instead of {{}}")
    return lambda at: parameter[(*at[:axis], at[axis] // block_size, *at[axis + 1 :])]


@operator(ours=True)
def QuantizeLinear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None,
    *,
    axis: int = 1,
    block_size: int = 0,
    dst_type: int = -1,
    precision_type: int = -1,
    saturate: bool = True,
) -> Tensor:
    """`round(x / scale) + zero_point`, with ties to even and saturating, as in ONNX.

    There is one scale, or one for each position on `axis`, or one for each `block_size` of them.
    The result has `dst_type`, else the zero point's type, else uint8. The division is done in
    `precision_type`, else in the scale's type. Without `saturate`, an 8-bit float overflows.
    """
    dtype = UINT8 if zero_point is None else zero_point.dtype
    if dst_type != -1:
        dtype = element_type(dst_type)
    if zero_point is not None and zero_point.dtype != dtype:
        raise DataTypeError(f"the result is {dtype} but the zero point is {zero_point.dtype}")
    precision = scale.dtype if scale.dtype in FLOATS else FLOAT64 if x.dtype == INT32 else FLOAT32
    if precision_type != -1:
        precision = float_type(precision_type)
    scales = _reader(scale, x, axis, block_size)
    zeros = None if zero_point is None else _reader(zero_point, x, axis, block_size)
    divide = over_scale(x) if precision == FLOAT32 and scale.size == 1 else Value.__truediv__

    def element(*at: Size) -> Value:
        steps = divide(x[at].astype(precision), scales(at).astype(precision))
        return quantised(steps, dtype, zeros(at) if zeros else None, saturate)

    return compute(x.shape, element)


@operator(ours=True)
def DequantizeLinear(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None,
    *,
    axis: int = 1,
    block_size: int = 0,
    dst_type: int = -1,
) -> Tensor:
    """`(x - zero_point) * scale`, with the scales laid out as for QuantizeLinear.

    The result has `dst_type`, else the scale's type; float32 if that is float8_e8m0.
    """
    dtype = scale.dtype if scale.dtype in FLOATS else FLOAT32
    if dst_type != -1:
        dtype = float_type(dst_type)
    scales = _reader(scale, x, axis, block_size)
    zeros = None if zero_point is None else _reader(zero_point, x, axis, block_size)

    def element(*at: Size) -> Value:
        steps = centred(x[at], zeros(at) if zeros else None)
        return (steps * scales(at).astype(FLOAT32)).astype(dtype)

    return compute(x.shape, element)


def covering(x: Tensor, axes: Iterable[int]) -> tuple[Tensor, Tensor]:
    """The ends of the range that holds 0 and the elements along `axes`, which are kept.

    Both come from one pass, and row by row at first, which the kernel that makes the rows can do.
    """
    *outer, last = sorted(x.axes(axes)) or [-1]

    def term(*at: Size) -> Value:
        *place, side, along = at
        element = x[[along if axis == last else index for axis, index in enumerate(place)]]
        return guard(side - 1, element, -element)

    rows = [1 if axis == last else size for axis, size in enumerate(x.shape)]
    ends = reduce_over("maximum", [*rows, 2], [1 if last < 0 else x.shape[last]], term)
    ends = ends.max(outer, True).maximum(0).move_axis(-1, 0)
    return 0 - ends.row(0), ends.row(1)


@operator(outputs="y scale zero_point", ours=True)
def DynamicQuantizeLinear(x: Float) -> tuple[Tensor, Tensor, Tensor]:
    """Quantises to uint8 with the scale and zero point that just cover `x` and 0, as in ONNX."""
    x = x.astype(FLOAT32)
    low, high = (end.reshape(()) for end in covering(x, range(x.rank)))
    scale = where(high.equal(low), 1, (high - low) / 255)
    zero_point = quantised(-low / scale, UINT8)
    return quantised(pointwise(over_scale(x), x, scale), UINT8, zero_point), scale, zero_point

"""Reductions over any set of axes."""

import math

from ge._base.symbolic import maximum, product
from ge._base.types import NUMBERS, working_type
from ge._compiler.loops.arithmetic import exp, log, sqrt, where
from ge._compiler.loops.tensor import Tensor, full, pointwise
from ge._compiler.loops.values import literal, size_value
from ge.error import DataTypeError
from ge.graph import DataType
from ge.ops.core.definition import Bool, Float, Ints, Number, Same, operator
from ge.ops.maths.casts import Cast


def _axes(x: Tensor, axes: Tensor, noop_with_empty_axes: bool = True) -> list[int]:
    listed = axes.integers()
    return listed if listed or noop_with_empty_axes else list(range(x.rank))


@operator()
def ReduceSum(
    x: Number, axes: Tensor, *, keep_dims: bool = False, noop_with_empty_axes: bool = True
) -> Number:
    """The sum over `axes`. No axes means none, or all if `noop_with_empty_axes` is false."""
    return x.sum(_axes(x, axes, noop_with_empty_axes), keep_dims)


@operator()
def ReduceSumD(x: Number, *, axes: Ints, keep_dims: bool = False) -> Number:
    """ReduceSum with its axes as an attribute."""
    return x.sum(axes, keep_dims)


@operator()
def ReduceMean(
    x: Number, axes: Tensor, *, keep_dims: bool = False, noop_with_empty_axes: bool = True
) -> Number:
    """The mean over `axes`, which are read as in ReduceSum."""
    return x.mean(_axes(x, axes, noop_with_empty_axes), keep_dims)


@operator()
def ReduceMeanD(
    x: Number, *, axes: Ints, keep_dims: bool = False, noop_with_empty_axes: bool = False
) -> Number:
    """ReduceMean with its axes as an attribute."""
    return x.mean(axes if axes or noop_with_empty_axes else range(x.rank), keep_dims)


@operator()
def ReduceMeanWithCast(
    x: Tensor,
    axes: Tensor,
    *,
    keep_dims: bool = False,
    noop_with_empty_axes: bool = True,
    dtype: DataType = DataType.DT_UNDEFINED,
) -> Tensor:
    """ReduceMean of `x` cast to `dtype`, if that is given."""
    if (x := x if dtype is DataType.DT_UNDEFINED else Cast(x, dst_type=dtype)).dtype not in NUMBERS:
        raise DataTypeError(f"it takes numbers, not {x.dtype}")
    return x.mean(_axes(x, axes, noop_with_empty_axes), keep_dims)


@operator()
def ReduceMax(
    x: Same, axes: Tensor, *, keep_dims: bool = False, noop_with_empty_axes: bool = True
) -> Same:
    """The maximum over `axes`, which are read as in ReduceSum."""
    return x.max(_axes(x, axes, noop_with_empty_axes), keep_dims)


@operator()
def ReduceMaxD(x: Same, *, axes: Ints, keep_dims: bool = False) -> Same:
    """ReduceMax with its axes as an attribute."""
    return x.max(axes, keep_dims)


@operator()
def ReduceMin(
    x: Same, axes: Tensor, *, keep_dims: bool = False, noop_with_empty_axes: bool = True
) -> Same:
    """The minimum over `axes`, which are read as in ReduceSum."""
    return x.reduce("minimum", _axes(x, axes, noop_with_empty_axes), keep_dims)


@operator()
def ReduceProd(
    x: Number, axes: Tensor, *, keep_dims: bool = False, noop_with_empty_axes: bool = True
) -> Number:
    """The product over `axes`, which are read as in ReduceSum."""
    return x.reduce("multiply", _axes(x, axes, noop_with_empty_axes), keep_dims)


@operator()
def ReduceProdD(x: Number, *, axes: Ints, keep_dims: bool = False) -> Number:
    """ReduceProd with its axes as an attribute."""
    return x.reduce("multiply", axes, keep_dims)


@operator()
def ReduceAll(x: Bool, axes: Tensor, *, keep_dims: bool = False) -> Bool:
    """True where every element along `axes` is."""
    return x.reduce("minimum", _axes(x, axes), keep_dims)


@operator()
def ReduceAny(x: Bool, axes: Tensor, *, keep_dims: bool = False) -> Bool:
    """True where some element along `axes` is."""
    return x.max(_axes(x, axes), keep_dims)


@operator()
def ReduceLogSumExp(
    x: Float, axes: Tensor, *, keep_dims: bool = False, noop_with_empty_axes: bool = False
) -> Float:
    """`log(sum(exp(x)))` over `axes`, without overflow."""
    reduced = _axes(x, axes, noop_with_empty_axes)
    largest = x.max(reduced, keepdims=True)
    # Shifting by an infinity would give NaN.
    shift = where(abs(largest) < math.inf, largest, 0)
    result = log(exp(x - shift).sum(reduced, keepdims=True)) + shift
    return result if keep_dims else result.squeeze(reduced)


def _variance(x: Tensor, mean: Tensor, axes: Ints, correction: int, keeps: bool) -> Tensor:
    count = maximum(product(x.shape[axis] for axis in x.axes(axes)) - correction, 0)
    divisor = size_value(count, working_type(x.dtype))
    return pointwise(lambda total: total / divisor, ((x - mean) ** 2).sum(axes, keeps))


@operator(outputs="std mean")
def ReduceStdV2(
    x: Float,
    *,
    dim: Ints = (),
    correction: int = 1,
    keepdim: bool = False,
    is_mean_out: bool = True,
) -> tuple[Float, Float]:
    """The standard deviation and the mean over `dim`, or over all axes if it is empty.

    The squares are divided by their count less `correction`.
    """
    mean = x.mean(axes := dim or range(x.rank), keepdims=True)
    deviation = sqrt(_variance(x, mean, axes, correction, keepdim))
    return deviation, mean if keepdim else mean.squeeze(axes)


@operator()
def ReduceStdWithMean(
    x: Float,
    mean: Float,
    *,
    dim: Ints = (),
    unbiased: bool = True,
    keepdim: bool = False,
    invert: bool = False,
    epsilon: float = 0.001,
    correction: int = 1,
) -> Float:
    """ReduceStdV2's deviation about a given `mean`. Unless `unbiased` there is no correction.

    With `invert` it gives `1 / sqrt(variance + epsilon)`.
    """
    variance = _variance(x, mean, dim or range(x.rank), correction * unbiased, keepdim)
    return 1 / sqrt(variance + epsilon) if invert else sqrt(variance)


@operator()
def LpNormV2(
    x: Float, *, p: float = 2.0, axes: Ints = (), keepdim: bool = False, epsilon: float = 1e-12
) -> Float:
    """PyTorch's `p`-norm over `axes`, or over all if there are none. `epsilon` is not used."""
    listed = axes or range(x.rank)
    if math.isinf(p):
        return abs(x).reduce("maximum" if p > 0 else "minimum", listed, keepdim)
    if p == 0:
        return where(x.equal(0), 0, full((), literal(1, x.dtype))).sum(listed, keepdim)
    total = (abs(x) ** p).sum(listed, keepdim)
    return sqrt(total) if p == 2 else total ** (1 / p)

"""Reductions over any set of axes."""

import math

from ge._compiler.loops.arithmetic import exp, log, where
from ge._compiler.loops.tensor import Tensor
from ge.ops.core.definition import Bool, Float, Ints, Number, Same, operator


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
def ReduceMax(
    x: Same, axes: Tensor, *, keep_dims: bool = False, noop_with_empty_axes: bool = True
) -> Same:
    """The maximum over `axes`, which are read as in ReduceSum."""
    return x.max(_axes(x, axes, noop_with_empty_axes), keep_dims)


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

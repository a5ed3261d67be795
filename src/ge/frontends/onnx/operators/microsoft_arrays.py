"""The operators on plain arrays that the domain com.microsoft has, or had before ONNX did."""

from __future__ import annotations

from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, converts
from ge.frontends.onnx.operators.images import pad
from ge.ops.core.definition import expect_one_of


@converts("com.microsoft.ExpandDims")
def expand_dims(x: Holder, axis: Holder) -> Holder:
    return ops.ExpandDims(x, axis)


@converts("com.microsoft.Range")
def range_(start: Holder, limit: Holder, delta: Holder | None = None) -> Holder:
    return ops.Range(start, limit, ops.OnesLike(start) if delta is None else delta)


@converts("com.microsoft.Pad")
def pad_by_rows(
    x: Holder, pads: Holder, value: Holder | None = None, *, mode: str = "constant"
) -> Holder:
    """`pads` may be a matrix of one row."""
    return pad(x, ops.Reshape(pads, [-1]), value, mode=mode)


@converts("com.microsoft.Unique")
def unique(x: Holder) -> list[Holder]:
    y, _, places, counts = ops.UniqueSlices(ops.EnsureShape(x, shape=[-1]), axis=0, sorted=False)
    return [y, places, counts]


@converts("com.microsoft.UnfoldTensor")
def unfold(x: Holder, *, size: int, dim: int = -1, step: int = 1) -> Holder:
    return ops.Unfold(x, axis=dim, size=size, step=step)


@converts("com.microsoft.Inverse")
def inverse(x: Holder) -> Holder:
    return ops.Inverse(x)


@converts("com.microsoft.CDist")
def distances(a: Holder, b: Holder, *, metric: str = "sqeuclidean") -> Holder:
    """From the differences themselves, since expanding the square cancels for close points."""
    expect_one_of("metric", metric, ("sqeuclidean", "euclidean"))
    a, b = (ops.EnsureShape(x, shape=[-1, -1]) for x in (a, b))
    squares = ops.ReduceSumD(ops.Square(a[:, None] - b), axes=[2])
    return ops.Sqrt(squares) if metric == "euclidean" else squares

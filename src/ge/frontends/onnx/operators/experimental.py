"""Operators that early versions of ONNX called experimental and later dropped. Files hold them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.frontends.onnx.operators import normalisation
from ge.frontends.onnx.protos import data_type
from ge.graph import DataType


@converts("Affine")
def affine(x: Holder, *, alpha: float = 1.0, beta: float = 0.0) -> Holder:
    return x * alpha + beta


@converts("Scale")
def scaled(x: Holder, *, scale: float = 1.0) -> Holder:
    return x * scale


@converts("ScaledTanh")
def scaled_tanh(x: Holder, *, alpha: float, beta: float) -> Holder:
    return ops.Tanh(x * beta) * alpha


@converts("ParametricSoftplus")
def parametric_softplus(x: Holder, *, alpha: float, beta: float) -> Holder:
    return ops.Softplus(x * beta) * alpha


@converts("ImageScaler")
def image_scaler(x: Holder, *, bias: Sequence[float] = (), scale: float = 1.0) -> Holder:
    y = ops.EnsureShape(x, shape=[-1, len(bias) or -1, -1, -1]) * scale
    return y + ops.CastLike(np.array(bias, np.float32).reshape(-1, 1, 1), x) if bias else y


@converts("Crop")
def crop(x: Holder, *, border: Ints, scale: Ints = ()) -> Holder:
    """`border` is (left, top, right, bottom). `scale` gives the height and the width instead."""
    if len(border) != 4 or len(scale) not in (0, 2) or min([*border, *scale]) < 0:
        raise GraphError("border must have four sizes and scale two or none, and none negative")
    left, top, right, bottom = border
    sizes = ops.Shape(x, dtype=DataType.DT_INT64)
    kept = scale or sizes[2:] - [top + bottom, left + right]
    shape = ops.ConcatD([sizes[:2], kept], concat_dim=0)
    # Slice alone would take a size of -1 for all the rest, where the borders overlap by one.
    return ops.BroadcastTo(ops.Slice(x, [0, 0, top, left], shape), shape)


@converts("DynamicSlice")
def dynamic_slice(x: Holder, starts: Holder, ends: Holder, axes: Holder | None = None) -> Holder:
    return ops.StridedSliceV2(x, starts, ends, axes)


@converts("MeanVarianceNormalization")
def mean_variance_normalization(
    x: Holder, *, across_channels: int = 0, normalize_variance: int = 1
) -> Holder:
    axes = [0, 1, 2, 3] if across_channels else [0, 2, 3]
    if normalize_variance:
        return normalisation.mean_variance_normalization(x, axes=axes)
    return x - ops.ReduceMean(x, axes, keep_dims=True)


@converts("ConstantFill")
def constant_fill(
    like: Holder | None = None,
    *,
    dtype: int = TensorProto.FLOAT,
    extra_shape: Ints = (),
    input_as_shape: int = 0,
    shape: Ints | None = None,
    value: float = 0.0,
    site: Site,
) -> Holder:
    """The shape is an attribute, or the input's shape or values and then `extra_shape`."""
    if (like is None) == (shape is None) or (like is None and (extra_shape or input_as_shape)):
        raise GraphError("it needs either shape alone, or an input")
    sizes = site.builder.create_const(np.array(shape or extra_shape, np.int64))
    if like is not None:
        first = like if input_as_shape else ops.Shape(like)
        sizes = ops.ConcatD([ops.Cast(first, dst_type=DataType.DT_INT64), sizes], concat_dim=0)
    return ops.Fill(sizes, np.array(value).astype(data_type(dtype).dtype))

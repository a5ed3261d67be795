"""ONNX's matrix products and normalisations."""

from __future__ import annotations

from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Site, converts
from ge.frontends.onnx.protos import data_type


@converts("MatMul")
def matmul(a: Holder, b: Holder) -> Holder:
    return a @ b


@converts("Gemm", since=7)
def gemm(
    a: Holder,
    b: Holder,
    c: Holder | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Holder:
    y = ops.MatMul(a, b, transpose_x1=bool(transA), transpose_x2=bool(transB))
    y = y if alpha == 1 else y * alpha
    if c is not None and beta != 0:
        y += c if beta == 1 else c * beta
    return ops.CastLike(y, a)


@converts("Einsum")
def einsum(*operands: Holder, equation: str) -> Holder:
    return ops.Einsum(operands, equation=equation)


@converts("Softmax", "LogSoftmax")
def flattened_softmax(x: Holder, *, axis: int = 1, site: Site) -> Holder:
    return ops.SoftmaxFromAxis(x, axis=axis, logarithm=site.op_type == "LogSoftmax")


@converts("Softmax", "LogSoftmax", since=13)
def softmax(x: Holder, *, axis: int = -1, site: Site) -> list[Holder]:
    return site.builder.apply(f"{site.op_type}V2", [x], {"axes": [axis]})


@converts("LayerNormalization")
def layer_normalization(
    x: Holder,
    scale: Holder,
    bias: Holder | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> list[Holder]:
    shift = -0.0 if bias is None else bias
    y, *statistics = ops.LayerNormV3(x, scale, shift, begin_norm_axis=axis, epsilon=epsilon)
    return [y, *(ops.Cast(each, dst_type=data_type(stash_type)) for each in statistics)]

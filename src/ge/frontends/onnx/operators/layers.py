"""ONNX's matrix products and normalisations."""

from __future__ import annotations

import numpy as np

from ge._base.limits import LARGEST_RANK
from ge._base.types import FLOATS
from ge.es import all as ops
from ge.frontends.nodes import prepared, with_extras
from ge.frontends.onnx.converters import Holder, Site, converts, known_value
from ge.frontends.onnx.protos import data_type


@converts("MatMul")
def matmul(a: Holder, b: Holder) -> Holder:
    return ops.BatchMatMulV2(a, b)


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
    y = ops.MatMulV2(a, b, transpose_x1=bool(transA), transpose_x2=bool(transB))
    c = None if beta == 0 else c
    if alpha == 1 and (c is None or beta == 1):
        return y if c is None else y + c
    if (alpha % 1 or beta % 1) and not any(map(_is_float, (a, b, c))):
        # Muls would round each term of integers on its own.
        return ops.CastLike(y * alpha if c is None else y * alpha + c * beta, a)
    y = ops.Muls(y, value=alpha)
    return y if c is None else y + ops.Muls(c, value=beta)


def _is_float(x: Holder | None) -> bool:
    declared = None if x is None else x.node.outputs[x.port].description.declared_type
    return declared is not None and declared.dtype in FLOATS


@converts("Einsum")
def einsum(*operands: Holder, equation: str) -> Holder:
    return ops.Einsum(operands, equation=equation)


@converts("Softmax", "LogSoftmax")
def flattened_softmax(x: Holder, *, axis: int = 1, site: Site) -> Holder:
    """It covers `axis` and all later axes, which can be listed only if they count from the end."""
    is_listed = -LARGEST_RANK <= axis < 0
    axes = list(range(axis, 0)) if is_listed else [axis]
    y: Holder = site.builder.apply(f"{site.op_type}V2", [x], {"axes": axes})[0]
    return y if is_listed else with_extras(y, "onnx.Softmax")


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
    site: Site,
) -> list[Holder]:
    gamma, beta = _spread(scale, bias), -0.0 if bias is None else _spread(bias, scale)
    norm = ops.LayerNormV3 if site.output_count > 2 else ops.LayerNorm
    y, *statistics = norm(
        x, gamma, beta, begin_norm_axis=axis, begin_params_axis=axis, epsilon=epsilon
    )
    wanted = statistics[: site.output_count - 1]
    return [y, *(ops.Cast(each, dst_type=data_type(stash_type)) for each in wanted)]


def _spread(vector: Holder, other: Holder | None) -> Holder:
    """Through the BroadcastTo that GE's passes expect. Its shape does not come from the input,
    since a further reader of that would keep patterns from matching."""
    arrays = [known_value(each) for each in (vector, other or vector)]
    if arrays[0] is None or arrays[1] is None:
        return prepared("BroadcastTo", vector, prepared("Shape", vector, dtype=np.int64))
    shape = np.broadcast_shapes(arrays[0].shape, arrays[1].shape)
    return prepared("BroadcastTo", vector, np.array(shape, np.int64))

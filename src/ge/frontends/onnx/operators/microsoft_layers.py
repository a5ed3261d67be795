"""The products, activations and normalisations that onnxruntime's optimiser fuses.

Each is taken apart again here, since the compiler does its own fusion.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, converts
from ge.frontends.onnx.operators import elementwise, experimental
from ge.frontends.onnx.operators.layers import gemm
from ge.frontends.onnx.operators.normalisation import stashed
from ge.frontends.onnx.protos import data_type
from ge.graph import DataType
from ge.ops.core.definition import expect_one_of

# The activations that a product may name, with their parameters in the order of FusedConv's list.
_ACTIVATIONS: dict[str, tuple[Callable[..., Holder], tuple[str, ...]]] = {
    "Clip": (elementwise.clip_by_attributes, ("min", "max")),
    "Elu": (elementwise.elu, ("alpha",)),
    "HardSigmoid": (elementwise.hard_sigmoid, ("alpha", "beta")),
    "HardSwish": (ops.HardSwish, ()),
    "LeakyRelu": (elementwise.leaky_relu, ("alpha",)),
    "ParametricSoftplus": (experimental.parametric_softplus, ("alpha", "beta")),
    "Relu": (ops.Relu, ()),
    "ScaledTanh": (experimental.scaled_tanh, ("alpha", "beta")),
    "Selu": (elementwise.selu, ("alpha", "gamma")),
    "Sigmoid": (ops.Sigmoid, ()),
    "Softplus": (ops.Softplus, ()),
    "Softsign": (ops.Softsign, ()),
    "Tanh": (ops.Tanh, ()),
    "ThresholdedRelu": (elementwise.thresholded_relu, ("alpha",)),
}


def activated(x: Holder, activation: str, listed: Sequence[float] = (), **named: float) -> Holder:
    """Its parameters are all `listed`, or some are `named`. An empty name stands for none."""
    if activation:
        expect_one_of("activation", activation, _ACTIVATIONS)
    function, names = _ACTIVATIONS.get(activation, (ops.Identity, ()))
    if len(listed) not in (0, len(names)) or not named.keys() <= set(names):
        raise GraphError(f'activation "{activation}" takes {" and ".join(names) or "no parameter"}')
    return function(x, **dict(zip(names, listed, strict=False)), **named)


@converts("com.microsoft.FusedGemm")
def fused_gemm(
    a: Holder,
    b: Holder,
    c: Holder | None = None,
    *,
    activation: str = "",
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    activation_gamma: float | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Holder:
    y = gemm(a, b, c, alpha=alpha, beta=beta, transA=transA, transB=transB)
    given = {"alpha": activation_alpha, "beta": activation_beta, "gamma": activation_gamma}
    return activated(y, activation, (), **{name: x for name, x in given.items() if x is not None})


@converts("com.microsoft.FusedMatMul", "com.microsoft.TransposeMatMul")
def fused_matmul(
    a: Holder,
    b: Holder,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Holder:
    """With `transBatch`, an operand has its rows on the first axis, before those of the batch."""
    a = ops.MoveAxis(a, source=0, destination=-2) if transBatchA else a
    b = ops.MoveAxis(b, source=0, destination=-2) if transBatchB else b
    y = ops.BatchMatMul(a, b, adj_x1=bool(transA), adj_x2=bool(transB))
    return y if alpha == 1 else y * alpha


@converts("com.microsoft.Gelu")
def gelu(x: Holder) -> Holder:
    return ops.GeluV2(x)


@converts("com.microsoft.BiasGelu")
def bias_gelu(x: Holder, bias: Holder) -> Holder:
    return ops.GeluV2(x + bias)


@converts("com.microsoft.FastGelu")
def fast_gelu(x: Holder, bias: Holder | None = None) -> Holder:
    """The approximation by tanh. GE's operator of this name is QuickGelu."""
    return ops.GeluV2(x if bias is None else x + bias, approximate="tanh")


@converts("com.microsoft.GemmFastGelu")
def gemm_fast_gelu(x: Holder, w: Holder, bias: Holder | None = None) -> Holder:
    return fast_gelu(x @ w, bias)


@converts("com.microsoft.QuickGelu")
def quick_gelu(x: Holder, *, alpha: float = 1.702) -> Holder:
    return ops.Swish(x, scale=alpha)


@converts("com.microsoft.BiasSplitGelu")
def bias_split_gelu(x: Holder, bias: Holder) -> Holder:
    value, gate = ops.SplitD(x + bias, split_dim=-1, num_split=2)
    return value * ops.GeluV2(gate)


@converts("com.microsoft.BiasAdd")
def bias_add(x: Holder, bias: Holder, skip: Holder) -> Holder:
    return x + bias + skip


@converts("com.microsoft.BiasSoftmax")
def bias_softmax(x: Holder, bias: Holder, *, is_inner_broadcast: int, axis: int = 1) -> Holder:
    """Each row of `bias` serves a run of neighbouring rows of `x`, or else they take turns."""
    rows = ops.Flatten(x, axis=axis)
    any_count, width = x.get_owner_builder().create_const(np.array([-1])), _shape(rows)[1:]
    bias = ops.Reshape(bias, ops.ConcatD([any_count, width], concat_dim=0))
    count = _shape(bias)[:1]
    outer = [count, any_count] if is_inner_broadcast else [any_count, count]
    grouped = ops.Reshape(rows, ops.ConcatD([*outer, width], concat_dim=0))
    y = ops.SoftmaxV2(grouped + (bias[:, None] if is_inner_broadcast else bias))
    return ops.Reshape(y, _shape(x))


def _shape(x: Holder) -> Holder:
    return ops.Shape(x, dtype=DataType.DT_INT64)


@converts("SimplifiedLayerNormalization")
def simplified_layer_normalization(
    x: Holder, scale: Holder, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> list[Holder]:
    """onnxruntime put this in ONNX's own domain, before that had RMSNormalization."""
    y, reciprocal = ops.RmsNormFromAxis(stashed(x, stash_type), scale, axis=axis, epsilon=epsilon)
    return [ops.CastLike(y, scale), ops.Cast(reciprocal, dst_type=data_type(stash_type))]


def _with_skip(x: Holder, skip: Holder, bias: Holder | None) -> Holder:
    return (x if bias is None else x + bias) + skip


def _as_float(x: Holder) -> Holder:
    return ops.Cast(x, dst_type=DataType.DT_FLOAT)


@converts("com.microsoft.SkipLayerNormalization")
def skip_layer_normalization(
    x: Holder,
    skip: Holder,
    gamma: Holder,
    beta: Holder | None = None,
    bias: Holder | None = None,
    *,
    epsilon: float = 1e-12,
) -> list[Holder]:
    total, shift = _with_skip(x, skip, bias), -0.0 if beta is None else beta
    y, *statistics = ops.LayerNormV3(total, gamma, shift, begin_norm_axis=-1, epsilon=epsilon)
    return [ops.CastLike(y, x), *map(_as_float, statistics), total]


@converts("com.microsoft.SkipSimplifiedLayerNormalization")
def skip_simplified_layer_normalization(
    x: Holder, skip: Holder, gamma: Holder, bias: Holder | None = None, *, epsilon: float = 1e-12
) -> list[Holder]:
    """It subtracts no mean, so it gives 0 for that."""
    total = _with_skip(x, skip, bias)
    y, reciprocal = ops.RmsNormFromAxis(total, gamma, epsilon=epsilon)
    reciprocal = _as_float(reciprocal)
    return [ops.CastLike(y, x), ops.ZerosLike(reciprocal), reciprocal, total]

"""Matrix products, normalisations and attention."""

from __future__ import annotations

from torch.fx import Node

from ge._base.types import NARROW_FLOATS, working_type
from ge.error import UnsupportedError
from ge.es import all as ops
from ge.frontends.torch.converters import Site, converts
from ge.frontends.torch.holders import (
    IS_SYMBOLIC,
    Holder,
    Scalar,
    Size,
    Sizes,
    at_least_vector,
    cast,
    quotient,
    rank,
    reshape,
    shape_of,
    sizes_of,
    unsqueeze,
    vector,
)
from ge.frontends.torch.nodes import named_arguments
from ge.frontends.torch.operators.elementwise import widened
from ge.frontends.torch.tensors import dimension

Results = list[Holder | None]

FUSED_ATTENTION = [
    f"_scaled_dot_product_{kernel}"
    for kernel in (
        "flash_attention_for_cpu",
        "flash_attention",
        "efficient_attention",
        "cudnn_attention",
    )
]


@converts("mm", "bmm", "mv", "dot")
def multiply(site: Site, x: Holder, y: Holder) -> Holder:
    return cast(x, site.dtype) @ cast(y, site.dtype)


@converts("addmm", "baddbmm", "addmv")
def multiply_and_add(
    site: Site, bias: Holder, x: Holder, y: Holder, beta: Scalar, alpha: Scalar
) -> Holder:
    def scaled(term: Holder, factor: Scalar) -> Holder:
        if factor == 1:
            return term
        return widened(term) * site.constant(factor, working_type(site.dtype))

    # A product of 16-bit floats would be rounded before it is scaled.
    is_scaled = alpha != 1 and site.dtype in NARROW_FLOATS
    total = scaled(widened(x) @ widened(y) if is_scaled else multiply(site, x, y), alpha)
    # With a factor of 0, a NaN in the bias does not count.
    return total if beta == 0 else total + scaled(bias, beta)


@converts("_linalg_det")
def determinant(site: Site, x: Holder) -> Results:
    site.need_procedures()
    return [ops.Det(x)]


@converts("_softmax", "_log_softmax")
def softmax(site: Site, x: Holder, axis: int, widens: bool) -> Holder:
    function = ops.SoftmaxV2 if site.name == "_softmax" else ops.LogSoftmaxV2
    return function(at_least_vector(cast(x, site.dtype)), axes=[axis])


@converts("native_layer_norm")
def layer_norm(
    site: Site, x: Holder, sizes: Sizes, weight: Holder | None, bias: Holder | None, epsilon: float
) -> Results:
    return list(ops.LayerNormV4(widened(x), vector(sizes), weight, bias, epsilon=_fixed(epsilon)))


@converts("_native_batch_norm_legit_no_training")
def batch_norm(
    site: Site,
    x: Holder,
    weight: Holder | None,
    bias: Holder | None,
    mean: Holder,
    variance: Holder,
    momentum: Scalar,
    epsilon: Scalar,
) -> Results:
    mean, reciprocal = widened(mean), ops.Rsqrt(widened(variance) + epsilon)
    scale = reciprocal if weight is None else reciprocal * weight
    y = (x - _per_channel(mean, x)) * _per_channel(scale, x)
    y = y if bias is None else y + _per_channel(bias, x)
    # Only some devices save the statistics.
    is_saved = dimension(site.results[1].shape[0]) != 0
    return [y, *(each if is_saved else each[:0] for each in (mean, reciprocal))]


def _per_channel(values: Holder, x: Holder) -> Holder:
    return unsqueeze(values, *range(1, rank(x) - 1))


@converts("native_group_norm")
def group_norm(
    site: Site,
    x: Holder,
    weight: Holder | None,
    bias: Holder | None,
    batch: Size,
    channels: Size,
    area: Size,
    groups: int,
    epsilon: float,
) -> Results:
    rows = reshape(widened(x), [batch, groups, quotient(channels, groups), area])
    length = vector(sizes_of(rows)[2:])
    y, *statistics = ops.LayerNormV4(rows, length, epsilon=_fixed(epsilon))
    y = reshape(y, sizes_of(x))
    y = y if weight is None else y * _per_channel(weight, x)
    y = y if bias is None else y + _per_channel(bias, x)
    return [y, *(reshape(each, [batch, groups]) for each in statistics)]


def _unrounded(site: Site, number: Scalar) -> Holder:
    """A sum of 16-bit floats is not rounded, so two of them hold a number closely enough."""
    if isinstance(number, Holder) or site.dtype not in NARROW_FLOATS:
        return site.constant(number)
    return site.constant(number) + site.constant(number - float(site.dtype.type(number)))


def _fixed(number: Scalar) -> float:
    if isinstance(number, Holder):
        raise UnsupportedError(IS_SYMBOLIC)
    return number


@converts(*FUSED_ATTENTION)
def attention(site: Site, query: Holder, key: Holder, value: Holder, *_: object) -> Results:
    """Each of PyTorch's kernels for it. Their other results serve only their own gradients."""
    given = named_arguments(site.node)
    if given["dropout_p"] != 0:
        raise UnsupportedError("it has dropout")
    mask, scale = (
        site.read(each) if isinstance(each, Node) else each
        for each in (given.get("attn_mask", given.get("attn_bias")), given["scale"])
    )
    is_flash = site.name == "_scaled_dot_product_flash_attention"  # which counts from the end
    if given["is_causal"] and is_flash and shape_of(query)[2] != shape_of(key)[2]:
        raise UnsupportedError("it is causal, with more or fewer keys than queries")
    y = ops.Attention(
        query,
        key,
        value,
        mask,
        scale=None if scale is None else _unrounded(site, scale),
        after=0 if given["is_causal"] else -1,
        scores_stage=2,
    )
    is_padded = site.results[1].dim() != 3 or "efficient" in site.name
    return [y[0], None if is_padded else ops.ReduceLogSumExp(widened(y[3]), [-1])]

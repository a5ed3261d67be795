"""Gradients that PyTorch computes in kernels of their own, written as other ATen operators."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ge.frontends.torch.operators.layers import FUSED_ATTENTION
from ge.frontends.torch.rewrites.rules import MEAN, NONE, aten, laid_out, rewrites


@rewrites(aten.convolution_backward.default)
def _convolution(
    gradient: Tensor,
    x: Tensor,
    weight: Tensor,
    bias_sizes: Sequence[int] | None,
    strides: Sequence[int],
    pads: Sequence[int],
    dilations: Sequence[int],
    is_transposed: bool,
    extras: Sequence[int],
    groups: int,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, ...]:
    count = x.dim() - 2
    strides, pads, dilations = ([*v] * (count // len(v)) for v in (strides, pads, dilations))
    of_x = of_weight = of_bias = None
    if wanted[0]:
        # The largest size that convolves to the gradient's, since the right one may be symbolic.
        spare = [0 if is_transposed else stride - 1 for stride in strides]
        sliding = strides, pads, dilations, not is_transposed, spare, groups
        of_x = _cropped(aten.convolution(gradient, weight, None, *sliding), x)
    if wanted[1]:
        # The batch is what is summed over, and one operand is the other's filter.
        image, taps = (gradient, x) if is_transposed else (x, gradient)
        image = torch.unflatten(image, 1, (groups, -1)).transpose(0, 2).flatten(1, 2)
        sliding = dilations, pads, strides, False, [0] * count, groups
        sums = aten.convolution(image, taps.transpose(0, 1), None, *sliding)
        of_weight = _cropped(sums.transpose(0, 1), weight)
    if wanted[2]:
        of_bias = gradient.sum([0, *range(2, gradient.dim())])
    return of_x, of_weight, of_bias


def _cropped(x: Tensor, like: Tensor) -> Tensor:
    for axis in range(2, x.dim()):
        x = x.narrow(axis, 0, like.shape[axis])
    return laid_out(x, like)


@rewrites(aten.nll_loss_backward.default, aten.nll_loss2d_backward.default)
def _likelihood(
    gradient: Tensor,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignored: int,
    total_weight: Tensor,
) -> Tensor:
    """A selection, where PyTorch's decomposition multiplies by zeros and so spreads a NaN."""
    along = (..., *[None] * max(x.dim() - 2, 0))
    if x.dim() > 1:
        target, gradient = (
            target.unsqueeze(1),
            gradient.unsqueeze(1) if reduction == NONE else gradient,
        )
    terms = -gradient / total_weight if reduction == MEAN else -gradient
    terms = terms if weight is None else terms * weight[along]
    classes = torch.arange(x.shape[min(x.dim() - 1, 1)], device=x.device)[along]
    return torch.where((classes == target) & (classes != ignored), terms, 0).contiguous()


@rewrites(aten.smooth_l1_loss_backward.default)
def _smooth_l1(gradient: Tensor, x: Tensor, target: Tensor, reduction: int, beta: float) -> Tensor:
    """A NaN stays one, where PyTorch's decomposition takes its sign, which is 0."""
    dtype = torch.promote_types(gradient.dtype, torch.promote_types(x.dtype, target.dtype))
    wide = torch.promote_types(dtype, torch.float32)
    gap = x.to(wide) - target.to(wide)
    terms = torch.where(gap.abs() >= beta, gap.sign(), gap / beta) * gradient
    return (terms / x.numel() if reduction == MEAN else terms).to(dtype)


@rewrites(aten._softmax_backward_data.default)
def _softmax(gradient: Tensor, y: Tensor, axis: int, dtype: torch.dtype) -> Tensor:
    """PyTorch's decomposition multiplies this out, which turns an infinity into NaN."""
    wide = torch.promote_types(y.dtype, torch.float32)
    gradient, y = gradient.to(wide), y.to(wide)
    return (y * (gradient - (gradient * y).sum(axis, keepdim=True))).to(dtype).contiguous()


def _adaptive_max_pool(axes: int, gradient: Tensor, x: Tensor, indices: Tensor) -> Tensor:
    zeros, places, terms = (
        each.flatten(-axes) for each in (x.new_zeros(x.shape), indices, gradient)
    )
    return laid_out(zeros.scatter_add(-1, places, terms).view(x.shape), x)


rewrites(aten.adaptive_max_pool2d_backward.default)(partial(_adaptive_max_pool, 2))
rewrites(aten.adaptive_max_pool3d_backward.default)(partial(_adaptive_max_pool, 3))


def _attention(target: Any, *arguments: Any, **named: Any) -> Any:
    """The weights are computed again, so nothing that a fused kernel saves is needed."""
    names = [each.name for each in target._schema.arguments]
    given = dict(zip(names, arguments, strict=False)) | named
    if given["dropout_p"] != 0:
        return NotImplemented
    originals = [given[name] for name in ("query", "key", "value")]
    wide = torch.promote_types(originals[0].dtype, torch.float32)
    gradient, query, key, value = (each.to(wide) for each in (arguments[0], *originals))
    group = query.shape[1] // key.shape[1]
    key, value = (x.unsqueeze(2).expand(-1, -1, group, -1, -1).flatten(1, 2) for x in (key, value))
    scale = given.get("scale")
    scale = 1 / torch.sym_sqrt(query.shape[-1]) if scale is None else scale
    scores = query @ key.mT * scale
    if (mask := given.get("attn_mask", given.get("attn_bias"))) is not None:
        scores = scores + mask
    if given.get("is_causal"):
        queries, keys = (torch.arange(size, device=key.device) for size in scores.shape[-2:])
        is_from_end = target is aten._scaled_dot_product_flash_attention_backward.default
        reach = (scores.shape[-1] - scores.shape[-2]) * is_from_end
        scores = scores.masked_fill(keys > queries[:, None] + reach, -math.inf)
    weights = aten._safe_softmax(scores, -1)
    of_weights = gradient @ value.mT
    of_scores = weights * (of_weights - (of_weights * weights).sum(-1, keepdim=True))
    shared = (of_scores.mT @ query * scale, weights.mT @ gradient)
    found = [of_scores @ key * scale, *(x.unflatten(1, (-1, group)).sum(2) for x in shared)]
    results: list[Tensor | None] = [*map(laid_out, found, originals)]
    if "grad_input_mask" in given:
        mask = mask if given["grad_input_mask"][3] else None
        results.append(None if mask is None else of_scores.sum_to_size(mask.shape).to(mask.dtype))
    return tuple(results)


for _name in FUSED_ATTENTION:
    _target = getattr(aten, f"{_name}_backward").default
    rewrites(_target)(partial(_attention, _target))

"""The single operators that `torch.nn`'s attention layers become in inference, taken apart."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ge.frontends.torch.rewrites.rules import aten, rewrites

_MASKS_KEYS = 1  # the `mask_type` of a mask that is [batch, key]


@rewrites(aten._native_multi_head_attention.default)
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    weight: Tensor,
    bias: Tensor,
    last_weight: Tensor,
    last_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor]:
    projections = map(functional.linear, (query, key, value), weight.chunk(3), bias.chunk(3))
    query, key, value = (torch.unflatten(x, -1, (heads, -1)).transpose(1, 2) for x in projections)
    scores = query @ key.mT * (width // heads) ** -0.5
    if mask is not None:
        mask = mask[:, None, None] if mask_type == _MASKS_KEYS else mask
        scores = scores.masked_fill(mask.bool(), -math.inf)
    weights = scores.softmax(-1)
    y = functional.linear((weights @ value).transpose(1, 2).flatten(2), last_weight, last_bias)
    if not need_weights:
        return y, y.new_empty(0)
    return y, weights.mean(1) if average_attn_weights else weights


@rewrites(aten._transformer_encoder_layer_fwd.default)
def _encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    weight: Tensor,
    bias: Tensor,
    last_weight: Tensor,
    last_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    epsilon: float,
    *rest: Any,
) -> Tensor:
    mask, mask_type = (*rest[8:], None, None)[:2]
    activation = functional.gelu if use_gelu else functional.relu

    def attend(x: Tensor) -> Tensor:
        projections = weight, bias, last_weight, last_bias
        return _attention(x, x, x, width, heads, *projections, mask, False, False, mask_type)[0]

    def feed_forward(x: Tensor) -> Tensor:
        return functional.linear(activation(functional.linear(x, *rest[4:6])), *rest[6:8])

    for block, (scale, offset) in ((attend, rest[:2]), (feed_forward, rest[2:4])):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], scale, offset, epsilon))
        else:
            x = functional.layer_norm(x + block(x), [width], scale, offset, epsilon)
    return x

"""Hinge losses over classes. As in eager mode, a term counts if it is positive, and NaN is not."""

from __future__ import annotations

import torch
from torch import Tensor

from ge.frontends.torch.rewrites.rules import MEAN, NONE, aten, composes, expect, require


def _reduced(losses: Tensor, reduction: int, like: Tensor, has_batch: bool) -> Tensor:
    if reduction == NONE:
        return (losses if has_batch else losses[0]).to(like.dtype)
    return (losses.mean() if reduction == MEAN else losses.sum()).to(like.dtype)


def _rows(x: Tensor) -> Tensor:
    require(x.dim() <= 2, "a margin loss takes a vector or a matrix of scores")
    rows: Tensor = aten.atleast_2d(x).to(torch.promote_types(x.dtype, torch.float32))
    require(rows.shape[1] != 0, "a margin loss needs at least one class")
    return rows


@composes(aten.multi_margin_loss.default)
def one_class(
    x: Tensor,
    target: Tensor,
    power: float = 1,
    margin: float = 1,
    weight: Tensor | None = None,
    reduction: int = MEAN,
) -> Tensor:
    rows, chosen = _rows(x), target.reshape(-1, 1)
    count, classes = rows.shape
    require(power in (1, 2), "only p == 1 and p == 2 are supported")
    require(target.dim() <= 1 and chosen.shape[0] == count, "inconsistent target size")
    terms = margin - rows.gather(1, chosen) + rows
    counts = (terms > 0) & (torch.arange(classes, device=x.device) != chosen)
    terms = torch.where(counts, terms, 0) ** power
    if weight is not None:
        is_right = weight.dim() <= 1 and weight.numel() == classes
        require(is_right, "inconsistent weight size")
        terms = torch.where(counts, terms * weight.reshape(-1)[chosen], 0)
    return _reduced(terms.sum(1) / classes, reduction, x, target.dim() > 0)


@composes(aten.multilabel_margin_loss_forward.default)
def several_classes(x: Tensor, target: Tensor, reduction: int) -> tuple[Tensor, Tensor]:
    """Each row of `target` lists classes, up to its first -1."""
    rows, listed = _rows(x), aten.atleast_2d(target)
    is_alike = target.dim() == x.dim() or max(target.dim(), x.dim()) <= 1
    require(is_alike and listed.shape == rows.shape, "inconsistent target size")
    classes = torch.arange(count := rows.shape[1], device=x.device)
    expect((listed >= -1) & (listed < count), "a target of multilabel_margin_loss is out of range")
    is_listed = classes < torch.where(listed < 0, classes, count).amin(1, keepdim=True)
    is_target = (torch.where(is_listed, listed, -1)[:, :, None] == classes).any(1)
    terms = 1 - rows.gather(1, listed.clamp(min=0))[:, :, None] + rows[:, None]
    counts = (terms > 0) & is_listed[:, :, None] & ~is_target[:, None]
    losses = torch.where(counts, terms, 0).sum((1, 2)) / count
    return _reduced(losses, reduction, x, x.dim() == 2), is_target.to(x.dtype).view(target.shape)

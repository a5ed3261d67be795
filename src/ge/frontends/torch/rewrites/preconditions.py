"""What eager mode's kernels check, and their decompositions do not."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ge.frontends.torch.rewrites.rules import aten, composes, expect, precedes, require


@precedes(aten.binary_cross_entropy.default)
def probabilities(x: Tensor, target: Tensor, *_: Any, **__: Any) -> None:
    for name, values in (("input", x), ("target", target)):
        expect((values >= 0) & (values <= 1), f"all elements of {name} should be between 0 and 1")


@precedes(aten.index_add.default, aten.index_copy.default)
def slices_at_indices(x: Tensor, axis: int, indices: Tensor, source: Tensor, **_: Any) -> None:
    if x.dim() and source.dim():
        problem = f"source must have the sizes of the tensor, but for axis {axis}"
        require(x.dim() == source.dim(), problem)
        for other in set(range(x.dim())) - {axis % x.dim()}:
            require(x.shape[other] == source.shape[other], problem)
    expect(indices >= 0, "an index is out of range: it is negative")


@precedes(aten.max_unpool2d.default, aten.max_unpool3d.default)
def places_in_a_plane(x: Tensor, indices: Tensor, sizes: Sequence[int], *_: Any) -> None:
    is_inside = (indices >= 0) & (indices < math.prod(sizes))
    expect(is_inside, "max_unpool found an index that is out of range")


def _quantile(target: Any, x: Tensor, fractions: Tensor, *rest: Any, **named: Any) -> Any:
    expect((fractions >= 0) & (fractions <= 1), "q values must be in the range [0, 1]")
    composite = torch._C.DispatchKey.CompositeImplicitAutograd
    return target._op_dk(composite, x, fractions, *rest, **named)


for _target in (aten.quantile.default, aten.nanquantile.default):
    composes(_target)(partial(_quantile, _target))

"""Normalisations of 16-bit floats whose parameters are float32."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ge.frontends.torch.rewrites.rules import aten, rewrites


def _with_wide_statistics(target: Any) -> None:
    """Eager mode keeps their means in float32, where tracing would round them for the gradient."""

    @rewrites(target)
    def rule(x: Tensor, *rest: Any) -> Any:
        has_wide_parameters = any(getattr(each, "dtype", None) == torch.float32 for each in rest)
        if x.dtype.itemsize != 2 or not has_wide_parameters:
            return NotImplemented
        y, *statistics = target(x.float(), *rest)
        return y.to(x.dtype), *statistics


_with_wide_statistics(aten.native_layer_norm.default)
_with_wide_statistics(aten.native_group_norm.default)
_with_wide_statistics(aten._native_batch_norm_legit_no_training.default)

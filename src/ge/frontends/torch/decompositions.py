"""How the operators that have no converter are rewritten, while tracing, into those that have."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions

from ge.frontends.torch.converters import find_converter
from ge.frontends.torch.nodes import DRAWS
from ge.frontends.torch.rewrites.rules import REWRITES

aten = torch.ops.aten

# PyTorch has decompositions for these, but leaves them out of its standard table.
_FURTHER = """
    _addmm_activation _batch_norm_no_update _batch_norm_with_update
    _batch_norm_with_update_functional _fused_rms_norm _fused_rms_norm_backward
    _native_batch_norm_legit _native_batch_norm_legit_functional as_strided_copy batch_norm_backward
    cudnn_batch_norm cudnn_batch_norm_backward dist embedding_dense_backward empty_like
    grid_sampler_2d ldexp narrow_copy native_batch_norm native_batch_norm_backward
    native_group_norm_backward native_layer_norm_backward new_empty_strided permute_copy std_mean
    tril_indices triu_indices unbind_copy upsample_bicubic2d upsample_bilinear2d upsample_linear1d
    upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_trilinear3d view_copy
"""


@cache
def _table() -> dict[Any, Callable[..., Any]]:
    further = [getattr(aten, name) for name in _FURTHER.split() if hasattr(aten, name)]
    table: dict[Any, Callable[..., Any]] = {}
    table.update(core_aten_decompositions())
    table.update(get_decompositions(further))
    table.update(REWRITES)
    # Rewriting a draw would change the numbers that a seed gives.
    return {
        target: rule
        for target, rule in table.items()
        if not (find_converter(target) or getattr(target, "overloadpacket", None) in DRAWS)
    }


def decompositions() -> dict[Any, Callable[..., Any]]:
    return dict(_table())

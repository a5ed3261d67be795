"""How the operators that have no converter are rewritten, while tracing, into those that have."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch._C import DispatchKey
from torch._decomp import core_aten_decompositions, get_decompositions
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_flatten, tree_unflatten

from ge._base.concurrency import lock_freed_by_fork
from ge.frontends.torch.converters import find_converter
from ge.frontends.torch.nodes import DRAWS
from ge.frontends.torch.rehearsals import RejectedError, result_types
from ge.frontends.torch.rewrites.rules import COMPOSITES, PRECONDITIONS, REWRITES, SHAPES

aten = torch.ops.aten

# PyTorch has decompositions for these, but leaves them out of its standard table.
_FURTHER = """
    _addmm_activation _batch_norm_no_update _batch_norm_with_update
    _batch_norm_with_update_functional _fused_rms_norm _fused_rms_norm_backward
    _native_batch_norm_legit _native_batch_norm_legit_functional as_strided_copy batch_norm_backward
    cudnn_batch_norm cudnn_batch_norm_backward dist embedding_dense_backward empty_like
    ldexp narrow_copy native_batch_norm native_batch_norm_backward
    native_group_norm_backward native_layer_norm_backward new_empty_strided permute_copy std_mean
    tril_indices triu_indices unbind_copy view_copy
"""

_lock = lock_freed_by_fork()


@cache
def _table() -> dict[Any, Callable[..., Any]]:
    further = [getattr(aten, name) for name in _FURTHER.split() if hasattr(aten, name)]
    table: dict[Any, Callable[..., Any]] = {}
    table.update(core_aten_decompositions())
    table.update(get_decompositions(further))
    table.update(REWRITES)
    # Rewriting a draw would change the numbers that a seed gives.
    kept = {
        target: rule if _is_composite(target) else partial(_as_in_eager_mode, target, rule)
        for target, rule in table.items()
        if target in REWRITES
        or not (find_converter(target) or getattr(target, "overloadpacket", None) in DRAWS)
    }
    return kept | {target: partial(_composed, target) for target in COMPOSITES}


def _is_composite(target: Any) -> bool:
    """Eager mode takes such an operator apart too, so it is its parts that are checked."""
    return bool(
        torch._C._dispatch_has_kernel(name := target.name())
        and torch._C._dispatch_has_kernel_for_dispatch_key(name, "CompositeImplicitAutograd")
    )


def _as_in_eager_mode(target: Any, rule: Callable[..., Any], /, *given: Any, **named: Any) -> Any:
    """The rule, with eager's checks and types. What eager rejects stays, for it to reject."""
    try:
        types = result_types(target, given, named)
    except RejectedError:
        if target._can_decompose():
            raise
        return NotImplemented
    if target in PRECONDITIONS:
        PRECONDITIONS[target](*given, **named)
    results = rule(*given, **named)
    if types is None or results is NotImplemented:
        return results
    leaves, structure = tree_flatten(results)
    if len(leaves) != len(types):  # a list of pieces is as long as the sizes say
        return results
    converted = [
        aten._to_copy(x, dtype=dtype) if x is not None and dtype and x.dtype != dtype else x
        for x, dtype in zip(leaves, types, strict=True)
    ]
    return tree_unflatten(converted, structure)


def _composed(target: Any, /, *given: Any, **named: Any) -> Any:
    result_types(target, given, named)
    return COMPOSITES[target](*given, **named)


def objection(node: Node) -> str | None:
    """What keeps a traced node from being converted, whatever its converter would say."""
    converter = find_converter(node.target)
    if converter or node.target in _table():
        try:
            traced = map_arg((node.args, node.kwargs), lambda x: x.meta.get("val"))
            result_types(node.target, *traced)
        except RejectedError as problem:
            return str(problem)
    return None if converter else "it has no converter"


@contextmanager
def decompositions(with_gradients: bool) -> Iterator[dict[Any, Callable[..., Any]]]:
    """The table to trace with, which holds within the block.

    PyTorch gives some operators Python kernels that take them apart before any table is consulted.
    Meanwhile, those of our own rules are replaced or removed.
    """
    with _lock:
        table = dict(_table())
        saved = {target: dict(target.py_kernels) for target in (*REWRITES, *COMPOSITES)}
        try:
            for target in saved:
                _take_over(target, table[target], with_gradients)
                target._dispatch_cache.clear()
            yield table
        finally:
            for target, kernels in saved.items():
                target.py_kernels.clear()
                target.py_kernels.update(kernels)
                target._dispatch_cache.clear()


def _take_over(target: Any, rule: Callable[..., Any], with_gradients: bool) -> None:
    kernels = target.py_kernels
    if target._can_decompose():
        kernels[DispatchKey.CompositeImplicitAutograd] = rule
    if target in SHAPES:
        kernels[DispatchKey.Meta] = SHAPES[target]
    # Without a kernel here, autograd records the operator, whose gradient has a rule of its own.
    if kernels.pop(DispatchKey.Autograd, None) and (target in COMPOSITES or not with_gradients):
        # `torch.export` fills in the keys of the devices, unless they are taken.
        keys = DispatchKey.Autograd, DispatchKey.AutogradCPU, DispatchKey.AutogradCUDA
        kernels.update(dict.fromkeys(keys, rule))

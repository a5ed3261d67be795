"""Segments whose parameters are constants, so that they are folded and packed once."""

from __future__ import annotations

import weakref
from collections.abc import Collection
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

import torch
from torch.fx import GraphModule, Node
from torch.nn import Parameter
from torch.optim.optimizer import Optimizer, register_optimizer_step_post_hook

from ge.concurrency import lock_freed_by_fork
from ge.torch_backend.calls import Call, compile_call, import_segment
from ge.torch_backend.partition import Segment
from ge.torch_backend.settings import Settings

_MOST_MODELS = 64  # Dynamo uses one graph for all instances of a class, such as a model's layers
_STATISTICS_TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_version = attrgetter("_version")


class _Frozen(NamedTuple):
    versions: list[int]
    watched: list[int]  # which of the weights are compared by value
    values: torch.Tensor
    call: Call


_models_of = weakref.WeakKeyDictionary[Call, dict[tuple[int, ...], _Frozen]]()


def frozen_call(
    module: GraphModule, segment: Segment, settings: Settings, weights: Collection[Node]
) -> Call:
    """It compiles at its first call, and again once PyTorch has changed a weight.

    Two of PyTorch's own writes leave a tensor's version as it is: those of a fused optimiser, and
    those to the running statistics of a batch normalisation.
    """
    positions = [position for position, node in enumerate(segment.inputs) if node in weights]
    models: dict[tuple[int, ...], _Frozen] = {}
    lock = lock_freed_by_fork()

    def compiled(tensors: list[torch.Tensor]) -> _Frozen:
        constants = {segment.inputs[n]: x for n, x in zip(positions, tensors, strict=True)}
        imported = import_segment(module, segment, settings, constants)
        watched = [n for n, x in enumerate(tensors) if _may_be_statistics(x)]
        call = compile_call(segment, imported, settings)
        return _Frozen(_versions(tensors), watched, _values(tensors, watched), call)

    def run_frozen(*inputs: Any) -> list[Any]:
        tensors = list(map(inputs.__getitem__, positions))
        addresses = tuple(map(torch.Tensor.data_ptr, tensors))
        if (found := models.get(addresses)) is None or not _is_current(found, tensors):
            with lock:
                for stale in (addresses, *list(models)[:-_MOST_MODELS]):
                    models.pop(stale, None)
                found = models[addresses] = compiled(tensors)
                # Once a weight is freed, another may come to lie at its address.
                for tensor in tensors:
                    weakref.finalize(tensor.untyped_storage(), models.pop, addresses, None)
        return found.call(*inputs)

    _models_of[run_frozen] = models
    _watch_optimisers()
    return run_frozen


@cache
def _watch_optimisers() -> None:
    register_optimizer_step_post_hook(_forget_stepped)


def _forget_stepped(optimiser: Optimizer, *_: object) -> None:
    groups = (group["params"] for group in optimiser.param_groups if group.get("fused"))
    stepped = {x.data_ptr() for group in groups for x in group if x.grad is not None}
    for models in list(_models_of.values()):
        for addresses in [each for each in list(models) if not stepped.isdisjoint(each)]:
            models.pop(addresses, None)


def _is_current(model: _Frozen, tensors: list[torch.Tensor]) -> bool:
    if model.versions != _versions(tensors):
        return False
    return not model.watched or torch.equal(_values(tensors, model.watched), model.values)


def _may_be_statistics(tensor: torch.Tensor) -> bool:
    return (
        tensor.dim() == 1
        and tensor.dtype in _STATISTICS_TYPES
        and not isinstance(tensor, Parameter)
    )


def _values(tensors: list[torch.Tensor], watched: list[int]) -> torch.Tensor:
    """As bytes, so that a NaN equals itself."""
    return torch.cat([tensors[n] for n in watched] or [torch.empty(0)]).view(torch.uint8)


def _versions(tensors: list[torch.Tensor]) -> list[int]:
    try:
        return list(map(_version, tensors))
    except RuntimeError:  # a tensor that was made in inference mode counts no versions
        return [0 if x.is_inference() else x._version for x in tensors]

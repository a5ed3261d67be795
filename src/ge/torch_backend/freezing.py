"""Segments whose parameters are constants, so that they are folded and packed once."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Collection, Hashable
from operator import attrgetter
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ge.torch_backend.calls import Call, compile_call, import_segment
from ge.torch_backend.partition import Segment
from ge.torch_backend.settings import Settings

_MOST_MODELS = 64  # Dynamo uses one graph for all instances of a class, such as a model's layers
_version = attrgetter("_version")


def frozen_call(
    module: GraphModule, segment: Segment, settings: Settings, weights: Collection[Node]
) -> Call:
    """It compiles at its first call, and again for weights that PyTorch knows to be others."""
    positions = [position for position, node in enumerate(segment.inputs) if node in weights]
    models: dict[Hashable, tuple[list[int], Call]] = {}
    lock = threading.Lock()

    def compiled(tensors: list[torch.Tensor]) -> Call:
        constants = {segment.inputs[n]: x for n, x in zip(positions, tensors, strict=True)}
        return compile_call(segment, import_segment(module, segment, settings, constants), settings)

    def run_frozen(*inputs: Any) -> list[Any]:
        tensors = list(map(inputs.__getitem__, positions))
        addresses, versions = tuple(map(torch.Tensor.data_ptr, tensors)), _versions(tensors)
        found = models.get(addresses)
        if found is None or found[0] != versions:
            with lock:
                for stale in (addresses, *list(models)[:-_MOST_MODELS]):
                    models.pop(stale, None)
                found = models[addresses] = versions, compiled(tensors)
                # Once a weight is freed, another may come to lie at its address.
                for tensor in tensors:
                    weakref.finalize(tensor.untyped_storage(), models.pop, addresses, None)
        return found[1](*inputs)

    return run_frozen


def _versions(tensors: list[torch.Tensor]) -> list[int]:
    try:
        return list(map(_version, tensors))
    except RuntimeError:  # a tensor that was made in inference mode counts no versions
        return [0 if x.is_inference() else x._version for x in tensors]

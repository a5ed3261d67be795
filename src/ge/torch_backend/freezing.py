"""Segments whose parameters are constants, so that they are folded and packed once.

PyTorch keeps no record of a write through `.data` or NumPy, by a fused optimiser, or to a tensor
that was made in inference mode. So each call compares the frozen weights with copies, bit for bit.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Collection
from functools import reduce
from operator import call
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.fx import GraphModule, Node

from ge._base.concurrency import lock_freed_by_fork
from ge._base.types import FLOATS
from ge.es import GraphBuilder
from ge.es import all as ops
from ge.frontends.torch.holders import Holder, dtype_of
from ge.frontends.torch.nodes import is_view, needed_by
from ge.frontends.torch.tensors import array_of, example, memory_order
from ge.graph import Tensor
from ge.torch_backend import crossing
from ge.torch_backend.calls import Call, compile_call, import_segment
from ge.torch_backend.partition import Segment
from ge.torch_backend.settings import Settings

aten = torch.ops.aten

_MOST_MODELS = 64  # Dynamo uses one graph for all instances of a class, such as a model's layers
_FEWEST_PLACES = 128  # with fewer, reading a filter takes longer than any method can save
_COPIES = (aten._to_copy, aten.cat, aten.clone, aten.embedding, aten.index, aten.index_select)


class _Frozen(NamedTuple):
    is_stale: Callable[..., Any]  # it takes the weights
    call: Call


def worth_freezing(segment: Segment, weights: Collection[Node]) -> set[Node]:
    """The weights that save more as constants than it costs to compare them.

    A product packs a matrix in less time than a comparison takes, and a lookup reads a few rows.
    The gain is in filters with a window, which get Winograd's method or, if they are depthwise,
    another layout; and in what is computed from weights alone.
    """
    fixed = {node for node in weights if _has_fixed_sizes(node)}
    gaining = []
    for node in segment.nodes:
        if fixed.issuperset(node.all_input_nodes):
            fixed.add(node)
            if not is_view(node) and getattr(node.target, "overloadpacket", None) not in _COPIES:
                gaining.append(node)
        elif node.target is aten.convolution.default and (taps := node.args[1]) in fixed:
            assert isinstance(taps, Node)
            gaining += [taps] * _slides_far(taps.meta["val"], node.meta["val"])
        elif node.target is aten._native_batch_norm_legit_no_training.default:
            gaining += fixed.intersection(node.all_input_nodes)
    return needed_by(gaining, fixed.__contains__).intersection(weights)


def _slides_far(taps: torch.Tensor, result: torch.Tensor) -> bool:
    places = math.prod(map(example, (result.shape[0], *result.shape[2:])))
    has_window = any(example(size) > 1 for size in taps.shape[2:])
    return has_window and (places >= _FEWEST_PLACES or taps.shape[1] == 1)


def _has_fixed_sizes(node: Node) -> bool:
    value = node.meta["val"]
    return isinstance(value, torch.Tensor) and all(isinstance(size, int) for size in value.shape)


def frozen_call(
    module: GraphModule, segment: Segment, settings: Settings, weights: Collection[Node]
) -> Call:
    """It compiles at its first call, and again once a weight has changed."""
    positions = [position for position, node in enumerate(segment.inputs) if node in weights]
    nodes = [segment.inputs[position] for position in positions]
    models: dict[tuple[int, ...], _Frozen] = {}
    lock = lock_freed_by_fork()

    def compiled(tensors: list[torch.Tensor]) -> _Frozen:
        # Both models must hold the same values, even if another thread writes meanwhile.
        constants = {node: x.detach().clone() for node, x in zip(nodes, tensors, strict=True)}
        imported = import_segment(module, segment, settings, constants)
        is_stale = _comparison(constants, segment.device, settings)
        return _Frozen(is_stale, compile_call(segment, imported, settings))

    def run_frozen(*inputs: Any) -> list[Any]:
        tensors = list(map(inputs.__getitem__, positions))
        addresses = tuple(map(torch.Tensor.data_ptr, tensors))
        if (found := models.get(addresses)) is None or found.is_stale(*tensors):
            with lock:
                for stale in (addresses, *list(models)[:-_MOST_MODELS]):
                    models.pop(stale, None)
                found = models[addresses] = compiled(tensors)
                # A model is freed with its weights.
                for tensor in tensors:
                    weakref.finalize(tensor.untyped_storage(), models.pop, addresses, None)
        return found.call(*inputs)

    return run_frozen


def _comparison(
    constants: dict[Node, torch.Tensor], place: torch.device, settings: Settings
) -> Callable[..., Any]:
    """A model that tells whether its inputs differ from the constants. It runs on all threads."""
    builder, host = GraphBuilder("weights"), settings.host_for(place)
    feeders, changes = [], []
    for number, (node, tensor) in enumerate(constants.items()):
        held = array_of(tensor.permute(memory_order(node.meta["val"])))
        fed = builder.create_input(number, data_type=held.dtype, shape=held.shape)
        differs = ops.NotEqual(_bits(fed), _bits(builder.create_const(Tensor(held))))
        changes.append(ops.ReduceAny(ops.Reshape(differs, np.array([held.size])), [0]))
        feeders.append(crossing.tensor_feeder(node.meta["val"], host, False))
    run = settings.compile(builder.build_and_reset([reduce(ops.LogicalOr, changes)]), place).run

    def is_stale(*tensors: torch.Tensor) -> Any:
        return run(list(map(call, feeders, tensors)))[0]

    return is_stale


def _bits(x: Holder) -> Holder:
    """As bits a NaN equals itself, and the two zeros differ."""
    dtype = dtype_of(x)
    return ops.BitCast(x, dst_type=np.dtype(f"u{dtype.itemsize}")) if dtype in FLOATS else x

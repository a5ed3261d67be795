"""How values pass between PyTorch and a model. A model on the host takes NumPy arrays.

Each function here looks at a traced value once, and gives the shortest step for all of the calls.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import methodcaller
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
import torch

from ge._base.symbolic import dense_strides
from ge._base.types import Array, DType
from ge.error import InputError
from ge.frontends.torch.tensors import (
    TORCH_TYPES,
    dimension,
    inverse,
    is_dense,
    memory_order,
    type_of,
)

Step: TypeAlias = Callable[[Any], Any]

CPU = torch.device("cpu")
_MOST_REMEMBERED_VIEWS = 8192


def tensor_feeder(traced: torch.Tensor, host: torch.device, is_addressed: bool) -> Step:
    """Only a tensor with gaps or repeats in its memory is copied. One that `is_addressed` by
    positions in its memory must start where it was traced to, which Dynamo does not check."""
    start = dimension(traced.storage_offset())
    steps: list[Step] = [partial(_starting_at, start)] * (is_addressed and isinstance(start, int))
    if (order := memory_order(traced)) != sorted(order):
        steps.append(methodcaller("permute", order))
    if host != CPU:
        return _chain([*steps, partial(_plain, traced.dtype, host)])
    return _chain([*steps, partial(_viewed, type_of(traced), traced.dtype)])


def size_feeder(host: torch.device) -> Step:
    if host == CPU:
        return lambda size: np.empty((0, size), bool)
    return lambda size: torch.empty((0, size), dtype=torch.bool, device=host)


def number_feeder(traced: Any, host: torch.device) -> Step:
    dtype = type_of(traced)
    if host == CPU:
        return partial(np.array, dtype=dtype)
    return partial(torch.full, (), dtype=TORCH_TYPES[dtype], device=host)


def receiver(traced: torch.Tensor, from_array: bool) -> Step:
    """The result gets the strides that were traced, which later views rely on."""
    steps: list[Step] = []
    if from_array:
        is_native = type_of(traced).isbuiltin == 1
        steps.append(torch.from_numpy if is_native else partial(_from_bits, traced.dtype))
        steps += [methodcaller("to", traced.device)] * (traced.device != CPU)
    order = memory_order(traced)
    sizes, strides = ([*map(dimension, each)] for each in (traced.shape, traced.stride()))
    layout: tuple[Any, ...] = sizes, strides, dimension(traced.storage_offset())
    if any(isinstance(size, str) for size in (*sizes, *strides, layout[2])):
        if order != sorted(order):
            steps += [methodcaller("permute", inverse(order)), torch.Tensor.detach]
    elif 0 not in sizes and (layout[2] or not is_dense(traced)):
        steps += [methodcaller("permute", inverse(order)), partial(_spread, *layout)]
    elif 0 in sizes or traced.stride() != dense_strides(layout[0]):
        # Autograd forbids changing what it takes for a view.
        steps += [methodcaller("as_strided", sizes, strides), torch.Tensor.detach]
    return _chain(steps)


def _chain(steps: Sequence[Step]) -> Step:
    def apply_all(value: Any) -> Any:
        for step in steps:
            value = step(value)
        return value

    return steps[0] if len(steps) == 1 else apply_all


def _starting_at(start: int | str, tensor: torch.Tensor) -> torch.Tensor:
    if (own := tensor.storage_offset()) != start:
        raise InputError(f"as_strided_scatter was compiled for storage offset {start}, not {own}")
    return tensor


def _plain(dtype: torch.dtype, host: torch.device, tensor: torch.Tensor) -> torch.Tensor:
    """The tensor if its memory holds just its elements, in order, and otherwise a copy.

    Nothing guards what a backward graph gets. A gradient may be negated by a flag, or zeros without
    memory, and a saved tensor may have been converted or freed since. Also, a scalar on the CPU
    may be an operand on any device.
    """
    is_contiguous, count = tensor.is_contiguous(), tensor.numel()
    span = count if is_contiguous or not count else _span(tensor.shape, tensor.stride())
    needed = (int(tensor.storage_offset()) + span) * tensor.element_size()
    if count and (held := tensor.untyped_storage().nbytes()) < needed:
        raise InputError(f"a tensor needs {needed} bytes, but its storage was resized to {held}")
    is_alike = tensor.dtype is dtype and tensor.device == host and not tensor.is_neg()
    if is_contiguous and is_alike and tensor.data_ptr():
        return tensor
    return torch.empty(tensor.shape, dtype=dtype, device=host).copy_(tensor.detach())


def _span(sizes: Sequence[int], strides: Sequence[int]) -> int:
    return 1 + sum((size - 1) * step for size, step in zip(sizes, strides, strict=True))


def _viewed(dtype: DType, torch_type: torch.dtype, tensor: torch.Tensor) -> Array:
    """`Tensor.numpy` takes longer, lacks bfloat16, and forbids resizing the tensor ever after."""
    # A view must not outlive its tensor, and only the caller's own outlives the call.
    if (plain := _plain(torch_type, CPU, tensor)) is tensor:
        return _array_at(tensor.data_ptr(), tensor.shape, dtype)
    return _view(plain.data_ptr(), plain.shape, dtype, plain)


def _view(address: int, shape: Sequence[int], dtype: DType, owner: object = None) -> Array:
    if 0 in shape:
        return np.empty(shape, dtype)
    if not address:
        raise InputError("a tensor has no memory: a model cannot run on fake tensors")
    layout = {"data": (address, True), "shape": (*shape,), "typestr": f"|V{dtype.itemsize}"}
    memory = SimpleNamespace(__array_interface__={**layout, "version": 3}, owner=owner)
    return np.asarray(memory).view(dtype)


# These own no memory, and each is read only while a tensor of its shape lies at its address.
_array_at = lru_cache(_MOST_REMEMBERED_VIEWS)(_view)


def _from_bits(dtype: torch.dtype, array: Array) -> torch.Tensor:
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(dtype).detach()


def _spread(sizes: list[int], strides: list[int], start: int, x: torch.Tensor) -> torch.Tensor:
    return (
        x.new_zeros(start + _span(sizes, strides))
        .as_strided_scatter(x, sizes, strides, start)
        .as_strided(sizes, strides, start)
        .detach()
    )

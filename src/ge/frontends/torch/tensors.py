"""PyTorch's tensors, real and traced, in GE's terms. Nothing here adds a guard to a trace."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ge._base.types import SUPPORTED, Array, DType
from ge.error import UnsupportedError

NUMPY_TYPES: dict[torch.dtype, DType] = {
    found: dtype
    for dtype in SUPPORTED
    # PyTorch has names for integers of 2 and 4 bits, but no arithmetic.
    if isinstance(found := getattr(torch, dtype.name, None), torch.dtype)
    and dtype.name.removeprefix("u") not in ("int2", "int4")
}
TORCH_TYPES = {dtype: own for own, dtype in NUMPY_TYPES.items()}
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)

_TYPICAL_SIZE = 256


def numpy_type(dtype: torch.dtype) -> DType:
    if dtype not in NUMPY_TYPES:
        raise UnsupportedError(f"{dtype} is not supported")
    return NUMPY_TYPES[dtype]


def type_of(value: Any) -> DType:
    """That of a tensor which GE can hold, or the widest one for a number."""
    if isinstance(value, torch.Tensor):
        if value.layout != torch.strided or value.is_nested:
            raise UnsupportedError(f"tensors of layout {value.layout} are not supported")
        return numpy_type(value.dtype)
    kinds = ("bool", bool, torch.SymBool), ("i8", int, torch.SymInt), ("f8", float, torch.SymFloat)
    for name, *classes in kinds:
        if isinstance(value, tuple(classes)):
            return np.dtype(name)
    raise UnsupportedError(f"a value of type {type(value).__name__} is not supported")


def array_of(tensor: torch.Tensor) -> Array:
    """A copy of the elements."""
    dtype, dense = type_of(tensor), tensor.detach().cpu().resolve_neg().contiguous()
    raw = dense.as_strided([dense.numel()], [1]).clone().view(torch.uint8).numpy()
    return raw.view(dtype).reshape(tensor.shape)


def dimension(size: Any) -> int | str:
    """A size as a number, or as the text of its formula, which GE takes for a symbol's name."""
    if isinstance(size, int):
        return size
    return int(size.node.expr) if size.node.expr.is_number else str(size.node.expr)


def example(size: Any) -> int:
    """A value that a size may have."""
    if (known := size if isinstance(size, int) else size.node.hint) is not None:
        return int(known)
    formula = size.node.expr
    return int(formula.subs(dict.fromkeys(formula.free_symbols, _TYPICAL_SIZE)))


def memory_order(tensor: torch.Tensor) -> list[int]:
    """The axes from the outermost in memory to the innermost. Those that do not move stay put."""
    sizes, strides = ([*map(example, each)] for each in (tensor.shape, tensor.stride()))
    moving = [axis for axis, size in enumerate(sizes) if size > 1 and strides[axis]]
    ranked = iter(sorted(moving, key=lambda axis: -strides[axis]))
    return [next(ranked) if axis in moving else axis for axis in range(tensor.dim())]


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether the elements fill a range of memory, in some order of the axes."""
    stride = 1
    for axis in reversed(memory_order(tensor)):
        if (size := example(tensor.shape[axis])) > 1 and example(tensor.stride(axis)) != stride:
            return 0 in map(example, tensor.shape)
        stride *= size
    return True


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)

"""A compiled model as plain data: all that running it takes."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ge._runtime.context import INTERFACE, Failure
from ge._runtime.target import TARGETS

if TYPE_CHECKING:
    from ge._base.types import Array, DType


class Packing(NamedTuple):
    """How to get a tensor back out of the weights, which hold it with its axes in another order.

    A view of the tensor with `shape` and `strides` is stored at `offset` as `held`: densely, or
    with a `width`, in panels of that many columns that follow the first `batch_rank` axes. Within
    a panel, each group of `terms` rows is transposed.
    """

    offset: int
    dtype: str
    held: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    batch_rank: int = 0
    width: int = 0
    terms: int = 1

    def unpack(self, weights: Array) -> Array:
        """The tensor's bytes."""
        dtype, held, shape = named_type(self.dtype), named_type(self.held), list(self.shape)
        tensor = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
        view = np.ndarray(shape, dtype, tensor, 0, self.strides)
        if not self.width:
            view[...] = np.ndarray(shape, held, weights, self.offset)
            return tensor
        shape.insert(self.batch_rank, math.ceil(shape.pop() / self.width))
        panels = np.ndarray([*shape, self.width], held, weights, self.offset)
        if self.terms > 1:
            panels = panels.reshape(-1, self.width, self.terms).swapaxes(1, 2).reshape(panels.shape)
        for number, panel in enumerate(np.moveaxis(panels, self.batch_rank, 0)):
            columns = view[..., number * self.width :][..., : self.width]
            columns[...] = panel[..., : columns.shape[-1]]
        return tensor


def named_type(name: str) -> DType:
    if not hasattr(np, name):
        import ml_dtypes  # noqa: F401  # teaches NumPy the name, but is slow to import
    return np.dtype(name)


@dataclass(frozen=True)
class Binary:
    """Object code and weights. `ge._compiler.cpu.emit.entry` describes what the code exports."""

    objects: tuple[bytes, ...]
    pool_code: bytes
    target: str
    weights: Array
    weight_offsets: tuple[int, ...]  # where each weight starts
    symbols: tuple[str, ...]
    failures: tuple[Failure, ...]
    slot_count: int
    late_outputs: frozenset[int]  # those whose sizes depend on data
    interface: int = INTERFACE
    # Keyed by the address and byte count of each array given to the compiler. Not saved in files.
    packings: Mapping[tuple[int, int], Packing] = field(default_factory=dict)
    host_calls: tuple[Mapping[str, Any], ...] = ()  # see `_compiler/cpu/emit/host.py`

    def packing_of(self, array: Array) -> Packing | None:
        """How an array that the compiler was given is packed, if the weights hold all of it."""
        return self.packings.get((array.ctypes.data, array.size))

    def runs_here(self) -> bool:
        is_for_this_system = self.pool_code.startswith(b"\x7fELF") == (sys.platform != "darwin")
        is_known = self.interface == INTERFACE and self.target in TARGETS
        return is_for_this_system and is_known and TARGETS[self.target].runs_here()

"""A compiled model as plain data: all that running it takes."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ge._runtime.context import INTERFACE, Failure
from ge._runtime.image import MAGIC
from ge._runtime.layouts import Layout
from ge._runtime.signature import Growth
from ge._runtime.target import TARGETS

if TYPE_CHECKING:
    from ge._base.types import Array, DType


class Packing(NamedTuple):
    """How to get a tensor back out of the weights, which hold it with its axes in another order.

    A view of the tensor with `shape` and `strides` is stored at `offset` as `held`: densely, or
    with a `width`, in panels of that many columns that follow the first `batch_rank` axes. Within
    a panel, each group of `terms` rows is transposed. Codes have `shift` added. Of a group of eight
    that are held in 4 bits, the last four are the upper halves of the bytes of the first.

    If `fields` is below 8, the view is of the tensor's fields of so many bits, one to a byte.
    """

    offset: int
    dtype: str
    held: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    batch_rank: int = 0
    width: int = 0
    terms: int = 1
    shift: int = 0
    fields: int = 8

    def unpack(self, weights: Array) -> Array:
        """The tensor's bytes."""
        dtype, shape = named_type(self.dtype), list(self.shape)
        tensor = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
        view = np.ndarray(shape, dtype, tensor, 0, self.strides)
        if not self.width:
            view[...] = np.ndarray(shape, named_type(self.held), weights, self.offset)
            return self._repacked(tensor)
        shape.insert(self.batch_rank, math.ceil(shape.pop() / self.width))
        panels = self._panels(weights, [*shape, self.width])
        if dtype.itemsize == 1:
            mask = np.uint8(15 if self.dtype.endswith("int4") else 255)
            view, panels = (
                view.view(np.uint8),
                (panels.view(np.uint8) - np.uint8(self.shift % 256)) & mask,
            )
        for number, panel in enumerate(np.moveaxis(panels, self.batch_rank, 0)):
            columns = view[..., number * self.width :][..., : self.width]
            columns[...] = panel[..., : columns.shape[-1]]
        return self._repacked(tensor)

    def _panels(self, weights: Array, shape: list[int]) -> Array:
        if self.held == "uint4":
            lanes = np.ndarray([math.prod(shape) // 8, 4], np.uint8, weights, self.offset)
            panels: Array = np.concatenate([lanes & 15, lanes >> 4], 1)
        else:
            panels = np.ndarray(shape, named_type(self.held), weights, self.offset)
        return panels.reshape(-1, self.width, self.terms).swapaxes(1, 2).reshape(shape)

    def _repacked(self, tensor: Array) -> Array:
        if self.fields == 8:
            return tensor
        places = tensor.reshape(-1, 8 // self.fields).T
        shifted = (place << np.uint8(n * self.fields) for n, place in enumerate(places))
        return functools.reduce(np.bitwise_or, shifted)


def named_type(name: str) -> DType:
    if not hasattr(np, name):
        import ml_dtypes  # noqa: F401  # teaches NumPy the name, but is slow to import
    return np.dtype(name)


@dataclass(frozen=True)
class Binary:
    """Code and weights. `ge._compiler.cpu.emit.entry` describes what the code exports."""

    code: bytes  # an image, or for a C program LLVM's text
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
    weight_layouts: tuple[Layout, ...] = ()
    host_calls: tuple[Mapping[str, Any], ...] = ()  # see `_compiler/cpu/emit/host.py`
    in_place: tuple[tuple[int, int], ...] = ()  # outputs, each with the input that it is written in
    growths: tuple[Growth, ...] = ()  # of the last inputs, to which the last outputs are appended

    def packing_of(self, array: Array) -> Packing | None:
        """How an array that the compiler was given is packed, if the weights hold all of it."""
        return self.packings.get((array.ctypes.data, array.size))

    @property
    def is_current(self) -> bool:
        """Format version 1 has object files in place of images."""
        return self.interface == INTERFACE and self.pool_code.startswith(MAGIC)

    def runs_here(self) -> bool:
        return self.is_current and self.target in TARGETS and TARGETS[self.target].runs_here()

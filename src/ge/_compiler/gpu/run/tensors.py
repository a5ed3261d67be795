"""Moves data between NumPy's arrays, other libraries' tensors and the device's memory."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.utils.dlpack import from_dlpack

from ge._base.types import SMALL_INTEGERS, Array, DType
from ge._compiler.gpu.emit.kernels import ALIGNMENT
from ge._compiler.gpu.run.devices import Device
from ge._runtime.signature import TensorInfo, as_array
from ge.error import DataTypeError, InputError

_CUDA_IN_DLPACK = 2


@cache
def torch_type(dtype: DType) -> torch.dtype:
    """A type that PyTorch lacks is held in bytes."""
    return torch.uint8 if dtype in SMALL_INTEGERS else getattr(torch, dtype.name, torch.uint8)


class Resident:
    """A tensor of a state, which stays on the device from run to run. Nothing writes to it.

    It has what a `State` asks of an array, and is copied to the host only when that is read.
    """

    def __init__(self, tensor: torch.Tensor, dtype: DType, device: Device) -> None:
        self.tensor, self.dtype, self._device = device.kept(tensor), dtype, device
        self.shape, self.ndim = (*tensor.shape,), tensor.dim()

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        return self.copy()

    def copy(self) -> Array:
        with self._device.in_use():
            return downloaded(self.tensor.to("cpu", copy=True), self.dtype)

    def take(self, indices: Sequence[int], axis: int | None) -> Array:
        return self.copy().take(indices, axis)

    def tolist(self) -> Any:
        return self.copy().tolist()


def accepted(place: torch.device, value: Any, info: TensorInfo) -> Array | torch.Tensor | Resident:
    """An input as a contiguous, aligned device tensor, copied only if needed, or as an array."""
    if isinstance(value, Resident):
        return value
    if not isinstance(value, torch.Tensor):
        if getattr(value, "__dlpack_device__", lambda: (None, 0))()[0] != _CUDA_IN_DLPACK:
            return as_array(value, info)
        value = from_dlpack(value)
    tensor = _plain(value, info)
    if tensor.device != place:
        if tensor.is_cpu:
            return as_array(tensor, info)
        raise InputError(f'input "{info.name}" is on {tensor.device}, but the model is on {place}')
    assert info.dtype is not None
    if tensor.dtype is not torch_type(info.dtype):
        raise DataTypeError(f'input "{info.name}" must be {info.dtype}, not {tensor.dtype}')
    _expect_memory(tensor, info)
    if tensor.is_contiguous() and not tensor.data_ptr() % ALIGNMENT and not tensor.is_neg():
        return tensor
    return tensor.detach().clone(memory_format=torch.contiguous_format)


def _plain(tensor: torch.Tensor, info: TensorInfo) -> torch.Tensor:
    """A subclass that dispatches its own operators need not have its elements in its memory."""
    kind = type(tensor)
    if kind is not torch.Tensor:
        if kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise InputError(f'input "{info.name}" must be a plain tensor, not a {kind.__name__}')
        with torch._C.DisableTorchFunctionSubclass():
            tensor = torch.Tensor.detach(tensor)
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise InputError(f'input "{info.name}" must be a dense tensor, not a sparse or nested one')
    return tensor


def _expect_memory(tensor: torch.Tensor, info: TensorInfo) -> None:
    """One read outside its memory would leave the GPU unusable for the rest of the process."""
    if not (span := tensor.numel()):
        return
    if not tensor.is_contiguous():
        span = 1 + sum((n - 1) * s for n, s in zip(tensor.shape, tensor.stride(), strict=True))
    try:
        held = tensor.untyped_storage().nbytes() if tensor.data_ptr() else 0
    except RuntimeError:  # as within `torch.vmap`
        held = 0
    if held < (needed := (int(tensor.storage_offset()) + span) * tensor.element_size()):
        raise InputError(f'input "{info.name}" needs {needed} bytes, but its storage has {held}')


def uploaded(array: Array, place: torch.device) -> torch.Tensor:
    """A copy of the array's bytes on the device."""
    flat = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    # PyTorch warns of a read-only array, even if it only reads it.
    return torch.from_numpy(flat if flat.flags.writeable else flat.copy()).to(place, copy=True)


def downloaded(tensor: torch.Tensor, dtype: DType) -> Array:
    if not tensor.numel():
        return np.empty(tensor.shape, dtype)
    flat = tensor.detach().reshape(-1).view(torch.uint8).cpu().numpy()
    return flat.view(dtype).reshape(tensor.shape)

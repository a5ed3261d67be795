"""Moves data between NumPy's arrays, other libraries' tensors and the device's memory."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
import torch
from torch.utils.dlpack import from_dlpack

from ge._base.types import SMALL_INTEGERS, Array, DType
from ge._compiler.gpu.emit.kernels import ALIGNMENT
from ge._runtime.signature import TensorInfo, as_array
from ge.error import DataTypeError, InputError

_CUDA_IN_DLPACK = 2


@cache
def torch_type(dtype: DType) -> torch.dtype:
    """A type that PyTorch lacks is held in bytes."""
    return torch.uint8 if dtype in SMALL_INTEGERS else getattr(torch, dtype.name, torch.uint8)


def accepted(place: torch.device, value: Any, info: TensorInfo) -> Array | torch.Tensor:
    """An input as a contiguous, aligned device tensor, copied only if needed, or as an array."""
    if type(value) is not torch.Tensor:
        where = getattr(value, "__dlpack_device__", lambda: (None, 0))
        if isinstance(value, torch.Tensor):
            value = value.detach()
        elif where()[0] == _CUDA_IN_DLPACK:
            value = from_dlpack(value)
        else:
            return as_array(value, info)
    if value.device != place:
        if value.is_cpu:
            return as_array(value, info)
        raise InputError(f'input "{info.name}" is on {value.device}, but the model is on {place}')
    assert info.dtype is not None
    if value.dtype is not torch_type(info.dtype):
        raise DataTypeError(f'input "{info.name}" must be {info.dtype}, not {value.dtype}')
    tensor: torch.Tensor = value
    if tensor.is_contiguous() and not tensor.data_ptr() % ALIGNMENT and not tensor.is_neg():
        return tensor
    return tensor.detach().clone(memory_format=torch.contiguous_format)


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

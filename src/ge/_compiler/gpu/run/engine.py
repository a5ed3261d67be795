"""The engine of a model on device "cuda"."""

from __future__ import annotations

from typing import Any

import torch

from ge._base.types import Array
from ge._compiler.gpu.generate import DeviceCode
from ge._compiler.gpu.run.devices import Cuda, Device
from ge._compiler.gpu.run.executable import DeviceExecutable, using
from ge._compiler.gpu.run.tensors import accepted, downloaded
from ge._runtime.limits import Limits
from ge._runtime.signature import TensorInfo
from ge._runtime.variants import Code


class GpuEngine:
    """Accepts arrays, and also tensors on its device, for which it returns PyTorch tensors."""

    def __init__(self, place: torch.device, threads: int, limits: Limits) -> None:
        self._device = (Cuda if place.type == "cuda" else Device)(place)
        self.threads, self._limits = threads, limits

    def accept(self, value: Any, info: TensorInfo) -> Any:
        return accepted(self._device.place, value, info)

    def on_host(self, result: Any, info: TensorInfo) -> Array:
        """A tensor of a state stays where it is, and stands for the array."""
        assert info.dtype is not None
        return downloaded(result, info.dtype) if isinstance(result, torch.Tensor) else result

    def load(self, code: Code, is_variant: bool) -> DeviceExecutable:
        assert isinstance(code, DeviceCode)
        with using(self._device):
            return DeviceExecutable(code, self._device, self._limits)

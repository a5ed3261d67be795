"""What `ge.compile` gives for device "cuda"."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from ge._base.types import Array
from ge._compiler.gpu.run.code import DeviceCode
from ge._compiler.gpu.run.devices import Cuda, Device
from ge._compiler.gpu.run.executable import DeviceExecutable
from ge._compiler.gpu.run.tensors import accepted, downloaded
from ge._runtime.model import Model
from ge._runtime.om.offline import OfflineModel
from ge._runtime.signature import TensorInfo
from ge._runtime.threads import thread_count
from ge._runtime.variants import Code, Question


class DeviceModel(Model):
    """It also takes tensors that are on its device, and then gives PyTorch tensors there."""

    def __init__(
        self,
        code: DeviceCode | None,
        place: torch.device,
        offline: OfflineModel,
        first_question: Callable[[], Question],
        inputs: Sequence[TensorInfo],
    ) -> None:
        self._place, self._accept = place, partial(accepted, place)
        super().__init__(code, thread_count(None), offline, first_question, inputs)

    def _on_host(self, result: Any, info: TensorInfo) -> Array:
        assert info.dtype is not None
        return downloaded(result, info.dtype) if isinstance(result, torch.Tensor) else result

    def _load(self, code: Code) -> DeviceExecutable:
        assert isinstance(code, DeviceCode)
        device = (Cuda if self._place.type == "cuda" else Device)(self._place)
        return DeviceExecutable(code, device, self._offline.limits)

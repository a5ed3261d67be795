"""What `ge.compile` gives for device "cuda"."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from ge.executor.gpu.code import DeviceCode
from ge.executor.gpu.devices import Cuda, Device
from ge.executor.gpu.executable import DeviceExecutable
from ge.executor.gpu.tensors import accepted, downloaded
from ge.executor.model import Model
from ge.executor.offline import OfflineModel
from ge.executor.signature import TensorInfo
from ge.executor.threads import thread_count
from ge.executor.variants import Code, Question
from ge.loops.types import Array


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

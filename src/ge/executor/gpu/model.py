"""What `ge.compile` gives for device "cuda"."""

from __future__ import annotations

from functools import partial

from ge.executor.gpu.code import DeviceCode
from ge.executor.gpu.devices import Interpreter
from ge.executor.gpu.executable import DeviceExecutable
from ge.executor.gpu.tensors import accepted
from ge.executor.model import Code, Deferred, Model
from ge.executor.offline import OfflineModel


class DeviceModel(Model):
    """It also takes tensors that are on its device, and then gives PyTorch tensors there."""

    def __init__(
        self, code: DeviceCode | Deferred, device: Interpreter, offline: OfflineModel
    ) -> None:
        self._device, self._accept = device, partial(accepted, device.place)
        super().__init__(code, 1, offline)

    def _load(self, code: Code) -> DeviceExecutable:
        assert isinstance(code, DeviceCode)
        return DeviceExecutable(code, self._device, self._offline.limits)

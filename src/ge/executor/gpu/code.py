"""What the compiler gives for a GPU. PyTorch is imported once that is loaded."""

from __future__ import annotations

from dataclasses import dataclass

from ge.backends.gpu.generate import Module
from ge.executor.signature import KernelInfo, TensorInfo


@dataclass(frozen=True)
class DeviceCode:
    module: Module
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    kernels: tuple[KernelInfo, ...]
    explanation: str

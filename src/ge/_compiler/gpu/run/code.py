"""What the compiler gives for a GPU. PyTorch is imported once that is loaded."""

from __future__ import annotations

from dataclasses import dataclass

from ge._compiler.gpu.generate import Module
from ge._runtime.signature import KernelInfo, TensorInfo


@dataclass(frozen=True)
class DeviceCode:
    module: Module
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    kernels: tuple[KernelInfo, ...]
    explanation: str

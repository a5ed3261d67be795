"""Execution providers. We have one, and a session that asks for another runs on it too."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ge.onnxruntime._enumerations import OrtHardwareDeviceType
from ge.onnxruntime._errors import BadValue

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions: TypeAlias = Sequence[Mapping[Any, Any]]

CPU = "CPUExecutionProvider"
_OTHERS = """
    Tensorrt CUDA MIGraphX OpenVINO Dnnl VitisAI QNN Nnapi VSINPU Js CoreML Dml Rknpu WebNN WebGpu
    Xnnpack CANN Azure
"""


@dataclass(frozen=True)
class OrtHardwareDevice:
    type: OrtHardwareDeviceType = OrtHardwareDeviceType.CPU
    vendor: str = ""
    vendor_id: int = 0
    device_id: int = 0
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class OrtEpDevice:
    ep_name: str = CPU
    ep_vendor: str = "anyge"
    ep_metadata: dict[str, str] = field(default_factory=dict)
    ep_options: dict[str, str] = field(default_factory=dict)
    device: OrtHardwareDevice = field(default_factory=OrtHardwareDevice)


def get_available_providers() -> list[str]:
    return [CPU]


def get_all_providers() -> list[str]:
    """The names that ONNX Runtime knows, against which programs check their users' choices."""
    return [*(f"{name}ExecutionProvider" for name in _OTHERS.split()), CPU]


def get_device() -> str:
    return "CPU"


def get_ep_devices() -> list[OrtEpDevice]:
    return [OrtEpDevice()]


def check_providers(providers: Providers | None, options: ProviderOptions | None) -> None:
    """Warn of each that we lack. The options of the CPU's provider concern only its memory."""
    if providers is None:
        return
    providers = [providers] if isinstance(providers, str) else providers
    if not isinstance(providers, Sequence):
        raise BadValue(f"providers must be a list, not {type(providers).__name__}")
    entries: Sequence[object] = providers
    if options is not None:
        if not isinstance(options, Sequence) or len(options) != len(providers):
            raise BadValue("provider_options must be a list with a dict for each provider")
        entries = list(zip(providers, options, strict=True))
    for entry in entries:
        match entry:
            case str(name) | (str(name), Mapping()):
                if name != CPU:
                    # Programs filter this warning by how it starts.
                    problem = f"Specified provider '{name}' is not in available provider names"
                    warnings.warn(f"{problem}, so the model runs on the CPU", stacklevel=3)
            case _:
                raise BadValue(f"a provider is a name, with at most one dict, not {entry!r:.80}")

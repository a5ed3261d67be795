"""ONNX Runtime's Python interface for inference, on our compiler.

docs/coming-from-onnxruntime.md says what differs.
"""

from __future__ import annotations

import importlib
from typing import Any

from ge.onnxruntime._binding import IOBinding, SessionIOBinding
from ge.onnxruntime._enumerations import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    OrtAllocatorType,
    OrtDeviceMemoryType,
    OrtExecutionProviderDevicePolicy,
    OrtHardwareDeviceType,
    OrtMemType,
)
from ge.onnxruntime._environment import (
    FOLLOWED_VERSION,
    OrtArenaCfg,
    OrtMemoryInfo,
    create_and_register_allocator,
    create_and_register_allocator_v2,
    disable_telemetry_events,
    enable_telemetry_events,
    get_build_info,
    get_version_string,
    has_collective_ops,
    preload_dlls,
    print_debug_info,
    set_default_logger_callback,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_global_thread_pool_sizes,
    set_seed,
)
from ge.onnxruntime._installing import install
from ge.onnxruntime._metadata import ModelMetadata, NodeArg
from ge.onnxruntime._options import RunOptions, SessionOptions
from ge.onnxruntime._providers import (
    OrtEpDevice,
    OrtHardwareDevice,
    get_all_providers,
    get_available_providers,
    get_device,
    get_ep_devices,
)
from ge.onnxruntime._refused import (
    AdapterFormat,
    LoraAdapter,
    ModelCompiler,
    SparseTensor,
    register_execution_provider_library,
    unregister_execution_provider_library,
)
from ge.onnxruntime._session import InferenceSession
from ge.onnxruntime._values import OrtDevice, OrtValue, copy_tensors

__all__ = [
    "AdapterFormat",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "LoraAdapter",
    "ModelCompiler",
    "ModelMetadata",
    "NodeArg",
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtDevice",
    "OrtDeviceMemoryType",
    "OrtEpDevice",
    "OrtExecutionProviderDevicePolicy",
    "OrtHardwareDevice",
    "OrtHardwareDeviceType",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtValue",
    "RunOptions",
    "SessionIOBinding",
    "SessionOptions",
    "SparseTensor",
    "copy_tensors",
    "create_and_register_allocator",
    "create_and_register_allocator_v2",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_ep_devices",
    "get_version_string",
    "has_collective_ops",
    "install",
    "preload_dlls",
    "print_debug_info",
    "register_execution_provider_library",
    "set_default_logger_callback",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
    "unregister_execution_provider_library",
]
__version__ = FOLLOWED_VERSION


def __getattr__(name: str) -> Any:
    """Programs reach the exceptions through `onnxruntime.capi` without importing it."""
    if name == "capi":
        return importlib.import_module(f"{__name__}.capi")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

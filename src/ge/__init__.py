"""A graph compiler with the Python API of Huawei's Graph Engine, for ordinary CPUs."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from ge._base.version import VERSION

if TYPE_CHECKING:
    from ge._api import compile
    from ge._build.loading import load, load_bundle
    from ge._runtime.model import Model
    from ge._runtime.state import State
    from ge.text import generate

__all__ = ["Model", "State", "compile", "generate", "load", "load_bundle"]
__version__ = VERSION

_HOMES = {
    "compile": "ge._api",
    "generate": "ge.text",
    "Model": "ge._runtime.model",
    "State": "ge._runtime.state",
    "load": "ge._build.loading",
    "load_bundle": "ge._build.loading",
}
_PACKAGES = {
    "allocator",
    "ascir",
    "building",
    "custom_op",
    "distributed",
    "error",
    "es",
    "frontends",
    "ge_global",
    "generator",
    "graph",
    "offline_compile",
    "onnx_plugin",
    "onnxruntime",
    "ops",
    "passes",
    "runtime",
    "session",
    "text",
    "utils",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import ge` does not pay for the compiler."""
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    if name in _PACKAGES:
        return importlib.import_module(f"ge.{name}")
    raise AttributeError(f"module 'ge' has no attribute {name!r}")

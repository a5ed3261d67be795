"""From a kernel's source to something that Triton launches."""

from __future__ import annotations

import hashlib
import linecache
from functools import lru_cache
from typing import Any

from ge._compiler.gpu.schedule.steps import Tiling


@lru_cache(4096)
def kernel_function(name: str, text: str) -> Any:
    """Equal kernels are one function, and so compile once."""
    file = f"<ge kernel {hashlib.sha256(text.encode()).hexdigest()[:16]}>"
    # Triton reads a function's source through `linecache`.
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    namespace: dict[str, Any] = {"__name__": "ge_kernel"}
    exec(compile(text, file, "exec"), namespace)
    return namespace[name]


def options_for(tiling: Tiling) -> dict[str, Any]:
    # A multiplication that became an FMA in one place only would break x - max(x) <= 0.
    exact = {"enable_fp_fusion": False, "enable_reflect_ftz": False}
    return {"num_warps": tiling.warps, "num_stages": tiling.stages, **exact}

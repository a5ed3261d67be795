"""Finds the GPU, or says what is missing. So importing it needs neither PyTorch nor Triton."""

from __future__ import annotations

import importlib.util
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ge.error import UnsupportedError

if TYPE_CHECKING:
    import torch


def find_device() -> torch.device:
    """PyTorch's current GPU, or an error that says what is missing."""
    missing = [name for name in ("Triton", "torch") if not importlib.util.find_spec(name.lower())]
    if missing:
        names = " and ".join(missing).replace("torch", "PyTorch")
        raise UnsupportedError(f"device \"cuda\" needs {names}: pip install 'anyge[cuda]'")
    import torch
    import triton

    if triton.knobs.runtime.interpret:
        if isinstance(triton.language.sum, triton.JITFunction):
            raise UnsupportedError("TRITON_INTERPRET must be set before Triton is imported")
        return torch.device("cpu")
    if not torch.cuda.is_available():
        cause = "finds no GPU" if torch.version.cuda else "was built without CUDA, so it has no GPU"
        raise UnsupportedError(
            f'device "cuda" needs a GPU, but PyTorch {torch.__version__} {cause}'
            "\n  hint: with TRITON_INTERPRET=1 the kernels run slowly on the CPU"
        )
    if torch.version.hip:
        raise UnsupportedError('device "cuda" needs one of NVIDIA\'s GPUs, but PyTorch is for ROCm')
    with building_launchers():
        triton.runtime.driver.active.get_current_target()
    return torch.device("cuda", torch.cuda.current_device())


@contextmanager
def building_launchers() -> Iterator[None]:
    """Triton builds a Python extension to reach the driver, and 3.6 one for each kernel too."""
    try:
        yield
    except (RuntimeError, OSError, AssertionError, subprocess.CalledProcessError) as problem:
        if isinstance(problem, RuntimeError) and "C compiler" not in str(problem):
            raise  # as the driver's own errors are
        raise UnsupportedError(
            f'device "cuda" needs a C compiler, with which Triton builds its launcher: {problem}'
            "\n  hint: install gcc or name a compiler in CC. It needs Python.h (python3-dev), and "
            "the driver's libcuda.so.1"
        ) from problem

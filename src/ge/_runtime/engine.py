"""Where a model runs: how it takes tensors, and how it loads code."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

from ge._runtime.executable import Compiled, Executable
from ge._runtime.limits import Limits
from ge._runtime.signature import TensorInfo, as_array
from ge._runtime.variants import Code, Loaded
from ge._runtime.weights import WeightPool, weights_of

if TYPE_CHECKING:
    from ge._base.types import Array


class Engine(Protocol):
    """The device-specific part of a `Model`."""

    threads: int

    def accept(self, value: Any, info: TensorInfo, /) -> Any:
        """An input as the code reads it."""

    def on_host(self, result: Any, info: TensorInfo, /) -> Array: ...

    def load(self, code: Code, is_variant: bool) -> Loaded: ...


class CpuEngine:
    accept = on_host = staticmethod(as_array)

    def __init__(self, threads: int, limits: Limits) -> None:
        self.threads, self._limits, self._pool = threads, limits, WeightPool()
        self._unoffered: list[Array] = []  # weights to pool once there is a variant, which is rare

    def load(self, code: Code, is_variant: bool) -> Loaded:
        assert isinstance(code, Compiled)
        if is_variant:
            self._pool.offer(self._unoffered)
            table, weights = self._pool.share(code.binary)
            code, self._unoffered = replace(code, binary=replace(code.binary, weights=table)), []
        else:
            self._unoffered = weights = weights_of(code.binary)
        return Executable(code, weights, self.threads, self._limits)

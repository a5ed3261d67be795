"""`Model`: what `ge.compile` gives."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from ge.concurrency import lock_freed_by_fork
from ge.error import GeError, InputError, UnsupportedError
from ge.executor.executable import Compiled, Executable
from ge.executor.explanation import Explanation
from ge.executor.signature import Feeds, KernelInfo, TensorInfo, as_array, bind_symbols, in_order

if TYPE_CHECKING:
    from ge.executor.gpu.code import DeviceCode
    from ge.executor.gpu.executable import DeviceExecutable
    from ge.executor.limits import Limits
    from ge.executor.offline import OfflineModel
    from ge.executor.profile import Profile
    from ge.loops.types import Array

Code: TypeAlias = "Compiled | DeviceCode"
Loaded: TypeAlias = "Executable | DeviceExecutable"

_MOST_VARIANTS = 32


def expect_device(device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise UnsupportedError(f'there is no device "{device}": choose "cpu" or "cuda"')


@dataclass(frozen=True)
class Deferred:
    """A model that cannot be compiled before a call shows a rank, or the value of an axis."""

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    signature: Callable[[Sequence[Array]], Hashable]  # calls with equal ones can share code
    compile: Callable[[Sequence[Array]], Code]


class Model:
    """A compiled graph. Any number of threads may run it at once."""

    def __init__(self, code: Code | Deferred, threads: int, offline: OfflineModel) -> None:
        self.threads, self._offline = threads, offline
        self._code, self._lock = code, lock_freed_by_fork()
        self._variants: dict[Hashable, Loaded] = {}
        self._latest = None if isinstance(code, Deferred) else self._load(code)

    @property
    def inputs(self) -> list[TensorInfo]:
        return list(self._code.inputs)

    @property
    def outputs(self) -> list[TensorInfo]:
        return list((self._latest.compiled if self._latest else self._code).outputs)

    @property
    def limits(self) -> Limits:
        return self._offline.limits

    @property
    def kernels(self) -> list[KernelInfo]:
        """What one run launches, in order."""
        return list(self._compiled().kernels)

    @property
    def arena_bytes(self) -> int | None:
        """The memory planned for intermediate tensors. If sizes are symbolic it is that of the
        latest run, and None before the first."""
        return self._latest.arena_bytes if self._latest else None

    @property
    def weight_bytes(self) -> int:
        """The memory that the weights take, in the form in which kernels read them."""
        return self._latest.weight_bytes if self._latest else 0

    def explain(
        self,
        inputs: Feeds | None = None,
        sizes: Mapping[str, int] | None = None,
        seconds: float = 1,
    ) -> Explanation:
        """What each kernel computes, and why it was not fused with the next.

        It is a string, and a page in a notebook. With `inputs`, the page has their sizes and times.
        """
        code, known, profile = None, dict(sizes or {}), None
        if inputs is not None:
            executable, arrays = self._prepared(inputs)
            code = executable.compiled
            known = bind_symbols(code.inputs, [tuple(array.shape) for array in arrays], known)
            if isinstance(executable, Executable):
                profile = executable.profile(arrays, sizes or {}, seconds)
        chosen = code or self._compiled()

        def render() -> str:
            from ge.page import render_page

            return render_page(self._offline, chosen, known, profile)

        return Explanation.of(chosen.explanation, render)

    def run(self, inputs: Feeds, sizes: Mapping[str, int] | None = None) -> list[Array]:
        """The outputs, as new arrays, for inputs given by name or in order."""
        executable, arrays = self._prepared(inputs)
        return executable.run(arrays, sizes or {})

    def profile(
        self, inputs: Feeds, sizes: Mapping[str, int] | None = None, seconds: float = 1
    ) -> Profile:
        """Run for about that long, and time each kernel against the machine's measured peaks."""
        executable, arrays = self._prepared(inputs)
        return executable.profile(arrays, sizes or {}, seconds)

    def save(self, path: str | os.PathLike[str], external_weight: int = 0) -> None:
        """Write an .om file, which `ge.load` reads. Variables are saved as they started."""
        self._offline.save(path, external_weight)

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """`run` with inputs as arguments. One output comes bare, and several as a tuple."""
        feeds: Feeds = inputs
        if named:
            if len(inputs) > len(self.inputs):
                raise InputError(f"expected {len(self.inputs)} inputs but got {len(inputs)}")
            leading = {info.name: x for info, x in zip(self.inputs, inputs, strict=False)}
            if twice := leading.keys() & named.keys():
                raise InputError(f'input "{min(twice)}" is given twice')
            feeds = leading | named
        outputs = self.run(feeds)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, each)) for each in (self.inputs, self.outputs))
        return f"<Model ({inputs}) -> ({outputs})>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Model cannot be pickled or copied: use its `save`, and `ge.load`")

    _accept: Callable[[Any, TensorInfo], Any] = staticmethod(as_array)

    def _on_host(self, result: Any, info: TensorInfo) -> Array:
        return as_array(result, info)

    def _load(self, code: Code) -> Loaded:
        assert isinstance(code, Compiled)
        return Executable(code, self.threads, self._offline.limits)

    def _prepared(self, inputs: Feeds) -> tuple[Loaded, list[Array]]:
        code = self._code
        arrays = list(map(self._accept, in_order(inputs, code.inputs), code.inputs))
        executable = self._variant(code, arrays) if isinstance(code, Deferred) else self._latest
        assert executable
        return executable, arrays

    def _compiled(self) -> Code:
        if self._latest is None:
            raise GeError("this model compiles at its first run, which shows what it must know")
        return self._latest.compiled

    def _variant(self, code: Deferred, arrays: Sequence[Array]) -> Loaded:
        with self._lock:
            variant = self._variants.pop(code.signature(arrays), None)
            variant = variant or self._load(code.compile(arrays))
            # Compiling may have shown that more of the call matters, so ask again.
            self._latest = self._variants[code.signature(arrays)] = variant
            if len(self._variants) > _MOST_VARIANTS:
                del self._variants[next(iter(self._variants))]
            return variant

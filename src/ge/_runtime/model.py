"""`Model`: what `ge.compile` gives."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from ge._runtime.executable import Compiled, Executable
from ge._runtime.explanation import Explanation
from ge._runtime.signature import (
    Feeds,
    KernelInfo,
    TensorInfo,
    as_array,
    bind_symbols,
    in_order,
    unequal_symbols,
)
from ge._runtime.variants import Code, Loaded, Question, Variants
from ge.error import GeError, InputError, ShapeError, UnsupportedError

if TYPE_CHECKING:
    from ge._base.types import Array
    from ge._runtime.limits import Limits
    from ge._runtime.om.offline import OfflineModel
    from ge._runtime.profile import Profile


def expect_device(device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise UnsupportedError(f'there is no device "{device}": choose "cpu" or "cuda"')


class Model:
    """A compiled graph. Any number of threads may run it at once."""

    def __init__(
        self,
        code: Code | None,
        threads: int,
        offline: OfflineModel,
        first_question: Callable[[], Question],
        inputs: Sequence[TensorInfo] | None = None,
    ) -> None:
        """Calls that `code` cannot serve, or all if there is none, get a variant."""
        self.threads, self._offline, self._first_question = threads, offline, first_question
        self._inputs = offline.inputs if inputs is None else inputs
        self._latest = self._usual = None if code is None else self._load(code)
        self._variants: list[Variants] = []

    @property
    def inputs(self) -> list[TensorInfo]:
        return list(self._inputs)

    @property
    def outputs(self) -> list[TensorInfo]:
        return list((self._latest.compiled if self._latest else self._offline).outputs)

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
            executable, arrays = self._prepared(inputs, sizes)
            code = executable.compiled
            known = bind_symbols(code.inputs, [tuple(array.shape) for array in arrays], known)
            if isinstance(executable, Executable):
                profile = executable.profile(arrays, sizes or {}, seconds)
        chosen = code or self._compiled()

        def render() -> str:
            from ge._build.page import render_page

            return render_page(self._offline, chosen, known, profile)

        return Explanation.of(chosen.explanation, render)

    def run(self, inputs: Feeds, sizes: Mapping[str, int] | None = None) -> list[Array]:
        """The outputs, as new arrays, for inputs given by name or in order."""
        arrays = list(map(self._accept, in_order(inputs, self._inputs), self._inputs))
        return self._run(arrays, sizes or {})[1]

    def profile(
        self, inputs: Feeds, sizes: Mapping[str, int] | None = None, seconds: float = 1
    ) -> Profile:
        """Run for about that long, and time each kernel against the machine's measured peaks."""
        executable, arrays = self._prepared(inputs, sizes)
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

    def _prepared(
        self, inputs: Feeds, sizes: Mapping[str, int] | None
    ) -> tuple[Loaded, list[Array]]:
        """A run shows which code serves a call."""
        arrays = list(map(self._accept, in_order(inputs, self._inputs), self._inputs))
        return self._run(arrays, sizes or {})[0], arrays

    def _run(self, arrays: Sequence[Array], sizes: Mapping[str, int]) -> tuple[Loaded, list[Array]]:
        if usual := self._usual:
            try:
                self._latest = usual
                return usual, usual.run(arrays, sizes)
            except ShapeError:
                shapes = [array.shape for array in arrays]
                if not (usual.has_guessed or unequal_symbols(self._inputs, shapes)):
                    raise
        if not self._variants:
            # If two threads get here, both go on with the first one's.
            self._variants.append(Variants(self._first_question(), self._load))
        self._latest = variant = self._variants[0].choose(arrays, sizes)
        return variant, variant.run(arrays, sizes)

    def _compiled(self) -> Code:
        if self._latest is None:
            raise GeError("this model compiles at its first run, which shows what it must know")
        return self._latest.compiled

"""Models that take more than their inputs: variables, or inputs that have a default."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ge._base.arrays import array_of, is_array
from ge._base.concurrency import lock_freed_by_fork
from ge._runtime.model import Model
from ge._runtime.signature import Feeds, KernelInfo, TensorInfo, as_array, in_order

if TYPE_CHECKING:
    from ge._base.types import Array
    from ge._runtime.explanation import Explanation
    from ge._runtime.profile import Profile

_MOST_MODELS = 16


@dataclass
class Variables:
    """Values by name. The runs that share them take turns, and one that fails changes nothing."""

    values: dict[str, Array] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=lock_freed_by_fork)


@dataclass(frozen=True)
class Extras:
    """What an `ExtendedModel` must know of its graph."""

    inputs: tuple[TensorInfo, ...]
    output_count: int
    optional: Mapping[str, TensorInfo]
    initial: Mapping[str, Array | None]  # of each variable
    references: Mapping[str, int]  # the variables that stand for inputs, which are written back

    def held(self, variables: Variables) -> dict[str, Array]:
        """The graph's variables that have a value."""
        pairs = ((name, variables.values.get(name, first)) for name, first in self.initial.items())
        return {name: value for name, value in pairs if value is not None}


class ExtendedModel(Model):
    """Runs a plain model whose further inputs and outputs it supplies and collects itself."""

    def __init__(self, extras: Extras, variables: Variables, build: Callable[..., Model]) -> None:
        """`build` takes a `TensorInfo` for each further input."""
        self._extras, self._variables, self._build = (
            extras,
            variables,
            lru_cache(_MOST_MODELS)(build),
        )
        self._plain = self._model_for(self._held())
        self.threads, self._offline = self._plain.threads, self._plain._offline

    @property
    def inputs(self) -> list[TensorInfo]:
        return list(self._extras.inputs)

    @property
    def outputs(self) -> list[TensorInfo]:
        return self._plain.outputs[: self._extras.output_count]

    @property
    def kernels(self) -> list[KernelInfo]:
        return self._plain.kernels

    @property
    def arena_bytes(self) -> int | None:
        return self._plain.arena_bytes

    @property
    def weight_bytes(self) -> int:
        return self._plain.weight_bytes

    def explain(
        self,
        inputs: Feeds | None = None,
        sizes: Mapping[str, int] | None = None,
        seconds: float = 1,
    ) -> Explanation:
        if inputs is None:
            return self._plain.explain(None, sizes)
        model, feeds = self._with_further(inputs)
        return model.explain(feeds, sizes, seconds)

    def run(self, inputs: Feeds, sizes: Mapping[str, int] | None = None) -> list[Array]:
        extras, (given, further) = self._extras, self._sorted(inputs)
        with self._variables.lock if extras.initial else nullcontext():
            further |= self._held()
            self._plain = model = self._model_for(further)
            results = model.run([*given, *further.values()], sizes)
            values = {name: further[name] for name in extras.initial if name in further}
            assigned = list(zip(model.outputs, results, strict=True))[extras.output_count :]
            for info, value in assigned:
                if info.name not in extras.references:
                    values[info.name] = model._on_host(value, info)
                else:
                    _write_back(given[extras.references[info.name]], value, model, info)
            self._variables.values |= values  # in one step, which no Ctrl-C or fork can divide
        return results[: extras.output_count]

    def profile(
        self, inputs: Feeds, sizes: Mapping[str, int] | None = None, seconds: float = 1
    ) -> Profile:
        """As `Model.profile`. The variables keep their values."""
        model, feeds = self._with_further(inputs)
        return model.profile(feeds, sizes, seconds)

    def _with_further(self, inputs: Feeds) -> tuple[Model, Feeds]:
        given, further = self._sorted(inputs)
        further |= self._held()
        return self._model_for(further), [*given, *further.values()]

    def _sorted(self, inputs: Feeds) -> tuple[Sequence[Any], dict[str, Array]]:
        """The required inputs in order, and the optional ones by name."""
        extras, further = self._extras, {}
        if isinstance(inputs, Mapping):
            chosen = [extras.optional[name] for name in inputs if name in extras.optional]
            further = {info.name: as_array(inputs[info.name], info) for info in chosen}
            inputs = {name: value for name, value in inputs.items() if name not in further}
        return in_order(inputs, extras.inputs), further

    def _held(self) -> dict[str, Array]:
        return self._extras.held(self._variables)

    def _model_for(self, further: Mapping[str, Array]) -> Model:
        return self._build(*described(further))


def described(arrays: Mapping[str, Array]) -> tuple[TensorInfo, ...]:
    return tuple(TensorInfo(name, array.dtype, array.shape) for name, array in arrays.items())


def _write_back(given: Any, value: Any, model: Model, info: TensorInfo) -> None:
    """Into the caller's array or tensor, if that can hold it."""
    if hasattr(given, "copy_") and hasattr(value, "copy_"):  # both are on a GPU
        if given.shape == value.shape:
            given.copy_(value)
    elif is_array(given):
        array = given if isinstance(given, np.ndarray) else array_of(given)
        if array.flags.writeable and array.shape == value.shape:
            array[...] = model._on_host(value, info)

"""What a model takes beyond its inputs: variables, and inputs that have a default.

To the code they are further inputs, and the variables that it assigns are further outputs.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ge._base.arrays import array_of, is_array
from ge._base.concurrency import lock_freed_by_fork
from ge._runtime.signature import Feeds, TensorInfo, as_array

if TYPE_CHECKING:
    from ge._base.types import Array

RANDOM_STATE = "\0random"
"""The name of the variable that holds two numbers: the counter, and the key for unseeded draws."""


def new_random_state() -> Array:
    return np.array([0, int.from_bytes(os.urandom(8)) >> 1], np.uint64)


@dataclass
class Variables:
    """Variables' values by name. Runs that share them are serialised; a failed run changes none."""

    values: dict[str, Array] = field(default_factory=dict)
    private: dict[str, Array] = field(default_factory=dict)  # values that code may write into
    lock: threading.Lock = field(default_factory=lock_freed_by_fork)


@dataclass(frozen=True)
class Extras:
    optional: Mapping[str, TensorInfo]  # each with the shape of its default
    initial: Mapping[str, Array | None]  # of each variable
    references: Mapping[str, int]  # the variables that stand for inputs, with their positions

    def held(self, variables: Variables) -> dict[str, Array]:
        """The graph's variables that have a value."""
        pairs = ((name, variables.values.get(name, first)) for name, first in self.initial.items())
        return {name: value for name, value in pairs if value is not None}

    def make_private(self, variables: Variables, written: Sequence[str]) -> None:
        """Copy each variable that is written in place, unless its value is already such a copy."""
        for name in (name for name in written if name in self.initial):
            value = variables.values.get(name, self.initial[name])
            if value is not None and value is not variables.private.get(name):
                variables.values[name] = variables.private[name] = np.array(value, order="C")

    def separate(self, inputs: Feeds) -> tuple[Feeds, dict[str, Array]]:
        """The required inputs of a call, and its optional ones in the graph's order."""
        if not isinstance(inputs, Mapping):
            return inputs, {}
        optional = {
            x: as_array(inputs[x], info) for x, info in self.optional.items() if x in inputs
        }
        return {name: value for name, value in inputs.items() if name not in optional}, optional

    def commit(
        self,
        variables: Variables,
        given: Sequence[Any],
        assigned: Sequence[tuple[TensorInfo, Any]],
        on_host: Callable[[Any, TensorInfo], Array],
    ) -> None:
        """Keep what a run has assigned. `given` are the inputs as the caller passed them."""
        values = self.held(variables)
        for info, value in assigned:
            if info.name in self.references:
                _write_back(given[self.references[info.name]], value, info, on_host)
            else:
                values[info.name] = on_host(value, info)
        variables.values |= values  # atomic, so neither Ctrl-C nor a fork sees half of it


def described(arrays: Mapping[str, Array]) -> tuple[TensorInfo, ...]:
    return tuple(TensorInfo(name, array.dtype, array.shape) for name, array in arrays.items())


def _write_back(
    given: Any, value: Any, info: TensorInfo, on_host: Callable[[Any, TensorInfo], Array]
) -> None:
    """Copy the value into the caller's array or tensor, if that can hold it."""
    if hasattr(given, "copy_") and hasattr(value, "copy_"):  # both are on a GPU
        if given.shape == value.shape:
            given.copy_(value)
    elif is_array(given):
        array = given if isinstance(given, np.ndarray) else array_of(given)
        if array.flags.writeable and array.shape == value.shape:
            array[...] = on_host(value, info)

"""One compiled form of a model, loaded into this process."""

from __future__ import annotations

import ctypes
import itertools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ge._base import system
from ge._runtime.binary import Binary
from ge._runtime.context import FAILURE_VALUES, RAISED_BY_SIGNAL, Slot, Word, slot_word
from ge._runtime.demand import LARGE_BYTES, Demand
from ge._runtime.host import HostRun, make_handlers
from ge._runtime.image import LoadedImage
from ge._runtime.limits import Limits
from ge._runtime.outputs import free_outputs, new_output
from ge._runtime.signature import (
    KernelInfo,
    TensorInfo,
    bind_symbols,
    expect_sizes,
    open_sizes_text,
)
from ge._runtime.threads import POOL
from ge.error import CapacityError, RankError, UnsupportedError

if TYPE_CHECKING:
    from ge._base.types import Array
    from ge._runtime.profile import Peaks, Profile

_MOST_REMEMBERED_SHAPES = 256
_ALLOCATE, _RELEASE = map(system.library_function, ("aligned_alloc", "free"))
_shared_function = cache(system.as_function)
_FAILURE, _LARGEST_REQUEST = int(Word.FAILURE), slot_word(Slot.LARGEST) + 1
# NumPy's C interface puts an array's address first. `array.ctypes.data` takes ten times as long.
_DATA_OFFSET = object.__basicsize__
_word_at, _shape_of = ctypes.c_int64.from_address, operator.attrgetter("shape")


class Facts(NamedTuple):
    """What a variant is specialised on, beyond the shapes of its inputs."""

    values: Mapping[str, Array] = {}  # of inputs
    answers: Sequence[int] | None = None  # of the probes, in order; None if there was no call


@dataclass(frozen=True)
class Compiled:
    """What the compiler gives."""

    binary: Binary
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    kernels: tuple[KernelInfo, ...]
    explanation: str
    facts: Facts = field(default_factory=Facts)


class _Measurement(NamedTuple):
    symbols: list[int]
    shapes: list[tuple[int, ...]]
    arena_bytes: int
    largest_output: int  # in bytes


class _Context:
    """The memory of one call. Calls that overlap each have their own."""

    def __init__(self, compiled: Compiled, size_words: int) -> None:
        self.slots = [slot_word(slot) for slot in range(compiled.binary.slot_count)]
        self.words: Any = (ctypes.c_int64 * slot_word(len(self.slots)))()
        self.sizes: Any = (ctypes.c_int64 * size_words)()
        self.tensors: Any = (ctypes.c_int64 * (len(compiled.inputs) + len(compiled.outputs) + 1))()
        self.is_reusable, self.largest_output = True, 0
        self.growing: Sequence[int] = ()  # the state's addresses that are in `tensors` already
        self.words[Word.WEIGHTS], self.words[Word.POOL] = (
            compiled.binary.weights.ctypes.data,
            POOL.address,
        )
        self.words[Word.ALLOCATE], self.words[Word.RELEASE] = _ALLOCATE, _RELEASE
        # The module's globals may be gone when `__del__` runs.
        self._release, self._pointer = _shared_function(_RELEASE), ctypes.c_void_p

    def __del__(self) -> None:
        for word in self.slots:
            self._release(self._pointer(self.words[word]))


class Executable:
    """Machine code that is ready to run on the CPU."""

    def __init__(
        self, compiled: Compiled, weights: Sequence[Array], threads: int, limits: Limits
    ) -> None:
        """`weights` are the arrays that the binary's offset table points to."""
        self._weights, self.weight_bytes = weights, sum(weight.size for weight in weights)
        self.compiled, self.threads, self.limits = compiled, threads, limits
        binary = compiled.binary
        if not binary.runs_here():
            raise UnsupportedError(f"this CPU cannot run code for the {binary.target} target")
        self._handlers = make_handlers(binary.host_calls)
        POOL.adopt(binary.pool_code)
        self._image = LoadedImage(binary.code)
        self._measure, self._run = map(self._image.function, ("measure", "run"))
        self.symbols = binary.symbols
        self.has_guessed = any(kind is RankError for kind, _ in binary.failures)
        ranks = [len(each.shape or ()) for each in compiled.outputs]
        self._starts = list(itertools.accumulate(ranks, initial=len(binary.symbols)))
        # A state gives only the addresses of what grows, which come last.
        self._fed = compiled.inputs[: len(compiled.inputs) - len(binary.growths)]
        made = compiled.outputs[: len(compiled.outputs) - len(binary.growths)]
        self._output_types = [np.dtype(each.dtype) for each in made]
        self._in_place = binary.in_place
        self._unmade = binary.late_outputs.union(dict(binary.in_place))
        self._late_outputs = tuple(binary.late_outputs)
        self._idle: list[_Context] = []
        self._demand = Demand()
        self._measurements: dict[Any, _Measurement] = {}
        self._latest: _Measurement | None = None

    @property
    def arena_bytes(self) -> int | None:
        if self._latest is None and not self.compiled.binary.symbols:
            shapes = [tuple(map(int, each.shape or ())) for each in self.compiled.inputs]
            self._latest = self._measured(self._new_context(), shapes, {})
        return None if self._latest is None else self._latest.arena_bytes

    def run(
        self, arrays: Sequence[Array], sizes: Mapping[str, int], growing: Sequence[int] = ()
    ) -> list[Array]:
        """The arrays must be dense and of the inputs' types, and writable if they are written."""
        if POOL.size < self.threads:
            POOL.grow(self.threads)
        idle = self._idle
        try:
            context = idle.pop()
        except IndexError:
            context = self._new_context()
        try:
            return self._run_in(context, arrays, sizes, growing)
        finally:
            context.words[_FAILURE] = 0
            if context.is_reusable:
                idle.append(context)
            largest = max(context.words[_LARGEST_REQUEST], context.largest_output)
            if largest > LARGE_BYTES or self._demand.level:
                context.words[_LARGEST_REQUEST] = 0
                if self._demand.has_fallen(largest):
                    self._idle = []  # calls that are under way return their memory to the old list
                    free_outputs()

    def profile(
        self,
        arrays: Sequence[Array],
        sizes: Mapping[str, int],
        seconds: float,
        measure_peaks: Callable[[int, int], Peaks],
        growing: Sequence[int] = (),
    ) -> Profile:
        from ge._runtime.profile import record, summarise

        footprint = sum(array.nbytes for array in (*arrays, *self.run(arrays, sizes, growing)))
        footprint += self.weight_bytes + (self.arena_bytes or 0)
        context = self._new_context()

        def run(trace: int) -> None:
            context.words[Word.TRACE] = trace
            self._run_in(context, arrays, sizes, growing)

        runs = record(run, seconds)
        return summarise(self.compiled.kernels, runs, measure_peaks(self.threads, footprint))

    def _new_context(self) -> _Context:
        context = _Context(self.compiled, self._starts[-1] + 1)
        context.words[Word.THREADS], context.words[Word.DISPATCH] = self.threads, POOL.dispatch
        return context

    def _run_in(
        self,
        context: _Context,
        arrays: Sequence[Array],
        sizes: Mapping[str, int],
        growing: Sequence[int],
    ) -> list[Array]:
        # A small model runs in less than a microsecond, so each step here counts.
        key = (*map(_shape_of, arrays), *sizes.items()) if sizes else tuple(map(_shape_of, arrays))
        if (measurement := self._measurements.get(key)) is None:
            if len(self._measurements) >= _MOST_REMEMBERED_SHAPES:
                self._measurements.clear()
            measurement = self._measured(context, [array.shape for array in arrays], sizes)
            self._measurements[key] = measurement
        self._latest, context.largest_output = measurement, measurement.largest_output
        if self.limits.values:
            self.limits.check_values(self._fed, arrays)
        if measurement.symbols:
            context.sizes[: len(measurement.symbols)] = measurement.symbols
        results = list(map(new_output, measurement.shapes, self._output_types))
        for output, position in self._in_place:
            results[output] = arrays[position]
        tensors, words = context.tensors, context.words
        first = len(arrays) + len(growing)
        if growing and growing is not context.growing:
            tensors[len(arrays) : first] = tensors[first + len(results) : -1] = growing
            context.growing = growing
        for position, array in enumerate(arrays):
            tensors[position] = _word_at(id(array) + _DATA_OFFSET).value
        for position, array in enumerate(results, first):
            tensors[position] = _word_at(id(array) + _DATA_OFFSET).value
        if self._handlers:
            self._run_with_host(context, arrays, results)
        else:
            self._run(words, context.sizes, tensors)
        if words[_FAILURE]:
            self._raise_failure(context, [array.shape for array in arrays])
        for position in self._late_outputs:
            array = new_output(self._shape(context, position), self._output_types[position])
            ctypes.memmove(
                array.ctypes.data, tensors[len(self.compiled.inputs) + position], array.nbytes
            )
            results[position] = array
        return results

    def _run_with_host(self, context: _Context, *tensors: Sequence[Array]) -> None:
        def start(callback: int) -> None:
            context.tensors[-1] = callback
            self._run(context.words, context.sizes, context.tensors)

        binary = self.compiled.binary
        host = HostRun(binary.host_calls, self._handlers, context.words, (self, context, tensors))
        try:
            host.run(start)
        finally:
            context.is_reusable &= not host.is_still_viewed

    def _measured(
        self, context: _Context, shapes: Sequence[tuple[int, ...]], sizes: Mapping[str, int]
    ) -> _Measurement:
        binary = self.compiled.binary
        expect_sizes(sizes, binary.symbols)
        values = bind_symbols(self._fed, shapes, sizes)
        self.limits.check_shapes(self._fed, shapes)
        symbols = [int(values.get(name, -1)) for name in binary.symbols]
        context.sizes[: len(symbols)] = symbols
        self._measure(context.words, context.sizes)
        self._raise_failure(context, shapes)
        results = [
            (0,) if position in self._unmade else self._shape(context, position)
            for position in range(len(self._output_types))
        ]
        pairs = zip(results, self._output_types, strict=True)
        largest = max((math.prod(shape) * dtype.itemsize for shape, dtype in pairs), default=0)
        return _Measurement(symbols, results, context.sizes[self._starts[-1]], largest)

    def _shape(self, context: _Context, position: int) -> tuple[int, ...]:
        return tuple(context.sizes[self._starts[position] : self._starts[position + 1]])

    def _raise_failure(self, context: _Context, shapes: Sequence[tuple[int, ...]]) -> None:
        code, *values = context.words[_FAILURE : _FAILURE + 1 + FAILURE_VALUES]
        if code == RAISED_BY_SIGNAL:
            ctypes.pythonapi.PyErr_Restore(*map(ctypes.c_void_p, values[:3]))  # ctypes raises it
        if code:
            kind, message = self.compiled.binary.failures[code - 1]
            if kind is CapacityError:
                raise kind(message.format(*values), context={"needed": values[0]})
            raise kind(
                message.format(*values) + open_sizes_text(self.compiled.inputs, shapes, values)
            )

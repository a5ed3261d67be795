"""One compiled form of a model, on a device.

Kernels find the inputs and outputs through a table of addresses. So the launches of one shape are
the same in every call, and are replayed as one CUDA graph without a copy of any tensor.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import torch

from ge.backends.conversions import memory_type
from ge.backends.cpu.context import unstated_size
from ge.backends.gpu.emit.kernels import NO_FAILURE
from ge.backends.gpu.generate import Launch, Module
from ge.backends.gpu.widths import are_narrow
from ge.backends.memory import stored_bytes
from ge.backends.streams import Fork
from ge.error import InputError, ShapeError, UnsupportedError
from ge.executor.gpu.devices import Interpreter, Work
from ge.executor.gpu.kernels import kernel_function, options_for
from ge.executor.gpu.tensors import downloaded, torch_type, uploaded
from ge.executor.limits import Limits
from ge.executor.signature import bind_symbols, expect_sizes
from ge.loops.stages import Constant, Stage
from ge.loops.values import Lookup, Source
from ge.symbolic import Size, Symbol, Variable, estimate, substitute

if TYPE_CHECKING:
    from ge.executor.gpu.code import DeviceCode
    from ge.executor.profile import Profile

_MOST_REMEMBERED_SHAPES = 256
_MOST_PROGRAMS = 2**31 - 1
_WORDS_APART = 2  # Triton compiles a kernel again for an argument of another alignment


@dataclass
class _Shaped:
    """What all calls with the same sizes share."""

    sizes: Mapping[str, int]
    outputs: list[tuple[tuple[int, ...], torch.dtype]]
    arena_bytes: int
    work: Work | None = None
    is_captured: bool = False


class DeviceExecutable:
    """Its runs take turns, since they share one arena."""

    def __init__(self, compiled: DeviceCode, device: Interpreter, limits: Limits) -> None:
        self.compiled, self.device, self.limits = compiled, device, limits
        self.module: Module = compiled.module
        plan, place = self.module.plan, device.place
        arguments = [x for launch in self.module.launches for x in launch.emitted(False).arguments]
        self._checks = list(dict.fromkeys(x for x in arguments if isinstance(x, Lookup)))
        ends = [*plan.inputs, *plan.outputs]
        with torch.inference_mode(False):  # or they could be written only in that mode
            self._host_table = torch.zeros(len(ends), _WORDS_APART, dtype=torch.int64)
            self._table = self._host_table.to(place, copy=True)
            self._strays = torch.full((len(self._checks), _WORDS_APART), NO_FAILURE, device=place)
        self._fixed: dict[Source | Lookup, torch.Tensor] = dict(
            itertools.chain(
                zip(ends, self._table, strict=True), zip(self._checks, self._strays, strict=True)
            )
        )
        constants = dict.fromkeys(x for x in arguments if isinstance(x, Constant))
        self._fixed |= {x: _typed(uploaded(x.array, place), x) for x in constants}
        self.weight_bytes = sum(constant.array.nbytes for constant in constants)
        self._arena = torch.empty(0, dtype=torch.uint8, device=place)
        self._words, self._addresses = self._host_table.numpy()[:, 0], list[int]()
        self._shapes: dict[Any, _Shaped] = {}
        self._lock = threading.Lock()
        known = self.module.arena_bytes
        self.arena_bytes = known if isinstance(known, int) else None

    def run(self, arrays: Sequence[Any], sizes: Mapping[str, int]) -> list[Any]:
        """Gives tensors on the device if any input is one, and otherwise arrays."""
        place = self.device.place
        key = (*[x.shape for x in arrays], *sizes.items())
        if self.limits.values:
            pairs = zip(arrays, self.module.plan.inputs, strict=True)
            fed = [downloaded(x, own.dtype) if type(x) is torch.Tensor else x for x, own in pairs]
            self.limits.check_values(self.compiled.inputs, fed)
        with self._lock, self.device.in_use():
            shaped = self._shapes.get(key) or self._shaped(key, [x.shape for x in arrays], sizes)
            self.arena_bytes = shaped.arena_bytes
            try:
                inputs = [x if type(x) is torch.Tensor else uploaded(x, place) for x in arrays]
                results = [torch.empty(n, dtype=dtype, device=place) for n, dtype in shaped.outputs]
                if (addresses := [x.data_ptr() for x in inputs + results]) != self._addresses:
                    self._words[:] = self._addresses = addresses
                    # A copy from memory that is not pinned has read it by the time it returns.
                    self._table.copy_(self._host_table, non_blocking=True)
                self._launch(shaped)
            except torch.OutOfMemoryError as problem:
                raise MemoryError(str(problem)) from None
            if self._checks:
                self._raise_stray(shaped)
        if torch.Tensor in map(type, arrays):
            return results
        stages = self.module.plan.outputs
        return [downloaded(x, stage.dtype) for x, stage in zip(results, stages, strict=True)]

    def profile(self, arrays: Sequence[Any], sizes: Mapping[str, int], seconds: float) -> Profile:
        raise UnsupportedError(
            'a model on device "cuda" has no profile of its own'
            "\n  hint: torch.profiler and Nsight show its kernels by name"
        )

    def _shaped(
        self, key: Any, shapes: Sequence[Sequence[int]], given: Mapping[str, int]
    ) -> _Shaped:
        plan, inputs, fed = self.module.plan, self.compiled.inputs, list(map(tuple, shapes))
        expect_sizes(given, [symbol.name for symbol in plan.symbols])
        sizes = {name: int(size) for name, size in bind_symbols(inputs, fed, given).items()}
        self.limits.check_shapes(inputs, fed)
        value = partial(_value, sizes)
        for symbol, default in plan.open_sizes.items():
            if symbol.name not in sizes:
                if default is None:
                    raise InputError(unstated_size(symbol.name).format())
                sizes[symbol.name] = value(default)
        for requirement in plan.requirements:
            if value(requirement.margin) < 0:
                raise ShapeError(requirement.message.format(*map(value, requirement.values)))
        outputs = [(tuple(map(value, x.shape)), torch_type(x.dtype)) for x in plan.outputs]
        if len(self._shapes) >= _MOST_REMEMBERED_SHAPES:
            self._shapes.clear()
        self._shapes[key] = _Shaped(sizes, outputs, value(self.module.arena_bytes))
        return self._shapes[key]

    def _launch(self, shaped: _Shaped) -> None:
        """A shape's first run compiles its kernels, and its second captures them."""
        if shaped.work is None:
            if shaped.arena_bytes > len(self._arena):
                for other in self._shapes.values():
                    other.work, other.is_captured = None, False
                self._arena = self._arena.new_empty(0)  # frees the old one first
                self._arena = self._arena.new_empty(shaped.arena_bytes)
            steps = [self._step(step, shaped.sizes) for step in self.module.steps]
            _in_order(steps)
            shaped.work, shaped.is_captured = partial(_in_order, steps), not any(steps)
            return
        if not shaped.is_captured:
            shaped.work, shaped.is_captured = self.device.capture(shaped.work), True
        shaped.work()

    def _step(self, step: Launch | Fork[Launch], sizes: Mapping[str, int]) -> Work | None:
        if isinstance(step, Fork):
            streams = [[self._step(launch, sizes) for launch in stream] for stream in step.streams]
            branches = [partial(_in_order, stream) for stream in streams if any(stream)]
            return partial(self.device.side_by_side, branches) if branches else None
        tiling = step.schedule.tiling
        if not (programs := _value(sizes, tiling.programs)):
            return None
        if programs > _MOST_PROGRAMS:
            raise ShapeError(f'"{step.kernel.nodes[-1]}" is too large for one launch on a GPU')
        name, text, arguments = step.emitted(not are_narrow(step.integers, sizes))
        given = (self._argument(argument, sizes) for argument in arguments)
        return partial(kernel_function(name, text)[(programs,)], *given, **options_for(tiling))

    def _argument(self, argument: Source | Lookup | Symbol, sizes: Mapping[str, int]) -> Any:
        if isinstance(argument, Symbol):
            return sizes[argument.name]
        if argument in self._fixed:
            return self._fixed[argument]
        assert isinstance(argument, Stage)
        start = _value(sizes, self.module.arena_offsets[argument])
        return _typed(self._arena[start:][: _value(sizes, stored_bytes(argument))], argument)

    def _raise_stray(self, shaped: _Shaped) -> None:
        """It waits for the run to end."""
        for lookup, (index, *_) in zip(self._checks, self._strays.tolist(), strict=True):
            if index != NO_FAILURE:
                self._strays.fill_(NO_FAILURE)
                raise InputError(lookup.culprit.format(index, _value(shaped.sizes, lookup.extent)))


def _in_order(steps: Sequence[Work | None]) -> None:
    for step in filter(None, steps):
        step()


def _value(sizes: Mapping[str, int], size: Size) -> int:
    def value(variable: Variable) -> int:
        return sizes[str(variable)]

    return estimate(substitute(size, value))


def _typed(memory: torch.Tensor, source: Source) -> torch.Tensor:
    dtype = torch_type(memory_type(source.storage_type))
    return memory.view(dtype) if len(memory) else memory.new_empty(0, dtype=dtype)

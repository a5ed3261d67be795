"""A module's memory on a device, and its launches for given sizes.

Kernels find loose tensors through a table of addresses. So the launches of one shape are the same
in every call, and are replayed as one CUDA graph without a copy of any tensor.
"""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeAlias

import torch

from ge._base.symbolic import Size, Symbol, Variable, estimate, substitute
from ge._compiler.conversions import memory_type
from ge._compiler.gpu.emit.kernels import NO_FAILURE
from ge._compiler.gpu.generate import Launch, Module, Segment
from ge._compiler.gpu.run.devices import Device, Work
from ge._compiler.gpu.run.tensors import torch_type, uploaded
from ge._compiler.gpu.widths import are_narrow
from ge._compiler.loops.stages import Constant, Stage
from ge._compiler.loops.values import Lookup, Source
from ge._compiler.memory import stored_bytes
from ge._compiler.streams import Fork
from ge.error import InputError, ShapeError

Sizes: TypeAlias = Mapping[Variable, int]

_MOST_PROGRAMS = 2**31 - 1
_WORDS_APART = 2  # kernels are compiled for aligned pointers

# Models share side streams, and Triton's interpreter patches its language while it runs.
_launch_lock = threading.Lock()


def value_of(sizes: Sizes, size: Size) -> int:
    return estimate(substitute(size, sizes.__getitem__))


@dataclass
class Sized:
    """A segment with what all calls of the same sizes share."""

    segment: Segment
    sizes: Sizes
    results: list[tuple[int, tuple[int, ...], torch.dtype]]  # each with its place in the table
    arena_bytes: int
    steps: list[Work] | None = None
    replay: Work | None = None
    arena: int = 0  # the generation of the arena that `steps` and `replay` point into


class Launcher:
    def __init__(self, module: Module, device: Device) -> None:
        self.device, self.module, place = device, module, device.place
        arguments = dict.fromkeys(x for each in module.launches for x in each.arguments)
        self.checks = [argument for argument in arguments if isinstance(argument, Lookup)]
        self.places = {
            x: n for n, x in enumerate(dict.fromkeys([*module.plan.inputs, *module.loose]))
        }
        with torch.inference_mode(False):  # or they could be written only in that mode
            self._host_table = torch.zeros(
                len(self.places), _WORDS_APART, dtype=torch.int64, device="cpu"
            )
            self._table = device.kept(self._host_table.to(place, copy=True))
            strays = torch.full((len(self.checks), _WORDS_APART), NO_FAILURE, device=place)
            self._strays = device.kept(strays)
        self._fixed: dict[Source | Lookup, torch.Tensor] = {}
        self._fixed.update(zip(self.places, self._table, strict=True))
        self._fixed.update(zip(self.checks, self._strays, strict=True))
        constants = [argument for argument in arguments if isinstance(argument, Constant)]
        self._fixed.update({x: device.kept(_typed(uploaded(x.array, place), x)) for x in constants})
        self.weight_bytes = sum(constant.array.nbytes for constant in constants)
        self._arena, self._arenas = torch.empty(0, dtype=torch.uint8, device=place), 1
        self._words, self._addresses = self._host_table.numpy()[:, 0], list[int]()

    def sized(self, segment: Segment, sizes: Sizes) -> Sized:
        value = partial(value_of, sizes)
        for requirement in segment.requirements:
            if value(requirement.margin) < 0:
                raise requirement.kind(requirement.message.format(*map(value, requirement.values)))
        if max(map(value, [segment.arena_bytes, *map(stored_bytes, segment.results)])) >= 2**62:
            raise ShapeError("a tensor would have more bytes than memory has addresses")
        results = [
            (self.places[x], tuple(map(value, x.shape)), torch_type(self.module.loose[x]))
            for x in segment.results
        ]
        return Sized(segment, sizes, results, value(segment.arena_bytes))

    def launch(self, sized: Sized, addresses: list[int]) -> None:
        """A shape's first run compiles its kernels, and its second captures them."""
        if addresses != self._addresses:
            self._words[:], self._addresses = addresses, []
            # A copy from memory that is not pinned has read it by the time it returns.
            self._table.copy_(self._host_table, non_blocking=True)
            self._addresses = addresses.copy()
        if sized.replay and sized.arena == self._arenas:
            sized.replay()
            return
        with _launch_lock:
            if sized.steps is None or sized.arena != self._arenas:
                self._grow(sized.arena_bytes)
                steps = [work for x in sized.segment.steps if (work := self._step(x, sized))]
                _in_order(steps)
                sized.steps, sized.replay, sized.arena = steps, None, self._arenas
            elif sized.steps:
                work = partial(_in_order, sized.steps)
                sized.replay = self.device.capture(work)
                (sized.replay or work)()

    def _grow(self, size: int) -> None:
        if size > len(self._arena):
            # By a quarter at least, since each shape must then be captured again.
            size, self._arenas = max(size, len(self._arena) * 5 // 4), self._arenas + 1
            self._arena.untyped_storage().resize_(0)  # older launches still refer to it
            self._arena = torch.empty(0, dtype=torch.uint8, device=self.device.place)
            self._arena = self.device.kept(self._arena.new_empty(size))

    def _step(self, step: Launch | Fork[Launch], sized: Sized) -> Work | None:
        if isinstance(step, Fork):
            streams = [
                [work for x in own if (work := self._step(x, sized))] for own in step.streams
            ]
            branches = [partial(_in_order, stream) for stream in streams if stream]
            return partial(self.device.side_by_side, branches) if branches else None
        if not value_of(sized.sizes, step.schedule.tiling.programs):
            return None
        wide = not are_narrow(step.integers, sized.sizes)
        position, kernel = self.device.load(form.recipe for form in step.forms(wide))
        form = next(islice(step.forms(wide), position, None))
        if (programs := value_of(sized.sizes, form.programs)) > _MOST_PROGRAMS:
            raise ShapeError(f'"{step.kernel.nodes[-1]}" is too large for one launch on a GPU')
        return partial(kernel[programs, 1, 1], *(self._argument(x, sized) for x in form.arguments))

    def _argument(self, argument: Source | Lookup | Symbol, sized: Sized) -> Any:
        if isinstance(argument, Symbol):
            return sized.sizes[argument]
        if argument in self._fixed:
            return self._fixed[argument]
        assert isinstance(argument, Stage)
        start = value_of(sized.sizes, sized.segment.arena_offsets[argument])
        size = value_of(sized.sizes, stored_bytes(argument))
        return _typed(self._arena[start : start + size], argument)

    def raise_stray(self, sizes: Sizes) -> None:
        """Raise if a gather saw an out-of-range index. This waits for the launches to finish."""
        for lookup, (index, *_) in zip(self.checks, self._strays.tolist(), strict=True):
            if index != NO_FAILURE:
                self._strays.fill_(NO_FAILURE)
                raise InputError(lookup.culprit.format(index, value_of(sizes, lookup.extent)))


def _in_order(steps: Sequence[Work]) -> None:
    for step in steps:
        step()


def _typed(memory: torch.Tensor, source: Source) -> torch.Tensor:
    dtype = torch_type(memory_type(source.storage_type))
    return memory.view(dtype) if len(memory) else memory.new_empty(0, dtype=dtype)

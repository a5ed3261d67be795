"""One compiled form of a model, on a device."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ge._base.symbolic import LARGEST_SIZE, Symbol, Variable
from ge._compiler.gpu.generate import DeviceCode, Segment
from ge._compiler.gpu.run.devices import Device
from ge._compiler.gpu.run.launching import Launcher, Sized, Sizes, value_of
from ge._compiler.gpu.run.tensors import Resident, downloaded, uploaded
from ge._runtime.context import unstated_size
from ge._runtime.limits import Limits
from ge._runtime.signature import bind_symbols, carried_name, expect_sizes
from ge.error import InputError, RankError

_MOST_REMEMBERED_SHAPES = 256


@contextmanager
def using(device: Device) -> Iterator[None]:
    try:
        with device.in_use():
            yield
    except torch.OutOfMemoryError as problem:
        raise MemoryError(str(problem)) from None


class DeviceExecutable:
    """Runs a compiled module. Runs are serialised, since they share one arena."""

    def __init__(self, compiled: DeviceCode, device: Device, limits: Limits) -> None:
        self.compiled, self.device, self.limits = compiled, device, limits
        self.module = module = compiled.module
        self._launcher = Launcher(module, device)
        self._outputs = [self._launcher.places[stage] for stage in module.plan.outputs]
        self._remembered: dict[Hashable, Sized] = {}
        self.symbols = [symbol.name for symbol in module.plan.symbols]
        self.has_guessed = any(each.kind is RankError for each in module.plan.requirements)
        names = enumerate(module.plan.output_names)
        self._carried = [n for n, name in names if name.startswith(carried_name(""))]
        known = module.segments[0].arena_bytes
        self.arena_bytes = known if isinstance(known, int) else None
        self.weight_bytes = self._launcher.weight_bytes

    def run(self, arrays: Sequence[Any], sizes: Mapping[str, int]) -> list[Any]:
        """Gives tensors on the device if any input is one, and otherwise arrays."""
        plan, gives_tensors = self.module.plan, torch.Tensor in map(type, arrays)
        if self.limits.values:
            pairs = zip(arrays, plan.inputs, strict=True)
            fed = [downloaded(x, own.dtype) if type(x) is torch.Tensor else x for x, own in pairs]
            self.limits.check_values(self.compiled.inputs, list(map(np.asarray, fed)))
        with using(self.device):
            results = self._run([x.tensor if type(x) is Resident else x for x in arrays], sizes)
            for n in self._carried:
                results[n] = Resident(results[n], plan.outputs[n].dtype, self.device)
        if gives_tensors:
            return results
        pairs = zip(results, plan.outputs, strict=True)
        return [x if type(x) is Resident else downloaded(x, own.dtype) for x, own in pairs]

    def _run(self, arrays: Sequence[Any], given: Mapping[str, int]) -> list[Any]:
        launcher, place, (first, *later) = self._launcher, self.device.place, self.module.segments
        key: Hashable = (*[x.shape for x in arrays], *given.items())
        sized = self._remembered.get(key) or self._remember(key, first, self._sizes(arrays, given))
        self.arena_bytes = sized.arena_bytes
        tensors: list[Any] = [x if type(x) is torch.Tensor else uploaded(x, place) for x in arrays]
        addresses, room = [x.data_ptr() for x in tensors], len(launcher.places) - len(tensors)
        tensors, addresses = tensors + [None] * room, addresses + [0] * room
        for following in (*later, None):
            for position, shape, dtype in sized.results:
                tensors[position] = result = torch.empty(shape, dtype=dtype, device=place)
                addresses[position] = result.data_ptr()
            launcher.launch(sized, addresses)
            if launcher.checks:
                launcher.raise_stray(sized.sizes)
            if following:
                found = self._measured(sized.segment, tensors)
                key, sizes = (key, *found.values()), {**sized.sizes, **found}
                sized = self._remembered.get(key) or self._remember(key, following, sizes)
        return [tensors[position] for position in self._outputs]

    def _remember(self, key: Hashable, segment: Segment, sizes: Sizes) -> Sized:
        if len(self._remembered) >= _MOST_REMEMBERED_SHAPES:
            self._remembered.clear()
        self._remembered[key] = self._launcher.sized(segment, sizes)
        return self._remembered[key]

    def _sizes(self, arrays: Sequence[Any], given: Mapping[str, int]) -> Sizes:
        plan, inputs, shapes = self.module.plan, self.compiled.inputs, [(*x.shape,) for x in arrays]
        expect_sizes(given, self.symbols)
        named = bind_symbols(inputs, shapes, given)
        self.limits.check_shapes(inputs, shapes)
        sizes: dict[Variable, int] = {Symbol(name): int(size) for name, size in named.items()}
        for symbol, default in plan.open_sizes.items():
            if symbol not in sizes:
                if default is None:
                    raise InputError(unstated_size(symbol.name).format())
                sizes[symbol] = value_of(sizes, default)
        return sizes

    def _measured(self, segment: Segment, tensors: Sequence[torch.Tensor]) -> Sizes:
        found: dict[Variable, int] = {}
        for stage, symbols in segment.measured.items():
            numbers = tensors[self._launcher.places[stage]].reshape(-1).tolist()
            bounded = (max(-LARGEST_SIZE, min(number, LARGEST_SIZE)) for number in numbers)
            found.update(zip(symbols, bounded, strict=True))
        return found

"""A CUDA device, and Triton's interpreter standing in for one."""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np
import torch
import triton

from ge._compiler.gpu.emit.kernels import Recipe
from ge._compiler.gpu.run.finding import building_launchers
from ge._compiler.gpu.run.kernels import Card, fitted, kernel_function
from ge.error import UnsupportedError

Work: TypeAlias = Callable[[], object]

_MOST_STREAMS = 8


class Device:
    """One model's use of a device. The base class stands for Triton's interpreter."""

    def __init__(self, place: torch.device) -> None:
        self.place, self._lock = place, threading.Lock()

    def kept(self, tensor: torch.Tensor) -> torch.Tensor:
        """Register a tensor that outlives a run, and return it."""
        return tensor

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Hold this to touch what is kept. Its users take turns, on the host and on the device."""
        with self._lock, np.errstate(all="ignore"):
            yield

    def load(self, recipes: Iterable[Recipe]) -> tuple[int, Any]:
        """Which of a kernel's forms runs here, and the kernel, to be indexed by a grid."""
        recipe = next(iter(recipes))
        return 0, kernel_function(recipe.name, recipe.text)

    def side_by_side(self, branches: Sequence[Work]) -> None:
        for branch in reversed(branches):  # reversed, to show that the order does not matter
            branch()

    def capture(self, work: Work) -> Work | None:
        """A faster replay of `work`, which must have run once before, or None."""
        return None


class Cuda(Device):
    def __init__(self, place: torch.device) -> None:
        super().__init__(place)
        self._cuda: Any = torch.cuda
        major, minor = self._cuda.get_device_capability(place)
        properties = triton.runtime.driver.active.utils.get_device_properties(place.index)
        self._card = Card(10 * major + minor, properties["max_shared_mem"])
        streams = (self._cuda.Stream(place, priority=-1) for _ in range(_MOST_STREAMS))
        self._capturing, *self._streams = streams
        self._latest = self._cuda.current_stream(place)
        self._kept: WeakValueDictionary[int, torch.Tensor] = WeakValueDictionary()

    def kept(self, tensor: torch.Tensor) -> torch.Tensor:
        return self._kept.setdefault(id(tensor), tensor)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self._lock, self._cuda.device(self.place.index):
            if self._cuda.is_current_stream_capturing():
                raise UnsupportedError(
                    "a model replays its own CUDA graph, so it cannot be captured"
                )
            if (stream := self._cuda.current_stream(self.place.index)) != self._latest:
                stream.wait_stream(self._latest)  # the last run may still be using the arena
                for tensor in self._kept.values():
                    tensor.record_stream(stream)
                self._latest = stream
            yield

    def load(self, recipes: Iterable[Recipe]) -> tuple[int, Any]:
        position, cubin = fitted(recipes, self._card, self.place.index)
        with building_launchers():
            cubin.kernel[1, 1, 1]  # indexing loads it, which a capture could not
        return position, cubin.kernel

    def side_by_side(self, branches: Sequence[Work]) -> None:
        main: torch.cuda.Stream = self._cuda.current_stream()
        streams = [main, *self._streams][: len(branches)]
        for stream in streams[1:]:
            stream.wait_stream(main)
        try:
            for number, branch in enumerate(branches):
                with self._cuda.stream(streams[number % len(streams)]):
                    branch()
        finally:  # or after Ctrl-C they would write to an arena that the next run uses
            for stream in streams[1:]:
                main.wait_stream(stream)

    def capture(self, work: Work) -> Work:
        graph, collects = self._cuda.CUDAGraph(), gc.isenabled()
        with torch.inference_mode(False), ExitStack() as afterwards:
            gc.disable()  # freeing another graph would spoil the capture
            afterwards.callback(gc.enable if collects else gc.disable)
            afterwards.enter_context(self._cuda.stream(self._capturing))
            graph.capture_begin(capture_error_mode="thread_local")
            afterwards.callback(graph.capture_end)
            work()
        replay: Work = graph.replay
        return replay

"""A CUDA device, and Triton's interpreter standing in for one."""

from __future__ import annotations

import gc
import importlib.util
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from ge.error import UnsupportedError

if TYPE_CHECKING:
    import torch

Work: TypeAlias = Callable[[], object]

_MOST_STREAMS = 8


class Device:
    """The base class stands for Triton's interpreter, which runs kernels in NumPy."""

    def __init__(self, place: torch.device) -> None:
        self.place = place

    def kept(self, tensor: torch.Tensor) -> torch.Tensor:
        """Register a tensor that outlives a run, and return it."""
        return tensor

    def in_use(self) -> AbstractContextManager[Any]:
        """A context manager to hold around each run."""
        return np.errstate(all="ignore")

    def side_by_side(self, branches: Sequence[Work]) -> None:
        for branch in reversed(branches):  # reversed, to show that the order does not matter
            branch()

    def capture(self, work: Work) -> Work | None:
        """A faster replay of `work`, which must have run once before, or None."""
        return None


class Cuda(Device):
    def __init__(self, place: torch.device) -> None:
        import torch

        super().__init__(place)
        self._cuda: Any = torch.cuda
        streams = (self._cuda.Stream(place, priority=-1) for _ in range(_MOST_STREAMS))
        self._capturing, *self._streams = streams
        self._latest = self._cuda.current_stream(place)
        self._kept: WeakValueDictionary[int, torch.Tensor] = WeakValueDictionary()

    def kept(self, tensor: torch.Tensor) -> torch.Tensor:
        return self._kept.setdefault(id(tensor), tensor)

    def in_use(self) -> AbstractContextManager[Any]:
        if self._cuda.is_current_stream_capturing():
            raise UnsupportedError("a model replays its own CUDA graph, so it cannot be captured")
        if (stream := self._cuda.current_stream(self.place.index)) != self._latest:
            stream.wait_stream(self._latest)  # the last run may still be using the arena
            for tensor in self._kept.values():
                tensor.record_stream(stream)
            self._latest = stream
        is_current = self._cuda.current_device() == self.place.index
        return nullcontext() if is_current else self._cuda.device(self.place)

    def side_by_side(self, branches: Sequence[Work]) -> None:
        main: torch.cuda.Stream = self._cuda.current_stream()
        streams = [main, *self._streams][: len(branches)]
        for stream in streams[1:]:
            stream.wait_stream(main)
        for number, branch in enumerate(branches):
            with self._cuda.stream(streams[number % len(streams)]):
                branch()
        for stream in streams[1:]:
            main.wait_stream(stream)

    def capture(self, work: Work) -> Work:
        import torch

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


def find_device() -> torch.device:
    """PyTorch's current GPU, or an error that says what is missing."""
    missing = [name for name in ("Triton", "torch") if not importlib.util.find_spec(name.lower())]
    if missing:
        names = " and ".join(missing).replace("torch", "PyTorch")
        raise UnsupportedError(f"device \"cuda\" needs {names}: pip install 'anyge[cuda]'")
    import torch
    import triton

    if triton.knobs.runtime.interpret:
        if isinstance(triton.language.sum, triton.JITFunction):
            raise UnsupportedError("TRITON_INTERPRET must be set before Triton is imported")
        return torch.device("cpu")
    if not torch.cuda.is_available():
        cause = "finds no GPU" if torch.version.cuda else "was built without CUDA, so it has no GPU"
        raise UnsupportedError(
            f'device "cuda" needs a GPU, but PyTorch {torch.__version__} {cause}'
            "\n  hint: with TRITON_INTERPRET=1 the kernels run slowly on the CPU"
        )
    return torch.device("cuda", torch.cuda.current_device())

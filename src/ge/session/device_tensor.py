"""The outputs of a run on a stream: tensors that arrive later, in an allocator's memory."""

from __future__ import annotations

import atexit
import os
import weakref
from concurrent.futures import Future
from typing import Any, Self

import numpy as np

from ge._base.types import Array
from ge._compat.device import memory
from ge._compat.device.streams import detached, wait_for_all
from ge.allocator import Allocator, MemBlock
from ge.error import GeError
from ge.graph import Format, Placement, Tensor


class DeviceTensor(Tensor):
    """Whatever asks for its data, shape or type waits for the run, and raises the run's error."""

    def __init__(self, result: Future[Array]) -> None:
        self._format, self._placement = Format.FORMAT_ND, Placement.PLACEMENT_DEVICE
        self._result: Future[Array] | None = result
        self._process = os.getpid()

    @property
    def has_arrived(self) -> bool:
        return (result := self._result) is None or (result.done() and not result.exception())

    def __getattr__(self, name: str) -> Any:
        """Python calls this only for what is missing: the fields that the run has yet to fill."""
        if name in ("_storage", "_shape", "_data_type") and (result := self._result):
            if self._process != os.getpid() and not result.done():
                raise GeError("the process was forked before the run of this tensor had finished")
            if problem := result.exception():
                raise detached(problem)
            for field, value in vars(Tensor(result.result())).items():
                vars(self).setdefault(field, value)
            self._result = None
        return object.__getattribute__(self, name)

    def to_host(self) -> Self:
        """Copy the data out of its block, which then goes back to the allocator."""
        return self._move(Placement.PLACEMENT_HOST, copy=True)

    def __repr__(self) -> str:
        if (result := self._result) and not self.has_arrived:
            return f"<Tensor of a run that {'failed' if result.done() else 'is not finished'}>"
        return super().__repr__()


class _Lease:
    """The base of an output and of all its views. When the last of them dies, so does this."""

    def __init__(self, span: memory.Span, allocator: Allocator, block: MemBlock) -> None:
        self._span, self.__array_interface__ = span, span.__array_interface__
        self._owed = [(allocator, block)]
        _leases[id(self)] = self

    def give_back(self) -> None:
        if self._owed:
            allocator, block = self._owed.pop()
            allocator.free(block)

    __del__ = give_back


_leases = weakref.WeakValueDictionary[int, _Lease]()


@atexit.register
def _give_all_back() -> None:
    """Python cannot collect a cycle through an array, and a script's tensor is in one with its
    allocator's class. That would keep all of the script's objects from their destructors."""
    wait_for_all()
    for reference in _leases.valuerefs():
        if lease := reference():
            lease.give_back()


def placed(array: Array, allocator: Allocator | None) -> Array:
    """The array in a block of the allocator's, which it gets back when the last view dies."""
    if allocator is None or not array.size:
        return array
    call = f"{type(allocator).__name__}.malloc({array.nbytes})"
    try:
        block = allocator.malloc(array.nbytes)
    except Exception as problem:
        raise GeError(f"{call} raised {type(problem).__name__}: {problem}") from None
    if not isinstance(block, MemBlock):
        raise GeError(f"{call} gave {type(block).__name__}, not a MemBlock")
    try:
        if block.size < array.nbytes:
            raise GeError(f"{call} gave only {block.size} bytes")
        span = memory.find(block.addr, array.nbytes, f"the result of {call}", writing=True)
    except GeError:
        allocator.free(block)
        raise
    result = np.asarray(_Lease(span, allocator, block)).view(array.dtype).reshape(array.shape)
    result[...] = array
    return result

"""The host engine: what generated code calls to have Python compute a node."""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ge._base import system
from ge._base.arrays import array_of
from ge._base.discovery import load_operators
from ge._runtime.binary import named_type
from ge._runtime.context import RAISED_BY_HOST, Word
from ge.error import DataTypeError, GeError, ShapeError, UnsupportedError

if TYPE_CHECKING:
    from ge._base.types import Array, DType


class Wanted(NamedTuple):
    """A result. A size of -1 is for the handler to choose."""

    shape: tuple[int, ...]
    dtype: DType


Handler: TypeAlias = Callable[[list["Array"], list[Wanted]], Sequence[Any]]


def _move(details: Mapping[str, Any]) -> Handler:
    from ge.distributed.moves import Move

    return Move(details)


def _text(details: Mapping[str, Any]) -> Handler:
    from ge._runtime.text_functions import text_handler

    return text_handler(details)


HANDLERS: dict[str, Callable[[Mapping[str, Any]], Handler]] = {
    "ge.distributed": _move,
    "ge.text": _text,
}
"""Each makes the handler of one node from its details."""


_Callback = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_int64))


class _Block:
    """Bytes that NumPy may read. An array over them keeps their owner alive."""

    def __init__(self, address: int, size: int, owner: object) -> None:
        self.owner, data = owner, (address, True)
        self.__array_interface__ = {"version": 3, "shape": (size,), "typestr": "|u1", "data": data}


def make_handlers(calls: Sequence[Mapping[str, Any]]) -> list[Handler]:
    for call in calls:
        if call["handler"] not in HANDLERS:
            load_operators()
        if call["handler"] not in HANDLERS:
            raise UnsupportedError(
                f"{call['title']}: nothing implements operator {call['handler']}\n  hint: import "
                "the module with its register_op_impl, or list it in ASCEND_CUSTOM_OPP_PATH"
            )
    return [HANDLERS[call["handler"]](call["details"]) for call in calls]


class HostRun:
    """One run's calls. `memory` is all that the views which handlers get may point into."""

    def __init__(
        self,
        calls: Sequence[Mapping[str, Any]],
        handlers: Sequence[Handler],
        words: Any,
        memory: object,
    ) -> None:
        self._calls, self._handlers, self._words, self._memory = calls, handlers, words, memory
        self._results: list[Array] = []  # until the code has copied them
        self._viewed: list[weakref.ref[_Block]] = []
        self._problem: BaseException | None = None
        self.is_still_viewed = False  # a handler kept a view, so the context cannot be reused

    def run(self, start: Callable[[int], object]) -> None:
        """`start` runs the model, given the callback's address."""
        next(server := self._serve())
        callback = _Callback(server.send)
        try:
            start(system.address_for_code(callback))
        finally:
            # A ctypes callback is in a reference cycle, which would keep the run's memory.
            server.close()
        problem, self._problem = self._problem, None
        if problem:
            raise problem

    def _serve(self) -> Generator[None, Any, None]:
        """The callback, as a generator, so that Python resumes inside the `try`.

        No exception may reach ctypes, which would print it and go on. A signal that arrived during
        a kernel is raised as soon as Python resumes, which in a plain function is before any `try`.
        """
        try:
            while True:
                words = yield
                self._call(words[0], words)
                self._pin_viewed_memory()
        except GeneratorExit:
            raise
        except BaseException as problem:
            self._words[Word.FAILURE], self._problem = RAISED_BY_HOST, problem
            self._pin_viewed_memory()
        yield

    def _call(self, number: int, words: Any) -> None:
        call = self._calls[number]
        try:
            self._results = self._computed(call, self._handlers[number], words)
        except (Exception, GeneratorExit) as problem:
            kind = type(problem) if type(problem).__module__ == GeError.__module__ else GeError
            cause = "" if isinstance(problem, GeError) else f"{type(problem).__name__}: "
            raise kind(f"{call['title']}: {cause}{problem}") from problem

    def _pin_viewed_memory(self) -> None:
        if any(each() is not None for each in self._viewed):
            self.is_still_viewed = True
            # A no-op for `free`: viewed memory stays.
            self._words[Word.RELEASE] = system.library_function("labs")
        self._viewed.clear()

    def _computed(self, call: Mapping[str, Any], handler: Handler, words: Any) -> list[Array]:
        tensors, count = list(_tensors(call, words)), len(call["arguments"])
        arguments = []
        for start, (shape, dtype), held in tensors[:count]:
            size = math.prod(shape) * held.itemsize
            self._viewed.append(weakref.ref(block := _Block(words[start], size, self._memory)))
            flat = np.asarray(block) if size else np.empty(0, np.uint8)
            arguments.append(flat.view(held).reshape(shape).astype(dtype, copy=False))
        given = handler(arguments, [wanted for _, wanted, _ in tensors[count:]])
        if len(given) != len(tensors) - count:
            raise GeError(f"it gives {len(given)} outputs where {len(tensors) - count} are wanted")
        results = []
        for position, (start, wanted, held) in enumerate(tensors[count:]):
            array = _checked(array_of(given[position]), wanted, position)
            is_view = any(np.may_share_memory(array, argument) for argument in arguments)
            results.append(array := np.array(array, held, order="C", copy=is_view or None))
            for word, number in enumerate((array.ctypes.data, *array.shape), start):
                words[word] = number
        return results


def _tensors(call: Mapping[str, Any], words: Any) -> Iterator[tuple[int, Wanted, DType]]:
    """Each tensor's first word, its shape and type, and the type that it has in memory."""
    start = 1
    for dtype, held, rank in (*call["arguments"], *call["results"]):
        shape = tuple(words[start + 1 : start + 1 + rank])
        yield start, Wanted(shape, named_type(dtype)), named_type(held)
        start += 1 + rank


def _checked(array: Array, wanted: Wanted, position: int) -> Array:
    if array.dtype != wanted.dtype:
        raise DataTypeError(
            f"output {position} is {array.dtype}, but was inferred as {wanted.dtype}"
        )
    pairs = zip(wanted.shape, array.shape, strict=False)
    if array.ndim != len(wanted.shape) or any(size not in (-1, own) for size, own in pairs):
        shapes = f"{list(array.shape)}, but was inferred as {list(wanted.shape)}"
        raise ShapeError(f"output {position} has shape {shapes}")
    return array

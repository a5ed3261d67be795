"""The helpers with which a model's entry point gets memory and starts kernels."""

from __future__ import annotations

from ge.backends.cpu.builder import Function, Module
from ge.backends.cpu.context import Failure, Slot, Word, slot_word
from ge.backends.cpu.emit.kernels import COUNTER_BYTES, Job
from ge.backends.cpu.emit.routines import fail
from ge.backends.memory import ALIGNMENT
from ge.error import GeError
from ge.loops.types import INT64, UINT8

_LEAST_SHARED_CYCLES = 8000  # less work than this is done before another thread has joined in
_OUT_OF_MEMORY = Failure(GeError, "there is not enough memory for a block of {} bytes")


def emit_reserve(module: Module) -> Function:
    """Grows a slot to `size` bytes. If some of its bytes are `kept`, it gets room to spare."""
    function = Function(module, "reserve")
    context = function.pointer_parameter(INT64)
    word, size, kept = (function.parameter() for _ in range(3))
    slot = context + word
    with function.when(size > slot[1]):
        rounded = (size + kept + (ALIGNMENT - 1)) & -ALIGNMENT
        allocate = function.pointer(context[Word.ALLOCATE], INT64)
        address = function.call_for(INT64, allocate, ALIGNMENT, rounded)
        with function.when(address.equal(0)):
            fail(context, _OUT_OF_MEMORY, size)
        function.pointer(address, UINT8).copy_from(function.pointer(slot[0], UINT8), kept)
        function.call(function.pointer(context[Word.RELEASE], INT64), slot[0])
        slot[0], slot[1] = address, rounded
    return function


def emit_launch(module: Module) -> Function:
    """Runs a kernel on as many threads as its size is worth."""
    function = Function(module, "launch")
    context, kernel, job = (function.pointer_parameter(INT64) for _ in range(3))
    tiles, cycles, scratch_bytes = (function.parameter() for _ in range(3))
    with function.when(tiles <= 0):
        function.leave()
    threads = context[Word.THREADS].minimum(tiles).minimum(cycles // _LEAST_SHARED_CYCLES + 1)
    stride = scratch_bytes + COUNTER_BYTES
    function.call(module.once(emit_reserve), context, slot_word(Slot.SCRATCH), stride * threads, 0)
    with function.when(context[Word.FAILURE].not_equal(0)):
        function.leave()
    job[Job.CONTEXT], job[Job.THREADS], job[Job.SCRATCH_STRIDE] = context, threads, stride
    scratch = function.pointer(context[slot_word(Slot.SCRATCH)], UINT8)
    with function.loop(0, threads) as thread:
        (scratch + thread * stride).to(INT64)[0] = 0
    with function.when(threads.equal(1)):
        function.call(kernel, job, 0)
        function.leave()
    dispatch = function.pointer(context[Word.DISPATCH], INT64)
    function.call(dispatch, context[Word.POOL], kernel, job, threads)
    return function

"""The helpers with which a model's entry point gets memory and starts kernels."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ge._base.arrays import ALIGNMENT
from ge._base.types import INT64, UINT8
from ge._compiler.cpu.builder import Function, Linkage, Module
from ge._compiler.cpu.emit.kernels import COUNTER_BYTES, Job
from ge._compiler.cpu.emit.routines import fail
from ge._compiler.cpu.emit.system import now
from ge._compiler.cpu.launches import LEAST_SHARED_CYCLES
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register
from ge._runtime.context import TRACE_HEADER, Event, Failure, Slot, Word, slot_word
from ge.error import GeError

_OUT_OF_MEMORY = Failure(GeError, "there is not enough memory for a block of {} bytes")


def emit_reserve(module: Module) -> Function:
    """Grows a slot to `size` bytes. It copies the first `kept` bytes, and adds as many spare."""
    function = Function(module, "reserve", Linkage.COMMON)
    context = function.pointer_parameter(INT64)
    word, size, kept = (function.parameter() for _ in range(3))
    slot, largest = context + word, context + slot_word(Slot.LARGEST)
    largest[1] = largest[1].maximum(size)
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
    """Runs a job on as many threads as its size is worth."""
    function = Function(module, "launch", Linkage.COMMON)
    context, job = (function.pointer_parameter(INT64) for _ in range(2))
    with function.when(job[Job.TILES] <= 0):
        function.leave()
    worthwhile = job[Job.CYCLES] // LEAST_SHARED_CYCLES + 1
    threads = context[Word.THREADS].minimum(job[Job.TILES]).minimum(worthwhile)
    stride = job[Job.SCRATCH_BYTES] + COUNTER_BYTES
    function.call(module.once(emit_reserve), context, slot_word(Slot.SCRATCH), stride * threads, 0)
    scratch = context[slot_word(Slot.SCRATCH)]
    function.call(module.once(_emit_start), context, job, threads, scratch, stride, 0)
    return function


def emit_streams(module: Module) -> Function:
    """The kernel whose tiles are streams. Its arguments are the first job of each."""
    function = Function(module, "streams", Linkage.COMMON)
    fork, thread = function.pointer_parameter(INT64), function.parameter()
    counter = function.pointer(fork[Job.SCRATCH], INT64)
    scratch = fork[Job.SCRATCH] + thread * fork[Job.SCRATCH_STRIDE] + COUNTER_BYTES
    with function.forever() as finish_if:
        finish_if((stream := counter.atomic("add", 1)) >= fork[Job.TILES])
        address = function.variable(fork[stream + Job.ARGUMENTS])
        with function.forever() as leave_if:
            leave_if(address.value.equal(0))
            context, job = (function.pointer(x, INT64) for x in (fork[Job.CONTEXT], address.value))
            function.call(module.once(_emit_start), context, job, 1, scratch, 0, thread + 1)
            address.value = job[Job.NEXT]
    return function


def _emit_start(module: Module) -> Function:
    """Runs a job in the scratch memory that it is given, unless the run has failed."""
    function = Function(module, "start")
    context, job = (function.pointer_parameter(INT64) for _ in range(2))
    threads, scratch, stride, stream = (function.parameter() for _ in range(4))
    with function.when(context[Word.FAILURE].not_equal(0)):
        function.leave()
    job[Job.CONTEXT], job[Job.THREADS] = context, threads
    job[Job.SCRATCH], job[Job.SCRATCH_STRIDE] = scratch, stride
    with function.loop(0, threads) as thread:
        function.pointer(scratch + thread * stride, INT64)[0] = 0
    kernel = function.pointer(job[Job.FUNCTION], INT64)
    with recorded(context, job, stream):
        with function.when(threads.equal(1)):
            function.call(kernel, job, 0)
        with function.when(threads > 1):
            dispatch = function.pointer(context[Word.DISPATCH], INT64)
            function.call(dispatch, context[Word.POOL], kernel, job, threads)
    return function


@contextmanager
def recorded(context: Pointer, job: Pointer, stream: Register) -> Iterator[None]:
    """Adds an event to the trace, if there is one. Once it is full, events are only counted."""
    function = context.function
    is_traced = context[Word.TRACE].not_equal(0) & (job[Job.KERNEL] >= 0)
    start = function.variable(function.constant(0))
    with function.when(is_traced, likely=False):
        start.value = now(function)
    yield
    with function.when(is_traced, likely=False):
        end, trace = now(function), function.pointer(context[Word.TRACE], INT64)
        with function.when((number := trace.atomic("add", 1)) < trace[1]):
            event = trace + (number * len(Event) + TRACE_HEADER)
            event[Event.KERNEL], event[Event.STREAM] = job[Job.KERNEL], stream
            event[Event.START], event[Event.END] = start.value, end
            event[Event.OPERATIONS], event[Event.BYTES] = job[Job.OPERATIONS], job[Job.BYTES]

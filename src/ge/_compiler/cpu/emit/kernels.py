"""Code for a whole kernel: every thread calls it once, and claims tiles until none are left."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from ge._base.symbolic import Size
from ge._base.types import INT64, UINT8
from ge._compiler.cpu.builder import Argument, Function, Linkage, Module
from ge._compiler.cpu.emit.formulas import Point
from ge._compiler.cpu.emit.nests import emit_nest
from ge._compiler.cpu.emit.procedures import emit_statements
from ge._compiler.cpu.emit.products import emit_product
from ge._compiler.cpu.emit.routines import CONTEXT, Need, Routine
from ge._compiler.cpu.emit.transposition import emit_transposition
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.schedule.steps import (
    CHUNK,
    TILE,
    Buffer,
    Local,
    Nest,
    Product,
    Schedule,
    Statements,
    Step,
)
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.values import Source

COUNTER_BYTES = 128
"""A thread's scratch starts with its counter of claimed tiles, alone in its cache line."""

_CLAIMS_PER_THREAD = 32

_SCRATCH = Buffer(-2, UINT8, UINT8)
_THREAD, _THREADS, _SCRATCH_STRIDE = Local("thread"), Local("threads"), Local("scratch stride")


class Job(IntEnum):
    """The words that describe one launch."""

    # The entry point writes these.
    FUNCTION = 0
    TILES = 1
    CYCLES = 2
    SCRATCH_BYTES = 3
    KERNEL = 4
    OPERATIONS = 5
    BYTES = 6
    NEXT = 7  # in a stream: the job that follows, or 0
    # Launching adds these.
    CONTEXT = 8
    THREADS = 9
    SCRATCH = 10
    SCRATCH_STRIDE = 11
    ARGUMENTS = 12


class CompiledKernel(NamedTuple):
    function: Function  # of a job and a thread's number
    arguments: list[Need]


def emit_kernel(module: Module, schedule: Schedule) -> CompiledKernel:
    tiles = _emit_tiles(module, schedule)
    function = Function(module, "kernel", Linkage.SEPARATE)
    job, thread = function.pointer_parameter(INT64), function.parameter()
    fixed: dict[Need, Argument] = {
        CONTEXT: function.pointer(job[Job.CONTEXT], INT64),
        _SCRATCH: function.pointer(job[Job.SCRATCH], UINT8),
        _THREAD: thread,
        _THREADS: job[Job.THREADS],
        _SCRATCH_STRIDE: job[Job.SCRATCH_STRIDE],
    }
    arguments = [need for need in tiles.needs if need not in fixed]
    for position, need in enumerate(arguments, Job.ARGUMENTS):
        word = job[position]
        fixed[need] = function.pointer(word, UINT8) if isinstance(need, Source) else word
    tiles.call_from(function, fixed.__getitem__)
    return CompiledKernel(function, arguments)


def _emit_tiles(module: Module, schedule: Schedule) -> Routine:
    routine = Routine(module, "tiles")
    outside = Point(routine)
    own = routine.buffer(_SCRATCH) + outside.size(_THREAD * _SCRATCH_STRIDE + COUNTER_BYTES)
    scratch: dict[Need, Pointer] = {x: own + outside.size(offset) for x, offset in schedule.scratch}
    keyed = [task for task in schedule.tasks if task.key is not None]
    last_keys = {task: routine.variable(routine.constant(-1)) for task in keyed}
    with _claimed_tiles(routine, outside, schedule.tiles) as tile:
        point = outside.inside({TILE: tile})
        for local, definition in schedule.locals:
            point.size.known[local] = point.size(definition)

        def supply(point: Point, need: Need) -> Argument:
            if isinstance(need, Source):
                return scratch[need] if need in scratch else routine.buffer(need)
            return point.inside().size(need)

        for task in schedule.tasks:
            steps = [_step_routine(module, step) for step in task.steps]
            is_due = routine.constant(1).equal(1)
            if task.key is not None:
                is_due = last_keys[task].value.not_equal(point.size(task.key))
                last_keys[task].value = point.size(task.key)
            chunks = routine.loop(0, task.chunks) if task.chunks > 1 else nullcontext(None)
            with routine.when(is_due), chunks as chunk:
                at = point if chunk is None else point.inside({CHUNK: chunk})
                for step in steps:
                    step.call_from(routine, partial(supply, at))
    return routine


def _step_routine(module: Module, step: Step) -> Routine:
    if isinstance(step, Nest):
        return module.once(emit_nest, step)
    if isinstance(step, Product):
        return module.once(emit_product, step)
    if isinstance(step, Statements):
        return module.once(emit_statements, step)
    return module.once(emit_transposition, step)


@contextmanager
def _claimed_tiles(routine: Routine, point: Point, count: Size) -> Iterator[Register]:
    """Work stealing: a thread takes its own range of tiles, warm in its cache, then others'."""
    tiles, thread, threads = map(point.size, (count, _THREAD, _THREADS))
    # A claim waits for all of the thread's stores, so it takes several tiles if there are many.
    handful = (tiles // (threads * _CLAIMS_PER_THREAD)).maximum(1)
    with routine.loop(thread, thread + threads) as turn:
        owner = where(turn < threads, turn, turn - threads)
        counter = (routine.buffer(_SCRATCH) + owner * routine.number(_SCRATCH_STRIDE)).to(INT64)
        first, end = owner * tiles // threads, (owner + 1) * tiles // threads
        with routine.forever() as leave_if:
            leave_if((start := first + counter.atomic("add", handful)) >= end)
            with routine.loop(start, (start + handful).minimum(end)) as tile:
                yield tile

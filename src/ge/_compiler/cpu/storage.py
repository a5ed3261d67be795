"""Assigns memory to the tensors between kernels: in the weights, an arena or a slot.

An arena holds the tensors whose offsets are planned ahead. A slot is a separate allocation that
grows at run time, for a tensor that control flow or Python makes, or whose size depends on data.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ge._base.arrays import ALIGNMENT, aligned_zeros
from ge._base.symbolic import Size, estimate, variables_of
from ge._base.types import Array
from ge._compiler.cpu.launches import LEAST_SHARED_CYCLES, Launch
from ge._compiler.cpu.schedule.panels import PanelForm, Panels
from ge._compiler.cpu.schedule.procedures import schedule_script
from ge._compiler.cpu.schedule.reuse import Schedules
from ge._compiler.loops.calls import Call, Result
from ge._compiler.loops.decodings import is_byte
from ge._compiler.loops.kernels import Kernel, Plan
from ge._compiler.loops.procedures import Script
from ge._compiler.loops.stages import Constant, Packed, Stage
from ge._compiler.loops.values import Load, Source
from ge._compiler.memory import Lifetime, plan_offsets, stored_bytes, times_of_use
from ge._compiler.options import Options
from ge._compiler.streams import Fork, with_forks
from ge._runtime.binary import Packing
from ge._runtime.context import Slot
from ge._runtime.layouts import Layout

_OFFSET_BYTES = 8


class Transfer(NamedTuple):
    """Control flow, which runs blocks and takes over their outputs' slots, or a call to Python."""

    kernel: Kernel
    call: Call
    results: list[Stage]
    blocks: list[Block]

    @property
    def sources(self) -> list[Source]:
        return [*self.call.arguments, *self.results]


@dataclass
class Block:
    """A plan, scheduled and with its memory. A model is one, and so is each branch or body."""

    plan: Plan
    steps: list[Launch | Transfer | Fork[Launch]]
    arena_slot: int
    arena_offsets: dict[Stage, Size]
    arena_bytes: Size
    slots: dict[Stage, int]

    def launches(self) -> Iterator[Launch]:
        """In running order, with those of its branches and loops."""
        for step in self.steps:
            if isinstance(step, Transfer):
                yield from (launch for inner in step.blocks for launch in inner.launches())
            else:
                yield from step.launches if isinstance(step, Fork) else [step]


class Storage:
    """A model's blocks, and what they share: the weights and the numbering of slots."""

    def __init__(self, plan: Plan, options: Options, scheduled: Callable[[Launch], None]) -> None:
        """`scheduled` is told of each launch as soon as it has its schedule."""
        self._options, self._scheduled = options, scheduled
        self.target, self.slot_count = options.target, int(Slot.FIRST_FREE)
        self.kernel_numbers = {kernel: n for n, kernel in enumerate(plan.every_kernel())}
        self._constants: dict[Constant | Panels, None] = {}
        self._schedules = Schedules(plan, self.target)
        self.model = self._block(plan, is_nested=False)
        # In the order of first use, so that reading ahead finds what comes next.
        sizes = [math.prod(_stored_shape(x)) * x.storage_type.itemsize for x in self._constants]
        sizes.insert(0, _OFFSET_BYTES * len(sizes))  # the offset table: see `_runtime/weights.py`
        *starts, self._weight_bytes = itertools.accumulate(
            -(-n // ALIGNMENT) * ALIGNMENT for n in sizes
        )
        self.weight_numbers: dict[Source, int] = {x: n for n, x in enumerate(self._constants)}
        self.weight_offsets: dict[Source, int] = dict(zip(self._constants, starts, strict=True))

    @property
    def weight_layouts(self) -> tuple[Layout, ...]:
        return tuple(map(_layout, self._constants))

    def gather_weights(self) -> tuple[Array, dict[tuple[int, int], Packing]]:
        """The block of weights, and how to unpack each array that it holds in full."""
        block, packings = aligned_zeros(self._weight_bytes), {}
        np.ndarray(len(self._constants), np.int64, block)[:] = [*self.weight_offsets.values()]
        for constant in self._constants:
            offset, held = self.weight_offsets[constant], constant.storage_type
            view = np.ndarray(_stored_shape(constant), held, block, offset)
            if isinstance(constant, Panels):
                array, form = constant.pack_into(view), constant.form
                packed = _packed_behind(constant, array)
            else:
                view[...], array, packed = constant.array, constant.array, constant.packed
                form = PanelForm(0, 0, 1, held)
            whole = packed.array if packed else array
            is_all = not packed or array.size * packed.bits == 8 * whole.size
            if is_all and _is_dense_in_some_order(array):
                packings[whole.ctypes.data, whole.nbytes] = Packing(
                    offset, array.dtype.name, form.held.name, array.shape, array.strides,
                    form.batch_rank, form.width, form.group, form.shift,
                    packed.bits if packed else 8,
                )  # fmt: skip
        return block, packings

    def _block(self, plan: Plan, is_nested: bool) -> Block:
        outputs = set(plan.outputs)
        measuring = set(plan.measured.values())

        def is_late(stage: Stage) -> bool:
            return (
                any(variable in plan.measured for variable in variables_of(*stage.shape))
                or (isinstance(stage, Result) and not isinstance(stage.call.callee, Script))
                or (is_nested and stage in outputs)
            )

        def movable(step: Launch | Transfer) -> Launch | None:
            """The launch, if it may join a stream: the entry point must have no work around it."""
            is_fixed = any(is_late(x) or x in measuring for x in step.kernel.axes)
            is_fixed |= journal_of(step.kernel) is not None
            return (
                step
                if self._options.streams and isinstance(step, Launch) and not is_fixed
                else None
            )

        in_order = [self._step(kernel, set() if is_nested else outputs) for kernel in plan.kernels]
        steps = [*with_forks(in_order, movable, LEAST_SHARED_CYCLES)]
        times = times_of_use(step.sources for step in steps)
        self._constants |= {x: None for x in times if isinstance(x, Constant | Panels)}
        lasting = set[Source](outputs).union(*filter(None, map(journal_of, plan.kernels)))
        lifetimes = {
            stage: Lifetime(
                stored_bytes(stage), own[0], len(steps) if stage in lasting else own[-1]
            )
            for stage, own in times.items()
            if isinstance(stage, Stage)
        }
        late = {stage: life for stage, life in lifetimes.items() if is_late(stage)}
        planned = {x: life for x, life in lifetimes.items() if x not in late and x not in outputs}
        if not self._options.reuse_memory:
            planned = {x: Lifetime(life.size, 0, 0) for x, life in planned.items()}
        arena_slot, self.slot_count = self.slot_count, self.slot_count + 1
        return Block(plan, steps, arena_slot, *plan_offsets(planned), self._assign_slots(late))

    def _step(self, kernel: Kernel, rounded: set[Stage]) -> Launch | Transfer:
        call, results = kernel.call, list(kernel.axes)[1:]
        if call is None:
            launch = Launch(kernel, *self._schedules.of(kernel, rounded))
        elif isinstance(call.callee, Script):
            launch = Launch(kernel, *schedule_script(call.callee, call.arguments, results))
        else:
            blocks = [self._block(plan, is_nested=True) for plan in kernel.blocks]
            return Transfer(kernel, call, results, blocks)
        self._scheduled(launch)
        return launch

    def _assign_slots(self, lifetimes: dict[Stage, Lifetime]) -> dict[Stage, int]:
        slots: dict[Stage, int] = {}
        busy_until: list[int] = []
        for stage, (_, first, last) in lifetimes.items():
            free = next((n for n, end in enumerate(busy_until) if end < first), len(busy_until))
            busy_until[free : free + 1] = [last]
            slots[stage] = self.slot_count + free
        self.slot_count += len(busy_until)
        return slots


def journal_of(kernel: Kernel) -> tuple[Source, Source] | None:
    """Of a kernel that overwrites an input: where it does, and what was there."""
    if not (kernel.call and kernel.call.callee.is_in_place):
        return None
    places, _, saved, *_ = kernel.call.arguments
    return None if 0 in saved.shape else (places, saved)


def _packed_behind(panels: Panels, array: Array) -> Packed | None:
    """What the constant was unpacked from, if the array is a view of that constant."""
    source = panels.element.source if isinstance(panels.element, Load) else None
    is_view = isinstance(source, Constant) and np.may_share_memory(array, source.array)
    return source.packed if isinstance(source, Constant) and is_view else None


def _stored_shape(constant: Constant | Panels) -> list[int]:
    shape = constant.packed(constant.shape) if isinstance(constant, Panels) else constant.shape
    return [estimate(size) for size in shape]


def _layout(constant: Constant | Panels) -> Layout:
    size = math.prod(_stored_shape(constant)) * constant.storage_type.itemsize
    if not (isinstance(constant, Panels) and size):
        return Layout.plain(size)
    (rank, width, group, held, shift), (*outer, columns) = (
        constant.form,
        map(estimate, constant.shape),
    )
    matrices, rows = math.prod(outer[:rank]), math.prod(outer[rank:])
    if is_byte(held) and group > 1:  # a cell is a lane of codes
        return Layout(matrices, rows // group, columns, 4, width, 1, abs(shift) & 128)
    return Layout(matrices, rows, columns, held.itemsize, width, group)


def _is_dense_in_some_order(array: Array) -> bool:
    order = sorted(range(array.ndim), key=lambda axis: -array.strides[axis])
    return array.transpose(order).flags.c_contiguous

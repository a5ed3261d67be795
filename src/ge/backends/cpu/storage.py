"""Where the tensors that pass between kernels live: in the weights, the arena or a slot."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ge.backends.cpu.context import Slot
from ge.backends.cpu.schedule.products import Panels
from ge.backends.memory import ALIGNMENT, Lifetime, aligned_zeros, plan_offsets
from ge.loops.kernels import Plan
from ge.loops.stages import Constant, Measured, Stage
from ge.loops.types import Array
from ge.loops.values import Source
from ge.symbolic import Size, estimate, product, round_up, variables_of


def is_late(*sizes: Size) -> bool:
    """Whether a size depends on data, and so is not known when a run begins."""
    return any(isinstance(variable, Measured) for variable in variables_of(*sizes))


def stored_bytes(stage: Stage) -> Size:
    return product(stage.shape) * stage.storage_type.itemsize


class Storage:
    def __init__(self, plan: Plan, used: Sequence[Iterable[Source]]) -> None:
        """`used` lists what each kernel reads and writes."""
        times: dict[Source, list[int]] = {}
        for time, sources in enumerate(used):
            for source in sources:
                times.setdefault(source, []).append(time)
        outputs = set(plan.outputs)
        lifetimes = {
            stage: Lifetime(stored_bytes(stage), own[0], len(used) if stage in outputs else own[-1])
            for stage, own in times.items()
            if isinstance(stage, Stage)
        }
        late = {stage: life for stage, life in lifetimes.items() if is_late(*stage.shape)}
        planned = {x: life for x, life in lifetimes.items() if x not in late and x not in outputs}
        self.arena_offsets, self.arena_bytes = plan_offsets(planned)
        self.slots, self.slot_count = _assign_slots(late)
        constants = [source for source in times if isinstance(source, Constant | Panels)]
        self.weight_offsets, self.weights = _gather_weights(constants)


def _assign_slots(lifetimes: dict[Stage, Lifetime]) -> tuple[dict[Stage, int], int]:
    slots: dict[Stage, int] = {}
    busy_until: list[int] = []
    for stage, (_, first, last) in lifetimes.items():
        free = next((n for n, end in enumerate(busy_until) if end < first), len(busy_until))
        busy_until[free : free + 1] = [last]
        slots[stage] = Slot.FIRST_LATE + free
    return slots, Slot.FIRST_LATE + len(busy_until)


def _gather_weights(constants: list[Constant | Panels]) -> tuple[dict[Source, int], Array]:
    """One block, in the order of first use, so that reading ahead finds what comes next."""
    offsets: dict[Source, int] = {}
    shapes, end = [], 0
    for constant in constants:
        shape = constant.packed(constant.shape) if isinstance(constant, Panels) else constant.shape
        shapes.append([estimate(size) for size in shape])
        offsets[constant] = end
        end += estimate(round_up(math.prod(shapes[-1]) * constant.storage_type.itemsize, ALIGNMENT))
    block = aligned_zeros(end)
    for constant, sizes in zip(constants, shapes, strict=True):
        view = np.ndarray(sizes, constant.storage_type, block, offsets[constant])
        if isinstance(constant, Panels):
            constant.pack_into(view)
        else:
            view[...] = constant.array
    return offsets, block

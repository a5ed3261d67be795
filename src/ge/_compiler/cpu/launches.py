"""A kernel with its schedule, and the tensors that the schedule's buffers stand for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ge._base.symbolic import estimate
from ge._compiler.cpu.schedule.steps import Buffer, Schedule
from ge._compiler.loops.kernels import Kernel
from ge._compiler.loops.values import Source

LEAST_SHARED_CYCLES = 8000
"""Below this many cycles, a kernel finishes before a second thread could join in."""


class Launch(NamedTuple):
    kernel: Kernel
    schedule: Schedule
    buffers: Mapping[Buffer, Source]

    @property
    def sources(self) -> list[Source]:
        return list(self.buffers.values())

    @property
    def cycles(self) -> int:
        return estimate(self.schedule.cycles)

    @property
    def is_narrow(self) -> bool:
        """Whether it is one task, or too small for threads to share."""
        cycles = self.schedule.cycles
        return self.schedule.tiles == 1 or (
            isinstance(cycles, int) and cycles < LEAST_SHARED_CYCLES
        )

"""The cost model that fusion uses on a GPU: roughly how long a schedule takes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ge._base.symbolic import estimate
from ge._compiler.gpu.schedule.blocks import PROCESSORS
from ge._compiler.gpu.schedule.steps import Schedule, Step, Sweep, Total
from ge._compiler.gpu.schedule.sweeps import formulas_of
from ge._compiler.loops.kernels import Kernel
from ge._compiler.loops.primitives import PRIMITIVES
from ge._compiler.loops.values import Apply, Load, Value, walk

# Figures for an H100, in nanoseconds. Rates are per processor, except the memory bandwidth.
_LAUNCH, _LOAD_LATENCY, _PIPELINED_LATENCY = 2000, 400, 100
_BYTES_PER_NANOSECOND = 2500
_OPERATIONS_PER_NANOSECOND = 150
_LOAD_COST = 8
_RESIDENT_PROGRAMS = 4


def nanoseconds(kernel: Kernel, schedule: Schedule) -> float:
    waves = math.ceil(estimate(schedule.tiling.programs) / PROCESSORS)
    work, latency = _program(schedule, schedule.steps, (), set())
    waiting = math.ceil(waves / _RESIDENT_PROGRAMS) * (work + latency)
    return _LAUNCH + max(estimate(kernel.traffic) / _BYTES_PER_NANOSECOND, waves * work, waiting)


def _program(
    schedule: Schedule, steps: Sequence[Step], totals: Sequence[Total], known: set[Value]
) -> tuple[float, float]:
    """The time of one program's arithmetic, and the time that it waits for memory."""
    tiling, work, latency = schedule.tiling, 0.0, 0.0
    roots = formulas_of(step for step in steps if not isinstance(step, Sweep))
    for sweep in (step for step in steps if isinstance(step, Sweep)):
        is_looped = tiling.is_looped(sweep.over)
        inner = _program(schedule, sweep.steps, sweep.totals, set(known) if is_looped else known)
        trips = estimate(tiling.count(sweep.over))
        wait = _PIPELINED_LATENCY if tiling.stages > 1 else _LOAD_LATENCY * is_looped
        work, latency = work + trips * inner[0], latency + trips * (inner[1] + wait)
    for total in totals:
        roots += schedule.products.get(total, [total.term])
        blocks = [tiling.blocks[x] for x in tiling.axes([*total.variables, total.over])]
        work += math.prod(blocks) / _OPERATIONS_PER_NANOSECOND * (2 if len(blocks) > 2 else 1)
    for value in (value for value in walk(*roots) if value not in known):
        known.add(value)
        cost = PRIMITIVES[value.primitive].cost if isinstance(value, Apply) else 0
        cost += _LOAD_COST * isinstance(value, Load)
        elements = math.prod(tiling.blocks[x] for x in tiling.axes(value.variables))
        work += cost * elements / _OPERATIONS_PER_NANOSECOND
    return work, latency

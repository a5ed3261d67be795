"""Makes a program's first plan: each output gets a stage of its own, and dead code is dropped."""

from __future__ import annotations

import math

from ge._base.symbolic import LARGEST_SIZE, low_of
from ge._compiler.loops.kernels import Plan, needed_stages
from ge._compiler.loops.program import Program
from ge._compiler.loops.stages import Stage
from ge.error import ShapeError


def plan_from_roots(program: Program) -> Plan:
    outputs: dict[Stage, None] = {}
    for source in program.outputs:
        is_own = source.serial >= program.first_serial and source not in outputs
        # A 16-bit output is rounded, which the stages that read the same tensor must not see.
        if isinstance(source, Stage) and is_own and source.dtype == source.storage_type:
            outputs[source] = None
        else:
            outputs[Stage.copy_of(source)] = None
    stages = needed_stages([*outputs, *program.measured.values()], program.first_serial)
    for stage in stages:
        least = (n if isinstance(n, int) else max(low_of(n), 1) for n in stage.shape)
        if math.prod(least) > LARGEST_SIZE:
            name = stage.nodes[-1] if stage.nodes else "an output"
            raise ShapeError(f'"{name}" has shape {list(stage.shape)}: more than 2**48 elements')
    requirements = list(program.requirements.values())
    return Plan(
        program.inputs, stages, [*outputs], program.measured, requirements, (), program.open_sizes
    )

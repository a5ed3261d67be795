"""The schedule of a procedure: each of its tasks is a tile."""

from __future__ import annotations

from collections.abc import Sequence

from ge._base.symbolic import Index, Shape, flatten_index, product, unflatten_index
from ge._compiler.cpu.schedule.steps import TILE, Buffer, Schedule, Statements, Task
from ge._compiler.loops.procedures import Script, mapped
from ge._compiler.loops.stages import indices_over
from ge._compiler.loops.values import Load, Source, Value, rewrite
from ge._compiler.memory import Lifetime, plan_offsets

_CYCLES_PER_STEP = 2


def schedule_script(
    script: Script, arguments: Sequence[Source], results: Sequence[Source]
) -> tuple[Schedule, dict[Buffer, Source]]:
    """The schedule, and what each of the buffers that it must be given holds."""
    given: list[Source] = [*script.parameters, *script.outputs]
    memories = enumerate([*given, *script.scratch])
    buffers = {source: Buffer(n, source.dtype, source.storage_type) for n, source in memories}

    def locate(source: Source, indices: Shape) -> Value:
        if source not in buffers:
            return Load(source, indices)
        return buffers[source].at(flatten_index(indices, source.shape))

    task = zip(indices_over(script.tasks), unflatten_index(TILE, script.tasks), strict=True)
    step = Statements(
        tuple((index, value) for index, value in task if isinstance(index, Index)),
        mapped(script.body, lambda value: rewrite(value, load=locate)),
    )
    offsets, size = plan_offsets(
        {
            buffers[each]: Lifetime(product(each.shape) * each.storage_type.itemsize, 0, 0)
            for each in script.scratch
        }
    )
    tasks, cycles = (Task((step,)),), script.steps * _CYCLES_PER_STEP
    schedule = Schedule(product(script.tasks), (), tasks, (*offsets.items(),), size, cycles)
    return schedule, dict(zip(map(buffers.__getitem__, given), [*arguments, *results], strict=True))

"""The GPU back end from start to finish."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ge.backends.gpu.emit.kernels import Emitted, emit_kernel
from ge.backends.gpu.schedule.blocks import PROCESSORS
from ge.backends.gpu.schedule.kernel import schedule_kernel
from ge.backends.gpu.schedule.steps import Schedule
from ge.backends.gpu.schedule.timing import nanoseconds
from ge.backends.gpu.widths import integers_of
from ge.backends.memory import Lifetime, plan_offsets, stored_bytes
from ge.backends.streams import Fork, with_forks
from ge.error import UnsupportedError
from ge.loops.calls import Call
from ge.loops.kernels import Kernel, Plan
from ge.loops.stages import Stage
from ge.loops.types import INT32, INT64
from ge.loops.values import Source
from ge.symbolic import Size, estimate


@dataclass(eq=False)
class Launch:
    """`narrow` computes its indices in 32 bits. `wide` is for when one of `integers` needs more."""

    name: str
    kernel: Kernel
    schedule: Schedule
    outputs: Collection[Source]  # the model's
    tf32: bool
    _emitted: dict[bool, Emitted] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.integers = integers_of(self.schedule)
        self.cycles = int(nanoseconds(self.kernel, self.schedule))
        self.is_narrow = estimate(self.schedule.tiling.programs) < 4 * PROCESSORS
        self.sources = [x for x in self.emitted(False).arguments if isinstance(x, Source)]

    def emitted(self, wide: bool) -> Emitted:
        if wide not in self._emitted:
            index_type = INT64 if wide else INT32
            self._emitted[wide] = emit_kernel(
                self.name, self.schedule, self.outputs, index_type, self.tf32
            )
        return self._emitted[wide]


@dataclass(frozen=True)
class Module:
    """A model for a GPU."""

    plan: Plan
    steps: Sequence[Launch | Fork[Launch]]
    launches: Sequence[Launch]  # as the plan orders them
    arena_offsets: Mapping[Stage, Size]
    arena_bytes: Size


def refuse_calls(plan: Plan) -> None:
    """One error for all that has no formula."""
    culprits = {x.nodes: f"a {x.callee.name}" for x in plan.stages if isinstance(x, Call)}
    for stage in plan.measured.values():
        culprits.setdefault(stage.nodes, "a size that depends on data")
    if culprits:
        lines = "".join(f'\n  "{nodes[-1]}" needs {what}' for nodes, what in culprits.items())
        raise UnsupportedError(f'device "cuda" cannot run this graph, but "cpu" can:{lines}')


def generate(
    plan: Plan, names: Sequence[str], streams: bool, reuse_memory: bool, tf32: bool
) -> Module:
    """`names` has one for each kernel."""
    outputs = set(plan.outputs)
    launches = [
        Launch(name, kernel, schedule_kernel(kernel), outputs, tf32)
        for name, kernel in zip(names, plan.kernels, strict=True)
        if all(0 not in stage.shape for stage in kernel.stored)
    ]
    steps = list(with_forks(launches, lambda launch: launch if streams else None, 1))
    times: dict[Stage, list[int]] = {}
    for time, step in enumerate(steps):
        for source in step.sources:
            if isinstance(source, Stage) and source not in outputs:
                times.setdefault(source, []).append(time * reuse_memory)
    lifetimes = {x: Lifetime(stored_bytes(x), own[0], own[-1]) for x, own in times.items()}
    return Module(plan, steps, launches, *plan_offsets(lifetimes))

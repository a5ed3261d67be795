"""The GPU back end's steps: from a plan to segments of kernel launches."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ge._base.symbolic import Size, Variable, estimate, variables_of
from ge._base.types import INT32, INT64, DType
from ge._compiler.explanation import describe_kernels, explain, signature
from ge._compiler.gpu.emit.dots import Method
from ge._compiler.gpu.emit.kernels import Emitted, emit_kernel
from ge._compiler.gpu.schedule.blocks import PROCESSORS
from ge._compiler.gpu.schedule.kernel import schedule_kernel, with_smaller_tiles
from ge._compiler.gpu.schedule.steps import Schedule
from ge._compiler.gpu.schedule.timing import nanoseconds
from ge._compiler.gpu.widths import integers_of
from ge._compiler.loops.calls import Call
from ge._compiler.loops.kernels import Kernel, Plan
from ge._compiler.loops.requirements import Requirement
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Source
from ge._compiler.memory import Lifetime, plan_offsets, stored_bytes, times_of_use
from ge._compiler.options import Options
from ge._compiler.streams import Fork, with_forks
from ge._runtime.signature import KernelInfo, TensorInfo
from ge.error import UnsupportedError


@dataclass(eq=False)
class Launch:
    """One kernel launch. Indices are 32-bit, or `wide` if one of `integers` needs 64 bits."""

    name: str
    kernel: Kernel
    schedule: Schedule
    loose: Mapping[Source, DType]
    method: Method
    _emitted: dict[tuple[bool, int], Emitted] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.integers = integers_of(self.schedule)
        self.cycles = int(nanoseconds(self.kernel, self.schedule))
        self.is_narrow = estimate(self.schedule.tiling.programs) < 4 * PROCESSORS
        self.arguments = self.emitted(False).arguments
        self.sources = [x for x in self.arguments if isinstance(x, Source)]

    def emitted(self, wide: bool) -> Emitted:
        return next(self.forms(wide))

    def forms(self, wide: bool) -> Iterator[Emitted]:
        """The kernel as scheduled, and then with ever smaller tiles, should it not fit a GPU."""
        index_type = INT64 if wide else INT32
        for number, schedule in enumerate(with_smaller_tiles(self.schedule)):
            if (wide, number) not in self._emitted:
                emitted = emit_kernel(self.name, schedule, self.loose, index_type, self.method)
                self._emitted[wide, number] = emitted
            yield self._emitted[wide, number]


@dataclass(frozen=True, eq=False)
class Segment:
    """Launches that run without the host. It ends where a size that depends on data is known."""

    requirements: Sequence[Requirement]
    results: Sequence[Stage]  # the loose tensors that it writes
    steps: Sequence[Launch | Fork[Launch]]
    arena_offsets: Mapping[Stage, Size]
    arena_bytes: Size
    measured: Mapping[Stage, Sequence[Variable]]


@dataclass(frozen=True)
class Module:
    """A model for a GPU. `loose` has the type of each tensor that a call allocates or is given."""

    plan: Plan
    launches: Sequence[Launch]
    segments: Sequence[Segment]
    loose: Mapping[Source, DType]


@dataclass(frozen=True)
class DeviceCode:
    """What the compiler gives for a GPU. PyTorch is not imported until it is loaded."""

    module: Module
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    kernels: tuple[KernelInfo, ...]
    explanation: str


def refuse_calls(plan: Plan, options: Options) -> Plan:
    """Raise one error that lists every call, such as a sort or a loop, which a GPU cannot run."""
    if calls := [stage for stage in plan.stages if isinstance(stage, Call)]:
        lines = dict.fromkeys(f'\n  "{x.nodes[-1]}" needs a {x.callee.name}' for x in calls)
        raise UnsupportedError(
            f'device "cuda" cannot run this graph, but "cpu" can:{"".join(lines)}'
        )
    return plan


def make_launches(plan: Plan, options: Options) -> DeviceCode:
    kernels = describe_kernels(plan, "cuda")
    names = [kernel.name.rpartition("_")[0] for kernel in kernels]
    return DeviceCode(_module(plan, names, options), *signature(plan), kernels, explain(plan))


def _module(plan: Plan, names: Sequence[str], options: Options) -> Module:
    """Schedule the kernels and plan their memory. `names` has a name for each kernel."""
    streams, reuse_memory = options.streams, options.reuse_memory
    method = (Method.TF32 if options.tf32 else Method.SPLIT) if options.tensor_cores else Method.FMA
    measured: dict[Stage, list[Variable]] = {}
    for symbol, stage in plan.measured.items():
        measured.setdefault(stage, []).append(symbol)
    groups: list[list[Kernel]] = [[]]
    for kernel in plan.kernels:
        groups[-1].append(kernel)
        groups += [[]] if kernel.stored & measured.keys() else []
    loose = _loose_tensors(plan, groups)
    launches = {
        kernel: Launch(name, kernel, schedule_kernel(kernel), loose, method)
        for name, kernel in zip(names, plan.kernels, strict=True)
        if any(0 not in stage.shape for stage in kernel.stored)
    }
    segments, unknown, unchecked = [], set(plan.measured), list(plan.requirements)
    for group in groups:
        ready = {
            x: None for x in unchecked if unknown.isdisjoint(variables_of(x.margin, *x.values))
        }
        unchecked = [requirement for requirement in unchecked if requirement not in ready]
        results = [x for kernel in group for x in kernel.axes if x in loose]
        own = filter(None, map(launches.get, group))
        steps = list(with_forks(own, lambda launch: launch if streams else None, 1))
        lifetimes = {
            stage: Lifetime(stored_bytes(stage), times[0] * reuse_memory, times[-1] * reuse_memory)
            for stage, times in times_of_use(step.sources for step in steps).items()
            if isinstance(stage, Stage) and stage not in loose
        }
        defined = {stage: measured[stage] for stage in results if stage in measured}
        segments.append(Segment([*ready], results, steps, *plan_offsets(lifetimes), defined))
        unknown.difference_update(*defined.values())
    return Module(plan, [*launches.values()], segments, loose)


def _loose_tensors(plan: Plan, groups: Sequence[Sequence[Kernel]]) -> dict[Source, DType]:
    """The tensors outside the arena: inputs, outputs, and those that outlive their segment."""
    loose: dict[Source, DType] = {stage: stage.storage_type for stage in plan.measured.values()}
    for group in groups:
        own = {stage: None for kernel in group for stage in kernel.axes}
        loose |= {x: x.storage_type for stage in own for x in stage.producers if x not in own}
    return loose | {source: source.dtype for source in (*plan.inputs, *plan.outputs)}

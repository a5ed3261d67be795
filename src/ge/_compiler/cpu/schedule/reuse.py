"""Layers that differ only in which tensors they read are scheduled once."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import TypeAlias

from ge._compiler.cpu.schedule.kernel import schedule_kernel
from ge._compiler.cpu.schedule.panels import Panels
from ge._compiler.cpu.schedule.steps import Buffer, Schedule
from ge._compiler.cpu.schedule.tying import Ties
from ge._compiler.loops.kernels import Contraction, Kernel, Plan
from ge._compiler.loops.stages import Constant, Stage
from ge._compiler.loops.values import Load, Source, Value, rewrite
from ge._runtime.target import Target

Scheduled: TypeAlias = tuple[Schedule, dict[Buffer, Source]]


class Schedules:
    def __init__(self, plan: Plan, target: Target) -> None:
        self._ties, self._target = Ties(plan, target), target
        self._stand_ins: dict[Hashable, Source] = {}
        self._known: dict[Hashable, tuple[Scheduled, list[Source]]] = {}

    def of(self, kernel: Kernel, outputs: Collection[Stage]) -> Scheduled:
        """As `schedule_kernel`."""
        loads = (load for stage in kernel.axes for load in stage.loads)
        if any(load.lookups and isinstance(load.source, Constant) for load in loads):
            return schedule_kernel(kernel, outputs, self._ties, self._target)  # see `Ties`
        read = (load.source for stage in kernel.axes for load in stage.loads)
        sources = list(dict.fromkeys([*kernel.axes, *read]))
        if (form := self._form(kernel, sources, outputs)) not in self._known:
            self._known[form] = schedule_kernel(kernel, outputs, self._ties, self._target), sources
        (schedule, buffers), theirs = self._known[form]
        ours = dict(zip(theirs, sources, strict=True))
        return schedule, {buffer: _translated(source, ours) for buffer, source in buffers.items()}

    def _form(self, kernel: Kernel, sources: list[Source], outputs: Collection[Stage]) -> Hashable:
        """All that scheduling looks at. Numbered stand-ins take the places of the tensors."""
        stand_ins = {}
        for number, x in enumerate(sources):
            kind = number, x.shape, x.dtype, x.storage_type, isinstance(x, Constant), x in outputs
            stand_ins[x] = self._stand_ins.setdefault(kind, Source(x.shape, x.dtype))

        def anonymous(value: Value) -> Value:
            return rewrite(value, load=lambda source, at: Load(stand_ins[source], at))

        return *stand_ins.values(), *(
            (anonymous(x.body), x.reduction, axes, kernel.reaches.get(x), x in kernel.stored)
            + ((anonymous(x.left), x.dot) if isinstance(x, Contraction) else ())
            for x, axes in kernel.axes.items()
        )


def _translated(source: Source, ours: dict[Source, Source]) -> Source:
    if not isinstance(source, Panels):
        return ours[source]
    element = rewrite(source.element, load=lambda theirs, at: Load(ours[theirs], at))
    return Panels(source.shape, element, source.form)

"""Collects a back end's results for the page: each kernel's code, and the arena's layout."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ge._base.symbolic import Size
from ge._compiler.cpu.builder import reached_from
from ge._compiler.cpu.emit.kernels import emit_kernel
from ge._compiler.cpu.generate import Emitted
from ge._compiler.cpu.launches import Launch
from ge._compiler.cpu.llvm import assembly
from ge._compiler.gpu.generate import Module
from ge._compiler.loops.kernels import Kernel
from ge._compiler.loops.stages import Stage
from ge._compiler.memory import times_of_use
from ge._compiler.streams import Fork


class Tenant(NamedTuple):
    """A tensor in the arena, with its offset and its live range in steps."""

    stage: Stage
    offset: Size
    first: int
    last: int


@dataclass
class Listings:
    """`code` names the pieces of `texts` that each kernel runs. Equal kernels share them."""

    language: str
    texts: dict[str, str] = field(default_factory=dict)
    code: dict[Kernel, list[str]] = field(default_factory=dict)
    launches: dict[Kernel, Launch] = field(default_factory=dict)  # for a CPU only
    steps: list[list[Kernel]] = field(default_factory=list)  # those of one step run side by side
    tenants: list[Tenant] = field(default_factory=list)

    def add_steps(self, steps: Sequence[Any], offsets: Mapping[Stage, Size]) -> None:
        times, start = times_of_use(step.sources for step in steps), len(self.steps)
        for stage, offset in offsets.items():
            self.tenants.append(
                Tenant(stage, offset, start + times[stage][0], start + times[stage][-1])
            )
        for step in steps:
            self.steps.append(
                [x.kernel for x in (step.launches if isinstance(step, Fork) else [step])]
            )


def gpu_listings(module: Module) -> Listings:
    listings, keys = Listings("Triton"), dict[str, str]()
    for launch in module.launches:
        text = launch.emitted(wide=False).text
        listings.code[launch.kernel] = [key := keys.setdefault(text, str(len(keys)))]
        listings.texts[key] = text
    for segment in module.segments:
        listings.add_steps(segment.steps, segment.arena_offsets)
    return listings


def cpu_listings(emitted: Emitted) -> Listings:
    (storage, module), listings = emitted, Listings("Assembly")
    names = {function.name for function in reached_from(module.exports)}
    bodies = _functions(assembly(emitted.text, storage.target.processor), names)
    for launch in storage.model.launches():
        reached = [
            x.name for x in reached_from([module.once(emit_kernel, launch.schedule).function])
        ]
        # The innermost loops are reached last but matter most, so they are listed first.
        listings.code[launch.kernel], listings.launches[launch.kernel] = reached[::-1], launch
        listings.texts |= {name: bodies.get(name, "") for name in reached}
    listings.add_steps(storage.model.steps, storage.model.arena_offsets)
    return listings


def _functions(text: str, names: Container[str]) -> dict[str, str]:
    """Each function's labels and instructions, without the assembler's directives."""
    lines: dict[str, list[str]] = {}
    current: list[str] = []
    for line in text.splitlines():
        if (label := re.match(r"_?(\w+):", line)) and label[1] in names:
            current = lines[label[1]] = []
        elif re.match(r"\.?Lfunc_end", line):
            current = []
        if line.strip() and not re.match(r"\s+\.", line):
            current.append(line.expandtabs(4))
    return {name: "\n".join(own) for name, own in lines.items()}

"""Gathers the data that the page shows, as JSON values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ge._base.symbolic import Size, estimate, keeping_recent, substitute
from ge._build.page import drawing
from ge._build.page.listings import Listings, cpu_listings, gpu_listings
from ge._build.pipeline import run_pipeline
from ge._build.request import Request
from ge._compiler import printing
from ge._compiler.cpu.generate import emit_llvm
from ge._compiler.explanation import describe_kernels
from ge._compiler.gpu.generate import DeviceCode
from ge._compiler.loops.kernels import Kernel
from ge._compiler.memory import stored_bytes
from ge._runtime.executable import Compiled
from ge._runtime.profile import Profile
from ge._runtime.signature import with_inner
from ge._runtime.variants import Code
from ge.graph import Graph


@keeping_recent()
def make_report(
    request: Request, code: Code, sizes: Mapping[str, int], profile: Profile | None
) -> dict[str, Any]:
    graph, notes, target = request.source.graph, [], "cuda"
    if isinstance(code, Compiled):
        emitted = run_pipeline(replace(request, inputs=code.inputs, facts=code.facts), emit_llvm)
        plan, target = emitted.storage.model.plan, request.options.target.name
        listings, infos = cpu_listings(emitted), describe_kernels(plan, "cpu")
        if infos != code.kernels:
            profile = None
            notes.append("The file's code is another release's: this is what this one makes.")
    else:
        assert isinstance(code, DeviceCode)
        plan, listings, infos = code.module.plan, gpu_listings(code.module), code.kernels

    def value(size: Size) -> int:
        return estimate(substitute(size, lambda x: int(sizes.get(str(x), estimate(x)))))

    assumed = [f"{x} = {value(x)}" for x in (*plan.symbols, *plan.measured) if str(x) not in sizes]
    notes += [f"Figures assume {', '.join(assumed[:8])}."] * bool(assumed)
    numbers = {kernel: number for number, kernel in enumerate(plan.every_kernel())}
    homes = {stage: number for kernel, number in numbers.items() for stage in kernel.axes}
    times = {(x.name, x.nodes): asdict(x) for x in profile.kernels} if profile else {}
    kernels: list[dict[str, Any]] = [
        {"name": info.name, "engine": info.engine, "nodes": info.nodes, "depth": len(outer)}
        | {"time": times.get((info.name, info.nodes)), "readers": []}
        | _described(kernel, listings, value)
        for kernel, (outer, info) in zip(numbers, with_inner(infos), strict=True)
    ]
    for number, reader, reason in _neighbours(numbers):
        kernels[number]["readers"].append([reader, reason])
    return {
        "name": graph.name,
        "target": target,
        "notes": notes,
        "signature": [list(map(str, each)) for each in (code.inputs, code.outputs)],
        "peaks": profile and profile.peaks._asdict(),
        "language": listings.language,
        "texts": listings.texts,
        "kernels": kernels,
        "steps": [[numbers[kernel] for kernel in step] for step in listings.steps],
        "arena": [
            [homes[stage], value(offset), value(stored_bytes(stage)), first, last]
            for stage, offset, first, last in listings.tenants
        ],
    } | _drawn(graph, kernels)


def _described(kernel: Kernel, listings: Listings, value: Callable[[Size], int]) -> dict[str, Any]:
    names, launch = printing.Names(), listings.launches.get(kernel)
    stages = [] if kernel.call else list(printing.stage_lines(kernel, names))
    return {
        "formulas": "\n".join([*printing.legend_lines(names, kernel.axes), *stages]),
        "loops": "\n".join(printing.loop_lines(launch, names)) if launch else "",
        "code": listings.code.get(kernel, []),
        "operations": value(kernel.operations),
        "bytes": value(kernel.traffic),
    }


def _neighbours(numbers: Mapping[Kernel, int]) -> Iterator[tuple[int, int, str]]:
    """Each pair of a producer kernel and a consumer, with the reason that they are not fused."""
    homes = {stage: kernel for kernel in numbers for stage in kernel.axes}
    seen, pairs = set(), set()
    for reader in numbers:
        for stage in (x for own in reader.axes for x in own.producers if x not in reader.axes):
            if (kernel := homes.get(stage)) is None:
                continue
            reason = kernel.refusals.get(stage, "it shares a kernel with a sibling instead")
            if kernel.call:
                reason = f"a {kernel.call.callee.name} leaves its results in memory"
            elif stage in seen or any(stage in own.producers for own in kernel.axes):
                reason = "an earlier kernel needs it too, and a stage joins only its first reader"
            seen.add(stage)
            if (entry := (numbers[kernel], numbers[reader], reason)) not in pairs:
                pairs.add(entry)
                yield entry


def _drawn(graph: Graph, kernels: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    computed: dict[str, list[int]] = {}
    for number, kernel in enumerate(kernels):
        for name in kernel["nodes"] if not kernel["depth"] else ():
            computed.setdefault(name, []).append(number)
    sources = drawing.visible_edges(graph, computed)
    places, numbers = drawing.place(sources), {node: n for n, node in enumerate(sources)}
    nodes = [
        {"name": node.name, "type": node.type, "place": places[node]}
        | {"kernels": computed.get(node.name, []), "sources": [numbers[x] for x in own]}
        for node, own in sources.items()
    ]
    return {"nodes": nodes, "hidden": len(graph.nodes) - len(nodes)}

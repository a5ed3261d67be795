"""The only place that makes a `Model`.

A stored model that runs as it is must start without importing the compiler. So the compiler's
modules are imported here only where they are needed.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from ge._base.concurrency import cached_property
from ge._runtime.engine import CpuEngine, Engine
from ge._runtime.extras import Variables
from ge._runtime.model import Model
from ge._runtime.om.offline import OfflineModel
from ge._runtime.signature import TensorInfo
from ge._runtime.variants import Code, Question

if TYPE_CHECKING:
    from ge._build.request import Request, StoredGraph
    from ge._compiler.options import Options
    from ge._runtime.profile import Peaks, Profile


def open_model(
    offline: OfflineModel, threads: int, variables: Variables, options: Options | None = None
) -> Model:
    """`options` are for whatever is compiled from here on. By default they are the stored ones."""
    offline, options = offline.for_this_cpu(), options and options.for_this_cpu()
    compiler, extras = _Compiler(offline, options), offline.extras
    code: Code | None = offline.compiled
    engine: Engine = CpuEngine(threads, offline.limits)
    if options and options.device == "cuda":
        from ge._compiler.gpu.run.finding import find_device

        device = find_device()  # first, since its error says what to install
        from ge._build.road import code_if_known
        from ge._compiler.gpu.run.engine import GpuEngine

        engine = GpuEngine(device, threads, offline.limits)
        code = code_if_known(compiler.request(offline.further or ()))
    if extras is None and offline.further is not None:
        from ge._build.inputs import extras_of

        # Decode into a temporary: keeping the graph would hold a second copy of the weights.
        extras = extras_of(_Compiler(offline, options).source.graph)
    return Model(offline, code, engine, compiler, extras, variables)


class _Compiler:
    """A model's handle on the compiler. The stored graph is decoded on first use."""

    def __init__(self, offline: OfflineModel, options: Options | None) -> None:
        self._offline, self._options = offline, options
        self.target: str = options.target.name if options else offline.options["target"]
        if options and options.device != "cpu":
            self.target = options.device

    @cached_property
    def source(self) -> StoredGraph:
        from ge._build.request import StoredGraph

        return StoredGraph.of_model(self._offline)

    def request(self, further: tuple[TensorInfo, ...]) -> Request:
        from ge._build.request import Request
        from ge._compiler.options import Options

        carry = self._offline.options.get("carry", {})  # here its patterns have become names
        options = replace(
            self._options or Options.of(self._offline.options), carry=(*carry.items(),)
        )
        return Request(self.source, (*self._offline.inputs, *further), options)

    def first_question(self, further: tuple[TensorInfo, ...]) -> Question:
        from ge._build.variants import first_question

        return first_question(self.request(further))

    def page(self, code: Code, sizes: Mapping[str, int], profile: Profile | None) -> str:
        from ge._build.page import render_page

        request = _Compiler(self._offline, self._options).request(())
        return render_page(request, code, sizes, profile)

    def peaks(self, threads: int, footprint: int) -> Peaks:
        from ge._compiler.cpu.peaks import measure_peaks

        return measure_peaks(threads, footprint)

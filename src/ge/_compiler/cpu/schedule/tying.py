"""Weight tying: a lookup table that is also a product's weight is read from the packed panels."""

from __future__ import annotations

from collections.abc import Hashable

from ge._base.symbolic import Shape, product, variables_of
from ge._compiler.cpu.schedule.panels import Panels, right_panels
from ge._compiler.cpu.schedule.products import register_tile
from ge._compiler.loops.kernels import Contraction, Plan
from ge._compiler.loops.stages import Constant, indices_over
from ge._compiler.loops.values import Load, Lookup, Source
from ge._runtime.target import Target

_LEAST_BYTES = 2**20  # smaller tables keep their own copy, since panels are slower to gather from


class Ties:
    """Redirects gathers to the packed copy of a constant, so that the model holds it once."""

    def __init__(self, plan: Plan, target: Target) -> None:
        self._panels: dict[Hashable, tuple[Panels, list[int]]] = {}
        stages = (stage for kernel in plan.every_kernel() for stage in kernel.axes)
        for stage in (x for x in stages if isinstance(x, Contraction) and x.has_constant_right):
            if (tile := register_tile(stage, target)).group == 1:
                self._add(right_panels(stage, tile))

    def _add(self, panels: Panels) -> None:
        load, own = panels.element, indices_over(panels.shape)
        if not (isinstance(load, Load) and isinstance(source := load.source, Constant)):
            return
        is_whole = len(load.sizes) == len(own) and set(load.sizes) == set(own)
        if is_whole and source.dtype == panels.dtype and source.array.nbytes >= _LEAST_BYTES:
            strides = [source.array.strides[load.sizes.index(index)] for index in own]
            if len(set(strides)) == len(strides) and source.array.size == product(panels.shape):
                self._panels[_memory(source)] = panels, strides

    def resolve(self, source: Source, indices: Shape) -> tuple[Source, Shape]:
        """Where an element is kept."""
        is_gathered = any(isinstance(each, Lookup) for each in variables_of(*indices))
        if not (is_gathered and isinstance(source, Constant) and _memory(source) in self._panels):
            return source, indices
        panels, strides = self._panels[_memory(source)]
        return panels, tuple(indices[source.array.strides.index(n)] for n in strides)


def _memory(constant: Constant) -> Hashable:
    """A key that is equal for a constant and its transpose, which folding leaves as a view."""
    array = constant.array
    return array.ctypes.data, constant.dtype, *sorted(zip(array.strides, array.shape, strict=True))

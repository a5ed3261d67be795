"""Emits one kernel's Triton source. It has no name from the model, so equal kernels match."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ge._base.symbolic import Index, Size, Symbol
from ge._base.types import INT64, DType
from ge._compiler.conversions import cast, memory_type
from ge._compiler.gpu.emit import totals
from ge._compiler.gpu.emit.dots import Method
from ge._compiler.gpu.emit.formulas import Point
from ge._compiler.gpu.emit.functions import expanded
from ge._compiler.gpu.emit.tiles import Code, Tile, type_name
from ge._compiler.gpu.schedule.steps import Check, Schedule, Step, Store, Sweep, Total
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.functions import EXPANSIONS
from ge._compiler.loops.values import Lookup, Source

NO_FAILURE = int(np.iinfo(INT64).min)
"""The value of a bounds check's word until an out-of-range index overwrites it."""

ALIGNMENT = 16
"""The alignment of the addresses in the table of inputs and outputs."""


class Recipe(NamedTuple):
    """All that Triton needs to compile a kernel. `text` is a module that defines `name`."""

    name: str
    text: str
    types: tuple[str, ...]  # of the parameters
    warps: int
    stages: int


class Emitted(NamedTuple):
    """An argument is a tensor, a check's word, or a size."""

    recipe: Recipe
    arguments: Sequence[Source | Lookup | Symbol]
    programs: Size

    @property
    def text(self) -> str:
        return self.recipe.text


def emit_kernel(
    name: str, schedule: Schedule, loose: Mapping[Source, DType], index_type: DType, method: Method
) -> Emitted:
    """A tensor in `loose`, which gives its type, is passed as a pointer to its address."""
    emitter, tiling = _Emitter(schedule, loose, index_type, method), schedule.tiling
    emitter.steps(emitter.start(), schedule.steps)
    names = {x: text for x, (text, _) in emitter.arguments.items()}
    body = "".join(f"    {line}\n" for line in emitter.code.lines)
    helpers = f"@triton.jit\n{totals.MULTIPLY}\n\n\n" * ("multiply" in body)
    text = "import triton\nimport triton.language as tl\n\n\n" + helpers
    text += f"@triton.jit\ndef {name}({', '.join(names.values())}):\n{body}"
    types = tuple(_parameter_type(argument, loose) for argument in names)
    recipe = Recipe(name, text, types, tiling.warps, tiling.stages)
    return Emitted(recipe, list(names), tiling.programs)


def _parameter_type(argument: Source | Lookup | Symbol, loose: Mapping[Source, DType]) -> str:
    if not isinstance(argument, Source) or argument in loose:
        return "i64" if isinstance(argument, Symbol) else "*i64"
    dtype = memory_type(argument.storage_type)
    return f"*{dtype.kind.replace('f', 'fp')}{8 * dtype.itemsize}"


class _Emitter:
    def __init__(
        self, schedule: Schedule, loose: Mapping[Source, DType], index_type: DType, method: Method
    ) -> None:
        self.schedule, self.tiling, self.loose = schedule, schedule.tiling, loose
        self.code, self.index_type, self.method = Code(self.tiling.blocks), index_type, method
        self.arguments: dict[Source | Lookup | Symbol, tuple[str, Tile]] = {}

    def argument(self, key: Source | Lookup | Symbol) -> Tile:
        if key not in self.arguments:
            code, dtype = self.code, INT64
            stem = "size" if isinstance(key, Symbol) else "stray"
            if isinstance(key, Source):
                stem, dtype = "tensor", self.loose.get(key, key.storage_type)
            tile = Tile(code, name := f"{stem}{len(self.arguments)}", dtype, (), 0)
            if isinstance(key, Symbol):
                tile = tile.convert("trunc", self.index_type)
            elif key in self.loose:
                address = f"tl.load({name}).to(tl.pointer_type({type_name(memory_type(dtype))}))"
                tile = code.assign(f"tl.multiple_of({address}, {ALIGNMENT})", dtype, (), 0)
            self.arguments[key] = name, tile
        return self.arguments[key][1]

    def start(self) -> Point:
        """The kernel's top-level point, with the index of each dimension that has no loop."""
        point = Point(self.code, self.index_type, self.argument, {}, {})
        rest = self.code.assign(
            f"tl.program_id(0).to({type_name(self.index_type)})", self.index_type, (), 0
        )
        divided = [x for x in self.tiling.grid if self.tiling.count(x) != 1]
        numbers = dict.fromkeys(divided[:1], rest)
        for dimension in reversed(divided[1:]):
            count = point.size(self.tiling.count(dimension))
            numbers[dimension] = self.code.derive("{} % {}", self.index_type, rest, count)
            numbers[divided[0]] = rest = Tile.apply("unchecked_divide", rest, count)
        for dimension, block in self.tiling.blocks.items():
            if not self.tiling.is_looped(dimension):
                first = numbers[dimension] * block if dimension in numbers else point.size(0)
                point.indices[dimension] = self._block(dimension, first)
        return point

    def _block(self, dimension: Index, first: Tile) -> Tile:
        if (block := self.tiling.blocks[dimension]) == 1:
            return first
        # The name keeps apart two dimensions of one length.
        name = self.code.fresh_name("lanes")
        self.code.lines.append(f"{name} = tl.arange(0, {block}).to({type_name(self.index_type)})")
        return first + Tile(self.code, name, self.index_type, (dimension,), 0)

    def steps(self, point: Point, steps: Sequence[Step]) -> None:
        for step in steps:
            if isinstance(step, Store):
                point.store(step.target, point.value(step.value))
            elif isinstance(step, Check):
                self._check(point, step)
            elif self.tiling.is_looped(step.over):
                self._loop(point, step)
            else:
                self.steps(point, step.steps)
                for total in step.totals:
                    point.totals[total] = totals.part(
                        point, self.schedule, total, None, self.method
                    )

    def _check(self, point: Point, check: Check) -> None:
        given = cast(point.value(check.lookup.value), INT64).maximum(NO_FAILURE + 1)
        conditions = [~point.is_valid(check.lookup), point.value(check.margin) >= 0]
        conditions += point.in_range(check.variables - {check.lookup})
        point.write("tl.atomic_max", self.argument(check.lookup), given, conditions)

    def _loop(self, point: Point, sweep: Sweep) -> None:
        code, over, schedule = self.code, sweep.over, self.schedule
        running = {*sweep.rescaled, *sweep.rescaled.values()}
        # Lanes are combined once, after the loop, unless a result is needed within it.
        by_lane = {x for x in sweep.totals if x not in running and x not in schedule.products}
        held = {
            total: code.variable(
                totals.identity(point, total).spread(
                    totals.axes_of(schedule, total, *[over] * (total in by_lane))
                )
            )
            for total in sweep.totals
        }
        first, extent = code.fresh_name("first"), over.extent
        # Triton takes a literal of 32 bits for unsigned, and then compares it as signed.
        end = extent if isinstance(extent, int) and extent < 2**30 else point.size(extent)
        with code.block(f"for {first} in range(0, {end}, {self.tiling.blocks[over]})"):
            inner = point.inside(
                over, self._block(over, Tile(code, first, self.index_type, (), code.depth))
            )
            self._trip(inner, sweep, held, by_lane)
        for total, tile in held.items():
            point.totals[total] = totals.folded(tile, total) if total in by_lane else tile
        for total, largest in sweep.rescaled.items():
            # In two passes, -inf minus -inf would have made it NaN.
            is_void = held[largest].equal(-math.inf) & (point.size(extent) > 0)
            point.totals[total] = where(is_void, math.nan, held[total])

    def _trip(
        self, point: Point, sweep: Sweep, held: dict[Total, Tile], by_lane: set[Total]
    ) -> None:
        self.steps(point, sweep.steps)
        scales: dict[Total, Tile] = {}
        for total, variable in held.items():  # a maximum comes before the sums that read it
            so_far = variable.now()
            if total in by_lane:
                term = totals.padded(point, total, total.term)
                variable.become(Tile.apply(total.combiner, so_far, term))
                continue
            scaled = so_far * scales[sweep.rescaled[total]] if total in sweep.rescaled else so_far
            result = totals.part(point, self.schedule, total, scaled, self.method)
            variable.become(result)
            if total in sweep.rescaled.values():
                point.totals[total] = offset = totals.offset_for(result)
                scales[total] = expanded(EXPANSIONS["exp"], [so_far - offset])

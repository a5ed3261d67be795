"""Packing a right operand that is only known at run time, such as a weight that is an input."""

from __future__ import annotations

from typing import NamedTuple

from ge._base.symbolic import (
    Index,
    Size,
    Variable,
    estimate,
    product,
    replace,
    stride_along,
    unflatten_index,
)
from ge._base.types import FLOAT32
from ge._compiler.cpu.schedule.placement import Placement
from ge._compiler.cpu.schedule.prefetching import is_far
from ge._compiler.cpu.schedule.products import register_tile, runs_of
from ge._compiler.cpu.schedule.steps import CHUNK, Loop, Run, Transposition, Unpacked
from ge._compiler.loops.kernels import Contraction
from ge._compiler.loops.stages import binding
from ge._compiler.loops.values import Load, Source

_CHUNKS_IN_CACHE = 5  # the current chunk, the prefetched one, and room for the left operand
_SHORTEST_CHUNK = 32


class _Operand(NamedTuple):
    """A right operand that is a plain strided load."""

    element: Load
    depth: list[Loop]  # by falling stride
    column_stride: Size
    is_far: bool

    @classmethod
    def of(
        cls, stage: Contraction, depth: tuple[Loop, ...], column: Loop, placement: Placement
    ) -> _Operand | None:
        if not isinstance(right := stage.right, Load) or right.lookups or not depth:
            return None
        element = placement.locate(right.source, right.sizes)
        found = ((loop, stride_along(element.sizes[0], loop.index)) for loop in (*depth, column))
        strides = {loop: stride for loop, stride in found if stride is not None}
        if len(strides) <= len(depth):
            return None
        is_given = right.source not in placement.kernel.axes
        ordered = sorted(depth, key=lambda loop: -estimate(strides[loop]))
        return cls(element, ordered, strides[column], is_given and is_far(right, placement.target))


def in_chunks(
    stage: Contraction,
    outer: tuple[Loop, ...],
    depth: tuple[Loop, ...],
    column: Loop,
    placement: Placement,
) -> tuple[tuple[Loop, ...], int]:
    """Split the reduction into chunks whose packed panels stay in the cache.

    This applies to panels that no other tile uses, or that could not stay for it. Gives the
    reduction loops of one chunk, and the number of chunks.
    """
    operand = _Operand.of(stage, depth, column, placement)
    if not (operand and operand.is_far):
        return depth, 1
    cut, columns = operand.depth[0], placement.tiling.at_most(column.count)
    if not isinstance(size := stage.depth * columns * stage.storage_type.itemsize, int):
        return depth, 1
    is_shared = any(loop.count != loop.index.extent for loop in outer)
    if is_shared and size <= placement.target.level_2_bytes:
        return depth, 1
    extent, room = estimate(cut.count), placement.target.level_2_bytes // _CHUNKS_IN_CACHE
    counts = (n for n in range(-(-size // room), extent // _SHORTEST_CHUNK + 1) if extent % n == 0)
    if size <= room or (chunks := next(counts, None)) is None:
        return depth, 1
    part = Loop(cut.index, CHUNK * (extent // chunks), extent // chunks)
    return tuple(part if loop is cut else loop for loop in depth), chunks


def next_unpacked(
    stage: Contraction, depth: tuple[Loop, ...], chunks: int, column: Loop, placement: Placement
) -> Unpacked | None:
    """What the next packing step reads, so that the product before it can prefetch that."""
    operand = _Operand.of(stage, depth, column, placement)
    tile = register_tile(stage, placement.target)
    if not (operand and operand.is_far) or (chunks == 1 and column.count == column.index.extent):
        return None
    position, cut = operand.element.sizes[0], operand.depth[0]
    terms, *others = runs_of(operand.depth, position)
    if others or operand.element.source.storage_type != tile.dtype:
        return None
    following = CHUNK + 1 if chunks > 1 else 1
    starts: dict[Variable, Size] = {loop.index: 0 for loop in depth}
    starts[cut.index] = following % chunks * cut.count
    starts[column.index] = column.start + following // chunks * column.count
    first = Load(operand.element.source, (replace(position, starts),))
    panel_stride = operand.column_stride * tile.columns
    if operand.column_stride == 1:
        return Unpacked(first, panel_stride, terms, tile.columns)
    columns = Run(tile.columns, operand.column_stride)
    return Unpacked(first, panel_stride, columns, terms.count) if terms.stride == 1 else None


def transposed_packing(
    stage: Contraction, packed: Source, outer: tuple[Loop, ...], column: Loop, placement: Placement
) -> Transposition | None:
    """Pack by one transposition, if each column's terms are contiguous in some order."""
    depth = tuple(loop for loop in outer if loop.index in stage.reduced)
    operand = _Operand.of(stage, depth, column, placement)
    if not operand or operand.element.source.storage_type != FLOAT32:
        return None
    counts = [loop.count for loop in operand.depth]
    term = Index(-3, product(counts))
    within = zip(operand.depth, unflatten_index(term, counts), strict=True)
    moved = binding((*(x.index for x in operand.depth),), (*(x.start + i for x, i in within),))
    position = replace(operand.element.sizes[0], moved)
    if stride_along(position, term) != 1 or estimate(term.extent) < placement.target.lanes(FLOAT32):
        return None
    return Transposition(
        tuple(loop for loop in outer if loop not in depth),
        Loop(term, 0, term.extent),
        column,
        Load(operand.element.source, (position,)),
        placement.locate(packed, tuple(replace(x.index, moved) for x in (*outer, column))),
        is_exact=True,
    )

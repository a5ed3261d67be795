"""Where each of a kernel's tensors lies: in memory that it is given, or in a thread's scratch."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ge._base.arrays import ALIGNMENT
from ge._base.symbolic import Index, Shape, Size, flatten_index, product, round_up
from ge._base.types import DType, working_type
from ge._compiler.cpu.schedule.drafts import shared_axes
from ge._compiler.cpu.schedule.panels import Panels
from ge._compiler.cpu.schedule.products import register_tile
from ge._compiler.cpu.schedule.steps import Buffer, Loop
from ge._compiler.cpu.schedule.tiles import Tiling
from ge._compiler.cpu.schedule.tying import Ties
from ge._compiler.loops.kernels import Contraction, Kernel
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Load, Source
from ge._runtime.target import Target

_CACHE_SET_PERIOD = 1024  # rows that are a multiple of this many bytes apart evict each other


def spaced(row: Size, dtype: DType) -> Size:
    """A row stride that is padded, if need be, to avoid conflict misses in the cache."""
    collides = isinstance(row, int) and row * dtype.itemsize % _CACHE_SET_PERIOD == 0
    return row + ALIGNMENT // dtype.itemsize * collides


class Placement:
    """Maps each access to a tensor in a kernel to a flat offset in a `Buffer`."""

    def __init__(
        self, kernel: Kernel, tiling: Tiling, outputs: Collection[Stage], ties: Ties, target: Target
    ) -> None:
        self.kernel, self.tiling, self.outputs, self.target = kernel, tiling, outputs, target
        self.ties = ties
        self.given: dict[Source, Buffer] = {}
        self.scratch_bytes: dict[Buffer, Size] = {}
        self.row_strides: dict[Stage, Size] = {}
        self._layouts: dict[Source, Callable[[Shape], Load]] = {}
        for stage in kernel.axes:
            if stage not in kernel.stored or isinstance(stage, Contraction):
                self._keep_in_scratch(stage)

    def locate(self, source: Source, indices: Shape) -> Load:
        if source in self._layouts:
            return self._layouts[source](indices)
        return self.locate_given(source, indices)

    def locate_given(self, source: Source, indices: Shape) -> Load:
        source, indices = self.ties.resolve(source, indices)
        if source not in self.given:
            storage = source.dtype if source in self.outputs else source.storage_type
            self.given[source] = self._buffer(source.dtype, storage)
        shape = source.shape
        if isinstance(source, Panels):
            indices, shape = source.packed_indices(indices), source.packed(shape)
        return self.given[source].at(flatten_index(indices, shape))

    def allocate(self, dtype: DType, elements: Size) -> Buffer:
        buffer = self._buffer(dtype, working_type(dtype))
        self.scratch_bytes[buffer] = self.tiling.at_most(elements) * buffer.storage_type.itemsize
        return buffer

    def _buffer(self, dtype: DType, storage: DType) -> Buffer:
        return Buffer(len(self.given) + len(self.scratch_bytes), dtype, storage)

    def loops(self, stage: Stage, axes: list[int]) -> tuple[Loop, ...]:
        """The part of a stage's axes that one tile covers."""
        shared, indices = shared_axes(self.kernel, stage), (stage.indices[a] for a in axes)
        return tuple(self.tiling.loop(i, shared) for i in indices if isinstance(i, Index))

    def _keep_in_scratch(self, stage: Stage) -> None:
        axes = [axis for axis, size in enumerate(stage.shape) if size != 1]
        width, within_row = 1, 1
        if isinstance(stage, Contraction):
            width = register_tile(stage, self.target).columns
            # The groups of a convolution stay side by side, since readers take them as one axis.
            if (
                axes == [*stage.rows, *stage.batch, stage.column]
                and stage.shape[stage.column] % width == 0
            ):
                within_row += len(stage.batch)
            else:
                axes = [*stage.batch, *stage.rows, stage.column]
        loops = self.loops(stage, axes)
        counts = [loop.count for loop in loops] or [1]
        outer, inner = counts[:-within_row], [*counts[-within_row:-1], round_up(counts[-1], width)]
        row = product(inner)
        if not self.kernel.must_be_dense(stage):
            row = spaced(row, stage.storage_type)
        buffer = self.allocate(stage.dtype, product(outer) * row)

        def layout(indices: Shape) -> Load:
            at = [indices[axis] - loop.start for axis, loop in zip(axes, loops, strict=True)] or [0]
            number = flatten_index(at[:-within_row], outer)
            return buffer.at(number * row + flatten_index(at[-within_row:], inner))

        self._layouts[stage], self.row_strides[stage] = layout, row

    def keep_panels(self, key: Source, panels: Panels, loops: list[Loop]) -> None:
        """Make `key` stand for the part of an operand that `loops` cover, packed in scratch."""
        shape = panels.packed(tuple(loop.count for loop in loops))
        buffer = self.allocate(panels.dtype, product(shape))

        def layout(indices: Shape) -> Load:
            within = tuple(i - loop.start for i, loop in zip(indices, loops, strict=True))
            return buffer.at(flatten_index(panels.packed_indices(within), shape))

        self._layouts[key] = layout

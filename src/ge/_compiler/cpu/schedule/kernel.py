"""The schedule of one kernel, put together from the decisions of the other modules."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

from ge._base.symbolic import (
    Index,
    Shape,
    Size,
    Variable,
    ceil_divide,
    estimate,
    flatten_index,
    maximum,
    minimum,
    product,
    round_up,
    stride_along,
    substitute,
)
from ge._base.types import FLOAT32, INT64
from ge._compiler.cpu.schedule.coalescing import coalesce
from ge._compiler.cpu.schedule.drafts import Draft, draft_nests, shared_axes
from ge._compiler.cpu.schedule.jamming import jammed
from ge._compiler.cpu.schedule.packing import in_chunks, next_unpacked, transposed_packing
from ge._compiler.cpu.schedule.panels import (
    factor_block,
    factor_panels,
    operand_indices,
    right_panels,
)
from ge._compiler.cpu.schedule.placement import Placement, spaced
from ge._compiler.cpu.schedule.prefetching import after_product, during_nests
from ge._compiler.cpu.schedule.products import depth_block, register_tile, runs_of
from ge._compiler.cpu.schedule.steps import (
    CHUNK,
    TABLE_SLACK,
    Assignment,
    Buffer,
    Loop,
    Nest,
    Product,
    Rows,
    Run,
    Schedule,
    Statements,
    Step,
    Task,
    Transposition,
)
from ge._compiler.cpu.schedule.tiles import Tiling
from ge._compiler.cpu.schedule.tying import Ties
from ge._compiler.cpu.schedule.unrolling import with_cases_unrolled, with_terms_unrolled
from ge._compiler.cpu.schedule.vectors import (
    choose_vector_axis,
    is_interleaved,
    plain_loads,
    transposed_along,
    widened,
)
from ge._compiler.loops.kernels import Contraction, Kernel
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Load, Source, Value, literal, loads_in, rewrite
from ge._compiler.memory import Lifetime, plan_offsets
from ge._runtime.target import Target

_MANY_ROWS = 256


def schedule_kernel(
    kernel: Kernel, outputs: Collection[Stage], ties: Ties, target: Target
) -> tuple[Schedule, dict[Buffer, Source]]:
    """The schedule, and what each of the buffers that it must be given holds."""
    scheduler = _Scheduler(kernel, outputs, ties, target)
    schedule = scheduler.schedule()
    return schedule, {buffer: source for source, buffer in scheduler.placement.given.items()}


class _Scheduler:
    def __init__(
        self, kernel: Kernel, outputs: Collection[Stage], ties: Ties, target: Target
    ) -> None:
        self.kernel, self.target, self.work = kernel, target, draft_nests(kernel)
        drafts = [each for each in self.work if isinstance(each, Draft)]
        self.vectors = {draft: choose_vector_axis(draft, target) for draft in drafts}
        self.tiling = Tiling(kernel, self.vectors, target)
        self.placement = Placement(kernel, self.tiling, outputs, ties, target)
        has_product = len(drafts) < len(self.work)
        self.upcoming = {} if has_product else during_nests(kernel, drafts, self.tiling, target)

    def schedule(self) -> Schedule:
        tasks: list[Task] = []
        sixteenths: Size = 0
        for each in self.work:
            if isinstance(each, Draft):
                tasks.append(Task(self._steps(each)))
                sixteenths += each.volume * math.ceil(16 * self.vectors[each].cycles)
            else:
                tasks += self._product_tasks(each)
                # With few rows, the time goes into reading the right operand.
                work = each.volume * (16 // self.target.lanes(each.dtype)) // (4 if each.dot else 1)
                sixteenths += work + each.right_bytes
        offsets, size = plan_offsets(self._lifetimes(tasks))
        tiles, locals_ = self.tiling.count, tuple(self.tiling.locals.items())
        return Schedule(tiles, locals_, tuple(tasks), (*offsets.items(),), size, sixteenths // 16)

    def _lifetimes(self, tasks: list[Task]) -> dict[Buffer, Lifetime]:
        uses: dict[Source, list[int]] = {}
        for time, task in enumerate(tasks):
            for step in task.steps:
                assert not isinstance(step, Statements)
                for load in loads_in(*step.formulas):
                    uses.setdefault(load.source, []).append(time)
                # A buffer that is reused from tile to tile is live through every task.
                if task.key is not None and step is task.steps[-1]:
                    assert not isinstance(step, Product)
                    last = step.assignments[0] if isinstance(step, Nest) else step
                    uses[last.target.source] += [0, len(tasks)]
        return {
            buffer: Lifetime(size, min(uses[buffer]), max(uses[buffer]))
            for buffer, size in self.placement.scratch_bytes.items()
            if buffer in uses
        }

    # Nests

    def _steps(
        self, draft: Draft, stores: bool = False, given: tuple[Loop, ...] = ()
    ) -> tuple[Step, ...]:
        """`stores` sends the results to the kernel's given memory even if they are in scratch.
        `given` has loops that cover less than the tile does."""
        axis = self.vectors.get(draft) or choose_vector_axis(draft, self.target)
        loops = {index: self.tiling.loop(index, draft.shared) for index in draft.variables}
        loops |= {loop.index: loop for loop in given}
        place = self.placement.locate_given if stores else self.placement.locate
        assignments = tuple(
            Assignment(
                place(old.target.source, old.target.sizes),
                rewrite(old.value, load=self.placement.locate),
                old.combiner,
            )
            for old in draft.assignments
        )
        kept, reduced = (tuple(loops[i] for i in part) for part in (draft.kept, draft.reduced))
        vector = None if axis.index is None else loops[axis.index]
        upcoming = self.upcoming.get(draft, ()) if axis.index in draft.variables[-1:] else ()
        ahead = tuple(self.placement.locate_given(x.source, x.sizes) for x in upcoming)
        nest = Nest(kept, reduced, assignments, vector, axis.lanes, axis.lanes, ahead)
        before: list[Transposition] = []
        if axis.across is not None:
            if direct := self._as_transposition(nest, loops[axis.across]):
                return (direct,)
            nest, before = self._transposed(nest, loops[axis.across])
        nests = jammed(nest, axis.jam) if axis.jam else [nest]
        if nests[0] is nest:
            nests = [with_terms_unrolled(with_cases_unrolled(nest))]
        # A second nest is for rare tiles, so it stays small.
        return (*before, widened(coalesce(nests[0]), self.target), *nests[1:])

    def _as_transposition(self, nest: Nest, across: Loop) -> Transposition | None:
        """If the nest only transposes into scratch memory, in whole vectors, it needs no copy."""
        (first, *others), vector = nest.assignments, nest.vector
        target, source, side = first.target, first.value, self.target.lanes(FLOAT32)
        if others or nest.reduced or not isinstance(source, Load) or not vector:
            return None
        fits = target.source in self.placement.scratch_bytes and vector.count % side == 0
        is_plain = source.source.storage_type == target.source.storage_type == FLOAT32
        strides = [(target, vector), (source, across), (source, vector)]
        *adjacent, stride = (stride_along(load.sizes[0], loop.index) for load, loop in strides)
        if not (fits and is_plain and adjacent == [1, 1] and stride is not None):
            return None
        outer = tuple(loop for loop in nest.kept if loop not in (across, vector))
        return Transposition(outer, across, vector, source, target, is_exact=True)

    def _transposed(self, nest: Nest, across: Loop) -> tuple[Nest, list[Transposition]]:
        """Make the nest read transposed copies that are contiguous along its vector axis.

        Also gives the steps that make the copies.
        """
        assert nest.vector
        side, copies = self.target.lanes(FLOAT32), {}
        for load in plain_loads([each.value for each in nest.assignments]):
            position, vector = load.sizes[0], nest.vector.index
            along = transposed_along(position, vector, [across.index], self.target)
            if along is None or is_interleaved(stride_along(position, vector), load):
                continue
            others = (loop for loop in (*nest.kept, *nest.reduced) if loop.index in load.variables)
            outer = tuple(loop for loop in others if loop not in (across, nest.vector))
            loops = (*outer, across, nest.vector)
            shape = [round_up(loop.count, 1 if loop in outer else side) for loop in loops]
            shape[-1] = spaced(shape[-1], FLOAT32)
            if 4 * estimate(self.tiling.at_most(product(shape))) <= self.target.level_2_bytes:
                buffer = self.placement.allocate(load.dtype, product(shape))
                copy = buffer.at(flatten_index([loop.index - loop.start for loop in loops], shape))
                copies[load] = Transposition(outer, across, nest.vector, load, copy)

        def read(source: Source, indices: Shape) -> Value:
            load = Load(source, indices)
            return copies[load].target if load in copies else load

        moved = tuple(replace(x, value=rewrite(x.value, load=read)) for x in nest.assignments)
        return replace(nest, assignments=moved), list(copies.values())

    # Matrix products

    def _product_tasks(self, stage: Contraction) -> Iterator[Task]:
        placement, tile = self.placement, register_tile(stage, self.target)
        batch, rows = placement.loops(stage, stage.batch), placement.loops(stage, stage.rows)
        (column,) = placement.loops(stage, [stage.column])
        depth = tuple(self.tiling.loop(x, {}) for x in stage.reduced if isinstance(x, Index))
        panels = right_panels(stage, tile)
        right: Source = panels
        packing, chunks, unpacked = Task(()), 1, None
        if not panels.is_constant:
            depth, chunks = in_chunks(stage, (*batch, *rows), depth, column, placement)
            unpacked = next_unpacked(stage, depth, chunks, column, placement)
            right = Source(panels.shape, panels.dtype)
            placement.keep_panels(right, panels, [*batch, *depth, column])
            packing = self._packing(stage, right, (*batch, *depth), column)
        starts: dict[Variable, Size] = {loop.index: loop.start for loop in (*rows, *depth, column)}

        def first(indices: Shape) -> Shape:
            return tuple(starts.get(i, i) if isinstance(i, Index) else i for i in indices)

        def rows_of(load: Load) -> Rows:
            start = substitute(load.sizes[0], lambda x: starts.get(x, x))
            return Rows(Load(load.source, (start,)), runs_of(rows, load.sizes[0]))

        left = placement.locate(stage.left.source, stage.left.sizes)
        is_tall = estimate(product(stage.shape[axis] for axis in stage.rows)) > _MANY_ROWS
        if chunks > 1 and is_tall and stride_along(left.sizes[0], depth[-1].index) == 1:
            copy_left, left = self._copied(left, (*batch, *rows, *depth))
            packing = Task((*packing.steps, copy_left))
        *outer_runs, inner = runs_of(depth, left.sizes[0])
        depth_runs = (*outer_runs, Run(inner.count // tile.depth, inner.stride * tile.depth))
        touched = after_product(stage, self.kernel, list(self.vectors), self.target)
        located = (placement.locate_given(x.source, x.sizes) for x in touched)
        upcoming = [x for x in located if x.source.storage_type.itemsize == tile.dtype.itemsize]
        terms = product(run.count for run in depth_runs)
        blocks = [placement.locate(x.source, x.sizes) for x in stage.left_blocks]
        matrices = 1 + len(blocks) + len(upcoming)
        entries = terms + product(x.count for x in rows) * matrices + 2 * TABLE_SLACK
        corner = (*(loop.index for loop in batch), 0, column.start)
        multiply = Product(
            batch,
            depth_runs,
            ceil_divide(column.count, tile.columns),
            rows_of(left),
            placement.locate(right, first(operand_indices(stage))),
            placement.locate(stage, first(stage.indices)),
            placement.row_strides[stage],
            tile,
            placement.allocate(INT64, entries).at(0),
            depth_block(terms, tile),
            tuple(map(rows_of, upcoming)),
            unpacked,
            CHUNK if chunks > 1 else 0,
            tuple(map(rows_of, blocks)),
            tuple(placement.locate(each, corner) for each in factor_panels(stage, tile)),
            factor_block(stage) // tile.depth,
        )
        if chunks > 1:
            yield Task((*packing.steps, multiply), chunks=chunks)
        else:
            yield from (task for task in (packing, Task((multiply,))) if task.steps)
        if stage in self.kernel.stored:
            element, copy = Load(stage, stage.indices), Draft.over(self.kernel, stage)
            copy.reduced, copy.assignments = [], [Assignment(element, element)]
            yield Task(self._steps(copy, stores=True))

    def _copied(self, load: Load, loops: tuple[Loop, ...]) -> tuple[Nest, Load]:
        """Copies a block whose rows might evict each other from the cache. Also gives its load."""
        *outer, row = (loop.count for loop in loops)
        shape, lanes = [*outer, spaced(row, load.dtype)], self.target.lanes(load.dtype)
        buffer = self.placement.allocate(load.dtype, product(shape))
        copy = buffer.at(flatten_index([loop.index - loop.start for loop in loops], shape))
        nest = Nest(loops, (), (Assignment(copy, load),), loops[-1], lanes, lanes)
        return widened(nest, self.target), copy

    def _packing(
        self, stage: Contraction, packed: Source, outer: tuple[Loop, ...], column: Loop
    ) -> Task:
        """Pack the tile's part of a right operand that is only known at run time."""
        variables = [loop.index for loop in (*outer, column)]
        shared = {i: axis for i, axis in shared_axes(self.kernel, stage).items() if i in variables}
        copy = Assignment(Load(packed, tuple(variables)), stage.right)
        direct = transposed_packing(stage, packed, outer, column, self.placement)
        draft = Draft(variables, [], shared, [copy])
        steps = (direct,) if direct else self._steps(draft, given=outer)
        tile = register_tile(stage, self.target)
        if (rest := column.count % tile.columns) != 0:
            # Stale numbers in the padding change no result, but subnormal ones would be slow.
            lane = Loop(Index(column.index.position, tile.columns), 0, tile.columns)
            once = Loop(Index(-2, 2), 0, minimum(rest, 1))
            last = maximum(ceil_divide(column.count, tile.columns) - 1, 0) * tile.columns
            at = (*variables[:-1], column.start + last + lane.index)
            clear = Assignment(self.placement.locate(packed, at), literal(0, tile.dtype))
            steps = (
                Nest((once, *outer, lane), (), (clear,), lane, tile.lanes, tile.lanes),
                *steps,
            )
        # An operand that this kernel computes may differ from tile to tile in any way.
        is_fresh = any(load.source in self.kernel.axes for load in loads_in(stage.right))
        return Task(steps, None if is_fresh else self.tiling.key([x.axis for x in shared.values()]))

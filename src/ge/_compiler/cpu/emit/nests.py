"""Code for a loop nest: elementwise, or reducing along its vector axis, or across it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ge._base.arrays import ALIGNMENT
from ge._base.symbolic import Size, estimate, high_of, low_of, product, variables_of
from ge._base.types import FLOAT32, FLOAT64, DType, working_type
from ge._compiler.conversions import cast
from ge._compiler.cpu.builder import Module, Variable
from ge._compiler.cpu.emit.formulas import Point
from ge._compiler.cpu.emit.routines import Routine
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.schedule.steps import Assignment, Loop, Nest
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.stages import Reduction
from ge._compiler.loops.values import Guard, Value, cost_of, walk

_LONGEST_RUN = 4096  # float32 terms summed in vectors before they move to a float64 total
_SHORT_REDUCTION = 256
_STRIP = 1024
_ROWS_AT_ONCE = 8
_LARGEST_UNROLLED_COST = 64


def emit_nest(module: Module, nest: Nest) -> Routine:
    routine = Routine(module, "nest")
    emitter = _Emitter(routine, nest)
    outer = [loop for loop in nest.kept if loop != nest.vector]
    if nest.margin != 0:
        with routine.when(Point(routine).size(nest.margin) < 0):
            routine.leave()
    with Point(routine).loops(outer) as point, emitter.hoisted(point):
        if nest.vector not in nest.kept:
            (emitter.reduce_along if nest.reduced else emitter.body)(point)
        elif high_of(emitter.terms) <= _SHORT_REDUCTION and estimate(emitter.terms) <= 32:
            emitter.reduce_in_registers(point)
        else:
            emitter.reduce_in_strips(point)
    return routine


class _Emitter:
    def __init__(self, routine: Routine, nest: Nest) -> None:
        self.routine, self.nest = routine, nest
        self.reductions = [*{x.target: x for x in nest.assignments if x.combiner}.values()]
        self.terms = product(loop.count for loop in nest.reduced)

    @contextmanager
    def hoisted(self, point: Point) -> Iterator[None]:
        """Computes what does not change within the vector loop and the reduced loops."""
        nest = self.nest
        inner = [*nest.reduced, *(loop for loop in nest.kept if loop == nest.vector)]
        # A reduction over nothing must still store its identity, so nothing can be skipped.
        if nest.vector is None or not all(low_of(loop.count) > 0 for loop in nest.reduced):
            yield
            return
        with self.routine.when(point.size(nest.vector.count) > 0):
            point.hoist([x.value for x in nest.assignments], {loop.index for loop in inner})
            yield

    def body(self, point: Point, sums: list[Variable] | None = None) -> None:
        for load in self.nest.upcoming:
            for lane in range(0, point.lanes, ALIGNMENT // load.source.storage_type.itemsize):
                (point.address(load) + lane).prefetch(2)
        self._assign(point, self.nest.assignments, sums or [])

    def _assign(
        self, point: Point, assignments: Sequence[Assignment], sums: list[Variable]
    ) -> None:
        margins = {x.value.sizes if isinstance(x.value, Guard) else () for x in assignments}
        if sums and len(margins) == 1 and (margin := margins.pop()) and point.is_uniform(margin[0]):
            holds = point.size(margin[0]) >= 0
            for side, taken in enumerate((holds, ~holds)):
                with self.routine.when(taken):
                    own = [replace(x, value=x.value.operands[side]) for x in assignments]
                    self._assign(point.inside(), own, sums)
            return
        running = dict(zip((each.target for each in self.reductions), sums, strict=True))
        # Loading everything before the first store lets the loads overlap.
        values = {x: point.value(x.value) for x in assignments if not x.combiner}
        for term in (x for x in assignments if x.combiner and x.value is not _neutral(x)):
            value, old = point.value(term.value), running[term.target].value
            new = _combine(term, old, value)
            # Idle lanes along a kept axis are never stored, so they may hold anything.
            if point.mask is not None and self.nest.vector in self.nest.reduced:
                new = where(point.mask, new, old)
            running[term.target].value = new
        for assignment, value in values.items():
            point.store(assignment.target, value)

    def _sums(self, point: Point, lanes: int) -> list[Variable]:
        return [self.routine.variable(_identity(point, x).splat(lanes)) for x in self.reductions]

    def _total_type(self, assignment: Assignment, longest: int) -> DType:
        dtype = working_type(assignment.value.dtype)
        drifts = (assignment.combiner, dtype) == ("add", FLOAT32) and high_of(self.terms) > longest
        return FLOAT64 if drifts else dtype

    # The vector loop

    @contextmanager
    def _blocks(self, point: Point, loop: Loop, length: int) -> Iterator[tuple[Register, Register]]:
        """The loop's range, in pieces of up to `length`."""
        start = point.size(loop.start)
        stop = start + point.size(loop.count)
        if high_of(loop.count) <= length:
            yield start, stop
        else:
            with self.routine.loop(start, stop, length) as first:
                yield first, (first + length).minimum(stop)

    def _vectors(
        self,
        point: Point,
        loop: Loop,
        span: tuple[Register, Register],
        visit: Callable[[Point], None],
        narrow: Callable[[], None] = lambda: None,
    ) -> None:
        """Visit wide vectors, call `narrow`, and visit what is left in single vectors."""
        (start, stop), wide, lanes = span, self.nest.wide_lanes, self.nest.lanes
        if self._is_short_with_guards(loop):
            narrow()
            for offset in range(0, estimate(loop.count), lanes):
                visit(point.along(loop, start + offset, lanes, None))
            return
        middle = stop - ((stop - start) & (wide - 1))
        if high_of(loop.count) >= wide:
            with self.routine.loop(start, middle, wide) as first:
                visit(point.along(loop, first, wide, None))
        narrow()
        if not _is_multiple(loop.count, wide):
            with self.routine.loop(middle, stop, lanes) as first:
                whole = _is_multiple(loop.count, lanes)
                mask = None if whole else point.lanes_below(stop - first, lanes)
                visit(point.along(loop, first, lanes, mask))

    def _is_short_with_guards(self, loop: Loop) -> bool:
        """Whether to unroll the vector loop fully, so that LLVM can fold each vector's guards."""
        count, lanes, values = loop.count, self.nest.lanes, self.nest.formulas
        if not (isinstance(count, int) and loop.start == 0 and count % lanes == 0):
            return False
        margins = (
            value.sizes[0] for value in walk(*values, rare=False) if isinstance(value, Guard)
        )
        is_small = count // lanes * (1 + cost_of(*values)) <= _LARGEST_UNROLLED_COST
        return is_small and loop.index in variables_of(*margins)

    # Three ways to order the loops

    def reduce_along(self, point: Point) -> None:
        """Vectorise a reduction axis, and combine the lanes with a horizontal reduction."""
        nest, inner = self.nest, self.nest.vector or self.nest.reduced[-1]
        types = [self._total_type(each, _LONGEST_RUN) for each in self.reductions]
        totals = [
            self.routine.variable(cast(_identity(point, each), dtype).splat(nest.lanes))
            for each, dtype in zip(self.reductions, types, strict=True)
        ]
        with (
            point.loops([loop for loop in nest.reduced if loop != inner]) as row,
            self._blocks(row, inner, _LONGEST_RUN) as span,
        ):
            sums = self._sums(row, nest.wide_lanes)

            def narrow() -> None:
                sums[:] = [
                    self.routine.variable(running.value.folded(str(each.combiner), nest.lanes))
                    for each, running in zip(self.reductions, sums, strict=True)
                ]

            self._vectors(row.inside(), inner, span, lambda at: self.body(at, sums), narrow)
            for each, total, running, dtype in zip(
                self.reductions, totals, sums, types, strict=True
            ):
                total.value = _combine(each, total.value, cast(running.value, dtype))
        for each, total in zip(self.reductions, totals, strict=True):
            result = total.value.folded(str(each.combiner))
            point.store(each.target, cast(result, working_type(each.value.dtype)))

    def reduce_in_registers(self, point: Point) -> None:
        """Vectorise a kept axis, with accumulators in registers. Also for elementwise nests."""

        def visit(at: Point) -> None:
            sums = self._sums(at, at.lanes)
            with at.loops(self.nest.reduced) as term:
                self.body(term, sums)
            for each, running in zip(self.reductions, sums, strict=True):
                at.store(each.target, running.value)

        loop = self.nest.vector
        assert loop
        start = point.size(loop.start)
        self._vectors(point, loop, (start, start + point.size(loop.count)), visit)

    def reduce_in_strips(self, point: Point) -> None:
        """Vectorise a kept axis, with a strip of accumulators on the stack as rows stream past."""
        loop, routine, (*outer, last) = self.nest.vector, self.routine, self.nest.reduced
        assert loop
        types = [self._total_type(each, _SHORT_REDUCTION) for each in self.reductions]
        strips = [routine.array(dtype, _STRIP) for dtype in types]

        def clear(position: Register) -> None:
            for each, strip in zip(self.reductions, strips, strict=True):
                identity = cast(_identity(point.inside(), each), strip.dtype)
                (strip + position).store(identity.splat(self.nest.lanes))

        def add(at: Point, rows: tuple[Register, Register], start: Register) -> None:
            sums, position = self._sums(at, at.lanes), at.size(loop.index) - start
            with routine.loop(*rows) as row:
                self.body(at.inside({last.index: row}), sums)
            for each, running, strip in zip(self.reductions, sums, strips, strict=True):
                total = (strip + position).load(at.lanes)
                (strip + position).store(_combine(each, total, cast(running.value, strip.dtype)))

        def finish(at: Point, start: Register) -> None:
            for each, strip in zip(self.reductions, strips, strict=True):
                total = (strip + (at.size(loop.index) - start)).load(at.lanes)
                at.store(each.target, cast(total, working_type(each.value.dtype)))

        with self._blocks(point, loop, _STRIP) as span:
            with routine.loop(0, span[1] - span[0], self.nest.lanes) as position:
                clear(position)
            with point.inside().loops(outer) as row, self._blocks(row, last, _ROWS_AT_ONCE) as rows:
                self._vectors(row, loop, span, lambda at: add(at, rows, span[0]))
            self._vectors(point, loop, span, lambda at: finish(at, span[0]))


def _neutral(assignment: Assignment) -> Value:
    return Reduction(str(assignment.combiner), ()).identity(assignment.value.dtype)


def _identity(point: Point, assignment: Assignment) -> Register:
    return point.value(_neutral(assignment))


def _combine(assignment: Assignment, total: Register, term: Register) -> Register:
    return Register.apply(str(assignment.combiner), term, total)


def _is_multiple(size: Size, factor: int) -> bool:
    return size % factor == 0

"""Code for the formulas of the loop IR, at one element or at one vector of them."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy

from ge._base.symbolic import Atom, Size, Variable
from ge._base.types import FLOAT32, INT32, INT64, DType, working_type
from ge._compiler.conversions import cast
from ge._compiler.cpu import builder
from ge._compiler.cpu.emit.routines import CONTEXT, Routine, fail
from ge._compiler.cpu.emit.sizes import Sizes
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.schedule.steps import Loop, lane_stride
from ge._compiler.cpu.schedule.vectors import is_adjacent, is_interleaved, nearby_lanes
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.functions import DETOURS, EXPANSIONS, Formula, Placeholder, expansion
from ge._compiler.loops.procedures import Cell
from ge._compiler.loops.values import Apply, Fallback, Guard, Literal, Load, Lookup, Value
from ge._runtime.context import Failure
from ge.error import InputError

_LARGEST_QUICK_DIVISOR = 2**16


class Point:
    """A position in a loop nest: the values of its indices, and the mask of active lanes.

    At least one lane is always active, so a value that is uniform across lanes can be loaded
    without a mask.
    """

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.vector: Loop | None = None
        self.lanes = 1
        self.mask: Register | None = None
        self._bind(ChainMap(), ChainMap(), ChainMap())

    def _bind(
        self,
        first: ChainMap[Size, Register],
        every: ChainMap[Size, Register],
        values: ChainMap[Value, Register],
    ) -> None:
        self._first, self._every, self._values = first, every, values
        self.size = Sizes(self.routine, self._variable, first)  # at the first lane
        self._in_lanes = Sizes(self.routine, self._lane_variable, every)

    def inside(self, indices: Mapping[Variable, Register] | None = None) -> Point:
        """A point in a nested block, whose values are not reused by the code after that block."""
        inner = copy(self)
        first = self._first.new_child(dict((indices or {}).items()))
        inner._bind(first, self._every.new_child(), self._values.new_child())
        return inner

    def along(self, loop: Loop, first: Register, lanes: int, mask: Register | None) -> Point:
        inner = self.inside({loop.index: first})
        inner.vector, inner.lanes, inner.mask = loop if lanes > 1 else None, lanes, mask
        return inner

    @contextmanager
    def loops(self, loops: Sequence[Loop]) -> Iterator[Point]:
        if not loops:
            yield self
            return
        loop, start = loops[0], self.size(loops[0].start)
        with self.routine.loop(start, stop := start + self.size(loop.count), loop.step) as index:
            if loop.count % loop.step != 0:
                index = index.minimum(stop - loop.step)
            with self.inside({loop.index: index}).loops(loops[1:]) as point:
                yield point

    # Indices

    def _variable(self, variable: Atom) -> Register:
        if isinstance(variable, Lookup):
            return self._lookup(variable)
        return self.routine.number(variable)

    def _lane_variable(self, variable: Atom) -> Register:
        if self.vector and variable is self.vector.index:
            return self.size(variable) + self.routine.vector(range(self.lanes), INT64)
        return self.size(variable)

    def _stride(self, size: Size) -> Size | None:
        if self.vector is None:
            return 0
        return lane_stride(size, self.vector.index, self.vector.start, self.lanes)

    def _size_in_lanes(self, size: Size) -> Register:
        return self.size(size) if self._stride(size) == 0 else self._in_lanes(size)

    def lanes_below(self, count: Register, lanes: int) -> Register:
        bounded = cast(count.maximum(0).minimum(lanes), INT32)
        return self.routine.vector(range(lanes), INT32) < bounded

    def _lookup(self, lookup: Lookup) -> Register:
        given, extent = self.value(lookup.value), self.size(lookup.extent)
        index = cast(given, INT64)
        wraps = lookup.wraps and given.dtype.kind == "i"
        wrapped = where(index < 0, index + extent, index) if wraps else index
        stray = (wrapped < 0) | (wrapped >= extent)
        stray = stray & self.mask if self.mask is not None and stray.lanes > 1 else stray
        with self.routine.when(stray.any(), likely=False):
            culprit = where(stray, index, -(2**63)).folded("maximum")
            fail(self.routine.buffer(CONTEXT), Failure(InputError, lookup.culprit), culprit, extent)
        return wrapped

    # Memory

    def address(self, load: Load) -> Pointer:
        """The address that the first lane accesses."""
        return self.routine.buffer(load.source) + self.size(load.sizes[0])

    def _addresses(self, load: Load) -> Pointer:
        offsets = self._in_lanes(load.sizes[0]).splat(self.lanes)
        return self.routine.buffer(load.source) + offsets

    def _load(self, load: Load) -> Register:
        if isinstance(load.source, Cell):
            return self.routine.cell(load.source).value
        stride = self._stride(load.sizes[0])
        if self.vector and (offsets := nearby_lanes(load, load.sizes[0], self.vector, self.lanes)):
            return self.address(load).load_at(offsets, self.mask)
        if stride is None or not is_adjacent(stride):
            return self._addresses(load).load(self.lanes, self.mask)
        address = self.address(load)
        if isinstance(stride, int):
            return address.load(self.lanes, self.mask) if stride else address.load()
        # Whether this operand is broadcast is known only at run time.
        result = self._variable_for(load)
        with self.routine.when(moves := self.size(stride).equal(1)):
            result.value = address.load(self.lanes, self.mask)
        with self.routine.when(~moves):
            result.value = address.load()
        return result.value

    def store(self, target: Load, value: Register) -> None:
        stride, value = self._stride(target.sizes[0]), value.splat(self.lanes)
        if isinstance(stride, int) and is_interleaved(stride, target):
            self.address(target).store_every(stride, value, self.mask)
        elif self.lanes == 1 or stride == 1:
            self.address(target).store(value, self.mask)
        else:
            self._addresses(target).store(value, self.mask)

    # Values

    def value(self, root: Value) -> Register:
        """Emit a formula. The result is a scalar if it is uniform across lanes."""
        pending = [root]
        while pending:
            value = pending[-1]
            operands = value.operands if isinstance(value, Apply) else ()
            if missing := [each for each in operands if each not in self._values]:
                pending += reversed(missing)
            elif pending.pop() not in self._values:
                self._values[value] = self._compute(value)
        return self._values[root]

    def hoist(self, roots: Sequence[Value], varying: Collection[Variable]) -> None:
        """Emit here the parts of formulas that loops over `varying` would compute again and again.

        Those loops must run at least once, or a load might be out of range.
        """
        pending, seen = list(roots), set(roots)
        for value in pending:
            if value.variables.isdisjoint(varying):
                self.value(value)
            elif isinstance(value, Apply):
                pending += (fresh := [x for x in dict.fromkeys(value.operands) if x not in seen])
                seen.update(fresh)

    def _compute(self, value: Value) -> Register:
        if isinstance(value, Literal):
            return self.routine.constant(value.number, working_type(value.dtype))
        if isinstance(value, Apply):
            return self._apply(value, [self._values[operand] for operand in value.operands])
        if isinstance(value, Load):
            return self._load(value)
        if isinstance(value, Guard):
            return self._guard(value)
        if isinstance(value, Fallback):
            return self._fallback(value)
        return cast(self._size_in_lanes(value.sizes[0]), value.dtype)

    def _apply(self, value: Apply, operands: list[Register]) -> Register:
        name, first = value.primitive, operands[0]
        if name == "cast":
            return cast(first, value.dtype)
        if name == "bitcast":
            return first.bitcast(value.dtype)
        if name == "after":
            return first
        target = self.routine.module.target
        if name == "divide" and target.fuses_multiply_add and (parts := _reciprocal(value)):
            high, low = (self.routine.constant(x, first.dtype).splat(first.lanes) for x in parts)
            return first.intrinsic("fma", high, first * low)
        has_instruction = name == "scale" and target.scales_by_exponent
        if name not in EXPANSIONS or (has_instruction and first.lanes >= target.lanes(first.dtype)):
            return Register.apply(name, *operands)
        usual = _expanded(self.routine, EXPANSIONS[name], operands)
        has_detour = name in DETOURS and first.dtype.kind == "f"
        return self._with_detour(name, operands, usual) if has_detour else usual

    def _with_detour(self, name: str, operands: list[Register], usual: Register) -> Register:
        routine, dtype, lanes = self.routine, usual.dtype, usual.lanes
        needed = _expanded(routine, DETOURS[name].is_needed, operands)
        result = routine.variable(usual)
        with routine.when(needed.any(), likely=False):
            arrays = [routine.array(dtype, lanes) for _ in operands]
            for array, operand in zip(arrays, operands, strict=True):
                array.store(operand.splat(lanes))
            routine.call(routine.module.once(_detour, name, dtype, len(arrays)), *arrays, lanes)
            result.value = where(needed, arrays[0].load(lanes), usual)
        return result.value

    def _variable_for(self, value: Value) -> builder.Variable:
        varies = self.vector is not None and self.vector.index in value.variables
        zero = self.routine.constant(0, working_type(value.dtype))
        return self.routine.variable(zero.splat(self.lanes if varies else 1))

    def _guard(self, value: Guard) -> Register:
        holds, (then, otherwise) = self._is_nonnegative(value.sizes[0]), value.operands
        # Merge nested guards, such as those of an image's four padded edges, into one test.
        while isinstance(then, Guard) and then.operands[1] is otherwise and not then.lookups:
            holds, then = holds & self._is_nonnegative(then.sizes[0]), then.operands[0]
        result = self._variable_for(value)
        sides = [(holds, then), (~holds, otherwise)]
        sides.sort(key=lambda pair: not isinstance(pair[1], Literal))
        for position, (taken, side) in enumerate(sides):
            if position == 0 and isinstance(side, Literal):
                result.value = self.value(side)
                continue
            branch = self.inside()
            if taken.lanes > 1:
                taken = branch.mask = taken if self.mask is None else taken & self.mask
            with self.routine.when(taken.any()):
                chosen = branch.value(side)
                result.value = where(taken, chosen, result.value) if taken.lanes > 1 else chosen
        return result.value

    def _fallback(self, value: Fallback) -> Register:
        routine, (usual, term) = self.routine, value.operands
        result = self._variable_for(value)
        result.value = self.value(usual)
        is_bad = ~(abs(result.value) < math.inf)
        is_bad = is_bad & self.mask if self.mask is not None and is_bad.lanes > 1 else is_bad
        with routine.when(is_bad.any(), likely=False):
            total = self._variable_for(value)
            with ExitStack() as loops:
                point = self
                for counter in value.counters:
                    step = routine.variable(routine.constant(0))
                    leave_if = loops.enter_context(routine.forever())
                    # A sum that is NaN stays NaN, so stop early: an all-NaN tensor is then fast.
                    is_open = is_bad & total.value.equal(total.value)
                    leave_if(
                        ((number := step.value) >= point.inside().size(counter.extent))
                        | ~is_open.any()
                    )
                    point, step.value = point.inside({counter: number}), number + 1
                total.value += point.value(term)
            result.value = where(is_bad, total.value, result.value)
        return result.value

    def is_uniform(self, size: Size) -> bool:
        return self._stride(size) == 0

    def _is_nonnegative(self, margin: Size) -> Register:
        stride = self._stride(margin)
        # A boundary that falls between two vectors needs no mask.
        if stride == 0 or self._stride(margin // self.lanes) == 0:
            return self.size(margin) >= 0
        if stride == 1:
            return ~self.lanes_below(-self.size(margin), self.lanes)
        if stride == -1:
            return self.lanes_below(self.size(margin) + 1, self.lanes)
        return self._in_lanes(margin) >= 0


def _reciprocal(division: Apply) -> tuple[float, float] | None:
    """Two float32 numbers whose sum is 1 over the divisor, if multiplying by them rounds right.

    A quotient by a small whole number lies far from halfway between two floats, so 47 bits of the
    reciprocal are enough. Both parts have one sign, so that infinity and -0 pass through.
    """
    divisor = division.operands[1]
    if not isinstance(divisor, Literal) or working_type(division.dtype) != FLOAT32:
        return None
    if not (divisor.number.is_integer() and 2 < divisor.number < _LARGEST_QUICK_DIVISOR):
        return None
    fraction, exponent = math.frexp(1 / divisor.number)
    high = math.ldexp(math.floor(fraction * 2**24), exponent - 24)
    return (high, low) if (low := 1 / divisor.number - high) else None


def _expanded(routine: Routine, formula: Formula, operands: Sequence[Register]) -> Register:
    point, dtype = Point(routine), operands[0].dtype
    point._values.update({Placeholder(n, dtype): x for n, x in enumerate(operands)})
    return point.value(expansion(formula, dtype, len(operands)))


def _detour(module: builder.Module, name: str, dtype: DType, count: int) -> Routine:
    """A primitive's slow path, lane by lane. The results overwrite the first operand."""
    routine = Routine(module, f"long_{name}", builder.Linkage.COMMON)
    arrays = [routine.pointer_parameter(dtype) for _ in range(count)]
    with routine.loop(0, routine.parameter()) as lane:
        arrays[0][lane] = _expanded(routine, DETOURS[name].formula, [x[lane] for x in arrays])
    return routine

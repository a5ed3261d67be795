"""An output that becomes an input of the next run is written in that input's own memory, if it is
that input on one region and new values on the rest. Then only the rest is computed.

A scatter has that form, and so has anything that starts with the input along one axis, such as a
concatenation. That input gets a capacity, which sets its strides, apart from its length.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple, cast

from ge._base.symbolic import (
    Index,
    Shape,
    Size,
    Symbol,
    maximum,
    minimum,
    nonnegative,
    product,
    unflatten_index,
    variables_of,
)
from ge._base.types import BOOL
from ge._compiler.loops.calls import Result
from ge._compiler.loops.kernels import Plan, needed_stages
from ge._compiler.loops.patches import Patch, overwritten
from ge._compiler.loops.program import Origin, Program, require_equal
from ge._compiler.loops.requirements import Requirement
from ge._compiler.loops.stages import Input, Stage, binding, indices_over
from ge._compiler.loops.tensor import Tensor, compute
from ge._compiler.loops.values import Guard, Load, Source, Value, literal, rewrite, size_value
from ge._compiler.options import Options
from ge._runtime.signature import CAPACITY, Growth
from ge.error import CapacityError

_LONGEST_VIEW_CHAIN = 8
_NO_ROOM = "the state needs room for {} along the axis that grows"


class _Append(NamedTuple):
    """A stage that is `held` before `start` along `axis`. `side` of its guard is the rest."""

    held: Input
    axis: int
    start: Size
    side: int


def write_in_place(plan: Plan, options: Options) -> Plan:
    readers: dict[Source, list[Stage]] = defaultdict(list)
    for stage in plan.stages if plan.carried else ():
        for source in dict.fromkeys(load.source for load in stage.loads):
            readers[source].append(stage)
    found: dict[Stage, tuple[int, _Append | None]] = {}
    for output, position in plan.carried.items():
        last, held = _behind_copies(plan.outputs[output]), plan.inputs[position]
        if not isinstance(last, Stage) or last in found or not isinstance(held, Input):
            continue
        if isinstance(last, Result) and isinstance(last.call.callee, Patch):
            if last.call.arguments[2] is held and _only_serves(held, last.call, readers, plan):
                found[last] = output, None
        elif plan.may_grow and (append := _as_append(last, held)):
            is_safe = nonnegative(append.start - held.shape[append.axis])
            if is_safe or _only_serves(held, last, readers, plan):
                found[last] = output, append
    return _Rewriter(plan, found).rewritten() if found else plan


def _behind_copies(source: Source) -> Source:
    while type(source) is Stage and not source.reduction and isinstance(load := source.body, Load):
        if (load.sizes, load.source.shape) != (source.indices, source.shape):
            break
        source = load.source
    return source


def _only_serves(
    held: Input, writer: Stage, readers: dict[Source, list[Stage]], plan: Plan
) -> bool:
    """Whether all that reads the input is for the writer, and so is done before it overwrites."""
    pending: list[Source] = [held]
    seen, roots = set(pending), plan.roots
    for source in pending:
        fresh = [x for x in readers[source] if x is not writer and x not in seen]
        if any(x in roots or x.serial > writer.serial for x in fresh):
            return False
        seen.update(fresh)
        pending += fresh
    return True


def _as_append(stage: Stage, held: Input) -> _Append | None:
    if type(stage) is not Stage or stage.reduction or not isinstance(stage.body, Guard):
        return None
    margin = stage.body.sizes[0]
    indices = [x for x in variables_of(margin) if isinstance(x, Index)]
    if len(indices) != 1 or len(held.shape) != len(stage.shape) or held.dtype != stage.dtype:
        return None
    (index,) = indices
    length = held.shape[index.position]
    if not isinstance(length, Symbol) or held.shape.count(length) > 1:
        return None
    for side, start in enumerate((index - margin, margin + index + 1)):
        earlier = _through_views(stage.body.operands[1 - side])
        if index not in variables_of(start) and earlier is Load(held, stage.indices):
            return _Append(held, index.position, start, side)
    return None


def _through_views(value: Value) -> Value:
    for _ in range(_LONGEST_VIEW_CHAIN):
        if not (isinstance(value, Load) and type(view := value.source) is Stage) or view.reduction:
            break
        value = view.at(value.sizes)
    return value


class _Rewriter:
    def __init__(self, plan: Plan, found: dict[Stage, tuple[int, _Append | None]]) -> None:
        self.plan, self.found, self.program = plan, found, Program()
        self.successors: dict[Source, Source] = {}
        self.written: dict[int, Source] = {}  # by output
        self.buffers: dict[Source, Input] = {}
        self.open_sizes = dict(plan.open_sizes)
        self.growths: dict[int, tuple[int, str, Size]] = {}  # by output

    def read(self, source: Source, indices: Shape) -> Value:
        return self.successors.get(source, source)[indices]

    def rewritten(self) -> Plan:
        for stage, (_, append) in self.found.items():
            if append:
                self._give_room(stage, append)
        for stage in self.plan.stages:
            self.successors[stage] = successor = stage.rewritten(self.read)
            if stage in self.found:
                with self.program.lowering(Origin(stage.nodes[-1], stage.nodes[-1])):
                    self.successors[stage] = self._written(successor, *self.found[stage])
        return self._with_new_ends()

    def _give_room(self, stage: Stage, append: _Append) -> None:
        """The input's other sizes become numbers where the output's are."""
        held, shape = append.held, []
        with self.program.lowering(Origin(held.name, f'the state "{held.name}"')):
            for axis, (old, new) in enumerate(zip(held.shape, stage.shape, strict=True)):
                problem = f"axis {axis} has size {{}}, but would get size {{}}"
                shape.append(
                    Symbol(CAPACITY) if axis == append.axis else require_equal(old, new, problem)
                )
                if isinstance(old, Symbol) and shape[-1] is not old:
                    self.open_sizes[old] = None if axis == append.axis else shape[-1]
            self.buffers[held] = buffer = Input(held.name, tuple(shape), held.dtype)
            self.successors[held] = Stage(held.shape, buffer[indices_over(held.shape)])

    def _written(self, stage: Stage, output: int, append: _Append | None) -> Source:
        if append is None:
            assert isinstance(stage, Result)
            patch = cast(Patch, stage.call.callee)
            places, rows, held = map(Tensor, stage.call.arguments[:3])
            self.written[output] = overwritten(
                held, places, rows, patch.combiner, rows.shape[1]
            ).source
            return self.written[output]
        held_input, axis, start, side = append
        buffer, length = Tensor(self.buffers[held_input]), stage.shape[axis]
        margin = buffer.shape[axis] - length
        self.program.requirements[margin] = Requirement(margin, _NO_ROOM, (length,), CapacityError)
        outer, count, inner = (
            buffer.shape[:axis],
            maximum(length - start, 0),
            buffer.shape[axis + 1 :],
        )

        def added(row: Size, time: Size, rest: Size) -> Value:
            moved = (*unflatten_index(row, outer), time + start, *unflatten_index(rest, inner))
            return rewrite(stage.body.operands[side], binding(stage.indices, moved))

        rows = compute([product(outer), count, product(inner)], added)
        places = compute(
            rows.shape[:1], lambda n: size_value((n * buffer.shape[axis] + start) * product(inner))
        )
        at_risk = maximum(minimum(held_input.shape[axis], length) - start, 0) * product(inner)
        self.written[output] = result = overwritten(buffer, places, rows, "none", at_risk).source
        self.growths[output] = axis, str(held_input.shape[axis]), length
        return Stage(stage.shape, result[stage.indices]).named(stage.nodes)

    def _with_new_ends(self) -> Plan:
        """What grows comes last among the inputs and the outputs, in one order."""
        plan, outputs, names, in_place = self.plan, list[Source](), list[str](), dict[int, int]()
        grown = [plan.inputs[plan.carried[output]] for output in self.growths]
        inputs = [x for x in plan.inputs if x not in self.buffers]
        for position, (old, name) in enumerate(zip(plan.outputs, plan.output_names, strict=True)):
            if position not in self.growths:
                new = self.successors[old]
                if position in self.written:
                    in_place[len(outputs)] = inputs.index(plan.inputs[plan.carried[position]])
                    new = self.written[position]
                elif new in self.written.values():
                    new = Stage.copy_of(new)
                outputs.append(new)
                names.append(name)
        lengths = list(dict.fromkeys(length for _, _, length in self.growths.values()))
        growths = [
            Growth(axis, name, len(outputs) + lengths.index(new))
            for axis, name, new in self.growths.values()
        ]
        outputs += [Stage((length, 0), literal(False, BOOL)) for length in lengths]
        names += [f"\0length {number}" for number in range(len(lengths))]
        outputs += [self.written[output] for output in self.growths]
        names += [plan.output_names[output] for output in self.growths]
        ends = [x for x in outputs if isinstance(x, Stage)]
        measured = {x: cast(Stage, self.successors[old]) for x, old in plan.measured.items()}
        return replace(
            plan,
            inputs=[*inputs, *(self.buffers[held] for held in grown)],
            stages=needed_stages([*ends, *measured.values()]),
            outputs=ends,
            measured=measured,
            requirements=[*plan.requirements, *self.program.requirements.values()],
            open_sizes=self.open_sizes,
            output_names=names,
            in_place=in_place,
            growths=growths,
        )

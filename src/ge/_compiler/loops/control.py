"""Branches and loops over whole tensors, for operator definitions.

A body is a Python function. It is lowered into a program of its own, and whatever it reads from
outside becomes an argument of the call. Variables that it assigns are carried like its results.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ge._base.limits import DEEPEST_LOOPS
from ge._base.symbolic import (
    Shape,
    Size,
    Variable,
    is_negative,
    maximum,
    minimum,
    replace,
    variables_of,
)
from ge._base.types import INT64, working_type
from ge._compiler.loops.calls import Callee, Form, Parameter
from ge._compiler.loops.decisions import DecidedInBranch, as_choice, decide
from ge._compiler.loops.kernels import Plan
from ge._compiler.loops.program import Origin, Program, current_program
from ge._compiler.loops.requirements import Requirement, escaped
from ge._compiler.loops.roots import plan_from_roots
from ge._compiler.loops.stages import Constant, Measured, Stage
from ge._compiler.loops.tensor import NotConstantError, Tensor, inputs_behind
from ge._compiler.loops.values import Source, as_size
from ge.error import DataTypeError, GraphError, RankError, ShapeError, UnsupportedError

Body: TypeAlias = Callable[..., Sequence[Tensor]]


@dataclass(frozen=True, eq=False)
class ControlFlow(Callee):
    blocks: Sequence[Plan]  # the programs that it runs


@dataclass(frozen=True, eq=False)
class Branch(ControlFlow):
    """Runs the block that its first argument, an int64, names; any other number means the last."""


@dataclass(frozen=True, eq=False)
class Repeat(ControlFlow):
    """Runs its block `count` times or, if `conditional`, until the first carried value is false.

    The leading parameters, outputs and results are the `carried` values. The block's other outputs
    are stacked along a new first axis, and have the `empty_shapes` if there is no trip.
    """

    counter: Measured
    count: Size | None
    conditional: bool
    carried: int
    empty_shapes: Sequence[Shape]
    origin: Origin


def branch(selector: Tensor, bodies: Sequence[Body], ragged: Container[int] = ()) -> list[Tensor]:
    """The results of `bodies[selector]`, or of the last body if there is no such one.

    The results at the positions `ragged` hold a sequence's items, and may differ in rank.
    """
    program, selector = current_program(), selector.scalar().astype(INT64)
    if isinstance(known := as_size(selector[()]), int):
        return list(bodies[known if 0 <= known < len(bodies) else -1]())
    try:
        return _branch_at_run_time(program, selector, bodies, ragged)
    except DecidedInBranch as problem:
        number, last = as_choice(selector), len(bodies) - 1
        try:
            taken = decide(minimum(maximum(number, last * is_negative(number)), last), str(problem))
        except NotConstantError as error:
            error.inputs = inputs_behind(selector.source)
            raise
    return list(bodies[taken]())


def _branch_at_run_time(
    program: Program, selector: Tensor, bodies: Sequence[Body], ragged: Container[int]
) -> list[Tensor]:
    blocks = [_lower_branch(program, body) for body in bodies]
    if not (sound := [block for block in blocks if isinstance(block, Program)]):
        raise next(block for block in blocks if isinstance(block, ShapeError))
    if len(counts := {len(block.outputs) for block in sound}) > 1:
        raise GraphError(f"its branches give {min(counts)} and {max(counts)} results")
    for position in (n for n in range(min(counts)) if n in ragged):
        rank = max(len(block.outputs[position].shape) for block in sound)
        for block in sound:
            with block.lowering(program.origin):
                block.outputs[position] = with_rank(Tensor(block.outputs[position]), rank).source
    assigned = _assigned(program, sound)
    for block in sound:
        block.outputs += [_variable(block, name) for name in assigned]
    defined: list[Measured] = []
    local = {symbol for block in sound for symbol in block.measured}
    forms = [
        _common_form(choices, local, defined)
        for choices in zip(*(block.outputs for block in sound), strict=True)
    ]
    plans = [plan_from_roots(x) if isinstance(x, Program) else _failing(x) for x in blocks]
    plans, captured = _closed(plans, ())
    parameters = [Parameter.like(selector.source), *captured.values()]
    _keep_effects(program, sound, defined)
    callee = Branch("branch", parameters, forms, plans)
    results = program.call(callee, [selector.source, *captured], defined)
    program.variables.update(zip(assigned, results[min(counts) :], strict=True))
    return [Tensor(result) for result in results[: min(counts)]]


def with_rank(rows: Tensor, rank: int) -> Tensor:
    """The rows of a sequence, with axes of size 1 in front of each until they have this rank."""
    return rows.unsqueeze(range(1, 1 + rank - rows.rank))


def _lower_branch(program: Program, body: Body) -> Program | ShapeError:
    """Lower a branch. A shape error is returned: it counts only if the branch is taken."""
    block = program.nested()
    try:
        with block.lowering(program.origin):
            block.outputs = [tensor.source for tensor in body()]
    except ShapeError as error:
        return error
    return block


def _failing(error: ShapeError) -> Plan:
    kind = RankError if current_program().decisions.has_guessed else ShapeError
    return Plan((), (), (), {}, [Requirement(-1, escaped(str(error)), (), kind)])


def _common_form(choices: Sequence[Source], local: set[Measured], defined: list[Measured]) -> Form:
    described = " or ".join(dict.fromkeys(str(Tensor(choice)) for choice in choices))
    if len({choice.dtype for choice in choices}) > 1:
        raise DataTypeError(f"a result is {described}, depending on the branch")
    if len({len(choice.shape) for choice in choices}) > 1:
        raise DecidedInBranch(f"a result is {described}, so the branch must be known to compile")
    shape = [
        sizes[0] if len(set(sizes)) == 1 and not variables_of(*sizes) & local else _fresh(defined)
        for sizes in zip(*(choice.shape for choice in choices), strict=True)
    ]
    return Form(tuple(shape), choices[0].dtype)


def repeat(
    count: Size | None,
    initial: Sequence[Tensor],
    body: Body,
    conditional: bool = False,
    ragged: Iterable[int] = (),
) -> list[Tensor]:
    """The last state of a loop, then its further results stacked along a new first axis.

    `body(counter, *state)` gives the next state and then those further results. The loop makes at
    most `count` trips. If it is `conditional`, it ends once the first of the state is false. The
    state at the positions `ragged` holds a sequence's items, and may grow in rank.
    """
    program = current_program()
    if program.loop_depth >= DEEPEST_LOOPS:
        raise UnsupportedError(f"loops are nested more than {DEEPEST_LOOPS} deep")
    loop = _Loop(program, initial, conditional, [n for n in ragged if 0 <= n < len(initial)])
    while not loop.settles(body):
        pass
    return loop.finish(count)


class _Loop:
    """Lowers a loop to a fixed point, assuming that each value is loop-invariant until it is not.

    So a weight that is passed along stays a constant, and a size that stays the same stays known.
    """

    def __init__(
        self, program: Program, initial: Sequence[Tensor], conditional: bool, ragged: Sequence[int]
    ) -> None:
        self.program, self.initial, self.conditional = program, list(initial), conditional
        self.ragged = ragged
        self.counter = Measured.fresh(f"{program.origin.name}.trip")
        self.defined: list[Measured] = []
        self.carried: dict[int | str, Parameter] = {}  # by position, or by a variable's name
        if conditional:
            self.carried[0] = Parameter.like(initial[0].source)

    def settles(self, body: Body) -> bool:
        """Lower the body once. True if its results fit what was assumed of the loop's state."""
        self.block = block = self.program.nested()
        block.loop_depth += 1
        block.variables |= {key: x for key, x in self.carried.items() if isinstance(key, str)}
        state = [
            Tensor(self.carried[n]) if n in self.carried else tensor
            for n, tensor in enumerate(self.initial)
        ]
        with block.lowering(self.program.origin):
            results = list(body(self.counter, *state))
        if len(results) < len(state):
            raise GraphError(f"its body takes {len(state)} values but gives {len(results)}")
        if grown := [n for n in self.ragged if results[n].rank > state[n].rank]:
            for n in grown:
                self.initial[n] = with_rank(self.initial[n], results[n].rank)
                self.carried.pop(n, None)
            return False
        with block.lowering(self.program.origin):
            for n in self.ragged:
                results[n] = with_rank(results[n], state[n].rank)
        self.stacked = [tensor.source for tensor in results[len(state) :]]
        self.following: dict[int | str, Source] = {
            n: new.source
            for n, (old, new) in enumerate(zip(state, results, strict=False))
            if n in self.carried
            or not (old.variable == new.variable if old.variable else old.source is new.source)
        }
        self.following |= {name: block.variables[name] for name in _assigned(self.program, [block])}
        return not sum(self._widens(key, source) for key, source in self.following.items())

    def _first(self, key: int | str) -> Source:
        return _variable(self.program, key) if isinstance(key, str) else self.initial[key].source

    def _widens(self, key: int | str, following: Source) -> bool:
        old = self.carried.get(key) or self._first(key)
        if old.dtype != following.dtype or len(old.shape) != len(following.shape):
            error = ShapeError if old.dtype == following.dtype else DataTypeError
            raise error(f"loop value {key} changes from {Tensor(old)} to {Tensor(following)}")
        shape = tuple(
            size if size == new or size in self.defined else _fresh(self.defined)
            for size, new in zip(old.shape, following.shape, strict=True)
        )
        if key in self.carried and shape == old.shape:
            return False
        self.carried[key] = Parameter(shape, old.dtype, working_type(old.dtype))
        return True

    def finish(self, count: Size | None) -> list[Tensor]:
        program, block, keys = self.program, self.block, list(self.carried)
        count = None if count is None else maximum(count, 0)
        local: set[Variable] = {self.counter, *self.defined, *block.measured}
        trips = _fresh(self.defined) if count is None or self.conditional else count
        forms = [Form(x.shape, x.dtype) for x in self.carried.values()]
        for item in self.stacked:
            sizes = (_fresh(self.defined) if variables_of(n) & local else n for n in item.shape)
            forms.append(Form((trips, *sizes), item.dtype))
        block.outputs = [self.following.get(key) or block.variables[str(key)] for key in keys]
        block.outputs += self.stacked
        plans, captured = _closed([plan_from_roots(block)], self.carried.values())
        parameters = [*self.carried.values(), *captured.values()]
        callee = Repeat(
            "loop", parameters, forms, plans,
            self.counter, count, self.conditional, len(keys),
            [self._empty_shape(item) for item in self.stacked], program.origin,
        )  # fmt: skip
        _keep_effects(program, [block], self.defined)
        arguments = [*(Stage.copy_of(self._first(key)) for key in keys), *captured]
        results = program.call(callee, arguments, self.defined)
        last = dict(zip(keys, results, strict=False))
        program.variables |= {key: x for key, x in last.items() if isinstance(key, str)}
        state = [Tensor(last[n]) if n in last else x for n, x in enumerate(self.initial)]
        return state + [Tensor(result) for result in results[len(keys) :]]

    def _empty_shape(self, item: Source) -> Shape:
        """A stacked result's shape after zero iterations: a first item's sizes, or 0 if unknown."""
        first: dict[Variable, Size] = {self.counter: 0}
        for key, parameter in self.carried.items():
            pairs = zip(parameter.shape, self._first(key).shape, strict=True)
            first |= {x: n for x, n in pairs if isinstance(x, Measured) and x in self.defined}
        unknown = set(self.block.measured)
        return 0, *(0 if variables_of(n) & unknown else replace(n, first) for n in item.shape)


def _fresh(defined: list[Measured]) -> Measured:
    defined.append(Measured.fresh(f"{current_program().origin.name}[{len(defined)}]"))
    return defined[-1]


def _keep_effects(program: Program, blocks: Iterable[Program], defined: list[Measured]) -> None:
    """Keep blocks with side effects alive through a dummy size: whatever defines one is a root."""
    if any(block.must_run for block in blocks):
        program.must_run = True
        _fresh(defined)


def _assigned(program: Program, blocks: Iterable[Program]) -> list[str]:
    changes = (item for block in blocks for item in block.variables.items())
    return list({name: None for name, x in changes if x is not program.variables.get(name)})


def _variable(program: Program, name: str) -> Source:
    if name not in program.variables:
        raise GraphError(f'variable "{name}" needs a value before control flow may assign to it')
    return program.variables[name]


def _closed(
    plans: Sequence[Plan], own: Iterable[Parameter]
) -> tuple[list[Plan], dict[Source, Parameter]]:
    """Closure conversion: the plans with a parameter for each source that they capture."""
    inside = {*own, *(stage for plan in plans for stage in plan.stages)}
    read = (load.source for plan in plans for stage in plan.stages for load in stage.loads)
    outside = dict.fromkeys(x for x in read if x not in inside and not isinstance(x, Constant))
    captured = {source: Parameter.like(source) for source in outside}
    return [plan.reading(captured) for plan in plans], captured

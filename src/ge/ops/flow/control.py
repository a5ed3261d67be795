"""Operators that pass tensors on, order other nodes or run subgraphs."""

from functools import partial

import numpy as np

from ge._base.symbolic import Size
from ge._base.types import BOOL, INT64
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.control import branch, repeat
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, constant, full
from ge._compiler.loops.values import size_value
from ge.error import GraphError
from ge.ops.core.definition import Ints, Same, Subgraph, operator


@operator()
def Identity(x: Same) -> Same:
    """`x` itself."""
    return x


@operator(outputs="*y")
def IdentityN(x: list[Tensor]) -> list[Tensor]:
    """Each tensor of `x` itself."""
    return x


@operator()
def TensorMove(x: Same) -> Same:
    """A copy of `x`."""
    return x


@operator()
def StopGradient(x: Same) -> Same:
    """`x` itself. It matters only when differentiating."""
    return x


@operator(outputs="")
def NoOp() -> None:
    """Does nothing. Control edges can meet at it."""


@operator(outputs="*output")
def PartitionedCall(
    args: list[Tensor],
    f: Subgraph,
    *,
    config: str = "",
    config_proto: str = "",
    executor_type: str = "",
) -> list[Tensor]:
    """Runs `f` on `args`. It is compiled in place, and fuses with what surrounds it."""
    return f(*args)


# Branches


def _truth(condition: Tensor) -> Tensor:
    if condition.rank:
        return full((), size_value(condition.size) > 0)
    return condition.astype(BOOL)


@operator(outputs="*output")
def If(
    cond: Tensor, input: list[Tensor], then_branch: Subgraph, else_branch: Subgraph
) -> list[Tensor]:
    """Runs one of two subgraphs on `input`.

    A scalar `cond` is true if it is not zero, and any other if it has elements.
    """
    return Case(~_truth(cond), input, [then_branch, else_branch])


@operator(outputs="*output")
def StatelessIf(
    cond: Tensor, input: list[Tensor], then_branch: Subgraph, else_branch: Subgraph
) -> list[Tensor]:
    """If, under the name that TensorFlow gives one without side effects."""
    return If(cond, input, then_branch, else_branch)


@operator(outputs="*output")
def Case(branch_index: Tensor, input: list[Tensor], branches: list[Subgraph]) -> list[Tensor]:
    """Runs `branches[branch_index]` on `input`, or the last if there is no such branch."""
    if not branches:
        raise GraphError("it has no branches")
    return branch(branch_index, [partial(each, *input) for each in branches])


@operator(outputs="*output", ours=True)
def IfWithSequences(
    cond: Tensor, input: list[Tensor], then_branch: Subgraph, else_branch: Subgraph, *, ragged: Ints
) -> list[Tensor]:
    """If, whose outputs at the positions `ragged` are the rows of sequences, of any rank."""
    bodies = [partial(each, *input) for each in (then_branch, else_branch)]
    return branch(~_truth(cond), bodies, ragged)


# Loops


@operator(outputs="*output")
def While(
    input: list[Tensor], cond: Subgraph, body: Subgraph, *, parallel_iterations: int = 10
) -> list[Tensor]:
    """Replaces `input` by what `body` makes of it, for as long as `cond` gives true, as in If."""

    def with_truth(state: list[Tensor]) -> list[Tensor]:
        if len(state) != len(input):
            raise GraphError(f"its body takes {len(input)} values but gives {len(state)}")
        if len(verdict := cond(*state)) != 1:
            raise GraphError(f"cond must give one value, not {len(verdict)}")
        return [_truth(verdict[0]), *state]

    def trip(_: Size, going: Tensor, *state: Tensor) -> list[Tensor]:
        return with_truth(body(*state))

    return repeat(None, with_truth(input), trip, conditional=True)[1:]


@operator(outputs="*output")
def StatelessWhile(
    input: list[Tensor], cond: Subgraph, body: Subgraph, *, parallel_iterations: int = 10
) -> list[Tensor]:
    """While, under the name that TensorFlow gives one without side effects."""
    return While(input, cond, body)


@operator(outputs="*output")
def For(
    start: Tensor, limit: Tensor, delta: Tensor, input: list[Tensor], body: Subgraph
) -> list[Tensor]:
    """Replaces `input` by what `body` makes of it, for each of `range(start, limit, delta)`.

    A body that has one more input gets the counter first, as in TensorFlow.
    """
    first, end, step = (x.scalar().astype(INT64) for x in (start, limit, delta))
    (moves,) = step.not_equal(0).astype(INT64).sizes()
    require(moves - 1, "delta is 0")
    (count,) = ((end - first + step + where(step > 0, -1, _scalar(1))) / step).sizes()

    def trip(number: Size, *state: Tensor) -> list[Tensor]:
        if body.input_count < len(state):  # with fewer inputs, it is unclear if one is the counter
            raise GraphError(f"its body takes {body.input_count} of {len(state)} values")
        if body.input_count == len(state):
            return body(*state)
        return body((first + step * _scalar(number)).astype(start.dtype), *state)

    return repeat(count, input, trip)


def _scalar(size: Size) -> Tensor:
    return full((), size_value(size))


@operator(outputs="*output", ours=True)
def Loop(
    trip_count: Tensor | None,
    cond: Tensor | None,
    input: list[Tensor],
    fixed: list[Tensor],
    body: Subgraph,
    *,
    ragged: Ints = (),
) -> list[Tensor]:
    """ONNX's loop: at most `trip_count` trips, for as long as the condition holds, if given.

    `body` takes the trip's number, the condition, `input` and `fixed`. It gives the next condition,
    the next `input`, and values that are stacked along a new first axis. The `input` at the
    positions `ragged` is the rows of a sequence, whose rank may grow.
    """
    count = None if trip_count is None else trip_count.scalar().sizes()[0]
    going = constant(np.array(True)) if cond is None else cond.astype(BOOL)

    def trip(number: Size, still: Tensor, *state: Tensor) -> list[Tensor]:
        results = body(_scalar(number), still.reshape(going.shape), *state, *fixed)
        return [results[0].scalar(), *results[1:]] if results else []

    is_conditional, state = cond is not None or count is None, [going.scalar(), *input]
    return repeat(count, state, trip, is_conditional, [n + 1 for n in ragged])[1:]


@operator(outputs="*output", ours=True)
def Scan(
    state: list[Tensor],
    x: list[Tensor],
    fixed: list[Tensor],
    body: Subgraph,
    *,
    input_axes: Ints = (),
    input_directions: Ints = (),
    output_axes: Ints = (),
    output_directions: Ints = (),
) -> list[Tensor]:
    """ONNX's scan: `body` takes `state`, one slice of each of `x`, and `fixed`.

    It gives the next `state`, and values that are stacked. A direction of 1 means backwards.
    """
    if not x:
        raise GraphError("there is nothing to scan")
    rows = [
        _directed(each.move_axis(axis, 0), backwards)
        for each, axis, backwards in _with_options(x, input_axes, input_directions)
    ]
    for each in rows:
        require_equal(rows[0].shape[0], each.shape[0], "the scanned lengths {} and {} differ")

    def trip(number: Size, *carried: Tensor) -> list[Tensor]:
        return body(*carried, *(each.trusted_row(number) for each in rows), *fixed)

    results = repeat(rows[0].shape[0], state, trip)
    stacks = _with_options(results[len(state) :], output_axes, output_directions)
    return results[: len(state)] + [
        _directed(stack, backwards).move_axis(0, axis) for stack, axis, backwards in stacks
    ]


def _with_options(
    tensors: list[Tensor], axes: Ints, directions: Ints
) -> list[tuple[Tensor, int, int]]:
    if {len(axes), len(directions)} - {0, len(tensors)}:
        raise GraphError(f"a list of axes or directions does not have {len(tensors)} entries")
    zeros = [0] * len(tensors)
    return list(zip(tensors, axes or zeros, directions or zeros, strict=True))


def _directed(x: Tensor, backwards: int) -> Tensor:
    return x.flip(0) if backwards else x

"""TensorFlow 1's branches. GE has the same Switch and Merge, but gates by data edges alone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ge.error import GraphError, UnsupportedError
from ge.frontends.tensorflow.converters import Site, converts
from ge.frontends.tensorflow.values import Gate, Gates, Holder, Value, describe, rebuilt, tensors_of


def gate_at(predicate: Holder, output: int) -> Gates:
    """What an output of a Switch is behind."""
    gate = Gate(predicate, output == 1)
    return {} if gate.is_open() else {gate: None}


def is_dead(gates: Gates) -> bool:
    return any(gate.is_open() is False for gate in gates)


def behind(tensor: Holder, gates: Iterable[Gate]) -> Holder:
    for predicate, truth in gates:
        tensor = predicate.get_owner_builder().apply("Switch", [tensor, predicate])[truth]
    return tensor


def ungated(tensor: Holder, gates: Gates, otherwise: Holder) -> Holder:
    """`tensor` if all of the gates are open, and else `otherwise`."""
    outer = list(gates)
    while outer:
        gate = outer.pop()
        other = behind(otherwise, [*outer, Gate(gate.predicate, not gate.truth)])
        pair = [behind(tensor, [*outer, gate]), other]
        tensor, _ = tensor.get_owner_builder().apply("Merge", [pair])
    return tensor


def _behind(value: Value, gates: Gates) -> Value:
    tensors = [behind(each, gates) for each in tensors_of([value])]
    return rebuilt([value], iter(tensors).__next__)[0]


@converts("Switch", outputs="output_false output_true")
def switch(data: Value, pred: Holder) -> list[Value]:
    return [_behind(data, gate_at(pred, output)) for output in (0, 1)]


@converts("Merge", outputs="output value_index")
def merge(first: Value, *others: Value, site: Site) -> list[Value]:
    values, sides = [first, *others], site.input_gates
    if len(live := _live(sides)) == 1:
        return [values[live[0]], site.builder.create_scalar_int32(live[0])]
    if len(values) > 2:
        raise UnsupportedError("it must join the two sides of one predicate")
    if describe(first) != describe(others[0]):
        raise GraphError(f"it joins {describe(first)} and {describe(others[0])}")
    # A constant is in its branch by a control edge alone.
    pairs = zip(*(tensors_of([each]) for each in map(_behind, values, sides)), strict=True)
    merged = [site.builder.apply("Merge", [pair]) for pair in pairs]
    return [*rebuilt([first], (y for y, _ in merged).__next__), *(n for _, n in merged[:1])]


def gates_after_merge(sides: Sequence[Gates]) -> Gates:
    first, *others = (sides[position] for position in _live(sides))
    return {gate: None for gate in first if all(gate in each for each in others)}


def _live(sides: Sequence[Gates]) -> list[int]:
    """The inputs of a Merge that may arrive. If none can, any stands for them."""
    return [position for position, side in enumerate(sides) if not is_dead(side)] or [0]

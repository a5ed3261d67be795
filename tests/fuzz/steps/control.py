"""Branches and loops, whose bodies are random too and may read all that lies outside."""

from dataclasses import replace

import numpy as np
from onnx import helper

from fuzz.cases import Case, is_float
from fuzz.growing import BOOL, INT64, ROUNDING, Kind, need


def body(g, parameters, finish):
    """A subgraph whose outputs `finish` picks, and the case of its nodes."""
    need(g.depth < 2)
    outer = g.nodes, g.tensors
    g.nodes, g.tensors, g.depth = [], [*g.tensors, *parameters], g.depth + 1
    try:
        g.grow(g.randint(1, 3))
        results = [g.apply("Identity", [x]) for x in finish()]
        case = Case(g.nodes, results, []).pruned()
    finally:
        (g.nodes, g.tensors), g.depth = outer, g.depth - 1
    inputs = [x.value_info([None] * x.rank) for x in parameters]
    outputs = [x.value_info(None) for x in results]
    return helper.make_graph([x.proto for x in case.nodes], "body", inputs, outputs), case


def call(g, op_type, operands, results, parameters, bodies, **attributes):
    cases = [case for _, case in bodies.values()]
    captured = [x for case in cases for x in case.leaves if x not in parameters]
    graphs = {name: graph for name, (graph, _) in bodies.items()}
    g.apply(op_type, operands, Kind.MOVES, results, captured, **graphs, **attributes)
    node, inner = g.nodes[-1], [node for case in cases for node in case.nodes]
    node.is_portable &= all(each.is_portable for each in inner)
    for tensor in (x for x in node.outputs if is_float(x.dtype)):
        tensor.error = max(tensor.error, *(x.error for each in inner for x in each.outputs))


def stand_in(g, x, arrays=None):
    """A parameter with its value in the first trip. Later trips may bring roundings."""
    error = max(x.error, ROUNDING[x.dtype.name]) if is_float(x.dtype) else 0
    return replace(g.tensor(arrays or x.arrays), error=error)


def following(g, state):
    """The next value of a loop's state."""
    new = g.pick(lambda x: (x.dtype, x.shape) == (state.dtype, state.shape))
    if new is state and state.dtype != BOOL:
        new = g.apply(
            g.choice(["Add", "Sub", "Max"]),
            [state, g.leaf(state.shape[-1:], state.dtype)],
            Kind.SUMS,
        )
    return new


def branch(g):
    x = g.pick()
    if x.rank and g.coin(0.3):  # on a size, which may be known while compiling
        condition = g.apply("Less", [g.apply("Size", [x]), x.size])
    else:
        condition = g.leaf([], BOOL, constant=0.1)

    def finish():
        return [g.pick(lambda y: (y.dtype, y.rank) == (x.dtype, x.rank))]

    bodies = {name: body(g, [], finish) for name in ("then_branch", "else_branch")}
    call(g, "If", [condition], 1, [], bodies)


def loop(g):
    initial = [g.pick() for _ in range(g.choice([1, 1, 2]))]
    trip, going = g.fed([0] * g.calls, INT64), g.fed([True] * g.calls, BOOL)
    state, stacks = [stand_in(g, x) for x in initial], g.coin(0.4)
    grows = initial[0].rank and not stacks and g.coin(0.2)

    def finish():
        results = [following(g, x) for x in state] + [g.pick()] * stacks
        if grows:
            results[0] = g.apply("Concat", [state[0], initial[0]], axis=g.axis_of(initial[0]))
        stop = g.apply("Less", [trip, g.choice([0, 1, 2])]) if g.coin(0.4) else going
        return [stop, *results]

    count = g.given([*g.new_axis([0, 1, 2, 3, 4])])
    bodies = {"body": body(g, parameters := [trip, going, *state], finish)}
    operands = [count, g.constant(True, BOOL), *initial]
    call(g, "Loop", operands, len(state) + stacks, parameters, bodies)


def scan(g):
    x = g.pick(lambda x: x.rank and 0 < min(x.shape[0]) <= max(x.shape[0]) < 6)
    initial = g.leaf(x.shape[1:], x.dtype)
    state, item = stand_in(g, initial), stand_in(g, x, [np.array(array[0]) for array in x.arrays])
    bodies = {"body": body(g, [state, item], lambda: [following(g, state), g.pick()])}
    attributes = {"scan_input_directions": [g.coin()], "scan_output_directions": [g.coin()]}
    call(g, "Scan", [initial, x], 2, [state, item], bodies, num_scan_inputs=1, **attributes)


STEPS = [branch, branch, loop, loop, scan]

"""TensorFlow 1's loops, rewritten as While operations with functions.

A loop is a *frame*. Values come in through Enter and leave through Exit. Each that changes goes
round through a Merge, a Switch on the LoopCond, and a NextIteration.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import TypeAlias

from ge._base.limits import DEEPEST_NESTING
from ge.error import GraphError, UnsupportedError
from ge.frontends.tensorflow.functions import Function, Operation, Port, function_of

FRAME_TYPES = ("Enter", "Exit", "LoopCond", "NextIteration")

Frame: TypeAlias = tuple[str, ...]  # the names of the loops around an operation
Operations: TypeAlias = dict[str, Operation]


def with_loops_extracted(function: Function) -> Function:
    if not any(each.type in FRAME_TYPES for each in function.operations):
        return function
    frames = _frames(function)
    for port in function.results:
        if frame := frames.get(port.node):
            raise GraphError(f'"{port}" is inside loop "{frame[-1]}", so it cannot be an output')
    members: defaultdict[Frame, Operations] = defaultdict(dict)
    exits: defaultdict[Frame, list[Operation]] = defaultdict(list)
    for operation in function.operations:
        if operation.type == "Exit":
            exits[frames[operation.inputs[0].node]].append(operation)
        else:
            members[frames[operation.name]][operation.name] = operation
    for frame in sorted(filter(None, members), key=len, reverse=True):
        members[frame[:-1]] |= _as_while(frame[-1], members[frame], exits[frame])
    outermost = members[()]
    return function_of(function.name, outermost, function.parameters, function.results, outermost)


def _frames(function: Function) -> dict[str, Frame]:
    """The frame that each operation's results are in."""
    frames: dict[str, Frame] = {port.node: () for port in function.parameters}
    for operation in function.operations:
        if operation.type in FRAME_TYPES and len(operation.inputs) != 1:
            raise GraphError(f"{operation} has {len(operation.inputs)} inputs instead of 1")
        sources = [*(port.node for port in operation.inputs), *operation.controls]
        if len(found := {frames[name] for name in sources if name in frames} or {()}) > 1:
            problem = "reads from both inside and outside a loop; a loop cannot be cut open"
            raise GraphError(f"{operation} {problem}")
        (frame,) = found
        if operation.type == "Enter":
            if "frame_name" not in operation.attributes:
                raise GraphError(f"{operation} has no frame_name")
            frame = (*frame, operation.attributes["frame_name"].s.decode(errors="replace"))
            if len(frame) > DEEPEST_NESTING:
                raise UnsupportedError(f"{operation} is nested more than {DEEPEST_NESTING} deep")
        elif operation.type in FRAME_TYPES and not frame:
            raise GraphError(f"{operation} is in no loop; a loop cannot be cut open")
        frames[operation.name] = frame[:-1] if operation.type == "Exit" else frame
    return frames


def _as_while(name: str, inside: Operations, exits: list[Operation]) -> Operations:
    """What stands for a loop in the frame around it."""

    def of_type(op_type: str) -> list[Operation]:
        return [each for each in inside.values() if each.type == op_type]

    if len(conditions := of_type("LoopCond")) != 1:
        raise GraphError(f'loop "{name}" has {len(conditions)} LoopCond nodes instead of 1')
    condition = Port(conditions[0].name)
    enters = {each.name: each for each in of_type("Enter")}
    advances = {each.name for each in of_type("NextIteration")}
    # By the tensor that holds a value within a trip: its first value, and its next.
    state: dict[Port, tuple[Operation, Port]] = {}
    for merge in of_type("Merge"):
        if following := [port for port in merge.inputs if port.node in advances]:
            first = [enters[port.node] for port in merge.inputs if port.node in enters]
            if len(first) != 1 or len(merge.inputs) != 2:
                raise GraphError(f"{merge} must join one Enter and one NextIteration")
            state[Port(merge.name)] = first[0], following[0]
    positions = {port: position for position, port in enumerate(state)}
    starting = {enter.name for enter, _ in state.values()}
    state |= {Port(x): (enter, Port(x)) for x, enter in enters.items() if x not in starting}

    loop = f"{conditions[0].name}:loop"  # no node of TensorFlow has a colon in its name
    body = {key: each for key, each in inside.items() if key not in enters}
    finals: dict[Port, Port] = {}
    for switch in (each for each in of_type("Switch") if list(each.inputs[1:]) == [condition]):
        if (value := switch.inputs[0]) in positions:
            finals[Port(switch.name)] = Port(loop, positions[value])
        body[switch.name] = Operation(switch.name, "IdentityN", [value] * 2, switch.controls)
    for key in (*advances, condition.node):
        body[key] = replace(body[key], type="Identity")
    functions = {
        "cond": function_of(f"{name}/cond", body, [*state], [condition]),
        "body": function_of(f"{name}/body", body, [*state], [x for _, x in state.values()]),
    }
    inputs = [enter.inputs[0] for enter, _ in state.values()]
    controls = [each for enter in enters.values() for each in enter.controls]
    outside = {loop: Operation(loop, "While", inputs, controls, functions)}
    for each in exits:
        if each.inputs[0] not in finals:
            raise GraphError(f"{each} must read the false side of one of its loop's Switches")
        outside[each.name] = Operation(each.name, "Identity", [finals[each.inputs[0]]])
    return outside

"""Variables and other side effects. A lowered program takes old values and returns new ones.

A variable's output is a reference, which each node reads at the moment that it runs.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ge._base.types import FLOAT32, Array
from ge._compiler.loops.program import Program
from ge._compiler.loops.tensor import Tensor, constant
from ge._compiler.loops.values import Source
from ge._runtime.extras import RANDOM_STATE, new_random_state
from ge.error import DataTypeError, GeError, GraphError
from ge.graph import Graph, Node
from ge.graph.registry import DEFINITIONS, Effect


def reference_name(input_name: str) -> str:
    """The variable name of a RefData input, which is a variable that lasts for one run."""
    return f"\0input {input_name}"


def with_nested(nodes: Iterable[Node]) -> Iterator[Node]:
    """The nodes, and those of their subgraphs at any depth."""
    pending, seen = [nodes], set()
    while pending:
        for node in pending.pop():
            yield node
            for graph in (graph for group in node.subgraphs.values() for graph in group):
                if graph not in seen:
                    seen.add(graph)
                    pending.append(graph.nodes.values())


def _effect(node: Node) -> Effect | None:
    return DEFINITIONS[node.type].effect if node.type in DEFINITIONS else None


def effects_of(node: Node) -> set[Effect]:
    """The side effects of a node, including those of the nodes in its subgraphs."""
    return {effect for each in with_nested([node]) if (effect := _effect(each))}


def must_run(node: Node) -> bool:
    """Whether the node has a side effect that must happen even if no output needs it."""
    return bool(effects_of(node) - {Effect.DRAWS})


def has_effects(graph: Graph) -> bool:
    return any(map(_effect, with_nested(graph.nodes.values())))


def initial_values(graph: Graph) -> dict[str, Array | None]:
    """The initial value of each variable that outlives a run, or None if an Assign must give it."""
    found: dict[str, Array | None] = {}
    for node in with_nested(graph.nodes.values()):
        if node.type == "Variable":
            if found.get(variable_name(node)) is None:
                found[variable_name(node)] = initial_value(node)
        elif _effect(node) is Effect.DRAWS and RANDOM_STATE not in found:
            found[RANDOM_STATE] = new_random_state()
    return found


def variable_name(variable: Node) -> str:
    return str(variable.attributes.get("shared_name") or variable.name)


def initial_value(variable: Node) -> Array | None:
    """The variable's `value`, or else zeros if its shape is fully declared, or else None."""
    description, value = variable.outputs[0].description, variable.attributes.get("value")
    dtype = None if description.declared_type is None else description.declared_type.dtype
    array: Array = np.empty(0) if value is None else value.numpy()
    if array.size:
        return array if dtype is None else array.astype(dtype)
    shape = description.declared_shape
    if shape is None or not all(isinstance(size, int) and size >= 0 for size in shape):
        return None
    try:
        return np.zeros([*map(int, shape)], FLOAT32 if dtype is None else dtype)
    except (MemoryError, ValueError):
        problem = f"there is not enough memory for its shape {list(shape)}"
        raise GeError(f'Variable "{variable.name}": {problem}') from None


def reference(program: Program, variable: Node) -> Tensor:
    name, declared = variable_name(variable), variable.outputs[0].description.declared_type
    if name not in program.variables and (initial := initial_value(variable)) is not None:
        program.variables[name] = constant(initial).source
    source = program.variables.get(name) or Source(
        (), FLOAT32 if declared is None else declared.dtype
    )
    if declared is not None and source.dtype != declared.dtype:
        raise DataTypeError(f"it is declared as {declared.dtype} but holds {source.dtype}")
    return Tensor(source, variable=name)


def read(program: Program, tensor: Tensor) -> Tensor:
    if (name := tensor.variable) is None:
        return tensor
    if name not in program.variables:
        raise GraphError(f'variable "{name}" is read before it has a value or a declared shape')
    return Tensor(program.variables[name], variable=name)


def assigned(program: Program, node: Node, name: str, operands: Sequence[Tensor | None]) -> Tensor:
    """The operand through which an assignment writes to the variable `name`."""
    if name in program.variables or node.type != "Assign" or operands[1] is None:
        return Tensor(program.variables.get(name) or Source((), FLOAT32), variable=name)
    # The first value gives a variable its shape, and its type unless that is declared.
    variable, _ = node.get_in_data_nodes_and_port_indexes(0)
    value, declared = read(program, operands[1]), variable.outputs[0].description.declared_type
    return Tensor(Source(value.shape, value.dtype if declared is None else declared.dtype))

"""Lowering a graph to the loop IR by running each node's definition.

The one pass also infers shapes and types, and inserts casts.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterable, MutableMapping, Sequence
from functools import partial
from operator import attrgetter

import numpy as np

from ge._base.limits import DEEPEST_NESTING
from ge._base.symbolic import Symbol
from ge._base.types import BOOL, INT32, Array, DType
from ge._compiler.loops.control import Body, branch
from ge._compiler.loops.program import Origin, Program, current_program
from ge._compiler.loops.stages import Input
from ge._compiler.loops.tensor import NotConstantError, Tensor, constant
from ge.error import GeError, GraphError, UnsupportedError
from ge.graph import Graph
from ge.graph.names import INPUT_TYPES, OUTPUT_TYPE
from ge.graph.node import Endpoint, Node, in_dependency_order
from ge.graph.prototype import Arity
from ge.graph.registry import BUILDER_TYPES, DEFINITIONS, Effect, find_definition
from ge.graph.tensor_desc import UNKNOWN_DIM, Dimension
from ge.ops.core import state
from ge.ops.core.application import apply_definition, check_shape, check_type, expect_outputs
from ge.ops.core.gates import Gate, gates_of, merged_condition


class Lowering:
    """Lowers nodes on demand, and keeps the tensors at the outputs of those done so far."""

    def __init__(
        self,
        program: Program | None = None,
        depth: int = 0,
        trace: list[Lowering] | None = None,
        place_of: Callable[[Node], str] = attrgetter("place"),
    ) -> None:
        """`trace` collects this lowering and those of the branches and bodies within it."""
        if depth > DEEPEST_NESTING:
            raise UnsupportedError(f"control flow is nested more than {DEEPEST_NESTING} deep")
        self.program, self.depth = program or Program(), depth
        self.results: MutableMapping[Node, list[Tensor]] = {}
        self.open_gates: frozenset[Gate] = frozenset()
        self._targets: dict[Endpoint, str] = {}
        self.trace, self.place_of = trace, place_of
        if trace is not None:
            trace.append(self)

    def nested(self) -> Lowering:
        """A lowering for a subgraph or a branch, which adds to the current program."""
        return Lowering(current_program(), self.depth + 1, self.trace, self.place_of)

    def add_input(self, node: Node, shape: Sequence[Dimension], dtype: DType) -> Input:
        """Give an input node its shape. An unknown size becomes a symbol of its own."""
        source = self.add_source(node.name, shape, dtype)
        self.results[node] = [Tensor(source)]
        if node.type == "RefData":
            self.results[node][0].variable = state.reference_name(node.name)
            self.program.variables[state.reference_name(node.name)] = source
        return source

    def add_source(self, name: str, shape: Sequence[Dimension], dtype: DType) -> Input:
        check_type(dtype, f'input "{name}"')
        named = [f"{name}.{i}" if n == UNKNOWN_DIM else n for i, n in enumerate(shape)]
        sizes = tuple(Symbol(size) if isinstance(size, str) else size for size in named)
        check_shape(sizes, f'input "{name}"')
        self.program.inputs.append(source := Input(name, sizes, dtype))
        return source

    def fix_input(self, node: Node, array: Array) -> None:
        """Compile for one value of an input that `add_input` has declared."""
        with self.program.lowering(Origin(node.name)):
            self.results[node] = [constant(array)]

    def lower_graph(self, graph: Graph) -> list[Tensor]:
        """The outputs. Assignments, collectives and checks happen even if no output needs them."""
        if not state.has_effects(graph):
            return self.lower(graph.outputs())
        # Side effects that no edge orders happen in the order in which their nodes were added.
        effectful = [node for node in graph.nodes.values() if state.must_run(node)]
        needed = set(in_dependency_order([*effectful, *(node for node, _ in graph.outputs())]))
        ordered = [node for node in graph.nodes.values() if node in needed]
        return self.lower(graph.outputs(), first=ordered)

    def lower(self, wanted: Iterable[Endpoint], first: Sequence[Node] = ()) -> list[Tensor]:
        """The tensors at `wanted`. Only the nodes that they or `first` depend on are lowered."""
        wanted = list(wanted)
        nodes = in_dependency_order([*first, *(node for node, _ in wanted)], self.results)
        refuse_unsupported(nodes)
        gates = gates_of(nodes, wanted, self.open_gates)
        for node in nodes:
            with self.program.lowering(Origin(node.name, str(node), self.place_of(node))):
                if node in gates:
                    if state.must_run(node):
                        self._check_behind(node, gates[node])
                    continue
                try:
                    self.results[node] = self._lower_node(node)
                except GeError as error:
                    raise self._located(error, node) from None
        return [state.read(self.program, self.results[node][port]) for node, port in wanted]

    def _lower_node(self, node: Node) -> list[Tensor]:
        if node.type in INPUT_TYPES:
            raise NotConstantError("its rank is not declared")
        if node.type == "Variable":
            return [state.reference(self.program, node)]
        if node.type == OUTPUT_TYPE:
            raise GraphError("it collects the outputs of the graph, so no node can depend on it")
        if node.type == "Merge":
            expect_outputs(node, 2)
            return self._merge(node)
        definition = DEFINITIONS[node.type]
        sources = (port.source for port in node.inputs)
        given = [self.results[each.node][each.port] if each else None for each in sources]
        targets = self._assigned_by(node) if definition.effect is Effect.ASSIGNS else []
        for port, _, name in targets:
            given[port] = state.assigned(self.program, node, name, given)
        operands = [None if x is None else state.read(self.program, x) for x in given]
        subgraphs = []
        for slot in definition.prototype.subgraphs:
            group = [_Subgraph(graph, self) for graph in node.subgraphs.get(slot.name, ())]
            if slot.arity is Arity.REQUIRED and len(group) != 1:
                raise GraphError(f"subgraph {slot.name} is missing")
            subgraphs.append(group if slot.arity is Arity.DYNAMIC else group[0])
        results = apply_definition(node, operands, subgraphs)
        for _, port, name in targets:
            self.program.variables[name] = results[port].source
            self._targets[Endpoint(node, port)] = name
        return results

    def _assigned_by(self, node: Node) -> list[tuple[int, int, str]]:
        """For each variable that an assignment writes to: its input, its output and its name.

        Assignments chain: if an input is another assignment's result, this one writes to the
        same variable, although reading that result gives the value at the time it was assigned.
        """
        outputs, found = [slot.name for slot in DEFINITIONS[node.type].prototype.outputs], []
        for position, port in enumerate(node.inputs):
            if port.group in outputs and (source := port.source):
                name = self._targets.get(source) or self.results[source.node][source.port].variable
                found += [(position, outputs.index(port.group), name)] if name else []
        return found

    def _merge(self, node: Node) -> list[Tensor]:
        """What lies between the Switches and this Merge becomes the branches of an If."""
        predicate, sides = merged_condition(node)

        def side(truth: bool) -> list[Tensor]:
            (value,) = self._through(Gate(predicate, truth)).lower(
                [Endpoint(*node.get_in_data_nodes_and_port_indexes(sides[truth]))]
            )
            return [Tensor(value.source), constant(np.array(sides[truth], INT32))]

        (condition,) = self.lower([predicate])
        return branch(condition.astype(BOOL), [partial(side, False), partial(side, True)])

    def _check_behind(self, node: Node, gates: frozenset[Gate]) -> None:
        """Lower a check behind a Switch as a branch, so it runs even if no Merge needs it."""
        outermost = (gate for gate in gates if gate.predicate.node in self.results)
        gate = min(outermost, key=lambda gate: gate.predicate.node.name)
        sides: list[Body] = [list, lambda: self._through(gate).lower([], first=[node])]
        (condition,) = self.lower([gate.predicate])
        branch(condition.astype(BOOL), sides if gate.truth else sides[::-1])

    def _through(self, gate: Gate) -> Lowering:
        """A nested lowering in which `gate` is open, and which sees the results so far."""
        inner = self.nested()
        inner.results = ChainMap({}, self.results)
        inner.open_gates = self.open_gates | {gate}
        return inner

    def _located(self, error: GeError, node: Node) -> GeError:
        """A copy of the error that also names the node, its operands and where it was built."""
        lines = [f"{node}: {error}"]
        ports = [(port.group, port.source) for port in node.inputs if port.source]
        ports = [(group, source) for group, source in ports if source.node in self.results][:8]
        operands = [str(self.results[source.node][source.port]) for _, source in ports]
        for (group, source), operand in zip(ports, operands, strict=True):
            name = group.ljust(max(len(group) for group, _ in ports))
            lines.append(f"{name}  {operand.ljust(max(map(len, operands)))}  from {source.node}")
        lines += filter(None, [self.place_of(node), *getattr(error, "__notes__", ())])
        located = type(error)("\n  ".join(lines))
        vars(located).update({k: v for k, v in vars(error).items() if k != "__notes__"})
        return located


class _Subgraph:
    def __init__(self, graph: Graph, outer: Lowering) -> None:
        self.graph, self.outer, self.input_count = graph, outer, len(graph.input_nodes())

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        if len(inputs) < self.input_count:  # as in GE, it may ignore trailing inputs
            problem = f"takes {self.input_count} inputs but gets {len(inputs)}"
            raise GraphError(f'subgraph "{self.graph.name}" {problem}')
        inner = self.outer.nested()
        for node, tensor in zip(self.graph.input_nodes(), inputs, strict=False):
            inner.results[node] = [Tensor(tensor.source, variable=tensor.variable)]
        return inner.lower_graph(self.graph)


def refuse_unsupported(nodes: Iterable[Node]) -> None:
    """One error for all of the operators that cannot be compiled."""
    examples: dict[str, Node] = {}
    for node in state.with_nested(nodes):
        definition = find_definition(node.type)
        if not (definition and definition.lower) and node.type not in BUILDER_TYPES:
            examples.setdefault(node.type, node)
    if examples:
        lines = [f"\n  {node}, {node.place}" for node in examples.values()]
        raise UnsupportedError(f"unsupported operators: {', '.join(examples)}{''.join(lines)}")

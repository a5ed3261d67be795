"""From a `GraphDef` to a `Graph`, between chosen inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ge._base.types import Array
from ge.error import GraphError, InputError, UnsupportedError
from ge.es import GraphBuilder, TensorHolder
from ge.frontends.tensorflow import accesses, ends
from ge.frontends.tensorflow.frames import with_loops_extracted
from ge.frontends.tensorflow.functions import Function, Operation, Port, function_of
from ge.frontends.tensorflow.gates import is_dead
from ge.frontends.tensorflow.library import Library
from ge.frontends.tensorflow.schema import Message
from ge.frontends.tensorflow.scope import Scope
from ge.frontends.tensorflow.values import Value, describe
from ge.graph import Graph, Tensor
from ge.graph.names import SOURCE_PORTS, SOURCE_TENSORS
from ge.graph.types import DataTypeLike


@dataclass(frozen=True)
class Cut:
    """The tensors that the user names, as "node" or "node:port"."""

    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    types: Mapping[str, DataTypeLike] = field(default_factory=dict)

    @classmethod
    def of(
        cls, inputs: Iterable[str], outputs: Iterable[str], types: Mapping[str, DataTypeLike] | None
    ) -> Cut:
        cut = cls(_names(inputs, "inputs"), _names(outputs, "outputs"), types or {})
        for name in cut.types:
            if name not in cut.inputs:
                raise InputError(f'types has "{name}", which is not among the inputs')
        return cut


@dataclass(frozen=True)
class Signature:
    """What a traced function knows beyond its `GraphDef`."""

    inputs: Sequence[str] = ()
    outputs: Sequence[tuple[str, str]] = ()  # each one's name, and its tensor
    captured: Mapping[str, Array] = field(default_factory=dict)  # by placeholder
    effects: Sequence[str] = ()


def _names(names: Iterable[str], role: str) -> list[str]:
    listed = list(names)
    if isinstance(names, str) or not all(isinstance(each, str) for each in listed):
        raise TypeError(f"{role} must be a list of names")
    return listed


def import_graph(graph: Message, name: str, cut: Cut, signature: Signature) -> Graph:
    library = Library(graph)
    operations = library.operations(graph.node)
    named = [(each, dict(signature.outputs).get(each, each)) for each in cut.outputs]
    outputs = [
        (each, ends.find_port(operations, tensor, "output"))
        for each, tensor in named or signature.outputs
    ]
    results, unread = [port for _, port in outputs], [] if outputs else ends.unread(operations)
    fed: dict[Port, str] = {}
    for each in cut.inputs:
        if fed.setdefault(port := ends.find_port(operations, each, "input"), each) != each:
            raise InputError(f'inputs "{fed[port]}" and "{each}" are the same tensor')
    captured = {Port(each): array for each, array in signature.captured.items()}
    is_whole = not cut.outputs and all(operations[x.node].type in ends.PLACEHOLDERS for x in fed)
    effects = [*unread, *(signature.effects if is_whole else ())]
    main = function_of(name, operations, [*fed, *captured], results, effects)
    library.refuse_unsupported(main.operations)

    used = {each.name for each in main.operations if each.type in ends.PLACEHOLDERS}
    used.update(signature.inputs if is_whole else ())
    fed |= {Port(each): each for each in used if Port(each) not in fed}
    order = {each: place for place, each in enumerate(operations)}
    ports = sorted(fed, key=lambda port: (order[port.node], port.number))
    scope, arguments = Scope(library, GraphBuilder(name)), dict[Port, Value]()
    for index, port in enumerate(ports):
        with scope.at(operation := operations[port.node]):
            stated = cut.types.get(fed[port])
            arguments[port] = scope.builder.create_input(
                index,
                name=fed[port],
                data_type=ends.declared_type(operations, port) if stated is None else stated,
                shape=ends.declared_shape(graph, operation, port),
            )
    for port in (each for each in captured if each not in fed):
        with scope.at(Operation(port.node, "variable")):
            arguments[port] = scope.builder.create_const(Tensor(captured[port]))
    computed = [each for each in main.operations if each.name not in used]
    main = with_loops_extracted(Function(name, [*arguments], computed, results))
    library.refuse_excess(main)
    scope.run(main, [*arguments.values()])
    accesses.settle(scope, is_outermost=True)
    _record_names(scope.values)
    return _finished(scope, outputs or _tensors_of(scope, unread, name))


def _tensors_of(scope: Scope, nodes: Sequence[str], title: str) -> list[tuple[str, Port]]:
    places = {name: place for place, name in enumerate(nodes)}
    ports = [
        port
        for port, value in scope.values.items()
        if port.node in places
        and isinstance(value, TensorHolder)
        and not is_dead(scope.gates.get(port, {}))
    ]
    if not ports:
        raise GraphError(f'TensorFlow graph "{title}" has no tensor that is unread: name outputs')
    ports.sort(key=lambda port: (places[port.node], port.number))
    return [(port.short_name, port) for port in ports]


def _finished(scope: Scope, outputs: Sequence[tuple[str, Port]]) -> Graph:
    holders = []
    for name, port in outputs:
        if not isinstance(value := scope.result(port), TensorHolder):
            raise UnsupportedError(f'output "{name}" is {describe(value)}, not a tensor')
        holders.append(value)
        if name not in (port.node, str(port)):  # a signature's own name for it
            _attributes_of(value).setdefault(SOURCE_TENSORS, []).append(name)
    graph = scope.builder.build_and_reset(holders)
    if last := graph.output_node():
        last.set_attr("output_names", [name for name, _ in outputs])
    return graph


def _attributes_of(tensor: TensorHolder) -> dict[str, Any]:
    return tensor.node.outputs[tensor.port].description.attributes


def _record_names(values: Mapping[Port, Value]) -> None:
    """So that options such as out_nodes can name tensors as TensorFlow does."""
    for port, value in values.items():
        if isinstance(value, TensorHolder):
            attributes = _attributes_of(value)
            attributes.setdefault(SOURCE_PORTS, []).append(str(port))
            attributes.setdefault(SOURCE_TENSORS, []).append(port.short_name)

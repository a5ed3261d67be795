"""Finding the inputs and tensors that options name."""

from __future__ import annotations

from collections.abc import Iterable

from ge._base.spelling import suggestion
from ge.error import InputError
from ge.graph import Graph, Node
from ge.graph.names import SOURCE_PORTS, SOURCE_TENSORS
from ge.graph.node import Endpoint


def find_inputs(graph: Graph, names: Iterable[str], flag: str) -> list[Node]:
    inputs = {node.name: node for node in graph.input_nodes()}
    for name in (names := list(names)):
        if name not in inputs:
            hint = "; semicolons part inputs" * ("," in name)
            raise InputError(
                f'E10016: {flag}: there is no input "{name}"{suggestion(name, inputs)}: '
                f"the model has {', '.join(inputs) or 'none'}{hint}"
            )
    return [inputs[name] for name in names]


def is_imported(node: Node) -> bool:
    return any(SOURCE_TENSORS in port.description.attributes for port in node.outputs)


def tensors_by_name(graph: Graph) -> dict[str, Endpoint]:
    """Each tensor by name: its names in the imported model if there are any, else `node:port`.

    One ONNX node may become several, of which the first has its name and the last gives its result,
    so the graph's own `node:port` names would point at the wrong tensor.
    """
    ports = [Endpoint(node, n) for node in graph.nodes.values() for n in range(len(node.outputs))]
    found = {
        name: end
        for kind in (SOURCE_PORTS, SOURCE_TENSORS)
        for end in ports
        for name in end.node.outputs[end.port].description.attributes.get(kind, ())
    }
    return found or {f"{node.name}:{port}": Endpoint(node, port) for node, port in ports}


def find_tensor(tensors: dict[str, Endpoint], name: str, flag: str) -> Endpoint:
    if name not in tensors:
        raise InputError(
            f'E10016: {flag}: there is no tensor or node:port "{name}"{suggestion(name, tensors)}'
        )
    return tensors[name]

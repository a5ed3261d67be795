"""The order in which a graph's nodes can run.

The standard asks files to list them so, but some tools do not, and other engines accept that.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import onnx

from ge.error import GraphError
from ge.frontends.onnx.library import node_name, subgraphs_of
from ge.frontends.onnx.structure import weight_names


def in_running_order(nodes: Sequence[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """Each node after those that give what it reads, and otherwise as they are listed."""
    givers = {name: n for n, node in enumerate(nodes) for name in node.output if name}
    done, waiting = set[int](), set[int]()
    pending = [(n, False) for n in reversed(range(len(nodes)))]
    while pending:
        n, is_ready = pending.pop()
        if is_ready:
            done.add(n)
            yield nodes[n]
        elif n not in done:
            if n in waiting:
                title = f'ONNX {nodes[n].op_type} "{node_name(nodes[n])}"'
                raise GraphError(f"{title} depends on its own result: the graph has a cycle")
            waiting.add(n)
            pending.append((n, True))
            pending += [(givers[name], False) for name in reads_of(nodes[n]) if name in givers]


def free_names(graph: onnx.GraphProto) -> Iterator[str]:
    """The names that a graph reads but does not define."""
    defined = {"", *(value.name for value in graph.input), *weight_names(graph)}
    defined.update(name for node in graph.node for name in node.output)
    read = (name for node in graph.node for name in reads_of(node))
    return (name for name in (*read, *(x.name for x in graph.output)) if name not in defined)


def needed_names(graph: onnx.GraphProto) -> set[str]:
    """The outputs, and all that they are computed from."""
    needed = {value.name for value in graph.output}
    for node in reversed([*in_running_order(graph.node)]):
        if not needed.isdisjoint(node.output):
            needed.update(filter(None, reads_of(node)))
    return needed


def reads_of(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for graph in subgraphs_of(node):
        yield from free_names(graph)

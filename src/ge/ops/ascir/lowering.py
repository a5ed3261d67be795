"""Lowering an ASCIR kernel to the loop IR, by running its operators' definitions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeAlias

from ge._base.types import DType
from ge._compiler.loops.program import Origin, Program, current_program
from ge._compiler.loops.stages import Input
from ge._compiler.loops.tensor import Tensor
from ge.error import GeError, GraphError, UnsupportedError
from ge.ops.ascir import pointwise, structure  # noqa: F401  (they define operators)
from ge.ops.ascir.definition import OPERATORS, Site
from ge.ops.ascir.kernels import KernelGraph, KernelNode
from ge.ops.ascir.memory import Buffer, Stored, data_type, fed
from ge.ops.ascir.sizes import Sizes
from ge.ops.ascir.views import Tile, View, completed

Result: TypeAlias = Tile | Buffer | Stored | Tensor


def lower_kernel(kernel: KernelGraph, operands: Sequence[Tensor]) -> list[Tensor]:
    results = _lowered(kernel, operands)
    return [_tensor_of(results[node.name, 0]) for node in kernel.numbered("Output")]


def result_types(kernel: KernelGraph) -> dict[tuple[str, int], DType]:
    """The type of every result, by its node's name and its port. It checks the whole kernel."""
    operands = [
        Tensor(Input(node.name, declared_view(kernel, node).buffer_shape, input_type(node)))
        for node in kernel.numbered("Data")
    ]
    with Program().lowering(Origin()):
        return {key: _tensor_of(x).dtype for key, x in _lowered(kernel, operands).items()}


def input_type(node: KernelNode) -> DType:
    return data_type(node.results[0].dtype)


def declared_view(kernel: KernelGraph, node: KernelNode) -> View:
    """A Data node's view, in the kernel's own size variables."""
    with _blamed_on(node):
        if len(node.results) != 1:
            raise GraphError(f"it has 1 result, not {len(node.results)}")
        return completed(node.results[0], kernel.axes, kernel.axes)


def _tensor_of(result: Result) -> Tensor:
    if isinstance(result, Tensor):
        return result
    return result.narrow if isinstance(result, Tile) else result.tensor


def _lowered(kernel: KernelGraph, operands: Sequence[Tensor]) -> dict[tuple[str, int], Result]:
    if unknown := dict.fromkeys(str(node) for node in kernel.nodes if node.op not in OPERATORS):
        raise UnsupportedError(f"unsupported ASCIR operators: {', '.join(unknown)}")
    if len(data := kernel.numbered("Data")) != len(operands):
        raise GraphError(f"its kernel takes {len(data)} inputs but gets {len(operands)}")
    given = {node.name: x for node, x in zip(data, operands, strict=True)}
    sizes = Sizes([(declared_view(kernel, node), given[node.name].shape) for node in data])
    program, outer = current_program(), current_program().origin
    results: dict[tuple[str, int], Result] = {}
    for node in kernel.nodes:
        site = Site(node, kernel.axes, sizes)
        origin = replace(outer, title=f"{outer.title}: {node}", place=node.place or outer.place)
        with _blamed_on(node), program.lowering(origin):
            if (node.name, 0) in results:
                raise GraphError("another node has the same name")
            if node.op == "Data":
                own: Sequence[Result] = [fed(site, given[node.name])]
            else:
                own = _lower_node(site, results)
        results |= {(node.name, port): result for port, result in enumerate(own)}
    sizes.accept(kernel.sizes)
    return results


def _lower_node(site: Site, results: dict[tuple[str, int], Result]) -> Sequence[Result]:
    node, definition = site.node, OPERATORS[site.node.op]
    count = len(node.inputs)
    if not (count > 0 if definition.takes_list else count == len(definition.ports)):
        raise GraphError(f"it has {count} operands for the ports {', '.join(definition.ports)}")
    if not (node.results if definition.gives_list else len(node.results) == 1):
        raise GraphError(f"it cannot have {len(node.results)} results")
    for name, port in node.inputs:
        if (operand := results.get((name, port))) is None or isinstance(operand, Tensor):
            raise GraphError(f'"{name}" is not a result that it can read')
        if not (definition.reads_memory or isinstance(operand, Tile)):
            raise GraphError(f'"{name}" is a buffer, which must be read by a Load')
    operands = [results[source] for source in node.inputs]
    arguments = [operands] if definition.takes_list else operands
    own = definition.lower(site, *arguments, **definition.arguments(node.attributes))
    return own if definition.gives_list else [own]


@contextmanager
def _blamed_on(node: KernelNode) -> Iterator[None]:
    try:
        yield
    except GeError as error:
        lines = [f"{node}: {error}", *getattr(error, "__notes__", ())]
        lines += [f"{node} was {node.place}"] * bool(node.place)
        raise type(error)("\n  ".join(lines)) from None

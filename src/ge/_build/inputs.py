"""Works out a model's inputs and outputs from its graph and the shapes that the user states."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from ge._base.json_text import parse_json
from ge._build.size_formulas import simplified
from ge._runtime.description import Description
from ge._runtime.extras import Extras, described
from ge._runtime.signature import TensorInfo, expect_inputs
from ge.error import DataTypeError, GraphError, ShapeError
from ge.graph import Graph, Node
from ge.graph.files import copy_graph
from ge.graph.names import DEFAULT_OF, DESCRIPTION, LOOSE_SYMBOLS, SIZE_FORMULAS
from ge.graph.tensor_desc import UNKNOWN_DIM, UNKNOWN_DIM_NUM, Dimension, Dimensions, dimensions_of
from ge.ops.core import state


def describe_inputs(graph: Graph, shapes: Mapping[str, Dimensions]) -> list[TensorInfo]:
    """Each input's type and shape. A symbol that a stated shape sets is set in all inputs."""
    nodes = graph.input_nodes()
    expect_inputs(shapes, [node.name for node in nodes])
    stated = {
        node: _dimensions(node, given)
        for node in nodes
        if (given := shapes.get(node.name)) is not None
    }
    replaced = _replaced_symbols(stated)
    return [
        _describe(node, _as_stated(node, stated[node]) if node in stated else _own(node, replaced))
        for node in nodes
    ]


def bound_by(graph: Graph, shapes: Mapping[str, Iterable[object] | None]) -> Graph:
    """The graph, or a copy in which the symbols that `shapes` rely on are no longer loose.

    A loose symbol is only a label: its axes need not have equal sizes. `shapes` rely on the symbols
    that they name, and on those that tie another input to a stated one.
    """
    loose = graph.attributes.get(LOOSE_SYMBOLS, ())
    stated = {name: shape for name, shape in shapes.items() if shape is not None}
    binding = {size for shape in stated.values() for size in shape if isinstance(size, str)}
    for name, axes in axes_tied_to(graph, stated).items():
        if name not in stated:
            binding |= {str((_declared(graph.nodes[name]) or [])[axis]) for axis in axes}
    if not binding.isdisjoint(loose):
        graph = copy_graph(graph)
        graph.attributes[LOOSE_SYMBOLS] = [name for name in loose if name not in binding]
    return graph


def axes_tied_to(graph: Graph, stated: Collection[str]) -> dict[str, set[int]]:
    """By input, the axes whose symbol one of the `stated` inputs declares."""
    shapes = {node.name: _declared(node) or () for node in graph.input_nodes()}
    symbols = {size for name in stated for size in shapes[name] if isinstance(size, str)}
    return {
        name: {axis for axis, size in enumerate(shape) if size in symbols}
        for name, shape in shapes.items()
    }


def _declared(node: Node) -> list[Dimension] | None:
    shape = node.outputs[0].description.declared_shape
    return [simplified(size, {}) for size in shape] if shape and _has_formulas(node) else shape


def _has_formulas(node: Node) -> bool:
    return node.graph is not None and SIZE_FORMULAS in node.graph.attributes


def _dimensions(node: Node, given: Dimensions) -> list[Dimension]:
    try:
        return dimensions_of(given, f'the shape of "{node.name}"')
    except (TypeError, ValueError) as problem:
        raise ShapeError(str(problem)) from None


def _symbols_by_axis(node: Node, shape: Sequence[Dimension]) -> dict[int, str]:
    """The declared symbols that `shape` stands in for: none if it has another rank."""
    declared = _declared(node) or []
    if len(declared) != len(shape) or shape == [UNKNOWN_DIM_NUM]:
        return {}
    return {axis: size for axis, size in enumerate(declared) if isinstance(size, str)}


def _replaced_symbols(stated: Mapping[Node, Sequence[Dimension]]) -> dict[Dimension, Dimension]:
    """The size stated for each symbol. One that is given two different sizes is left out."""
    sizes: dict[Dimension, set[Dimension]] = defaultdict(set)
    for node, shape in stated.items():
        for axis, symbol in _symbols_by_axis(node, shape).items():
            if shape[axis] != UNKNOWN_DIM:
                sizes[symbol].add(shape[axis])
    return {symbol: given.pop() for symbol, given in sizes.items() if len(given) == 1}


def _as_stated(node: Node, shape: Sequence[Dimension]) -> list[Dimension] | None:
    if shape == [UNKNOWN_DIM_NUM]:
        return None
    symbols = _symbols_by_axis(node, shape)
    return [symbols.get(axis, n) if n == UNKNOWN_DIM else n for axis, n in enumerate(shape)]


def _own(node: Node, replaced: Mapping[Dimension, Dimension]) -> list[Dimension] | None:
    declared = _declared(node)
    if declared and _has_formulas(node):
        return [simplified(size, replaced) for size in declared]
    return None if declared is None else [replaced.get(size, size) for size in declared]


def _describe(node: Node, shape: Sequence[Dimension] | None) -> TensorInfo:
    if shape is not None:
        shape = [f"{node.name}.{axis}" if n == UNKNOWN_DIM else n for axis, n in enumerate(shape)]
    try:
        dtype = node.outputs[0].description.data_type.dtype
    except DataTypeError as problem:
        raise DataTypeError(f'input "{node.name}": {problem}') from None
    return TensorInfo(node.name, dtype, None if shape is None else (*shape,))


def optional_inputs(graph: Graph) -> dict[str, Node]:
    return {x.attributes[DEFAULT_OF]: x for x in graph.nodes.values() if DEFAULT_OF in x.attributes}


def extras_of(graph: Graph) -> Extras | None:
    defaults = {name: x.attributes["value"].numpy() for name, x in optional_inputs(graph).items()}
    optional = {info.name: info for info in described(defaults)}
    nodes = enumerate(graph.input_nodes())
    references = {state.reference_name(x.name): n for n, x in nodes if x.type == "RefData"}
    initial = state.initial_values(graph)
    return Extras(optional, initial, references) if initial or optional or references else None


def output_names(graph: Graph) -> list[str]:
    """The output names that an importer recorded, or else the names of the nodes."""
    node = graph.output_node()
    if node and "output_names" in node.attributes:
        return list(node.attributes["output_names"])
    return [f"{x.name}:{port}" if port else x.name for x, port in graph.outputs()]


def description_of(graph: Graph) -> Description:
    if (text := graph.attributes.get(DESCRIPTION)) is None:
        return Description()
    try:
        return Description.of_table(parse_json(text))
    except (TypeError, ValueError) as problem:
        raise GraphError(f'attribute {DESCRIPTION} of graph "{graph.name}": {problem}') from None

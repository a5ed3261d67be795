"""Running operator definitions over a graph: it infers, inserts casts and lowers at once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ge import graph
from ge.error import DataTypeError, GeError, GraphError, ShapeError, UnsupportedError
from ge.graph.graph import INPUT_TYPES, OUTPUT_TYPE, in_dependency_order
from ge.graph.node import Endpoint, InputPort, Node
from ge.graph.tensor_desc import UNKNOWN_DIM, Dimension
from ge.graph.types import numpy_type
from ge.loops.program import Origin, Program
from ge.loops.stages import Input
from ge.loops.tensor import LARGEST_RANK, NotConstantError, Tensor, constant
from ge.loops.types import SUPPORTED, Array, DType
from ge.ops.definition import DEFINITIONS, Definition
from ge.ops.promotion import common_type
from ge.ops.prototype import Arity
from ge.symbolic import LARGEST_SIZE, Symbol

EXACT_LITERAL = "_exact_literal"
"""A Const made from a Python literal keeps its float64 or int64 digits in this attribute."""


class Lowering:
    """The tensors at the outputs of the nodes that have been lowered so far."""

    def __init__(self) -> None:
        self.program = Program()
        self.results: dict[Node, list[Tensor]] = {}

    def add_input(self, node: Node, shape: Sequence[Dimension], dtype: DType) -> Input:
        """Give an input node its shape. An unknown size becomes a symbol of its own."""
        _check_type(dtype, str(node))
        if len(shape) > LARGEST_RANK or any(n > LARGEST_SIZE for n in shape if isinstance(n, int)):
            raise ShapeError(f"{node}: a shape may have {LARGEST_RANK} sizes of up to 2**48")
        named = [f"{node.name}.{i}" if n == UNKNOWN_DIM else n for i, n in enumerate(shape)]
        sizes = tuple(Symbol(size) if isinstance(size, str) else size for size in named)
        source = Input(node.name, sizes, dtype)
        self.program.inputs.append(source)
        self.results[node] = [Tensor(source)]
        return source

    def fix_input(self, node: Node, array: Array) -> None:
        """Compile for one value of an input that `add_input` has declared."""
        with self.program.lowering(Origin(node.name)):
            self.results[node] = [constant(array)]

    def lower(self, wanted: Iterable[Endpoint]) -> list[Tensor]:
        """The tensors at some outputs. Nodes that they do not need are never looked at."""
        wanted = list(wanted)
        nodes = in_dependency_order((node for node, _ in wanted), self.results)
        refuse_unsupported(nodes)
        for node in nodes:
            with self.program.lowering(Origin(node.name, str(node), node.place)):
                try:
                    self.results[node] = self._lower_node(node)
                except GeError as error:
                    raise self._located(error, node) from None
        return [self.results[node][port] for node, port in wanted]

    def _lower_node(self, node: Node) -> list[Tensor]:
        if node.type in INPUT_TYPES:
            raise NotConstantError("its rank is not declared")
        definition = DEFINITIONS[node.type]
        results = self._run(node, definition, None)
        if len(results) != len(node.outputs):
            raise GraphError(f"it has {len(node.outputs)} outputs but computes {len(results)}")
        declared = [port.description.declared_type for port in node.outputs]
        for index, data_type in enumerate(declared):
            if data_type is None or results[index].dtype == (dtype := numpy_type(data_type)):
                continue
            _check_type(dtype, f"output {index}")
            if definition.keeps_type and definition.rule and dtype in definition.rule.allowed:
                results[index] = self._run(node, definition, dtype)[index]
            results[index] = results[index].astype(dtype)
        if EXACT_LITERAL in node.attributes:
            results = [_as_literal(results[0], node)]
        return results

    def _run(self, node: Node, definition: Definition, dtype: DType | None) -> list[Tensor]:
        """Call the definition, with its promoted inputs cast to `dtype` or to their common type."""
        groups: dict[str, list[Tensor]] = {slot.name: [] for slot in definition.prototype.inputs}
        for port in node.inputs:
            if port.source:
                x = self.results[port.source.node][port.source.port]
                groups[port.group].append(Tensor(x.source, x.exact, _format_at(port)))
        for slot in definition.prototype.inputs:
            count = len(groups[slot.name])
            ports = sum(port.group == slot.name for port in node.inputs)
            if slot.arity is not Arity.OPTIONAL and count < max(ports, 1):
                raise GraphError(f"input {slot.name} is not connected")
        if definition.rule and (mixed := [x for name in definition.promoted for x in groups[name]]):
            dtype = common_type(mixed, definition.rule) if dtype is None else dtype
            for name in definition.promoted:
                groups[name] = [_promoted(x, dtype) for x in groups[name]]
        inputs = [
            group if slot.arity is Arity.DYNAMIC else group[0] if group else None
            for slot, group in zip(definition.prototype.inputs, groups.values(), strict=True)
        ]
        assert definition.lower
        results = definition.lower(*inputs, **_attributes(node, definition))
        results = [results] if isinstance(results, Tensor) else list(results or ())
        for result in results:
            _check_type(result.dtype, "its result")
        return [Tensor(result.source) for result in results]

    def _located(self, error: GeError, node: Node) -> GeError:
        """The error again, with the node, its operands and where it was built."""
        lines = [f"{node}: {error}"]
        ports = [(port.group, port.source) for port in node.inputs if port.source][:8]
        operands = [str(self.results[source.node][source.port]) for _, source in ports]
        for (group, source), operand in zip(ports, operands, strict=True):
            name = group.ljust(max(len(group) for group, _ in ports))
            lines.append(f"{name}  {operand.ljust(max(map(len, operands)))}  from {source.node}")
        lines += filter(None, [node.place, *getattr(error, "__notes__", ())])
        located = type(error)("\n  ".join(lines))
        vars(located).update({k: v for k, v in vars(error).items() if k != "__notes__"})
        return located


def refuse_unsupported(nodes: Iterable[Node]) -> None:
    """One error for all of the operators that cannot be compiled."""
    examples: dict[str, Node] = {}
    for node in nodes:
        known = node.type in DEFINITIONS and DEFINITIONS[node.type].lower
        if not known and node.type not in (*INPUT_TYPES, OUTPUT_TYPE):
            examples.setdefault(node.type, node)
    if examples:
        lines = [f"\n  {node}, {node.place}" for node in examples.values()]
        raise UnsupportedError(f"unsupported operators: {', '.join(examples)}{''.join(lines)}")


def _check_type(dtype: DType, what: str) -> None:
    if dtype not in SUPPORTED:
        raise DataTypeError(f"{what} has type {dtype}, which is not supported")


def _format_at(port: InputPort) -> str:
    """The label of an operand: the port's own, or else that of the output which feeds it."""
    label = port.description.format
    if label is graph.Format.FORMAT_ND and port.source:
        label = port.source.node.output(port.source.port).description.format
    return label.name.removeprefix("FORMAT_")


def _promoted(x: Tensor, dtype: DType) -> Tensor:
    return x if x.dtype == dtype else Tensor(x.astype(dtype).source, format=x.format)


def _as_literal(result: Tensor, node: Node) -> Tensor:
    """The Const with its literal's digits, unless a pass has since given it another value."""
    exact: graph.Tensor = node.attributes[EXACT_LITERAL]
    value = node.attributes["value"].numpy()
    unchanged = result.dtype == value.dtype and (
        exact.numpy().astype(value.dtype).tobytes() == value.tobytes()
    )
    return Tensor(result.source, exact.numpy()) if unchanged else result


def _attributes(node: Node, definition: Definition) -> dict[str, Any]:
    values = {}
    for attribute in definition.prototype.attributes:
        if attribute.name in node.attributes:
            try:
                values[attribute.name] = attribute.checked(node.attributes[attribute.name])
            except TypeError as problem:
                raise GraphError(f"attribute {problem}") from None
        elif attribute.required:
            raise GraphError(f"attribute {attribute.name} is missing")
    return values

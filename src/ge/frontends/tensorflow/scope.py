"""The walk over a function's operations. What each becomes is in the converters."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ge.error import GeError, GraphError, UnsupportedError
from ge.es import GraphBuilder, TensorHolder
from ge.frontends.tensorflow.converters import CONVERTERS, Converter
from ge.frontends.tensorflow.functions import Function, Operation, Port
from ge.frontends.tensorflow.gates import gate_at, gates_after_merge
from ge.frontends.tensorflow.library import Library
from ge.frontends.tensorflow.marks import marking
from ge.frontends.tensorflow.protos import attribute_value
from ge.frontends.tensorflow.values import Access, Gates, Value


@dataclass
class Scope:
    """The tensors of one graph, or of one call of a function."""

    library: Library
    builder: GraphBuilder
    numbers: Iterator[int] = field(default_factory=itertools.count)
    prefix: str = ""
    values: dict[Port, Value] = field(default_factory=dict)
    gates: dict[Port | str, Gates] = field(default_factory=dict)  # of tensors and of operations
    input_gates: Sequence[Gates] = ()
    closed_gates: Gates = field(default_factory=dict)
    calling_gates: Gates = field(default_factory=dict)
    accesses: list[Access] = field(default_factory=list)

    @contextmanager
    def at(self, operation: Operation) -> Iterator[None]:
        """What is built here bears TensorFlow's name, and so does any error."""
        outer, name = self.builder.origin, self.prefix + operation.name.replace(":", "/")
        self.builder.origin = name, f"from {operation}"
        try:
            yield
        except (GeError, TypeError, ValueError, OverflowError) as problem:
            error = type(problem) if isinstance(problem, GeError) else GraphError
            raise error(f"{operation}: {problem}") from None
        finally:
            self.builder.origin = outer

    def subgraph(self, name: str) -> Scope:
        builder = GraphBuilder(f"{name}#{next(self.numbers)}")
        return replace(self, builder=builder, closed_gates={}, accesses=[])

    def call(self, function: Function, arguments: Sequence[Value]) -> list[Value]:
        prefix = f"{self.builder.origin[0]}/" if self.builder.origin else ""
        inner = replace(self, prefix=prefix, values={}, gates={}, calling_gates=self.closed_gates)
        return inner.run(function, arguments)

    def run(self, function: Function, arguments: Sequence[Value]) -> list[Value]:
        if len(arguments) != len(function.parameters):
            problem = f"takes {len(function.parameters)} inputs but gets {len(arguments)}"
            raise GraphError(f'function "{function.name}" {problem}')
        self.values.update(zip(function.parameters, arguments, strict=True))
        for operation in function.operations:
            with self.at(operation):
                self._add(operation)
        return list(map(self.result, function.results))

    def result(self, port: Port) -> Value:
        if self.gates.get(port):
            raise GraphError(f'"{port}" is behind a Switch: it needs a Merge to be an output')
        return self._read(port)

    def _read(self, port: Port) -> Value:
        if port not in self.values:
            raise GraphError(
                f'"{port.node}" has no output {port.number}, or none that is supported'
            )
        return self.values[port]

    def _add(self, operation: Operation) -> None:
        inputs = list(map(self._read, operation.inputs))
        self.input_gates = sides = [self.gates.get(port, {}) for port in operation.inputs]
        controls = [self.gates.get(name, {}) for name in operation.controls]
        # A Merge waits for its control edges, but runs even if what they come from does not.
        sides = [gates_after_merge(sides)] if operation.type == "Merge" else [*sides, *controls]
        self.gates[operation.name] = gates = {gate: None for side in sides for gate in side}
        self.closed_gates = self.calling_gates | gates
        results = self._convert(operation, inputs)
        for number, result in enumerate(results):
            if (port := Port(operation.name, number)) not in self.values:  # else it is fed
                self.values[port], self.gates[port] = result, gates
                if operation.type == "Switch" and isinstance(inputs[1], TensorHolder):
                    self.gates[port] = gates | gate_at(inputs[1], number)

    def _convert(self, operation: Operation, inputs: Sequence[Value]) -> list[Value]:
        if self.library.defines(operation.type):
            return self.call(self.library.function(operation.type), inputs)
        converter = CONVERTERS[operation.type]
        with marking(operation.type, inputs):
            return converter(inputs, self._attributes(operation, converter), self)

    def _attributes(self, operation: Operation, converter: Converter) -> dict[str, Any]:
        values = {}
        for name, attribute in sorted(operation.attributes.items()):
            if isinstance(attribute, Function):
                values[name] = attribute
            elif converter.takes(name):
                try:
                    values[name] = attribute_value(attribute, self.library.function)
                except GeError as problem:
                    raise type(problem)(f"attribute {name}: {problem}") from None
            elif name not in converter.hints and not is_implied(name, attribute):
                raise UnsupportedError(f"attribute {name} is not supported")
        return values


def is_implied(name: str, attribute: Any) -> bool:
    """Notes for TensorFlow's own passes, and the number and types of the inputs."""
    is_type = attribute.HasField("type") or (attribute.HasField("list") and not attribute.list.i)
    return name.startswith("_") or name == "N" or (name.startswith("T") and is_type)

"""From a `GraphDef`'s messages to functions, and which of their operators are supported."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ge.error import GraphError, UnsupportedError
from ge.frontends.expansion import Expansion, Extent, total, within_limits
from ge.frontends.tensorflow.converters import CONVERTERS
from ge.frontends.tensorflow.diagnostics import needed_inputs
from ge.frontends.tensorflow.frames import FRAME_TYPES, with_loops_extracted
from ge.frontends.tensorflow.functions import Function, Operation, Port, function_of
from ge.frontends.tensorflow.protos import dense_bytes
from ge.frontends.tensorflow.schema import Message

_VARIABLES = {"Variable", "VariableV2", "VarHandleOp"}


class Library:
    def __init__(self, graph: Message) -> None:
        self._definitions: dict[str, Message] = {}
        for each in graph.library.function:
            if self._definitions.setdefault(each.signature.name, each) != each:
                raise GraphError(f'two TensorFlow functions are named "{each.signature.name}"')
        self._functions: dict[str, Function] = {}
        self._structured: dict[str, Function] = {}

    def operations(self, nodes: Iterable[Message]) -> dict[str, Operation]:
        by_name: dict[str, Message] = {}
        for node in nodes:
            if node.name in by_name:
                raise GraphError(f'two TensorFlow nodes are named "{node.name}"')
            by_name[node.name] = node
        types = {name: node.op for name, node in by_name.items()}
        operations = {}
        for name, node in by_name.items():
            controls = [text[1:] for text in node.input if text.startswith("^")]
            needed = needed_inputs(node, by_name)
            inputs = [self._port(text, types) for text in needed]
            ignored = [x.partition(":")[0] for x in {*node.input} - {*needed} if x[:1] != "^"]
            op_type, attributes = ("NoOp", {}) if node.op == "PrintV2" else (node.op, node.attr)
            operations[name] = Operation(name, op_type, inputs, controls, attributes, ignored)
        return operations

    def _port(self, text: str, types: dict[str, str]) -> Port:
        """A graph has `node:number`. A function has `node:output:number`, by the output's name."""
        if text.count(":") != 2:
            return port_named(text)
        name, output, number = text.split(":")
        port, op_type = port_named(f"{name}:{number}"), types.get(name, "")
        if op_type in self._definitions:
            outputs = [each.name for each in self._definitions[op_type].signature.output_arg]
        elif op_type not in CONVERTERS or not (outputs := CONVERTERS[op_type].outputs):
            return port
        if output not in outputs:
            raise GraphError(f'"{text}" names no output of {op_type}')
        return Port(name, outputs.index(output) + port.number)

    def defines(self, name: str) -> bool:
        return name in self._definitions

    def function(self, name: str) -> Function:
        """Ready to be converted."""
        if name not in self._structured:
            self._structured[name] = with_loops_extracted(self._as_written(name))
        return self._structured[name]

    def _as_written(self, name: str) -> Function:
        if name not in self._definitions:
            raise GraphError(f'the graph\'s library has no function "{name}"')
        if name not in self._functions:
            definition = self._definitions[name]
            types = {node.name: node.op for node in definition.node_def}
            parameters = [Port(each.name) for each in definition.signature.input_arg]
            results = []
            for each in definition.signature.output_arg:
                if each.name not in definition.ret:
                    raise GraphError(f'function "{name}" does not give its output "{each.name}"')
                results.append(self._port(definition.ret[each.name], types))
            operations = self.operations(definition.node_def)
            effects = sorted(definition.control_ret.values())
            self._functions[name] = function_of(name, operations, parameters, results, effects)
        return self._functions[name]

    def refuse_unsupported(self, operations: Iterable[Operation]) -> None:
        """One error for all that cannot be converted, in the functions that they call too."""
        examples: dict[str, str] = {}
        groups, seen = [operations], set[str]()
        for group in groups:
            for operation in group:
                if not (self.defines(operation.type) or _is_supported(operation.type)):
                    examples.setdefault(operation.type, operation.name)
                    continue
                for _, name in self._called_by(operation):
                    if isinstance(name, str) and name not in seen:
                        seen.add(name)
                        groups.append(self._as_written(name).operations)
        if examples:
            lines = [f'{op_type}, such as "{name}"' for op_type, name in sorted(examples.items())]
            lines.append(
                "hint: freeze the graph, so that its variables become constants"
                if _VARIABLES & examples.keys()
                else "hint: to cut them off, name later nodes as inputs or earlier ones as outputs"
            )
            first = f"unsupported TensorFlow operators: {', '.join(sorted(examples))}"
            raise UnsupportedError("\n  ".join([first, *lines]))

    def refuse_excess(self, main: Function) -> None:
        expansion = Expansion()

        def extent(operation: Operation) -> Extent:
            parts = [Extent(1, _filled_bytes(operation))]
            for key, callee in self._called_by(operation):
                function = self.function(callee) if isinstance(callee, str) else callee
                title, inner = f'function "{function.name}"', map(extent, function.operations)
                # A loop's condition is converted before the loop, and again in its body.
                parts += [expansion.of_body(title, id(function), inner)] * (1 + (key == "cond"))
            return total(parts)

        within_limits((str(operation), extent(operation)) for operation in main.operations)

    def _called_by(self, operation: Operation) -> Iterator[tuple[str, str | Function]]:
        """Each function or its name, with the attribute that has it."""
        if self.defines(operation.type):
            yield "", operation.type
        for key in sorted(each for each in operation.attributes if not each.startswith("_")):
            if isinstance(attribute := operation.attributes[key], Function):
                yield key, attribute
            elif attribute.HasField("func"):
                yield key, attribute.func.name
            else:
                yield from ((key, each.name) for each in attribute.list.func)


def _filled_bytes(operation: Operation) -> int:
    """Constants that are written out count too, which does no harm: a file holds under 2 GiB."""
    return (
        dense_bytes(operation.attributes["value"].tensor) if "value" in operation.attributes else 0
    )


def _is_supported(op_type: str) -> bool:
    return op_type in CONVERTERS or op_type in FRAME_TYPES


def port_named(text: str) -> Port:
    name, colon, number = text.partition(":")
    if colon and not (number.isascii() and number.isdigit() and len(number) < 10):
        raise GraphError(f'"{text}" is not the name of a tensor, such as "node" or "node:1"')
    return Port(name, int(number or 0))

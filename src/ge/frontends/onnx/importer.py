"""The walk over an ONNX graph. What each operator becomes is in the converters."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import onnx
from onnx import AttributeProto, helper

from ge._base.types import FLOAT32
from ge._runtime.description import Form
from ge._runtime.text import Strings
from ge.error import GeError, GraphError, UnsupportedError
from ge.es import GraphBuilder, TensorHolder
from ge.frontends.onnx import library, ports
from ge.frontends.onnx.converters import Converter, Site
from ge.frontends.onnx.library import Library, Opsets, node_name
from ge.frontends.onnx.order import free_names, in_running_order
from ge.frontends.onnx.plugins import apply_plugin
from ge.frontends.onnx.protos import (
    array_of,
    attribute_value,
    data_type,
    declared_port,
    dense_array_of,
    type_of,
)
from ge.frontends.onnx.structure import check_names, weight_names
from ge.frontends.onnx.values import Text, Value, assembled, described, form_of, parts_of
from ge.graph import Graph
from ge.graph.names import DEFAULT_OF, DESCRIPTION, LOOSE_SYMBOLS, SOURCE_PORTS, SOURCE_TENSORS
from ge.graph.tensor_desc import UNKNOWN_DIM

_FIRST_VERSION_WITH_DEFAULTS = 4  # before it, every initialiser had to be listed as an input


def import_model(model: onnx.ModelProto) -> Graph:
    check_names(model)
    known, opsets = Library(model), library.opsets_of(model.opset_import)
    known.refuse_unsupported(model.graph.node, opsets, model.graph.sparse_initializer)
    scope = Scope(known, opsets, GraphBuilder(model.graph.name), itertools.count(), Strings())
    weights, inputs, tensor_count = set(weight_names(model.graph)), [], 0
    for value in (x for x in model.graph.input if x.name not in weights):
        with scope.at(value.name, "input"):
            inputs.append(port := declared_port(value.name, value.type))
            scope.values[value.name] = ports.create_input(scope.builder, port, tensor_count)
            tensor_count += len(port.tensors)
    has_defaults = model.ir_version >= _FIRST_VERSION_WITH_DEFAULTS
    defaults = {value.name for value in model.graph.input if has_defaults} & weights
    scope.convert_graph(model.graph, defaults)
    graph = scope.build(scope.results)
    outputs = list(map(ports.output_port, model.graph.output, scope.results))
    # A model with no strings needs no table at run time, not even for the empty string.
    strings = scope.strings.texts if scope.strings.texts[1:] or any(scope.reads_text) else []
    graph.set_attr(DESCRIPTION, ports.describe(model, inputs, defaults, outputs, strings).as_text())
    shapes = (node.outputs[0].description.declared_shape or () for node in graph.input_nodes())
    symbols = Counter(size for shape in shapes for size in shape if isinstance(size, str))
    if repeated := [symbol for symbol, count in symbols.items() if count > 1]:
        graph.set_attr(LOOSE_SYMBOLS, repeated)
    _record_names(model.graph, scope.values)
    if (last := graph.output_node()) and model.graph.output:
        last.set_attr("output_names", [name for port in outputs for name in port.tensors])
    return graph


def _record_names(graph: onnx.GraphProto, values: Mapping[str, Value | None]) -> None:
    """So that options such as out_nodes can name tensors as the ONNX file does."""
    names = [(SOURCE_TENSORS, name, name) for name in values]
    for node in graph.node:
        names += [(SOURCE_PORTS, f"{node_name(node)}:{n}", x) for n, x in enumerate(node.output)]
    for kind, name, tensor in names:
        if isinstance(holder := values.get(tensor), TensorHolder):
            attributes = holder.node.outputs[holder.port].description.attributes
            attributes.setdefault(kind, []).append(name)


@dataclass
class Scope:
    """The names of one graph, or of one call of a function."""

    library: Library
    opsets: Opsets
    builder: GraphBuilder
    subgraph_numbers: Iterator[int]
    strings: Strings
    reads_text: list[bool] = field(default_factory=list)  # shared with the scopes within
    values: dict[str, Value | None] = field(default_factory=dict)
    results: list[Value] = field(default_factory=list)
    arguments: Mapping[str, AttributeProto] = field(default_factory=dict)  # of the function
    prefix: str = ""
    undeclared: dict[TensorHolder, TensorHolder] = field(default_factory=dict)  # to the outer value

    @contextmanager
    def at(self, name: str, kind: str) -> Iterator[None]:
        """What is built here bears the ONNX name, and so does any error."""
        outer, name = self.builder.origin, self.prefix + name
        self.builder.origin = name, f'from ONNX {kind} "{name}"'
        try:
            yield
        except (GeError, TypeError, ValueError, OverflowError) as problem:
            error = type(problem) if isinstance(problem, GeError) else GraphError
            raise error(f'ONNX {kind} "{name}": {problem}') from None
        finally:
            self.builder.origin = outer

    def convert_graph(self, graph: onnx.GraphProto, replaceable: Container[str] = ()) -> None:
        """Everything but the graph's inputs. A call may give the `replaceable` initialisers."""
        site = Site(self.builder, "", 0, 1, (), self.strings)
        for tensor in graph.initializer:
            with self.at(tensor.name, "initializer"):
                self.values[tensor.name] = site.constant(array_of(tensor))
        for sparse in graph.sparse_initializer:
            with self.at(name := sparse.values.name, "initializer"):
                self.values[name] = site.constant(dense_array_of(sparse))
        for name in weight_names(graph):
            if name in replaceable and isinstance(holder := self.values[name], TensorHolder):
                holder.node.set_attr(DEFAULT_OF, name)
        self._convert_all(graph.node)
        self.results = []
        for output in graph.output:
            if (value := self.values.get(output.name)) is None:
                raise GraphError(f'nothing in the ONNX graph gives its output "{output.name}"')
            self.results.append(value)

    def build(self, results: Sequence[Value]) -> Graph:
        return self.builder.build_and_reset(parts_of(*results))

    def _convert_all(self, nodes: Sequence[onnx.NodeProto]) -> None:
        for node in in_running_order(nodes):
            with self.at(node_name(node), node.op_type):
                inputs = list(map(self._read, node.input))
                attributes = library.attributes_of(node, self.arguments)
                results: Sequence[Value | None]
                if plugin := self.library.plugin(node, self.opsets):
                    values = {name: attribute_value(each) for name, each in attributes.items()}
                    results = apply_plugin(plugin, node, _tensors(inputs), values, self.builder)
                elif converter := self.library.converter(node, self.opsets):
                    results = self._convert(node, converter, inputs, attributes)
                else:
                    results = self._expand(node, inputs, attributes)
                for position, name in enumerate(node.output):
                    if name and (position >= len(results) or results[position] is None):
                        raise UnsupportedError(f"output {position} is not supported")
                    if name:
                        self.values[name] = results[position]

    def _read(self, name: str) -> Value | None:
        if name and name not in self.values:
            raise GraphError(f'it reads "{name}", which nothing gives: an edge dangles')
        if isinstance(value := self.values.get(name), Text):
            self.reads_text[:] = [True]
        return value

    def _convert(
        self,
        node: onnx.NodeProto,
        converter: Converter,
        inputs: Sequence[Value | None],
        attributes: Mapping[str, AttributeProto],
    ) -> Sequence[Value | None]:
        if (outputs := self._text_outputs(node, converter, inputs)) is not None:
            codes = [x.codes if isinstance(x, Text) else x for x in inputs]
            pairs = zip(
                _tensors(self._convert(node, converter, codes, attributes)), outputs, strict=False
            )
            return [Text(holder) if holder and is_text else holder for holder, is_text in pairs]
        converter.check(inputs, attributes)
        graphs = {name: each.g for name, each in attributes.items() if each.HasField("g")}
        names = dict.fromkeys(name for graph in graphs.values() for name in free_names(graph))
        outer = {name: value for name in names if (value := self._read(name)) is not None}
        values = {
            name: partial(self._subgraph, each.g, outer)
            if name in graphs
            else attribute_value(each)
            for name, each in attributes.items()
            # Exporters write an empty string for "not set".
            if each.s or each.type != each.STRING or not converter.has_default(name)
        }
        if "site" in converter.signature.parameters:
            opset, captured = library.opset_for(node, self.opsets), parts_of(*outer.values())
            values["site"] = Site(
                self.builder, node.op_type, opset, len(node.output), captured, self.strings
            )
        converter.signature.bind(*inputs, **values)  # its error does not name our function
        results = converter.function(*inputs, **values)
        return [results] if isinstance(results, Value) else results

    def _text_outputs(
        self, node: onnx.NodeProto, converter: Converter, inputs: Sequence[Value | None]
    ) -> list[bool] | None:
        """Which outputs are strings, if a converter for numbers is to work on the inputs' codes."""
        texts = [position for position, value in enumerate(inputs) if isinstance(value, Text)]
        if not texts or not converter.annotation(texts[0]).startswith("Holder"):
            return None
        is_text = [None if value is None else isinstance(value, Text) for value in inputs]
        return library.text_outputs(node, self.opsets, is_text)

    def _subgraph(
        self, graph: onnx.GraphProto, outer: Mapping[str, Value], forms: Sequence[Form]
    ) -> Scope:
        """Its own inputs come first, then the values that it may read from outside."""
        builder = GraphBuilder(f"{graph.name}#{next(self.subgraph_numbers)}")
        inner = replace(self, builder=builder, values={}, undeclared=dict(self.undeclared))
        holders = map(builder.create_input, itertools.count())
        given = itertools.chain(forms, itertools.repeat(Form()))
        own = {each.name: assembled(next(given), holders) for each in graph.input}
        for name, value in outer.items():
            inner.values[name] = copy = assembled(form_of(value), holders)
            inner.undeclared.update(zip(parts_of(copy), parts_of(value), strict=True))
        inner.values |= own
        for declared in graph.input:
            element = declared.type.tensor_type.elem_type
            if element and isinstance(holder := own[declared.name], TensorHolder):
                with inner.at(declared.name, "input"):
                    holder.set_data_type(data_type(element))
                    shape = ports.tensor_shape(declared_port(declared.name, declared.type))
                    if shape is not None:
                        holder.set_shape(shape)
        inner.convert_graph(graph)
        return inner

    # Functions

    def _expand(
        self,
        node: onnx.NodeProto,
        inputs: Sequence[Value | None],
        attributes: Mapping[str, AttributeProto],
    ) -> list[Value | None]:
        if (function := self.library.local_function(node)) is None:
            call = helper.make_node(node.op_type, node.input, node.output, domain=node.domain)
            for position, holder in enumerate(inputs):
                call.input[position] *= holder is not None
            for name, attribute in attributes.items():
                call.attribute.append(attribute)
                call.attribute[-1].name = name
            function = library.standard_function(
                call, self.opsets, partial(self._types, node, inputs)
            )
            opsets = {**self.opsets, **library.opsets_of(function.opset_import)}
            self.library.refuse_unsupported(function.node, opsets)
        if len(inputs) > len(function.input):
            raise GraphError(f"it has {len(inputs)} inputs but takes {len(function.input)}")
        inner = replace(
            self,
            opsets={**self.opsets, **library.opsets_of(function.opset_import)},
            values=dict(itertools.zip_longest(function.input, inputs)),
            arguments=library.arguments_of(function, attributes),
            prefix=f"{self.prefix}{node_name(node)}/",
        )
        inner._convert_all(function.node)
        return [inner.values.get(name) for name in function.output]

    def _types(self, node: onnx.NodeProto, inputs: Sequence[Value | None]) -> list[onnx.TypeProto]:
        """Some bodies depend on these. Inferring them is slow, so it is put off until then."""
        for holder, outer in self.undeclared.items():
            if outer.shape is not None and outer.dtype is not None:
                sizes = [size if isinstance(size, int) else UNKNOWN_DIM for size in outer.shape]
                holder.set_data_type(outer.dtype).set_shape(sizes)
        self.undeclared.clear()
        types = [onnx.TypeProto() for _ in inputs]
        for position, given in enumerate(inputs):
            if given is not None:
                form, holder = form_of(given), parts_of(given)[0]
                # The body of SequenceMap depends only on which inputs are sequences.
                if holder.dtype is None and node.op_type != "SequenceMap":
                    raise UnsupportedError(f"the type of input {position} must be known on import")
                types[position] = type_of(form, holder.dtype or FLOAT32, holder.shape)
        return types


def _tensors(values: Sequence[Value | None]) -> list[TensorHolder | None]:
    for other in (x for x in values if x is not None and not isinstance(x, TensorHolder)):
        raise UnsupportedError(
            f"only tensors of numbers are supported, not {described(form_of(other))}"
        )
    return [x if isinstance(x, TensorHolder) else None for x in values]

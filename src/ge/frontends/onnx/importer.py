"""The walk over an ONNX graph. What each operator becomes is in the converters."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import onnx
from onnx import AttributeProto, helper

from ge.error import GeError, GraphError, UnsupportedError
from ge.es import GraphBuilder, TensorHolder
from ge.frontends.onnx import library
from ge.frontends.onnx.converters import Converter, Site
from ge.frontends.onnx.library import Library, Opsets, node_name
from ge.frontends.onnx.order import free_names, in_running_order
from ge.frontends.onnx.plugins import apply_plugin
from ge.frontends.onnx.protos import array_of, attribute_value, declaration, dense_array_of
from ge.frontends.onnx.structure import check_names, weight_names
from ge.graph import Graph, Tensor
from ge.graph.names import DEFAULT_OF, LOOSE_SYMBOLS, SOURCE_PORTS, SOURCE_TENSORS
from ge.graph.tensor_desc import UNKNOWN_DIM

_FIRST_VERSION_WITH_DEFAULTS = 4  # before it, every initialiser had to be listed as an input


def import_model(model: onnx.ModelProto) -> Graph:
    check_names(model)
    known, opsets = Library(model), library.opsets_of(model.opset_import)
    known.refuse_unsupported(model.graph.node, opsets, model.graph.sparse_initializer)
    scope = _Scope(known, opsets, GraphBuilder(model.graph.name), itertools.count())
    weights = set(weight_names(model.graph))
    for index, value in enumerate(x for x in model.graph.input if x.name not in weights):
        with scope.at(value.name, "input"):
            data_type, shape = declaration(value)
            scope.values[value.name] = scope.builder.create_input(
                index, name=value.name, data_type=data_type, shape=shape
            )
    has_defaults = model.ir_version >= _FIRST_VERSION_WITH_DEFAULTS
    graph = scope.finish(model.graph, {value.name for value in model.graph.input if has_defaults})
    shapes = (node.outputs[0].description.declared_shape or () for node in graph.input_nodes())
    symbols = Counter(size for shape in shapes for size in shape if isinstance(size, str))
    if repeated := [symbol for symbol, count in symbols.items() if count > 1]:
        graph.set_attr(LOOSE_SYMBOLS, repeated)
    _record_names(model.graph, scope.values)
    if (last := graph.output_node()) and model.graph.output:
        last.set_attr("output_names", [value.name for value in model.graph.output])
    return graph


def _record_names(graph: onnx.GraphProto, values: Mapping[str, TensorHolder | None]) -> None:
    """So that options such as out_nodes can name tensors as the ONNX file does."""
    names = [(SOURCE_TENSORS, name, name) for name in values]
    for node in graph.node:
        names += [(SOURCE_PORTS, f"{node_name(node)}:{n}", x) for n, x in enumerate(node.output)]
    for kind, name, tensor in names:
        if (holder := values.get(tensor)) is not None:
            attributes = holder.node.outputs[holder.port].description.attributes
            attributes.setdefault(kind, []).append(name)


@dataclass
class _Scope:
    """The names of one graph, or of one call of a function."""

    library: Library
    opsets: Opsets
    builder: GraphBuilder
    subgraph_numbers: Iterator[int]
    values: dict[str, TensorHolder | None] = field(default_factory=dict)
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

    def finish(self, graph: onnx.GraphProto, replaceable: Container[str] = ()) -> Graph:
        """Everything but the graph's inputs. A call may give the `replaceable` initialisers."""
        for tensor in graph.initializer:
            with self.at(tensor.name, "initializer"):
                self.values[tensor.name] = self.builder.create_const(Tensor(array_of(tensor)))
        for sparse in graph.sparse_initializer:
            with self.at(name := sparse.values.name, "initializer"):
                self.values[name] = self.builder.create_const(Tensor(dense_array_of(sparse)))
        for name in weight_names(graph):
            if name in replaceable and (holder := self.values[name]):
                holder.node.set_attr(DEFAULT_OF, name)
        self._convert_all(graph.node)
        outputs = []
        for value in graph.output:
            if (holder := self.values.get(value.name)) is None:
                raise GraphError(f'nothing in the ONNX graph gives its output "{value.name}"')
            outputs.append(holder)
        return self.builder.build_and_reset(outputs)

    def _convert_all(self, nodes: Sequence[onnx.NodeProto]) -> None:
        for node in in_running_order(nodes):
            with self.at(node_name(node), node.op_type):
                inputs = list(map(self._read, node.input))
                attributes = library.attributes_of(node, self.arguments)
                results: Sequence[TensorHolder | None]
                if plugin := self.library.plugin(node, self.opsets):
                    values = {name: attribute_value(each) for name, each in attributes.items()}
                    results = apply_plugin(plugin, node, inputs, values, self.builder)
                elif converter := self.library.converter(node, self.opsets):
                    results = self._convert(node, converter, inputs, attributes)
                else:
                    results = self._expand(node, inputs, attributes)
                for position, name in enumerate(node.output):
                    if name and (position >= len(results) or results[position] is None):
                        raise UnsupportedError(f"output {position} is not supported")
                    if name:
                        self.values[name] = results[position]

    def _read(self, name: str) -> TensorHolder | None:
        if name and name not in self.values:
            raise GraphError(f'it reads "{name}", which nothing gives: an edge dangles')
        return self.values.get(name)

    def _convert(
        self,
        node: onnx.NodeProto,
        converter: Converter,
        inputs: Sequence[TensorHolder | None],
        attributes: Mapping[str, AttributeProto],
    ) -> Sequence[TensorHolder | None]:
        converter.check(inputs, attributes)
        graphs = {name: each.g for name, each in attributes.items() if each.HasField("g")}
        names = dict.fromkeys(name for graph in graphs.values() for name in free_names(graph))
        outer = {name: holder for name in names if (holder := self._read(name)) is not None}
        values = {
            name: self._subgraph(each.g, outer) if name in graphs else attribute_value(each)
            for name, each in attributes.items()
            # Exporters write an empty string for "not set".
            if each.s or each.type != each.STRING or not converter.has_default(name)
        }
        if "site" in converter.signature.parameters:
            opset, captured = library.opset_for(node, self.opsets), list(outer.values())
            values["site"] = Site(self.builder, node.op_type, opset, len(node.output), captured)
        converter.signature.bind(*inputs, **values)  # its error does not name our function
        results = converter.function(*inputs, **values)
        return [results] if isinstance(results, TensorHolder) else results

    def _subgraph(self, graph: onnx.GraphProto, outer: Mapping[str, TensorHolder]) -> Graph:
        """Its own inputs come first, then the values that it may read from outside."""
        builder = GraphBuilder(f"{graph.name}#{next(self.subgraph_numbers)}")
        inner = replace(self, builder=builder, values={}, undeclared=dict(self.undeclared))
        for index, (name, value) in enumerate(outer.items(), len(graph.input)):
            inner.values[name] = holder = builder.create_input(index)
            inner.undeclared[holder] = value
        for index, declared in enumerate(graph.input):
            inner.values[declared.name] = holder = builder.create_input(index)
            with inner.at(declared.name, "input"):
                if declared.type.WhichOneof("value") and declared.type.tensor_type.elem_type:
                    data_type, shape = declaration(declared)
                    holder.set_data_type(data_type)
                    if shape is not None:
                        holder.set_shape(shape)
        return inner.finish(graph)

    # Functions

    def _expand(
        self,
        node: onnx.NodeProto,
        inputs: Sequence[TensorHolder | None],
        attributes: Mapping[str, AttributeProto],
    ) -> list[TensorHolder | None]:
        if (function := self.library.local_function(node)) is None:
            call = helper.make_node(node.op_type, node.input, node.output, domain=node.domain)
            for position, holder in enumerate(inputs):
                call.input[position] *= holder is not None
            for name, attribute in attributes.items():
                call.attribute.append(attribute)
                call.attribute[-1].name = name
            function = library.standard_function(call, self.opsets, lambda: self._types(inputs))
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

    def _types(self, inputs: Sequence[TensorHolder | None]) -> list[onnx.TypeProto]:
        """Some bodies depend on these. Inferring them is slow, so it is put off until then."""
        for holder, outer in self.undeclared.items():
            if outer.shape is not None and outer.dtype is not None:
                sizes = [size if isinstance(size, int) else UNKNOWN_DIM for size in outer.shape]
                holder.set_data_type(outer.dtype).set_shape(sizes)
        self.undeclared.clear()
        types = [onnx.TypeProto() for _ in inputs]
        for position, given in enumerate(inputs):
            if given is not None:
                if given.dtype is None:
                    raise UnsupportedError(f"the type of input {position} must be known on import")
                element = helper.np_dtype_to_tensor_dtype(given.dtype)
                types[position] = helper.make_tensor_type_proto(element, given.shape)
        return types

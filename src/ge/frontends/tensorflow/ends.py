"""Where a graph is cut: the tensors that become its inputs and its outputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ge._base.spelling import suggestion
from ge.error import InputError
from ge.frontends.tensorflow.converters import CONVERTERS
from ge.frontends.tensorflow.functions import Operation, Port
from ge.frontends.tensorflow.library import port_named
from ge.frontends.tensorflow.operators.direct import COMPARISONS
from ge.frontends.tensorflow.protos import data_type, shape_of
from ge.frontends.tensorflow.schema import Message
from ge.graph import DataType

PLACEHOLDERS = ("Placeholder", "PlaceholderV2")

_FIRST_WITH_SCALAR_PLACEHOLDERS = 22  # in older graphs, a shape with no sizes is an unknown one
_NEVER_OUTPUTS = (*PLACEHOLDERS, "Const", "NoOp", "Assert")
_TYPE_ATTRIBUTES = ("dtype", "DstT", "out_type", "output_type", "element_dtype", "Tparams", "T")
_TYPED_BY_DEFAULT = {"Shape": "INT32", "Size": "INT32", "ArgMax": "INT64", "ArgMin": "INT64"}
_FIXED_TYPES = {"Rank": "INT32", "Where": "INT64", "ResizeBilinear": "FLOAT"}
_FIXED_TYPES |= dict.fromkeys([*COMPARISONS, "All", "Any"], "BOOL")
_INDEX_OUTPUTS = {"TopKV2": "index_type", "Unique": "out_idx", "Merge": ""}
_LEADING_INDEX = ("Split", "Concat", "Fill", "Select", "SelectV2", "OneHot", "ScatterNd")


def find_port(operations: Mapping[str, Operation], name: str, role: str) -> Port:
    if (port := port_named(name)).node not in operations:
        hint = suggestion(port.node, operations)
        raise InputError(f'there is no node "{port.node}" to be an {role}{hint}')
    return port


def unread(operations: Mapping[str, Operation]) -> list[str]:
    """The operations that are outputs if none are named."""
    read = {port.node for each in operations.values() for port in each.inputs}
    read.update(name for each in operations.values() for name in each.ignored)
    # A NoOp that gathers the effects of a function also waits for its results.
    read.update(x for each in operations.values() if each.type != "NoOp" for x in each.controls)
    return [
        x.name for x in operations.values() if x.name not in read and x.type not in _NEVER_OUTPUTS
    ]


def declared_shape(graph: Message, operation: Operation, port: Port) -> list[int] | None:
    attributes = operation.attributes
    if operation.type.startswith("Placeholder") and "shape" in attributes:
        shape = shape_of(attributes["shape"].shape)
        # Graphs that record no version are taken as new.
        is_old = 0 < graph.versions.producer < _FIRST_WITH_SCALAR_PLACEHOLDERS
        return None if is_old and not shape else shape
    shapes = attributes["_output_shapes"].list.shape if "_output_shapes" in attributes else ()
    return shape_of(shapes[port.number]) if port.number < len(shapes) else None


def declared_type(operations: Mapping[str, Operation], port: Port) -> DataType:
    """A file has no types on its edges, so the attributes at either end must tell."""
    for found in _types(operations, port):
        return found
    raise InputError("the graph does not tell its type: give it in `types`")


def _types(operations: Mapping[str, Operation], port: Port) -> Iterator[DataType]:
    producer = operations[port.node]
    if producer.type in _FIXED_TYPES:
        yield DataType[f"DT_{_FIXED_TYPES[producer.type]}"]
    elif producer.type in _TYPED_BY_DEFAULT:
        yield from _stated(producer, "out_type", "output_type")
        yield DataType[f"DT_{_TYPED_BY_DEFAULT[producer.type]}"]
    elif producer.type in _INDEX_OUTPUTS and port.number:
        yield from _stated(producer, _INDEX_OUTPUTS[producer.type])
        yield DataType.DT_INT32
    elif producer.type in CONVERTERS:
        yield from _stated(producer, *_TYPE_ATTRIBUTES)
        for name in ("Tout", "T"):
            listed = producer.attributes[name].list.type if name in producer.attributes else ()
            yield from map(data_type, listed[port.number : port.number + 1])
    for reader in (each for each in operations.values() if each.type in CONVERTERS):
        if list(reader.inputs[:1]) == [port] and reader.type not in _LEADING_INDEX:
            yield from _stated(reader, "SrcT", "Tparams", "T")
    yield from _stated(producer, *_TYPE_ATTRIBUTES, "Tidx")


def _stated(operation: Operation, *names: str) -> Iterator[DataType]:
    for name in names:
        if name in operation.attributes and operation.attributes[name].HasField("type"):
            yield data_type(operation.attributes[name].type)

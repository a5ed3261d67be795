"""The inputs and the outputs of an ONNX model, and all else that its `Description` holds."""

from __future__ import annotations

from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import replace

import onnx

from ge._runtime.binary import named_type
from ge._runtime.description import MOST_ITEM_AXES, STRING, Description, Form, Port
from ge.error import GeError
from ge.es import GraphBuilder
from ge.frontends.onnx.protos import declared_port
from ge.frontends.onnx.values import Value, assembled, form_of
from ge.graph.tensor_desc import UNKNOWN_DIM

_PLACEHOLDERS = (None, "?", "None", "-1")  # some exporters give every unknown size the same one


def tensor_shape(port: Port) -> list[int | str] | None:
    if port.shape is None:
        return None
    return [UNKNOWN_DIM if size is None or size in _PLACEHOLDERS else size for size in port.shape]


def create_input(builder: GraphBuilder, port: Port, first_index: int) -> Value:
    form = port.form
    declared = {
        "": (form.dtype, tensor_shape(port)),
        "/items": (form.dtype, None if port.shape is None else [-1] * (1 + len(port.shape))),
        "/shapes": ("int64", [-1, 1 + MOST_ITEM_AXES]),
        "/present": ("bool", []),
        "/keys": (form.key, [-1]),
        "/values": (form.dtype, [-1]),
    }
    holders = []
    for index, part in enumerate(form.parts, first_index):
        dtype, shape = declared[part]
        data_type = named_type("int64" if dtype == STRING else dtype)
        holders.append(
            builder.create_input(index, name=port.name + part, data_type=data_type, shape=shape)
        )
    return assembled(form, iter(holders))


def output_port(declared: onnx.ValueInfoProto, value: Value | None = None) -> Port:
    """Nothing depends on how an output is declared, so the form is the value's own."""
    port = Port(declared.name, Form())
    with suppress(GeError):
        port = declared_port(declared.name, declared.type)
    form = Form() if value is None else form_of(value)
    return replace(
        port, form=replace(form, dtype=form.dtype or port.form.dtype.replace(STRING, ""))
    )


def describe(
    model: onnx.ModelProto,
    inputs: Sequence[Port],
    defaults: Container[str],
    outputs: Sequence[Port],
    strings: Sequence[str],
) -> Description:
    origin = {
        "producer_name": _text(model.producer_name),
        "graph_name": model.graph.name,
        "domain": model.domain,
        "description": _text(model.doc_string),
        "graph_description": _text(model.graph.doc_string),
        "version": model.model_version if model.HasField("model_version") else None,
    }
    metadata = {_text(each.key): _text(each.value) for each in model.metadata_props}
    optional = [output_port(each) for each in model.graph.input if each.name in defaults]
    return Description(inputs, optional, outputs, strings, metadata, origin)


def _text(field: str | bytes) -> str:
    """Protobuf gives bytes for a field that some exporter has filled in a local encoding."""
    return field if isinstance(field, str) else field.decode(errors="backslashreplace")

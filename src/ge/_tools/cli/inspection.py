"""`ge inspect`: what a model's file holds. Nothing is compiled, and no code in it is run."""

from __future__ import annotations

import os
from dataclasses import asdict
from pathlib import Path

from google.protobuf import json_format

from ge._runtime.boundary import presented
from ge._runtime.om.container import Container, Part, is_offline, read_container
from ge._runtime.om.offline import Bundle, OfflineModel, read_offline
from ge._runtime.signature import TensorInfo
from ge._tools.cli.text import Report
from ge._tools.cli.values import type_name
from ge.frontends import is_ge_file
from ge.frontends.formats import is_tensorflow_file
from ge.graph import Graph
from ge.graph.files import air, dumps, summary
from ge.graph.files.decoding import parse_model
from ge.graph.files.schema import Message

_PARTITIONS = (
    "graph, weights, task list, TBE kernels, AI CPU kernels, shared libraries, flow model, "
    "flow submodel, input and output information, static tasks, dynamic tasks, task parameters, "
    "tiling data"
)


def describe_file(path: str | os.PathLike[str]) -> Report:
    """The file's format, and for each model in it the inputs, the outputs and the operators."""
    path = Path(path)
    with air.errors_of(path):
        report: Report = {"file": str(path), "bytes": path.stat().st_size}
        if is_offline(path):
            if (version := (found := read_container(path)).format_version) is None:
                return report | _ascend(found)
            del found  # or the weights would be held twice
            return report | _ours(path, version)
        if is_tensorflow_file(path):
            from ge.frontends.tensorflow import summary as tensorflow

            return report | {"format": "TensorFlow", "models": [tensorflow.summarise(path)]}
        if not is_ge_file(path):
            from ge.frontends.onnx.summary import summarise

            return report | {"format": "ONNX", "models": [summarise(path)]}
        form = "text dump" if path.suffix.lower() in air.TEXT_SUFFIXES else "AIR"
        return report | {"format": form, "models": [summary.summarise(air.read_model(path))]}


def _ascend(found: Container) -> Report:
    models, names = [], dict(enumerate(_PARTITIONS.split(", ")))
    for partitions in found.models:
        parts = dict(partitions)
        model = summary.summarise(parse_model(parts[Part.GRAPH])) if Part.GRAPH in parts else {}
        if parts.get(Part.WEIGHTS):
            model["weight_bytes"] = len(parts[Part.WEIGHTS])
        sizes = {names.get(kind, f"type {kind}"): len(data) for kind, data in partitions}
        models.append(model | {"partition_bytes": sizes})
    header = {"name": found.name, "version": f"{found.version:#x}", "platform": found.platform}
    return {"format": "Ascend OM", **header, "runs_here": False, "models": models}


def _ours(path: Path, version: int) -> Report:
    content = read_offline(path)
    models = content.models if isinstance(content, Bundle) else [content]
    return {
        "format": "OM bundle" if isinstance(content, Bundle) else "OM",
        "format_version": version,
        "models": list(map(_offline_model, models)),
    }


def _offline_model(model: OfflineModel) -> Report:
    report: Report = summary.summarise(parse_model(model.graph)) | {
        "name": model.name,
        "inputs": [_tensor(x) for x, _ in presented(model.inputs, model.description.inputs)],
        "outputs": [_tensor(x) for x, _ in presented(model.outputs, model.description.outputs)],
        "options": dict(model.options),
        "limits": {kind: x for kind, x in asdict(model.limits).items() if x},
        "compiles_at_first_run": model.compiled is None,
    }
    report["metadata"] |= model.metadata
    if model.compiled:
        binary = model.compiled.binary
        report["targets"] = [code.binary.target for code in model.codes]
        report["kernels"] = len(model.compiled.kernels)
        report["code_bytes"] = sum(len(code.binary.code) for code in model.codes)
        report["packed_weight_bytes"] = binary.weights.nbytes
    return report


def _tensor(info: TensorInfo) -> Report:
    return {
        "name": info.name,
        "dtype": None if info.dtype is None else type_name(info.dtype),
        "shape": None if info.shape is None else [*info.shape],
    } | ({"container": info.container} if info.container else {})


def model_as_json(source: str | os.PathLike[str] | Graph) -> str:
    """The `ModelDef` of a graph, an .air file, a dump or an .om, with GE's names for the fields.

    As in GE, the data of tensors is left out.
    """
    if isinstance(source, Graph):
        model = dumps.model_without_data(source)
    elif is_offline(source):
        with air.errors_of(Path(source)):
            model = parse_model(dict(read_container(source).models[0]).get(Part.GRAPH, b""))
    else:
        model = air.read_model(Path(source))
    return _json_of(model)


def _json_of(model: Message) -> str:
    for tensor in summary.tensors_of(model):
        tensor.ClearField("data")
    return json_format.MessageToJson(model, preserving_proto_field_name=True, sort_keys=True)

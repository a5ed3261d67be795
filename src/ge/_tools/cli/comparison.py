"""Compares every tensor of an ONNX model with onnxruntime's, and finds where they part.

A difference at a node may only be earlier rounding that the node has magnified, as a quantiser or
an ArgMax does. So if any tensor differs, onnxruntime runs again with each node reading our
tensors, and the node that is named is the first that differs even then.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper

import ge
from ge._base.arrays import is_float
from ge._tools.cli import peers
from ge._tools.cli.gaps import Gap, gap_between
from ge._tools.cli.job import Job
from ge._tools.cli.text import Report
from ge._tools.cli.values import arrays_of
from ge.frontends.onnx import files
from ge.frontends.onnx.library import Body, Library, node_name, operator_name, subgraphs_of
from ge.frontends.onnx.order import in_running_order, needed_names

_TOLERANCE, _HALF_TOLERANCE = 1e-3, 2e-2
_RANDOM = ("Random", "Bernoulli", "Multinomial")
_QUANTISERS = ("Quantize", "QLinear", "QGemm")


class _PeerError(Exception):
    pass


def compare(
    model: onnx.ModelProto,
    has_external_data: bool,
    job: Job,
    tolerance: float | None,
    progress: Callable[[str], None],
) -> Report:
    needed, library = needed_names(model.graph), Library(model)
    nodes = (node for node in in_running_order(model.graph.node) if node.op_type != "Constant")
    givers = {name: node for node in nodes for name in node.output if name in needed}
    outputs = dict(zip((value.name for value in model.graph.output), job.outputs, strict=True))
    progress("Computing every tensor")
    kept = _kept_values(model, list(givers | outputs), job)
    if tolerance is None:
        arrays = arrays_of([*kept.values(), *job.feeds.values()]).values()
        is_half = any(is_float(x.dtype) and x.itemsize <= 2 for x in arrays)
        tolerance = _HALF_TOLERANCE if is_half else _TOLERANCE
    ours = {name: value for name, value in kept.items() if _reaches_python(value)}
    tensors = {
        x: value for x, value in ours.items() if x in givers and isinstance(value, np.ndarray)
    }
    # The engines draw different numbers, so onnxruntime is given ours.
    drawn = {name for name, node in givers.items() if _draws(node, library)}
    if not (names := [name for name in ours if name not in drawn]):
        return {"skipped": "its tensors are random, or of types that onnxruntime cannot give"}

    def reference(given: Collection[str]) -> dict[str, Any]:
        cut = {name: value for name, value in tensors.items() if name in given}
        return _reference_values(model, has_external_data, names, cut, job)

    def gaps(mine: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, Gap]:
        return {x: gap_between(mine[x], theirs[x], tolerance) for x in names if x in mine}

    try:
        progress("Running onnxruntime")
        whole = gaps(ours, theirs := reference(drawn))
        parted = [name for name, gap in whole.items() if not gap.agrees]
        alone = gaps(ours, reference(tensors)) if parted else {}
    except _PeerError as problem:
        return {"skipped": f"onnxruntime failed: {problem}"}
    ends = gaps({name: kept[name] for name in outputs} if drawn else outputs, theirs)
    faulty = [x for x, gap in alone.items() if not (gap.agrees or _is_tie(gap, givers.get(x)))]
    wrong_ends, first = [name for name, gap in ends.items() if not gap.agrees], None
    if faulty:
        first = _place(faulty[0], givers, alone, "node")
    elif wrong_ends and parted:
        first = _place(parted[0], givers, whole, "rounding")
    elif wrong_ends:
        first = _place(wrong_ends[0], givers, ends, "fusion")
    return {
        "agrees": first is None,
        "tensors": len(names),
        "tolerance": tolerance,
        "first": first,
        "outputs": [{"tensor": name} | gap.as_report() for name, gap in ends.items()],
    }


def _place(
    tensor: str, givers: Mapping[str, onnx.NodeProto], gaps: Mapping[str, Gap], cause: str
) -> Report:
    node = givers.get(tensor)
    names = (node_name(node), operator_name(node)) if node else (tensor, "constant")
    place = {"node": names[0], "operator": names[1], "tensor": tensor, "cause": cause}
    return place | gaps[tensor].as_report()


def _with_outputs(model: onnx.ModelProto, names: Collection[str]) -> onnx.ModelProto:
    (copy := onnx.ModelProto()).CopyFrom(model)
    declared = {value.name: value for value in model.graph.output}
    del copy.graph.output[:]
    copy.graph.output.extend(declared.get(x) or onnx.ValueInfoProto(name=x) for x in names)
    return copy


def _kept_values(model: onnx.ModelProto, names: list[str], job: Job) -> dict[str, Any]:
    shapes = {x.name: job.feeds[x.name].shape for x in job.model.inputs if not x.container}
    compiled = ge.compile(_with_outputs(model, names), shapes, threads=job.model.threads)
    return dict(zip(names, compiled.run(job.feeds), strict=True))


def _reference_values(
    model: onnx.ModelProto,
    has_external_data: bool,
    names: list[str],
    cut: Mapping[str, Any],
    job: Job,
) -> dict[str, Any]:
    """Whatever reads a tensor in `cut` gets that value. Its node gives it under another name."""
    renamed = {name: f"{name}, as onnxruntime computes it" for name in cut}
    copy = _with_outputs(model, [renamed.get(name, name) for name in names])
    del copy.graph.value_info[:]
    for node in copy.graph.node:
        node.output[:] = [renamed.get(name, name) for name in node.output]
    for name, array in cut.items():
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        copy.graph.input.append(helper.make_tensor_value_info(name, element, array.shape))
    with tempfile.TemporaryDirectory() as folder:
        files.write_file(copy, path := Path(folder, "model.onnx"), "weights" * has_external_data)
        try:
            values = peers.reference_outputs(path, {**job.feeds, **cut}, job.model.threads)
        except Exception as problem:  # a peer may raise anything
            raise _PeerError(" ".join(str(problem).split())) from None
    return dict(zip(names, values, strict=True))


def _reaches_python(value: Any) -> bool:
    """onnxruntime gives no array of a type that NumPy lacks, such as bfloat16."""
    return all(x.dtype.type.__module__ == "numpy" for x in arrays_of(value).values())


def _draws(node: onnx.NodeProto, library: Library) -> bool:
    is_dropping = node.op_type == "Dropout" and any(node.input[2:])
    function = library.local_function(node)
    bodies: list[Body] = [*subgraphs_of(node), *([function] if function else [])]
    within = (_draws(inner, library) for body in bodies for inner in body.node)
    return node.op_type.startswith(_RANDOM) or is_dropping or any(within)


def _is_tie(gap: Gap, node: onnx.NodeProto | None) -> bool:
    """A value that lies halfway between two steps may be quantised to either."""
    return gap.steps == 1 and bool(node and any(word in node.op_type for word in _QUANTISERS))

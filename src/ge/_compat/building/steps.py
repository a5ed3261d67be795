"""The steps of a build with GE's options: prepare the graph, compile it, and name its file."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ge._api import build
from ge._base.paths import path_of
from ge._build.inputs import bound_by
from ge._compat.building import edits, precision
from ge._compat.building.aipp import insert_aipp
from ge._compat.building.notices import note_no_dumps
from ge._compat.building.settings import Settings
from ge._compat.building.shapes import inputs_and_limits
from ge._runtime.limits import Limits
from ge._runtime.om.offline import OfflineModel
from ge._runtime.signature import TensorInfo
from ge.error import InputError
from ge.graph import Format, Graph
from ge.graph.files import copy_graph


def prepare(graph: Graph, settings: Settings) -> tuple[Graph, list[TensorInfo], Limits]:
    """A graph with the settings applied, its inputs and their limits. `graph` is not changed."""
    inputs, limits = inputs_and_limits(graph, settings)
    graph = bound_by(graph, {**settings.input_shape, **settings.input_shape_range})
    if settings.keep_dtype:
        precision.check_kept(graph, settings.keep_dtype)
    layout = None if settings.input_format is Format.FORMAT_ND else settings.input_format
    ends = settings.out_nodes or settings.output_type or settings.input_fp16_nodes
    if layout is None and not (ends or settings.forces_float16 or settings.insert_op_conf):
        return graph, inputs, limits
    graph = copy_graph(graph)
    if layout is not None:
        ranks = {info.name: len(info.shape) for info in inputs if info.shape is not None}
        edits.label_inputs(graph, layout, ranks)
    if settings.out_nodes:
        edits.choose_outputs(graph, settings.out_nodes)
    if settings.forces_float16:
        precision.force_float16(graph, settings.keep_dtype)
    if settings.output_type:
        edits.cast_outputs(graph, settings.output_type)
    edits.feed_as_float16(graph, settings.input_fp16_nodes)
    types = (node.outputs[0].description.data_type.dtype for node in graph.input_nodes())
    inputs = [replace(x, dtype=dtype) for x, dtype in zip(inputs, types, strict=True)]
    if settings.insert_op_conf:
        inputs, limits = insert_aipp(graph, inputs, limits, settings)
    return graph, inputs, limits


def build_offline(
    graph: Graph,
    settings: Settings,
    metadata: Mapping[str, Any] | None = None,
    limits: Limits | None = None,
) -> OfflineModel:
    """Compile to an offline model. `limits` overrides the ranges and gears of the settings."""
    started = time.perf_counter()
    note_no_dumps(settings.enable_dump, "a stored model is dumped by acl.json")
    graph, inputs, own_limits = prepare(graph, settings)
    asked = {
        "requested_soc_version": settings.given.get("soc_version"),
        "input_format": settings.given.get("input_format", "").upper(),
    }
    recorded = {**{key: text for key, text in asked.items() if text}, **(metadata or {})}
    model = build(graph, inputs, settings.options, None, limits or own_limits, recorded)
    report_build(settings, graph, inputs, started)
    if model.compiled:
        settings.report("debug", model.compiled.explanation)
    return model


def offline_path(prefix: str | os.PathLike[str]) -> Path:
    """Append .om, since GE's API takes a model's file name without its suffix."""
    if os.path.basename(prefix := os.fspath(prefix)) in ("", ".", "..") or "\0" in prefix:
        problem = "must end in the name of a file, to which .om is added"
        raise InputError(f'E10001: the output "{prefix}" {problem}')
    return path_of(f"{prefix}.om")


def report_build(
    settings: Settings, graph: Graph, inputs: Sequence[TensorInfo], started: float
) -> None:
    settings.report(
        "info",
        f'built "{graph.name}" ({", ".join(map(str, inputs))}) for {settings.options.target_names} '
        f"in {time.perf_counter() - started:.2f} s",
    )
    settings.report("debug", f"options: {dict(settings.given)}")

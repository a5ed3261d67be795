"""What a model records of how it was made, under GE's names."""

from __future__ import annotations

import importlib.metadata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ge._base import system
from ge._compat.building import Settings
from ge._runtime.signature import TensorInfo
from ge.generator.generalising import BuildMode
from ge.generator.operators import UNBOUNDED, OperatorTensor, SingleOperator
from ge.graph import DataType, Graph, Tensor
from ge.graph.tensor_desc import UNKNOWN_DIM, UNKNOWN_DIM_NUM
from ge.graph.types import data_type_of

_LARGEST_RECORDED_VALUE = 256  # elements; the graph has them all


def model_metadata(
    graph: Graph, settings: Settings, framework: str | None = None
) -> dict[str, Any]:
    collectives = [node for node in graph.get_all_nodes() if node.type.startswith("Hcom")]
    groups = {node.attributes["group"] for node in collectives if "group" in node.attributes}
    target = settings.options.target
    recorded = {
        "atc_version": f"anyge {importlib.metadata.version('anyge')}",
        "soc_version": settings.given.get("soc_version"),
        "arch_type": target.name,
        "framework_type": framework,
        "hcom_group_names": sorted(groups),
        "host_env_os": system.NAME.replace("macos", "darwin"),
        "host_env_cpu": target.architecture,
    }
    return {key: value for key, value in recorded.items() if value is not None}


def operator_metadata(
    operator: SingleOperator,
    built: SingleOperator,
    mode: BuildMode,
    computed: Sequence[TensorInfo],
    high_performance: bool,
) -> dict[str, Any]:
    """`built` is `operator` after generalisation, and `computed` what its model gives."""
    compiled = list(map(_compiled_tensor, computed))
    outputs = list(built.outputs) or compiled
    if mode is BuildMode.PRECISE:
        outputs = list(map(_as_compiled, outputs, compiled))
    is_dynamic = not all(x.is_static for x in (*built.inputs, *compiled) if not x.is_absent)
    described = operator if mode is BuildMode.GENERALISED else replace(built, outputs=outputs)
    recorded = {
        "op_type": operator.type,
        "op_attributes": {name: _plain(value) for name, value in operator.attributes.items()},
        "input_desc": list(map(_record, described.inputs)),
        "output_desc": list(map(_record, described.outputs or outputs)),
        "_single_op_scene": True,
        "_is_dynamic_model": is_dynamic,
        "_build_mode": mode.value,
        "_support_dynamic": True,  # every kernel can have symbolic sizes
    }
    if mode is BuildMode.GENERALISED and is_dynamic:
        recorded["_fuzz_build_res"] = {
            "inputs": [_supported(tensor) for tensor in built.inputs],
            "outputs": [{"shape": [UNKNOWN_DIM_NUM]} for _ in outputs],
            "high_performance": high_performance,
        }
    return recorded


def _compiled_tensor(info: TensorInfo) -> OperatorTensor:
    data_type = DataType.DT_UNDEFINED if info.dtype is None else data_type_of(info.dtype)
    if info.shape is None:
        return OperatorTensor([UNKNOWN_DIM_NUM], data_type)
    shape = [size if isinstance(size, int) else UNKNOWN_DIM for size in info.shape]
    return OperatorTensor(shape, data_type, shape_range=[[0, UNBOUNDED]] * shape.count(UNKNOWN_DIM))


def _as_compiled(given: OperatorTensor, compiled: OperatorTensor) -> OperatorTensor:
    """An output that stays dynamic, though described otherwise, gets the compiled shape."""
    if compiled.is_static or given.shape == compiled.shape:
        return given
    return replace(given, shape=compiled.shape, shape_range=compiled.shape_range)


def _record(tensor: OperatorTensor) -> dict[str, Any]:
    optional = {
        "name": tensor.name,
        "dynamic_input": tensor.dynamic_input,
        "shape_range": _plain(tensor.shape_range),
        "value_range": _plain(tensor.value_range),
        "is_const": tensor.value is not None,
    }
    return {
        "shape": tensor.shape,
        "format": tensor.format.name.removeprefix("FORMAT_"),
        "type": tensor.element_type.name,
        **{key: value for key, value in optional.items() if value},
    }


def _supported(tensor: OperatorTensor) -> dict[str, Any]:
    record: dict[str, Any] = {"shape": tensor.shape, "shapeRange": _plain(tensor.axis_ranges())}
    if tensor.value_range:
        record["value_range"] = _plain(tensor.value_range)
    elif tensor.value is not None and np.size(tensor.value) <= _LARGEST_RECORDED_VALUE:
        record["value"] = np.ravel(tensor.value).tolist()
    return record


def _plain(value: object) -> Any:
    """The value in JSON's types."""
    if isinstance(value, np.dtype | type):
        value = data_type_of(np.dtype(value))
    if isinstance(value, DataType):
        return value.name
    if isinstance(value, Tensor | np.ndarray | np.generic):
        return np.asarray(value).tolist()
    if isinstance(value, bytes):
        return value.hex()
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value

"""From a single operator to its model."""

from __future__ import annotations

from dataclasses import replace

from ge._base.spelling import suggestion
from ge._compat.building import Settings, build_offline, coded
from ge._compat.building.settings import GEAR_FLAGS
from ge._runtime.om.offline import OfflineModel
from ge.error import InputError, UnsupportedError
from ge.generator.engines import EngineType, choose_engine
from ge.generator.generalising import BuildMode, build_mode, generalised, limits_of
from ge.generator.metadata import model_metadata, operator_metadata
from ge.generator.operator_graphs import operator_graph
from ge.generator.operators import SingleOperator
from ge.graph import Graph
from ge.ops import DEFINITIONS

_FOR_GRAPHS_ONLY = (
    *GEAR_FLAGS,
    *("input_shape", "input_shape_range", "input_format", "input_fp16_nodes", "insert_op_conf"),
    *("out_nodes", "output_type"),
)


def generalised_graph(operator: SingleOperator, settings: Settings) -> Graph:
    with coded("E14001", str(operator)):
        return _prepared(operator, settings, "E13010")[0]


def operator_model(
    operator: SingleOperator, settings: Settings, engine_type: int, exclusion: str
) -> OfflineModel:
    is_chosen = engine_type != EngineType.ENGINE_SYS
    with coded("EZ3002" if is_chosen else "E14001", str(operator)):
        engine = choose_engine(engine_type, operator.attributes.get("_exclude_engines", exclusion))
        graph, built, mode = _prepared(operator, settings, "E14001" if is_chosen else "E13010")
        model = build_offline(graph, settings, limits=limits_of(built, graph))
    is_high = settings.given.get("ge.performance_mode") == "high"
    recorded = operator_metadata(operator, built, mode, model.outputs, is_high)
    return replace(model, metadata=model_metadata(graph, settings) | recorded | {"engine": engine})


def _prepared(
    operator: SingleOperator, settings: Settings, code_if_unknown: str
) -> tuple[Graph, SingleOperator, BuildMode]:
    if clashing := [flag for flag in _FOR_GRAPHS_ONLY if flag in settings.given]:
        raise InputError(f"E10047: it describes its own tensors, so {clashing[0]} cannot apply")
    if operator.type not in DEFINITIONS or not DEFINITIONS[operator.type].lower:
        hint = suggestion(operator.type, DEFINITIONS.keys() - {operator.type})
        raise UnsupportedError(f"{code_if_unknown}: this operator is not supported{hint}")
    graph = operator_graph(operator)  # the shapes that were given must be right in any build
    if (mode := build_mode(operator, settings)) is BuildMode.PRECISE:
        return graph, operator, mode
    built = generalised(operator, mode)
    return operator_graph(built), built, mode

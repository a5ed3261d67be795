"""`GeGenerator`: the builds that `atc` makes, for use from Python."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self, TypeAlias

from ge._api import apply_passes
from ge._base.files import make_folder, together
from ge._base.paths import path_of
from ge._build.inference import infer_descriptions
from ge._compat.building import Settings, build_bundle, build_offline, coded, offline_path, prepare
from ge._runtime.om.offline import Bundle, OfflineModel
from ge.error import DataTypeError, FileError, GeError, InputError, ShapeError, UnsupportedError
from ge.generator.engines import EngineType, choose_engine
from ge.generator.metadata import model_metadata
from ge.generator.operator_models import generalised_graph, operator_model
from ge.generator.operators import SingleOperator
from ge.graph import Graph, TensorDesc
from ge.graph.checks import expect, expect_list, expect_options
from ge.graph.files import copy_graph

PathLike: TypeAlias = str | os.PathLike[str]
GraphsWithOptions: TypeAlias = Sequence[tuple[Graph, dict[str, str]]]

_EXCLUSION = "ge.exec.exclude_engines"
_BUILD_CODES: dict[type[GeError], str] = {
    UnsupportedError: "E13010",
    FileError: "E10041",
    **dict.fromkeys((ShapeError, DataTypeError, InputError), "E13025"),
}


class GeGenerator:
    """Builds models with one set of options, which are GE's keys or atc's flag names.

    `framework` is recorded in each model as its `framework_type`. No build changes its graph.
    """

    def __init__(self, options: dict[str, str] | None = None, framework: str | None = None) -> None:
        self._framework = framework
        self._current: Settings | None = None
        self.initialize(options)

    def initialize(self, options: dict[str, str] | None = None) -> None:
        """Take these options in place of the earlier ones."""
        given = expect_options(options, "options")
        self._exclusion = given.pop(_EXCLUSION, "")
        self._current = Settings.parse(given)

    def finalize(self) -> None:
        self._current = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *problem: object) -> None:
        self.finalize()

    @property
    def _settings(self) -> Settings:
        if self._current is None:
            raise GeError("E10062: the generator has been finalised: call initialize first")
        return self._current

    # Graphs

    def generate_offline_model(
        self, graph: Graph, file_name_prefix: PathLike, inputs: Sequence[TensorDesc] = ()
    ) -> Path:
        """Write the prefix plus `.om`. `inputs`, if any, replace the graph's own descriptions."""
        path = offline_path(file_name_prefix)
        return self._save(self._graph_model(graph, self._settings, inputs), path)

    def generate_online_model(self, graph: Graph, inputs: Sequence[TensorDesc] = ()) -> bytes:
        """The same model in memory, for `ge.load`."""
        return self._graph_model(graph, self._settings, inputs).to_bytes()

    def generate_infershape_graph(self, graph: Graph, inputs: Sequence[TensorDesc] = ()) -> Graph:
        """The graph that would be compiled, with a shape and a type at every port."""
        with coded("E19999", special=_BUILD_CODES):
            prepared, described, _ = prepare(_with_inputs(graph, inputs), self._settings)
            prepared = apply_passes(prepared, described, self._settings.options)
            infer_descriptions(prepared, described)
        return prepared

    def _graph_model(
        self, graph: Graph, settings: Settings, inputs: Sequence[TensorDesc] = ()
    ) -> OfflineModel:
        with coded("E19999", special=_BUILD_CODES):
            graph = _with_inputs(graph, inputs)
            choose_engine(EngineType.ENGINE_SYS, settings.given.get(_EXCLUSION, self._exclusion))
            return build_offline(graph, settings, model_metadata(graph, settings, self._framework))

    # Bundles

    def generate_offline_bundle(
        self, graphs: GraphsWithOptions, file_name_prefix: PathLike
    ) -> Path:
        """One file of two or more models that share variables, each with further options."""
        path = offline_path(file_name_prefix)
        return self._save(self._bundle(graphs), path)

    def generate_online_bundle(self, graphs: GraphsWithOptions) -> bytes:
        """The same bundle in memory, for `ge.load_bundle`."""
        return self._bundle(graphs).to_bytes()

    def _bundle(self, graphs: GraphsWithOptions) -> Bundle:
        if len(pairs := expect_list(graphs, "graphs")) < 2:
            raise InputError(f"E10001: a bundle needs at least two graphs, not {len(pairs)}")
        members = [(expect(x, Graph, "each graph"), expect_options(y, "options")) for x, y in pairs]
        bundle, external_weight = build_bundle(members, self._settings, self._graph_model)
        if external_weight != self._settings.external_weight:
            raise InputError("E10047: external_weight is the generator's, not the graphs'")
        return bundle

    # Single operators

    def build_single_op_model(
        self, operator: SingleOperator, engine_type: EngineType = EngineType.ENGINE_SYS
    ) -> bytes:
        """The operator's model in memory, for `ge.load`."""
        return self._operator_model(operator, engine_type).to_bytes()

    def build_single_op_files(
        self, operators: Sequence[SingleOperator], folder: PathLike
    ) -> list[Path]:
        """A file for each operator, under GE's name. None is written unless all can be built."""
        models: dict[str, OfflineModel] = {}
        for position, operator in enumerate(expect_list(operators, "operators")):
            with coded("E19999", f"operator {position}"):
                model = self._operator_model(operator, EngineType.ENGINE_SYS)
                if models.setdefault(name := operator.file_name(position), model) is not model:
                    raise InputError(f"E10001: an earlier operator has the file name {name} too")
        with coded("E10001"), together():
            return [self._save(model, path_of(folder) / name) for name, model in models.items()]

    def build_single_op_graph(self, operator: SingleOperator) -> Graph:
        """Stop after generalisation, and give the graph that would be compiled."""
        return generalised_graph(expect(operator, SingleOperator, "operator"), self._settings)

    def _operator_model(self, operator: SingleOperator, engine_type: EngineType) -> OfflineModel:
        expect(operator, SingleOperator, "operator")
        return operator_model(operator, self._settings, engine_type, self._exclusion)

    def _save(self, model: OfflineModel | Bundle, path: Path) -> Path:
        with coded("E10001"):
            make_folder(path.parent)
            model.save(path, self._settings.external_weight)
        return path


def _with_inputs(graph: Graph, inputs: Sequence[TensorDesc]) -> Graph:
    """A copy, whose inputs have these descriptions if there are any."""
    graph = copy_graph(expect(graph, Graph, "graph"))
    if inputs := expect_list(inputs, "inputs"):
        if len(nodes := graph.input_nodes()) != len(inputs):
            raise InputError(f"the graph has {len(nodes)} inputs, but {len(inputs)} are described")
        for node, description in zip(nodes, inputs, strict=True):
            expect(description, TensorDesc, "each input")
            for port in (*node.inputs, node.outputs[0]):
                attributes, port.description = port.description.attributes, description.clone()
                port.description.attributes |= attributes
    return graph

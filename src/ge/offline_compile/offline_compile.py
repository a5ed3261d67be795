"""The calls of `ge.offline_compile`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from ge._compat.building import Settings, build_bundle, build_offline, failing_as, offline_path
from ge._runtime.om.offline import Bundle, OfflineModel
from ge.error import GeError, InputError
from ge.graph import Graph
from ge.graph.checks import Uncopyable, expect, expect_list, expect_options


class _Process:
    settings: ClassVar[Settings] = Settings()  # those of `build_initialize`


class ModelBuffer(Uncopyable):
    """A built model, or a bundle of them, in memory."""

    _content: OfflineModel | Bundle
    _external_weight: int

    def __init__(self) -> None:
        raise GeError("a ModelBuffer cannot be constructed directly: use build_model")

    @classmethod
    def _of(cls, content: OfflineModel | Bundle, external_weight: int) -> ModelBuffer:
        buffer = cls.__new__(cls)
        buffer._content, buffer._external_weight = content, external_weight
        return buffer

    def get_length(self) -> int:
        """The size of its file in bytes, if that holds the weights too."""
        return sum(map(len, self._content.pieces(Path(), 0)))

    @property
    def length(self) -> int:
        return self.get_length()


@dataclass
class GraphWithOptions:
    graph: Graph
    build_options: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        expect(self.graph, Graph, "graph")
        self.build_options = expect_options(self.build_options, "build_options")


def build_initialize(global_options: dict[str, str] | None = None) -> None:
    """Set the options that every build starts from. An unknown key only warns."""
    with failing_as("BuildInitialize"):
        _Process.settings = Settings.parse(expect_options(global_options, "global_options"), "warn")


def build_finalize() -> None:
    _Process.settings = Settings()


def build_model(graph: Graph, build_options: dict[str, str] | None = None) -> ModelBuffer:
    """Compile for the shapes that the graph declares, or that `input_shape` gives."""
    expect(graph, Graph, "graph")
    with failing_as("BuildModel"):
        own = Settings.parse(expect_options(build_options, "build_options"))
        settings = own.over(_Process.settings)
        return ModelBuffer._of(build_offline(graph, settings), settings.external_weight)


def bundle_build_model(graph_with_options: Sequence[GraphWithOptions]) -> ModelBuffer:
    """Compile two or more graphs, each with its own options, that share variables by name."""
    members = [
        expect(each, GraphWithOptions, "each member of graph_with_options")
        for each in expect_list(graph_with_options, "graph_with_options")
    ]
    if len(members) < 2:
        raise ValueError(f"a bundle needs at least two graphs, not {len(members)}")
    with failing_as("BundleBuildModel", graph_count=len(members)):
        pairs = [(member.graph, member.build_options) for member in members]
        return ModelBuffer._of(*build_bundle(pairs, _Process.settings))


def save_model(output_file: str | os.PathLike[str], model: ModelBuffer) -> None:
    """Write `output_file` with `.om` appended."""
    _save("SaveModel", output_file, model, is_bundle=False)


def bundle_save_model(output_file: str | os.PathLike[str], model: ModelBuffer) -> None:
    """Write `output_file` with `.om` appended."""
    _save("BundleSaveModel", output_file, model, is_bundle=True)


def _save(
    api_name: str, output_file: str | os.PathLike[str], model: ModelBuffer, is_bundle: bool
) -> None:
    prefix = expect(os.fspath(output_file), str, "output_file")
    content = expect(model, ModelBuffer, "model")._content
    with failing_as(api_name, output_file=prefix):
        path = offline_path(prefix)
        if isinstance(content, Bundle) != is_bundle:
            raise InputError(
                "this is a single model: use save_model"
                if is_bundle
                else "this is a bundle: use bundle_save_model"
            )
        content.save(path, model._external_weight)

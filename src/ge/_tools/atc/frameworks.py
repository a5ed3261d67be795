"""The kinds of model that `--framework` names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

from ge._compat.building import coded
from ge._compat.building.settings import Settings
from ge.error import InputError, UnsupportedError
from ge.frontends import is_ge_file, read_graph
from ge.graph import Graph
from ge.graph.loading import load_graph
from ge.ops.core.lowering import refuse_unsupported

Check: TypeAlias = tuple[str, str, Callable[[], None]]
"""A node's name, its type, and a call that raises if it is not supported."""

_ENDS = ("input_shape", "input_shape_range", "out_nodes")


@dataclass(frozen=True)
class Framework:
    name: str  # as GE records it
    unsupported_code: str
    reader: Callable[[Path, Settings], Graph]
    checks: Callable[[Path], Iterator[Check]]

    def read(self, path: Path, flags: Mapping[str, str]) -> Graph:
        """Read a model. For TensorFlow, flags that name inputs and outputs select a part of it."""
        ends = Settings.parse({name: flags[name] for name in _ENDS if name in flags})
        codes = {UnsupportedError: self.unsupported_code, InputError: "E10016"}
        with coded("E10041", special=codes):
            return self.reader(path, ends)


def _read_air(path: Path, ends: Settings | None = None) -> Graph:
    """Read a GE graph whatever the file's suffix, since --framework has stated its format."""
    return read_graph(path) if is_ge_file(path) else load_graph(path)


def _air_checks(path: Path) -> Iterator[Check]:
    for node in _read_air(path).get_direct_nodes():
        yield node.name, node.type, partial(refuse_unsupported, [node])


def _read_onnx(path: Path, ends: Settings) -> Graph:
    from ge.frontends.onnx import import_file

    return import_file(path)


def _onnx_checks(path: Path) -> Iterator[Check]:
    from ge.frontends.onnx import files, library

    model = files.read_file(path, with_external_data=False)
    opsets = library.opsets_of(model.opset_import)
    for node in model.graph.node:
        check = partial(library.Library(model).refuse_unsupported, [node], opsets)
        yield library.node_name(node), library.operator_name(node), check


def _read_tensorflow(path: Path, ends: Settings) -> Graph:
    from ge.frontends.tensorflow import import_file

    return import_file(path, {**ends.input_shape, **ends.input_shape_range}, ends.out_nodes)


def _tensorflow_checks(path: Path) -> Iterator[Check]:
    from ge.frontends.tensorflow.files import read_model
    from ge.frontends.tensorflow.library import Library

    graph, _ = read_model(path)
    library = Library(graph)
    for node, operation in zip(graph.node, library.operations(graph.node).values(), strict=True):
        yield node.name, node.op, partial(library.refuse_unsupported, [operation])


_FRAMEWORKS = {
    "1": Framework("MindSpore", "E13010", _read_air, _air_checks),
    "3": Framework("TensorFlow", "E13010", _read_tensorflow, _tensorflow_checks),
    "5": Framework("Onnx", "E16002", _read_onnx, _onnx_checks),
}
_REFUSED = {"0": "Caffe"}
CHOICES = "1 for .air, 3 for TensorFlow or 5 for ONNX"


def find_framework(number: str) -> Framework:
    if number in _REFUSED:
        raise UnsupportedError(
            f"E10001: --framework={number}: {_REFUSED[number]} models are not supported. "
            "Convert the model to ONNX, and use --framework=5"
        )
    if number not in _FRAMEWORKS:
        raise InputError(f'E10001: --framework must be {CHOICES}, not "{number}"')
    return _FRAMEWORKS[number]

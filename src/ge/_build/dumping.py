"""`DUMP_GE_GRAPH`: the graph, written out at each stage of its compilation."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ge._build.inference import infer_descriptions
from ge._runtime.executable import Compiled
from ge._runtime.signature import TensorInfo, with_inner
from ge.error import GeError, InputError
from ge.graph import DumpFormat, Graph
from ge.graph.files import copy_graph
from ge.graph.files.conventions import KERNEL_NAME
from ge.graph.files.dumps import Detail, write_dumps

_STAGES = FIRST, INFERRED, BUILT = "PreRunBegin", "AfterInfershape", "Build"
_LEVELS = {"1": _STAGES, "2": _STAGES, "3": (BUILT,), "4": (FIRST,)}
_FORMATS = {"ge_proto": DumpFormat.kTxt, "onnx": DumpFormat.kOnnx, "readable": DumpFormat.kReadable}
_graph_ids = itertools.count()


@dataclass
class _Dumps:
    """The dumps of one compilation."""

    graph: Graph  # after the first stage a copy, which each stage adds to
    stages: Sequence[str]
    forms: list[DumpFormat]
    detail: Detail
    graph_id: int

    def write(self, stage: str) -> None:
        if stage in self.stages:
            write_dumps(self.graph, self.forms, stage, self.detail, self.graph_id)

    def finish(self, compiled: Compiled | None) -> None:
        """Dump the built graph, in which a node names the kernels that compute it."""
        names: dict[str, list[str]] = {}
        for outer, kernel in with_inner(compiled.kernels if compiled else ()):
            for node_name in kernel.nodes:
                names.setdefault(node_name, []).append("/".join([*outer, kernel.name]))
        for node in self.graph.get_all_nodes():
            if node.name in names:
                node.attributes[KERNEL_NAME] = ", ".join(dict.fromkeys(names[node.name]))
        self.write(BUILT)


def start_dumps(
    graph: Graph, inputs: Sequence[TensorInfo], before_passes: Graph | None = None
) -> Callable[[Compiled | None], None]:
    """Dump the stages that come before compiling, if `DUMP_GE_GRAPH` asks for any.

    Gives the function that dumps the last stage.
    """
    if (detail := os.environ.get("DUMP_GE_GRAPH", "").strip()) in ("", "0"):
        return lambda _: None
    if detail not in ("1", "2", "3"):
        raise InputError(f'DUMP_GE_GRAPH must be 0, 1, 2 or 3, not "{detail}"')
    first = before_passes or graph
    dumps = _Dumps(first, _stages(), _forms(), Detail(int(detail)), next(_graph_ids))
    dumps.write(FIRST)
    dumps.graph = copy_graph(graph)
    with suppress(GeError):  # compiling reports the error, if it matters
        infer_descriptions(dumps.graph, inputs)
    dumps.write(INFERRED)
    return dumps.finish


def _words(variable: str, default: str) -> list[str]:
    return os.environ.get(variable, "").replace("|", " ").split() or default.split()


def _stages() -> Sequence[str]:
    words = _words("DUMP_GRAPH_LEVEL", "2")
    named = [x for x in _STAGES if any(word in x or x in _LEVELS.get(word, ()) for word in words)]
    if not named:
        raise InputError(
            f"DUMP_GRAPH_LEVEL must be 1 to 4, or hold part of {', '.join(_STAGES)}, "
            f'but is "{"|".join(words)}"'
        )
    return named


def _forms() -> list[DumpFormat]:
    words = [word.lower() for word in _words("DUMP_GRAPH_FORMAT", "ge_proto onnx")]
    for word in words:
        if word not in _FORMATS:
            raise InputError(f'DUMP_GRAPH_FORMAT may hold {", ".join(_FORMATS)}, but not "{word}"')
    return [_FORMATS[word] for word in words]

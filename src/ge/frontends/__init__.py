"""Readers of other frameworks' models. Each gives a `Graph` and nothing else."""

from __future__ import annotations

import os
from pathlib import Path

from ge.graph import Graph


def read_graph(source: object) -> Graph:
    """The graph of anything that `ge.compile` takes. A front end is imported only if needed."""
    if isinstance(source, Graph):
        return source
    from ge.frontends import onnx

    if isinstance(source, str | os.PathLike):
        return onnx.import_file(Path(source))
    if isinstance(source, onnx.ModelProto):
        return onnx.import_model(source)
    raise TypeError(f"expected a Graph, an ONNX model or a path, not {type(source).__name__}")

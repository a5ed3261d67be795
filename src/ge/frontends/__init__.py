"""Readers of other frameworks' models. Each gives a `Graph` and nothing else."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from ge._base.onnx_file import OnnxFile
from ge.error import UnsupportedError
from ge.frontends.formats import is_ge_file, is_tensorflow_file
from ge.frontends.hub import model_path
from ge.graph import Graph
from ge.graph.files import foreign
from ge.graph.loading import load_graph

__all__ = ["is_ge_file", "model_path", "read_graph", "read_lone_file"]

_TENSORFLOW_PACKAGES = {"tensorflow", "keras", "tf_keras"}


def read_graph(source: object, inputs: Iterable[str] = ()) -> Graph:
    """The graph of anything that `ge.compile` takes. A front end is imported only if needed.

    A graph of TensorFlow is cut at the tensors that `inputs` names. Others have fixed inputs.
    """
    if isinstance(source, Graph):
        return source
    if hasattr(source, "as_graph"):  # such as an ASCIR kernel
        return read_graph(source.as_graph())
    if isinstance(source, str | os.PathLike):
        source = model_path(source)
    if isinstance(source, Path) and is_tensorflow_file(source):
        from ge.frontends import tensorflow

        return tensorflow.import_file(source, inputs)
    if any(each.__module__.split(".")[0] in _TENSORFLOW_PACKAGES for each in type(source).__mro__):
        from ge.frontends import tensorflow

        return tensorflow.import_object(source, inputs)
    if isinstance(source, Path) and is_ge_file(source):
        graph = load_graph(source)
        if foreign.is_hiai(graph.attributes):
            problem = "whose operators are not GE's, so it can only be inspected"
            raise UnsupportedError(f"{source} is from the HiAI toolchain for phones, {problem}")
        return graph
    if isinstance(source, Path) and source.suffix.lower() == ".pt2":
        from ge.frontends import torch

        return torch.import_file(source)
    # Whoever made such a program has imported PyTorch.
    if (export := sys.modules.get("torch.export")) and isinstance(source, export.ExportedProgram):
        from ge.frontends import torch

        return torch.import_program(source)
    from ge.frontends import onnx

    if isinstance(source, Path | OnnxFile):
        return onnx.import_file(source)
    if isinstance(source, onnx.ModelProto):
        return onnx.import_model(source)
    expected = "a Graph, an ASCIR graph, an ONNX, torch.export or TensorFlow model, or a path"
    raise TypeError(f"expected {expected}, not {type(source).__name__}")


def read_lone_file(file: Path | OnnxFile) -> tuple[Graph, bool]:
    """A file's graph, and whether it is surely all in that one file."""
    if isinstance(file, Path) and (is_tensorflow_file(file) or is_ge_file(file)):
        return read_graph(file), False
    from ge.frontends.onnx import files, import_model

    model, has_external_data = files.read_model(file)
    return import_model(model), not has_external_data

"""Other inference engines, which `ge bench --compare` times and `ge check` compares with."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ge._base.paths import path_of
from ge.error import FileError, UnsupportedError

if TYPE_CHECKING:
    from ge._base.types import Array


Runner: TypeAlias = Callable[[Mapping[str, "Array"]], Sequence[Any]]

_PACKAGE = Path(__file__).resolve().parents[2]


def _onnxruntime(
    path: Path, feeds: Mapping[str, Array], threads: int, optimises: bool = True
) -> Runner:
    if reason := absence_of("onnxruntime"):
        raise UnsupportedError(reason)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    if not optimises:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    return lambda feeds: session.run(None, feeds)


def reference_outputs(path: Path, feeds: Mapping[str, Any], threads: int) -> Sequence[Any]:
    """ONNX Runtime's, with each node run as it is written."""
    return _onnxruntime(path, feeds, threads, optimises=False)(feeds)


def _openvino(path: Path, feeds: Mapping[str, Array], threads: int) -> Runner:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # no telemetry
    import openvino

    core = openvino.Core()
    model = core.read_model(str(path))
    if feeds:
        model.reshape({name: list(array.shape) for name, array in feeds.items()})
    config = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(model, "CPU", config).create_infer_request()
    return lambda feeds: request.infer(feeds, share_inputs=True, share_outputs=True).to_tuple()


# Each takes the file, the inputs to whose shapes it may specialise, and a number of threads.
PEERS = {"onnxruntime": _onnxruntime, "openvino": _openvino}


def absence_of(peer: str) -> str:
    """Why a peer cannot be used, or "". Comparing with our stand-in for it would prove nothing."""
    if (spec := importlib.util.find_spec(peer)) is None or spec.origin is None:
        return f"{peer} is not installed"
    if Path(spec.origin).resolve().is_relative_to(_PACKAGE):
        return f"ge.{peer} stands in for {peer} in this process"
    return ""


def installed_peers() -> list[str]:
    return [name for name in PEERS if not absence_of(name)]


def source_for(model: str, source: str | None) -> Path | None:
    """The ONNX file that the peers read in place of the model, if they cannot read that."""
    from ge.frontends import model_path

    if source:
        if not (path := model_path(source)).is_file():
            raise FileError(f"cannot read {path}: there is no such file")
        return path
    if Path(model).suffix.lower() not in (".om", ".air"):
        return None
    if (beside := path_of(model).with_suffix(".onnx")).is_file():
        return beside
    raise UnsupportedError(
        "--compare needs an ONNX file: the peers read nothing else"
        "\n  hint: name the one that this was made from, with --source"
    )

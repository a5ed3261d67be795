"""`ge check`: all that keeps an ONNX file from running, or else how its tensors compare."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ge._tools.cli.comparison import compare
from ge._tools.cli.job import start_job
from ge._tools.cli.peers import absence_of
from ge._tools.cli.text import Report
from ge.error import GeError, InputError
from ge.frontends import is_ge_file, model_path
from ge.frontends.formats import is_tensorflow_file
from ge.frontends.onnx.files import read_model
from ge.frontends.onnx.survey import Survey, survey


def check_report(
    name: str,
    input_texts: Sequence[str],
    shape_texts: Sequence[str],
    threads: int | None,
    seed: int,
    tolerance: float | None,
    progress: Callable[[str], None],
) -> Report:
    _expect_onnx(path := model_path(name))
    model, has_external_data = read_model(path)
    report: Report = {"model": str(path), "passes": False, "refused": [], "partly_checked": 0}
    try:
        job = start_job(str(path), input_texts, shape_texts, threads, seed, progress)
    except GeError as error:
        progress("Checking each node")
        found = Survey([], 0)
        with suppress(GeError):  # a fault of the whole file, which `error` names too
            found = survey(model)
        report["refused"] = [refusal._asdict() for refusal in found.refusals]
        report["partly_checked"] = found.partly_checked
        return report | {"error": f"{type(error).__name__}: {error}"}
    if reason := absence_of("onnxruntime"):
        comparison: Report = {"skipped": reason}
    else:
        comparison = compare(model, has_external_data, job, tolerance, progress)
    return report | {"passes": comparison.get("agrees", True), "comparison": comparison}


def _expect_onnx(path: Path) -> None:
    if is_ge_file(path) or is_tensorflow_file(path) or path.suffix.lower() == ".pt2":
        raise InputError(f"ge check takes an ONNX file, unlike {path}")

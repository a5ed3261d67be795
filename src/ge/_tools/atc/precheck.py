"""Mode 3: which of a model's operators can be compiled, and whether its shapes fit."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ge._compat.building import coded
from ge._tools.atc.frameworks import Check, Framework
from ge.error import GeError, UnsupportedError
from ge.generator import GeGenerator


def check_model(
    path: Path, framework: Framework, flags: Mapping[str, str], generator: GeGenerator
) -> dict[str, Any]:
    """The report, which has an `error` if the model would not build."""
    with coded("E10041"):
        entries = [_entry(check, framework) for check in framework.checks(path)]
    failed = [entry for entry in entries if "cause" in entry]
    error = None
    try:
        generator.generate_infershape_graph(framework.read(path, flags))
    except GeError as problem:
        error = str(problem)
    return {
        "name": path.name,
        "result": "failed" if error else "success",
        **({"error": error} if error else {}),
        "total": len(entries),
        "pass": len(entries) - len(failed),
        "fail": len(failed),
        "op": entries,
    }


def _entry(check: Check, framework: Framework) -> dict[str, Any]:
    name, op_type, refuse_if_unsupported = check
    try:
        refuse_if_unsupported()
    except UnsupportedError as problem:
        cause = {"code": framework.unsupported_code, "message": str(problem)}
        return {"name": name, "type": op_type, "result": "failed", "cause": [cause]}
    return {"name": name, "type": op_type, "result": "success"}

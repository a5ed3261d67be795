"""`fusion_result.json`, in the working folder."""

from __future__ import annotations

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ge._base.concurrency import lock_freed_by_fork
from ge._base.files import write_pieces
from ge.error import FileError
from ge.passes.context import PassResult

_lock = lock_freed_by_fork()
_files: dict[Path, dict[str, Any]] = {}  # each holds all of this process's builds


def export_results(graph_name: str, results: Sequence[PassResult]) -> None:
    """As in GE, the counts are strings."""
    passes = {
        result.name: {
            "match_times": str(result.match_times),
            "effect_times": str(result.effect_times),
            **({"misses": list(map(str, result.misses))} if result.misses else {}),
        }
        for result in results
    }
    with _lock:
        builds = _files.setdefault(path := Path("fusion_result.json").absolute(), {})
        entry = {"graph_name": graph_name, "graph_fusion": passes}
        builds[f"session_and_graph_id_0_{len(builds)}"] = entry
        try:
            write_pieces(path, [json.dumps(builds, indent=4).encode(), b"\n"], durable=False)
        except FileError as problem:  # a report is not worth a build
            warnings.warn(str(problem), stacklevel=1)

"""A session's profile, as a list of Chrome's trace events like the one ONNX Runtime writes."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from ge._base.files import write_pieces
from ge._runtime.model import Model
from ge.error import GeError
from ge.onnxruntime._errors import Fail
from ge.onnxruntime._providers import CPU


class Profiler:
    """Every run is an event. Kernels are timed once, on the inputs of the first."""

    def __init__(self, prefix: str) -> None:
        self.start_time, self._origin = time.time_ns(), time.perf_counter_ns()
        stamp = f"{datetime.now():%Y-%m-%d_%H-%M-%S_%f}"
        self._name = f"{prefix}_{stamp}.json"
        self._path = Path(self._name).absolute()
        self._events: list[dict[str, Any]] = []
        self._has_kernels = self._has_ended = False

    def record_initialization(self) -> None:
        self._record("Session", "session_initialization", self._origin, time.perf_counter_ns())

    def run(self, model: Model, feeds: Mapping[str, Any]) -> list[Any]:
        start = time.perf_counter_ns()
        results = model.run(feeds)
        if not self._has_ended:
            self._record("Session", "model_run", start, time.perf_counter_ns())
            if not self._has_kernels:
                self._has_kernels = True
                self._record_kernels(model, feeds, start)
        return results

    def end(self) -> str:
        """The name of the file, the first time."""
        if self._has_ended:
            return ""
        self._has_ended = True
        try:
            write_pieces(self._path, [json.dumps(self._events, indent=0).encode()])
        except GeError as error:
            raise Fail(str(error)) from None
        return self._name

    def _record_kernels(self, model: Model, feeds: Mapping[str, Any], origin: int) -> None:
        for kernel, _, start, end in model.profile(feeds, seconds=0).timeline:
            name = f"{kernel.layer or kernel.name}_kernel_time"
            details = {"op_name": kernel.name, "provider": CPU, "nodes": kernel.nodes}
            self._record("Node", name, origin + start, origin + end, **details)

    def _record(self, category: str, name: str, start: int, end: int, **details: object) -> None:
        self._events.append(
            {"cat": category, "name": name, "ph": "X", "args": details}
            | {"pid": os.getpid(), "tid": threading.get_native_id()}
            | {"ts": (start - self._origin) // 1000, "dur": (end - start) // 1000}
        )

"""Runs a model, and dumps the tensors of the runs that are asked for.

Fusion stores few of a graph's tensors. So such a run is made by a second model, which has them
all as outputs and shares the variables of the first. Nothing runs twice, and other runs keep their
speed.
"""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ge._base.arrays import storable
from ge._base.files import make_folder, replacing
from ge._base.types import Array
from ge._build.opening import open_model
from ge._build.request import StoredGraph
from ge._build.road import offline_model
from ge._compat.dumps.request import DumpRequest
from ge._compat.dumps.taps import Tap, add_taps
from ge._compiler.options import Options
from ge._runtime.model import Model, contents_of

_LONGEST_NAME = 160  # in bytes, which leaves room for the rest of a file's name


class Dumper:
    """For one graph, which may have been compiled to several models. It counts their runs."""

    def __init__(self, request: DumpRequest, device: object, name: str, model_id: int) -> None:
        self._request, self._steps = request, itertools.count()
        parts = request.started, _plain(str(device)), _plain(name), str(model_id)
        self._folder = Path(request.folder, *parts)
        self._tapped = WeakKeyDictionary[Model, tuple[Model, list[Tap]]]()

    def run(self, model: Model, arrays: Sequence[Array]) -> list[Any]:
        if not self._request.wants(step := next(self._steps)):
            return model.run(arrays)
        if model not in self._tapped:
            self._tapped[model] = _with_taps(model, self._request)
        tapped, taps = self._tapped[model]
        results, now = tapped.run(arrays), time.time_ns() // 1000
        # Several of the graph's outputs may make up one result, such as a sequence.
        shift = len(results) - len(contents_of(tapped)[0].outputs)
        make_folder(folder := self._folder / str(step))
        for tap in taps:
            array = results[tap.tensor + shift] if isinstance(tap.tensor, int) else tap.tensor
            stem = f"{_plain(tap.node_type)[:40]}.{_plain(tap.node_name)}.{tap.task}.0.{now}"
            with replacing(folder / f"{stem}.{tap.side}.{tap.port}.npy", durable=False) as file:
                np.save(file, storable(array))
        return results[: len(model.outputs)]


def _with_taps(model: Model, request: DumpRequest) -> tuple[Model, list[Tap]]:
    offline, variables = contents_of(model)
    taps = add_taps(graph := StoredGraph.of_model(offline).graph, request)
    options = Options.of({**offline.options, "target": None})
    tapped = offline_model(graph, offline.inputs, options, variables, offline.limits)
    return open_model(tapped, model.threads, variables, options), taps


def _plain(name: str) -> str:
    """As one field of a file's name."""
    plain = re.sub(r"[./\\ \0-\x1f]", "_", name) or "_"
    return plain.encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore")

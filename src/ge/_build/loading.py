"""Implements `ge.load`. A file whose code runs on this CPU needs no front end or compiler."""

from __future__ import annotations

import warnings
from dataclasses import replace

from ge._build.opening import open_model
from ge._runtime.extras import Variables
from ge._runtime.model import Model, expect_device
from ge._runtime.om.container import Location, label_of
from ge._runtime.om.offline import Bundle, OfflineModel, read_offline
from ge._runtime.threads import thread_count
from ge.error import InputError


def load(source: Location, threads: int | None = None, device: str = "cpu") -> Model:
    """The model in an .om file, or in its bytes. It holds machine code: trust it as a library.

    For device "cuda", the file's graph is compiled.
    """
    expect_device(device)
    count, offline = thread_count(threads), read_offline(source)
    if isinstance(offline, Bundle):
        raise InputError(f"{label_of(source)} is a bundle of models: use ge.load_bundle")
    return _opened(offline, count, Variables(), device)


def load_bundle(source: Location, threads: int | None = None) -> list[Model]:
    """The models in a bundle, in order. They share their variables by name."""
    count, bundle, variables = thread_count(threads), read_offline(source), Variables()
    if not isinstance(bundle, Bundle):
        raise InputError(f"{label_of(source)} is a single model: use ge.load")
    return [_opened(offline, count, variables) for offline in bundle.models]


def _opened(
    offline: OfflineModel, threads: int, variables: Variables, device: str = "cpu"
) -> Model:
    """Passes ran before the model was stored, so they do not run again."""
    stored = offline.compiled
    if device == "cpu" and any(code.binary.runs_here() for code in offline.codes):
        return open_model(offline, threads, variables)
    from ge._build.request import StoredGraph
    from ge._build.road import offline_model
    from ge._compiler.options import Options

    options = replace(Options.of({**offline.options, "target": None}), device=device)
    if device == "cpu" and stored:
        cause = "cannot run here" if stored.binary.is_current else "is from another release"
        names = " and ".join(code.binary.target for code in offline.codes)
        warnings.warn(
            f'the {names} code of model "{offline.name}" {cause}, so it is '
            f"compiled again for {options.target.name}; save it to keep that",
            stacklevel=3,
        )
        metadata = {key: value for key, value in offline.metadata.items() if key != "soc_version"}
        graph = StoredGraph.of_model(offline).graph
        offline = offline_model(graph, offline.inputs, options, variables, offline.limits, metadata)
    return open_model(offline, threads, variables, options)

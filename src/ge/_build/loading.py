"""`ge.load`. A file that runs here as it is needs neither a front end nor the compiler."""

from __future__ import annotations

from functools import partial

from ge.error import InputError
from ge._runtime.om.container import Location, label_of
from ge._runtime.extended import Variables
from ge._runtime.model import Model, expect_device
from ge._runtime.om.offline import Bundle, OfflineModel, read_offline
from ge._runtime.threads import thread_count
from ge._runtime.variants import Question


def load(source: Location, threads: int | None = None, device: str = "cpu") -> Model:
    """The model in an .om file, or in its bytes. It holds machine code: trust it as a library.

    For device "cuda", the file's graph is compiled.
    """
    expect_device(device)
    count, offline = thread_count(threads), read_offline(source)
    if isinstance(offline, Bundle):
        raise InputError(f"{label_of(source)} is a bundle of models: use ge.load_bundle")
    if device == "cuda":
        from ge._api import model_on_gpu
        from ge._compiler.options import Options

        return model_on_gpu(offline, Options.of({**offline.options, "target": None}), Variables())
    return _opened(offline, count, Variables())


def load_bundle(source: Location, threads: int | None = None) -> list[Model]:
    """The models in a bundle, in order. They share their variables by name."""
    count, bundle, variables = thread_count(threads), read_offline(source), Variables()
    if not isinstance(bundle, Bundle):
        raise InputError(f"{label_of(source)} is a single model: use ge.load")
    return [_opened(offline, count, variables) for offline in bundle.models]


def _opened(offline: OfflineModel, threads: int, variables: Variables) -> Model:
    if offline.compiled and offline.compiled.binary.runs_here() and offline.further is None:
        return Model(offline.compiled, threads, offline, partial(_first_question, offline))
    from ge._api import restore_model

    return restore_model(offline, threads, variables)


def _first_question(offline: OfflineModel) -> Question:
    from ge._build.road import graph_of
    from ge._compiler.options import Options
    from ge._build.variants import first_question

    return first_question(graph_of(offline), offline.inputs, Options.of(offline.options))

"""Loading and running models and bundles, which `acl.mdl` exports."""

from __future__ import annotations

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import ge
from acl.buffers import DATASETS, item_at
from acl.codes import gives_code, gives_value_and_code, gives_values_and_code
from acl.contexts import current_device
from acl.streams import stream_of
from ge._compat.device import memory
from ge._compat.device.handles import Handles
from ge.error import InputError

if TYPE_CHECKING:
    from acl.loaded import LoadedModel
    from ge._runtime.model import Model

_SMALLEST_BLOCK = 64  # scripts allocate what `query_size` gives, and no block has size 0

MODELS: Handles[LoadedModel] = Handles("model id")
_BUNDLES = Handles[list[int]]("bundle id")


def _register(model: Model, path: str = "") -> int:
    from acl.loaded import LoadedModel

    loaded = LoadedModel(model, Path(path).name.removesuffix(".om"), current_device())
    loaded.runner.model_id = MODELS.add(loaded)
    return loaded.runner.model_id


def _load_file(model_path: str | os.PathLike[str]) -> int:
    return _register(ge.load(path := os.fsdecode(model_path)), path)


@gives_value_and_code(0)
def load_from_file(model_path: str | os.PathLike[str]) -> int:
    return _load_file(model_path)


@gives_value_and_code(0)
def load_from_file_with_mem(
    model_path: str | os.PathLike[str],
    work_ptr: int,
    work_size: int,
    weight_ptr: int,
    weight_size: int,
) -> int:
    """A model has memory of its own, so the two blocks are not used."""
    return _load_file(model_path)


@gives_value_and_code(0)
def load_from_mem(model: int, model_size: int) -> int:
    """The bytes are copied, so the caller may free them."""
    return _register(ge.load(memory.find(model, model_size, "the model", is_any=True).to_bytes()))


@gives_values_and_code(0, 0)
def query_size(model_path: str | os.PathLike[str]) -> tuple[int, int]:
    """The bytes of working memory that the caller must supply, and those of the weights."""
    return _SMALLEST_BLOCK, max(ge.load(os.fsdecode(model_path)).weight_bytes, _SMALLEST_BLOCK)


@gives_code
def unload(model_id: int) -> None:
    if any(model_id in members for members in _BUNDLES.items.copy().values()):
        raise InputError(f"model {model_id} is part of a bundle: use bundle_unload")
    MODELS.remove(model_id)


@gives_value_and_code(0)
def bundle_load_from_file(model_path: str | os.PathLike[str]) -> int:
    path = os.fsdecode(model_path)
    return _BUNDLES.add([_register(model, path) for model in ge.load_bundle(path)])


@gives_value_and_code(0)
def bundle_get_model_num(bundle_id: int) -> int:
    return len(_BUNDLES[bundle_id])


@gives_value_and_code(0)
def bundle_get_model_id(bundle_id: int, index: int) -> int:
    return item_at(_BUNDLES[bundle_id], index, "models")


@gives_code
def bundle_unload(bundle_id: int) -> None:
    for model_id in _BUNDLES.remove(bundle_id):
        MODELS.remove(model_id)


@gives_code
def execute(model_id: int, input: int, output: int) -> None:
    MODELS[model_id].prepare(DATASETS[input], DATASETS[output])()


@gives_code
def execute_async(model_id: int, input: int, output: int, stream: int | None) -> None:
    queue, inputs, done = stream_of(stream), DATASETS[input], threading.Event()
    queue.submit(MODELS[model_id].prepare(inputs, DATASETS[output]))
    queue.submit(done.set)
    inputs.queued[queue] = done

"""Compiles a decoder so that its cache of keys and values is a state, and feeds it tokens."""

from __future__ import annotations

import hashlib
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ge._api import compile, has_passes
from ge._build.cache import Cache, Key
from ge._build.loading import load
from ge._build.opening import open_model
from ge._compiler.options import Options
from ge._runtime.extras import Variables
from ge._runtime.model import Model
from ge._runtime.om.container import is_offline
from ge._runtime.state import State
from ge._runtime.threads import thread_count
from ge.error import InputError, UnsupportedError
from ge.text._folders import Files

if TYPE_CHECKING:
    from ge._base.types import Array

CARRY = {"present.*": "past_key_values.*"}
"""The names that ONNX Runtime GenAI's builder and Optimum give."""

_FED = ("input_ids", "attention_mask", "position_ids")


class Decoder:
    def __init__(self, files: Files, threads: int | None, precision: str | None) -> None:
        if files.graph is None:
            self.model = _exported(files.folder, threads, precision)
        elif not is_offline(files.graph):
            self.model = compile(files.graph, threads=threads, precision=precision, carry=CARRY)
        elif precision:
            raise InputError(f"{files.graph} is compiled already, so a precision cannot apply")
        else:
            self.model = load(files.graph, threads)
        if not self.model.state_inputs:
            hint = 'ge compile model.onnx --carry "present.*=past_key_values.*"'
            raise InputError(f"{files.graph} carries no cache\n  hint: {hint}")
        self._types = {info.name: info.dtype for info in self.model.inputs}
        for name in (name for name in self._types if name not in _FED):
            raise UnsupportedError(f'the model takes "{name}", which is none of {", ".join(_FED)}')
        names = [info.name for info in self.model.outputs]
        self._scores = names.index("logits") if "logits" in names else 0

    def new_state(self) -> State:
        """An open size is the batch, the length or, in GenAI's files, one that the code fixes."""
        lengths = (info.shape[-2] for info in self.model.state_inputs if info.shape)
        return self.model.new_state(sizes={x: 0 for x in lengths if isinstance(x, str)})

    def scores(self, state: State, tokens: list[int], earlier: int) -> Array:
        """Of the token that follows `tokens`, which follow so many `earlier` ones."""
        types, end = self._types, earlier + len(tokens)
        feeds = {"input_ids": np.array([tokens], types["input_ids"])}
        if "attention_mask" in types:
            feeds["attention_mask"] = np.ones((1, end), types["attention_mask"])
        if "position_ids" in types:
            feeds["position_ids"] = np.arange(earlier, end, dtype=types["position_ids"])[None]
        scores: Array = self.model.run(feeds, state=state)[self._scores][0, -1]
        return scores


def _exported(folder: Path, threads: int | None, precision: str | None) -> Model:
    """Exporting takes longer than compiling, so the model is cached under the folder's content."""
    try:
        versions = [metadata.version(name) for name in ("torch", "transformers")]
    except metadata.PackageNotFoundError:
        problem = f"{folder} has PyTorch's weights, which need more packages"
        raise UnsupportedError(f"{problem}: pip install torch transformers") from None
    options, cache, key = Options(precision=precision), Cache(), None
    if cache.most_bytes and not has_passes():
        digest = _digest_of([*folder.glob("config.json"), *sorted(folder.glob("*.safetensors*"))])
        choices = repr((versions, precision, options.target.processor)).encode()
        if offline := cache.read_model(key := Key.of([choices, digest.encode()], lambda: digest)):
            return open_model(offline, thread_count(threads), Variables(), options)
    from ge._build.inputs import output_names
    from ge.frontends import read_graph
    from ge.text._exporting import export_step

    graph = read_graph(export_step(folder), {})
    past = [node.name for node in graph.input_nodes()[1:]]
    carry = dict(zip(output_names(graph)[1:], past, strict=True))
    model = compile(graph, threads=threads, precision=precision, carry=carry)
    if key and model._offline.compiled:
        cache.write_model(key, model._offline)
    return model


def _digest_of(paths: list[Path]) -> str:
    whole = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()

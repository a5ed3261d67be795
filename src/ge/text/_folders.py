"""Where a language model's files are: in a folder, or on the Hugging Face hub."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from ge._base.paths import path_of
from ge.error import FileError, UnsupportedError

_REPOSITORY = re.compile(r"\w[\w.-]*/[\w.-]+")
_DESCRIPTIONS = ["*.json", "*.jinja"]
_GRAPHS = ("model.om", "model.onnx", "onnx/model.onnx")
_DEEPEST_FILE = 3


class Files(NamedTuple):
    folder: Path  # of the tokenizer and the configuration
    graph: Path | None  # an ONNX or .om file, or None if the folder has PyTorch's weights


def find_files(source: str | os.PathLike[str]) -> Files:
    """A graph file needs neither PyTorch nor exporting, so a folder's is preferred. The hub's
    `onnx` folders are not, since their files are often stale conversions."""
    if isinstance(source, str) and "://" in source:
        from ge.frontends.hub import SCHEME, model_path  # slow to import, and an .om needs none

        if not source.startswith(SCHEME):
            raise FileError(f"{source} is no local path, and does not start with {SCHEME}")
        owner, _, rest = source.removeprefix(SCHEME).partition("/")
        name, _, file = rest.partition("/")
        if not file:
            return _on_hub(f"{owner}/{name}")
        graph = model_path(source)
        snapshot = next(x for x in graph.parents if x.parent.name == "snapshots")
        _download(f"{owner}/{name.partition('@')[0]}@{snapshot.name}", _DESCRIPTIONS)
        return Files(_described_folder(graph), graph)
    if (path := path_of(source)).is_file():
        return Files(_described_folder(path), path)
    if path.is_dir():
        return _in_folder(path)
    if isinstance(source, str) and _REPOSITORY.fullmatch(source) and not path.parent.is_dir():
        return _on_hub(source)
    raise FileError(f"there is no file or folder {path}, and it is no name such as owner/model")


def _in_folder(folder: Path) -> Files:
    has_weights = any(folder.glob("*.safetensors"))
    found = (folder / x for x in _GRAPHS if not (has_weights and "/" in x))
    if (graph := next(filter(Path.is_file, found), None)) or has_weights:
        return Files(folder, graph)
    raise FileError(f"{folder} has no {', '.join(_GRAPHS)} or .safetensors file")


def _described_folder(graph: Path) -> Path:
    for folder in graph.absolute().parents[:_DEEPEST_FILE]:
        if (folder / "tokenizer.json").exists():
            return folder
    raise FileError(f"there is no tokenizer.json beside {graph}, or in the folders above it")


def _on_hub(name: str) -> Files:
    folder = _download(name, [*_DESCRIPTIONS, "model*.safetensors"])
    if any(folder.glob("*.safetensors")):
        return Files(folder, None)
    graphs = [x + end for x in _GRAPHS if x.endswith(".onnx") for end in ("", ".data", "_data*")]
    return _in_folder(_download(f"{name.partition('@')[0]}@{folder.name}", graphs))


def _download(name: str, patterns: list[str]) -> Path:
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise UnsupportedError('the hub needs an extra: pip install "anyge[text]"') from None
    repository, _, revision = name.partition("@")
    try:
        return Path(
            snapshot_download(repository, revision=revision or None, allow_patterns=patterns)
        )
    except Exception as problem:  # the client's errors have no common base
        raise FileError(f"cannot download {name}: {' '.join(str(problem).split())}") from None

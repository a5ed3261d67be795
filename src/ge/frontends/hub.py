"""Models on the Hugging Face hub: `hf://owner/repository[@revision]/file`."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from ge._base.paths import path_of
from ge._runtime.om.container import is_offline
from ge._runtime.om.offline import weight_locations
from ge.error import FileError, InputError, UnsupportedError
from ge.frontends.formats import is_ge_file, is_tensorflow_file
from ge.graph.files import air

SCHEME = "hf://"
# As in the hub's own client, other revisions spell a slash %2F.
_ADDRESS = re.compile(r"([^/@]+/[^/@]+)(?:@(refs/(?:pr|convert)/[^/]+|[^/]+))?/(.+)")
_COMMIT = re.compile(r"[0-9a-f]{40}")


def model_path(source: str | os.PathLike[str], with_external_data: bool = True) -> Path:
    """A local path, or where a file of the hub lies once it and its weights are downloaded."""
    if not (isinstance(source, str) and source.startswith(SCHEME)):
        return path_of(source)
    if not (address := _ADDRESS.fullmatch(source.removeprefix(SCHEME))):
        forms = f"{SCHEME}owner/repo/file or {SCHEME}owner/repo@revision/file"
        raise InputError(f'"{source}" is not of the form {forms}')
    repository, revision, file = address[1], unquote(address[2] or ""), PurePosixPath(address[3])
    path = _download(repository, revision, str(file), source)
    # A branch may move on meanwhile, so the weights are asked for by the model's commit.
    snapshot = Path(*path.parts[: -len(file.parts)]).name
    revision = snapshot if _COMMIT.fullmatch(snapshot) else revision
    for location in dict.fromkeys(_locations(path, with_external_data)):
        # The reader refuses what lies outside the model's folder.
        if (name := posixpath.normpath(location)).split("/")[0] not in ("", os.curdir, os.pardir):
            _download(
                repository, revision, str(file.parent / name), f"{name}, which {source} needs"
            )
    return path


def _download(repository: str, revision: str, file: str, label: str) -> Path:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise UnsupportedError(f'{SCHEME} needs an extra: pip install "anyge[hub]"') from None
    try:
        if revision:
            return Path(hf_hub_download(repository, file, revision=revision))
        return Path(hf_hub_download(repository, file))
    except Exception as problem:  # the client's errors have no common base
        raise FileError(f"cannot download {label}: {' '.join(str(problem).split())}") from None


def _locations(path: Path, with_external_data: bool) -> Iterable[str]:
    """The files that a model names, relative to its folder."""
    if is_offline(path):
        return weight_locations(path)
    if not with_external_data or is_tensorflow_file(path) or path.suffix.lower() == ".pt2":
        return ()
    if is_ge_file(path):
        return air.weight_locations(path)
    from ge.frontends.onnx import files

    return files.weight_locations(path)

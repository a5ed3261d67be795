"""The model's file that a command is pointed at."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from ge.error import FileError, InputError, UnsupportedError

_HUB = "hf://"


def model_path(model: str) -> Path:
    """A local path as it is; `hf://owner/repo/file` is downloaded from the Hugging Face hub."""
    if not model.startswith(_HUB):
        return Path(model)
    parts = model.removeprefix(_HUB).split("/", 2)
    if len(parts) < 3 or not all(parts):
        raise InputError(f'"{model}" is not of the form {_HUB}owner/repo/file')
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise UnsupportedError(f'{_HUB} needs an extra: pip install "anyge[hub]"') from None
    try:
        return Path(hf_hub_download("/".join(parts[:2]), parts[2]))
    except Exception as problem:  # the client's errors have no common base
        raise FileError(f"cannot download {model}: {' '.join(str(problem).split())}") from None


def refuse_replacing(source: str | Path, *outputs: str | Path | None) -> None:
    """A slip in the arguments must not cost the user their model."""
    for output in filter(None, outputs):
        with suppress(OSError):  # an output need not exist yet
            if os.path.samefile(source, output):
                raise InputError(f"the output would replace {source}")

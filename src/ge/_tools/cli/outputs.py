"""Checks on the names of a command's output files, made before it starts any work."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from ge._base.paths import path_of
from ge.error import InputError


def refuse_replacing(source: str | Path, *outputs: str | Path | None) -> None:
    """Refuse an output that is the source file, so that a typo cannot overwrite the model."""
    for output in filter(None, outputs):
        with suppress(OSError):  # an output need not exist yet
            if os.path.samefile(path_of(source), path_of(output)):
                raise InputError(f"the output would replace {source}")


def expect_arrays_file(path: Path | None) -> None:
    """Require an .npy or .npz suffix, or none at all, as in /dev/stdout."""
    if path and path.suffix.lower() not in ("", ".npy", ".npz"):
        raise InputError(f"outputs are written to an .npz or an .npy file, unlike {path}")


def is_for_one_array(path: Path) -> bool:
    return path.suffix.lower() == ".npy"

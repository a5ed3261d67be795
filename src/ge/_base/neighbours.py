"""Finds the weight files that other models in a folder use, so that a save leaves them alone.

A copied model refers to the same weight files as the original, so a weight file's name does not
show who uses it.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path


def unclaimed(
    model: Path, mentions: Mapping[Path, bytes], text_of: Callable[[Path], bytes]
) -> list[Path]:
    """The weight files that no other model in the folder of `model` refers to.

    `mentions` has the bytes by which a model would refer to each file. `text_of` gives the part of
    a model file to search for them.
    """
    free = dict(mentions)
    try:
        for other in model.parent.iterdir() if free else ():
            if other.name != model.name and other.is_file() and not _is_link_to(other, model):
                text = _text_unless_gone(other, text_of)
                free = {path: mention for path, mention in free.items() if mention not in text}
    except OSError:  # an unreadable file might refer to any of them
        return []
    return list(free)


def _is_link_to(other: Path, model: Path) -> bool:
    return other.is_symlink() and os.path.realpath(other) == os.path.realpath(model)


def _text_unless_gone(path: Path, text_of: Callable[[Path], bytes]) -> bytes:
    try:
        return text_of(path)
    except FileNotFoundError:
        return b""

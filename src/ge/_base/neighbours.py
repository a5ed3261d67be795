"""Which files of weights the other models in a folder rely on, so that a save spares them.

A copy of a model's file names the same weights as the original, so a name alone tells nothing.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path


def unclaimed(
    model: Path, mentions: Mapping[Path, bytes], text_of: Callable[[Path], bytes]
) -> list[Path]:
    """Those of the files that no model beside `model` mentions in the way given for each.

    `text_of` gives the bytes of a file in which it may name weights.
    """
    free = dict(mentions)
    try:
        for other in model.parent.iterdir() if free else ():
            if other.name != model.name and other.is_file() and not _is_link_to(other, model):
                text = _text_unless_gone(other, text_of)
                free = {path: mention for path, mention in free.items() if mention not in text}
    except OSError:  # what cannot be read may name any of them
        return []
    return list(free)


def _is_link_to(other: Path, model: Path) -> bool:
    return other.is_symlink() and os.path.realpath(other) == os.path.realpath(model)


def _text_unless_gone(path: Path, text_of: Callable[[Path], bytes]) -> bytes:
    try:
        return text_of(path)
    except FileNotFoundError:
        return b""

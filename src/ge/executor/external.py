"""Weights in files of their own, beside the .om file that names them."""

from __future__ import annotations

import hashlib
import itertools
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ge.backends.memory import aligned_zeros
from ge.error import FileError
from ge.executor.container import Pieces, checksum, mapped
from ge.files import write_pieces

_FOLDER = "weight"


class WeightFile(NamedTuple):
    name: str  # in the folder "weight"
    size: int
    checksum: int


def write_separately(model: Path, pieces: Pieces, starts: Sequence[int]) -> list[WeightFile]:
    """A file for each weight, named by its content, so that models in one folder share them.

    `starts` are those of the weights in the first piece.
    """
    block, *others = (memoryview(piece) for piece in pieces)
    weights = [block[a:b] for a, b in itertools.pairwise([*starts, len(block)])]
    named = ((f"weight_{hashlib.sha256(x).hexdigest()}", x) for x in (*weights, *others) if x)
    return [_write(model, name, [weight]) for name, weight in named]


def write_combined(model: Path, pieces: Pieces, suffix: str = "") -> list[WeightFile]:
    return [_write(model, f"{model.stem}{suffix}_weight_combined", pieces)]


def _write(model: Path, name: str, pieces: Pieces) -> WeightFile:
    try:
        (folder := model.parent / _FOLDER).mkdir(exist_ok=True)
    except OSError as problem:
        raise FileError(f"cannot make {model.parent / _FOLDER}: {problem.strerror}") from None
    write_pieces(folder / name, pieces)
    return WeightFile(name, sum(map(len, pieces)), checksum(pieces))


def read_weights(model: Path, listed: Sequence[Any]) -> memoryview:
    """The files end to end. A single one is mapped."""
    parts = []
    for name, size, stated in itertools.starmap(WeightFile, listed):
        if Path(name).name != name:
            raise FileError(f'{model} names weights outside its folder "{_FOLDER}": {name}')
        parts.append(part := mapped(path := model.parent / _FOLDER / name))
        if len(part) != size or zlib.crc32(part) != stated:
            raise FileError(f"{path} is damaged, or is not the file that {model} was saved with")
    if len(parts) == 1:
        return parts[0]
    block, position = aligned_zeros(sum(map(len, parts))).data, 0
    for part in parts:
        block[position : position + len(part)] = part
        position += len(part)
    return block

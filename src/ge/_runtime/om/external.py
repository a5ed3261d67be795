"""Weights in files of their own, beside the .om file that names them."""

from __future__ import annotations

import hashlib
import itertools
import json
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ge._base.arrays import aligned_zeros
from ge._base.files import make_folder, remove_afterwards, write_pieces
from ge._base.neighbours import unclaimed
from ge._runtime.om.container import Pieces, checksum, reading, unless_self_contained
from ge.error import FileError

FOLDER, _COMBINED = "weight", "_weight_combined"


class WeightFile(NamedTuple):
    name: str  # in the folder "weight"
    size: int
    checksum: int


def write_separately(model: Path, pieces: Pieces, starts: Sequence[int]) -> list[WeightFile]:
    """A file for each weight, named by its content, so that models in one folder share them.

    `starts` are those of the weights in the first piece. The table before them is a file too.
    """
    block, *others = (memoryview(piece) for piece in pieces)
    weights = [block[a:b] for a, b in itertools.pairwise([0, *starts, len(block)])]
    named = [(f"weight_{_digest([x])}", x) for x in (*weights, *others) if x]
    for name, weight in dict(named).items():
        _write_shared(model, name, [weight], [model])
    return [WeightFile(name, len(weight), checksum([weight])) for name, weight in named]


def write_combined(model: Path, pieces: Pieces, suffix: str = "") -> list[WeightFile]:
    """Write all weights to one file, under GE's name for it unless another model uses that."""
    stem, folder = model.name.removesuffix(".om") + suffix, model.parent / FOLDER
    plain = folder / f"{stem}{_COMBINED}"
    former = _former_files(model, stem)
    taken = {path: _mention(path) for path in (plain, *former) if path.exists()}
    # A link may lead to weights that models in other folders use, which we cannot check.
    is_shared = folder.is_symlink() or plain.is_symlink()
    free = [] if is_shared else unclaimed(model, taken, unless_self_contained)
    if plain in free or plain not in taken:
        make_folder(folder, parents=False)
        write_pieces(path := plain, pieces, as_private_as=[model, *former])
    else:
        path = folder / f"{stem}.{_digest(pieces)[:16]}{_COMBINED}"
        _write_shared(model, path.name, pieces, [model, *former])
    remove_afterwards(each for each in free if each != path)
    return [WeightFile(path.name, sum(map(len, pieces)), checksum(pieces))]


def _former_files(model: Path, stem: str) -> list[Path]:
    """What an earlier `write_combined` wrote for the model that is about to be replaced."""
    text = unless_self_contained(model) if model.is_file() else b""
    pattern = re.compile(rf"{re.escape(stem)}(\.[0-9a-f]{{16}})?{_COMBINED}")
    files = (model.parent / FOLDER).glob(f"*{_COMBINED}")
    return [path for path in files if pattern.fullmatch(path.name) and _mention(path) in text]


def _mention(weights: Path) -> bytes:
    return json.dumps(weights.name).encode()


def _digest(pieces: Pieces) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def _write_shared(model: Path, name: str, pieces: Pieces, as_private_as: Sequence[Path]) -> None:
    """Write a content-addressed file, unless an intact copy is there, which others may use."""
    make_folder(folder := model.parent / FOLDER, parents=False)
    with reading(path := folder / name), suppress(FileNotFoundError), path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() == _digest(pieces):
            return
    write_pieces(path, pieces, as_private_as=as_private_as)


def read_weights(chain: Sequence[Path], listed: Sequence[Any]) -> memoryview:
    """The weight files, concatenated. `chain` is the model's path and the targets of its links.

    They lie beside the file itself, or else beside a link, as in a Hugging Face cache.
    """
    files, problems = [*itertools.starmap(WeightFile, listed)], []
    for name in (each.name for each in files if Path(each.name).name != each.name):
        raise FileError(f'{chain[0]} names weights outside its folder "{FOLDER}": {name}')
    for model in reversed(chain):
        try:
            return _read_beside(model, files)
        except FileError as problem:
            problems.append(str(problem))
    raise FileError("; ".join(dict.fromkeys(problems)))


def _read_beside(model: Path, files: Sequence[WeightFile]) -> memoryview:
    paths = [model.parent / FOLDER / each.name for each in files]
    problem = f"is damaged, or is not the file that {model} was saved with"
    for path, each in zip(paths, files, strict=True):  # check the sizes before allocating
        with reading(path):
            if path.stat().st_size != each.size:
                raise FileError(f"{path} {problem}")
    rest = block = aligned_zeros(sum(each.size for each in files)).data
    for path, each in zip(paths, files, strict=True):
        part, rest = rest[: each.size], rest[each.size :]
        with reading(path), path.open("rb") as file:
            if file.readinto(part) != each.size or zlib.crc32(part) != each.checksum:
                raise FileError(f"{path} {problem}")
    return block.toreadonly()

"""Atomic file writes, so that no reader ever sees a partly written file."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

from ge._base import system
from ge._base.paths import link_chain
from ge.error import FileError


@dataclass
class _Changes:
    places: dict[Path, Path] = field(default_factory=dict)  # temporary file to destination
    obsolete: list[Path] = field(default_factory=list)


_changes: ContextVar[_Changes] = ContextVar("changes")


@contextmanager
def together() -> Iterator[None]:
    """Delay the renames of every `replacing` inside this block until all files are complete."""
    if _changes.get(None) is not None:
        yield
        return
    token = _changes.set(changes := _Changes())
    try:
        yield
        for unfinished, path in changes.places.items():
            with writing(path):
                unfinished.replace(path)
        for path in changes.obsolete:
            _remove(path)
    finally:
        _changes.reset(token)
        for unfinished in changes.places:
            _remove(unfinished)


def remove_afterwards(paths: Iterable[Path]) -> None:
    """Inside `together`: delete these files once the new ones are in place."""
    _changes.get().obsolete.extend(paths)


@contextmanager
def replacing(
    path: Path, durable: bool = True, as_private_as: Sequence[Path] = ()
) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path`, or its link's target, once it is complete.

    The old file survives a failure, and if `durable`, a power cut too. The new file's permissions
    are no wider than those of the old file, or of any file in `as_private_as`.
    """
    with writing(path), together():
        if path.is_char_device() or path.is_fifo():  # such as /dev/null, which must stay one
            with path.open("wb") as file:
                yield file
            return
        originals, place = [x for x in (path, *as_private_as) if _is_file(x)], link_chain(path)[-1]
        places, unfinished = _changes.get().places, place.parent / f".{os.urandom(8).hex()}.partial"
        # Start private: a reader that opened the file before the chmod would keep its access.
        opener = partial(os.open, mode=0o600 if originals else 0o666)
        try:
            with open(unfinished, "xb", opener=opener) as file:
                if originals:
                    _inherit_access(unfinished, originals)
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            places[unfinished] = place
        finally:
            if unfinished not in places:
                _remove(unfinished)


def _is_file(path: Path) -> bool:
    """Unlike `Path.is_file`, it reports a link that the system refuses to follow."""
    with suppress(FileNotFoundError):
        return stat.S_ISREG(path.stat().st_mode)
    return False


def _inherit_access(path: Path, originals: Sequence[Path]) -> None:
    """Copy the first original's owner, group and ACL, and the permissions that all grant."""
    first = originals[0].stat()
    for owner, group in ((-1, first.st_gid), (first.st_uid, -1)):
        with suppress(OSError):  # only root may give a file away
            system.change_owner(path, owner, group)
    mode, group = 0o777, path.stat().st_gid
    for status in map(Path.stat, originals):
        mode &= status.st_mode
        if status.st_gid != group:  # the original gave this group only the rights of "others"
            mode &= ~stat.S_IRWXG | (status.st_mode & stat.S_IRWXO) << 3
    with suppress(OSError):  # a file system such as FAT keeps no permissions
        shutil.copystat(originals[0], path)
        path.chmod(mode)
        os.utime(path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        raise FileError(f"cannot write {path}: {problem.strerror or problem}") from None


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def make_folder(path: Path, parents: bool = True) -> None:
    try:
        path.mkdir(parents=parents, exist_ok=True)
    except OSError as problem:
        raise FileError(f"cannot make the folder {path}: {problem.strerror}") from None


def write_pieces(
    path: Path,
    pieces: Iterable[bytes | memoryview],
    durable: bool = True,
    as_private_as: Sequence[Path] = (),
) -> None:
    with replacing(path, durable, as_private_as) as file:
        file.writelines(pieces)

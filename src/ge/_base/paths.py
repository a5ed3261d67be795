"""Resolves and checks the paths that users give."""

from __future__ import annotations

import os
from pathlib import Path

from ge.error import InputError

_MOST_LINKS = 40  # as in Linux, so opening the file reports a loop
_FORMATS = frozenset({
    ".air", ".c", ".cpp", ".csv", ".data", ".h", ".h5", ".htm", ".html", ".json", ".keras", ".npy",
    ".npz", ".o", ".om", ".onnx", ".onnx_data", ".pb", ".pbtxt", ".pt", ".pt2", ".py",
    ".safetensors", ".so", ".tflite", ".txt", ".weights",
})  # fmt: skip


def path_of(given: str | os.PathLike[str]) -> Path:
    """The path with `~` expanded, which a shell skips in `--flag=~/x` and in quoted variables."""
    path = Path(os.path.expanduser(given))
    # `Path` shortens "./~" to "~", which a second call would expand to the home folder.
    return path.absolute() if str(path).startswith("~") else path


def expect_name_for(content: str, path: Path, *suffixes: str) -> None:
    """Refuse a suffix that belongs to another format. An unknown one, as in `net.v2`, is fine."""
    if (suffix := path.suffix.lower()) in _FORMATS.difference(suffixes):
        hint = f"\n  hint: end its name in {suffixes[0]}" if suffixes else ""
        raise InputError(f"{path} would be {content}, but its name says {suffix}{hint}")


def link_chain(path: Path) -> list[Path]:
    """`path`, then the target of each symbolic link in turn. The last is the real file."""
    chain = [path]
    while os.path.islink(last := chain[-1]) and len(chain) <= _MOST_LINKS:
        target = last.parent / os.readlink(last)
        chain.append(Path(os.path.realpath(target.parent), target.name))
    return chain

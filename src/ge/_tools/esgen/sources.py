"""The prototypes that a command line names."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ge._tools.esgen.changes import incompatibilities
from ge._tools.esgen.headers import Found, read_header
from ge._tools.esgen.history import read_operators
from ge._tools.esgen.tokens import PLAIN, Setup
from ge.error import FileError
from ge.graph.prototype import Prototype
from ge.ops import DEFINITIONS

_SUFFIXES = (".h", ".hh", ".hpp", ".inc", ".c", ".cc", ".cpp", ".cxx")
_EXPERIMENTAL = "experimental"


def collect(
    paths: Sequence[Path], setup: Setup = PLAIN, excluded: Collection[str] = ()
) -> list[Prototype]:
    """The prototypes in `paths`, sorted by name. With no paths, the built-in ones."""
    built_in = (
        Found(each.prototype, "anyge") for each in DEFINITIONS.values() if not each.is_custom
    )
    chosen: dict[str, Found] = {}
    for is_draft, found in _read(paths, setup) if paths else ((False, x) for x in built_in):
        if (name := found.prototype.name) in excluded:
            continue
        first = chosen.setdefault(name, found)
        pairs = ((first.prototype, found.prototype), (found.prototype, first.prototype))
        problems = [text for pair in pairs for text in incompatibilities(*pair, with_types=False)]
        if problems and not is_draft:
            raise FileError(
                f"{found.place}: {name} differs from its definition at {first.place}: {problems[0]}"
                f"\n  hint: name only one of the files, or give --exclude_ops={name}"
            )
    return [chosen[name].prototype for name in sorted(chosen)]


def _read(paths: Sequence[Path], setup: Setup) -> Iterator[tuple[bool, Found]]:
    """Each prototype, and whether it is a draft from one of GE's `experimental` folders.

    Drafts come last, so that any other definition takes priority.
    """
    files = [(False, path) for path in paths if not path.is_dir()]
    for folder in (path for path in paths if path.is_dir()):
        for path in sorted(folder.rglob("*")):
            inner = path.relative_to(folder).parts
            is_hidden = any(part.startswith(".") for part in inner)
            if path.suffix.lower() in _SUFFIXES and path.is_file() and not is_hidden:
                files.append((_EXPERIMENTAL in inner, path))
    for is_draft, path in sorted(files, key=lambda pair: pair[0]):
        if path.suffix.lower() == ".json":
            yield from ((is_draft, Found(each, str(path))) for each in read_operators(path))
        else:
            yield from ((is_draft, each) for each in read_header(path, setup))

"""The prototypes that a command line names."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from ge._tools.esgen.changes import incompatibilities
from ge._tools.esgen.headers import Found, Unusable, read_header
from ge._tools.esgen.history import read_operators
from ge._tools.esgen.tokens import PLAIN, Setup
from ge.error import FileError
from ge.graph.prototype import Prototype
from ge.ops import DEFINITIONS

_SUFFIXES = (".h", ".hh", ".hpp", ".inc", ".c", ".cc", ".cpp", ".cxx")
_EXPERIMENTAL = "experimental"


def _refuse(unusable: Unusable) -> None:
    raise unusable.problem


def collect(
    paths: Sequence[Path],
    setup: Setup = PLAIN,
    excluded: Collection[str] = (),
    report: Callable[[Unusable], None] = _refuse,
) -> list[Prototype]:
    """The prototypes in `paths`, sorted by name. With no paths, the built-in ones.

    An operator is left out if one of its definitions is reported, unless that is only a draft.
    """
    chosen: dict[str, Found] = {}
    spoilt = set(excluded)
    for is_draft, found in _read(paths, setup, excluded) if paths else _built_in():
        if isinstance(found, Found) and found.prototype.name not in spoilt:
            first = chosen.setdefault(found.prototype.name, found)
            found = found if is_draft else _compared(first, found)
        if isinstance(found, Unusable) and not (is_draft and found.name in chosen):
            report(found)
            spoilt.add(found.name)
    return [chosen[name].prototype for name in sorted(chosen.keys() - spoilt)]


def _built_in() -> Iterator[tuple[bool, Found | Unusable]]:
    return ((False, Found(x.prototype, "anyge")) for x in DEFINITIONS.values() if not x.is_custom)


def _compared(first: Found, later: Found) -> Found | Unusable:
    name = first.prototype.name
    pairs = ((first.prototype, later.prototype), (later.prototype, first.prototype))
    problems = [text for pair in pairs for text in incompatibilities(*pair, with_types=False)]
    if not problems:
        return later
    problem = f"{later.place}: {name} differs from its definition at {first.place}: {problems[0]}"
    return Unusable(name, FileError(f"{problem}\n  hint: name only one of the files"))


def _read(
    paths: Sequence[Path], setup: Setup, excluded: Collection[str]
) -> Iterator[tuple[bool, Found | Unusable]]:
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
            continue
        try:
            # A file that ends in a fault may have been misread before it, so none of it counts.
            found = [*read_header(path, setup, excluded)]
        except FileError as problem:
            if path in paths:
                raise
            found = [Unusable("", problem)]
        yield from ((is_draft, each) for each in found)

"""A history registry: the prototypes of a package's earlier releases."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from ge._base.files import make_folder, write_pieces
from ge._base.json_text import Maybe, expect_form, parse_json
from ge._tools.esgen.defaults import of_kind
from ge._tools.esgen.headers import NAME, OTHER_KINDS, PORT_CLAUSES
from ge._tools.esgen.tokens import read_text
from ge.error import FileError, InputError
from ge.graph import DataType
from ge.graph.prototype import ATTRIBUTE_KINDS, Arity, Attribute, Prototype, Slot

FORMAT_VERSION = "1.0.0"

_WINDOW = timedelta(days=365)
_VERSION = re.compile(r"\w[\w.+-]{0,127}")
_CLAUSES = {
    **{place: clause for clause, place in PORT_CLAUSES.items()},
    ("subgraphs", Arity.REQUIRED): "STATIC",
    ("subgraphs", Arity.DYNAMIC): "DYNAMIC",
}
_EMPTY_TENSOR = "Tensor()"
_RELEASES = {"releases": [{"release_version": str, "release_date": str}]}
_SLOTS = Maybe([{"name": str, "type": str}])
_ATTRIBUTES = Maybe([{"name": str, "type": str, "required": Maybe(bool)}])
_OPERATOR = {
    "op_type": str,
    "inputs": _SLOTS,
    "outputs": _SLOTS,
    "subgraphs": _SLOTS,
    "attrs": _ATTRIBUTES,
}


class Release(NamedTuple):
    date: date
    version: str


class Registry:
    def __init__(self, folder: Path) -> None:
        self.folder, path = folder, folder / "index.json"
        with _reading(path, {"version": str}) as index:
            if index["version"].partition(".")[0] != FORMAT_VERSION[0]:
                raise ValueError(f"it has format version {index['version']}: upgrade anyge")
            # GE skips an invalid entry, but that would drop the overloads of a release in silence.
            listed = [
                Release(date.fromisoformat(each["release_date"]), _checked(each["release_version"]))
                for each in expect_form(index, _RELEASES)["releases"]
            ]
        self.releases = sorted(listed, key=lambda release: release.date)

    def window(self, version: str | None, today: date) -> list[Release]:
        """The releases of the year up to `version`, or up to today."""
        versions = [release.version for release in self.releases]
        if version is not None and version not in versions:
            raise InputError(
                f'{self.folder} has no release "{version}": only {", ".join(versions)}'
            )
        known = self.releases[: versions.index(version) + 1] if version else self.releases
        end = known[-1].date if version else today
        return [release for release in known if timedelta() <= end - release.date <= _WINDOW]

    def prototypes(self, release: Release) -> list[Prototype]:
        folder = self.folder / "registry" / release.version
        with _reading(folder / "metadata.json", {"release_version": str}) as metadata:
            if metadata["release_version"] != release.version:
                raise ValueError(f"it describes release {metadata['release_version']}")
        return read_operators(folder / "operators.json")


def archive(
    prototypes: Sequence[Prototype],
    folder: Path,
    release: Release,
    branch: str | None,
    earlier: Registry | None = None,
) -> bool:
    """Adds a release, and those of `earlier`, to the registry in `folder`, unless either has it."""
    try:
        _checked(release.version)
    except ValueError as problem:
        raise InputError(str(problem)) from None
    releases = Registry(folder).releases if (folder / "index.json").exists() else []
    own = {each.version for each in releases}
    copied = [each for each in earlier.releases if each.version not in own] if earlier else []
    if release.version in own | {each.version for each in copied}:
        return False
    files = {
        f"registry/{each.version}/{name}": read_text(
            earlier.folder / "registry" / each.version / name
        )
        for each in copied
        for name in ("metadata.json", "operators.json")
        if earlier
    }
    listed = [
        {"release_version": each.version, "release_date": each.date.isoformat()}
        for each in sorted([*releases, *copied, release], key=lambda each: each.date)
    ]
    metadata = {"release_version": release.version} | ({"branch_name": branch} if branch else {})
    # The index comes last, so that it never lists what is missing.
    for name, content in (
        (f"registry/{release.version}/metadata.json", metadata),
        (
            f"registry/{release.version}/operators.json",
            {"operators": list(map(_entry, prototypes))},
        ),
        ("index.json", {"version": FORMAT_VERSION, "releases": listed}),
    ):
        files[name] = json.dumps(content, indent=1) + "\n"
    for name, text in files.items():
        make_folder((folder / name).parent)
        write_pieces(folder / name, [text.encode()])
    return True


def _checked(version: str) -> str:
    if not _VERSION.fullmatch(version):
        raise ValueError(f'"{version:.80}" cannot name a release: use letters, digits and . _ + -')
    return version


@contextmanager
def _reading(path: Path, form: object) -> Iterator[Any]:
    try:
        yield expect_form(parse_json(read_text(path)), form)
    except (KeyError, ValueError) as problem:
        cause = f"{problem} is missing or unknown" if isinstance(problem, KeyError) else problem
        places = "".join(f"{note}: " for note in getattr(problem, "__notes__", ()))
        raise FileError(f"{path}: {places}{cause}") from None


def _entry(prototype: Prototype) -> dict[str, Any]:
    def slots(group: str) -> list[dict[str, str]]:
        return [
            {"name": x.name, "type": _CLAUSES[group, x.arity]}
            | ({"dtype": x.types} if x.types else {})
            for x in getattr(prototype, group)
        ]

    def plain(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return list(map(plain, value))
        return value.name if isinstance(value, DataType) else value

    attributes = []
    for each in prototype.attributes:
        attributes.append({"name": each.name, "type": each.kind, "required": each.required})
        if not each.required:
            default = (
                each.default or _EMPTY_TENSOR if each.kind == "Tensor" else plain(each.default)
            )
            attributes[-1]["default_value"] = json.dumps(default)
    groups = {group: slots(group) for group in ("inputs", "outputs")}
    return {
        "op_type": prototype.name,
        **groups,
        "attrs": attributes,
        "subgraphs": slots("subgraphs"),
    }


def read_operators(path: Path) -> list[Prototype]:
    prototypes = []
    with _reading(path, {"operators": [_OPERATOR]}) as content:
        for position, entry in enumerate(content["operators"]):
            try:
                prototypes.append(_prototype(entry))
            except Exception as problem:
                problem.add_note(f"operator {position}")
                raise
    return prototypes


def _prototype(entry: dict[str, Any]) -> Prototype:
    def slots(group: str) -> tuple[Slot, ...]:
        arities = {clause: arity for (place, arity), clause in _CLAUSES.items() if place == group}
        listed = _named(entry.get(group) or [])
        return tuple(Slot(x["name"], arities[x["type"]], str(x.get("dtype") or "")) for x in listed)

    _named([{"name": entry["op_type"]}])
    attributes = tuple(map(_attribute, _named(entry.get("attrs") or [])))
    return Prototype(
        entry["op_type"], "", slots("inputs"), slots("outputs"), attributes, slots("subgraphs")
    )


def _named(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Names become code, so they must be identifiers."""
    seen = set()
    for name in (each["name"] for each in entries):
        if not NAME.fullmatch(name) or name in seen:
            raise ValueError(f'"{name:.80}" is no identifier, or names two things')
        seen.add(name)
    return entries


def _attribute(entry: dict[str, Any]) -> Attribute:
    name, kind, is_required = entry["name"], entry["type"], bool(entry.get("required"))
    if kind not in (*ATTRIBUTE_KINDS, *OTHER_KINDS):
        raise ValueError(f"attribute {name} has no known type")
    if is_required or kind in OTHER_KINDS:
        return Attribute(name, kind, is_required)
    text = expect_form(entry, {"default_value": str}, name)["default_value"]
    if kind == "Tensor":
        return Attribute(
            name, kind, False, None if text.strip('"') == _EMPTY_TENSOR else parse_json(text)
        )
    return Attribute(name, kind, False, of_kind(kind, parse_json(text)))

"""Reads and writes the models in .om files. docs/reference/files.md describes the format."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ge._base.arrays import ALIGNMENT
from ge._base.files import together, write_pieces, writing
from ge._base.json_text import expect_form, parse_json
from ge._base.paths import expect_name_for, link_chain, path_of
from ge._runtime.binary import Packing
from ge._runtime.buffers import Buffers
from ge._runtime.description import Description
from ge._runtime.executable import Compiled
from ge._runtime.extras import Extras
from ge._runtime.fleet import Fleet
from ge._runtime.limits import Limits
from ge._runtime.om import container, manifest
from ge._runtime.om.container import Container, Location, ModelType, Part, Pieces
from ge._runtime.signature import TensorInfo
from ge._runtime.target import fastest_first
from ge.error import FileError, InputError, UnsupportedError

if TYPE_CHECKING:
    from ge._base.types import Array

_Parts: TypeAlias = Mapping[int, memoryview]

_MODEL_PARTS, _BUNDLE_PARTS = 5, 3


def expect_offline_name(path: Path) -> None:
    expect_name_for("a compiled model", path, ".om")


class _Saved:
    def to_bytes(self) -> bytes:
        return b"".join(self.pieces(Path(), 0))

    @together()
    def save(self, path: str | os.PathLike[str], external_weight: int = 0) -> None:
        """Write the .om file.

        With `external_weight` 1, each weight is a file in a folder beside it; with 2, they share
        one.
        """
        if external_weight not in (0, 1, 2):
            raise InputError(f"external_weight must be 0, 1 or 2, not {external_weight!r}")
        expect_offline_name(path := path_of(path))
        with writing(path):
            write_pieces(path, self.pieces(link_chain(path)[-1], external_weight))

    def pieces(self, path: Path, external_weight: int) -> Pieces:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class OfflineModel(_Saved):
    """A graph with its code. Each weight is held once, in the order in which the code reads it."""

    name: str
    graph: bytes  # a ModelDef, in which a large tensor is its position in `tensors`
    tensors: Sequence[Packing | Array]  # how to get it from the weights, or else its bytes
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    further: tuple[TensorInfo, ...] | None  # the variables compiled for; None without `Extras`
    options: Mapping[str, Any]
    limits: Limits
    metadata: Mapping[str, Any]
    compiled: Compiled | None  # None if only a call shows enough to compile it
    extras: Extras | None = None  # if a file lacks them, they follow from its graph
    description: Description = field(default_factory=Description)
    buffers: Buffers | None = None  # if a file lacks them, they follow from its graph
    fleet: Fleet = field(default_factory=Fleet)

    @property
    def codes(self) -> list[Compiled]:
        """One for each target. Only the first has its weights."""
        others = (each.compiled for each in self.fleet.alternatives)
        return [self.compiled, *others] if self.compiled else []

    def for_this_cpu(self) -> OfflineModel:
        """The same model, whose first target is the fastest of those that run here."""
        best = fastest_first(x.binary.target for x in self.codes if x.binary.runs_here())[:1]
        chosen = next(
            (x for x in self.fleet.alternatives if x.compiled.binary.target in best), None
        )
        if not (chosen and self.compiled):
            return self
        with _reading_manifest(f'the model "{self.name}"'):
            code, fleet, tensors = self.fleet.led_by(chosen, self.compiled, self.tensors)
        options = {**self.options, "target": code.binary.target}
        return replace(self, compiled=code, fleet=fleet, tensors=tensors, options=options)

    def tensor(self, position: int) -> Array:
        if not isinstance(kept := self.tensors[position], Packing):
            return kept
        assert self.compiled
        with _reading_manifest(f'the model "{self.name}"'):
            return kept.unpack(self.compiled.binary.weights)

    def pieces(self, path: Path, external_weight: int, suffix: str = "") -> Pieces:
        binary = self.compiled.binary if self.compiled else None
        weights: list[bytes | memoryview] = [binary.weights.data if binary else b""]
        tensors, end = list[Any](), len(weights[0])
        for kept in self.tensors:
            if isinstance(kept, Packing):
                usual = [("terms", 1), ("shift", 0), ("fields", 8)]
                tensors.append({x: y for x, y in kept._asdict().items() if (x, y) not in usual})
            else:
                tensors.append([end, kept.size])
                weights.append(kept.data)
                end += kept.size
        spares = []
        for data, layout in self.fleet.spares:
            spares.append([end, layout])
            weights.append(data.data)
            end += data.size
        codes = manifest.write_codes(self.codes)
        entries = {
            "name": self.name,
            "inputs": manifest.write_tensors(self.inputs),
            "outputs": manifest.write_tensors(self.outputs),
            "further": None if self.further is None else manifest.write_tensors(self.further),
            "extras": manifest.write_extras(self.extras),
            "options": dict(self.options),
            "limits": asdict(self.limits),
            "buffers": self.buffers and asdict(self.buffers),
            "metadata": dict(self.metadata),
            "description": asdict(self.description),
            "compiled": codes[0] if codes else None,
            "tensors": tensors,
            "packed_bytes": len(weights[0]),
        }
        if alternatives := self.fleet.alternatives:
            pairs = zip(codes[1:], alternatives, strict=True)
            entries["alternatives"] = [x | {"weight_sources": y.sources} for x, y in pairs]
            entries["spare_weights"] = spares
        if external_weight:
            from ge._runtime.om import external

            starts = binary.weight_offsets if binary else ()
            entries["weight_files"] = (
                external.write_separately(path, weights, starts)
                if external_weight == 1
                else external.write_combined(path, weights, suffix)
            )
            weights.clear()
        parts: dict[Part, Pieces] = {
            Part.WEIGHTS: [bytes(container.leading_zeros(_MODEL_PARTS)), *weights],
            Part.GRAPH: [self.graph],
            Part.MANIFEST: [json.dumps(entries).encode()],
            Part.CODE: [code.binary.code for code in self.codes],
            Part.POOL_CODE: [code.binary.pool_code for code in self.codes],
        }
        return container.container_pieces(
            self.name, ModelType.SINGLE, self.options["target"], parts
        )


@dataclass(frozen=True, eq=False)
class Bundle(_Saved):
    """Models that share their variables. The file holds each one's file, and the first's graph."""

    models: Sequence[OfflineModel]

    def pieces(self, path: Path, external_weight: int) -> Pieces:
        members: list[bytes | memoryview] = [bytes(container.leading_zeros(_BUNDLE_PARTS))]
        spans, first = [], self.models[0]
        for number, model in enumerate(self.models):
            pieces = model.pieces(path, external_weight, f"_{number}")
            spans.append([sum(map(len, members)), size := sum(map(len, pieces))])
            members += [*pieces, bytes(-size % ALIGNMENT)]
        parts: dict[Part, Pieces] = {
            Part.MEMBERS: members,
            Part.GRAPH: [first.graph],
            Part.BUNDLE: [json.dumps(spans).encode()],
        }
        return container.container_pieces(
            first.name, ModelType.BUNDLE, first.options["target"], parts
        )


def read_offline(source: Location) -> OfflineModel | Bundle:
    # Resolve links once, since one may be repointed to another release while we read.
    chain = [] if isinstance(source, bytes) else link_chain(path_of(source))
    found = container.read_container(chain[-1] if chain else source)
    label = container.label_of(source)
    if found.format_version is None:
        raise UnsupportedError(
            f"{label} was built for an Ascend device, and holds code that no CPU runs"
            "\n  hint: compile its source with our atc; `ge inspect` shows what it holds"
        )
    with _reading_manifest(label):
        models = [_read_model(parts, chain) for parts in _members(found, label)]
    return Bundle(models) if found.model_type == ModelType.BUNDLE else models[0]


def weight_locations(path: Path) -> list[str]:
    """The files that an .om file names, relative to its folder."""
    from ge._runtime.om.external import FOLDER

    if (found := container.read_container(path)).format_version is None:
        return []
    with _reading_manifest(str(path)):
        listed = (_entries(x).get("weight_files") or () for x in _members(found, str(path)))
        return [f"{FOLDER}/{name}" for files in listed for name, _, _ in files]


@contextmanager
def _reading_manifest(label: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, OverflowError, TypeError, ValueError) as problem:
        raise FileError(f"{label} is damaged: its manifest is malformed: {problem}") from None


def _members(found: Container, label: str) -> list[_Parts]:
    """The partitions of each model of a bundle, or of the only one."""
    parts = dict(found.models[0])
    if found.model_type != ModelType.BUNDLE:
        return [parts]
    spans = expect_form(parse_json(bytes(parts[Part.BUNDLE])), [(int, int)], "members")
    members = (parts[Part.MEMBERS][start : start + size] for start, size in spans)
    return [dict(container.parse_container(each, label).models[0]) for each in members]


def _entries(parts: _Parts) -> Any:
    return expect_form(parse_json(bytes(parts[Part.MANIFEST])), manifest.FORM)


def _read_model(parts: _Parts, chain: Sequence[Path]) -> OfflineModel:
    entries = _entries(parts)
    held = parts[Part.WEIGHTS][container.leading_zeros(_MODEL_PARTS) :]
    if "weight_files" in entries:
        from ge._runtime.om import external

        if not chain:
            raise FileError("a model whose weights are in other files must be loaded by its path")
        held = external.read_weights(chain, entries["weight_files"])
    block, compiled, fleet = np.frombuffer(held, np.uint8), None, Fleet()
    if entries["compiled"]:
        images = parts[Part.CODE], parts[Part.POOL_CODE]
        weights = manifest.span(block, 0, entries["packed_bytes"])
        compiled = manifest.read_compiled(entries["compiled"], *images, weights)
        fleet = manifest.read_fleet(entries, *images, block, compiled)
    return OfflineModel(
        entries["name"],
        bytes(parts[Part.GRAPH]),
        [manifest.read_stored(each, block, compiled) for each in entries["tensors"]],
        manifest.read_tensors(entries["inputs"]),
        manifest.read_tensors(entries["outputs"]),
        None if entries["further"] is None else manifest.read_tensors(entries["further"]),
        entries["options"],
        Limits(**entries["limits"]),
        entries["metadata"],
        compiled,
        manifest.read_extras(entries.get("extras")),
        Description.of_table(entries["description"]) if "description" in entries else Description(),
        Buffers.of_table(entries["buffers"]) if entries.get("buffers") else None,
        fleet,
    )

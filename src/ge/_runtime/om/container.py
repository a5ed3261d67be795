"""GE's .om container: a header, then for each model a table and the partitions that it lists.

Our files carry a mark and a format version in the header's user bytes, and in its checksum field a
CRC32 of the header and the table, then one of each partition.
"""

from __future__ import annotations

import os
import stat
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ge._base.arrays import ALIGNMENT, aligned_zeros
from ge.error import FileError

FORMAT_VERSION = 2
MAGIC = b"IMOD"

Location: TypeAlias = "str | os.PathLike[str] | bytes"
Pieces: TypeAlias = "Sequence[bytes | memoryview]"

_MARK = b"anyge\0\0\0"
_HEADER = struct.Struct("<4sII64sI2xBx32s4x8sI20xII20s4xQ64x")
_CHECKSUMS = slice(12, 76)
_VERSION, _OLD_VERSION, _IR_VERSION = 0x20000000, 0x10000000, 2
_MOST_PARTITIONS = 4096
_WIDE_TABLE = struct.Struct("<I4x"), struct.Struct("<I4xQQ")
_NARROW_TABLE = struct.Struct("<I"), struct.Struct("<III")


class Part(IntEnum):
    """The types of partition that our files use. Netron tolerates each."""

    GRAPH = 0
    WEIGHTS = 1
    MANIFEST = 2
    CODE = 3
    POOL_CODE = 4
    MEMBERS = 7
    BUNDLE = 24


class ModelType(IntEnum):
    SINGLE = 0
    BUNDLE = 5


class Partition(NamedTuple):
    type: int
    data: memoryview


@dataclass(frozen=True)
class Container:
    name: str
    version: int
    model_type: int
    platform: str
    format_version: int | None  # None if it is not one of ours
    models: list[list[Partition]]


def label_of(source: Location) -> str:
    return "the model in memory" if isinstance(source, bytes) else os.fspath(source)


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        raise FileError(f"cannot read {os.fspath(path)}: {problem.strerror}") from None


def is_offline(path: str | os.PathLike[str]) -> bool:
    """Whether a file is an .om file: by its magic number, or else by its suffix."""
    with reading(path):
        # Reading from a pipe would use up its start.
        if stat.S_ISREG(os.stat(path).st_mode):
            with open(path, "rb") as file:
                if file.read(len(MAGIC)) == MAGIC:
                    return True
    return os.fspath(path).lower().endswith(".om")


def unless_self_contained(path: Path) -> bytes:
    """A file's bytes if it may be an .om file whose weights are in other files, else none."""
    with path.open("rb") as file:
        if len(front := file.read(_front_bytes(1))) < _front_bytes(1) or front[:4] != MAGIC:
            return b""
        kind, _, size = _WIDE_TABLE[1].unpack_from(front, _front_bytes(0))
        return b"" if kind == Part.WEIGHTS and size >= ALIGNMENT else front + file.read()


def read_container(source: Location) -> Container:
    """Read any .om file, and verify the checksums if it is one of ours.

    The file is copied, not memory-mapped: a later write to it would corrupt a running model.
    """
    if isinstance(source, bytes):
        (data := aligned_zeros(len(source)).data)[:] = source
        return parse_container(data, label_of(source))
    with reading(source), open(source, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        is_worth_reading = size and file.peek(len(MAGIC)).startswith(MAGIC)
        data = aligned_zeros(size if is_worth_reading else min(size, len(MAGIC))).data
        return parse_container(data[: file.readinto(data)].toreadonly(), label_of(source))


def parse_container(data: memoryview, label: str) -> Container:
    if not data or data[: len(MAGIC)] != MAGIC[: len(data)]:
        raise FileError(f"{label} is {'not an .om file' if data else 'empty'}")
    if len(data) < _HEADER.size:
        raise FileError(f"{label} is truncated: it ends within its header")
    (
        _,
        _,
        version,
        checksums,
        short_length,
        model_type,
        name,
        mark,
        ours,
        _,
        _,
        platform,
        length,
    ) = _HEADER.unpack_from(data)
    if mark == _MARK and ours > FORMAT_VERSION:
        problem = f"has format version {ours}, and this anyge reads up to {FORMAT_VERSION}"
        raise FileError(f"{label} {problem}: upgrade anyge")
    if len(data) != (stated := _HEADER.size + (length or short_length)):
        fault = "truncated" if len(data) < stated else "damaged"
        raise FileError(f"{label} is {fault}: it has {len(data)} bytes instead of {stated}")
    models, position = [], _HEADER.size
    while position < len(data):
        partitions, position = _read_model(data, position, bool(length), label)
        models.append(partitions)
    if not models:
        raise FileError(f"{label} holds no model")
    if mark == _MARK:
        _verify(data, models[0], checksums, label)
    platform = bytes(data[156:176]) if version == _OLD_VERSION else platform
    name, platform = (x.partition(b"\0")[0].decode(errors="replace") for x in (name, platform))
    return Container(name, version, model_type, platform, ours if mark == _MARK else None, models)


def _read_model(
    data: memoryview, start: int, is_wide: bool, label: str
) -> tuple[list[Partition], int]:
    head, entry = _WIDE_TABLE if is_wide else _NARROW_TABLE
    damaged = FileError(f"{label} is damaged: the table at byte {start} does not fit the file")
    (count,) = head.unpack_from(data, start) if start + head.size <= len(data) else (0,)
    position = start + head.size + count * entry.size
    if not 0 < count <= _MOST_PARTITIONS or position > len(data):
        raise damaged
    partitions = []
    for kind, _, size in entry.iter_unpack(data[start + head.size : position]):
        partitions.append(Partition(kind, data[position : position + size]))
        position += size
    if position > len(data):
        raise damaged
    return partitions, position


def _verify(data: memoryview, partitions: list[Partition], checksums: bytes, label: str) -> None:
    front = bytearray(data[: _front_bytes(len(partitions))])
    front[_CHECKSUMS] = bytes(len(checksums))
    parts = [("the header", memoryview(front))]
    parts += ((f"partition {each.type}", each.data) for each in partitions)
    if any(checksums[4 * len(parts) :]):
        raise FileError(f"{label} is damaged: the header does not match its checksum")
    for (what, content), (stated,) in zip(parts, struct.iter_unpack("<I", checksums), strict=False):
        if checksum([content]) != stated:
            raise FileError(f"{label} is damaged: {what} does not match its checksum")


def checksum(pieces: Pieces) -> int:
    total = 0
    for piece in pieces:
        total = zlib.crc32(piece, total)
    return total


def _front_bytes(partitions: int) -> int:
    return _HEADER.size + _WIDE_TABLE[0].size + partitions * _WIDE_TABLE[1].size


def leading_zeros(partitions: int) -> int:
    """The padding that aligns the first partition's data, in a file with this many partitions."""
    return -_front_bytes(partitions) % ALIGNMENT


def container_pieces(
    name: str, kind: ModelType, platform: str, parts: Mapping[Part, Pieces]
) -> Pieces:
    """A file of ours, in pieces, so that weights are not copied."""
    table, end = _WIDE_TABLE[0].pack(len(parts)), 0
    for part, pieces in parts.items():
        table += _WIDE_TABLE[1].pack(part, end, size := sum(map(len, pieces)))
        end += size
    short_name = name.encode(errors="replace")[:31].decode(errors="ignore").encode()
    fields = kind, short_name, _MARK, FORMAT_VERSION, _IR_VERSION, 1, platform.encode()
    header = _HEADER.pack(MAGIC, _HEADER.size, _VERSION, b"", 0, *fields, len(table) + end)
    front = bytearray(header + table)
    sums = [checksum(pieces) for pieces in ([bytes(front)], *parts.values())]
    struct.pack_into(f"<{len(sums)}I", front, _CHECKSUMS.start, *sums)
    return [bytes(front), *(piece for pieces in parts.values() for piece in pieces)]

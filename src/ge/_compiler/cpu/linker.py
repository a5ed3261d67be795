"""Links object files into an image, which `_runtime/image.py` loads.

Every reference becomes a distance within the image, so loading changes none. A call of an imported
function goes to a stub, which jumps to the address in the table of imports.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import partial

from ge._base.system import IMPORTS
from ge._compiler.cpu.elf import ObjectFile
from ge._runtime.image import ENTRY, HEADER, MACHINES, MAGIC
from ge.error import UnsupportedError

_X86, _ARM = MACHINES["x86_64"], MACHINES["aarch64"]
_WORD = struct.Struct("<I")
_LINE_BYTES = 64
_MOST_BYTES = {_X86: 2**31, _ARM: 2**27}  # as far as a call reaches


def link(objects: Sequence[bytes], exports: Sequence[str]) -> bytes:
    files = [ObjectFile(code) for code in objects]
    (machine,) = {file.machine for file in files}
    named = [symbol for file in files for symbol in file.symbols if symbol.name]
    imports = sorted({x.name for x in named} - {x.name for x in named if x.section})
    for name in (name for name in imports if name not in IMPORTS):
        raise UnsupportedError(f'the code calls "{name}", which no image can import')

    image, places = bytearray(HEADER.size + (len(exports) + len(imports)) * ENTRY.size), {}
    for number, name in enumerate(imports, len(exports) + 1):
        slot = HEADER.size + number * ENTRY.size - 8
        places[name] = len(image)
        image += _stub(machine, slot - len(image))
    starts = [_append(image, file) for file in files]
    if len(image) > (most := _MOST_BYTES[machine]):
        raise UnsupportedError(f"the model has {len(image)} bytes of code, and may have {most}")
    for file, start in zip(files, starts, strict=True):
        places |= {
            x.name: start[x.section] + x.offset for x in file.symbols if x.name and x.section
        }
    for file, start in zip(files, starts, strict=True):
        _relocate(image, file, start, places)

    front = HEADER.pack(MAGIC, machine, len(image), len(exports), len(imports))
    front += b"".join(ENTRY.pack(name.encode(), places[name]) for name in exports)
    front += b"".join(ENTRY.pack(name.encode(), 0) for name in imports)
    image[: len(front)] = front
    return bytes(image)


def _stub(machine: int, distance: int) -> bytes:
    """A jump to the address that is held `distance` bytes from the jump's start."""
    if machine == _X86:
        return struct.pack("<2si2s", b"\xff\x25", distance - 6, b"\xcc\xcc")  # jmp [rip + n]
    return struct.pack("<II", 0x58000010 | distance // 4 % 2**19 << 5, 0xD61F0200)  # ldr x16; br


def _append(image: bytearray, file: ObjectFile) -> dict[int, int]:
    """Gives where each section starts.

    Each starts a cache line, so that a kernel's loops lie alike in every model.
    """
    starts = {}
    for number, section in file.loaded.items():
        if section.is_writable:
            raise UnsupportedError(f"an image cannot hold the section {file.name_of(section)}")
        image += bytes(-len(image) % max(section.alignment, _LINE_BYTES))
        starts[number] = len(image)
        image += file.content(section)
    return starts


def _relocate(
    image: bytearray, file: ObjectFile, starts: dict[int, int], places: dict[str, int]
) -> None:
    targets = {
        number: places[name] if name else starts[section] + offset
        for number, (name, section, offset) in enumerate(file.symbols)
        if name or section in starts
    }
    kinds = _RELOCATIONS[file.machine]
    for section, relocations in file.relocations():
        for offset, kind, symbol, addend in relocations:
            if kind not in kinds:
                name = _OTHERS[file.machine].get(kind, f"type {kind}")
                raise UnsupportedError(f"an image cannot hold a relocation of {name}")
            place = starts[section] + offset
            bits = kinds[kind](targets[symbol] + addend, place)
            _WORD.pack_into(image, place, _WORD.unpack_from(image, place)[0] | bits)


# Each of these gives the bits that a word lacks, from the offsets of its target and of itself.


def _distance(target: int, place: int) -> int:
    return (target - place) % 2**32


def _branch(target: int, place: int) -> int:
    return (target - place >> 2) % 2**26


def _pages_between(target: int, place: int) -> int:
    pages = (target >> 12) - (place >> 12)
    return pages % 4 << 29 | (pages >> 2) % 2**19 << 5


def _within_page(unit_bytes: int, target: int, place: int) -> int:
    assert target % unit_bytes == 0
    return target % 4096 // unit_bytes << 10


_RELOCATIONS: dict[int, dict[int, Callable[[int, int], int]]] = {
    _X86: {2: _distance, 4: _distance},  # PC32, PLT32
    _ARM: {
        261: _distance,  # PREL32
        275: _pages_between,  # ADR_PREL_PG_HI21
        277: partial(_within_page, 1),  # ADD_ABS_LO12_NC
        278: partial(_within_page, 1),  # LDST8_ABS_LO12_NC, and so on
        284: partial(_within_page, 2),
        285: partial(_within_page, 4),
        286: partial(_within_page, 8),
        299: partial(_within_page, 16),
        282: _branch,  # JUMP26
        283: _branch,  # CALL26
    },
}
# What LLVM writes for an absolute address, or for a function that is not declared `dso_local`.
_OTHERS = {
    _X86: {
        1: "R_X86_64_64", 9: "R_X86_64_GOTPCREL", 41: "R_X86_64_GOTPCRELX",
        42: "R_X86_64_REX_GOTPCRELX",
    },
    _ARM: {
        257: "R_AARCH64_ABS64", 311: "R_AARCH64_ADR_GOT_PAGE", 312: "R_AARCH64_LD64_GOT_LO12_NC",
    },
}  # fmt: skip

"""Reads what the linker needs of a 64-bit, little-endian ELF object file."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

_HEADER = struct.Struct("<18xH20xQ12xHH")
_SECTION = struct.Struct("<IIQ8xQQIIQ8x")
_SYMBOL = struct.Struct("<IBxHQ8x")
_RELOCATION = struct.Struct("<QIIq")
_SYMBOLS, _RELOCATIONS = 2, 4
_WRITABLE, _LOADED = 1, 2


class Section(NamedTuple):
    name_offset: int
    kind: int
    flags: int
    offset: int
    size: int
    link: int
    subject: int  # of a section of relocations: the section that they change
    alignment: int

    @property
    def is_writable(self) -> bool:
        return bool(self.flags & _WRITABLE)


class Symbol(NamedTuple):
    name: str  # empty if it is local
    section: int  # 0 if another file defines it
    offset: int


class ObjectFile:
    def __init__(self, code: bytes) -> None:
        self._code = code
        self.machine, start, count, self._section_names = _HEADER.unpack_from(code)
        table = code[start : start + count * _SECTION.size]
        self._sections = [Section(*fields) for fields in _SECTION.iter_unpack(table)]
        self.loaded = {n: x for n, x in enumerate(self._sections) if x.flags & _LOADED and x.size}
        (symbols,) = (each for each in self._sections if each.kind == _SYMBOLS)
        self.symbols = [
            Symbol(self._text(symbols.link, name) if binding >> 4 else "", section, offset)
            for name, binding, section, offset in _SYMBOL.iter_unpack(self.content(symbols))
        ]

    def content(self, section: Section) -> bytes:
        return self._code[section.offset : section.offset + section.size]

    def name_of(self, section: Section) -> str:
        return self._text(self._section_names, section.name_offset)

    def relocations(self) -> Iterator[tuple[int, Iterator[tuple[int, int, int, int]]]]:
        """Each loaded section that has any, with the offset, kind, symbol and addend of each."""
        for section in self._sections:
            if section.kind == _RELOCATIONS and section.subject in self.loaded:
                yield section.subject, _RELOCATION.iter_unpack(self.content(section))

    def _text(self, table: int, offset: int) -> str:
        start = self._sections[table].offset + offset
        return self._code[start : self._code.index(0, start)].decode()

"""An image: linked code that runs at any address. docs/reference/files.md describes its form."""

from __future__ import annotations

import struct
from collections.abc import Callable

from ge._base import system
from ge.error import FileError, GeError

MAGIC = b"anygeimg"
HEADER = struct.Struct("<8sIIII8x")  # the magic, ELF's machine number, size, exports, imports
ENTRY = struct.Struct("<24sQ")  # a name, and an export's offset or the place for an address
MACHINES = {"x86_64": 62, "aarch64": 183}


class LoadedImage:
    """An image in executable memory, which is unmapped when this object dies."""

    def __init__(self, image: bytes) -> None:
        exports, imports = tables_of(image)
        filled = bytearray(image)
        for number, name in enumerate(imports, len(exports)):
            place = HEADER.size + number * ENTRY.size
            ENTRY.pack_into(filled, place, name.encode(), system.library_function(name))
        try:
            self._pages, self._exports = system.Pages.of_code(bytes(filled)), exports
        except OSError as problem:
            raise GeError(f"cannot get memory to run code in: {problem.strerror}") from None

    def address(self, name: str) -> int:
        if name not in self._exports:
            raise FileError(f'the model\'s code is damaged: it has no function "{name}"')
        return self._pages.address + self._exports[name]

    def function(self, name: str) -> Callable[..., None]:
        """It must not outlive this object."""
        return system.as_function(self.address(name))


def tables_of(image: bytes) -> tuple[dict[str, int], list[str]]:
    """The offset of each export, and the names of the imports."""
    magic, _, size, exported, imported = HEADER.unpack(image[: HEADER.size].ljust(HEADER.size))
    end = HEADER.size + (exported + imported) * ENTRY.size
    if magic == MAGIC and end <= size == len(image):
        listed = ENTRY.iter_unpack(image[HEADER.size : end])
        entries = [(name.rstrip(b"\0").decode("latin-1"), value) for name, value in listed]
        exports, imports = dict(entries[:exported]), [name for name, _ in entries[exported:]]
        are_inside = len(exports) == exported and all(end <= x < size for x in exports.values())
        if are_inside and set(imports) <= set(system.IMPORTS):
            return exports, imports
    raise FileError("the model's code is damaged: its tables are malformed")

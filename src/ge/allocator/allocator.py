"""`Allocator` and `MemBlock`."""

from __future__ import annotations

from abc import ABC, abstractmethod

from ge.graph.checks import expect_integer


class MemBlock:
    """`size` bytes at `addr`, which lie in a block from `acl.rt.malloc`."""

    def __init__(self, addr: int, size: int) -> None:
        self._addr, self._size = expect_integer(addr, "addr"), expect_integer(size, "size")
        if min(self._addr, self._size) < 0:
            raise ValueError(f"addr and size must not be negative, but are {addr} and {size}")

    @property
    def addr(self) -> int:
        return self._addr

    @property
    def size(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"MemBlock(addr={self.addr:#x}, size={self.size})"


class Allocator(ABC):
    @abstractmethod
    def malloc(self, size: int) -> MemBlock:
        """A block of at least `size` bytes. It is called on the stream's thread."""

    @abstractmethod
    def free(self, block: MemBlock) -> None:
        """Take back the object that `malloc` gave. It is called on the thread that drops it."""

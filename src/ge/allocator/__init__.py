"""GE's interface for supplying the memory of an asynchronous run's outputs."""

from ge.allocator.allocator import Allocator, MemBlock

__all__ = ["Allocator", "MemBlock"]

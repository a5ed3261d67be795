"""Running a model so that a read or a write just outside its memory is a crash."""

import ctypes
import mmap
from types import SimpleNamespace
from unittest import mock

import numpy as np

from ge.backends.cpu.target import TARGETS
from ge.executor import executable

HOST_TARGETS = [name for name, target in TARGETS.items() if target.runs_here()]


def fenced(shape, dtype, at_end):
    """An array of junk that ends, or starts, at a page that cannot be touched."""
    page, size = mmap.PAGESIZE, int(np.prod(shape)) * dtype.itemsize
    room = -(-size // page) * page
    block = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    block[:] = 0x5A
    for offset in (0, page + room):
        fence = ctypes.c_void_p(block.ctypes.data + offset)
        assert ctypes.CDLL(None).mprotect(fence, ctypes.c_size_t(page), 0) == 0
    return np.ndarray(shape, dtype, block, page + (room - size) * at_end)


_blocks = {}


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
def _allocate(alignment, size):
    block = fenced([size], np.dtype(np.uint8), at_end=True)
    _blocks[block.ctypes.data] = block
    return block.ctypes.data


@ctypes.CFUNCTYPE(None, ctypes.c_void_p)
def _release(address):
    _blocks.pop(address, None)


def run_fenced(model, arrays, at_end=True):
    def new_output(shape, dtype):
        return fenced(shape, dtype, at_end)

    feeds = [fenced(array.shape, array.dtype, at_end) for array in arrays]
    for feed, array in zip(feeds, arrays, strict=True):
        feed[...] = array
    libc = SimpleNamespace(aligned_alloc=_allocate, free=_release)
    with mock.patch.multiple(executable, new_output=new_output, libc=libc):
        return model.run(feeds)

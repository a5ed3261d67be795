"""Running a model so that a read or a write just outside its memory is a crash.

Memory that the code has not written yet is poison: NaN as a float, and -1 as an integer.
"""

import ctypes
import mmap
import sys
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np

from ge._base.system import Pages, address_for_code
from ge._compiler.cpu import generate, storage
from ge._compiler.cpu.emit.kernels import COUNTER_BYTES
from ge._compiler.cpu.schedule import kernel, procedures
from ge._runtime import executable
from ge._runtime.target import TARGETS
from ge._runtime.weights import WeightPool

HOST_TARGETS = [name for name, target in TARGETS.items() if target.runs_here()]
_libc = None if sys.platform == "win32" else ctypes.CDLL(None)
PAGE, POISON = mmap.PAGESIZE, 0xFF

# A buffer that is kept apart lies in a cell: a page for a thread's counter, a fence, the room and
# another fence. A cell is larger than any buffer, and costs only the pages that are touched.
CELL = 2**27
ROOM_START, ROOM_END, POISONED_BYTES = 2 * PAGE, CELL - PAGE, 4 * PAGE


def _forbid(address):
    start, size = ctypes.c_void_p(address), ctypes.c_size_t(PAGE)
    if sys.platform == "win32":
        assert ctypes.windll.kernel32.VirtualProtect(start, size, 1, ctypes.byref(ctypes.c_int()))
    else:
        assert _libc.mprotect(start, size, 0) == 0


def _mapped(size, fences):
    memory = (ctypes.c_uint8 * size).from_address((pages := Pages(size)).address)
    memory.pages = pages
    for offset in fences:
        _forbid(pages.address + offset)
    return np.frombuffer(memory, np.uint8)


def fenced(shape, dtype, at_end):
    """An array of poison that ends, or starts, at a page that cannot be touched."""
    size = int(np.prod(shape)) * dtype.itemsize
    room = -(-size // PAGE) * PAGE
    block = _mapped(room + 2 * PAGE, [0, PAGE + room])
    block[PAGE:-PAGE] = POISON
    return np.ndarray(shape, dtype, block, PAGE + (room - size) * at_end)


def _cells(count):
    starts = range(0, count * CELL, CELL)
    block = _mapped(count * CELL, [start + at for start in starts for at in (PAGE, ROOM_END)])
    for cell in block.reshape(count, CELL):
        cell[ROOM_START:][:POISONED_BYTES] = cell[:ROOM_END][-POISONED_BYTES:] = POISON
    return block


@contextmanager
def buffers_apart(at_end):
    """Compile with each weight, intermediate and scratch buffer against a fence of its own.

    Streams must be off, since they share out scratch memory in another way.
    """

    def place(number, size):
        return number * CELL + (ROOM_END - size if at_end else ROOM_START)

    def planner(header):
        def plan_offsets(lifetimes):
            pairs = enumerate(lifetimes.items())
            offsets = {key: place(number, life.size) - header for number, (key, life) in pairs}
            return offsets, len(offsets) and len(offsets) * CELL - header

        return plan_offsets

    class FencedStorage(storage.Storage):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            for number, weight in enumerate(self.weight_offsets, 1):  # the table has cell 0
                size = int(np.prod(storage._stored_shape(weight))) * weight.storage_type.itemsize
                self.weight_offsets[weight] = place(number, size)

        def gather_weights(self):
            block = _cells(len(self.weight_offsets) + 1)
            with mock.patch.object(storage, "aligned_zeros", lambda _: block):
                for weight, offset in self.weight_offsets.items():
                    shape = storage._stored_shape(weight)
                    np.ndarray(shape, weight.storage_type, block, offset)[...] = 0
                return super().gather_weights()

    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(generate, "Storage", FencedStorage))
        # Sharing among variants would read the fences that lie between the weights.
        unshared = {"offer": lambda *_: None, "share": lambda _, binary: (binary.weights, [])}
        stack.enter_context(mock.patch.multiple(WeightPool, **unshared))
        for module, header in ((storage, 0), (kernel, COUNTER_BYTES), (procedures, COUNTER_BYTES)):
            stack.enter_context(mock.patch.object(module, "plan_offsets", planner(header)))
        yield


_blocks = {}


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
def _allocate(alignment, size):
    is_cells = size and size % CELL == 0
    block = _cells(size // CELL) if is_cells else fenced([size], np.dtype(np.uint8), at_end=True)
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
    for block in list(_blocks.values()):  # what an earlier run left must not help this one
        if block.size < CELL:
            block[:] = POISON
    allocator = {"_ALLOCATE": address_for_code(_allocate), "_RELEASE": address_for_code(_release)}
    with mock.patch.multiple(executable, new_output=new_output, **allocator):
        results = model.run(feeds)
    for feed, array in zip(feeds, arrays, strict=True):
        assert feed.tobytes() == array.tobytes(), "an input was written"
    return results

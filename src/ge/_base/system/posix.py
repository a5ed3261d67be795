"""Linux and macOS. The docstrings here hold for `windows` too."""

from __future__ import annotations

import ctypes
import mmap
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_size_t, c_void_p
from functools import cache

assert sys.platform != "win32"

_libc = ctypes.CDLL(None, use_errno=True)
_Function = ctypes.CFUNCTYPE(None)  # ctypes passes arrays fastest when it has no types to check
_AT_HWCAP, _HWCAP_ASIMDDP = 16, 1 << 20

at_fork, change_owner, yield_core = os.register_at_fork, os.chown, os.sched_yield


class Pages:
    """Zeroed, writable memory that starts on a page, and is unmapped when this object dies."""

    _DISCARD = mmap.MADV_DONTNEED  # the module's globals may be gone when a `__del__` needs it

    def __init__(self, size: int) -> None:
        self._mapping = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self._mapping))

    @classmethod
    def of_code(cls, code: bytes) -> Pages:
        """A copy that can be run. It is never writable and executable at once."""
        (pages := cls(len(code)))._mapping[:] = code
        start, size = c_void_p(pages.address), c_size_t(len(code))
        if _libc.mprotect(start, size, mmap.PROT_READ | mmap.PROT_EXEC):
            raise OSError(number := ctypes.get_errno(), os.strerror(number))
        if sys.platform == "darwin":
            _libc.sys_icache_invalidate(start, size)
        elif architecture() == "aarch64":
            _compiler_support()["__clear_cache"](start, c_void_p(pages.address + len(code)))
        return pages

    def discard(self) -> None:
        """Give the memory back, but keep its addresses."""
        self._mapping.madvise(self._DISCARD)


@cache
def _compiler_support() -> ctypes.CDLL:
    return ctypes.CDLL("libgcc_s.so.1")  # NumPy needs it too


def is_accessible(address: int, writing: bool) -> bool:
    """The byte goes through a pipe, so the system reports a bad address where we would crash."""
    byte, (outlet, inlet) = (ctypes.c_char * 1).from_address(address), os.pipe()
    try:
        return bool(os.write(inlet, byte) and (not writing or os.readv(outlet, [byte])))
    except OSError:
        return False
    finally:
        os.close(outlet)
        os.close(inlet)


def memory_bytes() -> tuple[int, int]:
    """The machine's free memory, and all of it."""
    if sys.platform == "darwin":
        count, size = ctypes.c_uint32(), c_size_t(4)
        _libc.sysctlbyname(b"vm.page_free_count", *map(ctypes.byref, (count, size)), None, None)
        free = count.value
    else:
        free = os.sysconf("SC_AVPHYS_PAGES")
    return free * mmap.PAGESIZE, os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE


def as_function(address: int) -> Callable[..., None]:
    """Generated code as a function of up to four pointers."""
    return _Function(address)


def address_for_code(function: object) -> int:
    """Where generated code calls a ctypes function, of up to four integers or pointers."""
    return ctypes.cast(function, c_void_p).value or 0  # type: ignore[arg-type]


@cache
def library_function(name: str) -> int:
    """Where generated code calls one of `IMPORTS`, `aligned_alloc`, `free` or `labs`."""
    return address_for_code(_libc[name])


def start_thread(code: int, argument: int) -> None:
    """Run generated code that never returns, unless the system has no thread to spare."""
    _libc.pthread_create(ctypes.byref(c_void_p()), None, c_void_p(code), c_void_p(argument))


def prepare_waiting(mutex: int, condition: int) -> None:
    """Make a mutex and a condition variable, each in 64 zeroed bytes."""
    _libc.pthread_mutex_init(c_void_p(mutex), None)
    _libc.pthread_cond_init(c_void_p(condition), None)


def ignore_broken_pipes() -> None:
    """Make this thread's writes to a closed pipe errors, whatever the program does with SIGPIPE."""
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGPIPE})


def architecture() -> str:
    """That of this process, as LLVM names it."""
    name = os.uname().machine.replace("arm64", "aarch64")
    return name if sys.maxsize > 2**32 else f"32-bit {name}"


def allowed_cores(process: int) -> int:
    """Those in a process's CPU affinity. 0 means this process."""
    if sys.platform == "linux":
        with suppress(OSError):  # the process has gone
            return len(os.sched_getaffinity(process))
    return os.cpu_count() or 1


def has_dot_product() -> bool:
    """Whether an Arm CPU has `sdot`. All of Apple's do."""
    return sys.platform == "darwin" or bool(_libc.getauxval(_AT_HWCAP) & _HWCAP_ASIMDDP)

"""Windows on x86-64. `posix` says what each function does.

Windows passes arguments in other registers than generated code does, and keeps more of them across
a call. So each call between the two goes through a few instructions that translate it.
"""

from __future__ import annotations

import ctypes
import os
import struct
import sys
import sysconfig
from collections.abc import Callable
from ctypes import c_size_t, c_void_p
from functools import cache

assert sys.platform == "win32"

_kernel, _libc = ctypes.WinDLL("kernel32", use_last_error=True), ctypes.CDLL("ucrtbase")
_kernel.VirtualAlloc.restype = c_void_p
_COMMIT_AND_RESERVE, _READ_WRITE, _READ_EXECUTE = 0x3000, 0x04, 0x20
_COMMITTED, _READABLE, _WRITABLE, _GUARDED = 0x1000, 0xEE, 0xCC, 0x100
_code = bytes.fromhex


class Pages:
    # The module's globals may be gone when `__del__` runs.
    _free, _DECOMMIT, _RELEASE = _kernel.VirtualFree, 0x4000, 0x8000
    _free.argtypes = c_void_p, c_size_t, ctypes.c_uint32
    address = 0

    def __init__(self, size: int) -> None:
        self.address = _kernel.VirtualAlloc(None, c_size_t(size), _COMMIT_AND_RESERVE, _READ_WRITE)
        if not self.address:
            raise ctypes.WinError(ctypes.get_last_error())

    @classmethod
    def of_code(cls, code: bytes) -> Pages:
        pages = cls(len(code))
        start, size, before = c_void_p(pages.address), c_size_t(len(code)), ctypes.c_uint32()
        ctypes.memmove(start, code, len(code))
        if not _kernel.VirtualProtect(start, size, _READ_EXECUTE, ctypes.byref(before)):
            raise ctypes.WinError(ctypes.get_last_error())
        _kernel.FlushInstructionCache(c_void_p(-1), start, size)  # -1 is this process
        return pages

    def discard(self) -> None:
        self._free(self.address, 0, self._DECOMMIT)

    def __del__(self) -> None:
        if self.address:
            self._free(self.address, 0, self._RELEASE)


def is_accessible(address: int, writing: bool) -> bool:
    region = ctypes.create_string_buffer(48)  # a MEMORY_BASIC_INFORMATION; zeros if it fails
    _kernel.VirtualQuery(c_void_p(address), region, c_size_t(len(region)))
    state, access = struct.unpack_from("<32xII", region)
    allowed = access & (_WRITABLE if writing else _READABLE) and not access & _GUARDED
    return bool(state == _COMMITTED and allowed)


def memory_bytes() -> tuple[int, int]:
    status = (ctypes.c_uint64 * 8)(64)  # a MEMORYSTATUSEX, which starts with its own size
    _kernel.GlobalMemoryStatusEx(status)
    return status[2], status[1]


def _call(address: int) -> bytes:
    return _code("48b8") + struct.pack("<Q", address) + _code("ffd0")  # mov rax, address; call rax


def _move_vectors(opcode: int) -> bytes:
    """movaps between xmm6 to xmm15 and the stack."""
    return b"".join(
        b"\x44" * (n >= 8)
        + struct.pack("<4BI", 0x0F, opcode, 0x84 | n % 8 << 3, 0x24, 16 * (n - 6))
        for n in range(6, 16)
    )


def _way_in(address: int) -> Pages:
    """Code that Windows calls, and that calls generated code."""
    return Pages.of_code(
        _code("57 56 4881eca8000000")  # push rdi; push rsi; sub rsp, 168
        + _move_vectors(0x29)
        + _code("4889cf 4889d6 4c89c2 4c89c9")  # rdi, rsi, rdx, rcx = rcx, rdx, r8, r9
        + _call(address)
        + _move_vectors(0x28)
        + _code("4881c4a8000000 5e 5f c3")  # add rsp, 168; pop rsi; pop rdi; ret
    )


@cache
def _way_out(address: int, before: bytes = b"", after: bytes = b"") -> int:
    """Code that generated code calls, and that calls Windows."""
    return _forever(
        Pages.of_code(
            before
            + _code("4989c9 4989d0 4889f2 4889f9")  # r9, r8, rdx, rcx = rcx, rdx, rsi, rdi
            + _code("4883ec28")  # sub rsp, 40
            + _call(address)
            + _code("4883c428")  # add rsp, 40
            + after
            + _code("c3")  # ret
        )
    )


def _forever(pages: Pages) -> int:
    """Workers run until the process ends, so not even Python's shutdown may free their code."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(pages))
    return pages.address


def _address(function: object) -> int:
    return ctypes.cast(function, c_void_p).value or 0  # type: ignore[arg-type]


def as_function(address: int) -> Callable[..., None]:
    function = ctypes.CFUNCTYPE(None)((pages := _way_in(address)).address)
    function.pages = pages  # type: ignore[attr-defined]
    return function


def address_for_code(function: object) -> int:
    return _way_out(_address(function))  # ctypes reuses the addresses of callbacks, so they are few


def _clock() -> tuple[object, bytes, bytes]:
    """Reads the ticks into the first word of the time, and divides them between its two."""
    _kernel.QueryPerformanceFrequency(ctypes.byref(frequency := ctypes.c_int64()))
    before = _code("56 56 4889f7")  # push rsi; push rsi; mov rdi, rsi
    after = (
        _code("5e 5e 488b06 48b9")  # pop rsi; pop rsi; mov rax, [rsi]; mov rcx, frequency
        + bytes(frequency)
        + _code("31d2 48f7f1 488906")  # xor edx, edx; div rcx; mov [rsi], rax
        + _code("4869c200ca9a3b")  # imul rax, rdx, 1_000_000_000
        + _code("31d2 48f7f1 48894608")  # xor edx, edx; div rcx; mov [rsi + 8], rax
    )
    return _kernel.QueryPerformanceCounter, before, after


# Windows' own function, and the instructions before and after its call.
_COUNTERPARTS: dict[str, tuple[object, bytes, bytes]] = {
    "aligned_alloc": (_libc._aligned_malloc, _code("4887f7"), b""),  # xchg rdi, rsi
    "free": (_libc._aligned_free, b"", b""),
    "clock_gettime": _clock(),
    "pthread_mutex_lock": (_kernel.AcquireSRWLockExclusive, b"", b""),
    "pthread_mutex_unlock": (_kernel.ReleaseSRWLockExclusive, b"", b""),
    "pthread_cond_signal": (_kernel.WakeConditionVariable, b"", b""),
    # No time limit, and no flags: mov edx, -1; xor ecx, ecx
    "pthread_cond_wait": (_kernel.SleepConditionVariableSRW, _code("baffffffff 31c9"), b""),
    "pthread_self": (_kernel.GetCurrentThreadId, b"", _code("89c0")),  # mov eax, eax
    "sched_yield": (_kernel.SwitchToThread, b"", b""),
}


@cache
def library_function(name: str) -> int:
    function, before, after = _COUNTERPARTS.get(name) or (_libc[name], b"", b"")
    return _way_out(_address(function), before, after)


@cache
def _thread_entry(code: int) -> int:
    return _forever(_way_in(code))


def start_thread(code: int, argument: int) -> None:
    entry = c_void_p(_thread_entry(code))
    if thread := _kernel.CreateThread(None, c_size_t(0), entry, c_void_p(argument), 0, None):
        _kernel.CloseHandle(c_void_p(thread))


def prepare_waiting(mutex: int, condition: int) -> None:
    _kernel.InitializeSRWLock(c_void_p(mutex))
    _kernel.InitializeConditionVariable(c_void_p(condition))


def yield_core() -> None:
    _kernel.SwitchToThread()


def ignore_broken_pipes() -> None:
    """Windows sends no signal for them."""


def at_fork(**handlers: Callable[[], object]) -> None:
    """Windows has no fork."""


def architecture() -> str:
    name = sysconfig.get_platform()
    return "x86_64" if name == "win-amd64" else name


def allowed_cores(process: int) -> int:
    """A mask describes one group of at most 64 cores, so it counts only if it leaves some out."""
    own, every = c_size_t(), c_size_t()
    _kernel.GetProcessAffinityMask(c_void_p(-1), ctypes.byref(own), ctypes.byref(every))
    return own.value.bit_count() if 0 < own.value < every.value else os.cpu_count() or 1


def has_dot_product() -> bool:
    return False


def change_owner(path: object, owner: int, group: int) -> None:
    """A new file takes its access from its folder."""

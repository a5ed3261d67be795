"""Calls to the operating system.

An image makes POSIX calls on every system, and `_base/system` binds them when it loads. Only an
object file for a C program on Windows names other functions.
"""

from __future__ import annotations

from ge._base.types import INT32, INT64
from ge._compiler.cpu.builder import Function
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register

# Linux and macOS number these alike.
PRECISE_CLOCK = 4  # CLOCK_MONOTONIC_RAW
COARSE_CLOCK = 6  # CLOCK_MONOTONIC_COARSE on Linux, and CLOCK_MONOTONIC on macOS
_NANOSECONDS = 1_000_000_000


def _is_windows(function: Function) -> bool:
    return function.module.target.system == "windows"


def _call(posix: str, windows: str, subject: Pointer) -> None:
    subject.function.call(windows if _is_windows(subject.function) else posix, subject)


def lock(mutex: Pointer) -> None:
    _call("pthread_mutex_lock", "AcquireSRWLockExclusive", mutex)


def unlock(mutex: Pointer) -> None:
    _call("pthread_mutex_unlock", "ReleaseSRWLockExclusive", mutex)


def wake(condition: Pointer) -> None:
    _call("pthread_cond_signal", "WakeConditionVariable", condition)


def wait(condition: Pointer, mutex: Pointer) -> None:
    if _is_windows(function := mutex.function):
        forever, no_flags = function.constant(-1, INT32), function.constant(0, INT32)
        function.call("SleepConditionVariableSRW", condition, mutex, forever, no_flags)
    else:
        function.call("pthread_cond_wait", condition, mutex)


def yield_core(function: Function) -> None:
    function.call("SwitchToThread" if _is_windows(function) else "sched_yield")


def this_thread(function: Function) -> Register:
    if _is_windows(function):
        return function.call_for(INT32, "GetCurrentThreadId").convert("zext", INT64)
    return function.call_for(INT64, "pthread_self")


def now(function: Function, clock: int = PRECISE_CLOCK) -> Register:
    """In nanoseconds."""
    words = function.array(INT64, 2)
    if _is_windows(function):
        function.call("QueryPerformanceCounter", words)
        function.call("QueryPerformanceFrequency", words + 1)
        ticks, rate = words[0], words[1]
        return ticks // rate * _NANOSECONDS + ticks % rate * _NANOSECONDS // rate
    function.call("clock_gettime", function.constant(clock, INT32), words)
    return words[0] * _NANOSECONDS + words[1]

"""The thread pool's code: `dispatch` for the caller, and `work` for each other thread.

One atomic word holds the current job's state: its serial number, how many threads may join it, and
how many have. The caller opens the job, works on it, closes it, and waits only for the threads that
joined. So a worker that is asleep or descheduled delays nobody.
"""

from __future__ import annotations

from functools import cache

from ge._base.types import INT32, INT64
from ge._compiler.conversions import cast
from ge._compiler.cpu.builder import Function, Linkage, Module
from ge._compiler.cpu.emit import system
from ge._compiler.cpu.registers import Register
from ge._runtime.context import Pool, Worker
from ge._runtime.target import Target

_FIELD = 16  # bits in each count of the state word: threads in the job, then threads allowed
_FIELD_MASK = 2**_FIELD - 1
_SPINS = 128  # between two looks at the clock
_PATIENCE_NANOSECONDS = 1_000_000


@cache
def pool_text(target: Target) -> str:
    emit_pool(module := Module(target))
    return str(module)


def emit_pool(module: Module) -> None:
    _emit_dispatch(Function(module, "dispatch", Linkage.EXPORTED))
    _emit_work(Function(module, "work", Linkage.EXPORTED))


def _emit_dispatch(function: Function) -> None:
    pool, kernel, job = (function.pointer_parameter(INT64) for _ in range(3))
    threads, state = function.parameter(), pool + Pool.STATE
    # While another model has the pool, this one's caller does all the work.
    with function.when(~(pool + Pool.BUSY).compare_and_swap(0, 1)):
        function.call(kernel, job, 0)
        function.leave()
    pool[Pool.FUNCTION], pool[Pool.JOB] = kernel, job
    pool[Pool.FLOAT_MODE] = _float_mode(function)
    state.atomic("add", (threads << _FIELD) + (1 << 2 * _FIELD))
    with function.loop(1, threads) as number:
        worker = pool + (number * Worker.WORDS + Pool.WORKERS)
        asleep = worker + Worker.ASLEEP
        with function.when(asleep.atomic_load().not_equal(0)):
            system.lock(worker + Worker.MUTEX)
            asleep.atomic("xchg", 0)
            system.wake(worker + Worker.CONDITION)
            system.unlock(worker + Worker.MUTEX)
    function.call(kernel, job, 0)
    state.atomic("and", ~(_FIELD_MASK << _FIELD))
    spins = function.variable(function.constant(0))
    with function.forever() as leave_if:
        leave_if((state.atomic_load() & _FIELD_MASK).equal(0))
        _pause(function)
        spins.value += 1
        with function.when((spins.value % (16 * _SPINS)).equal(0)):
            system.yield_core(function)
    (pool + Pool.BUSY).atomic("xchg", 0)


def _emit_work(function: Function) -> None:
    worker = function.pointer_parameter(INT64)
    pool, number = function.pointer(worker[Worker.POOL], INT64), worker[Worker.NUMBER]
    state = pool + Pool.STATE
    done, spins, idle_since = (function.variable(function.constant(0)) for _ in range(3))

    def invites(word: Register) -> Register:
        is_new = (word >> 2 * _FIELD).not_equal(done.value)
        invited: Register = (word >> _FIELD) & _FIELD_MASK
        return is_new & (number < invited)

    with function.forever():
        word = state.atomic_load()
        with function.when(invites(word)), function.when(state.compare_and_swap(word, word + 1)):
            kernel = function.pointer(pool[Pool.FUNCTION], INT64)
            _set_float_mode(function, pool[Pool.FLOAT_MODE])
            function.call(kernel, pool[Pool.JOB], number)
            state.atomic("add", -1)
            done.value, spins.value = word >> 2 * _FIELD, function.constant(0)
        _pause(function)
        spins.value += 1
        with function.when((spins.value % _SPINS).equal(0)):
            time_now = system.now(function)
            with function.when(spins.value.equal(_SPINS)):
                idle_since.value = time_now
            with function.when((spins.value % (16 * _SPINS)).equal(0)):
                system.yield_core(function)
            with function.when(time_now - idle_since.value > _PATIENCE_NANOSECONDS):
                system.lock(worker + Worker.MUTEX)
                (worker + Worker.ASLEEP).atomic("xchg", 1)
                with function.when(~invites(state.atomic_load())):
                    system.wait(worker + Worker.CONDITION, worker + Worker.MUTEX)
                (worker + Worker.ASLEEP).atomic("xchg", 0)
                system.unlock(worker + Worker.MUTEX)
                spins.value = function.constant(0)


def _float_mode(function: Function) -> Register:
    """The thread's floating-point control word: its rounding mode and flush-to-zero flags."""
    if function.module.target.architecture != "x86_64":
        return function.call_for(INT64, "llvm.aarch64.get.fpcr")
    function.call("llvm.x86.sse.stmxcsr", word := function.array(INT32, 1))
    return cast(word[0], INT64)


def _set_float_mode(function: Function, mode: Register) -> None:
    if function.module.target.architecture != "x86_64":
        function.call("llvm.aarch64.set.fpcr", mode)
        return
    word = function.array(INT32, 1)
    word[0] = cast(mode, INT32)
    function.call("llvm.x86.sse.ldmxcsr", word)


def _pause(function: Function) -> None:
    if function.module.target.architecture == "x86_64":
        function.call("llvm.x86.sse2.pause")
    else:
        function.call("llvm.aarch64.hint", function.constant(1, INT32))

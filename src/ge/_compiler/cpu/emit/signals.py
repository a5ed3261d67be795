"""Code with which a loop that may never end lets Python handle signals, such as Ctrl-C."""

from __future__ import annotations

from collections.abc import Callable

from ge._base.types import INT32, INT64
from ge._compiler.cpu.builder import Function, Module
from ge._compiler.cpu.emit.system import COARSE_CLOCK, now, this_thread
from ge._compiler.cpu.pointers import Pointer
from ge._runtime.context import RAISED_BY_SIGNAL, Pool, Word

_PERIOD_NANOSECONDS = 100_000_000  # each check may wait 5 ms for the GIL if a thread is busy


def signal_check(context: Pointer) -> Callable[[], None]:
    """Call this before a loop, and its result in each iteration.

    A signal handler that raises an exception fails the run.
    """
    function = context.function
    (due := function.array(INT64, 1))[0] = 0

    def check() -> None:
        function.call(function.module.once(_emit_check), context, due)
        with function.when(context[Word.FAILURE].not_equal(0)):
            function.leave()

    return check


def _emit_check(module: Module) -> Function:
    function = Function(module, "check_signals")
    context, due = (function.pointer_parameter(INT64) for _ in range(2))
    with function.when((time := now(function, COARSE_CLOCK)) < due[0]):
        function.leave()
    is_first, due[0] = due[0].equal(0), time + _PERIOD_NANOSECONDS
    with function.when(is_first):
        function.leave()
    pool = function.pointer(context[Word.POOL], INT64)

    def python(word: Pool) -> Pointer:
        return function.pointer(pool[word], INT64)

    with function.when(this_thread(function).equal(pool[Pool.SIGNAL_THREAD])):
        state = function.call_for(INT32, python(Pool.ENTER_PYTHON))
        with function.when(function.call_for(INT32, python(Pool.HANDLE_SIGNALS)) < 0):
            record = context + Word.FAILURE
            function.call(python(Pool.TAKE_EXCEPTION), record + 1, record + 2, record + 3)
            record[0] = RAISED_BY_SIGNAL
        function.call(python(Pool.LEAVE_PYTHON), state)
    return function

"""Failures as `acl` reports them. The functions of this package raise; these decorators return."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from ge._compat.device.memory import OutOfMemoryError
from ge.error import DataTypeError, FileError, GeError, InputError, ShapeError, UnsupportedError

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")
Null = TypeVar("Null")


class NoSubscriberError(GeError):
    """No thread runs a stream's callbacks."""


class NoReportError(GeError):
    """No callback came before the time ran out."""


_CODES = {
    (NoSubscriberError,): 107015,
    (NoReportError,): 507012,
    (InputError, ShapeError, DataTypeError, TypeError, ValueError): 100000,
    (FileError,): 100003,
    (OutOfMemoryError, MemoryError): 200000,
    (UnsupportedError,): 200001,
    (GeError,): 500002,
    (Exception,): 500000,
}

_latest = threading.local()


def get_recent_err_msg() -> str | None:
    """The cause of this thread's latest failure. Reading clears it."""
    message: str | None = vars(_latest).pop("message", None)
    return message


def gives_value_and_code(
    null: Null,
) -> Callable[[Callable[Arguments, Value]], Callable[Arguments, tuple[Value | Null, int]]]:
    """The call gives its value and 0, or `null` and a code."""

    def decorate(call: Callable[Arguments, Value]) -> Callable[Arguments, tuple[Value | Null, int]]:
        @functools.wraps(call)
        def guarded(*given: Arguments.args, **named: Arguments.kwargs) -> tuple[Value | Null, int]:
            try:
                return call(*given, **named), 0
            except Exception as problem:
                _latest.message = f"{call.__name__}: {problem}"
                return null, next(n for kinds, n in _CODES.items() if isinstance(problem, kinds))

        return guarded

    return decorate


def gives_values_and_code(
    *nulls: object,
) -> Callable[[Callable[Arguments, tuple[Any, ...]]], Callable[Arguments, tuple[Any, ...]]]:
    """The call gives its several values and 0, or `nulls` and a code."""

    def decorate(
        call: Callable[Arguments, tuple[Any, ...]],
    ) -> Callable[Arguments, tuple[Any, ...]]:
        both = gives_value_and_code(nulls)(call)

        @functools.wraps(call)
        def flat(*given: Arguments.args, **named: Arguments.kwargs) -> tuple[Any, ...]:
            values, code = both(*given, **named)
            return *values, code

        return flat

    return decorate


def gives_code(call: Callable[Arguments, None]) -> Callable[Arguments, int]:
    both = gives_value_and_code(None)(call)
    return functools.wraps(call)(lambda *given, **named: both(*given, **named)[1])


def gives_value(
    null: Null,
) -> Callable[[Callable[Arguments, Value]], Callable[Arguments, Value | Null]]:
    """The call has no code: it gives its value, or `null`."""

    def decorate(call: Callable[Arguments, Value]) -> Callable[Arguments, Value | Null]:
        both = gives_value_and_code(null)(call)
        return functools.wraps(call)(lambda *given, **named: both(*given, **named)[0])

    return decorate

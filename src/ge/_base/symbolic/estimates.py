"""Typical values of sizes, for cost models. They affect speed only, never a result."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from ge._base.symbolic.expression import Derived, Expression, Size, Variable
from ge._base.symbolic.interning import keeping_recent, remembered
from ge._base.symbolic.substitution import substitute

_TYPICAL_SIZE = 256

_assumed: ContextVar[Mapping[Expression, int] | None] = ContextVar("assumed", default=None)


@contextmanager
def assuming(values: Mapping[Expression, int]) -> Iterator[None]:
    """Within this, the symbols that it names typically have those values."""
    token = _assumed.set(values)
    try:
        with keeping_recent():
            yield
    finally:
        _assumed.reset(token)


def estimate(size: Size) -> int:
    return size if isinstance(size, int) else _typical(size)


@remembered
def _typical(size: Expression) -> int:
    if isinstance(size, Derived):
        return _typical(size.definition)
    if isinstance(size, Variable):
        return (_assumed.get() or {}).get(size, _TYPICAL_SIZE)
    value = substitute(size, _typical)
    assert isinstance(value, int)
    return value

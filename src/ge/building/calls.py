"""The form that errors have when they leave GE's API."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ge.error import GeError, api_error


@contextmanager
def failing_as(api_name: str, **context: object) -> Iterator[None]:
    """An error keeps its class, and starts with the call that failed and its context."""
    try:
        yield
    except GeError as cause:
        raise api_error(api_name, str(cause), type(cause), **context) from None

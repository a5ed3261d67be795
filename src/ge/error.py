"""The errors that users see. Any other exception out of the engine is a bug in it."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import NoReturn

_latest = threading.local()


class GeError(RuntimeError):
    """The base of every error that the engine reports."""

    def __init__(
        self,
        message: str,
        error_message: str | None = None,
        api_name: str | None = None,
        context: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(message)
        self.error_message = error_message
        self.api_name = api_name
        self.context = dict(context or {})
        _latest.message = error_message or message


class GraphError(GeError):
    """A graph is malformed, or an edit would make it so."""


class ShapeError(GeError):
    """Sizes, ranks or axes do not fit together."""


class RankError(ShapeError):
    """A rank depends on the call, in a way that the code was not compiled for."""


class CapacityError(ShapeError):
    """A state has no room for what a run appends. A model then grows it, and runs again."""


class DataTypeError(GeError):
    """A tensor has an element type that its use does not allow."""


class InputError(GeError):
    """What was given to a model is not what it takes."""


class UnsupportedError(GeError):
    """Something valid that this engine does not implement."""


class FileError(GeError):
    """A file cannot be read or written."""


def get_ge_error_msg() -> str:
    """The text of this thread's most recent error, or an empty string."""
    return str(getattr(_latest, "message", ""))


def api_error(
    api_name: str, message: str, kind: type[GeError] = GeError, /, **context: object
) -> GeError:
    """An error in GE's form: the call that failed, its context, then the cause."""
    pairs = ", ".join(f"{key}={value}" for key, value in context.items())
    text = "; ".join(part for part in (f"{api_name} failed", pairs, message) if part)
    return kind(text, message, api_name, context)


def raise_ge_error(api_name: str, status: int | None = None, **context: object) -> NoReturn:
    """Raise the most recent error again as a failure of `api_name`. GE drops `status` too."""
    raise api_error(api_name, get_ge_error_msg(), **context)

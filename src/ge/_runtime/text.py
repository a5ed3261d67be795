"""Strings in a model. Compiled code holds each as a code: its position in the run's table.

So moving, comparing and looking up strings are ordinary kernels. Only what reads their characters
runs in Python, as a call to the host.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np

from ge.error import DataTypeError, InputError

if TYPE_CHECKING:
    from ge._base.types import Array


class Strings:
    """A table of distinct strings. The empty one has code 0, so padding with zeros gives it."""

    def __init__(self, texts: Iterable[str] = (), base: Strings | None = None) -> None:
        self._base, self._first = base, len(base.texts) if base else 0
        self._known: dict[str, int] = base._codes if base else {}
        self._codes: dict[str, int] = {}
        self.texts: list[str] = []
        for text in () if base else ("", *texts):
            self.code(text)

    def extended(self) -> Strings:
        """A table for one run, which leaves this one as it is."""
        return Strings(base=self)

    def code(self, text: str) -> int:
        if (code := self._known.get(text, self._codes.get(text))) is None:
            code = self._codes[text] = self._first + len(self.texts)
            self.texts.append(text)
        return code

    def encode(self, given: Any, title: str = "it") -> Array:
        """The codes of an array or of nested lists. Bytes are read as UTF-8."""
        array = np.asarray(given, object)
        try:
            texts = [x.decode() if isinstance(x, bytes) else x for x in array.reshape(-1).tolist()]
        except UnicodeDecodeError as problem:
            raise InputError(f"{title} holds bytes that are not UTF-8: {problem}") from None
        for other in (x for x in texts if not isinstance(x, str)):
            raise DataTypeError(f"{title} must hold strings, not {other!r:.60}")
        return np.array([*map(self.code, map(str, texts))], np.int64).reshape(array.shape)

    def decode(self, codes: Array) -> Array:
        earlier, first = self._base.texts if self._base else [], self._first
        flat = codes.reshape(-1).tolist()
        texts = [earlier[code] if code < first else self.texts[code - first] for code in flat]
        return np.array(texts, object).reshape(codes.shape)


current_strings: ContextVar[Strings] = ContextVar("strings")

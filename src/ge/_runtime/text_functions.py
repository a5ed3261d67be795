"""The functions that read the characters of strings. The host engine runs them.

Each takes arrays of `str` where `ops/arrays/text.py` has tensors of codes.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ge._runtime.binary import named_type
from ge._runtime.text import current_strings
from ge.error import GraphError, InputError

if TYPE_CHECKING:
    from ge._base.types import Array
    from ge._runtime.host import Handler, Wanted

_START_MARK, _END_MARK = "\x02", "\x03"


def text_handler(details: Mapping[str, Any]) -> Handler:
    function = _FUNCTIONS[details["function"]]

    def handle(arguments: list[Array], wanted: list[Wanted]) -> list[Array]:
        if (strings := current_strings.get(None)) is None:
            raise GraphError("the graph has no table of strings: only an imported one has")
        given = arguments if function is _formatted else map(strings.decode, arguments)
        results = function(*given, **details["settings"])
        return [strings.encode(x) if x.dtype == object else x for x in results]

    return handle


@lru_cache(256)
def compiled_pattern(pattern: str, is_longest: bool = False) -> Any:
    """ONNX prescribes RE2's syntax. RE2 also takes linear time on any text."""
    import re2

    options = re2.Options()
    options.log_errors, options.longest_match = False, is_longest
    try:
        return re2.compile(pattern, options)
    except re2.error as problem:
        cause = b"".join(x if isinstance(x, bytes) else str(x).encode() for x in problem.args)
        raise GraphError(
            f"{pattern!r} is not a pattern: {cause.decode(errors='replace')}"
        ) from None


def _mapped(function: Callable[[Any], Any], x: Array, dtype: Any = object) -> Array:
    return np.array([*map(function, x.reshape(-1).tolist())], dtype).reshape(x.shape)


def _padded(lists: Sequence[Sequence[str]], shape: Sequence[int], filler: str) -> Array:
    width = max(map(len, lists), default=0)
    rows = [[*each, *[filler] * (width - len(each))] for each in lists]
    return np.array(rows, object).reshape(*shape, width)


def _joined(x: Array, y: Array) -> list[Array]:
    return [np.asarray(x + y, object)]


def _matches(x: Array, *, pattern: str) -> list[Array]:
    matcher = compiled_pattern(pattern)
    return [_mapped(lambda text: matcher.fullmatch(text) is not None, x, bool)]


def _split(x: Array, *, delimiter: str, most_splits: int) -> list[Array]:
    def pieces(text: str) -> list[str]:
        if delimiter:
            return text.split(delimiter, most_splits) if text else []
        return text.strip().split(None, most_splits)

    lists = [*map(pieces, x.reshape(-1).tolist())]
    return [_padded(lists, x.shape, ""), np.array([*map(len, lists)], np.int64).reshape(x.shape)]


def _recased(text: str, change: Callable[[str], str]) -> str:
    """Letter by letter, as C's library does it: no letter becomes two, and none sees the next."""
    if text.isascii():
        return change(text)
    if change is str.lower:
        return "".join(letter.lower()[0] for letter in text)
    return "".join(letter if len(new := change(letter)) > 1 else new for letter in text)


def _normalised(x: Array, *, case: str, stop_words: list[str], heeds_case: bool) -> list[Array]:
    def compared(text: str) -> str:
        return text if heeds_case else _recased(text, str.lower)

    stops = set(map(compared, stop_words))
    kept = [text for text in x.reshape(-1).tolist() if compared(text) not in stops] or [""]
    if change := {"LOWER": str.lower, "UPPER": str.upper}.get(case):
        kept = [_recased(text, change) for text in kept]
    return [np.array(kept, object).reshape(*x.shape[:-1], -1)]


def _tokens(
    x: Array, *, pattern: str, separators: list[str], shortest: int, marks: bool, filler: str
) -> list[Array]:
    def between(text: str, separator: str) -> list[str]:
        found = compiled_pattern(separator, True).finditer(text)
        ends = [0, *(end for match in found for end in match.span()), len(text)]
        return [text[start:stop] for start, stop in zip(ends[::2], ends[1::2], strict=True)]

    def tokens(text: str) -> list[str]:
        pieces = [text]
        if pattern:
            pieces = [match.group() for match in compiled_pattern(pattern, True).finditer(text)]
        for separator in separators:
            pieces = [new for x in pieces for new in (between(x, separator) if separator else x)]
        return [piece for piece in pieces if len(piece) >= shortest]

    lists = [*map(tokens, x.reshape(-1).tolist())]
    if marks and any(lists):
        lists = [[_START_MARK, *each, _END_MARK] for each in lists]
    return [_padded(lists, x.shape, filler)]


def _parsed(x: Array, *, dtype: str) -> list[Array]:
    target = named_type(dtype)

    def number(text: str) -> Any:
        try:
            if target.kind not in "iu":
                return np.array(float(text)).astype(target)
            return np.array(
                int(text) if text.strip().lstrip("+-").isdigit() else int(float(text)), target
            )
        except (ValueError, OverflowError):
            raise InputError(f"the string {text!r:.60} is not a number of type {dtype}") from None

    with np.errstate(over="ignore"):
        return [_mapped(number, x, target)]


def _formatted(x: Array) -> list[Array]:
    def spelled(number: float) -> str:
        if isinstance(number, int):
            return str(int(number))
        return f"{number:.8g}".replace("nan", "NaN").replace("inf", "INF")

    return [_mapped(spelled, x)]


_FUNCTIONS: dict[str, Callable[..., list[Array]]] = {
    "join": _joined,
    "match": _matches,
    "split": _split,
    "normalise": _normalised,
    "tokenise": _tokens,
    "parse": _parsed,
    "format": _formatted,
}

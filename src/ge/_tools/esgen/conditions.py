"""Evaluating the condition of an `#if`, once its macros have been expanded."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence

_LONGEST = 200  # words, which also bounds the nesting
_WORD = re.compile(r"\|\||&&|[=!<>]=|\w+|\S")
# Binary operators, from the lowest precedence to the highest.
_LEVELS: tuple[dict[str, Callable[[int, int], int]], ...] = (
    {"||": lambda x, y: bool(x or y)},
    {"&&": lambda x, y: bool(x and y)},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"+": operator.add, "-": operator.sub},
)


def truth_of(tokens: Sequence[str]) -> bool | None:
    """The condition's value, or None if it has more than numbers, comparisons, sums and logic."""
    words = ["", *reversed(_WORD.findall("".join(f" {x} " if len(x) > 1 else x for x in tokens)))]

    def value(level: int) -> int:
        if level == len(_LEVELS):
            return operand()
        result = value(level + 1)
        while words[-1] in _LEVELS[level]:
            result = _LEVELS[level][words.pop()](result, value(level + 1))
        return result

    def operand() -> int:
        if (word := words.pop()) == "!":
            return not operand()
        if word == "(":
            inner = value(0)
            if words.pop() == ")":
                return inner
        return int(word.rstrip("lL"), 0)

    try:
        truth = bool(value(0)) if len(words) <= _LONGEST else None
    except (ValueError, IndexError, RecursionError):
        return None
    return truth if words == [""] else None

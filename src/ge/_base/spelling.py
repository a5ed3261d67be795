"""Suggests the intended name for a misspelt one, in error messages."""

from __future__ import annotations

from collections.abc import Iterable

_LONGEST_COMPARED = 200  # comparing takes quadratic time, and a name may come from any file


def suggestion(name: object, known: Iterable[str], likeness: float = 0.6) -> str:
    """The closest of the known names as a question, ` (is it "x"?)`, or nothing."""
    import difflib  # only for an error, since every model's start would pay for it

    spellings = {each[:_LONGEST_COMPARED].lower(): each for each in known}
    close = difflib.get_close_matches(str(name)[:_LONGEST_COMPARED].lower(), spellings, 1, likeness)
    return "".join(f' (is it "{spellings[each]}"?)' for each in close)

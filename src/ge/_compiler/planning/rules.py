"""The rules of inlining and fusion: a rule is a predicate that is true where it objects.

Its name is a sentence, which `Model.explain` gives as the reason.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias, TypeVar

Case = TypeVar("Case")
Rule: TypeAlias = Callable[[Case], bool]


def objection(rules: Iterable[Rule[Case]], case: Case) -> str:
    """The name of the first rule that is true of the case, in words; empty if there is none."""
    return next((rule.__name__.replace("_", " ") for rule in rules if rule(case)), "")

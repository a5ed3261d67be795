"""The forms that a pass's methods may have, which are told apart by their parameters."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any

INPUTS, SUBJECT, CONTEXT = "inputs", "subject", "context"

_FORMS = {
    "patterns": "(self)",
    "meet_requirements": "(self, {0}[, context])",
    "replacement": "(self, {0}[, context]) or (self, inputs[, {0}][, context])",
}


def roles_of(cls: type, hook: str, subject: str = "match_result") -> tuple[str, ...]:
    """What each parameter after `self` is given. Any other method is taken for a `@pattern`."""
    method = getattr(cls, hook)
    takes_self = inspect.isfunction(inspect.getattr_static(cls, hook))
    names = _positional(method)[takes_self:] if callable(method) else ("", "", "", "")
    forms: list[tuple[str, ...]] = [(SUBJECT,), (SUBJECT, CONTEXT)]
    if hook not in _FORMS:
        forms = [(INPUTS,)]
    elif hook == "patterns":
        forms = [()]
    elif hook == "replacement" and names[:1] == (INPUTS,):
        ends_in_context = [(INPUTS, CONTEXT), (INPUTS, SUBJECT, CONTEXT)]
        forms = ends_in_context if names[-1] == CONTEXT else [(INPUTS,), (INPUTS, SUBJECT)]
    for form in forms:
        if len(form) == len(names):
            return form
    wanted = _FORMS.get(hook, "(self, inputs)").format(subject)
    raise TypeError(f"{cls.__name__}.{hook} must be a method that takes {wanted}")


@lru_cache(256)
def _positional(method: Callable[..., Any]) -> tuple[str, ...]:
    parameters = inspect.signature(method).parameters.values()
    kinds = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    return tuple(each.name for each in parameters if each.kind in kinds)


def call(instance: object, hook: str, **available: object) -> Any:
    return getattr(instance, hook)(*(available[role] for role in roles_of(type(instance), hook)))

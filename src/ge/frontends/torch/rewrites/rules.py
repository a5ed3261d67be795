"""`@rewrites`: how an operator that PyTorch does not decompose is written with others.

A rule that gives NotImplemented leaves its operator in the graph. `@composes` is for an operator
that PyTorch takes apart before autograd sees it, so the rule is differentiated. `@precedes` adds
checks before whatever an operator is rewritten to.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

aten = torch.ops.aten

NONE, MEAN = 0, 1  # the `reduction` of a loss

Rule = TypeVar("Rule", bound=Callable[..., Any])

REWRITES: dict[Any, Callable[..., Any]] = {}
COMPOSITES: dict[Any, Callable[..., Any]] = {}
PRECONDITIONS: dict[Any, Callable[..., Any]] = {}
SHAPES: dict[Any, Callable[..., Any]] = {}
"""Meta kernels, which give a result without its elements, in place of faulty ones."""


def _registrar(table: dict[Any, Callable[..., Any]], *targets: Any) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        table.update(dict.fromkeys(targets, rule))
        return rule

    return register


def rewrites(*targets: Any) -> Callable[[Rule], Rule]:
    return _registrar(REWRITES, *targets)


def composes(*targets: Any) -> Callable[[Rule], Rule]:
    return _registrar(COMPOSITES, *targets)


def precedes(*targets: Any) -> Callable[[Rule], Rule]:
    return _registrar(PRECONDITIONS, *targets)


def require(holds: Any, message: str) -> None:
    """Tracing fails unless a condition on sizes or arguments holds."""
    torch._check(holds, lambda: message)  # type: ignore[no-untyped-call]


def expect(condition: Tensor, message: str) -> None:
    """A run fails unless all of `condition` is true."""
    aten._assert_async.msg(condition.all(), message)


def laid_out(x: Tensor, like: Tensor) -> Tensor:
    """`x` with the type and the order in memory of `like`."""
    result: Tensor = aten.copy(torch.empty_like(like), x)
    return result

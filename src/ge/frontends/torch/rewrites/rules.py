"""`@rewrites`: how an operator that PyTorch does not decompose is written with others.

A rule that gives NotImplemented leaves its operator in the graph.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

aten = torch.ops.aten

Rule = TypeVar("Rule", bound=Callable[..., Any])

REWRITES: dict[Any, Callable[..., Any]] = {}


def rewrites(*targets: Any) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        REWRITES.update(dict.fromkeys(targets, rule))
        return rule

    return register


def laid_out(x: Tensor, like: Tensor) -> Tensor:
    """`x` with the type and the order in memory of `like`."""
    result: Tensor = aten.copy(torch.empty_like(like), x)
    return result

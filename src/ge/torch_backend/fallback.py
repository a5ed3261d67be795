"""Telling the user which operators run in PyTorch."""

from __future__ import annotations

import warnings
from collections.abc import Mapping

from torch.fx import Node

from ge.error import UnsupportedError
from ge.frontends.torch.converters import operator_name
from ge.frontends.torch.importer import listing


class FallbackWarning(UserWarning):
    """An operator runs in PyTorch, because anyge does not support it."""


def refuse(reasons: Mapping[Node, str]) -> None:
    if reasons:
        raise UnsupportedError(f"unsupported PyTorch operators, in strict mode:{listing(reasons)}")


def warn(reasons: Mapping[Node, str], reported: set[str]) -> None:
    """`reported` holds the operators that the forward or the backward graph has warned of."""
    for node, reason in reasons.items():
        if (name := operator_name(node)) not in reported:
            reported.add(name)
            warnings.warn(f"{name} runs in PyTorch: {reason}", FallbackWarning, stacklevel=1)

"""The kinds of node in an FX graph of ATen operators."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch._ops import OpOverload
from torch._prims import rng_prims
from torch.fx import Node

from ge.frontends.torch.tensors import SYMBOLIC

# It shares memory like a view, but does not say so.
_UNSAFE_VIEW = torch.ops.aten._unsafe_view.default

_ASSERTIONS = (
    *("aten._assert_async", "aten._assert_scalar"),
    *("aten.sym_constrain_range", "aten._sym_constrain_range"),
)

_DRAWS = """
    bernoulli cauchy exponential geometric log_normal multinomial normal normal_functional poisson
    rand rand_like randint randint_like randn randn_like random randperm uniform
"""
DRAWS = frozenset(getattr(torch.ops.aten, name) for name in _DRAWS.split())
"""The operators that do nothing but take numbers from PyTorch's generator."""

REPLAYS = (
    rng_prims.run_and_save_rng_state,
    rng_prims.run_with_rng_state,
    rng_prims.graphsafe_run_with_rng_state,
)
"""The wrappers by which an activation checkpoint draws the same numbers twice."""


def producer(node: Node) -> Node:
    """The node itself, or the one that it takes one of several results from."""
    while node.target is operator.getitem and isinstance(node.args[0], Node):
        node = node.args[0]
    return node


def named_arguments(node: Node) -> dict[str, Any]:
    """Every argument of an ATen operator, in the order of its schema."""
    assert isinstance(node.target, OpOverload)
    defaults = {each.name: each.default_value for each in node.target._schema.arguments}
    return {**defaults, **dict(zip(defaults, node.args, strict=False)), **node.kwargs}


def is_view(node: Node) -> bool:
    target = producer(node).target
    return isinstance(target, OpOverload) and (target.is_view or target is _UNSAFE_VIEW)


def base_of(node: Node) -> Node:
    """The node whose memory this one is a view of."""
    while is_view(node):
        node = node.all_input_nodes[0]
    return node


def is_number(node: Node) -> bool:
    return isinstance(node.meta.get("val"), (*SYMBOLIC, int, float))


def unwrapped(node: Node) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The operator that one of the `REPLAYS` runs, and its arguments."""
    target, *arguments = node.args[node.target is rng_prims.run_with_rng_state :]
    return target, tuple(arguments), {k: v for k, v in node.kwargs.items() if k != "rng_state"}


def is_draw(node: Node) -> bool:
    target = unwrapped(node)[0] if node.target in REPLAYS else node.target
    return isinstance(target, OpOverload) and target.overloadpacket in DRAWS


def is_assertion(node: Node) -> bool:
    """Whether it checks something at run time. Tracing has checked a tensor's metadata."""
    name = str(node.target).replace("_functional_", "_") if node.op == "call_function" else ""
    return name.startswith(_ASSERTIONS)


def needed_by(last: Iterable[Node], passes: Callable[[Node], bool] = lambda _: True) -> set[Node]:
    """The nodes, and all that they read through those which `passes` allows."""
    pending = list(last)
    found = set(pending)
    while pending:
        if passes(node := pending.pop()):
            fresh = set(node.all_input_nodes) - found
            found |= fresh
            pending += fresh
    return found

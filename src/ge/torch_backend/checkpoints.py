"""Random operators inside activation checkpoints.

To draw the same numbers again in the backward graph, PyTorch wraps each such operator in one that
saves the generator's state, and its twin in one that restores it.
"""

from __future__ import annotations

import torch
from torch._guards import detect_fake_mode
from torch._prims.rng_prims import run_and_save_rng_state
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from ge.frontends.torch.converters import find_converter
from ge.frontends.torch.nodes import REPLAYS, named_arguments, unwrapped


def prepare_replays(module: GraphModule) -> None:
    """Give the wrappers the traced values that PyTorch leaves out, and remove the needless ones."""
    for node in [node for node in module.graph.nodes if node.target in REPLAYS]:
        target, arguments, named = unwrapped(node)
        with module.graph.inserting_before(node):
            plain = module.graph.call_function(target, arguments, named)
        traced = map_arg((arguments, named), lambda operand: operand.meta["val"])
        with detect_fake_mode() or torch._subclasses.FakeTensorMode():
            plain.meta["val"] = target(*traced[0], **traced[1])
            no_state = torch.empty(0, dtype=torch.uint8)
        saves = node.target is run_and_save_rng_state
        # Attention counts as random even without dropout.
        if find_converter(target) and named_arguments(plain).get("dropout_p") == 0:
            _replace(node, plain, no_state if saves else None)
        else:
            node.meta["val"] = (no_state, plain.meta["val"]) if saves else plain.meta["val"]
            module.graph.erase_node(plain)


def _replace(wrapper: Node, plain: Node, state: torch.Tensor | None) -> None:
    graph = wrapper.graph
    if state is None:
        wrapper.replace_all_uses_with(plain)
    else:
        with graph.inserting_before(wrapper):
            blank = graph.call_function(
                torch.ops.aten.empty.memory_format, ([0],), {"dtype": state.dtype, "device": "cpu"}
            )
        blank.meta["val"] = state
        for user in list(wrapper.users):
            user.replace_all_uses_with(plain if user.args[1] else blank)
            graph.erase_node(user)
    graph.erase_node(wrapper)

"""From the graph that Dynamo captures to a function that runs compiled models."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from functools import partial
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._guards import TracingContext
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import guard_int
from torch.utils._python_dispatch import _disable_current_modes

from ge.error import UnsupportedError
from ge.frontends.torch.decompositions import decompositions
from ge.frontends.torch.holders import IS_SYMBOLIC
from ge.frontends.torch.importer import RefusedError
from ge.frontends.torch.nodes import producer
from ge.frontends.torch.tensors import dimension
from ge.torch_backend.assembly import assemble
from ge.torch_backend.calls import Call, Imported, compile_call, import_segment
from ge.torch_backend.checkpoints import prepare_replays
from ge.torch_backend.fallback import refuse, warn
from ge.torch_backend.freezing import frozen_call, worth_freezing
from ge.torch_backend.partition import Partition, Segment
from ge.torch_backend.settings import Settings


class _Kind(Enum):
    FORWARD = auto()
    BACKWARD = auto()
    INFERENCE = auto()


def compile_module(
    module: GraphModule,
    inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """The options are "strict", "freeze", "device" and "threads", and those of `ge.compile`.

    AOTAutograd gives graphs without side effects. It writes back the inputs that were changed,
    and makes again the outputs that are views of inputs.
    """
    if mode not in (None, "default"):
        raise UnsupportedError(f'mode "{mode}" is one of Inductor\'s: anyge has only `options`')
    compiler = partial(_compile_graph, Settings.of(options or {}), set())
    with decompositions(with_gradients=True) as table:
        return aot_autograd(
            fw_compiler=partial(compiler, _Kind.FORWARD),
            bw_compiler=partial(compiler, _Kind.BACKWARD),
            inference_compiler=partial(compiler, _Kind.INFERENCE),
            decompositions=table,
            partition_fn=min_cut_rematerialization_partition,
        )(module, inputs)


def _compile_graph(
    settings: Settings,
    reported: set[str],
    kind: _Kind,
    module: GraphModule,
    inputs: Sequence[Any],
) -> Callable[..., Any]:
    weights = _weights(module) if settings.freeze and kind is _Kind.INFERENCE else set()
    refused: dict[Node, str] = {}
    prepare_replays(module)
    # Tracing has left PyTorch making fake tensors, and a model's own memory must be real.
    with _disable_current_modes():
        while True:
            partition = Partition(module.graph, refused)
            segments = [step for step in partition.steps if isinstance(step, Segment)]
            try:
                imported = [import_segment(module, each, settings) for each in segments]
                if settings.strict:
                    refuse(partition.fallbacks)
                calls = [
                    frozen_call(module, segment, settings, frozen)
                    if (frozen := worth_freezing(segment, weights.intersection(segment.inputs)))
                    else _compiled(module, segment, ready, settings)
                    for segment, ready in zip(segments, imported, strict=True)
                ]
                break
            except RefusedError as error:
                # A backward graph is compiled too late to add guards.
                fixed = () if kind is _Kind.BACKWARD else _specialise(error.reasons)
                refused |= {node: why for node, why in error.reasons.items() if node not in fixed}
    warn(partition.fallbacks, reported)
    return assemble(module, partition, calls)


def _specialise(reasons: Mapping[Node, str]) -> set[Node]:
    """Make Dynamo guard the integers that must be attributes, such as a stride. Gives the nodes
    that are worth another try."""
    sizes = [
        (node, value)
        for node, reason in reasons.items()
        for value in (operand.meta.get("val") for operand in node.all_input_nodes)
        if reason == IS_SYMBOLIC and isinstance(value, torch.SymInt)
        if isinstance(dimension(value), str) and value.node.hint is not None
    ]
    for _, size in sizes:
        guard_int(size)
    return {node for node, size in sizes if isinstance(dimension(size), int)}


def _compiled(module: GraphModule, segment: Segment, ready: Imported, settings: Settings) -> Call:
    """A device may refuse what the importer takes. Then each operator is tried alone."""
    try:
        return compile_call(segment, ready, settings)
    except UnsupportedError as problem:
        reason = str(problem).partition("\n")[0]
    settings.check(segment.device)
    computing = [node for node in segment.nodes if node.op == "call_function"]
    samples = {node.target: node for node in computing if producer(node) is node}
    guilty = {
        target for target, node in samples.items() if not _compiles(module, node, segment, settings)
    }
    raise RefusedError({node: reason for node in computing if node.target in guilty or not guilty})


def _compiles(module: GraphModule, node: Node, segment: Segment, settings: Settings) -> bool:
    results = [user for user in node.users if producer(user) is node] or [node]
    nodes = list(dict.fromkeys([node, *results]))
    alone = Segment(segment.device, nodes, node.all_input_nodes, results)
    try:
        settings.compile(import_segment(module, alone, settings).graph, segment.device)
    except UnsupportedError:
        return False
    return True


def _weights(module: GraphModule) -> set[Node]:
    """The parameters and the buffers among the inputs, if the graph does not change them."""
    traced, inputs = TracingContext.get().fw_metadata, module.graph.find_nodes(op="placeholder")
    assert traced is not None
    return {inputs[n] for n in traced.static_input_indices if not traced.input_info[n].mutates_data}

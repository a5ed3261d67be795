"""Running passes on a copy of a graph, with the checks that let a failure name its pass."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ge._build.inference import declare_inputs
from ge._build.inputs import output_names
from ge._compiler.options import PassOptions
from ge._runtime.signature import TensorInfo
from ge.error import DataTypeError, GeError, GraphError
from ge.graph import Graph, Node, Tensor
from ge.graph.files import copy_graph
from ge.graph.files.encoding import with_files_read
from ge.graph.node import in_dependency_order
from ge.graph.prototype import Arity
from ge.ops import DEFINITIONS
from ge.passes.base import FusionBasePass, PassStage, RewritingPass
from ge.passes.context import PassContext, PassError, PassResult, running
from ge.passes.describing import describe_graph, settle_attributes
from ge.passes.exporting import export_results
from ge.passes.registry import get_registered_passes
from ge.passes.switches import is_on, note_unknown

_PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"


@dataclass(frozen=True)
class Step:
    name: str
    stage: PassStage
    make: Callable[[], FusionBasePass]


def run_registered(graph: Graph, inputs: Sequence[TensorInfo], options: PassOptions) -> Graph:
    """The graph after the passes that are on. Without any, it is the same object."""
    if running.get():  # a pass compiles something for its own use, such as to fold constants
        return graph
    registered, stages = get_registered_passes(), list(PassStage)
    note_unknown(options.switches, [each.pass_name for each in registered])
    steps = [Step(x.pass_name, x.stage, x.cls) for x in registered]
    steps = [step for step in steps if is_on(step.name, options.switches)]
    if not steps:
        return graph
    steps.sort(key=lambda step: (stages.index(step.stage), step.name))
    graph, results = run_steps(steps, graph, inputs, options.texts)
    if options.exports_results:
        export_results(graph.name, results)
    return graph


def run_steps(
    steps: Sequence[Step], graph: Graph, inputs: Sequence[TensorInfo], options: Mapping[str, str]
) -> tuple[Graph, list[PassResult]]:
    graph, results, is_described = _working_copy(graph), [], False
    declare_inputs(graph, inputs)
    for step in steps:
        inferred = step.stage is not PassStage.BEFORE_INFER_SHAPE
        if inferred and not is_described:
            describe_graph(graph, inputs)
        elif not inferred:
            settle_attributes(graph, inputs)
        context = PassContext(step.name, options, inferred)
        is_described = not _run(step, graph, context) and inferred
        results.append(context.result)
    return graph, results


def _working_copy(original: Graph) -> Graph:
    """Weights stay shared, so a pass can replace them but not write to them."""
    graph = copy_graph(with_files_read(original))
    in_dependency_order(graph.get_all_nodes())  # a cycle that is there already is no pass's fault
    if last := graph.output_node():  # outputs are otherwise named after nodes that may go
        last.set_attr("output_names", output_names(graph))
    for node in graph.get_all_nodes():
        for name, value in node.attributes.items():
            with suppress(DataTypeError):
                if isinstance(value, Tensor) and (array := value.numpy().view()).size:
                    array.flags.writeable = False
                    node.attributes[name] = Tensor(array, None, value.data_type, value.format)
    return graph


def _run(step: Step, root: Graph, context: PassContext) -> bool:
    """Gives whether the graph may have changed."""
    graph, token = root, running.set(context)
    try:
        instance = step.make()
        for graph in [root, *root.subgraphs.values()]:
            if graph is root or root.subgraphs.get(graph.name) is graph:
                ends, connected = _ends(graph), _connected(graph)
                _check_status(instance.run(graph, context), context)
                _check_graph(graph, ends, connected)
    except Exception as problem:
        raise PassError(_report(step.name, graph, problem)) from problem
    finally:
        running.reset(token)
        context.close()
    return bool(context.result.effect_times) or not isinstance(instance, RewritingPass)


def _check_status(status: object, context: PassContext) -> None:
    if status is None or status is True or (_is_integer(status) and status == 0):
        return
    returned = f"status {status}" if _is_integer(status) else repr(status)
    cause = context.get_error_message() or context.refusal
    raise PassError(f"run returned {returned}" + f": {cause}" * bool(cause))


def _is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def _ends(graph: Graph) -> tuple[list[str], int]:
    return [node.name for node in graph.input_nodes()], len(graph.outputs())


def _connected(graph: Graph) -> dict[Node, set[int]]:
    return {
        node: {index for index, port in enumerate(node.inputs) if port.source}
        for node in graph.nodes.values()
    }


def _check_graph(
    graph: Graph, ends: tuple[list[str], int], connected: Mapping[Node, set[int]]
) -> None:
    """What compiling would otherwise refuse later, without the name of the pass."""
    if (now := _ends(graph)) != ends:
        raise GraphError(
            f"it left the inputs {now[0]} and {now[1]} outputs, "
            f"where the graph had {ends[0]} and {ends[1]}"
        )
    in_dependency_order(graph.nodes.values())
    for node in in_dependency_order(node for node, _ in graph.outputs()):
        for index in sorted(connected.get(node, ())):
            port = node.inputs[index] if index < len(node.inputs) else None
            if port and not port.source and not _is_optional(node, port.group):
                raise GraphError(f"it left input {port.group} of {node} unconnected")


def _is_optional(node: Node, group: str) -> bool:
    slots = DEFINITIONS[node.type].prototype.inputs if node.type in DEFINITIONS else ()
    return all(slot.arity is Arity.OPTIONAL for slot in slots if slot.name == group)


def _report(name: str, graph: Graph, problem: Exception) -> str:
    """GE's entry points drop an error's cause, so its place goes into the text."""
    kind = "" if isinstance(problem, GeError) else f"{type(problem).__name__}: "
    lines = [f'pass "{name}" failed on graph "{graph.name}": {kind}{problem}']
    lines += getattr(problem, "__notes__", ())
    frames = traceback.extract_tb(problem.__traceback__)
    if outside := [frame for frame in frames if not frame.filename.startswith(_PACKAGE)]:
        # The deepest line of the pass's own file, and not one of a library that it calls.
        own = [frame for frame in outside if frame.filename == outside[0].filename][-1]
        lines.append(f"in {own.name}, {os.path.basename(own.filename)}:{own.lineno}")
    return "\n  ".join(lines)

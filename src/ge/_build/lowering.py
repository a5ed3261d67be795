"""The compiler's first step: from a graph to the loop IR."""

from __future__ import annotations

from dataclasses import replace
from itertools import zip_longest
from operator import attrgetter

from ge._base.symbolic import Expression, Symbol
from ge._build.inputs import optional_inputs, output_names
from ge._build.places import mark_of
from ge._build.request import Request
from ge._compiler.loops.decisions import Undecided, make_probe
from ge._compiler.loops.kernels import Plan
from ge._compiler.loops.program import Decisions, Program
from ge._compiler.loops.roots import plan_from_roots
from ge._compiler.loops.tensor import NotConstantError
from ge._compiler.options import Options
from ge.error import ShapeError
from ge.ops.core.lowering import Lowering

PROBE_OUTPUT = "\0answer"


def typical_sizes(request: Request) -> dict[Expression, int]:
    """On a CPU, a batch is taken to be 1: a schedule that shares one sample among the threads
    serves many samples too, but not the reverse. A batch is a symbol that only ever comes first, in
    an input of images or of sequences."""
    shapes = [info.shape for info in request.inputs if info.shape]
    others = {size for shape in shapes for size in shape[1:]}
    firsts = (shape[0] for shape in shapes if len(shape) > 2 and request.options.device == "cpu")
    return {Symbol(size): 1 for size in firsts if isinstance(size, str) and size not in others}


def lower_graph(request: Request, options: Options) -> Plan:
    """Infers shapes and types, inserts casts, folds constants and shares equal expressions.

    The graph's outputs are followed by the variables that it assigns. If a rank depends on the
    call, the plan is a probe instead (see `loops/decisions.py`), whose one output is
    `PROBE_OUTPUT`.
    """
    graph, (values, answers) = request.source.graph, request.facts
    on_cpu = options.device == "cpu"
    decisions = Decisions(None if answers is None else iter(answers))
    program = Program(winograd=options.winograd and on_cpu, decisions=decisions)
    lowering = Lowering(program, place_of=mark_of if on_cpu else attrgetter("place"))
    optional = optional_inputs(graph)
    for own, info in zip_longest(graph.input_nodes(), request.inputs):
        assert info.shape is not None and info.dtype is not None
        if (node := own or optional.get(info.name)) is None:
            program.variables[info.name] = lowering.add_source(info.name, info.shape, info.dtype)
            continue
        lowering.add_input(node, info.shape, info.dtype).name = info.name
        if info.name in values:
            lowering.fix_input(node, values[info.name])
    before = dict(program.variables)
    try:
        program.outputs = [tensor.source for tensor in lowering.lower_graph(graph)]
    except Undecided as undecided:
        make_probe(program, undecided.size)
        return replace(plan_from_roots(program), output_names=[PROBE_OUTPUT])
    except ShapeError as error:
        if decisions.has_guessed and answers is None:  # the rank of an actual call may fit
            raise NotConstantError(str(error)) from None
        raise
    assigned = [name for name, value in program.variables.items() if value is not before.get(name)]
    program.outputs += [program.variables[name] for name in assigned]
    return replace(plan_from_roots(program), output_names=[*output_names(graph), *assigned])

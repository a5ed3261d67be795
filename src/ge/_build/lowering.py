"""The compiler's first step: from a graph to the loop IR."""

from __future__ import annotations

from dataclasses import replace
from itertools import zip_longest
from operator import attrgetter

from ge._base.symbolic import Expression, Symbol
from ge._build.inputs import optional_inputs, output_names
from ge._build.places import mark_of
from ge._build.request import Request
from ge._build.size_formulas import relate_sizes
from ge._compiler.loops.decisions import Undecided, make_probe
from ge._compiler.loops.kernels import Plan
from ge._compiler.loops.program import Decisions, Program
from ge._compiler.loops.roots import plan_from_roots
from ge._compiler.loops.stages import Input
from ge._compiler.loops.tensor import NotConstantError, Tensor
from ge._compiler.loops.values import Source
from ge._compiler.options import Options
from ge._runtime.signature import carried_name
from ge.error import ShapeError
from ge.graph.names import SIZE_FORMULAS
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

    The outputs that are carried follow the others, and then the variables that are assigned.
    If a rank depends on the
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
    if SIZE_FORMULAS in graph.attributes:
        relate_sizes(lowering, graph.input_nodes())
    before, kept = dict(program.variables), set(dict(options.carry).values())
    if on_cpu and options.writes_in_place:
        # A variable that stands for an input is the caller's, and a variant's may be shared.
        kept |= {name for name in before if answers is None and not name.startswith("\0")}
        program.writable = {source for source in program.inputs if source.name in kept}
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
    ends = [*zip(output_names(graph), program.outputs, strict=True)]
    following = [(carried_name(name), dict(ends)[output]) for output, name in options.carry]
    for (output, name), (_, source) in zip(options.carry, following, strict=True):
        _expect_alike(output, source, next(x for x in program.inputs if x.name == name))
    ends = [end for end in ends if end[0] not in dict(options.carry)] + following
    ends += [(name, program.variables[name]) for name in assigned]
    program.outputs = [source for _, source in ends]
    positions = {
        name: n
        for n, x in enumerate(program.inputs)
        if x in program.writable
        for name in (x.name, carried_name(x.name))
    }
    first = len(ends) - len(assigned) - len(following)
    carried = {
        n: positions[name] for n, (name, _) in enumerate(ends) if n >= first and name in positions
    }
    # Only the code that serves every call can be given memory in a form of its own.
    is_sole = answers is None and not (optional or program.variables or decisions.has_guessed)
    return replace(
        plan_from_roots(program),
        output_names=[name for name, _ in ends],
        carried=carried,
        may_grow=is_sole,
    )


def _expect_alike(output: str, source: Source, held: Input) -> None:
    pairs = zip(source.shape, held.shape, strict=False)
    differs = any(isinstance(x, int) and isinstance(y, int) and x != y for x, y in pairs)
    if differs or (source.dtype, len(source.shape)) != (held.dtype, len(held.shape)):
        raise ShapeError(
            f'output "{output}" is {Tensor(source)}, so it cannot be carried to input '
            f'"{held.name}", which is {Tensor(held)}'
        )

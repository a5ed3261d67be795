"""Programs of `torch.export`, whose parameters become constants."""

from __future__ import annotations

import copy
import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch
from torch._export.utils import _get_shape_env_from_gm
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind

from ge.error import FileError, UnsupportedError
from ge.es import all as ops
from ge.frontends.torch.decompositions import decompositions
from ge.frontends.torch.guards import check_inputs
from ge.frontends.torch.holders import Holder
from ge.frontends.torch.importer import Importer
from ge.frontends.torch.nodes import is_assertion, needed_by
from ge.frontends.torch.tensors import array_of
from ge.graph import Graph, Tensor


def import_file(path: Path) -> Graph:
    try:
        with _quietly():
            program = torch.export.load(path)
    except Exception as problem:
        raise FileError(f"cannot read {path} as a program of torch.export: {problem}") from problem
    # Loading gives a range to a size such as 2 * half, where tracing expects only symbols.
    if (sizes := _get_shape_env_from_gm(program.graph_module)) is not None:
        for formula in [each for each in sizes.var_to_range if not each.is_Symbol]:
            del sizes.var_to_range[formula]
    return import_program(program, path.stem)


def import_program(program: ExportedProgram, name: str = "program") -> Graph:
    """The inputs and the outputs are the program's own, flattened. A buffer that it changes
    becomes a variable. An argument that was fixed by the export is no input."""
    # With examples, PyTorch would trace its own checks of the inputs, and it fails on some.
    original, program = program, copy.copy(program)
    program.example_inputs = None
    with _quietly(), torch.inference_mode(False), decompositions(with_gradients=False) as table:
        program = program.run_decompositions(table)
    signature, importer = program.graph_signature, Importer(name)
    nodes = {node.name: node for node in program.graph.nodes}
    changes, outputs = {}, []
    for result in signature.output_specs:
        if result.kind in (OutputKind.BUFFER_MUTATION, OutputKind.PARAMETER_MUTATION):
            changes[result.target] = nodes[result.arg.name]
        elif result.kind is not OutputKind.USER_OUTPUT:
            what = f'{result.kind.name.lower().replace("_", " ")} of "{result.target}"'
            raise UnsupportedError(f"the program has a {what}, which a model cannot give")
        elif not (isinstance(result.arg, ConstantArgument) and result.arg.value is None):
            outputs.append(result.arg)
    results = [nodes[each.name] for each in outputs if not isinstance(each, ConstantArgument)]
    needed = needed_by([*results, *changes.values(), *filter(is_assertion, nodes.values())])

    stored = {**program.state_dict, **program.constants}
    variables: dict[str | None, Holder] = {}
    fed: dict[str, Holder] = {}
    for source in signature.input_specs:
        if isinstance(source.arg, ConstantArgument):
            continue
        node, value = nodes[source.arg.name], stored.get(source.target or "")
        if source.kind is InputKind.USER_INPUT:
            importer.add_input(node)
            fed[node.name] = importer.values[node]
        elif not isinstance(value, torch.Tensor):
            raise UnsupportedError(f'input "{node.name}" is not a tensor')
        elif source.target in changes:
            variable = importer.builder.create_variable(len(variables), str(source.target))
            variable.node.set_attr("value", Tensor(array_of(value)))
            variables[source.target] = variable
            importer.values[node] = ops.Identity(variable)  # its value before any assignment
        elif node in needed:
            importer.add_constant(node, value)
    check_inputs(original, importer.builder, fed)
    importer.convert(x for x in program.graph.nodes if x in needed and x.op == "call_function")
    holders = [
        importer.builder.create_const(each.value)  # type: ignore[arg-type]
        if isinstance(each, ConstantArgument)
        else importer.values[nodes[each.name]]
        for each in outputs
    ]
    for target, node in changes.items():
        ops.Assign(variables[target], importer.values[node])
    _restore_names(original, fed.values())
    return importer.finish(holders, [f"output_{index}" for index in range(len(holders))])


def _restore_names(program: ExportedProgram, inputs: Iterable[Holder]) -> None:
    """Call each size by the name of its `Dim`, in place of one that tracing made up."""
    if (sizes := _get_shape_env_from_gm(program.graph_module)) is None:
        return
    given = sizes.source_name_to_debug_name
    names = {
        str(symbol): name
        for symbol, sources in sizes.var_to_sources.items()
        for name in (given.get(source.name, source.name) for source in sources)
        if name.isidentifier()
    }
    for holder in inputs:
        if holder.node.type == "Data" and (shape := holder.shape):
            renamed = partial(re.sub, r"\w+", lambda word: names.get(word[0], word[0]))
            holder.set_shape([renamed(size) if isinstance(size, str) else size for size in shape])


@contextmanager
def _quietly() -> Iterator[None]:
    """PyTorch warns of its own deprecations here, and logs the errors that it then raises."""
    logger = logging.getLogger("torch.export")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            yield
    finally:
        logger.disabled = was_disabled

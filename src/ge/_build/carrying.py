"""The option `carry`: which outputs are inputs of the next run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ge._base.spelling import suggestion
from ge._build.inputs import description_of, optional_inputs, output_names
from ge._runtime.signature import TensorInfo, expect_inputs
from ge.error import InputError, UnsupportedError
from ge.graph import Graph


def carried_pairs(
    carry: Sequence[tuple[str, str]], graph: Graph, inputs: Sequence[TensorInfo]
) -> tuple[tuple[str, str], ...]:
    """Checked, and with each pattern spelt out."""
    if not carry:
        return ()
    outputs = output_names(graph)
    pairs = tuple(pair for given in carry for pair in _matches(*given, outputs))
    given, taken = zip(*pairs, strict=True)
    for name in filter(optional_inputs(graph).__contains__, taken):
        raise UnsupportedError(
            f'nothing can be carried to input "{name}", since it has an initialiser'
            "\n  hint: take that out of the file, and give its value to new_state"
        )
    expect_inputs(taken, [info.name for info in inputs])
    for name in (name for name in taken if taken.count(name) > 1):
        raise InputError(f'two outputs are carried to input "{name}"')
    for name in (name for name in given if given.count(name) > 1):
        raise InputError(f'output "{name}" is carried twice')
    for port in description_of(graph).structured_ports:
        if not {*given, *taken}.isdisjoint(port.tensors):
            raise UnsupportedError(f'"{port.name}" cannot be carried: it is no tensor of numbers')
    return pairs


def _matches(output: str, taken: str, outputs: Sequence[str]) -> Iterator[tuple[str, str]]:
    """One * in each name stands for the same text."""
    if output in outputs:
        yield output, taken
        return
    start, star, end = output.partition("*")
    fitting = [x for x in outputs if star and x.startswith(start) and x[len(start) :].endswith(end)]
    if not fitting:
        raise InputError(f'there is no output "{output}" to carry{suggestion(output, outputs)}')
    for name in fitting:
        yield name, taken.replace("*", name[len(start) : len(name) - len(end)], 1)

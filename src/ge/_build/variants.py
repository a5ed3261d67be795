"""Builds the decision tree that picks a call's variant, specialising on as little as possible."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ge._base.types import Array
from ge._build.lowering import PROBE_OUTPUT
from ge._build.request import Request
from ge._build.road import code_for
from ge._compiler.loops.tensor import NotConstantError
from ge._runtime.executable import Facts
from ge._runtime.signature import TensorInfo, bind_symbols, unequal_symbols
from ge._runtime.variants import Code, Question
from ge.graph.names import LOOSE_SYMBOLS

Shapes: TypeAlias = tuple[tuple[int | str, ...], ...]


def first_question(request: Request) -> Question:
    """The tree's root: it asks for a call's ranks, and which loose symbols have several sizes."""
    loose = frozenset(request.source.graph.attributes.get(LOOSE_SYMBOLS, ()))
    inputs, variant = request.inputs, _Variant(**vars(replace(request, facts=Facts({}, ()))))

    def ask(arrays: Sequence[Array]) -> tuple[Sequence[int], frozenset[str]]:
        shapes = [tuple(array.shape) for array in arrays]
        ranks = tuple(len(info.shape or shape) for info, shape in zip(inputs, shapes, strict=True))
        return ranks, loose & unequal_symbols(inputs, shapes) if loose else loose

    def follow(answer: tuple[Sequence[int], frozenset[str]]) -> Code | Question:
        ranks, apart = answer
        shapes = tuple(_shape(info, rank, apart) for info, rank in zip(inputs, ranks, strict=True))
        return variant.with_shapes(shapes).compiled()

    return Question(ask, follow)


def _shape(info: TensorInfo, rank: int, apart: Collection[str]) -> tuple[int | str, ...]:
    """An axis that is not declared, or whose name is in `apart`, gets a symbol of its own."""
    own = tuple(f"{info.name}.{axis}" for axis in range(rank))
    if info.shape is None:
        return own
    return tuple(own[axis] if size in apart else size for axis, size in enumerate(info.shape))


@dataclass(frozen=True)
class _Variant(Request):
    """The request, specialised by the answers so far."""

    def with_shapes(self, shapes: Shapes) -> _Variant:
        pairs = zip(self.inputs, shapes, strict=True)
        return replace(self, inputs=tuple(replace(info, shape=shape) for info, shape in pairs))

    def compiled(self) -> Code | Question:
        try:
            code = code_for(self)
        except NotConstantError as error:
            symbols = {n for info in self.inputs for n in info.shape or () if isinstance(n, str)}
            if error.symbols and error.symbols <= symbols:
                return self._ask_sizes(error.symbols)
            fed = {info.name for info in self.inputs} - self.facts.values.keys()
            if names := fed.intersection(source.name for source in error.inputs):
                return self._ask_values(names)
            if symbols:
                return self._ask_sizes(symbols)
            raise
        is_probe = [info.name for info in code.outputs] == [PROBE_OUTPUT]
        return Question(code, self._after_probe) if is_probe else code

    def _after_probe(self, answer: int) -> Code | Question:
        facts = self.facts._replace(answers=(*(self.facts.answers or ()), answer))
        return replace(self, facts=facts).compiled()

    def _sized(self, sizes: Mapping[str, int]) -> _Variant:
        """Fix some sizes. Probe answers are dropped, since the order of the probes may change."""
        shapes = tuple(
            tuple(sizes.get(n, n) if isinstance(n, str) else n for n in info.shape or ())
            for info in self.inputs
        )
        return replace(self.with_shapes(shapes), facts=self.facts._replace(answers=()))

    def _sizes(self, arrays: Sequence[Array], names: Collection[str]) -> tuple[int, ...]:
        sizes = bind_symbols(self.inputs, [tuple(array.shape) for array in arrays], {})
        return tuple(sizes[name] for name in names)

    def _ask_sizes(self, symbols: Collection[str]) -> Question:
        names = sorted(symbols)
        return Question(
            lambda arrays: self._sizes(arrays, names),
            lambda sizes: self._sized(dict(zip(names, sizes, strict=True))).compiled(),
        )

    def _ask_values(self, names: Collection[str]) -> Question:
        chosen = {n: info for n, info in enumerate(self.inputs) if info.name in names}
        declared = (size for info in chosen.values() for size in info.shape or ())
        if symbols := {size for size in declared if isinstance(size, str)}:
            return self._ask_sizes(symbols)

        def ask(arrays: Sequence[Array]) -> tuple[bytes, ...]:
            bind_symbols([*chosen.values()], [tuple(arrays[n].shape) for n in chosen], {})
            return tuple(_values(info, arrays[n]).tobytes() for n, info in chosen.items())

        def follow(answer: Sequence[bytes]) -> Code | Question:
            values = {
                info.name: np.frombuffer(data, info.dtype).reshape([*map(int, info.shape or ())])
                for info, data in zip(chosen.values(), answer, strict=True)
            }
            return replace(self, facts=Facts({**self.facts.values, **values}, ())).compiled()

        return Question(ask, follow)


def _values(info: TensorInfo, given: Array) -> Array:
    """The input as a NumPy array, even if it is a tensor on a GPU."""
    return given if isinstance(given, np.ndarray) else np.array(given.tolist(), info.dtype)

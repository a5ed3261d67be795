"""Code for several targets in one model, with each weight held once.

Targets want their weights in panels of different widths. The first target's are held ready to run.
Another's are a list of *sources*: the first's weights, and spare ones that the first lacks. A model
that runs on another target rearranges them once, and that target becomes its first.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ge._base.arrays import ALIGNMENT, aligned_zeros
from ge._runtime.binary import Binary, Packing
from ge._runtime.executable import Compiled
from ge._runtime.layouts import Layout
from ge._runtime.weights import weights_of

if TYPE_CHECKING:
    from ge._base.types import Array


class Weight(NamedTuple):
    data: Array
    layout: Layout

    def as_in(self, layout: Layout) -> Array:
        self.layout.copy(self.data, layout, zeros := np.zeros(layout.size, np.uint8))
        return zeros

    def copy(self) -> Weight:
        """One that does not keep a whole block alive."""
        return Weight(self.data[: self.layout.size].copy(), self.layout)


class Alternative(NamedTuple):
    """Code without its weights, and the number of each one's source."""

    compiled: Compiled
    sources: Sequence[int]

    @classmethod
    def of(cls, code: Compiled, sources: Iterable[int]) -> Alternative:
        bare = replace(code.binary, weights=np.empty(0, np.uint8), packings={})
        return cls(replace(code, binary=bare), tuple(sources))


class Fleet(NamedTuple):
    """What a model has for the targets after its first."""

    alternatives: Sequence[Alternative] = ()
    spares: Sequence[Weight] = ()

    @classmethod
    def of(cls, first: Compiled, others: Iterable[Compiled]) -> Fleet:
        """`others` may compile each as it is asked for, so that few blocks exist at once."""
        sources, alternatives = _weights(first.binary), []
        numbers = {_identity(weight): number for number, weight in enumerate(sources)}
        for code in others:
            own = []
            for weight in _weights(code.binary):
                number = numbers.setdefault(_identity(weight), len(sources))
                if number == len(sources) or not _gives(sources[number], weight):
                    number = len(sources)
                    sources.append(weight.copy())
                own.append(number)
            alternatives.append(Alternative.of(code, own))
        return cls(alternatives, sources[len(first.binary.weight_offsets) :])

    def sources(self, first: Compiled) -> list[Weight]:
        return [*_weights(first.binary), *self.spares]

    def led_by(
        self, chosen: Alternative, first: Compiled, tensors: Sequence[Packing | Array]
    ) -> tuple[Compiled, Fleet, list[Packing | Array]]:
        """The chosen code with its weights, the other targets, and the graph's tensors.

        None of them refers to the memory of `first`, which can then be freed.
        """
        sources, binary = self.sources(first), chosen.compiled.binary
        binary = replace(binary, weights=_block(binary, [sources[n] for n in chosen.sources]))
        moved = {old: new for new, old in enumerate(chosen.sources)}
        unused = [old for old in range(len(sources)) if old not in moved]
        moved |= {old: new for new, old in enumerate(unused, len(chosen.sources))}
        former = Alternative.of(first, range(len(first.binary.weight_offsets)))
        others = [
            Alternative(each.compiled, [moved[old] for old in each.sources])
            for each in (former, *self.alternatives)
            if each is not chosen
        ]
        numbers = {offset: n for n, offset in enumerate(first.binary.weight_offsets)}

        def kept(tensor: Packing | Array) -> Packing | Array:
            if not isinstance(tensor, Packing):
                return tensor.copy()
            old = numbers[tensor.offset]
            if (new := moved[old]) >= len(chosen.sources):
                return tensor.unpack(first.binary.weights)
            layouts = sources[old].layout, binary.weight_layouts[new]
            return _repacked(tensor, binary.weight_offsets[new], *layouts)

        fleet = Fleet(others, [sources[old].copy() for old in unused])
        return replace(chosen.compiled, binary=binary), fleet, [*map(kept, tensors)]


def block_bytes(binary: Binary) -> int:
    """Those of its block of weights, even if it has none yet."""
    if not binary.weight_offsets:
        return 0
    return binary.weight_offsets[-1] + -(-binary.weight_layouts[-1].size // ALIGNMENT) * ALIGNMENT


def _weights(binary: Binary) -> list[Weight]:
    return [*map(Weight, weights_of(binary), binary.weight_layouts)]


def _identity(weight: Weight) -> tuple[Layout, bytes]:
    unpacked = weight.layout.unpacked
    return unpacked, hashlib.sha256(weight.as_in(unpacked).data).digest()


def _gives(source: Weight, weight: Weight) -> bool:
    """Whether rearranging gives the very bytes, padding too."""
    return np.array_equal(source.as_in(weight.layout), weight.data[: weight.layout.size])


def _block(binary: Binary, sources: Sequence[Weight]) -> Array:
    block = aligned_zeros(block_bytes(binary))
    np.ndarray(len(sources), np.int64, block)[:] = binary.weight_offsets
    places = zip(binary.weight_offsets, binary.weight_layouts, sources, strict=True)
    for offset, layout, source in places:
        source.layout.copy(source.data, layout, block[offset:])
    return block


def _repacked(packing: Packing, offset: int, old: Layout, new: Layout) -> Packing:
    return packing._replace(
        offset=offset,
        width=packing.width and new.width,
        terms=packing.terms // old.terms * new.terms,
        shift=packing.shift + (old.flip ^ new.flip),
    )

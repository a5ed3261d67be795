"""The JSON manifest of a stored model: everything but its graph, code and weights."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ge import error
from ge._base.arrays import ALIGNMENT
from ge._base.json_text import Maybe, expect_form
from ge._runtime import buffers
from ge._runtime.binary import Binary, Packing, named_type
from ge._runtime.context import Failure
from ge._runtime.executable import Compiled
from ge._runtime.extras import RANDOM_STATE, Extras, new_random_state
from ge._runtime.fleet import Alternative, Fleet, Weight
from ge._runtime.layouts import Layout
from ge._runtime.signature import Growth, KernelInfo, TensorInfo, with_inner

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from ge._base.types import Array


_WIDEST_PANEL = 1024
_TENSORS, _RANGES = [(str, Maybe(str), Maybe(list))], {str: [(float, Maybe(float))]}
_LAYOUT = (int,) * len(Layout._fields)
_COMPILED = {
    "interface": int,
    "target": str,
    "inputs": _TENSORS,
    "outputs": _TENSORS,
    "explanation": str,
    "code": Maybe((int, int)),
    "pool_code": Maybe((int, int)),
    "weight_offsets": [int],
    "weight_layouts": Maybe([list]),
    "slot_count": int,
    "late_outputs": [int],
    "kernels": list,
    "layers": Maybe([str]),
    "types": Maybe([str]),
    "symbols": [str],
    "failures": [(str, str)],
    "host_calls": Maybe([dict]),
    "in_place": Maybe([(int, int)]),
    "growths": Maybe([(int, str, int)]),
}
_PACKING = {"offset": int, "dtype": str, "held": str, "shape": [int], "strides": [int]}
FORM = {
    "name": str,
    "inputs": _TENSORS,
    "outputs": _TENSORS,
    "further": Maybe(_TENSORS),
    "extras": Maybe({"optional": _TENSORS, "draws": bool}),
    "options": dict,
    "limits": {
        "shapes": _RANGES,
        "gears": [{str: [int]}],
        "values": _RANGES,
        "gear_kind": Maybe(str),
        "gear_sizes": Maybe([[int]]),
    },
    "buffers": Maybe(buffers.FORM),
    "metadata": dict,
    "compiled": Maybe(_COMPILED),
    "alternatives": Maybe([_COMPILED | {"weight_sources": [int]}]),
    "spare_weights": Maybe([(int, _LAYOUT)]),
    "tensors": list,
    "packed_bytes": int,
    "weight_files": Maybe([(str, int, int)]),
}


def write_tensors(tensors: Sequence[TensorInfo]) -> list[Any]:
    return [[x.name, None if x.dtype is None else x.dtype.name, x.shape] for x in tensors]


def read_tensors(listed: list[Any]) -> tuple[TensorInfo, ...]:
    return tuple(
        TensorInfo(name, dtype and named_type(dtype), None if shape is None else tuple(shape))
        for name, dtype, shape in listed
    )


def write_codes(codes: Sequence[Compiled]) -> list[dict[str, Any]]:
    """An entry for each target. Their images lie in a row."""
    entries = [*map(_write_compiled, codes)]
    for key in ("code", "pool_code"):
        start = 0
        for entry, compiled in zip(entries, codes, strict=True):
            entry[key] = start, (size := len(getattr(compiled.binary, key)))
            start += size
    return entries


def _write_compiled(compiled: Compiled) -> dict[str, Any]:
    binary = compiled.binary
    return {
        "interface": binary.interface,
        "target": binary.target,
        "inputs": write_tensors(compiled.inputs),
        "outputs": write_tensors(compiled.outputs),
        "kernels": _write_kernels(compiled.kernels),
        "layers": [kernel.layer for _, kernel in with_inner(compiled.kernels)],
        "types": [kernel.types for _, kernel in with_inner(compiled.kernels)],
        "explanation": compiled.explanation,
        "weight_offsets": binary.weight_offsets,
        "weight_layouts": binary.weight_layouts,
        "symbols": binary.symbols,
        "failures": [[kind.__name__, message] for kind, message in binary.failures],
        "slot_count": binary.slot_count,
        "late_outputs": sorted(binary.late_outputs),
    } | {key: x for key in ("host_calls", "in_place", "growths") if (x := getattr(binary, key))}


def read_compiled(
    entry: dict[str, Any], code: memoryview, pool_code: memoryview, weights: Array
) -> Compiled:
    for offset in entry["weight_offsets"] if "weight_sources" not in entry else ():
        span(weights, offset, 0)
    binary = Binary(
        _image(code, entry.get("code")),
        _image(pool_code, entry.get("pool_code")),
        entry["target"],
        weights,
        tuple(entry["weight_offsets"]),
        tuple(entry["symbols"]),
        tuple(Failure(vars(error)[kind], message) for kind, message in entry["failures"]),
        entry["slot_count"],
        frozenset(entry["late_outputs"]),
        entry["interface"],
        weight_layouts=tuple(Layout(*each) for each in entry.get("weight_layouts") or ()),
        host_calls=tuple(entry.get("host_calls", ())),
        in_place=tuple(map(tuple, entry.get("in_place", ()))),
        growths=tuple(Growth(*each) for each in entry.get("growths", ())),
    )
    inputs, outputs = read_tensors(entry["inputs"]), read_tensors(entry["outputs"])
    details = itertools.zip_longest(
        *(entry.get(key) or () for key in ("layers", "types")), fillvalue=""
    )
    kernels = _read_kernels(entry["kernels"], details)
    return Compiled(binary, inputs, outputs, kernels, entry["explanation"])


def _image(images: memoryview, place: list[int] | None) -> bytes:
    start, size = place or (0, len(images))
    return bytes(images[start : start + size])


def read_fleet(
    entries: dict[str, Any], code: memoryview, pool_code: memoryview, block: Array, first: Compiled
) -> Fleet:
    if not (listed := entries.get("alternatives")):
        return Fleet()
    spares = ((start, _checked(Layout(*x))) for start, x in entries.get("spare_weights") or ())
    codes = (read_compiled(each, code, pool_code, np.empty(0, np.uint8)) for each in listed)
    fleet = Fleet(
        [Alternative(x, each["weight_sources"]) for x, each in zip(codes, listed, strict=True)],
        [Weight(span(block, start, layout.size), layout) for start, layout in spares],
    )
    sources = dict(enumerate(_checked(each.layout) for each in fleet.sources(first)))
    for compiled, numbers in fleet.alternatives:
        binary, end = compiled.binary, 8 * len(numbers)
        for offset, own, n in zip(
            binary.weight_offsets, binary.weight_layouts, numbers, strict=True
        ):
            if offset != end + -end % ALIGNMENT or _checked(own).unpacked != sources[n].unpacked:
                raise ValueError(f"the weights of target {binary.target} do not fit their sources")
            end = offset + own.size
    return fleet


def _checked(layout: Layout) -> Layout:
    is_sound = min(layout) >= 0 and layout.cell_bytes in (1, 2, 4, 8) and layout.flip < 256
    if not (is_sound and layout.terms and 0 < layout.width <= max(layout.columns, _WIDEST_PANEL)):
        raise ValueError(f"{list(layout)} is not the layout of a weight")
    return layout


def span(block: Array, start: int, size: int) -> Array:
    if not 0 <= start <= start + size <= block.size:
        raise ValueError(f"{size} bytes from byte {start} lie outside {block.size} of weights")
    return block[start : start + size]


def read_stored(entry: object, block: Array, compiled: Compiled | None) -> Packing | Array:
    """A tensor of the graph: packed in the weights of the code, or else a span of the block."""
    if compiled is None or not isinstance(entry, dict):
        return span(block, *expect_form(entry, (int, int), "tensors[]"))
    packing = Packing(**expect_form(entry, _PACKING, "tensors[]"))
    # Unpacking checks the rest, but only after it has allocated what the shape asks for.
    span(compiled.binary.weights, packing.offset, math.prod(packing.shape) // 2)
    return packing


def _write_kernels(kernels: Sequence[KernelInfo]) -> list[Any]:
    return [[x.name, x.nodes, x.engine, _write_kernels(x.inner)] for x in kernels]


def _read_kernels(listed: list[Any], details: Iterator[tuple[str, ...]]) -> tuple[KernelInfo, ...]:
    kernels = []
    for name, nodes, engine, inner in expect_form(listed, [(str, [str], str, list)], "kernels"):
        layer, types = next(details, ("", ""))
        kernels.append(
            KernelInfo(name, tuple(nodes), engine, _read_kernels(inner, details), layer, types)
        )
    return tuple(kernels)


def write_extras(extras: Extras | None) -> dict[str, Any] | None:
    """Unless they need the graph, as the first values of its variables do."""
    if extras is None or extras.references or extras.initial.keys() - {RANDOM_STATE}:
        return None
    return {"optional": write_tensors([*extras.optional.values()]), "draws": bool(extras.initial)}


def read_extras(entry: dict[str, Any] | None) -> Extras | None:
    if entry is None:
        return None
    optional = {info.name: info for info in read_tensors(entry["optional"])}
    return Extras(optional, {RANDOM_STATE: new_random_state()} if entry["draws"] else {}, {})

"""A model as `acl` sees it: buffers of bytes in and out. The first load imports this."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from acl import dumps
from acl.buffers import BUFFERS, DataBuffer, Dataset, Shape, TensorDescription
from ge._base.types import Array
from ge._compat.device import memory
from ge._runtime.aipp import AippType
from ge._runtime.buffers import GEAR_INPUT, Buffer, Buffers, Gear
from ge._runtime.formulas import UNKNOWN, dims_of, symbols_in
from ge._runtime.model import Model, contents_of
from ge._runtime.signature import TensorInfo
from ge.error import DataTypeError, InputError, ShapeError, UnsupportedError

_SETTERS = {
    "batch": "set_dynamic_batch_size",
    "image": "set_dynamic_hw_size",
    "dims": "set_input_dynamic_dims",
}


class LoadedModel:
    def __init__(self, model: Model, file_name: str, device: int) -> None:
        offline, _ = contents_of(model)
        for port in offline.description.structured_ports:
            kind = port.form.container or "tensor of strings"
            raise UnsupportedError(f'"{port.name}" is a {kind}, which no buffer holds: use ge.load')
        self.model, buffers = model, offline.buffers or _buffers_from_graph(model)
        self.inputs, self.outputs = buffers.inputs, buffers.outputs
        self.gears, self.gear_kind = buffers.gears, buffers.gear_kind
        self.fed = self.inputs[:-1] if self.gears else self.inputs  # all but the gear input
        self.infos = offline.inputs  # the code's, of which any past `fed` have no elements
        self.current = [port.dims for port in self.outputs]  # of the latest call
        names = [file_name or offline.name, offline.name]
        self.runner = dumps.Runner(model, names, device)

    # Choosing the sizes that the model leaves open

    def gear_with(self, sizes: Sequence[int]) -> Gear:
        for gear in (gear for gear in self.gears if [*gear.sizes] == [*sizes]):
            return gear
        listed = "; ".join(",".join(map(str, gear.sizes)) for gear in self.gears)
        if not any(sizes):
            raise ShapeError(f"no gear is set: call {_SETTERS[self.gear_kind]} with {listed}")
        raise ShapeError(f"no gear of the model is {','.join(map(str, sizes))}: it has {listed}")

    def shapes_with(self, kind: str, sizes: Shape) -> Sequence[Sequence[int]]:
        """The inputs' shapes for a batch size, or for a height and a width."""
        if kind == self.gear_kind:
            return self.gear_with(sizes).inputs
        declared = [dims_of(info, {}) for info in self.infos]
        if {dims.count(UNKNOWN) for dims in declared} - {0} != {len(sizes)}:
            raise ShapeError(f"{list(sizes)} does not fit the open sizes of {self.model}")
        rests = [iter(sizes) for _ in declared]
        return [
            [next(rest) if size == UNKNOWN else size for size in dims]
            for dims, rest in zip(declared, rests, strict=True)
        ]

    def shapes_listed(self, sizes: Shape) -> Sequence[Sequence[int]]:
        """The inputs' shapes, from all of their sizes in a row."""
        ranks = [len(dims_of(info, {})) for info in self.infos]
        if len(sizes) != sum(ranks):
            raise ShapeError(f"the inputs have {sum(ranks)} sizes in all, not {len(sizes)}")
        rest = iter(sizes)
        return [[next(rest) for _ in range(rank)] for rank in ranks]

    def choose(self, shapes: Sequence[Sequence[int]]) -> Gear | None:
        """Check the inputs' shapes, and let `current` follow them. Gives their gear, if any."""
        chosen = [[*shape] for shape in shapes]
        gear = next((x for x in self.gears if [[*shape] for shape in x.inputs] == chosen), None)
        if gear is None:
            self.model.limits.check_shapes(self.infos, shapes)
        named = {info.name: shape for info, shape in zip(self.infos, shapes, strict=True)}
        self.current = [dims_of(info, symbols_in(self.infos, named)) for info in self.model.outputs]
        return gear

    def choose_for(self, dataset: Dataset, shapes: Sequence[Sequence[int]]) -> None:
        """A gear goes into the gear input, if the dataset has a buffer for that."""
        if (gear := self.choose(shapes)) and len(dataset.buffers) > len(self.fed):
            numbers = struct.pack(f"<{len(gear.sizes)}i", *gear.sizes)
            dataset.write(len(self.fed), numbers, f'input "{GEAR_INPUT}"')
            dataset.tensors.clear()
        else:
            dataset.tensors |= {n: TensorDescription(None, (*x,)) for n, x in enumerate(shapes)}

    # Running

    def prepare(self, inputs: Dataset, outputs: Dataset) -> Callable[[], None]:
        """A run, with all checked that can be before it. It keeps its memory alive."""
        lacks_gear = len(inputs.buffers) == len(self.fed)
        sources = [
            buffer.checked_span(f'input "{port.name}"')
            for port, buffer in _paired(self.fed if lacks_gear else self.inputs, inputs, "input")
        ]
        targets = [
            (port, buffer, buffer.checked_span(f'output "{port.name}"', writing=True))
            for port, buffer in _paired(self.outputs, outputs, "output")
        ]
        # The gear is read when the run starts, since a stream may yet copy it in.
        described = dict(inputs.tensors)
        arrays = self._arrays(sources, described) if lacks_gear else None

        def run() -> None:
            results = self.runner.run(arrays or self._arrays(sources, described))
            for (port, _, span), result in zip(targets, results, strict=True):
                if span.address:
                    _check_room(f'output "{port.name}"', span, result.shape, result.nbytes)
            for position, (port, buffer, span) in enumerate(targets):
                if (result := results[position]).size:
                    if not span.address:
                        address = memory.allocate(result.nbytes, "device")
                        buffer.span = span = memory.find(address, result.nbytes, port.name)
                    np.ndarray(result.shape, result.dtype, np.asarray(span))[...] = result
                outputs.tensors[position] = TensorDescription(result.dtype, result.shape)
            self.current = [result.shape for result in results]

        return run

    def _gear_in(self, span: memory.Span) -> Gear:
        port = self.inputs[-1]
        _check_room(f'input "{port.name}"', span, port.dims, port.size)
        return self.gear_with(np.asarray(span)[: port.size].view("<i4").tolist())

    def _arrays(
        self, sources: Sequence[memory.Span], described: Mapping[int, TensorDescription]
    ) -> list[Array]:
        shapes: list[Sequence[int]] = [dims_of(info, {}) for info in self.infos]
        is_open = any(UNKNOWN in x and n not in described for n, x in enumerate(shapes))
        if is_open and len(sources) > len(self.fed):
            shapes = [*self._gear_in(sources[-1]).inputs]
        tensors = [described.get(n, TensorDescription(None, (*x,))) for n, x in enumerate(shapes)]
        for position, (port, span) in enumerate(zip(self.fed, sources, strict=False)):
            if port.aipp == AippType.DYNAMIC:
                tensors[position] = TensorDescription(None, (min(span.size, port.size),))
        spans = itertools.chain(sources, itertools.repeat(memory.Span(0, 0, None)))
        return list(map(_input_array, self.infos, spans, tensors))


def _buffers_from_graph(model: Model) -> Buffers:
    from ge._build.buffers import buffers_of
    from ge._build.request import StoredGraph

    offline, _ = contents_of(model)
    return buffers_of(StoredGraph.of_model(offline).graph, offline)


def _paired(
    ports: Sequence[Buffer], dataset: Dataset, side: str
) -> list[tuple[Buffer, DataBuffer]]:
    if len(dataset.buffers) != len(ports):
        raise InputError(
            f"the model has {len(ports)} {side}s, but their dataset {len(dataset.buffers)} buffers"
        )
    return [(port, BUFFERS[handle]) for port, handle in zip(ports, dataset.buffers, strict=True)]


def _check_room(name: str, span: memory.Span, shape: Sequence[int], size: int) -> None:
    if span.size < size:
        raise InputError(f"{name} of shape {list(shape)} needs {size} bytes, not {span.size}")


def _input_array(info: TensorInfo, span: memory.Span, given: TensorDescription) -> Array:
    name, shape = f'input "{info.name}"', given.shape
    assert info.dtype is not None
    if min(shape, default=0) < 0:
        raise ShapeError(
            f"the shape of input {info} is open: give it with set_dataset_tensor_desc, "
            "set_dynamic_batch_size, set_dynamic_hw_size or set_input_dynamic_dims"
        )
    if given.dtype is not None and given.dtype != info.dtype:
        raise DataTypeError(f"{name} must be {info.dtype}, not {given.dtype}")
    _check_room(name, span, shape, size := math.prod(shape) * info.dtype.itemsize)
    return np.ndarray(shape, info.dtype, np.asarray(span)) if size else np.empty(shape, info.dtype)

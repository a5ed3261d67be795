"""A model as `acl` sees it: buffers of bytes in and out. The first load imports this."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from acl.buffers import BUFFERS, DataBuffer, Dataset, Shape, TensorDescription
from ge._base.types import Array
from ge._compat.device import memory
from ge._runtime.formulas import UNKNOWN, evaluate
from ge._runtime.model import Model
from ge._runtime.signature import TensorInfo
from ge.error import DataTypeError, InputError, ShapeError


class Port(NamedTuple):
    """An input or an output. `size` is the most bytes that it takes, or 0 if that is unknown."""

    info: TensorInfo
    dims: Shape
    size: int


class LoadedModel:
    def __init__(self, model: Model) -> None:
        self.model, self.gears = model, model.limits.gears
        largest = {
            name: tuple(UNKNOWN if high is None else high for _, high in ranges)
            for name, ranges in model.limits.shapes.items()
        }
        cases = [_symbols(model.inputs, shapes) for shapes in self.gears or [largest]]
        self.inputs, self.outputs = (
            [Port(info, _dims_of(info, {}), _most_bytes(info, cases)) for info in side]
            for side in (model.inputs, model.outputs)
        )
        self.current = [port.dims for port in self.outputs]  # of the latest call

    def fill_open_sizes(self, dataset: Dataset, sizes: Shape) -> None:
        """Every input that has open sizes takes these, in order."""
        if {port.dims.count(UNKNOWN) for port in self.inputs} - {0} != {len(sizes)}:
            raise ShapeError(f"{list(sizes)} does not fit the open sizes of {self.model}")
        shapes = []
        for port in self.inputs:
            rest = iter(sizes)
            shapes.append(tuple(next(rest) if size == UNKNOWN else size for size in port.dims))
        self._choose(dataset, shapes)

    def set_all_sizes(self, dataset: Dataset, sizes: Shape) -> None:
        """The inputs' shapes, one after another."""
        if len(sizes) != (count := sum(len(port.dims) for port in self.inputs)):
            raise ShapeError(f"the inputs have {count} sizes in all, not {len(sizes)}")
        rest = iter(sizes)
        self._choose(dataset, [tuple(next(rest) for _ in port.dims) for port in self.inputs])

    def _choose(self, dataset: Dataset, shapes: Sequence[Shape]) -> None:
        inputs = self.model.inputs
        self.model.limits.check_shapes(inputs, shapes)
        dataset.tensors |= {n: TensorDescription(None, shape) for n, shape in enumerate(shapes)}
        symbols = _symbols(inputs, {x.name: shape for x, shape in zip(inputs, shapes, strict=True)})
        self.current = [_dims_of(port.info, symbols) for port in self.outputs]

    def prepare(self, inputs: Dataset, outputs: Dataset) -> Callable[[], None]:
        """A run, with all checked that can be before it. It keeps its memory alive."""
        arrays = [
            _input_array(port.info, buffer, inputs.tensors.get(position))
            for position, (port, buffer) in enumerate(_paired(self.inputs, inputs, "input"))
        ]
        targets = [
            (port.info, buffer, _span(buffer, f'output "{port.info.name}"', writing=True))
            for port, buffer in _paired(self.outputs, outputs, "output")
        ]

        def run() -> None:
            results = list(zip(targets, self.model.run(arrays), strict=True))
            for (info, _, span), result in results:
                if span.address:
                    _check_room(f'output "{info.name}"', span, result.shape, result.nbytes)
            for position, ((info, buffer, span), result) in enumerate(results):
                if not span.address and result.size:
                    address = memory.allocate(result.nbytes, "device")
                    buffer.span = span = memory.find(address, result.nbytes, info.name)
                if result.size:
                    np.ndarray(result.shape, result.dtype, np.asarray(span))[...] = result
                outputs.tensors[position] = TensorDescription(result.dtype, result.shape)
            self.current = [result.shape for _, result in results]

        return run


def _dims_of(info: TensorInfo, symbols: Mapping[str, int]) -> Shape:
    """In GE's form: -1 is an unknown size, and a lone -2 an unknown rank."""
    return (-2,) if info.shape is None else tuple(evaluate(size, symbols) for size in info.shape)


def _symbols(inputs: Sequence[TensorInfo], shapes: Mapping[str, Sequence[int]]) -> dict[str, int]:
    return {
        symbol: size
        for info in inputs
        for symbol, size in zip(info.shape or (), shapes.get(info.name, ()), strict=False)
        if isinstance(symbol, str) and size != UNKNOWN
    }


def _most_bytes(info: TensorInfo, cases: Sequence[Mapping[str, int]]) -> int:
    shapes = [_dims_of(info, symbols) for symbols in cases]
    if info.dtype is None or any(size < 0 for shape in shapes for size in shape):
        return 0
    return max(map(math.prod, shapes)) * info.dtype.itemsize


def _paired(ports: Sequence[Port], dataset: Dataset, side: str) -> list[tuple[Port, DataBuffer]]:
    if len(dataset.buffers) != len(ports):
        raise InputError(
            f"the model has {len(ports)} {side}s, but their dataset {len(dataset.buffers)} buffers"
        )
    return [(port, BUFFERS[handle]) for port, handle in zip(ports, dataset.buffers, strict=True)]


def _span(buffer: DataBuffer, name: str, writing: bool = False) -> memory.Span:
    """Looked up again, since the block may have been freed after the buffer was made."""
    return memory.find(buffer.span.address, buffer.span.size, name, writing)


def _check_room(name: str, span: memory.Span, shape: Shape, size: int) -> None:
    if span.size < size:
        raise InputError(f"{name} of shape {list(shape)} needs {size} bytes, not {span.size}")


def _input_array(info: TensorInfo, buffer: DataBuffer, given: TensorDescription | None) -> Array:
    name, shape = f'input "{info.name}"', given.shape if given else _dims_of(info, {})
    assert info.dtype is not None
    if min(shape, default=0) < 0:
        raise ShapeError(
            f"the shape of input {info} is open: give it with set_dataset_tensor_desc, "
            "set_dynamic_batch_size, set_dynamic_hw_size or set_input_dynamic_dims"
        )
    if given and given.dtype is not None and given.dtype != info.dtype:
        raise DataTypeError(f"{name} must be {info.dtype}, not {given.dtype}")
    span, size = _span(buffer, name), math.prod(shape) * info.dtype.itemsize
    _check_room(name, span, shape, size)
    return np.ndarray(shape, info.dtype, np.asarray(span)) if size else np.empty(shape, info.dtype)

"""Turns a call's strings, sequences, optional values and maps into tensors, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ge._runtime.binary import named_type
from ge._runtime.description import MOST_ITEM_AXES, STRING, Description, Form, Port
from ge._runtime.signature import Feeds, TensorInfo, as_array, in_order
from ge._runtime.text import Strings, current_strings
from ge.error import InputError, ShapeError

if TYPE_CHECKING:
    from ge._base.types import Array

Result = TypeVar("Result")
_Side = list[tuple[TensorInfo, Port | None]]  # a plain tensor has no port


def presented(tensors: Sequence[TensorInfo], ports: Sequence[Port]) -> _Side:
    """The tensors, with each run of them that makes up a port as one.

    Ports are found by name, since a pass or an option may have changed the graph's ends.
    """
    by_first = {port.tensors[0]: port for port in ports if not port.form.is_plain}
    side, position = _Side(), 0
    while position < len(tensors):
        port = by_first.get((first := tensors[position]).name)
        if port and port.tensors == [x.name for x in tensors[position:][: len(port.tensors)]]:
            side.append((_info(port, tensors[position:]), port))
            position += len(port.tensors)
        else:
            side.append((first, None))
            position += 1
    return side


def _info(port: Port, parts: Sequence[TensorInfo]) -> TensorInfo:
    form, held = port.form, parts[port.form.kind == "map"]
    dtype = np.dtype(object) if form.dtype == STRING else held.dtype
    return TensorInfo(port.name, dtype, None if form.container else held.shape, form.container)


class Boundary:
    """Stands around a model that has a port which is not a plain tensor, or that reads text."""

    def __init__(
        self, description: Description, inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]
    ) -> None:
        self._constants = Strings(description.strings)
        self._inputs = presented(inputs, description.inputs)
        self._outputs = [port for _, port in presented(outputs, description.outputs)]
        self._ports = {info.name: port for info, port in self._inputs if port}
        self._ranks = {info.name: len(info.shape or (0,)) for info in inputs}
        self.inputs = [info for info, _ in self._inputs]

    def around(self, run: Callable[..., list[Array]], feeds: Feeds, sizes: object) -> list[Any]:
        """The outputs of `run`, a function of the tensors that the feeds stand for."""
        strings = self._constants.extended()
        results = iter(self.within(run, feeds, sizes, strings))
        return [_unpacked(x.form, results, strings) if x else next(results) for x in self._outputs]

    def within(
        self,
        work: Callable[..., Result],
        feeds: Feeds,
        sizes: object,
        strings: Strings | None = None,
    ) -> Result:
        token = current_strings.set(strings := strings or self._constants.extended())
        try:
            return work(self._packed(feeds, strings) if self._ports else feeds, sizes)
        finally:
            current_strings.reset(token)

    def _packed(self, feeds: Feeds, strings: Strings) -> dict[str, Any]:
        if not isinstance(feeds, Mapping):
            values = in_order(feeds, self.inputs)
            feeds = {info.name: value for info, value in zip(self.inputs, values, strict=True)}
        tensors = {name: value for name, value in feeds.items() if name not in self._ports}
        for name, port in self._ports.items():
            if name not in feeds and not port.form.is_optional:
                in_order(feeds, self.inputs)  # which raises the error that lists the inputs
            parts = _packed(port, feeds.get(name), self._ranks[port.tensors[0]] - 1, strings)
            tensors.update(zip(port.tensors, parts, strict=True))
        return tensors


def _packed(port: Port, value: Any, rank: int, strings: Strings) -> list[Any]:
    form = port.form

    def tensor(given: Any, dtype: str = form.dtype) -> Array:
        if dtype == STRING:
            return strings.encode(given, f'input "{port.name}"')
        return as_array(given, TensorInfo(port.name, named_type(dtype), None))

    if form.kind == "map":
        # ONNX Runtime also takes a list of one.
        table = value[0] if isinstance(value, list) and len(value) == 1 else value
        if not isinstance(table, Mapping):
            raise InputError(f'input "{port.name}" must be a dict, not {type(value).__name__}')
        return [tensor([*table], form.key), tensor([*table.values()])]
    if form.kind == "tensor" and not form.is_optional:
        return [tensor(value)]
    items = (
        [] if value is None and form.is_optional else [value] if form.kind == "tensor" else value
    )
    if not isinstance(items, list | tuple):
        raise InputError(f'input "{port.name}" must be a list, not {type(value).__name__}')
    arrays = list(map(tensor, items))
    highest = max((array.ndim for array in arrays), default=rank)
    if highest > (most := MOST_ITEM_AXES if port.shape is None else rank):
        raise ShapeError(f'input "{port.name}" has an item of rank {highest}, above {most}')
    padded = _padded(arrays, highest if port.shape is None else rank, tensor([]).dtype)
    return [*padded, np.array(value is not None)] if form.is_optional else [*padded]


def _padded(arrays: Sequence[Array], rank: int, dtype: Any) -> tuple[Array, Array]:
    """The items as rows of one tensor, and the table of their shapes."""
    shapes = np.ones((len(arrays), 1 + MOST_ITEM_AXES), np.int64)
    for row, array in zip(shapes, arrays, strict=True):
        row[0], row[len(row) - array.ndim :] = array.ndim, array.shape
    sizes = shapes[:, shapes.shape[1] - rank :]
    rows = np.zeros((len(arrays), *sizes.max(0, initial=0)), dtype)
    for position, array in enumerate(arrays):
        rows[position : position + 1][_corner(sizes[position])] = array
    return rows, shapes


def _corner(sizes: Sequence[int]) -> tuple[slice, ...]:
    return slice(1), *map(slice, sizes)


def _unpacked(form: Form, parts: Iterator[Array], strings: Strings) -> Any:
    def tensor(array: Array, dtype: str = form.dtype) -> Array:
        return strings.decode(array) if dtype == STRING else array

    first = next(parts)
    if form.kind == "maps":
        return [dict(zip(form.keys, row, strict=True)) for row in first.tolist()]
    if form.kind == "map":
        return dict(
            zip(tensor(first, form.key).tolist(), tensor(next(parts)).tolist(), strict=True)
        )
    if form.kind == "tensor" and not form.is_optional:
        return tensor(first)
    items = []
    for position, (rank, *sizes) in enumerate(next(parts).tolist()):
        within = _corner(sizes[len(sizes) - first.ndim + 1 :])
        item = first[position : position + 1][within].reshape(sizes[len(sizes) - rank :])
        items.append(tensor(item.copy()))
    if form.is_optional and not next(parts):
        return None
    return items[0] if form.kind == "tensor" else items

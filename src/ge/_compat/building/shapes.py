"""The input shapes that a model is compiled for, and the ranges and gears that limit its runs.

A gear is GE's word for one of a fixed list of allowed values for the dynamic sizes.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ge._build.inputs import describe_inputs
from ge._compat.building.naming import find_inputs
from ge._compat.building.settings import GEAR_FLAGS, Settings
from ge._compat.building.values import Gears, Range, Size
from ge._runtime.limits import Limits
from ge._runtime.signature import TensorInfo
from ge.error import InputError
from ge.graph import Format, Graph
from ge.graph.tensor_desc import UNKNOWN_DIM, Dimension

_IMAGE_AXES = {Format.FORMAT_NCHW: [2, 3], Format.FORMAT_NHWC: [1, 2]}


def inputs_and_limits(graph: Graph, settings: Settings) -> tuple[list[TensorInfo], Limits]:
    find_inputs(graph, settings.input_shape, "input_shape")
    find_inputs(graph, settings.input_shape_range, "input_shape_range")
    stated = {**settings.input_shape, **settings.input_shape_range}
    shapes: dict[str, list[Dimension]] = {
        name: [size if isinstance(size, int) else UNKNOWN_DIM for size in shape]
        for name, shape in stated.items()
    }
    inputs = describe_inputs(graph, shapes)
    ranges = {
        name: tuple(map(_as_range, shape))
        for name, shape in stated.items()
        if any(isinstance(size, tuple) for size in shape)
    }
    if (flag := next((flag for flag in GEAR_FLAGS if getattr(settings, flag)), None)) is None:
        return inputs, Limits(shapes=ranges)
    if ranges:
        raise InputError(f"E10009: {flag} and a range in input_shape exclude each other")
    # Gears fill the unknown sizes of input_shape in its order, or else those of the graph.
    described = {info.name: info for info in inputs}
    geared = [described[name] for name in stated or described if _open_axes(described[name])]
    columns = _columns(graph, settings, geared)
    gears = tuple(
        {
            info.name: tuple(
                size if isinstance(size, int) else columns[info.name, axis][gear]
                for axis, size in enumerate(info.shape or ())
            )
            for info in geared
        }
        for gear in range(len(getattr(settings, flag)))
    )
    limits = Limits(gears=gears, gear_kind=GEAR_FLAGS[flag], gear_sizes=getattr(settings, flag))
    return describe_inputs(graph, shapes | _with_shared_symbols(geared, columns)), limits


def _as_range(size: Size) -> Range:
    if isinstance(size, tuple):
        return size
    return (0, None) if size == UNKNOWN_DIM else (size, size)


def _open_axes(info: TensorInfo) -> list[int]:
    return [axis for axis, size in enumerate(info.shape or ()) if isinstance(size, str)]


def _columns(
    graph: Graph, settings: Settings, geared: Sequence[TensorInfo]
) -> dict[tuple[str, int], tuple[int, ...]]:
    """For each unknown size, by input and axis, its value in each gear."""
    places = [(info.name, axis) for info in geared for axis in _open_axes(info)]
    if settings.dynamic_batch_size:
        _check_batches(geared)
        columns = _transposed(settings.dynamic_batch_size) * len(geared)
    elif settings.dynamic_image_size:
        _check_images(graph, settings, geared)
        columns = _transposed(settings.dynamic_image_size) * len(geared)
    elif len(columns := _transposed(settings.dynamic_dims)) != len(places):
        raise InputError(
            f"{'E10046' if len(places) > len(columns) else 'E10045'}: each gear of dynamic_dims "
            f"has {len(columns)} sizes, but input_shape has -1 in {len(places)} places"
        )
    return dict(zip(places, columns, strict=True))


def _transposed(gears: Gears) -> list[tuple[int, ...]]:
    return list(zip(*gears, strict=True))


def _check_batches(geared: Sequence[TensorInfo]) -> None:
    if not geared:
        raise InputError("E10031: dynamic_batch_size needs a first size of -1 in input_shape")
    for info in geared:
        if _open_axes(info) != [0]:
            raise InputError(
                f"E10018: with dynamic_batch_size only the first size may be -1, unlike in {info}"
            )


def _check_images(graph: Graph, settings: Settings, geared: Sequence[TensorInfo]) -> None:
    if not geared:
        raise InputError("E10040: dynamic_image_size needs a height and width of -1 in input_shape")
    if settings.input_format not in (None, *_IMAGE_AXES):
        raise InputError("E10003: dynamic_image_size needs input_format NCHW or NHWC")
    for info in geared:
        own = graph.nodes[info.name].outputs[0].description.format
        choices = (own, settings.input_format, Format.FORMAT_NCHW)
        layout = next(each for each in choices if each is not None and each in _IMAGE_AXES)
        if len(info.shape or ()) != 4 or _open_axes(info) != _IMAGE_AXES[layout]:
            raise InputError(
                f"E10019: with dynamic_image_size exactly H and W of "
                f"{layout.name.removeprefix('FORMAT_')} must be -1, unlike in {info}"
            )


def _with_shared_symbols(
    inputs: Sequence[TensorInfo], columns: Mapping[tuple[str, int], tuple[int, ...]]
) -> dict[str, list[Dimension]]:
    """Give sizes that are equal in every gear one symbol, so the compiler knows they are equal."""
    shapes = {info.name: list(info.shape or ()) for info in inputs}
    symbols: dict[tuple[int, ...], int | str] = {}
    for (name, axis), column in columns.items():
        own = shapes[name][axis]
        unused = f"{name}.{axis}" if own in symbols.values() else own
        shapes[name][axis] = symbols.setdefault(column, unused)
    return shapes

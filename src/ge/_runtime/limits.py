"""Limits that a model's builder sets on the shapes and values of its inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ge._runtime.signature import TensorInfo
from ge.error import InputError, ShapeError

if TYPE_CHECKING:
    from ge._base.types import Array


@dataclass(frozen=True)
class Limits:
    """By input name. A range includes both of its ends, and None leaves one open."""

    shapes: Mapping[str, Sequence[tuple[int, int | None]]] = field(default_factory=dict)  # by axis
    # Allowed sets of shapes; if any, one must match.
    gears: Sequence[Mapping[str, Sequence[int]]] = ()
    # One range for each element, or one for them all.
    values: Mapping[str, Sequence[tuple[float, float | None]]] = field(default_factory=dict)
    # As the gears were asked for: "batch", "image" or "dims", and the numbers of each.
    gear_kind: str = ""
    gear_sizes: Sequence[Sequence[int]] = ()

    def check_shapes(self, inputs: Sequence[TensorInfo], shapes: Sequence[Sequence[int]]) -> None:
        if not (self.shapes or self.gears):
            return
        given = {info.name: list(shape) for info, shape in zip(inputs, shapes, strict=True)}
        for name, ranges in self.shapes.items():
            for axis, (size, (low, high)) in enumerate(zip(given[name], ranges, strict=False)):
                if size < low or (high is not None and size > high):
                    raise ShapeError(
                        f'input "{name}" has shape {given[name]}, but the model was built for '
                        f"sizes {_text(low, high)} on axis {axis}"
                    )
        gears = [{name: list(shape) for name, shape in gear.items()} for gear in self.gears]
        if gears and not any(gear.items() <= given.items() for gear in gears):
            fed, *listed = map(_gear_text, [{name: given[name] for name in gears[0]}, *gears])
            raise ShapeError("\n  gear ".join([f"no gear of the model has {fed}", *listed]))

    def check_values(self, inputs: Sequence[TensorInfo], arrays: Sequence[Array]) -> None:
        for info, array in zip(inputs, arrays, strict=True):
            ranges = self.values.get(info.name, ())
            if len(ranges) > 1 and len(ranges) != array.size:
                problem = f"has {array.size} elements for {len(ranges)} ranges of values"
                raise ShapeError(f'input "{info.name}" {problem}')
            parts = array.reshape(-1, 1) if len(ranges) > 1 else [array]
            for part, (low, high) in zip(parts, ranges, strict=False):
                allowed = (part >= low) & (high is None or part <= high)
                if not allowed.all():
                    raise InputError(
                        f'input "{info.name}" has the value {part[~allowed].flat[0]}, but the '
                        f"model was built for values {_text(low, high)}"
                    )


NO_LIMITS = Limits()


def _text(low: float, high: float | None) -> str:
    return f"from {low}" if high is None else f"from {low} to {high}"


def _gear_text(shapes: Mapping[str, list[int]]) -> str:
    return ", ".join(f"{name}{shape}" for name, shape in shapes.items())

"""A node's `attr.tmp_buffers`. On Ascend they reserve on-chip memory; they change no value."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ge._base.symbolic import Size
from ge.ascir.axes import expect_size
from ge.graph.checks import expect_integer
from ge.ops.ascir.kernels import Scratch


@dataclass(slots=True)
class TmpBufDesc:
    """`size` is in bytes. It lives for one call (-1), or for the loop whose axis has that `id`."""

    size: Size = 0
    life_time_axis_id: int = -1


@dataclass(slots=True)
class TmpBuffer:
    buf_desc: TmpBufDesc = field(default_factory=TmpBufDesc)
    mem: Any = None
    id: int = -1


def frozen_scratch(buffer: object, axes: int) -> Scratch:
    """From a `TmpBuffer`, or a dict or another object with its fields."""
    description = _field(buffer, "buf_desc")
    axis = expect_integer(_field(description, "life_time_axis_id", -1), "life_time_axis_id")
    if not -1 <= axis < axes:
        raise ValueError(f"life_time_axis_id is {axis}, which is neither -1 nor the id of an axis")
    size = expect_size(_field(description, "size"), "size")
    return Scratch(size, axis, expect_integer(_field(buffer, "id", -1), "id"))


def _field(owner: object, name: str, default: object = None) -> object:
    value = (
        owner.get(name, default) if isinstance(owner, Mapping) else getattr(owner, name, default)
    )
    if value is None:
        raise TypeError(f"{owner!r} has no {name}")
    return value

"""Non-maximum suppression: of boxes that overlap, only the one with the best score is kept."""

import math

import numpy as np

from ge._base.symbolic import Size
from ge._base.types import BOOL, INT32, INT64
from ge._compiler.loops.procedures import Procedure
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, checked_index, compute, constant
from ge._compiler.loops.values import Value, choose
from ge.error import ShapeError
from ge.ops.arrays.sorting import sorted_order
from ge.ops.core.definition import Float, operator
from ge.ops.maths.scans import NonZero

_TYPICAL_KEPT = 64


def _suppress(
    boxes: Tensor, scores: Tensor, limits: tuple[Tensor, ...], centred: bool, offset: int = 0
) -> Tensor:
    """A row (batch, class, box) for each box that is kept, best first within a class."""
    if (boxes.rank, scores.rank) != (3, 3):
        raise ShapeError("boxes or scores has the wrong rank")
    require_equal(boxes.shape[0], scores.shape[0], "boxes has batch size {} but scores has {}")
    count = require_equal(boxes.shape[1], scores.shape[2], "there are {} boxes but {} scores")
    require_equal(boxes.shape[2], 4, "a box has {} numbers instead of {}")
    most, overlap, least = (each.scalar()[()] for each in limits)
    order, code = sorted_order(scores, descending=True), Procedure("suppress", scores.shape[:2])
    flags, kept = code.output(scores.shape, BOOL), code.scratch([count, 4], boxes.dtype)

    def edges(box: Size) -> list[Value]:
        a, b, c, d = (boxes[code.task[0], box, k] for k in range(4))
        if centred:
            return [a - c / 2, b - d / 2, a + c / 2, b + d / 2]
        return [a.minimum(c), b.minimum(d), a.maximum(c), b.maximum(d)]

    def area(top: Value, left: Value, bottom: Value, right: Value) -> Value:
        return (bottom - top + offset).maximum(0) * (right - left + offset).maximum(0)

    total = code.cell(0)
    with code.loop(count) as rank:
        box = checked_index(order[(*code.task, rank)], count)
        survives = code.cell(
            (total.value < most.astype(INT64)) & (scores[(*code.task, box)] > least)
        )
        ours, earlier = [code.keep(edge) for edge in edges(box)], code.cell(0)
        with code.as_long_as(survives.value & (earlier.value < total.value)):
            theirs = [kept[earlier.value, k] for k in range(4)]
            starts = map(Value.maximum, ours[:2], theirs[:2])
            shared = area(*starts, *map(Value.minimum, ours[2:], theirs[2:]))
            survives.value = ~(shared / (area(*ours) + area(*theirs) - shared) > overlap)
            earlier.value += 1
        flags[(*code.task, rank)] = survives.value
        with code.when(survives.value):
            for k, edge in enumerate(ours):
                kept[total.value, k] = edge
            total.value += 1
    found = NonZero(code.finish(steps=count * _TYPICAL_KEPT)[0])

    def entry(n: Size, column: Size) -> Value:
        at = [checked_index(found[n, axis], size) for axis, size in enumerate(order.shape)]
        return choose(column, [0, 2], [found[n, column], order[at]])

    return compute(found.shape, entry)


@operator(outputs="selected_indices")
def NonMaxSuppressionV6(
    boxes: Float,
    scores: Float,
    max_output_size: Tensor | None,
    iou_threshold: Float | None,
    score_threshold: Float | None,
    *,
    center_point_box: int = 0,
    max_boxes_size: int = 0,
) -> Tensor:
    """ONNX's NonMaxSuppression, with int32 rows (batch, class, box) for just the kept boxes."""
    given = max_output_size, iou_threshold, score_threshold
    defaults = (constant(np.array(each, boxes.dtype)) for each in (0, 0, -math.inf))
    limits = tuple(default if x is None else x for x, default in zip(given, defaults, strict=True))
    return _suppress(boxes, scores, limits, bool(center_point_box)).astype(INT32)


@operator(outputs="selected_indices")
def NonMaxSuppressionV3(
    boxes: Float,
    scores: Float,
    max_output_size: Tensor,
    iou_threshold: Float,
    score_threshold: Float,
    *,
    offset: int = 0,
) -> Tensor:
    """The int32 indices of the kept boxes, best first. `offset` is added to each side's length."""
    limits = max_output_size, iou_threshold, score_threshold
    found = _suppress(boxes.unsqueeze([0]), scores.unsqueeze([0, 1]), limits, False, offset)
    return found.transpose([1, 0]).row(2).astype(INT32)

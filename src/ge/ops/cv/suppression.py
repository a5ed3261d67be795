"""Non-maximum suppression: of boxes that overlap, only the one with the best score is kept."""

import math

import numpy as np

from ge._base.symbolic import Size, clamp
from ge._base.types import BOOL, INT32, INT64
from ge._compiler.loops.procedures import Procedure
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.stages import Constant
from ge._compiler.loops.tensor import Tensor, checked_index, constant
from ge._compiler.loops.values import Value, literal, size_value
from ge.error import ShapeError
from ge.ops.arrays.ranking import Heap, by_key
from ge.ops.arrays.slicing import Span, take_spans
from ge.ops.core.definition import Float, operator

_STEPS_PER_BOX = 4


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
    code, known = Procedure("suppress", scores.shape[:2]), limits[0].source
    room = clamp(int(known.array.item()), 0, count) if isinstance(known, Constant) else count
    chosen, totals = code.output([*code.tasks, room], INT64), code.output(code.tasks, INT64)
    items, kept = code.scratch([count], INT64), code.scratch([room, 5], boxes.dtype)
    ranking = by_key(lambda box: scores[(*code.task, box)], count, descending=True)

    def edges(box: Size) -> list[Value]:
        a, b, c, d = (boxes[code.task[0], box, k] for k in range(4))
        if centred:
            return [a - c / 2, b - d / 2, a + c / 2, b + d / 2]
        return [a.minimum(c), b.minimum(d), a.maximum(c), b.maximum(d)]

    def area(top: Value, left: Value, bottom: Value, right: Value) -> Value:
        return (bottom - top + offset).maximum(0) * (right - left + offset).maximum(0)

    total, candidates = code.cell(0), code.cell(0)
    with code.loop(count) as box, code.when(scores[(*code.task, box)] > least):
        items[candidates.value] = ranking.item(box)
        candidates.value += 1
    heap = Heap(code, items, candidates, ranking.precedes)
    with code.as_long_as((candidates.value > 0) & (total.value < most.astype(INT64))):
        best = code.keep(ranking.position(heap.pop()))
        ours = [code.keep(edge) for edge in edges(checked_index(best, count))]
        own_area, earlier = code.keep(area(*ours)), code.cell(0)
        survives = code.cell(literal(True, BOOL))
        with code.as_long_as(survives.value & (earlier.value < total.value)):
            *theirs, their_area = (kept[earlier.value, k] for k in range(5))
            starts = map(Value.maximum, ours[:2], theirs[:2])
            shared = area(*starts, *map(Value.minimum, ours[2:], theirs[2:]))
            survives.value = ~(shared / (own_area + their_area - shared) > overlap)
            earlier.value += 1
        with code.when(survives.value):
            for k, number in enumerate([*ours, own_area]):
                kept[total.value, k] = number
            chosen[(*code.task, total.value)] = best
            total.value += 1
    totals[code.task] = total.value
    return _listed(*code.finish(steps=count * _STEPS_PER_BOX))


def _listed(chosen: Tensor, totals: Tensor) -> Tensor:
    """The first `totals` boxes of each class in one list, each with its batch and its class."""
    code, (batches, classes, room) = Procedure("list"), chosen.shape
    rows, total = code.output([chosen.size, 3], INT64), code.output((), INT64)
    row = code.cell(0)
    with code.loop(batches) as n, code.loop(classes) as c, code.counting(0, totals[n, c]) as k:
        box = chosen[n, c, checked_index(k, room)]
        for column, number in enumerate((size_value(n), size_value(c), box)):
            rows[row.value, column] = number
        row.value += 1
    total[()] = row.value
    found, length = code.finish(steps=totals.size)
    return take_spans(found, {0: Span(0, clamp(length.sizes()[0], 0, chosen.size))})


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

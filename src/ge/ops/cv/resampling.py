"""Operators that change the resolution of a tensor, one axis after another."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from ge._base.symbolic import Size, ceil_divide, clamp, maximum, minimum
from ge._base.types import FLOAT32, FLOAT64, FLOATS, working_type
from ge._compiler.loops.arithmetic import ceil, floor, round_to_even, where
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute, full, gathered
from ge._compiler.loops.values import Literal, Value, size_value
from ge.error import GraphError, ShapeError
from ge.ops.core.definition import Ints, Same, expect_one_of, operator
from ge.ops.cv.interpolation import (
    RADII,
    Taps,
    clamped_indices,
    counting,
    filter_weights,
    interpolated,
    number,
    taps_around,
    whole_size,
    without_outside,
)
from ge.ops.nn.layouts import labelled

_CENTRED = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel")
_MAPPINGS = (*_CENTRED, "asymmetric", "align_corners", "tf_half_pixel_for_nn", "tf_crop_and_resize")
# Each mode as (whether to use ceil rather than floor, the shift before it in halves).
_ROUNDINGS = {
    "round_prefer_floor": (True, -1),
    "round_prefer_ceil": (False, 1),
    "floor": (False, 0),
    "ceil": (True, 0),
    "ceil_if_shrinking": (False, 0),
}
_EXACT_DENOMINATOR = 64


class _Stretch(NamedTuple):
    """One axis of `size` becomes `length`. The scale is a ratio, which keeps ties exact."""

    size: Size
    length: Size
    numerator: Tensor
    denominator: Tensor
    factor: int | None = None  # the scale, if it is known to be whole
    region: Sequence[Tensor] = ()


class _Method(NamedTuple):
    mode: str
    mapping: str
    rounding: str = "floor"
    cubic_coefficient: float = -0.75
    excludes_outside: bool = False
    antialias: bool = False
    extrapolation: float = 0.0


def _real(size: Size) -> Tensor:
    return full((), size_value(size, FLOAT64))


def _known(x: Tensor) -> float | None:
    return value.number if isinstance(value := x[()], Literal) else None


def _scalars(vector: Tensor, count: int, name: str) -> list[Tensor]:
    require_equal(vector.size, count, f"{name} has {{}} entries instead of {{}}")
    flat = vector.reshape([count])
    return [full((), flat[i].astype(FLOAT64)) for i in range(count)]


def _to_length(size: Size, length: Size) -> _Stretch:
    factor = 1 if length == size else length // size if size != 0 else 0
    whole = factor if isinstance(factor, int) and factor and factor * size == length else None
    return _Stretch(size, length, _real(length), _real(size), whole)


def _by_scale(size: Size, scale: Tensor) -> _Stretch:
    if (known := _known(scale)) is not None:
        if not 0 < known < 2**31:
            raise ShapeError(f"a scale is {known} but must be positive, and below 2**31")
        top, bottom = known.as_integer_ratio()
        if bottom <= _EXACT_DENOMINATOR:
            factor = top if bottom == 1 else None
            return _Stretch(size, size * top // bottom, scale, _real(1), factor)
    # Rounding to float32 makes 10 * 0.7 come to 7, although the scale is a little below 0.7.
    length = whole_size(where(scale > 0, (_real(size) * scale).astype(FLOAT32), -1))
    require(length, "a scale is not positive")
    return _Stretch(size, maximum(length, 0), scale, _real(1))


def _in_proportion(stretches: Sequence[_Stretch], policy: str) -> list[_Stretch]:
    choose = Tensor.minimum if policy == "not_larger" else Tensor.maximum
    scale = reduce(choose, (each.numerator / each.denominator for each in stretches))
    lengths = [maximum(whole_size(_real(each.size) * scale + 0.5), 0) for each in stretches]
    pairs = zip(stretches, lengths, strict=True)
    return [_Stretch(each.size, length, scale, _real(1)) for each, length in pairs]


def _coordinates(stretch: _Stretch, method: _Method) -> Tensor:
    """Where in the source each element of the result lies."""
    size, length, mapping = _real(stretch.size), _real(stretch.length), method.mapping
    i = counting(stretch.length, size)
    if mapping == "align_corners":
        return i * (size - 1) / (length - 1).maximum(1)
    if mapping == "tf_crop_and_resize":
        start, end = stretch.region
        moved = where(length > 1, i * (end - start) * (size - 1), (end - start) * (size - 1) / 2)
        return start * (size - 1) + moved / (length - 1).maximum(1)
    if mapping == "half_pixel_symmetric":
        return (i - (length - 1) / 2) * stretch.denominator / stretch.numerator + (size - 1) / 2
    scaled = (i if mapping == "asymmetric" else i + 0.5) * stretch.denominator / stretch.numerator
    if method.mode == "nearest":
        # As for the length: a float32 scale must not turn 3 / 0.6 into 4.9999998.
        scaled = where(stretch.denominator.equal(1), scaled.astype(FLOAT32).astype(FLOAT64), scaled)
    if mapping == "pytorch_half_pixel":
        return where(length > 1, scaled - 0.5, 0)
    if mapping == "tf_half_pixel_for_nn":
        return where(stretch.numerator.equal(stretch.denominator), i, scaled)
    return scaled - 0.5 if mapping == "half_pixel" else scaled


def _nearest(x: Tensor, axis: int, stretch: _Stretch, method: _Method) -> Tensor:
    (up, halves), factor = _ROUNDINGS[method.rounding], stretch.factor
    shape = [*x.shape[:axis], stretch.length, *x.shape[axis + 1 :]]
    if factor and method.mapping in (*_CENTRED, "asymmetric"):
        shift = halves * factor + (1 - factor if method.mapping in _CENTRED else 0)

        def repeated(*at: Size) -> Value:
            twice = 2 * at[axis] + shift
            i = ceil_divide(twice, 2 * factor) if up else twice // (2 * factor)
            return x[(*at[:axis], clamp(i, 0, stretch.size - 1), *at[axis + 1 :])]

        return compute(shape, repeated)
    shifted = _coordinates(stretch, method) + halves / 2
    positions = ceil(shifted) if up else floor(shifted)
    if method.rounding == "ceil_if_shrinking":
        positions = where(stretch.numerator < stretch.denominator, ceil(shifted), positions)
    indices = clamped_indices(positions, stretch.size)

    def element(*at: Size) -> Value:
        index = indices[at[axis]]
        return gathered(index, stretch.size, False, lambda i: x[(*at[:axis], i, *at[axis + 1 :])])

    return compute(shape, element)


def _filtered(x: Tensor, axis: int, stretch: _Stretch, method: _Method) -> Tensor:
    coordinates, a = _coordinates(stretch, method), method.cubic_coefficient
    if method.antialias:
        # Shrinking widens the filter, so that every element of the source counts.
        width = (stretch.denominator / stretch.numerator).maximum(1)
        reach = where(_real(stretch.length) > 0, ceil(width * RADII[method.mode]), 1)
        steps = counting(2 * maximum(whole_size(reach), 1), reach) + (1 - reach)
        centres = coordinates.unsqueeze([1])
        positions = floor(centres) + steps
        taps = Taps(positions, filter_weights(method.mode, abs(positions - centres) / width, a))
    else:
        taps = taps_around(coordinates, method.mode, a)
    positions, weights = without_outside(taps, stretch.size) if method.excludes_outside else taps
    if method.antialias or method.excludes_outside:
        totals = weights.sum([1], keepdims=True)
        weights = weights / where(totals.equal(0), 1, totals)
    return interpolated(
        x,
        {axis: Taps(positions, weights.astype(working_type(x.dtype)))},
        [*x.shape[:axis], stretch.length, *x.shape[axis + 1 :]],
        lambda *at: ((*at[:axis], *at[axis + 1 :]), [[at[axis]]]),
    )


def _resized(x: Tensor, stretches: dict[int, _Stretch], method: _Method) -> Tensor:
    layout, dtype = x.format, x.dtype
    is_rounded = method.mode != "nearest" and dtype not in FLOATS
    if method.mode != "nearest" and x.dtype not in FLOATS:
        x = x.astype(FLOAT32 if x.dtype.itemsize < 4 else FLOAT64)
    changed = {
        axis: stretch
        for axis, stretch in stretches.items()
        if stretch.factor != 1 or list(map(_known, stretch.region)) not in ([], [0, 1])
    }
    # The last axis comes first: its reads are scattered, and enlarging makes more of them.
    for axis, stretch in sorted(changed.items(), reverse=True):
        problem = f"axis {axis} is empty, so it cannot be resized to {{}}"
        require(stretch.size - minimum(stretch.length, 1), problem, stretch.length)
        x = (_nearest if method.mode == "nearest" else _filtered)(x, axis, stretch, method)
    for axis, stretch in changed.items():
        if stretch.region:
            at = _coordinates(stretch, method).unsqueeze(range(1, x.rank - axis))
            x = where((at < 0) | (at > number(stretch.size - 1, at)), method.extrapolation, x)
    x = round_to_even(x) if is_rounded else x
    return labelled(x if x.dtype == dtype else x.astype(dtype), layout)


@operator(ours=True)
def ResizeAxes(
    x: Same,
    roi: Tensor | None,
    scales: Tensor | None,
    sizes: Tensor | None,
    *,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: bool = False,
    extrapolation_value: float = 0.0,
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
    antialias: bool = False,
    axes: Ints = (),
    keep_aspect_ratio_policy: str = "stretch",
) -> Same:
    """ONNX's Resize, on `axes` or on all. Interpolated integers are rounded, and saturate.

    `nearest_mode` may also be ceil_if_shrinking, which is how opsets before 11 round.
    """
    mapping, policy = coordinate_transformation_mode, keep_aspect_ratio_policy
    expect_one_of("mode", mode, ("nearest", *RADII))
    expect_one_of("coordinate_transformation_mode", mapping, _MAPPINGS)
    expect_one_of("nearest_mode", nearest_mode, _ROUNDINGS)
    expect_one_of("keep_aspect_ratio_policy", policy, ("stretch", "not_larger", "not_smaller"))
    listed = x.axes(axes or range(x.rank))
    old, count = [x.shape[axis] for axis in listed], len(listed)
    if sizes is not None and sizes.size != 0:
        require(0 if scales is None else -scales.size, "scales and sizes are both given")
        require_equal(len(lengths := sizes.extents()), count, "sizes has {} entries instead of {}")
        stretches = list(map(_to_length, old, lengths))
        stretches = stretches if policy == "stretch" else _in_proportion(stretches, policy)
    elif scales is not None:
        stretches = list(map(_by_scale, old, _scalars(scales, count, "scales")))
    else:
        raise GraphError("it needs scales or sizes")
    if mapping == "tf_crop_and_resize":
        if roi is None:
            raise GraphError("tf_crop_and_resize needs the input roi")
        ends = _scalars(roi, 2 * count, "roi")
        stretches = [each._replace(region=ends[i::count]) for i, each in enumerate(stretches)]
    method = _Method(
        mode, mapping, nearest_mode, cubic_coeff_a, exclude_outside, antialias, extrapolation_value
    )
    return _resized(x, dict(zip(listed, stretches, strict=True)), method)


@operator()
def Resize(
    x: Same,
    roi: Tensor | None,
    scales: Tensor | None,
    sizes: Tensor | None,
    *,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Same:
    """ONNX's Resize in opset 13. `scales` or `sizes` has an entry for every axis."""
    return ResizeAxes(
        x,
        roi,
        scales,
        sizes,
        coordinate_transformation_mode=coordinate_transformation_mode,
        cubic_coeff_a=cubic_coeff_a,
        exclude_outside=bool(exclude_outside),
        extrapolation_value=extrapolation_value,
        mode=mode,
        nearest_mode=nearest_mode,
    )

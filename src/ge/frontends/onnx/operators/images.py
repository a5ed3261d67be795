"""ONNX operators that pad, resize, sample or rearrange images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ge._base.limits import LARGEST_RANK
from ge.es import all as ops
from ge.frontends.nodes import in_layouts, prepared, with_extras
from ge.frontends.onnx.converters import Holder, Ints, Site, converts, known_rank, known_value
from ge.ops.core.definition import expect_one_of
from ge.ops.onnx import nearest_flags


@converts("Pad", since=2)
def pad_by_attributes(x: Holder, *, pads: Ints, mode: str = "constant", value: float = 0) -> Holder:
    return ops.PadV3(x, pads, ops.CastLike(value, x), mode=mode, paddings_contiguous=False)


@converts("Pad", since=11)
def pad(
    x: Holder,
    pads: Holder,
    value: Holder | None = None,
    axes: Holder | None = None,
    *,
    mode: str = "constant",
) -> Holder:
    expect_one_of("mode", mode, ("constant", "reflect", "edge", "wrap"))
    mode = "circular" if mode == "wrap" else mode
    if axes is None:
        return ops.PadV3(x, pads, value, mode=mode, paddings_contiguous=False)
    return ops.PadAxes(x, pads, value, axes, mode=mode)


@converts("DepthToSpace")
def depth_to_space(x: Holder, *, blocksize: int, mode: str = "DCR") -> Holder:
    return ops.DepthToSpace(x, block_size=blocksize, mode=mode, data_format="NCHW")


@converts("SpaceToDepth")
def space_to_depth(x: Holder, *, blocksize: int, mode: str = "DCR") -> Holder:
    if mode == "DCR":
        return ops.SpaceToDepth(x, block_size=blocksize, data_format="NCHW")
    return ops.SpaceToDepthV2(x, block_size=blocksize, mode=mode, data_format="NCHW")


@converts("Upsample", since=7)
def upsample_by_attribute(x: Holder, *, scales: Sequence[float], mode: str = "nearest") -> Holder:
    return upsample(x, x.get_owner_builder().create_const(np.array(scales, np.float32)), mode=mode)


@converts("Upsample", since=9)
@converts("Resize", since=10)
def upsample(x: Holder, scales: Holder, *, mode: str = "nearest") -> Holder:
    return resize(
        x,
        None,
        scales,
        mode="linear" if mode == "bilinear" else mode,
        coordinate_transformation_mode="asymmetric",
        nearest_mode="ceil_if_shrinking",
    )


@converts("Resize", since=11)
def resize(
    x: Holder,
    roi: Holder | None = None,
    scales: Holder | None = None,
    sizes: Holder | None = None,
    *,
    antialias: int = 0,
    axes: Ints = (),
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Holder:
    mapping, policy = coordinate_transformation_mode, keep_aspect_ratio_policy
    method: dict[str, Any] = {
        "coordinate_transformation_mode": mapping,
        "nearest_mode": nearest_mode,
    }
    is_ge = not antialias and not axes and policy == "stretch"
    is_plain = is_ge and mode == "nearest" and mapping != "tf_crop_and_resize"
    if is_plain and (size := _nearest_size(x, scales, sizes)) is not None:
        flags: dict[str, Any] = nearest_flags(mapping)
        y = with_extras(ops.ResizeNearestNeighborV2(x, size, **flags), "onnx.Resize", **method)
        return in_layouts(y, "NCHW", x="NCHW")
    method |= {
        "mode": mode,
        "cubic_coeff_a": cubic_coeff_a,
        "extrapolation_value": extrapolation_value,
    }
    if is_ge:
        return ops.Resize(x, roi, scales, sizes, exclude_outside=exclude_outside, **method)
    return ops.ResizeAxes(
        *(x, roi, scales, sizes),
        antialias=bool(antialias),
        axes=axes,
        exclude_outside=bool(exclude_outside),
        keep_aspect_ratio_policy=policy,
        **method,
    )


def _nearest_size(x: Holder, scales: Holder | None, sizes: Holder | None) -> Holder | None:
    """The input `size` of ResizeNearestNeighborV2, if that alone decides which pixels are read.

    A scale that is not whole does not: it differs from the ratio of the two sizes.
    """
    factors = np.empty(0) if scales is None else known_value(scales)
    if factors is None or known_rank(x) not in (None, 4):
        return None
    if sizes is not None:
        given = known_value(sizes)
        return sizes if not factors.size and (given is None or given.size == 4) else None
    is_whole = ((factors >= 1) & (factors < 2**31) & (factors == np.floor(factors))).all()
    if factors.shape != (4,) or factors[:2].tolist() != [1, 1] or not is_whole:
        return None
    own = prepared("StridedSliceV2", prepared("Shape", x, dtype=np.int64), [2], [LARGEST_RANK])
    return prepared("Mul", own, factors[2:].astype(np.int64))


@converts("GridSample", "com.microsoft.GridSample")
def grid_sample(
    x: Holder,
    grid: Holder,
    *,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Holder:
    """Before opset 20 the modes were called bilinear and bicubic."""
    mode, aligns = mode.removeprefix("bi"), bool(align_corners)
    return ops.GridSampler(x, grid, mode=mode, padding_mode=padding_mode, align_corners=aligns)


@converts("RoiAlign")
def roi_align(
    x: Holder,
    rois: Holder,
    batch_indices: Holder,
    *,
    coordinate_transformation_mode: str = "half_pixel",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
    site: Site,
) -> Holder:
    mapping = coordinate_transformation_mode
    expect_one_of("coordinate_transformation_mode", mapping, ("half_pixel", "output_half_pixel"))
    return ops.RegionAlign(
        x,
        rois,
        batch_indices,
        output_size=(output_height, output_width),
        mode=mode,
        sampling_ratio=sampling_ratio,
        spatial_scale=spatial_scale,
        half_pixel=site.opset >= 16 and mapping == "half_pixel",
    )


@converts("MaxRoiPool")
def max_roi_pool(
    x: Holder, rois: Holder, *, pooled_shape: Ints, spatial_scale: float = 1.0
) -> Holder:
    return ops.RegionMaxPool(x, rois, output_size=pooled_shape, spatial_scale=spatial_scale)

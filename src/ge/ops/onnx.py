"""ONNX's variants of GE's operators, where GE's parser gives a type that means slightly less."""

from functools import partial
from typing import Any

from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.tensor import Tensor
from ge.graph import DataType
from ge.ops.arrays import slicing, sorting, views
from ge.ops.core.definition import Extra, Ints
from ge.ops.core.dialects import variant
from ge.ops.cv import image_resizing, resampling
from ge.ops.maths import casts
from ge.ops.nn import channels, convolution, normalisation, transposed_convolution
from ge.ops.nn.windows import expect_kernel

as_onnx = partial(variant, "onnx")


def _checking_kernel(ours: Any, position: int) -> None:
    """`position` is that of the filter among the inputs."""

    @as_onnx(ours, "Conv")
    def lower(*inputs: Tensor, kernel_shape: Extra[Ints] = (), **attributes: Any) -> Tensor:
        y: Tensor = ours(*inputs, **attributes)
        if inputs[position].format.startswith("NC"):
            expect_kernel(kernel_shape, inputs[position].shape[2:])
        return y


_checking_kernel(convolution.Conv2D, 1)
_checking_kernel(convolution.Conv3D, 1)
_checking_kernel(transposed_convolution.Conv2DTranspose, 2)
_checking_kernel(transposed_convolution.Conv3DTranspose, 2)


@as_onnx(views.Reshape)
def reshape(x: Tensor, shape: Tensor, *, allowzero: Extra[int] = 0, **attributes: Any) -> Tensor:
    if allowzero or attributes != {"axis": 0, "num_axes": -1}:
        return views.Reshape(x, shape, **attributes)
    return views.ReshapeCopyingZeros(x, shape)


@as_onnx(slicing.StridedSliceV2, "Slice")
def slice_backwards(
    x: Tensor, begin: Tensor, end: Tensor, axes: Tensor | None, strides: Tensor | None, **masks: int
) -> Tensor:
    if strides is None or any(masks.values()):
        return slicing.StridedSliceV2(x, begin, end, axes, strides, **masks)
    return slicing.ClampedSlice(x, begin, end, axes, strides)


@as_onnx(slicing.SplitD, "Split")
def split_unevenly(x: Tensor, *, split_dim: int, num_split: int) -> list[Tensor]:
    return slicing.Chunk(x, axis=split_dim, count=num_split)


def _from_first(x: Tensor, axes: Ints) -> Ints:
    """Before opset 13, a softmax covers its axis and all later ones."""
    return range(x.axis(axes[0]), x.rank) if axes else axes


@as_onnx(normalisation.SoftmaxV2, "Softmax")
def softmax(x: Tensor, *, axes: Ints, half_to_float: bool) -> Tensor:
    return normalisation.SoftmaxV2(x, axes=_from_first(x, axes), half_to_float=half_to_float)


@as_onnx(normalisation.LogSoftmaxV2, "Softmax")
def log_softmax(x: Tensor, *, axes: Ints) -> Tensor:
    return normalisation.LogSoftmaxV2(x, axes=_from_first(x, axes))


@as_onnx(channels.PRelu)
def parametric_relu(x: Tensor, slope: Tensor) -> Tensor:
    """The slope broadcasts against the last axes, where GE's looks for the channels."""
    return where(x < 0, x * slope, x)


@as_onnx(sorting.TopK)
def top_k(x: Tensor, k: Tensor, **attributes: Any) -> tuple[Tensor, Tensor]:
    return sorting.TopKV2(x, k, indices_dtype=DataType.DT_INT64, **attributes)


@as_onnx(casts.CastLike)
def cast_like(
    x: Tensor, target: Tensor, *, saturate: Extra[bool] = True, round_mode: Extra[str] = "up"
) -> Tensor:
    return casts.CastWithRounding(x, target, saturate=saturate, round_mode=round_mode)


def nearest_flags(mapping: str) -> dict[str, bool]:
    """The attributes of ResizeNearestNeighborV2 for a `coordinate_transformation_mode`."""
    return {"align_corners": mapping == "align_corners", "half_pixel_centers": "half" in mapping}


@as_onnx(image_resizing.ResizeNearestNeighborV2, "Resize")
def resize_nearest(
    x: Tensor,
    size: Tensor,
    *,
    coordinate_transformation_mode: Extra[str] = "half_pixel",
    nearest_mode: Extra[str] = "round_prefer_floor",
    **attributes: Any,
) -> Tensor:
    """`size` has the height and the width, or else ONNX's `sizes`: an entry for every axis."""
    flags = nearest_flags(coordinate_transformation_mode)
    if x.format != "NCHW" or any(attributes[name] != flag for name, flag in flags.items()):
        return image_resizing.ResizeNearestNeighborV2(x, size, **attributes)  # a pass changed it
    return resampling.ResizeAxes(
        *(x, None, None, size),
        axes=(2, 3) if (x.rank, size.size) == (4, 2) else (),
        coordinate_transformation_mode=coordinate_transformation_mode,
        nearest_mode=nearest_mode,
    )

"""Layouts such as "NCHW", and conversions between them. Window operators use channels last."""

from collections.abc import Collection

from ge._base.symbolic import Size
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, compute
from ge.error import ShapeError, UnsupportedError
from ge.ops.core.definition import Same, expect_one_of, operator

IMAGE_LAYOUTS = ("NCHW", "NHWC")
VOLUME_LAYOUTS = ("NCDHW", "NDHWC")
CHANNEL_LAYOUTS = (*IMAGE_LAYOUTS, *VOLUME_LAYOUTS, "NC", "NCL", "ND")
_PLAIN_LAYOUTS = (*IMAGE_LAYOUTS, *VOLUME_LAYOUTS, "HWCN", "CHWN", "DHWCN", "DHWNC", "NC", "CN")


def expect_rank(x: Tensor, rank: int, name: str = "x") -> None:
    if x.rank != rank:
        raise ShapeError(f"{name} has rank {x.rank} instead of {rank}")


def expect_shape(x: Tensor, name: str, *shape: Size) -> Tensor:
    if x.rank != len(shape):
        raise ShapeError(f"{name} must have rank {len(shape)}, not {x.rank}")
    for axis, (size, wanted) in enumerate(zip(x.shape, shape, strict=True)):
        require_equal(size, wanted, f"axis {axis} of {name} has size {{}} where {{}} is expected")
    return compute(shape, lambda *at: x[at])


def expect_channels(x: Tensor, spatial_axes: int = 0) -> None:
    if x.rank < 2 + spatial_axes:
        raise ShapeError(f"x has rank {x.rank} but needs at least {2 + spatial_axes}")


def labelled(x: Tensor, layout: str) -> Tensor:
    """`x` tagged with `layout` for later operators, or with ND if the ranks do not match."""
    return Tensor(x.source, format=layout if len(layout) == x.rank else "ND")


def layout_of(x: Tensor, known: Collection[str], default: str, name: str = "x") -> str:
    """The format that the graph gives `x`, or `default` if it gives none."""
    layout = default if x.format == "ND" else x.format
    expect_one_of(f"{name}'s format", layout, known)
    return layout


def channel_axis(x: Tensor, layout: str) -> int:
    """The channel axis: the last if `layout` ends with C, else 1. Format ND counts as NCHW."""
    expect_one_of("format", layout, CHANNEL_LAYOUTS)
    expect_channels(x)
    return x.rank - 1 if layout.endswith("C") else 1


def rearranged(x: Tensor, layout: str, wanted: str, name: str = "x") -> Tensor:
    expect_rank(x, len(layout), name)
    return labelled(x.transpose([layout.index(letter) for letter in wanted]), wanted)


def channels_last(x: Tensor, layout: str = "ND") -> Tensor:
    """`x` as [N, *spatial, C]."""
    return x.transpose([0, *range(2, x.rank), 1]) if channel_axis(x, layout) == 1 else x


def channels_back(x: Tensor, layout: str = "ND") -> Tensor:
    """The inverse of `channels_last`."""
    y = x.transpose([0, -1, *range(1, x.rank - 1)]) if channel_axis(x, layout) == 1 else x
    return labelled(y, layout)


def image(x: Tensor, data_format: str) -> Tensor:
    """`x` as NHWC."""
    expect_one_of("data_format", data_format, IMAGE_LAYOUTS)
    return rearranged(x, data_format, "NHWC")


@operator(outputs="dst")
def TransData(
    src: Same,
    *,
    src_format: str,
    dst_format: str,
    src_subformat: int = 0,
    dst_subformat: int = 0,
    groups: int = 1,
) -> Same:
    """Reorders named axes, as from NCHW to NHWC. Blocked formats such as NC1HWC0 are refused."""
    if src_subformat or dst_subformat or groups != 1:
        raise UnsupportedError("src_subformat, dst_subformat and groups are for blocked formats")
    expect_one_of("src_format", src_format, (*_PLAIN_LAYOUTS, "ND"))
    expect_one_of("dst_format", dst_format, (*_PLAIN_LAYOUTS, "ND"))
    if "ND" in (src_format, dst_format):
        return src
    if sorted(src_format) != sorted(dst_format):
        raise ShapeError(f"formats {src_format} and {dst_format} do not name the same axes")
    return rearranged(src, src_format, dst_format, "src")

"""ONNX's convolutions and pools.

They become the operators that GE's parser gives, so that GE's passes match. Where those cannot
express a node, ours can: they take most of ONNX's attributes under the same names.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ge.es import all as ops
from ge.frontends.nodes import in_layouts, prepared, reading_as, with_extras
from ge.frontends.onnx.converters import Holder, Ints, Site, converts, known_rank, known_value
from ge.graph import Format
from ge.ops.nn.windows import AUTO_PADS, OPEN_PAD


class _Window(NamedTuple):
    """ONNX's lists for `rank` spatial axes, in GE's form. One axis is the width of an image."""

    rank: int
    kernel_shape: Ints
    strides: Ints
    pads: Ints
    dilations: Ints
    auto_pad: str

    @property
    def is_ge(self) -> bool:
        """Our operator reports lists that do not fit."""
        lengths = {len(self.kernel_shape), len(self.strides), len(self.dilations)}
        fits = lengths <= {0, self.rank} and len(self.pads) in (0, 2 * self.rank)
        is_valid = self.auto_pad in AUTO_PADS and min(self.pads, default=0) >= 0
        return fits and is_valid and 1 <= self.rank <= 3

    @property
    def layout(self) -> str:
        return "NCDHW" if self.rank == 3 else "NCHW"

    def listed(self, values: Ints, default: int = 1) -> list[int]:
        return [*[default] * (len(self.layout) - len(values)), *values]

    def attributes(self, is_open: bool = False) -> dict[str, Any]:
        given = self.pads if self.auto_pad == "NOTSET" else ()
        sides = (self.listed(side, 0)[2:] for side in (given[: self.rank], given[self.rank :]))
        pads = [OPEN_PAD if is_open else pad for pair in zip(*sides, strict=True) for pad in pair]
        return {"strides": self.listed(self.strides), "pads": pads, "data_format": self.layout}

    def widened(self, x: Holder) -> Holder:
        return prepared("Unsqueeze", x, axes=[2]) if self.rank == 1 else x

    def restored(self, y: Holder, **inputs: str) -> Holder:
        in_layouts(y, self.layout, x=self.layout, **inputs)
        return ops.Squeeze(y, axis=[2]) if self.rank == 1 else y

    def convolved(self, y: Holder, w: Holder) -> Holder:
        """The filter's sizes are checked against `kernel_shape` now, or else when compiling."""
        weights = known_value(w)
        if self.kernel_shape and (weights is None or weights.shape[2:] != (*self.kernel_shape,)):
            with_extras(y, "onnx.Conv", kernel_shape=self.listed(self.kernel_shape)[2:])
        return self.restored(with_extras(y, auto_pad=self.auto_pad), filter=self.layout)


def _filter_window(x: Holder, w: Holder, auto_pad: str, *lists: Ints) -> _Window:
    kernel_shape, strides, pads, dilations = lists
    rank = len(kernel_shape or strides or dilations) or len(pads) // 2
    rank = rank or (known_rank(w) or known_rank(x) or 0) - 2
    return _Window(rank, kernel_shape, strides, pads, dilations, auto_pad)


@converts("Conv")
def conv(
    x: Holder,
    w: Holder,
    b: Holder | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    window = _filter_window(x, w, auto_pad, kernel_shape, strides, pads, dilations)
    if not window.is_ge:
        lists = sliding(kernel_shape, strides, pads, dilations)
        return ops.Convolution(x, w, b, groups=group, auto_pad=auto_pad, **lists)
    y = (ops.Conv3D if window.rank == 3 else ops.Conv2D)(
        window.widened(x),
        window.widened(w),
        b,
        dilations=window.listed(dilations),
        groups=group,
        **window.attributes(is_open=auto_pad.startswith("SAME")),
    )
    return window.convolved(y, w)


def sliding(kernel_shape: Ints, strides: Ints, pads: Ints, dilations: Ints) -> dict[str, Any]:
    return {"kernel_shape": kernel_shape, "strides": strides, "pads": pads, "dilations": dilations}


@converts("ConvTranspose")
def conv_transpose(
    x: Holder,
    w: Holder,
    b: Holder | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    window = _filter_window(x, w, auto_pad, kernel_shape, strides, pads, dilations)
    sizes = output_shape[2:] if len(output_shape) == window.rank + 2 else output_shape
    if not window.is_ge or {len(output_padding), len(sizes)} - {0, window.rank}:
        return ops.TransposedConvolution(
            x,
            w,
            b,
            groups=group,
            auto_pad=auto_pad,
            output_padding=output_padding,
            output_shape=output_shape,
            **sliding(kernel_shape, strides, pads, dilations),
        )
    y = (ops.Conv3DTranspose if window.rank == 3 else ops.Conv2DTranspose)(
        window.listed((), 0),
        window.widened(x),
        window.widened(w),
        b,
        dilations=window.listed(dilations),
        groups=group,
        output_padding=window.listed(output_padding, 0),
        **window.attributes(is_open=bool(sizes) or auto_pad.startswith("SAME")),
    )
    return window.convolved(
        with_extras(y, output_shape=window.listed(sizes)[2:]) if sizes else y, w
    )


@converts("DeformConv")
def deform_conv(
    x: Holder,
    w: Holder,
    offset: Holder,
    b: Holder | None = None,
    mask: Holder | None = None,
    *,
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    offset_group: int = 1,
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    window = sliding(kernel_shape, strides, pads, dilations)
    return ops.DeformableConvolution(
        x, w, offset, b, mask, groups=group, offset_groups=offset_group, **window
    )


@converts("Col2Im")
def col2im(
    x: Holder,
    image_shape: Holder,
    block_shape: Holder,
    *,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    return ops.ColumnsToImage(
        x, image_shape, block_shape, strides=strides, pads=pads, dilations=dilations
    )


def _pool_window(auto_pad: str, kernel_shape: Ints, strides: Ints, pads: Ints) -> _Window:
    """GE's pools have no SAME_LOWER, but with strides of 1 its pads do not depend on the sizes."""
    if auto_pad == "SAME_LOWER" and set(strides) <= {1}:
        pads = [*(size // 2 for size in kernel_shape), *((size - 1) // 2 for size in kernel_shape)]
        auto_pad = "NOTSET"
    return _Window(len(kernel_shape), kernel_shape, strides, pads, (), auto_pad)


def _padding(window: _Window, ceil_mode: int) -> str:
    """ONNX's VALID heeds `ceil_mode`, and GE's does not."""
    modes = {"SAME_UPPER": "SAME", "VALID": "CALCULATED" if ceil_mode else "VALID"}
    return modes.get(window.auto_pad, "CALCULATED")


def _is_plain_pool(window: _Window, dilations: Ints) -> bool:
    is_dense = list(dilations) in ([], [1] * window.rank)
    return window.is_ge and is_dense and window.auto_pad != "SAME_LOWER"


@converts("MaxPool")
def max_pool(
    x: Holder,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = (),
    pads: Ints = (),
    storage_order: int = 0,
    strides: Ints = (),
    site: Site,
) -> Sequence[Holder]:
    window = _pool_window(auto_pad, kernel_shape, strides, pads)
    if site.output_count > 1 or not _is_plain_pool(window, dilations):
        lists = sliding(kernel_shape, strides, pads, dilations)
        lists["column_major"] = bool(storage_order)
        return ops.MaxPooling(x, auto_pad=auto_pad, ceil_mode=bool(ceil_mode), **lists)
    x, padding = window.widened(x), _padding(window, ceil_mode)
    lists = window.attributes() | {"ksize": window.listed(kernel_shape)}
    if window.rank == 3:
        return [window.restored(ops.MaxPool3D(x, padding=padding, ceil_mode=ceil_mode, **lists))]
    y = ops.MaxPoolV3(x, padding_mode=padding, ceil_mode=bool(ceil_mode), **lists)
    return [window.restored(y)]


@converts("AveragePool")
def average_pool(
    x: Holder,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    window = _pool_window(auto_pad, kernel_shape, strides, pads)
    ceils, counts = bool(ceil_mode), bool(count_include_pad)
    if not _is_plain_pool(window, dilations):
        lists = sliding(kernel_shape, strides, pads, dilations)
        return ops.AveragePooling(
            x, auto_pad=auto_pad, ceil_mode=ceils, count_include_pad=counts, **lists
        )
    x, padding = window.widened(x), _padding(window, ceil_mode)
    lists = window.attributes(is_open=window.rank == 3 and padding == "SAME")
    lists |= {"ksize": window.listed(kernel_shape), "ceil_mode": ceils}
    if window.rank == 3:
        y = with_extras(ops.AvgPool3D(x, count_include_pad=counts, **lists), padding=padding)
    else:
        y = ops.AvgPoolV2(x, padding_mode=padding, exclusive=not counts, **lists)
    return window.restored(y)


@converts("LpPool")
def lp_pool(
    x: Holder,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = (),
    p: float = 2,
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    window = sliding(kernel_shape, strides, pads, dilations)
    return ops.LpPooling(x, auto_pad=auto_pad, ceil_mode=bool(ceil_mode), p=p, **window)


@converts("GlobalAveragePool")
def global_average_pool(x: Holder) -> Holder:
    return reading_as(Format.FORMAT_NCHW, ops.GlobalAveragePool(x))


@converts("GlobalMaxPool")
def global_max_pool(x: Holder) -> Holder:
    return ops.MaxPooling(x).y


@converts("GlobalLpPool")
def global_lp_pool(x: Holder, *, p: float = 2) -> Holder:
    return ops.LpPooling(x, p=p)

"""Convolutions and pools, and the gradients of pools."""

from __future__ import annotations

from typing import Any, NamedTuple

from ge._base.types import FLOATS, working_type
from ge.error import UnsupportedError
from ge.es import all as ops
from ge.frontends.torch.converters import Site, converts
from ge.frontends.torch.holders import (
    Holder,
    Ints,
    Size,
    Sizes,
    broadcast,
    cast,
    dtype_of,
    iota,
    move,
    product,
    quotient,
    rank,
    reshape,
    sizes_of,
    static,
    unsqueeze,
    vector,
)


def _each(values: Sizes, count: int) -> list[int]:
    """One value may stand for all axes."""
    return static(values) * (count if len(values) == 1 else 1)


@converts("convolution")
def convolution(
    site: Site,
    x: Holder,
    weight: Holder,
    bias: Holder | None,
    strides: Sizes,
    pads: Sizes,
    dilations: Sizes,
    is_transposed: bool,
    extras: Sizes,
    groups: Size,
) -> Holder:
    count = rank(x) - 2
    attributes = {
        "strides": _each(strides, count),
        "pads": _each(pads, count) * 2,
        "dilations": _each(dilations, count),
        "groups": static([groups])[0],
    }
    op_type = "TransposedConvolution" if is_transposed else "Convolution"
    attributes |= {"output_padding": _each(extras, count)} if is_transposed else {}
    result: Holder = site.builder.apply(op_type, [x, weight, bias], attributes)[0]
    return result


@converts("col2im")
def columns_to_image(
    site: Site, x: Holder, sizes: Sizes, kernel: Ints, dilations: Ints, pads: Ints, strides: Ints
) -> Holder:
    batched = unsqueeze(x, 0) if rank(x) == 2 else x
    y = ops.ColumnsToImage(
        batched, vector(sizes), kernel, strides=strides, pads=[*pads, *pads], dilations=dilations
    )
    return y[0] if rank(x) == 2 else y


class _Windows(NamedTuple):
    """How a pool slides over the last axes of a tensor."""

    kernel: list[int]
    strides: list[int]
    pads: list[int]
    dilations: list[int]
    ceil_mode: bool

    @classmethod
    def of(
        cls, site: Site, kernel: Sizes, strides: Sizes, pads: Sizes, dilations: Sizes, ceil: bool
    ) -> _Windows:
        count = _spatial_rank(site)
        kernel, strides, pads, dilations = (
            _each(each, count) for each in (kernel, strides or kernel, pads, dilations)
        )
        return cls(kernel, strides, pads, dilations, ceil)

    def pool(self, op_type: str, x: Holder, **more: bool) -> list[Holder]:
        attributes = {
            "kernel_shape": self.kernel,
            "strides": self.strides,
            "pads": self.pads * 2,
            "dilations": self.dilations,
            "ceil_mode": self.ceil_mode,
        }
        is_batched = rank(x) == len(self.kernel) + 2
        batched = x if is_batched else unsqueeze(x, 0)
        results = x.get_owner_builder().apply(op_type, [batched], attributes | more)
        return results if is_batched else [each[0] for each in results]

    def counts(self, site: Site, x: Holder, pooled: Holder, with_pads: bool) -> Holder:
        """How many elements each window averages."""
        total, count = site.builder.create_scalar_int64(1), len(self.kernel)
        for axis in range(-count, 0):
            size, pad = sizes_of(x)[axis], self.pads[axis]
            start = iota(site.builder, sizes_of(pooled)[axis], -1 - axis) * self.strides[axis] - pad
            end = ops.Minimum(start + self.kernel[axis], size + pad * with_pads)
            total = total * (end - (start if with_pads else ops.Relu(start)))
        return cast(total, working_type(site.dtype))

    def positions(self, x: Holder, pooled: Holder) -> Holder:
        """Where in its plane of `x` each tap of each window lies, as [*taps, *windows]."""
        builder, count = x.get_owner_builder(), len(self.kernel)
        position = builder.create_scalar_int64(0)
        for axis in range(-count, 0):
            tap = iota(builder, self.kernel[axis], count - 1 - axis) * self.dilations[axis]
            window = iota(builder, sizes_of(pooled)[axis], -1 - axis) * self.strides[axis]
            position = position * sizes_of(x)[axis] + (tap + window - self.pads[axis])
        return position

    def add_back(self, taps: Holder, x: Holder) -> Holder:
        """The sums, in the shape of `x`, of what lies at [..., *taps, *windows]."""
        count = len(self.kernel)
        outer, sizes, windows = sizes_of(x)[:-count], sizes_of(x)[-count:], sizes_of(taps)[-count:]
        taps = broadcast(taps, [*outer, *self.kernel, *windows])
        columns = reshape(taps, [1, product([*outer, *self.kernel]), product(windows)])
        # An image that the windows cover exactly, of which `x` is a part.
        covered = [
            (windows[n] - 1) * self.strides[n] + (self.kernel[n] - 1) * self.dilations[n] + 1
            for n in range(count)
        ]
        image = ops.ColumnsToImage(
            columns, vector(covered), self.kernel, strides=self.strides, dilations=self.dilations
        )
        ends = [sizes[n] + self.pads[n] - covered[n] for n in range(count)]
        amounts = vector([*(-pad for pad in self.pads), *ends])
        return reshape(ops.PadAxes(image, amounts, None, [*range(-count, 0)]), sizes_of(x))


def _spatial_rank(site: Site) -> int:
    return 3 if "3d" in site.name else 2


@converts("max_pool2d_with_indices", "max_pool3d_with_indices")
def max_pool(site: Site, x: Holder, *sliding: Any) -> list[Holder]:
    windows = _Windows.of(site, *sliding)
    y, indices = windows.pool("MaxPooling", x, last_nan=True)
    return [y, ops.FloorMod(indices, product(sizes_of(x)[-len(windows.kernel) :]))]


@converts("max_pool2d_with_indices_backward", "max_pool3d_with_indices_backward")
def max_pool_gradient(site: Site, gradient: Holder, x: Holder, *rest: Any) -> Holder:
    windows, indices = _Windows.of(site, *rest[:-1]), rest[-1]
    count = len(windows.kernel)
    tap_axes = range(-2 * count, -count)
    is_taken = ops.Equal(unsqueeze(indices, *tap_axes), windows.positions(x, gradient))
    return windows.add_back(ops.SelectV2(is_taken, unsqueeze(gradient, *tap_axes), 0), x)


@converts("avg_pool2d", "avg_pool3d")
def average_pool(
    site: Site,
    x: Holder,
    kernel: Sizes,
    strides: Sizes,
    pads: Sizes,
    ceil_mode: bool,
    with_pads: bool,
    divisor: int | None,
) -> Holder:
    windows = _Windows.of(site, kernel, strides, pads, [1], ceil_mode)
    if dtype_of(x) not in FLOATS:
        raise UnsupportedError("it averages integers")
    (y,) = windows.pool("AveragePooling", x, count_include_pad=with_pads)
    return y * windows.counts(site, x, y, with_pads) / divisor if divisor else y


@converts("avg_pool2d_backward", "avg_pool3d_backward")
def average_pool_gradient(
    site: Site,
    gradient: Holder,
    x: Holder,
    kernel: Sizes,
    strides: Sizes,
    pads: Sizes,
    ceil_mode: bool,
    with_pads: bool,
    divisor: int | None,
) -> Holder:
    windows, count = _Windows.of(site, kernel, strides, pads, [1], ceil_mode), _spatial_rank(site)
    shares = gradient / (divisor or windows.counts(site, x, gradient, with_pads))
    return windows.add_back(unsqueeze(shares, *range(-2 * count, -count)), x)


@converts("_adaptive_avg_pool2d", "_adaptive_avg_pool3d")
def adaptive_pool(site: Site, x: Holder, counts: Sizes) -> Holder:
    def over_planes(x: Holder, rows: int, columns: int) -> Holder:
        *outer, height, width = sizes_of(x)
        planes = reshape(x, [outer[0], product(outer[1:]), height, width])
        y = ops.AdaptiveAvgPool2d(planes, output_size=[rows, columns])
        return reshape(y, [*outer, rows, columns])

    *depth, rows, columns = _each(counts, _spatial_rank(site))
    y = over_planes(x, rows, columns)
    return move(over_planes(move(y, -3, -1), columns, *depth), -1, -3) if depth else y


@converts("adaptive_max_pool2d", "adaptive_max_pool3d")
def adaptive_max_pool(site: Site, x: Holder, counts: Sizes) -> list[Holder]:
    """A window that is shorter than the longest repeats its last element."""
    counts, spatial = _each(counts, _spatial_rank(site)), _spatial_rank(site)
    outer, sizes = sizes_of(x)[:-spatial], sizes_of(x)[-spatial:]
    position, lengths = site.builder.create_scalar_int64(0), []
    for axis, size, count in zip(range(-spatial, 0), sizes, counts, strict=True):
        lengths.append(quotient(size + 2 * count - 2, count))
        window = iota(site.builder, count, spatial - 1 - axis)
        tapped = ops.FloorDiv(window * size, count) + iota(site.builder, lengths[-1], -1 - axis)
        position = position * size + ops.Minimum(
            tapped, ops.FloorDiv((window + 1) * size - 1, count)
        )
    position = reshape(position, [*counts, product(lengths)])
    taps = ops.GatherV2(reshape(x, [*outer, product(sizes)]), position, -1)
    best, y = ops.ArgExtreme(taps, axis=-1, keep_dims=True)
    last, _ = ops.ArgExtreme(taps, axis=-1, last=True, keep_dims=True)
    best = ops.SelectV2(ops.NotEqual(y, y), last, best)  # the first maximum, but the last NaN
    indices = ops.GatherElements(broadcast(position, sizes_of(taps)), best, dim=-1)
    return [ops.Squeeze(each, axis=[-1]) for each in (y, indices)]


@converts("_adaptive_avg_pool2d_backward", "_adaptive_avg_pool3d_backward")
def adaptive_pool_gradient(site: Site, gradient: Holder, x: Holder) -> Holder:
    """One axis at a time, each element sums its shares of the windows that hold it."""
    for axis in range(-_spatial_rank(site), 0):
        size, count = sizes_of(x)[axis], sizes_of(gradient)[axis]
        window, position = iota(site.builder, count), iota(site.builder, size, 1)
        start = ops.FloorDiv(window * size, count)
        end = ops.FloorDiv((window + 1) * size + count - 1, count)
        shares = move(gradient, axis, -1) / cast(end - start, working_type(site.dtype))
        is_inside = ops.LogicalAnd(start <= position, position < end)
        terms = ops.SelectV2(is_inside, unsqueeze(shares, -2), 0)
        gradient = move(ops.ReduceSum(terms, [-1]), -1, axis)
    return gradient

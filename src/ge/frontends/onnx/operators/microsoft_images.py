"""onnxruntime's convolutions, pools and group normalisations, many with their channels last."""

from __future__ import annotations

from collections.abc import Sequence

from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.frontends.onnx.operators.microsoft_layers import activated
from ge.frontends.onnx.operators.windows import conv, max_pool, sliding
from ge.ops.core.definition import expect_one_of


def channels_first(x: Holder, channels_last: int = 1) -> Holder:
    """`x` in ONNX's layout. Nothing moves: the compiler chooses the order in memory."""
    return ops.MoveAxis(x, source=-1, destination=1) if channels_last else x


def channels_back(x: Holder, channels_last: int = 1) -> Holder:
    return ops.MoveAxis(x, source=1, destination=-1) if channels_last else x


@converts("com.microsoft.FusedConv")
def fused_conv(
    x: Holder,
    w: Holder,
    b: Holder | None = None,
    z: Holder | None = None,
    *,
    activation: str = "",
    activation_params: Sequence[float] = (),
    auto_pad: str = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    window = sliding(kernel_shape, strides, pads, dilations)
    y = conv(x, w, b, auto_pad=auto_pad, group=group, **window)
    return activated(y if z is None else y + z, activation, activation_params)


@converts("com.microsoft.NhwcConv")
def nhwc_conv(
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
    """The optimiser moves the filter's channels last too, though the schema does not say so."""
    window = sliding(kernel_shape, strides, pads, dilations)
    y = conv(channels_first(x), channels_first(w), b, auto_pad=auto_pad, group=group, **window)
    return channels_back(y)


@converts("com.microsoft.NhwcMaxPool")
def nhwc_max_pool(
    x: Holder,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
    site: Site,
) -> Holder:
    window = sliding(kernel_shape, strides, pads, dilations)
    y, *_ = max_pool(channels_first(x), auto_pad=auto_pad, ceil_mode=ceil_mode, site=site, **window)
    return channels_back(y)


@converts("com.microsoft.GroupNorm")
def group_norm(
    x: Holder,
    gamma: Holder,
    beta: Holder,
    *,
    activation: int,
    groups: int,
    channels_last: int = 1,
    epsilon: float = 1e-5,
) -> Holder:
    expect_one_of("activation", activation, (0, 1))
    y = ops.GroupNorm(channels_first(x, channels_last), gamma, beta, num_groups=groups, eps=epsilon)
    return channels_back(ops.Swish(y.y) if activation else y.y, channels_last)


@converts("com.microsoft.SkipGroupNorm")
def skip_group_norm(
    x: Holder,
    gamma: Holder,
    beta: Holder,
    skip: Holder,
    bias: Holder | None = None,
    *,
    activation: int,
    groups: int,
    channels_last: int = 1,
    epsilon: float = 1e-5,
) -> list[Holder]:
    """`skip` may be (batch, channel). The schema gives it no other layout than channels last."""
    expect_one_of("channels_last", channels_last, (1,))
    total = channels_back(channels_first(x) + ops.AlignFromAxis(channels_first(skip), x, axis=0))
    total = total if bias is None else total + bias
    y = group_norm(total, gamma, beta, activation=activation, groups=groups, epsilon=epsilon)
    return [y, total]

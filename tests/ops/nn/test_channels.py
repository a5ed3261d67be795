"""Normalisation by channel, against NumPy."""

import numpy as np
import pytest
from support import check, graph_of, random

import ge
from ge.error import GeError
from ge.es import all as ops
from ge.graph import Format

SCALE, OFFSET, MEAN = (random(6, seed=seed) for seed in range(3))
VARIANCE = abs(random(6, seed=3))
NHWC = [[random(*shape, 6)] for shape in [(2, 3, 17), (1, 1, 1), (0, 2, 35)]]
NCHW = [[x.transpose(0, 3, 1, 2).copy()] for (x,) in NHWC]


def normalised(x, mean, variance, epsilon):
    return (x - mean) / np.sqrt(variance + epsilon) * SCALE + OFFSET


def channels_first(reference):
    return lambda x: reference(x.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)


def test_batch_norm_in_inference():
    def graph(x):
        return ops.BatchNorm(
            x, SCALE, OFFSET, MEAN, VARIANCE, data_format="NCHW", is_training=False
        ).y

    check(graph, channels_first(lambda x: normalised(x, MEAN, VARIANCE, 1e-4)), *NCHW)


@pytest.mark.parametrize("share", [1.0, 0.25])
def test_batch_norm_in_training(share):
    def graph(x):
        outputs = ops.BatchNorm(x, SCALE, OFFSET, MEAN, VARIANCE, exponential_avg_factor=share)
        return tuple(outputs)[:5]

    def reference(x):
        mean, variance, count = x.mean((0, 1, 2)), x.var((0, 1, 2)), x.size // 6
        pairs = [(MEAN, mean), (VARIANCE, variance * count / max(count - 1, 1))]
        running = [old * (1 - share) + new * share for old, new in pairs]
        return normalised(x, mean, variance, 1e-4), *running, mean, variance

    check(graph, reference, *NHWC[:2])


def test_half_precision_has_float32_statistics():
    def reference(x):
        mean, variance = (f(x, (0, 1, 2), np.float64).astype("f4") for f in (np.mean, np.var))
        return normalised(x, mean, variance, 1e-4).astype(np.float16), variance

    def graph(x):
        outputs = ops.BatchNorm(x, SCALE, OFFSET)
        return outputs.y, outputs.reserve_space_2

    check(graph, reference, [random(2, 3, 4, 6, dtype=np.float16) * 999], tolerance=2e-3)


def test_bn_inference():
    check(
        lambda x: ops.BNInference(x, MEAN * 4, VARIANCE * 4, [4.0], SCALE, OFFSET),
        channels_first(lambda x: normalised(x, MEAN, VARIANCE, 1e-5)),
        *NCHW,
    )
    check(
        lambda x: ops.BNInference(x.set_format(Format.FORMAT_NHWC), MEAN, VARIANCE, 1.0),
        lambda x: (x - MEAN) / np.sqrt(VARIANCE + 1e-5),
        NHWC[0],
    )


def test_instance_norm():
    def reference(x):
        mean, variance = x.mean((1, 2), keepdims=True), x.var((1, 2), keepdims=True)
        return normalised(x, mean, variance, 1e-6), mean, variance

    check(lambda x: tuple(ops.InstanceNorm(x, SCALE, OFFSET, data_format="NHWC")), reference, *NHWC)


def test_instance_norm_is_not_misled_by_its_default_format():
    x = random(2, 6, 5, 6)
    mean, variance = x.mean((2, 3), keepdims=True), x.var((2, 3), keepdims=True)
    want = (x - mean) / np.sqrt(variance + 1e-6) * SCALE[:, None, None] + OFFSET[:, None, None]
    check(lambda x: ops.InstanceNorm(x, SCALE, OFFSET).y, lambda _: want, [x])


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_group_norm_has_its_channels_first_whatever_its_format_says(layout):
    def reference(x):
        x = np.einsum("NCHW->NHWC", x)
        groups = x.reshape(*x.shape[:3], 2, 3)
        statistics = groups.mean((1, 2, 4)), groups.var((1, 2, 4))
        y = normalised(x, *(each.repeat(3, 1)[:, None, None] for each in statistics), 1e-4)
        return np.einsum("NHWC->NCHW", y), *statistics

    check(
        lambda x: tuple(ops.GroupNorm(x, SCALE, OFFSET, num_groups=2, data_format=layout)),
        reference,
        *NCHW,
    )


def test_lrn():
    def reference(x):
        totals = [(x[..., max(c - 2, 0) : c + 3] ** 2).sum(-1) for c in range(6)]
        return x / (2 + 0.3 * np.stack(totals, -1)) ** 0.75

    def graph(x):
        return ops.LRN(x, depth_radius=2, bias=2.0, alpha=0.3, beta=0.75)

    check(graph, reference, *NHWC)
    check(lambda x: graph(x.set_format(Format.FORMAT_NCHW)), channels_first(reference), NCHW[0])


@pytest.mark.parametrize("slope", [SCALE, SCALE[:1]])
def test_prelu(slope):
    reference = channels_first(lambda x: np.where(x < 0, x * slope, x))
    check(lambda x: ops.PRelu(x, slope), reference, *NCHW)


def test_add_rms_norm():
    def reference(x):
        total = x + OFFSET
        reciprocal = 1 / np.sqrt((total**2).mean(-1, keepdims=True) + 1e-6)
        return total * reciprocal * SCALE, reciprocal, total

    check(lambda x: tuple(ops.AddRmsNorm(x, OFFSET, SCALE)), reference, *NHWC)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: ops.BatchNorm(x, SCALE, OFFSET, is_training=False).y, "mean and variance"),
        (lambda x: ops.BatchNorm(x, SCALE[:2], OFFSET).y, "scale has 2 elements for 6 channels"),
        (lambda x: ops.InstanceNorm(x, SCALE, OFFSET, data_format="HWCN").y, "'HWCN' is not"),
        (lambda x: ops.GroupNorm(x, SCALE, OFFSET, num_groups=2).y, "3 channels do not divide"),
        (lambda x: ops.LRN(x, norm_region="WITHIN_CHANNEL"), "norm_region"),
        (lambda x: ops.LRN(x, depth_radius=-1), "window has -1 channels"),
        (lambda x: ops.PRelu(x, SCALE), "sizes 6 and 3 do not broadcast"),
    ],
)
def test_errors(function, message):
    with pytest.raises(GeError, match=message):
        ge.compile(graph_of(function, *NHWC[0]))

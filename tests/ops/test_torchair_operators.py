"""The operators that torchair writes for PyTorch's, against those. Experts have their own file."""

import math

import ml_dtypes
import numpy as np
import pytest
import torch
from scipy import special
from support import assert_same, check, graph_of, random
from torch.nn import functional

import ge
from ge.error import DataTypeError, GraphError, InputError, ShapeError, UnsupportedError
from ge.es import GraphBuilder
from ge.es import all as es
from ge.graph import Format

X, Y, Z = (random(3, 6, seed=seed) for seed in range(3))
IMAGE, VOLUME = random(2, 4, 7, 6), random(2, 2, 5, 4, 6)
EDGES = np.float32([0, -0.0, 0.5, -0.5, 1, 90, -90, np.inf, -np.inf, np.nan])
NHWC = Format.FORMAT_NHWC


def against_torch(pairs, *calls, tolerance=1e-5):
    """Each pair is a function of holders and one of tensors. All make one graph."""

    def flat(results):
        return [x for y in results for x in (y if isinstance(y, tuple | list) else [y])]

    def reference(*arrays):
        results = (theirs(*map(torch.tensor, arrays)) for _, theirs in pairs)
        return [x.numpy() for x in flat(results)]

    check(lambda *x: flat(ours(*x) for ours, _ in pairs), reference, *calls, tolerance=tolerance)


def last(x):
    return es.TransposeD(x, perm=[0, 2, 3, 1]).set_format(NHWC)


def test_activations():
    pairs = [
        (es.LogSigmoid, functional.logsigmoid),
        (lambda x: es.CeluV2(x, alpha=0.7), lambda x: functional.celu(x, 0.7)),
        (
            lambda x: es.Shrink(x, bias=0.5),
            lambda x: functional.softshrink(x.nan_to_num(0, math.inf, -math.inf)),
        ),
        (lambda x: es.ThresholdedRelu(x, alpha=0.5), lambda x: torch.where(x > 0.5, x, 0)),
        (lambda x: es.ThresholdV2(x, 0.5, 7), lambda x: torch.where(x > 0.5, x, 7)),
        (lambda x: es.ThresholdV2(x, -0.5), lambda x: torch.where(x > -0.5, x, 0)),
        (lambda x: es.NanToNum(x, nan=1, posinf=2, neginf=3), lambda x: x.nan_to_num(1, 2, 3)),
        (lambda x: es.ClipByValueV2(x, 0, 6), lambda x: x.clamp(0, 6)),
        (es.Dropout, lambda x: x),
        (lambda x: es.Dropout(x, dropout_ratio=0.25, scale_train=False), lambda x: x * 0.75),
    ]
    against_torch(pairs, [np.concatenate([EDGES, X.ravel()])])


def test_gates_and_rotation():
    def gated(value, gate, approximate):
        return value * (gelu := functional.gelu(gate, approximate=approximate)), gelu

    pairs = [
        (lambda x, y: es.GLU(x), lambda x, y: functional.glu(x)),
        (lambda x, y: es.GeGluV2(x), lambda x, y: gated(*x.chunk(2, -1), "tanh")),
        (
            lambda x, y: es.GeGluV2(x, dim=1, approximate=0, activate_left=True),
            lambda x, y: gated(*x.chunk(2, 1)[::-1], "none"),
        ),
        (
            lambda x, y: es.RotaryMul(x, y, y * 2),
            lambda x, y: x * y + torch.cat([-x[:, 3:], x[:, :3]], 1) * y * 2,
        ),
        (lambda x, y: es.HardMax(x), lambda x, y: functional.one_hot(x.argmax(1), 6).float()),
    ]
    against_torch(pairs, [X, Y[0]], [Z[:1], Y[0]])


def test_arithmetic():
    half = np.float32([0.5])
    pairs = [
        (lambda x, y, z: es.Axpy(x, y, alpha=-1.5), lambda x, y, z: x.add(y, alpha=-1.5)),
        (lambda x, y, z: es.AxpyV2(x, y, half), lambda x, y, z: x.add(y, alpha=0.5)),
        (lambda x, y, z: es.Muls(x, value=3), lambda x, y, z: x * 3),
        (lambda x, y, z: es.Adds(x, value=0.25), lambda x, y, z: x + 0.25),
        (lambda *x: es.Addcmul(*x, half), lambda *x: torch.addcmul(*x, value=0.5)),
        (lambda *x: es.Addcdiv(*x, 0.5), lambda *x: torch.addcdiv(*x, value=0.5)),
        (es.Lerp, torch.lerp),
        (lambda x, y, z: es.TruncateDiv(x, y), lambda x, y, z: x.div(y, rounding_mode="trunc")),
    ]
    against_torch(pairs, [X, Y[0], Z])


def test_integer_arithmetic():
    pairs = [
        (lambda x, y: es.Muls(x, value=3), lambda x, y: x * 3),
        (lambda x, y: es.Muls(y, value=-1.5), lambda x, y: (y * -1.5).long()),
        (lambda x, y: es.Adds(x, value=1), lambda x, y: x + 1),
        (lambda x, y: es.Axpy(x, y, alpha=2), lambda x, y: x + 2 * y),
        (es.TruncateDiv, lambda x, y: x.div(y, rounding_mode="trunc")),
        (lambda x, y: es.Invert(x), lambda x, y: ~x),
        (es.LeftShift, torch.bitwise_left_shift),
        (es.RightShift, torch.bitwise_right_shift),
        (lambda x, y: es.CastLike(y > 2, x), lambda x, y: (y > 2).long()),
    ]
    against_torch(pairs, [np.int64([2**60 + 1, -7, 7, 0]), np.int64([1, 2, 3, 63])])


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 5e-7), ("f8", 2e-15)])
def test_the_inverse_of_erf(dtype, tolerance):
    nearly = 1 - np.geomspace(np.finfo(dtype).epsneg, 0.5, 200)
    x = np.concatenate([np.linspace(-1, 1, 999), nearly, np.geomspace(1e-35, 1, 99), [2, np.nan]])
    x = x.astype(dtype)
    wanted = special.erfinv(x.astype("f8"))
    np.testing.assert_allclose(ge.compile(graph_of(es.Erfinv, x))(x), wanted, tolerance)


def test_reductions():
    def with_index(found):
        return found.indices.int(), found.values

    def about_mean(x, **attributes):
        return es.ReduceStdWithMean(
            x, es.ReduceMeanD(x, axes=[1], keep_dims=True), dim=[1], **attributes
        )

    pairs = [
        (lambda x: es.ArgMinWithValue(x, dimension=1), lambda x: with_index(x.min(1))),
        (lambda x: es.ArgMaxD(x, dimension=-2), lambda x: x.argmax(-2)),
        (es.ReduceStdV2, torch.std_mean),
        (
            lambda x: es.ReduceStdV2(x, dim=[0], correction=0, keepdim=True),
            lambda x: torch.std_mean(x, 0, correction=0, keepdim=True),
        ),
        (lambda x: about_mean(x, correction=2), lambda x: x.std(1, correction=2)),
        (
            lambda x: about_mean(x, unbiased=False, invert=True),
            lambda x: (x.var(1, correction=0) + 0.001).rsqrt(),
        ),
        (
            lambda x: es.ReduceMeanWithCast(x, [1], dtype=np.float64),
            lambda x: x.mean(1, dtype=torch.float64),
        ),
        (lambda x: es.ReduceMeanWithCast(x, [0]), lambda x: x.mean(0)),
        (lambda x: es.ReduceMeanD(x, axes=[]), torch.mean),
        (lambda x: es.ReduceMaxD(x, axes=[1], keep_dims=True), lambda x: x.amax(1, True)),
        (lambda x: es.ReduceProdD(x, axes=[0]), lambda x: x.prod(0)),
        (es.LpNormV2, torch.linalg.vector_norm),
        *(
            (
                lambda x, p=p: es.LpNormV2(x, p=p, axes=[1]),
                lambda x, p=p: torch.linalg.vector_norm(x, p, 1),
            )
            for p in (0, 1, 2.5, math.inf, -math.inf)
        ),
    ]
    against_torch(pairs, [X], [random(2, 9)])


def test_views():
    x, rows, columns = random(2, 3, 4, 5), np.array([[1], [-1]]), np.int32([0, 2, 1])
    r, c = torch.tensor(rows), torch.tensor(columns)
    pairs = [
        (lambda x: es.FlattenV2(x, end_axis=2), lambda x: x.flatten(1, 2)),
        (lambda x: es.Permute(x, order=[2, 0]), lambda x: x.permute(2, 0, 1, 3)),
        (lambda x: es.AsStrided(x, [4, 3], [7, 2], 5), lambda x: x.as_strided([4, 3], [7, 2], 5)),
        (
            lambda x: es.SplitVD(x, size_splits=[1, -1], split_dim=2, num_split=2),
            lambda x: x.split([1, 3], 2),
        ),
        (
            lambda x: es.PadD(x, paddings=[[0, 0], [1, 0], [0, 0], [2, 3]]),
            lambda x: functional.pad(x, [2, 3, 0, 0, 1, 0]),
        ),
        (lambda x: es.TileD(x, multiples=[2, 1, 1, 3]), lambda x: x.repeat(2, 1, 1, 3)),
        (lambda x: es.GatherV2D(x, columns, axis=2), lambda x: x[:, :, c]),
        (lambda x: es.IndexByTensor(x, [rows, columns]), lambda x: x[r, c]),
        (
            lambda x: es.IndexByTensor(x, [rows, columns], indices_mask=[0, 1, 1]),
            lambda x: x[:, r, c],
        ),
        (
            lambda x: es.IndexByTensor(x, [rows, columns], indices_mask=[0, 1, 0, 1]),
            lambda x: x[:, r, :, c],
        ),
        (es.Trilu, torch.tril),
        (lambda x: es.Trilu(x, 1, upper=1), lambda x: x.triu(1)),
        (lambda x: es.Empty(es.Shape(x), init=True), lambda x: torch.zeros_like(x).int()),
    ]
    against_torch(pairs, [x])


def test_evenly_spaced_numbers():
    calls = ([np.array(-1, "f"), np.array(0.3, "f"), np.array(count)] for count in (7, 1, 0, 2))
    model = ge.compile(graph_of(es.LinSpace, ((), "f"), ((), "f"), ((), "i8")))
    for start, stop, count in calls:
        got = model(start, stop, count)
        assert_same(got, np.linspace(start, stop, count, dtype="f"))
        assert count < 2 or (got[0], got[-1]) == (start, stop)


def test_casts_of_bits():
    def reference(x, small):
        halves = np.stack([small << 4, small], -1).view("i1") >> 4
        wanted = [x.view("u1").reshape(3, 6, 4), x.view("i2"), x.view("i4"), x.view("f8")]
        return [*wanted, small.view("i4")[:, 0], halves.astype(ml_dtypes.int4)]

    def function(x, small):
        return [
            es.Bitcast(x, type=np.uint8),
            es.Bitcast(x, type=np.int16, keep_dim=True),
            es.Bitcast(x, type=np.int32),
            es.Bitcast(x, type=np.float64, keep_dim=True),
            es.Bitcast(small, type=np.int32),
            es.Bitcast(small, type=ml_dtypes.int4),
        ]

    check(function, reference, [X, X.view("u1")[:, :4].copy()], tolerance=0)


def test_searching():
    def search(x, y, **attributes):
        return es.SearchSorted(es.Sort(x).y1, y, **attributes)

    pairs = [
        (search, lambda x, y: torch.searchsorted(x.sort()[0], y)),
        (
            lambda x, y: search(x[0], y, right=True, dtype=np.int32),
            lambda x, y: torch.searchsorted(x[0].sort()[0], y, right=True, out_int32=True),
        ),
        (
            lambda x, y: es.SearchSorted(x, y, es.Sort(x).y2),
            lambda x, y: torch.searchsorted(x, y, sorter=x.argsort()),
        ),
    ]
    against_torch(
        pairs, *([random(3, n, dtype="i4"), random(3, 20, dtype="i4")] for n in (13, 1, 0))
    )


def test_updates():
    def cached(x, y):
        x[0, 1:3], x[1, 4:6] = y[0, :2], y[1, :2]
        return x

    def copied(x, y):
        x.as_strided([2, 3], [9, 2], 4).copy_(y.as_strided([2, 3], [1, 5], 1))
        return x

    places = np.array([2, 0, 2])
    pairs = [
        (lambda x, y: es.Scatter(x, [1, 4], y[:, :2], reduce="update", axis=-2), cached),
        (
            lambda x, y: es.InplaceIndexAdd(x, places, y, 0.5, axis=1),
            lambda x, y: x.index_add(1, torch.tensor(places), y, alpha=0.5),
        ),
        (lambda x, y: es.ViewCopy(x, [2, 3], [9, 2], 4, y, [2, 3], [1, 5], 1), copied),
    ]
    against_torch(pairs, [random(2, 6, 4), random(2, 3, 4)])


def test_a_cache_is_updated_in_its_variable():
    builder = GraphBuilder()
    cache = builder.create_variable(0, "cache").set_shape([1, 3])
    start = builder.create_input(0, shape=[1], data_type=np.int64)
    model = ge.compile(
        builder.build_and_reset([es.Scatter(cache, start, [[7.0]], reduce="update", axis=1)])
    )
    assert [model([place]).tolist() for place in (2, 0)] == [[[0, 0, 7]], [[7, 0, 7]]]
    with pytest.raises(InputError, match="index 3 is out of range"):
        model([3])


def test_normalisations():
    def group_norm(x, gamma, beta, eps):
        return torch.native_group_norm(x, gamma, beta, 2, 4, 42, 2, eps)

    def with_silu(y, *statistics):
        return functional.silu(y), *statistics

    def batch_norm(x, gamma, beta):
        return functional.batch_norm(x, beta, gamma.exp(), gamma, beta, eps=0.1)

    def added(x, gamma):
        total = x + x * x
        y = functional.rms_norm(total, [6], gamma, 1e-6)
        return y, y, (total.square().mean(-1, True) + 1e-6).rsqrt(), total

    pairs = [
        (lambda *x: es.GroupNormV2(*x, num_groups=2), lambda *x: group_norm(*x, 1e-5)),
        (
            lambda *x: es.GroupNorm(*x, num_groups=2, data_format="NHWC").y,
            lambda *x: group_norm(*x, 1e-4)[0],
        ),
        (
            lambda *x: es.GroupNormSilu(*x, num_groups=2),
            lambda *x: with_silu(*group_norm(*x, 1e-4)),
        ),
        (
            lambda x, *_: es.GroupNormSilu(x, num_groups=2),
            lambda x, *_: with_silu(*group_norm(x, None, None, 1e-4)),
        ),
        (lambda x, g, b: es.BNInfer(x, g, b, b, es.Exp(g), epsilon=0.1), batch_norm),
        (
            lambda x, g, b: es.BNInfer(last(x), g, b, b, es.Exp(g), epsilon=0.1),
            lambda *x: batch_norm(*x).movedim(1, -1),
        ),
        (
            lambda x, g, b: es.BatchNormV3(x, g, b, b, es.Exp(g), epsilon=0.1, is_training=False).y,
            batch_norm,
        ),
        (
            lambda x, *_: es.AddRmsNormCast(x, x * x, X[0]),
            lambda x, *_: added(x, torch.tensor(X[0])),
        ),
    ]
    against_torch(pairs, [IMAGE, random(4), random(4, seed=1)])


@pytest.mark.parametrize("is_split", [False, True])
def test_training_moves_the_running_statistics_in_their_variables(is_split):
    builder, gamma, beta = GraphBuilder(), random(4), random(4, seed=1)
    x = builder.create_input(0, shape=["batch", 4, 7, 6])
    running = [builder.create_variable(n, f"v{n}").set_shape([4]) for n in range(2)]
    if is_split:
        sums = es.BNTrainingReduce(x)
        *results, variance = es.BNTrainingUpdate(
            x, *sums, gamma, beta, *running, factor=0.1, epsilon=1e-5
        )
        results.append(es.Rsqrt(variance + 1e-5))
    else:
        results = es.BatchNormV3(x, gamma, beta, *running)
    model, theirs = ge.compile(builder.build_and_reset(results)), [torch.zeros(4), torch.zeros(4)]
    for image in IMAGE, IMAGE[:1] * 2 + 1:
        y, *saved = torch.native_batch_norm(
            *map(torch.tensor, (image, gamma, beta)), *theirs, True, 0.1, 1e-5
        )
        assert_same(model.run([image]), [each.numpy() for each in (y, *theirs, *saved)])


def test_pools_with_indices():
    def pooled(x, *window, **more):
        y, places = functional.max_pool2d_with_indices(x, *window, **more)
        return y, places.int()

    x = IMAGE.round()  # with ties
    x[0, 0, 2, 2:4] = np.nan
    lists = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "pads": [1, 1, 0, 1]}
    pairs = [
        (lambda x: es.MaxPoolWithArgmaxV1(x, **lists), lambda x: pooled(x, [3, 2], [2, 1], [1, 0])),
        (
            lambda x: es.MaxPoolWithArgmaxV1(last(x), **lists).y,
            lambda x: pooled(x, [3, 2], [2, 1], [1, 0])[0].movedim(1, -1),
        ),
        (
            lambda x: es.MaxPoolWithArgmaxV3(
                x[0], ksize=[2, 2], strides=[3], pads=[1, 0], dilation=[2, 1], ceil_mode=True
            ),
            lambda x: pooled(x[0], 2, 3, [1, 0], [2, 1], ceil_mode=True),
        ),
        (
            lambda x: es.AdaptiveMaxPool2d(x, output_size=[3, 4]),
            lambda x: functional.adaptive_max_pool2d_with_indices(x, [3, 4]),
        ),
    ]
    against_torch(pairs, [x], [random(1, 4, 5, 3)])


def test_volumes():
    first = {"data_format": "NCDHW"}
    grid, filter = random(2, 3, 2, 4, 3), random(2, 3, 2, 3, 2)
    pairs = [
        (
            lambda x: es.MaxPool3D(
                x,
                ksize=[1, 1, 2, 3, 2],
                strides=[2],
                padding="CALCULATED",
                pads=[1, 1, 0, 0, 1, 1],
                dilation=[2, 1, 1],
                ceil_mode=1,
                **first,
            ),
            lambda x: functional.max_pool3d(x, [2, 3, 2], 2, [1, 0, 1], [2, 1, 1], ceil_mode=True),
        ),
        (
            lambda x: es.MaxPool3D(x, ksize=[2], strides=[1], padding="SAME"),
            lambda x: functional.max_pool3d(
                functional.pad(x.movedim(-1, 1), [0, 1] * 3, value=-9), 2, 1
            ).movedim(1, -1),
        ),
        (
            lambda x: es.AvgPool3D(
                x, ksize=[3], strides=[2, 1, 2], pads=[1] * 6, count_include_pad=False, **first
            ),
            lambda x: functional.avg_pool3d(x, 3, [2, 1, 2], 1, count_include_pad=False),
        ),
        (
            lambda x: es.AvgPool3D(
                x, ksize=[2], strides=[2], pads=[0] * 6, ceil_mode=True, divisor_override=3, **first
            ),
            lambda x: functional.avg_pool3d(x, 2, ceil_mode=True, divisor_override=3),
        ),
        (
            lambda x: es.GridSampler3D(x, grid, padding_mode="border"),
            lambda x: functional.grid_sample(x, torch.tensor(grid), "bilinear", "border", False),
        ),
        (
            lambda x: es.Conv3DTranspose(
                [2, 3, 8, 6, 18],
                x,
                filter,
                strides=[1, 1, 2, 1, 3],
                pads=[1, 1, 0, 0, 0, 0],
                **first,
            ),
            lambda x: functional.conv_transpose3d(
                x, torch.tensor(filter), None, [2, 1, 3], [1, 0, 0], [0, 0, 1]
            ),
        ),
    ]
    against_torch(pairs, [VOLUME])


def test_transposed_convolutions():
    window = {"strides": [1, 1, 2, 2], "pads": [1, 1, 0, 0], "groups": 2, "data_format": "NCHW"}

    def theirs(x, filter, bias):
        return functional.conv_transpose2d(x, filter, bias, 2, [1, 0], [1, 0], 2)

    pairs = [
        (lambda *x: es.Conv2DTransposeD(*x, input_size=[2, 6, 14, 13], **window), theirs),
        (
            lambda *x: es.Conv2DTransposeD(
                *x, input_size=[0] * 4, output_padding=[0, 0, 1, 0], **window
            ),
            theirs,
        ),
        (
            lambda x, w, _: es.Conv2DBackpropInputD(w, x, input_size=[2, 6, 14, 13], **window),
            lambda x, w, _: theirs(x, w, None),
        ),
    ]
    against_torch(pairs, [IMAGE, random(4, 3, 3, 3), random(6)])


@pytest.mark.parametrize("mode", [0, 1, 2])
def test_aligned_regions(mode):
    def reference(x, rois):
        """Each region lies inside the image, so its samples are those of a grid."""
        results = []
        for image, *box in rois:
            left, top, right, bottom = (
                np.add(box, [0, 0, mode == 1, mode == 1]) / 2 - (mode == 2) / 2
            )
            across = left + (np.arange(6) + 0.5) / 6 * (right - left)
            down = top + (np.arange(4) + 0.5) / 4 * (bottom - top)
            grid = np.stack(np.meshgrid(across / 5, down / 6), -1)[None] * 2 - 1
            samples = functional.grid_sample(
                torch.tensor(x[None, int(image)]), torch.tensor(grid).float(), align_corners=True
            )
            results.append(functional.avg_pool2d(samples, 2).numpy())
        return np.concatenate(results)

    sizes = {"spatial_scale": 0.5, "pooled_height": 2, "pooled_width": 3, "roi_end_mode": mode}
    rois = np.float32([[1, 1, 2, 8.5, 9], [0, 3.2, 1, 7, 11]])
    check(lambda *x: es.ROIAlign(*x, **sizes), reference, [IMAGE, rois])


def test_short_time_transforms():
    def theirs(x, *sizes, **more):
        return torch.view_as_real(torch.stft(x, *sizes, center=False, return_complex=True, **more))

    real = {"return_complex": False}
    pairs = [
        (
            lambda x, w: es.STFT(x[0], n_fft=8, **real),
            lambda x, w: theirs(x[0], 8, window=torch.ones(8)),
        ),
        (
            lambda x, w: es.STFT(
                x, w, n_fft=8, hop_length=3, win_length=5, normalized=True, onesided=False, **real
            ),
            lambda x, w: theirs(x, 8, 3, 5, w, normalized=True, onesided=False),
        ),
    ]
    against_torch(pairs, [random(2, 30), random(5)])


def test_classes_are_drawn_by_their_chances():
    logits = np.log(np.float32([[0.1, 0.6, 0.3]]))
    drawn = ge.compile(graph_of(lambda x: es.Multinomial(x, 20000, seed2=5), logits))(logits)
    assert drawn.dtype == np.int64
    np.testing.assert_allclose(np.bincount(drawn[0]) / 20000, [0.1, 0.6, 0.3], atol=0.015)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: es.STFT(x, n_fft=4), UnsupportedError, "return_complex"),
        (lambda x: es.Scatter(x, [0] * 3, x, reduce="add", axis=1), UnsupportedError, "reduce"),
        (lambda x: es.IndexByTensor(x, [[0]], indices_mask=[1, 1]), ShapeError, "do not fit"),
        (lambda x: es.IndexByTensor(x, [x > 0]), DataTypeError, "must be integers"),
        (lambda x: es.Bitcast(x, type=np.float64), ShapeError, "last axis of 6"),
        (lambda x: es.FlattenV2(x, axis=1, end_axis=0), ShapeError, "comes after"),
        (lambda x: es.PadD(x, paddings=[[1], [1, 1, 1]]), ShapeError, "a pair for each"),
        (lambda x: es.CeluV2(x, alpha=0), GraphError, "alpha is 0"),
        (lambda x: es.SearchSorted(x, x[:2]), ShapeError, "axis 0 of sorted_sequence"),
    ],
)
def test_refusals(function, error, message):
    with pytest.raises(error, match=message):
        ge.compile(graph_of(function, X))

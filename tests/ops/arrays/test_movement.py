"""Views, slices, joins, gathers, and tensors that are made from sizes."""

import itertools

import numpy as np
import pytest
from support import random
from tables import assert_refused, check_table

from ge.error import DataTypeError, InputError, ShapeError
from ge.es import all as es
from ge.graph import DataType, Tensor

CALLS = [[random(m, 6, n)] for m, n in [(3, 17), (1, 35), (4, 1), (2, 0), (0, 5)]]


def test_views():
    def table(x):
        sizes, wider = es.Shape(x), es.Unsqueeze(x, axes=[0, -1])
        return [
            (es.Reshape(x, [-1]), np.ravel),
            (es.Reshape(x, [2, -1, 3]), lambda x: x.reshape(2, -1, 3)),
            (es.Reshape(x, sizes[::-1]), lambda x: x.reshape(x.shape[::-1])),
            (es.Reshape(x, [2, 3], axis=1, num_axes=1), lambda x: np.stack(np.split(x, 2, 1), 1)),
            (es.ReshapeCopyingZeros(x, [0, 6, 0, 1]), lambda x: x[..., None]),
            (es.Flatten(x), lambda x: x.reshape(len(x), 6 * x.shape[2])),
            (es.Flatten(x, axis=0), lambda x: x.ravel()[None]),
            (es.Flatten(x, axis=3), lambda x: x.ravel()[:, None]),
            (wider, lambda x: x[None, ..., None]),
            (es.UnsqueezeV3(x, [2, 1]), lambda x: x[:, None, None]),
            (es.ExpandDims(x, -1), lambda x: x[..., None]),
            (es.Squeeze(wider, axis=[-1]), lambda x: x[None]),
            (es.SqueezeV3(wider, [0, 4]), lambda x: x),
            (es.Transpose(x, [2, 0, 1]), lambda x: x.transpose(2, 0, 1)),
            (es.TransposeD(x, perm=[0, -1, 1]), lambda x: x.mT),
            (es.ReverseAxes(x), np.transpose),
            (es.Expand(x, [2, 1, 1, 1]), lambda x: np.stack([x, x])),
            (es.BroadcastTo(x[:, :1], sizes), lambda x: x[:, :1].repeat(6, 1)),
            (es.Tile(x, [2, 1, 3]), lambda x: np.tile(x, [2, 1, 3])),
            (es.Tile(x, [1, 0, 1]), lambda x: x[:, :0]),
        ]

    check_table(table, *CALLS)
    check_table(lambda x: [(es.Squeeze(x), np.squeeze)], [random(1, 5, 1)], [random(1, 0, 1)])


def test_slices():
    def table(x):
        masks = {"begin_mask": 8, "ellipsis_mask": 1, "new_axis_mask": 2, "shrink_axis_mask": 4}
        return [
            (es.StridedSlice(x, [1, -1], [99, 0], [2, -2]), lambda x: x[1::2, -1:0:-2]),
            (
                es.StridedSlice(x, [0, 0, -2, 9], [0, 0, 0, -1], [1] * 4, **masks),
                lambda x: x[..., None, -2, :-1],
            ),
            (es.StridedSliceD(x, begin=[-99], end=[0], strides=[1], end_mask=1), lambda x: x),
            (es.StridedSliceV2(x, [-3], [2**63 - 1], [-1]), lambda x: x[..., -3:]),
            (es.StridedSliceV2(x, [2**63 - 1], [-(2**63)], [2], [-3]), lambda x: x[..., ::-3]),
            (es.StridedSliceV2(x, [0], es.Shape(x)[:1] - 1), lambda x: x[:-1]),
            (es.Slice(x, [0, 2, 0], [-1, 3, -1]), lambda x: x[:, 2:5]),
            (es.SliceD(x, offsets=[0, 6, 0], size=[-1, 0, -1]), lambda x: x[:, 6:]),
            (es.Split(1, x, 3)[2], lambda x: x[:, 4:]),
            (es.SplitD(x, split_dim=-2, num_split=2)[0], lambda x: x[:, :3]),
            (es.SplitV(x, [1, -1, 2], 1, 3)[1], lambda x: x[:, 1:4]),
            (es.Chunk(x, 2, axis=2)[1], lambda x: np.array_split(x, 2, 2)[1]),
            (es.Unpack(x, 6, axis=1)[4], lambda x: x[:, 4]),
        ]

    check_table(table, *CALLS)


def test_every_kind_of_bound():
    bounds = [None, -9, -2, 0, 2, 9]
    keys = [slice(*each) for each in itertools.product(bounds, bounds, [1, -2])]
    calls = [[random(n)] for n in (5, 0, 1, 2, 9, 20)]
    check_table(lambda x: [(x[key], lambda x, key=key: x[key]) for key in keys], *calls)


def test_joins_and_pads():
    def table(x):
        amounts = [[1, 0], [0, 0], [2, 17]]
        return [
            (es.Concat(0, [x, -x]), lambda x: np.concatenate([x, -x])),
            (es.ConcatD([x], concat_dim=1), lambda x: x),
            (
                es.ConcatV2([x, x[..., :0], x[..., 1:], x], -1),
                lambda x: np.dstack([x, x[..., 1:], x]),
            ),
            (es.ConcatV2D([x[:, :1], x], concat_dim=1), lambda x: np.hstack([x[:, :1], x])),
            (es.Pack([x, x * 2, -x], axis=-1), lambda x: np.stack([x, x * 2, -x], -1)),
            (es.Pack([x]), lambda x: x[None]),
            (es.Pad(x, amounts), lambda x: np.pad(x, amounts)),
            (es.PadV2(x, amounts, -np.inf), lambda x: np.pad(x, amounts, constant_values=-np.inf)),
        ]

    check_table(table, *CALLS)


def test_gathers():
    def table(x, at):
        along = at[..., None]
        return [
            (es.Gather(es.Transpose(x, [1, 0, 2]), at), lambda x, at: x.swapaxes(0, 1)[at]),
            (es.Gather(x, at, batch_dims=1), lambda x, at: np.take_along_axis(x, at[..., None], 1)),
            (es.GatherV2(x, at, -2), lambda x, at: x[:, at]),
            (es.GatherV2(x, 5, 1), lambda x, at: x[:, 5]),
            (es.GatherV2(x, at - 6, 1, negative_index_support=True), lambda x, at: x[:, at]),
            (
                es.GatherV2(x, at, 1, batch_dims=-1),
                lambda x, at: np.take_along_axis(x, at[..., None], 1),
            ),
            (
                es.GatherElements(x, along - 6, dim=1),
                lambda x, at: np.take_along_axis(x[..., :1], at[..., None], 1),
            ),
        ]

    sizes = [(3, 17, 4), (1, 1, 35), (2, 35, 0), (0, 2, 2)]
    check_table(table, *([random(m, 6, n), random(m, k, dtype=np.int32) % 6] for m, n, k in sizes))


def test_tensors_from_sizes():
    def table(x):
        builder, length = x.get_owner_builder(), es.Shape(x)[2]
        return [
            (
                es.Const(builder, value=Tensor([1, 2], shape=[2, 1])),
                lambda x: np.float32([[1], [2]]),
            ),
            (es.Constant(builder, value=np.array(True)), lambda x: True),
            (es.Const(builder), lambda x: np.float32([])),
            (es.Shape(x), lambda x: np.int32(x.shape)),
            (es.Shape(x, dtype=DataType.DT_INT64), lambda x: np.int64(x.shape)),
            (es.Size(x), lambda x: np.int32(x.size)),
            (es.Rank(x), lambda x: np.int32(3)),
            (es.ZerosLike(x), np.zeros_like),
            (es.OnesLike(x > 0), lambda x: np.ones(x.shape, bool)),
            (es.Fill(es.Shape(x)[1:], 2.5), lambda x: np.full(x.shape[1:], 2.5, np.float32)),
            (es.Range(2, length, 3), lambda x: np.arange(2, x.shape[2], 3, np.int32)),
            (
                es.Range(length, 0, -1, is_closed=True),
                lambda x: np.arange(x.shape[2], -1, -1, np.int32),
            ),
            (es.Range(0.5, length, 0.25), lambda x: np.arange(0.5, x.shape[2], 0.25, np.float32)),
        ]

    check_table(table, *CALLS)


@pytest.mark.parametrize("closed", [False, True])
def test_range_counts_large_integers_exactly(closed):
    def counted(x):
        start, limit, delta = x.tolist()
        return np.array(range(start, limit + closed * (1 if delta > 0 else -1), delta), np.int64)

    bounds = [2**60, 2**60 + 3, 1], [-(2**63), 2**63 - 1, 2**62], [2**62, -(2**62), -(2**63)]
    calls = [[np.array(each, np.int64)] for each in (*bounds, [4, 4, -1])]
    check_table(lambda x: [(es.Range(x[0], x[1], x[2], is_closed=closed), counted)], *calls)


@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_range_of_fed_numbers(dtype):
    calls = [[np.array(each, dtype)] for each in ([0, 35, 2], [5, -5, -3], [3, 1, 1])]
    check_table(
        lambda x: [(es.Range(x[0], x[1], x[2]), lambda x: np.arange(*x, dtype=dtype))], *calls
    )
    assert_refused(
        ShapeError, "delta is 0", lambda x: es.Range(x[0], x[1], x[2]), np.zeros(3, dtype)
    )


@pytest.mark.parametrize(
    ("error", "text", "function"),
    [
        (ShapeError, "cannot reshape 6 elements", lambda x: es.Reshape(x, [4])),
        (ShapeError, "cannot divide 6", lambda x: es.Reshape(x, [4, -1])),
        (ShapeError, "more than one -1", lambda x: es.Reshape(x, [-1, -1])),
        (DataTypeError, "must be integers", lambda x: es.Reshape(x, [6.0])),
        (ShapeError, "has size 3, not 1", lambda x: es.Squeeze(x, axis=[1])),
        (ShapeError, "one axis twice", lambda x: es.Transpose(x, [0, 0])),
        (ShapeError, "not a permutation", lambda x: es.Transpose(x, [0])),
        (ShapeError, "axis 3 is out of range", lambda x: es.ExpandDims(x, 3)),
        (ShapeError, "cannot broadcast size 2 to 1", lambda x: es.BroadcastTo(x, [1, 3])),
        (ShapeError, "is negative", lambda x: es.Tile(x, [1, -1])),
        (ShapeError, "stride is 0", lambda x: x[::0]),
        (ShapeError, "index 2 is out of range", lambda x: x[2]),
        (ShapeError, "do not fit rank 2", lambda x: x[0, 0, 0]),
        (ShapeError, "do not fit size 3", lambda x: es.Slice(x, [0, 2], [1, 2])),
        (ShapeError, "not a multiple of 2", lambda x: es.Split(1, x, 2)),
        (ShapeError, "add up to", lambda x: es.SplitV(x, [1, 1], 1, 2)),
        (ShapeError, "add up to", lambda x: es.SplitV(x, [-1, -1], 1, 2)),
        (ShapeError, "add up to", lambda x: es.Unpack(x, 3)),
        (ShapeError, "differ on axis 1", lambda x: es.Concat(0, [x, random(1, 2)])),
        (ShapeError, "cannot join ranks", lambda x: es.Concat(0, [x, random(3)])),
        (ShapeError, "paddings", lambda x: es.Pad(x, [[1, 1]])),
        (ShapeError, r"2\*\*48", lambda x: es.Pad(x, [[2**63 - 1] * 2, [0, 0]])),
        (InputError, "index 2 is out of range for size 2", lambda x: es.Gather(x, [0, 2])),
        (InputError, "index -1 is out of range", lambda x: es.Gather(x, [-1])),
        (InputError, "index 0 is out of range for size 0", lambda x: es.Gather(x[:0], [0])),
        (InputError, "index 7", lambda x: es.Gather(es.ZerosLike(x), [7])),
        (DataTypeError, "indices must be integers", lambda x: es.Gather(x, x)),
        (ShapeError, "index has 3", lambda x: es.GatherElements(x, [[0]] * 3, dim=1)),
        (DataTypeError, "int32 or int64", lambda x: es.Shape(x, dtype=0)),
        (ShapeError, "6 elements where 1", lambda x: es.Fill([2], x)),
    ],
)
def test_errors(error, text, function):
    assert_refused(error, text, function, random(2, 3))

"""Padding, and operators that move blocks or named axes."""

import numpy as np
import pytest
from support import check, graph_of, random

import ge
from ge.error import GeError
from ge.es import all as ops

MODES = {"circular": "wrap"} | {m: m for m in ("constant", "reflect", "edge", "symmetric")}
MATRICES = [[random(6, 17)], [random(1, 2)], [random(2, 1)]]


@pytest.mark.parametrize("mode", MODES)
def test_pad_modes(mode):
    pads = [[2, 0], [5, 3]]
    check(
        lambda x: ops.PadV3(x, pads, mode=mode), lambda x: np.pad(x, pads, MODES[mode]), *MATRICES
    )


@pytest.mark.parametrize("mode", MODES)
def test_amounts_given_at_run_time_may_crop(mode):
    def reference(x, pads):
        (top, left), (bottom, right) = np.maximum(-pads, 0).reshape(2, 2)
        kept = x[top : 6 - bottom, left : 17 - right]
        return np.pad(kept, np.maximum(pads, 0).reshape(2, 2).T, MODES[mode])

    check(
        lambda x, pads: ops.PadV3(x, pads, mode=mode, paddings_contiguous=False),
        reference,
        *(
            [random(6, 17), np.array(pads)]
            for pads in [(-2, 1, 3, -9), (0, 0, 0, 0), (9, 0, -5, 1)]
        ),
    )


def test_constants_and_mirrors():
    pads = [[1, 0], [0, 1]]

    def graph(x):
        mirrors = [ops.MirrorPad(x, pads, mode=mode) for mode in ("REFLECT", "SYMMETRIC")]
        return ops.Pad(x, pads), ops.PadV2(x, pads, 7), ops.PadV3(x, pads, 7), *mirrors

    def reference(x):
        filled = [np.pad(x, pads, constant_values=value) for value in (0, 7, 7)]
        return *filled, np.pad(x, pads, "reflect"), np.pad(x, pads, "symmetric")

    check(graph, reference, *MATRICES)
    check(lambda x: ops.Pad(x, pads), lambda x: np.pad(x, pads), [random(0, 3)], [random(2, 0)])


@pytest.mark.parametrize(
    ("mode", "split", "pattern"), [("DCR", (2, 2, 3), "nhwijc"), ("CRD", (3, 2, 2), "nhwcij")]
)
def test_depth_to_space(mode, split, pattern):
    def reference(x):
        n, h, w, _ = x.shape
        blocks = np.einsum(f"{pattern}->nhiwjc", x.reshape(n, h, w, *split))
        return blocks.reshape(n, 2 * h, 2 * w, 3)

    inputs = [[random(*shape, 12)] for shape in [(2, 3, 17), (1, 1, 1), (1, 0, 2)]]
    check(lambda x: ops.DepthToSpace(x, block_size=2, mode=mode), reference, *inputs)


def test_space_to_depth():
    def reference(x):
        return np.concatenate([x[:, :, i::3, j::3] for i, j in np.ndindex(3, 3)], 1)

    inputs = [[random(*shape)] for shape in [(2, 2, 6, 51), (1, 1, 3, 3), (1, 5, 0, 3)]]
    check(lambda x: ops.SpaceToDepth(x, block_size=3, data_format="NCHW"), reference, *inputs)


def test_space_to_batch_and_back():
    pads = [[1, 0], [0, 2]]

    def graph(x):
        batches = ops.SpaceToBatchND(x, [2, 3], pads)
        return batches, ops.BatchToSpaceND(batches, [2, 3], pads)

    def reference(x):
        padded = np.pad(x, [(0, 0), *pads, (0, 0)])
        return np.concatenate([padded[:, i::2, j::3] for i, j in np.ndindex(2, 3)]), x

    check(graph, reference, *([random(*s)] for s in [(2, 5, 7, 17), (1, 1, 1, 1), (0, 3, 4, 2)]))


def test_trans_data():
    check(
        lambda x: ops.TransData(x, src_format="NCHW", dst_format="HWCN"),
        lambda x: x.transpose(2, 3, 1, 0),
        [random(2, 3, 17, 5)],
        [random(1, 0, 1, 35)],
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: ops.Pad(x, [1, 1]), "2 amounts were given"),
        (lambda x: ops.Pad(x, [0] * 7 + [-1]), "negative"),
        (lambda x: ops.PadV3(x, [0] * 7 + [-4]), "remove more than the 3 elements"),
        (lambda x: ops.PadV3(x, [0] * 6 + [1, -3], mode="edge"), "no elements to pad with"),
        (lambda x: ops.MirrorPad(x, [0] * 8, mode="EDGE"), "mode 'EDGE'"),
        (lambda x: ops.DepthToSpace(x, block_size=2), "3 is not a multiple of 4"),
        (lambda x: ops.DepthToSpace(x, block_size=-2), "a block has size -2"),
        (lambda x: ops.SpaceToDepth(x, block_size=0), "a block has size 0"),
        (lambda x: ops.SpaceToBatchND(x, [3], [0, 0]), "4 is not a multiple of 3"),
        (lambda x: ops.BatchToSpaceND(x, [1], [3, 2]), "crops leave a size of -1"),
        (lambda x: ops.TransData(x, src_format="NCHW", dst_format="NC1HWC0"), "'NC1HWC0' is not"),
        (lambda x: ops.TransData(x, src_format="NCHW", dst_format="NDHWC"), "same axes"),
    ],
)
def test_errors(function, message):
    with pytest.raises(GeError, match=message):
        ge.compile(graph_of(function, random(1, 4, 4, 3)))

"""Writes detector.onnx and frame.yuv, so that the example needs no download.

The network has YOLOv8's form: a strided backbone, a head that gives each cell's distances to the
sides of its object, and an output of [1, 4 + classes, cells]. Its weights are set by hand to find
red, green and blue boxes of up to 96 pixels that lie at least as far apart.
"""

import numpy as np
import onnx

SIDE, STRIDE, REACH = 320, 8, 12
WIDTH = 16  # of the stem, as in YOLOv8n. These weights need only three of its channels.
GRAPH = """<ir_version: 8, opset_import: ["" : 13]>
detector (float[1, 3, 320, 320] images) => (float[1, 7, 1600] output0) {
    contrast = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(images, stem, stem_bias)
    p1 = Sigmoid(contrast)
    p2 = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(p1, narrow)
    p3 = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(p2, down)
    across = Conv<pads = [0, 12, 0, 12]>(p3, across_head)
    along = Conv<pads = [12, 0, 12, 0]>(p3, along_head)
    offsets = Add(across, along)
    boxes = Add(offsets, anchors)
    logits = Conv(p3, class_head, class_bias)
    scores = Sigmoid(logits)
    joined = Concat<axis = 1>(boxes, scores)
    output0 = Reshape(joined, flat)
}"""
BOXES = [  # the colour, then left, top, right and bottom
    ((220, 30, 30), (24, 16, 104, 72)),
    ((30, 200, 40), (220, 40, 300, 110)),
    ((40, 40, 220), (120, 180, 180, 236)),
]


def weights():
    halving = np.outer([0, 0.5, 0.5], [0, 0.5, 0.5])
    contrast = 1.5 * np.eye(WIDTH, 3) - 0.5  # each colour against the mean of the other two
    # An object's width is the sum of its cells in a row. Its centre is half the difference
    # between the sums on the two sides.
    centre, size = (
        STRIDE / 2 * np.sign(np.arange(-REACH, REACH + 1)),
        np.full(2 * REACH + 1, STRIDE),
    )
    across, along = np.zeros((4, 3, 1, len(size))), np.zeros((4, 3, len(size), 1))
    across[0, :, 0], across[2, :, 0], along[1, ..., 0], along[3, ..., 0] = (centre, size) * 2
    anchors = np.zeros((1, 4, SIDE // STRIDE, SIDE // STRIDE))
    anchors[0, 1], anchors[0, 0] = (np.indices(anchors.shape[2:]) + 0.5) * STRIDE
    return {
        "stem": 40 * np.multiply.outer(contrast, halving),
        "stem_bias": np.full(WIDTH, -14),
        "narrow": np.multiply.outer(np.eye(3, WIDTH), halving),
        "down": np.multiply.outer(np.eye(3), halving),
        "across_head": across,
        "along_head": along,
        "anchors": anchors,
        "class_head": 40 * np.eye(3).reshape(3, 3, 1, 1),
        "class_bias": np.full(3, -36),
    }


def nv12_frame(width=320, height=256):
    """As a video decoder gives it: a plane of Y, then U and V for each 2 by 2 pixels."""
    rgb = np.random.default_rng(0).integers(100, 140, (height, width, 3))
    for colour, (left, top, right, bottom) in BOXES:
        rgb[top:bottom, left:right] = colour
    yuv = (rgb @ [[66, -38, 112], [129, -74, -94], [25, 112, -18]] >> 8) + np.array([16, 128, 128])
    return np.concatenate([yuv[..., 0], yuv[::2, ::2, 1:]], axis=None).astype(np.uint8)


if __name__ == "__main__":
    model = onnx.parser.parse_model(GRAPH)
    arrays = {name: array.astype(np.float32) for name, array in weights().items()}
    for name, array in (arrays | {"flat": np.array([1, 7, -1], np.int64)}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, "detector.onnx")
    nv12_frame().tofile("frame.yuv")

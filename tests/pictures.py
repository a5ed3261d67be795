"""What the tests of AIPP share: pictures, a reference in NumPy, and building with a file."""

from pathlib import Path

import numpy as np
from support import graph_of

from ge.offline_compile import build_model, save_model

TO_RGB = [298, 0, 409, 298, -100, -208, 298, 516, 0]


def pixels(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def unpacked_nv12(frames):
    """From (n, 1.5 h, w, 1) to (n, h, w, 3)."""
    count, rows, width, _ = frames.shape
    height = rows * 2 // 3
    pairs = frames[:, height:].reshape(count, height // 2, width // 2, 2)
    return np.concatenate([frames[:, :height], pairs.repeat(2, 1).repeat(2, 2)], -1)


def converted(pictures, matrix, before=0, after=0):
    products = (pictures.astype(int) - before) @ np.reshape(matrix, (3, 3)).T
    return np.clip((products >> 8) + after, 0, 255)


def planes(pictures):
    return pictures.transpose(0, 3, 1, 2).astype(np.float32)


def build(fields, shape, function=lambda x: x * 1, dtype="float32", **options):
    """Writes net.om in the working folder. `fields` is one block's text, or a list of them."""
    blocks = [fields] if isinstance(fields, str) else fields
    Path("aipp.cfg").write_text("".join(f"aipp_op {{ {each} }}\n" for each in blocks))
    shapes = shape if isinstance(shape, tuple) else [shape]
    graph = graph_of(function, *((each, dtype) for each in shapes))
    save_model("net", build_model(graph, {"ge.insertOpFile": "aipp.cfg", **options}))
    return "net.om"

"""The schedules of typical kernels, as text, so that a change to the scheduler shows in review.

After a deliberate change, run this file with `EXPECTTEST_ACCEPT=1` to write `schedules/` again.
"""

import os
from pathlib import Path

import numpy as np
import pytest
from support import graph_of, random, request_for

from ge._build.pipeline import run_pipeline
from ge._compiler.cpu.generate import schedule_kernels
from ge._compiler.printing import program_text
from ge._runtime.target import TARGETS
from ge.es import all as es

FOLDER = Path(__file__).with_name("schedules")


def floats(*shape):
    return list(shape), np.float32


def convolution(x, weights, stride=1, groups=1):
    """With channels last, as they are inside a network."""
    pad = weights.shape[0] // 2
    return es.Conv2D(x, weights, strides=[1, stride, stride, 1], pads=[pad] * 4, groups=groups)


def attention(q, k, v):
    return es.SoftmaxV2(es.BatchMatMul(q, k, adj_x2=True) * 0.125) @ v


def layer_norm(x):
    return es.LayerNorm(x, random(384), random(384, seed=1), begin_norm_axis=-1).y


def separable(x):
    spatial = es.Relu(convolution(x, random(3, 3, 1, 96), groups=96))
    return convolution(spatial, random(1, 1, 96, 24))


CASES = {
    "add": (lambda x, y: x + y, floats(1024, 1024), floats(1024, 1024)),
    "add_of_open_sizes": (lambda x, y: x + y, floats("m", "n"), floats("n")),
    "bias_gelu": (lambda x: es.Gelu(x + random(1536)), floats(128, 1536)),
    "transpose": (lambda x: es.TransposeD(x, perm=[1, 0]), floats(512, 768)),
    "concatenation": (lambda x, y: es.ConcatV2([x, y], 1), floats(256, 64), floats(256, 40)),
    "embedding": (lambda ids: es.Gather(random(1000, 64), ids), ([128], np.int64)),
    "row_sum": (lambda x: es.ReduceSum(x, [1]), floats(512, 768)),
    "column_sum": (lambda x: es.ReduceSum(x, [0]), floats(512, 768)),
    "total": (lambda x: es.ReduceSum(x, [0]), floats(2**20)),
    "softmax": (es.SoftmaxV2, floats(1536, 128)),
    "layer_norm": (layer_norm, floats(128, 384)),
    "linear": (lambda x: es.Relu(x @ random(384, 1536) + random(1536)), floats(128, 384)),
    "linear_of_open_rows": (lambda x: x @ random(384, 384), floats("rows", 384)),
    "one_row_product": (lambda x: x @ random(768, 768), floats(1, 768)),
    "product_of_inputs": (lambda x, y: x @ y, floats(256, 512), floats(512, 256)),
    "attention": (attention, *[floats(12, 128, 64)] * 3),
    "strided_convolution": (
        lambda x: es.Relu(convolution(x, random(7, 7, 3, 64), stride=2)),
        floats(1, 224, 224, 3),
    ),
    "separable_convolution": (separable, floats(1, 56, 56, 96)),
    "winograd_convolution": (lambda x: convolution(x, random(3, 3, 64, 64)), floats(1, 56, 56, 64)),
    "max_pool": (
        lambda x: es.MaxPool(x, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="VALID"),
        floats(1, 112, 112, 64),
    ),
    "running_sum": (lambda x: es.Cumsum(x, 1), floats(64, 100)),
}


@pytest.mark.parametrize("name", CASES)
def test_a_schedule_is_as_recorded(name):
    request = request_for(graph_of(*CASES[name]), target=TARGETS["avx512"])
    text, path = (
        program_text(run_pipeline(request, schedule_kernels)) + "\n",
        FOLDER / f"{name}.txt",
    )
    if os.environ.get("EXPECTTEST_ACCEPT"):
        path.write_text(text, "utf-8")
    assert text == path.read_text("utf-8")


def test_every_recorded_schedule_has_its_case():
    assert {path.stem for path in FOLDER.iterdir()} == CASES.keys()

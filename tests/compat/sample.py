"""The graph that the stored files hold. `python tests/compat/sample.py FOLDER` writes new ones.

Never write over a folder: add one when a format version changes.
"""

import sys
from pathlib import Path

import numpy as np

import ge
from ge.es import GraphBuilder
from ge.es.all import Conv2D, If, ReduceSum, Relu, SoftmaxV2
from ge.graph import Format

WEIGHTS = np.cos(np.arange(16 * 20, dtype=np.float32)).reshape(16, 20)
FILTERS = np.sin(np.arange(4 * 4, dtype=np.float32)).reshape(4, 4, 1, 1)


def branch(name, factor):
    builder = GraphBuilder(name)
    return builder.build_and_reset([builder.create_input(0) * factor])


def graph():
    builder = GraphBuilder("sample")
    x = builder.create_input(0, name="x", shape=["batch", 16])
    image = builder.create_input(1, name="image", shape=[1, 4, 3, 3], format=Format.FORMAT_NCHW)
    scores = SoftmaxV2(Relu(x @ WEIGHTS))
    filters = builder.create_const(FILTERS).set_format(Format.FORMAT_NCHW)
    mixed = Conv2D(image, filters, strides=[1] * 4, pads=[0] * 4, data_format="NCHW")
    (scaled,) = If(ReduceSum(x, [0, 1]) > 0, [mixed], 1, branch("up", 0.1), branch("down", -3))
    builder.add_control_dependency(scaled, [scores])
    builder.set_node_attr_string(scores, "note", "概率")
    return builder.build_and_reset([scores, scaled])


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir()
    graph().save_to_air(folder / "sample.air")
    ge.compile(graph(), options={"target": "x86-64"}).save(folder / "sample.om")
    ge.compile(graph(), options={"target": "neon,x86-64,avx2"}).save(folder / "fleet.om")

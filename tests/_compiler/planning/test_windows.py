"""Random networks of sliding windows, against onnxruntime.

They reach what single operators do not: jammed sums, Winograd's method along any axis, and stages
that are computed tile by tile with a border. Sizes are fixed or open, down to one pixel.
"""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from fences import HOST_TARGETS, buffers_apart, run_fenced
from onnx import helper, numpy_helper
from support import request_for

import ge
from ge._build.pipeline import run_pipeline
from ge._compiler.cpu import capacity
from ge._compiler.cpu.generate import schedule_kernels
from ge._compiler.cpu.schedule.steps import Nest
from ge.frontends import read_graph


class Network:
    def __init__(self, seed):
        self.random, self.nodes, self.weights = np.random.default_rng(seed), [], []
        self.rank, self.inputs = self.pick(1, 2, 2), self.pick(1, 3, 16, 40)
        self.last, self.channels = "x", self.inputs
        layers = [self.dense] * 3 + [self.depthwise] * 2 + [self.pointwise] * 2
        layers += [self.transposed, self.pool, self.enlarged, self.joined]
        for _ in range(self.pick(2, 3, 4)):
            self.pick(*layers)()
            if activation := self.pick("", "Relu", "Tanh"):
                self.add(activation)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def each(self, *choices):
        return [self.pick(*choices) for _ in range(self.rank)]

    def constant(self, array):
        self.weights.append(numpy_helper.from_array(array, name := f"w{len(self.weights)}"))
        return name

    def weight(self, *shape):
        scale = np.float32(np.prod(shape[1:]) ** -0.5)
        return self.constant(self.random.standard_normal(shape, np.float32) * scale)

    def add(self, operator, *more, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [self.last, *more], [name], **attributes))
        self.last = name

    def convolution(self, features, kernel, strides, groups=1):
        dilations = self.each(1, 1, 1, 2, 3)
        spans = [(taps - 1) * step for taps, step in zip(kernel, dilations, strict=True)]
        pads = [span // 2 for span in spans] + [span - span // 2 for span in spans]
        weights = self.weight(features, self.channels // groups, *kernel), self.weight(features)
        self.add("Conv", *weights, strides=strides, pads=pads, dilations=dilations, group=groups)
        self.channels = features

    def dense(self):
        kernel = self.pick([3] * self.rank, self.each(1, 2, 3, 5, 7))
        self.convolution(self.pick(5, 24, 64, 96), kernel, self.each(1, 1, 1, 2))

    def pointwise(self):
        self.convolution(self.pick(16, 72), self.each(1), self.each(1))

    def depthwise(self):
        groups = self.channels // self.pick(*(n for n in (1, 1, 4, 8) if self.channels % n == 0))
        self.convolution(self.channels, self.each(3, 5, 7, 2), self.each(1, 1, 2), groups)

    def transposed(self):
        strides, features = self.each(1, 2, 2, 3), self.pick(1, 20, 64)
        kernel = [self.pick(stride, 2 * stride, 3) for stride in strides]
        pads = [self.pick(0, (taps - 1) // 2) for taps in kernel]
        extra = [self.pick(0, stride - 1) for stride in strides]
        weights = self.weight(self.channels, features, *kernel)
        self.add("ConvTranspose", weights, strides=strides, pads=pads * 2, output_padding=extra)
        self.channels = features

    def pool(self):
        kernel = self.each(2, 3, 5)
        pads = [(taps - 1) // 2 for taps in kernel] + [taps // 2 for taps in kernel]
        operator = self.pick("MaxPool", "AveragePool")
        self.add(operator, kernel_shape=kernel, strides=self.each(1, 2), pads=pads)

    def enlarged(self):
        nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        factors, how = self.each(2, 3), self.pick(nearest, {"mode": "linear"})
        # onnxruntime rounds a position that is a multiple of a third to float32.
        scales = np.array([1, 1, *(n if how is nearest else 2 for n in factors)], np.float32)
        self.add("Resize", "", self.constant(scales), **how)

    def joined(self):
        skipped, channels = self.last, self.channels
        self.convolution(channels, self.each(3, 5), self.each(1), self.pick(1, channels))
        if self.pick(True, False):
            self.add("Add", skipped)
        else:
            self.add("Concat", skipped, axis=1)
            self.channels *= 2

    def model(self, sizes):
        x = helper.make_tensor_value_info("x", 1, [sizes[0], self.inputs, *sizes[1:]])
        y = helper.make_tensor_value_info(self.last, 1, None)
        graph = helper.make_graph(self.nodes, "windows", [x], [y], self.weights)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 19)])

    def sizes(self):
        spatial = self.each(1, 7, 23, 40, 61) if self.rank == 2 else self.each(1, 9, 333, 1500)
        return [self.pick(1, 1, 2), *spatial]


def compare(seed, monkeypatch):
    network = Network(seed)
    # Tensors of a test's size would otherwise never be worth a border.
    monkeypatch.setattr(capacity, "_NEAR_CYCLES", network.pick(3, 50))
    calls = [network.sizes() for _ in range(network.pick(1, 4))]
    source = network.model(calls[0] if len(calls) == 1 else ["n", *"hw"[: network.rank]])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(source.SerializeToString(), options)
    with buffers_apart(at_end := network.pick(True, False)):
        model = ge.compile(
            source, options={"target": network.pick(*HOST_TARGETS), "streams": False}
        )
    for batch, *spatial in calls:
        x = network.random.standard_normal([batch, network.inputs, *spatial], np.float32)
        (got,), (want,) = run_fenced(model, [x], at_end), session.run(None, {"x": x})
        assert got.shape == want.shape, onnx.printer.to_text(source.graph)
        np.testing.assert_allclose(got, want, 0, 3e-5 * np.abs(want).max())


@pytest.mark.parametrize("seed", range(40))
def test_a_network_of_windows(seed, monkeypatch):
    compare(seed, monkeypatch)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(40, 1000))
def test_many_networks_of_windows(seed, monkeypatch):
    compare(seed, monkeypatch)


def test_the_networks_reach_each_mechanism():
    seen = Counter()
    for network in map(Network, range(40)):
        graph = read_graph(network.model(["n", *"hw"[: network.rank]]))
        for launch in run_pipeline(request_for(graph), schedule_kernels).storage.model.launches():
            reaches = [x for own in launch.kernel.reaches.values() for x in own]
            nests = [x for task in launch.schedule.tasks for x in task.steps if isinstance(x, Nest)]
            seen["border"] += any(reach.overlap > 0 for reach in reaches)
            seen["period"] += any(reach.period > 1 for reach in reaches)
            seen["jam"] += any(loop.step > 1 for nest in nests for loop in nest.kept)
            seen["winograd"] += any(stage.cases for stage in launch.kernel.axes)
    assert len(seen) == 4 and min(seen.values()) >= 4, seen

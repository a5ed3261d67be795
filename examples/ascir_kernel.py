"""An ASCIR kernel: a moving average over a strided window, in both of the ways to write one."""

import numpy as np

import ge
from ge import ascir
from ge.ascir import ops


def spelled_out() -> ascir.HintGraph:
    """Node by node, as upstream's Python API does it."""
    graph = ascir.HintGraph("moving_average")
    length, width, hop = (graph.create_size(name) for name in ("length", "width", "hop"))
    time = graph.create_axis("time", length)
    frame = graph.create_axis("frame", (length - width) // hop + 1)
    within = graph.create_axis("within", width)

    signal = ops.Data("signal", graph)
    signal.attr.ir_attr.index = 0
    signal.y.dtype, signal.y.axis = ascir.dtypes.float32, [time]

    # The frames overlap, and are never copied: they are only a view.
    frames = ops.Load("frames", graph)
    frames.x = signal.y
    frames.y.axis, frames.y.strides = [frame, within], [hop, 1]

    # A repeat that drops to 1 marks the axis to reduce.
    mean = ops.Mean("mean", graph)
    mean.x = frames.y
    mean.y.axis, mean.y.size = [frame, within], [frame.size, 1]

    store = ops.Store("store", graph)
    store.x, store.y.axis = mean.y, [frame]
    average = ops.Output("average", graph)
    average.x, average.attr.ir_attr.index = store.y, 0
    return graph


def terse() -> ascir.Kernel:
    kernel = ascir.Kernel("moving_average")
    time, within = kernel.axes(time="length", within="width")
    hop = kernel.size("hop")
    frame = kernel.axis("frame", (time.size - within.size) // hop + 1)
    frames = kernel.buffer("signal", [time]).load([frame, within], strides=[hop, 1])
    kernel.output("average", frames.mean(within))
    return kernel


def main() -> None:
    signal = np.random.default_rng(0).standard_normal(16_000).astype(np.float32)
    for kernel in (spelled_out(), terse()):
        model = ge.compile(kernel)
        for width, hop in ((400, 160), (5, 1)):
            # The input's shape gives `length`. The other two sizes must be stated.
            (average,) = model.run([signal], sizes={"width": width, "hop": hop})
            windows = np.lib.stride_tricks.sliding_window_view(signal, width)[::hop]
            np.testing.assert_allclose(average, windows.mean(1), atol=1e-6)
            print(f"{len(average)} frames of {width} samples agree with NumPy")
    print(model.explain())


if __name__ == "__main__":
    main()

"""Writes the small graphs of tests/frontends/tensorflow/fixtures, each with TensorFlow's answers.

    python tools/tensorflow_fixtures.py tests/frontends/tensorflow/fixtures

Beside each .pb file, an .npz file holds the tensors of each case, as "0 in x" and "0 out y".
sweep.json.gz holds some of the calls of tools/tensorflow_operators.py, with what TensorFlow did.
"""

import gzip
import json
import re
import sys
from pathlib import Path

import tensorflow_operators as sweep  # first, as it configures TensorFlow

# isort: split
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow_differences import excused_values

v1, raw, random = tf.compat.v1, tf.raw_ops, np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape).astype(np.float32)


def windows(x):
    volume, strided = tf.reshape(x, [-1, 2, 3, 7, 4]), [1, 2, 2, 1]
    pads = [[0, 0], [1, 0], [0, 1], [0, 0]]
    half = tf.nn.conv2d(x, normal(3, 3, 4, 2), 2, "SAME")
    statistics = [np.abs(normal(4)) + 0.5 for _ in range(4)]
    return [
        half,
        tf.nn.conv2d(x, normal(2, 2, 4, 2), 2, pads),
        tf.nn.conv2d(x, normal(3, 3, 2, 4), 1, "VALID", dilations=2),
        tf.nn.depthwise_conv2d(x, normal(3, 3, 4, 2), strided, "SAME"),
        tf.nn.conv2d_transpose(half, normal(3, 3, 4, 2), tf.shape(x), 2, "SAME"),
        tf.nn.conv3d(volume, normal(2, 2, 2, 4, 1), [1, 1, 2, 2, 1], "SAME"),
        tf.nn.max_pool2d(x, 2, 2, pads),
        tf.nn.avg_pool2d(x, 3, 2, "SAME"),
        tf.nn.max_pool3d(volume, 2, 2, "SAME"),
        v1.nn.fused_batch_norm(half[..., :1] * x[:, :3, :4], *statistics, is_training=False)[0],
    ]


def arrays(x):
    values, indices = tf.math.top_k(x, 2)
    return [
        tf.nn.softmax(tf.matmul(x, normal(3, 5), transpose_b=True)),
        tf.concat(tf.split(x, [2, -1], 1)[::-1], 1)[::-1, None, 1:-1],
        values * tf.cast(indices, tf.float32),
        tf.one_hot(tf.argmax(x, 1), 5) + tf.nn.leaky_relu(x),
        tf.linalg.band_part(x, 1, -1) + tf.math.divide_no_nan(x, tf.nn.relu(x)),
        tf.reduce_mean(tf.pad(x, [[0, 0], [1, 2]], "REFLECT"), 0, keepdims=True),
    ]


def branches(x, n):
    def positive():
        return tf.cond(n > 2, lambda: x * 2, lambda: tf.ones([2, 3]))

    with tf.control_dependencies([tf.debugging.assert_non_negative(n, message="n")]):
        return [tf.cond(tf.reduce_sum(x) > 0, positive, lambda: x - 1)]


def loops(x, n):
    """A recurrent cell, a list that is read back, one that grows, and a branch in two loops."""
    weights, rows = normal(3, 3), tf.TensorArray(tf.float32, 2).unstack(x)

    def cell(t, state, states):
        state = tf.tanh(tf.linalg.matvec(weights, state) + rows.read(t))
        return t + 1, state, states.write(t, state)

    start = 0, tf.zeros([3]), tf.TensorArray(tf.float32, 2)
    _, _, states = tf.while_loop(lambda t, *_: t < 2, cell, start)

    sums = tf.TensorArray(tf.float32, n + 1, clear_after_read=False).write(0, x[0])
    _, sums = tf.while_loop(
        lambda i, _: i < n, lambda i, a: (i + 1, a.write(i + 1, a.read(i) + x[1])), (0, sums)
    )

    def outer(i, total, log):
        def inner(j, y):
            return j + 1, tf.cond(j % 2 > 0, lambda: y * 0.5, lambda: y + x)

        total = tf.while_loop(lambda j, _: j <= i, inner, (0, total))[1]
        return i + 1, total, log.write(i, total)

    log = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[2, 3])
    _, total, log = tf.while_loop(lambda i, *_: i < n, outer, (0, x, log))
    return [states.stack(), sums.stack(), total, log.concat()]


def calls(x, n):
    double = tf.function(lambda y: tf.unstack(y * 2))
    chosen = tf.switch_case(n, [lambda: x, lambda: tf.stack(double(x)[::-1]), lambda: -x])
    stack = raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, element_dtype=tf.float32)
    for item in (x, chosen):
        stack = raw.TensorListPushBack(input_handle=stack, tensor=item)
    stack, top = raw.TensorListPopBack(
        input_handle=stack, element_shape=-1, element_dtype=tf.float32
    )
    return [top, raw.TensorListLength(input_handle=stack)]


def as_graph(function, specifications, functional):
    (v1.enable_control_flow_v2 if functional else v1.disable_control_flow_v2)()
    with tf.Graph().as_default() as graph:
        inputs = [v1.placeholder(x.dtype, x.shape, x.name) for x in specifications]
        names = [tf.identity(y, f"y{n}").op.name for n, y in enumerate(function(*inputs))]
    v1.enable_control_flow_v2()
    return graph.as_graph_def(), names


def as_frozen(function, specifications):
    """As TensorFlow 2 freezes by default: TensorLists in Switch and Merge loops."""
    traced = tf.function(function, autograph=False).get_concrete_function(*specifications)
    frozen = convert_variables_to_constants_v2(traced)
    return frozen.graph.as_graph_def(), [y.op.name for y in frozen.outputs]


def save(path, definition, names, cases):
    path.with_suffix(".pb").write_bytes(definition.SerializeToString(deterministic=True))
    stored = {}
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(definition, name="")
        for number, case in enumerate(cases):
            feeds = {f"{name}:0": value for name, value in case.items()}
            answers = session.run({name: f"{name}:0" for name in names}, feeds)
            stored |= {f"{number} in {name}": value for name, value in case.items()}
            stored |= {f"{number} out {name}": value for name, value in answers.items()}
    np.savez_compressed(path.with_suffix(".npz"), **stored)


# The cases whose answers are stored: the checks, and where TensorFlow's values are unusual.
ANSWERS = [
    r"assertions (v1|lowered)|unread function|in_branches (v1|v2)|in_loops (v1|lowered)",
    r"(numerics|shapes|in_calls|by_switches|division|reading_in_.*|writing_twice) v1",
    r"(greatest_.*|declared_.*|blank_item|empty_batch) v2",
    r"FloorDiv edges of (float32|float16)",
    r"TruncateDiv edges of bfloat16",
    r"(FloorMod|Sign|Digamma) edges of float32",
    r"LeakyRelu edges of float32, alpha=-1.0",
    r"ClipByValue float32\[2, 3\], float32\[2, 3\], float32\[2, 3\]",
    r"(ArgMax|ArgMin|Unique) \[+nan.*",
    r"Range fed (int64|float16)",
    r"Reshape .*0, -1\]",
    r"Squeeze .*-2, 1\]",
    r"ScatterNd .*bool.*",
    r"MaxPool (\[.*|float32\[2, 7.*2, 2, 1\], padding=SAME)",
    r"Conv2DBackpropInput \[7, 6\].*",
    r"FusedBatchNormV3 float32\[2, 5, 6, (3\].*factor|0\]).*",
    r"ResizeNearestNeighbor many.*",
    r"ResizeNearestNeighbor .*\[1, 123\].*False.*False",
    r"ResizeBilinear (float32\[2, 5, 6, 3\], \[7, 4\]|.*3300\]), align_corners=False.*True",
]
MOST_CALLS = 150  # of one case


def packed(array):
    return [array.dtype.name, array.shape, array.tobytes().hex()]


def record(case, definition, outputs, calls, static):
    """A result of None stands for an error."""
    graph = sweep.specialised(case, definition, calls[0][0], static)
    return {
        "name": f"{case.name} {case.detail}",
        "graph": graph.SerializeToString(deterministic=True).hex(),
        "outputs": outputs,
        "is_elementwise": case.detail.startswith("edges"),
        "calls": [
            [[*map(packed, feed)], None if isinstance(y, Exception) else [*map(packed, y)]]
            for feed, y in calls
        ],
    }


def defined_part(case, feed, answer):
    """An elementwise call without the elements that may differ."""
    if isinstance(answer, Exception) or not case.detail.startswith("edges") or not answer[0].size:
        return feed, answer
    kept = ~np.broadcast_to(excused_values(case, feed, answer[0], answer[0]), answer[0].shape)
    return [x[kept] for x in feed], [answer[0][kept]]


def records():
    """The chosen answers, and one call for each of TensorFlow's complaints."""
    complaints = set()
    for case in (*sweep.programs(), *sweep.single_operators()):
        if case.form == "live" or not sweep.is_writable(case):
            continue
        definition, outputs = sweep.graph_of(case)
        calls = zip(case.feeds, sweep.their_answers(case, definition, outputs), strict=True)
        calls = [(feed, y) for feed, y in calls if not sweep.lacks_kernel(y)]
        if any(re.fullmatch(each, f"{case.name} {case.detail}") for each in ANSWERS):
            kept = [defined_part(case, *x) for x in calls[:: len(calls) // MOST_CALLS + 1]]
            yield record(case, definition, outputs, kept, case.is_static)
        for feed, answer in () if case.name.islower() else calls:
            if isinstance(answer, Exception):
                complaint = case.name, re.sub(r"[^a-zA-Z]", "", sweep.reason_of(answer))
                if complaint not in complaints:
                    complaints.add(complaint)
                    yield record(case, definition, outputs, [(feed, answer)], True)


def main(folder):
    folder.mkdir(exist_ok=True)
    for function, shape in ((windows, [6, 7, 4]), (arrays, [5])):
        graph = as_graph(function, [tf.TensorSpec([None, *shape], name="x")], True)
        save(folder / function.__name__, *graph, [{"x": normal(n, *shape)} for n in (1, 3)])
    pair = [tf.TensorSpec([2, 3], name="x"), tf.TensorSpec([], tf.int32, "n")]
    cases = [
        {"x": normal(2, 3) + shift, "n": np.int32(n)} for shift, n in ((2, 0), (-2, 1), (2, 4))
    ]
    for function in (branches, loops):
        save(folder / f"{function.__name__}_v1", *as_graph(function, pair, False), cases)
        save(folder / f"{function.__name__}_v2", *as_graph(function, pair, True), cases)
        save(folder / f"{function.__name__}_lowered", *as_frozen(function, pair), cases)
    save(folder / "calls", *as_graph(calls, pair, True), cases)
    text = json.dumps(list(records()), separators=(",", ":"))
    (folder / "sweep.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main(Path(sys.argv[1]))

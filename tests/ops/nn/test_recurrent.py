import numpy as np
import pytest
from scipy.special import expit
from support import check, check_onnx, graph_of, random

import ge
from ge.error import InputError, ShapeError, UnsupportedError
from ge.es import all as ops

SIZES = [(5, 3), (1, 1), (17, 35), (0, 2), (3, 0)]  # time, batch


@pytest.mark.parametrize(
    ("layer", "gates", "extra", "attributes"),
    [
        ("LSTM", 4, ", c, p", ""),
        ("LSTM", 4, "", ", input_forget = 1, clip = 0.9"),
        ("GRU", 3, "", ""),
        ("GRU", 3, "", ", linear_before_reset = 1"),
        ("RNN", 1, "", ', activations = ["LeakyRelu", "Softsign"], activation_alpha = [0.25]'),
    ],
)
def test_onnx_layers_agree_with_onnxruntime(layer, gates, extra, attributes):
    rows = gates * 19
    text = f"""g (float[T,B,7] x, float[2,{rows},7] w, float[2,{rows},19] r, float[2,{2 * rows}] b,
        int32[B] lengths, float[2,B,19] h, float[2,B,19] c, float[2,57] p)
        => (float[T,2,B,19] y, float[2,B,19] last) {{
        y, last = {layer}<hidden_size = 19, direction = "bidirectional"{attributes}>
            (x, w, r, b, lengths, h{extra})
    }}"""
    shapes = {"w": (2, rows, 7), "r": (2, rows, 19), "b": (2, 2 * rows), "p": (2, 57)}
    feeds = [
        {name: random(*shape) / 4 for name, shape in shapes.items()}
        | {"x": random(t, b, 7), "h": random(2, b, 19), "c": random(2, b, 19, seed=1)}
        | {"lengths": t - np.arange(b, dtype=np.int32) % t}
        for t, b in SIZES[:3]
    ]
    model = check_onnx(text, *feeds, tolerance=1e-4)
    with pytest.raises(InputError, match="index 6 is out of range"):
        model.run(feeds[0] | {"lengths": np.array([1, 6, 1], np.int32)})
    assert model.run(feeds[0] | {"x": random(0, 3, 7), "lengths": [0] * 3})[0].shape[0] == 0


def stacked(steps, count, x):
    return list(np.array(steps, np.float32).reshape(len(x), count, x.shape[1], 9).swapaxes(0, 1))


def test_dynamic_rnn():
    w, b = random(4 + 9, 36) / 3, random(36)

    def function(x, h):
        return ops.DynamicRNN(x, w, b, None, h, h * 2, forget_bias=1.0)

    def reference(x, h):
        h, c, steps = h[0], h[0] * 2, []
        for row in x:
            i, j, f, o = np.split(np.hstack([row, h]) @ w + b, 4, 1)
            i, j, f, o = expit(i), np.tanh(j), expit(f + 1), expit(o)
            c = f * c + i * j
            h = o * np.tanh(c)
            steps.append([h, h, c, i, j, f, o, np.tanh(c)])
        return stacked(steps, 8, x)

    check(function, reference, *([random(t, n, 4), random(1, n, 9)] for t, n in SIZES))


def test_dynamic_gru():
    w, u, b = random(4, 27) / 3, random(9, 27) / 3, random(2, 27)

    def reference(x):
        h, steps = np.zeros((x.shape[1], 9)), []
        for row in x:
            given, past = np.split(row @ w + b[0], 3, 1), np.split(h @ u + b[1], 3, 1)
            r, z = expit(given[0] + past[0]), expit(given[1] + past[1])
            new = np.tanh(given[2] + r * past[2])
            h = (1 - z) * new + z * h
            steps.append([h, h, z, r, new, past[2]])
        return stacked(steps, 6, x)

    inputs = ([random(t, n, 4)] for t, n in SIZES)
    check(lambda x: ops.DynamicGRUV2(x, w, u, *b, gate_order="rzh"), reference, *inputs)


@pytest.mark.parametrize(
    ("attributes", "rows", "error", "text"),
    [({"num_proj": 2}, 13, UnsupportedError, "num_proj 2"), ({}, 12, ShapeError, "axis 0 of w")],
)
def test_what_does_not_fit_is_refused(attributes, rows, error, text):
    def function(x):
        return ops.DynamicRNN(x, random(rows, 36), random(36), **attributes)

    with pytest.raises(error, match=text):
        ge.compile(graph_of(function, random(2, 3, 4)))

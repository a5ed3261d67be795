"""Build a transformer block with ES, compile it, and check and time it against NumPy."""

import statistics
import time

import numpy as np

import ge
from ge.es import GraphBuilder
from ge.es.all import Gelu, LayerNorm, Reshape, SoftmaxV2, Transpose

TOKENS, WIDTH, HEADS, HIDDEN = 128, 384, 6, 1536
HEAD = WIDTH // HEADS


def make_weights(random):
    def linear(inputs, outputs):
        return random.normal(0, inputs**-0.5, (inputs, outputs)), random.normal(0, 0.1, outputs)

    layers = {name: linear(WIDTH, WIDTH) for name in ("query", "key", "value", "mix")}
    layers |= {"up": linear(WIDTH, HIDDEN), "down": linear(HIDDEN, WIDTH)}
    layers |= {name: random.normal([[1], [0]], 0.1, (2, WIDTH)) for name in ("norm1", "norm2")}
    return {name: [part.astype(np.float32) for part in parts] for name, parts in layers.items()}


def build_graph(weights):
    """The number of tokens is a symbol, so one compiled model serves every length."""
    builder = GraphBuilder("transformer_block")
    x = builder.create_input(0, name="x", shape=["tokens", WIDTH])

    def linear(x, name):
        matrix, bias = weights[name]
        return x @ matrix + bias

    def norm(x, name):
        return LayerNorm(x, *weights[name], begin_norm_axis=-1, epsilon=1e-5).y

    def heads(x, order):
        return Transpose(Reshape(x, [-1, HEADS, HEAD]), order)

    normal = norm(x, "norm1")
    scores = heads(linear(normal, "query"), [1, 0, 2]) @ heads(linear(normal, "key"), [1, 2, 0])
    mixed = SoftmaxV2(scores * HEAD**-0.5) @ heads(linear(normal, "value"), [1, 0, 2])
    x = x + linear(Reshape(Transpose(mixed, [1, 0, 2]), [-1, WIDTH]), "mix")
    x = x + linear(Gelu(linear(norm(x, "norm2"), "up")), "down")
    return builder.build_and_reset([x])


def with_numpy(x, weights):
    def linear(x, name):
        matrix, bias = weights[name]
        return x @ matrix + bias

    def norm(x, name):
        gain, bias = weights[name]
        centred = x - x.mean(-1, keepdims=True)
        return centred / np.sqrt(centred.var(-1, keepdims=True) + 1e-5) * gain + bias

    normal = norm(x, "norm1")
    query, key, value = (
        linear(normal, name).reshape(-1, HEADS, HEAD).swapaxes(0, 1)
        for name in ("query", "key", "value")
    )
    scores = query @ key.swapaxes(1, 2) * HEAD**-0.5
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    mixed = shares / shares.sum(-1, keepdims=True) @ value
    x = x + linear(mixed.swapaxes(0, 1).reshape(-1, WIDTH), "mix")
    up = linear(norm(x, "norm2"), "up")
    return x + linear(up * (1 + np.tanh(0.7978845608 * (up + 0.044715 * up * up * up))) / 2, "down")


def milliseconds(function):
    time.sleep(0.3)  # the other side's threads may still be spinning
    times = []
    for _ in range(50):
        before = time.perf_counter()
        function()
        times.append(time.perf_counter() - before)
    return statistics.median(times) * 1e3


def main():
    random = np.random.default_rng(0)
    weights, x = make_weights(random), random.normal(size=(TOKENS, WIDTH)).astype(np.float32)
    graph = build_graph(weights)
    model = ge.compile(graph)
    np.testing.assert_allclose(model(x), with_numpy(x, weights), atol=1e-4)

    plumbing = ("Data", "Const", "NetOutput")
    operators = [node for node in graph.get_all_nodes() if node.type not in plumbing]
    print(model)
    print(f"{len(operators)} operators became {len(model.kernels)} kernels:")
    for kernel in model.kernels:
        print(f"  {kernel.name:20}{' '.join(kernel.nodes)}")
    print(f"largest difference from NumPy: {np.abs(model(x) - with_numpy(x, weights)).max():.1e}")
    print(f"ge     {milliseconds(lambda: model(x)):7.2f} ms for {TOKENS} tokens")
    print(f"NumPy  {milliseconds(lambda: with_numpy(x, weights)):7.2f} ms")


if __name__ == "__main__":
    main()

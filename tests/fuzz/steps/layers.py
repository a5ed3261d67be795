"""Products, normalisations, attention, recurrent layers and transforms."""

import numpy as np

from fuzz.cases import is_static
from fuzz.growing import BOOL, FLOAT32, INT32, SMALL, Kind, need


def matmul(g):
    x, side = g.number(1), g.choice([0, 0, 1])  # which operand `x` is

    def depth(tensor, side):
        return tensor.shape[-2 if side and tensor.rank > 1 else -1]

    def fits(y):
        alike = y.dtype == x.dtype and y.rank and y.shape[:-2] in ([], x.shape[:-2])
        return alike and depth(y, 1 - side) == depth(x, side)

    if (known := list(filter(fits, g.tensors))) and g.coin():
        y = g.choice(known)
    else:
        batch = [g.choice([n, n, g.same(1)]) for n in x.shape[g.randint(0, x.rank) : -2]]
        matrix = [depth(x, side), g.choice([*g.axes, g.new_axis()])]
        y = g.leaf(batch + (matrix[::-1] if side else matrix), x.dtype, constant=0.6)
    g.apply("MatMul", [y, x] if side else [x, y], Kind.SUMS)


def gemm(g):
    x, swaps = g.real(2, lambda x: x.rank == 2), [g.coin(0.3), g.coin()]
    matrix = [x.shape[1 - swaps[0]], columns := g.new_axis()]
    y = g.leaf(matrix[::-1] if swaps[1] else matrix, x.dtype, constant=0.6)
    bias = g.choice([None, g.leaf([columns], x.dtype)])
    attributes = {"transA": swaps[0], "transB": swaps[1], "alpha": g.choice([1.0, 2.0])}
    g.apply("Gemm", [x, y, bias], Kind.SUMS, **attributes)


def einsum(g):
    x = g.number(1)
    sizes = dict(zip("abcde", x.shape, strict=False))
    left = "".join(sizes)
    sizes["z"] = g.new_axis()
    right = "".join(g.sample([*sizes], g.randint(1, min(3, len(sizes)))))
    letters = sorted({*left, *right})
    result = "".join(g.sample(letters, g.randint(0, len(letters))))
    y = g.leaf([sizes[letter] for letter in right], x.dtype)
    g.apply("Einsum", [x, y], Kind.SUMS, equation=f"{left},{right}->{result}")


def integer_matmul(g):
    x = g.pick(lambda x: x.dtype.itemsize == 1 and x.dtype != BOOL and x.rank > 1)
    y = g.leaf([x.shape[-1], g.new_axis()], np.dtype(np.int8), constant=0.7)
    g.apply("MatMulInteger", [x, y, g.constant(2, x.dtype), g.constant(1, y.dtype)])


def softmax(g):
    x = g.real(1)
    g.apply(g.choice(["Softmax", "Softmax", "LogSoftmax"]), [x], Kind.ROUNDS, axis=g.axis_of(x))


def layer_norm(g):
    x = g.real(1)
    axis = g.axis_of(x)
    scale, bias = (g.leaf(x.shape[axis:], x.dtype) for _ in range(2))
    if g.coin(0.7):
        g.apply("LayerNormalization", [x, scale, bias], Kind.ROUNDS, axis=axis, epsilon=0.01)
    else:
        g.apply("RMSNormalization", [x, scale], Kind.ROUNDS, axis=axis, epsilon=0.01)


def channel_norm(g):
    x = g.real(3)
    scale, bias, mean = (g.leaf(x.shape[1:2], x.dtype, constant=0.8) for _ in range(3))
    name = g.choice(["BatchNormalization", "InstanceNormalization", "GroupNormalization"])
    operands, attributes = [x, scale, bias], {"epsilon": 0.01}
    if name == "BatchNormalization":
        operands += [mean, g.leaf(x.shape[1:2], x.dtype, below=g.same(4), constant=0.8)]
    elif name == "GroupNormalization":
        counts = [n for n in range(1, 9) if not any(size % n for size in x.shape[1])]
        attributes["num_groups"] = g.choice(counts)
    g.apply(name, operands, Kind.ROUNDS, **attributes)


def attention(g):
    query = g.shaped(
        [g.new_axis(SMALL[:4]), g.same(g.choice([1, 2, 4])), g.new_axis(), g.static_axis(64)]
    )
    batch, heads, rows, width = query.shape
    need(is_static(heads) and is_static(width) and heads[0] and width[0])
    shared = g.same(g.choice([n for n in range(1, heads[0] + 1) if heads[0] % n == 0]))
    length = g.choice([rows, g.new_axis()])
    key = g.leaf([batch, shared, length, width], query.dtype, constant=0.1)
    value = g.leaf([batch, shared, length, g.choice([width, g.static_axis(64)])], query.dtype)
    is_causal = g.coin(0.3)
    mask = None if is_causal or g.coin() else g.leaf([rows, length], query.dtype)
    g.apply("Attention", [query, key, value, mask], Kind.ROUNDS, is_causal=is_causal)


def attention_by_parts(g):
    x = g.real(2)
    keys = g.leaf([*x.shape[:-2], x.shape[-1], length := g.new_axis()], x.dtype)
    scores = g.apply("MatMul", [x, keys], Kind.SUMS)
    if g.coin(0.4):
        hidden = g.constant(g.choice([-np.inf, -100]), x.dtype)
        scores = g.apply("Where", [g.leaf(scores.shape[-g.randint(1, 2) :], BOOL), scores, hidden])
    weights = g.apply("Softmax", [scores], Kind.ROUNDS)
    g.apply("MatMul", [weights, g.leaf([*x.shape[:-2], length, g.new_axis()], x.dtype)], Kind.SUMS)


def rotary(g):
    shape = [g.new_axis(SMALL), g.same(2), g.new_axis(), g.same(g.choice([2, 8, 34]))]
    x = g.shaped(shape, lambda x: is_static(x.shape[3]) and x.shape[3][0] % 2 == 0)
    tables = [g.leaf([x.shape[0], x.shape[2], g.same(x.shape[3][0] // 2)], x.dtype) for _ in "cs"]
    g.apply("RotaryEmbedding", [x, *tables], Kind.SUMS, interleaved=g.coin())


def recurrent(g):
    shape = [g.new_axis(SMALL[:6]), g.new_axis(SMALL), g.static_axis(33)]
    x = g.shaped(shape, lambda x: max(x.shape[0]) < 7 and x.size < 3000)
    name, gates = g.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    direction, hidden = g.choice(["forward", "reverse", "bidirectional"]), g.choice([1, 3, 16, 17])
    count, rows = g.same(1 + (direction == "bidirectional")), g.same(gates * hidden)

    def weights(*shape):
        arrays = [array / 8 for array in g.arrays([count, *shape], FLOAT32, below=g.same(3))]
        return g.given(arrays[:1] * g.calls if is_static(shape[-1]) else arrays, x.dtype)

    operands = [x, weights(rows, x.shape[2]), weights(rows, g.same(hidden))]
    operands.append(weights(g.same(2 * rows[0])))
    if g.coin(0.3):
        lengths = g.arrays([x.shape[1]], INT32, below=x.shape[0])
        operands.append(g.fed([each + 1 for each in lengths], INT32))
    g.apply(name, operands, Kind.ROUNDS, 2, direction=direction, hidden_size=hidden)


def fourier(g):
    x = g.real(2, lambda x: x.size < 3000 and x.dtype == FLOAT32)
    signal = g.apply("Unsqueeze", [x, [-1]])
    g.apply("DFT", [signal, None, g.randrange(1, x.rank)], Kind.ROUNDS, onesided=g.coin())


def short_time_fourier(g):
    shape = [g.new_axis([1, 2, 3]), g.new_axis([16, 17, 40])]
    x = g.shaped(shape, lambda x: x.size < 3000 and min(x.shape[1]) >= 16)
    need(x.dtype == FLOAT32)
    signal = x if g.coin() else g.apply("Unsqueeze", [x, [-1]])
    window = g.leaf([g.same(g.choice([4, 8, 16]))], FLOAT32)
    g.apply("STFT", [signal, g.choice([1, 3, 8]), window], Kind.ROUNDS, onesided=g.coin())


STEPS = [
    matmul, matmul, matmul, matmul, gemm, einsum, integer_matmul, softmax, softmax, layer_norm,
    channel_norm, attention, attention_by_parts, rotary, recurrent, fourier, short_time_fourier,
]  # fmt: skip

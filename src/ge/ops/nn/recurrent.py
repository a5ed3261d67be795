"""Recurrent layers. One product covers the inputs of all steps, and a loop does the rest."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from ge._base.symbolic import Size
from ge._base.types import INT64
from ge._compiler.loops.arithmetic import tanh, where
from ge._compiler.loops.control import repeat
from ge._compiler.loops.tensor import Tensor, full, gathered, pointwise
from ge._compiler.loops.values import literal, size_value
from ge.error import GraphError, ShapeError, UnsupportedError
from ge.ops.arrays.joining import Pack
from ge.ops.arrays.slicing import Span, SplitD, take_spans
from ge.ops.core.definition import Float, expect_one_of, operator
from ge.ops.maths.matmul import BatchMatMul
from ge.ops.nn.activations import Elu, HardSigmoid, LeakyRelu, Relu, Sigmoid, Softplus, Softsign
from ge.ops.nn.layouts import expect_shape

Activation: TypeAlias = Callable[[Tensor], Tensor]
Step: TypeAlias = Callable[..., Sequence[Tensor]]


def _scan_steps(
    projected: Tensor,
    initial: Sequence[Tensor],
    step: Step,
    lengths: Tensor | None,
    reverse: bool,
    stacked: int | None = None,
) -> tuple[list[Tensor], list[Tensor]]:
    """Run `step` over time. Returns the final state, and the per-step values stacked over time.

    A step's values start with its new state, and only the first `stacked` of them are returned.
    Past the end of its sequence a batch entry keeps its state, and its values are zeros.
    """
    count, batch, _ = projected.shape
    if lengths is not None:
        expect_shape(lengths, "the sequence lengths", batch)
        lengths = pointwise(
            lambda n: gathered(n.astype(INT64), count + 1, False, size_value), lengths
        )

    def trip(number: Size, *state: Tensor) -> list[Tensor]:
        time = count - 1 - number if reverse else number
        values = step(projected.trusted_row(time), *state)
        if lengths is None:
            return [*values[: len(state)], *values[:stacked]]
        inside = (full((), size_value(time)) < lengths).unsqueeze([1])
        kept = [where(inside, new, old) for old, new in zip(state, values, strict=False)]
        return kept + [where(inside, value, 0) for value in values[:stacked]]

    results = repeat(count, initial, trip)
    return results[: len(initial)], [x.flip(0) if reverse else x for x in results[len(initial) :]]


def _or_zeros(x: Tensor | None, name: str, like: Tensor, *shape: Size) -> Tensor:
    return full(shape, literal(0, like.dtype)) if x is None else expect_shape(x, name, *shape)


def _gates(x: Tensor, order: str) -> dict[str, Tensor]:
    return dict(zip(order, SplitD(x, split_dim=-1, num_split=len(order)), strict=True))


def _lstm(
    weights: Tensor,
    order: str,
    activations: Sequence[Activation],
    peepholes: dict[str, Tensor],
    forget_bias: float = 0.0,
    coupled: bool = False,
    cell_clip: float = -1.0,
) -> Step:
    """An LSTM step. `i`, `f` and `o` are the input, forget and output gates, `j` the candidate."""
    gate, candidate, squash = activations

    def step(projected: Tensor, h: Tensor, c: Tensor) -> list[Tensor]:
        sums = _gates(projected + BatchMatMul(h, weights), order)

        def opening(name: str, cell: Tensor) -> Tensor:
            total = sums[name] + forget_bias if name == "f" and forget_bias else sums[name]
            return gate(total + peepholes[name] * cell if name in peepholes else total)

        i, j = opening("i", c), candidate(sums["j"])
        f = 1 - i if coupled else opening("f", c)
        c = _clipped(f * c + i * j, cell_clip)
        o, squashed = opening("o", c), squash(c)
        return [o * squashed, c, i, j, f, o, squashed]

    return step


def _gru(
    weights: Tensor, bias: Tensor, order: str, activations: Sequence[Activation], reset_after: bool
) -> Step:
    """A GRU step. `z` is the update gate, `r` the reset gate and `h` (last) the candidate."""
    (gate, candidate), size = activations, weights.shape[0]

    def recurrent(h: Tensor, span: Span) -> Tensor:
        return BatchMatMul(h, take_spans(weights, {1: span})) + take_spans(bias, {0: span})

    def step(projected: Tensor, h: Tensor) -> list[Tensor]:
        own = order if reset_after else order[:2]
        given, past = _gates(projected, order), _gates(recurrent(h, Span(0, len(own) * size)), own)
        z, r = (gate(given[name] + past[name]) for name in "zr")
        hidden = past["h"] if reset_after else recurrent(r * h, Span(2 * size, size))
        new = candidate(given["h"] + (r * hidden if reset_after else hidden))
        return [(1 - z) * new + z * h, z, r, new, hidden]

    return step


def _clipped(x: Tensor, limit: float) -> Tensor:
    return x.maximum(-limit).minimum(limit) if limit > 0 else x


# ONNX's interface

_ACTIVATIONS: dict[str, tuple[Callable[..., Tensor], tuple[float, ...]]] = {
    "relu": (Relu, ()),
    "tanh": (tanh, ()),
    "sigmoid": (Sigmoid, ()),
    "softsign": (Softsign, ()),
    "softplus": (Softplus, ()),
    "leakyrelu": (lambda x, alpha: LeakyRelu(x, negative_slope=alpha), (0.01,)),
    "thresholdedrelu": (lambda x, alpha: where(x > alpha, x, 0), (1.0,)),
    "elu": (lambda x, alpha: Elu(x, alpha=alpha), (1.0,)),
    "affine": (lambda x, alpha, beta: x * alpha + beta, (1.0, 0.0)),
    "scaledtanh": (lambda x, alpha, beta: tanh(x * beta) * alpha, (1.0, 1.0)),
    "hardsigmoid": (lambda x, alpha, beta: HardSigmoid(x, alpha=alpha, beta=beta), (0.2, 0.5)),
}


class _Layer:
    """The operands that ONNX's three layers share. Each has a first axis for the directions."""

    def __init__(
        self,
        x: Tensor,
        w: Tensor,
        r: Tensor,
        b: Tensor | None,
        gates: int,
        direction: str,
        size: int,
    ) -> None:
        expect_one_of("direction", direction, ("forward", "reverse", "bidirectional"))
        self.reversed = [False, True] if direction == "bidirectional" else [direction == "reverse"]
        if (x.rank, r.rank) != (3, 3):
            raise ShapeError("x and r must have rank 3")
        self.x, self.size, count = x, size or r.shape[2], len(self.reversed)
        self.w = expect_shape(w, "w", count, gates * self.size, x.shape[2]).transpose([0, 2, 1])
        self.r = expect_shape(r, "r", count, gates * self.size, self.size).transpose([0, 2, 1])
        biases = _gates(_or_zeros(b, "b", x, count, 2 * gates * self.size), "wr")
        self.input_bias, self.hidden_bias = biases["w"], biases["r"]

    def activations(
        self, given: Sequence[str], default: str, *parameters: Sequence[float], clip: float
    ) -> list[list[Activation]]:
        """Each direction's activations. Alphas and betas go in order to those that take them."""
        count, remaining = len(default.split()), [iter(each) for each in parameters]
        names = [name.lower() for name in given] or default.split() * len(self.reversed)
        if len(names) < count * len(self.reversed):
            raise GraphError(f"activations must name {count} functions for each direction")

        def bound(position: int, name: str) -> Activation:
            expect_one_of("activation", name, _ACTIVATIONS)
            function, defaults = _ACTIVATIONS[name]
            values = list(map(next, remaining, defaults))
            limit = clip if position % count < 2 else -1  # an LSTM's cell is not clipped
            return lambda x: function(_clipped(x, limit), *values)

        functions = [bound(*each) for each in enumerate(names)]
        return [functions[start : start + count] for start in range(0, len(functions), count)]

    def run(
        self, bias: Tensor, steps: Sequence[Step], lengths: Tensor | None, *first: Tensor | None
    ) -> list[Tensor]:
        shape = len(self.reversed), self.x.shape[1], self.size
        initial, results = [_or_zeros(x, "an initial state", self.x, *shape) for x in first], []
        for n, (step, reverse) in enumerate(zip(steps, self.reversed, strict=True)):
            projected = BatchMatMul(self.x, self.w.row(n)) + bias.row(n)
            last, values = _scan_steps(
                projected, [x.row(n) for x in initial], step, lengths, reverse, stacked=1
            )
            results.append([values[0], *last])
        ys, *states = map(list, zip(*results, strict=True))
        return [Pack(ys, axis=1), *map(Pack, states)]


@operator(outputs="y y_h y_c")
def CommonLSTM(
    x: Float,
    w: Float,
    r: Float,
    b: Float | None,
    sequence_lens: Tensor | None,
    initial_h: Float | None,
    initial_c: Float | None,
    p: Float | None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float = -1.0,
    direction: str = "forward",
    hidden_size: int,
    input_forget: int = 0,
) -> list[Float]:
    """ONNX's LSTM, with time on the first axis. A `hidden_size` of 0 is taken from `r`."""
    layer, steps = _Layer(x, w, r, b, 4, direction, hidden_size), []
    parameters = activation_alpha, activation_beta
    functions = layer.activations(activations, "sigmoid tanh tanh", *parameters, clip=clip)
    p = None if p is None else expect_shape(p, "p", len(layer.reversed), 3 * layer.size)
    for n in range(len(layer.reversed)):
        peepholes = {} if p is None else _gates(p.row(n), "iof")
        steps.append(_lstm(layer.r.row(n), "iofj", functions[n], peepholes, 0, bool(input_forget)))
    bias = layer.input_bias + layer.hidden_bias
    return layer.run(bias, steps, sequence_lens, initial_h, initial_c)


@operator(outputs="y y_h")
def CommonGRU(
    x: Float,
    w: Float,
    r: Float,
    b: Float | None,
    sequence_lens: Tensor | None,
    initial_h: Float | None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float = -1.0,
    direction: str = "forward",
    hidden_size: int,
    linear_before_reset: int = 0,
) -> list[Float]:
    """ONNX's GRU, with time on the first axis. A `hidden_size` of 0 is taken from `r`."""
    layer, parameters = (
        _Layer(x, w, r, b, 3, direction, hidden_size),
        (activation_alpha, activation_beta),
    )
    functions = layer.activations(activations, "sigmoid tanh", *parameters, clip=clip)
    steps = [
        _gru(
            layer.r.row(n), layer.hidden_bias.row(n), "zrh", functions[n], bool(linear_before_reset)
        )
        for n in range(len(layer.reversed))
    ]
    return layer.run(layer.input_bias, steps, sequence_lens, initial_h)


@operator(outputs="y y_h", ours=True)
def CommonRNN(
    x: Float,
    w: Float,
    r: Float,
    b: Float | None,
    sequence_lens: Tensor | None,
    initial_h: Float | None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float = -1.0,
    direction: str = "forward",
    hidden_size: int,
) -> list[Float]:
    """ONNX's RNN, with time on the first axis. A `hidden_size` of 0 is taken from `r`."""
    layer = _Layer(x, w, r, b, 1, direction, hidden_size)
    functions = layer.activations(activations, "tanh", activation_alpha, activation_beta, clip=clip)

    def cell(n: int) -> Step:
        return lambda projected, h: [functions[n][0](projected + BatchMatMul(h, layer.r.row(n)))]

    steps = list(map(cell, range(len(layer.reversed))))
    return layer.run(layer.input_bias + layer.hidden_bias, steps, sequence_lens, initial_h)


# GE's own interface


def _dynamic(
    projected: Tensor,
    step: Step,
    size: Size,
    lengths: Tensor | None,
    first: Sequence[Tensor | None],
    *,
    time_major: bool,
    **options: object,
) -> list[Tensor]:
    """Run one of GE's layers. Returns `y` (the hidden states again), then every step's values."""
    known = {"direction": ("UNIDIRECTIONAL", "REDIRECTIONAL"), "activation": ("tanh",)}
    for name, value in options.items():
        expect_one_of(name, value, known.get(name, (0,) if name == "num_proj" else (1,)))
    if projected.rank != 3:
        raise ShapeError(f"x must have rank 3, not {projected.rank}")
    projected = projected if time_major else projected.move_axis(1, 0)
    given = (x if x is None or x.rank != 3 else x.squeeze([0]) for x in first)
    initial = [_or_zeros(x, "an initial state", projected, projected.shape[1], size) for x in given]
    _, values = _scan_steps(
        projected, initial, step, lengths, options["direction"] == "REDIRECTIONAL"
    )
    return [x if time_major else x.move_axis(0, 1) for x in (values[0], *values)]


@operator(outputs="y output_h output_c i j f o tanhc")
def DynamicRNN(
    x: Float,
    w: Float,
    b: Float,
    seq_length: Tensor | None,
    init_h: Float | None,
    init_c: Float | None,
    wci: Float | None,
    wcf: Float | None,
    wco: Float | None,
    mask: Tensor | None,
    *,
    cell_type: str = "LSTM",
    direction: str = "UNIDIRECTIONAL",
    cell_depth: int = 1,
    use_peephole: bool = False,
    keep_prob: float = 1.0,
    cell_clip: float = -1.0,
    num_proj: int = 0,
    time_major: bool = True,
    activation: str = "tanh",
    forget_bias: float = 0.0,
    gate_order: str = "ijfo",
    is_training: bool = True,
) -> list[Float]:
    """An LSTM that gives every step's state and gates, as TensorFlow's BlockLSTM.

    `w` is `[input + hidden, 4 * hidden]`. The `direction` REDIRECTIONAL runs backwards.
    """
    expect_one_of("cell_type", cell_type, ("LSTM",))
    expect_one_of("gate_order", gate_order, ("ijfo", "ifjo"))
    if mask is not None:
        raise UnsupportedError("the dropout mask is not supported")
    width, size = x.shape[x.axis(-1)], b.size // 4
    w, b = expect_shape(w, "w", width + size, 4 * size), expect_shape(b, "b", 4 * size)
    given = zip("ifo", (wci, wcf, wco), strict=True)
    peepholes = {name: each for name, each in given if use_peephole and each is not None}
    inner, outer = (take_spans(w, {0: span}) for span in (Span(width, size), Span(0, width)))
    step = _lstm(inner, gate_order, (Sigmoid, tanh, tanh), peepholes, forget_bias, False, cell_clip)
    return _dynamic(
        BatchMatMul(x, outer) + b, step, size, seq_length, (init_h, init_c),
        time_major=time_major, direction=direction, activation=activation,
        cell_depth=cell_depth, keep_prob=keep_prob, num_proj=num_proj,
    )  # fmt: skip


@operator(outputs="y output_h update reset new hidden_new")
def DynamicGRUV2(
    x: Float,
    weight_input: Float,
    weight_hidden: Float,
    bias_input: Float | None,
    bias_hidden: Float | None,
    seq_length: Tensor | None,
    init_h: Float | None,
    *,
    direction: str = "UNIDIRECTIONAL",
    cell_depth: int = 1,
    keep_prob: float = 1.0,
    cell_clip: float = -1.0,
    num_proj: int = 0,
    time_major: bool = True,
    activation: str = "tanh",
    gate_order: str = "zrh",
    reset_after: bool = True,
    is_training: bool = True,
) -> list[Float]:
    """A GRU that gives every step's state and gates. The weights are `[rows, 3 * hidden]`."""
    expect_one_of("gate_order", gate_order, ("zrh", "rzh"))
    expect_one_of("cell_clip", cell_clip, (-1.0,))
    size = weight_hidden.shape[weight_hidden.axis(0)]
    outer = expect_shape(weight_input, "weight_input", x.shape[x.axis(-1)], 3 * size)
    inner = expect_shape(weight_hidden, "weight_hidden", size, 3 * size)
    before, after = (_or_zeros(each, "a bias", x, 3 * size) for each in (bias_input, bias_hidden))
    step = _gru(inner, after, gate_order, (Sigmoid, tanh), reset_after)
    return _dynamic(
        BatchMatMul(x, outer) + before, step, size, seq_length, (init_h,),
        time_major=time_major, direction=direction, activation=activation,
        cell_depth=cell_depth, keep_prob=keep_prob, num_proj=num_proj,
    )  # fmt: skip

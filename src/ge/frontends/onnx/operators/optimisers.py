"""One step of each of ONNX's optimisers. Inputs and outputs list all tensors of a kind in turn."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, converts

_DOMAIN = "ai.onnx.preview.training"


def _each(
    step: Callable[..., Sequence[Holder]], tensors: Sequence[Holder], kinds: int, decay: float
) -> list[Holder]:
    """`step(x, gradient, *state)` for each parameter, with weight decay in its gradient."""
    count, rest = divmod(len(tensors), kinds)
    if rest or not count:
        raise GraphError(f"it has {len(tensors)} tensors but needs {kinds} for each parameter")
    groups = (tensors[first::count] for first in range(count))
    results = [step(x, decay * x + gradient, *state) for x, gradient, *state in groups]
    return [each for kind in zip(*results, strict=True) for each in kind]


@converts(f"{_DOMAIN}.Adagrad")
def adagrad(
    rate: Holder,
    time: Holder,
    *tensors: Holder,
    decay_factor: float = 0.0,
    epsilon: float = 1e-6,
    norm_coefficient: float = 0.0,
) -> list[Holder]:
    decayed = rate / (1 + ops.CastLike(time, rate) * decay_factor)

    def step(x: Holder, gradient: Holder, squares: Holder) -> list[Holder]:
        squares += gradient * gradient
        return [x - decayed * gradient / (ops.Sqrt(squares) + epsilon), squares]

    return _each(step, tensors, 3, norm_coefficient)


@converts(f"{_DOMAIN}.Adam")
def adam(
    rate: Holder,
    time: Holder,
    *tensors: Holder,
    alpha: float = 0.9,
    beta: float = 0.999,
    epsilon: float = 1e-6,
    norm_coefficient: float = 0.0,
    norm_coefficient_post: float = 0.0,
) -> list[Holder]:
    time = ops.CastLike(time, rate)
    adjusted = ops.SelectV2(time > 0, rate * ops.Sqrt(1 - beta**time) / (1 - alpha**time), rate)

    def step(x: Holder, gradient: Holder, mean: Holder, squares: Holder) -> list[Holder]:
        mean = alpha * mean + (1 - alpha) * gradient
        squares = beta * squares + (1 - beta) * gradient * gradient
        x -= adjusted * mean / (ops.Sqrt(squares) + epsilon)
        return [(1 - norm_coefficient_post) * x, mean, squares]

    return _each(step, tensors, 4, norm_coefficient)


@converts(f"{_DOMAIN}.Momentum")
def momentum(
    rate: Holder,
    time: Holder,
    *tensors: Holder,
    alpha: float,
    beta: float,
    mode: str,
    norm_coefficient: float,
) -> list[Holder]:
    if mode not in ("standard", "nesterov"):
        raise GraphError(f'mode must be "standard" or "nesterov", not "{mode}"')

    def step(x: Holder, gradient: Holder, velocity: Holder) -> list[Holder]:
        velocity = alpha * velocity + ops.SelectV2(time > 0, beta * gradient, gradient)
        direction = gradient + alpha * velocity if mode == "nesterov" else velocity
        return [x - rate * direction, velocity]

    return _each(step, tensors, 3, norm_coefficient)

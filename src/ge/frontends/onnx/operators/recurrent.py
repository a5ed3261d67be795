"""ONNX's recurrent layers."""

from __future__ import annotations

from collections.abc import Sequence

from ge.error import UnsupportedError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Site, converts

_SEQUENCES = (0, 5, 6)  # the inputs whose axes `layout` reorders: x and the initial states


@converts("RNN", "GRU", "LSTM", since=7)
def recurrent(
    *inputs: Holder | None,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float = -1.0,
    direction: str = "forward",
    hidden_size: int = 0,
    input_forget: int = 0,
    linear_before_reset: int = 0,
    layout: int = 0,
    site: Site,
) -> list[Holder]:
    if layout not in (0, 1):
        raise UnsupportedError(f"layout {layout} is not supported")
    attributes = {
        "activation_alpha": activation_alpha,
        "activation_beta": activation_beta,
        "activations": activations,
        "clip": clip,
        "direction": direction,
        "hidden_size": hidden_size,
        "input_forget": input_forget,
        "linear_before_reset": linear_before_reset,
    }

    def swapped(x: Holder) -> Holder:
        return ops.TransposeD(x, perm=[1, 0, 2]) if layout else x

    operands = [swapped(x) if x and n in _SEQUENCES else x for n, x in enumerate(inputs)]
    y, *states = site.builder.apply(f"Common{site.op_type}", operands, attributes)
    return [ops.TransposeD(y, perm=[2, 0, 1, 3]) if layout else y, *map(swapped, states)]

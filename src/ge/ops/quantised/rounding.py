"""Rounding activations to 8 bits as a model runs, so that their products can be in integers."""

from ge._base.symbolic import Size
from ge._base.types import FLOAT32, INT8, UINT8
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, compute
from ge._compiler.loops.values import Value
from ge.ops.core.definition import Float, Ints, operator
from ge.ops.quantised.quantisation import centred, covering, quantised

_LEAST_STEP = 2.0**-126  # its reciprocal is finite


def _is_finite_or_nan(step: Tensor) -> Tensor:
    """An infinity has no step, and gives NaN like a NaN does."""
    return step.maximum(_LEAST_STEP) + (step - step)


@operator(ours=True)
def RoundBlocks(x: Float, *, length: int = 32) -> Float:
    """`x`, with each block of its last axis rounded to 127 steps on either side of 0."""
    size = x.shape[x.axis(-1)]
    require(length - 1, "a block cannot have length {}", length)
    require(-(size % length), "size {} is not whole blocks of {}", size, length)
    wide = x.astype(FLOAT32)
    blocks = wide.reshape([*x.shape[:-1], size // length, length])
    steps = _is_finite_or_nan(abs(blocks).max([-1]) * (1 / 127))
    codes = quantised(blocks * (1 / steps).unsqueeze([-1]), INT8)

    def element(*at: Size) -> Value:
        block = (*at[:-1], at[-1] // length)
        return codes[(*block, at[-1] % length)].astype(x.dtype) * steps[block].astype(x.dtype)

    return compute(x.shape, element)


@operator(ours=True)
def RoundToBytes(x: Float, *, axes: Ints = (-1,)) -> Float:
    """`x`, rounded to the 256 steps that just cover 0 and its elements along `axes`."""
    wide = x.astype(FLOAT32)
    low, high = covering(wide, axes)
    step = _is_finite_or_nan(high * (1 / 255) - low * (1 / 255))
    zero = quantised(-low / step, UINT8)
    return centred(quantised(wide * (1 / step), UINT8, zero), zero, "x", x.dtype) * step.astype(
        x.dtype
    )

"""Random numbers. Each is a hash of its position and of a counter, so it fuses like any formula.

The counter is a variable, and advances with each draw. With a seed, a new model repeats the same
numbers, on any number of threads. They are not the numbers that other engines give for that seed.
"""

import math

import numpy as np

from ge._base.symbolic import Shape, Size, flatten_index, maximum
from ge._base.types import (
    BFLOAT16,
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT64,
    DType,
    working_type,
)
from ge._compiler.loops.arithmetic import cos, exp, log, sqrt, where
from ge._compiler.loops.program import current_program, require
from ge._compiler.loops.tensor import Tensor, compute, constant, full, reduce_over
from ge._compiler.loops.values import Value, literal, size_value
from ge._runtime.extras import RANDOM_STATE, new_random_state
from ge.error import DataTypeError, ShapeError
from ge.graph import DataType
from ge.graph.registry import Effect
from ge.graph.types import numpy_type
from ge.ops.core.definition import Float, expect_one_of, operator
from ge.ops.maths.scans import index_type, running

_UINT64 = np.dtype(np.uint64)
_DIGITS = {BFLOAT16: 8, FLOAT16: 11, FLOAT32: 24, FLOAT64: 53}
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


def _mixed(bits: Value) -> Value:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def _uniform(shape: Shape, dtype: DType, seed: int, seed2: int = 0) -> Tensor:
    """Uniform numbers in [0, 1), which are multiples of the type's precision."""
    if dtype not in _DIGITS:
        raise DataTypeError(f"dtype must be a float, not {dtype}")
    variables, digits = current_program().variables, _DIGITS[dtype]
    state = Tensor(variables.get(RANDOM_STATE) or constant(new_random_state()).source)
    variables[RANDOM_STATE] = (state + constant(np.array([1, 0], _UINT64))).source
    given = _mixed(literal(seed % 2**64, _UINT64)) + seed2 % 2**64
    key = full((), _mixed(_mixed(given if seed or seed2 else state[1]) + state[0]))

    def element(*at: Size) -> Value:
        position = size_value(flatten_index(at, shape), _UINT64)
        whole = _mixed(position * _GOLDEN_RATIO + key[()]) >> (64 - digits)
        return (whole.astype(INT64).astype(working_type(dtype)) * 2.0**-digits).astype(dtype)

    return compute(shape, element)


@operator(effect=Effect.DRAWS)
def RandomUniform(shape: Tensor, *, dtype: DataType, seed: int = 0, seed2: int = 0) -> Tensor:
    """Numbers from 0 up to but not including 1. If both seeds are 0, a random seed is used."""
    return _uniform(tuple(shape.extents()), numpy_type(dtype), seed, seed2)


@operator(ours=True, effect=Effect.DRAWS)
def RandomLike(x: Float, *, normal: bool = False, seed: int = 0) -> Float:
    """Numbers in the shape and type of `x`: as RandomUniform's, or else standard `normal` ones."""
    if not normal:
        return _uniform(x.shape, x.dtype, seed)
    # The Box-Muller transform.
    radius, turn = (_uniform(x.shape, working_type(x.dtype), seed) for _ in range(2))
    return (sqrt(log(1 - radius) * -2) * cos(turn * (2 * math.pi))).astype(x.dtype)


@operator(effect=Effect.DRAWS)
def Multinomial(
    logits: Float,
    num_samples: Tensor,
    *,
    dtype: DataType = DataType.DT_INT64,
    seed: int = 0,
    seed2: int = 0,
) -> Tensor:
    """For each row of `logits`, `num_samples` class numbers drawn by its softmax."""
    if logits.rank != 2:
        raise ShapeError(f"logits must have rank 2, not {logits.rank}")
    (rows, classes), (count,) = logits.shape, num_samples.scalar().extents()
    require(classes - 1, "there are no classes")
    weights = exp(logits - logits.max([1], keepdims=True)).astype(FLOAT64)
    totals = running(weights, 1, Value.__add__, 0)
    draws = _uniform((rows, count), FLOAT64, seed, seed2)

    def is_passed(row: Size, n: Size, k: Size) -> Value:
        return (totals[row, k] <= draws[row, n] * totals[row, classes - 1]).astype(INT64)

    passed = reduce_over("add", [rows, count], [maximum(classes - 1, 0)], is_passed)
    return passed.astype(index_type(dtype))


@operator(outputs="y mask", ours=True, effect=Effect.DRAWS)
def RandomDropout(
    x: Float, ratio: Tensor, training: Tensor, *, seed: int = 0
) -> tuple[Tensor, Tensor]:
    """In `training`, zeroes each element with the chance `ratio`, and scales the rest up."""
    chance = where(training.scalar().astype(BOOL), ratio.scalar().astype(FLOAT32), 0)
    mask = _uniform(x.shape, FLOAT32, seed) >= chance
    return where(mask, x * (1 / (1 - chance)).astype(x.dtype), 0), mask


@operator()
def Dropout(
    x: Float,
    *,
    dropout_ratio: float = 0.5,
    scale_train: bool = True,
    alpha: float = 1.0,
    beta: float = 0.0,
) -> Float:
    """Caffe's dropout in inference: `x`, times `1 - dropout_ratio` unless training scaled it up."""
    expect_one_of("alpha", alpha, (1.0,))
    expect_one_of("beta", beta, (0.0,))
    return x if scale_train else x * (1 - dropout_ratio)
